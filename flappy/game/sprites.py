"""The pictures, as RGBA arrays, and how to paste them."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from flappy.game import rules
from flappy.paths import ASSETS

Image = NDArray[np.uint8]


@cache
def load(name: str) -> Image:
    # imread cannot open every Unicode path on Windows; imdecode needs no path.
    bgra = cv2.imdecode(np.fromfile(ASSETS / f"{name}.png", np.uint8), cv2.IMREAD_UNCHANGED)
    return np.asarray(bgra)[..., [2, 1, 0, 3]].copy()


@cache
def bird_poses() -> tuple[Image, ...]:
    """One wing beat. Every pose has the same mask."""
    up, level, down = np.hsplit(load("bird"), 3)
    return up, level, down, level


@cache
def pipe_pair(gap: int) -> Image:
    """An upper and a lower pipe, `gap` pixels apart, as one sprite."""
    pipe = load("pipe")
    return np.vstack([pipe[::-1], np.zeros((gap, rules.PIPE_WIDTH, 4), np.uint8), pipe])


def black_sky(width: int = rules.WIDTH) -> Image:
    return np.zeros((rules.HEIGHT, width, 3), np.uint8)


def paste(canvas: Image, sprite: Image, x: int, y: int) -> Image:
    """Draw `sprite` on `canvas` with its top left corner at (x, y), and return the canvas."""
    visible = sprite[max(-y, 0) :, max(-x, 0) :]
    target = canvas[max(y, 0) :, max(x, 0) :][: visible.shape[0], : visible.shape[1]]
    visible = visible[: target.shape[0], : target.shape[1]]
    np.copyto(target, visible[..., :3], where=visible[..., 3:] > 0)
    return canvas
