"""The process that carries out one run of a sweep."""

import json
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from flappy import cli
from flappy.cli import process
from flappy.errors import FlappyError
from flappy.runs.jobs import Job, train_and_score


def main(job: dict[str, Any], models: str, answer: str, parent: int) -> None:
    def work() -> None:
        try:
            result = train_and_score(Job(**job), Path(models))
        except FlappyError as error:
            result = {"error": str(error)}
        Path(answer).write_text(json.dumps(result))

    process.take_over()
    process.hide_gpus()
    threading.Thread(target=_stop_with, args=[parent], daemon=True).start()
    process.leave(cli.guarded(work))


def _stop_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(parent)
        while watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    signal.raise_signal(signal.SIGTERM)
