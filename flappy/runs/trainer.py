"""What happens between rounds of any algorithm: log, evaluate, save, and decide when to stop."""

import math
import threading
import time
from dataclasses import dataclass
from functools import partial

from flappy import architecture
from flappy.algorithms import Algorithm
from flappy.backend import Array
from flappy.errors import FlappyError, note
from flappy.recipe import Recipe
from flappy.runs import state
from flappy.runs.advice import advice
from flappy.runs.callbacks import Callbacks
from flappy.runs.checkpoints import Checkpoint, Progress
from flappy.runs.evaluation import VALIDATION_SEED, evaluate
from flappy.runs.log import Log
from flappy.runs.run import Run
from flappy.tasks.batch import Batch, Player
from flappy.tasks.scores import Returns
from flappy.tasks.task import Candidate, Task
from flappy.viz import plots
from flappy.viz.progress import ProgressBar

SAVE_SECONDS = 30
EXIT_SECONDS = 2.0  # left for the last save, the plot and leaving


@dataclass
class Limits:
    """Where this call ends: at whichever comes first."""

    step: float = math.inf
    episodes: float = math.inf
    deadline: float = math.inf  # on the monotonic clock
    set_length: bool = False  # not even a flawless agent ends it sooner


class _StoppingError(Exception):
    """An evaluation was dropped because training is stopping."""


class Trainer:
    """The `Loop` that algorithms report to. `stop` and `abandon` may be called from any thread."""

    def __init__(
        self,
        run: Run,
        recipe: Recipe,
        algorithm: Algorithm,
        log: Log,
        progress: Progress,
        limits: Limits,
        began: float,
        callbacks: Callbacks,
    ) -> None:
        self.run = run
        self.recipe = recipe
        self.algorithm = algorithm
        self.log = log
        self.progress = progress
        self.limits = limits
        self.evaluation: Returns | None = None  # the latest
        self.stopping = False
        self._callbacks = callbacks
        self._architecture = architecture.describe(algorithm.policy.net)
        self._clock_zero = began - progress.seconds
        self._first = progress.step, progress.episodes, time.monotonic()
        self._has_learned = self._unsaved = self._abandoned = False
        self._saving = threading.Lock()
        self._saved_at = time.monotonic()
        self._evaluation_seconds = 0.0
        self._closed_pipe: BrokenPipeError | None = None

    def train(self) -> None:
        """Train until a limit or a stop, and save however it ends."""
        progress, whole = self.progress, False
        self._bar = ProgressBar(self.run.name, progress.step)
        try:
            self._callbacks.begin()
            if progress.evaluation_due:
                self._evaluate()
            if progress.step < self.limits.step and not self._flawless:
                self.algorithm.train(self)
            if self._has_learned and progress.score is None and not self.stopping:
                self._evaluate()
            whole = True
        finally:
            try:
                self._save(last=True, whole=whole)
            finally:
                self._bar.close()
        self._callbacks.end()
        if self._closed_pipe:
            raise self._closed_pipe
        self._advise()

    def stop(self) -> None:
        self.stopping = True

    def abandon(self) -> bool:
        """Give up all saving if nothing has been learned yet, and say whether that is so."""
        with self._saving:
            self._abandoned = not self._has_learned
            return self._abandoned

    def interrupted(self) -> bool:
        self._save_if_due()
        # No limit ends a call that has not trained yet.
        return self.stopping or (self._has_learned and not self._has_time_for(evaluations=1))

    def round_done(self, loss: float | None) -> bool:
        progress, algorithm, every = self.progress, self.algorithm, self.recipe.run.eval_every
        if progress.step < 2 * every:  # an agent changes fastest at first
            every = max(every // 4, 1)
        self._require_finite("the loss", loss or 0)
        crossed = algorithm.step // every > progress.step // every
        progress.step, progress.score, progress.older_game = algorithm.step, None, False
        progress.seconds = round(time.monotonic() - self._clock_zero, 2)
        self._unsaved = True
        self.log.count(algorithm.batch.finished, loss)
        algorithm.batch.finished.clear()
        if self.log.due:
            self.log.add(algorithm.schedules())
        if loss is not None:
            self._has_learned = True
            self._callbacks.round_done({"step": progress.step, "loss": loss})
        done = self._share_done()
        self._show(done)
        # An evaluation just before the last one would only take time from training.
        if loss is not None and (done >= 1 or (crossed and self._has_time_for(evaluations=3))):
            self._evaluate()
        finished = self._callbacks.want_to_stop or (self._has_learned and done >= 1)
        return not (self.interrupted() or finished or self._flawless)

    def excuse(self, seconds: float, why: str) -> None:
        self.limits.deadline += seconds
        if why:
            self._bar.say(why)

    def first_returns(self, returns: Array) -> None:
        plots.plot_returns(returns, self.run.returns_path)

    @property
    def _flawless(self) -> bool:
        return self.evaluation is not None and self.evaluation.flawless

    def _has_time_for(self, evaluations: int) -> bool:
        needed = evaluations * self._evaluation_seconds + EXIT_SECONDS
        return time.monotonic() + needed <= self.limits.deadline

    def _show(self, done: float) -> None:
        epsilon = self.algorithm.schedules().get("epsilon")
        try:
            self._bar.show(done, self.progress.step, epsilon, self.progress.running_reward)
        except BrokenPipeError as error:
            self._closed_pipe, self.stopping = error, True

    def _share_done(self) -> float:
        now = self.progress.step, self.progress.episodes, time.monotonic()
        ends = self.limits.step, self.limits.episodes, self.limits.deadline
        spans = zip(self._first, now, ends, strict=True)
        return max((at - start) / max(end - start, 1e-9) for start, at, end in spans)

    def _heed(self) -> None:
        """What an evaluation must not hold up."""
        if self.stopping:
            raise _StoppingError
        self._save_if_due()

    def _score(self, player: Player, episodes: int, task: Task | None = None) -> Returns:
        def heeding(batch: Batch) -> Array:
            self._heed()
            return player(batch)

        task = task or self.recipe.task.for_scoring()
        return evaluate(heeding, task, self.algorithm.spaces, episodes, VALIDATION_SEED)

    def _evaluate(self) -> None:
        progress, began = self.progress, time.monotonic()
        progress.evaluation_due = True
        policy = self.algorithm.policy
        play = partial(self._score, policy.play, self.recipe.run.eval_episodes)
        candidate = Candidate(play, policy, self._heed, may_end=not self.limits.set_length)
        try:
            result = self.recipe.task.validate(candidate)
        except _StoppingError:
            return
        self._require_finite("the evaluation's return", result.rank)
        self._evaluation_seconds = time.monotonic() - began
        self.evaluation, progress.score = result, result.rank
        progress.evaluation_due, progress.older_game, self._unsaved = False, False, True
        self.log.add(self.algorithm.schedules() | result.metrics())
        self._save()
        self._callbacks.evaluated(result.metrics() | {"eval_score": result.rank})
        self._bar.say(f"step {progress.step:,}: {result}")

    def _advise(self) -> None:
        if self.evaluation and not self.stopping:
            try:
                policy, running = self.algorithm.policy, self.progress.running_reward
                words = advice(policy, self.evaluation, running, self._score)
            except _StoppingError:
                return
            if words:
                note(words)

    def _save_if_due(self) -> None:
        if self._unsaved and time.monotonic() > self._saved_at + SAVE_SECONDS:
            self._save()

    def _save(self, last: bool = False, whole: bool = False) -> None:
        """The `whole` state is large, so it is written only when a call ends in good order."""
        progress, algorithm = self.progress, self.algorithm
        with self._saving:
            # Stopped before it had learned, a call leaves the run as it found it.
            if self._abandoned or (last and not self._has_learned) or not (self._unsaved or whole):
                return
            progress.seconds = round(time.monotonic() - self._clock_zero, 2)
            progress.reward_scale = algorithm.reward_scale.size
            arrays = {group: [v.numpy() for v in vs] for group, vs in algorithm.variables().items()}
            checkpoint = Checkpoint(
                self.recipe.as_dict(), algorithm.spaces, progress, arrays, self._architecture
            )
            if not checkpoint.finite:
                raise self._diverged("the weights stopped being finite")
            if last:
                self.log.add(algorithm.schedules())
            self.run.save(checkpoint)
            self.log.save()
            self._unsaved, self._saved_at = False, time.monotonic()
            if whole:
                self._save_state(checkpoint)

    def _save_state(self, checkpoint: Checkpoint) -> None:
        both = {"algorithm": self.algorithm.state(), "batch": self.algorithm.batch.state()}
        try:
            state.write(self.run.state_path, checkpoint, both)
        except FlappyError as error:
            note(f"{error}; the checkpoint is safe, and resuming will refill what this held")

    def _require_finite(self, what: str, value: float) -> None:
        if not math.isfinite(value):
            raise self._diverged(f"{what} became {value}")

    def _diverged(self, what: str) -> FlappyError:
        self._unsaved = False
        return FlappyError(
            f"{what} at step {self.progress.step:,}, so nothing more was saved;"
            " try a lower --learning-rate"
        )
