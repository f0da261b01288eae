"""The algorithms. Each reads top to bottom in one file; yours subclasses one of them."""

from flappy import references
from flappy.algorithms.algorithm import Algorithm
from flappy.algorithms.dqn import DQN
from flappy.algorithms.ppo import PPO
from flappy.algorithms.reinforce import PolicyGradient
from flappy.errors import FlappyError

__all__ = ["ALGORITHMS", "DQN", "PPO", "Algorithm", "PolicyGradient", "algorithm_class"]

ALGORITHMS: dict[str, type[Algorithm]] = {kind.family: kind for kind in (DQN, PolicyGradient, PPO)}


def algorithm_class(name: str) -> type[Algorithm]:
    found = ALGORITHMS.get(name) or references.resolved(name, "--algo")
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise FlappyError(f"{name} is not a subclass of flappy.algorithms.Algorithm")
    return found
