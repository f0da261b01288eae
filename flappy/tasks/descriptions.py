"""Gymnasium's spaces as plain data, for checkpoints, and taken apart into their arrays."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from flappy.errors import FlappyError

Space: TypeAlias = Any
MAX_NUMBERS = 50_000_000  # in one observation
_ARRAYS = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


def children(space: Space) -> list[tuple[Any, Space]]:
    """The spaces in a Dict or a Tuple, each with its key."""
    return list(space.items() if isinstance(space, spaces.Dict) else enumerate(space))


def leaves(space: Space, value: Any = None) -> Iterator[Any]:
    """The array spaces inside any Dicts and Tuples, or the matching parts of `value`."""
    value = space if value is None else value
    if isinstance(space, _ARRAYS):
        yield value
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in children(space):
            yield from leaves(inner, value[key])
    else:
        raise FlappyError(f"{type(space).__name__} spaces are not arrays of a fixed size")


def assembled(space: Space, parts: Iterator[Any]) -> Any:
    """The reverse of `leaves`."""
    if isinstance(space, spaces.Dict):
        return {key: assembled(inner, parts) for key, inner in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assembled(inner, parts) for inner in space)
    return next(parts)


def described(space: Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": [[key, described(s)] for key, s in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": [described(inner) for inner in space]}
    common = {"shape": list(space.shape), "dtype": space.dtype.name}
    if isinstance(space, spaces.Box):
        return common | {"kind": "Box", "low": _brief(space.low), "high": _brief(space.high)}
    if isinstance(space, spaces.MultiBinary):
        return common | {"kind": "MultiBinary"}
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    kind = "Discrete" if isinstance(space, spaces.Discrete) else "MultiDiscrete"
    return common | {"kind": kind, "counts": counts.tolist(), "start": space.start.tolist()}


def rebuilt(about: dict[str, Any]) -> Space:
    """The reverse of `described`."""
    if about["kind"] == "Dict":
        return spaces.Dict([(key, rebuilt(inner)) for key, inner in about["parts"]])
    if about["kind"] == "Tuple":
        return spaces.Tuple(map(rebuilt, about["parts"]))
    shape, dtype = tuple(about["shape"]), np.dtype(about["dtype"]).type
    if np.prod(shape, dtype=float) > MAX_NUMBERS:
        raise FlappyError(f"a space of shape {shape} is too large")
    if about["kind"] == "Box":
        low, high = (np.full(shape, about[bound], dtype) for bound in ("low", "high"))
        return spaces.Box(low, high, shape, dtype)
    if about["kind"] == "MultiBinary":
        return spaces.MultiBinary(shape)
    if about["kind"] == "Discrete":
        return spaces.Discrete(about["counts"], start=about["start"], dtype=dtype)
    return spaces.MultiDiscrete(about["counts"], dtype, start=about["start"])


def _brief(bound: Any) -> Any:
    return bound.flat[0].item() if (bound == bound.flat[0]).all() else bound.tolist()
