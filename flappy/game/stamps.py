"""What one sprite adds to a camera's frame, worked out once for each pose and offset."""

from collections.abc import Callable, Iterator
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
        self._slots = np.zeros(keys, np.int64).ravel()  # 0 for a picture not yet made
        self._used = 1
        capacity = min(len(self._slots), _CACHE_BYTES // int(np.prod(shape)))
        self.pictures: Image = np.zeros((capacity + 1, *shape), np.uint8)

    def slots(self, *key: Ints | int) -> Ints:
        """Where in `pictures` these are, until the next call. Keys are clipped to their range."""
        flat = np.ravel_multi_index(key, self._keys, "clip")
        slots: Ints = self._slots.take(flat)
        if np.count_nonzero(slots) < slots.size:
            self._fill(np.unique(flat))
            slots = self._slots.take(flat)
        return slots

    def _fill(self, wanted: Ints) -> None:
        if self._used + np.count_nonzero(self._slots[wanted] == 0) > len(self.pictures):
            self._slots[:], self._used = 0, 1
            if len(wanted) >= len(self.pictures):
                self.pictures = np.zeros((len(wanted) + 1, *self.pictures.shape[1:]), np.uint8)
        new = wanted[self._slots[wanted] == 0]
        keys = np.transpose(np.unravel_index(new, self._keys)).tolist()
        for slot, key in enumerate(keys, self._used):
            self.pictures[slot] = self._make(*key)
        self._slots[new] = self._used + np.arange(len(new))
        self._used += len(new)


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
        self._width, self._height = np.array(sprite.width), np.array(sprite.height)

    def lit(self, look: Look) -> Iterator[Image]:
        """For each copy, a new array with a frame for each game."""
        return self._find(self._lit, look)

    def faint(self, look: Look) -> Iterator[Image]:
        return self._find(self._faint, look)

    def _find(self, cache: Cache, look: Look) -> Iterator[Image]:
        slots = cache.slots(look.pose, look.x + self._width, look.y + self._height)
        if slots.ndim == 1:
            yield cache.pictures.take(slots, 0)
        else:
            for copy in range(slots.shape[1]):
                yield cache.pictures.take(slots[:, copy], 0)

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
        self._spanned = (sprite.width - 2) // CELL_WIDTH + 2  # cells, at the worst offset
        self.columns = min(self._spanned, SMALL)
        # A patch lies wholly inside the frame, so at the edges the sprite sticks out of it.
        tops = np.arange(-sprite.height, rules.FLOOR_Y + 1) * SMALL // rules.FLOOR_Y
        lefts = np.arange(-sprite.width, rules.WIDTH + 1) // CELL_WIDTH
        self._first_rows = np.clip(tops, 0, SMALL - self.rows)
        self._first_columns = np.clip(lefts, 0, SMALL - self.columns)
        keys = len(sprite.poses), self.columns * CELL_WIDTH + sprite.width, len(tops)
        self._cache = Cache(keys, (self.rows * self.columns * channels,), self._make)
        self._shrunk = lru_cache(maxsize=1024)(self._shrink_sprite)

    def patches(self, pose: Ints | int, x: Ints, y: Ints) -> tuple[Ints, Ints, Image]:
        """The first row, first column and flattened patch of each of some copies in view."""
        right, bottom = x + self._sprite.width, y + self._sprite.height
        columns = self._first_columns.take(right)
        slots = self._cache.slots(pose, right - columns * CELL_WIDTH, bottom)
        return self._first_rows.take(bottom), columns, self._cache.pictures.take(slots, axis=0)

    def _make(self, pose: int, right: int, bottom: int) -> Image:
        column, offset = divmod(right - self._sprite.width, CELL_WIDTH)
        patch = np.zeros((self.rows, self.columns, self._channels), np.uint8)
        part = self._shrunk(pose, offset, bottom)[:, max(-column, 0) : self.columns - column]
        patch[:, max(column, 0) :][:, : part.shape[1]] = part
        return patch.ravel()

    def _shrink_sprite(self, pose: int, offset: int, bottom: int) -> Image:
        sprite, size = self._sprite, (rules.FLOOR_Y, self._spanned * CELL_WIDTH)
        place = offset, bottom - sprite.height, pose
        strip = sprite.paste(np.zeros((*size, 3), np.uint8), *place)
        if self._channels == 1:
            strip = np.asarray(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY), np.uint8)
        elif self._channels == 4:
            cover = sprite.cover(np.zeros(size, np.uint8), *place)
            strip = np.asarray(cv2.merge([strip, cover]), np.uint8)
        return np.atleast_3d(_shrink(strip))[self._first_rows[bottom] :][: self.rows].copy()


def _shrink(strip: Image) -> Image:
    size = strip.shape[1] // CELL_WIDTH, SMALL
    return np.asarray(cv2.resize(strip, size, interpolation=cv2.INTER_AREA), np.uint8)


mask_stamps = lru_cache(maxsize=32)(MaskStamps)
small_stamps = lru_cache(maxsize=32)(SmallStamps)


@lru_cache(maxsize=8)
def backdrops(palette: scenery.Palette) -> Cache:
    """The scenery as small, opaque RGBA frames, by moment."""

    def make(moment: int) -> Image:
        small = _shrink(scenery.backdrop(palette, moment))
        return np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2RGBA), np.uint8)

    return Cache((scenery.PERIOD,), (SMALL, SMALL, 4), make)
