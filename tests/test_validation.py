"""Telling good agents apart: steep courses, the tie-break and the proof."""

import json
import shlex
from collections import Counter

import numpy as np
import pytest
from conftest import ROOT, batch_of, newest

import flappy
from flappy.cli import options
from flappy.cli.common import configured
from flappy.game import Game, rules
from flappy.paths import PRETRAINED
from flappy.recipe import resolve
from flappy.runs import checkpoints
from flappy.tasks import proof
from flappy.tasks.gates import Gates


def shares(game):
    tops = game.pipes.top(slice(None), np.arange(1, 201)[:, None]).ravel().tolist()
    return [Counter(tops)[top] / len(tops) for top in rules.GAP_TOPS]


def test_steep_gates_are_for_training_alone():
    batch = batch_of(200, steep=0.4)
    assert shares(batch.envs.game) == pytest.approx([0.275, *[0.075] * 6, 0.275], abs=0.01)
    for task in (batch.task.for_scoring(), batch.task.for_testing(9), batch.task.for_watching()):
        assert shares(task.make(200, batch.spaces).game) == shares(Game(200))


def test_a_tie_break_never_ranks_below_a_death_nor_above_a_proof():
    def clean(**more):
        return Gates([30] * 4, 0, **more)

    worst_first = [
        Gates([30, 30, 30, 29], 1),
        clean(steep=Gates([1] * 4, 4)),
        clean(steep=Gates([120, 120, 120, 9], 1)),
        clean(steep=Gates([120] * 4, 0)),
        clean(steep=Gates([120] * 4, 0), flawless=True),
    ]
    assert np.diff([gates.rank for gates in worst_first]).min() > 0


SHORT = {"env": "flappy-state", "eval_episodes": 2, "eval_max_score": 2, "warmup": 100}


def test_a_full_run_ends_with_a_proof_but_one_of_a_set_length_does_not(monkeypatch, capsys):
    monkeypatch.setattr(proof, "immortal", lambda *_: True)
    shipped = flappy.load(env="flappy-state").settings["total_steps"]
    given = SHORT | {"model": PRETRAINED / "state.h5", "total_steps": 2 * shipped}
    proved = flappy.train(**given, run="full")
    assert (proved.evaluation.flawless, "immortal" in capsys.readouterr().err) == (True, True)
    assert proved.step == flappy.evaluate(env="flappy-state", episodes=1, max_score=1)["step"]
    longer = flappy.train(env="flappy-state", run="full", steps=20_000)
    assert longer.step >= proved.step + 20_000
    assert (longer.best, newest(longer).progress.score < 1e6) == (proved.best, True)


def test_the_proof_is_refused_where_there_is_none():
    with pytest.raises(flappy.FlappyError, match="--until-immortal would have no effect"):
        resolve({"level": "tide", "until_immortal": True})


@pytest.mark.parametrize("name", ["pixels", "state"])
def test_the_documented_command_has_the_shipped_models_settings(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8").replace("\\\n", "")
    (line,) = (line for line in page.splitlines() if line.endswith(f"# {name}.h5"))
    values = resolve(configured(options.parse(shlex.split(line, comments=True)[1:]))).as_dict()
    stored = checkpoints.read(PRETRAINED / f"{name}.h5").settings
    assert {key: values[key] for key in stored} == stored


@pytest.mark.parametrize("env", ["flappy", "flappy-state"])
def test_the_shipped_agents_are_immortal(command, env):
    report = json.loads(command("eval", "--env", env, "--exact", "--json")[1])
    assert (report["immortal"], report["exact_pipes_per_death"]) == (True, None)
