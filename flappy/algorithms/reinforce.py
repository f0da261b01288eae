"""REINFORCE (Williams, 1992, "Simple statistical gradient-following algorithms").

It plays whole episodes, then makes the actions that did well more likely.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flappy.algorithms.actor_critic import ActorCritic, PolicyGradientSettings, log_probability
from flappy.algorithms.algorithm import Loop, Network
from flappy.algorithms.returns import standardised
from flappy.backend import Array, Tensor, compiled, tf
from flappy.settings import RunSettings, setting
from flappy.tasks.batch import Batch
from flappy.tasks.task import Spaces

ROLLOUT_BYTES = 200_000_000  # of states; episodes that need more are learned in parts


@dataclass(frozen=True)
class ReinforceSettings(PolicyGradientSettings):
    baseline: bool = setting(True, "subtract a learned value from the returns", binds="weights")
    epochs: int = setting(4, "passes over each rollout, by the baseline only", (1, 100))

    def without_effect(self) -> dict[str, str]:
        return {} if self.baseline else {"epochs": "there is no baseline to fit"}


def rollout_limit(spaces: Spaces) -> int:
    return ROLLOUT_BYTES // (spaces.observations.frame_bytes * spaces.observations.history)


class PolicyGradient(ActorCritic):
    """`choose_action` and `store_transition` on every frame, then `learn` once."""

    family = "reinforce"
    Settings = ReinforceSettings
    settings: ReinforceSettings

    def __init__(
        self, settings: Any, run: RunSettings, batch: Batch, network: Network, step: int = 0
    ) -> None:
        super().__init__(settings, run, batch, network, step, critic=settings.baseline)
        batch.one_episode = True
        self.loss = 0.0
        self._gradient = compiled(self.gradient)
        self._apply = compiled(self._apply_graph)
        self._fit_critic = compiled(self.fit_critic)

    def train(self, loop: Loop) -> None:
        while self._play_episodes(loop):
            v = self.learn()
            if self.step == 0 and self.batch.games == 1:
                loop.first_returns(v)
            self.step += len(v)
            if not loop.round_done(self.loss):
                return

    def learn(self) -> Array:
        """Update once on the stored episodes, and return v: the weight each action was given."""
        states, masks, actions, returns, values = self.take_experience(lam=1)
        v, chunks = standardised(returns - values), self.chunks(states)
        sums = sum(self._gradient(states[c], masks[c], actions[c], v[c]) for c in chunks)
        self.loss = float(self._apply(np.asarray(sums) / np.float32(len(v))))
        for _ in range(self.settings.epochs if self.critic else 0):
            for some in np.array_split(self.random.permutation(len(v)), len(chunks)):
                self._fit_critic(states[some], returns[some])
        return v

    def gradient(self, states: Tensor, masks: Tensor, actions: Tensor, v: Tensor) -> Tensor:
        """The loss summed over these steps, then its gradient, as one vector that can be added."""
        with tf.GradientTape() as tape:
            outputs = self.actor(states, training=True)
            log_p, entropy = log_probability(self.spaces.actions, outputs, masks, actions)
            penalty = sum(self.actor.losses) - self.settings.entropy * entropy
            loss = tf.reduce_sum(-log_p * v + penalty)
        gradients = tape.gradient(loss, self.actor.trainable_variables)
        return tf.concat([tf.reshape(part, [-1]) for part in (loss, *gradients)], axis=0)

    def _apply_graph(self, vector: Tensor) -> Tensor:
        weights = self.actor.trainable_variables
        loss, *parts = tf.split(vector, [1, *(np.prod(w.shape, dtype=int) for w in weights)])
        self.descend(
            self.actor, [tf.reshape(p, w.shape) for p, w in zip(parts, weights, strict=True)]
        )
        return loss[0]

    def _play_episodes(self, loop: Loop) -> bool:
        """Play one episode in every game, unless interrupted."""
        if not self.rollout and not self.batch.playing.any():
            self.batch.reset()
        room = rollout_limit(self.spaces) - sum(len(step[0]) for step in self.rollout)
        while self.batch.playing.any() and room > 0:
            if loop.interrupted():
                return False
            self.play_frame(counts=self.batch.playing)
            room -= len(self.rollout[-1][0])
        return True
