import numpy as np
import pytest
from conftest import batch_of

import flappy
from flappy.agent import GameMemory, Memory, convert
from flappy.recipe import resolve


def numbered_memory(seed, rows, games=3, capacity=90):
    """Each frame is (game, episode, age), and each reward is the age it was earned at, plus 1."""
    random = np.random.default_rng(seed)
    memory = Memory(capacity, (3,), games, np.float32)
    episode, age, over = np.zeros(games, int), np.zeros(games, int), np.zeros(games, bool)
    endings, written = {}, {}
    for row in range(rows):
        frames = np.stack([np.arange(games), episode, age], axis=1)
        died, cut = (~over & (random.random(games) < 0.1) for _ in range(2))
        memory.memory_append(frames, age % 2, age + 1.0, died, cut)
        written |= {tuple(frame): row for frame in frames}
        for game in np.flatnonzero(died | cut):
            endings[game, episode[game]] = age[game] + 1, died[game]
        episode, age, over = episode + over, np.where(over, 0, age + 1), died | cut
    return memory, endings, written


@pytest.mark.parametrize("n_step", [1, 3, 5])
@pytest.mark.parametrize("rows", [12, 30, 31, 100])
@pytest.mark.parametrize("seed", range(3))
def test_stacks_and_sums_never_cross_an_ending_or_the_write_cursor(seed, rows, n_step):
    memory, endings, written = numbered_memory(seed, rows)
    numbers = memory.sample(300, n_step, np.random.default_rng(seed), death_focus=0.3)
    for state, action, reward, discount, after in zip(
        *memory.transitions(numbers, n_step, 0.5)[:5], strict=True
    ):
        state, after = (stack.reshape(3, 4).T.astype(int) for stack in (state, after))
        game, episode, age = state[-1]
        last_age, died = endings.get((game, episode), (np.inf, False))
        steps = int(min(n_step, last_age - age))
        assert steps >= 1
        for stack, newest in ((state, age), (after, age + steps)):
            assert stack.tolist() == [[game, episode, max(newest - k, 0)] for k in (3, 2, 1, 0)]
        assert written[tuple(state[0])] >= rows - 30
        assert action == age % 2
        assert reward == sum(0.5**k * (age + k + 1) for k in range(steps))
        assert discount == (0 if died and age + steps == last_age else 0.5**steps)


@pytest.mark.parametrize(
    ("cut", "hindsight", "rewards", "discounts"),
    [
        (False, 0, [0, 0, 0, 0, -0.5, -1], [0.25] * 4 + [0, 0]),
        (True, 0, [0, 0, 0, 0, -0.5, -1], [0.5] + [0.25] * 3 + [0, 0]),
        (False, 4, [0, 0, -0.125, -0.25, -0.5, -1], [0.25] * 2 + [0] * 4),
        (False, 9, [0, -0.0625, -0.125, -0.25, -0.5, -1], [0.25] + [0] * 5),
    ],
)
def test_hindsight_reaches_a_death_but_not_past_a_random_action(cut, hindsight, rewards, discounts):
    memory = Memory(100, (1,), dtype=np.float32, history=1)
    for frame in range(20):
        died = np.array([frame == 5])
        memory.memory_append(np.array([[frame]]), 0, -1.0 * died, died, strayed=frame == 1)
    found = memory.transitions(np.arange(6), 2, 0.5, cut, hindsight)
    assert (found.rewards.tolist(), found.discounts.tolist()) == (rewards, discounts)


def test_death_focus_draws_from_the_frames_before_a_death():
    memory = Memory(1000, (1,), dtype=np.float32, history=1)
    for number in range(1000):
        memory.memory_append(np.array([[number]]), [0], [0], np.array([number == 500]))
    numbers = memory.sample(1000, 1, np.random.default_rng(0), death_focus=0.5)
    assert 500 <= ((numbers > 460) & (numbers <= 500)).sum() <= 540


def test_a_sample_outlasts_the_frames_that_were_to_spare():
    memory = numbered_memory(0, rows=100)[0]
    numbers = memory.sample(500, 2, np.random.default_rng(0), death_focus=0.3, spare=15)
    before = memory.transitions(numbers, 2, 0.5)
    for _ in range(5):
        memory.memory_append(np.full((3, 3), -1), 0, 0, np.zeros(3, bool))
    assert all(map(np.array_equal, before, memory.transitions(numbers, 2, 0.5)))


def test_cut_episodes_are_not_joined_to_what_follows():
    memory = Memory(100, (1,), dtype=np.float32, history=2)
    for number in range(10):
        if number == 5:
            memory.cut_episodes()
        memory.memory_append(np.array([[number]]), 0, 1, np.array([False]))
    assert 4 not in memory.sample(200, 1, np.random.default_rng(0))
    assert memory.states(np.array([5])).tolist() == [[5, 5]]
    assert memory.transitions(np.array([2]), 3, 0.5).discounts.tolist() == [0.25]


class AlwaysWaits:
    syncs = 0

    def __init__(self, settings):
        self.settings = settings

    def q_values(self, states):
        return np.tile([1.0, 0.0], (len(states), 1))

    def act(self, batch):
        return np.zeros(batch.games, int), False

    def paid(self, rewards):
        return rewards

    def targets(self, transitions):
        return transitions.rewards

    def sync(self):
        self.syncs += 1


def game_memory(**given):
    given = {"games": 8, "warmup": 1, "replay": 20_000, "batch": 16, "hindsight": 0} | given
    waits = AlwaysWaits(resolve(given).learning)
    return GameMemory(batch_of(**given), waits, np.random.default_rng(0))


def test_what_is_remembered_is_what_was_seen():
    memory, seen = game_memory(horizon=1), []
    for _ in range(60):
        seen.append(memory.batch.states)
        memory.play()
    assert (memory.states(np.arange(480)) == np.concatenate(seen)).all()


def test_the_default_runs_frames_are_convert_averaged_in_strips():
    batch = batch_of(games=1)
    for frame in range(40):
        batch.step(np.array([frame % 17 == 3]))
    strips = convert(batch.envs.game.draw()).reshape(80, 10, 8).mean(axis=2)
    assert (batch.states[0, ..., -1] == strips.round()).all()


def test_next_data_yields_batches_for_fit_and_syncs_once_a_round():
    memory = game_memory(updates=3, horizon=8)
    memory.play()
    batches = memory.next_data()
    for _ in range(6):
        (states, actions), targets = next(batches)
    batches.close()
    assert (states.shape, actions.shape, targets.shape) == ((16, 80, 10, 4), (16, 2), (16, 1))
    assert (actions.sum(axis=1) == 1).all()
    assert (memory.learner.syncs, len(memory)) == (2, 3 * 64)


def test_show_plays_without_learning(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    memory = game_memory(max_score=3)
    assert memory.show() == 0
    memory.learner.q_values = flappy.load().outputs
    assert memory.show(render_mode=None) == 3
    assert (len(memory), memory.learner.syncs) == (0, 0)
