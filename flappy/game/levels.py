"""The levels. Each is a list of elements and a palette."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flappy.errors import FlappyError, did_you_mean
from flappy.game.corridors import Spores, Urchins, Vents
from flappy.game.elements import Element
from flappy.game.scenery import Palette
from flappy.game.spires import PipeElement, TidalSpires
from flappy.references import imported


@dataclass(frozen=True, eq=False)
class Level:
    """Every game of a level registers its own copies of `elements`, in this order."""

    name: str
    elements: Sequence[Element]
    palette: Palette = field(default_factory=Palette)
    camera: str = "colour"  # the kind that shows an agent all that it needs here


_LEVELS = (
    Level("threshold", [PipeElement()], camera="mask"),
    Level(
        "tide",
        [TidalSpires()],
        Palette(water=(8, 34, 74), rock=(12, 30, 62), life=(110, 190, 255)),
        camera="grey",
    ),
    Level(
        "spores",
        [PipeElement(), Spores(), Urchins()],
        Palette(water=(10, 42, 34), rock=(12, 34, 30), life=(190, 240, 130)),
    ),
    Level(
        "vents",
        [PipeElement(), Vents()],
        Palette(water=(54, 22, 26), rock=(42, 20, 26), life=(255, 160, 84)),
        camera="grey",
    ),
    Level(
        "abyss",
        [TidalSpires(swing=18), Vents(), Spores(), Urchins()],
        Palette(water=(38, 16, 70), rock=(30, 16, 56), life=(255, 130, 220)),
        camera="scene",
    ),
)
LEVELS = {level.name: level for level in _LEVELS}


def find_level(level: str | Level) -> Level:
    """The level of this name, or the one that "module:name" refers to."""
    if isinstance(level, str) and ":" not in level:
        if level not in LEVELS:
            hint = did_you_mean(level, LEVELS) or f"; there are {', '.join(LEVELS)} and module:name"
            raise FlappyError(f"no level is called {level!r}{hint}")
        return LEVELS[level]
    found = imported(level) if isinstance(level, str) else level
    if not isinstance(found, Level):
        raise FlappyError(f"{level} is not a flappy.game.Level but of type {type(found).__name__}")
    return found
