"""Proximal policy optimisation: several passes over each rollout, never straying far from it."""

import math

import numpy as np
import tensorflow as tf

from flappy.arena import Arena
from flappy.learn.actor_critic import ActorCritic, log_probability
from flappy.learn.learner import Coach
from flappy.learn.networks import Tensor, compiled
from flappy.learn.returns import standardised
from flappy.settings import Settings


def clipped_loss(log_p: Tensor, old_log_p: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Nothing is gained by moving an action's probability more than `clip` of what it was."""
    ratio = tf.exp(log_p - old_log_p)
    clipped = tf.clip_by_value(ratio, 1 - clip, 1 + clip)
    return -tf.reduce_mean(tf.minimum(ratio * advantages, clipped * advantages))


class PPO(ActorCritic):
    def __init__(self, settings: Settings, arena: Arena, step: int = 0) -> None:
        super().__init__(settings, arena, step)
        self._log_p = compiled(lambda s, a: log_probability(self.actor(s), a)[0])
        self._update = compiled(self._update_graph)

    def train(self, coach: Coach) -> None:
        frames = self.settings.games * self.settings.horizon
        while True:
            for _ in range(self.settings.horizon):
                if coach.interrupted():
                    return
                self.play_frame(counts=~self.arena.resetting)
            loss = self.learn()
            self.step += frames
            if not coach.round_done(frames, loss):
                return

    def learn(self) -> float | None:
        """Update on the stored rollout, and return the mean loss."""
        states, actions, returns, values = self.take_experience(self.settings.gae_lambda)
        if not len(states):  # every game spent the rollout resetting
            return None
        columns = (
            states,
            actions,
            self._log_p(states, actions),
            standardised(returns - values),
            returns,
        )
        batches = math.ceil(len(states) / self.settings.batch)
        losses = [
            self._update(*(column[batch] for column in columns))
            for _ in range(self.settings.epochs)
            for batch in np.array_split(self.random.permutation(len(states)), batches)
        ]
        return float(np.mean(losses))

    def _update_graph(
        self,
        states: Tensor,
        actions: Tensor,
        old_log_p: Tensor,
        advantages: Tensor,
        returns: Tensor,
    ) -> Tensor:
        with tf.GradientTape() as tape:
            log_p, entropy = log_probability(self.actor(states), actions)
            loss = clipped_loss(log_p, old_log_p, advantages, self.settings.clip)
            loss -= self.settings.entropy * tf.reduce_mean(entropy)
        return self.descend(self.actor, tape, loss) + self.fit_critic(states, returns)
