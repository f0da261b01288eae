import numpy as np
import pytest

from flappy.arena import Arena
from flappy.settings import resolve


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
