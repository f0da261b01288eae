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

from flappy.architecture import Description
from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.files import write_atomically
from flappy.inputs import checked_value
from flappy.recipe import all_rules
from flappy.runs import migrations
from flappy.tasks.actions import Actions
from flappy.tasks.observations import Observations
from flappy.tasks.task import Spaces

FORMAT_VERSION = 2
MAX_BYTES = 1_000_000_000

# HDF5 leaves a file's first bytes to the user. With the checksum there, damage is found before
# the HDF5 library sees any of it.
_MAGIC = b"flappy checkpoint sha256:"
_CHECKED_FROM = len(_MAGIC) + 64
_HDF5_MAGIC = b"\x89HDF"
_MAX_ARRAYS = 20_000
_DESCRIPTIONS = ("settings", "spaces", "progress")
_MALFORMED = (
    OSError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    AssertionError,
)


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
    evaluation_due: bool = False  # they are owed one
    older_game: bool = False  # that score is from before the game's shapes changed
    reward_scale: float = 0.0  # the reward that the net counts as 1; 0 until there has been one


@dataclass
class Checkpoint:
    settings: dict[str, Any]
    spaces: Spaces
    progress: Progress
    arrays: dict[str, list[Array]]
    architecture: Description | None = None  # of the policy

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for group in self.arrays.values() for array in group)


def write(path: Path, checkpoint: Checkpoint) -> None:
    spaces = {name: part.as_dict() for name, part in vars(checkpoint.spaces).items()}
    described = checkpoint.settings, spaces, dataclasses.asdict(checkpoint.progress)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=512, libver="v108") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["step"] = checkpoint.progress.step
        for name, value in zip(_DESCRIPTIONS, described, strict=True):
            file.attrs[name] = np.bytes_(json.dumps(value))
        file.attrs["architecture"] = np.bytes_(json.dumps(checkpoint.architecture))
        for group, arrays in checkpoint.arrays.items():
            for index, array in enumerate(arrays):
                file[f"{group}/{index}"] = array
    body = buffer.getvalue()[_CHECKED_FROM:]
    if len(body) > MAX_BYTES:
        raise FlappyError(f"the network is too large: a checkpoint may have {MAX_BYTES:,} bytes")
    write_atomically(path, _MAGIC + _digest(body) + body)


def read(path: Path) -> Checkpoint:
    content = _sound_bytes(path)
    try:
        with h5py.File(io.BytesIO(content)) as file:
            if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
                raise FlappyError(f"its format {version} is newer than this flappy; upgrade flappy")
            settings, spaces, progress = (json.loads(file.attrs[name]) for name in _DESCRIPTIONS)
            arrays = _arrays(file, budget=len(content))
            architecture = json.loads(file.attrs.get("architecture", "null"))
        if version == 1:
            settings, spaces, progress, arrays = migrations.from_1(
                settings, spaces, progress, arrays
            )
        checkpoint = Checkpoint(
            _settings(settings),
            Spaces(
                Observations.from_dict(spaces["observations"]), Actions.from_dict(spaces["actions"])
            ),
            _progress(**progress),
            arrays,
            architecture,
        )
        if not checkpoint.finite:
            raise FlappyError("its weights are not finite")
        return checkpoint
    except FlappyError as error:
        raise FlappyError(f"{path} is refused: {error}") from None
    except _MALFORMED as error:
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


def _settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Checked, and with any names of code left as plain text, which cannot be imported."""
    rules = all_rules()
    checked = {
        name: rules[name].checked(name, stored[name], False) for name in rules.keys() & stored
    }
    return {name: checked[name] for name in ("env", "algo", "network")} | stored | checked


def _progress(
    run_id: Any,
    step: Any,
    episodes: Any,
    seconds: Any,
    running_reward: Any,
    score: Any,
    evaluation_due: Any,
    older_game: Any,
    reward_scale: Any,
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
        bool(evaluation_due),
        bool(older_game),
        checked_value("reward_scale", reward_scale, float, (0, 1e300)),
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
            if dataset.dtype.kind not in "fiub":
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
