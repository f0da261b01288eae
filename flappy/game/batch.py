"""What lets one set of rules serve a batch of games and a lone game, both at full speed.

Every field is an array over games. The rules read it as `field[each]`: the whole array or, if
there is one game, its one number. NumPy is ten times quicker on a number than on an array of one.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
PerGame: TypeAlias = Any  # an array over games, or a lone game's number
Chosen = Ints | slice  # picks some of the games


def each_of(games: int) -> Any:
    return 0 if games == 1 else slice(None)


def where(condition: PerGame, yes: PerGame, no: PerGame) -> PerGame:
    if isinstance(condition, np.ndarray):
        return np.where(condition, yes, no)
    return yes if condition else no


def anywhere(condition: PerGame) -> bool:
    return bool(np.count_nonzero(condition) if isinstance(condition, np.ndarray) else condition)
