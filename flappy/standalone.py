"""A policy as a model of Keras's own parts alone, with all preparation inside.

It restates in Keras operations what `Observations` and `Actions` do in NumPy, so that the result
needs no flappy. Every export is checked against the original.
"""

import itertools
import math
import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import cv2
import keras
import numpy as np
from gymnasium import spaces as gym_spaces
from keras import ops

from flappy import layers
from flappy.backend import Model, Tensor
from flappy.tasks.actions import Actions
from flappy.tasks.descriptions import Space, assembled, children
from flappy.tasks.observations import Observations, byte_gain
from flappy.tasks.task import Spaces


def standalone(net: Model, spaces: Spaces, with_actions: bool = False) -> Model:
    """Observations to the net's outputs or, from a flat list of inputs, to actions and those."""
    seen = spaces.observations
    single = [leaf.shape for leaf, _ in seen.parts]
    shapes = seen.stacked_shapes if seen.history > 1 or seen.stacked else single
    inputs = [
        keras.Input(shape, dtype=leaf.dtype.name, name=name)
        for shape, (leaf, _), name in zip(shapes, seen.parts, _names(seen.space), strict=True)
    ]
    outputs = _plain(net)(_states(inputs, seen))
    if not with_actions:
        return keras.Model(assembled(seen.space, iter(inputs)), outputs)
    mask = None
    if spaces.actions.masked:
        mask = keras.Input((sum(spaces.actions.counts),), dtype="int8", name="action_mask")
        inputs.append(mask)
    actions = _actions(outputs, mask, spaces.actions)
    return keras.Model(inputs if len(inputs) > 1 else inputs[0], [actions, outputs])


def _names(space: Space, prefix: str = "observation") -> Iterator[str]:
    if space.shape is not None:
        yield re.sub(r"\W", "_", prefix, flags=re.ASCII)
        return
    for key, inner in children(space):
        yield from _names(inner, f"{prefix}_{key}")


def _plain(model: Model) -> Model:
    """`model`, with each layer of ours replaced by the operations that it performs."""

    def apply(layer: Any, *args: Any, **kwargs: Any) -> Tensor:
        if isinstance(layer, keras.Model) and any(map(_is_ours, layer.layers)):
            return _plain(layer)(*args, **kwargs)
        if not _is_ours(layer):
            return layer(*args, **kwargs)
        fields = vars(type(layer)) | vars(layer)
        frozen = {k: v.numpy() if isinstance(v, keras.Variable) else v for k, v in fields.items()}
        return type(layer).call(SimpleNamespace(**frozen), *args)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=apply)


def _is_ours(layer: Any) -> bool:
    return type(layer).__module__ == layers.__name__


def _states(inputs: list[Tensor], seen: Observations) -> Tensor:
    pictures, vectors = [], []
    for x, (leaf, axes) in zip(inputs, seen.parts, strict=True):
        x = ops.cast(x, "float32")
        if axes:
            pictures.append(_picture(x, leaf, axes, seen))
        else:
            vectors.append(_vector(ops.reshape(x, (-1, seen.history, math.prod(leaf.shape))), leaf))
    parts = [_joined(pictures)] if pictures else []
    flat = [ops.reshape(part, (-1, math.prod(part.shape[1:]))) for part in parts + vectors]
    return ops.cast(ops.reshape(_joined(flat), (-1, *seen.state_shape)), seen.dtype)


def _joined(parts: list[Tensor]) -> Tensor:
    return ops.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]


def _picture(x: Tensor, leaf: Space, axes: tuple[int, ...], seen: Observations) -> Tensor:
    assert seen.size
    if seen.stacked:
        x = ops.reshape(x, (-1, *leaf.shape, seen.stacked))[..., seen.stacked - seen.history :]
    else:
        x = ops.reshape(x, (-1, seen.history, *leaf.shape))
        x = ops.transpose(x, (0, *(axis + 2 for axis in axes), 1))
    x = ops.reshape(x, (-1, *x.shape[1:3], math.prod(x.shape[3:])))
    x = x * float(byte_gain(leaf) or 1)
    if x.shape[1:3] != seen.size:
        for old, new in zip(x.shape[1:3], seen.size, strict=True):  # rows, then columns
            areas = cv2.resize(
                np.eye(old, dtype=np.float32), (new, old), None, 0, 0, cv2.INTER_AREA
            )
            x = ops.matmul(ops.transpose(x, (0, 2, 3, 1)), areas)
        x = ops.transpose(x, (0, 2, 3, 1))
    if not byte_gain(leaf):
        return x
    x = ops.floor(x + 0.501)  # a half goes up, though the sum may fall just short of it
    return x if seen.dtype == "uint8" else x / 255


def _vector(x: Tensor, leaf: Space) -> Tensor:
    """From [batch, history, values] to [batch, features, history]."""
    if isinstance(leaf, gym_spaces.Discrete | gym_spaces.MultiDiscrete):
        counts = np.ravel(leaf.n if isinstance(leaf, gym_spaces.Discrete) else leaf.nvec)
        codes = np.concatenate(
            [np.arange(n) + s for n, s in zip(counts, np.ravel(leaf.start), strict=True)]
        )
        repeated = ops.matmul(x, np.eye(len(counts), dtype=np.float32).repeat(counts, axis=1))
        x = ops.cast(ops.equal(repeated, codes.astype(np.float32)), "float32")
    return ops.transpose(x, (0, 2, 1))


def _actions(outputs: Tensor, mask: Tensor, actions: Actions) -> Tensor:
    values = _numbers(outputs, actions) if actions.continuous else _choices(outputs, mask, actions)
    return ops.cast(ops.reshape(values, (-1, *actions.space.shape)), actions.space.dtype.name)


def _numbers(outputs: Tensor, actions: Actions) -> Tensor:
    space = actions.space
    rows = actions.centre, actions.reach, space.low.ravel(), space.high.ravel()
    centre, reach, low, high = np.nan_to_num(np.array(rows, np.float32))
    values = outputs[:, : actions.outputs] * reach + centre
    values = values if space.dtype.kind == "f" else ops.round(values)
    return ops.minimum(ops.maximum(values, low), high)


def _choices(outputs: Tensor, mask: Tensor, actions: Actions) -> Tensor:
    # Row k says what the net's k-th output makes of each choice, and which flags it needs.
    flags = np.eye(sum(actions.counts), dtype=np.float32)
    if actions.joint:
        table = np.transpose(np.unravel_index(range(actions.outputs), actions.counts))
        needs = flags[table + np.cumsum([0, *actions.counts[:-1]])].sum(axis=1)
    else:
        options = np.concatenate([np.arange(count) for count in actions.counts])
        table = np.eye(len(actions.counts)).repeat(actions.counts, axis=0) * options[:, None]
        needs = flags
    if mask is not None:
        outputs -= 1e30 * ops.matmul(1 - ops.cast(mask, "float32"), needs.T)
    spans = itertools.pairwise(np.cumsum([0, *actions.sizes]).tolist())
    chosen = _joined([_one_hot_of_best(outputs[:, a:b]) for a, b in spans])
    return ops.matmul(chosen, table.astype(np.float32)) + actions.first.astype(np.float32)


def _one_hot_of_best(x: Tensor) -> Tensor:
    """The first of equals. Keras's own argmax uses bit operations that the converters lack."""
    ranks = np.arange(x.shape[1], 0, -1, dtype=np.float32)
    best = ops.cast(ops.equal(x, ops.max(x, axis=1, keepdims=True)), "float32") * ranks
    return ops.cast(ops.equal(best, ops.max(best, axis=1, keepdims=True)), "float32")
