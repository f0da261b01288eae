"""Replay memory, and the memory that plays the game to fill itself."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from flappy.arena import Arena, Array
from flappy.game.frames import convert
from flappy.recipes import FLAPPY_ENVS
from flappy.settings import Settings

__all__ = ["GameMemory", "Memory", "Transitions", "convert"]

DEATH_WINDOW = 40  # frames before a termination that count as leading up to it

Batch = tuple[tuple[Array, Array], Array]  # ((states, one-hot actions), targets)


class Transitions(NamedTuple):
    """The target for each is `rewards + discounts * value(next_states)`."""

    states: Array
    actions: Array
    rewards: Array  # the discounted sum of up to n rewards
    discounts: Array  # gamma to the number of rewards summed, or 0 after a termination
    next_states: Array


class Memory:
    """A ring of single frames, each with the action taken on seeing it and what came of that.

    Every append adds one row, holding one frame per game. An episode's last frame has a row too,
    whose action and reward mean nothing. Frames are numbered as they arrive, so the frame before
    number i in the same game is number i - games.
    """

    def __init__(
        self,
        capacity: int,
        state_shape: tuple[int, ...],
        games: int = 1,
        dtype: DTypeLike = np.uint8,
    ) -> None:
        self.games = games
        self.capacity = capacity // games * games
        self.count = 0  # frames ever appended
        self._lags = np.arange(state_shape[0])[::-1]
        self._frames = np.zeros((self.capacity, *state_shape[1:]), dtype)
        self._actions = np.zeros(self.capacity, np.int32)
        self._rewards = np.zeros(self.capacity, np.float32)
        self._terminal = np.zeros(self.capacity, bool)
        self._ended = np.zeros(self.capacity, bool)  # by termination or by a time limit
        self._last = np.zeros(self.capacity, bool)  # the frame after that
        self._ages = np.zeros(self.capacity, np.int32)  # frames since the episode's first

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    def memory_append(
        self,
        frames: Array,
        actions: Array,
        rewards: Array,
        terminals: Array,
        truncations: Array | bool = False,
    ) -> None:
        row = self._row(self.count)
        if self.count:
            above = self._row(self.count - self.games)
            self._last[row] = self._ended[above] & ~self._last[above]
            self._ages[row] = np.where(self._last[above], 0, self._ages[above] + 1)
        self._frames[row] = frames
        self._actions[row] = actions
        self._rewards[row] = rewards
        self._terminal[row] = terminals
        self._ended[row] = terminals | truncations
        self.count += self.games

    def sample(
        self, size: int, n_step: int, random: np.random.Generator, death_focus: float = 0
    ) -> Array:
        """Numbers of frames that start a whole transition, `death_focus` of them near a death."""
        # The oldest rows have lost their history, and the newest do not have their future yet.
        lost = self.count - len(self)
        start = lost + self.games * self._lags[0] if lost else 0
        stop = self.count - self.games * n_step
        numbers = random.integers(start, stop, size)

        if death_focus and len(deaths := self._terminal.nonzero()[0]):
            deaths = random.choice(deaths, round(size * death_focus))
            lead = random.integers(np.minimum(self._ages[deaths] + 1, DEATH_WINDOW))
            near = (deaths - lost) % self.capacity + lost - lead * self.games
            numbers[: len(near)] = np.where(
                (near >= start) & (near < stop), near, numbers[: len(near)]
            )

        while (last := self._last[numbers % self.capacity]).any():
            numbers[last] = random.integers(start, stop, last.sum())
        return random.permutation(numbers)

    def states(self, numbers: Array) -> Array:
        """The frames up to each of these, oldest first. An episode's first frame pads its start."""
        lags = np.minimum(self._lags, self._ages[numbers % self.capacity, None])
        slots = (numbers[:, None] - lags * self.games) % self.capacity
        return np.asarray(self._frames.take(slots, axis=0))

    def transitions(self, numbers: Array, n_step: int, gamma: float) -> Transitions:
        """The n-step transitions from these frames, cut short where an episode ends."""
        ahead = np.arange(n_step)
        slots = (numbers[:, None] + ahead * self.games) % self.capacity
        ended = self._ended[slots]
        steps = np.where(ended.any(axis=1), ended.argmax(axis=1) + 1, n_step)
        rewards = (self._rewards[slots] * gamma**ahead * (ahead < steps[:, None])).sum(axis=1)
        died = self._terminal[slots[np.arange(len(slots)), steps - 1]]
        return Transitions(
            self.states(numbers),
            self._actions[slots[:, 0]],
            rewards.astype(np.float32),
            np.where(died, 0, gamma**steps).astype(np.float32),
            self.states(numbers + steps * self.games),
        )

    def _row(self, number: int) -> slice:
        return slice(number % self.capacity, number % self.capacity + self.games)


class QFunction(Protocol):
    """What `GameMemory` needs of the networks."""

    def q_values(self, states: Array) -> Array: ...

    def targets(self, transitions: Transitions) -> Array: ...

    def sync(self) -> None:
        """Catch up with what has been learned. Until then the other two ignore it."""


class GameMemory(Memory):
    """A `Memory` that plays: it acts, remembers, and turns what it remembers into batches."""

    def __init__(self, arena: Arena, q: QFunction, settings: Settings, step: int = 0) -> None:
        spaces = arena.spaces
        super().__init__(settings.replay, spaces.state_shape, arena.games, spaces.state_dtype)
        self.arena = arena
        self.q = q
        self.settings = settings
        self.step = step  # frames played in the whole run, which sets epsilon
        self._random = np.random.default_rng([settings.seed, step])
        # Flapping every other frame only ever finds the ceiling.
        flap = settings.random_flap
        self._random_odds = [1 - flap, flap] if settings.env in FLAPPY_ENVS else None

    def play(self) -> None:
        """Play and remember one round of frames in every game, epsilon-greedily."""
        for _ in range(self.settings.horizon):
            states = self.arena.states
            actions = self._greedy(states)
            explorers = self._random.random(self.games) < self.settings.epsilon_at(self.step)
            actions[explorers] = self._random.choice(
                self.arena.spaces.actions, explorers.sum(), p=self._random_odds
            )
            self.memory_append(states[:, -1], actions, *self.arena.step(actions))
            self.step += self.games

    def batch_data(self, batches: int = 1) -> list[Batch]:
        """Sample batches for the net, with their targets."""
        s = self.settings
        numbers = self.sample(batches * s.batch, s.n_step, self._random, s.death_focus)
        one_hot = np.eye(self.arena.spaces.actions, dtype=np.float32)
        samples = (self.transitions(part, s.n_step, s.gamma) for part in np.split(numbers, batches))
        return [((t.states, one_hot[t.actions]), self.q.targets(t)[:, None]) for t in samples]

    def next_data(self) -> Generator[Batch, None, None]:
        """Yield batches to `keras.Model.fit` for ever, playing a round for every `updates`.

        While `fit` learns from one round, a second thread prepares the next. The two meet only
        at `sync`, when both are idle, so the result does not depend on which is faster.
        """
        with ThreadPoolExecutor(1) as player:
            upcoming = player.submit(self._next_round)
            while True:
                batches = upcoming.result()
                self.q.sync()
                upcoming = player.submit(self._next_round)
                yield from batches

    def show(self, seed: int = 0, render_mode: str | None = "human") -> float:
        """Play one greedy episode in a window, without learning, and return its score."""
        stage = Arena(self.settings, 1, seed, render_mode)
        while stage.playing[0]:
            stage.step(self._greedy(stage.states))
        stage.env.close()
        return float(stage.first_scores[0])

    def _greedy(self, states: Array) -> Array:
        return np.asarray(self.q.q_values(states).argmax(axis=1))

    def _next_round(self) -> list[Batch]:
        self.play()
        return self.batch_data(self.settings.updates)
