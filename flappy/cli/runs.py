"""`flappy runs`."""

import time
from argparse import Namespace
from pathlib import Path

from flappy.errors import FlappyError, number
from flappy.runs.run import Run, run_names
from flappy.runs.selection import MODELS
from flappy.tasks.scores import FLAWLESS

_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


def run(options: Namespace) -> None:
    models = options.models or MODELS
    if not (names := sorted(run_names(models))):
        raise FlappyError(f"there are no runs in {models}")
    width = max(map(len, names))
    print(f"{'run':{width}}  {'step':>12}  {'best score':>12}  {'age':>7}")
    for name in names:
        print(f"{name:{width}}  {_figures(models, name)}")


def _figures(models: Path, name: str) -> str:
    try:
        newest, best = Run(models, name).newest(), Run(models, name).best()
    except FlappyError as error:
        return str(error)
    if not (newest and best):
        return "its checkpoints have gone"
    score, age = best.checkpoint.progress.score, time.time() - newest.path.stat().st_mtime
    unit = next((unit for unit, seconds in _UNITS.items() if age >= seconds), "s")
    shown = "none" if score is None else "flawless" if score == FLAWLESS else number(score)
    since = f"{age / _UNITS[unit]:.0f} {unit}"
    return f"{newest.checkpoint.progress.step:12,}  {shown:>12}  {since:>7}"
