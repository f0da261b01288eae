"""Learning curves. Figures are saved, never shown, so nothing blocks and no display is needed."""

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flappy import metrics
from flappy.arena import Array
from flappy.errors import FlappyError, did_you_mean, note
from flappy.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "step": "frames",
    "seconds": "seconds",
    "eval_pipes_per_death": "pipes per death in evaluation",
    "eval_return": "mean return in evaluation",
    "score": "mean score of training episodes",
}
_SEED = re.compile(r"[-_,. ]?seed[-_= ]?\d+")
_BAND_POINTS = 200

Curve = tuple[Array, Array]


def plot_curves(paths: Sequence[Path], out: Path, x: str = "step", y: str | None = None) -> None:
    """Overlay metrics files. Those whose names differ only in `seed<N>` share a line and a band."""
    names = [path.stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{path.parent.name}/{path.stem}" for path in paths]
    groups = defaultdict(list)
    for name, path in zip(names, paths, strict=True):
        label = _SEED.sub("", name).strip("-_,. /") if _SEED.search(name) else name
        groups[label or "runs"].append(path)
    plot_groups(groups, out, x, y)


def plot_groups(
    groups: Mapping[str, Sequence[Path]], out: Path, x: str = "step", y: str | None = None
) -> None:
    if out.suffix.lower() not in (".png", ".svg"):
        raise FlappyError(f"a plot must end in .png or .svg, not {out.name!r}")
    if y and y not in metrics.COLUMNS:
        raise FlappyError(f"there is no metric {y!r}{did_you_mean(y, metrics.COLUMNS)}")
    tables = {path: metrics.read(path) for paths in groups.values() for path in paths}
    y = y or _usual_metric(list(tables.values()))
    curves = {path: curve(rows, x, y) for path, rows in tables.items()}
    drawn = {
        label: found
        for label, paths in groups.items()
        if (found := [curves[path] for path in paths if len(curves[path][0])])
    }
    if not drawn:
        raise FlappyError(f"there is no {y} to plot in {', '.join(map(str, tables))}")
    for path in (path for path, (xs, _) in curves.items() if not len(xs)):
        note(f"{path} has no {y}, so it is left out")
    draw_curves(drawn, out, _LABELS[x], _LABELS.get(y, y), log=y == "eval_pipes_per_death")


def draw_curves(
    groups: Mapping[str, Sequence[Curve]], out: Path, x_label: str, y_label: str, log: bool
) -> None:
    """A line per group: its median, in a band from its lowest curve to its highest."""
    axes = _axes(x_label, y_label)
    lines = []
    for index, curves in enumerate(groups.values()):
        xs, ys = _aligned(curves)
        style = ("-", "--", ":")[index // 10 % 3]
        lines += axes.plot(xs, np.nanmedian(ys, axis=0), style, marker="." if len(xs) < 40 else "")
        if len(curves) > 1:
            band = np.nanmin(ys, axis=0), np.nanmax(ys, axis=0)
            axes.fill_between(xs, *band, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    if log:
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter("{x:,.0f}")
    labels = [name if len(c) == 1 else f"{name} ({len(c)} runs)" for name, c in groups.items()]
    legend = axes.legend(lines, labels, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set_parse_math(False)  # a $ in a run's name is only a dollar
    _save(axes, out)


def plot_returns(returns: Array, out: Path) -> None:
    axes = _axes("step of the first episode", "standardised return v")
    axes.plot(returns)
    _save(axes, out)


def _usual_metric(tables: list[list[metrics.Row]]) -> str:
    """The evaluation, if every run has the same kind; else what every run logs."""
    for name in ("eval_pipes_per_death", "eval_return", "score"):
        if all(any(row[name] is not None for row in rows) for rows in tables):
            return name
    return "episodes"


def curve(rows: list[metrics.Row], x: str, y: str) -> Curve:
    points = np.array([(row[x], row[y]) for row in rows if row[y] is not None], float).reshape(
        -1, 2
    )
    return points[:, 0], points[:, 1]


def _aligned(curves: Sequence[Curve]) -> Curve:
    """The curves on one x axis, each NaN beyond its own ends."""
    if len(curves) == 1:
        return curves[0][0], curves[0][1][None]
    xs = np.unique(np.concatenate([x for x, _ in curves]))
    xs = xs[np.linspace(0, len(xs) - 1, min(len(xs), _BAND_POINTS)).astype(int)]
    return xs, np.array([np.interp(xs, x, y, left=np.nan, right=np.nan) for x, y in curves])


def _axes(x_label: str, y_label: str) -> "Axes":
    from matplotlib.figure import Figure

    axes = Figure(figsize=(9, 4.5), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.locator_params("x", nbins=6)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _save(axes: Any, out: Path) -> None:
    import matplotlib

    # SVG keeps text as text, so the viewer's fonts supply scripts that ours lacks.
    style = matplotlib.rc_context({"svg.fonttype": "none"})
    with replacing(out) as partial, style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        axes.figure.savefig(partial, dpi=110)
