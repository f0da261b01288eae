"""Elements as a user writes them."""

import runpy

import numpy as np
import pygame
import pytest
from conftest import ROOT

from flappy.errors import FlappyError
from flappy.game import Element, Game, Level, PipeElement, Spores, scene, sprites
from flappy.game.camera import CAMERAS, Camera
from flappy.game.elements import HIDDEN
from flappy.game.features import features

BLOCK = np.full((10, 10, 4), 255, np.uint8)


def alone(*elements, games=1):
    return Game(games, level=Level("own", elements))


class Coin(Element):
    def touch(self, hero, touching):
        hero.collect(3 * touching)
        self.y[touching] = HIDDEN


class Downdraught(Element):
    def touch(self, hero, touching):
        hero.push(5 * touching)


def test_a_plain_element_drifts_crashes_and_restarts():
    game = Game()
    game.register(Element(BLOCK, x=102, y=256))
    assert [game.step(0)[1][0] for _ in range(3)] == [False, False, True]  # at x = 90
    game.restart()
    assert game.elements[1].x.tolist() == [102]


def test_a_plain_element_comes_round_again_and_raises_the_spawn_flag():
    game = alone(Element(BLOCK, x=[-3, 100]))
    assert [bool(game.control.notify(np.zeros(1)).spawn) for _ in range(3)] == [False, True, False]
    assert game.elements[0].x.tolist() == [[284, 88]]


def test_an_element_may_move_by_fractions():
    game = alone(Element(BLOCK, x=200, drift=0.5))
    for _ in range(4):
        game.step(0)
    assert game.draw()[0, 197:199, 0].tolist() == [0, 255]


def test_touching_agrees_with_pygame_masks():
    random = np.random.default_rng(0)
    picture = BLOCK[:1, :1] * (random.random((17, 41, 1)) < 0.02)
    game = alone(Element(picture, x=[0, 0]), games=3000)
    (element,) = game.elements
    element.x[:], element.y[:] = random.integers(-10, 120, (2, 3000, 2))
    game.hero.y[:] = random.integers(30, 60, 3000)
    hero, mask = (
        pygame.mask.from_surface(scene.to_surface(image))
        for image in (sprites.load("hero"), picture)
    )
    expected = [
        [hero.overlap(mask, (x - 57, y - hero_y)) is not None for x, y in zip(xs, ys, strict=True)]
        for xs, ys, hero_y in zip(element.x, element.y, game.hero.y, strict=True)
    ]
    assert element.touching(game.hero).tolist() == expected
    assert 500 < np.sum(expected) < 3000


def test_points_are_reward_counted_apart_and_lost_in_a_crash():
    game = alone(Coin(BLOCK, x=74, y=250), Element(BLOCK, x=74, y=0), games=2)
    game.elements[1].y[1] = 250
    assert game.step([0, 0])[0].tolist() == [3.1, -1]
    assert (game.points.tolist(), game.score.tolist()) == ([3, 0], [0, 0])
    assert game.step([0, 0])[0][0] == 0.1
    game.restart()
    assert game.points.tolist() == [0, 0]


def test_a_push_moves_the_hero_once_and_leaves_its_speed():
    game, heights = alone(Downdraught(BLOCK, x=74, y=238)), []
    for _ in range(3):
        game.step(0)
        heights.append(game.hero.y[0])
    assert (heights, game.hero.speed[0]) == ([245, 252, 255], 3)


def test_a_users_fields_are_restarted_and_saved_with_no_code_for_it():
    class Counter(Element):
        def __init__(self):
            super().__init__(BLOCK)
            self.counts = np.array([10, 20])

        def advance(self):
            self.counts = self.counts + 1

    game, other = alone(Counter(), games=2), alone(Counter(), games=3)
    game.step([0, 0])
    game.restart(np.array([True, False]))
    other.restore(game.snapshot(), [2, 0])
    assert other.elements[0].counts.tolist() == [[11, 21], [10, 20], [10, 20]]


def test_random_numbers_differ_by_game_element_frame_and_draw_but_repeat():
    game, every = alone(Element(BLOCK), Element(BLOCK), games=2), slice(None)
    first, second = game.elements
    numbers = [first.random(every), first.random(every, draw=1), second.random(every)]
    game.step([0, 0])
    assert len(np.unique([*numbers, first.random(every)])) == 8
    assert (first.random(every, number=0) == numbers[0]).all()


def test_every_camera_and_the_window_show_an_element_registered_later():
    game = Game()
    views = [Camera(game, kind).frames for kind in CAMERAS]
    views.append(lambda: scene.to_array(scene.paint(game)))
    before = [view() for view in views]
    game.register(Element(BLOCK, x=200, y=50))
    assert all((view() != old).any() for view, old in zip(views, before, strict=True))
    assert views[-1]()[55, 205].tolist() == [255, 255, 255]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Element(np.zeros((5, 5, 3), np.uint8)), "RGBA"),
        (lambda: Element(np.zeros((5, 5, 4))), "float64"),
        (lambda: Element(BLOCK, x=[[1]]), "one for each copy"),
        (lambda: alone(PipeElement), "instance of Element"),
        (lambda: alone(Spores()), "needs a PipeElement"),
        (lambda: features(alone()), "needs a PipeElement"),
        (lambda: Game().register(Game().pipes), "already registered"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(FlappyError, match=cause):
        mistake()


def test_the_examples_boulder_bobs_and_comes_back_on_a_new_path():
    game = Game(2, level=runpy.run_path(ROOT / "examples" / "own_element.py")["level"])
    boulder, heights = game.elements[1], []
    for _ in range(130):
        game.step([0, 0])
        heights.append(boulder.y.copy())
    assert np.ptp(heights) > 55
    assert heights[50][0] == heights[50][1]
    assert heights[-1][0] != heights[-1][1]
