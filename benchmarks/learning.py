"""How good a Gloamdeep agent gets, and how soon."""

from benchmarks.harness import Bench, Figures, seconds_to

SCORE = "--episodes 128 --max-score 60"


def _with_times(bench: Bench, runs: Figures) -> Figures:
    for name, figures in runs.items():
        log = bench.folder / "models" / f"{name}.csv"
        figures["seconds_to"] = {goal: seconds_to(log, goal) for goal in (100, 1000)}
    return runs


def default(bench: Bench) -> Figures:
    return _with_times(bench, bench.train_and_score({"run": ""}, "--exact"))


def general(bench: Bench) -> Figures:
    """The network that knows no game, on `threshold`."""
    return bench.train_and_score({"run": "--network general --minutes 1"}, SCORE)


def levels(bench: Bench) -> Figures:
    cases = {level: f"--level {level} --minutes 1.5" for level in ("tide", "vents")}
    return _with_times(bench, bench.train_and_score(cases, SCORE, at_once=2))


def pickups(bench: Bench) -> Figures:
    cases = {"spores": "--level spores", "abyss": "--level abyss --total-steps 2e6"}
    return bench.train_and_score(cases, SCORE)


def gradients(bench: Bench) -> Figures:
    cases = {algo: f"--algo {algo} --minutes 1" for algo in ("ppo", "reinforce")}
    return bench.train_and_score(cases, SCORE, at_once=2)


def ablation(bench: Bench) -> Figures:
    """The lab's, as its page has it."""
    cases = {f"gamma={g}": f"--env flappy-state --steps 250000 --gamma {g}" for g in (0.3, 0.99)}
    return bench.train_and_score(cases, SCORE, at_once=2)
