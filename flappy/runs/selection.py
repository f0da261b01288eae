"""Which model `eval`, `display`, `record`, `export` and `flappy.load` take, and what it plays."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flappy import architecture, backend, recipe
from flappy.algorithms import algorithm_class
from flappy.backend import Array
from flappy.errors import FlappyError, listing, note
from flappy.inputs import checked_argument, checked_value, option
from flappy.paths import PRETRAINED
from flappy.policy import Policy, restore
from flappy.references import Reference
from flappy.runs import checkpoints, names
from flappy.runs.evaluation import EPISODES, Stepper, evaluate, plain_step, random_player
from flappy.runs.run import Saved, run_names
from flappy.settings import RunSettings
from flappy.tasks import make_task
from flappy.tasks.batch import Batch, Player
from flappy.tasks.scores import Returns
from flappy.tasks.task import Spaces, Task

MODELS = Path("models")
PLAYING_OPTIONS = ("env", "env_kwargs", "level", "gap", "algo", "preset", "network", "seed")


@dataclass(frozen=True)
class Agent:
    """Whoever is to play, and on what."""

    name: str
    step: int | None
    task: Task
    spaces: Spaces
    seed: int
    player: Player
    policy: Policy | None = None

    @property
    def playing(self) -> tuple[Task, Spaces, int, Player, Policy | None]:
        """What a view needs to show it."""
        return self.task, self.spaces, self.seed, self.player, self.policy

    def evaluate(
        self, episodes: int | None, max_score: int | None, stepper: Stepper = plain_step
    ) -> Returns:
        episodes = checked_argument("episodes", episodes) or EPISODES
        task = self.task.for_testing(checked_argument("max_score", max_score))
        return evaluate(self.player, task, self.spaces, episodes, self.seed, stepper)

    def report(self, evaluation: Returns) -> dict[str, Any]:
        about = {"model": self.name, "step": self.step, "seed": self.seed}
        return evaluation.as_dict() | about | self.task.about()


def agent(
    given: Mapping[str, Any],
    models: Path | None = None,
    run: str | None = None,
    model: Path | None = None,
    pilot: str | None = None,
    sample: bool = False,
) -> Agent:
    """The pilot if one is named, else the model that `choose` picks."""
    given = playing_options(given)
    seed = given.get("seed", 0)
    if pilot:
        if model or run or sample or given.keys() & {"algo", "preset", "network"}:
            raise FlappyError("--pilot plays in place of a model; leave out the options for one")
        task = task_for(given)
        spaces = task.spaces(RunSettings(), joint=False)
        pilot = checked_value("--pilot", pilot, str, choices=("perfect", "random"))
        player = random_player(seed) if pilot == "random" else task.perfect_player()
        return Agent(f"the {pilot} pilot", None, task, spaces, seed, player)
    saved = choose(given, models, run, model)
    task = task_for(given, saved.checkpoint.settings)
    spaces = spaces_on(task, saved)
    policy = policy_from(saved, given, spaces)
    player = policy.sampler(seed) if sample else policy.play
    return Agent(
        str(saved.path), saved.checkpoint.progress.step, task, spaces, seed, player, policy
    )


def agent_of(policy: Callable[[Any], Any], given: Mapping[str, Any], sample: bool = False) -> Agent:
    """Any function from a batch of an environment's observations to a batch of its actions."""
    given = playing_options(given)
    seed = given.get("seed", 0)
    if isinstance(policy, Policy):
        task = task_for(given, policy.settings)
        if not (spaces := task.adopt(policy.spaces)):
            raise FlappyError(f"the policy does not fit the observations and actions of {task.env}")
        policy = Policy(policy.net, spaces)
        player = policy.sampler(seed) if sample else policy.play
        return Agent("a policy", None, task, spaces, seed, player, policy)
    if sample:
        raise FlappyError("sample needs an agent of ours; a function draws its own actions")
    task = task_for(given)
    spaces = task.unprepared_spaces()
    takes_mask = spaces.actions.masked and "action_mask" in inspect.signature(policy).parameters

    def play(batch: Batch) -> Array:
        mask = {"action_mask": batch.masks} if takes_mask else {}
        return np.asarray(policy(batch.envs.observations(batch.states), **mask))

    return Agent(getattr(policy, "__name__", "a policy"), None, task, spaces, seed, play)


def playing_options(given: Mapping[str, Any]) -> dict[str, Any]:
    given = recipe.checked(given)
    if extra := [name for name in given if name not in PLAYING_OPTIONS]:
        raise FlappyError(f"{option(extra[0])} is no option for playing{listing(PLAYING_OPTIONS)}")
    return given


def task_for(given: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Task:
    """The task that an agent was trained on, with the given changes."""
    values = {"env": RunSettings.env, **(stored or {})}
    if given.get("env", values["env"]) != values["env"]:
        values = {}
    kwargs = values.get("env_kwargs", {}) | given.get("env_kwargs", {})
    task = make_task(values | dict(given) | {"env_kwargs": kwargs})
    if foreign := given.keys() - RunSettings.rules() - task.Settings.rules().keys():
        raise FlappyError(f"{option(min(foreign))} is not a setting of {task.env}")
    return task


def spaces_on(task: Task, saved: Saved) -> Spaces:
    if spaces := task.adopt(saved.checkpoint.spaces):
        return spaces
    raise FlappyError(
        f"{saved.path} does not fit the observations and actions of {task.env};"
        f" it was trained on {saved.checkpoint.settings['env']}"
    )


def choose(
    given: Mapping[str, Any], models: Path | None, name: str | None, model: Path | None
) -> Saved:
    """`model` if given, else the run's best checkpoint, else the shipped model."""
    if model and name:
        raise FlappyError("give --model or --run, not both")
    if models and not model and not models.is_dir():
        beside = [path.name for path in models.parent.glob("*/") if run_names(path)]
        raise FlappyError(f"there is no folder {models}{listing(beside)} with runs beside it")
    models = models or MODELS
    if model:
        saved: Saved | None = from_file(model)
    elif (
        run := names.implied_run(given, models)
        if name is None
        else names.existing_run(models, name)
    ):
        saved = run.best()
        for problem in run.damage:
            note(f"{problem}; skipping it")
    else:
        saved = shipped(given)
    if saved is None:
        wanted = " ".join(str(given[key]) for key in ("env", "algo", "preset") if key in given)
        raise FlappyError(
            f"there is no run of {wanted} in {models}{listing(run_names(models))}; train one first"
        )
    for key in ("algo", "preset", "network"):
        if key in given and given[key] != (own := saved.checkpoint.settings[key]):
            if key == "network" and ":" in own and ":" in given[key]:
                continue  # a function may have moved; its weights must still fit
            raise FlappyError(
                f"{saved.path} was trained with {option(key)} {own}, not {given[key]}"
            )
    return saved


def shipped(given: Mapping[str, Any]) -> Saved | None:
    name = make_task({"env": RunSettings.env, **given}).shipped_model()
    if not name or (given.get("algo", "dqn"), given.get("preset", "default")) != ("dqn", "default"):
        return None
    return from_file(PRETRAINED / f"{name}.h5")


def from_file(path: Path) -> Saved:
    return Saved(path, checkpoints.read(path))


def policy_from(
    saved: Saved, given: Mapping[str, Any] | None = None, spaces: Spaces | None = None
) -> Policy:
    """Built from the layers in the file if it can be, else from the code that `given` names."""
    checkpoint = saved.checkpoint
    values, layers = checkpoint.settings | dict(given or {}), checkpoint.architecture
    with backend.on_device(), backend.seeded(0):
        if (
            layers
            and not isinstance(values["network"], Reference)
            and architecture.buildable(layers)
        ):
            model = architecture.build(layers)
        else:
            run = RunSettings.of(values)
            network, algorithm = recipe.network_for(run), algorithm_class(run.algo)
            learning = algorithm.Settings.of(values)
            model = algorithm.policy_model(learning, run, checkpoint.spaces, network)
        restore({"policy": model.weights}, checkpoint.arrays)
        return Policy(model, spaces or checkpoint.spaces, values)
