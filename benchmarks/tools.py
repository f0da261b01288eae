"""The desktop and the experimenter's tools. `desktop` needs a display; Xvfb will do."""

import json
import statistics
import subprocess
import time
from typing import Any

import numpy as np
import psutil

from benchmarks.harness import SEEDS, Bench, Figures, process_age
from flappy import metrics
from flappy.paths import PRETRAINED
from flappy.runs import choice
from flappy.show import plots


def desktop(bench: Bench) -> Figures:
    began, process = time.monotonic(), bench.start("play")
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
    from flappy.show.stage import AgentStage
    from flappy.show.window import Window

    class Timed(Window):
        def frame(self) -> bool:
            stamps.append(process_age())
            return len(stamps) < 160 and super().frame()

    agent, figures = choice.contestant({}, PRETRAINED), {}
    for overlay in (False, True):
        stamps: list[float] = []
        Timed(AgentStage(agent.settings, 0, agent.player, agent.policy), overlay).run()
        figures[f"fps_overlay_{overlay}".lower()] = round(1 / float(np.diff(stamps[10:]).mean()), 1)
    return figures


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
    clips = ["a.gif --seconds 20", "a.webm --seconds 20", "a.mp4 --seconds 20"]
    for clip in [*clips, "a.mp4 --seconds 100", "a.mp4 --seconds 30 --overlay"]:
        figures[f"record {clip}"] = bench.run("record", *clip.split())
    return figures


def _seconds(bench: Bench, *words: object) -> float:
    began = time.monotonic()
    bench.start(*words).wait()
    return round(time.monotonic() - began, 2)


def sweep(bench: Bench) -> Figures:
    words = ["sweep", "--env", "CartPole-v1", "--steps", 40_000, "--seeds", *SEEDS[:4]]
    two = bench.run(*words, "--workers", 2, "--models", "two")["seconds"]
    us = psutil.Process()
    cores = us.cpu_affinity()
    us.cpu_affinity(cores[:1])
    one = bench.run(*words, "--workers", 1, "--models", "one")["seconds"]
    us.cpu_affinity(cores)
    scores = [
        [run["scores"] for run in json.loads(path.read_text())[0]["results"].values()]
        for path in bench.folder.glob("*/results.json")
    ]
    return {"two_workers": two, "one_worker_one_core": one, "same_scores": scores[0] == scores[1]}


if __name__ == "__main__":
    print(json.dumps(_window_rates()))
