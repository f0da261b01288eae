"""What an agent sees: small frames of whatever is registered, for a whole batch at once.

Drawing each game and shrinking it would be far slower than learning from it. So each sprite is
drawn and shrunk once for each offset (see `stamps`), and a frame is put together from those.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from flappy.errors import FlappyError, did_you_mean
from flappy.game import rules, scenery, stamps
from flappy.game.elements import Element
from flappy.game.frames import SIZE, convert, pack, unpack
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
        return self._light(self.shape[2]).copy()

    def packed(self) -> Image:
        """The mask frames, eight pixels to a byte: games x 80 x 10."""
        game = self.game
        layers: list[Image] = []  # from back to front
        doubtful: set[int] = set()
        faint_layers: list[Image] = []
        for element in (*game.elements, game.hero):
            mask, look = stamps.mask_stamps(element.sprite), element.look()
            lit = mask.lit(look)
            if not mask.ever_faint:
                layers.extend(lit)
                continue
            for layer, faint in zip(lit, mask.faint(look), strict=True):
                for behind in (*layers, *faint_layers):
                    doubtful.update((faint & behind).any(axis=(1, 2)).nonzero()[0].tolist())
                layers.append(layer)
                faint_layers.append(faint)
        frames = layers.pop()  # the hero's, which shares its memory with no other
        for layer in layers:
            frames |= layer
        for index in doubtful:
            frames[index] = pack(convert(game.draw(index)))
        return frames

    def _light(self, channels: int) -> Image:
        """The sum of every sprite's stamps."""
        elements = (*self.game.elements, self.game.hero)
        small = [stamps.small_stamps(element.sprite, channels) for element in elements]
        margin = max(each.columns for each in small)  # for patches that hang over the sides
        canvas = np.zeros((self.game.games, SMALL, SMALL + 2 * margin, channels), np.uint8)
        for element, each in zip(elements, small, strict=True):
            _stamp(canvas, margin, element, each)
        return canvas[:, :, margin:-margin]

    def _before_scenery(self, light: Image) -> Image:
        game = self.game
        backdrops = stamps.backdrops(game.level.palette)
        slots = backdrops.slots(scenery.moments(game.keys, game.hero.age))
        behind = backdrops.pictures.take(slots, axis=0).reshape(-1, SMALL, 3)
        front = light.reshape(-1, SMALL, 4)
        clear = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(front, 3)), cv2.COLOR_GRAY2RGB)
        cv2.multiply(behind, clear, behind, scale=1 / 255)
        cv2.add(behind, cv2.cvtColor(front, cv2.COLOR_RGBA2RGB), behind)
        return behind.reshape(game.games, *self.shape)


def _stamp(canvas: Image, margin: int, element: Element, small: stamps.SmallStamps) -> None:
    """Add every copy of an element that is in view to the canvas of its game."""
    games, _, width, channels = canvas.shape
    # Every patch-sized window of the canvas, by [game, first row, first column].
    places = games, SMALL - small.rows + 1, width - small.columns + 1
    patch = small.rows, small.columns * channels
    windows = as_strided(canvas, (*places, *patch), (*canvas.strides[:3], canvas.strides[1], 1))

    pose, x, y = (part.reshape(games, -1).T for part in np.broadcast_arrays(*element.look()))
    sprite = element.sprite
    seen = (x > -sprite.width) & (x < rules.WIDTH) & (y > -sprite.height) & (y < rules.FLOOR_Y)
    rows, columns, patches = small.patches(pose[seen], x[seen], y[seen])
    columns += margin
    start = 0
    for in_view in seen:  # one copy at a time, as two in the same game may overlap
        which = in_view.nonzero()[0]
        if len(which):
            part = slice(start, start + len(which))
            at = which, rows[part], columns[part]
            under = windows[at]
            total = cv2.add(under.reshape(len(which), -1), patches[part].reshape(len(which), -1))
            windows[at] = total.reshape(under.shape)
            start = part.stop
