"""The training progress bar, on stderr."""

import sys
import threading
import time

from tqdm import tqdm

_REDRAW_SECONDS = 1


class ProgressBar:
    """Shows the share of this call's work that is done, whether frames or minutes limit it."""

    def __init__(self, name: str, step: int) -> None:
        self._shown_step, self._shown_at = step, time.monotonic()
        # Its own lock is a system semaphore, which Python reports as leaked after a quick exit.
        tqdm.set_lock(threading.RLock())
        self._bar = tqdm(
            total=1,
            desc=name,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            dynamic_ncols=True,
            smoothing=0,
            file=sys.stderr,
        )

    def show(self, done: float, step: int, epsilon: float | None, score: float | None) -> None:
        seconds = time.monotonic() - self._shown_at
        if seconds < _REDRAW_SECONDS:
            return
        parts = [f"step {step:,}", f"{(step - self._shown_step) / seconds:,.0f} frames/s"]
        if epsilon is not None:
            parts.append(f"epsilon {epsilon:.4f}")
        if score is not None:
            parts.append(f"score {score:,.1f}")
        self._shown_step, self._shown_at = step, self._shown_at + seconds
        self._bar.n = min(done, 1)
        self._bar.set_postfix_str(", ".join(parts))

    def say(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def close(self) -> None:
        self._bar.close()
