"""Learning curves: which files are drawn, under which labels, and how they are saved."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from PIL import Image

from flappy import metrics
from flappy.errors import FlappyError
from flappy.viz import plots


def write_curve(name, values=(1, 2, 3), column="score"):
    rows = [{"step": 10 * i, "seconds": i, column: value} for i, value in enumerate(values)]
    metrics.write(Path(f"{name}.csv"), rows)


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("m/a-seed1 m/a-seed2 m/b", ["a (2 runs)", "b"]),
        ("m/seed1 m/seed2", ["runs (2 runs)"]),
        ("m/lin m/linseed2 m/linseed3", ["lin", "linseed2", "linseed3"]),
        ("m/a-seed1 m/b-seed1 m/a-seed2x", ["a-seed1", "a-seed2x", "b-seed1"]),
        ("m/results", ["results"]),
        ("a/models/r b/models/r b/models/s", ["a/models/r", "b/models/r", "s"]),
        ("a/r-seed1 a/r-seed2 b/r-seed3 b/r-seed4", ["a/r (2 runs)", "b/r (2 runs)"]),
        ("x/a/m/r y/a/m/r", ["x/a/m/r", "y/a/m/r"]),
        ("seed1/r seed2/r", ["r (2 runs)"]),
        ("m/gamma=0.9.1a2b3c,seed=1 m/gamma=0.9.1a2b3c,seed=2", ["gamma=0.9 (2 runs)"]),
        (
            "m/n=1.aaaaaa,seed=1 m/n=1.aaaaaa,seed=2 m/n=1.bbbbbb,seed=3 m/n=1.bbbbbb,seed=4",
            ["n=1 #1 (2 runs)", "n=1 #2 (2 runs)"],
        ),
    ],
)
def test_which_runs_share_a_line_and_what_it_is_called(names, labels):
    for name in names.split():
        write_curve(name)
    folders = dict.fromkeys(Path(name).parent for name in names.split())
    assert legend(plots.plot_curves(folders)) == labels


def test_a_file_given_twice_is_one_run():
    write_curve("m/a")
    assert legend(plots.plot_curves(["m", Path("m/a.csv").resolve()])) == ["a"]


def test_other_tables_in_a_folder_are_skipped_but_refused_by_name(capsys):
    write_curve("m/a")
    Path("m/notes.csv").write_text("what,when\nlunch,noon\n")
    Path("m/results.csv").write_text("variant,runs,iqm\ndefault,3,1.5\n")
    Path("m/torn.csv").write_text("step,seconds\n1,2x\n")
    assert legend(plots.plot_curves("m")) == ["a"]
    (line,) = capsys.readouterr().err.splitlines()
    assert "torn.csv" in line and "line 2" in line
    for name in ("notes", "torn"):
        with pytest.raises(FlappyError, match=name):
            plots.plot_curves(["m", f"m/{name}.csv"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"paths": "m/mien.csv"}, "m holds mine.csv"),
        ({"paths": "n/deep/er"}, "this folder holds m/, other/"),
        ({"paths": ["m", "other"]}, "other holds a.txt"),
        ({"paths": []}, "no metrics files"),
        ({"y": "los"}, "did you mean loss"),
        ({"x": "steps"}, "did you mean step"),
        ({"y": "loss"}, "no loss"),
        ({"out": "c.jpg"}, ".svg or .pdf"),
        *(({"size": size}, "inches") for size in [(800, 600), (0, 4), (5,), 5, "54", (5, 1e999)]),
    ],
)
def test_what_is_wrong_is_named(options, cause):
    write_curve("m/mine")
    Path("other").mkdir()
    Path("other/a.txt").touch()
    with pytest.raises(FlappyError, match=cause):
        plots.plot_curves(**{"paths": "m"} | options)


def test_the_line_is_the_median_and_the_band_the_range_and_it_says_so():
    for seed, values in enumerate([[0, 1], [2, 5], [4, 6]]):
        write_curve(f"m/{seed}", values)
    figure = plots.plot_groups({"all": ["m"]})
    (axes,) = figure.axes
    assert axes.lines[0].get_xydata().tolist() == [[0, 2], [10, 5]]
    corners = {tuple(point) for point in axes.collections[0].get_paths()[0].vertices}
    assert corners == {(0, 0), (0, 4), (10, 1), (10, 6)}
    assert "lowest to highest" in figure.get_supxlabel()
    assert not plots.plot_curves("m").get_supxlabel()


def test_names_and_titles_stay_text():
    write_curve("m/_$x^$ 小鸟", column="eval_pipes_per_death")
    plots.plot_curves("m", "c.svg", x="seconds", title="$5^$ a run")
    svg = Path("c.svg").read_text(encoding="utf-8")
    texts = "_$x^$ 小鸟", "$5^$ a run", "seconds", "gates per death in evaluation"
    assert all(f">{text}<" in svg for text in texts)


def test_files_have_the_size_asked_for():
    write_curve("a")
    for out in ("c.PNG", "c.pdf"):
        plots.plot_curves("a.csv", out, size=(4, 3))
    with Image.open("c.PNG") as image:
        assert image.size == (440, 330)
    assert b"/MediaBox [ 0 0 288 216 ]" in Path("c.pdf").read_bytes()  # 72 points an inch


def test_a_notebook_can_show_the_figure_without_pyplot(monkeypatch):
    write_curve("a")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    program = (
        "import sys; from flappy.viz.plots import plot_curves;"
        "print(plot_curves('a.csv')._repr_png_()[1:4], 'matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "b'PNG' False\n"
