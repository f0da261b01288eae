"""Things to watch, in a window or in a clip: an agent playing, or a person."""

from typing import Protocol

import numpy as np
import pygame

from flappy.errors import number
from flappy.game import Game, rules, scene
from flappy.policy import Policy
from flappy.tasks.batch import Batch, Player
from flappy.tasks.gloamdeep import GloamdeepTask
from flappy.tasks.task import Spaces, Task
from flappy.viz.overlay import with_overlay

_LEAST_SIDE = 400  # a smaller picture is enlarged
_DEAF_FRAMES = 10  # how long after a crash a pulse is ignored


class View(Protocol):
    fps: float
    keys: str  # the controls it adds to the window's own

    @property
    def game(self) -> Game | None:
        """The game on show, if it is Gloamdeep."""

    def advance(self, pulse: bool = False) -> list[str]:
        """Move on one frame, and name the sounds that this makes."""

    def picture(self, overlay: bool) -> pygame.Surface: ...


def _tally(game: Game) -> tuple[int, int]:
    return int(game.score[0]), int(game.points[0])


def _sounds(pulsed: bool, before: tuple[int, int], game: Game) -> list[str]:
    """The sounds of the frame that took `game` on from the tally `before`."""
    gate, pickup = np.greater(_tally(game), before)
    happened = {"pulse": pulsed, "gate": gate, "pickup": pickup, "crash": game.crashed[0]}
    return [name for name, did in happened.items() if did]


class AgentView:
    """One game after another. Close it when done."""

    keys = ""

    def __init__(
        self, task: Task, spaces: Spaces, seed: int, player: Player, policy: Policy | None
    ) -> None:
        self.batch = Batch(task.for_watching(), spaces, 1, seed, draws=True)
        self.game = self.batch.envs.game
        self.fps = self.batch.envs.fps
        self._player = player
        self._policy = policy
        self._best: float | None = None
        self._since_crash = 0

    def advance(self, pulse: bool = False) -> list[str]:
        batch, game = self.batch, self.game
        if game and game.crashed[0] and self._since_crash < scene.SCATTER_FRAMES:
            self._since_crash += 1
            return []
        if batch.resetting[0]:
            self._best = max(batch.scores[0], -np.inf if self._best is None else self._best)
            batch.reset()
            batch.finished.clear()
            self._since_crash = 0
            return []
        before, actions = _tally(game) if game else (0, 0), self._player(batch)
        batch.step(actions)
        return _sounds(bool(actions[0]), before, game) if game else []

    def picture(self, overlay: bool) -> pygame.Surface:
        batch = self.batch
        if self.game:
            record = int(max(self._best or 0, batch.scores[0]))
            picture = scene.paint(self.game, 0, record, self._since_crash)
        else:
            picture = scene.to_surface(batch.envs.render())
            picture = pygame.transform.scale_by(picture, -(-_LEAST_SIDE // max(picture.get_size())))
            best = "" if self._best is None else f"   best {number(self._best)}"
            scene.write(picture, f"return {number(batch.scores[0])}{best}", 24, topleft=(8, 8))
        return with_overlay(picture, self.game, self._policy, batch) if overlay else picture

    def close(self) -> None:
        self.batch.close()


class Ghost:
    """An agent with a game of its own, on the courses of the person's seed."""

    def __init__(self, task: Task, seed: int, policy: Policy) -> None:
        self.policy = policy
        self.batch = Batch(task.for_watching(), policy.spaces, 1, seed)
        assert self.batch.envs.game
        self.game: Game = self.batch.envs.game

    def swim(self) -> None:
        self.batch.step(self.policy.act(self.batch.states))

    def restart(self) -> None:
        self.batch.reset()


class PersonView:
    """A person's game. With a rival, the agent's ghost swims the same course beside them."""

    fps: float = rules.FPS
    keys = "space, up or click: pulse"

    def __init__(self, task: GloamdeepTask, seed: int, rival: Policy | None = None) -> None:
        self.game: Game = Game(1, seed, task.settings.gap, task.level)
        self.ghost = Ghost(task, seed, rival) if rival else None
        self._best = 0
        self._frame = 0  # since the first pulse. A game's own age stops when it crashes

    @property
    def verdict(self) -> str | None:
        """Who has won, once that is certain: the one with more gates, or else with more points."""
        if not self.ghost:
            return None
        games = {"you win": self.game, "the ghost wins": self.ghost.game}
        tallies = {words: _tally(game) for words, game in games.items()}
        loser, winner = sorted(tallies, key=tallies.__getitem__)
        if tallies[loser] == tallies[winner]:
            return "a draw" if all(game.crashed[0] for game in games.values()) else None
        return winner if games[loser].crashed[0] else None

    def advance(self, pulse: bool = False) -> list[str]:
        game = self.game
        if not (self._frame or pulse):
            return []
        # A pulse meant for the lost game must not start the next.
        if pulse and game.crashed[0] and self._since_crash(game) >= _DEAF_FRAMES:
            self._restart()
            return []
        self._frame += 1
        if self.ghost and not self.ghost.game.crashed[0]:
            self.ghost.swim()
        if game.crashed[0]:
            return []
        before = _tally(game)
        game.step(pulse)
        self._best = max(self._best, int(game.score[0]))
        return _sounds(pulse, before, game)

    def picture(self, overlay: bool) -> pygame.Surface:
        ghost = self.ghost
        if ghost:
            picture = self._race(ghost.game)
        else:
            picture = scene.paint(self.game, 0, self._best, self._since_crash(self.game))
        self._prompt(picture)
        if not overlay:
            return picture
        if ghost:
            return with_overlay(picture, self.game, ghost.policy, ghost.batch)
        return with_overlay(picture, self.game, None, None)

    def _race(self, ghost: Game) -> pygame.Surface:
        """Both heroes, in the cave of the one that has come further."""
        game = self.game
        ahead = ghost if ghost.hero.age[0] > game.hero.age[0] else game
        picture = scene.paint_cave(ahead, 0, self._since_crash(ahead))
        for each, paint in ((ghost, scene.paint_ghost), (game, scene.paint_hero)):
            if each.crashed[0]:
                left_behind = int(ahead.hero.age[0] - each.hero.age[0]) * rules.SCROLL_SPEED
                scene.paint_scatter(picture, each, 0, self._since_crash(each), -left_behind)
            else:
                paint(picture, each)
        scene.paint_gauge(picture, game, 0, self._best)
        status = f"ghost {ghost.score[0]:,}" + (f"  +{ghost.points[0]}" if ghost.offered[0] else "")
        scene.write(picture, status + (", crashed" if ghost.crashed[0] else ""), 20, topleft=(8, 8))
        return picture

    def _prompt(self, picture: pygame.Surface) -> None:
        life, middle = self.game.level.palette.life, rules.WIDTH // 2
        if not self._frame:
            scene.write(picture, "G L O A M D E E P", 36, life, center=(middle, 140))
            scene.write(picture, "pulse to start", 24, center=(middle, 176))
        elif self.game.crashed[0] and self._since_crash(self.game) >= _DEAF_FRAMES:
            scene.write(picture, self.verdict or "", 36, life, center=(middle, 48))
            scene.write(picture, "pulse to try again", 24, center=(middle, 380))

    def _since_crash(self, game: Game) -> int:
        return self._frame - int(game.hero.age[0])

    def _restart(self) -> None:
        self.game.restart()
        self._frame = 0
        if self.ghost:
            self.ghost.restart()
