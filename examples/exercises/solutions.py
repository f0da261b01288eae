"""Answers to the exercises, for the teacher."""

import keras
import numpy as np

from flappy.game import Element
from flappy.game.elements import HIDDEN


def dqn_target(rewards, discounts, next_q):
    return rewards + discounts * keras.ops.max(next_q, axis=1)


def network(shape):
    picture = keras.Input(shape)
    rows = keras.layers.MaxPooling2D((1, shape[1]))(picture)  # only the heights matter
    x = keras.layers.Dense(48, "relu")(keras.layers.Flatten()(rows))
    return keras.Model(picture, keras.layers.Dense(48, "relu")(x))


class Pearl(Element):
    def __init__(self):
        super().__init__(np.full((12, 12, 4), 255, np.uint8), x=380, y=180)

    def spawn(self, which):
        super().spawn(which)
        self.y[which] = 120 + 120 * self.random(which)

    def touch(self, hero, touching):
        hero.collect(2 * touching)
        self.y[touching] = HIDDEN
