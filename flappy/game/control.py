"""One frame of the rules: move everything, then combine what happened."""

import numpy as np
from numpy.typing import NDArray

from flappy.game.elements import Bird, Flags, Ints, PipeElement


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
        spawn = scored = np.zeros(len(crashed), bool)
        for element in self.elements:
            flags = element.update(self.player)
            crashed, spawn, scored = (
                crashed | flags.crashed,
                spawn | flags.spawn,
                scored | flags.scored,
            )
            (spawning,) = flags.spawn.nonzero()
            if len(spawning):
                element.spawn(spawning)
        self.scoreboard += scored & ~crashed
        return Flags(crashed, spawn, scored)
