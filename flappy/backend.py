"""Keras and TensorFlow, loaded on first use, so that help and refusals do not wait for them."""

import importlib
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flappy.errors import FlappyError

Array = NDArray[Any]
Tensor: TypeAlias = Any
Model: TypeAlias = Any  # a keras.Model

# The command line owns its process, and puts here what it wants done around the import.
while_loading: Callable[[], AbstractContextManager[Any]] = nullcontext


@cache
def load() -> None:
    with while_loading():
        backend = importlib.import_module("keras").backend.backend()
    if backend != "tensorflow":
        raise FlappyError(f"Keras runs on {backend} here; set KERAS_BACKEND=tensorflow")


class _OnFirstUse:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        load()
        return getattr(importlib.import_module(self._module), name)


keras: Any = _OnFirstUse("keras")
tf: Any = _OnFirstUse("tensorflow")
networks: Any = _OnFirstUse("flappy.networks")
models: Any = _OnFirstUse("flappy.models")
optimizers: Any = _OnFirstUse("flappy.optimizers")


def on_device(kind: str = "cpu") -> AbstractContextManager[Any]:
    """Keep what this thread builds and runs on the CPU, or on the first GPU."""
    if not tf.config.list_logical_devices(kind.upper()):
        raise FlappyError(f"TensorFlow finds no {kind.upper()}")
    scope: AbstractContextManager[Any] = tf.device(f"/{kind.upper()}:0")
    return scope


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, which Keras and careless environments draw on, for a while."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


def compiled(function: Callable[..., Tensor], xla: bool = False) -> Callable[..., Array]:
    """`function` as a graph that takes and returns arrays, for a fraction of `predict`'s cost.

    XLA runs it faster still, but compiles again for every batch size.
    """
    graph = tf.function(function, jit_compile=xla, autograph=False)
    constant, device, here = tf.constant, tf.device, tf.zeros(()).device
    traced: dict[int, Any] = {}

    def call(*arrays: Array) -> Array:
        with device(here):  # whichever thread calls
            tensors = [constant(array) for array in arrays]
            key = len(arrays[0]) if xla else 0
            if key not in traced:
                specs = [tf.TensorSpec((key or None, *t.shape[1:]), t.dtype) for t in tensors]
                traced[key] = graph.get_concrete_function(*specs)
            return np.asarray(traced[key](*tensors).numpy())

    return call
