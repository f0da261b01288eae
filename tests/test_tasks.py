"""Any Gymnasium environment as a task: its spaces, its quirks and its faults."""

import json
import sys
from functools import partial
from pathlib import Path

import cv2
import gymnasium
import numpy as np
import pytest
from conftest import batch_of
from gymnasium import spaces
from toys import MIXED, Coin, stripe

import flappy
from flappy.tasks import make_task
from flappy.tasks.actions import Actions
from flappy.tasks.descriptions import described, rebuilt
from flappy.tasks.observations import Observations, stack

HUGE = float(np.finfo(np.float32).max)
ACTION_SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[1, -2], [0, 7]]),
    spaces.MultiBinary([2, 2]),
    spaces.Box(0, 4, (2,), np.int64),
    spaces.Box(0, 1, (2,), bool),
    spaces.Box(0, 255, (1, 2), np.uint8),
    spaces.Box(-np.inf, np.inf, (2,), np.int32),
    spaces.Box(-2, 2, ()),
    spaces.Box(0.1, 0.3, (2, 3), np.float64),
    spaces.Box(-HUGE, HUGE, (1,)),
    spaces.Box(np.float32([100, -np.inf, 7]), np.float32([200, np.inf, np.inf])),
]


@pytest.mark.parametrize("space", ACTION_SPACES, ids=str)
def test_no_output_gives_an_action_outside_the_space(space):
    actions, random = Actions.of(space), np.random.default_rng(0)
    outputs = random.normal(size=(200, actions.outputs)) * 10.0 ** random.integers(-2, 30, (200, 1))
    assert all(map(space.contains, actions.for_environment(actions.best(outputs))))
    assert Actions.from_dict(json.loads(json.dumps(actions.as_dict()))) == actions


def test_outputs_span_bounds_and_stay_near_zero_without_them():
    outputs = np.float32([[-1, -1, -1], [0, 0, 0], [0.5, 3, 3]])
    assert Actions.of(ACTION_SPACES[-1]).for_environment(outputs).tolist() == [
        [100, -1, 7],
        [150, 0, 8],
        [175, 3, 11],
    ]
    assert Actions.of(ACTION_SPACES[-2]).for_environment(outputs[:, :1])[:, 0].tolist() == [
        -1,
        0,
        0.5,
    ]


def test_joint_actions_and_their_masks_cover_every_combination():
    actions = Actions.of(spaces.MultiDiscrete([2, 3], start=[1, 0]), joint=True)
    combinations = actions.for_environment(np.arange(6)).tolist()
    assert combinations == [[1, 0], [1, 1], [1, 2], [2, 0], [2, 1], [2, 2]]
    assert actions.open_options(np.array([[0, 1, 1, 0, 1]])).tolist() == [[0, 0, 0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("shape", "dtype", "frame"),
    [
        ((84, 84, 3), np.uint8, (48, 48, 3)),
        ((3, 210, 160), np.float32, (48, 40, 3)),
        ((100, 100), bool, (48, 48, 1)),
        ((10, 10, 10), bool, (10, 10, 10)),
        ((7, 7, 3), np.uint8, (7, 7, 3)),
        ((4, 96, 96, 3), np.uint8, (48, 48, 12)),
        ((4, 17), np.float32, (68,)),
    ],
)
def test_pictures_are_recognised_and_shrunk(shape, dtype, frame):
    seen = Observations.of(spaces.Box(0, 1, shape, dtype), history=2)
    frames = seen.frames([np.ones((5, *shape), dtype)])
    assert frames.shape == (5, *frame) == (5, *seen.frame_shape)
    assert frames == pytest.approx(255 if frames.dtype == np.uint8 else 1, abs=1e-5)


def test_a_batch_is_shrunk_as_each_picture_alone_would_be():
    pictures = np.random.default_rng(0).integers(256, size=(9, 3, 100, 70), dtype=np.uint8)
    frames = Observations.of(spaces.Box(0, 255, (3, 100, 70), np.uint8), 1).frames([pictures])
    alone = [
        cv2.resize(p.transpose(1, 2, 0), (32, 48), interpolation=cv2.INTER_AREA) for p in pictures
    ]
    assert np.abs(frames.astype(int) - alone).max() <= 1


def test_a_stack_has_each_channels_frames_together_oldest_first():
    frames = list(np.random.default_rng(0).integers(256, size=(4, 2, 5, 6, 3), dtype=np.uint8))
    assert (stack(frames) == np.stack(frames, axis=-1).reshape(2, 5, 6, 12)).all()


def test_nested_observations_are_flattened_as_gymnasium_does():
    inner = spaces.Tuple((spaces.Discrete(3, start=7), spaces.MultiDiscrete([2, 3])))
    space = spaces.Dict(z=spaces.Box(0, 1, (2, 2)), a=inner, m=spaces.MultiBinary([2]), seed=0)
    sample = space.sample()
    batch = batch_of(env=partial(Coin, sees=space, show=lambda *_: sample))
    assert batch.states[0].tolist() == spaces.flatten(space, sample).tolist()
    assert rebuilt(json.loads(json.dumps(described(space)))) == space


def best_of(steps, algo, **arguments):
    env = partial(Coin, length=4, **arguments)
    trained = flappy.train(env=env, algo=algo, steps=steps, games=16, eval_every=10**6)
    return flappy.evaluate(trained.best, env=env, episodes=32)["mean"] / 4


BALANCE = {
    "sees": spaces.Box(0, 1e5, (2,)),
    "show": lambda coin, random: np.float32([1e-6 * coin, 1e5 * random.random()]),
}
PAIR = {"does": spaces.MultiDiscrete([2, 3]), "judge": lambda a, coin: a[0] == coin and a[1] == 2}
WHOLE = {"does": spaces.Box(0, 4, (1,), np.int64), "judge": lambda a, coin: a[0] == 1 + 2 * coin}
BUTTONS = {"does": spaces.MultiBinary(2), "judge": lambda a, coin: a[0] == coin and a[1]}


@pytest.mark.parametrize(
    ("algo", "steps", "quirks"),
    [
        ("dqn", 12_000, BALANCE | PAIR | {"pay": 1e-4}),
        ("dqn", 12_000, stripe((84, 84, 3), np.uint8, 1, 255) | WHOLE | {"pay": 1e6}),
        ("ppo", 12_000, BALANCE | WHOLE | {"pay": 1e-9}),
        ("ppo", 14_000, MIXED | {"pay": np.array([1.0])}),
        ("ppo", 6_000, stripe((60, 20), bool, 0) | PAIR),
        ("reinforce", 4_000, BALANCE | BUTTONS | {"pay": 1e9}),
        ("reinforce", 3_000, stripe((3, 12, 12), np.float64, 2, 1e-3)),
    ],
)
def test_quirks_of_every_kind_are_learned(algo, steps, quirks):
    assert best_of(steps, algo, **quirks) == pytest.approx(np.sum(quirks.get("pay", 1)), rel=0.02)


def test_a_continuous_action_is_learned_in_its_own_units_beside_an_unbounded_one():
    space = spaces.Box(np.float32([100, -np.inf]), np.float32([200, np.inf]))
    aim = {"does": space, "judge": lambda a, coin: -abs(float(a[0]) - 125 - 50 * coin)}
    assert best_of(16_000, "ppo", **aim) > -4


def test_an_unbounded_action_stays_learned_however_long_it_trains():
    aim = {"does": spaces.Box(-HUGE, HUGE, (1,)), "judge": lambda a, coin: -abs(float(a[0]) - coin)}
    trained = flappy.train(env=partial(Coin, **aim), games=16, total_steps=50_000)
    assert trained.evaluation.mean > -0.05


@pytest.mark.parametrize("algo", ["dqn", "ppo", "reinforce"])
def test_masks_are_honoured_in_training_and_after(algo):
    trained = flappy.train(env="Chores-v0", algo=algo, steps=5000, games=16, eval_every=10**6)
    assert trained.evaluation.mean == 1
    policy = flappy.load(trained.best)
    assert policy([0, 0], action_mask=[[1, 1, 1], [0, 1, 0]]).tolist() == [2, 1]
    with pytest.raises(flappy.FlappyError, match="action_mask"):
        policy([0])


def test_a_task_that_needs_dice_is_told_to_sample(command):
    Path("dice.py").write_text(
        "import numpy as np, toys\n"
        "class Dice(toys.Coin):\n"
        "    def __init__(self): super().__init__(10, show=lambda *_: np.float32([0]))\n"
        "    def step(self, action):\n"
        "        self.judge = lambda a, _, b=getattr(self, 'last', 0): self.steps and a != b\n"
        "        self.last = action\n"
        "        return super().step(action)\n"
    )
    assert "eval --sample" in command("train", "--env", "dice:Dice", "--steps", 4000)[2]
    greedy, sampled = (flappy.evaluate(env="dice:Dice", sample=s)["mean"] for s in (False, True))
    assert (greedy, sampled) == (0, pytest.approx(4.5, abs=0.4))


FAULTS = {
    "five values": "def step(self, a): return (*super().step(a)[:3], {})",
    "two values": "def reset(self, **k): return super().reset(**k)[0]",
    "add --env-kwargs prize=VALUE": "def __init__(self, prize): pass",
    "an observation that is NaN": "def toss(self): return super().toss() * float('nan')",
    "must be one number": "def step(self, a): return self.toss(), [1, 2], False, False, {}",
    "is not in Box": "def toss(self): return [1, 2]",
    "ZeroDivisionError: division by zero (faulty.py, line 3)": "def step(self, a): 1 / 0",
    "has fractions": "def __init__(s): super().__init__(1, 1, 0, BYTES, lambda *_: EYE / 2)",
    "has the value 9": "def __init__(s): super().__init__(1, 1, 0, BYTES, lambda *_: EYE * 9)",
    "Text": "def __init__(self): super().__init__(sees=gymnasium.spaces.Text(3))",
    "Dict actions": "def __init__(self): super().__init__(does=gymnasium.spaces.Dict())",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_an_environments_fault_gets_one_line(cause, refused):
    Path("faulty.py").write_text(
        f"import gymnasium, toys\nclass Faulty(toys.Coin):\n    {FAULTS[cause]}\n"
        "import numpy; EYE, BYTES = numpy.eye(8), gymnasium.spaces.Box(0, 1, (8, 8), 'uint8')\n"
        "gymnasium.registry.pop('Faulty-v0', None)\n"
        "gymnasium.register('Faulty-v0', Faulty, max_episode_steps=9)"
    )
    assert cause in refused("train", "--env", "faulty:Faulty-v0", "--games", 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--env", "CartPol-v1"], "CartPole"),
        (["--env", "not an id!"], "not an id!"),
        (["--env", "LunarLander-v3"], "box2d"),
        (["--env", "nowhere:Maze-v0"], "cannot import nowhere"),
        (["--env", "Coin-v0", "--env-kwargs", "lenght=3"], "lenght"),
        (["--env", "Pendulum-v1", "--algo", "dqn"], "discrete"),
    ],
)
def test_environments_that_cannot_be_learned_get_one_line(refused, words, cause):
    assert cause in refused("train", *words)


def test_arguments_are_remembered_and_every_environment_is_closed(command):
    before = Coin.open_count
    words = "--env", "Coin-v0", "--steps", 100
    assert command("train", *words, "--env-kwargs", "length=3", "pay=0", "wage=0.001")[0] == 0
    assert "a mean return of 0.003 " in command("train", *words)[1]
    assert flappy.evaluate(env="Coin-v0")["mean"] == pytest.approx(0.003)
    assert flappy.evaluate(env="Coin-v0", env_kwargs={"length": 5})["mean"] == pytest.approx(0.005)
    assert flappy.evaluate(run="Coin-v0-ppo", env="Endless-v0")["mean"] == 3
    assert Coin.open_count == before


def test_an_environment_with_no_time_limit_is_given_one(command):
    _, out, _ = command("eval", "--env", "Unlimited-v0", "--pilot", "random", "--episodes", 1)
    assert "10,000.0" in out


def test_a_native_vector_environment_needs_no_time_limit_and_no_single_form():
    from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

    gymnasium.register("Poles-v0", vector_entry_point=lambda num_envs: CartPoleVectorEnv(num_envs))
    assert flappy.train(env="Poles-v0", steps=1, eval_episodes=2).step == 2048


def test_finished_games_are_not_stepped_until_the_next_reset():
    batch = batch_of(2, env="Endless-v0")
    batch.one_episode = True
    short, long = (env.unwrapped for env in batch.envs.copies.envs.values())
    short.length = 1
    for _ in range(2):
        while batch.playing.any():
            batch.step(np.zeros(2, int))
        assert (batch.first_scores.tolist(), short.steps, long.steps) == ([1, 3], 1, 3)
        batch.reset()


@pytest.mark.parametrize(
    ("env", "module", "state"),
    [("ALE/Pong-v5", "ale_py", (48, 48, 4)), ("MinAtar/Breakout-v1", "minatar", (10, 10))],
)
def test_other_peoples_games_need_only_their_extra(env, module, state, refused, monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, module, None)
        assert "pip install" in refused("train", "--env", env)
    pytest.importorskip(module)
    with batch_of(2, env=env) as batch:
        batch.step(np.zeros(2, int))
        assert batch.states.shape[1 : 1 + len(state)] == state


def test_only_the_evaluations_during_training_cut_an_atari_game_short():
    task = make_task({"env": "ALE/Pong-v5"})
    played = task, task.for_scoring(), task.for_testing(None)
    assert [each.longest_episode() for each in played] == [27_000, 2000, 27_000]
