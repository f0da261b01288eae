"""Stable-Baselines3 with the RL Zoo's settings, on the frames and rewards that we learn from."""

import json
import sys
from typing import Any

import gymnasium
from gymnasium.wrappers import TransformReward
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import flappy
from benchmarks.harness import TEST_SEED, Figures, process_age

ATARI: dict[str, Any] = dict(n_steps=128, batch_size=256, n_epochs=4, ent_coef=0.01)
ATARI |= dict(learning_rate=lambda left: 2.5e-4 * left, clip_range=lambda left: 0.1 * left)
CARTPOLE: dict[str, Any] = dict(n_steps=32, batch_size=256, n_epochs=20, gamma=0.98, gae_lambda=0.8)
CARTPOLE |= dict(learning_rate=lambda left: 1e-3 * left, clip_range=lambda left: 0.2 * left)


class Until(BaseCallback):  # type: ignore[misc]
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds

    def _on_step(self) -> bool:
        return process_age() < self._seconds


def threshold(seed: int, seconds: float) -> Figures:
    def paid_for_crashes() -> Any:
        return TransformReward(gymnasium.make("flappy/Pixels-v0"), lambda r: min(float(r), 0))

    def player(observations: Any) -> Any:
        return model.predict(observations, deterministic=True)[0]

    model = PPO("CnnPolicy", make_vec_env(paid_for_crashes, 8, seed), seed=seed, **ATARI)
    model.learn(10_000_000, Until(seconds))
    report = flappy.evaluate(player, episodes=64, max_score=60, seed=TEST_SEED)
    played = {"gates": sum(report["scores"]), "deaths": report["deaths"]}
    return {"frames": model.num_timesteps, **played}


def cartpole(seed: int, seconds: float) -> Figures:
    """When 32 greedy episodes first average 475, trying every 10,000 frames as we do."""

    class UntilSolved(Until):
        def _on_step(self) -> bool:
            due = self.num_timesteps % 10_000 == 0
            return not (due and evaluate_policy(model, trial, 32)[0] >= 475) and super()._on_step()

    trial = make_vec_env("CartPole-v1", 32, TEST_SEED)
    model = PPO("MlpPolicy", make_vec_env("CartPole-v1", 8, seed), seed=seed, **CARTPOLE)
    model.learn(100_000, UntilSolved(seconds))
    return {"frames": model.num_timesteps, "seconds": round(process_age(), 1)}


if __name__ == "__main__":
    task = {task.__name__: task for task in (threshold, cartpole)}[sys.argv[1]]
    print(json.dumps(task(int(sys.argv[2]), float(sys.argv[3]))))
