"""Playing a chosen course: a list of gap tops, from the first gate on."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from flappy.errors import FlappyError
from flappy.game import rules
from flappy.game.batch import Chosen, Ints
from flappy.game.levels import LEVELS, Level
from flappy.game.spires import PipeElement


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
    if not len(course) or not set(course) <= set(rules.GAP_TOPS):
        tops = ", ".join(map(str, rules.GAP_TOPS))
        raise FlappyError(f"a course is one or more of the gap tops {tops}; not {list(course)}")
    return dataclasses.replace(LEVELS["threshold"], elements=[ChosenSpires(course)])
