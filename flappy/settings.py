"""How a setting is declared and checked, and the settings that every run has.

A task and an algorithm each add a dataclass of their own. The command line, TOML files,
`flappy.train` and checkpoints all pass through `Settings.checked`.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from flappy.inputs import checked_keywords, checked_value, option
from flappy.references import Reference

LONG = 10**12  # more frames than any run will play


@dataclass(frozen=True)
class Rule:
    default: Any
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    # What a change would spoil: the weights, the comparison of a run's checkpoints, or only the
    # replay and games that are kept for resuming.
    binds: Literal["weights", "run", "state", ""] = ""
    code: bool = False  # it may name the user's code

    @property
    def fixed(self) -> bool:
        return self.binds in ("weights", "run")

    def checked(self, name: str, value: Any, vouched: bool) -> Any:
        if isinstance(self.default, dict):
            return checked_keywords(option(name), value)
        if self.code and not isinstance(value, int | float | list | dict | None):
            reference = Reference.to(value)
            if ":" in reference:
                return reference if vouched else str(value)
        return checked_value(option(name), value, type(self.default), self.limits, self.choices)


def setting(default: Any, help: str, limits: tuple[float, float] | None = None, **more: Any) -> Any:
    """A field of a `Settings` class. `more` are the other fields of `Rule`."""
    metadata = {"rule": Rule(default, help, limits, **more)}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {
            field.name: field.metadata.get("rule") or Rule(field.default, "")
            for field in dataclasses.fields(cls)
        }

    @classmethod
    def checked(cls, values: Mapping[str, Any], vouched: bool = False) -> dict[str, Any]:
        """Those of `values` that are this class's, each of the right type and within its limits.

        Only the user can vouch for a name of code, and so allow it to be imported.
        """
        return {
            name: rule.checked(name, values[name], vouched or isinstance(values[name], Reference))
            for name, rule in cls.rules().items()
            if name in values
        }

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        return cls(**cls.checked(values))

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.rules()}

    def without_effect(self) -> dict[str, str]:
        """The settings that the others make pointless, and why. Giving one is refused."""
        return {}


@dataclass(frozen=True)
class RunSettings(Settings):
    # fmt: off
    env: str = setting(
        "flappy", "flappy (pixels), flappy-state, a Gymnasium id, module:id or module:function",
        binds="run", code=True)
    algo: str = setting(
        "dqn", "the algorithm, or module:Class (default: dqn for Gloamdeep and pictures, else ppo)",
        choices=("dqn", "reinforce", "ppo"), binds="weights", code=True)
    preset: str = setting(
        "default", "a named set of defaults", choices=("default", "classic"), binds="weights")
    seed: int = setting(0, "seeds weights, games and exploration", (0, 2**32 - 1), binds="run")

    network: str = setting(
        "mlp", "the network, or module:function",
        choices=("general", "compact", "classic", "mlp", "rectified", "waves"),
        binds="weights", code=True)
    width: int = setting(64, "units in its hidden layers", (1, 1024), binds="weights")
    standardise: bool = setting(
        True, "centre and scale observations by those seen in training", binds="weights")
    history: int = setting(
        0, "frames in a state (0: 4 grey pictures, 2 of more channels, or 1 vector)", (0, 16),
        binds="weights")
    frame_height: int = setting(
        0, "rows that a picture is shrunk to (0: at most 48)", (0, 512), binds="weights")
    frame_width: int = setting(0, "columns, likewise", (0, 512), binds="weights")

    total_steps: int = setting(200_000, "frames in a full run and in its schedules", (1, LONG))
    total_episodes: int = setting(0, "also end a full run after this many (0: never)", (0, LONG))
    games: int = setting(32, "games played at once", (1, 4096), binds="state")

    eval_every: int = setting(20_000, "frames between evaluations, once under way", (1, LONG))
    eval_episodes: int = setting(32, "episodes in each", (1, 10_000), binds="run")
    keep: int = setting(3, "newest checkpoints kept, besides the best", (2, 50))
    render_after: float = setting(
        -1e9, "running reward that must be passed before --render opens its window", (-1e9, 1e9))
    # fmt: on

    def without_effect(self) -> dict[str, str]:
        if self.network == "classic" or ":" in self.network:
            return {"width": f"the network {self.network} sets its own"}
        return {}


def linear(start: float, end: float, progress: float) -> float:
    """A schedule's value, `progress` of the way along it."""
    return end if progress >= 1 else start + (end - start) * progress
