import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import toys  # noqa: F401 - it registers its environments

from flappy import cli
from flappy.cli import process
from flappy.recipe import resolve
from flappy.runs import checkpoints, training
from flappy.runs.run import Run
from flappy.runs.starting import Start
from flappy.tasks.batch import Batch

process.take_over()  # as the command line does, which makes the tests twice as fast

ROOT = Path(__file__).parent.parent
FIXTURES = Path(__file__).parent / "fixtures"
ALGOS = ["dqn", "reinforce", "ppo"]
# Settings under which a run takes a moment.
TINY = {"env": "CartPole-v1", "games": 4, "width": 8, "eval_episodes": 2}
TINY_BY_ALGO = {
    "dqn": TINY | {"algo": "dqn", "warmup": 64, "replay": 2000, "batch": 16, "updates": 2},
    "reinforce": TINY | {"algo": "reinforce"},
    "ppo": TINY | {"algo": "ppo", "horizon": 16, "epochs": 1},
}


def flags(settings):
    return [word for k, v in settings.items() for word in ("--" + k.replace("_", "-"), str(v))]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


@pytest.fixture(autouse=True)
def _own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name, module in list(sys.modules.items()):  # what a test has imported from its folder
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def command(capsys):
    """Run the command line in this process. Returns (status, stdout, stderr)."""

    def run(*words):
        capsys.readouterr()
        status = cli.main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(command):
    """Run a command that must be refused, and return its last line."""

    def run(*words):
        status, out, err = command(*words)
        assert (status, out) == (2, "")
        assert "Traceback" not in err
        assert err.count("flappy: ") == 1
        assert err.splitlines()[-1].startswith("flappy: ")
        return err.splitlines()[-1]

    return run


@pytest.fixture
def launch():
    """Start `python main.py --flag ...` as a real process."""
    started = []

    def start(*words, **options):
        line = [sys.executable, ROOT / "main.py", "--flag", *map(str, words)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen(line, **options))
        return started[-1]

    yield start
    for child in started:
        child.kill()
        child.wait()


@pytest.fixture
def stored_run():
    """Put the stored checkpoint of an algorithm into models/, as a run that has begun."""

    def place(algo, step=None):
        checkpoint = checkpoints.read(FIXTURES / f"format1-{algo}.h5")
        run = Run(Path("models"), f"CartPole-v1-{algo}")
        run.models.mkdir(exist_ok=True)
        if step is None:
            path = run.checkpoint_path(checkpoint.progress.step)
            return Path(shutil.copy(FIXTURES / f"format1-{algo}.h5", path))
        checkpoint.progress.step = step
        return run.save(checkpoint)

    return place


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    return dict(os.environ)


def newest(trained):
    return Run(trained.metrics.parent, trained.run).newest().checkpoint


def learner(**given):
    """An algorithm as a new run would build it."""
    recipe = resolve(given)
    start = Start(recipe, recipe.spaces(), checkpoints.Progress("a test"))
    return training.build(start, Batch(recipe.task, start.spaces, recipe.run.games, seed=0))


def batch_of(games=1, seed=0, **given):
    recipe = resolve(given)
    return Batch(recipe.task, recipe.spaces(), games, seed)
