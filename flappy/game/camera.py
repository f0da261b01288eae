"""What an agent sees: small frames of whatever is registered, for a whole batch at once.

Drawing each game and shrinking it would be far slower than learning from it. So each sprite is
drawn and shrunk once for each offset (see `stamps`), and a frame is put together from those.
"""

from itertools import pairwise

import cv2
import numpy as np

from flappy.errors import FlappyError, did_you_mean
from flappy.game import rules, scenery, stamps
from flappy.game.elements import Element
from flappy.game.frames import PACKED_SHAPE, SIZE, convert, pack, unpack
from flappy.game.game import Game
from flappy.game.sprites import Image
from flappy.game.stamps import SMALL

__all__ = ["CAMERAS", "Camera", "convert"]

CAMERAS = {
    "mask": (SIZE, SIZE, 1),
    "grey": (SMALL, SMALL, 1),
    "colour": (SMALL, SMALL, 3),
    "scene": (SMALL, SMALL, 3),
}
_ALPHA = np.array([0, 0, 0, 255], np.uint8).view(np.uint32)  # of a pixel read as one number


class Camera:
    """Frames of one kind, by default the level's own.

    "mask" is exactly `convert(game.draw(i))`. "grey" and "colour" are that drawing above the
    floor, averaged over each cell, except that where sprites overlap their light adds up.
    "scene" is "colour" in front of the window's scenery.
    """

    def __init__(self, game: Game, kind: str | None = None) -> None:
        self.game = game
        self.kind = game.level.camera if kind is None else kind
        if self.kind not in CAMERAS:
            hint = did_you_mean(str(self.kind), CAMERAS) or f"; there are {', '.join(CAMERAS)}"
            raise FlappyError(f"no camera is called {self.kind!r}{hint}")
        self.shape = CAMERAS[self.kind]

    def frames(self) -> Image:
        """A new array of games x height x width x channels."""
        if self.kind == "mask":
            return unpack(self.packed())[..., None]
        if self.kind == "scene":
            return self._before_scenery(self._light(channels=4))
        return self._light(self.shape[2])

    def packed(self) -> Image:
        """The mask frames, eight pixels to a byte: games x 80 x 10."""
        game = self.game
        hero = stamps.mask_stamps(game.hero.sprite)
        (frames,) = hero.lit(game.hero.look())
        any_faint = hero.ever_faint
        for element in game.elements:
            mask = stamps.mask_stamps(element.sprite)
            for layer in mask.lit(element.look()):
                frames |= layer
            any_faint |= mask.ever_faint
        if any_faint:
            for index in self._doubtful():
                frames[index] = pack(convert(game.draw(index)))
        return frames

    def _doubtful(self) -> list[int]:
        """The games in which a dark edge lies over another sprite, so that stamps do not add up."""
        game = self.game
        behind = np.zeros((game.games, *PACKED_SHAPE), np.uint8)
        doubtful = np.zeros(game.games, bool)
        for element in (*game.elements, game.hero):
            mask, look = stamps.mask_stamps(element.sprite), element.look()
            for lit, faint in zip(mask.lit(look), mask.faint(look), strict=True):
                doubtful |= (faint & behind).any(axis=(1, 2))
                behind |= lit | faint
        return list(doubtful.nonzero()[0])

    def _light(self, channels: int) -> Image:
        """The sum of every sprite's stamps."""
        game = self.game
        canvas = np.zeros((game.games, SMALL, SMALL, channels), np.uint8)
        for element in (*game.elements, game.hero):
            _stamp(canvas, element)
        return canvas

    def _before_scenery(self, light: Image) -> Image:
        game = self.game
        backdrops = stamps.backdrops(game.level.palette)
        slots = backdrops.slots(scenery.moments(game.keys, game.hero.age))
        behind = backdrops.pictures.take(slots, axis=0)
        # Give the scenery the alpha that the sprites leave, and let OpenCV multiply by it.
        behind.view(np.uint32)[:] ^= light.view(np.uint32) & _ALPHA
        rows = behind.reshape(game.games, -1, 4)  # it is quickest on long ones
        whole = cv2.cvtColor(rows, cv2.COLOR_RGBA2mRGBA)
        cv2.add(whole, light.reshape(rows.shape), whole)
        return np.asarray(cv2.cvtColor(whole, cv2.COLOR_RGBA2RGB), np.uint8).reshape(
            -1, *self.shape
        )


def _stamp(canvas: Image, element: Element) -> None:
    """Add every copy of an element that is in view to the canvas of its game."""
    games, channels, sprite = len(canvas), canvas.shape[3], element.sprite
    small = stamps.small_stamps(sprite, channels)
    # Every patch-sized window of the canvas, by [game, first row, first column].
    places = games, SMALL - small.rows + 1, SMALL - small.columns + 1
    shape = (*places, small.rows, small.columns * channels)
    windows = np.ndarray(shape, np.uint8, canvas, 0, (*canvas.strides[:3], canvas.strides[1], 1))

    pose, x, y = element.look()
    seen = (x > -sprite.width) & (x < rules.WIDTH) & (y > -sprite.height) & (y < rules.FLOOR_Y)
    copies, which = seen.reshape(games, -1).T.nonzero()
    flat = which * (seen.size // games) + copies
    if np.ndim(pose):
        pose = np.broadcast_to(pose, seen.shape).take(flat)
    rows, columns, patches = small.patches(pose, x.take(flat), y.take(flat))
    # One copy at a time, as two in the same game may overlap.
    for start, stop in pairwise([0, *np.bincount(copies).cumsum().tolist()]):
        if start < stop:
            at = which[start:stop], rows[start:stop], columns[start:stop]
            under = windows[at]
            total = cv2.add(under.reshape(stop - start, -1), patches[start:stop])
            windows[at] = total.reshape(under.shape)
