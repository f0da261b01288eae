"""What every task offers, and what its environments do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from flappy.backend import Array
from flappy.errors import FlappyError
from flappy.settings import RunSettings, Settings
from flappy.tasks.actions import Actions, OwnActions
from flappy.tasks.descriptions import Space
from flappy.tasks.observations import Observations
from flappy.tasks.scores import Returns

if TYPE_CHECKING:
    from flappy.game import Game

State = dict[str, Any]  # arrays, plain data and more of the same: what resuming needs


@dataclass(frozen=True)
class Spaces:
    """All that a network must know about its task."""

    observations: Observations
    actions: Actions


class Step(NamedTuple):
    """What every game shows after a step. Each field has a row per game."""

    frames: Array
    rewards: Array  # what the learner is paid, which need not be the score
    terminated: Array
    truncated: Array
    scores: Array  # of the episode so far
    masks: Array | None = None  # the options open now


class Environments(Protocol):
    """Many games of one task. The step after a game's last ignores its action and restarts it."""

    fps: float

    @property
    def game(self) -> "Game | None":
        """For the window and the pilot. Learners never look at it."""

    def reset(self, seed: int | None) -> Step:
        """Begin an episode in every game: in game i, that of seed + i. With None, the next."""

    def step(self, actions: Array, needed: Array | None = None) -> Step:
        """Games that are not `needed` may be left as they are, until the next reset."""

    def tallies(self) -> dict[str, Array]:
        """Whatever it counts in each game's episode besides the score."""

    def observations(self, states: Array) -> Any:
        """What the task's Gymnasium environment would show now, given the unshrunk states."""

    def state(self) -> State: ...

    def restore(self, state: State) -> bool:
        """Go back to `state`, and say whether that could be done."""

    def render(self) -> Array: ...

    def close(self) -> None: ...


class Chooser(Protocol):
    """What a task may ask of a policy."""

    spaces: Spaces
    outputs: Callable[..., Array]
    steady_outputs: Callable[..., Array]  # quicker, for batches of one size

    def preferences(self, outputs: Array) -> Array: ...


class Candidate(NamedTuple):
    """An agent in training, to be compared with the run's other checkpoints."""

    play: Callable[["Task"], Returns]  # on the run's validation episodes
    policy: Chooser
    heed: Callable[[], None]  # call it often in any long work; it raises if training is stopping
    may_end: bool  # the call has no set length, so a flawless agent would end it


class Task(ABC):
    """How to make a kind of environment, how to score it, and which defaults suit it."""

    Settings: ClassVar[type[Settings]]
    Scores: ClassVar[type[Returns]] = Returns
    action_names: tuple[str, ...] = ()
    random_odds: Array | None = None  # of each action when exploring, if they are not even

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.env: str = values["env"]
        self.configure(values)

    def configure(self, values: Mapping[str, Any]) -> None:
        self.settings: Any = self.Settings.of(values)

    @classmethod
    @abstractmethod
    def claims(cls, env: str) -> bool:
        """Whether this is the kind of task that `--env` names."""

    @classmethod
    def name_for(cls, values: Mapping[str, Any]) -> str:
        """How the names of its runs begin."""
        return str(values["env"])

    @classmethod
    def relatives(cls, values: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """These settings, then others whose agents could play the same task."""
        return [values]

    @abstractmethod
    def probe(self) -> tuple[Space, Space, bool]:
        """The spaces of one frame and of one action, and whether actions are masked."""

    @abstractmethod
    def presets(self, network: str | None) -> list[str]:
        """The presets that suit it, the most general first."""

    @abstractmethod
    def make(self, games: int, spaces: Spaces, draws: bool = False) -> Environments: ...

    @abstractmethod
    def longest_episode(self) -> int:
        """In frames, at most."""

    def spaces(self, run: RunSettings, joint: bool) -> Spaces:
        observation, action, masked = self.probe()
        observations = Observations.of(observation, run.history, run.frame_height, run.frame_width)
        return Spaces(observations, Actions.of(action, joint, masked))

    def unprepared_spaces(self) -> Spaces:
        """For a player that takes the environment's own observations and gives its own actions."""
        observation, action, masked = self.probe()
        return Spaces(Observations.of(observation, 1), OwnActions.of(action, masked=masked))

    def adopt(self, stored: Spaces) -> Spaces | None:
        """A trained net's treatment of observations and actions, if it fits this task."""
        observation, action, masked = self.probe()
        observations, actions = (
            stored.observations.on(observation),
            stored.actions.on(action, masked),
        )
        return Spaces(observations, actions) if observations and actions else None

    def for_scoring(self, max_score: int | None = None) -> Self:
        """The task as it is evaluated; by default, as during training."""
        if max_score:
            raise FlappyError(f"--max-score counts Gloamdeep's gates, and {self.env} has none")
        return self

    def validate(self, candidate: Candidate) -> Returns:
        """The evaluation whose rank decides which checkpoint is the best."""
        return candidate.play(self.for_scoring())

    def for_testing(self, max_score: int | None) -> Self:
        """The task as `eval` plays it."""
        return self.for_scoring(max_score)

    def for_watching(self) -> Self:
        return self

    def without_effect(self, run: RunSettings, algorithm: object) -> dict[str, str]:
        """Settings of any kind that mean nothing on this task, and why."""
        return {}

    def perfect_player(self) -> Callable[[Any], Array]:
        """A player that did not learn and never fails, for diagnosis and display."""
        raise FlappyError(f"the perfect pilot is for Gloamdeep, not for {self.env}")

    def can_draw(self) -> bool:
        return True

    def shipped_model(self) -> str | None:
        """The name of the model that ships for it."""
        return None

    def about(self) -> dict[str, Any]:
        """What a report says of it."""
        return {"env": self.env}
