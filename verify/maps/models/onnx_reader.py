"""ONNX models as layer graphs. Nodes that do not depend on the input are computed by ONNX's own evaluator."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator

from verify.errors import InputError
from verify.kernel.graph import work
from verify.maps.graph import UNKNOWN, Graph
from verify.maps.models.builder import Builder, Signal, Unsupported, require_size
from verify.maps.models.ends import START, Wanted, is_inside
from verify.maps.models.onnx_file import open_model, to_array
from verify.maps.models.onnx_operators import ACTIVATIONS, ARITHMETIC, FLOAT_TYPES, OPERATORS, Call
from verify.maps.models.onnx_versions import modernised
from verify.maps.models.pointwise import Comparison
from verify.names import shortened

# Operators that only rearrange entries, with the inputs that hold those entries; None is all of them.
REARRANGING: dict[str, tuple[int, ...] | None] = {
    **dict.fromkeys(("Identity", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Slice", "Split"), (0,)),
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "Expand", "Tile", "DepthToSpace", "SpaceToDepth"), (0,)),
    **dict.fromkeys(("SplitToSequence", "SequenceAt", "Resize"), (0,)),
    **dict.fromkeys(("Pad", "ScatterND", "ScatterElements"), (0, 2)),
    "Concat": None,
}
# Those that are computed when all their inputs are constants. None is random, and none holds a graph.
ROUNDING = {*ACTIVATIONS, *ARITHMETIC, "Pow", "MatMul", "Gemm", "Softmax", "ReduceSum", "ReduceMean", "ReduceL2"}
FOLDED = {
    *REARRANGING,
    *ROUNDING,
    *["Neg", "Clip", "Where", "Cast", "CastLike", "Shape", "Size", "ConstantOfShape", "Range", "Trilu", "Mod"],
}
FOLDED |= {
    *[
        "Equal",
        "Greater",
        "GreaterOrEqual",
        "Less",
        "LessOrEqual",
        "Not",
        "And",
        "Or",
        "Floor",
        "Ceil",
        "Sign",
        "ReduceProd",
        "EyeLike",
    ]
}
FOLDED |= {"ReduceMax", "ReduceMin", "CumSum", "DequantizeLinear"}
FOLDING_NOTE = "Weights that the file computes from constants are taken as they come out in its float type."
SHAPE_ONLY = ("Shape", "Size")
MAX_TRIAL_WORK = 2**24
WRONG_SHAPES = (ValueError, IndexError, TypeError, KeyError, AttributeError, ZeroDivisionError, AssertionError)


def _lengths(info: onnx.ValueInfoProto) -> list[int | None] | None:
    kind = info.type.tensor_type
    return [dim.dim_value if dim.dim_value > 0 else None for dim in kind.shape.dim] if kind.HasField("shape") else None


def _input_shape(info: onnx.ValueInfoProto, given: Sequence[int] | None) -> list[int | None]:
    """The shape of the whole input, whose first length may be left open. `given` may be without that axis."""
    lengths = _lengths(info)
    if given is not None:
        shape = [*given] if lengths is not None and len(lengths) == len(given) else [(lengths or [None])[0], *given]
        pairs = list(zip(lengths or shape, shape, strict=False))[len(shape) > 1 :]
        if len(lengths or shape) != len(shape) or any(length not in (None, size) for length, size in pairs):
            raise InputError(f"the input shape {tuple(given)} does not fit the model's input, of shape {lengths}")
        return [(lengths or shape)[0] or shape[0], *shape[1:]]
    if lengths is None or None in lengths[1:]:
        raise InputError(
            f"the input {shortened(info.name, 80)} has no fixed shape; give one, as in --input-shape 3,32,32"
        )
    return lengths or [1]


def _result_size(operator: str, inputs: list[Any]) -> int:
    """About the largest result that an operator could make of these arrays."""
    sizes = [np.size(item) for item in inputs if isinstance(item, np.ndarray)]
    if operator in ("ConstantOfShape", "Expand", "Tile", "Pad", "Resize"):
        counts = [abs(entry) for entry in np.ravel(inputs[1 if operator == "Pad" else -1]).tolist()]
        if operator == "Pad":
            return math.prod(length + 2 * max(counts, default=0) * (length > 1) for length in inputs[0].shape) + sum(
                counts
            )
        if operator == "Expand":
            return math.prod(np.broadcast_shapes(inputs[0].shape, tuple(counts)))
        return int(math.prod(counts) * (sizes[0] if operator == "Tile" or inputs[-1].dtype.kind == "f" else 1))
    if operator == "Range":
        return int(abs((inputs[1] - inputs[0]) / inputs[2]).item())
    if operator in ("MatMul", "Gemm"):
        return int(sizes[0] * sizes[1] // max(inputs[0].shape[-1], 1) ** 2)
    if operator.startswith("Gather"):
        return int(sizes[0] * sizes[1] // max(*inputs[0].shape, 1))
    if operator == "Concat":
        return sum(sizes)
    if operator in (*ARITHMETIC, "Pow", "Where", "Equal", "Greater", "Less", "And", "Or", "Mod"):
        return math.prod(np.broadcast_shapes(*(item.shape for item in inputs)))
    return 1


def _is_named(node: onnx.NodeProto, name: str) -> bool:
    """By its own name, or that of a module around it, which torch's newer exporter records apart."""
    scopes = (item.value for item in node.metadata_props if item.key == "pkg.torch.onnx.name_scopes")
    paths = [path for text in scopes for path in re.findall("'([^']*)'", text)[:-1]]
    return any(path and is_inside(path, name) for path in (node.name, *paths))


def _boundary(graph: onnx.GraphProto, flag: str, name: str) -> list[str]:
    """The tensors that enter the nodes so named, or for `STOP` leave them; or else the tensor so named."""
    if not any(_is_named(node, name) for node in graph.node):
        return [name]
    made: list[str] = []
    read = {True: list[str](), False: [info.name for info in graph.output]}
    for node in graph.node:
        inside = _is_named(node, name)
        made += node.output if inside else ()
        read[inside] += node.input if node.op_type not in ("Shape", "Size") else ()
    if flag == START:
        return sorted(set(read[True]) - {"", *made})
    return list(filter(set(read[False]).__contains__, filter(None, made)))


class _Reader:
    """With `whole`, a first axis of fixed length is part of the sample. Otherwise it is a batch, cut down to one."""

    def __init__(self, model: onnx.ModelProto, input_shape: Sequence[int] | None, wanted: Wanted, whole: bool) -> None:
        self.graph = model.graph
        self.boundaries = {flag: _boundary(self.graph, flag, name) for flag, name in wanted.items()}
        self.opset = max((item.version for item in model.opset_import if item.domain in ("", "ai.onnx")), default=1)
        self.tensors: dict[str, Any] = {tensor.name: to_array(tensor) for tensor in self.graph.initializer}
        self.inputs = [info for info in self.graph.input if info.name not in self.tensors]
        if not self.inputs or (input_shape and len(self.inputs) > 1):
            raise InputError(
                f"the model has {len(self.inputs)} inputs" + (", so one shape is not enough" * bool(input_shape))
            )
        shapes = [_input_shape(info, input_shape) for info in self.inputs]
        # A lone axis is a sample without a batch, and inputs that differ in their first length share no batch.
        firsts = {shape[0] if len(shape) > 1 else 1 for shape in shapes if shape[0]}
        rows = max(firsts) if len(firsts) == 1 else 1
        self.batch = 1 if whole else rows
        self.shapes = [((shape[0] or rows) // self.batch or 1, *filter(None, shape[1:])) for shape in shapes]
        self.declared = {info.name: _lengths(info) for info in (*self.graph.value_info, *self.graph.output)}
        self.builder = Builder(sum(map(math.prod, self.shapes)))

    def read(self, path: Path) -> Graph:
        builder, start = self.builder, 0
        weights = {name: array for name, array in self.tensors.items() if array.dtype.kind == "f"}
        uses = Counter(name for node in self.graph.node if node.op_type not in SHAPE_ONLY for name in node.input)
        builder.parameters, trained = [array for name, array in weights.items() if uses[name] == 1], set(weights)
        for info, shape in zip(self.inputs, self.shapes, strict=True):
            signal = Signal(builder.input.wires[start : start + math.prod(shape)].reshape(shape))
            builder.name, builder.kind, start = info.name, "input", start + math.prod(shape)
            is_real = info.type.tensor_type.elem_type in FLOAT_TYPES
            self.store(info.name, signal if is_real else builder.unknown("an input of whole numbers", [signal], shape))
        for number, node in enumerate(self.graph.node, 1):
            builder.name, builder.kind = node.name or next(iter(node.output), "") or f"node {number}", node.op_type
            inputs = [self.tensor(name) if name else None for name in node.input]
            builder.trained = node.op_type not in SHAPE_ONLY and not trained.isdisjoint(node.input)
            for name, result in zip(node.output, self.results(node, inputs), strict=False):
                self.store(name, result)
                if builder.trained and isinstance(result, np.ndarray):
                    trained.add(name)
        for flag, names in self.boundaries.items():
            builder.name, builder.kind = "outputs", "rearrangement"
            builder.end_at(flag, [item for item in map(self.tensors.get, names) if isinstance(item, Signal)])
        outputs = [self.plain(self.tensor(info.name)) for info in self.graph.output]
        first, *others = self.shapes
        sample = None if others else first[len(first) > 1 and first[0] == 1 :]
        run = partial(_run, path, [info.name for info in self.inputs], self.shapes, self.batch)
        return builder.graph(outputs, sample, run=run, free_is_assumed=True)

    def tensor(self, name: str) -> Any:
        if name not in self.tensors:
            raise InputError(f"the model is malformed or truncated: nothing computes the tensor {shortened(name, 80)}")
        return self.tensors[name]

    def store(self, name: str, result: Any) -> None:
        pinned = isinstance(result, Signal) and any(name in names for names in self.boundaries.values())
        self.tensors[name] = self.builder.pin(result) if pinned else result

    def plain(self, operand: Any) -> Any:
        """The operand, with an unknown layer in place of a comparison that no `Where` takes."""
        if not isinstance(operand, Comparison):
            return operand
        sides = operand.larger, operand.smaller
        return self.builder.unknown("a comparison", sides, np.broadcast_shapes(*(side.shape for side in sides)))

    def results(self, node: onnx.NodeProto, inputs: list[Any]) -> Sequence[Any]:
        try:
            if node.domain in ("", "ai.onnx"):
                found = self.compute(node, inputs)
                # A result that rests on a guessed shape must not pass for one that is known.
                doubtful = any(map(self.builder.follows_unknown, inputs))
                if doubtful and not all(isinstance(x, Comparison) or self.builder.follows_unknown(x) for x in found):
                    raise Unsupported
                return [*found, *(self.unknown(node, inputs, name) for name in node.output[len(found) :])]
        except Unsupported:
            pass
        except InputError as error:
            raise InputError(f"node {shortened(self.builder.name, 80)} ({node.op_type}): {error}") from None
        except WRONG_SHAPES as error:
            # After an unknown operator, shapes are only guesses.
            if not any(layer.op == UNKNOWN for layer in self.builder.layers):
                problem = f"node {shortened(self.builder.name, 80)} ({node.op_type}) is malformed"
                raise InputError(f"{problem}: {shortened(str(error), 200)}") from None
        return [self.unknown(node, inputs, name) for name in node.output]

    def compute(self, node: onnx.NodeProto, inputs: list[Any]) -> Sequence[Any]:
        node, inputs, opset = modernised(node, inputs, self.opset)
        operator = node.op_type
        attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        if any(value is None for value in attributes.values()):
            raise ValueError("an attribute has no type")
        if operator == "Constant":
            (value,) = attributes.values()
            kind = np.float32 if "float" in next(iter(attributes)) else None
            return [to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value, kind)]
        if operator in ("Shape", "Size") and isinstance(inputs[0], Signal):
            inputs = [inputs[0].wires]
        if operator == "CastLike" and isinstance(inputs[0], np.ndarray) and isinstance(inputs[1], Signal):
            inputs = [
                inputs[0],
                np.zeros(1, onnx.helper.tensor_dtype_to_np_dtype(self.inputs[0].type.tensor_type.elem_type)),
            ]
        if all(item is None or isinstance(item, np.ndarray) for item in inputs):
            return self.fold(node, inputs, opset)
        inputs = [item if operator == "Where" and k == 0 else self.plain(item) for k, item in enumerate(inputs)]
        if operator in REARRANGING and attributes.get("mode") != b"linear":
            return self.rearrange(node, inputs, attributes, opset)
        # Batch normalisation returns statistics only in training, where it computes another map.
        if operator not in OPERATORS or (operator == "BatchNormalization" and any(node.output[1:])):
            raise Unsupported
        return [Call(self.builder, operator, list(map(self.builder.receive, inputs)), attributes, opset).result()]

    def evaluate(self, node: onnx.NodeProto, inputs: list[Any], opset: int) -> Sequence[Any]:
        require_size([_result_size(node.op_type, inputs)])
        names = ["" if item is None else f"input {k}" for k, item in enumerate(inputs)]
        outputs = [f"output {k}" for k in range(len(node.output))]
        alone = onnx.helper.make_node(node.op_type, names, outputs)
        alone.attribute.extend(node.attribute)
        declare = onnx.helper.make_empty_tensor_value_info
        graph = onnx.helper.make_graph([alone], "node", [*map(declare, filter(None, names))], [*map(declare, outputs)])
        try:
            with np.errstate(all="ignore"):
                feeds = {name: item for name, item in zip(names, inputs, strict=True) if name}
                return ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)  # type: ignore[return-value]
        except (NotImplementedError, RuntimeError):
            raise Unsupported from None

    def fold(self, node: onnx.NodeProto, inputs: list[Any], opset: int) -> Sequence[Any]:
        if node.op_type not in FOLDED or node.op_type.endswith("Sequence"):
            raise Unsupported
        results = [np.asarray(result) for result in self.evaluate(node, inputs, opset)]
        if node.op_type in ROUNDING and results[0].dtype.kind == "f":
            self.builder.note(FOLDING_NOTE)
        return results

    def rearrange(
        self, node: onnx.NodeProto, inputs: list[Any], attributes: dict[str, Any], opset: int
    ) -> Sequence[Any]:
        """Run the operator itself on the wires."""
        operator, carried = node.op_type, REARRANGING[node.op_type] or range(len(inputs))
        blends = attributes.get("reduction", b"none") != b"none" or attributes.get("mode") == b"cubic"
        padded = operator == "Pad" and (len(inputs) == 1 or attributes.get("mode", b"constant") == b"constant")
        if (
            blends
            or (padded and len(inputs) == 1)
            or attributes.get("coordinate_transformation_mode") == b"tf_crop_and_resize"
        ):
            raise Unsupported
        if padded and (len(inputs) < 3 or inputs[2] is None):
            inputs = [*inputs[:2], np.zeros((), np.float32), *inputs[3:]]
        if any(isinstance(item, Signal) for k, item in enumerate(inputs) if k not in carried):
            raise Unsupported
        if operator == "SequenceAt":
            return [inputs[0][inputs[1].item()]]
        arrays = [
            self.builder.wires(item) if k in carried and item is not None else item for k, item in enumerate(inputs)
        ]
        if operator == "Reshape":
            arrays[1] = self.for_one_sample(arrays[1], arrays[0].size)
        if operator == "Resize":  # its evaluator takes floats
            arrays[0] = arrays[0].astype(np.float64)
        results = self.evaluate(node, arrays, opset)
        return [
            [Signal(part) for part in item] if isinstance(item, list) else Signal(np.asarray(item, np.int64))
            for item in results
        ]

    def for_one_sample(self, shape: NDArray[np.int64], size: int) -> NDArray[np.int64]:
        """A shape that was written for the batch size of the export."""
        stale = shape[0] == self.batch if -1 in shape else math.prod(shape.tolist()) == size * self.batch
        if self.batch == 1 or not stale or shape[0] % self.batch:
            return shape
        return np.array([shape[0] // self.batch, *shape[1:]])

    def unknown(self, node: onnx.NodeProto, inputs: list[Any], output: str) -> Signal:
        """Its shape is the declared one, or else that of its input, as far as the layers that read it agree."""
        compared = ((item.larger, item.smaller) if isinstance(item, Comparison) else (item,) for item in inputs)
        operands = [operand for sides in compared for operand in sides]
        lengths = self.declared.get(output)
        if lengths and None not in lengths[1:]:
            shape = [1 if lengths[0] in (None, self.batch) else lengths[0], *lengths[1:]]
        else:
            shape = list(next((item.shape for item in operands if isinstance(item, Signal)), ())) or [1]
            for reader in self.graph.node:
                weight = (
                    self.tensors.get(reader.input[1]) if reader.input[:1] == [output] and reader.input[1:] else None
                )
                if reader.op_type in ("Gemm", "MatMul") and isinstance(weight, np.ndarray) and weight.ndim == 2:
                    shape[-1] = weight.shape[any(item.name == "transB" and item.i for item in reader.attribute)]
        name = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
        return self.builder.unknown(name, operands, [length or 1 for length in shape])


def _run(path: Path, names: list[str], shapes: list[tuple[int, ...]], batch: int, rows: Any, dtype: str) -> Any:
    """The model's own outputs for flat inputs in rows, or None if it does not compute in this dtype."""
    model = open_model(path)
    kinds = {info.type.tensor_type.elem_type for info in model.graph.input if info.name in names}
    if [onnx.helper.tensor_dtype_to_np_dtype(kind).name for kind in kinds] != [dtype]:
        return None
    evaluator, outputs = ReferenceEvaluator(model), []
    for row in rows.astype(onnx.helper.tensor_dtype_to_np_dtype(kinds.pop())):
        parts = np.split(row, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        feeds = {
            name: np.repeat(part.reshape(shape), batch, 0)
            for name, part, shape in zip(names, parts, shapes, strict=True)
        }
        outputs.append(np.concatenate([np.ravel(output) for output in evaluator.run(None, feeds)]))
    return np.array(outputs, dtype=np.float64)


def _acts_on_each_row(whole: Graph, one: Graph, reader: _Reader) -> bool:
    """Whether the outputs for a whole input are, in some order, those that `one` gives for its rows."""
    if whole.outputs != reader.batch * one.outputs:
        return False
    rng, cuts = np.random.default_rng(0), np.cumsum([math.prod(shape) for shape in reader.shapes])[:-1]
    for low, high in ((0.1, 1), (-1, 1), (-30, 30)):
        rows = rng.uniform(low, high, (reader.batch, one.inputs))
        joined = np.concatenate([part.ravel() for part in np.split(rows, cuts, axis=1)])
        together, apart = np.sort(whole.evaluate(joined), axis=None), np.sort(one.evaluate(rows), axis=None)
        size = np.abs(apart[np.isfinite(apart)]).max(initial=0)
        if not np.allclose(together, apart, rtol=1e-9, atol=1e-11 * size, equal_nan=True):
            return False
    return True


def read_onnx(path: Path, input_shape: Sequence[int] | None = None, wanted: Wanted | None = None) -> Graph:
    """The map on one sample. A first axis of fixed length is a batch, unless the model treats its rows otherwise."""
    model = open_model(path)
    reader = _Reader(model, input_shape, wanted or {}, whole=False)
    if reader.batch == 1:
        return reader.read(path)
    axis = f"The input's first axis, of length {reader.batch},"

    def read_whole() -> Graph:
        other = _Reader(model, input_shape, wanted or {}, whole=True)
        other.builder.note(f"{axis} is no batch, so it is part of the sample.")
        return other.read(path)

    reader.builder.note(f"{axis} is taken for a batch.")
    try:
        one = reader.read(path)
    except InputError:
        return read_whole()
    declared = [math.prod(length or 0 for length in _lengths(info) or [0]) for info in model.graph.output]
    suspect = all(declared) and sum(declared) != reader.batch * one.outputs
    if one.unknown or not (suspect or reader.batch * sum(map(work, one.exact.layers)) <= MAX_TRIAL_WORK):
        return one
    whole = read_whole()
    is_batch = not suspect if whole.unknown else _acts_on_each_row(whole, one, reader)
    return one if is_batch else whole
