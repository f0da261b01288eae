"""What REINFORCE and PPO share: a policy to sample from, a critic, and a rollout of play."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flappy.algorithms.algorithm import Algorithm, LearningSettings, Network, generator_states
from flappy.algorithms.returns import lambda_returns
from flappy.backend import Array, Model, Tensor, compiled, keras, models, optimizers, tf
from flappy.policy import Policy
from flappy.settings import RunSettings, setting
from flappy.tasks.actions import Actions
from flappy.tasks.batch import Batch
from flappy.tasks.task import Spaces, State

CHUNK_BYTES = 8_000_000  # of states given to a net at once, which bounds memory


@dataclass(frozen=True)
class PolicyGradientSettings(LearningSettings):
    entropy: float = setting(0.0, "weight of a bonus for uncertainty", (0, 10))


class Experience(NamedTuple):
    """A rollout's real transitions, flattened."""

    states: Array
    masks: Array
    actions: Array
    returns: Array
    values: Array


def log_probability(
    space: Actions, outputs: Tensor, masks: Tensor, actions: Tensor
) -> tuple[Tensor, Tensor]:
    """The log probability of each action under the actor's outputs, and the policy's entropy."""
    if space.continuous:
        means, log_deviations = tf.split(outputs, 2, axis=1)
        log_scale = log_deviations + 0.5 * math.log(2 * math.pi)
        z = (actions - means) * tf.exp(-log_deviations)
        return tf.reduce_sum(-0.5 * z**2 - log_scale, 1), tf.reduce_sum(log_scale + 0.5, 1)
    choices = tf.split(tf.where(masks, outputs, -1e9), space.sizes, axis=1)
    # log(softmax) would be -inf for an unlikely action.
    log_p = tf.concat([tf.nn.log_softmax(logits) for logits in choices], axis=1)
    places = tf.reshape(actions, (-1, len(choices))) + np.cumsum([0, *space.sizes[:-1]])
    taken = tf.reduce_sum(log_p[:, None] * tf.one_hot(places, space.outputs), axis=(1, 2))
    return taken, -tf.reduce_sum(tf.exp(log_p) * log_p, axis=1)


class ActorCritic(Algorithm):
    def __init__(
        self,
        settings: Any,
        run: RunSettings,
        batch: Batch,
        network: Network,
        step: int = 0,
        critic: bool = True,
    ) -> None:
        super().__init__(settings, run, batch, network, step)
        self.actor = self.policy_model(settings, run, self.spaces, network)
        self.policy = Policy(self.actor, self.spaces)
        self.critic: Model = (
            models.critic_model(self.spaces, network, run.standardise) if critic else None
        )
        self._nets: list[Model] = [self.actor, self.critic] if critic else [self.actor]
        self._return_scale = keras.Variable([0.0, 1.0], trainable=False)  # mean and deviation
        self._critic_outputs = compiled(lambda states: self.critic(states)[:, 0])
        self._optimizers = {net: optimizers.optimizer_for(net, settings) for net in self._nets}
        self.rollout: list[list[Array]] = []

    @classmethod
    def policy_model(
        cls, settings: Any, run: RunSettings, spaces: Spaces, network: Network
    ) -> Model:
        return models.actor_model(spaces, network, run.standardise, even=run.preset != "classic")

    def choose_action(self, states: Array, masks: Array | None = None) -> Array:
        """Sample an action for each game's state, or one action for one plain observation."""
        if states.ndim == 1:
            return np.asarray(self.choose_action(states[None].astype(np.float32))[0])
        return self.spaces.actions.sample(self.policy.steady_outputs(states), self.random, masks)

    def store_transition(
        self,
        states: Array,
        actions: Array,
        rewards: Array,
        terminated: Array | bool = False,
        truncated: Array | bool = False,
        counts: Array | bool = True,
        masks: Array | None = None,
    ) -> None:
        """Remember one step of every game. It is learned from only where it `counts`."""
        if states.ndim == 1:
            states, actions = states[None].astype(np.float32), np.array([actions])
            rewards = np.array([rewards])
        masks = np.ones((len(states), 1), bool) if masks is None else masks
        paid, ended = self.reward_scale(rewards), terminated | truncated
        paid, died, ended, counts = np.broadcast_arrays(paid, terminated, ended, counts)
        # Besides those that count, only the states that follow them are needed, for their values.
        needed = counts | self.rollout[-1][-1] if self.rollout else counts
        self.rollout.append([states[needed], masks, actions, paid, died, ended, needed, counts])

    def play_frame(self, counts: Array) -> None:
        states, masks = self.batch.states, self.batch.masks
        actions = self.choose_action(states, masks)
        self.store_transition(states, actions, *self.batch.step(actions), counts, masks)

    def take_experience(self, lam: float) -> Experience:
        """Turn the rollout into returns, empty it, and set the learning rate for the update."""
        stored, *columns = zip(*self.rollout, strict=True)
        masks, actions, rewards, terminated, ended, needed, counts = map(np.array, columns)
        states = np.concatenate(stored)
        del stored
        self.rollout.clear()
        if counts.any():
            for net in self._nets:
                share = counts.sum() / (self.step + counts.sum())
                models.observe(net, self.spaces.observations, states, share)
        values = np.zeros((len(rewards) + 1, rewards.shape[1]), np.float32)
        if self.critic and counts.any():
            values[:-1][needed] = self._values(states)
            values[-1] = self._values(self.batch.states)
        returns = lambda_returns(rewards, values, terminated, ended, self.settings.gamma, lam)
        if self.critic and counts.any():
            self._rescale_critic(returns[counts])
        for optimizer in self._optimizers.values():
            optimizer.learning_rate = self.schedules()["learning_rate"]
            optimizers.between_rounds(optimizer)
        rest = (column[counts] for column in (masks, actions, returns, values[:-1]))
        return Experience(states[counts[needed]], *rest)

    def descend(self, net: Model, gradients: list[Tensor]) -> None:
        self._optimizers[net].apply(gradients)

    def fit_critic(self, states: Tensor, returns: Tensor) -> Tensor:
        mean, deviation = tf.unstack(self._return_scale)
        with tf.GradientTape() as tape:
            values = self.critic(states, training=True)[:, 0]
            loss = tf.reduce_mean((values - (returns - mean) / deviation) ** 2)
            loss += sum(self.critic.losses)
        self.descend(self.critic, tape.gradient(loss, self.critic.trainable_variables))
        return loss

    def chunks(self, states: Array) -> list[slice]:
        size = max(CHUNK_BYTES // max(states[0].nbytes, 2000), 1)
        return [slice(start, start + size) for start in range(0, len(states), size)]

    def variables(self) -> dict[str, list[Any]]:
        groups = {"policy": self.actor.weights, "optimizer": self._optimizers[self.actor].variables}
        if self.critic:
            groups["critic"] = [*self.critic.weights, self._return_scale]
            groups["critic_optimizer"] = self._optimizers[self.critic].variables
        return groups | {"generators": generator_states(*self._nets)}

    def state(self) -> State:
        return super().state() | {"rollout": self.rollout}

    def restore(self, state: State, games_restored: bool) -> None:
        super().restore(state, games_restored)
        self.rollout = state["rollout"] if games_restored else []

    def _values(self, states: Array) -> Array:
        outputs = np.concatenate([self._critic_outputs(states[c]) for c in self.chunks(states)])
        mean, deviation = self._return_scale.numpy()
        return np.asarray(mean + deviation * outputs)

    def _rescale_critic(self, returns: Array) -> None:
        """Have the critic speak in standard units of the returns, however large they grow.

        Its last layer is adjusted so that the values it stands for stay the same (PopArt).
        """
        old_mean, old_deviation = self._return_scale.numpy()
        mean, deviation = returns.mean(), max(returns.std(), 0.9 * old_deviation, 1e-3)
        kernel, bias = self.critic.layers[-1].weights
        kernel.assign(kernel.numpy() * old_deviation / deviation)
        bias.assign((bias.numpy() * old_deviation + old_mean - mean) / deviation)
        self._return_scale.assign([mean, deviation])
