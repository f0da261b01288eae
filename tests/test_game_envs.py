import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from flappy import FlappyError
from flappy.game import Element, Game
from flappy.game.camera import Camera, convert
from flappy.game.pilot import pilot

IDS = ["flappy/Pixels-v0", "flappy/State-v0"]


@pytest.mark.parametrize("level", ["threshold", "abyss"])
@pytest.mark.parametrize("name", IDS)
def test_check_env(name, level, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gymnasium.make(name, level=level).unwrapped)


def test_the_game_and_its_environments_load_neither_tensorflow_nor_pygame():
    program = (
        "import sys, gymnasium, flappy, flappy.game.pilot;"
        "env = gymnasium.make('flappy/Pixels-v0', level='abyss'); env.reset(); env.step(0);"
        "print([name for name in ('tensorflow', 'keras', 'pygame') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_pixels_are_the_last_four_converted_frames_oldest_first():
    env, game = gymnasium.make("flappy/Pixels-v0"), Game(seed=7)
    observation, _ = env.reset(seed=7)
    seen = [convert(game.draw())] * 4
    for action in [1, 0, 0, 1, 0, 0]:
        assert observation.dtype == np.uint8
        assert (observation == np.dstack(seen[-4:])).all()
        observation, *_ = env.step(action)
        seen.append(convert(game.frame_step([1 - action, action])[0]))


@pytest.mark.parametrize("name", IDS)
def test_the_native_vector_equals_gymnasiums_own_over_single_environments(name):
    native = gymnasium.make_vec(name, 4, max_score=2)
    looped = gymnasium.make_vec(name, 4, "sync", max_score=2)
    assert (native.reset(seed=3)[0] == looped.reset(seed=3)[0]).all()
    endings = np.zeros(2)
    for _ in range(250):
        actions = pilot().act(native.game) * [1, 1, 1, 0]
        ours, theirs = native.step(actions), looped.step(actions)
        assert all((a == b).all() for a, b in zip(ours[:4], theirs[:4], strict=True))
        assert (ours[4]["score"] == theirs[4]["score"]).all()
        assert native.observation_space.contains(ours[0])
        endings += ours[2].sum(), ours[3].sum()
    assert endings.all()


def test_the_gap_option_reaches_the_game():
    def opening(gap):
        env = gymnasium.make("flappy/Pixels-v0", gap=gap)
        env.reset(seed=0)
        for _ in range(10):
            observation, *_ = env.step(0)
        return (observation[:, 75, -1] == 0).sum()

    assert opening(164) - opening(100) == 10  # 6.4 pixels to a row


def test_colour_frames_are_stacked_by_channel_and_then_by_time():
    env, game = gymnasium.make("flappy/Pixels-v0", level="spores"), Game(seed=7, level="spores")
    observation, _ = env.reset(seed=7)
    seen = [Camera(game, "colour").frames()[0]] * 4
    for action in [1, 0, 0, 1, 0, 0]:
        assert (observation == np.stack(seen[-4:], -1).reshape(48, 48, 12)).all()
        observation, *_ = env.step(action)
        game.step(action)
        seen.append(Camera(game, "colour").frames()[0])


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, (80, 80, 4)),
        ({"level": "tide"}, (48, 48, 4)),
        ({"level": "abyss"}, (48, 48, 12)),
        ({"level": "abyss", "camera": "mask"}, (80, 80, 4)),
    ],
)
def test_the_level_chooses_the_camera_unless_one_is_named(options, shape):
    env = gymnasium.make("flappy/Pixels-v0", **options)
    assert env.observation_space.shape == env.reset()[0].shape == shape


@pytest.mark.parametrize("options", [{"level": "nowhere"}, {"camera": "x"}, {"observe": "x"}])
def test_unknown_names_are_refused(options):
    with pytest.raises(FlappyError, match=repr(*options.values())):
        gymnasium.make("flappy/Pixels-v0", **options)


def test_a_pickup_is_paid_and_counted():
    env = gymnasium.make("flappy/State-v0", level="spores")
    env.reset(seed=0)
    spores = env.unwrapped.game.elements[1]
    spores.x[0, 1], spores.y[0, 1] = 70, 244
    assert env.step(0)[1:] == (1.1, False, False, {"score": 0, "points": 1})


def test_a_registered_element_outlives_a_seeded_reset():
    env = gymnasium.make("flappy/Pixels-v0")
    empty, _ = env.reset(seed=1)
    env.unwrapped.game.register(Element(np.full((30, 30, 4), 255, np.uint8), x=94, y=244))
    assert (env.reset(seed=1)[0] != empty).any()
    assert env.step(0)[2]


@pytest.mark.parametrize("seed", [None, 50])
@pytest.mark.parametrize(("name", "level"), [(IDS[0], "threshold"), *((i, "abyss") for i in IDS)])
def test_a_reset_mask_works_as_in_gymnasiums_own_vector(name, level, seed):
    results = []
    for mode in ("vector_entry_point", "sync"):
        env = gymnasium.make_vec(name, 3, mode, level=level)
        env.reset(seed=3)
        for _ in range(19):  # the first two have just crashed
            env.step(np.array([0, 0, 1]))
        seen = [env.reset(seed=seed, options={"reset_mask": np.array([True, False, False])})[0]]
        results.append(seen + [env.step(np.array([1, 1, 0]))[:4] for _ in range(12)])
    np.testing.assert_equal(*results)
