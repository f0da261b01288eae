import numpy as np
import pygame
import pytest

from flappy.errors import FlappyError
from flappy.game import LEVELS, Game, sprites
from flappy.game.features import features
from flappy.game.pilot import pilot
from flappy.game.spires import CURRENT, NEXT

WAIT, PULSE = [1, 0], [0, 1]


def clumsy(game, random):
    """Actions that pass some gates and hit others."""
    return game.hero.y > game.pipes.y[:, CURRENT] + 56 + random.integers(0, 16, game.games)


def test_the_hero_has_the_stated_size_in_every_pose():
    (mask,) = sprites.named("hero").masks
    assert mask.shape == (24, 34)
    assert mask.sum() >= 580
    assert mask.any(axis=0).all()
    assert mask.any(axis=1).all()
    assert (sprites.named("hero_poses", 48).masks == mask).all()


def test_spires_are_at_least_48_wide_and_flat_at_the_gate():
    (mask,) = sprites.spire_pair(100).masks
    assert mask.shape == (740, 52)
    assert not mask[320:420].any()
    for spire in (mask[319::-1], mask[420:]):
        assert spire[:, 2:50].all()
        assert spire[:24].all()


def test_start_and_physics():
    game = Game()
    assert (game.hero.x[0], game.hero.y[0], game.hero.speed[0]) == (57, 244, 0)
    assert game.pipes.x[0, CURRENT:].tolist() == [288, 432]
    heights = []
    for action in [WAIT, WAIT, PULSE, WAIT, WAIT]:
        game.frame_step(action)
        heights.append(game.hero.y[0])
    assert heights == [245, 247, 238, 230, 223]
    assert game.pipes.x[0, CURRENT] == 268


@pytest.mark.parametrize(("action", "frame"), [(PULSE, 28), (WAIT, 19)])
def test_a_constant_action_dies_on_the_stated_frame(action, frame):
    game = Game()
    steps = [game.frame_step(action) for _ in range(frame)]
    assert [step[1:] for step in steps] == [(0.1, False)] * (frame - 1) + [(-1, True)]
    crash_image = steps[-1][0]
    assert crash_image.shape == (512, 288, 3)
    assert not crash_image[244:268].any(axis=(0, 2))[57:91].any()  # not back at the start yet
    assert game.frame_step(WAIT)[1:] == (0.1, False)
    assert game.hero.y[0] == 245


def test_gates_and_spawns_come_on_the_stated_frames():
    game, gates, spawns = Game(), [], []
    for frame in range(1, 171):
        flags = game.control.notify(pilot().act(game))
        gates += [frame] * int(flags.scored)
        spawns += [(frame, game.pipes.x[0, NEXT])] * int(flags.spawn)
    assert gates == [60, 96, 134, 170]
    assert spawns == [(71, 298), (107, 298), (145, 298)]
    assert game.score[0] == 4


def test_a_crash_overrides_a_gate():
    game = Game(2)
    game.pipes.x[:, CURRENT], game.pipes.y[:, CURRENT] = 52, 150
    game.hero.y[:] = 180, 100
    rewards, crashed = game.step(np.zeros(2))
    assert (rewards.tolist(), crashed.tolist()) == ([1, -1], [False, True])
    assert game.score.tolist() == [1, 0]


def test_gaps_are_uniform_and_independent():
    game = Game(64_000)
    tops = game.pipes.y.T[CURRENT:]
    assert np.unique(tops).tolist() == [100, 110, 120, 130, 140, 150, 160, 170]
    _, counts = np.unique(tops, axis=1, return_counts=True)
    assert len(counts) == 64
    assert abs(counts - 1000).max() < 140


def test_a_course_depends_on_seed_and_episode_but_not_on_play():
    def second_course(seed, first_episode_frames):
        game, tops = Game(seed=seed), []
        for _ in range(first_episode_frames):
            game.step(pilot().act(game))
        game.restart()
        for _ in range(500):
            game.step(pilot().act(game))
            tops.append(game.pipes.y[0, NEXT])
        return tops

    assert second_course(5, 3) == second_course(5, 300) != second_course(6, 3)


def test_the_courses_and_features_that_stored_models_know():
    game = Game(seed=2**64 - 1)
    assert game.pipes.y[0, CURRENT:].tolist() == [130, 140]
    game.pipes.y[0, CURRENT:] = 120, 150
    game.step(1)
    expected = [(235 - 175) / 100, -9 / 5, (284 - 75) / 40, (120 - 235 + 40) / 30, 30 / 30]
    assert features(game).dtype == np.float32
    assert features(game).tolist() == [pytest.approx(expected)]


@pytest.mark.parametrize("level", LEVELS)
def test_a_batch_equals_the_same_games_run_singly(level):
    batch, singles = Game(3, 10, level=level), [Game(1, 10 + i, level=level) for i in range(3)]
    random, deaths = np.random.default_rng(0), 0
    for _ in range(600):
        actions = clumsy(batch, random)
        rewards, crashed = batch.step(actions)
        for i, single in enumerate(singles):
            assert single.step(actions[i : i + 1]) == (rewards[i], crashed[i])
            assert (features(single)[0] == features(batch)[i]).all()
            assert (single.score[0], single.points[0]) == (batch.score[i], batch.points[i])
            single.restart(single.crashed)
        deaths += crashed.sum()
        batch.restart(crashed)
    assert deaths >= 2


@pytest.mark.parametrize("level", LEVELS)
def test_a_snapshot_resumes_exactly_in_a_batch_of_another_size(level):
    game, other = Game(24, seed=5, level=level), Game(5, seed=99, level=level)
    random = np.random.default_rng(1)
    for _ in range(150):
        game.restart(game.step(clumsy(game, random))[1])
    saved = game.snapshot([7, 7, 23])
    kept = {name: field.copy() for name, field in saved.items()}
    other.restore(saved, [4, 0, 2])
    for _ in range(300):
        actions = clumsy(game, random)
        rewards, crashed = game.step(actions)
        assert (other.step(actions[[7, 0, 23, 0, 7]])[0][::2] == rewards[[7, 23, 7]]).all()
        game.restart(crashed)
        other.restart(other.crashed)
    assert (other.draw(2) == game.draw(23)).all()
    assert other.offered[4] == game.offered[7]
    assert all((saved[name] == kept[name]).all() for name in saved)


def test_a_snapshot_that_does_not_fit_is_refused():
    with pytest.raises(FlappyError, match="other elements than the level tide"):
        Game(level="tide").restore(Game().snapshot())
    with pytest.raises(FlappyError, match="2 games does not fit in the place of 3"):
        Game(3).restore(Game(2).snapshot())


@pytest.mark.parametrize("level", LEVELS)
def test_stepping_on_after_a_crash_leaves_no_trace_in_the_next_episode(level):
    late, prompt = Game(2, level=level), Game(2, level=level)
    for _ in range(300):
        late.step([0, 1])
    late.restart()
    prompt.restart()
    np.testing.assert_equal(late.snapshot(), prompt.snapshot())


@pytest.mark.parametrize("gap", [50, 100, 200])
def test_collisions_agree_with_pygame_masks(gap):
    def mask(image):
        return pygame.mask.from_surface(
            pygame.image.frombytes(image.tobytes(), image.shape[1::-1], "RGBA")
        )

    hero, lower = mask(sprites.named("hero").poses[0]), mask(sprites.load("spire_floor"))
    upper = mask(sprites.load("spire_roof"))
    xs, ys = (grid.ravel() for grid in np.meshgrid(range(0, 110), range(0, 380)))
    game = Game(len(xs), gap=gap)
    tops = game.pipes.y[:, CURRENT].copy()
    game.pipes.x[:, CURRENT], game.hero.y[:], game.hero.speed[:] = xs + 4, ys, -1
    _, crashed = game.step(np.zeros(len(xs)))
    expected = [
        bool(
            hero.overlap(upper, (x - 57, top - 320 - y))
            or hero.overlap(lower, (x - 57, top + gap - y))
        )
        for x, y, top in zip(xs, ys, tops, strict=True)
    ]
    assert crashed.tolist() == expected


@pytest.mark.parametrize("pulse", [1, True, [1], np.array(1), np.array([1])])
def test_a_lone_game_takes_its_action_in_any_shape_but_only_one(pulse):
    game = Game()
    game.step(pulse)
    assert game.hero.y.tolist() == [235]
    with pytest.raises(ValueError, match="size 2"):
        game.step(PULSE)


@pytest.mark.parametrize("action", [[1, 1], [0, 0], [1], [0.5, 0.5], [[1, 0], [1, 0]]])
def test_frame_step_wants_one_hot_actions(action):
    with pytest.raises(ValueError, match="expected"):
        Game().frame_step(action)
