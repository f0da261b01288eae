"""Gymnasium's classic tasks, and policy gradients on Flappy."""

from benchmarks.harness import SEEDS, Bench, Figures
from flappy.settings import ALGORITHMS

SCORE = "--episodes 100 --max-score 50"
PPO_SEEDS = range(301, 306)  # PPO's defaults were chosen after seeing it play the usual seeds


def cartpole(bench: Bench) -> Figures:
    cases = {algo: f"--env CartPole-v1 --algo {algo}" for algo in ALGORITHMS}
    return bench.train_and_score(cases, SCORE)


def cartpole_race(bench: Bench) -> Figures:
    return {
        str(seed): {
            "ours": bench.call("solving", seed),
            "stable_baselines3": bench.call("peers", "cartpole", seed, peer=True),
        }
        for seed in SEEDS
    }


def ppo(bench: Bench) -> Figures:
    envs = "Acrobot-v1", "Pendulum-v1", "flappy-state"
    cases = {env: f"--env {env} --algo ppo" for env in envs}
    return bench.train_and_score(cases, SCORE, PPO_SEEDS, at_once=2)


def as_they_come(bench: Bench) -> Figures:
    """Runs with no target."""
    cases = {
        "classic-reinforce": "--env CartPole-v1 --algo reinforce --preset classic --minutes 1",
        "ppo-pixels": "--algo ppo --minutes 1",
        "reinforce-pixels": "--algo reinforce --minutes 1",
    }
    return bench.train_and_score(cases, SCORE, at_once=2)
