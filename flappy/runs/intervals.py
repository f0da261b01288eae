"""Summaries over seeds that one lucky or unlucky run cannot sway."""

import numpy as np
from numpy.typing import ArrayLike

from flappy.backend import Array

_RESAMPLES = 10_000


def interquartile_mean(values: ArrayLike) -> Array:
    """The mean of the middle half, along the last axis. A value on the border counts in part."""
    ordered = np.sort(values)
    weights = np.diff(np.linspace(0, 1, ordered.shape[-1] + 1).clip(0.25, 0.75))
    return np.asarray(np.average(ordered, axis=-1, weights=weights))


def bootstrap_interval(values: ArrayLike) -> tuple[float, float]:
    """A 95% percentile interval for the interquartile mean."""
    runs = np.asarray(values)
    resampled = np.random.default_rng(0).choice(runs, (_RESAMPLES, len(runs)))
    low, high = np.percentile(interquartile_mean(resampled), [2.5, 97.5])
    return float(low), float(high)
