"""Options, settings files and metrics files, as people type and save them."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from flappy import options, settings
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
    ("train --run ../up", "--run"),
    ("train --config absent.toml", "absent.toml"),
    ("explore --env CartPole-v1", "no run"),
    ("eval --episodes 0", "--episodes"),
    ("eval --gap 5", "--gap"),
    ("eval --env CartPole-v1 --pilot perfect", "for Flappy"),
    ("record clip.avi", ".webm"),
    ("record clip.gif --seconds 21", "at most 20"),
    ("plot", "models"),
    ("sweep --vary n_stp=1,2", "did you mean n_step"),
    ("sweep --vary gamma=0.9,7", "--gamma"),
    ("sweep --vary gamma", "NAME=A,B"),
    ("sweep --workers 0", "--workers"),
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
    "mode", ["train", "explore", "display", "play", "eval", "record", "plot", "sweep"]
)
def test_each_modes_help_has_examples_that_parse(mode, capsys):
    with pytest.raises(SystemExit):
        options.parse([mode, "--help"])
    examples = [line.split() for line in capsys.readouterr().out.splitlines()]
    examples = [words[1:] for words in examples if words[:2] == ["flappy", mode]]
    assert examples
    assert {options.parse(words).mode for words in examples} == {mode}


def test_the_classic_dqn_recipe():
    s = settings.resolve({"preset": "classic"})
    assert (s.games, s.replay, s.warmup, s.horizon, s.updates) == (1, 50_000, 10_000, 1, 1)
    assert (s.batch, s.gamma, s.n_step, s.loss, s.reward) == (32, 0.99, 1, "squared", "game")
    assert (s.target_network, s.double, s.dueling, s.death_focus) == (False, False, False, 0)
    assert [s.epsilon_at(step) for step in (0, 1_500_000, 3_000_000)] == [0.1, 0.0505, 0.001]
    assert s.learning_rate_at(0) == s.learning_rate_at(10**7) == 1e-6
    assert (s.total_steps, s.eval_every, s.random_flap) == (400 * 10_000, 10_000, 0.5)


def test_the_settings_page_lists_every_setting():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in settings.RULES if f"`{name}`" not in page] == []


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
    given = settings.checked(read_config(Path("设置 file.toml")))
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
