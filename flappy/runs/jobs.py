"""One run of a sweep, in a process of its own so that its failure is its own."""

import dataclasses
import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from flappy.errors import FlappyError
from flappy.runs import choice, training
from flappy.runs.run import Run, safe_name
from flappy.settings import resolve

TEST_SEED = 2**31  # every run of every sweep is scored on the courses from this seed on

Result = dict[str, Any]  # an evaluation's report, or {"error": cause}


@dataclass(frozen=True)
class Job:
    label: str  # the varied settings, shared by all seeds
    given: dict[str, Any]
    steps: int | None
    minutes: float | None
    episodes: int | None
    max_score: int | None

    @property
    def name(self) -> str:
        """The run's name. The digest keeps it apart from runs that differ in anything at all."""
        settings = dataclasses.asdict(resolve(self.given | {"seed": 0}))
        whole = dataclasses.asdict(self) | {"given": settings}
        digest = hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()[:6]
        return f"{safe_name(self.label)[:50]}.{digest},seed={self.given['seed']}"


def run_here(job: Job, models: Path, cancelled: threading.Event | None = None) -> Result:
    """Run `job` in a child process, which saves and stops if cancelled or if this process dies."""
    cancelled = cancelled or threading.Event()
    with tempfile.TemporaryDirectory() as scratch:
        # The answer has a file of its own, since libraries and environments print what they like.
        answer, log = Path(scratch, "answer.json"), Path(scratch, "log.txt")
        order = json.dumps([dataclasses.asdict(job), str(models), str(answer), os.getpid()])
        command = [sys.executable, "-m", "flappy.runs.jobs", order]
        with log.open("wb") as output:
            child = subprocess.Popen(command, stdout=output, stderr=output)
        while child.poll() is None:
            if cancelled.wait(0.1):
                child.terminate()
                child.wait()
        if child.returncode:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            return {"error": f"{last_line} (exit status {child.returncode})"}
        return dict(json.loads(answer.read_bytes()))


def run_elsewhere(job: Job) -> tuple[Result, bytes, bytes]:
    """Run `job` on a cluster's worker. Return its result, its metrics and its best checkpoint."""
    with tempfile.TemporaryDirectory() as scratch:
        result = run_here(job, Path(scratch))
        if "error" in result:
            return result, b"", b""
        metrics = Run(Path(scratch), job.name).metrics_path
        return result, metrics.read_bytes(), Path(result["model"]).read_bytes()


def _train_and_score(job: Job, models: Path) -> Result:
    saved = Run(models, job.name).newest()
    step, seconds = (
        (saved.checkpoint.progress.step, saved.checkpoint.progress.seconds) if saved else (0, 0)
    )
    settings = resolve(job.given)
    # An interrupted run gets only what it has not had yet.
    steps = job.steps and job.steps - step
    minutes = job.minutes and job.minutes - seconds / 60
    if steps is None and minutes is None:
        episodes = saved.checkpoint.progress.episodes if saved else 0
        unfinished = step < settings.total_steps and not 0 < settings.total_episodes <= episodes
    else:
        unfinished = (steps is None or steps > 0) and (minutes is None or minutes >= 0.01)
    if unfinished:
        training.train(job.given, models, job.name, steps=steps, minutes=minutes)
    agent = choice.contestant({"env": settings.env, "seed": TEST_SEED}, models, job.name)
    return agent.report(agent.evaluate(job.episodes, job.max_score))


def _stop_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    signal.raise_signal(signal.SIGTERM)


def _main(job: dict[str, Any], models: str, answer: str, parent: int) -> None:
    threading.Thread(target=_stop_with, args=[parent], daemon=True).start()
    try:
        result = _train_and_score(Job(**job), Path(models))
    except FlappyError as error:
        result = {"error": str(error)}
    Path(answer).write_text(json.dumps(result))


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
    os._exit(0)  # unloading TensorFlow takes a second
