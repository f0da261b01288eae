"""The manual's snippets, the examples, the exercises and the notebook all run."""

import re
import runpy
import shlex
import shutil
import sys
import threading
from pathlib import Path

import nbformat
import pytest
from conftest import ROOT, wait_until
from nbclient import NotebookClient

import flappy
from flappy.cli import options
from flappy.runs.run import Run

PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_on_a_page_runs(page, monkeypatch):
    def briefly(train=flappy.train, **given):
        return train(**given | {"steps": 1, "minutes": None, "eval_episodes": 2})

    monkeypatch.setattr(flappy, "train", briefly)
    shutil.copy(ROOT / "examples" / "own_game.py", ".")
    sys.path.append(str(Path.cwd()))
    names = {"__name__": "snippet"}
    for snippet in blocks(page, "python"):
        if "stable_baselines3" not in snippet:  # it is no dependency of ours
            exec(snippet, names)


def test_every_command_in_the_manual_parses_and_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
            if line.startswith("flappy "):
                assert options.parse(shlex.split(line, comments=True)[1:]).mode
        folder = ROOT if page == "README.md" else ROOT / "docs"
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            assert (folder / target).exists(), (page, target)
            headings = re.findall(
                r"^#+ (.*)", PAGES.get(Path(target).name or page, ""), re.MULTILINE
            )
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert not anchor or anchor in slugs, (page, anchor)


def test_the_settings_page_is_up_to_date():
    assert runpy.run_path(ROOT / "tools/make_settings_page.py")["page"]() == PAGES["settings.md"]


@pytest.mark.parametrize(
    ("example", "least"),
    [("own_game", 0.9), ("own_network", 100), ("own_algorithm", 80), ("own_element", 0)],
)
def test_an_example_learns_and_leaves_a_run(example, least):
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    (curve,) = Path("models").glob("*.png")
    assert Run(Path("models"), curve.stem).best().checkpoint.progress.score >= least


def test_an_examples_level_can_be_named_on_the_command_line(command):
    shutil.copy(ROOT / "examples" / "own_element.py", ".")
    words = "--level", "own_element:level", "--pilot", "random"
    assert command("record", "a.gif", "--seconds", 0.2, *words)[0] == 0


@pytest.mark.parametrize(
    ("answers", "verdict"), [("exercises", "not yet"), ("solutions", "passed")]
)
def test_the_exercises_check_tells_right_from_wrong(answers, verdict, monkeypatch, capsys):
    folder = ROOT / "examples" / "exercises"
    shutil.copy(folder / f"{answers}.py", "exercises.py")
    sys.path.append(str(Path.cwd()))
    monkeypatch.setattr(sys, "argv", ["check.py"])
    with pytest.raises(SystemExit):
        runpy.run_path(str(folder / "check.py"), run_name="__main__")
    out = capsys.readouterr().out
    assert [line.partition(":")[0] for line in out.splitlines()] == [
        f"{n}. {verdict}" for n in "123"
    ], out


def test_the_notebook_runs_shows_its_results_and_can_be_interrupted():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    endless = 'flappy.train(env="CartPole-v1", run="endless", minutes=9, eval_every=1)'
    notebook.cells.append(
        nbformat.v4.new_code_cell(endless, metadata={"tags": ["raises-exception"]})
    )
    client = NotebookClient(notebook, timeout=200, extra_arguments=["--ip=127.0.0.1"])

    def interrupt():
        wait_until(Run(Path("models"), "endless").newest, seconds=200)
        client.km.provisioner.process.send_signal(2)

    threading.Thread(target=interrupt, daemon=True).start()
    client.execute()
    shown = [str(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]
    assert ("%|" in shown[0], "image/png" in shown[1], "<video" in shown[3]) == (True, True, True)
    assert ("stopped at step" in shown[-1], "KeyboardInterrupt" in shown[-1]) == (True, True)
    assert Path("models/endless.state").exists()
