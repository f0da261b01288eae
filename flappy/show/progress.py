"""The training progress bar, on stderr."""

import sys

from tqdm import tqdm

from flappy.runs.metrics import Row


class ProgressBar:
    """Shows the share of this call's work that is done, whether frames or minutes limit it."""

    def __init__(self, name: str) -> None:
        self._bar = tqdm(
            total=1,
            desc=name,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            dynamic_ncols=True,
            smoothing=0,
            file=sys.stderr,
        )

    def show(self, done: float, rate: float, row: Row) -> None:
        parts = [f"step {row['step']:,}", f"{rate:,.0f} frames/s"]
        if row["epsilon"] is not None:
            parts.append(f"epsilon {row['epsilon']:.4f}")
        if row["running_reward"] is not None:
            parts.append(f"score {row['running_reward']:,.1f}")
        self._bar.n = min(done, 1)
        self._bar.set_postfix_str(", ".join(parts))

    def say(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def close(self) -> None:
        self._bar.close()
