"""`flappy display`."""

from argparse import Namespace
from contextlib import closing

from flappy.cli.common import chosen_agent, set_course
from flappy.game.screen import require_display
from flappy.viz.view import AgentView
from flappy.viz.window import Window


def run(options: Namespace) -> None:
    require_display()
    agent = chosen_agent(options)
    set_course(agent.task, options.course)
    with closing(AgentView(*agent.playing)) as view:
        Window(view, options.overlay).run()
