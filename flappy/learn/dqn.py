"""Deep Q-learning: `GameMemory.next_data()` plays and makes targets, `fit` learns them."""

from collections.abc import Callable
from contextlib import closing
from itertools import chain
from typing import Any

import keras
import tensorflow as tf

from flappy.agent import GameMemory, Transitions
from flappy.arena import Arena, Array
from flappy.learn.learner import Coach
from flappy.learn.networks import Tensor, compiled, policy_of
from flappy.learn.policy import Policy, q_net
from flappy.settings import Settings


def td_targets(rewards: Tensor, discounts: Tensor, next_q: Tensor, chooser_q: Tensor) -> Tensor:
    """Reward plus the discounted `next_q` of the action that `chooser_q` likes best."""
    best = tf.argmax(chooser_q, axis=1)
    return rewards + discounts * tf.gather(next_q, best, batch_dims=1)


def log_loss(targets: Tensor, q: Tensor) -> Tensor:
    """Cross-entropy, reading -Q as the discounted chance of a crash.

    Squared error cannot tell a risk of 1 in 100 from 1 in 10,000, and mastery is that difference.
    """
    risk, target = -q, -targets
    return -target * tf.math.log(risk + 1e-30) - (1 - target) * tf.math.log(1 - risk + 1e-6)


class DQN:
    """Four copies of one net: `net` learns, and the others follow it between rounds.

    `actor` is its latest snapshot and plays. `target` trails it and values next states. `policy`
    trails it further, which averages out the noise of single updates; it is the one evaluated.
    """

    def __init__(self, settings: Settings, arena: Arena, step: int = 0) -> None:
        self.settings = settings
        self.arena = arena
        self.net = q_net(settings, arena.spaces)
        self.actor = policy_of(q_net(settings, arena.spaces))
        self.target = policy_of(q_net(settings, arena.spaces))
        self.policy = Policy(settings, arena.spaces)
        for copy in (self.actor, self.target, self.policy.model):
            copy.set_weights(self.net.get_weights())
        self.memory = GameMemory(arena, self, settings, step)

        xla = settings.net_version > 0  # its convolutions are slow on a CPU
        self.optimizer = keras.optimizers.Adam(settings.learning_rate)
        self.optimizer.build(self.net.trainable_variables)
        loss = log_loss if settings.loss == "log" else "mse"
        self.net.compile(
            self.optimizer,
            loss,
            jit_compile=xla,
            steps_per_execution=settings.updates,
            auto_scale_loss=False,
        )
        self._q_values = compiled(self.actor, xla)
        self._targets = compiled(self._targets_graph, xla)
        self._follow = tf.function(self._follow_graph, autograph=False)

    def variables(self) -> dict[str, list[keras.Variable]]:
        return {
            "policy": self.policy.model.weights,
            "net": self.net.weights,
            "target": self.target.weights,
            "optimizer": self.optimizer.variables,
        }

    def train(self, coach: Coach) -> None:
        s = self.settings
        frames_per_round = s.games * s.horizon
        self.actor.set_weights(self.net.get_weights())

        # Replay is not saved. A resumed run gathers more than a new one before it trusts it,
        # because a good agent's frames hold few deaths to learn from.
        enough = max(s.warmup, min(self.memory.step, s.replay) // 4, s.games * (s.n_step + 1))
        while self.memory.count < enough:
            self.memory.play()
            if not coach.round_done(frames_per_round, None):
                return

        with closing(self.memory.next_data()) as batches:
            # Compiling takes seconds. Drawing a batch does part of it, so a stop need not wait
            # for all of it.
            stream = chain([next(batches)], batches)
            if coach.interrupted():
                return
            self.net.fit(
                self._dataset(lambda: stream),
                shuffle=False,
                verbose=0,
                callbacks=[_EveryRound(lambda loss: coach.round_done(frames_per_round, loss))],
            )

    def q_values(self, states: Array) -> Array:
        return self._q_values(states)

    def targets(self, transitions: Transitions) -> Array:
        return self._targets(transitions.rewards, transitions.discounts, transitions.next_states)

    def sync(self) -> None:
        self._follow(tf.constant(self.settings.learning_rate_at(self.memory.step), tf.float32))

    def _targets_graph(self, rewards: Tensor, discounts: Tensor, next_states: Tensor) -> Tensor:
        next_q = self.target(next_states)
        chooser_q = self.actor(next_states) if self.settings.double else next_q
        return td_targets(rewards, discounts, next_q, chooser_q)

    def _follow_graph(self, learning_rate: Tensor) -> None:
        s = self.settings
        self.optimizer.learning_rate = learning_rate
        target_rate = s.target_rate if s.target_network else 1
        followers = (self.actor, 1), (self.target, target_rate), (self.policy.model, s.average_rate)
        for copy, rate in followers:
            for old, new in zip(copy.weights, self.net.weights, strict=True):
                old.assign(new if rate == 1 else old + rate * (new - old))

    def _dataset(self, batches: Callable[[], Any]) -> tf.data.Dataset:
        def spec(*shape: int, dtype: str = "float32") -> tf.TensorSpec:
            return tf.TensorSpec((self.settings.batch, *shape), dtype)

        spaces = self.arena.spaces
        inputs = spec(*spaces.state_shape, dtype=spaces.state_dtype), spec(spaces.actions)
        dataset = tf.data.Dataset.from_generator(batches, output_signature=(inputs, spec(1)))
        # Reading ahead would let `sync` run during an update, and seeds would not reproduce.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        options.autotune.enabled = False
        return dataset.with_options(options)


class _EveryRound(keras.callbacks.Callback):  # type: ignore[misc]
    """One execution of Keras's train function is one round, so its "batch" is too."""

    def __init__(self, go_on: Callable[[float], bool]) -> None:
        super().__init__()
        self._go_on = go_on

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        self.model.stop_training = not self._go_on(logs["loss"])
        self.model.reset_metrics()  # or Keras would report the mean since the start
