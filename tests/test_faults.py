"""Training that is killed, interrupted, starved of disk or fed bad numbers."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import ALGOS, ROOT, TINY_BY_ALGO, flags, wait_until

import flappy
from flappy import machine, metrics
from flappy.algorithms import Algorithm
from flappy.runs import trainer as trainers
from flappy.runs.run import Run

every_algo = pytest.mark.parametrize("algo", ALGOS)
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def run_of(algo):
    return Run(Path("models"), f"CartPole-v1-{algo}")


@pytest.fixture
def trainer(launch):
    """A real trainer that saves all the time, once it has saved at least once."""

    def start(algo):
        words = flags(TINY_BY_ALGO[algo] | {"eval_every": 64})
        with Path("stderr.txt").open("w") as log:
            process = launch("train", *words, "--minutes", 5, stderr=log)
        wait_until(run_of(algo).newest)
        return process

    return start


@posix_only
@pytest.mark.parametrize(
    ("algo", "names", "status"),
    [
        ("dqn", ["SIGINT"] * 3, 130),
        ("reinforce", ["SIGTERM"], 143),
        ("ppo", ["SIGHUP"], 129),
    ],
)
def test_a_signal_saves_and_exits_with_its_status(algo, names, status, trainer):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    process = trainer(algo)
    signal.signal(signal.SIGHUP, inherited)
    for name in names:
        process.send_signal(getattr(signal, name))
        time.sleep(0.01)
    assert process.wait(60) == status
    err = Path("stderr.txt").read_text()
    assert "Traceback" not in err
    assert f"stopped at step {run_of(algo).newest().checkpoint.progress.step:,};" in err


@posix_only
def test_a_signal_while_starting_leaves_no_traceback(launch):
    process = launch("train")
    assert "starting" in process.stderr.readline()
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130


@posix_only
def test_a_signal_is_not_thrown_into_an_import(launch):
    Path("fragile.py").write_text(
        "import os, signal\n"
        "try: signal.raise_signal(signal.SIGTERM)\n"
        "except BaseException: os.abort()\n"
    )
    process = launch("train", "--env", "fragile:Any-v0", env=os.environ | {"PYTHONPATH": "."})
    assert process.wait(60) == 143


def test_a_quick_exit_leaks_nothing_where_processes_are_spawned():
    program = (
        "import multiprocessing, os; multiprocessing.set_start_method('spawn');"
        "from flappy.viz.progress import ProgressBar; ProgressBar('run', 0).close(); os._exit(0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "leaked" in done.stderr) == (0, False)


@posix_only
def test_a_closed_pipe_saves_and_stops(launch, algo="dqn"):
    process = launch("train", *flags(TINY_BY_ALGO[algo]), "--minutes", 5)
    wait_until(lambda: "a mean return" in process.stderr.readline())
    process.stderr.close()
    assert process.wait(60) == 141
    assert run_of(algo).newest().checkpoint.progress.step > 0


def test_others_can_read_but_not_train_and_a_kill_is_survived(trainer, command, refused):
    algo = "dqn"
    process, run = trainer(algo), run_of(algo)
    assert "already being trained" in refused("train", "--run", run.name)
    assert command("eval", "--run", run.name, "--episodes", 1)[0] == 0
    assert command("plot")[0] == 0
    process.kill()
    process.wait()
    step = run.newest().checkpoint.progress.step
    (run.models / f".partial-{run.checkpoint_path(step + 1).name}").write_text("half a file")

    assert flappy.train(run=run.name, steps=100).step > step
    assert not list(run.models.glob(".partial*"))
    rows = metrics.read(run.metrics_path)
    assert [row["step"] for row in rows] == sorted({row["step"] for row in rows})
    assert [row["seconds"] for row in rows] == sorted(row["seconds"] for row in rows)


def test_it_saves_on_a_timer_as_well(monkeypatch):
    monkeypatch.setattr(trainers, "SAVE_SECONDS", 0)
    flappy.train(**TINY_BY_ALGO["ppo"], steps=640, keep=50)
    assert len(list(Path("models").glob("*.h5"))) == 10


def test_the_timer_saves_during_an_evaluation_too(monkeypatch):
    def evaluate(player, *rest, real=trainers.evaluate):
        monkeypatch.setattr(trainers, "SAVE_SECONDS", 0)
        result = real(player, *rest)
        saved.append(len(list(Path("models").glob("*.h5"))))
        return result

    saved = []
    monkeypatch.setattr(trainers, "evaluate", evaluate)
    flappy.train(**TINY_BY_ALGO["ppo"], steps=64)
    assert saved[0] == 1


@every_algo
def test_a_full_disk_leaves_earlier_checkpoints_intact(algo, stored_run, refused, monkeypatch):
    path = stored_run(algo)
    before = path.read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refused("train", "--run", run_of(algo).name, "--steps", 100)
    assert [p for p in Path("models").iterdir() if p.suffix != ".lock"] == [path]
    assert path.read_bytes() == before


@pytest.fixture
def on_small_disk():
    """Run a command with models/ on a real, private disk, and copy back what it leaves there."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*private, "mount", "-t", "tmpfs", "-", "."]):
        pytest.skip("needs to mount a tmpfs in a namespace of its own")

    def run(options, *words):
        script = (
            "mkdir disk && mount -t tmpfs - disk && cp models/* disk"
            f' && mount -o remount,{options} disk && "$@"; status=$?'
            "; rm -r models; cp -r disk models; exit $status"
        )
        program = [sys.executable, ROOT / "main.py", *map(str, words), "--models", "disk"]
        line = [*private, "sh", "-c", script, "sh", *program]
        return subprocess.run(line, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("cause", ["No space left", "Read-only"])
def test_a_real_disk_that_takes_no_more(cause, stored_run, on_small_disk, algo="ppo"):
    path = stored_run(algo)
    before = path.read_bytes()
    options = "ro" if cause == "Read-only" else f"size={len(before) * 3 // 2}"
    done = on_small_disk(options, "train", "--run", run_of(algo).name, "--steps", 100)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert cause in done.stderr.splitlines()[-1]
    assert ("resuming" in done.stderr) == (cause == "No space left")
    assert list(Path("models").glob("*.h5")) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["a.gif", "a.mp4", "a.webm"])
def test_a_clip_that_does_not_fit_leaves_the_old_one(name, on_small_disk):
    Path("models").mkdir()
    Path("models", name).write_text("the old clip")
    done = on_small_disk("size=20k", "record", f"disk/{name}", "--pilot", "perfect", "--seconds", 2)
    assert done.returncode == 2
    assert done.stderr.splitlines()[1].startswith("flappy: cannot write")
    assert [path.read_text() for path in Path("models").iterdir()] == ["the old clip"]


def test_an_unwritable_directory_is_refused_before_training(refused, monkeypatch):
    Path("a file").touch()
    assert "cannot write to" in refused("train", "--models", "a file/models")
    assert "shipped" in refused("train", "--models", flappy.paths.PRETRAINED)

    def read_only(path, *args, **kwargs):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "touch", read_only)
    assert "Read-only" in refused("train")


@every_algo
@pytest.mark.parametrize(
    ("setting", "cause"), [("wage", "a reward that is NaN"), ("learning", "nothing more was saved")]
)
def test_numbers_that_are_not_finite_stop_it_and_replace_nothing(
    algo, setting, cause, refused, monkeypatch
):
    given = TINY_BY_ALGO[algo] | {"env": "Coin-v0"}
    flappy.train(**given, steps=200)
    before = {path: path.read_bytes() for path in Path("models").glob("*.h5")}
    if setting == "wage":
        monkeypatch.setitem(flappy.gymnasium.registry["Coin-v0"].kwargs, "wage", float("nan"))
    else:
        monkeypatch.setattr(Algorithm, "schedules", lambda self: {"learning_rate": float("nan")})
    assert cause in refused("train", *flags(given), "--steps", 2000)
    assert {path: path.read_bytes() for path in Path("models").glob("*.h5")} == before


@posix_only
@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_a_closed_stream_is_no_fault(closing):
    line = f'"$@" eval --pilot random --episodes 2 {closing}'
    done = subprocess.run(
        ["sh", "-c", line, "sh", sys.executable, ROOT / "main.py"], capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr + done.stdout) == (0, False)


def test_the_lock_outlasts_the_folder():
    run = run_of("ppo")
    with run.claimed():
        shutil.rmtree("models")
        with pytest.raises(flappy.FlappyError, match="already being trained"):
            flappy.train(**TINY_BY_ALGO["ppo"], steps=1)


def test_the_memory_guard_heeds_a_containers_limit(refused, monkeypatch):
    Path("limit").write_text("1000000000\n")
    monkeypatch.setattr(machine, "_MEMORY_LIMITS", ["limit"])
    assert "1.0 GB in all" in refused("train")
