"""One frame of the rules: move everything, then combine what happened."""

import numpy as np
from numpy.typing import NDArray

from flappy.game.batch import Ints, anywhere
from flappy.game.elements import Bird, Flags, PipeElement


class Control:
    """Holds the player, the scoreboard and the obstacles attached to them."""

    def __init__(self, player: Bird) -> None:
        self.player = player
        self.scoreboard: Ints = np.zeros_like(player.y)
        self.elements: list[PipeElement] = []

    def attach(self, element: PipeElement) -> None:
        self.elements.append(element)

    def notify(self, actions: NDArray[np.generic]) -> Flags:
        """Update the player and every element, and return their flags, ORed."""
        crashed = self.player.fly(actions)
        spawn = scored = crashed & np.False_  # false in every game
        for element in self.elements:
            flags = element.update(self.player)
            crashed = crashed | flags.crashed
            spawn = spawn | flags.spawn
            scored = scored | flags.scored
            if anywhere(flags.spawn):
                element.spawn(np.atleast_1d(flags.spawn).nonzero()[0])
        if anywhere(scored):
            self.scoreboard += scored & ~crashed
        return Flags(crashed, spawn, scored)
