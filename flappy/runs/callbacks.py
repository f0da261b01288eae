"""Keras callbacks, for any algorithm. A round is their batch; an evaluation ends their epoch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flappy.backend import Model, keras
from flappy.errors import FlappyError


class Callbacks:
    """They are given the model that is evaluated."""

    def __init__(self, callbacks: Sequence[Any], model: Model, go_on: Callable[[], bool]) -> None:
        kinds = keras.callbacks
        for callback in callbacks:
            if not isinstance(callback, kinds.Callback):
                raise FlappyError(f"callbacks must be Keras callbacks, not {callback!r}")
            if isinstance(callback, kinds.LearningRateScheduler | kinds.ReduceLROnPlateau):
                raise FlappyError("learning_rate and final_learning_rate set the schedule here")
        self._callbacks = list(callbacks)
        self._model = model
        self._go_on = go_on
        self._epoch = self._round = 0
        self._logs: dict[str, float] = {}
        model.stop_training = False
        for callback in callbacks:
            callback.set_model(model)
            callback.set_params({"verbose": 0, "epochs": None, "steps": None})

    @property
    def want_to_stop(self) -> bool:
        return bool(self._model.stop_training)

    def begin(self) -> None:
        self._call("on_train_begin", {})

    def round_done(self, figures: Mapping[str, float]) -> None:
        if not self._round:
            self._call("on_epoch_begin", self._epoch, {})
        self._call("on_train_batch_begin", self._round, {})
        self._logs |= figures
        self._call("on_train_batch_end", self._round, dict(figures))
        self._round += 1

    def evaluated(self, figures: Mapping[str, float]) -> None:
        if self._round:
            self._logs |= figures
            self._call("on_epoch_end", self._epoch, dict(self._logs))
            self._epoch, self._round = self._epoch + 1, 0
            self._model.stop_training |= not self._go_on()

    def end(self) -> None:
        self._call("on_train_end", self._logs)

    def _call(self, hook: str, *arguments: Any) -> None:
        for callback in self._callbacks:
            getattr(callback, hook)(*arguments)
