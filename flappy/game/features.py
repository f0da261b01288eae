"""The game as five numbers, for agents that do not look at pictures."""

import numpy as np
from numpy.typing import NDArray

from flappy.game.batch import read
from flappy.game.game import Game
from flappy.game.spires import CURRENT, NEXT

FEATURES = 5

_CENTRE = np.array([175, 0, 75, -40, 0], np.float32)
_SCALE = 1 / np.array([100, 5, 40, 30, 30], np.float32)


def features(game: Game) -> NDArray[np.float32]:
    """Height, speed, the spires ahead, their gate from the hero, and the next gate from that."""
    hero, pipes = game.hero, game.pipes
    y, x, top = read(hero.y), read(pipes.x[:, CURRENT]), read(pipes.y[:, CURRENT])
    raw = np.array([y, read(hero.speed), x, top - y, read(pipes.y[:, NEXT]) - top], np.float32)
    return np.array((raw.T - _CENTRE) * _SCALE, order="C", ndmin=2, copy=None)
