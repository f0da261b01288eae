"""Write docs/settings.md from the declarations: `python tools/make_settings_page.py`."""

from pathlib import Path
from typing import Any

from flappy import recipe

PAGE = Path(__file__).resolve().parent.parent / "docs" / "settings.md"
INTRODUCTION = """\
# Settings

<!-- Made by tools/make_settings_page.py. -->

Each setting is an option (`--n-step 3`, `--no-dueling`), a line in a `--config` TOML file
(`n_step = 3`), and a keyword of `flappy.train`. A file may also give `steps` or `minutes`; it must
be UTF-8 and under 1 MB. Options override the file, which overrides the presets, which override
the defaults below. A **fixed** setting cannot change once a run has begun.

A setting takes effect or is refused. If only the start of a schedule is given (`epsilon`,
`learning_rate`), its end is lowered to match where it would lie above. A flat learning rate stays
flat, as does the flat epsilon of a run that has begun.
`--net-version 0` means `--network classic`, and 1 the task's usual network.

## Presets

They are the commented TOML files in [flappy/presets](../flappy/presets). `NAME.toml` serves every
algorithm and `NAME-ALGO.toml` one. A later file overrides an earlier.

| Task | Presets, in order |
|---|---|
"""
TASKS: dict[str, dict[str, Any]] = {
    "vectors": {"env": "CartPole-v1"},
    "`threshold`": {},
    "`threshold`, with another network": {"network": "general"},
    "`tide`, `vents`": {"level": "tide"},
    "`spores`, `abyss`, your level": {"level": "spores"},
    "`flappy-state`": {"env": "flappy-state"},
}
AFTER_TASKS = """\
| other pictures | `pictures`, then `boards` if no side is over 16 pixels |

Then come `classic`, for `--preset classic`, and `network-NAME` for a network that needs its frames
in a certain form.
"""


def page() -> str:
    lines = []
    for name, given in TASKS.items():
        presets = recipe.resolve(given).task.presets(given.get("network"))
        lines.append(f"| {name} | {', '.join(f'`{preset}`' for preset in presets)} |")
    lines.append(AFTER_TASKS.rstrip())
    for owner, settings in recipe.declared().items():
        heading = "every run" if owner == "all" else owner
        lines += ["", f"## For {heading}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        for name, rule in settings.rules().items():
            if rule.help:
                choices = f" ({', '.join(rule.choices)})" if rule.choices else ""
                fixed = "; **fixed**" if rule.fixed else ""
                default = str(rule.default).lower()
                lines.append(f"| `{name}` | {default} | {rule.help}{choices}{fixed} |")
    return INTRODUCTION + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
