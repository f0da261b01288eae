"""One call of `train` or `explore`: find the run, check everything, then hand over to a trainer."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flappy import backend, machine, metrics
from flappy import recipe as recipes
from flappy.algorithms import Algorithm
from flappy.errors import FlappyError, note, require_extra
from flappy.inputs import checked_argument, checked_value, option
from flappy.policy import restore
from flappy.recipe import Recipe
from flappy.runs import selection, starting, state
from flappy.runs.board import board_writer
from flappy.runs.callbacks import Callbacks
from flappy.runs.checkpoints import Progress
from flappy.runs.evaluation import TRAINING_SEEDS
from flappy.runs.log import Log
from flappy.runs.run import Run
from flappy.runs.starting import Start
from flappy.runs.trainer import Limits, Trainer
from flappy.tasks.batch import Batch
from flappy.tasks.scores import Returns
from flappy.viz import plots

PATIENCE_SECONDS = 1.0  # after an interrupt, for a trainer that has nothing to save
_EPSILONS = ("epsilon", "epsilon_steps")

Watcher = Callable[[float | None], bool]  # given the running reward, draws; False to stop


@dataclass(frozen=True)
class Trained:
    """What a call of `train` left behind."""

    run: str
    step: int
    best: Path | None  # the run's best checkpoint so far
    metrics: Path
    evaluation: Returns | None  # this call's last
    recipe: Recipe = dataclasses.field(repr=False)
    history: dict[str, list[Any]] = dataclasses.field(repr=False)  # the whole run's metrics


def train(
    given: Mapping[str, Any],
    models: Path,
    name: str | None = None,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    in_all: bool = False,
    began: float | None = None,
    explore: bool = False,
    model: Path | None = None,
    tensorboard: bool = False,
    render: bool = False,
    device: str = "cpu",
    callbacks: Sequence[Any] = (),
    go_on: Callable[[list[metrics.Row]], bool] | None = None,
) -> Trained:
    """`steps` and `minutes` are this call's or, if `in_all`, the run's.

    `began` is when, on the monotonic clock, this call's minutes started to count. `go_on` is
    shown the metrics after each evaluation.
    """
    began = time.monotonic() if began is None else began
    given = recipes.checked(given)
    in_file = given.pop("steps", None), given.pop("minutes", None)
    steps, minutes = in_file if steps is None and minutes is None else (steps, minutes)
    steps, minutes = checked_argument("steps", steps), checked_argument("minutes", minutes)
    device = checked_value("--device", device, str, choices=("cpu", "gpu"))
    if tensorboard:
        require_extra("tensorboard", "tensorboard", "--tensorboard")
    if render:
        from flappy.game.screen import require_display

        require_display()
    if explore and (fixed := given.keys() & _EPSILONS):
        raise FlappyError(
            f"{option(min(fixed))} would have no effect: explore uses --final-epsilon"
        )
    parent = selection.from_file(model) if model else None
    run = starting.run_for(given, models, name, parent, explore)

    with run.claimed():
        start = starting.start_of(run, given, parent, explore)
        recipe, progress = start.recipe, start.progress
        _require_memory(start)
        limits = _limits(recipe, progress, steps, minutes, began, in_all)
        limits.set_length |= explore
        seed = int(
            np.random.default_rng([recipe.run.seed, progress.step]).integers(*TRAINING_SEEDS)
        )
        # The games come first, so that any fault of theirs is found before TensorFlow loads.
        with backend.seeded(seed % 2**32):
            batch = Batch(recipe.task, start.spaces, recipe.run.games, seed)
        with batch, backend.on_device(device), backend.seeded(seed % 2**32):
            note(f"training on the {device.upper()}")
            algorithm = build(start, batch, explore)
            if start.checkpoint:
                _restore_state(run, start, algorithm, seed)
            log = Log(run, progress, recipe.run.eval_every)
            if tensorboard:
                log.listeners.append(board_writer(models / "tensorboard" / run.name))
            hooks = Callbacks(callbacks, algorithm.policy.net, lambda: not go_on or go_on(log.rows))
            trainer = Trainer(run, recipe, algorithm, log, progress, limits, began, hooks)
            with _window(algorithm) if render else nullcontext() as watcher:
                _supervise(trainer, device, watcher)
        if log.rows and not run.pending_metrics_path.exists():
            plots.plot_curves([run.metrics_path], run.curve_path)
        best = run.best()
    history = {column: [row[column] for row in log.rows] for column in metrics.COLUMNS}
    path = best.path if best else None
    return Trained(
        run.name, progress.step, path, run.metrics_path, trainer.evaluation, recipe, history
    )


def build(start: Start, batch: Batch, explore: bool = False) -> Algorithm:
    """A new learner, or the one in the start's checkpoint."""
    recipe, checkpoint, learning = start.recipe, start.checkpoint, start.recipe.learning
    if explore and hasattr(learning, "epsilon"):  # for this call alone: the schedule is saved
        learning = dataclasses.replace(learning, epsilon=learning.final_epsilon)
    network = recipes.network_for(recipe.run, checkpoint.architecture if checkpoint else None)
    algorithm = recipe.algorithm(learning, recipe.run, batch, network, start.progress.step)
    if checkpoint:
        restore(algorithm.variables(), checkpoint.arrays)
        algorithm.reward_scale.size = start.progress.reward_scale
    return algorithm


def _restore_state(run: Run, start: Start, algorithm: Algorithm, seed: int) -> None:
    assert start.checkpoint
    stored = state.read(run.state_path, start.checkpoint) if start.keeps_state else None
    games_restored = stored is not None and algorithm.batch.restore(stored["batch"])
    if stored:
        algorithm.restore(stored["algorithm"], games_restored)
    if stored and not games_restored:
        algorithm.batch.reset(seed)
    if not games_restored:
        why = "the environment cannot go back to them" if stored else "they were not saved"
        note(f"the games in progress begin again, as {why}")


def _supervise(trainer: Trainer, device: str, watcher: Watcher | None) -> None:
    """Train on another thread, so that this one can draw, and hear an interrupt at any moment."""

    def work() -> None:
        with backend.on_device(device):
            trainer.train()

    pool = ThreadPoolExecutor(1)
    training = pool.submit(work)
    pool.shutdown(wait=False)
    interruption, patience_ends = None, math.inf
    while not training.done():
        try:
            if time.monotonic() > patience_ends and trainer.abandon():
                break  # it is still compiling
            if watcher and not trainer.stopping and not watcher(trainer.progress.running_reward):
                trainer.stop()
            wait([training], timeout=0.01 if watcher else 0.1)
        except BaseException as error:  # a second interrupt must not cut the saving short
            interruption = interruption or error
            patience_ends = min(patience_ends, time.monotonic() + PATIENCE_SECONDS)
            trainer.stop()
    if training.done():
        training.result()
    if interruption:
        saved = trainer.run.newest()
        step = saved.checkpoint.progress.step if saved else 0
        note(f"stopped at step {step:,}; the same command goes on from there")
        raise interruption


def _window(algorithm: Algorithm) -> AbstractContextManager[Watcher]:
    from flappy.viz.flock import TrainingWindow

    return closing(TrainingWindow(algorithm.batch, algorithm.policy, algorithm.run.render_after))


def _limits(
    recipe: Recipe,
    progress: Progress,
    steps: int | None,
    minutes: float | None,
    began: float,
    in_all: bool,
) -> Limits:
    step, seconds = (0, progress.seconds) if in_all else (progress.step, 0)
    if steps or minutes:
        deadline = began + 60 * (minutes or math.inf) - seconds
        return Limits(step + (steps or math.inf), deadline=deadline, set_length=True)
    total, episodes = recipe.run.total_steps, recipe.run.total_episodes or math.inf
    if progress.step < total and progress.episodes < episodes:
        return Limits(total, episodes)
    if in_all:
        return Limits(progress.step)
    note("this run has had its full length; training it as long again")
    return Limits(progress.step + total, progress.episodes + episodes)


def _require_memory(start: Start) -> None:
    recipe = start.recipe
    needs = recipe.learning.memory_needs(recipe.run, recipe.task, start.spaces)
    needed, total = sum(needs.values()), machine.memory_bytes()
    if needs and needed + machine.TENSORFLOW_BYTES > total:
        raise FlappyError(
            f"{max(needs, key=needs.__getitem__)} would need {needed / 1e9:,.1f} GB of memory"
            f" besides TensorFlow's own, and there is {total / 1e9:,.1f} GB in all"
        )
