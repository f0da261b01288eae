"""The game itself. Nothing in here needs TensorFlow, a display or an audio device."""

from flappy.game.control import Control
from flappy.game.elements import Bird, Element, Flags, PipeElement
from flappy.game.game import Game

__all__ = ["Bird", "Control", "Element", "Flags", "Game", "PipeElement"]
