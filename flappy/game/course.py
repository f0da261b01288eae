"""Chance in a course: a pure function of seed, episode number and what is being decided.

A hash stands in for a random generator, so a whole batch of games draws at once and no game's
course depends on what the others do.
"""

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

# The constants of SplitMix64 (Steele, Lea and Flood).
_STRIDE, _MIX_1, _MIX_2 = (
    np.array(constant, np.uint64)
    for constant in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
# NumPy would convert a plain number at every use, which costs as much as the shift itself.
_11, _27, _30, _31, _32 = (np.array(bits, np.uint64) for bits in (11, 27, 30, 31, 32))
_UNIT = np.array(2.0**-53)


def _hash(keys: Keys, counts: Keys) -> Keys:
    bits: Keys = keys + counts * _STRIDE
    bits = (bits ^ (bits >> _30)) * _MIX_1
    bits = (bits ^ (bits >> _27)) * _MIX_2
    bits ^= bits >> _31
    return bits


def course_keys(seeds: Keys, episodes: Keys) -> Keys:
    return _hash(seeds, episodes << _32)


def uniform(keys: Keys, counts: Keys) -> NDArray[np.float64]:
    """Numbers from 0 up to 1, independent for every key and count."""
    numbers: NDArray[np.float64] = (_hash(keys, counts) >> _11) * _UNIT
    return numbers
