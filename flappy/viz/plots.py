"""Learning curves. Figures are returned or saved, never shown, so no display is needed."""

import io
import os
import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flappy import metrics
from flappy.errors import FlappyError, did_you_mean, note
from flappy.files import write_atomically
from flappy.viz import grouping

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE = (9, 4.5)  # inches
MIN_INCHES, MAX_INCHES = 2, 50
_ENDINGS = (".png", ".svg", ".pdf")
_LABELS = {
    "step": "frames",
    "eval_pipes_per_death": "gates per death in evaluation",
    "eval_return": "mean return in evaluation",
    "score": "mean score of training episodes",
}
_BAND = "line: median of the runs; band: lowest to highest"
_BAND_POINTS = 200

Curve = tuple[NDArray[Any], NDArray[Any]]
AnyPath = str | os.PathLike[str]


def plot_curves(
    paths: AnyPath | Iterable[AnyPath],
    out: AnyPath | None = None,
    x: str = "step",
    y: str | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
) -> "Figure":
    """Overlay metrics files, or folders of them, and save the figure if `out` is given.

    Runs whose names differ only in `seed<N>` share a line and a band. `size` is in inches.
    """
    sources = [paths] if isinstance(paths, str | os.PathLike) else paths
    tables = grouping.read_all(map(Path, sources))
    return _plot(grouping.by_seed(tables), tables, out, x, y, title, size)


def plot_groups(
    groups: Mapping[str, Sequence[AnyPath]],
    out: AnyPath | None = None,
    x: str = "step",
    y: str | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
) -> "Figure":
    """As `plot_curves`, with the files or folders of each line given under its label."""
    found = {label: grouping.read_all(map(Path, paths)) for label, paths in groups.items()}
    tables = {path: rows for group in found.values() for path, rows in group.items()}
    return _plot(found, tables, out, x, y, title, size)


def _plot(
    groups: Mapping[str, Iterable[Path]],
    tables: grouping.Tables,
    out: AnyPath | None,
    x: str,
    y: str | None,
    title: str | None,
    size: Sequence[float] | None,
) -> "Figure":
    if not tables:
        raise FlappyError("there are no metrics files to plot")
    y = y or _usual_metric(list(tables.values()))
    for name in (x, y):
        if name not in metrics.COLUMNS:
            hint = did_you_mean(name, metrics.COLUMNS) or f"; use {', '.join(metrics.COLUMNS)}"
            raise FlappyError(f"there is no metric {name!r}{hint}")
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
    log = y == "eval_pipes_per_death"
    return draw_curves(drawn, out, _LABELS.get(x, x), _LABELS.get(y, y), log, title, size)


def draw_curves(
    groups: Mapping[str, Sequence[Curve]],
    out: AnyPath | None,
    x_label: str,
    y_label: str,
    log: bool,
    title: str | None = None,
    size: Sequence[float] | None = None,
) -> "Figure":
    """A line per group: its median, in a band from its lowest curve to its highest."""
    figure, axes = _figure(x_label, y_label, size)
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
        axes.yaxis.set_major_formatter("{x:,.10g}")
    labels = [name if len(c) == 1 else f"{name} ({len(c)} runs)" for name, c in groups.items()]
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    place: dict[str, Any] = beside if figure.get_figwidth() >= 7 else {"loc": "best"}
    for text in axes.legend(lines, labels, fontsize="small", **place).get_texts():
        text.set_parse_math(False)  # a $ in a run's name is only a dollar
    if any(len(curves) > 1 for curves in groups.values()):
        figure.supxlabel(_BAND, fontsize="small", color="0.35", wrap=True)
    if title:
        axes.set_title(title, parse_math=False)
    if out is not None:
        _save(figure, Path(out))
    return figure


def plot_returns(returns: NDArray[Any], out: Path) -> None:
    figure, axes = _figure("step of the first episode", "standardised return v")
    axes.plot(returns)
    _save(figure, out)


def _usual_metric(tables: list[list[metrics.Row]]) -> str:
    """The evaluation, if every run has the same kind; else what every run logs."""
    for name in ("eval_pipes_per_death", "eval_return", "score"):
        if all(any(row[name] is not None for row in rows) for rows in tables if rows):
            return name
    return "episodes"


def curve(rows: list[metrics.Row], x: str, y: str) -> Curve:
    pairs = [(row[x], row[y]) for row in rows if row[x] is not None and row[y] is not None]
    points = np.array(pairs, float).reshape(-1, 2)
    return points[:, 0], points[:, 1]


def _aligned(curves: Sequence[Curve]) -> Curve:
    """The curves on one x axis, each NaN beyond its own ends."""
    if len(curves) == 1:
        return curves[0][0], curves[0][1][None]
    xs = np.unique(np.concatenate([x for x, _ in curves]))
    xs = xs[np.linspace(0, len(xs) - 1, min(len(xs), _BAND_POINTS)).astype(int)]
    return xs, np.array([np.interp(xs, x, y, left=np.nan, right=np.nan) for x, y in curves])


def _figure(
    x_label: str, y_label: str, size: Sequence[float] | None = None
) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(_inches(SIZE if size is None else size), layout="constrained")
    # A notebook knows how to show a figure only once pyplot has been imported.
    vars(figure)["_repr_png_"] = partial(_render, figure, "png")
    axes = figure.subplots()
    axes.set_xlabel(x_label)
    axes.set_ylabel(textwrap.fill(y_label, int(9 * figure.get_figheight())))  # letters an inch
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.locator_params("x", nbins=min(6, int(figure.get_figwidth())))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _inches(size: Sequence[float]) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        width, height = size
        if all(MIN_INCHES <= side <= MAX_INCHES for side in (width, height)):
            return width, height
    raise FlappyError(
        f"a plot's size is a width and a height of {MIN_INCHES} to {MAX_INCHES} inches,"
        f" not {size!r}"
    )


def _save(figure: "Figure", out: Path) -> None:
    ending = out.suffix.lower()
    if ending not in _ENDINGS:
        raise FlappyError(f"a plot must end in .png, .svg or .pdf, not {out.name!r}")
    write_atomically(out, _render(figure, ending.removeprefix(".")))


def _render(figure: "Figure", kind: str) -> bytes:
    import matplotlib

    # SVG keeps text as text, so the viewer's fonts supply scripts that ours lacks.
    # Journals refuse a PDF with the default Type 3 fonts.
    style = matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42})
    content = io.BytesIO()
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        figure.savefig(content, format=kind, dpi=110)
    return content.getvalue()
