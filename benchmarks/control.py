"""Gymnasium's classic tasks, and policy gradients on Flappy."""

from benchmarks.harness import SEEDS, Bench, Figures
from flappy.settings import ALGORITHMS

HUNDRED = "--episodes 100"


def cartpole(bench: Bench) -> Figures:
    return {
        algo: bench.train_and_score(SEEDS, f"--env CartPole-v1 --algo {algo}", HUNDRED, algo)
        for algo in ALGORITHMS
    }


def cartpole_race(bench: Bench) -> Figures:
    return {
        str(seed): {
            "ours": bench.call("solving", seed),
            "stable_baselines3": bench.call("peers", "cartpole", seed, peer=True),
        }
        for seed in SEEDS
    }


def ppo(bench: Bench) -> Figures:
    cases = {
        "Pendulum-v1": (0.45, HUNDRED),
        "Acrobot-v1": (0.3, HUNDRED),
        "flappy-state": (0.5, "--max-score 50"),
    }
    return {
        env: bench.train_and_score(SEEDS, f"--env {env} --algo ppo --minutes {minutes}", score, env)
        for env, (minutes, score) in cases.items()
    }


def as_they_come(bench: Bench) -> Figures:
    """Runs with no target."""
    cases = {
        "classic-reinforce": "--env CartPole-v1 --algo reinforce --preset classic --minutes 0.75",
        "ppo-pixels": "--algo ppo --minutes 0.75",
        "reinforce-pixels": "--algo reinforce --minutes 0.75",
    }
    return {
        name: bench.train_and_score(SEEDS[:1], train, HUNDRED + " --max-score 50", name)
        for name, train in cases.items()
    }
