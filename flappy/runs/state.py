"""What a run needs, beyond its checkpoint, to go on exactly: replay, generators, games in progress.

The file is one Zstandard stream: a line of JSON, then the bytes of the arrays that it lists.
"""

import hashlib
import io
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from flappy import machine
from flappy.backend import Array
from flappy.files import replacing
from flappy.runs.checkpoints import Checkpoint
from flappy.tasks.task import State

LAYOUT = 1  # a state of another layout is not read: the run refills instead
_ARRAY = "array of"
_MAX_HEADER_BYTES = 100_000_000


def write(path: Path, checkpoint: Checkpoint, state: State) -> None:
    arrays: list[Array] = []

    def listed(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(np.ascontiguousarray(value))
        return {_ARRAY: [value.dtype.str, value.shape]}

    lines = _stamp(checkpoint) + json.dumps(state, default=listed).encode() + b"\n"
    compressor = zstandard.ZstdCompressor(level=-10, write_checksum=True, threads=2)
    # The checksum finds a file that a power cut has spoiled, so it need not wait for the disk.
    with replacing(path, sync=False) as partial, zstandard.open(partial, "wb", compressor) as file:
        file.write(lines)
        for array in arrays:
            file.write(_bytes_of(array))


def read(path: Path, checkpoint: Checkpoint) -> State | None:
    """None unless the file is sound and was written with this very checkpoint."""
    arrays: list[Array] = []
    room = machine.memory_bytes()

    def made(value: dict[str, Any]) -> Any:
        if _ARRAY not in value:
            return value
        dtype, shape = np.dtype(value[_ARRAY][0]), value[_ARRAY][1]
        if dtype.kind not in "fiub" or math.prod(shape) * dtype.itemsize > room:
            raise ValueError("no array of ours")
        arrays.append(np.empty(shape, dtype))
        return arrays[-1]

    try:
        with io.BufferedReader(zstandard.open(path, "rb")) as file:
            if file.readline(200) != _stamp(checkpoint):
                return None
            state: State = json.loads(file.readline(_MAX_HEADER_BYTES), object_hook=made)
            whole = all(file.readinto(_bytes_of(a)) == a.nbytes for a in arrays)
            return state if whole and not file.read(1) else None
    except (FileNotFoundError, ValueError, TypeError, zstandard.ZstdError):
        return None


def _bytes_of(array: Array) -> Any:
    return array.reshape(-1).view(np.uint8)


def _stamp(checkpoint: Checkpoint) -> bytes:
    progress = checkpoint.progress
    digest = hashlib.sha256(f"{progress.run_id} {progress.step}".encode())
    for array in checkpoint.arrays["policy"]:
        digest.update(array.tobytes())
    return f"flappy state {LAYOUT} {digest.hexdigest()}\n".encode()
