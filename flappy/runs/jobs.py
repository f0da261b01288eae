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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flappy.errors import FlappyError, note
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
    """Run `job` in a child process. The child stops and saves once its stdin closes."""
    command = [
        sys.executable,
        "-m",
        "flappy.runs.jobs",
        json.dumps(dataclasses.asdict(job)),
        str(models),
    ]
    with tempfile.TemporaryFile("w+", errors="replace") as log, tempfile.TemporaryFile("w+") as out:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=log) as child:
            while child.poll() is None and not (cancelled or threading.Event()).wait(0.1):
                pass
        log.seek(0)
        out.seek(0)
        if child.returncode:
            last_words = log.read().strip().splitlines()[-1:]
            return {"error": " ".join([*last_words, f"(exit status {child.returncode})"])}
        return dict(json.loads(out.read().splitlines()[-1]))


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


def _stop_when_orphaned() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    try:
        print(json.dumps(_train_and_score(Job(**json.loads(sys.argv[1])), Path(sys.argv[2]))))
    except FlappyError as error:
        note(str(error))
        sys.exit(2)
