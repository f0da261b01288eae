"""Agents that learn Flappy Bird from pixels, and other games, with Keras.

Importing this registers `flappy/Pixels-v0` and `flappy/State-v0` with Gymnasium. TensorFlow is
loaded only once a network is needed.
"""

import os

import gymnasium

from flappy.api import evaluate, load, train
from flappy.errors import FlappyError

__all__ = ["FlappyError", "evaluate", "load", "train"]

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would go to stdout

for _name in ("Pixels", "State"):
    gymnasium.register(
        f"flappy/{_name}-v0",
        entry_point="flappy.envs:FlappyEnv",
        vector_entry_point="flappy.envs:FlappyVectorEnv",
        kwargs={"observe": _name.lower()},
    )
