"""Gloamdeep as Gymnasium environments, single and vector."""

from typing import TYPE_CHECKING, Any, Literal

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from flappy.errors import FlappyError
from flappy.game import Game, Level, frames, rules, sprites
from flappy.game.batch import Bools
from flappy.game.camera import Camera
from flappy.game.features import FEATURES, features

if TYPE_CHECKING:
    from flappy.game.screen import Screen

Observe = Literal["pixels", "state"]
Array = NDArray[Any]

MAX_SCORE = 1000
_METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": rules.FPS}


class _Observer:
    """What both environments share: the games, their last frames and their window."""

    def __init__(
        self, game: Game, observe: Observe, camera: str | None, render_mode: str | None
    ) -> None:
        self.game = game
        self._camera = Camera(game, camera)
        height, width, channels = self._camera.shape
        self.space: spaces.Space[Array]
        if observe == "state":
            self.space = spaces.Box(-15, 15, (FEATURES,), np.float32)
        elif observe == "pixels":
            self.space = spaces.Box(0, 255, (height, width, channels * frames.HISTORY), np.uint8)
        else:
            raise FlappyError(f'observe must be "pixels" or "state", not {observe!r}')
        self._observe = observe
        self._render_mode = render_mode
        self._history: list[Array] = []  # oldest first; mask frames are kept packed
        self._seeded = False
        self._screen: Screen | None = None

    def reset(self, seed: int | None, random: np.random.Generator, mask: Bools | None) -> Array:
        """Restart the games in `mask` (default: all), and leave the others as they are."""
        game = self.game
        if not self._seeded:
            mask = None  # the others have nothing to go on with
            seed = int(random.integers(2**63)) if seed is None else seed
        self._seeded = True
        if seed is None:
            game.restart(mask)
        else:
            game.reseed(seed, mask)
        if self._observe != "state":
            newest = self._shoot()
            if mask is None:
                self._history = [newest] * frames.HISTORY
            else:
                self._fill(mask, newest)
        return self._observation()

    def stepped(self, restarted: Bools | None = None) -> Array:
        if self._observe != "state":
            newest = self._shoot()
            self._history = [*self._history[1:], newest]
            if restarted is not None:
                self._fill(restarted, newest)
        return self._observation()

    def _shoot(self) -> Array:
        camera = self._camera
        return camera.packed() if camera.kind == "mask" else camera.frames()

    def _fill(self, mask: Bools, newest: Array) -> None:
        """An episode's first frame is its whole history."""
        which = mask.nonzero()[0]
        first = newest[which]
        for frame in self._history:
            frame[which] = first

    def _observation(self) -> Array:
        if self._render_mode == "human":
            self._present()
        if self._observe == "state":
            return features(self.game)
        games = self.game.games
        if self._camera.kind != "mask":
            merged = cv2.merge([frame.reshape(games, -1) for frame in self._history])
            return merged.reshape(games, *self.space.shape or ())
        packed = np.concatenate(self._history, axis=1).reshape(games, -1, *frames.PACKED_SHAPE)
        return frames.unpack(packed).transpose(0, 2, 3, 1)

    def picture(self, index: int) -> sprites.Image:
        from flappy.game import scene

        return scene.to_array(scene.paint(self.game, index))

    def close(self) -> None:
        if self._screen:
            self._screen.close()
            self._screen = None

    def _present(self) -> None:
        from flappy.game import scene
        from flappy.game.screen import Screen

        self._screen = self._screen or Screen()
        self._screen.events()
        self._screen.show(scene.paint(self.game))
        self._screen.wait(rules.FPS)


class FlappyEnv(gymnasium.Env[Array, np.int64]):
    """Gloamdeep, version 0. `level` is a level's name, "module:name" or a `Level`.

    Actions: 0 waits, 1 pulses.
    Observations, by `observe`: "state" is five scaled floats (see `features`). "pixels" is the
    last four frames of `camera` (by default the level's) as uint8, height x width x channels * 4.
    Channel c of frame t is at c * 4 + t, oldest first. On threshold that is 80 x 80 x 4.
    Rewards: -1 for a crash; else 1 for a gate or 0.1 without one, plus 1 for each point picked up.
    Endings: terminated by a crash, truncated at `max_score` gates (None for no limit).
    Info: "score" is the episode's gates and "points" its pickups.
    """

    metadata = _METADATA

    def __init__(
        self,
        observe: Observe = "pixels",
        gap: int = rules.GAP,
        max_score: int | None = MAX_SCORE,
        render_mode: str | None = None,
        level: str | Level = "threshold",
        camera: str | None = None,
    ) -> None:
        self.game = Game(1, gap=gap, level=level)
        self._observer = _Observer(self.game, observe, camera, render_mode)
        self._max_score = max_score or np.inf
        self.render_mode = render_mode
        self.observation_space = self._observer.space
        self.action_space = spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self._observer.reset(seed, self.np_random, None)[0], {"score": 0, "points": 0}

    def step(self, action: np.int64) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        game = self.game
        if game.crashed.item():
            raise gymnasium.error.ResetNeeded("the hero has crashed: call reset()")
        if action not in (0, 1):
            raise ValueError(f"the action must be 0 or 1, not {action!r}")
        reward, score = game.play(action), game.control.scoreboard.item()
        reward = reward.item() if isinstance(reward, np.ndarray) else reward
        info = {"score": score, "points": game.hero.points.item()}
        observation = self._observer.stepped()[0]
        return observation, reward, game.crashed.item(), score >= self._max_score, info

    def render(self) -> Any:
        return self._observer.picture(0) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._observer.close()


class FlappyVectorEnv(VectorEnv[Array, Array, Array]):
    """`num_envs` of `FlappyEnv` in one batch. An ended game resets on the next step."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        observe: Observe = "pixels",
        gap: int = rules.GAP,
        max_score: int | None = MAX_SCORE,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        level: str | Level = "threshold",
        camera: str | None = None,
    ) -> None:
        self.game = Game(num_envs, gap=gap, level=level)
        self._observer = _Observer(self.game, observe, camera, render_mode)
        self._max_score = max_score or np.inf
        self._max_steps = max_episode_steps or np.inf
        self._ended = np.zeros(num_envs, bool)
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.single_observation_space = self._observer.space
        self.single_action_space = spaces.Discrete(2)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        if mask is not None:
            mask = np.asarray(mask)
            if mask.dtype != bool or mask.shape != (self.num_envs,):
                raise FlappyError(f"reset_mask must be an array of {self.num_envs} booleans")
        self._ended[slice(None) if mask is None else mask] = False
        return self._observer.reset(seed, self.np_random, mask), self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        game, restarted = self.game, self._ended
        rewards, crashed = game.step(actions)
        game.restart(restarted)
        rewards[restarted] = 0
        terminated = crashed & ~restarted
        truncated = (game.score >= self._max_score) | (game.hero.age >= self._max_steps)
        self._ended = terminated | truncated
        return self._observer.stepped(restarted), rewards, terminated, truncated, self._info()

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        return tuple(self._observer.picture(index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._observer.close()

    def _info(self) -> dict[str, Any]:
        score, points = self.game.score.copy(), self.game.points.copy()
        every = np.ones(self.num_envs, bool)
        return {"score": score, "_score": every, "points": points, "_points": every.copy()}
