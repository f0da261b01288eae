"""`flappy eval`."""

import json
import sys
from argparse import Namespace
from typing import Any

from tqdm import tqdm

from flappy.cli.common import chosen_agent, set_course
from flappy.errors import FlappyError
from flappy.inputs import checked_argument
from flappy.runs.evaluation import plain_step
from flappy.runs.explain import DeathAnalysis
from flappy.runs.selection import Agent
from flappy.tasks import proof
from flappy.tasks.gloamdeep import gloamdeep


def run(options: Namespace) -> None:
    episodes = checked_argument("episodes", options.episodes)
    max_score = checked_argument("max_score", options.cap)
    if options.exact and (options.sample or options.pilot == "random"):
        raise FlappyError("--exact needs an agent that always acts the same way")
    agent = chosen_agent(options)
    set_course(agent.task, options.course)
    report: dict[str, Any] = {}
    lines: list[object] = []
    deaths = DeathAnalysis()
    if options.explain:
        gloamdeep(agent.task, "--explain", still_spires=True)
    if options.exact:
        found = _analysed(agent)
        report |= proof.as_dict(found)
        lines.append(proof.verdict(found))
    # The exact figure needs no episodes; a few are played for the report's usual keys.
    if options.exact and not (options.explain or episodes or max_score):
        episodes, max_score = 32, 20
    evaluation = agent.evaluate(episodes, max_score, deaths.step if options.explain else plain_step)
    report = agent.report(evaluation) | report | (deaths.as_dict() if options.explain else {})
    lines = [evaluation, *lines, *([deaths] if deaths.deaths else [])]
    print(json.dumps(report) if options.json else "\n".join(map(str, lines)))


def _analysed(agent: Agent) -> Any:
    task = gloamdeep(agent.task, "--exact", still_spires=True)
    with tqdm(unit=" states", unit_scale=True, file=sys.stderr, mininterval=1, leave=False) as bar:
        return proof.analysis(task, agent.policy, lambda done, found: bar.update(done - bar.n))
