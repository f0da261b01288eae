import json

import numpy as np
import pytest
from conftest import FIXTURES

from flappy.game import LEVELS, Game, PipeElement
from flappy.game.pilot import Situation, pilot, pilot_applies
from flappy.game.spires import CURRENT
from flappy.paths import PRETRAINED
from flappy.recipe import resolve
from flappy.runs.evaluation import evaluate
from flappy.runs.explain import DeathAnalysis


def test_any_actions_it_calls_safe_never_crash():
    game, random = Game(500), np.random.default_rng(0)
    for _ in range(1500):
        safe = pilot().safe_actions(Situation.of(game))
        assert safe.any(axis=1).all()
        actions = np.where(safe.all(axis=1), random.random(500) < 0.2, safe[:, 1])
        assert not game.step(actions)[1].any()


def test_its_verdicts_near_a_gate_match_a_search_of_every_way_to_swim():
    random, verdicts = np.random.default_rng(3), []
    start = Game()
    for _ in range(42):
        start.step(pilot().act(start))
    for _ in range(30):
        start.hero.y[:], start.hero.speed[:] = random.integers(60, 320), random.integers(-9, 11)
        heroes = np.array([start.hero.y, start.hero.speed])
        pipes_x = start.pipes.x
        for _ in range(64):  # until the second gate is passed
            if not heroes.size:
                break
            trial = Game(2 * heroes.shape[1])
            trial.hero.y[:], trial.hero.speed[:] = np.tile(heroes, 2)
            trial.pipes.x[:], trial.pipes.y[:] = pipes_x, 0
            passed = int(pipes_x[0, CURRENT] > start.pipes.x[0, CURRENT])
            trial.pipes.y[:, CURRENT] = start.pipes.y[0, CURRENT + passed]
            _, crashed = trial.step(np.arange(2).repeat(heroes.shape[1]))
            heroes = np.unique([trial.hero.y[~crashed], trial.hero.speed[~crashed]], axis=1)
            pipes_x = trial.pipes.x[:1]
        verdicts.append(bool(pilot().safe_actions(Situation.of(start)).any()))
        assert verdicts[-1] == bool(heroes.size)
    assert 5 < sum(verdicts) < 28


def test_it_applies_only_where_still_spires_are_all_there_is():
    assert [name for name in LEVELS if pilot_applies(Game(level=name))] == ["threshold"]
    game = Game()
    game.register(PipeElement())
    assert not pilot_applies(game)


def test_explain_names_the_frame_of_a_planted_mistake():
    planted = {}

    def saboteur(batch):
        safe = pilot().safe_actions(Situation.of(batch.envs.game))
        actions = pilot().act(batch.envs.game)
        for i in np.flatnonzero(safe[:, 0] & ~safe[:, 1] & (batch.envs.game.hero.age > 80)):
            if i not in planted:
                planted[i], actions[i] = batch.envs.game.hero.age[i] + 1, 1
        return actions

    analysis = DeathAnalysis()
    recipe = resolve({"env": "flappy-state"})
    result = evaluate(saboteur, recipe.task, recipe.spaces(), 20, 0, analysis.step)
    assert result.deaths == len(analysis.deaths) == 20
    for death in analysis.deaths:
        assert death.fatal_frame == planted[death.episode] <= death.crash_frame
        assert death.kind.startswith("pulsed")


def test_a_player_that_never_dies_is_capped_not_counted_dead(command):
    _, out, _ = command("eval", "--pilot", "perfect", "--episodes", 600, "--max-score", 3, "--json")
    report = json.loads(out)
    assert report["scores"] == [3] * 600
    assert (report["deaths"], report["capped"], report["pipes_per_death"]) == (0, 600, None)


def test_the_random_pilot_dies_and_is_explained(command):
    _, out, _ = command("eval", "--pilot", "random", "--episodes", 9, "--explain", "--json")
    report = json.loads(out)
    assert report["deaths"] == sum(report["kinds"].values()) == 9
    assert report["pipes_per_death"] == 0


def test_many_deaths_are_summed_up_and_not_all_listed(command):
    lines = command("eval", "--pilot", "random", "--explain")[1].splitlines()
    assert len(lines) < 25
    assert lines[-1].startswith("frames from mistake to crash: median")


def test_the_exact_figure_of_a_weak_agent_matches_long_play_and_its_course_kills_it(command):
    weak = "--env", "flappy-state", "--gap", 88
    exact = json.loads(command("eval", *weak, "--exact", "--json")[1])
    sampled = json.loads(
        command("eval", *weak, "--episodes", 1024, "--max-score", 999, "--json")[1]
    )
    assert (exact["immortal"], sampled["capped"]) == (False, 0)
    assert exact["exact_pipes_per_death"] == pytest.approx(sampled["pipes_per_death"], rel=0.1)

    course = ",".join(map(str, exact["fatal_course"]))
    report = json.loads(command("eval", *weak, "--course", course, "--episodes", 5, "--json")[1])
    assert len(set(report["scores"])) == 1
    assert report["scores"][0] < len(exact["fatal_course"])


@pytest.mark.parametrize("option", ["--exact", "--explain"])
def test_where_they_do_not_apply_one_line_says_why(option, refused):
    assert "still spires" in refused(
        "eval", "--model", PRETRAINED / "state.h5", "--level", "tide", option
    )
    assert "for Gloamdeep" in refused("eval", "--model", FIXTURES / "format1-ppo.h5", option)
