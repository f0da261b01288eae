"""A trained net, acting greedily."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from numpy.typing import ArrayLike

from flappy.arena import Arena, Array, Spaces
from flappy.errors import FlappyError
from flappy.game import frames
from flappy.learn import networks
from flappy.settings import Settings


def q_net(settings: Settings, spaces: Spaces) -> keras.Model:
    bounded = settings.loss == "log"
    return networks.get_net(settings.net_version, spaces, settings.width, settings.dueling, bounded)


class Policy:
    """Call it with a batch of observations to get a batch of actions."""

    def __init__(self, settings: Settings, spaces: Spaces) -> None:
        self.settings = settings
        self.spaces = spaces
        if settings.algo == "dqn":
            self.model = networks.policy_of(q_net(settings, spaces))
        else:
            self.model = networks.actor_net(settings.net_version, spaces, settings.width)
        self.outputs = networks.compiled(self.model)  # states to Q values, logits or means
        # Twice as fast on pixels, so worth compiling for a batch that is mostly still playing.
        compact = not spaces.features and settings.net_version > 0
        self._whole_batch = networks.compiled(self.model, xla=True) if compact else None

    def act(self, states: Array) -> Array:
        """The best action for each state, in the form an `Arena` takes."""
        outputs = self.outputs(states)
        if self.spaces.continuous:
            return outputs[:, : self.spaces.actions]
        return np.asarray(outputs.argmax(axis=1))

    def play(self, arena: Arena) -> Array:
        """`act` for the games still in their first episode. The others get any action."""
        if self._whole_batch and arena.playing.sum() > max(arena.games / 2, 32):
            return np.asarray(self._whole_batch(arena.states).argmax(axis=1))
        chosen = self.act(arena.states[arena.playing])
        actions = np.zeros((arena.games, *chosen.shape[1:]), chosen.dtype)
        actions[arena.playing] = chosen
        return actions

    def __call__(self, observations: ArrayLike) -> Array:
        batch = np.asarray(observations)
        size = self.spaces.features
        shape = (size,) if size else (frames.SIZE, frames.SIZE, frames.HISTORY)
        if batch.shape[1:] != shape:
            raise FlappyError(
                f"expected a batch of observations of shape {shape}, not {batch.shape}"
            )
        if size:
            return self.spaces.legal(self.act(batch.astype(np.float32)[:, None]))
        return self.act(frames.pack(batch.transpose(0, 3, 1, 2)))


def restore(
    variables: Mapping[str, Sequence[keras.Variable]], saved: Mapping[str, Sequence[Array]]
) -> None:
    """Set `variables` from a checkpoint's arrays: all of them or, if any does not fit, none."""
    for group, members in variables.items():
        if [tuple(v.shape) for v in members] != [a.shape for a in saved.get(group, ())]:
            raise FlappyError(f"the checkpoint's {group} arrays do not fit the net it describes")
    for group, members in variables.items():
        for variable, array in zip(members, saved[group], strict=True):
            variable.assign(array)
