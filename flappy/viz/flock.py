"""The window of `train --render`."""

import copy
import time

import numpy as np
import pygame

from flappy.game import Game, PipeElement, rules, scene
from flappy.game.batch import Ints
from flappy.game.screen import Screen, asks_to_close
from flappy.game.spires import CURRENT
from flappy.policy import Policy
from flappy.tasks.batch import Batch
from flappy.viz.view import AgentView

TIME_SHARE = 0.1  # the most that drawing may take from training
_FLOCK_AHEAD = 30  # how far ahead of the leader the middle of the flock is drawn


def paint_flock(game: Game) -> pygame.Surface:
    """The game that has lasted longest, with the hero of every other game in it."""
    leader = int(game.hero.age.argmax())
    surface = scene.paint_cave(game, leader)
    for index, (dx, dy) in enumerate(_shifts(game, leader).tolist()):
        if index != leader:
            scene.paint_ghost(surface, game, index, (dx, dy), opacity=70)
    scene.paint_hero(surface, game, leader)
    scene.paint_gauge(surface, game, leader)
    scene.write(surface, "close to save and stop", 20, center=(rules.WIDTH // 2, 16))
    return surface


def _shifts(game: Game, leader: int) -> Ints:
    """What moves each hero to stand to one of the leader's gates as it stands to its own."""
    if not any(isinstance(element, PipeElement) for element in game.elements):
        return np.zeros((game.games, 2), np.int64)
    gates = np.stack([game.pipes.x, game.pipes.y], axis=-1)
    choices = gates[leader] - gates[:, CURRENT, None]
    nearest = np.abs(choices[..., 0] - _FLOCK_AHEAD).argmin(axis=1)
    return np.asarray(choices[np.arange(game.games), nearest])


class TrainingWindow:
    """Shows the flock, or in other environments the policy of the moment playing on its own."""

    def __init__(self, batch: Batch, policy: Policy, after: float) -> None:
        self._game = batch.envs.game
        self._after = after
        # The games move on while they are drawn, so a copy is drawn instead.
        self._copy = copy.deepcopy(self._game)
        own = batch.task, batch.spaces, 0, policy.play, policy
        self._view = None if self._game else AgentView(*own)
        self._screen: Screen | None = None
        self._due = 0.0

    def __call__(self, running_reward: float | None) -> bool:
        began = time.monotonic()
        earned = running_reward is not None and running_reward > self._after
        if began < self._due or not (self._screen or earned):
            return True
        self._screen = self._screen or Screen("Gloamdeep: learning")
        if any(map(asks_to_close, self._screen.events())):
            return False
        if self._view:
            self._view.advance()
            self._screen.show(self._view.picture(overlay=False))
        elif self._game and self._copy:
            self._copy.restore(self._game.snapshot())
            self._screen.show(paint_flock(self._copy))
        spent = time.monotonic() - began
        self._due = began + min(max(1 / rules.FPS, spent / TIME_SHARE), 1)
        return True

    def close(self) -> None:
        if self._screen:
            self._screen.close()
        if self._view:
            self._view.close()
