import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from flappy import cli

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
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def stored_run():
    """Put the stored checkpoint of an algorithm into models/, as a run that has begun."""

    def place(algo, step=None):
        from flappy.runs import checkpoints
        from flappy.runs.run import Run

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


class Toy(gymnasium.Env):
    """Shows a random sign, and pays `pay` for repeating it or `wage` whatever is done."""

    def __init__(self, length=1, pay=1.0, wage=0.0, action_space=None, observation_space=None):
        self.observation_space = observation_space or spaces.Box(-1, 1, (1,), np.float32)
        self.action_space = action_space or spaces.Discrete(2, start=5)
        self.length, self.pay, self.wage = length, pay, wage

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), {}

    def show(self):
        self.sign = int(self.np_random.choice([-1, 1]))
        return np.array([self.sign], np.float32)

    def step(self, action):
        assert self.action_space.contains(action)
        if isinstance(self.action_space, spaces.Box):
            right = 1 - abs(float(action[0]) - (2 + self.sign))
        else:
            right = float((action == 6) == (self.sign == 1))
        self.steps += 1
        return self.show(), self.wage + self.pay * right, self.steps == self.length, False, {}


for name, limit, arguments in [
    ("Match", None, {}),
    ("Aim", None, {"action_space": spaces.Box(0, 4, (1,), np.float32)}),
    ("Unpaid", None, {"length": 3, "pay": 0.0}),
    ("Endless", 3, {"length": None, "pay": 0.0, "wage": 1.0}),
    ("Unlimited", None, {"length": None, "pay": 0.0, "wage": 1.0}),
    ("Buttons", None, {"action_space": spaces.MultiBinary(3)}),
    ("Camera", None, {"observation_space": spaces.Box(0, 255, (96, 96, 3), np.uint8)}),
]:
    gymnasium.register(f"{name}-v0", Toy, max_episode_steps=limit, kwargs=arguments)
