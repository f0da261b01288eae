"""DQN with another target. Checkpoints, metrics, resuming and plots come with it.

From this folder, `flappy train --env CartPole-v1 --algo own_algorithm:SoftDQN` does the same.
"""

from dataclasses import dataclass

import tensorflow as tf

import flappy
from flappy.algorithms import DQN
from flappy.settings import setting


class SoftDQN(DQN):
    """Values the next state by a softmax average of its Q values, in place of the greatest."""

    @dataclass(frozen=True)
    class Settings(DQN.Settings):
        temperature: float = setting(0.1, "near 0 this is plain DQN", (1e-3, 100))

    def target_values(self, t):
        q = self.target(t.next_states)
        weights = tf.nn.softmax(q / self.settings.temperature)
        return t.rewards + t.discounts * tf.reduce_sum(weights * q, axis=1)


if __name__ == "__main__":
    print(flappy.train(env="CartPole-v1", algo=SoftDQN, temperature=0.2, steps=15_000).evaluation)
