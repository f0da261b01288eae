"""Running the real command line, and scoring what it leaves on courses it has never seen."""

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

from flappy.arena import Player
from flappy.runs.evaluation import Evaluation, evaluate
from flappy.settings import Settings

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results"
SEEDS = (101, 102, 103, 104, 105)  # tuning used only seeds below 100
TEST_SEED = 1_000_000
MILESTONES = (10, 100, 1000)  # pipes per death
EVIDENCE = 20  # a figure needs this many times as many pipes behind it

Figures = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    folder: Path
    peer_python: str

    def start(self, *words: object, **options: Any) -> "subprocess.Popen[str]":
        line = [sys.executable, str(ROOT / "main.py"), *map(str, words)]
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
        flappy = (
            {"pipes": sum(report["scores"]), "deaths": report["deaths"]} if "gap" in report else {}
        )
        kinds = {"kinds": report["kinds"]} if "kinds" in report else {}
        return {"step": report["step"], "mean": round(report["mean"], 1)} | flappy | kinds

    def train_and_score(
        self, cases: Mapping[str, str], score: str, seeds: Iterable[int] = SEEDS, at_once: int = 1
    ) -> Figures:
        """Train every case on every seed, `at_once` at a time, and only then score them."""
        runs = {f"{name}-seed{n}": f"{cases[name]} --seed {n}" for name in cases for n in seeds}
        with ThreadPoolExecutor(at_once) as pool:
            costs = list(pool.map(lambda r: self.run("train", "--run", r, *runs[r].split()), runs))
        scores = in_pairs(lambda run: self.score("--run", run, *score.split()), runs)
        return {run: cost | got for run, cost, got in zip(runs, costs, scores, strict=True)}

    def call(self, module: str, *words: object, peer: bool = False) -> Figures:
        """Run one of our scripts in a new process, and return the JSON on its last line."""
        line = [self.peer_python if peer else sys.executable, "-m", f"benchmarks.{module}"]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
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


def proven(result: Evaluation) -> float:
    """Pipes per death, as far as the pipes flown can vouch for it."""
    return sum(result.scores) / max(result.deaths, EVIDENCE)


def milestones(snapshots: Iterable[tuple[float, Player]], settings: Settings) -> Figures:
    """The time of the first snapshot to reach each milestone on held-out courses, or None."""
    reached: dict[int, float | None] = dict.fromkeys(MILESTONES)
    curve = []
    for seconds, player in snapshots:
        best = 0.0
        for goal in MILESTONES:  # a longer test only for those that pass the shorter
            best = proven(evaluate(player, settings, 256, max(goal // 10, 10), TEST_SEED))
            if best < goal:
                break
        for goal in MILESTONES:  # the longest test has the last word
            if best >= goal:
                reached[goal] = reached[goal] or round(seconds, 1)
        curve.append((round(seconds, 1), round(best, 1)))
        if all(reached.values()):
            break
    return {"seconds_to": reached, "curve": curve}
