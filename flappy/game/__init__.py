"""Gloamdeep, the game. Nothing in here needs TensorFlow, a display or an audio device."""

from flappy.game.control import Control
from flappy.game.corridors import Spores, Urchins, Vents
from flappy.game.elements import Element, Flags
from flappy.game.game import Game
from flappy.game.hero import Hero
from flappy.game.levels import LEVELS, Level
from flappy.game.scenery import Palette
from flappy.game.spires import PipeElement, TidalSpires
from flappy.game.sprites import Sprite

__all__ = [
    "LEVELS",
    "Control",
    "Element",
    "Flags",
    "Game",
    "Hero",
    "Level",
    "Palette",
    "PipeElement",
    "Spores",
    "Sprite",
    "TidalSpires",
    "Urchins",
    "Vents",
]
