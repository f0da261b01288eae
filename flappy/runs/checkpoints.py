"""One checkpoint file: an HDF5 file behind a checksum. docs/formats.md describes it.

Files may come from strangers. Reading one runs no code from it and opens no other file.
"""

import dataclasses
import hashlib
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flappy import settings as settings_module
from flappy.arena import MAX_SPACE_SIZE, Array, Spaces
from flappy.errors import FlappyError
from flappy.files import write_atomically
from flappy.inputs import checked_value
from flappy.settings import Settings

FORMAT_VERSION = 1
MAX_BYTES = 200_000_000

# HDF5 leaves a file's first bytes to the user. With the checksum there, damage is found before
# the HDF5 library sees any of it.
_MAGIC = b"flappy checkpoint sha256:"
_CHECKED_FROM = len(_MAGIC) + 64
_HDF5_MAGIC = b"\x89HDF"
_MAX_ARRAYS = 500


class DamagedError(FlappyError):
    """The file's bytes are not those that were saved."""


@dataclass
class Progress:
    """How far a run has come."""

    run_id: str  # tells a run's own checkpoints from others of the same name
    step: int = 0
    episodes: int = 0
    seconds: float = 0.0
    running_reward: float | None = None
    score: float | None = None  # the evaluation of these very weights, if they had one


@dataclass
class Checkpoint:
    settings: Settings
    spaces: Spaces
    progress: Progress
    arrays: dict[str, list[Array]]

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for group in self.arrays.values() for array in group)


def write(path: Path, checkpoint: Checkpoint) -> None:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=512) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["net_version"] = checkpoint.settings.net_version
        file.attrs["step"] = checkpoint.progress.step
        for name in ("settings", "spaces", "progress"):
            file.attrs[name] = np.bytes_(json.dumps(dataclasses.asdict(getattr(checkpoint, name))))
        for group, arrays in checkpoint.arrays.items():
            for index, array in enumerate(arrays):
                file[f"{group}/{index}"] = array
    body = buffer.getvalue()[_CHECKED_FROM:]
    write_atomically(path, _MAGIC + _digest(body) + body)


def read(path: Path) -> Checkpoint:
    content = _sound_bytes(path)
    try:
        with h5py.File(io.BytesIO(content)) as file:
            if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
                raise FlappyError(f"its format {version} is newer than this flappy; upgrade flappy")
            described = (
                json.loads(file.attrs[name]) for name in ("settings", "spaces", "progress")
            )
            settings, spaces, progress = described
            checkpoint = Checkpoint(
                Settings(**settings_module.checked(settings)),
                _spaces(**spaces),
                _progress(**progress),
                _arrays(file, budget=len(content)),
            )
            if not checkpoint.finite:
                raise FlappyError("its weights are not finite")
            return checkpoint
    except FlappyError as error:
        raise FlappyError(f"{path} is refused: {error}") from None
    except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise FlappyError(f"{path} is not laid out as a flappy checkpoint: {error}") from None


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _sound_bytes(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise FlappyError(f"{path} is not a file")
    if size > MAX_BYTES:
        raise FlappyError(f"{path} is over {MAX_BYTES:,} bytes, too large for a flappy checkpoint")
    content = path.read_bytes()
    if not content:
        raise DamagedError(f"{path} is damaged: it is empty")
    if content.startswith(_HDF5_MAGIC):
        raise DamagedError(f"{path} is an HDF5 file that flappy did not write")
    if not content.startswith(_MAGIC):
        raise DamagedError(f"{path} is damaged, or is no flappy checkpoint: it has no checksum")
    if content[len(_MAGIC) : _CHECKED_FROM] != _digest(content[_CHECKED_FROM:]):
        raise DamagedError(f"{path} is damaged: its checksum does not match")
    return content


def _spaces(
    features: Any, actions: Any, continuous: Any, first_action: Any, low: Any, high: Any
) -> Spaces:
    spaces = Spaces(
        checked_value("features", features, int, (0, MAX_SPACE_SIZE)),
        checked_value("actions", actions, int, (1, MAX_SPACE_SIZE)),
        bool(continuous),
        int(first_action),
        tuple(map(float, low)),
        tuple(map(float, high)),
    )
    if not len(spaces.low) == len(spaces.high) == spaces.actions * spaces.continuous:
        raise FlappyError("its action bounds do not fit its actions")
    return spaces


def _progress(
    run_id: Any, step: Any, episodes: Any, seconds: Any, running_reward: Any, score: Any
) -> Progress:
    def real(name: str, value: Any) -> Any:
        return None if value is None else checked_value(name, value, float, (-1e300, 1e300))

    return Progress(
        str(run_id),
        checked_value("step", step, int, (0, 10**15)),
        checked_value("episodes", episodes, int, (0, 10**15)),
        checked_value("seconds", seconds, float, (0, 10**15)),
        real("running_reward", running_reward),
        real("score", score),
    )


def _arrays(file: h5py.File, budget: int) -> dict[str, list[Array]]:
    """Every array, as long as together they claim no more bytes than the file has."""
    arrays: dict[str, list[Array]] = {}
    for name in file:
        group = _member(file, name)
        if len(file) * len(group) > _MAX_ARRAYS:
            raise FlappyError("it has too many arrays")
        arrays[name] = []
        for index in range(len(group)):
            dataset = _member(group, str(index))
            if dataset.external or dataset.is_virtual or dataset.chunks:
                raise FlappyError("an array is stored in another file or through a filter")
            if dataset.dtype.kind not in "fi":
                raise FlappyError("an array does not hold numbers")
            budget -= math.prod(dataset.shape) * dataset.dtype.itemsize
            if budget < 0:
                raise FlappyError("it declares arrays larger than itself")
            arrays[name].append(np.asarray(dataset[()]))
    return arrays


def _member(group: h5py.Group, name: str) -> Any:
    if isinstance(group.get(name, getlink=True), h5py.SoftLink | h5py.ExternalLink):
        raise FlappyError("it contains links")
    return group[name]
