"""A game of your own, learned from its pictures.

A moth crosses a dark room and must reach the lantern, which hangs anywhere on the far wall.
From this folder, `flappy train --env own_game:Lantern-v0 --env-kwargs size=10` trains DQN.
"""

import gymnasium
import numpy as np

import flappy


class Lantern(gymnasium.Env):
    def __init__(self, size=8):
        self.size = size
        self.observation_space = gymnasium.spaces.Box(0, 255, (size, size, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(3, start=-1)  # up, straight on, down

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column = self.size // 2, 0
        self.lantern = self.np_random.integers(self.size)
        return self.picture(), {}

    def step(self, action):
        self.row = min(max(self.row + action, 0), self.size - 1)
        self.column += 1
        arrived = self.column == self.size - 1
        return self.picture(), float(arrived and self.row == self.lantern), arrived, False, {}

    def picture(self):
        room = np.zeros(self.observation_space.shape, np.uint8)
        room[self.lantern, -1] = 255, 190, 60
        room[self.row, self.column] = 120, 160, 255
        return room


gymnasium.register("Lantern-v0", Lantern)

if __name__ == "__main__":
    print(flappy.train(env=Lantern, algo="ppo", steps=12_000).evaluation)
