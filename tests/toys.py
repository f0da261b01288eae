"""Tiny environments whose best returns are known."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Coin(gymnasium.Env):
    """Shows a coin, and pays for naming it, `length` times. The functions change how."""

    open_count = 0

    def __init__(
        self,
        length=1,
        pay=1.0,
        wage=0.0,
        sees=None,
        show=lambda coin, random: np.float32([2 * coin - 1]),
        does=None,
        judge=lambda action, coin: action == 5 + coin,
    ):
        self.observation_space = spaces.Box(-1, 1, (1,)) if sees is None else sees
        self.action_space = spaces.Discrete(2, start=5) if does is None else does
        self.length, self.pay, self.wage, self.show, self.judge = length, pay, wage, show, judge
        Coin.open_count += 1

    def reset(self, *, seed=None, options=None):
        assert seed is None or seed < 2**32
        super().reset(seed=seed)
        self.steps = 0
        return self.toss(), {}

    def toss(self):
        self.coin = int(self.np_random.integers(2))
        return self.show(self.coin, self.np_random)

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = self.wage + self.pay * self.judge(action, self.coin)
        self.steps += 1
        return self.toss(), reward, self.steps == self.length, False, {}

    def close(self):
        Coin.open_count -= 1


class Promise(gymnasium.Env):
    """Naming the coin on step 1 is paid on step 5, and the other choice a little at once.

    The best return is 1. An agent that looks only at the next reward gets 0.2.
    """

    observation_space = spaces.Box(-5, 5, (3,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.coin, self.steps, self.kept = int(self.np_random.integers(2)), 0, False
        return np.float32([self.coin, 0, 0]), {}

    def step(self, action):
        self.steps += 1
        if self.steps == 1:
            self.kept = action == self.coin
        reward = 0.2 * (self.steps == 1 and not self.kept) + (self.steps == 5 and self.kept)
        return np.float32([self.coin, self.steps, self.kept]), reward, self.steps == 5, False, {}


class Chores(gymnasium.Env):
    """Three chores, each done once; only the mask says which are left. Doing 2 first pays 1."""

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.left = np.ones(3, np.int8)
        return 0, {"action_mask": self.left.copy()}

    def step(self, action):
        assert self.left[action], "a forbidden action"
        self.left[action] = 0
        done = 3 - int(self.left.sum())
        paid = float(done == 1 and action == 2)
        return done, paid, done == 3, False, {"action_mask": self.left.copy()}


def stripe(shape, dtype, axis, high=1):
    """Arguments for a Coin that shows a picture whose first or second half is lit."""

    def show(coin, random):
        picture = np.zeros(shape, dtype)
        half = shape[axis] // 2
        np.moveaxis(picture, axis, 0)[coin * half :][:half] = high
        return picture

    return {"sees": spaces.Box(0, high, shape, dtype), "show": show}


_PICTURE = stripe((8, 8), np.uint8, 0, 255)
MIXED = {
    "sees": spaces.Dict(picture=_PICTURE["sees"], flip=spaces.Discrete(2)),
    "show": lambda coin, random: {
        "flip": (flip := int(random.integers(2))),
        "picture": _PICTURE["show"](coin ^ flip, random),
    },
}

for name, limit, arguments in [
    ("Coin", None, {}),
    ("Mixed", None, MIXED),
    ("Stripe", None, stripe((3, 8, 8), np.uint8, 1, 255)),
    ("Unpaid", None, {"length": 3, "pay": 0.0}),
    ("Endless", 3, {"length": None, "pay": 0.0, "wage": 1.0}),
    ("Unlimited", None, {"length": None, "pay": 0.0, "wage": 1.0}),
]:
    gymnasium.register(f"{name}-v0", Coin, max_episode_steps=limit, kwargs=arguments)
gymnasium.register("Promise-v0", Promise)
gymnasium.register("Chores-v0", Chores)
