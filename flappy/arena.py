"""Any environment, as the learners see it: a batch of games with their states and scores."""

import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from numpy.typing import NDArray

from flappy.envs import FlappyVectorEnv, Observe
from flappy.errors import FlappyError
from flappy.game import Game, frames
from flappy.game.batch import Bools
from flappy.recipes import FLAPPY_ENVS
from flappy.settings import Settings

Array = NDArray[Any]
Player = Callable[["Arena"], Array]  # gives an action for every game

MAX_SPACE_SIZE = 4096
MAX_EPISODE_STEPS = 10_000  # for environments that set no limit of their own


@dataclass(frozen=True)
class Spaces:
    """What a network must know about its environment."""

    features: int  # the length of an observation; 0 for packed frames
    actions: int  # how many choices, or how many numbers if `continuous`
    continuous: bool = False
    first_action: int = 0  # where a discrete environment starts counting
    low: tuple[float, ...] = ()  # a continuous one's bounds
    high: tuple[float, ...] = ()

    def legal(self, actions: Array) -> Array:
        """A network's actions as the environment takes them. -1..1 spans any finite bounds."""
        if not self.continuous:
            return actions + self.first_action
        low, high = np.array([self.low, self.high], np.float32)
        if np.isfinite([low, high]).all():
            actions = low + (actions + 1) / 2 * (high - low)
        return np.asarray(np.clip(actions, low, high))

    @property
    def state_shape(self) -> tuple[int, ...]:
        """A state is a history of frames, oldest first. A vector is a history of one."""
        return (1, self.features) if self.features else (frames.HISTORY, *frames.PACKED_SHAPE)

    @property
    def state_dtype(self) -> str:
        return "float32" if self.features else "uint8"


PIXELS = Spaces(features=0, actions=2)


class Outcome(NamedTuple):
    rewards: NDArray[np.float32]  # what the learner is paid, which need not be the score
    terminated: Bools
    truncated: Bools


class Arena:
    """`games` copies of the environment named in `settings`.

    When an episode ends, `states` holds its last state and `resetting` is set. The next step
    ignores that game's action and starts a new episode, so it is no transition to learn from.
    """

    def __init__(
        self, settings: Settings, games: int, seed: int, render_mode: str | None = None
    ) -> None:
        self.games = games
        self.env = _make(settings, games, render_mode)
        self.spaces = PIXELS if settings.env == "flappy" else _spaces(self.env, settings)
        self.finished: deque[float] = deque()  # scores of ended episodes, for whoever logs them
        self.one_episode = False  # set when only each game's first episode after a reset matters
        self._pays_crashes_only = settings.reward == "crash"
        self.reset(seed)

    @property
    def game(self) -> Game | None:
        """The Flappy game behind the environment, if it is one. Learners never look at it."""
        return self.env.game if isinstance(self.env, FlappyVectorEnv) else None

    def reset(self, seed: int | None = None) -> None:
        self.states = self._as_states(self.env.reset(seed=seed)[0])
        self.resetting: Bools = np.zeros(self.games, bool)
        self.playing: Bools = np.ones(self.games, bool)  # still in the first episode since reset
        self.first_scores = np.zeros(self.games)  # the score of that episode
        self.first_deaths: Bools = np.zeros(self.games, bool)  # and whether it was terminated
        self.scores = np.zeros(self.games)  # pipes in Flappy, the return elsewhere
        self._rest_finished_games()

    def step(self, actions: Array) -> Outcome:
        legal = self.spaces.legal(actions).reshape(self.env.action_space.shape or ())
        observations, rewards, terminated, truncated, info = self.env.step(legal)
        self.states = self._as_states(observations)
        self.scores = (
            info["score"] if self.game else np.where(self.resetting, 0, self.scores + rewards)
        )
        self.resetting = terminated | truncated
        if self.resetting.any():
            first = self.resetting & self.playing
            self.first_scores[first] = self.scores[first]
            self.first_deaths[first] = terminated[first]
            self.playing = self.playing & ~first
            self._rest_finished_games()
            self.finished.extend(
                self.scores[first if self.one_episode else self.resetting].tolist()
            )
        paid = np.where(terminated, -1, 0) if self._pays_crashes_only else rewards
        return Outcome(paid.astype(np.float32), terminated.copy(), truncated.copy())

    def _rest_finished_games(self) -> None:
        if self.one_episode and isinstance(self.env, SyncVectorEnv):
            self.env.set_attr("resting", (~self.playing).tolist())

    def _as_states(self, observations: Any) -> Array:
        if not self.spaces.features:
            return np.asarray(observations)
        space = self.env.single_observation_space
        if not isinstance(space, spaces.Box):
            each = gymnasium.vector.utils.iterate(self.env.observation_space, observations)
            observations = [spaces.flatten(space, observation) for observation in each]
        return np.array(observations, np.float32).reshape(self.games, 1, -1)


class _Restable(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Stands still while `resting`, so that one long episode does not keep a whole batch busy."""

    resting = False

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self._start, info = self.env.reset(**arguments)
        return self._start, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        return (self._start, 0.0, False, False, {}) if self.resting else self.env.step(action)


def _make(settings: Settings, games: int, render_mode: str | None) -> VectorEnv[Any, Any, Any]:
    if settings.env in FLAPPY_ENVS:
        observe: Observe = "packed" if settings.env == "flappy" else "state"
        return FlappyVectorEnv(games, observe, settings.gap, settings.max_score, None, render_mode)
    options: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
    try:
        with warnings.catch_warnings(action="ignore"):  # they would only precede the error
            with gymnasium.make(settings.env) as probe:
                assert probe.spec
                native = probe.spec.vector_entry_point is not None
                options["max_episode_steps"] = probe.spec.max_episode_steps or MAX_EPISODE_STEPS
                if render_mode and render_mode not in probe.metadata.get("render_modes", ()):
                    raise FlappyError(f"{settings.env} cannot draw itself")
            if native and not render_mode:
                env = gymnasium.make_vec(settings.env, games, **options)
                if env.metadata.get("autoreset_mode") == AutoresetMode.NEXT_STEP:
                    return env
            return gymnasium.make_vec(settings.env, games, "sync", wrappers=[_Restable], **options)
    except (gymnasium.error.Error, ImportError, ValueError) as error:
        raise FlappyError(f"cannot make the environment {settings.env}: {error}") from None


def _spaces(env: VectorEnv[Any, Any, Any], settings: Settings) -> Spaces:
    observation, action = env.single_observation_space, env.single_action_space
    if not observation.is_np_flattenable or not 0 < spaces.flatdim(observation) <= MAX_SPACE_SIZE:
        raise FlappyError(
            f"{settings.env} has observations that are not a vector of at most"
            f" {MAX_SPACE_SIZE} numbers ({type(observation).__name__}, shape {observation.shape})"
        )
    if not isinstance(action, spaces.Discrete | spaces.Box):
        raise FlappyError(
            f"{settings.env} has {type(action).__name__} actions, not Discrete or Box"
        )
    if spaces.flatdim(action) > MAX_SPACE_SIZE:
        raise FlappyError(f"{settings.env} has more than {MAX_SPACE_SIZE} actions")
    if isinstance(action, spaces.Discrete):
        return Spaces(spaces.flatdim(observation), int(action.n), first_action=int(action.start))
    if settings.algo == "dqn":
        raise FlappyError(f"dqn needs discrete actions and {settings.env} has none; try --algo ppo")
    low, high = (tuple(bound.ravel().tolist()) for bound in (action.low, action.high))
    return Spaces(spaces.flatdim(observation), len(low), continuous=True, low=low, high=high)
