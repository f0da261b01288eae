"""What every algorithm offers the training loop, and what it may ask in return."""

from typing import Protocol

import keras

from flappy.arena import Arena, Array
from flappy.learn.policy import Policy
from flappy.settings import Settings


class Coach(Protocol):
    """Logs, evaluates, saves and decides when to stop. Call it from the main thread only."""

    def interrupted(self) -> bool:
        """Whether to drop the round in hand. Cheap: call it often, as it also serves the window."""

    def round_done(self, frames: int, loss: float | None) -> bool:
        """Report a finished round, and hear whether to go on."""

    def first_returns(self, returns: Array) -> None:
        """Hand over the returns of the run's first episode, to be plotted."""


class Learner(Protocol):
    settings: Settings
    arena: Arena
    policy: Policy  # the one to evaluate

    def variables(self) -> dict[str, list[keras.Variable]]:
        """Everything a checkpoint must hold, in named groups. "policy" is enough to play."""

    def train(self, coach: Coach) -> None: ...
