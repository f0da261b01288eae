"""Reading the values that people type and the settings files that they save."""

import ast
import json
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flappy.errors import FlappyError, did_you_mean

MAX_CONFIG_BYTES = 1_000_000
_ARGUMENTS: dict[str, tuple[type, tuple[float, float]]] = {
    "steps": (int, (1, 10**12)),
    "minutes": (float, (0.01, 10**6)),
    "episodes": (int, (1, 10**6)),
    "max_score": (int, (1, 10**7)),
    "seconds": (float, (0.1, 86_400)),
    "workers": (int, (1, 256)),
    "tune": (int, (2, 1000)),
    "net_version": (int, (0, 1)),
}


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked_argument(name: str, value: Any) -> Any:
    """A number that belongs to one call and not to the run. None stays None."""
    return None if value is None else checked_value(option(name), value, *_ARGUMENTS[name])


def checked_value(
    label: str,
    value: Any,
    kind: type,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """`value` as a `kind`. Text is read as a person would type it: 1e6, 50_000, True."""
    text = str(value).strip()
    if kind is bool:
        if text.lower() not in ("true", "false"):
            raise FlappyError(f"{label} must be true or false, not {text!r}")
        return text.lower() == "true"
    if kind is str:
        text = text.lower() if choices else text
        if not isinstance(value, str) or not text or (choices and text not in choices):
            wanted = f"one of {', '.join(choices)}" if choices else "a name"
            hint = did_you_mean(text, choices)
            raise FlappyError(f"{label} must be {wanted}, not {text!r}{hint}")
        return text
    limits = limits or (-math.inf, math.inf)
    try:
        number = float(text)
    except ValueError:
        number = float("nan")
    if not limits[0] <= number <= limits[1] or (kind is int and not number.is_integer()):
        noun = "a whole number" if kind is int else "a number"
        span = f"from {limits[0]:,} to {limits[1]:,}"
        raise FlappyError(f"{label} must be {noun} {span}, not {text!r}")
    return kind(number)


def checked_keywords(label: str, value: Any) -> dict[str, Any]:
    """Keyword arguments, from a table or from words such as size=7 name=x walls=[1,2]."""
    if not isinstance(value, Mapping):
        words = value if isinstance(value, list) else str(value).split()
        pairs = [str(word).partition("=") for word in words]
        if bad := [name for name, equals, _ in pairs if not (equals and name.isidentifier())]:
            raise FlappyError(f"{label} takes NAME=VALUE words, not {bad[0]!r}")
        value = {name: _literal(text) for name, _, text in pairs}
    try:
        return dict(json.loads(json.dumps(dict(value))))  # as a checkpoint will give them back
    except TypeError as error:
        raise FlappyError(
            f"{label} must be plain data ({error}); pass a function that makes the environment"
        ) from None


def _literal(text: str) -> Any:
    words = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file of `name = value` lines, unchecked."""
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise FlappyError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, too large for settings")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise FlappyError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise FlappyError(f"{path} is not valid TOML: {error}") from None
    named = {name.replace("-", "_"): value for name, value in values.items()}
    if len(named) < len(values):
        raise FlappyError(f"{path} gives a setting twice, once with - and once with _")
    return named
