"""Users' own code, named as `module:name` or passed as an object.

Settings hold only its name. A name that the user gave is a `Reference`, and may be imported. A
name read from a checkpoint is a plain string, and may not: a file alone must never run code.
"""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from flappy.errors import FlappyError, did_you_mean


class Reference(str):
    """A name that the user vouches for, with the object itself if that is what was given."""

    target: Any = None

    @classmethod
    def to(cls, target: Any) -> "Reference":
        if isinstance(target, cls):
            return target
        if isinstance(target, str):
            return cls(target.strip())
        named = getattr(target, "func", target)  # a functools.partial goes by its function
        if hasattr(named, "__name__"):
            reference = cls(f"{named.__module__}:{named.__name__}")
        else:
            reference = cls(f"python:{getattr(named, 'name', type(named).__name__)}")
        reference.target = target
        return reference


def require_consent(name: str, option: str) -> None:
    if ":" in name and not isinstance(name, Reference):
        raise FlappyError(
            f"the checkpoint needs a module imported; if you trust it, add {option} {name!r}"
        )


def resolved(name: str, option: str) -> Any:
    """The object that a setting names."""
    require_consent(name, option)
    target = getattr(name, "target", None)
    return imported(name) if target is None else target


def imported(text: str) -> Any:
    """The object called `module:name`."""
    module_name, _, name = text.partition(":")
    module = import_module(module_name)
    if not hasattr(module, name):
        raise FlappyError(f"{module_name} has no {name!r}{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def import_module(name: str) -> ModuleType:
    """An installed module, or a file in the current folder. `game.py` means `game`."""
    name = name.removesuffix(".py").replace("\\", "/").removeprefix("./").replace("/", ".")
    # Last, so that a file of the user's cannot stand in for a library. It stays on the path
    # because the module may import its neighbours at any time.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise FlappyError(f"cannot import {name}: {described(error)}") from error


def described(error: Exception) -> str:
    """An error in users' code as one line, with the place that raised it."""
    message = " ".join(str(error).split())
    frames = traceback.extract_tb(error.__traceback__)
    ours = str(Path(__file__).parent), "<"
    theirs = [f for f in frames if not f.filename.startswith((*ours, sys.prefix, sys.base_prefix))]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {message[:300]}{place}"
