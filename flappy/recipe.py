"""Everything that decides a run: its own settings, its task's and its algorithm's."""

import functools
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flappy import architecture, presets, references
from flappy.algorithms import ALGORITHMS, Algorithm, algorithm_class
from flappy.algorithms.algorithm import Network
from flappy.backend import networks
from flappy.errors import FlappyError, did_you_mean
from flappy.inputs import checked_argument, option
from flappy.references import Reference
from flappy.settings import Rule, RunSettings, Settings
from flappy.tasks import TASKS, make_task
from flappy.tasks.gloamdeep import ALIASES
from flappy.tasks.task import Spaces, Task

Values = dict[str, Any]

_SCHEDULES = {"epsilon": "final_epsilon", "learning_rate": "final_learning_rate"}


@dataclass(frozen=True)
class Recipe:
    run: RunSettings
    task: Task
    algorithm: type[Algorithm]
    learning: Any  # the algorithm's settings

    @classmethod
    def of(cls, values: Mapping[str, Any], task: Task | None = None) -> "Recipe":
        run = RunSettings.of(values)
        algorithm = algorithm_class(run.algo)
        task = task or make_task(values)
        task.configure(values)
        return cls(run, task, algorithm, algorithm.Settings.of(values))

    def as_dict(self) -> Values:
        return {**self.run.as_dict(), **self.task.settings.as_dict(), **self.learning.as_dict()}

    def rules(self) -> dict[str, Rule]:
        return {**self.run.rules(), **self.task.Settings.rules(), **self.learning.rules()}

    def spaces(self) -> Spaces:
        return self.task.spaces(self.run, self.algorithm.joint_actions)

    def require_effect(self, given: Mapping[str, Any]) -> None:
        """Refuse any given setting that would change nothing."""
        unused = self.run.without_effect() | self.learning.without_effect()
        unused |= self.task.without_effect(self.run, self.learning)
        for name in given:
            if name in unused and given[name] is not False:
                raise FlappyError(f"{option(name)} would have no effect: {unused[name]}")
            if name not in self.rules():
                owners = owners_of(name)
                whose = self.run.algo if set(owners) & set(ALGORITHMS) else self.run.env
                hint = did_you_mean(name.lower(), [*self.rules(), *all_rules()])
                raise FlappyError(
                    f"{option(name)} is not a setting of {whose}"
                    if owners
                    else f"there is no setting {name!r}{hint}"
                )
        self.learning.check(self.run, self.task)


def network_for(run: RunSettings, stored: architecture.Description | None = None) -> Network:
    """The user's function if they named one; else the `stored` layers; else ours by name."""
    if stored and not isinstance(run.network, Reference) and architecture.buildable(stored):
        return lambda shape: architecture.build(architecture.network_in(stored))
    if ":" in run.network:
        return references.resolved(run.network, "--network")
    network = networks.NETWORKS[run.network]
    _, *settings = inspect.signature(network).parameters  # those after the shape
    return functools.partial(network, **{name: getattr(run, name) for name in settings})


def declared() -> dict[str, type[Settings]]:
    """Every built-in class of settings, by whose they are."""
    tasks = {"Gloamdeep": TASKS[0].Settings, "Gymnasium": TASKS[-1].Settings}
    return {"all": RunSettings, **tasks, **{name: a.Settings for name, a in ALGORITHMS.items()}}


def all_rules() -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for settings in declared().values():
        rules |= {name: rule for name, rule in settings.rules().items() if name not in rules}
    return rules


def owners_of(name: str) -> list[str]:
    return [owner for owner, settings in declared().items() if name in settings.rules()]


def checked(given: Mapping[str, Any]) -> Values:
    """What a user gave, with every built-in setting of the right type and within its limits."""
    rules = all_rules()
    result = {
        name: rules[name].checked(name, value, vouched=True) if name in rules else value
        for name, value in given.items()
        if value is not None
    }
    if "env" in result:
        result["env"] = ALIASES.get(result["env"].removeprefix("flappy:"), result["env"])
    return result


def resolve(given: Mapping[str, Any]) -> Recipe:
    """The recipe of a new run: defaults, then presets, then what was given."""
    given = checked(given)
    version = _take_net_version(given)
    task = make_task({"env": "flappy"} | given)
    layers = task.presets(given.get("network"))
    classic = given.get("preset") == "classic"
    algo = given.get("algo") or default_algo(layers, classic)
    family = algorithm_class(algo).family
    if classic and not presets.values(["classic"], family).keys() - presets.values(["classic"], ""):
        raise FlappyError(f"--preset classic exists for dqn and reinforce, not for {family}")
    if ":" in given.get("network", ""):
        references.resolved(given["network"], "--network")

    usual_network = presets.values(layers, family).get("network", RunSettings.network)
    values = {"env": task.env, "algo": algo} | presets.values(
        layers + ["classic"] * classic, family
    )
    network = given.get("network", usual_network if version else values.get("network", ""))
    values |= presets.values([f"network-{network}"], family) | {"network": network or usual_network}
    recipe = Recipe.of(_changed(values, given, flat=["learning_rate"]), task)
    spaces = recipe.spaces()
    history = {"history": spaces.observations.history}
    recipe = Recipe.of(recipe.as_dict() | recipe.learning.fitted(spaces) | given | history, task)
    recipe.require_effect(given)
    return recipe


def default_algo(layers: list[str], classic: bool) -> str:
    return "dqn" if layers != ["vectors"] else "reinforce" if classic else "ppo"


def resume(
    saved: Mapping[str, Any], given: Mapping[str, Any], new_run: bool = False
) -> tuple[Recipe, Values]:
    """The saved settings with the given changes, and the old values of those that change.

    A `new_run` from saved weights may change whatever those do not depend on.
    """
    given = checked(given)
    if _take_net_version(given) == 1 and saved["network"] == "classic":
        given["network"] = "compact"
    rules = all_rules()
    changed = {name: value for name, value in given.items() if value != saved.get(name)}
    for name, value in changed.items():
        binds = rules[name].binds if name in rules and name in saved else ""
        if binds == "weights" or (binds == "run" and not new_run):
            way_out = "" if new_run else "; start a new run with --run NAME or --models DIR"
            raise FlappyError(
                f"this run has {option(name)} {saved[name]}, which cannot become {value}{way_out}"
            )
    # Names of code are taken from what was given even if unchanged: that is the consent to import.
    recipe = Recipe.of(_changed(saved, changed, flat=list(_SCHEDULES)) | given)
    recipe.require_effect(changed)
    now = recipe.as_dict()
    return recipe, {name: saved[name] for name in now if name in saved and now[name] != saved[name]}


def _changed(values: Mapping[str, Any], given: Mapping[str, Any], flat: list[str]) -> Values:
    """A schedule whose start alone is given does not rise. Those in `flat` stay so, if they are."""
    result, rules = {**values, **given}, all_rules()
    for start, end in _SCHEDULES.items():
        if start in given and end not in given:
            old_start, old_end = (values.get(name, rules[name].default) for name in (start, end))
            stays_flat = start in flat and old_start == old_end
            result[end] = given[start] if stays_flat else min(old_end, given[start])
    return result


def _take_net_version(given: Values) -> int | None:
    """--net-version 0 is --network classic, and 1 is the task's usual network."""
    version: int | None = checked_argument("net_version", given.pop("net_version", None))
    if version is not None and "network" in given:
        raise FlappyError("give --network or --net-version, not both")
    if version == 0:
        given["network"] = "classic"
    return version
