"""Stable-Baselines3's PPO with the RL Zoo's settings, on our games and rewards."""

import json
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import FlattenObservation, TransformReward
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, sync_envs_normalization

import flappy
from benchmarks.harness import TEST_SEED, Figures, process_age


def falling(start: float) -> Callable[[float], float]:
    return lambda left: start * left


ATARI: dict[str, Any] = dict(n_steps=128, batch_size=256, n_epochs=4, ent_coef=0.01)
ATARI |= dict(learning_rate=falling(2.5e-4), clip_range=falling(0.1))
ATARI_FRAMES = 10_000_000
CARTPOLE: dict[str, Any] = dict(n_steps=32, batch_size=256, n_epochs=20, gamma=0.98, gae_lambda=0.8)
CARTPOLE |= dict(learning_rate=falling(1e-3), clip_range=falling(0.2))
# Games at once, frames, whether observations and rewards are normalised, and PPO's settings.
VECTORS: dict[str, tuple[int, int, bool, dict[str, Any]]] = {
    "CartPole-v1": (8, 100_000, False, CARTPOLE),
    "Acrobot-v1": (16, 1_000_000, True, dict(n_steps=256, n_epochs=4, gae_lambda=0.94)),
    "Pendulum-v1": (
        4,
        100_000,
        False,
        dict(n_steps=1024, gamma=0.9, learning_rate=1e-3, use_sde=True, sde_sample_freq=4),
    ),
}


class While(BaseCallback):  # type: ignore[misc]
    def __init__(self, go_on: Callable[[], bool]) -> None:
        super().__init__()
        self._go_on = go_on

    def _on_step(self) -> bool:
        return self._go_on()


class BoardNet(BaseFeaturesExtractor):  # type: ignore[misc]
    """The net of MinAtar's paper, as the Zoo has none for so small a picture."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, features_dim=128)
        nn = torch.nn
        convolution = nn.Conv2d(space.shape[0] // 100, 16, 3), nn.ReLU(), nn.Flatten()
        self.layers = nn.Sequential(*convolution, nn.Linear(16 * 8 * 8, 128), nn.ReLU())

    def forward(self, flat: Any) -> Any:
        return self.layers(flat.reshape(len(flat), 10, 10, -1).permute(0, 3, 1, 2))


def trained(policy: str, games: Any, seed: int, seconds: float, **more: Any) -> Any:
    model = PPO(policy, games, seed=seed, **ATARI, **more)
    return model.learn(ATARI_FRAMES, While(lambda: process_age() < seconds))


def threshold(seed: int, seconds: float) -> Figures:
    def paid_for_crashes() -> Any:
        return TransformReward(gymnasium.make("flappy/Pixels-v0"), lambda r: min(float(r), 0))

    def player(observations: Any) -> Any:
        return model.predict(observations, deterministic=True)[0]

    model = trained("CnnPolicy", make_vec_env(paid_for_crashes, 8, seed), seed, seconds)
    report = flappy.evaluate(player, episodes=128, max_score=60, seed=TEST_SEED)
    return {"step": model.num_timesteps, "gates": sum(report["scores"]), "deaths": report["deaths"]}


def pong(seed: int, seconds: float) -> Figures:
    def games(count: int, seed: int) -> Any:
        return VecFrameStack(make_atari_env("ale_py:PongNoFrameskip-v4", count, seed), 4)

    model = trained("CnnPolicy", games(8, seed), seed, seconds)
    # The Zoo scores Atari with drawn actions.
    mean, _ = evaluate_policy(model, games(10, TEST_SEED), 10, deterministic=False)
    return {"step": model.num_timesteps, "mean": round(float(mean), 2)}


def breakout(seed: int, seconds: float) -> Figures:
    from minatar.gym import BaseEnv

    def game() -> Any:
        return FlattenObservation(BaseEnv("breakout", use_minimal_action_set=True))

    net = {"features_extractor_class": BoardNet, "net_arch": []}
    model = trained("MlpPolicy", make_vec_env(game, 8, seed), seed, seconds, policy_kwargs=net)
    mean, _ = evaluate_policy(model, make_vec_env(game, 50, TEST_SEED), 50)
    return {"step": model.num_timesteps, "mean": round(float(mean), 2)}


def vector(env: str, goal: float, seed: int, seconds: float) -> Figures:
    """When 32 greedy episodes first average `goal`, trying every 10,000 frames as we do."""
    count, frames, normalised, settings = VECTORS[env]
    games, trial = make_vec_env(env, count, seed), make_vec_env(env, 32, TEST_SEED)
    if normalised:
        games, trial = VecNormalize(games), VecNormalize(trial, training=False)
    model = PPO("MlpPolicy", games, seed=seed, **settings)
    best = -np.inf

    def unsolved() -> bool:
        nonlocal best
        if model.num_timesteps % 10_000 == 0:
            sync_envs_normalization(games, trial)
            best = max(best, evaluate_policy(model, trial, 32)[0])
        return best < goal and process_age() < seconds

    model.learn(frames, While(unsolved))
    return {
        "step": model.num_timesteps,
        "seconds": round(process_age(), 1) if best >= goal else None,
    }


if __name__ == "__main__":
    task = {task.__name__: task for task in (threshold, pong, breakout, vector)}[sys.argv[1]]
    print(json.dumps(task(*json.loads(sys.argv[2]))))
