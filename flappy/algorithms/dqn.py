"""Deep Q-learning (Mnih et al., 2015, "Human-level control through deep reinforcement learning").

A net estimates Q, the discounted reward to come after each action. `GameMemory.next_data()` plays
and asks `targets` what Q should have been, and Keras's `fit` moves the net towards that.
"""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from flappy.agent import Examples, GameMemory, Transitions
from flappy.algorithms.algorithm import Algorithm, LearningSettings, Loop, Network, generator_states
from flappy.backend import Array, Model, Tensor, compiled, keras, models, optimizers, tf
from flappy.errors import FlappyError
from flappy.policy import Policy
from flappy.settings import LONG, RunSettings, linear, setting
from flappy.tasks.batch import Batch
from flappy.tasks.task import Spaces, State, Task

REPLAY_BYTES = 1_000_000_000  # unless --replay is given
REFILL_SECONDS = 30
LOOK_EVERY = 16  # rounds between updates of what a usual state is
RARE_REWARDS = 100  # in replay memory
AVERAGED_PARTS = 16  # the policy averages over no more than the last such part of the run


@dataclass(frozen=True)
class DQNSettings(LearningSettings):
    # fmt: off
    horizon: int = setting(8, "frames each game plays per round", (1, 4096), binds="state")
    updates: int = setting(8, "updates per round", (1, 256), binds="state")
    batch: int = setting(128, "transitions per update", (1, 16_384), binds="state")
    replay: int = setting(100_000, "frames that replay memory holds", (100, LONG), binds="state")
    warmup: int = setting(2_000, "frames played before the first update", (1, LONG))
    death_focus: float = setting(0.0, "share of a batch from just before a termination", (0, 1))

    n_step: int = setting(3, "rewards summed before bootstrapping", (1, 100))
    cut_returns: bool = setting(True, "end that sum where a random action was taken")
    hindsight: int = setting(0, "frames before a termination that sum all the way to it", (0, 100))
    target_network: bool = setting(True, "bootstrap from a slow copy of the net")
    target_rate: float = setting(0.4, "how far that copy follows the net each round", (1e-6, 1))
    target_decay: float = setting(1.0, "share of that rate left at total-steps", (1e-3, 1))
    double: bool = setting(False, "the net picks the next action, the copy values it")
    action_gap: float = setting(0.0, "share of an action's shortfall taken off its target", (0, 1))
    gap_after: int = setting(0, "frames played before that begins", (0, LONG))
    dueling: bool = setting(True, "split Q into a value and advantages", binds="weights")
    loss: str = setting(
        "squared", "log: Q is a risk of crashing, and needs reward crash",
        choices=("log", "squared"), binds="weights")
    ceiling: float = setting(0.0, "the most that Q can be, with loss log", (0, 10), binds="weights")
    average_rate: float = setting(
        0.2, "how far the evaluated copy follows the net each round", (1e-6, 1))

    epsilon: float = setting(1.0, "chance of a random action at the start", (0, 1))
    final_epsilon: float = setting(0.1, "and from epsilon-steps on", (0, 1))
    epsilon_steps: int = setting(20_000, "frames that epsilon falls for", (1, LONG))
    hold: int = setting(1, "frames that one may be held for, while rewards are rare", (1, 10_000))
    detour: float = setting(0.0, "chance of a random action that looks cheap", (0, 1))
    detour_cost: float = setting(0.15, "how far its Q may lie below the best", (0, 1000))
    # fmt: on

    @property
    def reach(self) -> int:
        """How many frames ahead a target may look."""
        return max(self.n_step, self.hindsight)

    def without_effect(self) -> dict[str, str]:
        unused = {} if self.loss == "log" else {"ceiling": "it needs --loss log"}
        if not self.action_gap:
            unused["gap_after"] = "it needs --action-gap"
        if not self.detour:
            unused["detour_cost"] = "it needs --detour"
        if not self.target_network:
            names = "double", "target_rate", "target_decay"
            unused |= dict.fromkeys(names, "there is no target network")
        return unused

    def check(self, run: RunSettings, task: Task) -> None:
        if self.loss == "log" and getattr(task.settings, "reward", None) != "crash":
            raise FlappyError("--loss log needs --reward crash; use --loss squared")
        least = max(self.warmup, run.games * (self.reach + 2 * self.horizon + run.history + 4))
        if self.replay < least:
            raise FlappyError(f"--replay must be at least {least} for this --warmup and --games")

    def fitted(self, spaces: Spaces) -> dict[str, Any]:
        fits = REPLAY_BYTES // spaces.observations.frame_bytes
        return {"replay": min(self.replay, fits), "warmup": min(self.warmup, fits)}

    def memory_needs(self, run: RunSettings, task: Task, spaces: Spaces) -> dict[str, float]:
        frame = spaces.observations.frame_bytes
        return {
            "--replay": self.replay * (frame + 16),
            "--batch and --updates": 2 * self.updates * self.batch * frame * run.history,
        }


def td_targets(rewards: Tensor, discounts: Tensor, next_q: Tensor, chooser_q: Tensor) -> Tensor:
    """Reward plus the discounted `next_q` of the action that `chooser_q` likes best."""
    best = tf.argmax(chooser_q, axis=1)
    return rewards + discounts * tf.gather(next_q, best, batch_dims=1)


def log_loss(targets: Tensor, q: Tensor, ceiling: float = 0) -> Tensor:
    """Cross-entropy, reading Q's place between `ceiling` and -1 as the chance of a crash.

    Squared error cannot tell a risk of 1 in 100 from 1 in 10,000, and mastery is that difference.
    """
    risk = (ceiling - q) / (1 + ceiling)
    target = tf.clip_by_value((ceiling - targets) / (1 + ceiling), 0, 1)
    return -target * tf.math.log(risk + 1e-30) - (1 - target) * tf.math.log(1 - risk + 1e-6)


def only_open(q: Tensor, masks: Tensor) -> Tensor:
    """Q, with the actions that the environment forbids put out of the running."""
    return tf.where(masks, q, -1e30)


@cache
def mean_zipf(most: int) -> float:
    """The mean of `min(zipf(2), most)`."""
    chances = 6 / (math.pi * np.arange(1, most)) ** 2
    return float(1 + (1 - chances.cumsum()).sum())


class DQN(Algorithm):
    """Four copies of one net: `net` learns, and the others follow it between rounds.

    `actor` is its latest snapshot and plays. `target` trails it and values next states. `policy`
    trails it further, which averages out the noise of single updates; it is the one evaluated.
    """

    family = "dqn"
    Settings = DQNSettings
    joint_actions = True
    settings: DQNSettings

    def __init__(
        self, settings: Any, run: RunSettings, batch: Batch, network: Network, step: int = 0
    ) -> None:
        super().__init__(settings, run, batch, network, step)
        self.net = self.q_model(settings, run, self.spaces, network)
        self.actor, self.target, average = (
            self.policy_model(settings, run, self.spaces, network) for _ in range(3)
        )
        self.policy = Policy(average, self.spaces)
        self._copy_net()
        self.memory = GameMemory(batch, self, self.random.spawn(1)[0])
        self._held = np.zeros((2, batch.games), int)  # a random action, and frames left to hold it
        self._choose_holders()
        self._widening = tf.Variable(step >= settings.gap_after)

        xla = models.suits_xla(self.net)
        self.optimizer = optimizers.optimizer_for(self.net, settings)
        self.net.compile(
            self.optimizer,
            self.loss,
            jit_compile=xla,
            steps_per_execution=settings.updates,
            auto_scale_loss=False,
        )
        self._q_values = compiled(self.actor, xla)
        self._targets = compiled(lambda *fields: self.target_values(Transitions(*fields)), xla)
        self._follow = tf.function(self._follow_graph, autograph=False)

    @classmethod
    def q_model(cls, settings: Any, run: RunSettings, spaces: Spaces, network: Network) -> Model:
        ceiling = settings.ceiling if settings.loss == "log" else None
        return models.q_model(spaces, network, run.standardise, settings.dueling, ceiling)

    @classmethod
    def policy_model(
        cls, settings: Any, run: RunSettings, spaces: Spaces, network: Network
    ) -> Model:
        return models.policy_of(cls.q_model(settings, run, spaces, network))

    # Acting

    def q_values(self, states: Array) -> Array:
        return self._q_values(states)

    def act(self, batch: Batch) -> tuple[Array, Array]:
        q = self.q_values(batch.states)
        best = self.spaces.actions.best(q, batch.masks)
        actions = self.explore(self.take_detours(q, best) if self.settings.detour else best)
        return actions, actions != best

    def take_detours(self, q: Array, best: Array) -> Array:
        """Where most actions are fatal, random ones end the game before it gets anywhere new.

        Those that the net thinks cheap show it the states around its own path.
        """
        s, masks = self.settings, self.batch.masks
        cheap = q >= np.take_along_axis(q, best[:, None], axis=1) - s.detour_cost
        any_cheap = self.spaces.actions.uniform(
            len(q), self.random, cheap if masks is None else cheap & masks
        )
        return np.where(self.random.random(len(q)) < s.detour, any_cheap, best)

    def explore(self, actions: Array) -> Array:
        """Epsilon-greedy. Holding a random action now and then reaches places that dithering never
        does (Dabney et al., 2021, "Temporally-extended epsilon-greedy exploration").
        """
        games, (held, left) = np.arange(len(actions)), self._held
        masks, odds = self.batch.masks, self.batch.task.random_odds
        left[self.batch.resetting if masks is None else ~masks[games, held]] = 0
        epsilon = self.schedules()["epsilon"]  # the share of frames, so long holds begin less often
        mean_hold = np.where(self._holds, mean_zipf(self.settings.hold), 1)
        chance = epsilon / (epsilon + (1 - epsilon) * mean_hold)
        begin = (left == 0) & (self.random.random(len(actions)) < chance)
        if count := begin.sum():
            logits = np.zeros((count, self.spaces.actions.outputs))
            logits += 0 if odds is None else np.log(odds + 1e-30)
            open_now = None if masks is None else masks[begin]
            held[begin] = self.spaces.actions.sample(logits, self.random, open_now)
            lengths = np.minimum(self.random.zipf(2, count), self.settings.hold)
            left[begin] = np.where(self._holds[begin], lengths, 1)
        actions = np.where(left > 0, held, actions)
        left -= left > 0
        return actions

    def _choose_holders(self) -> None:
        """Holding slows learning once there are rewards to follow, and in some tasks it is fatal.

        So only every other game does it, and only until then.
        """
        rare = self.settings.hold > 1 and self.memory.unusual_rewards() < RARE_REWARDS
        self._holds = rare & (np.arange(self.batch.games) % 2 == 0)

    def paid(self, rewards: Array) -> Array:
        return rewards if self.settings.loss == "log" else self.reward_scale(rewards)

    # Learning

    def target_values(self, t: Transitions) -> Tensor:
        """What Q should have been for each transition. The fields of `t` are tensors here."""
        next_q = self.target(t.next_states)
        chooser_q = self.actor(t.next_states) if self.settings.double else next_q
        targets = td_targets(t.rewards, t.discounts, next_q, only_open(chooser_q, t.next_masks))
        if not self.settings.action_gap:
            return targets
        return tf.cond(self._widening, lambda: self._widened(targets, t), lambda: targets)

    def _widened(self, targets: Tensor, t: Transitions) -> Tensor:
        """Widening the gap to the best action guards the choice against the net's noise
        (Bellemare et al., 2016, "Increasing the action gap").
        """
        q = self.target(t.states)
        best = tf.reduce_max(only_open(q, t.masks), axis=1)
        return targets - self.settings.action_gap * (best - tf.gather(q, t.actions, batch_dims=1))

    def loss(self, targets: Tensor, q: Tensor) -> Tensor:
        if self.settings.loss == "log":
            return log_loss(targets, q, self.settings.ceiling)
        return (targets - q) ** 2

    def train(self, loop: Loop) -> None:
        def round_done(_: int, logs: dict[str, float]) -> None:
            self.memory.finish_round()
            self.step += self.run.games * self.settings.horizon
            self.net.stop_training = not loop.round_done(float(logs["loss"]))
            self.net.reset_metrics()  # or Keras would report the mean since the start

        self.actor.set_weights(self.net.get_weights())
        if self._fill_memory(loop):
            with closing(self.memory.next_data()) as batches:
                # One execution of Keras's train function is a round, so its "batch" is too.
                callback = keras.callbacks.LambdaCallback(on_train_batch_end=round_done)
                self.net.fit(self._dataset(batches), shuffle=False, verbose=0, callbacks=[callback])

    def targets(self, transitions: Transitions) -> Array:
        return self._targets(*transitions)

    def sync(self) -> None:
        s, frames = self.settings, self.run.games * self.settings.horizon
        if self.step // frames % LOOK_EVERY == 0 and not self.spaces.observations.size:
            share = min(LOOK_EVERY * frames / self.step, 0.5)
            models.observe(self.net, self.spaces.observations, self._some_states(frames), share)
        self._choose_holders()
        self._widening.assign(self.step >= s.gap_after)
        optimizers.between_rounds(self.optimizer)
        target = s.target_rate * s.target_decay ** min(self.step / self.run.total_steps, 1)
        # A young run's average must not reach back to when it knew nothing.
        average = max(s.average_rate, min(AVERAGED_PARTS * frames / max(self.step, 1), 1))
        rates = self.schedules()["learning_rate"], target if s.target_network else 1, average
        self._follow(tf.constant(rates, tf.float32))

    def schedules(self) -> dict[str, float]:
        s = self.settings
        epsilon = linear(s.epsilon, s.final_epsilon, self.step / s.epsilon_steps)
        return super().schedules() | {"epsilon": epsilon}

    def _follow_graph(self, rates: Tensor) -> None:
        self.optimizer.learning_rate, target_rate, average_rate = tf.unstack(rates)
        followers = (self.actor, 1.0), (self.target, target_rate), (self.policy.net, average_rate)
        for copy, rate in followers:
            for old, new in zip(copy.weights, self.net.weights, strict=True):
                blend = "float" in new.dtype
                old.assign(new + tf.cast(1 - rate, new.dtype) * (old - new) if blend else new)

    def _fill_memory(self, loop: Loop) -> bool:
        """Play until there is enough to learn from, and say whether to go on."""
        s, memory = self.settings, self.memory
        enough = max(s.warmup, memory.least)
        if self.step and not memory.count:
            began = time.monotonic()
            loop.excuse(0, "its replay memory was not saved; refilling that first, at no cost")
            while memory.count < enough or (
                memory.count < min(self.step, s.replay)
                and time.monotonic() < began + REFILL_SECONDS
            ):
                memory.play()
                if loop.interrupted():
                    return False
            self.batch.finished.clear()
            loop.excuse(time.monotonic() - began, "")
        while memory.count < enough:
            memory.play()
            self.step += self.run.games * s.horizon
            if not loop.round_done(None):
                return False
        if not self.optimizer.iterations.numpy():
            models.observe(self.net, self.spaces.observations, self._some_states(len(memory)), 1)
            self._copy_net()
        return not loop.interrupted()

    def _some_states(self, among_last: int) -> Array:
        newest, stride = self.memory.count - 1, math.ceil(among_last / 1000) | 1
        return self.memory.states(newest - np.arange(0, among_last, stride))

    def _copy_net(self) -> None:
        for copy in (self.actor, self.target, self.policy.net):
            copy.set_weights(self.net.get_weights())

    def _dataset(self, batches: Iterator[Examples]) -> Any:
        """Not by `from_generator`, which resets the process's allocator and halves its speed."""
        seen, size = self.spaces.observations, self.settings.batch
        shapes = seen.state_shape, (self.spaces.actions.outputs,), (1,)

        def examples(_: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:
            types = seen.dtype, "float32", "float32"
            parts = tf.numpy_function(lambda: keras.tree.flatten(next(batches)), [], types)
            states, actions, targets = map(tf.ensure_shape, parts, [(size, *s) for s in shapes])
            return (states, actions), targets

        dataset = tf.data.Dataset.counter().map(tf.autograph.experimental.do_not_convert(examples))
        # Reading ahead would let `sync` run during an update, and seeds would not reproduce.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        options.autotune.enabled = False
        return dataset.with_options(options)

    # Stopping and resuming

    def variables(self) -> dict[str, list[Any]]:
        return {
            "policy": self.policy.net.weights,
            "net": [*self.net.weights, *generator_states(self.net)],
            "target": self.target.weights,
            "optimizer": self.optimizer.variables,
        }

    def state(self) -> State:
        return super().state() | {"memory": self.memory.state(), "held": self._held}

    def restore(self, state: State, games_restored: bool) -> None:
        super().restore(state, games_restored)
        self.memory.restore(state["memory"])
        self._held = state["held"]
        if not games_restored:
            self.memory.cut_episodes()
