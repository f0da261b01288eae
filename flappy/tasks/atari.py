"""The Arcade Learning Environment, through its own vector form and standard preprocessing."""

import copy
from contextlib import closing
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from flappy import references
from flappy.errors import require_extra
from flappy.tasks.copies import blaming
from flappy.tasks.descriptions import Space
from flappy.tasks.gym import GymTask
from flappy.tasks.gym_environments import Native
from flappy.tasks.task import Environments, Spaces

MAX_EPISODE_STEPS = 27_000  # half an hour, the usual limit
VALIDATION_STEPS = 2_000  # a greedy agent can rally for ever, and training must not wait for that
# Frames are stacked as for any task, and scores are the game's own. The rest is ALE's default:
# 84 x 84 grey, the brighter of the last two of every four frames, and up to 30 waits at the start.
PREPROCESSING = {"stack_num": 1, "reward_clipping": False}


class AtariTask(GymTask):
    _limit = MAX_EPISODE_STEPS

    @classmethod
    def claims(cls, env: str) -> bool:
        return env.removeprefix("ale_py:").startswith("ALE/")

    def longest_episode(self) -> int:
        return self._limit

    def for_scoring(self, max_score: int | None = None) -> Self:
        capped = copy.copy(super().for_scoring(max_score))
        capped._limit = VALIDATION_STEPS
        return capped

    def for_testing(self, max_score: int | None) -> Self:
        return super().for_scoring(max_score)

    def make(self, games: int, spaces: Spaces, draws: bool = False) -> Environments:
        about = self.env, spaces, games, self.settings.reward == "crash"
        envs = Native(*about, self._native(games), self.longest_episode())
        envs.fps = 15
        return envs

    @cached_property
    def _probed(self) -> tuple[Space, Space, bool, int | None]:
        with closing(self._native(1)) as vector:
            frame = Box(0, 255, vector.single_observation_space.shape[1:], np.uint8)
            return frame, vector.single_action_space, False, MAX_EPISODE_STEPS

    def _native(self, games: int) -> Any:
        require_extra("ale_py", "atari", self.env)
        references.import_module("ale_py")
        kwargs = PREPROCESSING | self.settings.env_kwargs
        with blaming(self.env, making=True):
            return gymnasium.make_vec(self._source, games, "vector_entry_point", **kwargs)
