"""What each mode does with its options. Windows are imported only by the modes that open one."""

import json
import os
import random
import shlex
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from flappy.errors import FlappyError, note
from flappy.inputs import checked_argument, read_config
from flappy.runs import choice, sweep, training
from flappy.runs.explain import Coroner
from flappy.runs.run import Run, default_name
from flappy.settings import checked, require_flappy, resolve
from flappy.show import plots


def _train(options: Namespace) -> None:
    given = _configured(options)
    watch = None
    if options.render:
        from flappy.game.screen import require_display
        from flappy.show.flock import TrainingWindow

        require_display()
        watch = TrainingWindow
    trained = training.train(
        given,
        options.models,
        options.run,
        steps=options.steps,
        minutes=options.minutes,
        began=options.began,
        explore=options.mode == "explore",
        model=options.model,
        tensorboard=options.tensorboard,
        watch=watch,
    )
    if not trained.best:
        note("it ended before the first round, so there is nothing to save")
        return
    where = [] if str(options.models) == "models" else ["--models", str(options.models)]
    where += [] if trained.run == default_name({}) else ["--run", trained.run]
    reached = f": {trained.evaluation}" if trained.evaluation else ""
    print(f"{trained.run} reached step {trained.step:,}{reached}")
    print(f"best checkpoint: {trained.best}\nmetrics: {trained.metrics}\nnext:")
    for mode, purpose in (
        ("display", "watch it"),
        ("eval", "score it"),
        ("train", "train it more"),
    ):
        print(f"  {shlex.join(['flappy', mode, *where])}  # {purpose}")


def _display(options: Namespace) -> None:
    from flappy.game.screen import require_display
    from flappy.show.stage import AgentStage
    from flappy.show.window import Window

    require_display()
    agent = _contestant(options)
    Window(
        AgentStage(agent.settings, agent.seed, agent.player, agent.policy), options.overlay
    ).run()


def _play(options: Namespace) -> None:
    from flappy.game.screen import require_display
    from flappy.show.stage import PersonStage
    from flappy.show.window import Window

    require_display()
    given = checked(options.settings)
    rival = _contestant(options) if options.versus or options.model or options.run else None
    settings = rival.settings if rival else resolve(given)
    require_flappy(settings, "play")
    seed = given.get("seed", random.getrandbits(32))
    Window(PersonStage(settings, seed, rival.policy if rival else None), options.overlay).run()


def _eval(options: Namespace) -> None:
    episodes = checked_argument("episodes", options.episodes)
    max_score = checked_argument("max_score", options.cap)
    agent = _contestant(options)
    coroner = Coroner() if options.explain else None
    if coroner:
        require_flappy(agent.settings, "--explain")
    evaluation = agent.evaluate(episodes, max_score, coroner)
    if options.json:
        print(json.dumps(agent.report(evaluation) | (coroner.as_dict() if coroner else {})))
        return
    print(evaluation)
    if coroner and coroner.deaths:
        print(coroner)


def _record(options: Namespace) -> None:
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # some environments open SDL just to draw
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    from flappy.show import recording
    from flappy.show.stage import AgentStage

    seconds = checked_argument("seconds", options.seconds)
    recording.check(options.out, seconds)
    agent = _contestant(options)
    stage = AgentStage(agent.settings, agent.seed, agent.player, agent.policy)
    clip = recording.record(stage, options.out, seconds, options.overlay)
    print(f"wrote {options.out} ({clip.frames:,} frames)")


def _plot(options: Namespace) -> None:
    sources = options.paths or [options.models]
    if options.run:
        sources = [*options.paths, Run(options.models, options.run).metrics_path]
    x = "step" if options.x == "frames" else "seconds"
    plots.plot_curves(sources, options.out, x, options.y)
    print(f"wrote {options.out}")


def _sweep(options: Namespace) -> None:
    plan = _configured(options)
    for variation in options.vary:
        name, equals, values = variation.partition("=")
        if not equals:
            raise FlappyError(f"--vary takes NAME=A,B, not {variation!r}")
        plan[name.strip().replace("-", "_")] = values.split(",")
    extras = {"seeds": options.seeds, "steps": options.steps, "minutes": options.minutes}
    extras |= {"episodes": options.episodes, "test_max_score": options.cap}
    plan |= {name: value for name, value in extras.items() if value is not None}
    workers = checked_argument("workers", options.workers)
    outcome = sweep.run_sweep(plan, options.models, workers, options.cluster)
    print(outcome.table)
    if outcome.failed:
        raise FlappyError(f"{len(outcome.failed)} run(s) failed; the same command tries them again")


def _configured(options: Namespace) -> dict[str, Any]:
    return (read_config(options.config) if options.config else {}) | dict(options.settings)


def _contestant(options: Namespace) -> choice.Contestant:
    pilot = getattr(options, "pilot", None)
    agent = choice.contestant(options.settings, options.models, options.run, options.model, pilot)
    note(f"playing with {agent.name}" + ("" if agent.step is None else f", step {agent.step:,}"))
    return agent


MODES: dict[str, Callable[[Namespace], None]] = {
    "train": _train,
    "explore": _train,
    "display": _display,
    "play": _play,
    "eval": _eval,
    "record": _record,
    "plot": _plot,
    "sweep": _sweep,
}
