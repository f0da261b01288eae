"""A Keras network of your own. The algorithm adds its head.

From this folder, `flappy train --env CartPole-v1 --network own_network:residual` does the same.
"""

import keras
from keras import layers

import flappy


def residual(shape):
    observation = keras.Input(shape)
    x = layers.Dense(64)(layers.Flatten()(observation))
    for _ in range(2):
        x = x + layers.Dense(64)(layers.Dense(64, "relu")(layers.LayerNormalization()(x)))
    return keras.Model(observation, layers.Activation("tanh")(x))


if __name__ == "__main__":
    print(flappy.train(env="CartPole-v1", network=residual, steps=20_000).evaluation)
