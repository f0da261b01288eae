"""How well an agent plays `threshold`, computed and not sampled.

The agent and the game are deterministic; only each new gap is left to chance, one of eight. So
follow every state that the agent can reach, on every course, until no new one turns up. If none
of them crashes, that proves that it cannot die. If some do, the states form a Markov chain that
says how often.

A *situation* is all that decides a game's future, bar the gaps to come, packed in one integer.
A *state* is the situations of the agent's last frames, oldest first. So pictures are never stored,
only drawn again, and a state takes a few bytes whatever the camera.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flappy.errors import FlappyError
from flappy.game import rules
from flappy.game.batch import Bools, Floats, Ints
from flappy.game.chain import START, UNREACHED, Chain
from flappy.game.game import Game
from flappy.game.spires import CURRENT, NEXT, PASSED

MAX_STATES = 6_000_000
BATCH = 2048  # the most states that an agent is asked about at once

Frames = NDArray[Any]
Observe = Callable[[Game], Frames]
Preferences = Callable[[Frames], ArrayLike]
Progress = Callable[[int, int], object]

_TOPS = np.array(rules.GAP_TOPS)
# The digits of a situation: the hero's y and speed, three spires' x, three gaps' place in _TOPS.
# The NEXT gap is the last digit, so adding 0 to 7 gives each outcome of a spawn.
_LOWEST = np.array([0, rules.PULSE_SPEED, *[-rules.SPIRE_WIDTH] * 3, 0, 0, 0])
_BASES = (rules.FLOOR_Y, rules.MAX_SPEED - rules.PULSE_SPEED + 1, *[1024] * 3, *[len(_TOPS)] * 3)


@dataclass(frozen=True)
class Analysis:
    """With a tolerance, `immortal`, `states` and `closest_call` cover both ways of each near-tie.

    The other figures are always those of the agent as it is, taking its first preference.
    """

    immortal: bool
    gates_per_death: float | None  # None if immortal; infinite if it may get past all danger
    death_chance: float  # that an episode ever ends: between 0 and 1 if it can only die early
    states: int
    closest_call: float  # the least difference between the two preferences
    fatal_course: list[int] | None  # the gap tops that it meets in its shortest life


def analyse(
    observe: Observe,
    history: int,
    preferences: Preferences,
    gap: int = rules.GAP,
    progress: Progress | None = None,
    max_states: int = MAX_STATES,
    tolerance: float = 0.0,
) -> Analysis:
    """Follow an agent through every course of `threshold`.

    `observe(game)` gives each game's newest frame. `preferences` takes (n, history, *frame), oldest
    first, and gives (n, 2); the agent takes the greater. Where the two differ by less than
    `tolerance`, both actions are followed. `progress` hears how many states are done and found.
    """
    search = _Search(observe, history, preferences, gap, tolerance)
    search.run(progress, until=lambda: search.found > max_states)
    if search.found > max_states:
        raise FlappyError(
            f"this agent reaches over {max_states:,} states, too many to follow exactly;"
            " score it by playing episodes"
        )
    chain = Chain(*map(np.concatenate, zip(*search.moves, strict=True)))
    fate = chain.fate()
    return Analysis(
        immortal=not search.crashed,
        gates_per_death=fate.gates_per_death if search.crashed else None,
        death_chance=fate.death_chance,
        states=search.found,
        closest_call=search.closest_call,
        fatal_course=_shortest_fatal_course(search.rows, chain),
    )


def proved_immortal(
    observe: Observe,
    history: int,
    preferences: Preferences,
    gap: int = rules.GAP,
    progress: Progress | None = None,
    tolerance: float = 0.0,
) -> bool | None:
    """`analyse(...).immortal`, but quick to find a death. None if there are too many states."""
    search = _Search(observe, history, preferences, gap, tolerance)
    search.run(progress, until=lambda: search.crashed or search.found > MAX_STATES)
    return not search.crashed and (search.done == search.found or None)


class _World:
    """Situations, put into real games to be stepped or looked at."""

    def __init__(self, observe: Observe, gap: int) -> None:
        self.observe = observe
        self.gap = gap
        self._spare = lru_cache(8)(partial(Game, gap=gap))  # by size; building one takes a while

    def beginnings(self) -> Ints:
        game = Game(len(_TOPS) ** 2, gap=self.gap)
        game.pipes.y[:, CURRENT:] = list(itertools.product(_TOPS, repeat=2))
        situations = _situations(game, slice(None))
        later = _put(Game(game.games, game.games, self.gap), situations)
        later.hero.age[:] = later.score[:] = np.arange(game.games)
        if not np.array_equal(self.frames(situations), self.observe(later)):
            raise FlappyError(
                "this agent sees more than the hero and the spires, such as scenery,"
                " so its states cannot be followed exactly"
            )
        return situations

    def step(self, situations: Ints, actions: Ints) -> tuple[Ints, Ints, Bools, Bools]:
        """Every outcome: which of the games it is of, its situation, and if it scored or died."""
        game = _put(self._spare(len(situations)), situations)
        game.score[:] = game.pipes.number[:] = 0
        _, crashed = game.step(actions)
        spawned = (game.pipes.number > 0) & ~crashed
        game.pipes.y[spawned, NEXT] = _TOPS[0]
        after = np.zeros_like(situations)
        after[~crashed] = _situations(game, ~crashed)
        which, new_gap = np.nonzero(spawned[:, None] | (np.arange(len(_TOPS)) == 0))
        return which, after[which] + new_gap, game.score[which] > 0, crashed[which]

    def frames(self, situations: Ints) -> Frames:
        """In the shape of `situations`, followed by that of a frame."""
        distinct, places = np.unique(situations, return_inverse=True)
        padded = np.pad(distinct, (0, -len(distinct) % 256), "edge")  # so that sizes recur
        game = _put(self._spare(len(padded)), padded)
        return np.asarray(self.observe(game)).take(places, axis=0)


def _put(game: Game, situations: Ints) -> Game:
    digits = _digits(situations)
    game.hero.y[:], game.hero.speed[:] = digits[:, 0], digits[:, 1]
    game.pipes.x[:], game.pipes.y[:] = digits[:, 2:5], _TOPS[digits[:, 5:]]
    return game


def _situations(game: Game, which: Bools | slice) -> Ints:
    xs, gaps = game.pipes.x.copy(), np.searchsorted(_TOPS, game.pipes.y)
    gone = xs[:, PASSED] <= -rules.SPIRE_WIDTH  # out of sight for good, so all alike
    xs[gone, PASSED], gaps[gone, PASSED] = -rules.SPIRE_WIDTH, 0
    digits = np.column_stack([game.hero.y, game.hero.speed, xs, gaps])[which] - _LOWEST
    return np.asarray(np.ravel_multi_index(tuple(digits.T), _BASES))


def _digits(situations: Ints) -> Ints:
    return np.asarray(np.column_stack(np.unravel_index(situations, _BASES)) + _LOWEST)


class _Search:
    """Breadth first, numbering each state when it is found and following it once."""

    def __init__(
        self, observe: Observe, history: int, preferences: Preferences, gap: int, tolerance: float
    ) -> None:
        self._world = world = _World(observe, gap)
        self._preferences = preferences
        self._tolerance = tolerance
        self._numbers: dict[bytes, int] = {}
        self.rows: Ints = np.zeros((1, history), np.int64)  # the states by number, and spare room
        self.done = 0
        self.crashed = False
        self.closest_call = math.inf

        numbers = self._numbered(world.beginnings()[:, None].repeat(history, axis=1))
        self.moves = [Chain(np.full_like(numbers, START), numbers, np.zeros_like(numbers))]

    @property
    def found(self) -> int:
        return len(self._numbers)

    def run(self, progress: Progress | None, until: Callable[[], bool]) -> None:
        """The agent thinks about some states on another thread while this one follows others."""
        asked, waiting = 0, deque[tuple[Ints, Future[ArrayLike]]]()
        with ThreadPoolExecutor(1) as thinker:
            while self.done < self.found and not until():
                while not waiting or (len(waiting) < 3 and self.found - asked >= BATCH):
                    states = self.rows[asked + 1 : self.found + 1][:BATCH]
                    frames = self._world.frames(states)
                    waiting.append((states, thinker.submit(self._preferences, frames)))
                    asked += len(states)
                states, liking = waiting.popleft()
                self._follow_all(states, np.asarray(liking.result(), np.float64))
                if progress:
                    progress(self.done, self.found)

    def _follow_all(self, states: Ints, liking: Floats) -> None:
        actions, near_ties = self._decide(states, liking)
        which, targets, scored = self._follow(states, actions)
        self.moves.append(Chain(self.done + 1 + which, targets, scored.astype(np.int64)))
        if near_ties.any():
            self._follow(states[near_ties], 1 - actions[near_ties])
        self.done += len(states)

    def _decide(self, states: Ints, liking: Floats) -> tuple[Ints, Bools]:
        if liking.shape != (len(states), 2) or np.isnan(liking).any():
            raise FlappyError("the agent must give two numbers for each state, none of them NaN")
        margins = np.abs(liking[:, 1] - liking[:, 0])
        self.closest_call = min(self.closest_call, float(margins.min()))
        return liking.argmax(axis=1), margins < self._tolerance

    def _follow(self, states: Ints, actions: Ints) -> tuple[Ints, Ints, Bools]:
        which, after, scored, crashed = self._world.step(states[:, -1], actions)
        self.crashed |= bool(crashed.any())
        targets = np.full(len(which), START)
        targets[~crashed] = self._numbered(np.column_stack([states[which, 1:], after])[~crashed])
        return which, targets, scored

    def _numbered(self, states: Ints) -> Ints:
        """Each state's number. Those that are new join the queue."""
        known = self._numbers
        keys = states.ravel().view(f"V{states.shape[1] * states.itemsize}").tolist()
        numbers = np.array([known.setdefault(key, len(known) + 1) for key in keys], np.int64)
        if self.found >= len(self.rows):
            self.rows = np.pad(self.rows, ((0, self.found), (0, 0)))
        self.rows[numbers] = states
        return numbers


def _shortest_fatal_course(rows: Ints, chain: Chain) -> list[int] | None:
    """The gap tops that the agent meets in its shortest life."""
    arrivals, moves = chain.arrivals(), []
    if (move := arrivals[START]) == UNREACHED:
        return None
    while (state := chain.sources[move]) != START:
        moves.append(move := arrivals[state])
    digits = _digits(rows[chain.targets[moves[::-1]], -1])
    xs, tops = digits[:, 2:5], _TOPS[digits[:, 5:]]
    spawns = np.flatnonzero(np.diff(xs[:, NEXT]) > 0) + 1
    return [int(top) for top in (*tops[0, CURRENT:], *tops[spawns, NEXT])]
