"""Playing a chosen course: a list of gap tops, from the first gate on."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from flappy.errors import FlappyError
from flappy.game import rules
from flappy.game.batch import Chosen, Ints
from flappy.game.course import Keys, course_keys
from flappy.game.game import Game
from flappy.game.levels import LEVELS, Level
from flappy.game.spires import PipeElement

_BATCH = 2**14


class ChosenSpires(PipeElement):
    """Every episode begins with the same gates, and then goes on as its seed has it."""

    def __init__(self, course: Sequence[int]) -> None:
        super().__init__()
        self.course = tuple(course)

    def top(self, which: Chosen, number: Ints) -> Ints:
        chosen = np.take(self.course, number - 1, mode="clip")
        return np.where(number <= len(self.course), chosen, super().top(which, number))


def level_of_course(course: Sequence[int]) -> Level:
    """`threshold`, beginning with `course`. Give it to a `Game` as its level."""
    _check(course)
    return dataclasses.replace(LEVELS["threshold"], elements=[ChosenSpires(course)])


def seed_of_course(course: Sequence[int], tries: int = 2**27) -> int | None:
    """The lowest seed whose first episode begins with `course`, if it is among the first `tries`.

    Each gate makes it eight times rarer: eight gates are all but sure to be found, ten hardly.
    """
    _check(course)
    if len(rules.GAP_TOPS) ** len(course) > tries:
        return None
    game = Game(_BATCH)
    for first in range(0, min(tries, 2**32), _BATCH):
        keys = course_keys(game.seeds + np.uint64(first), game.episodes)
        if len(found := _matching(game, keys, 1, course)):
            return first + int(found[0])
    return None


def keys_of_courses(numbers: Sequence[int], courses: Sequence[Sequence[int]], seed: int) -> Keys:
    """For each short course, a random key of a game that has it from that gate number on."""
    game, random = Game(2**10), np.random.default_rng(seed)
    chosen: list[int] = []
    for number, course in zip(numbers, courses, strict=True):
        found: Ints = np.zeros(0, np.int64)
        while not len(found):
            keys = random.integers(2**64, size=game.games, dtype=np.uint64)
            found = _matching(game, keys, number, course)
        chosen.append(int(keys[found[0]]))
    return np.array(chosen, np.uint64)


def _matching(game: Game, keys: Keys, first_number: int, course: Sequence[int]) -> Ints:
    """Which of the keys give `course` from that gate on, by asking the game itself."""
    game.keys[:] = keys
    which = np.arange(game.games)
    for number, top in enumerate(course, first_number):
        which = which[game.pipes.top(which, np.array(number)) == top]
    return which


def _check(course: Sequence[int]) -> None:
    if not len(course) or not set(course) <= set(rules.GAP_TOPS):
        tops = ", ".join(map(str, rules.GAP_TOPS))
        raise FlappyError(f"a course is one or more of the gap tops {tops}; not {list(course)}")
