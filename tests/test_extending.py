"""One's own network, algorithm and callbacks, and the library as a guest in one's process."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ALGOS, ROOT, TINY_BY_ALGO, newest

import flappy
from flappy import architecture
from flappy.backend import keras
from flappy.runs import checkpoints


def noisy(shape):
    layers = keras.layers
    parts = layers.Dense(8), layers.BatchNormalization(momentum=0.5), layers.Dropout(0.5)
    return keras.Sequential([keras.Input(shape), *parts])


def tiny(algo):
    return {name: value for name, value in TINY_BY_ALGO[algo].items() if name != "width"}


@pytest.mark.parametrize("algo", ALGOS)
def test_batch_norm_and_dropout_learn_act_and_resume_without_their_source(algo):
    first = flappy.train(**tiny(algo), network=noisy, steps=200, run="parts")
    parts = flappy.train(run="parts", steps=200)
    whole = flappy.train(**tiny(algo), network=noisy, steps=parts.step, run="whole")
    assert all(map(np.array_equal, *(newest(t).arrays["policy"] for t in (parts, whole))))
    assert first.step < parts.step

    policy, states = flappy.load(parts.best), np.float32([[0, 1, 0, 1], [9, 9, 9, 9]])
    moving_mean = next(w for w in policy.net.weights if w.name == "moving_mean")
    assert moving_mean.numpy().any()
    assert policy.outputs(states)[0] == pytest.approx(policy.outputs(states[:1])[0], abs=1e-6)


def test_a_network_is_given_the_prepared_shape():
    shapes = []

    def network(shape):
        shapes.append(shape)
        return keras.Sequential([keras.Input(shape), keras.layers.Conv2D(2, 3)])

    flappy.train(env="Stripe-v0", algo="ppo", network=network, games=2, steps=1, history=2)
    assert set(shapes) == {(8, 8, 6)}


def test_a_net_with_code_of_its_own_is_imported_only_on_request(command, refused):
    Path("own.py").write_text(
        "import keras, pathlib\n"
        "pathlib.Path('imported').touch()\n"
        "class Twice(keras.layers.Layer):\n"
        "    def call(self, x): return 2 * x\n"
        "def net(shape): return keras.Sequential([keras.Input(shape), Twice()])\n"
    )
    assert command("train", "--env", "Coin-v0", "--network", "own:net", "--steps", 1)[0] == 0
    Path("imported").unlink()
    del sys.modules["own"]
    for mode in ("eval", "train"):
        assert "add --network 'own:net'" in refused(mode, "--env", "Coin-v0")
    assert not Path("imported").exists()
    assert command("eval", "--env", "Coin-v0", "--network", "own:net")[0] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"class_name": "Lambda"},
        {"class_name": "TFSMLayer"},
        {"module": "this"},
        {"registered_name": "own>Layer"},
        {"config": {"activation": {"module": "os", "class_name": "function", "config": "getcwd"}}},
        {"config": {"activation": {"class_name": "__lambda__", "config": {}}}},
    ],
)
def test_stored_layers_that_name_other_code_are_not_built(change):
    description = architecture.describe(noisy((3,)))
    assert architecture.buildable(description)
    description["config"]["layers"][1] |= change
    assert not architecture.buildable(description)


@pytest.mark.parametrize("setting", ["algo", "level", "env"])
def test_no_setting_in_a_checkpoint_causes_an_import(setting, refused):
    Path("trap.py").write_text("raise SystemExit('imported')")
    checkpoint = checkpoints.read(ROOT / "tests/fixtures/format1-state-dqn.h5")
    checkpoint.settings[setting] = "trap:thing"
    checkpoints.write(Path("a.h5"), checkpoint)
    for mode in ("eval", "train"):
        assert "if you trust it" in refused(mode, "--model", "a.h5")


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda shape: keras.layers.Dense(3), "keras.Model"),
        (lambda: None, "takes 0 positional"),
        (lambda shape: keras.Sequential([keras.layers.Conv2D(2, 3)]), r"shape \(1,\)"),
        ("general", "needs pictures"),
    ],
)
def test_a_network_that_does_not_work_gets_one_line(network, cause):
    with pytest.raises(flappy.FlappyError, match=cause):
        flappy.train(env="Coin-v0", network=network)


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
def test_early_stopping_on_the_evaluation(algo):
    stop = keras.callbacks.EarlyStopping("eval_return", patience=2, mode="max")
    given = TINY_BY_ALGO[algo] | {"env": "Endless-v0", "eval_every": 256}
    trained = flappy.train(**given, callbacks=[stop, keras.callbacks.CSVLogger("log.csv")])
    assert [value for value in trained.history["eval_return"] if value] == [3, 3, 3]
    assert len(Path("log.csv").read_text().splitlines()) == 4


def test_the_library_leaves_its_host_as_it_was():
    program = """
import gc, json, os, random, signal, numpy, keras, flappy
def look(*_):
    streams = [os.fstat(n).st_ino for n in (1, 2)]
    handlers = [str(signal.getsignal(s)) for s in (signal.SIGINT, signal.SIGTERM)]
    ours = {k: v for k, v in os.environ.items() if k.startswith(("TF_", "KERAS", "CUDA"))}
    seen.append([streams, handlers, ours, gc.isenabled(), gc.get_freeze_count()])
seen = []
gc.disable()
random.seed(1)
look()
flappy.train(env="CartPole-v1", steps=1, eval_episodes=1,
             callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=look)])
look()
print(json.dumps([seen, random.random() == random.Random(1).random()]))
"""
    seen, same_dice = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert seen == [seen[0]] * 3
    assert same_dice
