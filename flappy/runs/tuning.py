"""Searching ranges of settings with Optuna, on the same workers as any sweep."""

import dataclasses
import hashlib
import json
import statistics
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from flappy.errors import FlappyError, note, number, require_extra
from flappy.files import write_atomically
from flappy.inputs import option
from flappy.recipe import all_rules, checked
from flappy.runs import sweep
from flappy.runs.jobs import Job, Result
from flappy.runs.run import Run

WINNER = "best.toml"
TRIAL_SEED = 1000  # trials take the seeds from here on, so `--seeds` below it are fresh
FINISHED_BEFORE_PRUNING = 3


def tune(
    plan: Mapping[str, Any], trials: int, folder: Path, workers: int | None, cluster: str | None
) -> sweep.Outcome:
    """Write the best settings found, and compare them with the defaults on the plan's seeds."""
    require_extra("optuna", "tune", "--tune")
    import tomli_w

    space = _search_space(plan)
    fixed = {name: value for name, value in plan.items() if name not in space}
    usual = sweep.plan_jobs(fixed)
    for name, distribution in space.items():  # a bad range is refused before anything runs
        ends = getattr(distribution, "choices", None) or (distribution.low, distribution.high)
        sweep.plan_jobs(fixed | {name: list(ends)})
    with Run(folder, "sweep").claimed():
        best = _search(usual[0], space, trials, folder / "trials", workers, cluster)
    settings = {name: value for name, value in usual[0].given.items() if name != "seed"} | best
    budget = {name: value for name in ("steps", "minutes") if (value := getattr(usual[0], name))}
    write_atomically(folder / WINNER, tomli_w.dumps(settings | budget).encode())
    tuned = [dataclasses.replace(job, label="tuned", given=job.given | best) for job in usual]
    table, failed = sweep.run_jobs(usual + tuned, folder, workers, cluster)
    found = ", ".join(f"{name} = {value}" for name, value in best.items())
    return sweep.Outcome(
        f"best: {found}\ngive it to train as --config {folder / WINNER}\n{table}", failed
    )


def _search_space(plan: Mapping[str, Any]) -> dict[str, Any]:
    from optuna import distributions

    space: dict[str, Any] = {}
    for name, value in plan.items():
        values = value if isinstance(value, list) else [value]
        rule = all_rules().get(name)
        if not rule or name in ("seed", "env_kwargs"):
            continue
        if rule.limits and len(values) == 1 and ".." in str(values[0]):
            low, high = (checked({name: end})[name] for end in values[0].split("..", 1))
            if low >= high:
                raise FlappyError(f"{option(name)} needs a range from low to high, not {values[0]}")
            whole = isinstance(low, int)
            kind = distributions.IntDistribution if whole else distributions.FloatDistribution
            space[name] = kind(low, high, log=high >= 10 * low > 0)
        elif isinstance(value, list) and value:
            choices = [checked({name: each})[name] for each in values]
            space[name] = distributions.CategoricalDistribution(choices)
    if not space:
        raise FlappyError("--tune needs something to search, such as --vary gamma=0.9..0.999")
    return space


def _search(
    base: Job,
    space: dict[str, Any],
    trials: int,
    folder: Path,
    workers: int | None,
    cluster: str | None,
) -> dict[str, Any]:
    """Finished trials are kept in a file, from which a repeated command goes on."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    digest = hashlib.sha256(f"{base.name} {space}".encode()).hexdigest()[:6]
    journal = folder / f"search-{digest}.json"
    done: list[dict[str, Any]] = json.loads(journal.read_bytes()) if journal.exists() else []
    note(f"{trials} trials, of which {len(done)} finished earlier")
    at_once = workers or sweep.room_for([base])
    while len(done) < trials:
        # What is tried next follows from what is done, so interrupted trials come up again.
        sampler = optuna.samplers.TPESampler(seed=len(done), n_startup_trials=6, constant_liar=True)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        worst = min((trial["score"] for trial in done if "score" in trial), default=0)
        for trial in done:
            about = {"params": trial["params"], "value": trial.get("score", worst)}
            study.add_trial(optuna.trial.create_trial(**about, distributions=space))
        jobs = {}
        for index in range(len(done), min(len(done) + at_once, trials)):
            params = study.ask(space).params
            given = base.given | params | {"seed": TRIAL_SEED + index}
            job = dataclasses.replace(base, label=f"trial{index}", given=given, pace=_pace(done))
            jobs[job.label] = job, params
        with closing(
            sweep.results_of([job for job, _ in jobs.values()], folder, workers, cluster)
        ) as results:
            finished = {job.label: result for job, result in results}
        done += [_summary(label, params, finished[label]) for label, (_, params) in jobs.items()]
        write_atomically(journal, json.dumps(done).encode())
    if not (whole := [trial for trial in done if "score" in trial]):
        raise FlappyError(f"every trial failed; the last: {done[-1]['outcome']}")
    return dict(max(whole, key=lambda trial: trial["score"])["params"])


def _pace(done: list[dict[str, Any]]) -> list[float]:
    """At each evaluation, the median of the finished trials' best scores so far."""
    curves = [trial["curve"] for trial in done if "score" in trial]
    if len(curves) < FINISHED_BEFORE_PRUNING:
        return []
    return [statistics.median(scores) for scores in zip(*curves, strict=False)]


def _summary(label: str, params: dict[str, Any], result: Result) -> dict[str, Any]:
    trial: dict[str, Any] = {"params": params}
    if "error" in result:
        trial["outcome"] = f"failed: {result['error']}"
    elif result["behind"]:
        trial["outcome"] = "stopped early, as it fell behind"
    else:
        trial |= {"score": result["rank"], "curve": result["curve"]}
        trial["outcome"] = f"scored {number(result['rank'])}"
    note(f"{label} {params}: {trial['outcome']}")
    return trial
