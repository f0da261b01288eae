"""A slow environment, spread over processes."""

import os
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import ROOT, batch_of, wait_until

import flappy
from flappy import machine
from flappy.tasks.copies import LocalCopies, SpreadCopies

SLOW = """
import os, time, toys
class Slow(toys.Coin):
    def __init__(self, fault=""):
        super().__init__(length=3)
        self.fault = fault
        open(f"{os.getpid()}.pid", "w").close()
    def step(self, action):
        print("environments print")
        time.sleep(0.002)
        exec(self.fault)
        return super().step(action)
"""


@pytest.fixture(autouse=True)
def _slow_module():
    Path("slow.py").write_text(SLOW)


def workers_alive():
    pids = {int(path.stem) for path in Path().glob("*.pid")} - {os.getpid()}
    found = [p for p in psutil.process_iter(["status"]) if p.pid in pids]
    return [p for p in found if p.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("env", ["Chores-v0", "Mixed-v0"])
def test_spread_games_are_the_same_games_and_can_be_restored(env):
    random = np.random.default_rng(0)
    with batch_of(5, env=env, processes=1) as here, batch_of(5, env=env, processes=2) as there:
        for frame in range(20):
            actions = here.spaces.actions.uniform(5, random, here.masks)
            assert all(map(np.array_equal, here.step(actions), there.step(actions)))
            assert np.array_equal(here.states, there.states)
            if frame == 10:
                there.reset(99)
                assert there.restore(here.state())
        assert here.finished == there.finished != []


@pytest.mark.parametrize(
    ("env", "ours", "kind"),
    [
        ("slow:Slow", True, SpreadCopies),
        ("slow:Slow", False, LocalCopies),
        ("Coin-v0", True, LocalCopies),
    ],
)
def test_only_the_command_line_spreads_unasked_and_only_what_is_slow(env, ours, kind, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 2)
    monkeypatch.setattr(machine, "process_is_ours", ours)
    with batch_of(4, env=env) as batch:
        assert type(batch.envs.copies) is kind
        assert len(workers_alive()) == 2 * (kind is SpreadCopies)
    assert not workers_alive()


@pytest.mark.parametrize(
    ("fault", "cause"), [("1/0", "ZeroDivisionError"), ("os._exit(7)", "ended with status 7")]
)
def test_a_fault_in_a_worker_gets_one_line(fault, cause):
    given = {"env": "slow:Slow", "env_kwargs": {"fault": fault}, "processes": 2}
    with batch_of(2, **given) as batch, pytest.raises(flappy.FlappyError, match=cause):
        batch.step(np.zeros(2, int))
    assert not workers_alive()


def test_no_worker_outlives_a_killed_trainer(launch):
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    trainer = launch("train", "--env", "slow:Slow", "--processes", 2, env=env)
    wait_until(lambda: len(workers_alive()) == 3)
    trainer.kill()
    wait_until(lambda: not workers_alive())
