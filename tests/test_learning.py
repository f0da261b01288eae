import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import ALGOS, TINY_BY_ALGO

import flappy
from flappy import metrics
from flappy.agent import Transitions
from flappy.arena import Arena
from flappy.game import frames
from flappy.learn import actor_critic, dqn, networks, ppo
from flappy.learn.algorithms import build
from flappy.learn.returns import lambda_returns, standardised
from flappy.paths import PRETRAINED
from flappy.runs import checkpoints
from flappy.runs.run import Run
from flappy.settings import resolve


def floats(*values):
    return np.array(values, np.float32)


def learner(**given):
    settings = resolve(given)
    return build(settings, Arena(settings, settings.games, seed=0))


def newest(trained):
    return Run(trained.metrics.parent, trained.run).newest().checkpoint


@pytest.mark.parametrize("version", [0, 1])
def test_the_last_layer_is_a_dot_product_with_the_policy_layer(version):
    net = networks.get_net(version)
    last_two = [layer for layer in net.layers if layer.name != "action"][-2:]
    assert [layer.name for layer in last_two] == ["q", "q_of_action"]
    states = np.random.default_rng(0).integers(256, size=(3, 4, 80, 10), dtype=np.uint8)
    q = networks.policy_of(net)(states).numpy()
    chosen = net([states, floats([1, 0], [0, 1], [0, 1])]).numpy()
    assert chosen[:, 0] == pytest.approx([q[0, 0], q[1, 1], q[2, 1]])


def test_net_0_is_the_classic_net_on_the_unpacked_frames():
    net = networks.get_net(0)
    shapes = [tuple(weight.shape) for weight in net.weights[::2]]
    assert shapes == [(8, 8, 4, 32), (4, 4, 32, 64), (3, 3, 64, 64), (1600, 512), (512, 2)]
    pixels = np.random.default_rng(0).integers(2, size=(2, 80, 80, 4)) * 255
    unpacked = net.get_layer("unpack")(frames.pack(pixels.transpose(0, 3, 1, 2)))
    assert (unpacked.numpy() == pixels).all()


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ({"double": False}, 8),  # the target's own best
        ({"double": True}, 4),  # the target's value of the net's best
        ({"target_network": False}, 3),  # the net's best
    ],
)
def test_dqn_targets_match_hand_computed_values(given, value):
    agent = learner(**TINY_BY_ALGO["dqn"], dueling=False, target_rate=1e-6, **given)
    for model, q in ((agent.net, [3, 1]), (agent.target, [4, 8])):
        model.set_weights([*(0 * w for w in model.get_weights()[:-1]), floats(*q)])
    agent.sync()
    states = np.zeros((2, 1, 4), np.float32)
    targets = agent.targets(Transitions(states, None, floats(1, -1), floats(0.5, 0), states))
    assert targets == pytest.approx([1 + 0.5 * value, -1], abs=1e-4)


def test_log_loss_is_cross_entropy_and_finite_at_both_ends():
    losses = dqn.log_loss(floats(-0.5, -1, 0), floats(-0.25, 0, -1)).numpy()
    assert losses[0] == pytest.approx(-0.5 * math.log(0.25 * 0.75), abs=1e-5)
    assert np.isfinite(losses).all()


def test_lambda_returns_match_hand_computed_values():
    # One game dies after two steps, one is cut off there, one plays on.
    rewards = np.ones((3, 3), int)
    values = np.array([[0, 0, 0], [4, 4, 4], [8, 8, 8], [16, 16, 16]])
    terminated = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 0]], bool)
    ended = np.array([[0, 0, 0], [1, 1, 0], [0, 0, 0]], bool)
    returns = lambda_returns(rewards, values, terminated, ended, gamma=0.5, lam=0.5)
    assert returns[:2].tolist() == [[2.25, 3.25, 3.3125], [1, 5, 5.25]]


def test_equal_values_standardise_to_zero():
    assert standardised(floats(0.1, 0.1, 0.1)).tolist() == [0, 0, 0]


def test_log_probabilities_match_hand_computed_values():
    import tensorflow as tf

    logits = floats([0, math.log(3)], [0, 1000])
    log_p, entropy = actor_critic.log_probability(logits, tf.constant([1, 0]))
    assert log_p.numpy() == pytest.approx([math.log(0.75), -1000])
    assert entropy.numpy() == pytest.approx([0.5623, 0], abs=1e-4)
    log_p, entropy = actor_critic.log_probability(floats([1, math.log(2)]), tf.constant([[3.0]]))
    assert (float(log_p[0]), float(entropy[0])) == pytest.approx((-2.1121, 2.1121), abs=1e-4)


def test_the_clipped_loss_matches_hand_computed_values():
    log_ratios = np.log(floats(1.5, 1.5, 0.5, 0.5))
    loss = ppo.clipped_loss(log_ratios, floats(0, 0, 0, 0), floats(1, -1, 1, -1), 0.2)
    assert float(loss) == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8) / 4, abs=1e-6)


def test_classic_reinforce_learns_from_standardised_returns():
    agent = learner(env="CartPole-v1", algo="reinforce", preset="classic")
    assert [tuple(w.shape) for w in agent.actor.weights] == [(4, 10), (10,), (10, 2), (2,)]
    before = agent.actor.get_weights()[-1]
    for _ in range(3):
        action = agent.choose_action(np.ones(4))
        assert gymnasium.spaces.Discrete(2).contains(action)
        agent.store_transition(np.ones(4), action, 1)
    returns = np.array([1 + 0.99 + 0.99**2, 1.99, 1])
    assert agent.learn() == pytest.approx((returns - returns.mean()) / returns.std(), abs=1e-5)
    assert abs(agent.actor.get_weights()[-1] - before).max() <= 0.02001  # one step of Adam


def test_classic_reinforce_ends_after_its_episodes_and_plots_the_first():
    trained = flappy.train(env="CartPole-v1", algo="reinforce", preset="classic", total_episodes=5)
    assert newest(trained).progress.episodes == 5
    assert Path("models/CartPole-v1-reinforce-classic.returns.png").read_bytes()[1:4] == b"PNG"


def test_classic_dqn_updates_once_a_frame():
    trained = flappy.train(preset="classic", warmup=100, steps=110, eval_episodes=1)
    assert newest(trained).arrays["optimizer"][0] == 10
    assert newest(trained).arrays["optimizer"][1] == pytest.approx(1e-6)


@pytest.mark.parametrize("algo", ALGOS)
def test_one_step_episodes_are_learned(algo):
    trained = flappy.train(env="Match-v0", algo=algo, steps=1500 if algo == "reinforce" else 20_000)
    assert flappy.load(trained.best)([[-1], [1]]).tolist() == [5, 6]


@pytest.mark.parametrize("algo", ["reinforce", "ppo"])
def test_continuous_actions_are_learned_in_the_environments_units(algo):
    trained = flappy.train(env="Aim-v0", algo=algo, steps=6000 if algo == "reinforce" else 30_000)
    assert flappy.load(trained.best)([[-1], [1]])[:, 0] == pytest.approx([1, 3], abs=0.3)


@pytest.mark.parametrize("algo", ALGOS)
def test_rewards_of_zero_leave_the_weights_finite(algo):
    trained = flappy.train(**TINY_BY_ALGO[algo] | {"env": "Unpaid-v0"}, steps=300)
    assert newest(trained).finite
    assert newest(trained).arrays["optimizer"][0] > 0


def test_dqn_bootstraps_through_time_limits():
    given = {"env": "Endless-v0", "algo": "dqn", "gamma": 0.8, "average_rate": 1, "target_rate": 1}
    policy = flappy.load(flappy.train(**given, steps=30_000, eval_every=10**6).best)
    assert policy.outputs(floats([[1]], [[-1]])) == pytest.approx(5, abs=0.3)  # 1 / (1 - 0.8)


@pytest.mark.parametrize("algo", ["reinforce", "ppo"])
def test_policy_gradients_bootstrap_time_limits_and_skip_reset_steps(algo):
    agent = learner(env="Endless-v0", algo=algo, games=1, gamma=0.5)
    agent.arena.one_episode = False
    weights = agent.critic.get_weights()
    agent.critic.set_weights([*(0 * w for w in weights[:-1]), floats(8)])
    for _ in range(7):
        agent.play_frame(counts=~agent.arena.resetting)
    assert agent.take_experience(lam=1).returns == pytest.approx([2.75, 3.5, 5] * 2)


def test_a_short_run_learns_to_fly_from_pixels():
    trained = flappy.train(steps=500_000, seed=1)
    assert flappy.evaluate(trained.best, episodes=64, max_score=20)["mean"] > 10


@pytest.mark.parametrize("algo", ALGOS)
def test_the_same_seed_and_steps_give_the_same_weights(algo):
    given = {"algo": algo, "games": 16, "steps": 3000, "eval_episodes": 2}
    given |= {"warmup": 500, "batch": 32} if algo == "dqn" else {}
    first, again, other = (
        newest(flappy.train(**given, run=run, seed=seed)).arrays
        for run, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    for group, arrays in first.items():
        assert all(map(np.array_equal, arrays, again[group]))
    assert not np.array_equal(first["policy"][0], other["policy"][0])


@pytest.mark.parametrize("env", ["flappy", "flappy-state"])
def test_the_shipped_models_still_score(env):
    report = flappy.evaluate(env=env, episodes=64, max_score=50)
    assert Path(report["model"]).parent == PRETRAINED
    assert report["deaths"] <= 1


def test_the_loaded_policy_flies_the_gymnasium_environment():
    policy, env = flappy.load(), gymnasium.make("flappy/Pixels-v0", max_score=10)
    observation, info = env.reset(seed=0)
    while info["score"] < 10:
        observation, _, crashed, _, info = env.step(policy(observation[None])[0])
        assert not crashed
    with pytest.raises(flappy.FlappyError, match="batch"):
        policy(observation)


def test_explore_starts_from_the_shipped_model_and_leaves_it_alone(command):
    shipped = (PRETRAINED / "state.h5").read_bytes()
    start = checkpoints.read(PRETRAINED / "state.h5")
    assert command("explore", "--env", "flappy-state", "--steps", 2000)[0] == 0
    row = metrics.read(Path("models/flappy-state-dqn.csv"))[-1]
    assert row["step"] >= start.progress.step + 2000
    assert row["epsilon"] == start.settings.final_epsilon
    assert (PRETRAINED / "state.h5").read_bytes() == shipped
