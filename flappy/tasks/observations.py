"""How an observation becomes a stored frame, and frames become the state that a net reads."""

import colorsys
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.tasks.descriptions import Space, described, leaves, rebuilt

LONGEST_SIDE = 48
BOARD_SIDE = 16
MAX_FEATURES = 16_384
_CHANNELS_AT_ONCE = 4  # the most that OpenCV resizes by area


def stack(frames: Sequence[Array]) -> Array:
    """Batches of frames, oldest first, as states. Each number is followed by its later values."""
    newest = frames[-1]
    if len(frames) == 1:
        return newest
    # This is np.stack(frames, axis=-1), ten times faster.
    merged = cv2.merge([frame.reshape(len(frame), -1) for frame in frames])
    return np.asarray(merged).reshape(*newest.shape[:-1], -1)


def picture_axes(space: Space) -> tuple[int, ...] | None:
    """If `space` is a picture, its axes in the order: rows, columns, then any of channels."""
    if not isinstance(space, spaces.Box | spaces.MultiBinary) or len(space.shape) not in (2, 3, 4):
        return None
    shape = space.shape
    if len(shape) == 3:
        first = shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])
        axes: tuple[int, ...] = (1, 2, 0) if first else (0, 1, 2)
    elif len(shape) == 4:  # a stack of pictures
        axes = (2, 3, 1, 0) if shape[1] < shape[3] else (1, 2, 3, 0)
    else:
        axes = (0, 1)
    # A small table of floats is more likely to be readings than an image.
    shortest = 8 if space.dtype.kind == "f" else 5
    return axes if min(shape[axes[0]], shape[axes[1]]) >= shortest else None


def is_board(shape: Sequence[int]) -> bool:
    """Whether a picture of this shape is so small that each pixel is a thing of its own."""
    return max(shape[:2]) <= BOARD_SIDE


def has_pictures(space: Space) -> bool:
    return any(map(picture_axes, leaves(space)))


def byte_gain(space: Space) -> int | None:
    """The factor that spreads a picture over 0 to 255, or None if bytes cannot hold it."""
    if space.dtype == bool or isinstance(space, spaces.MultiBinary):
        return 255
    return 255 // max(int(space.high.max()), 1) if space.dtype == np.uint8 else None


@dataclass(frozen=True)
class Observations:
    """A frame is a picture (rows, columns, channels), a vector, or both in one flat vector.

    Pictures are shrunk to `size` and joined along their channels. Everything else is flattened,
    with a one-hot code for each discrete value.
    """

    space: Space
    history: int = 1
    size: tuple[int, int] | None = None  # None reads even a picture as a vector
    stacked: int = 0  # frames that the task's Gymnasium environment stacks itself, if it does

    def __post_init__(self) -> None:
        if not self.features + self.channels > 0 or self.features > MAX_FEATURES:
            raise FlappyError(
                f"an observation has {self.features:,} numbers outside pictures,"
                f" and there must be from 1 to {MAX_FEATURES:,}"
            )

    @classmethod
    def of(cls, space: Space, history: int, height: int = 0, width: int = 0) -> "Observations":
        """Pictures are shrunk to the given size, by default one that keeps their proportions."""
        sizes = [[s.shape[a] for a in axes[:2]] for s in leaves(space) if (axes := picture_axes(s))]
        if not sizes:
            return cls(space, history or 1)
        rows, columns = max(sizes, key=math.prod)
        if (scale := LONGEST_SIDE / max(rows, columns)) < 1:
            rows, columns = (8 * max(round(side * scale / 8), 1) for side in (rows, columns))
        single = cls(space, 1, (height or rows, width or columns))
        # Motion takes two frames to see, and a picture of many channels is dear to stack.
        return dataclasses.replace(single, history=history or max(4 // single.channels, 2))

    @cached_property
    def parts(self) -> list[tuple[Space, tuple[int, ...] | None]]:
        """Each array of an observation, with its axes if it is a picture."""
        return [(leaf, picture_axes(leaf) if self.size else None) for leaf in leaves(self.space)]

    @cached_property
    def channels(self) -> int:
        return sum(math.prod(s.shape[a] for a in axes[2:]) for s, axes in self.parts if axes)

    @cached_property
    def features(self) -> int:
        return sum(spaces.flatdim(leaf) for leaf, axes in self.parts if not axes)

    @cached_property
    def measured(self) -> list[bool]:
        """Which features are quantities, and not flags or parts of a one-hot code."""
        return [
            isinstance(leaf, spaces.Box)
            for leaf, axes in self.parts
            if not axes
            for _ in range(spaces.flatdim(leaf))
        ]

    @cached_property
    def dtype(self) -> str:
        in_bytes = all(axes and byte_gain(leaf) for leaf, axes in self.parts)
        return "uint8" if in_bytes else "float32"

    @property
    def picture_shape(self) -> tuple[int, ...] | None:
        """The shape of the pictures in a state."""
        return (*self.size, self.channels * self.history) if self.size else None

    @cached_property
    def frame_shape(self) -> tuple[int, ...]:
        if self.size and not self.features:
            return (*self.size, self.channels)
        return (math.prod(self.size or ()) * self.channels + self.features,)

    @property
    def state_shape(self) -> tuple[int, ...]:
        return (*self.frame_shape[:-1], self.frame_shape[-1] * self.history)

    @property
    def stacked_shapes(self) -> list[tuple[int, ...]]:
        """The shape of each part of the last few observations, stacked but not shrunk."""
        if self.stacked:
            return [(*self.space.shape[:-1], self.space.shape[-1] * self.stacked)]
        return [(self.history, *leaf.shape) for leaf, _ in self.parts]

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * np.dtype(self.dtype).itemsize

    def frames(self, arrays: Sequence[Array]) -> Array:
        """A new frame for each observation in a batch, given as one array for each of `parts`."""
        both = list(zip(self.parts, arrays, strict=True))
        pictures = [self._shrunk(array, leaf, axes) for (leaf, axes), array in both if axes]
        vectors = [_flat(array, leaf) for (leaf, axes), array in both if not axes]
        if pictures:
            joined = np.concatenate(pictures, axis=-1, dtype=self.dtype)
            if not vectors:
                return joined
            vectors.insert(0, joined.reshape(len(joined), -1))
        return np.concatenate(vectors, axis=1, dtype=np.float32, casting="unsafe")

    def images(self, state: Array) -> list[Array]:
        """The pictures in one state or one frame, oldest first, as RGB for people to look at."""
        assert self.size
        count = state.size // math.prod(self.frame_shape)
        pixels = state.reshape(-1, count)[: math.prod(self.size) * self.channels]
        pictures = pixels.reshape(*self.size, self.channels, count).transpose(3, 0, 1, 2)
        brightness = (pictures - pictures.min()) / (np.ptp(pictures) or 1)
        if self.channels > 1:  # a hue for each channel, which for three is red, green and blue
            hues = [colorsys.hsv_to_rgb(c / self.channels, 1, 1) for c in range(self.channels)]
            brightness = brightness @ np.array(hues)
        return list((brightness.clip(0, 1) * np.full(3, 255)).astype(np.uint8))

    def on(self, space: Space) -> "Observations | None":
        """The same treatment of another environment's observations, if they are alike."""
        if self.size and [(s.shape, s.dtype) for s in leaves(space)] != [
            (s.shape, s.dtype) for s, _ in self.parts
        ]:
            return None
        if spaces.flatdim(space) != spaces.flatdim(self.space):
            return None
        return dataclasses.replace(self, space=space)

    def as_dict(self) -> dict[str, Any]:
        about = {"history": self.history, "size": self.size, "stacked": self.stacked}
        return about | {"space": described(self.space)}

    @classmethod
    def from_dict(cls, about: dict[str, Any]) -> "Observations":
        size = about["size"] and (int(about["size"][0]), int(about["size"][1]))
        return cls(rebuilt(about["space"]), int(about["history"]), size, int(about["stacked"]))

    def _shrunk(self, batch: Array, leaf: Space, axes: tuple[int, ...]) -> Array:
        assert self.size
        batch = batch.transpose(0, *(axis + 1 for axis in axes))
        batch = batch.reshape(*batch.shape[:3], -1)
        gain = byte_gain(leaf)
        batch = batch.astype(np.uint8 if gain else np.float32, copy=False)
        if gain and gain > 1:
            if batch.max() > 255 // gain:
                raise FlappyError(
                    f"a picture has the value {batch.max()}, outside its space {leaf}"
                )
            batch = batch * np.uint8(gain)
        if batch.shape[1:3] != self.size:
            batch = _resized(batch, *self.size)
        return batch / np.float32(255) if gain and self.dtype != "uint8" else batch


def _resized(batch: Array, rows: int, columns: int) -> Array:
    """Each new pixel is the mean of the area that it covers."""
    count, old_rows, old_columns, channels = batch.shape
    if channels > _CHANNELS_AT_ONCE:
        groups = np.split(batch, range(_CHANNELS_AT_ONCE, channels, _CHANNELS_AT_ONCE), axis=-1)
        return np.concatenate([_resized(group, rows, columns) for group in groups], axis=-1)
    # One tall image is quicker than many, and no new row lies across two of them.
    tall = batch.reshape(count * old_rows, old_columns, channels)
    small = cv2.resize(tall, (columns, count * rows), interpolation=cv2.INTER_AREA)
    return np.asarray(small).reshape(count, rows, columns, channels)


def _flat(batch: Array, leaf: Space) -> Array:
    batch = batch.reshape(len(batch), -1)
    if not isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
        return batch
    counts = np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec).astype(int)
    values = batch.astype(int) - np.ravel(leaf.start)
    if ((values < 0) | (values >= counts)).any():
        raise FlappyError(f"an observation lies outside its space, {leaf}")
    one_hot = np.zeros((len(batch), counts.sum()), np.float32)
    np.put_along_axis(one_hot, values + counts.cumsum() - counts, 1, axis=1)
    return one_hot
