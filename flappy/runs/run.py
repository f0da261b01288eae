"""A run's files in a models directory, which it may share with other runs and other files."""

import hashlib
import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from flappy.errors import FlappyError
from flappy.files import PARTIAL_PREFIX, check_writable, set_aside
from flappy.paths import PRETRAINED
from flappy.runs import checkpoints
from flappy.runs.checkpoints import Checkpoint, DamagedError

_CHECKPOINT = re.compile(r"(?P<run>.+)-(?P<step>\d{10,})\.h5")
_UNSAFE = re.compile(r"[^\w .,=+-]")


class Saved(NamedTuple):
    path: Path
    checkpoint: Checkpoint


def safe_name(text: str) -> str:
    return _UNSAFE.sub("_", text)


def run_names(models: Path) -> set[str]:
    return {m["run"] for path in models.glob("[!.]*.h5") if (m := _CHECKPOINT.fullmatch(path.name))}


class Run:
    def __init__(self, models: Path, name: str) -> None:
        if not name or _UNSAFE.search(name) or name[0] in ". " or len(name.encode()) > 200:
            raise FlappyError(
                f"--run {name!r} cannot name files;"
                " use up to 200 letters, digits, spaces and . , = + - _"
            )
        self.models = models
        self.name = name
        self.metrics_path = models / f"{name}.csv"
        self.pending_metrics_path = models / f".{name}.pending.csv"
        self.state_path = models / f"{name}.state"
        self.curve_path = models / f"{name}.png"
        self.returns_path = models / f"{name}.returns.png"
        self.damage: list[str] = []  # what the last look at the checkpoints found wrong

    def checkpoint_path(self, step: int) -> Path:
        return self.models / f"{self.name}-{step:010d}.h5"

    def newest(self) -> Saved | None:
        """The newest sound checkpoint, or None if the run has not begun."""
        for saved in self._sound():
            return saved
        if self.damage:
            raise FlappyError(
                f"no checkpoint of {self.name} is sound ({self.damage[0]});"
                " start a new run with --run NAME or --models DIR"
            )
        return None

    def best(self) -> Saved | None:
        """The checkpoint that evaluated best; the newer of equals; the newest if none was tried."""
        own = self._own()
        return _best(own) if own else self.newest()

    def save(self, checkpoint: Checkpoint) -> Path:
        """Write a checkpoint, then delete this run's older ones, bar the best."""
        path = self.checkpoint_path(checkpoint.progress.step)
        if path.exists() and path not in [saved.path for saved in self._own()]:
            set_aside(path, ".damaged")
        checkpoints.write(path, checkpoint)
        own = self._own()
        older = [saved for saved in own if saved.checkpoint.progress.older_game]
        best = {_best(group).path for group in (own, older) if group}
        for old in own[checkpoint.settings["keep"] :]:
            if old.path not in best:
                with suppress(PermissionError):  # open elsewhere, on Windows: next time will do
                    old.path.unlink()
        return path

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Make sure that the directory can be written and no one else is training this run."""
        if PRETRAINED in (self.models / self.name).resolve().parents:
            raise FlappyError(f"{self.models} holds the shipped models; choose another --models")
        for other in run_names(self.models) - {self.name}:
            if other.casefold() == self.name.casefold():  # many file systems cannot tell them apart
                raise FlappyError(f"--run {self.name} differs only in case from the run {other}")
        # The first lock also reaches other machines. The second outlasts the folder's deletion.
        place = hashlib.sha256(bytes(Path.home()) + bytes(self.metrics_path.resolve())).hexdigest()
        paths = (
            self.models / f".{self.name}.lock",
            Path(tempfile.gettempdir(), f"flappy-{place}.lock"),
        )
        with ExitStack() as held:
            try:
                self.models.mkdir(parents=True, exist_ok=True)
                for path in paths:
                    held.enter_context(filelock.FileLock(path, blocking=False))
            except filelock.Timeout:
                raise FlappyError(
                    f"{self.name} is already being trained in {self.models}"
                ) from None
            except OSError as error:
                raise FlappyError(f"cannot write to {self.models}: {error.strerror}") from None
            self._remove_partial_files()
            check_writable(self.metrics_path)
            yield

    def _remove_partial_files(self) -> None:
        """Remove what a killed trainer left half written."""
        others = {path.name for path in vars(self).values() if isinstance(path, Path)}
        for path in self.models.glob(PARTIAL_PREFIX + "*"):
            name = path.name.removeprefix(PARTIAL_PREFIX)
            if name in others or self._step_in(name) is not None:
                path.unlink()

    def _step_in(self, file_name: str) -> int | None:
        match = _CHECKPOINT.fullmatch(file_name)
        return int(match["step"]) if match and match["run"] == self.name else None

    def _sound(self) -> Iterator[Saved]:
        """The sound checkpoints that bear this run's name, newest first."""
        self.damage = []
        steps = {path: self._step_in(path.name) for path in self.models.glob("*.h5")}
        for _, path in sorted(((s, p) for p, s in steps.items() if s is not None), reverse=True):
            try:
                yield Saved(path, checkpoints.read(path))
            except DamagedError as error:
                self.damage.append(str(error))
            except FileNotFoundError:  # the trainer has just pruned it
                continue

    def _own(self) -> list[Saved]:
        """Those of them that belong to the same run as the newest."""
        found = list(self._sound())
        ids = [saved.checkpoint.progress.run_id for saved in found]
        return [saved for saved, run_id in zip(found, ids, strict=True) if run_id == ids[0]]


def _best(newest_first: list[Saved]) -> Saved:
    def rank(saved: Saved) -> tuple[bool, float]:
        progress = saved.checkpoint.progress
        if progress.score is None:
            return False, -math.inf
        return not progress.older_game, progress.score

    return max(newest_first, key=rank)
