"""Things to watch, in a window or in a clip: an agent playing, or a person."""

import dataclasses
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pygame

from flappy.arena import Arena, Player
from flappy.game import Game, rules, scene
from flappy.settings import Settings
from flappy.show.overlay import with_overlay

if TYPE_CHECKING:
    from flappy.learn.policy import Policy

_ENDLESS = 10**9
_CRASH_FRAMES = 20  # how long a crash stays on show


class Stage(Protocol):
    fps: float
    keys: str  # the controls it adds to the window's own

    def advance(self, flap: bool = False) -> list[str]:
        """Move on one frame, and name the sounds that this makes."""

    def picture(self, overlay: bool) -> pygame.Surface: ...


def _sounds(flapped: bool, scored: bool, crashed: bool) -> list[str]:
    happened = {"flap": flapped, "point": scored, "crash": crashed}
    return [name for name, did in happened.items() if did]


class AgentStage:
    """One game after another, played greedily."""

    keys = ""

    def __init__(
        self, settings: Settings, seed: int, player: Player, policy: "Policy | None"
    ) -> None:
        endless = dataclasses.replace(settings, max_score=_ENDLESS)
        self.arena = Arena(endless, 1, seed, "rgb_array")
        self.fps = self.arena.env.metadata.get("render_fps", rules.FPS)
        self._player = player
        self._policy = policy
        self._best: float | None = None
        self._hold = 0

    def advance(self, flap: bool = False) -> list[str]:
        arena = self.arena
        if self._hold:
            self._hold -= 1
            return []
        if arena.resetting[0]:
            self._best = max(arena.scores[0], -np.inf if self._best is None else self._best)
            arena.reset()
            arena.finished.clear()
            return []
        before, actions = arena.scores[0], self._player(arena)
        crashed = bool(arena.step(actions).terminated[0])
        if not arena.game:
            return []
        self._hold = _CRASH_FRAMES * crashed
        return _sounds(bool(actions[0]), arena.scores[0] > before, crashed)

    def picture(self, overlay: bool) -> pygame.Surface:
        arena = self.arena
        if arena.game:
            picture = scene.paint(arena.game, best=int(max(self._best or 0, arena.scores[0])))
        else:
            (image,) = arena.env.render() or ()
            picture = scene.to_surface(np.asarray(image, np.uint8))
            best = "" if self._best is None else f"   best {self._best:,.0f}"
            scene.write(picture, f"return {arena.scores[0]:,.0f}{best}", 24, topleft=(8, 8))
        return with_overlay(picture, arena.game, self._policy, arena.states) if overlay else picture


class PersonStage:
    """A person's game. With a rival, the agent's ghost flies the same course beside them."""

    fps: float = rules.FPS
    keys = "space, up or click: flap"

    def __init__(self, settings: Settings, seed: int, rival: "Policy | None" = None) -> None:
        self.game = Game(1, seed, settings.gap)
        self._rival = rival
        endless = dataclasses.replace(settings, max_score=_ENDLESS)
        self.ghost = Arena(endless, 1, seed) if rival else None
        self._started = False
        self._best = 0
        self._hold = 0

    def advance(self, flap: bool = False) -> list[str]:
        game = self.game
        if game.crashed[0]:
            # A flap meant for the lost game must not start the next.
            self._hold = max(self._hold - 1, 0)
            if flap and not self._hold:
                self._restart()
            return []
        self._started |= flap
        if not self._started:
            return []
        before = game.score[0]
        crashed = bool(game.step(np.array([flap]))[1][0])
        if self.ghost and self._rival and self.ghost.playing[0]:
            self.ghost.step(self._rival.act(self.ghost.states))
        self._best = max(self._best, int(game.score[0]))
        self._hold = _CRASH_FRAMES // 2
        return _sounds(flap, game.score[0] > before, crashed)

    def picture(self, overlay: bool) -> pygame.Surface:
        picture = scene.paint(self.game, best=self._best)
        if self.ghost and self.ghost.game:
            alive = self.ghost.playing[0]
            if alive:
                scene.paint_bird(picture, self.ghost.game.bird, 0, opacity=120)
            ghost = f"ghost {self.ghost.scores[0]}" + ("" if alive else ", crashed")
            scene.write(picture, ghost, 22, topleft=(8, 8))
        if self.game.crashed[0] or not self._started:
            prompt = "flap to try again" if self._started else "flap to start"
            scene.write(picture, prompt, 34, center=(rules.WIDTH // 2, 170))
        states = self.ghost.states if self.ghost else None
        return with_overlay(picture, self.game, self._rival, states) if overlay else picture

    def _restart(self) -> None:
        self.game.restart()
        self._started = False
        if self.ghost:
            self.ghost.reset()
