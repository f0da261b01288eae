"""`flappy display`."""

from argparse import Namespace
from contextlib import closing

from flappy.cli.common import chosen_agent, set_course
from flappy.game.screen import require_display
from flappy.viz.stage import AgentStage
from flappy.viz.window import Window


def run(options: Namespace) -> None:
    require_display()
    agent = chosen_agent(options)
    set_course(agent.task, options.course)
    with closing(AgentStage(*agent.playing)) as stage:
        Window(stage, options.overlay).run()
