import numpy as np
import pygame
import pytest

from flappy.agent import convert
from flappy.game import Control, Element, Game, PipeElement, frames, sprites
from flappy.game.elements import CURRENT, NEXT
from flappy.game.pilot import pilot

WAIT, FLAP = [1, 0], [0, 1]


def clumsy(game, random):
    """Actions that pass some pipes and hit others."""
    return game.bird.y > game.pipes.y[CURRENT] + 56 + random.integers(0, 16, game.games)


def test_sprites_have_the_stated_sizes():
    poses = [pose[..., 3] > 0 for pose in sprites.bird_poses()]
    assert poses[0].shape == (24, 34)
    assert poses[0].sum() >= 580
    assert poses[0].any(axis=0).all()
    assert poses[0].any(axis=1).all()
    assert all((pose == poses[0]).all() for pose in poses)
    widths = (sprites.load("pipe")[..., 3] > 0).sum(axis=1)
    assert widths.tolist() == [52] * 24 + [48] * 296


def test_start_and_physics():
    game = Game()
    assert (game.bird.x[0], game.bird.y[0], game.bird.speed[0]) == (57, 244, 0)
    assert game.pipes.x[CURRENT:, 0].tolist() == [288, 432]
    heights = []
    for action in [WAIT, WAIT, FLAP, WAIT, WAIT]:
        game.frame_step(action)
        heights.append(game.bird.y[0])
    assert heights == [245, 247, 238, 230, 223]
    assert game.pipes.x[CURRENT, 0] == 268


@pytest.mark.parametrize(("action", "frame"), [(FLAP, 28), (WAIT, 19)])
def test_a_constant_action_dies_on_the_stated_frame(action, frame):
    game = Game()
    steps = [game.frame_step(action) for _ in range(frame)]
    assert [step[1:] for step in steps] == [(0.1, False)] * (frame - 1) + [(-1, True)]
    crash_image = steps[-1][0]
    assert crash_image.shape == (512, 288, 3)
    assert not crash_image[244:268].any(axis=(0, 2))[57:91].any()  # not back at the start yet
    assert game.frame_step(WAIT)[1:] == (0.1, False)
    assert game.bird.y[0] == 245


def test_points_and_spawns_come_on_the_stated_frames():
    game, points, spawns = Game(), [], []
    for frame in range(1, 171):
        flags = game.control.notify(pilot().act(game))
        points += [frame] * int(flags.scored)
        spawns += [(frame, game.pipes.x[NEXT, 0])] * int(flags.spawn)
    assert points == [60, 96, 134, 170]
    assert spawns == [(71, 298), (107, 298), (145, 298)]
    assert game.score[0] == 4


def test_a_crash_overrides_a_point():
    game = Game(2)
    game.pipes.x[CURRENT], game.pipes.y[CURRENT] = 52, 150
    game.bird.y[:] = 180, 100
    rewards, crashed = game.step(np.zeros(2))
    assert (rewards.tolist(), crashed.tolist()) == ([1, -1], [False, True])
    assert game.score.tolist() == [1, 0]


def test_gaps_are_uniform_and_independent():
    game = Game(64_000)
    tops = game.pipes.y[CURRENT:]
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
            tops.append(game.pipes.y[NEXT, 0])
        return tops

    assert second_course(5, 3) == second_course(5, 300) != second_course(6, 3)


def test_a_batch_equals_the_same_games_run_singly():
    batch, singles = Game(6, seed=10), [Game(seed=10 + i) for i in range(6)]
    random, deaths = np.random.default_rng(0), 0
    for _ in range(600):
        actions = clumsy(batch, random)
        rewards, crashed = batch.step(actions)
        for i, single in enumerate(singles):
            assert single.step(actions[i : i + 1]) == (rewards[i], crashed[i])
            assert (frames.features(single)[0] == frames.features(batch)[i]).all()
            single.restart(single.crashed)
        deaths += crashed.sum()
        batch.restart(crashed)
    assert deaths > 6


@pytest.mark.parametrize("gap", [50, 100, 200])
def test_collisions_agree_with_pygame_masks(gap):
    def mask(image):
        return pygame.mask.from_surface(
            pygame.image.frombytes(image.tobytes(), image.shape[1::-1], "RGBA")
        )

    bird, lower = mask(sprites.bird_poses()[0]), mask(sprites.load("pipe"))
    upper = mask(sprites.load("pipe")[::-1])
    xs, ys = (grid.ravel() for grid in np.meshgrid(range(0, 110), range(0, 380)))
    game = Game(len(xs), gap=gap)
    tops = game.pipes.y[CURRENT].copy()
    game.pipes.x[CURRENT], game.bird.y[:], game.bird.speed[:] = xs + 4, ys, -1
    _, crashed = game.step(np.zeros(len(xs)))
    expected = [
        bool(
            bird.overlap(upper, (x - 57, top - 320 - y))
            or bird.overlap(lower, (x - 57, top + gap - y))
        )
        for x, y, top in zip(xs, ys, tops, strict=True)
    ]
    assert crashed.tolist() == expected


@pytest.mark.parametrize("gap", [100, 130])
def test_fast_frames_equal_convert_of_the_drawn_frame(gap):
    game, random = Game(16, gap=gap), np.random.default_rng(1)
    for _ in range(220):
        actions = clumsy(game, random)
        actions[:2] = 0, 1  # the ground and the ceiling too
        game.step(actions)
        fast = frames.unpack(frames.packed_frames(game))
        for i in {2, 3, *game.crashed.nonzero()[0]}:
            assert (fast[i] == convert(game.draw(i))).all()
        game.restart(game.crashed)


def test_convert_thresholds_at_one_and_keeps_orientation():
    image = np.ones((512, 288, 3), np.uint8)
    image[:256, :72] = 2
    expected = np.zeros((80, 80), np.uint8)
    expected[:40, :20] = 255
    assert (convert(image) == expected).all()


@pytest.mark.parametrize("flap", [1, True, [1], np.array(1), np.array([1])])
def test_a_lone_game_takes_its_action_in_any_shape_but_only_one(flap):
    game = Game()
    game.step(flap)
    assert game.bird.y.tolist() == [235]
    with pytest.raises(ValueError, match="size 2"):
        game.step(FLAP)


def test_control_ors_the_flags_of_its_elements():
    game = Game()
    extra = PipeElement(1)
    extra.x[CURRENT], extra.y[CURRENT] = 70, 100
    game.register(extra)
    assert isinstance(game.control, Control)
    assert isinstance(extra, Element)
    assert game.control.notify(np.zeros(1)).crashed


@pytest.mark.parametrize("action", [[1, 1], [0, 0], [1], [0.5, 0.5], [[1, 0], [1, 0]]])
def test_frame_step_wants_one_hot_actions(action):
    with pytest.raises(ValueError, match="expected"):
        Game().frame_step(action)
