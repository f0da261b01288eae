"""Options, settings files and metrics files, as people type and save them."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from flappy import presets, recipe
from flappy.cli import options
from flappy.inputs import read_config

BAD = [
    ("train --steps -5", "--steps"),
    ("train --steps 0", "--steps"),
    ("train --minutes nan", "--minutes"),
    ("train --minutes 1,5", "--minutes"),
    ("train --learning-rate inf", "--learning-rate"),
    ("train --games 2.5", "--games"),
    ("train --replay 1e12", "--replay would need"),
    ("train --replay 500", "--replay must be at least"),
    ("train --gama 0.9", "did you mean --gamma"),
    ("train --algo pop", "ppo"),
    ("train --algo ppo --n-step 3", "not a setting of ppo"),
    ("train --algo ppo --preset classic", "classic"),
    ("train --reward game", "--loss squared"),
    ("train --env CartPole-v1 --gap 120", "--gap"),
    ("train --double --no-target-network", "no target network"),
    ("train --target-rate 0.1 --no-target-network", "no target network"),
    ("train --preset classic --double", "no target network"),
    ("train --net-version 0 --width 32", "sets its own"),
    ("train --net-version 0 --network general", "not both"),
    ("train --env CartPole-v1 --algo dqn --random-flap 0.3", "not a setting of CartPole-v1"),
    ("train --algo ppo --random-flap 0.3", "no random actions"),
    ("train --env CartPole-v1 --max-score 5", "not a setting of CartPole-v1"),
    ("train --env CartPole-v1 --frame-width 20", "no pictures"),
    ("train --env Acrobot-v1 --reward crash", "--reward"),
    ("train --env CartPole-v1 --algo reinforce --no-baseline --epochs 2", "no baseline"),
    ("train --env-kwargs gap=120", "not a setting of flappy"),
    ("train --env CartPole-v1 --env-kwargs size", "NAME=VALUE"),
    ("train --level tied", "did you mean tide"),
    ("train --level nowhere:level", "cannot import nowhere"),
    ("train --network json:nothing", "json has no"),
    ("train --algo json:dumps", "not a subclass"),
    ("explore --epsilon 0.5", "--final-epsilon"),
    ("explore --run mien", "no run 'mien'"),
    ("eval --models nosuchdir", "no folder nosuchdir"),
    ("eval --env CartPole-v1 --pilot random --max-score 5", "has none"),
    ("eval --env CartPole-v1 --pilot random --level tide", "not a setting of CartPole-v1"),
    ("eval --level tide --pilot perfect", "still spires"),
    ("train --run ../up", "--run"),
    ("train --config absent.toml", "absent.toml"),
    ("explore --env CartPole-v1", "no run"),
    ("eval --episodes 0", "--episodes"),
    ("eval --gap 5", "--gap"),
    ("eval --env CartPole-v1 --pilot perfect", "for Gloamdeep"),
    ("record clip.avi", ".webm"),
    ("record clip.gif --seconds 21", "at most 20"),
    ("plot", "models"),
    ("plot --level tide", "no run 'flappy-tide-dqn'"),
    ("sweep --vary n_stp=1,2", "did you mean n_step"),
    ("sweep --vary gamma=0.9,7", "--gamma"),
    ("sweep --vary gamma", "NAME=A,B"),
    ("sweep --workers 0", "--workers"),
    ("sweep --tune 5", "something to search"),
    ("sweep --tune 5 --vary gamma=0.9..0.5", "low to high"),
    ("export agent.pb", ".onnx"),
    ("runs", "no runs"),
    ("trian", "did you mean train"),
]


@pytest.mark.parametrize(("line", "cause"), BAD)
def test_bad_options_get_one_line(line, cause, refused):
    assert cause in refused(*line.split())


def test_they_are_refused_before_tensorflow_loads():
    program = (
        "import sys; from flappy.cli import main;"
        f"print({{main(line.split()) for line, _ in {BAD}}}, 'tensorflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{2} False\n"


def test_flag_and_subcommand_are_one_parser():
    expected = options.parse(["train", "--seed", "3"])
    assert expected.settings == {"seed": "3"}
    assert options.parse(["--flag", "train", "--seed", "3"]) == expected
    assert options.parse(["--seed", "3", "--flag=train"]) == expected


@pytest.mark.parametrize(
    "mode",
    ["train", "explore", "display", "play", "eval", "record", "plot", "sweep", "runs", "export"],
)
def test_each_modes_help_has_examples_that_parse(mode, capsys):
    with pytest.raises(SystemExit):
        options.parse([mode, "--help"])
    examples = [line.split() for line in capsys.readouterr().out.splitlines()]
    examples = [words[1:] for words in examples if words[:2] == ["flappy", mode]]
    assert examples
    assert {options.parse(words).mode for words in examples} == {mode}


def test_the_classic_dqn_recipe():
    classic = recipe.resolve({"preset": "classic"}).as_dict()
    expected = {"games": 1, "replay": 50_000, "warmup": 10_000, "horizon": 1, "updates": 1}
    expected |= {"batch": 32, "gamma": 0.99, "n_step": 1, "loss": "squared", "reward": "game"}
    expected |= {"target_network": False, "double": False, "dueling": False, "death_focus": 0}
    expected |= {"epsilon": 0.1, "final_epsilon": 0.001, "epsilon_steps": 3_000_000, "hold": 1}
    expected |= {"learning_rate": 1e-6, "final_learning_rate": 1e-6, "random_flap": 0.5}
    expected |= {"total_steps": 400 * 10_000, "eval_every": 10_000, "action_gap": 0}
    expected |= {"network": "classic", "frame_height": 80, "frame_width": 80}
    assert {name: classic[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"epsilon": 0}, {"final_epsilon": 0}),
        ({"epsilon": 0.5}, {"final_epsilon": 0.165}),
        ({"final_learning_rate": 0.1}, {"final_learning_rate": 0.1}),
        ({"preset": "classic", "learning_rate": 1e-4}, {"final_learning_rate": 1e-4}),
        ({"algo": "PPO", "level": "Tide"}, {"algo": "ppo", "network": "general", "camera": "grey"}),
        ({"env": "Stripe-v0"}, {"optimizer": "soap", "n_step": 3}),
        ({"env": "Stripe-v0", "preset": "classic"}, {"optimizer": "adam", "n_step": 1}),
        ({"env": "Stripe-v0", "action_gap": 0.3}, {"gap_after": 0, "weight_decay": 0}),
        ({"level": "spores"}, {"action_gap": 0.5, "gap_after": 0, "weight_decay": 0}),
        ({"net_version": 0}, {"network": "classic", "frame_width": 80}),
        ({"preset": "classic", "net_version": 1}, {"network": "compact", "frame_width": 10}),
        ({"env": "flappy/State-v0"}, {"env": "flappy-state"}),
    ],
)
def test_what_is_given_takes_effect(given, expected):
    values = recipe.resolve(given).as_dict()
    assert {name: values[name] for name in expected} == expected


def test_arguments_for_an_environment_are_read_as_people_type_them():
    words = ["size=7", "name=x", "slippery=false", "rate=1e-3", "walls=[1,2]", "map=4x4", "id=007"]
    assert recipe.checked({"env_kwargs": words})["env_kwargs"] == {
        **{"size": 7, "name": "x", "slippery": False, "rate": 0.001, "walls": [1, 2]},
        **{"map": "4x4", "id": "007"},
    }


def test_every_preset_holds_only_real_settings():
    for path in presets.FOLDER.glob("*.toml"):
        assert tomllib.loads(path.read_text()).keys() <= recipe.all_rules().keys(), path


def test_a_file_can_give_the_steps(command):
    Path("s.toml").write_text('env = "Coin-v0"\nalgo = "PPO"\ngames = 2\nsteps = 128')
    assert "reached step 128:" in command("train", "--config", "s.toml")[1]


@pytest.mark.parametrize(
    "content",
    [
        b"n_step = 2\ntotal_steps = 1000000\ndouble = true",
        b"\xef\xbb\xbfn-step = 2\r\ntotal_steps = 1_000_000\r\ndouble = true\r\n",
        b'n_step = "2"\rtotal_steps = 1e6 # a million\rdouble = "True"\r',
    ],
)
def test_settings_files_as_people_save_them(content):
    Path("设置 file.toml").write_bytes(content)
    given = recipe.checked(read_config(Path("设置 file.toml")))
    assert given == {"n_step": 2, "total_steps": 1_000_000, "double": True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("gamma = 0.9".encode("utf-16"), "UTF-8"),
        (b"gamma = 0,9", "line 1"),
        (b"gama = 0.9", "did you mean gamma"),
        (b"gamma = [0.9, 0.8]", "--gamma"),
        (b"games = true", "--games"),
        (b"n_step = 1\nn-step = 2", "twice"),
    ],
)
def test_settings_files_that_are_unclear(content, cause, refused):
    Path("s.toml").write_bytes(content)
    assert cause in refused("train", "--config", "s.toml")
