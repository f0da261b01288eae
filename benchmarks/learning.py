"""How good a Flappy agent gets, and how soon."""

import json
import sys
from pathlib import Path

from benchmarks.harness import ROOT, SEEDS, TEST_SEED, Bench, Figures, in_pairs, milestones
from flappy import metrics
from flappy.runs import choice
from flappy.runs.evaluation import evaluate
from flappy.show import plots

PEER_SECONDS = 240
ABLATION_STEPS = 400_000
ABLATIONS = {
    "default": "",
    "squared loss": "--loss squared",
    "one-step returns": "--n-step 1",
    "no target network": "--no-target-network",
    "double": "--double",
    "no dueling": "--no-dueling",
    "no death focus": "--death-focus 0",
    "no averaging": "--average-rate 1",
}


def minute(bench: Bench) -> Figures:
    return bench.train_and_score({"run": "--minutes 1"}, "--episodes 256 --max-score 100")


def state(bench: Bench) -> Figures:
    train = "--env flappy-state --minutes 1"
    return bench.train_and_score({"run": train}, "--episodes 512 --max-score 250")


def race(bench: Bench) -> Figures:
    """The default `train` against Stable-Baselines3 and the classic recipe."""
    ours = bench.train_and_score({"run": "--keep 50"}, "--episodes 512 --max-score 200")
    models = bench.folder / "models"
    times = in_pairs(lambda seed: bench.call("learning", models, f"run-seed{seed}"), SEEDS)
    ours = {seed: run | found for (seed, run), found in zip(ours.items(), times, strict=True)}
    peers = {
        algo: bench.call("peers", algo, SEEDS[0], PEER_SECONDS, peer=True)
        for algo in ("ppo", "dqn")
    }
    bench.run("train", "--preset", "classic", "--minutes", 0.6, "--run", "classic")
    learning = [row for row in metrics.read(models / "classic.csv") if row["loss"] is not None]
    steps, seconds = plots.curve(learning[1:], "step", "seconds")
    rate = (steps[-1] - steps[0]) / (seconds[-1] - seconds[0])

    logs = (metrics.read(models / f"run-seed{seed}.csv") for seed in SEEDS)
    curves = {"flappy": [plots.curve(rows, "seconds", "eval_pipes_per_death") for rows in logs]}
    for algo, peer in peers.items():
        rows: list[metrics.Row] = [{"x": x, "y": y} for x, y in peer["curve"]]
        curves[f"Stable-Baselines3 {algo.upper()}"] = [plots.curve(rows, "x", "y")]
    out = ROOT / "docs" / "race.png"
    plots.draw_curves(curves, out, "seconds from process start", "pipes per death", log=True)
    return {"ours": ours, "stable_baselines3": peers, "classic_frames_per_second": round(rate, 1)}


def shipped(bench: Bench) -> Figures:
    words = "--episodes", 512, "--max-score", 1200, "--explain"
    envs = ["flappy", "flappy-state"]
    return dict(
        zip(envs, in_pairs(lambda env: bench.score("--env", env, *words), envs), strict=True)
    )


def ablation(bench: Bench) -> Figures:
    """Limited by frames and not by time, so two can run at once."""

    def one(case: tuple[str, int]) -> Figures:
        name, seed = case
        train = f"--steps {ABLATION_STEPS} --eval-every 1e9 --seed {seed} {ABLATIONS[name]}"
        bench.run("train", "--run", f"{name} {seed}", *train.split())
        row = metrics.read(bench.folder / "models" / f"{name} {seed}.csv")[-1]
        return {"variant": name, "seed": seed} | {k: row[k] for k in metrics.COLUMNS[-2:]}

    return {"runs": in_pairs(one, [(name, seed) for seed in SEEDS[:2] for name in ABLATIONS])}


def _milestones_of(models: Path, run: str) -> Figures:
    saved = [choice.from_file(path) for path in sorted(models.glob(f"{run}-*.h5"))]
    snapshots = ((s.checkpoint.progress.seconds, choice.policy_from(s).play) for s in saved)
    settings = saved[0].checkpoint.settings
    early = [s for s in saved if s.checkpoint.progress.seconds <= 120]
    best = max(reversed(early), key=lambda s: s.checkpoint.progress.score or 0)
    result = evaluate(choice.policy_from(best).play, settings, 256, 50, TEST_SEED)
    two_minutes = {"pipes": sum(result.scores), "deaths": result.deaths}
    return milestones(snapshots, settings) | {"best_within_two_minutes": two_minutes}


if __name__ == "__main__":
    print(json.dumps(_milestones_of(Path(sys.argv[1]), sys.argv[2])))
