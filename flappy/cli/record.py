"""`flappy record`."""

import os
from argparse import Namespace
from contextlib import closing

from flappy.cli.common import chosen_agent, set_course
from flappy.inputs import checked_argument
from flappy.viz import recording
from flappy.viz.view import AgentView


def run(options: Namespace) -> None:
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # some environments open SDL just to draw
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    seconds = checked_argument("seconds", options.seconds)
    recording.check(options.out, seconds)
    agent = chosen_agent(options)
    set_course(agent.task, options.course)
    with closing(AgentView(*agent.playing)) as view:
        clip = recording.record(view, options.out, seconds, options.overlay)
    print(f"wrote {options.out} ({clip.frames:,} frames)")
