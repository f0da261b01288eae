"""Three exercises. Edit this file, then run `python check.py` in this folder."""

import keras
import numpy as np

from flappy.game import Element


def dqn_target(rewards, discounts, next_q):
    """1. Return what Q should have been, for each of a batch of transitions.

    `rewards` and `discounts` have one number each; a discount is 0 where the episode ended.
    `next_q` has a row for each, with the value of every action in the state that followed.
    Use `keras.ops`, which has most of NumPy's functions. This one thinks only of the present.
    """
    return rewards


def network(shape):
    """2. Return a Keras model from pictures of this shape to features, in 5,000 weights at most.

    It must let an agent steer the moth of ../own_game.py to its lantern. This one averages the
    picture, and so cannot tell where anything is.
    """
    picture = keras.Input(shape)
    return keras.Model(picture, keras.layers.GlobalAveragePooling2D()(picture))


class Pearl(Element):
    """3. Make this a pickup: harmless, worth 2 points once, and back at a new height each time.

    docs/game.md lists what to override. As it stands, it is an obstacle.
    """

    def __init__(self):
        super().__init__(np.full((12, 12, 4), 255, np.uint8), x=380, y=180)
