"""`flappy train` and `flappy explore`."""

import os
import shlex
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from flappy.cli.common import configured
from flappy.errors import note
from flappy.inputs import option
from flappy.runs import names, training
from flappy.runs.selection import MODELS
from flappy.settings import RunSettings


def run(options: Namespace) -> None:
    trained = training.train(
        configured(options),
        options.models or MODELS,
        options.run,
        steps=options.steps,
        minutes=options.minutes,
        began=options.began,
        explore=options.mode == "explore",
        model=options.model,
        tensorboard=options.tensorboard,
        render=options.render,
        device=options.device or "cpu",
    )
    if not trained.best:
        note("it ended before it had learned anything, so there is nothing to save")
        return
    reached = f": {trained.evaluation}" if trained.evaluation else ""
    print(f"{trained.run} reached step {trained.step:,}{reached}")
    print(f"best checkpoint: {trained.best}\nmetrics: {trained.metrics}\nnext:")
    _print_next_commands(trained, options)


def _print_next_commands(trained: training.Trained, options: Namespace) -> None:
    words = [_word("--models", str(options.models))] if options.models else []
    if trained.run != names.default_name({"algo": RunSettings.algo}, MODELS):
        words.append(_word("--run", trained.run))
    # A checkpoint never imports anything by itself, so the user's code is named again.
    recipe = trained.recipe
    code = {name: recipe.as_dict()[name] for name, rule in recipe.rules().items() if rule.code}
    words += [_word(option(name), value) for name, value in code.items() if ":" in value]
    purposes = {"display": "watch it"} if recipe.task.can_draw() else {}
    purposes |= {"eval": "score it", options.mode: "train it more"}
    script = Path(sys.argv[0]).name == "main.py"
    program = ["python", sys.argv[0], "--flag"] if script else ["flappy"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    for mode, purpose in purposes.items():
        print(
            f"  {join([*program, mode, *(word for pair in words for word in pair)])}  # {purpose}"
        )


def _word(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]
