"""Metrics files, as runs write them and as people and spreadsheets save them."""

from pathlib import Path

import pytest
from conftest import FIXTURES

from flappy import files, metrics
from flappy.errors import FlappyError


def test_format_1_metrics_open_and_are_written_back_unchanged():
    rows = metrics.read(FIXTURES / "format1.csv")
    assert (rows[0]["step"], rows[0]["loss"], rows[-1]["eval_return"]) == (32, None, 15)
    metrics.write(Path("copy.csv"), rows)
    assert Path("copy.csv").read_text() == (FIXTURES / "format1.csv").read_text()


@pytest.mark.parametrize(
    "content",
    [
        "step,seconds,loss\n1024,1.5,\n2048,2.125,1e-05\n",
        "\ufeffstep,seconds,loss\r\n1024,1.5,\r\n2048,2.125,1.00E-05\r\n,,\r\n",
        "sep=;\nstep;seconds;loss\n1.024;1,5;\n2.048;2,125;0,00001\n",
        'My run\n\n"Step","Seconds","Loss"\n"2,048","2.125","0.00001"\n"1,024","1.5"\n',
        "loss\tstep\tseconds\n\t1024\t1.5\n0.00001\t2048\t2.125",
    ],
)
def test_metrics_as_spreadsheets_save_them(content):
    Path("m.csv").write_bytes(content.encode())
    rows = [(row["step"], row["seconds"], row["loss"]) for row in metrics.read(Path("m.csv"))]
    assert rows == [(1024, 1.5, None), (2048, 2.125, 1e-5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2", "no header"),
        ("step,seconds\n1,2\n2,soon", "line 3"),
        ("step,seconds\n1,2\n12x8,3", "line 3 has '12x8'"),
        ("step,seconds\n1,2\nl28,3\nmean,2.5", "line 3 has 'l28'"),
        ("step,seconds\n1,2\n,3\n4,5", "line 3 has no step"),
        ("step,seconds\nsome,words", "line 2"),
        ("", "is empty"),
        ("step,seconds\n1,2,5", "more cells"),
        ("step;seconds\n1;2,125", "line 2"),
        ("step;seconds\n1;2,5\n2;3.5", "line 3"),
    ],
)
def test_metrics_that_are_unclear(content, cause):
    Path("m.csv").write_text(content)
    with pytest.raises(FlappyError, match=cause):
        metrics.read(Path("m.csv"))


def test_a_column_that_a_user_added_is_kept():
    Path("m.csv").write_text("step,seconds,My notes\n1,2,so far so good\n")
    metrics.write(Path("m.csv"), metrics.read(Path("m.csv")))
    assert metrics.read(Path("m.csv"))[0]["My notes"] == "so far so good"


@pytest.mark.parametrize(
    "content",
    [
        "step,seconds,loss\n1,2,0.5\n3,4,1.5\nmean,3,1\n",
        "step,seconds,loss\n1,2,0.5\n3,4,1.5\n,,\n,,1\nlast 10,#DIV/0!,=SUM(C2:C3),see above\n",
        "step,seconds,loss\nBest,4,1.5\n1,2,0.5\n3,4,1.5\n",
        "step;seconds;loss\n1;2;0,5\n3;4;1,5\n平均;3.0;1\n",
        "loss,step,seconds\n0.5,1,2\n1.5,3,4\nTotal:,4,6\n",
        "My best run\nstep,seconds,loss\n1,2,0.5\n3,4,1.5\n",
        "step,seconds,loss,\n1,2,0.5,odd\n3,4,1.5\n",
    ],
)
def test_additions_are_no_data_and_survive_resuming(content, capsys):
    path = Path("m.csv")
    path.write_text(content, encoding="utf-8")
    rows = metrics.read(path)
    assert [(row["step"], row["loss"]) for row in rows] == [(1, 0.5), (3, 1.5)]
    assert metrics.read_or_set_aside(path) == rows
    metrics.write(path, rows)
    assert metrics.read_or_set_aside(path) == rows
    assert Path("m.csv.edited").read_text(encoding="utf-8") == content
    assert len(list(Path().iterdir())) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_unreadable_files_are_set_aside_and_never_overwritten(capsys):
    contents = [b"", b"\xff\xfe\x00", b"step,seconds\n1,soon\n"]
    for content in contents:
        Path("m.csv").write_bytes(content)
        assert metrics.read_or_set_aside(Path("m.csv")) == []
    kept = {path.name: path.read_bytes() for path in Path().iterdir()}
    names = ["m.csv.unreadable", "m.csv.unreadable-2", "m.csv.unreadable-3"]
    assert kept == dict(zip(names, contents, strict=True))
    notes = capsys.readouterr().err.splitlines()
    assert all(name in line for name, line in zip(names, notes, strict=True))


def test_a_run_without_metrics_resumes_in_silence(capsys):
    assert metrics.read_or_set_aside(Path("m.csv")) == []
    assert (list(Path().iterdir()), capsys.readouterr().err) == ([], "")


def test_a_file_that_cannot_be_set_aside_gets_one_line():
    with pytest.raises(FlappyError, match="cannot set absent aside"):
        files.set_aside(Path("absent"), ".old")


@pytest.mark.parametrize("value", [0.001, -0.0001234567, 1.234567e-12, 1.234, 123456789012])
def test_values_keep_their_digits(value):
    metrics.write(Path("m.csv"), [{"step": 1, "seconds": 1, "eval_return": value}])
    assert metrics.read(Path("m.csv"))[0]["eval_return"] == value


def test_a_loss_that_is_no_number_leaves_the_file_readable():
    metrics.write(Path("m.csv"), [{"step": 1, "seconds": 1, "loss": float("nan")}])
    assert metrics.read(Path("m.csv"))[0]["loss"] is None
