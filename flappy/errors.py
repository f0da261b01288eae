"""How users hear of problems: one exception, and one line at a time."""

import difflib
import importlib.util
import sys
from collections.abc import Iterable


class FlappyError(Exception):
    """Bad usage or input. The message is one line that names the cause."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing if no choice is near."""
    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


def note(message: str) -> None:
    """Tell the user something on stderr, on one line whatever a file name holds."""
    print(" ".join(message.splitlines()), file=sys.stderr)


def number(value: float) -> str:
    """A score for people to read: one decimal, or as many as three significant digits need."""
    return f"{value:,.1f}" if abs(value) >= 10 or value == round(value, 1) else f"{value:.3g}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """What there is to choose from, to append to a message."""
    ordered = sorted(names)
    more = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return f"; there is {', '.join(ordered[:most])}{more}" if ordered else "; there is none"


def require_extra(module: str, extra: str, what: str) -> None:
    if not importlib.util.find_spec(module):
        raise FlappyError(f'{what} needs an extra: pip install ".[{extra}]"')
