import csv
import dataclasses
import json
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import psutil
import pytest
from conftest import TINY_BY_ALGO, flags, wait_until

import flappy
from flappy import machine
from flappy.runs import sweep
from flappy.runs.intervals import bootstrap_interval, interquartile_mean
from flappy.runs.jobs import TEST_SEED, train_and_score
from flappy.runs.sweep import plan_jobs

SMALL = [*flags(TINY_BY_ALGO["ppo"]), "--steps", 640, "--episodes", 5]


def table():
    return json.loads(Path("sweeps/results.json").read_text())


def scores_alone(seed):
    trained = flappy.train(**TINY_BY_ALGO["ppo"], steps=640, seed=seed, run=f"alone{seed}")
    return flappy.evaluate(trained.best, episodes=5, seed=TEST_SEED)["scores"]


def test_interquartile_means_match_hand_computed_values():
    assert interquartile_mean([100, 2, 4, -50]) == 3
    assert interquartile_mean([0, 6, 60]) == pytest.approx(14)  # weights 1/6, 2/3, 1/6
    assert bootstrap_interval([7]) == (7, 7)
    assert bootstrap_interval([0, 10]) == (0, 10)


def test_lists_are_varied_and_any_difference_changes_a_runs_name():
    jobs = plan_jobs({"n_step": [1, "5"], "double": [True, False], "seeds": [1, 2], "gamma": 0.9})
    assert len({job.name for job in jobs}) == 8
    assert jobs[-1].label == "n_step=5,double=False"
    assert jobs[-1].given == {"n_step": 5, "double": False, "seed": 2, "gamma": 0.9}
    assert plan_jobs({"gamma": 0.9})[0].name != plan_jobs({"gamma": 0.8})[0].name


def test_a_sweep_equals_single_runs_outlives_a_failure_and_skips_what_is_done(command):
    Path("s.toml").write_text("seeds = [1, 2, 3]")
    plan = TINY_BY_ALGO["ppo"] | {"steps": 640, "episodes": 5}
    obstacle = Path("sweeps", f"{plan_jobs(plan)[2].name}-0000000001.h5")
    obstacle.parent.mkdir()
    obstacle.write_text("a damaged checkpoint")

    status, _, err = command("sweep", "--config", "s.toml", *SMALL, "--workers", 2)
    assert (status, "damaged" in err) == (2, True)
    results = list(table()[0]["results"].values())
    assert [result["scores"] for result in results[:2]] == [scores_alone(1), scores_alone(2)]

    obstacle.unlink()
    status, _, err = command("sweep", "--config", "s.toml", *SMALL)
    assert (status, "2 finished earlier" in err) == (0, True)
    (row,) = csv.DictReader(Path("sweeps/results.csv").read_text().splitlines())
    assert (row["runs"], row["failed"]) == ("3", "0")
    assert float(row["low"]) <= float(row["iqm"]) <= float(row["high"])
    assert Path("sweeps/curves.png").exists()
    assert not list(Path("sweeps").glob("*.state"))
    assert command("plot", "sweeps")[0] == 0


def test_users_files_do_not_spoil_a_result(command):
    Path("flappy.py").write_text("raise SystemExit('the wrong flappy')")
    Path("chatty.py").write_text(
        "import os\n"
        "leave = os._exit\n"
        "os._exit = lambda status: (print('goodbye', flush=True), leave(status))\n"
    )
    words = *SMALL, "--env", "chatty:CartPole-v1", "--seeds", 1
    status, out, _ = command("sweep", *words)
    assert (status, table()[0]["runs"], "best checkpoint" in out) == (0, 1, True)


@pytest.fixture
def in_this_process(monkeypatch):
    """Run a sweep's jobs one by one with no processes, which take seconds to start."""
    started = []

    def results_of(jobs, folder, workers, cluster):
        for job in jobs:
            started.append(job)
            yield job, train_and_score(job, folder)

    monkeypatch.setattr(sweep, "results_of", results_of)
    return started


def test_tuning_finds_what_works_resumes_and_writes_a_file_for_train(in_this_process, command):
    words = "sweep", "--env", "Promise-v0", "--games", 16, "--steps", 3000, "--epochs", 4
    words += "--vary", "gamma=0,0.99", "--vary", "learning_rate=3e-3..1e-2", "--seeds", 1
    assert command(*words, "--workers", 1, "--tune", 3)[0] == 0
    status, out, err = command(*words, "--workers", 1, "--tune", 4)
    assert (status, "3 finished earlier" in err, "tuned" in out) == (0, True, True)
    trials = [job for job in in_this_process if job.label.startswith("trial")]
    assert [job.label for job in trials] == ["trial0", "trial1", "trial2", "trial3"]
    assert trials[-1].pace
    assert 1 not in {job.given["seed"] for job in trials}
    best = tomllib.loads(Path("sweeps/best.toml").read_text())
    assert (best["gamma"], 3e-3 <= best["learning_rate"] <= 1e-2) == (0.99, True)
    assert "a mean return of 1.0" in command("train", "--config", "sweeps/best.toml")[1]


def test_a_trial_that_falls_behind_stops_early():
    (job,) = plan_jobs(TINY_BY_ALGO["ppo"] | {"steps": 6400, "eval_every": 256, "seed": 1})
    result = train_and_score(dataclasses.replace(job, pace=[501] * 9), Path("sweeps"))
    assert (result["behind"], len(result["curve"])) == (True, 2)


def test_workers_are_as_many_as_the_memory_holds(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 64)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 4e9)
    assert sweep.room_for(plan_jobs({"replay": 500_000})) == 3


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each in a directory of its own. Yields (address, workers)."""
    started = []

    def start(name, *words):
        (tmp_path / name).mkdir()
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        line = [sys.executable, "-m", "dask", *map(str, words), *local]
        started.append(subprocess.Popen(line, cwd=tmp_path / name))

    file = tmp_path / "scheduler.json"
    try:
        start("scheduler", "scheduler", "--port", 0, "--scheduler-file", file)
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        for name in ("one", "two"):
            start(name, "worker", address, "--nthreads", 1, "--no-nanny")
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_returns_the_same_results_though_a_worker_is_killed(cluster, command):
    address, workers = cluster
    orphans = []

    def kill_a_busy_worker():
        def busy():
            children = {w: psutil.Process(w.pid).children() for w in workers}
            runs = ((w, c) for w in workers for c in children[w] if c.cpu_times().user > 2)
            return next(runs, None)

        worker, child = wait_until(busy)
        worker.kill()
        orphans.append(child)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    status, _, _ = command("sweep", *SMALL, "--seeds", 1, 2, "--cluster", address)
    killer.join()
    assert status == 0
    assert not orphans[0].is_running() or orphans[0].status() == psutil.STATUS_ZOMBIE
    results = list(table()[0]["results"].values())
    assert [result["scores"] for result in results] == [scores_alone(1), scores_alone(2)]
    returned = flappy.evaluate(results[0]["model"], episodes=5, seed=TEST_SEED)
    assert returned["scores"] == results[0]["scores"]
