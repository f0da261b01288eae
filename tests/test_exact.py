"""The exact search, against real play and against chains solved by hand."""

import math
from functools import cache

import numpy as np
import pytest

from flappy.errors import FlappyError
from flappy.game import Game, exact
from flappy.game.camera import Camera
from flappy.game.chain import Chain
from flappy.game.pilot import Situation, pilot
from flappy.game.replay import level_of_course


def numbers(game):
    """y, speed, two spires' x, two gap tops."""
    return np.array(Situation.of(game), np.float32).T


def liking(pulses):
    return np.column_stack([~pulses, pulses]).astype(float)


def below(depth):
    """Pulse on sinking `depth` under the top of the gate."""
    return lambda frames: liking(frames[:, -1, 0] > frames[:, -1, 4] + depth)


def late(frames):
    """Go by the frame before the last, so the history matters."""
    return below(44)(frames[:, :1]) + [0, 0.25] * (frames[:, 1, 1:2] > 5)


def perfect(frames):
    return liking(~pilot().safe_actions(Situation(*frames[:, -1].T.astype(int)))[:, 0])


def never(frames):
    return np.tile([1.0, 0.25], (len(frames), 1))


def play(game, preferences, frames, limit, observe=numbers):
    """Each game's score and length at its first crash; length 0 if it has none."""
    scores, lengths = np.zeros((2, game.games), int)
    for frame in range(1, limit + 1):
        crashed = game.step(preferences(frames).argmax(axis=1))[1] & (lengths == 0)
        scores[crashed], lengths[crashed] = game.score[crashed], frame
        if lengths.all():
            break
        game.restart(game.crashed)
        frames = np.concatenate([frames[:, 1:], observe(game)[:, None]], axis=1)
    return scores, lengths


def play_from_start(game, preferences, history, limit, observe=numbers):
    return play(game, preferences, observe(game)[:, None].repeat(history, axis=1), limit, observe)


@pytest.mark.parametrize(("preferences", "history", "gap"), [(below(48), 1, 78), (late, 3, 100)])
def test_weak_agents_die_as_often_as_in_play(preferences, history, gap):
    analysis = exact.analyse(numbers, history, preferences, gap)
    scores, lengths = play_from_start(Game(2000, 1, gap), preferences, history, 10_000)
    assert lengths.all()
    error = scores.std() / math.sqrt(len(scores))
    assert analysis.gates_per_death == pytest.approx(scores.mean(), abs=4 * error)
    assert (analysis.immortal, analysis.death_chance) == (False, 1)
    replay = Game(1, 0, gap, level_of_course(analysis.fatal_course))
    assert play_from_start(replay, preferences, history, 5000)[1] == lengths.min()


def packed(game):
    return Camera(game, "mask").packed()


def by_sight(frames):
    """Pulse when the hero was low two frames ago, unless spires confuse it."""
    return liking(frames[:, 0, 35:60, 2].any(axis=1) & ~frames[:, -1, 28:32, 2].any(axis=1))


def test_a_pixel_agent_dies_as_often_as_in_play():
    analysis = exact.analyse(packed, 3, by_sight, gap=105)
    scores, lengths = play_from_start(Game(500, 1, 105), by_sight, 3, 20_000, packed)
    assert lengths.all() and scores.mean() > 0.2
    error = scores.std() / math.sqrt(len(scores))
    assert analysis.gates_per_death == pytest.approx(scores.mean(), abs=4 * error)


def test_an_agent_that_never_pulses_has_19_states_on_each_of_64_courses():
    heard = []
    analysis = exact.analyse(numbers, 4, never, progress=lambda *counts: heard.append(counts))
    assert (analysis.states, analysis.gates_per_death, analysis.closest_call) == (19 * 64, 0, 0.75)
    assert len(analysis.fatal_course) == 2
    assert heard[-1] == (19 * 64, 19 * 64)


def test_the_perfect_pilot_is_immortal():
    analysis = exact.analyse(numbers, 1, perfect, tolerance=0.5)
    assert (analysis.immortal, analysis.gates_per_death) == (True, None)
    assert (analysis.fatal_course, analysis.death_chance, analysis.closest_call) == (None, 0, 1)


@cache
def a_needed_pulse():
    """The first situation of seed 7, after ten gates, in which waiting is fatal."""
    game = Game(1, 7)
    while not (action := pilot().act(game)) or game.score[0] < 10:
        game.step(action)
    return numbers(game)[0]


def mistaken(by):
    """The pilot, but in one situation it likes waiting better `by` so much."""

    def preferences(frames):
        result = perfect(frames)
        result[(frames[:, -1] == a_needed_pulse()).all(axis=1)] = by, 0
        return result

    return preferences


def test_one_planted_mistake_is_found_and_replayed():
    preferences = mistaken(by=1)
    analysis = exact.analyse(numbers, 1, preferences)
    assert not analysis.immortal
    assert 64 < analysis.gates_per_death < math.inf  # it takes two given gaps at the least
    replays = (Game(1, seed, level=level_of_course(analysis.fatal_course)) for seed in (5, 6))
    first, second = (play_from_start(game, preferences, 1, 500)[1][0] for game in replays)
    assert first == second > 0


def test_a_near_tie_that_could_kill_spoils_the_proof():
    analysis = exact.analyse(numbers, 1, mistaken(by=-1e-6), tolerance=1e-5)
    assert (analysis.immortal, analysis.closest_call) == (False, 1e-6)
    assert (analysis.death_chance, analysis.fatal_course) == (0, None)


def test_the_quick_proof_agrees_with_the_analysis(monkeypatch):
    assert exact.proved_immortal(numbers, 1, perfect) is True
    assert exact.proved_immortal(numbers, 1, mistaken(by=1)) is False
    monkeypatch.setattr(exact, "MAX_STATES", 1000)
    assert exact.proved_immortal(numbers, 1, perfect) is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_states": 500}, "over 500 states"),
        ({"observe": lambda game: Camera(game, "scene").frames()}, "scenery"),
        ({"preferences": lambda frames: never(frames) * np.nan}, "NaN"),
    ],
)
def test_where_it_does_not_apply(options, cause):
    with pytest.raises(FlappyError, match=cause):
        exact.analyse(**{"observe": numbers, "history": 1, "preferences": never} | options)


def test_a_possible_course_can_be_played():
    game = Game(level=level_of_course([170, 100]))
    assert game.pipes.y[0, 1:].tolist() == [170, 100]
    with pytest.raises(FlappyError, match="gap tops"):
        level_of_course([105])


def chain_of(targets):
    """From each state's list of targets. Every move that is no start or death passes a gate."""
    moves = np.array([(source, to) for source, row in enumerate(targets) for to in row])
    return Chain(*moves.T, moves.all(axis=1).astype(int))


def streak(length, first):
    """States from `first` on that die after `length` one-in-eight chances in a row."""
    return [[first] * 7 + [(first + n + 1) * (n + 1 < length)] for n in range(length)]


def mean_streak(length):
    return (8 ** (length + 1) - 8) / 7 - 1


@pytest.mark.parametrize("length", [1, 6, 20])
def test_the_rarest_deaths_keep_their_digits(length):
    fate = chain_of([[1], *streak(length, 1)]).fate()
    assert fate.gates_per_death == pytest.approx(mean_streak(length), rel=1e-6)


def test_an_agent_that_can_only_die_early_has_no_finite_rate():
    # Half of the lives are at risk, and one in four of those ends.
    assert chain_of([[1, 2], [0, 2, 2, 3], [2, 3], [2]]).fate() == (pytest.approx(1 / 8), math.inf)


def test_lives_of_two_kinds_average_by_life_and_not_by_gate():
    fate = chain_of([[1, 6], *streak(5, 1), *streak(8, 6)]).fate()
    assert fate.gates_per_death == pytest.approx((mean_streak(5) + mean_streak(8)) / 2, rel=1e-6)
