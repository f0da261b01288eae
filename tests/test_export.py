"""Agents that leave: exports, and the Python functions that a notebook uses."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import FIXTURES, TINY_BY_ALGO
from gymnasium import spaces
from toys import Coin, stripe

import flappy
from flappy import standalone
from flappy.backend import keras
from flappy.tasks import proof

WITHOUT_FLAPPY = """
import sys, numpy, onnxruntime
sys.modules.update(flappy=None, tensorflow=None, keras=None)
session = onnxruntime.InferenceSession("a.onnx")
print([part.tolist() for part in session.run(None, {"observation": numpy.load("seen.npy")})])
"""


def test_the_shipped_agent_plays_its_environment_from_onnx_alone(command):
    status, out, _ = command("export", "a.onnx")
    assert (status, "uint8 (batch, 80, 80, 4)" in out) == (0, True)
    policy, env = flappy.load(), gymnasium.make("flappy/Pixels-v0")
    seen = [env.reset(seed=5)[0]]
    for _ in range(200):
        seen.append(env.step(policy(seen[-1][None])[0])[0])
    np.save("seen.npy", seen)
    actions, q = json.loads(subprocess.check_output([sys.executable, "-c", WITHOUT_FLAPPY]))
    assert actions == policy(seen).tolist()
    assert 0 < sum(actions) < 50
    ours, theirs = map(policy.preferences, (policy.outputs(policy.states_of(seen)), np.array(q)))
    assert abs(np.diff(ours - theirs)).max() < proof.TOLERANCE / 4  # so a proof covers the export


BIG = stripe((3, 70, 100), np.uint8, 1, 255) | {"does": spaces.MultiDiscrete([2, 3])}


@pytest.mark.parametrize(
    ("given", "endings"),
    [
        ({"model": FIXTURES / "format1-pendulum-ppo.h5"}, ["onnx", "tflite", "keras"]),
        ({"model": FIXTURES / "format2-mixed-ppo.h5"}, ["onnx", "tflite", "keras"]),
        ({"level": "spores"}, ["tflite"]),
        ({"env": "Chores-v0", "algo": "dqn", "warmup": 1}, ["onnx"]),
        ({"env": partial(Coin, **BIG, judge=lambda *_: 0), "algo": "ppo"}, ["onnx"]),
    ],
)
def test_every_kind_of_agent_exports_in_every_format(given, endings):
    if "algo" in given:
        given = {"model": flappy.train(**given, games=2, steps=1).best, "env": given["env"]}
    for ending in endings:
        assert Path(flappy.export(f"a.{ending}", **given)).stat().st_size > 1000


def test_a_file_that_acts_otherwise_is_not_written(refused, monkeypatch):
    monkeypatch.setattr(standalone, "_vector", lambda x, leaf: keras.ops.transpose(-x, (0, 2, 1)))
    assert "does not act" in refused("export", "a.keras", "--env", "flappy-state")
    assert not list(Path().iterdir())


def test_the_policys_model_takes_observations_and_holds_only_keras_parts():
    policy, frames = flappy.load(), np.load(FIXTURES / "format1-frames.npz")["frames"]
    policy.model.save("policy.keras")
    assert "flappy" not in policy.model.to_json()
    outputs = keras.models.load_model("policy.keras")(frames).numpy()
    assert outputs == pytest.approx(policy.outputs(policy.states_of(frames)), abs=1e-5)


def test_a_loaded_policy_takes_raw_observations_one_by_one_or_stacked():
    policy = flappy.load(FIXTURES / "format2-mixed-ppo.h5")
    env = gymnasium.wrappers.FrameStackObservation(gymnasium.make("Mixed-v0", length=9), 4)
    stacked, _ = env.reset(seed=0)
    for _ in range(6):
        newest = {key: value[-1] for key, value in stacked.items()}
        assert (policy.states_of([newest]) == policy.states_of([stacked])).all()
        stacked, *_ = env.step(5)
    lake = flappy.train(env="FrozenLake-v1", games=2, steps=1, eval_episodes=1)
    assert flappy.load(lake.best).states_of([3]).argmax() == 3


def test_any_function_can_be_evaluated():
    def oracle(observations):
        assert observations.shape[1:] == (1,)
        return 5 + (observations[:, 0] > 0)

    def idle(observations):
        assert observations.shape[1:] == (80, 80, 4)
        return [0] * len(observations)

    assert flappy.evaluate(oracle, env="Coin-v0", episodes=9)["scores"] == [1] * 9
    assert flappy.evaluate(idle, episodes=3)["deaths"] == 3
    assert flappy.evaluate(flappy.load(), episodes=3, max_score=2)["scores"] == [2] * 3
    with pytest.raises(flappy.FlappyError, match="for each"):
        flappy.evaluate(lambda observations: 0)


def test_history_figures_and_the_list_of_runs(command):
    trained = flappy.train(**TINY_BY_ALGO["ppo"], run="r", steps=128)
    assert trained.history["step"] == [64, 128]
    (line,) = flappy.plot(trained, y="episodes", title="mine").axes[0].lines
    assert line.get_ydata().tolist() == trained.history["episodes"]
    words = command("runs")[1].splitlines()[1].split()
    assert (*words[:2], float(words[2])) == (
        "r",
        "128",
        pytest.approx(trained.evaluation.mean, 0.01),
    )
