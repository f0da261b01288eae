"""Every setting of a run: its meaning, its limits and its defaults.

The command line, TOML files, `flappy.train` and checkpoints all pass through `checked`.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flappy.errors import FlappyError, did_you_mean
from flappy.inputs import checked_value, option
from flappy.recipes import FLAPPY_ENVS, LONG, recipe_for

ALGORITHMS = ("dqn", "reinforce", "ppo")
_ALIASES = {"flappy/Pixels-v0": "flappy", "flappy/State-v0": "flappy-state"}
_DQN, _PPO, _PG = ("dqn",), ("ppo",), ("reinforce", "ppo")

PLAYING_OPTIONS = ("env", "algo", "preset", "seed", "gap")
EPISODES, MAX_SCORE = 256, 200  # of an evaluation, unless it says otherwise


@dataclass(frozen=True)
class Rule:
    help: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]
    algos: tuple[str, ...]
    fixed: bool  # a run cannot change it once it has begun


def _setting(
    default: Any,
    help: str,
    limits: tuple[float, float] | None = None,
    *,
    choices: tuple[str, ...] = (),
    algos: tuple[str, ...] = ALGORITHMS,
    fixed: bool = False,
) -> Any:
    rule = Rule(help, limits, choices, algos, fixed)
    return dataclasses.field(default=default, metadata={"rule": rule})


@dataclass(frozen=True)
class Settings:
    """The defaults here are those of DQN on pixels; recipes.py holds the differences."""

    # fmt: off
    env: str = _setting("flappy", "flappy (pixels), flappy-state, or a Gymnasium id", fixed=True)
    algo: str = _setting(
        "dqn", "the algorithm (default: dqn for Flappy, else ppo)", choices=ALGORITHMS, fixed=True)
    preset: str = _setting(
        "default", "a named set of defaults", choices=("default", "classic"), fixed=True)
    seed: int = _setting(0, "seeds weights, games and exploration", (0, 2**32 - 1), fixed=True)
    gap: int = _setting(100, "pixels between Flappy's pipes", (50, 200), fixed=True)

    total_steps: int = _setting(3_000_000, "frames in a full run and in its schedules", (1, LONG))
    total_episodes: int = _setting(0, "also end a full run after this many (0: never)", (0, LONG))
    games: int = _setting(256, "games played at once", (1, 4096))
    horizon: int = _setting(4, "frames each game plays per round", (1, 4096), algos=("dqn", "ppo"))
    max_score: int = _setting(1000, "pipes after which a training episode is cut short", (1, 10**9))
    reward: str = _setting(
        "crash", "game: the environment's own; crash: -1 on termination, else 0",
        choices=("game", "crash"), fixed=True)
    gamma: float = _setting(0.99, "discount per frame", (0, 1))
    learning_rate: float = _setting(5e-3, "Adam's step size at the start", (1e-9, 1))
    final_learning_rate: float = _setting(1e-4, "and at total-steps, if that is lower", (1e-9, 1))
    batch: int = _setting(256, "transitions per update", (1, 16_384), algos=("dqn", "ppo"))

    net_version: int = _setting(1, "0 is the classic net, 1 the compact one", (0, 1), fixed=True)
    width: int = _setting(64, "units in each hidden layer of net 1", (1, 1024), fixed=True)

    replay: int = _setting(500_000, "frames that replay memory holds", (100, LONG), algos=_DQN)
    warmup: int = _setting(15_000, "frames played before the first update", (1, LONG), algos=_DQN)
    updates: int = _setting(8, "updates per round", (1, 256), algos=_DQN)
    n_step: int = _setting(2, "rewards summed before bootstrapping", (1, 100), algos=_DQN)
    target_network: bool = _setting(True, "bootstrap from a slow copy of the net", algos=_DQN)
    target_rate: float = _setting(
        0.4, "how far that copy moves towards the net each round", (1e-6, 1), algos=_DQN)
    double: bool = _setting(False, "the net picks the next action, the copy values it", algos=_DQN)
    dueling: bool = _setting(True, "split Q into a value and advantages", algos=_DQN, fixed=True)
    loss: str = _setting(
        "log", "log: -Q is a chance of crashing, and needs reward crash",
        choices=("log", "squared"), algos=_DQN, fixed=True)
    death_focus: float = _setting(
        0.1, "share of each batch drawn from just before a termination", (0, 1), algos=_DQN)
    average_rate: float = _setting(
        0.02, "how far the evaluated copy moves towards the net each round", (1e-6, 1), algos=_DQN)
    epsilon: float = _setting(0.05, "chance of a random action at the start", (0, 1), algos=_DQN)
    final_epsilon: float = _setting(0.02, "and from epsilon-steps on", (0, 1), algos=_DQN)
    epsilon_steps: int = _setting(300_000, "frames that epsilon falls for", (1, LONG), algos=_DQN)
    random_flap: float = _setting(
        0.15, "chance that a random action in Flappy is a flap", (0, 1), algos=_DQN)

    baseline: bool = _setting(
        True, "subtract a learned value from the returns", algos=("reinforce",), fixed=True)
    epochs: int = _setting(
        4, "passes over each rollout (in reinforce, by the baseline only)", (1, 100), algos=_PG)
    entropy: float = _setting(0.0, "weight of a bonus for uncertainty", (0, 10), algos=_PG)
    gae_lambda: float = _setting(0.9, "0 trusts the critic, 1 rewards", (0, 1), algos=_PPO)
    clip: float = _setting(0.2, "how far a probability may change", (1e-3, 10), algos=_PPO)

    eval_every: int = _setting(400_000, "frames between evaluations, once under way", (1, LONG))
    eval_episodes: int = _setting(256, "episodes in each", (1, 10_000), fixed=True)
    eval_max_score: int = _setting(30, "pipes at which they are capped", (1, 10**6), fixed=True)
    keep: int = _setting(3, "newest checkpoints kept, besides the best", (2, 50))
    render_after: float = _setting(
        -1e9, "running reward that must be passed before --render opens its window", (-1e9, 1e9))
    # fmt: on

    def epsilon_at(self, step: int) -> float:
        return _linear(self.epsilon, self.final_epsilon, step / self.epsilon_steps)

    def learning_rate_at(self, step: int) -> float:
        final = min(self.learning_rate, self.final_learning_rate)
        return _linear(self.learning_rate, final, step / self.total_steps)


def _linear(start: float, end: float, progress: float) -> float:
    return end if progress >= 1 else start + (end - start) * progress


RULES: dict[str, Rule] = {f.name: f.metadata["rule"] for f in dataclasses.fields(Settings)}
TYPES: dict[str, type] = {f.name: type(f.default) for f in dataclasses.fields(Settings)}


def identity(given: Mapping[str, Any]) -> tuple[str, str, str]:
    """The environment, algorithm and preset that these options ask for."""
    env = given.get("env", "flappy")
    preset = given.get("preset", "default")
    usual = "dqn" if env in FLAPPY_ENVS else "reinforce" if preset == "classic" else "ppo"
    return env, given.get("algo", usual), preset


def resolve(given: Mapping[str, Any]) -> Settings:
    """The settings of a new run: defaults, then the preset, then what was given."""
    given = checked(given)
    env, algo, preset = identity(given)
    if (algo, preset) == ("ppo", "classic"):
        raise FlappyError("--preset classic exists for dqn and reinforce, not for ppo")
    base = Settings(env=env, algo=algo, preset=preset, **recipe_for(env, algo, preset))
    return _changed(base, given)


def resume(saved: Settings, given: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """The saved settings with the given changes, and a line about each change."""
    changes = {k: v for k, v in checked(given).items() if v != getattr(saved, k)}
    for name, value in changes.items():
        if RULES[name].fixed:
            raise FlappyError(
                f"this run has {option(name)} {getattr(saved, name)}, which cannot become {value};"
                " start a new run with --run NAME or --models DIR"
            )
    notes = [f"{option(k)} changes from {getattr(saved, k)} to {v}" for k, v in changes.items()]
    return _changed(saved, changes), notes


def _changed(base: Settings, changes: Mapping[str, Any]) -> Settings:
    for name in changes:
        if base.algo not in RULES[name].algos:
            raise FlappyError(f"{option(name)} is not a setting of {base.algo}")
    s = dataclasses.replace(base, **changes)
    if "gap" in changes:
        require_flappy(s, "--gap")
    if s.algo == "dqn" and s.loss == "log" and s.reward != "crash":
        raise FlappyError("--loss log needs --reward crash; use --loss squared with --reward game")
    least = max(s.warmup, s.games * (s.n_step + s.horizon + 8))
    if s.algo == "dqn" and s.replay < least:
        raise FlappyError(f"--replay must be at least {least} for this --warmup and --games")
    return s


def require_flappy(settings: Settings, what: str) -> None:
    if settings.env not in FLAPPY_ENVS:
        raise FlappyError(f"{what} is for Flappy, not for {settings.env}")


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` with every name known and every value of the right type and within its limits."""
    result = {}
    for name, value in given.items():
        if name not in RULES:
            raise FlappyError(f"there is no setting {name!r}{did_you_mean(name.lower(), RULES)}")
        rule = RULES[name]
        result[name] = checked_value(option(name), value, TYPES[name], rule.limits, rule.choices)
    if "env" in result:
        result["env"] = _ALIASES.get(result["env"], result["env"])
    return result
