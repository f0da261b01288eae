"""The optimizers that `--optimizer` names."""

import math
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from flappy.backend import Model, Tensor

Optimizer: Any = keras.optimizers.Optimizer


class Soap(Optimizer):  # type: ignore[misc]
    """Adam, along the axes in which each layer's gradients vary independently of each other.

    Pixels rise and fall together, so Adam's step for each weight alone spends itself on what they
    share, and is slow to learn what tells two pictures apart. Here a weight is a matrix, and its
    gradient is turned to the eigenvectors of its rows' and its columns' covariance (Vyas et al.,
    2024, "SOAP: Improving and stabilizing Shampoo using Adam").
    """

    MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.99, 1e-7
    LONGEST_SIDE = 256  # a longer one is not turned, as that would cost more than the layer does
    TURN_EVERY = 100  # updates, and fewer at first

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self._due = self.add_variable((), "ones", "int64")
        self._moments, self._sides = [], []
        for variable in variables:
            shape = math.prod(variable.shape[:-1]), math.prod(variable.shape[-1:])
            self._moments.append([self.add_variable(shape, dtype=variable.dtype) for _ in range(2)])
            self._sides.append(
                {
                    side: [
                        self.add_variable((n, n), start, variable.dtype)
                        for start in ("zeros", "identity")  # the covariance, and its axes
                    ]
                    for side, n in enumerate(shape)
                    if min(shape) > 1 and n <= self.LONGEST_SIDE
                }
            )
        self._turn = tf.function(self._turn_graph, autograph=False)

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        (mean, square), sides = self._moments[index], self._sides[index]
        turned = gradient = tf.reshape(gradient, mean.shape)
        for side, (covariance, axes) in sides.items():
            product = tf.matmul(gradient, gradient, transpose_a=side == 1, transpose_b=side == 0)
            covariance.assign(self.SQUARE_DECAY * covariance + product)
            turned = _onto(axes, turned, side)

        mean.assign(self.MEAN_DECAY * mean + (1 - self.MEAN_DECAY) * turned)
        square.assign(self.SQUARE_DECAY * square + (1 - self.SQUARE_DECAY) * turned**2)
        count = ops.cast(self.iterations + 1, variable.dtype)
        size = ops.sqrt(square / (1 - self.SQUARE_DECAY**count))
        step = mean / (1 - self.MEAN_DECAY**count) / (size + self.EPSILON)

        for side, (_, axes) in sides.items():
            step = _onto(axes, step, side, back=True)
        variable.assign_sub(ops.cast(learning_rate, step.dtype) * tf.reshape(step, variable.shape))

    def turn_if_due(self) -> None:
        """Find the axes anew. That is too slow for every update, and under XLA."""
        if (count := int(self.iterations.numpy())) >= self._due.numpy():
            self._turn()
            self._due.assign(count + min(count // 4 + 1, self.TURN_EVERY))

    def _turn_graph(self) -> None:
        for (mean, square), sides in zip(self._moments, self._sides, strict=True):
            for side, (covariance, axes) in sides.items():
                # The solver fails on an overflow, and on entries that have all but faded away.
                scaled = ops.nan_to_num(covariance / ops.max(covariance), posinf=0, neginf=0)
                _, new = tf.linalg.eigh(ops.cast(scaled, "float64"))
                new = ops.cast(new, axes.dtype)
                change = _onto(axes, new, side=0)
                mean.assign(_onto(change, mean, side))
                square.assign(_onto(change**2, square, side))
                axes.assign(new)


def optimizer_for(net: Model, settings: Any) -> Any:
    kind: Any = {"adam": keras.optimizers.Adam, "soap": Soap}[settings.optimizer]
    optimizer = kind(settings.learning_rate, weight_decay=settings.weight_decay or None)
    optimizer.exclude_from_weight_decay([v for v in net.trainable_variables if len(v.shape) < 2])
    optimizer.build(net.trainable_variables)
    return optimizer


def between_rounds(optimizer: Any) -> None:
    if isinstance(optimizer, Soap):
        optimizer.turn_if_due()


def _onto(axes: Tensor, matrix: Tensor, side: int, back: bool = False) -> Tensor:
    """`matrix` with its rows (side 0) or its columns (1) measured along `axes`, or back again."""
    if side == 0:
        return tf.matmul(axes, matrix, transpose_a=not back)
    return tf.matmul(matrix, axes, transpose_b=back)
