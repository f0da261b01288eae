"""The far cave behind the game, which touches nothing. The window and the scene camera show it."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from flappy.game import rules, sprites
from flappy.game.batch import Ints
from flappy.game.course import Keys
from flappy.game.sprites import Image

Colour = tuple[int, int, int]

PERIOD = 2 * rules.WIDTH  # frames after which every layer has come round


@dataclass(frozen=True)
class Palette:
    water: Colour = (8, 36, 54)
    rock: Colour = (10, 30, 46)
    life: Colour = (110, 240, 220)  # specks, polyps and the gauge


def moments(keys: Keys, ages: Ints) -> Ints:
    """How far the scenery has scrolled in each game. Each course starts at its own place."""
    return ((keys % PERIOD).astype(np.int64) + ages) % PERIOD


def backdrop(palette: Palette, moment: int) -> Image:
    """Everything behind the elements, down to the floor. Nearer layers scroll faster."""
    far, near, clear, specks = _layers(palette)
    picture = cv2.multiply(_view(far, moment // 2), _view(clear, moment), scale=1 / 255)
    picture = cv2.add(picture, _view(near, moment))
    rise = moment * rules.FLOOR_Y // PERIOD
    return np.asarray(cv2.add(picture, _view(specks[rise:], 2 * moment % PERIOD)), np.uint8)


def tinted(name: str, colour: Colour) -> Image:
    """A grey picture from the assets, with `colour` for white."""
    grey = np.ascontiguousarray(sprites.load(name)[..., :3])
    return np.asarray(cv2.transform(grey, np.diag(colour) / 255), np.uint8)


def _view(layer: Image, scrolled: int) -> Image:
    return layer[: rules.FLOOR_Y, scrolled : scrolled + rules.WIDTH]


@lru_cache(maxsize=8)
def _layers(palette: Palette) -> tuple[Image, Image, Image, Image]:
    """Water with the far rock, the near rock, what that lets through, and specks: all tiled."""
    depth = np.linspace(-1, 1, rules.FLOOR_Y, dtype=np.float32)[:, None, None]
    light = 0.2 + 0.8 * np.exp(-2.6 * depth**2)
    far_shape, near_shape = (
        sprites.load(name)[..., 3:] / np.float32(255) for name in ("rock_far", "rock_near")
    )
    water = np.array(palette.water, np.float32)
    far = light * (water + far_shape * (tinted("rock_far", palette.rock) - water))
    near = near_shape * tinted("rock_near", palette.rock) * (0.25 + 0.3 * light)
    clear = (255 * (1 - near_shape)).repeat(3, axis=2)
    specks = np.tile(tinted("specks", palette.life) * 0.55, (2, 1, 1))
    a, b, c, d = (
        np.tile(layer.astype(np.uint8), (1, 2, 1)) for layer in (far, near, clear, specks)
    )
    return a, b, c, d
