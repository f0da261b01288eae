"""One frame of the rules: move everything, then combine what happened."""

import numpy as np
from numpy.typing import NDArray

from flappy.game.batch import Ints, anywhere, where
from flappy.game.elements import Element, Flags
from flappy.game.hero import Hero


class Control:
    """Holds the player, the scoreboard and the elements attached to them."""

    def __init__(self, player: Hero) -> None:
        self.player = player
        self.scoreboard: Ints = np.zeros_like(player.y)
        self.elements: list[Element] = []

    def attach(self, element: Element) -> None:
        self.elements.append(element)

    def notify(self, actions: NDArray[np.generic]) -> Flags:
        """Update the player and every element, and return their flags, ORed."""
        player = self.player
        crashed = player.swim(actions)
        spawn = scored = crashed & False  # false in every game
        for element in self.elements:
            flags = element.update(player)
            crashed = crashed | flags.crashed
            scored = scored | flags.scored
            if anywhere(flags.spawn):
                spawn = spawn | flags.spawn
                element.spawn(np.atleast_1d(flags.spawn).nonzero()[0])
        if anywhere(scored):
            self.scoreboard += where(crashed, 0, scored)
        if anywhere(player.gain):
            kept = where(crashed, 0, player.gain)
            player.points += kept
            np.copyto(player.collected_at, player.age, where=kept > 0)
        return Flags(crashed, spawn, scored)
