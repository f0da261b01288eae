"""Metrics for TensorBoard, which is an optional extra."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf


def board_writer(directory: Path) -> Callable[[Mapping[str, Any]], None]:
    """A function that logs one row of metrics."""
    writer = tf.summary.create_file_writer(str(directory))

    def write(row: Mapping[str, Any]) -> None:
        with writer.as_default(step=row["step"]):
            for name, value in row.items():
                if name != "step" and value is not None:
                    tf.summary.scalar(name, value)
        writer.flush()

    return write
