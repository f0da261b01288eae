"""What several modes do with their options."""

import re
from argparse import Namespace
from typing import Any

from flappy.errors import note
from flappy.game.replay import level_of_course
from flappy.inputs import checked_value, read_config
from flappy.runs import selection
from flappy.tasks.gloamdeep import gloamdeep
from flappy.tasks.task import Task


def configured(options: Namespace) -> dict[str, Any]:
    """The settings in --config, under those on the command line."""
    return (read_config(options.config) if options.config else {}) | dict(options.settings)


def chosen_agent(options: Namespace) -> selection.Agent:
    pilot, sample = getattr(options, "pilot", None), getattr(options, "sample", False)
    where = options.models, options.run, options.model
    agent = selection.agent(options.settings, *where, pilot, sample)
    note(f"playing with {agent.name}" + ("" if agent.step is None else f", step {agent.step:,}"))
    return agent


def set_course(task: Task, tops: str | None) -> None:
    """Have every episode begin with the gates that --course lists."""
    if tops is not None:
        course = [checked_value("--course", top, int, (0, 512)) for top in re.split("[, ]+", tops)]
        gloamdeep(task, "--course", still_spires=True).level = level_of_course(course)
