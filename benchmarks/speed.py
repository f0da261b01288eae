"""Steps per second on one core: the game, its environments, a peer's, and evaluation."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import psutil

from benchmarks.harness import TEST_SEED, Bench, Figures
from flappy.cli import process
from flappy.game import LEVELS, Game
from flappy.game.camera import Camera
from flappy.paths import PRETRAINED
from flappy.runs import selection
from flappy.runs.evaluation import EPISODES, evaluate
from flappy.tasks.batch import Batch


def throughput(bench: Bench) -> Figures:
    figures = {"ours": bench.call("speed", "ours"), "peer": bench.call("speed", "peer", peer=True)}
    return figures | {"earlier": bench.before().call("speed", "ours")}


def _rate(step: Callable[[Any], object], games: int) -> int:
    """Random pulses, so crashes and restarts are frequent. The median of three half seconds."""
    actions = (np.random.default_rng(0).random((512, games)) < 0.08).astype(np.int64)
    for warm_up in actions[:300]:  # the cameras make their stamps as they first need them
        step(warm_up)
    rates = []
    for _ in range(3):
        began, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < 0.5:
            step(actions[count % 512])
            count += 1
        rates.append(count * games / spent)
    return int(np.median(rates))


def _game(games: int, draw: bool, level: str = "threshold") -> int:
    game = Game(games, level=level)
    camera = Camera(game)

    def step(actions: Any) -> None:
        game.restart(game.crashed)
        game.step(actions)
        if draw:
            camera.frames()

    return _rate(step, games)


def _single(name: str, **options: Any) -> int:
    env = gymnasium.make(name, **options)
    env.reset(seed=0)
    return _rate(lambda actions: env.step(actions.item())[2] and env.reset(), 1)


def _vector(name: str, games: int) -> int:
    env = gymnasium.make_vec(name, games)
    env.reset(seed=0)
    return _rate(env.step, games)


def _ours() -> Figures:
    figures = {f"game, {games}": _game(games, draw=False) for games in (256, 1024, 4096)}
    figures |= {f"game with frames, {games}": _game(games, draw=True) for games in (256, 1024)}
    for level in list(LEVELS)[1:]:
        figures[f"{level} with frames, 256"] = _game(256, draw=True, level=level)
    for name in ("flappy/State-v0", "flappy/Pixels-v0"):
        figures[f"{name}, single"] = _single(name)
        figures |= {f"{name}, vector of {games}": _vector(name, games) for games in (256, 1024)}

    agent, played = selection.agent({}, model=PRETRAINED / "pixels.h5"), []

    def counting(batch: Batch) -> Any:
        played.append(batch.playing.sum())
        return agent.player(batch)

    began = time.perf_counter()
    evaluate(counting, agent.task.for_scoring(50), agent.spaces, EPISODES, TEST_SEED)
    return figures | {"eval of the pixel agent": int(sum(played) / (time.perf_counter() - began))}


def _peer() -> Figures:
    importlib.import_module("flappy_bird_gymnasium")
    return {"flappy-bird-gymnasium, single": _single("FlappyBird-v0", use_lidar=False)}


if __name__ == "__main__":
    psutil.Process().cpu_affinity([0])
    process.take_over()
    print(json.dumps(_ours() if sys.argv[1] == "ours" else _peer()))
