"""The networks and the algorithms. Importing anything in here loads TensorFlow."""

import ctypes
import gc
import importlib
import os
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def _load_keras() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The nets are too small to gain from splitting an operation over cores, and with one thread
    # sums are always added in the same order.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    # The import makes a great many lasting objects, which the collector would keep rescanning.
    gc.disable()
    try:
        importlib.import_module("keras")
    finally:
        gc.freeze()
        gc.enable()


def _reuse_freed_memory() -> None:
    """glibc returns each batch's memory to the system, and pays in page faults to get it back."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


_load_keras()
_reuse_freed_memory()
