"""The Keras models. They take states as `Spaces` describes them: packed frames, or vectors."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from flappy.arena import PIXELS, Array, Spaces
from flappy.game import frames

Tensor = Any

SKY_ROWS = 64  # the rest of a frame is ground
BAND_ROWS = 4
BIRD_BYTE = 2  # the byte of each row that the bird flies in; pipes left of it are passed


def get_net(
    net_version: int = 1,
    spaces: Spaces = PIXELS,
    width: int = 64,
    dueling: bool | None = None,
    bounded: bool | None = None,
) -> keras.Model:
    """A model of `[state, one-hot action]` giving Q. The layer before its last is the policy.

    A `bounded` Q lies between -1 and 0. It and `dueling` are on by default, except in net 0.
    """
    dueling = net_version > 0 if dueling is None else dueling
    bounded = net_version > 0 if bounded is None else bounded
    state = _state_input(spaces)
    action = keras.Input((spaces.actions,), name="action")
    hidden = _torso(state, net_version, width, for_q=True)
    start = _classic_start() if net_version == 0 else "glorot_uniform"
    raw = layers.Dense(spaces.actions + dueling, kernel_initializer=start)(hidden)

    def to_q(x: Tensor) -> Tensor:
        if dueling:
            value, advantages = x[:, :1], x[:, 1:]
            x = value + advantages - tf.reduce_mean(advantages, axis=1, keepdims=True)
        return -tf.sigmoid(x) if bounded else x

    q = layers.Lambda(to_q, (spaces.actions,), name="q")(raw)
    return keras.Model([state, action], layers.Dot(axes=1, name="q_of_action")([q, action]))


def policy_of(net: keras.Model) -> keras.Model:
    """The function from states to Q: the net up to its penultimate layer, sharing its weights."""
    return keras.Model(net.inputs[0], net.get_layer("q").output)


def actor_net(net_version: int, spaces: Spaces, width: int) -> keras.Model:
    """States to the logits of each action, or to means and log deviations if continuous."""
    state = _state_input(spaces)
    hidden = _torso(state, net_version, width)
    # A policy that starts near uniform explores.
    start = keras.initializers.VarianceScaling(1e-4) if net_version else "glorot_uniform"
    outputs = layers.Dense(spaces.actions, kernel_initializer=start)(hidden)
    return keras.Model(state, _WithDeviation()(outputs) if spaces.continuous else outputs)


def critic_net(net_version: int, spaces: Spaces, width: int) -> keras.Model:
    state = _state_input(spaces)
    return keras.Model(state, layers.Dense(1)(_torso(state, net_version, width)))


def compiled(function: Callable[..., Tensor], xla: bool = False) -> Callable[..., Array]:
    """`function` as a graph that takes and returns arrays, for a fraction of `predict`'s cost.

    XLA runs it faster still, but compiles again for every batch size.
    """
    graph = tf.function(function, jit_compile=xla, autograph=False)
    traced: dict[int, Any] = {}

    def call(*arrays: Array) -> Array:
        tensors = [tf.constant(array) for array in arrays]
        key = len(arrays[0]) if xla else 0
        if key not in traced:
            specs = [tf.TensorSpec((key or None, *t.shape[1:]), t.dtype) for t in tensors]
            traced[key] = graph.get_concrete_function(*specs)
        return np.asarray(traced[key](*tensors).numpy())

    return call


def _state_input(spaces: Spaces) -> Tensor:
    return keras.Input(spaces.state_shape, dtype=spaces.state_dtype, name="state")


def _torso(state: Tensor, net_version: int, width: int, for_q: bool = False) -> Tensor:
    if state.dtype == "uint8":
        if net_version == 0:
            return _classic_torso(state)
        x = layers.Flatten()(_read_rows(state))
    else:
        x = layers.Flatten()(state)
        if net_version == 0:
            return layers.Dense(10, "tanh")(x)
        if not for_q:
            return layers.Dense(width, "tanh")(layers.Dense(width, "tanh")(Standardise()(x)))
        x = _with_waves(x, 2 * width)
    x = layers.ReLU()(layers.LayerNormalization()(layers.Dense(width)(x)))
    return layers.Dense(width, "relu")(x)


def _with_waves(vector: Tensor, count: int) -> Tensor:
    """The vector and learned sine waves of it. Plain layers blur the cliffs that Q has."""
    frequencies = keras.initializers.VarianceScaling(5.0, distribution="untruncated_normal")
    phases = keras.initializers.RandomUniform(-np.pi, np.pi)
    waves = layers.Dense(count, tf.sin, kernel_initializer=frequencies, bias_initializer=phases)
    return layers.Concatenate()([vector, waves(vector)])


def _read_rows(state: Tensor) -> Tensor:
    """Net 1's eye: one small layer, shared by every band of four rows.

    Counting the bits of a byte averages eight pixels without unpacking them. Pipes move
    steadily, so older frames are read only in the bird's strip, where they show its speed.
    """
    strips = frames.PACKED_SHAPE[1] - BIRD_BYTE + frames.HISTORY - 1
    shape = (SKY_ROWS // BAND_ROWS, BAND_ROWS * strips)
    # The bird is small beside the pipes, so its strips are made to count for more.
    gains = np.full(strips, 1 / 8, np.float32)
    gains[0] = gains[1 - frames.HISTORY :] = 1 / 2

    def pool(packed: Tensor) -> Tensor:
        newest = packed[:, -1, :SKY_ROWS, BIRD_BYTE:]
        older = [packed[:, k, :SKY_ROWS, BIRD_BYTE, None] for k in range(frames.HISTORY - 1)]
        bands = tf.reshape(tf.concat([newest, *older], axis=-1), (-1, *shape))
        return tf.cast(tf.raw_ops.PopulationCount(x=bands), tf.float32) * np.tile(gains, BAND_ROWS)

    return layers.Dense(16, "relu")(layers.Lambda(pool, shape, name="pool")(state))


def _classic_torso(state: Tensor) -> Tensor:
    shape = (frames.SIZE, frames.SIZE, frames.HISTORY)

    def unpack(packed: Tensor) -> Tensor:
        pixels = frames.unpack(np.arange(256, dtype=np.uint8)[:, None].repeat(10, 1))[:, :8]
        each = tf.gather(pixels.astype(np.float32), tf.cast(packed, tf.int32))
        return tf.transpose(tf.reshape(each, (-1, shape[2], *shape[:2])), (0, 2, 3, 1))

    def conv(filters: int, size: int, stride: int) -> layers.Layer:
        return layers.Conv2D(
            filters, size, stride, "same", activation="relu", kernel_initializer=_classic_start()
        )

    x = layers.MaxPool2D(2)(conv(32, 8, 4)(layers.Lambda(unpack, shape, name="unpack")(state)))
    x = layers.Flatten()(conv(64, 3, 1)(conv(64, 4, 2)(x)))
    return layers.Dense(512, "relu", kernel_initializer=_classic_start())(x)


def _classic_start() -> keras.initializers.Initializer:
    return keras.initializers.TruncatedNormal(stddev=0.01)  # small, since pixels reach 255


class Standardise(layers.Layer):  # type: ignore[misc]
    """Puts observations of any size on one scale, by the mean and variance of those seen so far."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.mean = self.add_weight((input_shape[-1],), "zeros", trainable=False)
        self.variance = self.add_weight((input_shape[-1],), "ones", trainable=False)

    def call(self, x: Tensor) -> Tensor:
        return tf.clip_by_value((x - self.mean) * tf.math.rsqrt(self.variance + 1e-6), -5, 5)

    def observe(self, vectors: Array, share: float) -> None:
        """Take in `vectors`, which are this `share` of all that has been seen."""
        shift = vectors.mean(axis=0) - self.mean.numpy()
        old = self.variance.numpy() + share * shift**2
        self.variance.assign((1 - share) * old + share * vectors.var(axis=0))
        self.mean.assign_add(share * shift)


class _WithDeviation(layers.Layer):  # type: ignore[misc]
    """Appends a learned log standard deviation for each mean."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.log_deviation = self.add_weight((input_shape[-1],), keras.initializers.Constant(-0.5))

    def call(self, means: Tensor) -> Tensor:
        return tf.concat([means, tf.zeros_like(means) + self.log_deviation], axis=1)
