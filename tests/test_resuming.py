"""A run that is stopped and resumed ends as an unbroken one does."""

import os
import shlex
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES, TINY_BY_ALGO, flags, newest

import flappy
from flappy import metrics
from flappy.paths import PRETRAINED
from flappy.runs import checkpoints
from flappy.runs.run import Run
from flappy.runs.trainer import Trainer

SMALL_DQN = {"warmup": 200, "batch": 16, "updates": 2, "replay": 1000, "hold": 20}
EXTRAS = {"optimizer": "soap", "weight_decay": 0.1, "detour": 0.1}
LATE_GAP = {"action_gap": 0.5, "gap_after": 600}
RUNS = {
    "dqn in the game": SMALL_DQN | EXTRAS | {"level": "abyss", "width": 8},
    "ppo in the game": {"algo": "ppo", "width": 8, "horizon": 16},
    "reinforce in the game": {"algo": "reinforce", "env": "flappy-state", "width": 8},
    "dqn in copies": SMALL_DQN | LATE_GAP | {"env": "Acrobot-v1", "algo": "dqn", "width": 8},
    "ppo in a native vector": {"env": "CartPole-v1", "width": 8, "epochs": 1, "horizon": 16},
}


def same_arrays(first, second):
    return all(
        np.array_equal(a, b)
        for group in first.arrays
        for a, b in zip(first.arrays[group], second.arrays[group], strict=True)
    )


@pytest.mark.parametrize("case", RUNS)
def test_an_interrupted_run_ends_with_the_same_weights_and_metrics(case, monkeypatch):
    given = RUNS[case] | {"games": 8, "eval_episodes": 1, "total_steps": 2000, "eval_every": 10**6}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    unbroken = flappy.train(**given, run="unbroken")
    asked, real = [], Trainer.interrupted

    def interrupting(self):
        """A real Ctrl-C, which for the policy gradients comes in the middle of a round."""
        asked.extend([True] * (self.progress.step > 1100))
        if len(asked) == 3:
            os.kill(os.getpid(), signal.SIGINT)
            while not self.stopping:
                time.sleep(0.01)
        return real(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "interrupted", interrupting)
        flappy.train(**given, run="broken")
    assert 1100 < Run(Path("models"), "broken").newest().checkpoint.progress.step < 2000
    resumed = flappy.train(run="broken")
    assert same_arrays(newest(unbroken), newest(resumed))
    for column in ("step", "episodes", "running_reward"):
        assert resumed.history[column][-1] == pytest.approx(unbroken.history[column][-1])


def test_a_seed_decides_the_weights_and_every_metric_but_the_time():
    first, again, other = (
        flappy.train(**TINY_BY_ALGO["dqn"], steps=1000, run=run, seed=seed)
        for run, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first.history | {"seconds": 0} == again.history | {"seconds": 0}
    assert same_arrays(newest(first), newest(again))
    assert not same_arrays(newest(first), newest(other))


def test_an_evaluation_just_before_the_last_is_left_out(monkeypatch):
    def slow(self, real=Trainer._evaluate):
        real(self)
        self._evaluation_seconds = 2400  # one fits in the hour, and three do not

    monkeypatch.setattr(Trainer, "_evaluate", slow)
    history = flappy.train(**TINY_BY_ALGO["dqn"], steps=1024, minutes=60, eval_every=512).history
    scored = zip(history["step"], history["eval_return"], strict=True)
    assert [step for step, score in scored if score is not None] == [128, 1024]


@pytest.mark.parametrize("loss", ["deleted", "damaged", "resized"])
def test_without_its_state_it_refills_at_no_cost_and_says_so(loss, command):
    before = newest(flappy.train(**TINY_BY_ALGO["dqn"], steps=640, run="r"))
    path = Path("models/r.state")
    if loss == "deleted":
        path.unlink()
    elif loss == "damaged":
        path.write_bytes(path.read_bytes()[:-5] + b"12345")
    more = ["--replay", 900] * (loss == "resized")
    assert "refilling" in command("train", "--run", "r", "--steps", 64, *more)[2]
    after = Run(Path("models"), "r").newest().checkpoint
    assert after.progress.step == 704
    assert after.arrays["optimizer"][0] == before.arrays["optimizer"][0] + 4


@pytest.mark.parametrize("limit", [{"steps": 1}, {"minutes": 0.01}])
def test_a_call_too_short_for_the_warm_up_still_trains(limit):
    trained = flappy.train(**TINY_BY_ALGO["dqn"] | {"warmup": 1000}, **limit)
    assert newest(trained).arrays["optimizer"][0] > 0


def test_metrics_that_no_checkpoint_leads_to_are_kept(command):
    Path("models").mkdir()
    shutil.copy(FIXTURES / "format1.csv", "models/r.csv")
    assert (
        "r.csv.old" in command("train", *flags(TINY_BY_ALGO["ppo"]), "--run", "r", "--steps", 1)[2]
    )
    assert Path("models/r.csv.old").read_bytes() == (FIXTURES / "format1.csv").read_bytes()


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"step,seconds\n32,1\nmean,1\n"])
def test_no_metrics_file_blocks_resuming(content, stored_run):
    stored_run("ppo")
    Path("models/CartPole-v1-ppo.csv").write_bytes(content)
    trained = flappy.train(env="CartPole-v1", steps=1)
    assert metrics.read(trained.metrics)[-1]["step"] == 320
    assert content in [path.read_bytes() for path in Path("models").glob("*.csv.*")]


def test_metrics_that_a_spreadsheet_has_locked_catch_up_later(monkeypatch):
    def replace(path, target, real=Path.replace):
        if target.name == "r.csv":
            raise PermissionError(13, "used by another process")
        return real(path, target)

    flappy.train(**TINY_BY_ALGO["ppo"], run="r", steps=64)
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", replace)
        assert flappy.train(run="r", steps=64).step == 128
    trained = flappy.train(run="r", steps=64)
    assert [row["step"] for row in metrics.read(trained.metrics)] == [64, 128, 192]


def test_explore_begins_a_run_of_its_own_in_which_the_shipped_weights_compete(command):
    shipped = (PRETRAINED / "state.h5").read_bytes()
    start = checkpoints.read(PRETRAINED / "state.h5")
    words = (
        "explore",
        "--env",
        "flappy-state",
        "--steps",
        1,
        "--eval-episodes",
        4,
        "--replay",
        20_000,
    )
    assert command(*words, "--eval-max-score", 2)[0] == 0
    run = Run(Path("models"), "flappy-state-dqn-explore")
    first, last = metrics.read(run.metrics_path)
    assert (first["step"], first["eval_pipes_per_death"]) == (start.progress.step, 8)
    assert checkpoints.read(run.checkpoint_path(start.progress.step)).progress.score == 16 + 64
    assert last["epsilon"] == start.settings["final_epsilon"]
    settings = run.newest().checkpoint.settings
    assert (settings["seed"], settings["total_steps"]) == (0, start.progress.step + 10**6)
    assert (PRETRAINED / "state.h5").read_bytes() == shipped


def test_every_printed_command_runs(command, monkeypatch):
    from flappy.viz.window import Window

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Window, "run", Window.frame)
    Path("mine.py").write_text(
        "import keras, toys\n"
        "def make(): return toys.Coin(**toys.stripe((8, 8), bool, 0))\n"
        "def net(shape): return keras.Sequential([keras.layers.Lambda(lambda x: 2 * x)])\n"
    )
    words = "--env", "mine:make", "--network", "mine:net", "--algo", "ppo", "--games", 2
    out = command("train", *words, "--total-steps", 64, "--models", "my runs", "--run=-a")[1]
    lines = [shlex.split(line, comments=True) for line in out.partition("next:\n")[2].splitlines()]
    assert [line[:2] for line in lines] == [["flappy", m] for m in ("display", "eval", "train")]
    assert [command(*line[1:])[0] for line in lines] == [0, 0, 0]


def test_the_level_is_stored_and_another_can_be_tried():
    trained = flappy.train(level="tide", algo="ppo", games=2, steps=1, eval_episodes=1)
    assert (trained.run, flappy.evaluate(episodes=1)["level"]) == ("flappy-tide-ppo", "tide")
    report = flappy.evaluate(trained.best, level="spores", episodes=1)
    assert (report["level"], "pickups" in report) == ("spores", True)
