"""Gymnasium's classic tasks, and policy gradients on Flappy. Most runs get only one core."""

from benchmarks.harness import SEEDS, Bench, Figures
from flappy.settings import ALGORITHMS

SCORE = "--episodes 100 --max-score 50"


def cartpole(bench: Bench) -> Figures:
    cases = {algo: f"--env CartPole-v1 --algo {algo}" for algo in ALGORITHMS}
    return bench.train_and_score(cases, SCORE, at_once=2)


def cartpole_race(bench: Bench) -> Figures:
    return {
        str(seed): {
            "ours": bench.call("solving", seed),
            "stable_baselines3": bench.call("peers", "cartpole", seed, peer=True),
        }
        for seed in SEEDS
    }


def ppo(bench: Bench) -> Figures:
    minutes = {"Pendulum-v1": 0.5, "Acrobot-v1": 0.3, "flappy-state": 0.5}
    cases = {env: f"--env {env} --algo ppo --minutes {m}" for env, m in minutes.items()}
    return bench.train_and_score(cases, SCORE, at_once=2)


def as_they_come(bench: Bench) -> Figures:
    """Runs with no target."""
    cases = {
        "classic-reinforce": "--env CartPole-v1 --algo reinforce --preset classic --minutes 0.75",
        "ppo-pixels": "--algo ppo --minutes 0.75",
        "reinforce-pixels": "--algo reinforce --minutes 0.75",
    }
    return bench.train_and_score(cases, SCORE, SEEDS[:1], at_once=2)
