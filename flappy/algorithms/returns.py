"""Returns, as pure functions of arrays shaped [time, game]."""

import numpy as np

from flappy.backend import Array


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


class RewardScale:
    """The size of a usual reward. Learners count in these, so the task's units do not matter."""

    LARGEST = 100  # usual rewards that a single one may be worth

    def __init__(self, size: float = 0) -> None:
        self.size = size  # 0 until there has been a reward

    def __call__(self, rewards: Array) -> Array:
        """Take note of `rewards`, and return them in units of a usual one."""
        if largest := float(np.abs(rewards).max()):
            first = self.size or float(np.abs(rewards[rewards != 0]).mean())
            self.size = max(first, largest / self.LARGEST)
        return np.asarray(rewards / (self.size or 1), np.float32)
