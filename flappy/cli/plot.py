"""`flappy plot`."""

from argparse import Namespace

from flappy.errors import FlappyError
from flappy.recipe import checked
from flappy.runs import names
from flappy.runs.run import Run
from flappy.runs.selection import MODELS
from flappy.viz import plots


def run(options: Namespace) -> None:
    models = options.models or MODELS
    sources = options.paths or [models]
    if options.run and options.settings:
        raise FlappyError("give --run or --level, not both")
    if name := options.run or (
        options.settings and names.default_name(checked(options.settings), models)
    ):
        path = Run(models, name).metrics_path
        named = path if path.exists() else names.existing_run(models, name).metrics_path
        sources = [*options.paths, named]
    x = "step" if options.x == "frames" else "seconds"
    plots.plot_curves(sources, options.out, x, options.y, options.title, options.size)
    print(f"wrote {options.out}")
