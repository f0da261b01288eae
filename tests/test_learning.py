import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import ALGOS, TINY_BY_ALGO, learner, newest
from gymnasium import spaces

import flappy
from flappy.agent import Transitions
from flappy.algorithms import actor_critic, dqn, ppo
from flappy.algorithms.returns import RewardScale, lambda_returns, standardised
from flappy.backend import models, networks, tf
from flappy.game import LEVELS
from flappy.layers import DenseOnChanges
from flappy.paths import PRETRAINED
from flappy.tasks.actions import Actions


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("version", [0, 1])
def test_the_last_layer_is_a_dot_product_with_the_policy_layer(version):
    net = networks.get_net(version)
    last_two = [layer for layer in net.layers if layer.name != "action"][-2:]
    assert [layer.name for layer in last_two] == ["q", "q_of_action"]
    states = np.random.default_rng(0).integers(256, size=(3, *net.inputs[0].shape[1:]), dtype="u1")
    q = models.policy_of(net)(states).numpy()
    chosen = net([states, floats([1, 0], [0, 1], [0, 1])]).numpy()
    assert chosen[:, 0] == pytest.approx([q[0, 0], q[1, 1], q[2, 1]])


def test_net_0_is_the_classic_net():
    net = networks.get_net(0)
    shapes = [tuple(weight.shape) for weight in net.weights[::2]]
    assert shapes == [(8, 8, 4, 32), (4, 4, 32, 64), (3, 3, 64, 64), (1600, 512), (512, 2)]
    assert net.inputs[0].shape == (None, 80, 80, 4)


def test_a_number_that_was_constant_at_first_is_still_seen_on_its_own_scale():
    from flappy.layers import Standardise

    layer = Standardise([True])
    layer.build((None, 1))
    layer.observe(np.full((4, 1), 1e5), share=1)
    assert layer(floats([1e5])).numpy() == 0
    layer.observe(1e5 + floats([-2], [2]), share=0.25)
    assert layer(floats([1e5 + 1])).numpy() == pytest.approx(1)


def test_the_general_net_reads_changes_and_the_newest_frame():
    layer = DenseOnChanges(6, history=3)
    layer.build((None, 6))
    layer.kernel.assign(np.eye(6))
    assert layer(floats(1, 3, 7, 0, 5, 6)[None]).numpy().tolist() == [[2, 4, 7, 5, 1, 6]]


def test_standardising_in_parts_equals_doing_it_at_once():
    from flappy.layers import Standardise

    data = np.random.default_rng(0).normal([5e4, 0, 0], [1e3, 1e-7, 1], (300, 3))
    layer = Standardise([True, True, False])
    layer.build((None, 3))
    layer.observe(data[:100], share=1)
    layer.observe(data[100:], share=2 / 3)
    expected = (data - data.mean(axis=0)) / data.std(axis=0)
    expected[:, 2] = data[:, 2]
    assert layer(data.astype(np.float32)).numpy() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("given", "masks", "expected"),
    [
        ({"double": False}, [1, 1], [1 + 0.5 * 8, -1]),  # the target's own best
        ({"double": False}, [1, 0], [1 + 0.5 * 4, -1]),  # the best that is open
        ({"double": True}, [1, 1], [1 + 0.5 * 4, -1]),  # the target's value of the net's best
        ({"target_network": False}, [1, 1], [1 + 0.5 * 3, -1]),  # the net's best
        ({"double": False, "action_gap": 0.25}, [1, 1], [5 - 0.25 * 4, -1]),
        ({"double": False, "action_gap": 0.25, "gap_after": 32}, [1, 1], [5 - 0.25 * 4, -1]),
        ({"double": False, "action_gap": 0.25, "gap_after": 33}, [1, 1], [5, -1]),
    ],
)
def test_dqn_targets_match_hand_computed_values(given, masks, expected):
    slow = {"target_rate": 1e-6} if given.get("target_network", True) else {}
    agent = learner(**TINY_BY_ALGO["dqn"] | {"dueling": False, "action_gap": 0} | slow | given)
    for model, q in ((agent.net, [3, 1]), (agent.target, [4, 8])):
        model.weights[-2].assign(0 * model.weights[-2])
        model.weights[-1].assign(floats(*q))
    agent.step = 32  # one round
    agent.sync()
    states, masks = np.zeros((2, 4), np.float32), np.array([masks] * 2, bool)
    transitions = Transitions(
        states, np.arange(2), floats(1, -1), floats(0.5, 0), states, masks, masks
    )
    assert agent.targets(transitions) == pytest.approx(expected, abs=1e-4)


def test_the_target_slows_down_and_a_young_average_is_short():
    given = {"target_rate": 0.5, "target_decay": 0.04, "average_rate": 0.001, "total_steps": 2112}
    agent = learner(**TINY_BY_ALGO["dqn"] | given)
    agent.net.weights[-1].assign(floats(1, 1, 1))
    agent.step = 33 * 32  # 33 rounds, and half the run
    agent.sync()
    moved = [net.weights[-1].numpy()[0] for net in (agent.target, agent.policy.net)]
    assert moved == pytest.approx([0.5 * 0.2, 16 / 33])


def test_exploration_follows_epsilon_and_the_tasks_odds():
    agent = learner(epsilon=0.4, final_epsilon=0.4, random_flap=0.25)
    pulses = [agent.explore(np.zeros(256, int)) for _ in range(100)]
    assert np.mean(pulses) == pytest.approx(0.1, abs=0.01)


def test_a_random_action_is_held_for_a_heavy_tailed_time():
    agent = learner(epsilon=1, final_epsilon=1, random_flap=1, hold=3, games=4096)
    agent.explore(np.zeros(4096, int))
    agent.schedules = lambda: {"epsilon": 0}
    still = [agent.explore(np.zeros(4096, int)).mean() for _ in range(3)]
    one, two = 6 / math.pi**2, 6 / math.pi**2 / 4  # Zipf's chances of these lengths
    assert still == pytest.approx([(1 - one) / 2, (1 - one - two) / 2, 0], abs=0.015)


@pytest.mark.parametrize(("usual", "unusual", "held"), [(0, 99, 1), (-1, 99, 1), (-1, 100, 0)])
def test_actions_are_held_only_while_rewards_are_rare(usual, unusual, held):
    agent = learner(epsilon=1, final_epsilon=1, random_flap=1, hold=3)
    for frame in range(4):
        rewards = usual + (np.arange(256) < unusual) * (frame == 2)
        agent.memory.memory_append(agent.batch.frames, 0, rewards, np.zeros(256, bool))
    agent.step = 1024
    agent.sync()
    agent.explore(np.zeros(256, int))
    agent.schedules = lambda: {"epsilon": 0}
    assert agent.explore(np.zeros(256, int)).max() == held


def test_a_detour_is_any_open_action_that_looks_cheap():
    agent = learner(env="Taxi-v4", algo="dqn", games=4, detour=0.6, detour_cost=0.5)
    agent.batch.masks = np.tile(np.array([1, 1, 1, 0, 1, 1], bool), (9000, 1))
    q = np.tile(floats(0.4, 1, 0.6, 9, 0.7, -3), (9000, 1))
    taken = agent.take_detours(q, best=np.ones(9000, int))
    assert np.bincount(taken, minlength=6) / 9000 == pytest.approx(
        [0, 0.6, 0.2, 0, 0.2, 0], abs=0.015
    )


def test_log_loss_is_cross_entropy_and_finite_at_both_ends():
    losses = dqn.log_loss(floats(-0.5, -1, 0), floats(-0.25, 0, -1)).numpy()
    assert losses[0] == pytest.approx(-0.5 * math.log(0.25 * 0.75), abs=1e-5)
    assert np.isfinite(losses).all()
    assert float(dqn.log_loss(0.0, 0.5, ceiling=1)) == pytest.approx(losses[0], abs=1e-5)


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


def test_rewards_are_counted_in_usual_ones():
    scale = RewardScale()
    seen = [scale(floats(*rewards)).tolist() for rewards in ([0, 0], [0, -4], [8, 2], [4000, 40])]
    assert seen == [[0, 0], [0, -1], [2, 0.5], [100, 1]]


def test_log_probabilities_match_hand_computed_values():
    def both(space, outputs, masks, actions):
        pair = actor_critic.log_probability(Actions.of(space), outputs, masks, tf.constant(actions))
        return np.ravel(pair)

    logits = floats([0, math.log(3)], [0, 1000])
    found = both(spaces.Discrete(2), logits, True, [1, 0])
    assert found == pytest.approx([math.log(0.75), -1000, 0.5623, 0], abs=1e-4)
    logits, masks = floats([0, math.log(3), 0, 9, 0]), [[True, True, True, False, True]]
    found = both(spaces.MultiDiscrete([2, 3]), logits, masks, [[1, 2]])
    assert found == pytest.approx([math.log(0.75 * 0.5), 0.5623 + math.log(2)], abs=1e-4)
    found = both(spaces.Box(-1, 1, (1,)), floats([1, math.log(2)]), True, [[3.0]])
    assert found == pytest.approx([-2.1121, 2.1121], abs=1e-4)


def test_the_clipped_loss_matches_hand_computed_values():
    log_ratios = np.log(floats(1.5, 1.5, 0.5, 0.5))
    loss = ppo.clipped_loss(log_ratios, floats(0, 0, 0, 0), floats(1, -1, 1, -1), 0.2)
    assert float(loss) == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8) / 4, abs=1e-6)


def test_classic_reinforce_learns_from_standardised_returns():
    agent = learner(env="CartPole-v1", algo="reinforce", preset="classic")
    assert [tuple(w.shape) for w in agent.actor.weights] == [(4, 10), (10,), (10, 2), (2,)]
    assert agent.critic is None
    before = agent.actor.get_weights()[-1]
    for _ in range(3):
        action = agent.choose_action(np.ones(4))
        assert spaces.Discrete(2).contains(action)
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
def test_a_delayed_reward_is_preferred_to_a_small_one_at_once(algo):
    trained = flappy.train(env="Promise-v0", algo=algo, steps=16_000, eval_every=10**6)
    assert flappy.load(trained.best)([[0, 0, 0], [1, 0, 0]]).tolist() == [0, 1]


def test_without_a_future_it_is_not_and_the_run_says_so(capsys):
    assert flappy.train(env="Promise-v0", gamma=0, steps=8000).evaluation.mean == pytest.approx(0.2)
    assert "no better than random play" in capsys.readouterr().err


@pytest.mark.parametrize("algo", ALGOS)
def test_rewards_of_zero_leave_the_weights_finite(algo):
    trained = flappy.train(**TINY_BY_ALGO[algo] | {"env": "Unpaid-v0"}, steps=300)
    assert newest(trained).finite
    assert newest(trained).arrays["optimizer"][0] > 0


def test_dqn_bootstraps_through_time_limits():
    given = {"env": "Endless-v0", "algo": "dqn", "gamma": 0.8, "average_rate": 1, "target_rate": 1}
    policy = flappy.load(flappy.train(**given, action_gap=0, steps=20_000, eval_every=10**6).best)
    assert policy.outputs(floats([1], [-1])) == pytest.approx(5, abs=0.3)  # 1 / (1 - 0.8)


@pytest.mark.parametrize("algo", ["reinforce", "ppo"])
def test_policy_gradients_bootstrap_time_limits_and_skip_reset_steps(algo):
    agent = learner(env="Endless-v0", algo=algo, games=1, gamma=0.5)
    agent.batch.one_episode = False
    kernel, bias = agent.critic.weights[-2:]
    kernel.assign(0 * kernel)
    bias.assign(floats(8))
    for _ in range(7):
        agent.play_frame(counts=~agent.batch.resetting)
    assert agent.take_experience(lam=1).returns == pytest.approx([2.75, 3.5, 5] * 2)


def test_a_short_run_learns_to_swim_from_pixels():
    trained = flappy.train(steps=500_000, seed=1, eval_every=10**7, eval_episodes=1)
    assert flappy.evaluate(trained.best, episodes=64, max_score=20)["mean"] > 10


@pytest.mark.parametrize("given", [{"env": "flappy-state"}, *({"level": name} for name in LEVELS)])
def test_the_shipped_models_still_score(given):
    report = flappy.evaluate(**given, episodes=16, max_score=10)
    assert Path(report["model"]).parent == PRETRAINED
    assert report["mean"] > 8


@pytest.mark.parametrize("level", ["threshold", "spores"])
def test_the_loaded_policy_plays_the_gymnasium_environment_as_eval_does(level):
    policy = flappy.load(level=level)
    env = gymnasium.make("flappy/Pixels-v0", max_score=4, level=level)
    (observation, info), over = env.reset(seed=0), False
    while not over:
        observation, _, crashed, capped, info = env.step(policy(observation[None])[0])
        over = crashed or capped
    report = flappy.evaluate(level=level, episodes=1, max_score=4)
    assert (info["score"], info["points"]) == (4, report.get("pickups", 0))
    with pytest.raises(flappy.FlappyError, match="batch"):
        policy(observation)
