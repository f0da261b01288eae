"""What happens between rounds of any algorithm: log, evaluate, save, and decide when to stop."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flappy import metrics
from flappy.arena import Arena, Array
from flappy.errors import FlappyError
from flappy.runs.checkpoints import Checkpoint, Progress
from flappy.runs.evaluation import VALIDATION_SEED, Evaluation, evaluate
from flappy.runs.run import Run
from flappy.settings import Settings
from flappy.show import plots
from flappy.show.progress import ProgressBar

if TYPE_CHECKING:
    from flappy.learn.learner import Learner

SAVE_SECONDS = 30
LOG_SECONDS = 1
LOG_SHARE = 0.001  # rows lie at least this share of a run's age apart, which keeps the file small
EXIT_SECONDS = 1.5  # left for the last save, the plot and leaving

Watcher = Callable[[float | None], bool]  # given the running reward, draws; False to stop


@dataclass(frozen=True)
class Limits:
    """Where this call ends: at whichever comes first."""

    step: float = math.inf
    episodes: float = math.inf
    deadline: float = math.inf  # on the monotonic clock


class _AbandonedError(Exception):
    """An evaluation was dropped because training is stopping."""


class Coach:
    def __init__(
        self,
        run: Run,
        learner: "Learner",
        settings: Settings,
        progress: Progress,
        rows: list[metrics.Row],
        limits: Limits,
        began: float,
        watcher: Watcher | None = None,
        publish: Callable[[metrics.Row], None] | None = None,  # hears new metrics
    ) -> None:
        self.run = run
        self.learner = learner
        self.settings = settings
        self.progress = progress
        self.rows = rows
        self.limits = limits
        self.signal: int | None = None  # the first that asked for a stop
        self.evaluation: Evaluation | None = None  # the latest
        self._watcher = watcher
        self._publish = publish or (lambda row: None)
        self._window_closed = False
        self._clock_zero = began - progress.seconds
        self._first = progress.step, progress.episodes, time.monotonic()
        self._unsaved = False
        self._logged_step = progress.step
        self._saved_at = self._logged_at = time.monotonic()
        self._evaluation_seconds = 0.0
        self._scores: list[float] = []
        self._losses: list[float] = []
        self._bar = ProgressBar(run.name, progress.step)

    def train(self) -> None:
        """Train until a limit or a stop, and save however it ends."""
        try:
            self.learner.train(self)
            if self.progress.score is None and self.progress.step > self._first[0]:
                self._evaluate()
        finally:
            try:
                self._save()
            finally:
                self._bar.close()

    def stop(self, signal: int) -> None:
        self.signal = self.signal or signal

    def interrupted(self) -> bool:
        return self._asked_to_stop() or self._out_of_time()

    def round_done(self, frames: int, loss: float | None) -> bool:
        progress, every = self.progress, self.settings.eval_every
        if progress.step < 2 * every:  # an agent changes fastest at first
            every = max(every // 4, 1)
        self._require_finite("the loss", loss or 0)
        progress.step += frames
        progress.score, self._unsaved = None, True
        self._losses += [] if loss is None else [loss]
        self._count_episodes()
        if time.monotonic() > self._logged_at + max(LOG_SECONDS, LOG_SHARE * progress.seconds):
            self._add_row()
        self._bar.show(self._share_done(), progress.step, self._epsilon(), progress.running_reward)
        if loss is not None and progress.step // every > (progress.step - frames) // every:
            self._evaluate()
        return not self.interrupted() and self._share_done() < 1

    def first_returns(self, returns: Array) -> None:
        plots.plot_returns(returns, self.run.returns_path)

    def _asked_to_stop(self) -> bool:
        """Also does the chores that must not wait for a long round or evaluation to end."""
        if time.monotonic() > self._saved_at + SAVE_SECONDS:
            self._save()
        if self._watcher and not self._window_closed:
            self._window_closed = not self._watcher(self.progress.running_reward)
        return self.signal is not None or self._window_closed

    def _out_of_time(self) -> bool:
        return time.monotonic() + self._evaluation_seconds + EXIT_SECONDS > self.limits.deadline

    def _share_done(self) -> float:
        now = self.progress.step, self.progress.episodes, time.monotonic()
        ends = self.limits.step, self.limits.episodes, self.limits.deadline
        spans = zip(self._first, now, ends, strict=True)
        return max((at - start) / max(end - start, 1e-9) for start, at, end in spans)

    def _count_episodes(self) -> None:
        finished, progress = self.learner.arena.finished, self.progress
        for _ in range(len(finished)):
            score = finished.popleft()
            self._require_finite("an episode's return", score)
            old = progress.running_reward
            progress.running_reward = score if old is None else 0.99 * old + 0.01 * score
            progress.episodes += 1
            self._scores.append(score)

    def _evaluate(self) -> None:
        def player(arena: Arena) -> Array:
            if self._asked_to_stop():
                raise _AbandonedError
            return self.learner.policy.play(arena)

        s, began = self.settings, time.monotonic()
        try:
            result = evaluate(player, s, s.eval_episodes, s.eval_max_score, VALIDATION_SEED)
        except _AbandonedError:
            return
        self._require_finite("the evaluation's return", result.rank)
        self._evaluation_seconds = time.monotonic() - began
        self.evaluation, self.progress.score = result, result.rank
        self._add_row()
        figures: metrics.Row = {"step": self.progress.step}
        if result.flappy:
            figures["eval_pipes_per_death"] = sum(result.scores) / max(result.deaths, 1)
            figures["eval_deaths"] = result.deaths
        else:
            figures["eval_return"] = result.mean
        self.rows[-1] |= figures
        self._publish(figures)
        self._unsaved = True
        self._save()
        self._bar.say(f"step {self.progress.step:,}: {result}")

    def _epsilon(self) -> float | None:
        in_force = self.learner.settings
        return in_force.epsilon_at(self.progress.step) if in_force.algo == "dqn" else None

    def _add_row(self) -> None:
        """Add a row for the current step, unless it has one."""
        progress, now = self.progress, time.monotonic()
        progress.seconds = round(now - self._clock_zero, 2)
        if progress.step == self._logged_step:
            return
        score = statistics.fmean(self._scores) if self._scores else None
        self.rows.append(
            {
                "step": progress.step,
                "seconds": progress.seconds,
                "episodes": progress.episodes,
                "score": score,
                "running_reward": progress.running_reward,
                "loss": statistics.fmean(self._losses) if self._losses else None,
                "epsilon": self._epsilon(),
                "learning_rate": self.settings.learning_rate_at(progress.step),
            }
        )
        self._publish(self.rows[-1])
        self._scores, self._losses = [], []
        self._logged_step, self._logged_at = progress.step, now

    def _save(self) -> None:
        if not self._unsaved:
            return
        self._add_row()
        arrays = {group: [v.numpy() for v in vs] for group, vs in self.learner.variables().items()}
        checkpoint = Checkpoint(self.settings, self.learner.arena.spaces, self.progress, arrays)
        if not checkpoint.finite:
            raise self._diverged("the weights stopped being finite")
        # Metrics go first: rows past the newest checkpoint are dropped on resuming.
        try:
            metrics.write(self.run.metrics_path, self.rows)
        finally:  # a spreadsheet that holds the metrics open must not cost the weights
            self.run.save(checkpoint)
        self._unsaved, self._saved_at = False, time.monotonic()

    def _require_finite(self, what: str, value: float) -> None:
        if not math.isfinite(value):
            raise self._diverged(f"{what} became {value}")

    def _diverged(self, what: str) -> FlappyError:
        self._unsaved = False
        return FlappyError(
            f"{what} at step {self.progress.step:,}, so nothing more was saved;"
            " try a lower --learning-rate, and check the environment's numbers"
        )
