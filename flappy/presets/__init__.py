"""The recipes, one flat TOML file each. `NAME.toml` serves all algorithms, `NAME-ALGO.toml` one."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def values(names: Iterable[str], family: str) -> dict[str, Any]:
    """The settings in these presets. A later one overrides an earlier."""
    paths = (FOLDER / f"{stem}.toml" for name in names for stem in (name, f"{name}-{family}"))
    tables = (tomllib.loads(path.read_text(encoding="utf-8")) for path in paths if path.exists())
    return {name: value for table in tables for name, value in table.items()}
