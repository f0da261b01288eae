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
    cases = {"flappy-state": "--env flappy-state --algo ppo --minutes 0.5"}
    return bench.train_and_score(cases, SCORE, at_once=2)


def swing_ups(bench: Bench) -> Figures:
    cases = {
        "Pendulum-v1": "--env Pendulum-v1 --gamma 0.95 --learning-rate 0.003 --total-steps 300000",
        "Acrobot-v1": "--env Acrobot-v1 --gamma 0.99 --total-steps 60000 --eval-every 120000",
    }
    return bench.train_and_score(cases, SCORE, [seed + 100 for seed in SEEDS], at_once=2)


def as_they_come(bench: Bench) -> Figures:
    """Runs with no target."""
    cases = {
        "classic-reinforce": "--env CartPole-v1 --algo reinforce --preset classic --minutes 0.75",
        "ppo-pixels": "--algo ppo --minutes 0.75",
        "reinforce-pixels": "--algo reinforce --minutes 0.75",
    }
    return bench.train_and_score(cases, SCORE, SEEDS[:1], at_once=2)
