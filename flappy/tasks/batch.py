"""Any task, as the learners see it: a batch of games with their states and scores."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from flappy.backend import Array
from flappy.tasks.observations import stack
from flappy.tasks.task import Spaces, State, Step, Task

Player = Callable[["Batch"], Array]  # gives an action for every game

_KEPT = ("resetting", "playing", "first_scores", "first_deaths", "scores", "masks", "_history")


class Outcome(NamedTuple):
    rewards: Array
    terminated: Array
    truncated: Array


class Batch:
    """`games` copies of a task's environment.

    When an episode ends, `states` holds its last state and `resetting` is set. The next step
    ignores that game's action and starts a new episode, so it is no transition to learn from.
    """

    def __init__(
        self, task: Task, spaces: Spaces, games: int, seed: int, draws: bool = False
    ) -> None:
        self.task = task
        self.spaces = spaces
        self.games = games
        self.finished: list[float] = []  # scores of ended episodes, for whoever logs them
        self.one_episode = False  # set when only each game's first episode after a reset matters
        self.envs = task.make(games, spaces, draws)
        try:
            self.reset(seed)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def frames(self) -> Array:
        """The newest frame of each state."""
        return self._history[-1]

    def reset(self, seed: int | None = None) -> None:
        first = self.envs.reset(seed)
        # An episode's first frame stands in for those before it.
        self._history = [first.frames] * self.spaces.observations.history
        self.playing = np.ones(self.games, bool)  # still in the first episode since the reset
        self.first_scores = np.zeros(self.games)  # the score of that episode
        self.first_deaths = np.zeros(self.games, bool)  # and whether it was terminated
        self.first_tallies: Counter[str] = Counter()  # and the task's own counts, over them all
        self._show(first)

    def step(self, actions: Array) -> Outcome:
        step = self.envs.step(actions, self.playing if self.one_episode else None)
        older = self._history[1:]
        if older and len(restarted := self.resetting.nonzero()[0]):
            older = [frames.copy() for frames in older]
            for frames in older:
                frames[restarted] = step.frames[restarted]
        self._history = [*older, step.frames]
        self._show(step)
        if self.resetting.any():
            if (first := self.resetting & self.playing).any():
                self.first_scores[first] = self.scores[first]
                self.first_deaths[first] = step.terminated[first]
                self.playing = self.playing & ~first
                for name, counts in self.envs.tallies().items():
                    self.first_tallies[name] += int(counts[first].sum())
            self.finished += self.scores[first if self.one_episode else self.resetting].tolist()
        return Outcome(step.rewards.astype(np.float32), step.terminated, step.truncated)

    def state(self) -> State:
        kept = {name: getattr(self, name) for name in _KEPT}
        return kept | {"finished": self.finished, "envs": self.envs.state()}

    def restore(self, state: State) -> bool:
        """Go back to the games in progress. If that cannot be done, they need a reset."""
        if not self.envs.restore(state["envs"]):
            return False
        for name in (*_KEPT, "finished"):
            setattr(self, name, state[name])
        self.states = stack(self._history)
        return True

    def close(self) -> None:
        self.envs.close()

    def _show(self, step: Step) -> None:
        self.states = stack(self._history)
        self.resetting = step.terminated | step.truncated
        self.scores, self.masks = step.scores, step.masks
