"""Being interrupted, being killed, and running for a long time."""

import random
import signal
import time
from collections.abc import Callable

import numpy as np
import psutil

from benchmarks.harness import Bench, Figures, in_pairs
from flappy import metrics
from flappy.runs.run import Run
from flappy.settings import ALGORITHMS
from flappy.show import plots

KILLS = 50
SOAK = (  # it also makes the shipped pixel model
    "--seed 1 --minutes 30 --total-steps 22e6 --learning-rate 0.003 --final-learning-rate 2e-5"
    " --average-rate 0.005 --eval-every 1e6 --eval-episodes 512 --eval-max-score 60"
)


def _step(run: Run) -> int:
    saved = run.newest()
    return saved.checkpoint.progress.step if saved else 0


def _wait_for(condition: Callable[[], object], pause: float = 0.05) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the trainer made no progress")
        time.sleep(pause)


def signals(bench: Bench) -> Figures:
    """Ctrl-C in a default run, then the same command."""
    run, process = Run(bench.folder / "models", "flappy-dqn"), bench.start("train", "--seed", 101)
    time.sleep(50)
    began = time.monotonic()
    process.send_signal(signal.SIGINT)
    figures: Figures = {
        "status": process.wait(),
        "seconds_to_exit": round(time.monotonic() - began, 2),
    }
    for name in ("interrupted", "resumed"):
        if name == "resumed":
            bench.run("train", "--steps", 200_000)
        newest = run.checkpoint_path(_step(run))
        figures[name] = bench.score("--model", newest, "--episodes", 128, "--max-score", 50)
        figures[name]["epsilon"] = metrics.read(run.metrics_path)[-1]["epsilon"]
    return figures


def kills(bench: Bench) -> Figures:
    """SIGKILL at random moments in runs that save all the time, half of them aimed at a save."""

    def torment(case: tuple[int, str]) -> Figures:
        number, algo = case
        run, luck = Run(bench.folder / str(number), algo), random.Random(number)
        words = ["train", "--env", "CartPole-v1", "--algo", algo, "--run", algo]
        words += ["--models", str(run.models), "--eval-every", "1", "--eval-episodes", "1"]
        mid_save = damaged = bad_rows = 0
        for kill in range(len(range(number, KILLS, 4))):
            before, process = _step(run), bench.start(*words, "--minutes", 5)
            _wait_for(lambda: _step(run) > before)  # noqa: B023
            time.sleep(luck.random())
            if kill % 2:
                _wait_for(lambda: any(run.models.glob(".partial-*")), pause=0.0002)
            process.kill()
            process.wait()
            mid_save += any(run.models.glob(".partial-*"))
            run.best()
            damaged += len(run.damage)
            steps = [row["step"] for row in metrics.read(run.metrics_path)]
            bad_rows += len(steps) - len(set(steps))
        bench.run(*words, "--steps", 1)
        stray = len(list(run.models.glob(".partial-*")))
        return {"mid_save": mid_save, "damaged": damaged, "doubled_rows": bad_rows, "stray": stray}

    counts = in_pairs(torment, enumerate([*ALGORITHMS, "dqn"]))
    return {"kills": KILLS} | {name: sum(c[name] for c in counts) for name in counts[0]}


def soak(bench: Bench) -> Figures:
    run, process = Run(bench.folder / "models", "flappy-dqn"), bench.start("train", *SOAK.split())
    watched, samples = psutil.Process(process.pid), []
    for minute in range(1, 30, 2):
        time.sleep(watched.create_time() + 60 * minute - time.time())
        best = run.best()
        samples.append(
            {
                "minute": minute,
                "step": _step(run),
                "memory_gb": round(watched.memory_info().rss / 1e9, 3),
                "disk_mb": round(sum(f.stat().st_size for f in run.models.glob("[!.]*")) / 1e6, 2),
                "best_score": best and best.checkpoint.progress.score,
            }
        )
    process.wait()
    steps, seconds = plots.curve(metrics.read(run.metrics_path), "step", "seconds")
    rates = np.diff(steps) / np.diff(seconds)
    by_minute = [round(np.median(rates[seconds[1:] // 60 == minute])) for minute in range(30)]
    return {"samples": samples, "median_frames_per_second_by_minute": by_minute}
