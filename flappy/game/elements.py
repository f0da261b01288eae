"""What everything in the cave is made from."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flappy.errors import FlappyError
from flappy.game import course, rules
from flappy.game.batch import Bools, Chosen, Ints, PerGame, each_of
from flappy.game.sprites import Sprite

if TYPE_CHECKING:
    from flappy.game.game import Game
    from flappy.game.hero import Hero

HIDDEN = -10_000  # a y at which nothing is seen or touched


class Flags(NamedTuple):
    """What happened in each game on one frame."""

    crashed: PerGame
    spawn: PerGame
    scored: PerGame


class Look(NamedTuple):
    """Which pose stands where. `y` has the shape of `x`, and `pose` broadcasts to it."""

    pose: Ints | int
    x: Ints
    y: Ints


class Element:
    """A sprite with a mask and a position. As it is, an obstacle that drifts by again and again.

    Build it for one game. Every NumPy array that `__init__` puts on it is a field: when the
    element is registered, each field gains a first axis over games, and is from then on restarted,
    saved and restored with them. So keep all that changes in fields, and constants on the class.

    `x` and `y` are the top left corner. Give lists to have several copies in each game.
    Override `restart`, `advance`, `spawn`, `touch` or `pose` to change what it does.
    """

    game: "Game"

    def __init__(
        self,
        sprite: Sprite | ArrayLike,
        x: ArrayLike = rules.WIDTH,
        y: ArrayLike = 0,
        drift: float = rules.SCROLL_SPEED,
    ) -> None:
        self.sprite = sprite if isinstance(sprite, Sprite) else Sprite(sprite)
        x, y = np.broadcast_arrays(x, y)
        if x.ndim > 1:
            raise FlappyError("an element's x and y are numbers, or lists with one for each copy")
        self.x: NDArray[Any] = x.astype(np.result_type(x, drift, np.int64))
        self.y: NDArray[Any] = y.astype(np.result_type(y, np.int64))
        self.drift = drift

    @property
    def mask(self) -> Bools:
        return np.asarray(self.sprite.masks[0])

    def join(self, game: "Game", stream: int = 0) -> None:
        """Become part of `game`, with random numbers of its own. `Game.register` calls this."""
        if hasattr(self, "game"):
            raise FlappyError(f"this {type(self).__name__} is already registered; make another")
        self._starts = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        for name, start in self._starts.items():
            setattr(self, name, np.repeat(start[None], game.games, axis=0))
        self.game = game
        self.each = each_of(game.games)
        self._stream = stream

    def fields(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in self._starts}

    def random(
        self, which: Chosen, number: ArrayLike | None = None, draw: int = 0
    ) -> NDArray[np.float64]:
        """A number from 0 up to 1 for each chosen game, fixed by its course.

        It is the same for the same `number` (by default the frame) and `draw` (0 to 255).
        """
        number = self.game.hero.age[which] if number is None else np.asarray(number)
        counts = np.array(number, np.uint64, ndmin=1)
        if self._stream or draw:
            counts += (self._stream << 8 | draw) << 40
        return course.uniform(self.game.keys[which], counts)

    def restart(self, which: Chosen) -> None:
        """Begin an episode in the chosen games: put every field back as it was built."""
        for name, start in self._starts.items():
            getattr(self, name)[which] = start

    def update(self, player: "Hero") -> Flags:
        """Play one frame in every game."""
        self.advance()
        crashed = self.touch(player, self.touching(player))
        return Flags(in_any_copy(crashed), in_any_copy(self.gone()), False)

    def advance(self) -> None:
        """Move on one frame."""
        self.move(dx=-self.drift)

    def move(self, dx: ArrayLike | None = None, dy: ArrayLike | None = None) -> None:
        if dx is not None:
            self.x += dx
        if dy is not None:
            self.y += dy

    def gone(self) -> Bools:
        """Which copies are done with. Any one raises its game's spawn flag."""
        return np.asarray(self.x <= -self.sprite.width)

    def spawn(self, which: Ints) -> None:
        """Answer the spawn flag of the chosen games: come in again from the right."""
        self.x[self.gone()] = rules.WIDTH

    def touching(self, hero: "Hero") -> Bools:
        """Which copies' masks overlap the hero's. It has the shape of `x`."""
        pose, x, y = self.look()
        right = rules.HERO_X + rules.HERO_WIDTH - x
        down = (hero.y + rules.HERO_HEIGHT - y.T).T
        contact = self.sprite.contact
        return contact.take(np.ravel_multi_index((pose, right, down), contact.shape, mode="clip"))

    def touch(self, hero: "Hero", touching: Bools) -> Bools | None:
        """Act on the hero, every frame, and return which copies crash it (None if none can).

        A pickup calls `hero.collect` here, and a current `hero.push`.
        """
        return touching

    def pose(self) -> Ints | int:
        """Which pose to show: one number, or an array in the shape of `x`."""
        return 0

    def look(self) -> Look:
        """What collisions, the cameras and the window all take this element to be."""
        return Look(self.pose(), *(v.astype(np.int64, copy=False) for v in (self.x, self.y)))

    def placements(self, game: int) -> Iterator[tuple[int, int, int]]:
        """The x, y and pose of each copy in one game."""
        poses, xs, ys = (part[game].ravel().tolist() for part in np.broadcast_arrays(*self.look()))
        for pose, x, y in zip(poses, xs, ys, strict=True):
            yield x, y, min(max(pose, 0), len(self.sprite.poses) - 1)


def in_any_copy(flags: Bools | None) -> PerGame:
    if flags is None:
        return False
    return flags if flags.ndim == 1 else flags.any(axis=1)
