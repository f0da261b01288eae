"""Gloamdeep as a task. Whatever only this game needs is here."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from gymnasium.spaces import Box, Discrete

from flappy import references
from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.game import LEVELS, Game, Level, PipeElement, rules
from flappy.game.camera import CAMERAS, Camera
from flappy.game.features import FEATURES, features
from flappy.game.frames import HISTORY
from flappy.settings import RunSettings, Settings, setting
from flappy.tasks import proof
from flappy.tasks.descriptions import Space
from flappy.tasks.gates import Gates
from flappy.tasks.observations import Observations
from flappy.tasks.scores import Returns
from flappy.tasks.task import Candidate, Environments, Spaces, State, Step, Task

PIXELS, NUMBERS = "flappy", "flappy-state"
ALIASES = {"flappy/Pixels-v0": PIXELS, "flappy/State-v0": NUMBERS}
TEST_MAX_SCORE = 200
TIE_BREAK_STEEP = 0.6
_WITHOUT_PICKUPS = ("threshold", "tide", "vents")
_FRAMES_PER_GATE = 40  # at most
_EIGHTHS = np.round(np.bitwise_count(np.arange(256)) * (255 / 8)).astype(np.uint8)


@dataclass(frozen=True)
class GloamdeepSettings(Settings):
    # fmt: off
    level: str = setting(
        "threshold", "the level, or module:name", choices=tuple(LEVELS), binds="run", code=True)
    gap: int = setting(100, "pixels between the spires of a gate", (50, 200), binds="run")
    camera: str = setting(
        "mask", "what the frames show (default: the level's own)",
        choices=tuple(CAMERAS), binds="weights")
    reward: str = setting(
        "crash", "game: the game's own; crash: -1 for a crash, and pickup-reward for a pickup",
        choices=("game", "crash"), binds="run")
    pickup_reward: float = setting(0.15, "what reward crash pays for a pickup", (0, 1), binds="run")
    random_flap: float = setting(0.15, "chance that a random action of DQN is a pulse", (0, 1))
    steep: float = setting(0.0, "share of training gates moved to the top or bottom place", (0, 1))
    max_score: int = setting(1000, "gates after which a training episode is cut short", (1, 10**9))
    eval_max_score: int = setting(30, "and one of its evaluations", (1, 10**6), binds="run")
    until_immortal: bool = setting(
        False, "with no --steps or --minutes, end once it is proved that the agent cannot die")
    # fmt: on


class GloamdeepTask(Task):
    Settings = GloamdeepSettings
    Scores = Gates
    action_names = ("wait", "pulse")
    settings: GloamdeepSettings
    _provable = True  # until an agent reaches too many states, as it may through wide gates

    @classmethod
    def claims(cls, env: str) -> bool:
        return env in (PIXELS, NUMBERS)

    @classmethod
    def name_for(cls, values: Mapping[str, Any]) -> str:
        level = values.get("level", "threshold").removeprefix("__main__:").removeprefix("python:")
        return str(values["env"] if level == "threshold" else f"{values['env']}-{level}")

    @classmethod
    def relatives(cls, values: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        others = ["threshold"] if "level" in values else LEVELS
        return [values, *({**values, "level": level} for level in others)]

    def configure(self, values: Mapping[str, Any]) -> None:
        super().configure(values)
        if "camera" not in values:
            self.settings = dataclasses.replace(self.settings, camera=self.level.camera)
        # Pulsing every other frame only ever finds the roof.
        self.random_odds = np.array([1 - self.settings.random_flap, self.settings.random_flap])

    @cached_property
    def level(self) -> Level:
        name = self.settings.level
        level = LEVELS[name] if name in LEVELS else references.resolved(name, "--level")
        if not isinstance(level, Level):
            raise FlappyError(f"{name} is {type(level).__name__}, not a flappy.game.Level")
        return level

    def probe(self) -> tuple[Space, Space, bool]:
        if self.env == NUMBERS:
            return Box(-15, 15, (FEATURES,)), Discrete(2), False
        return Box(0, 255, CAMERAS[self.settings.camera], np.uint8), Discrete(2), False

    def spaces(self, run: RunSettings, joint: bool) -> Spaces:
        spaces = super().spaces(run, joint)
        if self.env == NUMBERS:
            return spaces
        if run.history > HISTORY:
            raise FlappyError(f"--history can be at most {HISTORY}, as Gloamdeep shows no more")
        observations = dataclasses.replace(spaces.observations, stacked=HISTORY)
        return dataclasses.replace(spaces, observations=observations)

    def unprepared_spaces(self) -> Spaces:
        spaces, size = super().unprepared_spaces(), CAMERAS[self.settings.camera][:2]
        if self.env == NUMBERS:
            return spaces
        whole = Observations(spaces.observations.space, HISTORY, size, stacked=HISTORY)
        return dataclasses.replace(spaces, observations=whole)

    def presets(self, network: str | None) -> list[str]:
        pickups = [] if self.settings.level in _WITHOUT_PICKUPS else ["pickups"]
        if self.env == NUMBERS:
            return ["gloamdeep", "state", *pickups]
        if self.settings.camera != "mask":
            return ["pictures", "gloamdeep", *pickups]
        if network == "compact" or (network is None and self.settings.level == "threshold"):
            return ["pictures", "gloamdeep", "threshold", *pickups]
        return ["pictures", "gloamdeep", "mask", *pickups]

    def make(self, games: int, spaces: Spaces, draws: bool = False) -> Environments:
        return GloamdeepGames(self, games, spaces.observations)

    def longest_episode(self) -> int:
        return _FRAMES_PER_GATE * (self.settings.max_score + 1)

    def for_scoring(self, max_score: int | None = None) -> Self:
        return self._with(max_score=max_score or self.settings.eval_max_score, steep=0.0)

    def validate(self, candidate: Candidate) -> Returns:
        """Good agents all get through the usual courses, so those go on to harder trials."""
        s, first = self.settings, candidate.play(self.for_scoring())
        assert isinstance(first, Gates)
        if first.deaths:
            return first
        steep = candidate.play(self._with(max_score=4 * s.eval_max_score, steep=TIE_BREAK_STEEP))
        assert isinstance(steep, Gates)
        wanted = s.until_immortal and candidate.may_end
        proved: bool | None = False
        if wanted and self._has_exact_figure and self._provable and not steep.deaths:
            proved = proof.immortal(self, candidate)
            self._provable = proved is not None
        return dataclasses.replace(first, steep=steep, flawless=bool(proved))

    def for_testing(self, max_score: int | None) -> Self:
        return self.for_scoring(max_score or TEST_MAX_SCORE)

    def for_watching(self) -> Self:
        return self.for_scoring(10**9)

    def without_effect(self, run: RunSettings, algorithm: object) -> dict[str, str]:
        unused: dict[str, str] = {}
        if self.env == NUMBERS:
            unused |= dict.fromkeys(
                ("camera", "frame_height", "frame_width"), "it sees no pictures"
            )
        if not self._has_exact_figure:
            unused["until_immortal"] = "the proof needs the level threshold, without its scenery"
        if not hasattr(algorithm, "epsilon"):
            unused["random_flap"] = f"{run.algo} takes no random actions"
        if self.settings.reward != "crash" or self.settings.level in _WITHOUT_PICKUPS:
            unused["pickup_reward"] = "it needs --reward crash and a level with pickups"
        return unused

    def perfect_player(self) -> Callable[[Any], Array]:
        from flappy.game.pilot import pilot

        gloamdeep(self, "--pilot perfect", still_spires=True)
        return lambda batch: pilot(self.settings.gap).act(batch.envs.game)

    def shipped_model(self) -> str | None:
        level = self.settings.level
        if self.env == NUMBERS:
            return "state"
        return level if level in LEVELS and level != "threshold" else "pixels"

    def about(self) -> dict[str, Any]:
        return super().about() | {"level": self.settings.level, "gap": self.settings.gap}

    def observer(self, game: Game, observations: Observations) -> Any:
        """A function that gives the newest frame of every game in `game`."""
        if self.env == NUMBERS:
            return lambda: features(game)
        camera = Camera(game, self.settings.camera)
        if self.settings.camera == "mask" and observations.size == (80, 10):
            # The mask comes eight pixels to a byte, so their mean is one look-up.
            return lambda: cv2.LUT(camera.packed().reshape(-1, 800), _EIGHTHS).reshape(
                -1, 80, 10, 1
            )
        return lambda: observations.frames([camera.frames()])

    @property
    def _has_exact_figure(self) -> bool:
        return self.settings.level == "threshold" and self.settings.camera != "scene"

    def _with(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        changed.settings = dataclasses.replace(self.settings, **changes)
        return changed


def gloamdeep(task: Task, what: str, still_spires: bool = False) -> GloamdeepTask:
    """`task`, if it is this game and `what` therefore applies to it."""
    from flappy.game.pilot import pilot_applies

    if not isinstance(task, GloamdeepTask):
        raise FlappyError(f"{what} is for Gloamdeep, not for {task.env}")
    if still_spires and not pilot_applies(Game(level=task.level)):
        raise FlappyError(f"{what} knows only still spires, and {task.level.name} has more")
    return task


class GloamdeepGames:
    fps: float = rules.FPS

    def __init__(self, task: GloamdeepTask, games: int, observations: Observations) -> None:
        self._task = task
        self._settings = task.settings
        self.game: Game = Game(games, 0, task.settings.gap, task.level)
        for element in self.game.elements:
            if task.settings.steep and isinstance(element, PipeElement):
                element.favour_extremes(task.settings.steep)
        self._observe = task.observer(self.game, observations)

    def reset(self, seed: int | None) -> Step:
        game = self.game
        game.restart() if seed is None else game.reseed(seed)
        self._ended = nowhere = np.zeros(game.games, bool)
        return Step(self._observe(), np.zeros(game.games), nowhere, nowhere, game.score.copy())

    def step(self, actions: Array, needed: Array | None = None) -> Step:
        game, restarted, s = self.game, self._ended, self._settings
        if actions.shape != (game.games,) or (actions.astype(np.int64) >> 1).any():
            raise FlappyError(f"expected an action, 0 or 1, for each of {game.games} games")
        points = game.points.copy()
        rewards, crashed = game.step(actions)
        if s.reward == "crash":
            rewards = np.where(crashed, -1, s.pickup_reward * (game.points - points))
        game.restart(restarted)
        rewards[restarted] = 0
        terminated = crashed & ~restarted
        # The second limit is for levels with no gates to count.
        truncated = (game.score >= s.max_score) | (game.hero.age > 2 * self._task.longest_episode())
        self._ended = terminated | truncated
        return Step(self._observe(), rewards, terminated, truncated, game.score.copy())

    def tallies(self) -> dict[str, Array]:
        return {"pickups": self.game.points, "pickups_offered": self.game.offered}

    def observations(self, states: Array) -> Any:
        return states

    def state(self) -> State:
        return {"game": self.game.snapshot(), "ended": self._ended}

    def restore(self, state: State) -> bool:
        if state["game"].keys() != self.game.snapshot().keys():  # the level has been edited
            return False
        self.game.restore(state["game"])
        self._ended = state["ended"]
        return True

    def render(self) -> Array:
        from flappy.game import scene

        return scene.to_array(scene.paint(self.game))

    def close(self) -> None:
        """It holds nothing open."""
