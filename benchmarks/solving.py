"""Training seconds until CartPole is solved, measured the same way for us and for a peer."""

import json
import sys
import time

from benchmarks.harness import TEST_SEED, Figures, process_age
from flappy.arena import Arena, Array, Player
from flappy.runs.evaluation import evaluate
from flappy.settings import resolve

SOLVED = 475
FOR_CARTPOLE = {"gamma": 0.99, "epochs": 2, "entropy": 0, "learning_rate": 3e-3}


class Stopwatch:
    """Starts when made. After every update it stops, to score the greedy policy."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._start_up = process_age()
        self._zero = time.perf_counter()
        self.figures: Figures = {"training_seconds": None}

    def unsolved(self, frames: int) -> bool:
        paused = time.perf_counter()
        if evaluate(self._player, resolve({"env": "CartPole-v1"}), 100, 1, TEST_SEED).mean < SOLVED:
            self._zero += time.perf_counter() - paused
            return True
        times = {"training_seconds": paused - self._zero, "start_up_seconds": self._start_up}
        self.figures = {name: round(value, 2) for name, value in times.items()} | {"frames": frames}
        return False


class _Coach:
    def __init__(self, watch: Stopwatch, limit: int) -> None:
        self._watch, self._limit, self._frames = watch, limit, 0

    def interrupted(self) -> bool:
        return False

    def round_done(self, frames: int, loss: float | None) -> bool:
        self._frames += frames
        return self._watch.unsolved(self._frames) and self._frames < self._limit

    def first_returns(self, returns: Array) -> None:
        """Nothing is plotted here."""


def _ours(seed: int) -> Figures:
    from flappy.learn.algorithms import build

    settings = resolve({"env": "CartPole-v1", "algo": "ppo", "seed": seed} | FOR_CARTPOLE)
    learner = build(settings, Arena(settings, settings.games, seed))
    watch = Stopwatch(learner.policy.play)
    learner.train(_Coach(watch, settings.total_steps))
    return watch.figures


if __name__ == "__main__":
    print(json.dumps(_ours(int(sys.argv[1]))))
