"""Playing many games of a Gymnasium environment, and naming its faults.

Its hidden state cannot be stored, so a game in progress is kept as its seed and its actions, and
restored by playing them again.
"""

import time
from typing import Any

import numpy as np

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.tasks.copies import LocalCopies, Order, SpreadCopies, blaming, first_of
from flappy.tasks.descriptions import assembled, leaves
from flappy.tasks.task import Spaces, State, Step

SEEDS = 2**31 - 2**16  # with room for a seed per game, they fit any 32-bit integer
MAX_REPLAY_SECONDS = 10  # of a native vector environment's own time
MAX_REPLAY_BYTES = 50_000_000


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
        copies: LocalCopies | SpreadCopies,
        limit: int,
    ) -> None:
        super().__init__(name, spaces, games, pays_crashes)
        self._limit = limit
        self._plain = spaces.observations.parts[0][0] is spaces.observations.space
        self.copies, self.close = copies, copies.close
        self._shown: Any = copies.envs[0] if isinstance(copies, LocalCopies) else None
        self.fps = getattr(self._shown, "metadata", {}).get("render_fps") or self.fps
        self._random = np.random.default_rng(0)
        self._seeds = [0] * games
        self._taken: list[list[Any]] = [[] for _ in range(games)]

    def reset(self, seed: int | None) -> Step:
        seed = int(self._random.integers(SEEDS)) if seed is None else seed
        self._random = np.random.default_rng(seed)
        self._begin()
        with blaming(self._name):
            self._play([(game, (seed + game) % 2**32, None) for game in range(self._games)])
            return self._step_of()

    def step(self, actions: Array, needed: Array | None = None) -> Step:
        legal = self._spaces.actions.for_environment(actions)
        if len(legal) != self._games:
            raise FlappyError(f"expected an action for each of {self._games} games")
        ended = self._ended.tolist()
        orders = [
            (game, int(self._random.integers(SEEDS)) if ended[game] else None, legal[game])
            for game in (range(self._games) if needed is None else needed.nonzero()[0].tolist())
        ]
        with blaming(self._name):
            return self._step_of(*self._play(orders))

    def state(self) -> State:
        taken = [np.array(actions, self._spaces.actions.space.dtype) for actions in self._taken]
        random = self._random.bit_generator.state
        return self._kept() | {"seeds": self._seeds, "taken": taken, "random": random}

    def restore(self, state: State) -> bool:
        self._random.bit_generator.state = state["random"]
        with blaming(self._name):
            self._play([(game, seed, None) for game, seed in enumerate(state["seeds"])])
            lengths = np.array([len(taken) for taken in state["taken"]])
            for frame in range(lengths.max()):
                going = (lengths > frame).nonzero()[0].tolist()
                _, *ends = self._play([(g, None, state["taken"][g][frame]) for g in going])
                if (np.any(ends, axis=0) & (lengths > frame + 1)).any():
                    return False
            return self._arrived_at(state)

    def render(self) -> Array:
        """Its own drawing or, if it has none, the picture that it shows the agent."""
        if getattr(self._shown, "render_mode", None) == "rgb_array":
            with blaming(self._name):
                image = np.asarray(self._shown.render())
            return (image * 255 if image.dtype.kind == "f" else image).astype(np.uint8)
        return self._spaces.observations.images(self._kept()["frames"][0])[-1]

    def _play(self, orders: list[Order]) -> tuple[Array, Array, Array]:
        """Carry out the orders, and give every game's reward, termination and truncation."""
        rewards, space = np.zeros(self._games), self._spaces.observations.space
        terminated, truncated = np.zeros((2, self._games), bool)
        for game, seed, action in orders:
            if seed is None:
                self._taken[game].append(action.copy())  # some environments write to it
            else:
                self._seeds[game], self._taken[game] = seed, []
        for (game, seed, _), result in zip(orders, self.copies.play(orders), strict=True):
            observation, reward, died, cut, mask = result
            if seed is not None:
                self._check(observation)
            parts = [observation] if self._plain else leaves(space, observation)
            for array, part in zip(self._arrays, parts, strict=True):
                array[game] = part
            if self._spaces.actions.masked:
                self._masks[game] = np.concatenate(mask) if isinstance(mask, tuple) else mask
            rewards[game] = reward if isinstance(reward, float | int) else _one_number(reward)
            terminated[game] = bool(died)
            truncated[game] = bool(cut) or len(self._taken[game]) >= self._limit
        return rewards, terminated, truncated

    def _check(self, observation: Any) -> None:
        space = self._spaces.observations.space
        for array, part in zip(self._arrays, leaves(space, observation), strict=True):
            if np.size(part) != array[0].size or (array.ndim > 2 and np.ndim(part) < 2):
                raise FlappyError(f"an observation of shape {np.shape(part)} is not in {space}")
            whole = array.dtype.kind != "f" and np.asarray(part).dtype.kind == "f"
            if whole and np.mod(part, 1).any():
                raise FlappyError(
                    f"an observation has fractions, but its space holds {array.dtype}"
                )


def _one_number(reward: Any) -> Any:
    if np.size(reward) != 1 or reward is None:
        raise FlappyError(f"a reward must be one number, not {reward!r}")
    return np.asarray(reward).item()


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
