"""Add a bobbing boulder to the first level, play it, and train on it.

From this folder, `flappy play --level own_element:level` lets you try it yourself.
"""

import numpy as np

import flappy
from flappy.game import Element, Game, Level, PipeElement


class Boulder(Element):
    def __init__(self):
        inside = np.hypot(*np.mgrid[-11:12, -11:12]) < 11.5
        super().__init__(inside[..., None] * np.uint8([255, 190, 70, 255]), x=388, y=90)
        self.phase = np.array(0.0)  # an array is a field: every game gets its own

    def advance(self):
        super().advance()  # drift with the cave
        self.y[:] = 90 + 30 * np.sin(self.phase + self.x / 50)

    def spawn(self, which):
        super().spawn(which)  # come in again from the right
        self.phase[which] = 2 * np.pi * self.random(which)


level = Level("boulders", [PipeElement(), Boulder()])

if __name__ == "__main__":
    game = Game(level=level)
    print([game.frame_step([1, 0])[1] for _ in range(5)])
    flappy.train(level=level, steps=20_000)
