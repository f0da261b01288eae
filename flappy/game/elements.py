"""The things on the screen. Each field is an array with one entry per game."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from flappy.game import course, rules, sprites
from flappy.game.batch import Bools, Chosen, Ints, PerGame, each_of, where

# The rows of PipeElement's arrays. Only the current pipe can touch the bird.
PASSED, CURRENT, NEXT = range(3)
# The current pipe's x when its middle is at the bird's.
_POINT_X = rules.BIRD_X + (rules.BIRD_WIDTH - rules.PIPE_WIDTH) // 2
_PIPE_STEP = np.array(-rules.PIPE_SPEED)
_START_X = np.array([-rules.PIPE_WIDTH, *rules.FIRST_PIPES_X])[:, None]
_START_NUMBERS = np.arange(3, dtype=np.uint64)[:, None]


class Flags(NamedTuple):
    """What happened in each game on one frame."""

    crashed: PerGame
    spawn: PerGame
    scored: PerGame


class Element:
    """A sprite with a mask and a position (its top left corner) in every game."""

    def __init__(self, sprite: sprites.Image, x: Ints, y: Ints) -> None:
        self.sprite = sprite
        self.mask: Bools = sprite[..., 3] > 0
        self.x = x
        self.y = y
        self.each = each_of(np.atleast_1d(x).shape[-1])

    def move(self, dx: int | Ints | None = None, dy: int | Ints | None = None) -> None:
        if dx is not None:
            self.x += dx
        if dy is not None:
            self.y += dy

    def placements(self, game: int) -> Iterator[tuple[sprites.Image, int, int]]:
        """What to draw for one game, and where."""
        yield self.sprite, int(self.x[game]), int(self.y[game])


class Bird(Element):
    def __init__(self, games: int) -> None:
        x, y = np.full(games, rules.BIRD_X), np.full(games, rules.BIRD_START_Y)
        super().__init__(sprites.bird_poses()[0], x, y)
        self.speed: Ints = np.zeros(games, np.int64)
        self.age: Ints = np.zeros(games, np.int64)  # frames flown in this episode

    def restart(self, games: Chosen) -> None:
        self.y[games] = rules.BIRD_START_Y
        self.speed[games] = 0
        self.age[games] = 0

    def fly(self, flaps: NDArray[np.generic]) -> PerGame:
        """Advance one frame, and say which birds hit the ceiling or the ground."""
        each = self.each
        falling = self.speed[each] + rules.GRAVITY
        falling = where(falling < rules.MAX_SPEED, falling, rules.MAX_SPEED)
        self.speed[each] = where(flaps[each], rules.FLAP_SPEED, falling)
        self.move(dy=self.speed)
        self.age[each] += 1
        y = self.y[each]
        return (y < 0) | (y >= rules.GROUND_Y - rules.BIRD_HEIGHT)

    def pose(self, game: int) -> int:
        return int(self.age[game]) // 3 % len(sprites.bird_poses())

    def placements(self, game: int) -> Iterator[tuple[sprites.Image, int, int]]:
        yield sprites.bird_poses()[self.pose(game)], rules.BIRD_X, int(self.y[game])


class PipeElement(Element):
    """The upper and lower pipes. Rows are PASSED, CURRENT and NEXT; `y` is the top of the gap."""

    def __init__(self, games: int, gap: int = rules.GAP) -> None:
        x = _START_X.repeat(games, axis=1)
        super().__init__(sprites.pipe_pair(gap), x, np.full_like(x, rules.GAP_TOPS[0]))
        self._collisions = _collision_table(gap)
        self._keys = np.zeros(games, np.uint64)
        self._newest = np.zeros(games, np.uint64)  # the number of the NEXT pipe in its course

    def restart(self, games: Chosen, course_keys: course.Keys) -> None:
        self._keys[games] = course_keys
        self._newest[games] = NEXT
        self.x[:, games] = _START_X
        self.y[:, games] = course.gap_tops(course_keys, _START_NUMBERS)

    def update(self, player: Bird) -> Flags:
        self.move(dx=_PIPE_STEP)
        x, gap_top = self.x[CURRENT, self.each], self.y[CURRENT, self.each]
        # Negative offsets index from the end of the table, which is laid out for that.
        crashed = self._collisions[x, player.y[self.each] - gap_top]
        scored = (x <= _POINT_X) & (x > _POINT_X - rules.PIPE_SPEED)
        return Flags(crashed, x < rules.SPAWN_BELOW_X, scored)

    def spawn(self, games: Ints) -> None:
        """Add a pipe at the right of these games, and forget the oldest."""
        for field in (self.x, self.y):
            field[:NEXT, games] = field[CURRENT:].take(games, axis=1)
        self._newest[games] += 1
        self.x[NEXT, games] = rules.SPAWN_X
        self.y[NEXT, games] = course.gap_tops(self._keys[games], self._newest[games])

    def placements(self, game: int) -> Iterator[tuple[sprites.Image, int, int]]:
        for x, gap_top in zip(self.x[:, game], self.y[:, game], strict=True):
            yield self.sprite, int(x), int(gap_top) - rules.PIPE_HEIGHT


@cache
def _collision_table(gap: int) -> Bools:
    """Whether the masks overlap, by [pipe x, bird y - gap top]."""
    bird = (sprites.bird_poses()[0][..., 3] > 0).astype(np.uint8)
    field = np.zeros((2 * rules.HEIGHT, 2 * rules.WIDTH), np.uint8)
    pipes = sprites.pipe_pair(gap)[..., 3]
    field[rules.BIRD_HEIGHT :, rules.WIDTH :][: len(pipes), : rules.PIPE_WIDTH] = pipes
    # Dilating by the bird's mask marks every place where its corner means a crash.
    crashes = cv2.dilate(field, bird, anchor=(0, 0)) > 0
    by_offset = np.roll(crashes, -(rules.BIRD_HEIGHT + rules.PIPE_HEIGHT), axis=0)
    return by_offset[:, rules.WIDTH + rules.BIRD_X :: -1].T.copy()
