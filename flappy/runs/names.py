"""What a run is called unless `--run` names it, and which run some options mean."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from flappy.algorithms import ALGORITHMS
from flappy.errors import FlappyError, did_you_mean, listing
from flappy.recipe import default_algo
from flappy.runs.run import Run, run_names, safe_name
from flappy.settings import RunSettings
from flappy.tasks import make_task, task_class

EXPLORING = "-explore"


def default_name(given: Mapping[str, Any], models: Path) -> str:
    values = {"env": RunSettings.env, **given}
    return _name(values, values.get("algo") or _usual_algo(values, models))


def existing_run(models: Path, name: str) -> Run:
    if name not in (existing := run_names(models)):
        hint = did_you_mean(name, existing) or listing(existing)
        raise FlappyError(f"there is no run {name!r} in {models}{hint}")
    return Run(models, name)


def implied_run(given: Mapping[str, Any], models: Path) -> Run | None:
    """The run that these options name, or else the most usual one on the same environment."""
    values, existing = {"env": RunSettings.env, **given}, run_names(models)
    for relative in task_class(values["env"]).relatives(values):
        if names := [name for name in _names(relative) if name in existing]:
            usual = default_name(relative, models)
            return Run(models, usual if usual in names else names[0])
    return None


def _name(values: Mapping[str, Any], algo: str) -> str:
    preset = "" if values.get("preset", "default") == "default" else f"-{values['preset']}"
    task = task_class(values["env"]).name_for(values)
    return safe_name(f"{task}-{algo.removeprefix('__main__:')}{preset}").lstrip(". ")


def _names(values: Mapping[str, Any]) -> Iterator[str]:
    for ending in ("", EXPLORING):
        for preset in [values["preset"]] if "preset" in values else ["default", "classic"]:
            for algo in [values["algo"]] if "algo" in values else ALGORITHMS:
                yield _name({**values, "preset": preset}, algo) + ending


def _usual_algo(values: Mapping[str, Any], models: Path) -> str:
    """It depends on what the environment shows, and an earlier run knows how to make that."""
    existing, saved = run_names(models), None
    with suppress(FlappyError):  # if that run is the one meant, its damage is reported later
        earlier = (Run(models, name).newest() for name in _names(values) if name in existing)
        saved = next(earlier, None)
    presets = make_task((saved.checkpoint.settings if saved else {}) | dict(values)).presets(None)
    if saved and presets == ["pictures"] and not saved.checkpoint.spaces.observations.size:
        presets = ["vectors"]  # format 1 read small pictures as vectors
    return default_algo(presets, values.get("preset") == "classic")
