"""The command line: parse, run a mode, and turn what went wrong into a line and a status."""

import importlib
import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress

from flappy.cli import options, process, signals
from flappy.errors import FlappyError, note

BAD_INPUT = 2
CLOSED_PIPE = 141  # as if SIGPIPE had ended it


def main(arguments: Sequence[str] | None = None, began: float | None = None) -> int:
    """Run one command and return its exit status. `--minutes` counts from `began`, or from now."""
    return guarded(lambda: _run(sys.argv[1:] if arguments is None else arguments, began))


def guarded(work: Callable[[], None]) -> int:
    """Do `work`, answering signals and errors, and return the exit status."""
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        if _importing():  # an exception there can abort the process from C++
            os._exit(signals.Stopped(number).status)
        if len(received) == 1:  # a second must not cut the tidying up short
            raise signals.Stopped(number)

    with signals.handled(stop):
        try:
            work()
        except signals.Stopped as stopped:
            return stopped.status
        except Exception as error:
            if received:  # a library that was interrupted may raise an error of its own
                return signals.Stopped(received[0]).status
            if isinstance(error, BrokenPipeError):
                return CLOSED_PIPE
            if isinstance(error, OSError) and error.filename:
                cause = f"{error.filename}: {error.strerror}"
            elif isinstance(error, FlappyError | OSError):
                cause = str(error)
            else:
                raise
            with suppress(OSError):  # stderr may be a log on the disk that is full
                note(f"flappy: {cause}")
            return BAD_INPUT
    return 0


def _importing() -> bool:
    frames = traceback.walk_stack(None)
    return any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in frames)


def _run(arguments: Sequence[str], began: float | None) -> None:
    chosen = options.parse(arguments)
    chosen.began = began
    if began is not None and getattr(chosen, "device", None) != "gpu":
        process.hide_gpus()
    module = "train" if chosen.mode == "explore" else chosen.mode
    importlib.import_module(f"flappy.cli.{module}").run(chosen)
    sys.stdout.flush()


def run_and_exit() -> None:
    """`main` as a process of its own."""
    process.take_over()
    # Starting up is all computation. The system's creation time would be the shell's after `exec`.
    process.leave(main(began=time.monotonic() - time.process_time()))
