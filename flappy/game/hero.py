"""Wisk, the comb jelly that the player steers."""

import numpy as np
from numpy.typing import NDArray

from flappy.game import rules, sprites
from flappy.game.batch import Ints, PerGame, at_most, read, where
from flappy.game.elements import Element, Look


class Hero(Element):
    def __init__(self) -> None:
        super().__init__(sprites.named("hero"), rules.HERO_X, rules.HERO_START_Y)
        self.speed: Ints = np.array(0)
        self.age: Ints = np.array(0)  # frames swum in this episode
        self.current: Ints = np.array(0)  # how far the water carries it down on the next frame
        self.points: Ints = np.array(0)
        self.missed: Ints = np.array(0)  # points that have drifted past untaken
        self.collected_at: Ints = np.array(0)  # its age at the last pickup
        self.gain: PerGame = 0  # points touched on this frame

    def swim(self, pulses: NDArray[np.generic]) -> PerGame:
        """Advance one frame, and say which heroes hit the roof or the floor."""
        each = self.each
        sinking = at_most(read(self.speed) + rules.GRAVITY, rules.MAX_SPEED)
        self.speed[each] = speed = where(read(pulses), rules.PULSE_SPEED, sinking)
        self.y[each] = y = read(self.y) + speed + read(self.current)
        self.age[each] = read(self.age) + 1
        self.current[each] = self.gain = 0
        return (y < 0) | (y >= rules.FLOOR_Y - rules.HERO_HEIGHT)

    def push(self, dy: PerGame) -> None:
        """Carry the hero `dy` whole pixels down (negative: up) in its next move."""
        self.current += dy

    def collect(self, points: PerGame) -> None:
        """Give the hero whole points. They count unless it crashes on this frame."""
        self.gain = self.gain + points

    def look(self) -> Look:
        return Look(0, self.x, self.y)
