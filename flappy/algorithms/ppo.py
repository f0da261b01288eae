"""Proximal policy optimisation (Schulman et al., 2017, arXiv:1707.06347).

It makes several passes over each rollout, never straying far from the policy that played it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from flappy.algorithms.actor_critic import ActorCritic, PolicyGradientSettings, log_probability
from flappy.algorithms.algorithm import Loop, Network
from flappy.algorithms.returns import standardised
from flappy.backend import Tensor, compiled, models, tf
from flappy.settings import RunSettings, setting
from flappy.tasks.batch import Batch
from flappy.tasks.task import Spaces, Task


@dataclass(frozen=True)
class PPOSettings(PolicyGradientSettings):
    horizon: int = setting(32, "frames each game plays per round", (1, 4096), binds="state")
    epochs: int = setting(8, "passes over each rollout", (1, 100))
    batch: int = setting(512, "transitions per update", (1, 16_384))
    gae_lambda: float = setting(0.95, "0 trusts the critic, 1 rewards", (0, 1))
    clip: float = setting(0.2, "how far a probability may change", (1e-3, 10))

    def memory_needs(self, run: RunSettings, task: Task, spaces: Spaces) -> dict[str, float]:
        state = spaces.observations.frame_bytes * run.history
        return {"--games and --horizon": 3 * run.games * self.horizon * state}


def clipped_loss(log_p: Tensor, old_log_p: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Nothing is gained by moving an action's probability more than `clip` of what it was."""
    ratio = tf.exp(log_p - old_log_p)
    clipped = tf.clip_by_value(ratio, 1 - clip, 1 + clip)
    return -tf.reduce_mean(tf.minimum(ratio * advantages, clipped * advantages))


class PPO(ActorCritic):
    family = "ppo"
    Settings = PPOSettings
    settings: PPOSettings

    def __init__(
        self, settings: Any, run: RunSettings, batch: Batch, network: Network, step: int = 0
    ) -> None:
        super().__init__(settings, run, batch, network, step)
        self._log_p = compiled(lambda *seen: self.log_probability(*seen)[0])
        xla = bool(self.spaces.observations.size) and models.suits_xla(self.actor)
        self._update = compiled(self.update, xla)

    def train(self, loop: Loop) -> None:
        while True:
            while len(self.rollout) < self.settings.horizon:
                if loop.interrupted():
                    return
                self.play_frame(counts=~self.batch.resetting)
            loss = self.learn()
            self.step += self.run.games * self.settings.horizon
            if not loop.round_done(loss):
                return

    def learn(self) -> float | None:
        """Update on the stored rollout, and return the mean loss."""
        s = self.settings
        states, masks, actions, returns, values = self.take_experience(s.gae_lambda)
        if not len(states):  # every game spent the rollout resetting
            return None
        old = [self._log_p(states[c], masks[c], actions[c]) for c in self.chunks(states)]
        columns = (
            states,
            masks,
            actions,
            np.concatenate(old),
            standardised(returns - values),
            returns,
        )
        # Batches are all one size, which XLA needs, so a few transitions come twice in a pass.
        size = min(s.batch, self.run.games * s.horizon)
        shape = math.ceil(len(states) / size), size
        losses = [
            self._update(*(column[batch] for column in columns))
            for _ in range(s.epochs)
            for batch in np.resize(self.random.permutation(len(states)), shape)
        ]
        return float(np.mean(losses))

    def update(
        self,
        states: Tensor,
        masks: Tensor,
        actions: Tensor,
        old_log_p: Tensor,
        advantages: Tensor,
        returns: Tensor,
    ) -> Tensor:
        with tf.GradientTape() as tape:
            log_p, entropy = self.log_probability(states, masks, actions, training=True)
            loss = clipped_loss(log_p, old_log_p, advantages, self.settings.clip)
            loss += sum(self.actor.losses) - self.settings.entropy * tf.reduce_mean(entropy)
        self.descend(self.actor, tape.gradient(loss, self.actor.trainable_variables))
        return loss + self.fit_critic(states, returns)

    def log_probability(
        self, states: Tensor, masks: Tensor, actions: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        outputs = self.actor(states, training=training)
        return log_probability(self.spaces.actions, outputs, masks, actions)
