"""Any Gymnasium environment as a task."""

import inspect
import time
import warnings
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from flappy import machine, references
from flappy.errors import FlappyError, require_extra
from flappy.settings import RunSettings, Settings, setting
from flappy.tasks.copies import LocalCopies, SpreadCopies, blaming, first_of
from flappy.tasks.descriptions import Space, leaves
from flappy.tasks.gym_environments import Copies, Native
from flappy.tasks.observations import has_pictures, is_board
from flappy.tasks.task import Environments, Spaces, Task

MAX_EPISODE_STEPS = 10_000  # for environments that set no limit of their own
SLOW_STEP_SECONDS = 5e-4  # from here on, other processes repay their start-up and their messages
_TIMED_STEPS = 7


@dataclass(frozen=True)
class GymSettings(Settings):
    env_kwargs: dict[str, Any] = setting(  # noqa: RUF009
        {}, "arguments for the environment, such as size=7 name=x", binds="run"
    )
    processes: int = setting(
        0, "that step the games (0: one for each core, if the command line finds it slow)", (0, 256)
    )
    # Only runs stored with `crash` may have it.
    reward: str = setting("game", "", choices=("game", "crash"), binds="run")


class GymTask(Task):
    Settings = GymSettings
    _slow: bool | None = None

    @classmethod
    def claims(cls, env: str) -> bool:
        return True

    @classmethod
    def name_for(cls, values: Any) -> str:
        return str(values["env"]).removeprefix("__main__:").replace("<lambda>", "env")

    def probe(self) -> tuple[Space, Space, bool]:
        return self._probed[:3]

    def presets(self, network: str | None) -> list[str]:
        if not (size := self.unprepared_spaces().observations.size):
            return ["vectors"]
        return ["pictures", "boards"] if is_board(size) else ["pictures"]

    def longest_episode(self) -> int:
        return self._probed[3] or MAX_EPISODE_STEPS

    def without_effect(self, run: RunSettings, algorithm: object) -> dict[str, str]:
        unused = {}
        if self.settings.reward == "crash":
            unused["reward"] = f"only Gloamdeep is known to end in failure; {self.env} may not"
        if not has_pictures(self.probe()[0]):
            unused |= dict.fromkeys(("frame_height", "frame_width"), f"{self.env} has no pictures")
        return unused

    def about(self) -> dict[str, Any]:
        kwargs = self.settings.env_kwargs
        return super().about() | ({"env_kwargs": kwargs} if kwargs else {})

    def can_draw(self) -> bool:
        return has_pictures(self.probe()[0]) or self._renders

    def make(self, games: int, spaces: Spaces, draws: bool = False) -> Environments:
        if draws and not (spaces.observations.size or self._renders):
            raise FlappyError(f"{self.env} cannot draw itself")
        about = self.env, spaces, games, self.settings.reward == "crash"
        if not (draws and self._renders) and (vector := self._native(games)):
            return Native(*about, vector, self.longest_episode())
        make, limit = partial(self._single, draws), self.longest_episode()
        if games > 1 and not draws and (workers := self._workers()) > 1:
            return Copies(*about, SpreadCopies(make, games, workers), limit)
        return Copies(*about, LocalCopies(make, range(games)), limit)

    def _workers(self) -> int:
        """A script may have set up its environment in ways that another process would not see."""
        if self.settings.processes or not machine.process_is_ours:
            return int(self.settings.processes)
        if self._slow is None:
            self._slow = self._step_seconds() > SLOW_STEP_SECONDS
        return machine.cores() if self._slow else 1

    def _step_seconds(self) -> float:
        spaces, seconds = self.spaces(RunSettings(), joint=False), []
        copy, random = LocalCopies(self._single, [0]), np.random.default_rng(0)
        with closing(Copies(self.env, spaces, 1, False, copy, self.longest_episode())) as game:
            step = game.reset(0)
            for _ in range(_TIMED_STEPS):
                actions, began = spaces.actions.uniform(1, random, step.masks), time.perf_counter()
                step = game.step(actions)
                seconds.append(time.perf_counter() - began)
        return float(np.median(seconds))

    @cached_property
    def _source(self) -> Any:
        """The environment's registration, or the function that makes it."""
        module_name, _, name = self.env.rpartition(":")
        if name in gymnasium.registry and not isinstance(self.env, references.Reference):
            return gymnasium.registry[name]  # there is nothing left to import
        references.require_consent(self.env, "--env")
        if function := getattr(self.env, "target", None):
            if not callable(function):
                raise FlappyError("env must be an id or a function that makes an environment")
            return function
        module = references.import_module(module_name) if module_name else None
        if name.startswith("MinAtar/") and name not in gymnasium.registry:
            require_extra("minatar", "minatar", name)
            references.imported("minatar.gym:register_envs")()
        if name not in gymnasium.registry and callable(function := getattr(module, name, None)):
            return function
        try:
            with warnings.catch_warnings(action="ignore"):
                return gymnasium.envs.registration._find_spec(name)
        except gymnasium.error.Error as error:
            raise FlappyError(f"cannot make the environment {self.env}: {error}") from None

    @cached_property
    def _probed(self) -> tuple[Space, Space, bool, int | None]:
        if not callable(self._source) and self._source.entry_point is None:
            vector = self._native(1)
            if vector is None:
                raise FlappyError(f"{self.env} must reset ended games on their next step")
            env: Any = vector
            spaces = vector.single_observation_space, vector.single_action_space
            limit = self._source.max_episode_steps
        else:
            env = self._single()
            spaces = getattr(env, "observation_space", None), getattr(env, "action_space", None)
            limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        with closing(env), blaming(self.env):
            if None in spaces:
                raise FlappyError("it must set observation_space and action_space")
            list(leaves(spaces[0]))
            return *spaces, "action_mask" in first_of(env, seed=0)[1], limit

    def _single(self, draws: bool = False) -> Any:
        source, kwargs = self._source, dict(self.settings.env_kwargs)
        with blaming(self.env, making=True), warnings.catch_warnings(action="ignore"):
            if callable(source):
                if draws and "render_mode" in inspect.signature(source).parameters:
                    kwargs["render_mode"] = "rgb_array"
                env = source(**kwargs)
                if isinstance(env, VectorEnv) or not hasattr(env, "step"):
                    raise FlappyError(f"it returned {type(env).__name__}, not one environment")
                return env
            if draws and self._renders:
                kwargs["render_mode"] = "rgb_array"
            # Gymnasium's checker only warns, at length. Faults are named as they occur.
            return gymnasium.make(source, disable_env_checker=True, **kwargs)

    @cached_property
    def _renders(self) -> bool:
        if callable(self._source):
            with closing(self._single(draws=True)) as env:
                return getattr(env, "render_mode", None) == "rgb_array"
        if self._source.entry_point is None:
            return False
        with closing(self._single()) as env:
            return "rgb_array" in env.metadata.get("render_modes", ())

    def _native(self, games: int) -> Any:
        """The environment's own vector form, if it has one that plays the same game."""
        source, kwargs = self._source, self.settings.env_kwargs
        if callable(source) or source.vector_entry_point is None or source.additional_wrappers:
            return None
        with blaming(self.env, making=True):
            vector = gymnasium.make_vec(source, games, "vector_entry_point", **kwargs)
        if vector.metadata.get("autoreset_mode") in (AutoresetMode.NEXT_STEP, None):
            return vector
        vector.close()
        return None
