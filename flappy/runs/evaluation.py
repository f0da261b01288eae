"""Greedy episodes, each played to its end or its cap."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from flappy.arena import Arena, Player
from flappy.recipes import FLAPPY_ENVS
from flappy.runs.explain import Coroner
from flappy.settings import Settings

GAMES_AT_ONCE = 512
# Far-apart ranges of seeds, so that no evaluation flies a course that a run trained on or chose
# its best checkpoint on. Users' seeds are below 2**32.
VALIDATION_SEED = 2**61
TRAINING_SEEDS = (2**62, 2**63)


@dataclass(frozen=True)
class Evaluation:
    scores: list[float]  # per episode: pipes in Flappy, returns elsewhere
    deaths: int  # episodes that terminated; the rest were capped
    flappy: bool

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def pipes_per_death(self) -> float | None:
        return sum(self.scores) / self.deaths if self.flappy and self.deaths else None

    @property
    def rank(self) -> float:
        """One number, higher for a better agent. No deaths ranks above one death."""
        return sum(self.scores) / (self.deaths or 0.5) if self.flappy else self.mean

    def as_dict(self) -> dict[str, Any]:
        return {
            "scores": self.scores,
            "mean": self.mean,
            "median": float(np.median(self.scores)),
            "deaths": self.deaths,
            "capped": len(self.scores) - self.deaths,
            "pipes_per_death": self.pipes_per_death,
        }

    def __str__(self) -> str:
        episodes, pipes = len(self.scores), sum(self.scores)
        if not self.flappy:
            return f"a mean return of {self.mean:,.1f} over {episodes} episodes"
        if not self.deaths:
            return f"no death in {pipes:,} pipes ({episodes} episodes, all capped)"
        return (
            f"{self.pipes_per_death:,.1f} pipes per death"
            f" ({pipes:,} pipes; {self.deaths} of {episodes} episodes died, the rest were capped)"
        )


def evaluate(
    player: Player,
    settings: Settings,
    episodes: int,
    max_score: int,
    seed: int,
    coroner: Coroner | None = None,
) -> Evaluation:
    """Episode k flies the first course of seed `seed + k`, whoever the player is."""
    flappy = settings.env in FLAPPY_ENVS
    capped = dataclasses.replace(settings, max_score=max_score)
    scores: list[float] = []
    deaths = 0
    for first in range(0, episodes, GAMES_AT_ONCE):
        arena = Arena(capped, min(GAMES_AT_ONCE, episodes - first), seed + first)
        arena.one_episode = True
        while arena.playing.any():
            if coroner:
                coroner.step(arena, player(arena), first)
            else:
                arena.step(player(arena))
        scores += arena.first_scores.astype(int if flappy else float).tolist()
        deaths += int(arena.first_deaths.sum())
    return Evaluation(scores, deaths, flappy)
