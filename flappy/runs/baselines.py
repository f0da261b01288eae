"""Players that did not learn, to measure agents against."""

import numpy as np

from flappy.arena import Arena, Array, Player
from flappy.game.pilot import pilot


def perfect_player(arena: Arena) -> Array:
    assert arena.game
    return pilot(arena.game.gap).act(arena.game)


def random_player(seed: int) -> Player:
    random = np.random.default_rng(seed)

    def play(arena: Arena) -> Array:
        if arena.spaces.continuous:
            return random.uniform(-1, 1, (arena.games, arena.spaces.actions)).astype(np.float32)
        return random.integers(arena.spaces.actions, size=arena.games)

    return play
