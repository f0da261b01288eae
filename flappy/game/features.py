"""The game as five numbers, for agents that do not look at pictures."""

import numpy as np
from numpy.typing import NDArray

from flappy.game.game import Game
from flappy.game.spires import CURRENT, NEXT

FEATURES = 5

_CENTRE = np.array([[175, 0, 75, -40, 0]], np.float32)
_SCALE = 1 / np.array([[100, 5, 40, 30, 30]], np.float32)


def features(game: Game) -> NDArray[np.float32]:
    """Height, speed, the spires ahead, their gate from the hero, and the next gate from that."""
    hero, pipes, each = game.hero, game.pipes, game.hero.each
    y, top = hero.y[each], pipes.y[each, CURRENT]
    raw = [y, hero.speed[each], pipes.x[each, CURRENT], top - y, pipes.y[each, NEXT] - top]
    return (np.ascontiguousarray(np.array(raw, np.float32).T) - _CENTRE) * _SCALE
