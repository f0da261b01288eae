"""Check your answers in exercises.py: `python check.py`, or `python check.py 2` for one of them."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import exercises
import numpy as np

import flappy
from flappy.algorithms import DQN
from flappy.game import Game, Level

sys.path.append(str(Path(__file__).resolve().parent.parent))
from own_game import Lantern


def score_after(**settings):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        best = flappy.train(models=folder, eval_episodes=32, **settings).best
        return flappy.evaluate(best, env=settings["env"], network=settings.get("network"))["mean"]


class YourDQN(DQN):
    def target_values(self, t):
        return exercises.dqn_target(t.rewards, t.discounts, self.target(t.next_states))


def target():
    next_q = np.float32([[2, 6], [-4, -8], [9, 9]])
    found = np.asarray(
        exercises.dqn_target(np.float32([1, 0, -1]), np.float32([0.5, 0.25, 0]), next_q)
    )
    assert found.shape == (3,), f"there must be one target for each transition, not {found.shape}"
    assert np.allclose(found, [4, -1, -1]), f"expected the targets [4, -1, -1], not {found}"
    score = score_after(env="CartPole-v1", algo=YourDQN, steps=15_000, eval_every=10**6)
    assert score > 80, f"the numbers are right, yet with it CartPole scores only {score:.0f}"
    return f"with your target, CartPole scores {score:.0f}"


def network():
    weights = exercises.network((8, 8, 3)).count_params()
    assert weights <= 5000, f"it has {weights:,} weights"
    short = {"total_steps": 40_000, "epsilon_steps": 15_000, "eval_every": 10**6, "history": 1}
    score = score_after(env=Lantern, network=exercises.network, **short)
    assert score > 0.8, f"the moth reaches only {score:.0%} of its lanterns"
    return f"{weights:,} weights reach {score:.0%} of the lanterns"


def element():
    game = Game(level=Level("pearls", [exercises.Pearl()]))
    (pearl,), heights = game.elements, set()
    for _ in range(700):
        if 0 <= pearl.y.item() < 380:  # hold the hero in its way
            heights.add(pearl.y.item())
            game.hero.y[:] = pearl.y.item()
        game.hero.speed[:] = -1
        assert not game.step(0)[1].any(), "the hero crashes into it, or it lies outside the water"
    assert game.points[0], "it gives no points"
    assert len(heights) > 2, "it always comes back at the same height"
    assert game.points[0] in range(14, 20, 2), f"8 pearls or so gave {game.points[0]} points"
    return "it is a pickup"


if __name__ == "__main__":
    checks, failed = {"1": target, "2": network, "3": element}, False
    for number in sys.argv[1:] or checks:
        try:
            print(f"{number}. passed: {checks[number]()}")
        except (AssertionError, flappy.FlappyError) as problem:
            print(f"{number}. not yet: {problem}")
            failed = True
    sys.exit(failed)
