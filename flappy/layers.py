"""The few layers that Keras lacks. They are registered, so models that hold them save and load."""

from typing import Any

import keras
import numpy as np
from keras import ops

from flappy.backend import Array, Tensor
from flappy.tasks.observations import is_board

registered = keras.saving.register_keras_serializable("flappy")
Layer: Any = keras.layers.Layer


@registered
class Standardise(Layer):  # type: ignore[misc]
    """Puts observations of any size on one scale, by the mean and deviation of those seen so far.

    In a vector, each `measured` number has its own deviation, and the others pass unchanged.
    A picture (`measured` is None) has one deviation. If large, it loses its mean picture; a small
    one is a board, whose pieces should look the same wherever they stand. A board's older frames
    are faded, or they would drown the present early in learning.
    """

    CLIP = 5
    PICTURE_SPREAD = 4  # most pixels never change, so those that do lie many deviations out
    FADED = 0.2

    def __init__(self, measured: list[bool] | None = None, history: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.history = history
        self.measured = measured

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.mean = self.add_weight(input_shape[1:], "zeros", trainable=False)
        each = input_shape[1:] if self.measured else ()
        self.deviation = self.add_weight(each, "ones", trainable=False)

    def call(self, x: Tensor) -> Tensor:
        if self.measured:
            deviation = ops.maximum(self.deviation, 1e-30)  # 0 until a number has varied
            return ops.clip((x - self.mean) / deviation, -self.CLIP, self.CLIP)
        if is_board(x.shape[1:]):
            x = x * np.resize([self.FADED] * (self.history - 1) + [1], x.shape[-1]).astype(
                "float32"
            )
        else:
            x = x - self.mean
        return x * (1 / (self.PICTURE_SPREAD * self.deviation))

    def observe(self, batch: Array, share: float) -> None:
        """Take in `batch`, which is this `share` of all that has been seen."""
        batch = batch.astype(np.float64 if self.measured else np.float32)
        mean, deviation = (w.numpy().astype(float) for w in (self.mean, self.deviation))
        shift = batch.mean(axis=0) - mean
        variance = (1 - share) * (deviation**2 + share * shift**2) + share * batch.var(axis=0)
        moves = np.array(self.measured or True)
        variance = variance if self.measured else variance.mean() or 1
        self.deviation.assign(np.where(moves, np.sqrt(variance), deviation))
        self.mean.assign(mean + moves * share * shift)


@registered
class QValues(Layer):  # type: ignore[misc]
    """Q of each action. If `dueling`, from a value and advantages (Wang et al., 2016).

    With a `ceiling`, Q lies between -1 and that.
    """

    def __init__(self, dueling: bool, ceiling: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dueling = dueling
        self.ceiling = ceiling

    def call(self, x: Tensor) -> Tensor:
        if self.dueling:
            value, advantages = x[:, :1], x[:, 1:]
            x = value + advantages - ops.mean(advantages, axis=1, keepdims=True)
        return x if self.ceiling is None else self.ceiling - (1 + self.ceiling) * ops.sigmoid(x)


@registered
class WithDeviation(Layer):  # type: ignore[misc]
    """Appends a learned log standard deviation for each mean."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.log_deviation = self.add_weight((input_shape[-1],), keras.initializers.Constant(-0.5))

    def call(self, means: Tensor) -> Tensor:
        # Any narrower, and one update would carry the mean past all that was tried. And an entropy
        # bonus would widen an action that has no effect until it overflowed.
        bounded = ops.clip(self.log_deviation, -2.5, 3.0)
        return ops.concatenate([means, ops.zeros_like(means) + bounded], axis=1)


@registered
class DenseOnChanges(Layer):  # type: ignore[misc]
    """A dense ReLU layer that reads each pixel as its newest value and its changes before that.

    What moves then stands out from the start. The subtraction is folded into the small kernel,
    where it costs nothing.
    """

    def __init__(self, units: int, history: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.history = history

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), "glorot_uniform")
        self.bias = self.add_weight((self.units,), "zeros")
        self.changes = np.eye(self.history, k=-1, dtype="f") - np.eye(self.history, dtype="f")
        self.changes[-1, -1] = 1

    def call(self, x: Tensor) -> Tensor:
        by_pixel = ops.reshape(self.kernel, (-1, self.history, self.units))
        kernel = ops.reshape(ops.matmul(self.changes, by_pixel), (-1, self.units))
        return ops.relu(ops.matmul(x, kernel) + self.bias)


@registered
class AddPosition(Layer):  # type: ignore[misc]
    """Adds a learned multiple of its row and column to each feature, so that pooling keeps them."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        sides = (np.linspace(-1, 1, side, dtype=np.float32) for side in input_shape[1:3])
        self.places = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1)
        self.slopes = self.add_weight((2, input_shape[-1]), "random_normal")

    def call(self, x: Tensor) -> Tensor:
        return x + ops.matmul(self.places, self.slopes)


@registered
class Sine(Layer):  # type: ignore[misc]
    def call(self, x: Tensor) -> Tensor:
        return ops.sin(x)


@registered
class Strips(Layer):  # type: ignore[misc]
    """What matters in Gloamdeep's frames, once they are shrunk to 80 rows of 10 strips.

    That is the newest frame from the hero's strip on, and older frames only in that strip, where
    they show its speed. The floor is left out.
    """

    ROWS, HERO = 64, 2

    def call(self, frames: Tensor) -> Tensor:
        lit = ops.round(8 * frames[:, : self.ROWS, self.HERO :])  # pixels of the strip's eight
        # The hero is small beside the spires, so its strip is made to count for more.
        hero, ahead = lit[:, :, 0] / 2, lit[:, :, 1:, -1] / 8
        return ops.concatenate([hero[..., -1:], ahead, hero[..., :-1]], axis=-1)
