"""The order of imports that docs/architecture.md gives, and who may know about the game."""

import re

from conftest import ROOT

LAYERS = [
    *("__init__", "cli", "api", "runs", "viz", "recipe", "presets", "algorithms", "agent"),
    *("policy", "standalone", "architecture", "optimizers", "networks", "models", "layers"),
    *("tasks", "envs", "game", "metrics", "settings", "backend", "machine", "inputs"),
    *("references", "files", "errors", "paths", "quiet"),
]
SOURCES = {
    path.relative_to(ROOT / "flappy"): path.read_text(encoding="utf-8")
    for path in (ROOT / "flappy").rglob("*.py")
}


def imported(source):
    dotted = re.findall(r"from flappy\.(\w+)", source)
    listed = re.findall(r"from flappy import (.+)", source)
    return {*dotted, *(name.split()[0] for line in listed for name in line.split(", "))}


def test_imports_run_one_way():
    for path, source in SOURCES.items():
        layer = path.parts[0].removesuffix(".py")
        assert imported(source) <= set(LAYERS[LAYERS.index(layer) :]), path


def test_no_learner_can_see_the_game_or_its_pilot():
    for path, source in SOURCES.items():
        if path.parts[0] in ("algorithms", "policy.py", "models.py", "agent.py"):
            assert not re.search(r"\.envs\.game|pilot|gloamdeep", source), path
