"""Playing many games of a Gymnasium environment, and naming its faults.

Its hidden state cannot be stored, so a game in progress is kept as its seed and its actions, and
restored by playing them again.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.references import described
from flappy.tasks.descriptions import assembled, leaves
from flappy.tasks.task import Spaces, State, Step

SEEDS = 2**31 - 2**16  # with room for a seed per game, they fit any 32-bit integer
MAX_REPLAY_SECONDS = 10  # of a native vector environment's own time
MAX_REPLAY_BYTES = 50_000_000


@contextmanager
def blaming(name: str, making: bool = False) -> Iterator[None]:
    """Turn whatever the environment raises into one line about it."""
    subject = f"cannot make the environment {name}" if making else f"the environment {name} failed"
    try:
        yield
    except FlappyError as error:
        raise FlappyError(f"{subject}: {error}") from error.__cause__
    except Exception as error:
        cause = described(error).split(" was raised from the environment creator")[0]
        if missing := re.search(r"required .*argument.*?'(\w+)'", cause):
            cause += f"; add --env-kwargs {missing[1]}=VALUE"
        if "expected 5, got 4" in cause:  # from one of Gymnasium's wrappers
            cause = _OLD_STEP
        raise FlappyError(f"{subject}: {cause}") from error


_OLD_STEP = "step must return five values: observation, reward, terminated, truncated, info"


def first_of(env: Any, seed: int) -> tuple[Any, dict[str, Any]]:
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise FlappyError("reset must return two values: observation, info")
    return result


class _GymEnvironments:
    """Turns observations into frames, checks the numbers, and keeps the scores."""

    game = None
    fps: float = 30

    def __init__(self, name: str, spaces: Spaces, games: int, pays_crashes: bool) -> None:
        self._name = name
        self._spaces = spaces
        self._games = games
        self._pays_crashes = pays_crashes
        self._arrays = [
            np.zeros((games, *leaf.shape), leaf.dtype) for leaf, _ in spaces.observations.parts
        ]
        self._masks = np.ones((games, sum(spaces.actions.counts)), np.int8)
        self._begin()

    def tallies(self) -> dict[str, Array]:
        return {}

    def observations(self, states: Array) -> Any:
        return assembled(self._spaces.observations.space, (a.copy() for a in self._arrays))

    def _begin(self) -> None:
        self._scores = np.zeros(self._games)
        self._ended = np.zeros(self._games, bool)

    def _step_of(self, rewards: Any = 0.0, terminated: Any = False, truncated: Any = False) -> Step:
        rewards = np.zeros(self._games) + rewards
        terminated = np.zeros(self._games, bool) | terminated
        truncated = np.zeros(self._games, bool) | truncated
        frames = self._spaces.observations.frames(self._arrays)
        for what, numbers in (("a reward", rewards), ("an observation", frames)):
            if numbers.dtype.kind == "f" and not np.isfinite(numbers).all():
                raise FlappyError(f"it gave {what} that is NaN or infinite")
        self._scores = np.where(self._ended, 0, self._scores + rewards)
        self._ended = terminated | truncated
        actions = self._spaces.actions
        masks = actions.open_options(self._masks) if actions.masked else None
        paid = -1.0 * terminated if self._pays_crashes else rewards
        return Step(frames, paid, terminated, truncated, self._scores, masks)

    def _kept(self) -> State:
        frames = self._spaces.observations.frames(self._arrays)
        return {"frames": frames, "scores": self._scores, "ended": self._ended}

    def _arrived_at(self, state: State) -> bool:
        self._scores, self._ended = state["scores"], state["ended"]
        return np.array_equal(self._kept()["frames"], state["frames"])


class Copies(_GymEnvironments):
    """One environment for each game. Every episode has a seed of its own."""

    def __init__(
        self,
        name: str,
        spaces: Spaces,
        games: int,
        pays_crashes: bool,
        make: Callable[[], Any],
        limit: int,
    ) -> None:
        super().__init__(name, spaces, games, pays_crashes)
        self._limit = limit
        self._plain = spaces.observations.parts[0][0] is spaces.observations.space
        self.envs = []
        with ExitStack() as closer:
            for _ in range(games):
                self.envs.append(make())
                closer.callback(self.envs[-1].close)
            if len(set(map(id, self.envs))) < games:
                raise FlappyError(f"{name} must make a new environment each time it is called")
            self.close = closer.pop_all().close
        self.fps = getattr(self.envs[0], "metadata", {}).get("render_fps") or self.fps
        self._random = np.random.default_rng(0)
        self._seeds = [0] * games
        self._taken: list[list[Any]] = [[] for _ in range(games)]

    def reset(self, seed: int | None) -> Step:
        seed = int(self._random.integers(SEEDS)) if seed is None else seed
        self._random = np.random.default_rng(seed)
        self._begin()
        with blaming(self._name):
            for game in range(self._games):
                self._restart(game, (seed + game) % 2**32)
            return self._step_of()

    def step(self, actions: Array, needed: Array | None = None) -> Step:
        legal = self._spaces.actions.for_environment(actions)
        if len(legal) != self._games:
            raise FlappyError(f"expected an action for each of {self._games} games")
        rewards, ended = np.zeros(self._games), self._ended.tolist()
        terminated, truncated = np.zeros((2, self._games), bool)
        with blaming(self._name):
            for game in range(self._games) if needed is None else needed.nonzero()[0].tolist():
                if ended[game]:
                    self._restart(game, int(self._random.integers(SEEDS)))
                else:
                    rewards[game], terminated[game], truncated[game] = self._act(game, legal[game])
            return self._step_of(rewards, terminated, truncated)

    def state(self) -> State:
        taken = [np.array(actions, self._spaces.actions.space.dtype) for actions in self._taken]
        random = self._random.bit_generator.state
        return self._kept() | {"seeds": self._seeds, "taken": taken, "random": random}

    def restore(self, state: State) -> bool:
        self._random.bit_generator.state = state["random"]
        with blaming(self._name):
            for game, (seed, taken) in enumerate(zip(state["seeds"], state["taken"], strict=True)):
                self._restart(game, seed)
                for count, action in enumerate(taken, start=1):
                    if any(self._act(game, action)[1:]) and count < len(taken):
                        return False
            return self._arrived_at(state)

    def render(self) -> Array:
        """Its own drawing or, if it has none, the picture that it shows the agent."""
        if getattr(self.envs[0], "render_mode", None) == "rgb_array":
            with blaming(self._name):
                image = np.asarray(self.envs[0].render())
            return (image * 255 if image.dtype.kind == "f" else image).astype(np.uint8)
        return self._spaces.observations.images(self._kept()["frames"][0])[-1]

    def _restart(self, game: int, seed: int) -> None:
        observation, info = first_of(self.envs[game], seed)
        space = self._spaces.observations.space
        for array, part in zip(self._arrays, leaves(space, observation), strict=True):
            if np.size(part) != array[0].size or (array.ndim > 2 and np.ndim(part) < 2):
                raise FlappyError(f"an observation of shape {np.shape(part)} is not in {space}")
            whole = array.dtype.kind != "f" and np.asarray(part).dtype.kind == "f"
            if whole and np.mod(part, 1).any():
                raise FlappyError(
                    f"an observation has fractions, but its space holds {array.dtype}"
                )
        self._seeds[game], self._taken[game] = seed, []
        self._see(game, observation, info)

    def _act(self, game: int, action: Any) -> tuple[float, bool, bool]:
        taken = self._taken[game]
        taken.append(action.copy())  # some environments write to it
        result = self.envs[game].step(action)
        if len(result) != 5:
            raise FlappyError(_OLD_STEP)
        observation, reward, terminated, truncated, info = result
        self._see(game, observation, info)
        if not isinstance(reward, float | int):
            if np.size(reward) != 1 or reward is None:
                raise FlappyError(f"a reward must be one number, not {reward!r}")
            reward = np.asarray(reward).item()
        return reward, bool(terminated), bool(truncated) or len(taken) >= self._limit

    def _see(self, game: int, observation: Any, info: dict[str, Any]) -> None:
        parts = (
            [observation] if self._plain else leaves(self._spaces.observations.space, observation)
        )
        for array, part in zip(self._arrays, parts, strict=True):
            array[game] = part
        if self._spaces.actions.masked:
            mask = info.get("action_mask", 1)
            self._masks[game] = np.concatenate(mask) if isinstance(mask, tuple) else mask


class Native(_GymEnvironments):
    """The environment's own vector form. Its games share a seed, so all are replayed at once."""

    def __init__(
        self, name: str, spaces: Spaces, games: int, pays_crashes: bool, vector: Any, limit: int
    ) -> None:
        super().__init__(name, spaces, games, pays_crashes)
        self.vector = vector
        self._seed = 0
        self._limit = limit

    def reset(self, seed: int | None) -> Step:
        seed = self._seed + self._games if seed is None else seed
        self._seed, self._seconds = seed, 0.0
        self._taken: list[Array] | None = []
        self._ages = np.zeros(self._games, int)
        self._begin()
        with blaming(self._name):
            self._see(*first_of(self.vector, seed % 2**32 % SEEDS))
            return self._step_of()

    def step(self, actions: Array, needed: Array | None = None) -> Step:
        legal, began = self._spaces.actions.for_environment(actions), time.perf_counter()
        with blaming(self._name):
            observations, rewards, terminated, truncated, info = self.vector.step(legal)
            self._see(observations, info)
            # It cannot be made to restart a game, so an endless one is only counted in parts.
            self._ages = np.where(self._ended, 0, self._ages + 1)
            truncated = np.ravel(truncated).astype(bool) | (self._ages >= self._limit)
            step = self._step_of(np.ravel(rewards), np.ravel(terminated).astype(bool), truncated)
        self._seconds += time.perf_counter() - began
        if self._taken is not None:
            self._taken.append(actions)
            too_many = len(self._taken) * actions.nbytes > MAX_REPLAY_BYTES
            if too_many or self._seconds > MAX_REPLAY_SECONDS:
                self._taken = None
        return step

    def state(self) -> State:
        taken = None if self._taken is None else np.array(self._taken)
        return self._kept() | {"seed": self._seed, "taken": taken}

    def restore(self, state: State) -> bool:
        if state["taken"] is None:
            return False
        self.reset(state["seed"])
        for actions in state["taken"]:
            self.step(actions)
        return self._arrived_at(state)

    def render(self) -> Array:
        return self._spaces.observations.images(self._kept()["frames"][0])[-1]

    def close(self) -> None:
        self.vector.close()

    def _see(self, observations: Any, info: dict[str, Any]) -> None:
        parts = leaves(self._spaces.observations.space, observations)
        for array, part in zip(self._arrays, parts, strict=True):
            array[:] = np.reshape(part, array.shape)
        if self._spaces.actions.masked:
            self._masks[:] = info.get("action_mask", 1)
