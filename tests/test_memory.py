import numpy as np
import pytest

import flappy
from flappy.agent import GameMemory, Memory
from flappy.arena import Arena
from flappy.settings import resolve


def numbered_memory(seed, rows, games=3, capacity=90):
    """Each frame is (game, episode, age), and each reward is the age it was earned at, plus 1."""
    random = np.random.default_rng(seed)
    memory = Memory(capacity, (4, 3), games, np.int64)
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
        *memory.transitions(numbers, n_step, 0.5), strict=True
    ):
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


def test_death_focus_draws_from_the_frames_before_a_death():
    memory = Memory(1000, (1, 1), dtype=np.int64)
    for number in range(1000):
        memory.memory_append(np.array([[number]]), [0], [0], np.array([number == 500]))
    numbers = memory.sample(1000, 1, np.random.default_rng(0), death_focus=0.5)
    assert 500 <= ((numbers > 460) & (numbers <= 500)).sum() <= 540


class AlwaysWaits:
    syncs = 0

    def q_values(self, states):
        return np.tile([1.0, 0.0], (len(states), 1))

    def targets(self, transitions):
        return transitions.rewards

    def sync(self):
        self.syncs += 1


def game_memory(**given):
    settings = resolve({"games": 8, "warmup": 1, "replay": 20_000, "batch": 16} | given)
    return GameMemory(Arena(settings, 8, seed=0), AlwaysWaits(), settings)


def test_what_is_remembered_is_what_was_seen():
    memory, seen = game_memory(horizon=1), []
    for _ in range(60):
        seen.append(memory.arena.states)
        memory.play()
    assert (memory.states(np.arange(480)) == np.concatenate(seen)).all()


def test_exploration_follows_epsilon_and_the_flap_odds():
    memory = game_memory(horizon=2000, epsilon=0.4, final_epsilon=0.4, random_flap=0.25)
    memory.play()
    assert memory.transitions(np.arange(15_000), 1, 1).actions.mean() == pytest.approx(
        0.1, abs=0.01
    )


def test_next_data_yields_batches_for_fit_and_syncs_once_a_round():
    memory = game_memory(updates=3, horizon=8)
    batches = memory.next_data()
    for _ in range(6):
        (states, actions), targets = next(batches)
    batches.close()
    assert (states.shape, actions.shape, targets.shape) == ((16, 4, 80, 10), (16, 2), (16, 1))
    assert (actions.sum(axis=1) == 1).all()
    assert memory.q.syncs == 2


def test_show_plays_without_learning():
    memory, policy = game_memory(max_score=3, epsilon=1), flappy.load()
    assert memory.show(render_mode=None) == 0
    memory.q.q_values = policy.outputs
    assert memory.show(render_mode=None) == 3
    assert (len(memory), memory.step, memory.q.syncs) == (0, 0, 0)
