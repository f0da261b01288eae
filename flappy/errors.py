"""How users hear of problems: one exception, and one line at a time."""

import difflib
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
