"""Turning Ctrl-C and its kin into a request that the program can answer at a safe moment."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# SIGHUP is a closed terminal, SIGBREAK is Ctrl-Break on Windows. Each system has only one.
_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class Stopped(KeyboardInterrupt):
    """A signal asked the program to stop."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.status = 128 + number


@contextmanager
def handled(handler: Callable[[int], None]) -> Iterator[None]:
    """Send stop signals to `handler` for a while. Ignored ones, as under nohup, stay ignored."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda number, _: handler(number))
        for number in _STOP_SIGNALS
        if on_main_thread
        and (number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)
