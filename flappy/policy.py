"""A trained net, choosing actions."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from flappy.backend import Array, Model, compiled, models
from flappy.errors import FlappyError
from flappy.tasks.batch import Batch, Player
from flappy.tasks.descriptions import leaves
from flappy.tasks.observations import stack
from flappy.tasks.task import Spaces

_WORTH_COMPILING = 32  # games


class Policy:
    """Call it with a batch of an environment's observations to get a batch of its actions.

    Its outputs are Q values, logits, or means and log deviations. `net` computes them from states.
    """

    def __init__(
        self, net: Model, spaces: Spaces, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.net = net
        self.settings = settings  # of the run, if it was loaded from a checkpoint
        self.spaces = spaces
        self.outputs = compiled(net)
        # Twice as fast on pictures, but it compiles anew for each batch size.
        xla = spaces.observations.size and models.suits_xla(net)
        self.steady_outputs = compiled(net, xla=True) if xla else self.outputs
        self._recent: deque[Array] = deque(maxlen=spaces.observations.history)

    @cached_property
    def model(self) -> Model:
        """A Keras model from observations to outputs. It saves, and loads without flappy."""
        from flappy.standalone import standalone

        return standalone(self.net, self.spaces)

    @cached_property
    def gives_q(self) -> bool:
        """Otherwise its outputs describe a distribution over actions."""
        return isinstance(self.net.layers[-1], models.QValues)

    @property
    def ceiling(self) -> float | None:
        """If set, Q lies between -1 and this, and its distance below this is a risk."""
        return self.net.layers[-1].ceiling if self.gives_q else None

    def __call__(self, observations: Any, action_mask: Any = None) -> Array:
        """Given single pictures, it remembers the last few; `reset` it when an episode begins."""
        states, actions = self.states_of(observations), self.spaces.actions
        if action_mask is None and actions.masked:
            raise FlappyError('this agent learned with masks: pass action_mask=info["action_mask"]')
        if isinstance(action_mask, tuple):
            action_mask = np.concatenate(action_mask, axis=-1)
        masks = None if action_mask is None else actions.open_options(np.atleast_2d(action_mask))
        return actions.for_environment(self.act(states, masks))

    def preferences(self, outputs: Array) -> Array:
        """Outputs on a scale where differences count. Risks differ by factors, not by amounts."""
        if self.ceiling is None:
            return outputs
        return np.asarray(-np.log(np.maximum(self.ceiling - outputs, 1e-37)))

    def reset(self) -> None:
        self._recent.clear()

    def act(self, states: Array, masks: Array | None = None) -> Array:
        """The best action for each state, in the form that a `Batch` takes."""
        return self.spaces.actions.best(self.outputs(states), masks)

    def play(self, batch: Batch) -> Array:
        """`act` for the games still in their first episode. The others get any action."""
        return self.spaces.actions.best(self._outputs_for(batch), batch.masks)

    def sampler(self, seed: int) -> Player:
        """A player that draws its actions, as in training."""
        if self.gives_q:
            raise FlappyError(
                "--sample needs a policy gradient's agent; DQN has only a best action"
            )
        random = np.random.default_rng(seed)
        return lambda b: self.spaces.actions.sample(self._outputs_for(b), random, b.masks)

    def states_of(self, observations: Any) -> Array:
        spec = self.spaces.observations
        arrays = self._arrays(observations)
        shapes, wanted = [a.shape[1:] for a in arrays], [leaf.shape for leaf, _ in spec.parts]
        if shapes == wanted and not spec.stacked:
            frames = spec.frames(arrays)
            if self._recent and len(self._recent[-1]) != len(frames):
                self.reset()
            self._recent.extend([frames] * (1 if self._recent else spec.history))
            return stack(list(self._recent))
        if spec.stacked and shapes == [spec.stacked_shapes[0]]:
            apart = arrays[0].reshape(-1, *wanted[0], spec.stacked)
            return stack([spec.frames([apart[..., t]]) for t in range(-spec.history, 0)])
        if [shape[1:] for shape in shapes] == wanted and shapes[0] >= (spec.history,):
            return stack([spec.frames([a[:, t] for a in arrays]) for t in range(-spec.history, 0)])
        if not spec.size and shapes == [spec.state_shape]:  # flattened already
            return arrays[0].astype(np.float32)
        expected = spec.stacked_shapes if spec.stacked else wanted
        raise FlappyError(
            f"expected a batch of observations of shape {', '.join(map(str, expected))},"
            f" not {', '.join(str(a.shape) for a in arrays)}"
        )

    def _arrays(self, observations: Any) -> list[Array]:
        """Takes a list of observations, or one whose every part is a batch."""
        space = self.spaces.observations.space
        try:
            if isinstance(observations, Mapping | tuple) and space.shape is None:
                return [np.asarray(part) for part in leaves(space, observations)]
            if space.shape is None and not isinstance(observations, np.ndarray):
                each = (leaves(space, observation) for observation in observations)
                return [np.array(parts) for parts in zip(*each, strict=True)]
            return [np.asarray(observations)]
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise FlappyError(f"expected a batch of observations of {space}: {error}") from None

    def _outputs_for(self, batch: Batch) -> Array:
        if batch.playing.sum() > max(batch.games / 2, _WORTH_COMPILING):
            return self.steady_outputs(batch.states)
        needed = self.outputs(batch.states[batch.playing])
        outputs = np.zeros((batch.games, needed.shape[1]), np.float32)
        outputs[batch.playing] = needed
        return outputs


def restore(variables: Mapping[str, Sequence[Any]], saved: Mapping[str, Sequence[Array]]) -> None:
    """Set `variables` from a checkpoint's arrays: all of them or, if any does not fit, none."""
    for group, members in variables.items():
        if [tuple(v.shape) for v in members] != [a.shape for a in saved.get(group, ())]:
            raise FlappyError(f"the checkpoint's {group} arrays do not fit the network")
    for group, members in variables.items():
        for variable, array in zip(members, saved.get(group, ()), strict=True):
            variable.assign(array)
