"""What there is to learn: Gloamdeep, or any Gymnasium environment. None of it needs Keras."""

from collections.abc import Mapping
from typing import Any

from flappy.tasks.atari import AtariTask
from flappy.tasks.gloamdeep import GloamdeepTask
from flappy.tasks.gym import GymTask
from flappy.tasks.task import Task

TASKS: tuple[type[Task], ...] = (GloamdeepTask, AtariTask, GymTask)


def task_class(env: str) -> type[Task]:
    return next(kind for kind in TASKS if kind.claims(env))


def make_task(values: Mapping[str, Any]) -> Task:
    """The task that these settings describe. It takes its own from among them."""
    return task_class(values["env"])(values)
