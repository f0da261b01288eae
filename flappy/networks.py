"""The named networks. Each is a function from the shape of one prepared observation to a Keras
model that gives features. Yours is passed in the same way: `--network module:function`.
"""

import math
from collections.abc import Callable

import keras
import numpy as np
from gymnasium.spaces import Box, Discrete
from keras import layers, ops

from flappy.backend import Model, Tensor
from flappy.errors import FlappyError
from flappy.layers import AddPosition, DenseOnChanges, Sine, Strips
from flappy.models import q_model
from flappy.tasks.actions import Actions
from flappy.tasks.observations import Observations, is_board
from flappy.tasks.task import Spaces

Shape = tuple[int, ...]


def general(shape: Shape, width: int = 128, history: int = 1) -> Model:
    """For any picture: convolutions that suit its size, then two dense layers."""
    if len(shape) != 3:
        raise FlappyError("the general network needs pictures; try --network mlp")
    picture = keras.Input(shape)
    if is_board(shape):
        x = _find_anywhere(picture, filters=32)
    else:
        x = DenseOnChanges(16, history)(_patches(picture, size=4))
        x = layers.Flatten()(layers.Dense(32, "relu")(_patches(x, size=2)))
    return keras.Model(picture, _two_dense(x, width))


def compact(shape: Shape, width: int = 64) -> Model:
    """For Gloamdeep's black-and-white frames: one small layer, shared by every band of 4 rows."""
    if shape != (80, 10, 4):
        raise FlappyError("the compact network is for Gloamdeep's mask; try --network general")
    picture = keras.Input(shape)
    bands = layers.Reshape((Strips.ROWS // 4, -1))(Strips()(picture))
    return keras.Model(
        picture, _two_dense(layers.Flatten()(layers.Dense(16, "relu")(bands)), width)
    )


def classic(shape: Shape) -> Model:
    """The tutorials' nets: one after Mnih et al. (2015) for pictures, and 10 units for vectors."""
    observation = keras.Input(shape)
    if len(shape) == 1:
        return keras.Model(observation, layers.Dense(10, "tanh")(observation))

    def conv(filters: int, size: int, stride: int) -> Callable[[Tensor], Tensor]:
        small = keras.initializers.TruncatedNormal(stddev=0.01)  # since pixels reach 255
        return layers.Conv2D(  # type: ignore[no-any-return]
            filters, size, stride, "same", activation="relu", kernel_initializer=small
        )

    x = layers.MaxPool2D(2)(conv(32, 8, 4)(layers.Rescaling(255)(observation)))
    x = layers.Flatten()(conv(64, 3, 1)(conv(64, 4, 2)(x)))
    small = keras.initializers.TruncatedNormal(stddev=0.01)
    return keras.Model(observation, layers.Dense(512, "relu", kernel_initializer=small)(x))


def mlp(shape: Shape, width: int = 64) -> Model:
    """Two layers of tanh units, as is usual for policy gradients."""
    observation = keras.Input(shape)
    x = layers.Dense(width, "tanh")(layers.Flatten()(observation))
    return keras.Model(observation, layers.Dense(width, "tanh")(x))


def rectified(shape: Shape, width: int = 128) -> Model:
    """Two layers of ReLU units. Normalising the first keeps Q-learning steady."""
    observation = keras.Input(shape)
    return keras.Model(observation, _two_dense(layers.Flatten()(observation), width))


def waves(shape: Shape, width: int = 64) -> Model:
    """A vector and learned sine waves of it. Plain layers blur the cliffs that Q has."""
    observation = keras.Input(shape)
    vector = layers.Flatten()(observation)
    frequencies = keras.initializers.VarianceScaling(5.0, distribution="untruncated_normal")
    phases = keras.initializers.RandomUniform(-math.pi, math.pi)
    angles = layers.Dense(2 * width, kernel_initializer=frequencies, bias_initializer=phases)(
        vector
    )
    return keras.Model(
        observation, _two_dense(layers.Concatenate()([vector, Sine()(angles)]), width)
    )


NETWORKS: dict[str, Callable[..., Model]] = {
    network.__name__: network for network in (general, compact, classic, mlp, rectified, waves)
}


def get_net(net_version: int = 1) -> Model:
    """DQN's model of `[state, one-hot action]` for Gloamdeep: 0 is `classic` and 1 `compact`."""
    size = (80, 10) if net_version else (80, 80)
    frames = Observations(Box(0, 255, (80, 80, 1), np.uint8), history=4, size=size)
    spaces = Spaces(frames, Actions.of(Discrete(2)))
    if net_version:
        return q_model(spaces, compact, standardise=False, dueling=True, ceiling=0)
    return q_model(spaces, classic, standardise=False)


def _patches(x: Tensor, size: int) -> Tensor:
    """A dense layer on these is `Conv2D(filters, size, strides=size)`, and faster."""
    _, rows, columns, channels = x.shape
    if rows % size or columns % size:
        x = layers.ZeroPadding2D(((0, -rows % size), (0, -columns % size)))(x)
    rows, columns = math.ceil(rows / size), math.ceil(columns / size)
    x = layers.Reshape((rows, size, columns, size * channels))(x)
    return layers.Reshape((rows, columns, -1))(layers.Permute((1, 3, 2, 4))(x))


def _find_anywhere(board: Tensor, filters: int) -> Tensor:
    """The best match of each 3 x 3 pattern, and of patterns that share a row or a column.

    What is learned in one place then holds in all. Flattening would learn each place anew.
    """
    matches = AddPosition()(layers.Conv2D(filters, 3, padding="same")(board))
    rows, columns = ops.max(matches, axis=2), ops.max(matches, axis=1)
    together = [layers.Dense(filters)(layers.ReLU()(lines)) for lines in (rows, columns)]
    return layers.Concatenate()([ops.max(lines, axis=1) for lines in (rows, *together)])


def _two_dense(x: Tensor, width: int) -> Tensor:
    x = layers.ReLU()(layers.LayerNormalization()(layers.Dense(width)(x)))
    return layers.Dense(width, "relu")(x)
