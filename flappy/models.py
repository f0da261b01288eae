"""A whole model: the state, its preparation, a network, and the head that an algorithm adds."""

import math
from collections.abc import Callable

import keras
import numpy as np
from keras import layers, ops

from flappy.backend import Array, Model, Tensor
from flappy.errors import FlappyError
from flappy.layers import QValues, Standardise, WithDeviation
from flappy.references import described
from flappy.tasks.observations import Observations, is_board
from flappy.tasks.task import Spaces

Network = Callable[[tuple[int, ...]], Model]

_SIDE_WIDTH = 64  # units for the numbers that come with a picture
_MOST_FOR_XLA = 10_000  # numbers in a state
_MOST_OBSERVED = 1_000_000  # numbers that a look at pictures takes in


def q_model(
    spaces: Spaces,
    network: Network,
    standardise: bool,
    dueling: bool = False,
    ceiling: float | None = None,
) -> Model:
    """A model of `[state, one-hot action]` giving Q. The layer before its last is the policy."""
    state, features = _features(spaces.observations, network, standardise)
    action = keras.Input((spaces.actions.outputs,), name="action")
    raw = layers.Dense(spaces.actions.outputs + dueling)(features)
    q = QValues(dueling, ceiling, name="q")(raw)
    return keras.Model([state, action], layers.Dot(axes=1, name="q_of_action")([q, action]))


def policy_of(net: Model) -> Model:
    """The function from states to Q: the net up to its penultimate layer, sharing its weights."""
    return keras.Model(net.inputs[0], net.get_layer("q").output)


def actor_model(spaces: Spaces, network: Network, standardise: bool, even: bool = True) -> Model:
    """States to logits, or to means and log deviations. One that starts `even` explores."""
    state, features = _features(spaces.observations, network, standardise)
    start = keras.initializers.VarianceScaling(1e-4) if even else "glorot_uniform"
    outputs = layers.Dense(spaces.actions.outputs, kernel_initializer=start)(features)
    return keras.Model(state, WithDeviation()(outputs) if spaces.actions.continuous else outputs)


def critic_model(spaces: Spaces, network: Network, standardise: bool) -> Model:
    state, features = _features(spaces.observations, network, standardise)
    return keras.Model(state, layers.Dense(1)(features))


def network_in(model: Model) -> Model:
    return next(layer for layer in model.layers if isinstance(layer, keras.Model))


def observe(model: Model, observations: Observations, states: Array, share: float) -> None:
    """Update the model's idea of a usual state. `states` are this `share` of all seen."""
    if observations.size:
        states = states[:: math.ceil(states.size / _MOST_OBSERVED)]
    picture, vector = _apart(states, observations, np.reshape)
    for layer in model.layers:
        if isinstance(layer, Standardise):
            layer.observe(vector if layer.measured else picture, share)


def suits_xla(model: Model) -> bool:
    """XLA doubles the speed of small dense nets. It slows large ones, and fails on some layers."""
    quick = layers.Dense, layers.Reshape, layers.Permute, layers.Flatten, layers.Concatenate
    plain = layers.InputLayer, layers.ReLU, layers.LayerNormalization, layers.ZeroPadding2D
    return math.prod(model.inputs[0].shape[1:]) <= _MOST_FOR_XLA and all(
        isinstance(layer, (*quick, *plain))
        or type(layer).__module__ == Standardise.__module__
        or (isinstance(layer, layers.Conv2D) and is_board(layer.input.shape[1:]))
        for layer in network_in(model).layers
    )


def _features(
    observations: Observations, network: Network, standardise: bool
) -> tuple[Tensor, Tensor]:
    """The input for states, and what the network makes of them. Bytes stay bytes until here."""
    state = keras.Input(observations.state_shape, dtype=observations.dtype, name="state")
    picture, vector = _apart(ops.cast(state, "float32"), observations, ops.reshape)
    if picture is not None and standardise:
        picture = Standardise(history=observations.history)(picture)
    elif observations.dtype == "uint8":
        picture = layers.Rescaling(1 / 255)(picture)
    if vector is not None and standardise:
        vector = Standardise(np.repeat(observations.measured, observations.history).tolist())(
            vector
        )
    features = _applied(network, vector if picture is None else picture)
    if picture is not None and vector is not None:
        both = layers.Concatenate()([features, layers.Dense(_SIDE_WIDTH, "relu")(vector)])
        features = layers.Dense(_SIDE_WIDTH, "relu")(both)
    return state, features


def _apart(
    states: Tensor, observations: Observations, reshape: Callable[..., Tensor]
) -> tuple[Tensor, Tensor]:
    """The pictures and the vectors in a batch of states. Either may be None."""
    shape = observations.picture_shape
    if shape and observations.features:
        pixels = math.prod(shape)
        return reshape(states[:, :pixels], (-1, *shape)), states[:, pixels:]
    return (states, None) if shape else (None, states)


def _applied(network: Network, prepared: Tensor) -> Tensor:
    shape = tuple(prepared.shape[1:])
    try:
        model = network(shape)
        features = model(prepared) if isinstance(model, keras.Model) else None
    except FlappyError:
        raise
    except Exception as error:
        raise FlappyError(f"the network failed on the shape {shape}: {described(error)}") from error
    if not isinstance(features, keras.KerasTensor):
        raise FlappyError("a network function must return a keras.Model with one output")
    if getattr(model, "_in_use", False):
        raise FlappyError("a network function must build a new model each time it is called")
    model._in_use = True
    return features if len(features.shape) == 2 else layers.Flatten()(features)
