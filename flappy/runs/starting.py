"""Where a call of `train` or `explore` starts from: nothing, its own run, or another's weights."""

import dataclasses
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flappy import recipe as recipes
from flappy.errors import FlappyError, note
from flappy.inputs import option
from flappy.recipe import Recipe
from flappy.runs import names, selection
from flappy.runs.checkpoints import Checkpoint, Progress
from flappy.runs.run import Run, Saved, run_names
from flappy.settings import RunSettings, linear
from flappy.tasks.task import Spaces

EXPLORE_STEPS = 1_000_000  # the length of a run that `explore` begins


@dataclass(frozen=True)
class Start:
    recipe: Recipe
    spaces: Spaces
    progress: Progress
    checkpoint: Checkpoint | None = None
    keeps_state: bool = False  # the run's stored replay and games, if any, still suit its settings


def run_for(
    given: Mapping[str, Any], models: Path, name: str | None, parent: Saved | None, explore: bool
) -> Run:
    if name is not None:
        return names.existing_run(models, name) if explore and not parent else Run(models, name)
    name = names.default_name(parent.checkpoint.settings | dict(given) if parent else given, models)
    # Exploring from other weights leaves the usual name free for a run of one's own.
    borrows = explore and (parent or name not in run_names(models))
    return Run(models, name + names.EXPLORING * bool(borrows))


def start_of(run: Run, given: Mapping[str, Any], parent: Saved | None, explore: bool) -> Start:
    saved = run.newest()
    for problem in run.damage:
        note(f"{problem}; leaving it as it is")
    if saved and parent and not saved.checkpoint.progress.run_id.startswith(_origin(parent)):
        raise FlappyError(f"{run.name} has already begun; to start from --model, add --run NAME")
    if saved:
        start = _from_checkpoint(saved, given)
        note(f"resuming {run.name} from {saved.path}, step {start.progress.step:,}")
        return start
    if explore and not (parent := parent or selection.shipped(given)):
        usual = run.name.removesuffix(names.EXPLORING)
        raise FlappyError(f"there is no run {usual} in {run.models} to explore from")
    if parent:
        own = _own_schedule(parent.checkpoint) if explore else {}
        start = _from_checkpoint(parent, given, own, new_run=True)
    else:
        recipe = recipes.resolve(given)
        start = Start(recipe, recipe.spaces(), Progress(uuid.uuid4().hex))
    note(f"starting {run.name} from {parent.path if parent else 'nothing'}")
    return start


def _from_checkpoint(
    saved: Saved,
    given: Mapping[str, Any],
    own: Mapping[str, Any] | None = None,
    new_run: bool = False,
) -> Start:
    checkpoint, progress = saved.checkpoint, saved.checkpoint.progress
    recipe, old = recipes.resume(checkpoint.settings | dict(own or {}), given, new_run)
    now, rules = recipe.as_dict(), recipe.rules()
    for name, value in old.items():
        note(f"{option(name)} changes from {value} to {now[name]}")
    if new_run:
        # Its checkpoints compete only with each other, and the weights it starts from are one.
        run_id = _origin(saved) + uuid.uuid4().hex
        progress = dataclasses.replace(progress, run_id=run_id, score=None, evaluation_due=True)
    spaces = selection.spaces_on(recipe.task, saved)
    keeps_state = not new_run and all(rules[name].binds != "state" for name in old)
    return Start(recipe, spaces, progress, checkpoint, keeps_state)


def _own_schedule(parent: Checkpoint) -> dict[str, Any]:
    """A short run from here on, at the learning rate that the parent had reached."""
    s, step = parent.settings, parent.progress.step
    rate = linear(s["learning_rate"], s["final_learning_rate"], step / s["total_steps"])
    length = min(s["total_steps"], EXPLORE_STEPS)
    rates = dict.fromkeys(("learning_rate", "final_learning_rate"), rate)
    return rates | {"seed": RunSettings.seed, "total_steps": step + length}


def _origin(parent: Saved) -> str:
    """How the id of every run that begins from this checkpoint starts."""
    progress = parent.checkpoint.progress
    return f"{progress.run_id}@{progress.step}/"
