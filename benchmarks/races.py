"""Our defaults and then Stable-Baselines3, one after the other, each with both cores."""

import json

from benchmarks.harness import Bench, Figures, seconds_to
from benchmarks.learning import SCORE
from benchmarks.other_games import STEADY_PONG

# Our options, our minutes, how many times as long the peer gets, and how ours is scored.
PICTURES = {
    "threshold": ("--network general --steep 0", 0.4, 10, SCORE),
    "pong": (STEADY_PONG, 1, 10, "--episodes 10"),
    "breakout": ("--env MinAtar/Breakout-v1", 1, 2, "--episodes 50"),
}
GOALS = {"CartPole-v1": 475, "Acrobot-v1": -100, "Pendulum-v1": -250}
VECTOR_SECONDS = 120


def pictures(bench: Bench) -> Figures:
    """If the peer scores less in several times our time, it is at least that far behind."""
    figures = {}
    for task, (words, minutes, times, score) in PICTURES.items():
        ours = bench.train_and_score({task: f"{words} --minutes {minutes}"}, score)
        for seed, (run, own) in zip(bench.seeds, ours.items(), strict=True):
            seconds = round(times * own["seconds"])
            theirs = bench.call("peers", task, json.dumps([seed, seconds]), peer=True)
            figures[run] = {"ours": own, "peer": {"seconds": seconds} | theirs}
    return figures


def vectors(bench: Bench) -> Figures:
    """Seconds to a goal, or None if it was not reached."""
    figures = {}
    for env, goal in GOALS.items():
        for seed in bench.seeds:
            run, asked = f"{env}-seed{seed}", json.dumps([env, goal, seed, VECTOR_SECONDS])
            bench.run("train", "--env", env, "--seed", seed, "--run", run)
            ours = seconds_to(bench.folder / "models" / f"{run}.csv", goal)
            theirs = bench.call("peers", "vector", asked, peer=True)
            figures[run] = {"ours": {"seconds": ours}, "peer": theirs}
    return figures
