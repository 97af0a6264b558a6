"""Running ONNX: one node, to compute a constant, and the whole model, to set against what was read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper

from verify.maps.agreement import CannotRun, Observation
from verify.maps.models.builder import Signal, Unsupported
from verify.maps.models.onnx_file import widened
from verify.maps.models.onnx_operators import FLOAT_TYPES
from verify.maps.numeric import Floats

Array: TypeAlias = NDArray[Any]
Runner: TypeAlias = Callable[[None, dict[str, Array]], Any]

# onnxruntime refuses the version that a newer onnx stamps on a file, though operators do not depend on it.
IR_VERSION = 10


def _session(model: onnx.ModelProto) -> Runner:
    """The model as it is written, with nothing fused, and the same on any number of cores."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    model.ir_version = IR_VERSION
    run: Runner = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"]).run
    return run


def run_node(node: onnx.NodeProto, constants: Mapping[str, Array], kinds: Sequence[int], opset: int) -> list[Array]:
    """The outputs, of these element types, as onnxruntime computes them."""
    # It hands over NumPy's own types only. The other floats pass exactly as float32.
    dtypes = [helper.tensor_dtype_to_np_dtype(kind) for kind in kinds]
    passed = [helper.np_dtype_to_tensor_dtype(widened(np.empty(0, dtype)).dtype) for dtype in dtypes]
    casts = [helper.make_node("Cast", [x], [f"{x} cast"], to=to) for x, to in zip(node.output, passed, strict=True)]
    outputs = [helper.make_empty_tensor_value_info(cast.output[0]) for cast in casts]
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph([node, *casts], "node", [], outputs, tensors)
    try:
        results = _session(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]))(None, {})
    except Exception:  # its errors share no narrower class
        raise Unsupported from None
    return [result.astype(dtype) for result, dtype in zip(results, dtypes, strict=True)]


@dataclass
class FileRun:
    """A model to be run on samples, `batch` of them at a time.

    The nodes numbered in `unread` are left out, and random numbers stand for their outputs, so that the layers around
    an operator which nobody can run are still compared. `signals` and `kinds` are the wires and types of its tensors,
    and `watched` are those that a run shows.
    """

    model: onnx.ModelProto
    inputs: Sequence[str]
    signals: Mapping[str, Signal]
    kinds: Mapping[str, int]
    unread: Collection[int]
    watched: Sequence[str]
    batch: int

    @cached_property
    def fed(self) -> list[str]:
        nodes = self.model.graph.node
        needed = {name for number, node in enumerate(nodes) if number not in self.unread for name in node.input}
        return [*self.inputs, *(name for k in self.unread for name in nodes[k].output if name and name in needed)]

    @cached_property
    def cut_down(self) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        graph = model.graph
        del graph.node[:], graph.input[:], graph.output[:], graph.value_info[:]
        graph.node.extend(node for number, node in enumerate(self.model.graph.node) if number not in self.unread)
        graph.input.extend(helper.make_tensor_value_info(name, self.kinds[name], None) for name in self.fed)
        for name in self.watched:
            shown = name
            if self.kinds[name] == onnx.TensorProto.BFLOAT16:  # which onnxruntime cannot hand over
                shown = f"{name} in float32"
                graph.node.append(helper.make_node("Cast", [name], [shown], to=onnx.TensorProto.FLOAT))
            graph.output.append(helper.make_empty_tensor_value_info(shown))
        return model

    @cached_property
    def session(self) -> Runner | None:
        try:
            return _session(self.cut_down)
        except Exception:
            return None

    def run(self, feeds: dict[str, Array]) -> list[Array]:
        """In onnxruntime. It lacks old operator sets, and much in float64 or bfloat16; ONNX's own has those."""
        try:
            if self.session and all(array.dtype.kind in "fiub" for array in feeds.values()):
                return list(self.session(None, feeds))
            from onnx.reference import ReferenceEvaluator

            return list(ReferenceEvaluator(self.cut_down).run(None, feeds))  # type: ignore[arg-type]
        except Exception as error:
            raise CannotRun(str(error)) from None

    def feeds(self, rows: Floats) -> dict[str, Array]:
        rng, feeds = np.random.default_rng(0), {}
        for name in self.fed:
            wires, dtype = self.signals[name].wires, helper.tensor_dtype_to_np_dtype(self.kinds[name])
            shape = (len(rows) * wires.shape[0], *wires.shape[1:]) if wires.ndim else ()
            if self.kinds[name] not in FLOAT_TYPES:
                feeds[name] = np.zeros(shape, dtype)
            else:
                values = rows[:, wires.ravel()] if name in self.inputs else rng.uniform(-1, 1, shape)
                feeds[name] = values.reshape(shape).astype(dtype)
        return feeds

    def by_sample(self, name: str, array: Array) -> Array | None:
        """A tensor's entries with a row for each sample, if one axis tells the samples apart."""
        shape = self.signals[name].shape
        if self.batch == 1:
            return array.reshape(1, -1) if array.shape == shape or (shape, array.shape) == ((1,), ()) else None
        is_output = any(info.name == name for info in self.model.graph.output)
        for axis, length in enumerate(shape):
            if array.shape == (*shape[:axis], length * self.batch, *shape[axis + 1 :]) and (is_output or length == 1):
                return np.stack([part.ravel() for part in np.split(array, self.batch, axis)])
        return None

    def observe(self, rows: Floats) -> list[Observation]:
        found: dict[str, list[Array]] = {}
        for start in range(0, len(rows), self.batch):
            samples = rows[start : start + self.batch]
            feeds = self.feeds(np.resize(samples, (self.batch, rows.shape[1])))
            results = dict(zip(self.watched, self.run(feeds), strict=True)) if self.watched else {}
            for name, array in (feeds | results).items():
                if self.kinds[name] not in FLOAT_TYPES:
                    continue
                if (values := self.by_sample(name, np.asarray(array))) is not None:
                    found.setdefault(name, []).append(widened(values[: len(samples)]))
                elif self.batch == 1 or (name in results and not self.unread):
                    raise CannotRun(
                        f"{name} has the shape {np.shape(array)}, and was read as {self.signals[name].shape}"
                    )
        return [Observation(self.signals[name].wires.ravel(), np.concatenate(parts)) for name, parts in found.items()]

    def outputs(self, names: Sequence[str], rows: Floats, dtype: str) -> Floats | None:
        """The model's own outputs for flat inputs in rows, or None if it does not compute in this dtype."""
        if {helper.tensor_dtype_to_np_dtype(self.kinds[name]).name for name in self.inputs} != {dtype}:
            return None
        whole = replace(self, unread=(), watched=names)
        try:
            results = [whole.run(whole.feeds(np.tile(row, (self.batch, 1)))) for row in rows]
        except CannotRun:
            return None
        return np.array([np.concatenate([np.ravel(widened(array)) for array in row]) for row in results], np.float64)
