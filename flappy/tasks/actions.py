"""How a net's outputs become actions, and those become what an environment takes."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.tasks.descriptions import Space, described, rebuilt

MAX_OUTPUTS = 4096
MAX_WHOLE_NUMBERS = 64  # a Box of more whole numbers than this is read as a continuous range
ENDLESS = 1e8  # a bound this far out stands for infinity


@dataclass(frozen=True)
class Actions:
    """An action is either some choices, each counted from 0, or some numbers of about unit size.

    A lone choice is a number for each game; otherwise each game has a row.
    """

    space: Space
    counts: tuple[int, ...] = ()  # the options of each choice; none if the action is continuous
    joint: bool = False  # every combination of them is an option of one single choice
    centre: tuple[float, ...] = ()  # a continuous action is centre + reach * output
    reach: tuple[float, ...] = ()
    masked: bool = False  # the environment says which options are open, in info["action_mask"]

    def __post_init__(self) -> None:
        if not 0 < self.outputs <= MAX_OUTPUTS:
            advice = "; try --algo ppo, which takes each choice apart" if self.joint else ""
            raise FlappyError(f"{self.space} has more than {MAX_OUTPUTS:,} actions{advice}")
        if len(self.counts or self.centre) != math.prod(self.space.shape):
            raise FlappyError("the actions do not fit their space")

    @classmethod
    def of(cls, space: Space, joint: bool = False, masked: bool = False) -> "Actions":
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        elif isinstance(space, spaces.MultiBinary):
            counts = np.full(space.shape, 2)
        elif isinstance(space, spaces.Box):
            low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
            most = MAX_OUTPUTS if joint else MAX_WHOLE_NUMBERS
            if space.dtype.kind == "f" or (high >= low + most).any():
                if joint:
                    raise FlappyError(
                        f"this algorithm needs discrete actions, not {space}; try ppo"
                    )
                return cls(space, (), False, *_span(low, high))
            counts = high - low + 1
        else:
            raise FlappyError(
                f"{type(space).__name__} actions are not supported;"
                " use Discrete, MultiDiscrete, MultiBinary or Box"
            )
        return cls(space, tuple(int(n) for n in np.ravel(counts)), joint, masked=masked)

    @property
    def continuous(self) -> bool:
        return not self.counts

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The options of each choice that the net makes."""
        return (math.prod(self.counts),) if self.joint else self.counts

    @cached_property
    def outputs(self) -> int:
        return sum(self.sizes) or len(self.centre)

    @cached_property
    def first(self) -> Array:
        """Where the environment starts counting each choice."""
        return np.ravel(getattr(self.space, "start", getattr(self.space, "low", 0))).astype(int)

    def best(self, outputs: Array, masks: Array | None = None) -> Array:
        """The open option with the highest output in each choice, or the mean of each number."""
        if self.continuous:
            return outputs[:, : self.outputs]
        if masks is not None:
            outputs = np.where(masks, outputs, -np.inf)
        if len(self.sizes) == 1:
            return np.asarray(outputs.argmax(axis=1))
        return np.stack([part.argmax(axis=1) for part in self._apart(outputs, self.sizes)], axis=1)

    def sample(
        self, outputs: Array, random: np.random.Generator, masks: Array | None = None
    ) -> Array:
        """Draw from the softmax of logits, or from means followed by log deviations."""
        if self.continuous:
            means, log_deviations = np.split(outputs, 2, axis=1)
            return np.asarray(random.normal(means, np.exp(log_deviations)), np.float32)
        # The largest logit after adding Gumbel noise is a sample from the softmax.
        return self.best(outputs + random.gumbel(size=outputs.shape), masks)

    def uniform(self, games: int, random: np.random.Generator, masks: Array | None = None) -> Array:
        return self.best(random.uniform(-1, 1, (games, self.outputs)), masks)

    def for_environment(self, actions: Array) -> Array:
        """A batch of actions in the shape, type and bounds of the space."""
        if self.continuous:
            values = np.add(self.centre, np.multiply(self.reach, np.nan_to_num(actions)))
            values = values if self.space.dtype.kind == "f" else np.rint(values)
            values = values.clip(self.space.low.ravel(), self.space.high.ravel())
        elif self.joint and len(self.counts) > 1:
            values = np.stack(np.unravel_index(actions, self.counts), axis=1) + self.first
        else:
            values = actions.reshape(len(actions), -1) + self.first
        return np.asarray(values.reshape(len(values), *self.space.shape), self.space.dtype)

    def open_options(self, masks: Array) -> Array:
        """A flag for each output, from a flag for each option of each choice in turn."""
        if masks.shape[1:] != (sum(self.counts),):
            raise FlappyError(
                f"an action_mask must have {sum(self.counts)} flags, not {masks.shape[1:]}"
            )
        # A finished game may have no option open, and must still be given some action.
        parts = [p | ~p.any(axis=1, keepdims=True) for p in self._apart(masks != 0, self.counts)]
        if not self.joint:
            return np.concatenate(parts, axis=1)
        combined = parts[0]
        for part in parts[1:]:
            combined = (combined[:, :, None] & part[:, None]).reshape(len(masks), -1)
        return np.asarray(combined)

    def each_choice(self, open_options: Array) -> Array:
        """The reverse of `open_options`, in the type that Gymnasium's masks have."""
        if not self.joint:
            return open_options.astype(np.int8)
        grid = open_options.reshape(-1, *self.counts)
        sides = (np.moveaxis(grid, k + 1, 1) for k in range(len(self.counts)))
        parts = [side.reshape(*side.shape[:2], -1).any(axis=2) for side in sides]
        return np.concatenate(parts, axis=1).astype(np.int8)

    def on(self, space: Space, masked: bool) -> "Actions | None":
        """The same meaning of outputs in another environment, if its actions are alike."""
        if self.continuous:
            alike = isinstance(space, spaces.Box) and all(
                np.array_equal(getattr(space, end).ravel(), getattr(self.space, end).ravel())
                for end in ("low", "high")
            )
        else:
            alike = Actions.of(space).counts == self.counts
        masked = masked and not self.continuous
        return dataclasses.replace(self, space=space, masked=masked) if alike else None

    def as_dict(self) -> dict[str, Any]:
        about = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return about | {"space": described(self.space)}

    @classmethod
    def from_dict(cls, about: dict[str, Any]) -> "Actions":
        centre, reach = (tuple(map(float, about[name])) for name in ("centre", "reach"))
        counts = tuple(map(int, about["counts"]))
        return cls(rebuilt(about["space"]), counts, about["joint"], centre, reach, about["masked"])

    @staticmethod
    def _apart(rows: Array, sizes: tuple[int, ...]) -> list[Array]:
        return np.split(rows, np.cumsum(sizes[:-1], dtype=int), axis=1)


class OwnActions(Actions):
    """Actions that come as the environment takes them."""

    def for_environment(self, actions: Array) -> Array:
        if actions.shape[1:] != self.space.shape or not actions.ndim:
            raise FlappyError(f"a policy must give one action in {self.space} for each observation")
        return actions.astype(self.space.dtype)


def _span(low: Array, high: Array) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """-1 to 1 spans each pair of bounds. Without both, it spans two units as near 0 as may be."""
    low, high = low.clip(min=-ENDLESS), high.clip(max=ENDLESS)
    bounded = (low > -ENDLESS) & (high < ENDLESS)
    centre = np.where(bounded, (low + high) / 2, np.clip(0, low + 1, high - 1))
    return tuple(centre.tolist()), tuple(np.where(bounded, (high - low) / 2, 1).tolist())
