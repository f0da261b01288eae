"""What to tell someone whose run has ended badly, or better than its evaluation shows."""

from collections.abc import Callable

from flappy.errors import number
from flappy.policy import Policy
from flappy.runs.evaluation import random_player
from flappy.tasks.batch import Player
from flappy.tasks.scores import Returns

EPISODES = 8


def advice(
    policy: Policy,
    greedy: Returns,
    running_reward: float | None,
    score: Callable[[Player, int], Returns],
) -> str | None:
    """`score` evaluates a player on some episodes."""
    if not policy.gives_q and running_reward is not None and running_reward > greedy.mean:
        sampled = score(policy.sampler(0), 4 * EPISODES)
        margin = 3 * (sampled.error + greedy.error) + 0.2 * abs(sampled.mean)
        if sampled.mean > greedy.mean + margin:
            return (
                f"drawing its actions it scores {number(sampled.mean)}, far above its greedy"
                f" {number(greedy.mean)}; score it with eval --sample"
            )
    chance = score(random_player(0), EPISODES)
    if greedy.mean > chance.mean + chance.error:
        return None
    ideas = "more --epsilon-steps" if policy.gives_q else "--algo dqn"
    return (
        f"it ends no better than random play ({number(greedy.mean)} against {number(chance.mean)});"
        f" try training longer, a lower --learning-rate, or {ideas} if rewards are rare"
    )
