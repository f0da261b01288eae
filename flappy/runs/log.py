"""A run's metrics as they come in. Rows fall on step counts, so that a seed decides them."""

import statistics
from collections.abc import Callable, Mapping

from flappy import metrics
from flappy.errors import FlappyError, note
from flappy.files import free_name, write_atomically
from flappy.runs.checkpoints import Progress
from flappy.runs.run import Run

ROWS_PER_EVALUATION = 20
LEAST_SHARE = 0.001  # rows lie at least this share of a run's age apart, which keeps the file small


class Log:
    def __init__(self, run: Run, progress: Progress, eval_every: int) -> None:
        self.rows = _earlier_rows(run, progress.step)
        self.listeners: list[Callable[[metrics.Row], None]] = []  # they hear new figures
        self._run = run
        self._progress = progress
        self._spacing = eval_every / ROWS_PER_EVALUATION
        self._logged_step = progress.step
        self._scores: list[float] = []
        self._losses: list[float] = []

    @property
    def due(self) -> bool:
        step = self._progress.step
        spacing = max(min(self._spacing, step / ROWS_PER_EVALUATION), LEAST_SHARE * step)
        return step >= self._logged_step + spacing

    def count(self, scores: list[float], loss: float | None) -> None:
        progress = self._progress
        self._losses += [] if loss is None else [loss]
        self._scores += scores
        progress.episodes += len(scores)
        for score in scores:
            old = progress.running_reward
            progress.running_reward = score if old is None else 0.99 * old + 0.01 * score

    def add(self, figures: Mapping[str, float]) -> None:
        """Put these figures in the row of the current step."""
        progress = self._progress
        news: metrics.Row = {"step": progress.step, **figures}
        if not self.rows or self.rows[-1]["step"] != progress.step:
            news |= {
                "seconds": progress.seconds,
                "episodes": progress.episodes,
                "score": statistics.fmean(self._scores) if self._scores else None,
                "running_reward": progress.running_reward,
                "loss": statistics.fmean(self._losses) if self._losses else None,
            }
            self.rows.append(dict.fromkeys(metrics.COLUMNS))
            self._scores, self._losses, self._logged_step = [], [], progress.step
        if fresh := {k: v for k, v in news.items() if v is not None and self.rows[-1].get(k) != v}:
            self.rows[-1] |= fresh
            for listener in self.listeners:
                listener({"step": progress.step, **fresh})

    def save(self) -> None:
        run = self._run
        try:
            metrics.write(run.metrics_path, self.rows)
        except FlappyError:
            # On Windows, a spreadsheet that shows the file locks it. A full disk fails again here.
            first_time = not run.pending_metrics_path.exists()
            metrics.write(run.pending_metrics_path, self.rows)
            if first_time:
                note(f"{run.metrics_path} is in use; it catches up at a save after it is closed")
        else:
            run.pending_metrics_path.unlink(missing_ok=True)


def _earlier_rows(run: Run, step: int) -> list[metrics.Row]:
    """The rows that the checkpoint knows of. A file with others is kept under a new name."""
    path = run.pending_metrics_path if run.pending_metrics_path.exists() else run.metrics_path
    rows = metrics.read_or_set_aside(path)
    known = [row for row in rows if step and float(row["step"] or 0) <= step]
    if len(known) < len(rows):
        copy = free_name(run.metrics_path, ".old")
        write_atomically(copy, path.read_bytes())
        note(
            f"{run.metrics_path} has rows that no checkpoint here led to; it is kept as {copy.name}"
        )
    return known
