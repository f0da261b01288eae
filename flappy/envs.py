"""The game as Gymnasium environments, single and vector."""

from typing import TYPE_CHECKING, Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from flappy.game import Game, frames, rules, sprites
from flappy.game.batch import Bools

if TYPE_CHECKING:
    from flappy.game.screen import Screen

Observe = Literal["pixels", "packed", "state"]
Array = NDArray[Any]

MAX_SCORE = 1000
_METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": rules.FPS}
_SHAPES = {
    "pixels": (frames.SIZE, frames.SIZE, frames.HISTORY),
    "packed": (frames.HISTORY, *frames.PACKED_SHAPE),
}


class _Table:
    """What both environments share: the games, their last frames and their window."""

    def __init__(self, games: int, observe: Observe, gap: int, render_mode: str | None) -> None:
        self.space: spaces.Space[Array]
        if observe == "state":
            self.space = spaces.Box(-15, 15, (frames.FEATURES,), np.float32)
        else:
            self.space = spaces.Box(0, 255, _SHAPES[observe], np.uint8)
        self.game = Game(games, gap=gap)
        self._observe = observe
        self._render_mode = render_mode
        self._stack = np.zeros((games, *_SHAPES["packed"]), np.uint8)
        self._seeded = False
        self._screen: Screen | None = None

    def reset(self, seed: int | None, random: np.random.Generator) -> Array:
        if seed is None and self._seeded:
            self.game.restart()
        else:
            seed = int(random.integers(2**63)) if seed is None else seed
            self.game = Game(self.game.games, seed, self.game.gap)
            self._seeded = True
        return self.observation(restarted=slice(None))

    def observation(self, restarted: Bools | slice | None = None) -> Array:
        if self._render_mode == "human":
            self._present()
        if self._observe == "state":
            return frames.features(self.game)
        newest = frames.packed_frames(self.game)[:, None]
        self._stack = np.concatenate([self._stack[:, 1:], newest], axis=1)
        if restarted is not None:
            self._stack[restarted] = newest[restarted]
        if self._observe == "packed":
            return self._stack
        return frames.unpack(self._stack).transpose(0, 2, 3, 1)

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
    """Flappy Bird, version 0.

    Actions: 0 waits, 1 flaps.
    Observations, by `observe`: "pixels" is the last four frames, oldest first, as 80 x 80 x 4
    uint8 of 0 and 255; "packed" is the same as 4 x 80 x 10 bytes; "state" is five scaled floats
    (see `frames.features`).
    Rewards: -1 for a crash, else 1 for a point, else 0.1.
    Endings: terminated by a crash, truncated at `max_score` points (None for no limit).
    """

    metadata = _METADATA

    def __init__(
        self,
        observe: Observe = "pixels",
        gap: int = rules.GAP,
        max_score: int | None = MAX_SCORE,
        render_mode: str | None = None,
    ) -> None:
        self._table = _Table(1, observe, gap, render_mode)
        self._max_score = max_score or np.inf
        self.render_mode = render_mode
        self.observation_space = self._table.space
        self.action_space = spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self._table.reset(seed, self.np_random)[0], {"score": 0}

    def step(self, action: np.int64) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        game = self._table.game
        if game.crashed[0]:
            raise gymnasium.error.ResetNeeded("the bird has crashed: call reset()")
        if action not in (0, 1):
            raise ValueError(f"the action must be 0 or 1, not {action!r}")
        rewards, crashed = game.step(action)
        score = game.score.item()
        observation = self._table.observation()[0]
        return (
            observation,
            rewards.item(),
            crashed.item(),
            score >= self._max_score,
            {"score": score},
        )

    def render(self) -> Any:
        return self._table.picture(0) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._table.close()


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
    ) -> None:
        self._table = _Table(num_envs, observe, gap, render_mode)
        self._max_score = max_score or np.inf
        self._max_steps = max_episode_steps or np.inf
        self._ended = np.zeros(num_envs, bool)
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.single_observation_space = self._table.space
        self.single_action_space = spaces.Discrete(2)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def game(self) -> Game:
        return self._table.game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._ended = np.zeros(self.num_envs, bool)
        return self._table.reset(seed, self.np_random), self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        game, restarted = self.game, self._ended
        rewards, crashed = game.step(actions)
        game.restart(restarted)
        rewards[restarted] = 0
        terminated = crashed & ~restarted
        truncated = (game.score >= self._max_score) | (game.bird.age >= self._max_steps)
        self._ended = terminated | truncated
        return self._table.observation(restarted), rewards, terminated, truncated, self._info()

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        return tuple(self._table.picture(index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._table.close()

    def _info(self) -> dict[str, Any]:
        return {"score": self.game.score.copy(), "_score": np.ones(self.num_envs, bool)}
