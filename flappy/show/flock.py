"""The window of `train --render`."""

import time
from typing import TYPE_CHECKING

import pygame

from flappy.game import Game, rules, scene
from flappy.game.elements import CURRENT
from flappy.game.screen import Screen, asks_to_close
from flappy.settings import Settings
from flappy.show.stage import AgentStage

if TYPE_CHECKING:
    from flappy.learn.learner import Learner

TIME_SHARE = 0.1  # the most that drawing may take from training
_PIPE_X, _GAP_TOP = 190, 140


def paint_flock(game: Game) -> pygame.Surface:
    """Every bird in one picture, each placed as it stands to its own next gap."""
    surface = scene.landscape([(_PIPE_X, _GAP_TOP - rules.PIPE_HEIGHT)], game.gap)
    shifts = zip(_PIPE_X - game.pipes.x[CURRENT], _GAP_TOP - game.pipes.y[CURRENT], strict=True)
    for index, (dx, dy) in enumerate(shifts):
        scene.paint_bird(surface, game.bird, index, 255 if game.games == 1 else 150, (dx, dy))
    scene.write(surface, f"leader {game.score.max()}", 34, center=(rules.WIDTH // 2, 30))
    scene.write(surface, "close to save and stop", 20, center=(rules.WIDTH // 2, 490))
    return surface


class TrainingWindow:
    """Shows the flock, or in other environments the policy of the moment playing on its own."""

    def __init__(self, learner: "Learner", settings: Settings) -> None:
        self._arena = learner.arena
        self._after = settings.render_after
        policy = learner.policy
        self._stage = None if learner.arena.game else AgentStage(settings, 0, policy.play, policy)
        self._screen: Screen | None = None
        self._due = 0.0

    def __call__(self, running_reward: float | None) -> bool:
        began = time.monotonic()
        earned = running_reward is not None and running_reward > self._after
        if began < self._due or not (self._screen or earned):
            return True
        self._screen = self._screen or Screen("flappy is learning")
        if any(map(asks_to_close, self._screen.events())):
            self._screen.close()
            return False
        if self._stage:
            self._stage.advance()
            self._screen.show(self._stage.picture(overlay=False))
        elif self._arena.game:
            self._screen.show(paint_flock(self._arena.game))
        spent = time.monotonic() - began
        self._due = began + min(max(1 / rules.FPS, spent / TIME_SHARE), 1)
        return True
