"""`flappy play`."""

import random
from argparse import Namespace

from flappy.cli.common import chosen_agent, set_course
from flappy.game.screen import require_display
from flappy.runs import selection
from flappy.tasks.gloamdeep import gloamdeep
from flappy.viz.view import PersonView
from flappy.viz.window import Window


def run(options: Namespace) -> None:
    require_display()
    given = selection.playing_options(options.settings)
    rival = chosen_agent(options) if options.versus or options.model or options.run else None
    task = gloamdeep(rival.task if rival else selection.task_for(given), "play")
    set_course(task, options.course)
    seed = given.get("seed", random.getrandbits(32))
    Window(PersonView(task, seed, rival.policy if rival else None), options.overlay).run()
