"""Agents that learn Gloamdeep, and your own games, from pixels, with Keras.

Importing this registers `flappy/Pixels-v0` and `flappy/State-v0` with Gymnasium. TensorFlow is
loaded only once a network is needed.
"""

import os

import gymnasium

from flappy.api import evaluate, export, load, plot, record, train
from flappy.errors import FlappyError

__all__ = ["FlappyError", "evaluate", "export", "load", "plot", "record", "train"]

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would go to stdout

for _name in ("Pixels", "State"):
    gymnasium.register(
        f"flappy/{_name}-v0",
        entry_point="flappy.envs:FlappyEnv",
        vector_entry_point="flappy.envs:FlappyVectorEnv",
        kwargs={"observe": _name.lower()},
    )
