"""A search for a way through any level. It shows that courses can be survived.

No learner imports it. It knows nothing of the elements: it tries both actions in real games,
from snapshots, and keeps a spread of the heroes that live.
"""

import numpy as np

from flappy.game.batch import Ints
from flappy.game.game import Game


def search(game: Game, frames: int, width: int = 256) -> list[Ints | None]:
    """For each game, actions that survive `frames` more frames, or None if it found none.

    It keeps up to `width` heroes in each game, and prefers those with more points. `game` is left
    as it is, and must hold just the elements of its level.
    """
    trial = Game(2 * width * game.games, gap=game.gap, level=game.level)
    actions = np.arange(trial.games) % 2
    source, origins = game, np.arange(game.games)  # which of the games each hero is playing
    kept = origins
    steps: list[Ints] = []  # for each frame, the places in `trial` of the heroes kept
    for _ in range(frames):
        count = 2 * len(kept)
        trial.restore(source.snapshot(np.resize(kept.repeat(2), trial.games)))
        alive = (~trial.step(actions)[1][:count]).nonzero()[0]
        if not len(alive):
            return [None] * game.games
        kept = _spread(trial, alive, origins[alive // 2], width)
        source, origins = trial, origins[kept // 2]
        steps.append(kept)

    ways: list[Ints | None] = [None] * game.games
    for origin in np.unique(origins):
        hero = int(np.argmax(np.where(origins == origin, source.points[kept], -1)))
        way = ways[origin] = np.zeros(frames, np.int64)
        for frame in reversed(range(frames)):
            hero, way[frame] = divmod(steps[frame][hero], 2)
    return ways


def _spread(trial: Game, alive: Ints, origins: Ints, width: int) -> Ints:
    """Of heroes that are alike, the one with most points; then an even sample of each game's."""
    y, speed = trial.hero.y[alive], trial.hero.speed[alive]
    kinds = (origins * 256 + y // 2) * 32 + speed
    order = np.lexsort((-trial.points[alive], kinds))
    distinct = order[np.unique(kinds[order], return_index=True)[1]]
    _, firsts, counts = np.unique(origins[distinct], return_index=True, return_counts=True)
    sample = firsts[:, None] + np.linspace(0, counts - 1, width).T.round().astype(np.int64)
    return alive[distinct[np.unique(sample)]]
