"""Running the real command line, and scoring what it leaves on courses it has never seen."""

import dataclasses
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from flappy import metrics
from flappy.viz import plots

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results"
TEST_SEED = 1_000_000

Figures = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    folder: Path
    seeds: list[int]
    peer_python: str
    tree: Path = ROOT  # the checkout whose code runs
    earlier: Path | None = None  # a checkout of the last release, to compare with

    def before(self) -> "Bench":
        """The same bench for the last release, in a folder of its own."""
        if not self.earlier:
            raise SystemExit("this benchmark needs --earlier CHECKOUT")
        (self.folder / "earlier").mkdir(exist_ok=True)
        return dataclasses.replace(self, folder=self.folder / "earlier", tree=self.earlier)

    def start(self, *words: object, **options: Any) -> "subprocess.Popen[str]":
        line = [sys.executable, str(self.tree / "main.py"), *map(str, words)]
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(line, cwd=self.folder, text=True, **quiet | options)

    def run(self, *words: object) -> Figures:
        """Run a command to its end. Return its wall-clock seconds and its peak memory."""
        began, process, peak = time.monotonic(), self.start(*words), 0
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, watched.memory_info().rss)
            time.sleep(0.05)
        if process.returncode:
            raise RuntimeError(f"{words} ended with status {process.returncode}")
        return {"seconds": round(time.monotonic() - began, 2), "peak_gb": round(peak / 1e9, 2)}

    def score(self, *words: object) -> Figures:
        process = self.start("eval", "--json", "--seed", TEST_SEED, *words, stdout=subprocess.PIPE)
        report = json.loads(process.communicate()[0])
        figures = {"step": report["step"], "mean": round(report["mean"], 2)}
        if "gap" in report:
            figures |= {"gates": sum(report["scores"]), "deaths": report["deaths"]}
        kept = "pickups", "pickups_offered", "exact_pipes_per_death", "immortal", "states"
        return figures | {name: report[name] for name in kept if name in report}

    def train_and_score(self, cases: Mapping[str, str], score: str, at_once: int = 1) -> Figures:
        """Train every case on every seed, `at_once` at a time, and only then score them."""
        runs = {
            f"{name}-seed{n}": f"{cases[name]} --seed {n}" for name in cases for n in self.seeds
        }
        with ThreadPoolExecutor(at_once) as pool:
            costs = list(pool.map(lambda r: self.run("train", "--run", r, *runs[r].split()), runs))
        scores = in_pairs(lambda run: self.score("--run", run, *score.split()), runs)
        return {run: cost | got for run, cost, got in zip(runs, costs, scores, strict=True)}

    def call(self, module: str, *words: object, peer: bool = False) -> Figures:
        """Run one of our scripts in a new process, and return the JSON on its last line."""
        line = [self.peer_python if peer else sys.executable, "-m", f"benchmarks.{module}"]
        env = os.environ | {"PYTHONPATH": str(self.tree)}
        out = subprocess.check_output(
            [*line, *map(str, words)], cwd=self.folder, env=env, text=True
        )
        print(module, *words, out, end="", flush=True)
        return dict(json.loads(out.splitlines()[-1]))


def in_pairs(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """For work that is not timed."""
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))


def process_age() -> float:
    return time.time() - float(psutil.Process().create_time())


def seconds_to(metrics_file: Path, goal: float) -> float | None:
    """When a run's own evaluation first reached `goal`."""
    rows = metrics.read(metrics_file)
    column = "eval_return" if any(row["eval_return"] for row in rows) else "eval_pipes_per_death"
    seconds, scores = plots.curve(rows, "seconds", column)
    return next(
        (float(at) for at, score in zip(seconds, scores, strict=True) if score >= goal), None
    )
