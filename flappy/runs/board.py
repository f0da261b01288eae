"""Metrics for TensorBoard, which is an optional extra."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flappy.backend import tf
from flappy.errors import FlappyError


def board_writer(directory: Path) -> Callable[[Mapping[str, Any]], None]:
    """A function that logs one row of metrics."""
    with _writing_to(directory):
        writer = tf.summary.create_file_writer(str(directory))

    def write(row: Mapping[str, Any]) -> None:
        with _writing_to(directory), writer.as_default(step=row["step"]):
            for name, value in row.items():
                if name != "step" and value is not None:
                    tf.summary.scalar(name, value)
            writer.flush()

    return write


@contextmanager
def _writing_to(directory: Path) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        raise FlappyError(f"cannot write to {directory}: {error.message}") from None
