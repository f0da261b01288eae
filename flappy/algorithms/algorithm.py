"""What every algorithm offers the trainer, and what it may ask in return."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from flappy.algorithms.returns import RewardScale
from flappy.backend import Array, Model
from flappy.policy import Policy
from flappy.settings import RunSettings, Settings, linear, setting
from flappy.tasks.batch import Batch
from flappy.tasks.task import Spaces, State, Task

Network = Any  # a function from the shape of an observation to a Keras model


@dataclass(frozen=True)
class LearningSettings(Settings):
    gamma: float = setting(0.99, "discount per frame", (0, 1))
    optimizer: str = setting(
        "adam", "soap learns more from each update", choices=("adam", "soap"), binds="weights"
    )
    learning_rate: float = setting(5e-3, "its step size at the start", (1e-9, 1))
    final_learning_rate: float = setting(1e-4, "and at total-steps", (1e-9, 1))
    weight_decay: float = setting(0.0, "times that, the share of a kernel lost per update", (0, 1))

    def check(self, run: RunSettings, task: Task) -> None:
        """Refuse combinations that cannot work."""

    def fitted(self, spaces: Spaces) -> dict[str, Any]:
        """Lower defaults, where these would need too much memory."""
        return {}

    def memory_needs(self, run: RunSettings, task: Task, spaces: Spaces) -> dict[str, float]:
        """Bytes, by the options that decide them."""
        return {}


class Loop(Protocol):
    """The trainer: it logs, evaluates, saves and decides when to stop."""

    def interrupted(self) -> bool:
        """Whether to return now, in mid-round. Ask often: it also saves when due."""

    def round_done(self, loss: float | None) -> bool:
        """Report a finished round, once `step` counts it, and hear whether to go on."""

    def excuse(self, seconds: float, why: str) -> None:
        """Report time that is not to count against the call's budget."""

    def first_returns(self, returns: Array) -> None:
        """Hand over the returns of the run's first episode, to be plotted."""


class Algorithm(ABC):
    """Learns `policy` from the games of `batch`.

    Whenever `train` calls the loop or returns, `variables` and `state` must hold all that it
    knows, so that a run can stop there and go on as if it had not.
    """

    family: ClassVar[str]  # the presets that apply to it
    Settings: ClassVar[type[LearningSettings]] = LearningSettings
    joint_actions: ClassVar[bool] = False  # it needs all of an action's choices made as one
    policy: Policy  # the one to evaluate

    def __init__(
        self, settings: Any, run: RunSettings, batch: Batch, network: Network, step: int = 0
    ) -> None:
        self.settings = settings
        self.run = run
        self.batch = batch
        self.spaces = batch.spaces
        self.step = step  # frames played in the whole run, which the schedules follow
        self.random = np.random.default_rng([run.seed, step])
        self.reward_scale = RewardScale()

    @classmethod
    @abstractmethod
    def policy_model(
        cls, settings: Any, run: RunSettings, spaces: Spaces, network: Network
    ) -> Model:
        """A new model of the kind that `policy` holds."""

    @abstractmethod
    def train(self, loop: Loop) -> None: ...

    @abstractmethod
    def variables(self) -> dict[str, list[Any]]:
        """What a checkpoint holds, in named groups. "policy" is enough to play."""

    def state(self) -> State:
        """The rest of what resuming needs, which may be large."""
        return {"random": self.random.bit_generator.state}

    def restore(self, state: State, games_restored: bool) -> None:
        self.random.bit_generator.state = state["random"]

    def schedules(self) -> dict[str, float]:
        """The values in force at this step, for the metrics."""
        s, progress = self.settings, self.step / self.run.total_steps
        return {"learning_rate": linear(s.learning_rate, s.final_learning_rate, progress)}


def generator_states(*nets: Model) -> list[Any]:
    """The variables that decide what layers such as Dropout draw next."""
    weights = {id(weight) for net in nets for weight in net.weights}
    return [variable for net in nets for variable in net.variables if id(variable) not in weights]
