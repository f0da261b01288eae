"""Being interrupted, being killed, and running for a long time."""

import random
import signal
import time
from collections.abc import Callable

import numpy as np

from benchmarks.harness import Bench, Figures, in_pairs
from flappy import metrics
from flappy.algorithms import ALGORITHMS
from flappy.runs.run import Run

KILLS = 12


def _step(run: Run) -> int:
    saved = run.newest()
    return saved.checkpoint.progress.step if saved else 0


def _wait_for(condition: Callable[[], object], pause: float = 0.05) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the trainer made no progress")
        time.sleep(pause)


def resuming(bench: Bench) -> Figures:
    """Ctrl-C with replay full, then the same command, against a run that was left alone."""
    words = "train", "--seed", bench.seeds[0], "--total-steps", 700_000
    broken, whole = (Run(bench.folder / "models", name) for name in ("broken", "whole"))
    unbroken = bench.run(*words, "--run", "whole")
    process = bench.start(*words, "--run", "broken")
    _wait_for(lambda: _step(broken) >= 600_000, pause=0.5)
    began = time.monotonic()
    process.send_signal(signal.SIGINT)
    figures: Figures = {"status": process.wait(), "stopped_at": _step(broken)}
    figures["seconds_to_exit"] = round(time.monotonic() - began, 2)
    figures["state_mb"] = round(broken.state_path.stat().st_size / 1e6, 1)
    bench.run(*words, "--run", "broken")
    ends = [saved.checkpoint.arrays["net"] for run in (broken, whole) if (saved := run.newest())]
    return figures | {"unbroken": unbroken, "same_weights": all(map(np.array_equal, *ends))}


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
