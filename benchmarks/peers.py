"""Stable-Baselines3's PPO on `threshold`, with the same frames and the same reward as ours."""

import json
import sys
from typing import Any

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import flappy
from benchmarks.harness import TEST_SEED, Figures, process_age


class Until(BaseCallback):  # type: ignore[misc]
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds

    def _on_step(self) -> bool:
        return process_age() < self._seconds


def paid_for_crashes() -> Any:
    env = gymnasium.make("flappy/Pixels-v0")
    return gymnasium.wrappers.TransformReward(env, lambda reward: min(float(reward), 0))


def ppo(seed: int, seconds: float) -> Figures:
    """`CnnPolicy` with the RL Zoo's settings for Atari."""
    zoo: dict[str, Any] = dict(n_steps=128, batch_size=256, n_epochs=4, ent_coef=0.01, vf_coef=0.5)
    zoo |= dict(learning_rate=lambda left: 2.5e-4 * left, clip_range=lambda left: 0.1 * left)
    model = PPO("CnnPolicy", make_vec_env(paid_for_crashes, 8, seed), seed=seed, **zoo)
    model.learn(10_000_000, Until(seconds))

    def player(observations: Any) -> Any:
        return model.predict(observations, deterministic=True)[0]

    report = flappy.evaluate(player, episodes=64, max_score=60, seed=TEST_SEED)
    return {
        "frames": model.num_timesteps,
        "gates": sum(report["scores"]),
        "deaths": report["deaths"],
    }


if __name__ == "__main__":
    print(json.dumps(ppo(int(sys.argv[1]), float(sys.argv[2]))))
