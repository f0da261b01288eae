"""What a number of episodes add up to."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from flappy.errors import number

FLAWLESS = 1e12  # the rank of an agent that is proved never to fail


@dataclass(frozen=True)
class Returns:
    """An evaluation whose score is the return. A task may count something else."""

    scores: list[float]
    deaths: int  # episodes that terminated; the rest were capped
    tallies: dict[str, int] = field(default_factory=dict)  # whatever else the task counts
    flawless: bool = False  # no agent could do better, so training is over

    kind: ClassVar[type] = float

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return float(np.std(self.scores) / np.sqrt(len(self.scores)))

    @property
    def pipes_per_death(self) -> float | None:
        return None

    @property
    def rank(self) -> float:
        """One number, higher for a better agent."""
        return self.mean

    def metrics(self) -> dict[str, float]:
        return {"eval_return": self.mean}

    def as_dict(self) -> dict[str, Any]:
        return {
            "scores": self.scores,
            "mean": self.mean,
            "median": float(np.median(self.scores)),
            "deaths": self.deaths,
            "capped": len(self.scores) - self.deaths,
            "pipes_per_death": self.pipes_per_death,
        } | self.tallies

    def __str__(self) -> str:
        return f"a mean return of {number(self.mean)} over {len(self.scores)} episodes"
