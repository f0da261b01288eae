"""Every setting of a run: its meaning, its limits and its defaults.

The command line, TOML files, `flappy.train` and checkpoints all pass through `checked`.
"""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flappy.errors import FlappyError, did_you_mean

FLAPPY_ENVS = ("flappy", "flappy-state")
ALGORITHMS = ("dqn", "reinforce", "ppo")
MAX_CONFIG_BYTES = 1_000_000
_ALIASES = {"flappy/Pixels-v0": "flappy", "flappy/State-v0": "flappy-state"}
_DQN, _PPO, _PG = ("dqn",), ("ppo",), ("reinforce", "ppo")
_LONG = 10**12

PLAYING_OPTIONS = ("env", "algo", "preset", "seed", "gap")
EPISODES, MAX_SCORE = 256, 200  # of an evaluation, unless it says otherwise
_ARGUMENTS: dict[str, tuple[type, tuple[float, float]]] = {
    "steps": (int, (1, _LONG)),
    "minutes": (float, (0.01, 10**6)),
    "episodes": (int, (1, 10**6)),
    "max_score": (int, (1, 10**7)),
    "seconds": (float, (0.1, 86_400)),
    "workers": (int, (1, 256)),
}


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
    """The defaults here are those of DQN on pixels; `_recipe` holds the differences."""

    # fmt: off
    env: str = _setting("flappy", "flappy (pixels), flappy-state, or a Gymnasium id", fixed=True)
    algo: str = _setting(
        "dqn", "the algorithm (default: dqn for Flappy, else ppo)", choices=ALGORITHMS, fixed=True)
    preset: str = _setting(
        "default", "a named set of defaults", choices=("default", "classic"), fixed=True)
    seed: int = _setting(0, "seeds weights, games and exploration", (0, 2**32 - 1), fixed=True)
    gap: int = _setting(100, "pixels between Flappy's pipes", (50, 200), fixed=True)

    total_steps: int = _setting(3_000_000, "frames in a full run and in its schedules", (1, _LONG))
    total_episodes: int = _setting(0, "also end a full run after this many (0: never)", (0, _LONG))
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

    replay: int = _setting(500_000, "frames that replay memory holds", (100, _LONG), algos=_DQN)
    warmup: int = _setting(15_000, "frames played before the first update", (1, _LONG), algos=_DQN)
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
    epsilon_steps: int = _setting(300_000, "frames that epsilon falls for", (1, _LONG), algos=_DQN)
    random_flap: float = _setting(
        0.15, "chance that a random action in Flappy is a flap", (0, 1), algos=_DQN)

    baseline: bool = _setting(
        True, "subtract a learned value from the returns", algos=("reinforce",), fixed=True)
    epochs: int = _setting(
        4, "passes over each rollout (in reinforce, by the baseline only)", (1, 100), algos=_PG)
    entropy: float = _setting(0.0, "weight of a bonus for uncertainty", (0, 10), algos=_PG)
    gae_lambda: float = _setting(0.9, "0 trusts the critic, 1 rewards", (0, 1), algos=_PPO)
    clip: float = _setting(0.2, "how far a probability may change", (1e-3, 10), algos=_PPO)

    eval_every: int = _setting(400_000, "frames between evaluations (fewer at first)", (1, _LONG))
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


def _recipe(env: str, algo: str, preset: str) -> dict[str, Any]:
    """How the defaults of this kind of run differ from those in `Settings`."""
    flappy = env in FLAPPY_ENVS
    recipe: dict[str, Any] = {}
    if env == "flappy-state":
        recipe |= dict(total_steps=1_600_000)
    if env == "flappy-state" and algo == "dqn":
        recipe |= dict(n_step=3, final_epsilon=0.01, average_rate=0.01, eval_episodes=512)
    if not flappy:
        recipe |= dict(reward="game", total_steps=200_000, eval_every=20_000, eval_episodes=32)
    if algo == "dqn" and not flappy:
        recipe |= dict(games=32, horizon=8, replay=100_000, warmup=2_000, batch=128, loss="squared")
        recipe |= dict(n_step=20, gamma=0.995, double=True, learning_rate=2e-3, average_rate=0.2)
        recipe |= dict(epsilon=1.0, final_epsilon=0.1, epsilon_steps=20_000)
        recipe |= dict(total_steps=80_000, eval_every=10_000)
    if algo == "ppo":
        recipe |= dict(games=64, horizon=32, batch=512, learning_rate=5e-3, gamma=0.97)
    if algo == "ppo" and flappy:
        recipe |= dict(games=256, batch=1024, epochs=2, entropy=0.003, eval_every=200_000)
        recipe |= dict(learning_rate=3e-3, gamma=0.98)
    if algo == "reinforce":
        recipe |= dict(games=32, learning_rate=0.01, final_learning_rate=1e-3, max_score=10)
    if algo == "reinforce" and flappy:
        recipe |= dict(games=128, learning_rate=3e-3, epochs=1)
    if preset == "classic":
        recipe |= dict(games=1, net_version=0, gamma=0.99, reward="game", eval_episodes=10)
        recipe |= dict(eval_every=10_000, final_learning_rate=1.0)  # that is, no decay
    if preset == "classic" and algo == "dqn":
        recipe |= dict(total_steps=4_000_000, horizon=1, updates=1, batch=32, learning_rate=1e-6)
        recipe |= dict(replay=50_000, warmup=10_000, n_step=1, loss="squared", death_focus=0.0)
        recipe |= dict(target_network=False, double=False, dueling=False, average_rate=1.0)
        recipe |= dict(epsilon=0.1, final_epsilon=0.001, epsilon_steps=3_000_000, random_flap=0.5)
    if preset == "classic" and algo == "reinforce":
        recipe |= dict(total_steps=_LONG, total_episodes=3000, learning_rate=0.02, baseline=False)
        recipe |= dict(render_after=400.0)
    return recipe


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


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
    base = Settings(env=env, algo=algo, preset=preset, **_recipe(env, algo, preset))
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


def checked_argument(name: str, value: Any) -> Any:
    """A number that belongs to one call and not to the run. None stays None."""
    return None if value is None else checked_value(option(name), value, *_ARGUMENTS[name])


def checked_value(
    label: str,
    value: Any,
    kind: type,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """`value` as a `kind`. Text is read as a person would type it: 1e6, 50_000, True."""
    text = str(value).strip()
    if kind is bool:
        if text.lower() not in ("true", "false"):
            raise FlappyError(f"{label} must be true or false, not {text!r}")
        return text.lower() == "true"
    if kind is str:
        if not isinstance(value, str) or not text or (choices and text not in choices):
            wanted = f"one of {', '.join(choices)}" if choices else "a name"
            hint = did_you_mean(text, choices)
            raise FlappyError(f"{label} must be {wanted}, not {text!r}{hint}")
        return text
    assert limits
    try:
        number = float(text)
    except ValueError:
        number = float("nan")
    if not limits[0] <= number <= limits[1] or (kind is int and not number.is_integer()):
        noun = "a whole number" if kind is int else "a number"
        span = f"from {limits[0]:,} to {limits[1]:,}"
        raise FlappyError(f"{label} must be {noun} {span}, not {text!r}")
    return kind(number)


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file of `name = value` lines, unchecked."""
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise FlappyError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, too large for settings")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise FlappyError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise FlappyError(f"{path} is not valid TOML: {error}") from None
    named = {name.replace("-", "_"): value for name, value in values.items()}
    if len(named) < len(values):
        raise FlappyError(f"{path} gives a setting twice, once with - and once with _")
    return named
