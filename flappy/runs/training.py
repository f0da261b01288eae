"""One call of `train` or `explore`: find the run, check everything, then hand over to the coach."""

import dataclasses
import importlib.util
import math
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil

from flappy import metrics
from flappy import settings as settings_module
from flappy.arena import MAX_EPISODE_STEPS, Arena
from flappy.errors import FlappyError, note
from flappy.inputs import checked_argument
from flappy.recipes import FLAPPY_ENVS
from flappy.runs import choice, signals
from flappy.runs.checkpoints import Progress
from flappy.runs.coach import Coach, Limits, Watcher
from flappy.runs.evaluation import TRAINING_SEEDS, Evaluation
from flappy.runs.run import Run, Saved, default_name
from flappy.settings import Settings
from flappy.show import plots

if TYPE_CHECKING:
    from flappy.learn.learner import Learner


@dataclass(frozen=True)
class Trained:
    """What a call of `train` left behind."""

    run: str
    step: int
    best: Path | None  # the run's best checkpoint so far
    metrics: Path
    evaluation: Evaluation | None  # this call's last


def train(
    given: Mapping[str, Any],
    models: Path,
    name: str | None = None,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    began: float | None = None,
    explore: bool = False,
    model: Path | None = None,
    tensorboard: bool = False,
    watch: "Callable[[Learner, Settings], Watcher] | None" = None,
) -> Trained:
    """`began` is when, on the monotonic clock, the `minutes` started to count."""
    began = time.monotonic() if began is None else began
    given = settings_module.checked(given)
    steps, minutes = checked_argument("steps", steps), checked_argument("minutes", minutes)
    if tensorboard and not importlib.util.find_spec("tensorboard"):
        raise FlappyError('--tensorboard needs an extra: pip install ".[tensorboard]"')
    seed_model = choice.from_file(model) if model else None
    kind = dataclasses.asdict(seed_model.checkpoint.settings) if seed_model else given
    run = Run(models, default_name(kind) if name is None else name)

    with run.claimed():
        saved = _starting_point(run, given, seed_model, explore)
        settings, progress = _settings_and_progress(saved, given)
        rows = _metrics_up_to(run, progress.step)
        # Exploring is for this call alone, so the run's own schedule is what gets saved.
        in_force = (
            dataclasses.replace(settings, epsilon=settings.final_epsilon) if explore else settings
        )
        learner = _learner(in_force, progress.step, saved)

        deadline = None if minutes is None else began + 60 * minutes
        limits = _limits(settings, progress, steps, deadline)
        watcher = watch(learner, settings) if watch else None
        publish = None
        if tensorboard:
            from flappy.learn.board import board_writer

            publish = board_writer(models / "tensorboard" / run.name)
        coach = Coach(run, learner, settings, progress, rows, limits, began, watcher, publish)
        with signals.handled(coach.stop):
            coach.train()
            if coach.signal is None and rows:
                plots.plot_curves([run.metrics_path], run.curve_path)
        if coach.signal is not None:
            note(f"stopped at step {progress.step:,}; the same command goes on from there")
            raise signals.Stopped(coach.signal)
        best = run.best()
    return Trained(
        run.name, progress.step, best.path if best else None, run.metrics_path, coach.evaluation
    )


def _starting_point(
    run: Run, given: Mapping[str, Any], seed_model: Saved | None, explore: bool
) -> Saved | None:
    saved = run.newest()
    for problem in run.damage:
        note(f"{problem}; leaving it as it is")
    if saved and seed_model and not _descends(saved, seed_model):
        raise FlappyError(f"{run.name} has already begun; to start from --model, add --run NAME")
    if saved:
        note(f"resuming {run.name} from {saved.path}, step {saved.checkpoint.progress.step:,}")
        return saved
    saved = seed_model or (choice.shipped(given) if explore else None)
    if explore and not saved:
        raise FlappyError(f"there is no run {run.name} in {run.models} to explore from")
    if saved:
        # A run of its own, whose checkpoints compete only with each other.
        saved.checkpoint.progress.run_id = _origin(saved) + uuid.uuid4().hex
    note(f"starting {run.name} from {saved.path if saved else 'nothing'}")
    return saved


def _origin(parent: Saved) -> str:
    """How the id of every run that begins from this checkpoint starts."""
    progress = parent.checkpoint.progress
    return f"{progress.run_id}@{progress.step}/"


def _descends(saved: Saved, parent: Saved) -> bool:
    return saved.checkpoint.progress.run_id.startswith(_origin(parent))


def _settings_and_progress(
    saved: Saved | None, given: Mapping[str, Any]
) -> tuple[Settings, Progress]:
    if not saved:
        return settings_module.resolve(given), Progress(uuid.uuid4().hex)
    choice.require_consent_to_import(saved, given)
    settings, changes = settings_module.resume(saved.checkpoint.settings, given)
    for change in changes:
        note(change)
    return settings, saved.checkpoint.progress


def _metrics_up_to(run: Run, step: int) -> list[metrics.Row]:
    """The rows that the checkpoint knows of. Later ones describe work that was lost."""
    if not run.metrics_path.exists():
        return []
    return [row for row in metrics.read(run.metrics_path) if float(row["step"] or 0) <= step]


def _limits(
    settings: Settings, progress: Progress, steps: int | None, deadline: float | None
) -> Limits:
    if steps or deadline:
        return Limits(step=progress.step + (steps or math.inf), deadline=deadline or math.inf)
    episodes = settings.total_episodes or math.inf
    if progress.step < settings.total_steps and progress.episodes < episodes:
        return Limits(settings.total_steps, episodes)
    note("this run has had its full length; training it as long again")
    return Limits(progress.step + settings.total_steps, progress.episodes + episodes)


def _learner(settings: Settings, step: int, saved: Saved | None) -> "Learner":
    """Make the games first: whatever is wrong with them is found before TensorFlow loads."""
    seed = int(np.random.default_rng([settings.seed, step]).integers(*TRAINING_SEEDS))
    arena = Arena(settings, settings.games, seed)
    _require_memory(settings, arena)
    if saved:
        choice.require_same_spaces(saved, arena)

    from flappy.learn.algorithms import build

    return build(settings, arena, step, saved.checkpoint.arrays if saved else None)


def _require_memory(s: Settings, arena: Arena) -> None:
    state = arena.states[0]
    if s.algo == "dqn":
        needs = {
            "--replay": s.replay * (state[0].nbytes + 16),
            "--batch and --updates": 2 * s.updates * s.batch * state.nbytes,
        }
    elif s.algo == "ppo":
        needs = {"--games and --horizon": 3 * s.games * s.horizon * state.nbytes}
    else:
        longest = 40 * (s.max_score + 1) if s.env in FLAPPY_ENVS else MAX_EPISODE_STEPS
        needs = {"--games and --max-score": 3 * s.games * longest * state.nbytes}
    total = psutil.virtual_memory().total
    if sum(needs.values()) > 0.8 * total:
        raise FlappyError(
            f"{max(needs, key=needs.__getitem__)} would need {sum(needs.values()) / 1e9:,.1f} GB"
            f" of memory, and this machine has {total / 1e9:,.1f} GB"
        )
