"""Tuning the process itself. Only the command line does this: as a library, flappy is a guest."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from flappy import backend, machine
from flappy.quiet import quietly

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def take_over() -> None:
    _replace_closed_streams()
    _reuse_freed_memory()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The nets are too small to gain from splitting an operation over cores.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    # Three times faster on the convolutions of users' networks, and off by default on some CPUs.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    backend.while_loading = _loading
    machine.process_is_ours = True


def hide_gpus() -> None:
    """Or TensorFlow would claim their memory, even to leave it unused."""
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


def leave(status: int) -> NoReturn:
    """Every file is closed by now, and unloading TensorFlow would take a second."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


@contextmanager
def _loading() -> Iterator[None]:
    # The import makes a great many lasting objects, which the collector would keep rescanning.
    gc.disable()
    try:
        with quietly():
            yield
    finally:
        gc.freeze()
        gc.enable()


def _replace_closed_streams() -> None:
    """Or the next file to be opened would get their numbers, and whatever is printed."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115 - it stays open


def _reuse_freed_memory() -> None:
    """glibc returns each batch's memory to the system, and pays in page faults to get it back."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
