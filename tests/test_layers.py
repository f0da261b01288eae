"""The order of imports that docs/architecture.md gives."""

import re

from conftest import ROOT

LAYERS = [
    *("__init__", "cli", "modes", "options", "api", "runs", "show", "learn", "agent", "arena"),
    *(
        "envs",
        "game",
        "metrics",
        "settings",
        "references",
        "recipes",
        "inputs",
        "files",
        "errors",
        "paths",
    ),
    "quiet",
]


def test_imports_run_one_way():
    package = ROOT / "flappy"
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        source = path.read_text(encoding="utf-8")
        imported = set(re.findall(r"from flappy(?:\.| import )(\w+)", source))
        assert imported <= set(LAYERS[LAYERS.index(layer) :]), path
