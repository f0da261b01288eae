"""The Python interface. Each function imports what it needs, so `import flappy` stays quick."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flappy.learn.policy import Policy
    from flappy.runs.training import Trained

AnyPath = str | PathLike[str]


def load(path: AnyPath | None = None) -> "Policy":
    """The policy in a checkpoint (default: the shipped pixel model).

    It maps a batch of observations to a batch of actions.
    """
    from flappy.runs import choice

    return choice.policy_from(choice.from_file(Path(path) if path else choice.SHIPPED["flappy"]))


def train(
    *,
    models: AnyPath = "models",
    run: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    **settings: Any,
) -> "Trained":
    """What `flappy train` does. `settings` are its other options, with _ for -."""
    from flappy.runs import training

    return training.train(settings, Path(models), run, steps=steps, minutes=minutes)


def evaluate(
    model: AnyPath | None = None,
    *,
    models: AnyPath = "models",
    run: str | None = None,
    episodes: int | None = None,
    max_score: int | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """What `flappy eval --json` prints. `settings` may give env, algo, preset, seed and gap."""
    from flappy.runs import choice

    contestant = choice.contestant(settings, Path(models), run, Path(model) if model else None)
    return contestant.report(contestant.evaluate(episodes, max_score))
