"""The command line's grammar. `python main.py --flag MODE` and `flappy MODE` are the same."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from flappy import recipe
from flappy.errors import FlappyError, did_you_mean
from flappy.inputs import option
from flappy.runs.evaluation import EPISODES
from flappy.runs.selection import PLAYING_OPTIONS
from flappy.tasks.gloamdeep import TEST_MAX_SCORE

# What each mode does, and examples of it.
_MODES = {
    "train": (
        "learn, resuming the run if it has begun",
        [
            "",
            "--level tide --minutes 5",
            "--env CartPole-v1 --algo reinforce",
            "--env my_game:Maze-v0 --env-kwargs size=7 --network my_net:build",
            "--run one-step --n-step 1",
        ],
    ),
    "explore": (
        "go on learning with epsilon at its final value, from the run or the shipped model",
        ["--minutes 5"],
    ),
    "display": ("watch an agent play in a window", ["", "--overlay", "--model best.h5"]),
    "play": ("play Gloamdeep yourself", ["", "--level abyss", "--versus"]),
    "eval": (
        "score an agent, with no window",
        ["", "--episodes 100 --max-score 1000 --json", "--exact", "--explain", "--level tide"],
    ),
    "record": ("save a clip of an agent", ["wisk.gif", "wisk.mp4 --seconds 60 --overlay"]),
    "export": ("save an agent for use elsewhere", ["agent.onnx", "agent.tflite --level tide"]),
    "runs": ("list a folder's runs", ["", "--models sweeps"]),
    "plot": ("draw learning curves", ["", "models/flappy-dqn.csv --x seconds --out curve.svg"]),
    "sweep": (
        "train and compare many runs",
        [
            "--seeds 1 2 3 --vary n_step=1,5 --steps 500000",
            "--config ablation.toml",
            "--env CartPole-v1 --tune 20 --vary learning_rate=1e-4..1e-2",
        ],
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FlappyError(message)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options given, with any settings among them gathered in `.settings`."""
    parser, modes = _parsers()
    words = _mode_first(list(arguments))
    if not words[0].startswith("-") and words[0] not in modes:
        hint = did_you_mean(words[0], modes) or f"; choose from {', '.join(modes)}"
        raise FlappyError(f"there is no mode {words[0]!r}{hint}")
    options, unknown = parser.parse_known_args(words)
    if unknown:
        word = unknown[0].split("=")[0]
        known = modes[options.mode].format_help().replace(",", " ").split()
        hint = did_you_mean(word, (name for name in known if name.startswith("--")))
        raise FlappyError(f"{options.mode} has no option {word}{hint}")
    prefix = "setting_"
    options.settings = {
        name.removeprefix(prefix): value
        for name, value in vars(options).items()
        if name.startswith(prefix) and value is not None
    }
    return options


def _mode_first(words: list[str]) -> list[str]:
    """Move the MODE of `--flag MODE` to the front, where `flappy MODE` has it."""
    flag = _Parser(add_help=False, allow_abbrev=False)
    flag.add_argument("--flag")
    found, rest = flag.parse_known_args(words)
    return [found.flag, *rest] if found.flag else rest or ["--help"]


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="flappy",
        description="Agents that learn Gloamdeep, and your own games, from pixels.",
        epilog="`python main.py --flag MODE` is the same. Each mode has its own --help.",
    )
    subparsers = parser.add_subparsers(dest="mode", metavar="MODE", required=True)
    modes: dict[str, argparse.ArgumentParser] = {}
    for name, (purpose, examples) in _MODES.items():
        modes[name] = mode = subparsers.add_parser(
            name,
            help=purpose,
            usage="%(prog)s [options]",
            description=f"{purpose}\n\nexamples:"
            + "".join(f"\n  flappy {name} {e}" for e in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        home = "sweeps" if name == "sweep" else "models"
        _add_path(mode, "--models", "DIR", f"where runs are kept (default: {home})")
        if name not in ("sweep", "runs"):
            mode.add_argument("--run", metavar="NAME", help="the run's name (default: ENV-ALGO)")

    for name in ("train", "explore", "sweep"):
        add = modes[name].add_argument
        add("--steps", metavar="N", help="train this many more frames, in whole rounds")
        add("--minutes", metavar="M", help="end this many minutes after the process started")
        _add_path(modes[name], "--config", "FILE", "a TOML file of settings; options override it")
        _add_settings(modes[name], recipe.all_rules())
        add(
            "--net-version",
            dest="setting_net_version",
            metavar="0|1",
            help="0 is --network classic, and 1 the task's usual network",
        )
    for name in ("train", "explore"):
        add = modes[name].add_argument
        _add_path(modes[name], "--model", "FILE", "begin a new run from this checkpoint")
        add("--render", action="store_true", help="watch it learn; closing the window stops it")
        add("--device", choices=("cpu", "gpu"), help="where to train (default: cpu)")
        add("--tensorboard", action="store_true", help="also log to MODELS/tensorboard")

    for name in ("display", "play", "eval", "record", "export"):
        _add_path(modes[name], "--model", "FILE", "default: the run's best, else the shipped model")
        _add_settings(modes[name], PLAYING_OPTIONS)
    for name in ("display", "eval", "record"):
        modes[name].add_argument("--pilot", choices=("perfect", "random"), help="use no model")
        modes[name].add_argument(
            "--sample", action="store_true", help="draw a policy gradient's actions, as in training"
        )
    for name in ("display", "play", "record"):
        modes[name].add_argument("--overlay", action="store_true", help="show what the net thinks")
    for name in ("display", "play", "eval", "record"):
        modes[name].add_argument(
            "--course", metavar="TOPS", help="begin with these gates, as `eval --exact` gives them"
        )
    modes["play"].add_argument("--versus", action="store_true", help="race the agent's ghost")

    for name, cap in (("eval", "--max-score"), ("sweep", "--test-max-score")):
        add = modes[name].add_argument
        add("--episodes", metavar="N", help=f"episodes to score (default: {EPISODES})")
        add(cap, dest="cap", metavar="S", help=f"gates that end one (default: {TEST_MAX_SCORE})")
    add = modes["eval"].add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--exact", action="store_true", help="compute gates per death over every course")
    add("--explain", action="store_true", help="find the move that made each death unavoidable")

    _add_path(
        modes["record"], "out", "FILE", ".gif, .mp4 or .webm", nargs="?", default="flappy.gif"
    )
    modes["record"].add_argument("--seconds", metavar="S", default=10, help="length (default: 10)")

    _add_path(modes["export"], "out", "FILE", ".onnx, .tflite or .keras")

    add = modes["plot"].add_argument
    _add_path(
        modes["plot"], "paths", "PATH", "metrics files or folders (default: MODELS)", nargs="*"
    )
    _add_path(
        modes["plot"],
        "--out",
        "FILE",
        ".png, .svg or .pdf (default: curves.png)",
        default="curves.png",
    )
    add("--x", choices=("frames", "seconds"), default="frames", help="the horizontal axis")
    _add_settings(modes["plot"], ["level"])
    add("--title", metavar="TEXT", help="a heading for the figure")
    add("--size", metavar=("W", "H"), nargs=2, type=float, help="in inches (default: 9 4.5)")
    add("--y", metavar="METRIC", help="a column of the metrics (default: the evaluation)")

    add = modes["sweep"].add_argument
    add("--seeds", metavar="N", nargs="+", help="seeds to run (default: 1 2 3)")
    add(
        "--vary",
        metavar="NAME=A,B",
        action="append",
        default=[],
        help="values to compare; repeatable",
    )
    add("--tune", metavar="N", help="search with N trials; --vary then also takes NAME=LOW..HIGH")
    add("--workers", metavar="N", help="local runs at once (default: as cores and memory allow)")
    add("--cluster", metavar="ADDRESS", help="send the runs to this Dask scheduler")
    return parser, modes


def _add_path(
    parser: argparse.ArgumentParser, name: str, metavar: str, help: str, **more: Any
) -> None:
    parser.add_argument(
        name, type=lambda text: Path(text).expanduser(), metavar=metavar, help=help, **more
    )


def _add_settings(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    group = parser.add_argument_group("settings (docs/settings.md lists the defaults)")
    rules = recipe.all_rules()
    for name in names:
        rule, owners = rules[name], recipe.owners_of(name)
        scope = "" if "all" in owners or len(owners) == 3 else f"[{', '.join(owners)}] "
        kind = {int: "N", float: "X"}.get(type(rule.default), "ID")
        how: dict[str, Any] = {"metavar": "|".join(rule.choices) or kind}
        if isinstance(rule.default, bool):
            how = {"action": argparse.BooleanOptionalAction}
        elif isinstance(rule.default, dict):
            how = {"metavar": "NAME=VALUE", "nargs": "+", "action": "extend"}
        group.add_argument(option(name), dest=f"setting_{name}", help=scope + rule.help, **how)
