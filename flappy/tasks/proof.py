"""An agent's gates per death, computed over every course (see `flappy.game.exact`)."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.game import Game, exact
from flappy.game.pilot import Situation, pilot
from flappy.tasks.observations import stack
from flappy.tasks.task import Candidate, Chooser

if TYPE_CHECKING:
    from flappy.tasks.gloamdeep import GloamdeepTask

# Batch size, XLA and export each round sums differently. Both actions are followed wherever the
# preferences are this close, so a proof holds however such a tie falls.
TOLERANCE = 1e-4
_STEADY_BATCH = 512


def analysis(
    task: "GloamdeepTask", policy: Chooser | None, progress: exact.Progress | None = None
) -> exact.Analysis:
    """Of `policy`, or with None of the perfect pilot."""
    gap = task.settings.gap
    if policy is None:

        def safe(situations: Array) -> Array:
            return np.asarray(pilot(gap).safe_actions(Situation(*situations[:, -1].T)) * [2, 1])

        return exact.analyse(lambda game: np.transpose(Situation.of(game)), 1, safe, gap, progress)
    return exact.analyse(*_agent(task, policy), gap, progress, tolerance=TOLERANCE)


def immortal(task: "GloamdeepTask", candidate: Candidate) -> bool | None:
    agent, gap = _agent(task, candidate.policy), task.settings.gap
    return exact.proved_immortal(*agent, gap, lambda *_: candidate.heed(), tolerance=TOLERANCE)


def _agent(task: "GloamdeepTask", policy: Chooser) -> tuple[exact.Observe, int, exact.Preferences]:
    seen = policy.spaces.observations

    def observe(game: Game) -> Array:
        return np.asarray(task.observer(game, seen)())

    def preferences(frames: Array) -> Array:
        states = stack(list(frames.swapaxes(0, 1)))
        whole = len(states) // _STEADY_BATCH * _STEADY_BATCH
        parts = [
            policy.steady_outputs(states[i:][:_STEADY_BATCH])
            for i in range(0, whole, _STEADY_BATCH)
        ]
        rest = [policy.outputs(states[whole:])] if whole < len(states) else []
        found = policy.preferences(np.concatenate(parts + rest))
        alone = policy.preferences(policy.outputs(states[:1]))
        if abs(np.diff(alone - found[:1]).item()) > TOLERANCE:
            raise FlappyError("this net's outputs depend too much on the batch size for a proof")
        return found

    return observe, seen.history, preferences


def as_dict(found: exact.Analysis) -> dict[str, Any]:
    finite = found.gates_per_death is not None and math.isfinite(found.gates_per_death)
    return {
        "exact_pipes_per_death": found.gates_per_death if finite else None,
        "immortal": found.immortal,
        "states": found.states,
        "closest_call": found.closest_call,
        "fatal_course": found.fatal_course,
    }


def verdict(found: exact.Analysis) -> str:
    states = f"{found.states:,} states"
    if found.immortal:
        return f"it is immortal: none of the {states} that it can reach, on any course, is fatal"
    if not found.fatal_course:
        return f"it dies in none of its {states}, unless rounding tips a near-tie the wrong way"
    if (rate := as_dict(found)["exact_pipes_per_death"]) is None:
        outcome = f"it dies early with a chance of {found.death_chance:.3g}, and otherwise never"
    else:
        outcome = f"exactly {rate:,.1f} gates per death"
    course = ",".join(map(str, found.fatal_course))
    return f"{outcome} ({states})\nto see its shortest life, give display --course {course}"
