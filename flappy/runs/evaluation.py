"""Whole episodes, each played to its end or its cap."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from flappy.backend import Array
from flappy.tasks.batch import Batch, Player
from flappy.tasks.scores import Returns
from flappy.tasks.task import Spaces, Task

EPISODES = 256  # of `eval`, unless it says otherwise
GAMES_AT_ONCE = 512
# Far-apart ranges of seeds, so that no evaluation plays a course that a run trained on or chose
# its best checkpoint on. Users' seeds are below 2**32, and other environments get only 32 bits.
VALIDATION_SEED = 2**61 + 1_500_000_000
TRAINING_SEEDS = (2**62, 2**63)

Stepper = Callable[[Batch, Array, int], object]  # takes the step for a batch, and its first episode


def plain_step(batch: Batch, actions: Array, first_episode: int) -> None:
    batch.step(actions)


def evaluate(
    player: Player,
    task: Task,
    spaces: Spaces,
    episodes: int,
    seed: int,
    stepper: Stepper = plain_step,
) -> Returns:
    """Episode k is the first of seed `seed + k`, whoever the player is."""
    scores: list[float] = []
    deaths, tallies = 0, Counter[str]()
    for first in range(0, episodes, GAMES_AT_ONCE):
        with Batch(task, spaces, min(GAMES_AT_ONCE, episodes - first), seed + first) as batch:
            batch.one_episode = True
            while batch.playing.any():
                stepper(batch, player(batch), first)
        scores += batch.first_scores.astype(task.Scores.kind).tolist()
        deaths += int(batch.first_deaths.sum())
        tallies += batch.first_tallies
    return task.Scores(scores, deaths, {name: tallies[name] for name in batch.first_tallies})


def random_player(seed: int) -> Player:
    random = np.random.default_rng(seed)
    return lambda batch: batch.spaces.actions.uniform(batch.games, random, batch.masks)
