import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from flappy.agent import convert
from flappy.arena import Arena
from flappy.game import Game
from flappy.game.pilot import pilot
from flappy.settings import resolve

IDS = ["flappy/Pixels-v0", "flappy/State-v0"]


@pytest.mark.parametrize("name", IDS)
def test_check_env(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gymnasium.make(name).unwrapped)


def test_the_game_and_its_environments_load_neither_tensorflow_nor_pygame():
    program = (
        "import sys, gymnasium, flappy, flappy.agent, flappy.modes;"
        "env = gymnasium.make('flappy/Pixels-v0'); env.reset(); env.step(0);"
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


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--env", "CartPol-v1"], "CartPole"),
        (["--env", "not an id!"], "not an id!"),
        (["--env", "LunarLander-v3"], "box2d"),
        (["--env", "Buttons-v0"], "MultiBinary"),
        (["--env", "Camera-v0"], "(96, 96, 3)"),
        (["--env", "Pendulum-v1", "--algo", "dqn"], "discrete"),
    ],
)
def test_environments_that_cannot_be_learned_get_one_line(refused, words, cause):
    assert cause in refused("train", *words)


def test_discrete_observations_become_one_hot():
    arena = Arena(resolve({"env": "FrozenLake-v1"}), 2, seed=0)
    assert arena.states.tolist() == [[[1] + [0] * 15]] * 2


def test_an_environment_with_no_time_limit_is_given_one(command):
    _, out, _ = command("eval", "--env", "Unlimited-v0", "--pilot", "random", "--episodes", 1)
    assert "10,000.0" in out


def test_finished_games_are_not_stepped_until_the_next_reset():
    arena = Arena(resolve({"env": "Endless-v0"}), 2, seed=0)
    arena.one_episode = True
    short, long = (env.unwrapped for env in arena.env.envs)
    short.length = 1
    for _ in range(2):
        while arena.playing.any():
            arena.step(np.zeros(2, int))
        assert (arena.first_scores.tolist(), short.steps, long.steps) == ([1, 3], 0, 3)
        arena.reset()
