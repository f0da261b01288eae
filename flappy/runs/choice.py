"""Which model `eval`, `display`, `record` and `flappy.load` play with."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flappy.arena import Arena, Player
from flappy.errors import FlappyError, did_you_mean, note
from flappy.inputs import checked_argument, option
from flappy.paths import PRETRAINED
from flappy.runs import checkpoints
from flappy.runs.baselines import perfect_player, random_player
from flappy.runs.evaluation import Evaluation, evaluate
from flappy.runs.explain import Coroner
from flappy.runs.run import Run, Saved, default_name, run_names
from flappy.settings import (
    ALGORITHMS,
    EPISODES,
    MAX_SCORE,
    PLAYING_OPTIONS,
    Settings,
    checked,
    identity,
    require_flappy,
    resolve,
)

if TYPE_CHECKING:
    from flappy.learn.policy import Policy

SHIPPED = {"flappy": PRETRAINED / "pixels.h5", "flappy-state": PRETRAINED / "state.h5"}


@dataclass(frozen=True)
class Contestant:
    """Whoever is to play, and on what."""

    name: str
    step: int | None
    settings: Settings
    seed: int
    player: Player
    policy: "Policy | None" = None

    def evaluate(
        self, episodes: int | None, max_score: int | None, coroner: Coroner | None = None
    ) -> Evaluation:
        episodes = checked_argument("episodes", episodes) or EPISODES
        max_score = checked_argument("max_score", max_score) or MAX_SCORE
        return evaluate(self.player, self.settings, episodes, max_score, self.seed, coroner)

    def report(self, evaluation: Evaluation) -> dict[str, Any]:
        about = {"model": self.name, "step": self.step, "env": self.settings.env, "seed": self.seed}
        return (
            evaluation.as_dict() | about | ({"gap": self.settings.gap} if evaluation.flappy else {})
        )


def contestant(
    given: Mapping[str, Any],
    models: Path,
    run: str | None = None,
    model: Path | None = None,
    pilot: str | None = None,
) -> Contestant:
    """The pilot if one is named, else the model that `choose` picks."""
    given = checked(given)
    if extra := [name for name in given if name not in PLAYING_OPTIONS]:
        raise FlappyError(f"{option(extra[0])} is a setting for training, not for playing")
    seed = given.get("seed", 0)
    if pilot:
        settings = resolve(given)
        if model or run:
            raise FlappyError("--pilot plays in place of a model; leave out --model and --run")
        if pilot == "perfect":
            require_flappy(settings, "--pilot perfect")
        player = perfect_player if pilot == "perfect" else random_player(seed)
        return Contestant(f"the {pilot} pilot", None, settings, seed, player)
    saved = choose(models, run, model, given)
    require_consent_to_import(saved, given)
    settings = saved.checkpoint.settings
    if "gap" in given:
        require_flappy(settings, "--gap")
        settings = dataclasses.replace(settings, gap=given["gap"])
    require_same_spaces(saved, Arena(settings, 1, seed))
    policy = policy_from(saved)
    return Contestant(
        str(saved.path), saved.checkpoint.progress.step, settings, seed, policy.play, policy
    )


def shipped(given: Mapping[str, Any]) -> Saved | None:
    env, algo, preset = identity(given)
    if env not in SHIPPED or (algo, preset) != ("dqn", "default"):
        return None
    return from_file(SHIPPED[env])


def from_file(path: Path) -> Saved:
    return Saved(path, checkpoints.read(path))


def find_run(models: Path, name: str | None, given: Mapping[str, Any]) -> Run | None:
    """The named run; else the one these options imply, or another on the same environment."""
    existing = run_names(models)
    if name is not None:
        if name not in existing:
            raise FlappyError(f"there is no run {name!r} in {models}{did_you_mean(name, existing)}")
        return Run(models, name)
    kinds = [{"algo": a, "preset": p} for p in ("default", "classic") for a in ALGORITHMS]
    names = [default_name(kind | dict(given)) for kind in [{}, *kinds]]
    return next((Run(models, name) for name in names if name in existing), None)


def choose(models: Path, name: str | None, model: Path | None, given: Mapping[str, Any]) -> Saved:
    """`model` if given, else the run's best checkpoint, else the shipped model."""
    if model:
        saved: Saved | None = from_file(model)
    elif run := find_run(models, name, given):
        saved = run.best()
        for problem in run.damage:
            note(f"{problem}; skipping it")
    else:
        saved = shipped(given)
    if saved is None:
        raise FlappyError(f"there is no run {default_name(given)} in {models}; train one first")
    for key in ("env", "algo", "preset"):
        if key in given and given[key] != (own := getattr(saved.checkpoint.settings, key)):
            raise FlappyError(
                f"{saved.path} was trained with {option(key)} {own}, not {given[key]}"
            )
    return saved


def require_consent_to_import(saved: Saved, given: Mapping[str, Any]) -> None:
    """Gymnasium imports the module in a `module:Name` id, which a file must not make us do."""
    env = saved.checkpoint.settings.env
    if ":" in env and given.get("env") != env:
        raise FlappyError(
            f"{saved.path} needs a module imported; if you trust it, add --env {env!r}"
        )


def require_same_spaces(saved: Saved, arena: Arena) -> None:
    if arena.spaces != saved.checkpoint.spaces:
        env = saved.checkpoint.settings.env
        raise FlappyError(f"{saved.path} does not fit the observations and actions of {env}")


def policy_from(saved: Saved) -> "Policy":
    from flappy.learn.policy import Policy, restore

    policy = Policy(saved.checkpoint.settings, saved.checkpoint.spaces)
    restore({"policy": policy.model.weights}, saved.checkpoint.arrays)
    return policy
