"""Returns, as pure functions of arrays shaped [time, game]."""

import numpy as np

from flappy.arena import Array


def lambda_returns(
    rewards: Array, values: Array, terminated: Array, ended: Array, gamma: float, lam: float
) -> Array:
    """TD(lambda) returns. With `lam` 1 and zero values they are the plain discounted returns.

    `values` has one more row than the rest, for the states after the last step. An episode that
    `ended` without being `terminated` hit a time limit, and is bootstrapped from its last state.
    """
    returns = np.zeros(rewards.shape, np.float32)
    later = values[-1]
    for t in reversed(range(len(rewards))):
        onward = np.where(ended[t], values[t + 1], lam * later + (1 - lam) * values[t + 1])
        later = returns[t] = rewards[t] + gamma * np.where(terminated[t], 0, onward)
    return returns


def standardised(values: Array) -> Array:
    """Zero mean and unit deviation; all zeros if the values are all equal."""
    precise = values.astype(np.float64)
    return np.asarray((precise - precise.mean()) / (precise.std() + 1e-8), np.float32)
