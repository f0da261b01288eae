"""From settings to a learner."""

from collections.abc import Callable, Mapping, Sequence

import keras

from flappy.arena import Arena, Array
from flappy.learn.dqn import DQN
from flappy.learn.learner import Learner
from flappy.learn.policy import restore
from flappy.learn.ppo import PPO
from flappy.learn.reinforce import PolicyGradient
from flappy.settings import Settings

_LEARNERS: dict[str, Callable[[Settings, Arena, int], Learner]] = {
    "dqn": DQN,
    "reinforce": PolicyGradient,
    "ppo": PPO,
}


def build(
    settings: Settings,
    arena: Arena,
    step: int = 0,
    saved: Mapping[str, Sequence[Array]] | None = None,
) -> Learner:
    """A new learner, or the one whose `saved` arrays are given."""
    keras.utils.set_random_seed(settings.seed)
    learner = _LEARNERS[settings.algo](settings, arena, step)
    if saved is not None:
        restore(learner.variables(), saved)
    return learner
