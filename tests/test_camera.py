"""The fast cameras, held to the plain drawing."""

import cv2
import numpy as np
import pytest

from flappy.game import LEVELS, Element, Game, Level, scenery, stamps
from flappy.game.camera import CAMERAS, Camera, convert


class Jumpy(Element):
    """Anywhere at all, in any pose."""

    def advance(self):
        for copy in range(self.x.shape[1]):
            self.x[:, copy] = 500 * self.random(slice(None), draw=copy) - 150
            self.y[:, copy] = 700 * self.random(slice(None), draw=copy + 10) - 200

    def pose(self):
        return self.x % len(self.sprite.poses)


def random_game(seed):
    """Sprites of any size, with holes and with pixels too dark to pass the mask's threshold."""
    random, elements = np.random.default_rng(seed), []
    for _ in range(random.integers(1, 4)):
        size = (
            random.integers(1, 3),
            *np.geomspace(1, 450, 30).astype(int)[random.integers(0, 30, 2)],
        )
        poses = random.integers(0, random.choice([6, 256]), (*size, 4), np.uint8)
        poses[..., 3] = random.random(size) < 0.7
        elements.append(Jumpy(poses, x=[0] * random.integers(1, 4)))
    return Game(4, seed, level=Level("random", elements))


def shrunk(image):
    picture = image[:404].astype(np.float32)
    return np.atleast_3d(cv2.resize(picture, (48, 48), interpolation=cv2.INTER_AREA))


def check_every_camera(game):
    seen = {kind: Camera(game, kind).frames() for kind in CAMERAS}
    for i in range(game.games):
        drawn, layers = game.draw(i), np.zeros((512, 288))
        assert (seen["mask"][i, ..., 0] == convert(drawn)).all()
        for element in (*game.elements, game.hero):
            for place in element.placements(i):
                layers += element.sprite.cover(np.zeros((512, 288), np.uint8), *place) > 0
        moment = scenery.moments(game.keys, game.hero.age)[i]
        behind = shrunk(scenery.backdrop(game.level.palette, moment)) * shrunk(layers == 0)
        plain = {"grey": shrunk(drawn @ [0.299, 0.587, 0.114]), "colour": shrunk(drawn)}
        for kind, expected in (plain | {"scene": plain["colour"] + behind}).items():
            # Beyond rounding, a cell may differ only by the share of it in which sprites overlap.
            allowed = 2.5 + 255 * shrunk(np.maximum(layers - 1, 0))
            assert (abs(seen[kind][i] - expected) <= allowed).all(), kind


@pytest.mark.parametrize("seed", range(20))
def test_random_elements(seed):
    game = random_game(seed)
    for _ in range(3):
        game.step(np.arange(4) % 2)
        check_every_camera(game)


@pytest.mark.parametrize("level", LEVELS)
def test_the_levels_as_they_are_played(level):
    game = Game(4, gap=110, level=level)
    for frame in range(160):
        actions = game.hero.y > game.pipes.y[:, 1] + [0, 0, 66, 90]
        actions[:2] = 0, 1  # the floor and the roof too
        game.step(actions)
        if frame % 40 == 0 or game.crashed.any():
            check_every_camera(game)
        game.restart(game.crashed)


def test_a_dark_sprite_hides_a_bright_one_in_the_mask():
    bright = np.full((60, 60, 4), 255, np.uint8)
    dark = bright * np.uint8([0, 0, 0, 1])
    game = Game(level=Level("eclipse", [Element(bright, 150, 50), Element(dark, 150, 50)]))
    assert not Camera(game, "mask").frames()[0, :30].any()


def test_a_move_of_one_pixel_shows_in_a_small_frame():
    game = Game(9)
    game.hero.y += np.arange(9)
    frames = Camera(game, "grey").frames()
    assert np.abs(np.diff(frames.astype(int), axis=0)).max(axis=(1, 2, 3)).min() > 12
    assert frames.max(axis=(1, 2, 3)).min() > 180


def test_spores_are_green_and_urchins_red():
    game = Game(level="spores")
    spores, urchins = game.elements[1:]
    spores.x[0, 1], spores.y[0, 1], urchins.x[0, 1], urchins.y[0, 1] = 150, 50, 150, 300
    frame = Camera(game).frames()[0, :, 20:].astype(int)
    spore, urchin = frame[:24].sum(axis=(0, 1)), frame[24:].sum(axis=(0, 1))
    assert spore[1] > 1.3 * spore[0]
    assert urchin[0] > 2 * urchin[1]


def test_packed_frames_are_the_mask_and_every_result_is_new():
    camera = Camera(Game(2, level="vents"), "mask")
    expected = np.packbits(camera.frames()[..., 0], axis=-1)
    camera.packed()[:] = 0
    assert (camera.packed() == expected).all()


def test_a_full_cache_starts_again_and_stays_right(monkeypatch):
    monkeypatch.setattr(stamps, "_CACHE_BYTES", 5)
    cache = stamps.Cache((100,), (1,), lambda key: key)
    for keys in ([1, 2, 3], [3, 4, 5, 6], [1, 6], [*range(20, 28)], [7, 20], [1]):
        slots = cache.slots(np.array(keys))
        assert cache.pictures[slots, 0].tolist() == keys
    assert len(cache.pictures) == 9  # it grew only to hold one call's pictures


def test_convert_thresholds_at_one_and_keeps_orientation():
    image = np.ones((512, 288, 3), np.uint8)
    image[:256, :72] = 2
    expected = np.zeros((80, 80), np.uint8)
    expected[:40, :20] = 255
    assert (convert(image) == expected).all()
