"""What lets one set of rules serve a batch of games and a lone game, both at full speed.

Every field is an array over games. The rules that run on every level read it through `read`,
which gives the whole array or, if there is one game, its one number, and write `field[each]`.
Python is ten times quicker on a number than NumPy on an array of one.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
PerGame: TypeAlias = Any  # an array over games, or a lone game's number
Chosen = Ints | slice  # picks some of the games

_Array = np.ndarray


def each_of(games: int) -> Any:
    return 0 if games == 1 else slice(None)


def read(field: NDArray[Any]) -> PerGame:
    return field.item() if len(field) == 1 else field


def where(condition: PerGame, yes: PerGame, no: PerGame) -> PerGame:
    if isinstance(condition, _Array):
        return np.where(condition, yes, no)
    return yes if condition else no


def at_most(values: PerGame, limit: int) -> PerGame:
    if isinstance(values, _Array):
        return np.minimum(values, limit)
    return values if values < limit else limit


def look_up(table: NDArray[Any], index: PerGame) -> PerGame:
    """Entries of the flattened table. Its two ends must be equal, and stand for all beyond."""
    if isinstance(index, _Array):
        return table.take(index, mode="clip")
    return table.item(index if 0 <= index < table.size else 0)


def anywhere(condition: PerGame) -> PerGame:
    return np.count_nonzero(condition) if isinstance(condition, _Array) else condition
