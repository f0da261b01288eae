"""The desktop and the experimenter's tools. `desktop` needs a display; Xvfb will do."""

import json
import statistics
import subprocess
import time
from typing import Any

import numpy as np

import flappy
from benchmarks.harness import Bench, Figures, process_age
from flappy import metrics
from flappy.paths import PRETRAINED
from flappy.runs import selection
from flappy.viz import plots


def desktop(bench: Bench) -> Figures:
    began, process = time.monotonic(), bench.start("play", "--level", "abyss")
    subprocess.run(
        ["xdotool", "search", "--sync", "--onlyvisible", "--class", "."],
        capture_output=True,
        check=True,
    )
    figures: Figures = {"seconds_until_play_opens": round(time.monotonic() - began, 2)}
    process.terminate()
    process.wait()
    for name, words in (("plain", []), ("render", ["--render"])):
        bench.run("train", "--steps", 200_000, "--eval-every", 1e9, "--run", name, *words)
        rows = metrics.read(bench.folder / "models" / f"{name}.csv")
        steps, seconds = plots.curve([row for row in rows if row["loss"]][1:-1], "step", "seconds")
        figures[f"frames_per_second_{name}"] = round(np.ptp(steps) / np.ptp(seconds))
    return figures | bench.call("tools")


def _window_rates() -> Figures:
    from flappy.viz.view import AgentView
    from flappy.viz.window import Window

    class Timed(Window):
        def frame(self) -> bool:
            stamps.append(process_age())
            return len(stamps) < 160 and super().frame()

    agent, figures = selection.agent({"level": "abyss"}, PRETRAINED), {}
    for overlay in (False, True):
        stamps: list[float] = []
        Timed(AgentView(*agent.playing), overlay).run()
        figures[f"fps_overlay_{overlay}".lower()] = round(1 / float(np.diff(stamps[10:]).mean()), 1)
    began = time.monotonic()
    flappy.record("a.mp4", PRETRAINED / "pixels.h5", seconds=20)
    return figures | {"flappy.record, 20 s of MP4": round(time.monotonic() - began, 2)}


def tools(bench: Bench) -> Figures:
    random = np.random.default_rng(0)
    for run in range(20):  # as many rows as a default run has
        rows: list[Any] = [
            {"step": 20_000 * row, "seconds": row, "episodes": row}
            | {name: random.random() for name in metrics.COLUMNS[3:8]}
            for row in range(300)
        ]
        metrics.write(bench.folder / "runs" / f"variant{run // 5}-seed{run}.csv", rows)
    figures: Figures = {
        "--help": statistics.median(_seconds(bench, "--help") for _ in range(5)),
        "plot, 20 runs": _seconds(bench, "plot", "runs"),
    }
    for line in ("record a.mp4 --seconds 20", "eval --exact", "eval --episodes 1 --max-score 1"):
        figures[line] = bench.run(*line.split())
    figures["the same eval, earlier"] = bench.before().run(
        "eval", "--episodes", 1, "--max-score", 1
    )
    return figures


def _seconds(bench: Bench, *words: object) -> float:
    began = time.monotonic()
    bench.start(*words).wait()
    return round(time.monotonic() - began, 2)


if __name__ == "__main__":
    print(json.dumps(_window_rates()))
