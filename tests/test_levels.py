import sys

import numpy as np
import pytest

from flappy.errors import FlappyError
from flappy.game import LEVELS, Element, Game, Level, Spores, Urchins, Vents, scene
from flappy.game.elements import HIDDEN
from flappy.game.search import search
from flappy.game.spires import CURRENT
from flappy.viz.flock import paint_flock


@pytest.mark.parametrize("level", LEVELS)
def test_every_course_tried_can_be_survived_taking_most_spores(level):
    game = Game(12, seed=1000, level=level)
    ways = search(game, frames=400, width=200)
    assert all(way is not None for way in ways)
    for actions in np.transpose(ways):
        assert not game.step(actions)[1].any()
    assert (game.score == 10).all()
    if level in ("spores", "abyss"):
        assert (game.offered == 9).all()  # one after each gate but the last
        assert game.points.sum() > 2 / 3 * game.offered.sum()


def test_the_search_finds_no_way_through_a_wall():
    wall = Element(np.full((404, 4, 4), 255, np.uint8), x=150)
    assert search(Game(2, level=Level("wall", [wall])), frames=30) == [None, None]


def test_tidal_gates_move_smoothly_each_at_its_own_pace():
    game, tops = Game(200, level="tide"), []
    for _ in range(70):
        game.step(np.zeros(200))
        tops.append(game.pipes.y[:, CURRENT].copy())
    assert np.abs(np.diff(tops, axis=0)).max() <= 3
    assert np.ptp(tops, axis=0).min() > 25
    assert len(np.unique(game.pipes.pace)) == 600


@pytest.mark.parametrize("level", LEVELS)
def test_nothing_appears_or_vanishes_in_view(level):
    def in_view(dx):
        return [
            sorted(
                x + dx for x, y, _ in e.placements(0) if -e.sprite.width < x + dx < 284 and y > -999
            )
            for e in game.elements
        ]

    game = Game(level=level)
    for _ in range(400):
        game.hero.y[:] = 0  # out of the spores' way
        expected = in_view(-4)
        game.step(0)
        assert in_view(0) == expected


def test_urchins_lie_opposite_spores_on_either_side():
    game = Game(2000, level="spores")
    straight = game.pipes.y[:, CURRENT:].mean(axis=1) + 50 - 10
    spores, urchins = (game.find(kind).y[:, CURRENT] - straight for kind in (Spores, Urchins))
    assert (abs(spores).min(), abs(spores).max()) == (52, 63)
    assert 0.45 < (spores > 0).mean() < 0.55
    present = urchins > HIDDEN / 2
    assert 0.4 < present.mean() < 0.7
    assert (urchins[present] == -spores[present]).all()


def test_an_urchin_stings():
    game = Game(level="spores")
    urchins = game.find(Urchins)
    urchins.x[0, CURRENT], urchins.y[0, CURRENT] = 70, 244
    assert game.step(0) == (-1, True)


def test_a_plume_lifts_the_hero_three_pixels_on_each_of_nine_frames():
    game = Game(2, level="vents")
    vents = game.find(Vents)
    vents.x[:, CURRENT], vents.y[:, CURRENT] = 80, (0, HIDDEN)
    lifts = []
    for _ in range(13):
        game.step([0, 0])
        lifts.append(game.hero.y[1] - game.hero.y[0])
    assert lifts == [0, 0, *range(3, 28, 3), 27, 27]


def test_a_level_is_found_by_module_and_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    source = "from flappy.game import Level\nlevel = Level('open water', [])\nnumber = 3\n"
    (tmp_path / "open_water.py").write_text(source)
    game = Game(level="open_water:level")
    assert (game.level.name, game.level.camera, game.step(0)) == ("open water", "colour", (0.1, 0))
    with pytest.raises(FlappyError, match="of type int"):
        Game(level="open_water:number")
    with pytest.raises(FlappyError, match="did you mean abyss"):
        Game(level="abys")


@pytest.mark.parametrize("level", LEVELS)
def test_the_windows_picture_depends_on_the_state_alone(level):
    game, twin = Game(2, level=level), Game(level=level)
    for frame in range(45):
        game.step([0, frame % 15 == 0])
        scene.paint(game, 1)
    twin.restore(game.snapshot([1]))
    assert (scene.to_array(scene.paint(game, 1)) == scene.to_array(scene.paint(twin))).all()


def test_the_heros_light_goes_out_after_a_crash():
    game = Game()
    while not game.step(1)[1]:
        pass
    light = [
        scene.to_array(scene.paint(game, since_crash=n))[:100, :160].sum() for n in (5, 20, 30)
    ]
    assert light[0] > light[1] > light[2]
    assert light[2] == scene.to_array(scene.paint_cave(game, 0, 30))[:100, :160].sum()


@pytest.mark.parametrize("level", ["abyss", Level("open water", [])])
def test_the_flock_shows_every_hero(level):
    game = Game(2, level=level)
    game.hero.y[1] = 100
    together = scene.to_array(paint_flock(game))
    game.hero.y[1] = HIDDEN
    assert (together != scene.to_array(paint_flock(game))).any(axis=2).sum() > 500
