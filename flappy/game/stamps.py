"""What one sprite adds to a camera's frame, worked out once for each pose and offset."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from flappy.game import frames, rules, scenery, sprites
from flappy.game.batch import Ints
from flappy.game.elements import Look
from flappy.game.sprites import Image, Sprite

SMALL = 48  # the side of a grey or colour frame
CELL_WIDTH = rules.WIDTH // SMALL
_CACHE_BYTES = 32 * 2**20  # for each sprite and camera; a full cache starts again


class Cache:
    """Pictures of one shape, each made when its whole-number key is first asked for."""

    def __init__(
        self, keys: tuple[int, ...], shape: tuple[int, ...], make: Callable[..., Image]
    ) -> None:
        self._keys = keys
        self._make = make
        self._slots = np.zeros(keys, np.int32).ravel()  # 0 for a picture not yet made
        self._used = 1
        capacity = min(len(self._slots), _CACHE_BYTES // int(np.prod(shape)))
        self.pictures: Image = np.zeros((capacity + 1, *shape), np.uint8)

    def slots(self, *key: Ints | int) -> Ints:
        """Where in `pictures` these are, until the next call. Keys are clipped to their range."""
        flat = np.ravel_multi_index(key, self._keys, mode="clip")
        slots = self._slots.take(flat)
        if np.count_nonzero(slots) < slots.size:
            self._fill(np.unique(flat))
            slots = self._slots.take(flat)
        return np.asarray(slots)

    def _fill(self, wanted: Ints) -> None:
        if self._used + np.count_nonzero(self._slots[wanted] == 0) > len(self.pictures):
            self._slots[:], self._used = 0, 1
            if len(wanted) >= len(self.pictures):
                self.pictures = np.zeros((len(wanted) + 1, *self.pictures.shape[1:]), np.uint8)
        for flat in wanted[self._slots[wanted] == 0]:
            self.pictures[self._used] = self._make(*map(int, np.unravel_index(flat, self._keys)))
            self._slots[flat] = self._used
            self._used += 1


class MaskStamps:
    """Whole packed frames of a sprite over the floor.

    `lit` is `convert` of that picture. `faint` marks pixels that the sprite reaches but is too dark
    to light; there alone, what lies behind it can change the result.
    """

    def __init__(self, sprite: Sprite) -> None:
        self._sprite = sprite
        keys = len(sprite.poses), rules.WIDTH + sprite.width + 1, rules.FLOOR_Y + sprite.height + 1
        self._lit = Cache(keys, frames.PACKED_SHAPE, self._make_lit)
        self._faint = Cache(keys, frames.PACKED_SHAPE, self._make_faint)
        self.ever_faint = False

    def lit(self, look: Look) -> Image:
        """By [copy, game]."""
        return self._find(self._lit, look)

    def faint(self, look: Look) -> Image:
        return self._find(self._faint, look)

    def _find(self, cache: Cache, look: Look) -> Image:
        slots = cache.slots(look.pose, look.x + self._sprite.width, look.y + self._sprite.height)
        return cache.pictures.take(slots.reshape(len(slots), -1).T, axis=0)

    def _make_lit(self, pose: int, right: int, bottom: int) -> Image:
        lit, faint = self._make(pose, right, bottom)
        self.ever_faint |= bool(faint.any())
        return lit

    def _make_faint(self, pose: int, right: int, bottom: int) -> Image:
        return self._make(pose, right, bottom)[1]

    def _make(self, pose: int, right: int, bottom: int) -> tuple[Image, Image]:
        sprite = self._sprite
        place = right - sprite.width, bottom - sprite.height, pose
        alone = sprites.with_floor(sprite.paste(sprites.darkness(), *place))
        lit = frames.pack(frames.convert(alone))
        cover = sprite.cover(np.zeros((rules.HEIGHT, rules.WIDTH), np.uint8), *place)
        return lit, frames.pack(cv2.resize(cover, (frames.SIZE, frames.SIZE))) & ~lit


class SmallStamps:
    """Patches of a small frame: a sprite's light, averaged over each cell.

    One channel is grey and three are RGB. A fourth is how much of the cell the sprite hides.
    """

    def __init__(self, sprite: Sprite, channels: int) -> None:
        self._sprite = sprite
        self._channels = channels
        self.rows = min(sprite.height * SMALL // rules.FLOOR_Y + 2, SMALL)
        self.columns = (sprite.width - 2) // CELL_WIDTH + 2
        keys = len(sprite.poses), CELL_WIDTH, rules.FLOOR_Y + sprite.height + 1
        self._cache = Cache(keys, (self.rows, self.columns * channels), self._make)
        tops = np.arange(-sprite.height, rules.FLOOR_Y + 1) * SMALL // rules.FLOOR_Y
        self._first_rows = np.clip(tops, 0, SMALL - self.rows)

    def patches(self, pose: Ints, x: Ints, y: Ints) -> tuple[Ints, Ints, Image]:
        """The first row, first column and patch for each of some copies that are in view."""
        column, offset = np.divmod(x, CELL_WIDTH)
        bottom = y + self._sprite.height
        slots = self._cache.slots(pose, offset, bottom)
        return self._first_rows.take(bottom), column, self._cache.pictures.take(slots, axis=0)

    def _make(self, pose: int, offset: int, bottom: int) -> Image:
        sprite, size = self._sprite, (rules.FLOOR_Y, self.columns * CELL_WIDTH)
        place = offset, bottom - sprite.height, pose
        strip = sprite.paste(np.zeros((*size, 3), np.uint8), *place)
        if self._channels == 1:
            strip = np.asarray(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY), np.uint8)
        elif self._channels == 4:
            strip = np.dstack([strip, sprite.cover(np.zeros(size, np.uint8), *place)])
        return _shrink(strip)[self._first_rows[bottom] :][: self.rows].reshape(self.rows, -1)


def _shrink(strip: Image) -> Image:
    size = strip.shape[1] // CELL_WIDTH, SMALL
    return np.asarray(cv2.resize(strip, size, interpolation=cv2.INTER_AREA), np.uint8)


mask_stamps = lru_cache(maxsize=32)(MaskStamps)
small_stamps = lru_cache(maxsize=32)(SmallStamps)


@lru_cache(maxsize=8)
def backdrops(palette: scenery.Palette) -> Cache:
    """The scenery as small frames, by moment."""
    shape = SMALL, SMALL, 3
    return Cache((scenery.PERIOD,), shape, lambda at: _shrink(scenery.backdrop(palette, at)))
