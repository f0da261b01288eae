"""Pictures as RGBA arrays: how they are loaded, pasted and tested against the hero."""

from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from flappy.errors import FlappyError
from flappy.game import rules
from flappy.game.batch import Bools
from flappy.paths import ASSETS

Image = NDArray[np.uint8]


class Sprite:
    """One RGBA picture, or several of one size (poses). Every pixel with any alpha is solid."""

    def __init__(self, pictures: ArrayLike) -> None:
        poses = np.array(pictures, ndmin=4, order="C")
        if poses.ndim != 4 or poses.shape[3] != 4 or poses.dtype != np.uint8 or not poses.size:
            raise FlappyError(
                "a sprite is height x width x 4 (RGBA) of uint8, or a list of such poses,"
                f" not {np.shape(pictures)} of {poses.dtype}"
            )
        self.poses: Image = poses
        self.height, self.width = poses.shape[1:3]
        self.masks: Bools = poses[..., 3] > 0
        self._colours = poses[..., :3].copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Sprite":
        return self  # it never changes, and the cameras cache their stamps by sprite

    @cached_property
    def contact(self) -> Bools:
        """Whether the hero touches it, by [pose, x, y] of the hero's far corner from its own.

        The far corner is the bottom right. The table's border is false, so indices may be clipped.
        """
        hero = named("hero").masks[0].view(np.uint8)
        margins = (0, 0), (rules.HERO_HEIGHT, 1), (rules.HERO_WIDTH, 1)
        # Dilating by the hero's mask marks every place where the two overlap.
        padded = np.pad(self.masks, margins).view(np.uint8)
        return np.array(
            [cv2.dilate(mask, hero, anchor=(0, 0)).T for mask in padded], bool, order="C"
        )

    def paste(self, canvas: Image, x: int, y: int, pose: int = 0) -> Image:
        """Draw on an RGB canvas with the top left corner at (x, y), and return the canvas."""
        target, part = _overlap(canvas, self.height, self.width, x, y)
        if target.size:
            cv2.copyTo(self._colours[pose][part], self.masks[pose][part].view(np.uint8), target)
        return canvas

    def cover(self, canvas: Image, x: int, y: int, pose: int = 0) -> Image:
        """Set a one-channel canvas to 255 wherever `paste` would draw, and return the canvas."""
        target, part = _overlap(canvas, self.height, self.width, x, y)
        target |= np.negative(self.masks[pose][part].view(np.uint8))
        return canvas


def _overlap(
    canvas: Image, height: int, width: int, x: int, y: int
) -> tuple[Image, tuple[slice, slice]]:
    """The part of the canvas that a picture at (x, y) hides, and the part of it that does so."""
    target = canvas[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    top, left = max(-y, 0), max(-x, 0)
    return target, np.s_[top : top + target.shape[0], left : left + target.shape[1]]


@cache
def load(name: str) -> Image:
    # imread cannot open every Unicode path on Windows; imdecode needs no path.
    bgra = cv2.imdecode(np.fromfile(ASSETS / f"{name}.png", np.uint8), cv2.IMREAD_UNCHANGED)
    return np.asarray(cv2.cvtColor(np.asarray(bgra), cv2.COLOR_BGRA2RGBA), np.uint8)


@cache
def named(name: str, poses: int = 1) -> Sprite:
    """One of the game's own sprites."""
    return Sprite(np.hsplit(load(name), poses))


@cache
def spire_pair(gap: int) -> Sprite:
    """A spire from the roof and one from the floor, `gap` pixels apart."""
    gate = np.zeros((gap, rules.SPIRE_WIDTH, 4), np.uint8)
    return Sprite(np.vstack([load("spire_roof"), gate, load("spire_floor")]))


def darkness() -> Image:
    return np.zeros((rules.HEIGHT, rules.WIDTH, 3), np.uint8)


def with_floor(canvas: Image) -> Image:
    return named("floor").paste(canvas, 0, rules.FLOOR_Y)
