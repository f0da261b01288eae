"""Replay memory, and the memory that plays the game to fill itself."""

from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from flappy.backend import Array
from flappy.game.camera import convert
from flappy.tasks.batch import Batch
from flappy.tasks.observations import stack
from flappy.tasks.task import State

__all__ = ["GameMemory", "Memory", "Transitions", "convert"]

DEATH_WINDOW = 40  # frames before a termination that count as leading up to it

Examples = tuple[tuple[Array, Array], Array]  # ((states, one-hot actions), targets)


class Transitions(NamedTuple):
    """The target for each is `rewards + discounts * value(next_states)`."""

    states: Array
    actions: Array
    rewards: Array  # the discounted sum of up to n rewards
    discounts: Array  # gamma to the number of rewards summed, or 0 after a termination
    next_states: Array
    masks: Array  # the actions open in `states`
    next_masks: Array


class Memory:
    """A ring of single frames, each with the action taken on seeing it and what came of that.

    Every append adds one row, holding one frame per game. An episode's last frame has a row too,
    whose action and reward mean nothing. Frames are numbered as they arrive, so the frame before
    number i in the same game is number i - games.
    """

    def __init__(
        self,
        capacity: int,
        frame_shape: tuple[int, ...],
        games: int = 1,
        dtype: DTypeLike = np.uint8,
        history: int = 4,
        mask_size: int = 1,
    ) -> None:
        self.games = games
        self.capacity = capacity // games * games
        self.history = history
        self.count = 0  # frames ever appended
        self._rows = {
            "frames": np.zeros((self.capacity, *frame_shape), dtype),
            "actions": np.zeros(self.capacity, np.int32),
            "rewards": np.zeros(self.capacity, np.float32),
            "masks": np.zeros((self.capacity, mask_size), bool),
            "strayed": np.zeros(self.capacity, bool),  # the action was not the best known
            "terminal": np.zeros(self.capacity, bool),
            "ended": np.zeros(self.capacity, bool),  # by termination or by a time limit
            "last": np.zeros(self.capacity, bool),  # the frame after that
            "ages": np.zeros(self.capacity, np.int32),  # frames since the episode's first
        }

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    def memory_append(
        self,
        frames: Array,
        actions: Array,
        rewards: Array,
        terminals: Array,
        truncations: Array | bool = False,
        masks: Array | None = None,
        strayed: Array | bool = False,
    ) -> None:
        rows, row = self._rows, self._row(self.count)
        if self.count:
            above = self._row(self.count - self.games)
            rows["last"][row] = rows["ended"][above] & ~rows["last"][above]
            rows["ages"][row] = np.where(rows["last"][above], 0, rows["ages"][above] + 1)
        rows["frames"][row] = frames
        rows["actions"][row] = actions
        rows["rewards"][row] = rewards
        rows["masks"][row] = True if masks is None else masks
        rows["strayed"][row] = strayed
        rows["terminal"][row] = terminals
        rows["ended"][row] = terminals | truncations
        self.count += self.games

    def cut_episodes(self) -> None:
        """End every game's episode with its newest frame, as if by a time limit."""
        if self.count >= 2 * self.games:
            self._rows["ended"][self._row(self.count - 2 * self.games)] = True
            self._rows["last"][self._row(self.count - self.games)] = True

    def sample(
        self,
        size: int,
        n_step: int,
        random: np.random.Generator,
        death_focus: float = 0,
        spare: int = 0,
    ) -> Array:
        """Numbers of frames that start a whole transition, `death_focus` of them near a death.

        They stay good while `spare` more frames are appended.
        """
        # The oldest rows have lost their history, and the newest do not have their future yet.
        lost = max(self.count + spare - self.capacity, 0)
        start = lost + self.games * (self.history - 1) if lost else 0
        stop = self.count - self.games * n_step
        numbers = random.integers(start, stop, size)

        if death_focus and len(deaths := self._rows["terminal"].nonzero()[0]):
            deaths = random.choice(deaths, round(size * death_focus))
            lead = random.integers(np.minimum(self._rows["ages"][deaths] + 1, DEATH_WINDOW))
            oldest = self.count - len(self)
            near = (deaths - oldest) % self.capacity + oldest - lead * self.games
            numbers[: len(near)] = np.where(
                (near >= start) & (near < stop), near, numbers[: len(near)]
            )

        while (last := self._rows["last"][numbers % self.capacity]).any():
            numbers[last] = random.integers(start, stop, last.sum())
        return random.permutation(numbers)

    def states(self, numbers: Array) -> Array:
        """The frames up to each of these, oldest first. An episode's first frame pads its start."""
        lags = np.arange(self.history)[::-1, None]
        lags = np.minimum(lags, self._rows["ages"][numbers % self.capacity])
        slots = (numbers - lags * self.games) % self.capacity
        return stack(list(self._rows["frames"].take(slots, axis=0)))

    def transitions(
        self, numbers: Array, n_step: int, gamma: float, cut: bool = True, hindsight: int = 0
    ) -> Transitions:
        """The n-step transitions from these frames, to an episode's end at most.

        If `cut`, they also end before an action that strayed. But where a termination follows
        within `hindsight` frames, and no such action, they go all the way to it.
        """
        rows, ahead = self._rows, np.arange(max(n_step, hindsight))
        slots = (numbers[:, None] + ahead * self.games) % self.capacity
        to_end = _steps_until(rows["ended"][slots])
        to_stray = _steps_until(rows["strayed"][slots[:, 1:]])
        fatal = rows["terminal"][(numbers + (to_end - 1) * self.games) % self.capacity]
        steps = np.minimum(to_end, np.minimum(to_stray, n_step) if cut else n_step)
        steps = np.where(fatal & (to_end <= np.minimum(to_stray, hindsight)), to_end, steps)
        rewards = (rows["rewards"][slots] * (ahead < steps[:, None])) @ gamma**ahead
        died = fatal & (steps == to_end)
        later = numbers + steps * self.games
        return Transitions(
            self.states(numbers),
            rows["actions"][slots[:, 0]],
            rewards.astype(np.float32),
            np.where(died, 0, gamma**steps).astype(np.float32),
            self.states(later),
            rows["masks"][slots[:, 0]],
            rows["masks"][later % self.capacity],
        )

    def unusual_rewards(self) -> int:
        """How many remembered rewards differ from the usual one, which need not be 0."""
        rewards = self._rows["rewards"][: len(self)][~self._rows["last"][: len(self)]]
        return int(np.count_nonzero(rewards != np.median(rewards[:999]))) if len(rewards) else 0

    def state(self) -> State:
        return {"count": self.count, "rows": {k: v[: len(self)] for k, v in self._rows.items()}}

    def restore(self, state: State) -> None:
        self.count, self._rows = state["count"], state["rows"]
        for array in self._rows.values():  # in place, as a copy would need the memory twice
            array.resize((self.capacity, *array.shape[1:]), refcheck=False)

    def _row(self, number: int) -> slice:
        return slice(number % self.capacity, number % self.capacity + self.games)


def _steps_until(flags: Array) -> Array:
    """For each row, the place of its first flag, from 1; without one, the place after its last."""
    return np.asarray(np.column_stack([flags, np.ones(len(flags), bool)]).argmax(axis=1) + 1)


class QLearner(Protocol):
    """What `GameMemory` needs of the algorithm."""

    settings: Any  # DQN's

    def q_values(self, states: Array) -> Array: ...

    def act(self, batch: Batch) -> tuple[Array, Array]:
        """The best actions with some replaced by random ones, and which games those are in."""

    def paid(self, rewards: Array) -> Array:
        """Rewards as they are to be stored."""

    def targets(self, transitions: Transitions) -> Array: ...

    def sync(self) -> None:
        """Catch up with what has been learned. Until then the others ignore it."""


class GameMemory(Memory):
    """A `Memory` that plays: it acts, remembers, and turns what it remembers into batches."""

    def __init__(self, batch: Batch, learner: QLearner, random: np.random.Generator) -> None:
        seen, actions, s = batch.spaces.observations, batch.spaces.actions, learner.settings
        mask_size = actions.outputs if actions.masked else 1
        super().__init__(
            s.replay, seen.frame_shape, batch.games, seen.dtype, seen.history, mask_size
        )
        self.batch = batch
        self.learner = learner
        self.settings = s
        self.least = batch.games * (s.reach + 2)  # frames that hold a whole transition
        self._random = random
        self._upcoming: list[Examples] = []  # what `fit` is to learn from in the next round
        self._playing: Future[None] | None = None
        self._preparing: list[tuple[Future[Examples], Array]] = []

    def play(self) -> None:
        """Play and remember one round of frames in every game."""
        batch, learner = self.batch, self.learner
        for _ in range(self.settings.horizon):
            frames, masks = batch.frames, batch.masks
            actions, strayed = learner.act(batch)
            rewards, died, cut = batch.step(actions)
            self.memory_append(frames, actions, learner.paid(rewards), died, cut, masks, strayed)

    def batch_data(self, numbers: Array) -> Examples:
        """A batch for the net, with its targets, from the frames with these numbers."""
        s = self.settings
        transitions = self.transitions(numbers, s.n_step, s.gamma, s.cut_returns, s.hindsight)
        one_hot = transitions.actions[:, None] == np.arange(self.batch.spaces.actions.outputs)
        targets = self.learner.targets(transitions)
        return (transitions.states, one_hot.astype(np.float32)), targets[:, None]

    def next_data(self) -> Generator[Examples, None, None]:
        """Yield batches to `keras.Model.fit` for ever, playing a round for every `updates`.

        While `fit` learns from one round's batches, a second thread plays and prepares the next's.
        What it does is settled before it starts, so timing cannot change the result.
        """
        while self.count < self.least:
            self.play()
        with ThreadPoolExecutor(1) as player:
            while True:
                self.finish_round()
                self.learner.sync()
                batches = self._upcoming or [self.batch_data(part) for part in self._draw()]
                drawn = self._draw()
                self._playing = player.submit(self.play)
                self._preparing = [(player.submit(self.batch_data, part), part) for part in drawn]
                yield from batches

    def finish_round(self) -> None:
        """Wait for the second thread, taking over the batches that it has not begun."""
        if self._playing:
            self._upcoming = [
                self.batch_data(numbers) if future.cancel() else future.result()
                for future, numbers in reversed(self._preparing)
            ]
            self._playing.result()
            self._playing = None

    def show(self, seed: int = 0, render_mode: str | None = "human") -> float:
        """Play one greedy episode in a window, without learning, and return its score."""
        task, spaces = self.batch.task, self.batch.spaces
        with Batch(task, spaces, 1, seed, draws=bool(render_mode)) as single:
            if render_mode:
                from flappy.game.scene import to_surface
                from flappy.game.screen import Screen

                screen = Screen()
            while single.playing[0]:
                single.step(spaces.actions.best(self.learner.q_values(single.states), single.masks))
                if render_mode:
                    screen.events()
                    screen.show(to_surface(single.envs.render()))
                    screen.wait(single.envs.fps)
            if render_mode:
                screen.close()
            return float(single.first_scores[0])

    def state(self) -> State:
        upcoming = [[states, actions, targets] for (states, actions), targets in self._upcoming]
        return super().state() | {"upcoming": upcoming, "random": self._random.bit_generator.state}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._random.bit_generator.state = state["random"]
        self._upcoming = [((states, actions), y) for states, actions, y in state["upcoming"]]

    def _draw(self) -> list[Array]:
        s, spare = self.settings, self.games * self.settings.horizon
        numbers = self.sample(s.updates * s.batch, s.reach, self._random, s.death_focus, spare)
        return np.split(numbers, s.updates)
