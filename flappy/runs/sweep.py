"""Many runs, seeds x settings, scored on the same held-out courses and summed up in a table."""

import csv
import io
import itertools
import json
import math
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from flappy import machine
from flappy.errors import FlappyError, note, number, require_extra
from flappy.files import write_atomically
from flappy.inputs import checked_argument, option
from flappy.recipe import checked, resolve
from flappy.runs.intervals import bootstrap_interval, interquartile_mean
from flappy.runs.jobs import Job, Result, run_elsewhere, run_here
from flappy.runs.run import Run
from flappy.viz import plots

TABLE_CSV, TABLE_JSON, PLOT = "results.csv", "results.json", "curves.png"
MAX_RUNS = 1000
_OWN_KEYS = ("seeds", "steps", "minutes", "episodes", "test_max_score")
_COLUMNS = ("variant", "runs", "failed", "iqm", "low", "high", "deaths", "pipes_per_death")

Finished = Generator[tuple[Job, Result], None, None]


class Outcome(NamedTuple):
    table: str
    failed: list[Job]


def plan_jobs(plan: Mapping[str, Any]) -> list[Job]:
    """A job for every seed and every combination of the settings that are lists."""
    if "seed" in plan and "seeds" in plan:
        raise FlappyError("give --seeds or --seed, not both")
    given = {name: value for name, value in plan.items() if name not in _OWN_KEYS}
    seeds = given.pop("seed", plan.get("seeds", [1, 2, 3]))
    given["seed"] = seeds if isinstance(seeds, list) else [seeds]
    varied = {
        name: list(dict.fromkeys(checked({name: value})[name] for value in values))
        for name, values in given.items()
        if isinstance(values, list) and name != "env_kwargs"
    }
    if empty := [name for name, values in varied.items() if not values]:
        raise FlappyError(f"{option(empty[0])} has an empty list of values")
    if (count := math.prod(map(len, varied.values()))) > MAX_RUNS:
        raise FlappyError(f"that is {count:,} runs, and a sweep can have {MAX_RUNS:,}")
    steps, minutes, episodes = (
        checked_argument(n, plan.get(n)) for n in ("steps", "minutes", "episodes")
    )
    max_score = checked_argument("max_score", plan.get("test_max_score"))
    jobs = []
    for values in itertools.product(*varied.values()):
        variant = dict(zip(varied, values, strict=True))
        label = ",".join(f"{name}={value}" for name, value in variant.items() if name != "seed")
        resolve(given | variant)
        jobs.append(
            Job(label or "default", checked(given | variant), steps, minutes, episodes, max_score)
        )
    return jobs


def run_jobs(jobs: list[Job], folder: Path, workers: int | None, cluster: str | None) -> Outcome:
    with Run(folder, "sweep").claimed():
        results = {job.name: result for job in jobs if (result := _earlier_result(folder, job))}
        waiting = [job for job in jobs if job.name not in results]
        note(f"{len(jobs)} runs, of which {len(results)} finished earlier")
        with closing(results_of(waiting, folder, workers, cluster)) as finished:
            for job, result in finished:
                results[job.name] = result
                if "error" not in result:
                    write_atomically(folder / f"{job.name}.json", json.dumps(result).encode())
                news = (
                    f"failed: {result['error']}"
                    if "error" in result
                    else f"mean {number(result['mean'])}"
                )
                note(f"[{len(results)}/{len(jobs)}] {job.name}: {news}")
        table = _report(jobs, results, folder)
    return Outcome(table, [job for job in jobs if "error" in results[job.name]])


def results_of(jobs: list[Job], folder: Path, workers: int | None, cluster: str | None) -> Finished:
    return _on_cluster(jobs, folder, cluster) if cluster else _locally(jobs, folder, workers)


def _earlier_result(folder: Path, job: Job) -> Result | None:
    try:
        return dict(json.loads((folder / f"{job.name}.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None  # scoring it again costs little, since its checkpoints are there


def _locally(jobs: list[Job], folder: Path, workers: int | None) -> Finished:
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(workers or room_for(jobs))
    try:
        futures = {pool.submit(run_here, job, folder, cancelled): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        cancelled.set()
        pool.shutdown()


def room_for(jobs: list[Job]) -> int:
    """How many of these runs the cores and the memory can hold at once."""
    variants = {job.label: resolve(job.given) for job in jobs}.values()
    needs = (sum(r.learning.memory_needs(r.run, r.task, r.spaces()).values()) for r in variants)
    each = max(needs, default=0) + machine.TENSORFLOW_BYTES
    return max(min(machine.cores(), int(machine.memory_bytes() // each)), 1)


def _on_cluster(jobs: list[Job], folder: Path, address: str) -> Finished:
    require_extra("distributed", "distributed", "--cluster")
    import distributed

    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise FlappyError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        futures = {client.submit(run_elsewhere, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(futures):
            job = futures[future]
            try:
                result, metrics, checkpoint = future.result()
            except Exception as error:  # whatever a worker raises, the other runs go on
                result = {"error": repr(error)}
            if "error" not in result:
                run = Run(folder, job.name)
                result["model"] = str(run.checkpoint_path(result["step"]))
                write_atomically(run.metrics_path, metrics)
                write_atomically(Path(result["model"]), checkpoint)
            yield job, result


def _report(jobs: list[Job], results: Mapping[str, Result], folder: Path) -> str:
    """Write the table and the plot, and return the table as text."""
    rows: list[dict[str, Any]] = []
    curves = {}
    for label, variant in itertools.groupby(jobs, lambda job: job.label):
        runs = {job.name: results[job.name] for job in variant}
        sound = {name: result for name, result in runs.items() if "error" not in result}
        counts = {"variant": label, "runs": len(sound), "failed": len(runs) - len(sound)}
        rows.append(counts | _summary(list(sound.values())) | {"results": runs})
        curves[label] = [
            path for name in sound if (path := Run(folder, name).metrics_path).exists()
        ]
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(folder / TABLE_CSV, text.getvalue().encode())
    write_atomically(folder / TABLE_JSON, json.dumps(rows).encode())
    if any(curves.values()):
        plots.plot_groups(curves, folder / PLOT)

    width = max(len(job.label) for job in jobs)
    lines = [
        f"{'':{width}}  runs  interquartile mean score of each run's best checkpoint (95% interval)"
    ]
    for row in rows:
        figures = "failed"
        if row["runs"]:
            figures = "{} ({} to {})".format(*(number(row[k]) for k in ("iqm", "low", "high")))
        lines.append(f"{row['variant']:{width}}  {row['runs']:4}  {figures}")
    return "\n".join([*lines, f"tables and curves are in {folder}"])


def _summary(results: list[Result]) -> dict[str, Any]:
    if not results:
        return {}
    means = [result["mean"] for result in results]
    low, high = bootstrap_interval(means)
    deaths = sum(result["deaths"] for result in results)
    pipes = sum(sum(result["scores"]) for result in results)
    counts_gates = any(result["pipes_per_death"] is not None for result in results)
    return {
        "iqm": _tidy(float(interquartile_mean(means))),
        "low": _tidy(low),
        "high": _tidy(high),
        "deaths": deaths,
        "pipes_per_death": _tidy(pipes / deaths) if counts_gates else None,
    }


def _tidy(value: float) -> float:
    return float(f"{value:.7g}")
