"""Older checkpoints, restated in today's format. They act as they did, and train on."""

from typing import Any

import numpy as np

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.inputs import checked_value
from flappy.tasks.observations import MAX_FEATURES

Table = dict[str, Any]
Arrays = dict[str, list[Array]]


def from_1(
    settings: Table, spaces: Table, progress: Table, arrays: Arrays
) -> tuple[Table, Table, Table, Arrays]:
    """Format 1 had two nets of each kind, by `net_version`, and read only our game as pictures."""
    features = checked_value("features", spaces["features"], int, (0, MAX_FEATURES))
    game, dqn = settings["env"] in ("flappy", "flappy-state"), settings["algo"] == "dqn"
    settings = dict(settings)
    if not settings.pop("net_version"):
        network = "classic"
    else:
        network = "compact" if not features else "waves" if dqn else "mlp"
    size = None if features else (80, 80 if network == "classic" else 10)
    settings |= {"network": network, "standardise": network == "mlp"}
    settings |= {"history": 1 if features else 4}
    settings |= dict(zip(("frame_height", "frame_width"), size or (0, 0), strict=True))
    settings |= {"level": "threshold", "camera": "mask"} if game else {}
    settings |= {"action_gap": 0.0, "ceiling": 0.0, "hold": 1, "cut_returns": False} if dqn else {}
    # It ignored a final rate above the first.
    settings["final_learning_rate"] = min(
        settings["final_learning_rate"], settings["learning_rate"]
    )

    arrays = {group: list(members) for group, members in arrays.items()}
    if network == "mlp":  # it kept a variance where there is now a deviation
        for group in arrays.keys() & {"policy", "critic"}:
            arrays[group][1] = np.sqrt(arrays[group][1] + 1e-6)

    box = {"kind": "Box", "shape": [features], "dtype": "float32", "low": -np.inf, "high": np.inf}
    mask = {"kind": "Box", "shape": [80, 80, 1], "dtype": "uint8", "low": 0, "high": 255}
    observations = {
        "space": box if features else mask,
        "size": size,
        "stacked": 0 if features else 4,
    }
    observations["history"] = settings["history"]
    new_spaces = {"observations": observations, "actions": _actions_from_1(spaces, dqn)}
    progress = progress | {"evaluation_due": False, "older_game": game, "reward_scale": 1.0}
    return settings, new_spaces, progress, arrays


def _actions_from_1(spaces: Table, joint: bool) -> Table:
    about: Table = {"joint": joint, "masked": False, "counts": [], "centre": [], "reach": []}
    count = spaces["actions"]
    if not spaces["continuous"]:
        space = {"kind": "Discrete", "shape": [], "dtype": "int64", "counts": count}
        return about | {"space": space | {"start": spaces["first_action"]}, "counts": [count]}
    low, high = np.array([spaces["low"], spaces["high"]], float)
    if len(low) != count:
        raise FlappyError("its action bounds do not fit its actions")
    space = {"kind": "Box", "shape": [count], "dtype": "float32", "low": low, "high": high}
    if np.isfinite([low, high]).all():
        return about | {"space": space, "centre": (low + high) / 2, "reach": (high - low) / 2}
    return about | {"space": space, "centre": [0] * count, "reach": [1] * count}
