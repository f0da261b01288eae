"""Find the object that a user names as "module:name"."""

import importlib
import sys
from pathlib import Path
from typing import Any

from flappy.errors import FlappyError


def imported(text: str) -> Any:
    module, _, name = text.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise FlappyError(f"cannot import {text}: {error}") from None
