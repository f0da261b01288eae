"""Writing files so that a crash leaves the old version or the new one, never half of each."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flappy.errors import FlappyError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: Path, sync: bool = True) -> Iterator[Path]:
    """Give a temporary path with the same ending, and move it to `path` if all goes well."""
    with _partial(path) as partial:
        yield partial
        if sync:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)


def check_writable(path: Path) -> None:
    with _partial(path) as partial:
        partial.write_bytes(b"is there room?")


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    partial = path.with_name(PARTIAL_PREFIX + path.name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FlappyError(f"cannot write {path}: {error.strerror or error}") from None


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def free_name(path: Path, suffix: str) -> Path:
    """`path` with `suffix` added, and then -2, -3, ... until nothing has that name."""
    endings = itertools.chain([suffix], (f"{suffix}-{number}" for number in itertools.count(2)))
    names = (path.with_name(path.name + ending) for ending in endings)
    return next(name for name in names if not os.path.lexists(name))


def set_aside(path: Path, suffix: str) -> Path:
    """Rename `path` to a free name, such as `run.csv.unreadable`, and return that."""
    try:
        return path.rename(free_name(path, suffix))
    except OSError as error:
        raise FlappyError(f"cannot set {path} aside: {error.strerror or error}") from None
