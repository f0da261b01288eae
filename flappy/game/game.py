"""A batch of games. The window, the environments, the trainers and the pilot all step this."""

import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flappy.errors import FlappyError
from flappy.game import course, rules, sprites
from flappy.game.batch import Bools, Chosen, Floats, Ints, PerGame, anywhere, where
from flappy.game.control import Control
from flappy.game.elements import Element
from flappy.game.hero import Hero
from flappy.game.levels import Level, find_level
from flappy.game.spires import PipeElement

Snapshot = dict[str, NDArray[Any]]
Kind = TypeVar("Kind", bound=Element)


class Game:
    """`games` independent games of Gloamdeep. Game i plays the courses of seed `seed + i`."""

    def __init__(
        self, games: int = 1, seed: int = 0, gap: int = rules.GAP, level: str | Level = "threshold"
    ) -> None:
        if not rules.MIN_GAP <= gap <= rules.MAX_GAP:
            raise ValueError(f"gap must be from {rules.MIN_GAP} to {rules.MAX_GAP}, not {gap}")
        self.games = games
        self.gap = gap
        self.level = find_level(level)
        self.seeds = np.zeros(games, np.uint64)
        self.episodes = np.zeros(games, np.uint64)  # how many each game has begun
        self.keys = np.zeros(games, np.uint64)  # of the course that each game is on
        self.crashed: Bools = np.zeros(games, bool)
        self.hero = Hero()
        self.hero.join(self)
        self.control = Control(self.hero)
        self.reseed(seed)
        for element in copy.deepcopy(self.level.elements):
            self.register(element)

    @property
    def score(self) -> Ints:
        """Gates passed in this episode."""
        return self.control.scoreboard

    @property
    def points(self) -> Ints:
        """Points picked up in this episode."""
        return self.hero.points

    @property
    def offered(self) -> Ints:
        """Points that have come within reach in this episode, taken or not."""
        return self.hero.points + self.hero.missed

    @property
    def elements(self) -> list[Element]:
        """What is registered, from the back of the picture to the front."""
        return self.control.elements

    @property
    def pipes(self) -> PipeElement:
        return self.find(PipeElement)

    def find(self, kind: type[Kind]) -> Kind:
        """The first registered element of a class."""
        for element in self.control.elements:
            if isinstance(element, kind):
                return element
        raise FlappyError(f"the level {self.level.name} needs a {kind.__name__} registered first")

    def register(self, element: Element) -> None:
        """Have `element` moved, touched, restarted, saved and drawn with every game."""
        if not isinstance(element, Element):
            raise FlappyError(f"only an instance of Element can be registered, not {element!r}")
        element.join(self, stream=len(self.elements))
        element.restart(np.arange(self.games))
        self.control.attach(element)

    def reseed(self, seed: int, mask: Bools | None = None) -> None:
        """Restart on the first course of seed `seed + i`, keeping all that is registered."""
        which = self._indices(mask)
        self.seeds[which] = which.astype(np.uint64) + np.uint64(int(seed) % 2**64)
        self.episodes[which] = 0
        self.restart(mask)

    def restart(self, mask: Bools | None = None) -> None:
        """Begin the next episode in the games where `mask` is true (default: all)."""
        which = self._indices(mask)
        if not len(which):
            return
        self.episodes[which] = episodes = self.episodes[which] + 1
        self.keys[which] = course.course_keys(self.seeds[which], episodes)
        self.hero.restart(which)
        for element in self.control.elements:
            element.restart(which)
        self.score[which] = 0
        self.crashed[which] = False

    def step(self, actions: ArrayLike) -> tuple[Floats, Bools]:
        """Advance every game one frame (0 waits, 1 pulses); return rewards and crashes.

        A game that has crashed goes on moving, but means nothing until it is restarted.
        """
        return np.array(self.play(actions), ndmin=1), self.crashed.copy()

    def play(self, actions: ArrayLike) -> PerGame:
        """`step`, returning only the rewards, which for a lone game may be a plain number."""
        crashed, _, scored = self.control.notify(np.asarray(actions).reshape(self.games))
        earned = where(scored, rules.GATE_REWARD, rules.ALIVE_REWARD)
        if anywhere(self.hero.gain):
            earned = earned + rules.POINT_REWARD * self.hero.gain
        self.crashed = np.array(crashed, ndmin=1)
        return where(crashed, rules.CRASH_REWARD, earned)

    def frame_step(self, action: ArrayLike) -> tuple[sprites.Image, Any, Any]:
        """Take a one-hot action and return `(image, reward, terminal)`.

        A crash returns the crash frame, and the next call starts a new episode. Given one row
        of actions per game, it returns one of each per game.
        """
        one_hot = np.asarray(action)
        rows = np.atleast_2d(one_hot)
        if rows.shape != (self.games, 2) or (np.sort(rows) != (0, 1)).any():
            raise ValueError(f"expected [1, 0] or [0, 1] for each of {self.games} game(s)")
        self.restart(self.crashed)
        rewards, crashed = self.step(rows[:, 1])
        if one_hot.ndim == 1:
            return self.draw(), float(rewards[0]), bool(crashed[0])
        return np.stack([self.draw(game) for game in range(self.games)]), rewards, crashed

    def draw(self, game: int = 0) -> sprites.Image:
        """One game, plainly: height x width RGB on black, with no scenery, glow or gauge."""
        canvas = sprites.darkness()
        for element in (*self.elements, self.hero):
            for placement in element.placements(game):
                element.sprite.paste(canvas, *placement)
        return sprites.with_floor(canvas)

    def snapshot(self, which: ArrayLike | None = None) -> Snapshot:
        """A copy of the whole state of the games with these indices (default: all)."""
        chosen = np.arange(self.games) if which is None else np.array(which, np.int64, ndmin=1)
        return {name: field.take(chosen, axis=0) for name, field in self._fields().items()}

    def restore(self, snapshot: Snapshot, which: ArrayLike | None = None) -> None:
        """Put a snapshot's games in place of those with these indices (default: all).

        It may come from a batch of any size with the same elements. One game fills every place.
        """
        chosen: Chosen = slice(None) if which is None else np.array(which, np.int64, ndmin=1)
        fields = self._fields()
        if fields.keys() != snapshot.keys():
            raise FlappyError(f"the snapshot has other elements than the level {self.level.name}")
        saved, places = len(snapshot["seeds"]), len(self.seeds[chosen])
        if saved not in (1, places):
            raise FlappyError(f"a snapshot of {saved} games does not fit in the place of {places}")
        for name, field in fields.items():
            field[chosen] = snapshot[name]

    def _indices(self, mask: Bools | None) -> Ints:
        return np.arange(self.games) if mask is None else np.asarray(mask).nonzero()[0]

    def _fields(self) -> Snapshot:
        own = ("seeds", "episodes", "keys", "crashed", "score")
        fields = {name: getattr(self, name) for name in own}
        for owner, element in (("hero", self.hero), *enumerate(self.elements)):
            fields |= {f"{owner}.{name}": field for name, field in element.fields().items()}
        return fields
