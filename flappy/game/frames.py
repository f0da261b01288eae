"""What an agent observes: 80 x 80 frames, or a few numbers.

A frame is black and white, so it travels packed, eight pixels to a byte: 80 rows of 10 bytes.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from flappy.game import rules, sprites
from flappy.game.elements import CURRENT, NEXT
from flappy.game.game import Game

SIZE = 80
HISTORY = 4  # frames in a state
PACKED_SHAPE = (SIZE, SIZE // 8)
FEATURES = 5

Bytes = NDArray[np.uint8]

_PIPE_XS = range(-rules.PIPE_WIDTH, rules.WIDTH + 1, 2)  # pipes only stand at even x
_BIRD_YS = range(-rules.BIRD_HEIGHT, rules.GROUND_Y)


def convert(image: Bytes) -> Bytes:
    """Height x width RGB to 80 x 80 of 0 and 255: resize, grey, threshold at 1."""
    grey = cv2.cvtColor(cv2.resize(image, (SIZE, SIZE)), cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.threshold(grey, 1, 255, cv2.THRESH_BINARY)[1], np.uint8)


def pack(frames: NDArray[np.generic]) -> Bytes:
    return np.packbits(frames != 0, axis=-1)


def unpack(packed: Bytes) -> Bytes:
    pixels = np.unpackbits(packed.reshape(-1))
    return np.negative(pixels, out=pixels).reshape(*packed.shape[:-1], SIZE)  # -1 is 255


def packed_frames(game: Game) -> Bytes:
    """`pack(convert(game.draw(i)))` for every game i, by ORing cached silhouettes."""
    columns = (np.minimum(game.pipes.x, _PIPE_XS[-1]) - _PIPE_XS[0]) // _PIPE_XS.step
    gaps = (game.pipes.y - rules.GAP_TOPS[0]) // (rules.GAP_TOPS[1] - rules.GAP_TOPS[0])
    frames = _bird_silhouettes().take(game.bird.y - _BIRD_YS[0], axis=0, mode="clip")
    for pipe in columns * len(rules.GAP_TOPS) + gaps:
        frames |= _pipe_silhouettes(game.gap).take(pipe, axis=0, mode="clip")
    return frames


def features(game: Game) -> NDArray[np.float32]:
    """Height, speed, the pipe ahead, its gap from the bird, and the next gap from that."""
    bird, pipes, each = game.bird, game.pipes, game.bird.each
    y, gap_top = bird.y[each], pipes.y[CURRENT, each]
    drop = pipes.y[NEXT, each] - gap_top
    raw = np.array([y, bird.speed[each], pipes.x[CURRENT, each], gap_top - y, drop])
    return (np.array(raw.T, np.float32, order="C", ndmin=2) - _CENTRE) * _SCALE


_CENTRE = np.array([[175, 0, 75, -40, 0]], np.float32)
_SCALE = 1 / np.array([[100, 5, 40, 30, 30]], np.float32)


@cache
def _bird_silhouettes() -> Bytes:
    """The bird and the ground, by the bird's height."""
    ground = sprites.paste(sprites.black_sky(), sprites.load("ground"), 0, rules.GROUND_Y)
    bird = sprites.bird_poses()[0]
    drawn = (sprites.paste(ground.copy(), bird, rules.BIRD_X, y) for y in _BIRD_YS)
    return pack(np.array([convert(image) for image in drawn]))


@cache
def _pipe_silhouettes(gap: int) -> Bytes:
    """A pair of pipes, by x and then by the top of its gap."""
    # Draw each pair once on a wide sky, and slide the screen across it.
    wide = 2 * rules.WIDTH + rules.PIPE_WIDTH
    skies = [
        sprites.paste(
            sprites.black_sky(wide), sprites.pipe_pair(gap), rules.WIDTH, top - rules.PIPE_HEIGHT
        )
        for top in rules.GAP_TOPS
    ]
    views = (sky[:, rules.WIDTH - x :][:, : rules.WIDTH] for x in _PIPE_XS for sky in skies)
    return pack(np.array([convert(view) for view in views]))
