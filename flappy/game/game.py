"""A batch of games. The window, the environments, the trainers and the pilot all step this."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flappy.game import course, rules, sprites
from flappy.game.batch import Bools, Chosen, Ints, anywhere, where
from flappy.game.control import Control
from flappy.game.elements import Bird, PipeElement


class Game:
    """`games` independent games of Flappy Bird. Game i plays the courses of seed `seed + i`."""

    def __init__(self, games: int = 1, seed: int = 0, gap: int = rules.GAP) -> None:
        if not rules.MIN_GAP <= gap <= rules.MAX_GAP:
            raise ValueError(f"gap must be from {rules.MIN_GAP} to {rules.MAX_GAP}, not {gap}")
        self.games = games
        self.gap = gap
        self.seeds = np.arange(games, dtype=np.uint64) + np.uint64(seed % 2**64)
        self.episodes = np.zeros(games, np.uint64)  # how many each game has begun
        self.crashed: Bools = np.zeros(games, bool)
        self.bird = Bird(games)
        self.pipes = PipeElement(games, gap)
        self.control = Control(self.bird)
        self.register(self.pipes)
        self.restart()

    @property
    def score(self) -> Ints:
        return self.control.scoreboard

    def register(self, element: PipeElement) -> None:
        """Have `element` moved, checked for crashes, restarted and drawn with the game."""
        self.control.attach(element)

    def restart(self, which: Bools | None = None) -> None:
        """Begin the next episode in the chosen games (default: all)."""
        if which is not None and not anywhere(which):
            return
        games: Chosen = slice(None) if which is None else which.nonzero()[0]
        self.episodes[games] += 1
        keys = course.course_keys(self.seeds[games], self.episodes[games])
        self.bird.restart(games)
        for element in self.control.elements:
            element.restart(games, keys)
        self.score[games] = 0
        self.crashed[games] = False

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float64], Bools]:
        """Advance every game one frame (0 waits, 1 flaps); return rewards and crashes.

        A crashed game stays on its crash frame. Restart it within a frame or two.
        """
        crashed, _, scored = self.control.notify(np.asarray(actions).reshape(self.games))
        earned = where(scored, rules.POINT_REWARD, rules.ALIVE_REWARD)
        self.crashed = np.array(crashed, ndmin=1)
        return np.array(where(crashed, rules.CRASH_REWARD, earned), ndmin=1), self.crashed.copy()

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
        """One game as the agent's camera sees it: height x width RGB, black sky, no score."""
        canvas = sprites.black_sky()
        for element in self.control.elements:
            for placement in element.placements(game):
                sprites.paste(canvas, *placement)
        sprites.paste(canvas, sprites.load("ground"), 0, rules.GROUND_Y)
        return sprites.paste(canvas, *next(self.bird.placements(game)))
