"""One run of a sweep, in a process of its own so that its failure is its own."""

import dataclasses
import hashlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from flappy import metrics
from flappy.recipe import resolve
from flappy.runs import selection, training
from flappy.runs.run import Run, safe_name

TEST_SEED = 2**31  # every run of every sweep is scored on the courses from this seed on
# The child finds modules exactly as this process does, whether or not flappy is installed.
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]);"
    " import flappy.cli.worker; flappy.cli.worker.main(*json.loads(sys.argv[2]))"
)

Result = dict[str, Any]  # an evaluation's report, or {"error": cause}


@dataclass(frozen=True)
class Job:
    label: str  # the varied settings, shared by all seeds
    given: dict[str, Any]
    steps: int | None
    minutes: float | None
    episodes: int | None
    max_score: int | None
    pace: list[float] = field(default_factory=list)  # it stops if an evaluation falls behind these

    @cached_property
    def name(self) -> str:
        """The run's name. The digest keeps it apart from runs that differ in anything at all."""
        settings = resolve(self.given | {"seed": 0}).as_dict()
        whole = dataclasses.asdict(self) | {"given": settings, "pace": None}
        digest = hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()[:6]
        return f"{safe_name(self.label)[:50]}.{digest},seed={self.given['seed']}"


def run_here(job: Job, models: Path, cancelled: threading.Event | None = None) -> Result:
    """Run `job` in a child process, which saves and stops if cancelled or if this process dies."""
    cancelled = cancelled or threading.Event()
    with tempfile.TemporaryDirectory() as scratch:
        # The answer has a file of its own, since libraries and environments print what they like.
        answer, log = Path(scratch, "answer.json"), Path(scratch, "log.txt")
        order = json.dumps([dataclasses.asdict(job), str(models), str(answer), os.getpid()])
        command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path), order]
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


def train_and_score(job: Job, models: Path) -> Result:
    """An interrupted run gets only what it has not had yet."""
    behind = False

    def keep_pace(rows: list[metrics.Row]) -> bool:
        nonlocal behind
        curve = _best_so_far(rows)
        # The first evaluation says little, and after the last there is nothing to save.
        behind = 1 < len(curve) < len(job.pace) and curve[-1] < job.pace[len(curve) - 1]
        return not behind

    limits: dict[str, Any] = {"steps": job.steps, "minutes": job.minutes, "in_all": True}
    trained = training.train(job.given, models, job.name, **limits, go_on=keep_pace)
    playing = {name: job.given[name] for name in job.given.keys() & selection.PLAYING_OPTIONS}
    agent = selection.agent(playing | {"seed": TEST_SEED}, models, job.name)
    evaluation = agent.evaluate(1 if behind else job.episodes, job.max_score)
    Run(models, job.name).state_path.unlink(missing_ok=True)  # a thousand would fill the disk
    curve = _best_so_far(metrics.read(trained.metrics))
    return agent.report(evaluation) | {"rank": evaluation.rank, "curve": curve, "behind": behind}


def _best_so_far(rows: list[metrics.Row]) -> list[float]:
    scores = (row[name] for row in rows for name in ("eval_return", "eval_pipes_per_death"))
    return list(itertools.accumulate((float(s) for s in scores if s is not None), max))
