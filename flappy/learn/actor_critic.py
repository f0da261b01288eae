"""What REINFORCE and PPO share: a policy to sample from, a critic, and a rollout of play."""

import math
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from flappy.arena import Arena, Array
from flappy.learn.networks import Standardise, Tensor, compiled, critic_net
from flappy.learn.policy import Policy
from flappy.learn.returns import lambda_returns
from flappy.settings import Settings

_CHUNK = 4096  # states valued at a time, which bounds memory


class Experience(NamedTuple):
    """A rollout's real transitions, flattened."""

    states: Array
    actions: Array
    returns: Array
    values: Array


def log_probability(outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """The log probability of each action under the actor's outputs, and the policy's entropy."""
    if actions.dtype.is_integer:
        log_p = tf.nn.log_softmax(outputs)  # log(softmax) would be -inf for an unlikely action
        taken = tf.reduce_sum(log_p * tf.one_hot(actions, outputs.shape[1]), axis=1)
        return taken, -tf.reduce_sum(tf.exp(log_p) * log_p, axis=1)
    means, log_deviations = tf.split(outputs, 2, axis=1)
    log_scale = log_deviations + 0.5 * math.log(2 * math.pi)
    z = (actions - means) * tf.exp(-log_deviations)
    return tf.reduce_sum(-0.5 * z**2 - log_scale, axis=1), tf.reduce_sum(log_scale + 0.5, axis=1)


class ActorCritic:
    def __init__(self, settings: Settings, arena: Arena, step: int = 0) -> None:
        self.settings = settings
        self.arena = arena
        self.step = step
        self.random = np.random.default_rng([settings.seed, step])
        self.policy = Policy(settings, arena.spaces)
        self.actor = self.policy.model
        self.critic = critic_net(settings.net_version, arena.spaces, settings.width)
        self._return_scale = keras.Variable([0.0, 1.0], trainable=False)  # mean and deviation
        self._critic_outputs = compiled(self.critic)
        self._optimizers = {net: keras.optimizers.Adam() for net in (self.actor, self.critic)}
        for net, optimizer in self._optimizers.items():
            optimizer.build(net.trainable_variables)
        self._rollout: list[tuple[Array, ...]] = []

    def variables(self) -> dict[str, list[keras.Variable]]:
        return {
            "policy": self.actor.weights,
            "critic": [*self.critic.weights, self._return_scale],
            "optimizer": self._optimizers[self.actor].variables,
            "critic_optimizer": self._optimizers[self.critic].variables,
        }

    def choose_action(self, states: Array) -> Array:
        """Sample an action for each game's state, or one action for one plain observation."""
        if states.ndim == 1:
            return np.asarray(self.choose_action(states[None, None].astype(np.float32))[0])
        outputs = self.policy.outputs(states)
        if self.arena.spaces.continuous:
            means, log_deviations = np.split(outputs, 2, axis=1)
            return np.asarray(self.random.normal(means, np.exp(log_deviations)), np.float32)
        # The largest logit after adding Gumbel noise is a sample from the softmax.
        return np.asarray((outputs + self.random.gumbel(size=outputs.shape)).argmax(axis=1))

    def store_transition(
        self,
        states: Array,
        actions: Array,
        rewards: Array,
        terminated: Array | bool = False,
        truncated: Array | bool = False,
        counts: Array | bool = True,
    ) -> None:
        """Remember one step of every game. It is learned from only where it `counts`."""
        if states.ndim == 1:
            states, actions = states[None, None].astype(np.float32), np.array([actions])
            rewards = np.array([rewards])
        per_game = np.broadcast_arrays(rewards, terminated, terminated | truncated, counts)
        self._rollout.append((states, actions, *per_game))

    def play_frame(self, counts: Array) -> None:
        states = self.arena.states
        actions = self.choose_action(states)
        self.store_transition(states, actions, *self.arena.step(actions), counts=counts)

    def take_experience(self, lam: float, use_critic: bool = True) -> Experience:
        """Turn the rollout into returns, empty it, and set the learning rate for the update."""
        states, actions, rewards, terminated, ended, counts = map(
            np.array, zip(*self._rollout, strict=True)
        )
        self._rollout.clear()
        seen = states[counts]
        for layer in (*self.actor.layers, *self.critic.layers):
            if isinstance(layer, Standardise) and len(seen):
                layer.observe(seen[:, 0], share=len(seen) / (self.step + len(seen)))
        values = np.zeros((len(states) + 1, states.shape[1]), np.float32)
        if use_critic:
            # Only states that start or end a transition need a value.
            values[-1] = self._values(self.arena.states)
            needed = counts | np.roll(counts, 1, axis=0)
            values[:-1][needed] = self._values(states[needed])
        returns = lambda_returns(rewards, values, terminated, ended, self.settings.gamma, lam)
        if use_critic and len(seen):
            self._rescale_critic(returns[counts])
        for optimizer in self._optimizers.values():
            optimizer.learning_rate = self.settings.learning_rate_at(self.step)
        return Experience(seen, actions[counts], returns[counts], values[:-1][counts])

    def descend(self, net: keras.Model, tape: tf.GradientTape, loss: Tensor) -> Tensor:
        self._optimizers[net].apply(tape.gradient(loss, net.trainable_variables))
        return loss

    def fit_critic(self, states: Tensor, returns: Tensor) -> Tensor:
        mean, deviation = tf.unstack(self._return_scale)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((self.critic(states)[:, 0] - (returns - mean) / deviation) ** 2)
        return self.descend(self.critic, tape, loss)

    def _values(self, states: Array) -> Array:
        parts = np.split(states, range(_CHUNK, len(states), _CHUNK))
        outputs = np.concatenate([self._critic_outputs(part)[:, 0] for part in parts])
        mean, deviation = self._return_scale.numpy()
        return np.asarray(mean + deviation * outputs)

    def _rescale_critic(self, returns: Array) -> None:
        """Have the critic speak in standard units of the returns, whatever the rewards' size.

        Its last layer is adjusted so that the values it stands for stay the same (PopArt).
        """
        old_mean, old_deviation = self._return_scale.numpy()
        mean, deviation = returns.mean(), max(returns.std(), 0.9 * old_deviation, 1e-3)
        kernel, bias = self.critic.layers[-1].weights
        kernel.assign(kernel.numpy() * old_deviation / deviation)
        bias.assign((bias.numpy() * old_deviation + old_mean - mean) / deviation)
        self._return_scale.assign([mean, deviation])
