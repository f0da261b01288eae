"""`flappy export`."""

from argparse import Namespace

from flappy.cli.common import chosen_agent
from flappy.quiet import quietly
from flappy.runs import export


def run(options: Namespace) -> None:
    export.check(options.out)
    agent = chosen_agent(options)
    with quietly():  # the converters log every step
        exported = export.export(agent, options.out)
    print(exported)
