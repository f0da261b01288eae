"""How good a Gloamdeep agent gets, and how soon."""

from benchmarks.harness import Bench, Figures, seconds_to
from flappy.game import LEVELS

SCORE = "--episodes 128 --max-score 60"
PEER_SECONDS = 180


def _with_times(bench: Bench, runs: Figures) -> Figures:
    for name, figures in runs.items():
        log = bench.folder / "models" / f"{name}.csv"
        figures["seconds_to"] = {goal: seconds_to(log, goal) for goal in (100, 1000)}
    return runs


def default(bench: Bench) -> Figures:
    """The default `train`, scored exactly, and the last release's first 1,200,000 frames."""
    ours = _with_times(bench, bench.train_and_score({"run": ""}, "--exact"))
    before = bench.before()
    earlier = {
        f"run-seed{n}": before.run("train", "--run", f"run-seed{n}", "--seed", n, "--steps", 1.2e6)
        for n in bench.seeds
    }
    return {"ours": ours, "earlier": _with_times(before, earlier)}


def levels(bench: Bench) -> Figures:
    cases = {level: f"--level {level}" for level in LEVELS if level != "threshold"}
    cases["abyss"] += " --total-steps 2e6"
    return _with_times(bench, bench.train_and_score(cases, SCORE))


def general(bench: Bench) -> Figures:
    return _with_times(
        bench, bench.train_and_score({"run": "--network general --minutes 1"}, SCORE)
    )


def state(bench: Bench) -> Figures:
    return bench.train_and_score({"run": "--env flappy-state"}, "--exact")


def ablation(bench: Bench) -> Figures:
    """The lab's, as its page has it."""
    cases = {f"gamma={g}": f"--env flappy-state --steps 250000 --gamma {g}" for g in (0.3, 0.99)}
    return bench.train_and_score(cases, SCORE, at_once=2)


def peer(bench: Bench) -> Figures:
    return {str(n): bench.call("peers", n, PEER_SECONDS, peer=True) for n in bench.seeds}
