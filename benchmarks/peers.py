"""Stable-Baselines3, in a process of its own. Its clock stops while it is being scored."""

import copy
import json
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

from benchmarks.harness import Figures, milestones, process_age
from benchmarks.solving import Stopwatch
from flappy.arena import Arena, Array, Player
from flappy.game import frames
from flappy.settings import resolve

SNAPSHOT_SECONDS = 40


class BeforeRollouts(BaseCallback):  # type: ignore[misc]
    def __init__(self, go_on: Callable[[], bool]) -> None:
        super().__init__()
        self._go_on, self._going = go_on, True

    def _on_rollout_start(self) -> None:
        self._going = self._go_on()

    def _on_step(self) -> bool:
        return self._going


def pixels(algo: str, seed: int, seconds: float) -> Figures:
    """Its usual Atari settings, with exploration and replay scaled to a run of minutes."""
    env = make_vec_env(lambda: gymnasium.make("flappy/Pixels-v0"), 8, seed)
    if algo == "ppo":
        atari: dict[str, Any] = dict(n_steps=128, batch_size=256, n_epochs=4, ent_coef=0.01)
        model = PPO("CnnPolicy", env, 2.5e-4, clip_range=0.1, seed=seed, **atari)
    else:
        atari = dict(buffer_size=50_000, learning_starts=2000, train_freq=1, n_steps=3)
        atari |= dict(exploration_initial_eps=0.1, exploration_final_eps=0.01)
        atari |= dict(exploration_fraction=0.05, target_update_interval=1000)
        model = DQN("CnnPolicy", env, 1e-4, seed=seed, **atari)
    snapshots: list[tuple[float, Any]] = []

    def go_on() -> bool:
        if process_age() > SNAPSHOT_SECONDS * (len(snapshots) + 1):
            snapshots.append((process_age(), copy.deepcopy(model.policy.state_dict())))
        return not snapshots or snapshots[-1][0] < seconds

    def player(weights: Any) -> Player:
        model.policy.load_state_dict(weights)

        def play(arena: Arena) -> Array:
            actions = arena.playing.astype(int)
            images = frames.unpack(arena.states[arena.playing])
            actions[arena.playing] = model.predict(images, deterministic=True)[0]
            return actions

        return play

    model.learn(1_000_000, BeforeRollouts(go_on))
    found = milestones(((at, player(weights)) for at, weights in snapshots), resolve({}))
    return found | {"frames": model.num_timesteps}


def cartpole(seed: int) -> Figures:
    """PPO with the RL Zoo's settings for CartPole-v1."""
    zoo: dict[str, Any] = dict(n_steps=32, batch_size=256, n_epochs=20, gamma=0.98, gae_lambda=0.8)
    zoo |= dict(learning_rate=lambda left: 1e-3 * left, clip_range=lambda left: 0.2 * left)
    model = PPO("MlpPolicy", make_vec_env("CartPole-v1", 8, seed), seed=seed, **zoo)
    watch = Stopwatch(lambda arena: model.predict(arena.states[:, 0], deterministic=True)[0])
    model.learn(100_000, BeforeRollouts(lambda: watch.unsolved(model.num_timesteps)))
    return watch.figures


if __name__ == "__main__":
    task, seed = sys.argv[1], int(sys.argv[2])
    print(
        json.dumps(cartpole(seed) if task == "cartpole" else pixels(task, seed, float(sys.argv[3])))
    )
