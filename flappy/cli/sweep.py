"""`flappy sweep`."""

from argparse import Namespace
from pathlib import Path

from flappy.cli.common import configured
from flappy.errors import FlappyError
from flappy.inputs import checked_argument
from flappy.runs import sweep, tuning


def run(options: Namespace) -> None:
    plan = configured(options)
    for variation in options.vary:
        name, equals, values = variation.partition("=")
        if not equals:
            raise FlappyError(f"--vary takes NAME=A,B, not {variation!r}")
        plan[name.strip().replace("-", "_")] = values.split(",")
    extras = {"seeds": options.seeds, "steps": options.steps, "minutes": options.minutes}
    extras |= {"episodes": options.episodes, "test_max_score": options.cap}
    plan |= {name: value for name, value in extras.items() if value is not None}
    workers = checked_argument("workers", options.workers)
    where = options.models or Path("sweeps"), workers, options.cluster
    in_file = plan.pop("tune", None)
    if trials := checked_argument("tune", options.tune or in_file):
        outcome = tuning.tune(plan, trials, *where)
    else:
        outcome = sweep.run_jobs(sweep.plan_jobs(plan), *where)
    print(outcome.table)
    if outcome.failed:
        raise FlappyError(f"{len(outcome.failed)} run(s) failed; the same command tries them again")
