"""An agent as one file that runs without flappy."""

import io
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flappy.backend import Array, Model, keras, on_device, tf
from flappy.errors import FlappyError, require_extra
from flappy.files import replacing
from flappy.references import described
from flappy.runs.selection import Agent
from flappy.tasks.batch import Batch
from flappy.tasks.descriptions import assembled, leaves
from flappy.tasks.task import Spaces

CHECKED_GAMES, CHECKED_STEPS = 4, 150
_FORMATS = (".onnx", ".tflite", ".keras")
# Of the outputs' size. A shrunk pixel may round the other way, which moves them this little.
_TOLERANCE = 0.01

Runner = Callable[[list[Array]], list[Array]]


@dataclass(frozen=True)
class Exported:
    path: Path
    inputs: dict[str, str]  # the type and shape of each

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        inputs = "; ".join(f"{name}, {kind}" for name, kind in self.inputs.items())
        return (
            f"wrote {self.path}; it agrees with the agent on {CHECKED_GAMES * CHECKED_STEPS} steps"
            f" of play\ninputs: {inputs}\noutputs: the actions, then the net's values or logits"
        )


def check(out: Path) -> None:
    if out.suffix not in _FORMATS:
        raise FlappyError(f"an export must end in .onnx, .tflite or .keras, not {out.name!r}")
    if out.suffix == ".onnx":
        for module in ("tf2onnx", "onnxruntime"):
            require_extra(module, "export", "ONNX")


def export(agent: Agent, out: Path) -> Exported:
    """The file appears only if it acts as the agent does."""
    from flappy.standalone import standalone

    check(out)
    assert agent.policy
    with on_device(), replacing(out) as partial, warnings.catch_warnings(action="ignore"):
        model = standalone(agent.policy.net, agent.spaces, with_actions=True)
        try:
            with redirect_stdout(io.StringIO()):
                runner = _written(model, partial)
        except OSError:
            raise
        except Exception as error:
            raise FlappyError(f"this net cannot become {out.suffix}: {described(error)}") from error
        _compare(agent, runner)
    shapes = {x.name: f"{x.dtype} {('batch', *x.shape[1:])}".replace("'", "") for x in model.inputs}
    return Exported(out, shapes)


def _written(model: Model, path: Path) -> Runner:
    """Write the file, and open it again as its users will."""
    names = [x.name for x in model.inputs]
    if path.suffix == ".keras":
        model.save(path)
        loaded = keras.models.load_model(path)
        return lambda arrays: [np.asarray(y) for y in loaded(arrays if arrays[1:] else arrays[0])]

    signature = [tf.TensorSpec(x.shape, x.dtype, x.name) for x in model.inputs]

    @tf.function(input_signature=signature, autograph=False)  # type: ignore[untyped-decorator]
    def act(*arrays: Any) -> Any:
        return model(list(arrays) if arrays[1:] else arrays[0])

    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    frozen = convert_variables_to_constants_v2(act.get_concrete_function())
    if path.suffix == ".onnx":
        import onnxruntime
        import tf2onnx

        inputs, outputs = ([x.name for x in side] for side in (frozen.inputs, frozen.outputs))
        converted, _ = tf2onnx.convert.from_graph_def(
            frozen.graph.as_graph_def(),
            input_names=inputs,
            output_names=outputs,
            opset=17,
            tensors_to_rename=dict(
                zip(inputs + outputs, [*names, "actions", "values"], strict=True)
            ),
        )
        path.write_bytes(converted.SerializeToString())
        session = onnxruntime.InferenceSession(path.read_bytes())
        return lambda arrays: list(session.run(None, dict(zip(names, arrays, strict=True))))

    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())
    interpreter = tf.lite.Interpreter(model_content=path.read_bytes())

    def run(arrays: list[Array]) -> list[Array]:
        for index, array in zip(_indices(interpreter.get_input_details()), arrays, strict=True):
            interpreter.resize_tensor_input(index, array.shape)
        interpreter.allocate_tensors()
        for index, array in zip(_indices(interpreter.get_input_details()), arrays, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(i) for i in _indices(interpreter.get_output_details())]

    return run


def _indices(details: list[dict[str, Any]]) -> list[int]:
    return [detail["index"] for detail in details]


def _compare(agent: Agent, runner: Runner) -> None:
    policy, seen, actions = agent.policy, agent.spaces.observations, agent.spaces.actions
    assert policy
    spaces = Spaces(agent.task.unprepared_spaces().observations, actions)
    recent: deque[list[Array]] = deque(maxlen=seen.history)
    with Batch(agent.task, spaces, CHECKED_GAMES, agent.seed) as batch:
        for _ in range(CHECKED_STEPS):
            arrays = list(leaves(seen.space, batch.envs.observations(batch.states)))
            if seen.history > 1 and not seen.stacked:
                recent.extend([arrays] * (1 if recent else seen.history))
                arrays = [np.stack(part, axis=1) for part in zip(*recent, strict=True)]
            outputs = policy.outputs(policy.states_of(assembled(seen.space, iter(arrays))))
            masks = [] if batch.masks is None else [actions.each_choice(batch.masks)]
            chosen, values = runner(arrays + masks)
            expected = actions.for_environment(actions.best(values, batch.masks))
            close = np.abs(values - outputs).max() <= _TOLERANCE * max(np.abs(outputs).max(), 1)
            if not (close and np.allclose(chosen, expected, rtol=1e-4, atol=1e-4)):
                raise FlappyError("the converted net does not act as the agent does")
            batch.step(actions.best(outputs, batch.masks))
