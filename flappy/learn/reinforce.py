"""REINFORCE: play whole episodes, then make the actions that did well more likely."""

import tensorflow as tf

from flappy.arena import Arena, Array
from flappy.learn.actor_critic import ActorCritic, log_probability
from flappy.learn.learner import Coach
from flappy.learn.networks import Tensor, compiled
from flappy.learn.returns import standardised
from flappy.settings import Settings


class PolicyGradient(ActorCritic):
    """`choose_action` and `store_transition` on every frame, then `learn` once."""

    def __init__(self, settings: Settings, arena: Arena, step: int = 0) -> None:
        super().__init__(settings, arena, step)
        arena.one_episode = True
        self.loss = 0.0
        self._fit_actor = compiled(self._fit_actor_graph)
        self._fit_critic = compiled(self.fit_critic)

    def train(self, coach: Coach) -> None:
        while self._play_episodes(coach):
            v = self.learn()
            if self.step == 0 and self.arena.games == 1:
                coach.first_returns(v)
            self.step += len(v)
            if not coach.round_done(len(v), self.loss):
                return

    def learn(self) -> Array:
        """Update once on the stored episodes, and return v: the weight each action was given."""
        experience = self.take_experience(lam=1, use_critic=self.settings.baseline)
        v = standardised(experience.returns - experience.values)
        self.loss = float(self._fit_actor(experience.states, experience.actions, v))
        if self.settings.baseline:
            for _ in range(self.settings.epochs):
                self._fit_critic(experience.states, experience.returns)
        return v

    def _play_episodes(self, coach: Coach) -> bool:
        """Play one episode in every game, unless interrupted."""
        self.arena.reset()
        while self.arena.playing.any():
            if coach.interrupted():
                return False
            self.play_frame(counts=self.arena.playing)
        return True

    def _fit_actor_graph(self, states: Tensor, actions: Tensor, v: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            log_p, entropy = log_probability(self.actor(states), actions)
            loss = tf.reduce_mean(-log_p * v - self.settings.entropy * entropy)
        return self.descend(self.actor, tape, loss)
