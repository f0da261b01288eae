"""The Python interface. Each function imports what it needs, so `import flappy` stays quick."""

from collections.abc import Callable, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flappy.errors import FlappyError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from flappy.policy import Policy
    from flappy.runs.export import Exported
    from flappy.runs.selection import Agent
    from flappy.runs.training import Trained
    from flappy.viz.recording import Clip

AnyPath = str | PathLike[str]
Player = AnyPath | Callable[[Any], Any] | None


def load(path: AnyPath | None = None, **settings: Any) -> "Policy":
    """The policy in a checkpoint, or else the shipped one for `env` and `level`.

    It maps a batch of observations to a batch of actions. A net with layers of your own needs
    its `network` again.
    """
    from flappy.runs import selection

    given = selection.playing_options(settings)
    saved = selection.from_file(Path(path)) if path else selection.shipped(given)
    if saved is None:
        raise FlappyError("no model ships for that; give the path of a checkpoint")
    return selection.policy_from(saved, given)


def train(
    *,
    models: AnyPath = "models",
    run: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    config: AnyPath | None = None,
    model: AnyPath | None = None,
    explore: bool = False,
    tensorboard: bool = False,
    render: bool = False,
    device: str = "cpu",
    callbacks: Sequence[Any] = (),
    **settings: Any,
) -> "Trained":
    """What `flappy train` does. `settings` are its other options, with _ for -.

    `env` may be a function that makes an environment, `network` one that builds a Keras model,
    `algo` a class and `level` a `Level`.
    """
    from flappy.inputs import read_config
    from flappy.runs import training

    return training.train(
        (read_config(Path(config)) if config else {}) | settings,
        Path(models).expanduser(),
        run,
        steps=steps,
        minutes=minutes,
        explore=explore,
        model=_path(model),
        tensorboard=tensorboard,
        render=render,
        device=device,
        callbacks=callbacks,
    )


def evaluate(
    model: Player = None,
    *,
    episodes: int | None = None,
    max_score: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What `flappy eval --json` prints. `options` are its others, with _ for -.

    `model` is a checkpoint, or any function from a batch of observations to a batch of actions.
    """
    agent = _agent(model, **options)
    return agent.report(agent.evaluate(episodes, max_score))


def record(
    out: AnyPath = "flappy.mp4",
    model: Player = None,
    *,
    seconds: float = 10,
    overlay: bool = False,
    **options: Any,
) -> "Clip":
    """What `flappy record` does. A notebook shows the result inline."""
    from flappy.viz import recording
    from flappy.viz.view import AgentView

    recording.check(Path(out), seconds)
    with closing(AgentView(*_agent(model, **options).playing)) as view:
        return recording.record(view, out, seconds, overlay)


def export(out: AnyPath, model: AnyPath | None = None, **options: Any) -> "Exported":
    """What `flappy export` does."""
    from flappy.runs import export

    export.check(Path(out))
    agent = _agent(model, **options)
    if not agent.policy:
        raise FlappyError("only a trained agent can be exported")
    return export.export(agent, Path(out))


def plot(
    *runs: "AnyPath | Trained",
    out: AnyPath | None = None,
    x: str = "frames",
    y: str | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
) -> "Figure":
    """The learning curves of results of `train`, metrics files or folders (default: models)."""
    from flappy.viz import plots

    given: list[Any] = [r for each in runs for r in (each if isinstance(each, list) else [each])]
    paths = [getattr(run, "metrics", run) for run in given] or ["models"]
    return plots.plot_curves(paths, out, "step" if x == "frames" else x, y, title, size)


def _agent(
    model: Player,
    models: AnyPath | None = None,
    run: str | None = None,
    pilot: str | None = None,
    sample: bool = False,
    **settings: Any,
) -> "Agent":
    from flappy.runs import selection

    if callable(model):
        return selection.agent_of(model, settings, sample)
    return selection.agent(settings, _path(models), run, _path(model), pilot, sample)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
