"""A model's layers as plain data, so that a checkpoint can be played without its source.

Keras builds whatever such data names, so it is used only if all of that is harmless and at hand.
"""

import copy
import json
from collections.abc import Iterator
from typing import Any

from flappy.backend import Model, keras, models
from flappy.errors import FlappyError

Description = dict[str, Any]

_KERAS_PARTS = ("layers", "initializers", "regularizers", "constraints", "activations")
_KERAS_INTERNALS = ("keras.src.ops.numpy", "keras.src.ops.core", "keras.src.ops.nn")
_STRUCTURE = {"Functional", "Sequential", "DTypePolicy"}
_DATA = {"__keras_tensor__", "__tuple__", "__slice__", "__ellipsis__", "__numpy__", "__tensor__"}
# These run code or open files.
_NEVER = {"Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer", "FeatureSpace"}
_NEVER |= {"StringLookup", "IntegerLookup", "TextVectorization"}


def describe(model: Model) -> Description | None:
    """None if only the network's source can build it again."""
    try:
        description = json.loads(json.dumps(keras.saving.serialize_keras_object(model)))
    except (NotImplementedError, TypeError, ValueError):
        return None
    return description if buildable(description) else None


def buildable(description: Description | None) -> bool:
    models.Standardise  # noqa: B018 - loading our layers registers them
    return description is not None and all(map(_harmless, _objects(description)))


def build(description: Description) -> Model:
    try:
        return keras.saving.deserialize_keras_object(copy.deepcopy(description), safe_mode=True)
    except Exception as error:
        reason = str(error).strip().splitlines()[-1][:200]
        raise FlappyError(f"the checkpoint's network cannot be built: {reason}") from error


def network_in(description: Description) -> Description:
    inner = description["config"]["layers"]
    return dict(next(layer for layer in inner if "layers" in layer["config"]))


def _objects(value: Any) -> Iterator[Description]:
    if isinstance(value, dict):
        if "class_name" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects(inner)


def _harmless(thing: Description) -> bool:
    name, module = thing["class_name"], thing.get("module")
    if name in _DATA:
        return True
    known_as = thing.get("config") if name == "function" else thing.get("registered_name")
    if isinstance(known_as, str) and known_as in keras.saving.get_custom_objects():
        return True  # its code has been imported already
    if name in _NEVER or known_as not in (None, name):
        return False
    if name in _STRUCTURE:
        return module in ("keras", "keras.src.models.functional")
    return module in (*(f"keras.{part}" for part in _KERAS_PARTS), *_KERAS_INTERNALS)
