"""ONNX models as layer graphs. Nodes that do not depend on the input are computed by onnxruntime."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from verify.errors import InputError
from verify.kernel.graph import work
from verify.kernel.numbers import MAX_ENTRIES
from verify.maps.graph import UNKNOWN, Graph
from verify.maps.models.builder import Builder, Mismatch, Signal, Unsupported, require_size
from verify.maps.models.ends import START, Request, is_inside
from verify.maps.models.onnx_copies import COPIES, carries
from verify.maps.models.onnx_file import open_model, to_array, widened
from verify.maps.models.onnx_operators import FLOAT_TYPES, OPERATORS, Call
from verify.maps.models.onnx_runtime import FileRun, run_node
from verify.maps.models.onnx_types import Type, infer, standing_alone
from verify.maps.models.onnx_versions import modernised
from verify.maps.models.pointwise import Comparison
from verify.names import shortened

RANDOM = (
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Bernoulli",
    "Multinomial",
    "Dropout",
)
SHAPE_ONLY = ("Shape", "Size")
# They compute floats without rounding any.
EXACT = ("Neg", "Clip", "Where", "Cast", "CastLike", "ConstantOfShape", "Range", "Trilu", "EyeLike")
FOLDING_NOTE = "Weights that the file computes from constants are taken as they come out in its float type."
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


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """The tensors that a node reads. The branches of an `If`, or the body of a `Loop`, may read any before it."""
    yield from node.input
    for graph in (graph for item in node.attribute for graph in (item.g, *item.graphs)):
        yield from (name for inner in graph.node for name in _reads(inner))
        yield from (info.name for info in graph.output)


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
        read[inside] += _reads(node) if node.op_type not in SHAPE_ONLY else ()
    if flag == START:
        return sorted(set(read[True]) - {"", *made})
    return list(filter(set(read[False]).__contains__, filter(None, made)))


def _constant(attributes: dict[str, Any]) -> NDArray[Any]:
    ((name, value),) = attributes.items()
    if name == "value":
        return to_array(value)
    dtype = {"value_float": np.float32, "value_int": np.int64}.get(name.removesuffix("s"))
    if dtype is None:
        raise Unsupported
    return np.array(value, dtype)


def _parts(item: object) -> list[object]:
    return [item.larger, item.smaller] if isinstance(item, Comparison) else item if isinstance(item, list) else [item]


def _require_room(shapes: Sequence[tuple[int, ...]]) -> None:
    if sum(map(math.prod, shapes)) > MAX_ENTRIES:
        raise InputError(f"it makes a constant beyond the limit of {MAX_ENTRIES} entries")


class _Reader:
    """With `whole`, a first axis of fixed length is part of the sample. Otherwise it is a batch, cut down to one."""

    def __init__(self, model: onnx.ModelProto, request: Request, whole: bool) -> None:
        self.model, self.graph, input_shape = model, model.graph, request.shape
        self.boundaries = {flag: _boundary(self.graph, flag, name) for flag, name in request.names.items()}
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
        infos = *self.graph.value_info, *self.graph.output, *self.inputs
        self.declared = {info.name: _lengths(info) for info in infos}
        self.kinds = {info.name: info.type.tensor_type.elem_type for info in infos}  # the types of entries
        self.unread: set[int] = set()  # the numbers of the nodes that became unknown layers
        self.builder = Builder(sum(map(math.prod, self.shapes)), request)

    def read(self) -> Graph:
        builder, start = self.builder, 0
        weights = {name: array for name, array in self.tensors.items() if "float" in array.dtype.name}
        uses = Counter(name for node in self.graph.node if node.op_type not in SHAPE_ONLY for name in _reads(node))
        builder.parameters, trained = [array for name, array in weights.items() if uses[name] == 1], set(weights)
        for info, shape in zip(self.inputs, self.shapes, strict=True):
            signal = Signal(builder.input.wires[start : start + math.prod(shape)].reshape(shape))
            builder.name, builder.kind, start = info.name, "input", start + math.prod(shape)
            is_real = self.kinds[info.name] in FLOAT_TYPES
            self.store(info.name, signal if is_real else builder.unknown("an input of whole numbers", [signal], shape))
        for number, node in enumerate(self.graph.node):
            builder.name = node.name or next(iter(node.output), "") or f"node {number + 1}"
            builder.kind = node.op_type
            builder.trained = node.op_type not in SHAPE_ONLY and not trained.isdisjoint(_reads(node))
            for name, result in zip(node.output, self.results(number, node), strict=False):
                self.store(name, result)
                if builder.trained and isinstance(result, np.ndarray):
                    trained.add(name)
        for flag, names in self.boundaries.items():
            builder.name, builder.kind, builder.trained = "outputs", "rearrangement", False
            builder.end_at(flag, [item for item in map(self.tensors.get, names) if isinstance(item, Signal)])
        return self.finish(builder.final([info.name for info in self.graph.output]))

    def finish(self, names: list[str]) -> Graph:
        outputs = [self.operand(self.tensor(name)) for name in names]
        if any(isinstance(output, list) for output in outputs):
            raise InputError("the model's output is a sequence of tensors, not a tensor")
        signals = {name: item for name, item in self.tensors.items() if isinstance(item, Signal)}
        floats = {name for name in signals if self.kinds[name] in FLOAT_TYPES}
        self.builder.dtypes |= {FLOAT_TYPES[self.kinds[name]] for name in floats}
        made = [name for k, node in enumerate(self.graph.node) if k not in self.unread for name in node.output]
        # The inner tensors of a whole batch would take much memory.
        watched = [name for name in made if name in floats and (self.batch == 1 or self.unread or name in names)]
        inputs = [info.name for info in self.inputs]
        run = FileRun(self.model, inputs, signals, self.kinds, self.unread, watched, self.batch)
        first, *others = self.shapes
        sample = None if others else first[len(first) > 1 and first[0] == 1 :]
        return self.builder.graph(outputs, sample, run.observe, run=partial(run.outputs, names), free_is_assumed=True)

    def tensor(self, name: str) -> Any:
        if name not in self.tensors:
            raise InputError(f"the model is malformed or truncated: nothing computes the tensor {shortened(name, 80)}")
        return self.tensors[name]

    def store(self, name: str, result: Any) -> None:
        pinned = isinstance(result, Signal) and any(name in names for names in self.boundaries.values())
        self.tensors[name] = self.builder.pin(result) if pinned else result

    def operand(self, item: object) -> Any:
        """The tensor as the builder takes it, with an unknown layer in place of a comparison that no `Where` takes."""
        if isinstance(item, Comparison):
            return self.builder.unknown("a comparison", (item.larger, item.smaller), item.shape)
        return widened(item) if isinstance(item, np.ndarray) else item

    def kind(self, name: str, item: object) -> int:
        if isinstance(item, np.ndarray):
            return int(onnx.helper.np_dtype_to_tensor_dtype(item.dtype))
        return int(self.kinds.get(name, 0))

    def results(self, number: int, node: onnx.NodeProto) -> Sequence[Any]:
        """What stands for each output: an array, a signal, a comparison or a sequence of the first two."""
        inputs = [self.tensor(name) if name else None for name in node.input]
        types: list[Type] = []
        try:
            if node.domain not in ("", "ai.onnx"):
                raise Unsupported
            # A result that rests on a guessed shape must not pass for one that is known.
            doubtful = any(self.builder.follows_unknown(part) for item in inputs for part in _parts(item))
            found = self.compute(node, inputs, types)
            results = (part for item in found if not isinstance(item, Comparison) for part in _parts(item))
            if doubtful and not all(map(self.builder.follows_unknown, results)):
                raise Unsupported
        except Unsupported:
            found = []
        except InputError as error:
            raise InputError(f"node {shortened(self.builder.name, 80)} ({node.op_type}): {error}") from None
        except WRONG_SHAPES as error:
            # A valid node is beyond us, not malformed. And after an unknown operator, shapes are only guesses.
            is_valid = types and not isinstance(error, Mismatch) and self.batch == 1
            if not is_valid and not any(layer.op == UNKNOWN for layer in self.builder.layers):
                problem = f"node {shortened(self.builder.name, 80)} ({node.op_type}) is malformed"
                raise InputError(f"{problem}: {shortened(str(error), 200)}") from None
            found = []
        if not found:
            self.unread.add(number)
        types = types or [Type(0, None)] * len(node.output)
        first = next((self.kinds[name] for name in node.input if isinstance(self.tensors.get(name), Signal | list)), 1)
        for name, (kind, _) in zip(node.output, types, strict=True):
            self.kinds[name] = kind or self.kinds.get(name) or first
        rest = list(zip(node.output, types, strict=True))[len(found) :]
        return [*found, *(self.unknown(node, name, shape) for name, (_, shape) in rest)]

    def compute(self, node: onnx.NodeProto, inputs: list[Any], types: list[Type]) -> Sequence[Any]:
        """The first outputs of the node. If it is valid, `types` gets those of all, even where this raises."""
        names = [*node.input, "", ""]
        node, inputs, opset = modernised(node, inputs, self.opset)
        operator, node = node.op_type, standing_alone(node, inputs)
        attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        if any(value is None for value in attributes.values()):
            raise ValueError("an attribute has no type")
        if operator == "Constant":
            return [_constant(attributes)]
        if operator == "Reshape" and isinstance(inputs[0], Signal) and isinstance(inputs[1], np.ndarray):
            inputs = [inputs[0], self.for_one_sample(inputs[1], inputs[0].wires.size)]
        kinds = list(map(self.kind, names, inputs))
        try:
            types += infer(node, inputs, kinds, opset)
        except ValueError:
            if operator in COPIES:
                raise
        call = partial(Call, self.builder, operator, attributes=attributes, opset=opset, outputs=len(node.output))

        if operator in SHAPE_ONLY:
            shape = np.array(inputs[0].shape, np.int64)
            return [
                np.array(shape.prod()) if operator == "Size" else shape[attributes.get("start") : attributes.get("end")]
            ]
        if operator == "SequenceAt" and isinstance(inputs[0], list) and isinstance(inputs[1], np.ndarray):
            return [inputs[0][inputs[1].item()]]
        if operator in COPIES and (operator != "Resize" or attributes.get("mode", b"nearest") == b"nearest"):
            return self.copy(call(inputs), types)
        if operator == "CastLike" and isinstance(inputs[0], np.ndarray):
            inputs = [inputs[0], np.zeros(1, onnx.helper.tensor_dtype_to_np_dtype(kinds[1]))]
        if all(item is None or isinstance(item, np.ndarray) for item in inputs):
            return self.precompute(node, inputs, types, opset)
        if operator in ("Cast", "CastLike") and types and types[0].kind in FLOAT_TYPES:
            target = FLOAT_TYPES[types[0].kind]
            source = target if isinstance(inputs[0], Comparison) else FLOAT_TYPES.get(kinds[0], "")
            self.builder.cast(source, target)
            return [self.operand(inputs[0])]
        # Arithmetic on whole numbers is another one, and batch normalisation returns statistics only in training.
        is_real = all(kind in FLOAT_TYPES for kind, x in zip(kinds, inputs, strict=True) if isinstance(x, Signal))
        is_empty = any(isinstance(item, Signal) and not item.wires.size for item in inputs)
        is_training = operator == "BatchNormalization" and any(node.output[1:])
        if operator not in OPERATORS or not is_real or is_empty or is_training:
            raise Unsupported
        inputs = [item if operator == "Where" and k == 0 else self.operand(item) for k, item in enumerate(inputs)]
        return [call(list(map(self.builder.receive, inputs))).result(OPERATORS)]

    def precompute(self, node: onnx.NodeProto, inputs: list[Any], types: list[Type], opset: int) -> Sequence[Any]:
        has_graph = any(item.HasField("g") or item.graphs for item in node.attribute)
        shapes = [shape for _, shape in types if shape is not None]
        if node.op_type in RANDOM or has_graph or not types or len(shapes) < len(types):
            raise Unsupported
        _require_room(shapes)
        constants = {name: item for name, item in zip(node.input, inputs, strict=True) if name}
        results = run_node(node, constants, [kind for kind, _ in types], opset)
        if node.op_type not in EXACT and "float" in results[0].dtype.name:
            self.builder.note(FOLDING_NOTE)
        return results

    def copy(self, call: Call, types: list[Type]) -> Sequence[Any]:
        """Move the entries of constants, or the wires of anything else."""
        operator, inputs = call.operator, call.inputs
        if operator == "Pad" and call[2] is None:
            inputs[2:3] = [np.zeros((), np.float32)]
        carried = [k for k, item in enumerate(inputs) if carries(operator, k)]
        shapes = [shape for _, shape in types if shape is not None]
        is_fixed = all(
            item is None or isinstance(item, np.ndarray) for k, item in enumerate(inputs) if k not in carried
        )
        if not is_fixed or (len(shapes) < len(types) and operator != "SplitToSequence"):
            raise Unsupported
        is_constant = all(isinstance(inputs[k], np.ndarray) for k in carried)
        if is_constant:
            _require_room(shapes)
        else:
            for shape in shapes:
                require_size(shape)
            for k in carried:
                inputs[k] = self.builder.wires(self.operand(inputs[k]))
        call.get("mode")
        found, wrap = call.result(COPIES), np.asarray if is_constant else lambda wires: Signal(np.asarray(wires))
        outputs = found if isinstance(found, list) else [found]
        return [list(map(wrap, item)) if isinstance(item, list) else wrap(item) for item in outputs]

    def for_one_sample(self, shape: NDArray[np.int64], size: int) -> NDArray[np.int64]:
        """A shape that was written for the batch size of the export."""
        stale = shape[0] == self.batch if -1 in shape else math.prod(shape.tolist()) == size * self.batch
        if self.batch == 1 or not stale or shape[0] % self.batch:
            return shape
        return np.array([shape[0] // self.batch, *shape[1:]])

    def unknown(self, node: onnx.NodeProto, output: str, inferred: tuple[int, ...] | None) -> Signal:
        """Its shape is the inferred or declared one, or else that of its input, as far as its readers agree."""
        operands = [operand for name in _reads(node) for operand in _parts(self.tensors.get(name))]
        lengths = self.declared.get(output)
        if inferred is not None:
            shape: list[Any] = list(inferred)
        elif lengths and None not in lengths[1:]:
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


def read_onnx(path: Path, request: Request) -> Graph:
    """The map on one sample. A first axis of fixed length is a batch, unless the model treats its rows otherwise."""
    model = open_model(path)
    reader = _Reader(model, request, whole=False)
    if reader.batch == 1:
        return reader.read()
    axis = f"The input's first axis, of length {reader.batch},"

    def read_whole() -> Graph:
        other = _Reader(model, request, whole=True)
        other.builder.note(f"{axis} is no batch, so it is part of the sample.")
        return other.read()

    reader.builder.note(f"{axis} is taken for a batch.")
    try:
        one = reader.read()
    except InputError:
        return read_whole()
    outputs = reader.builder.final(model.graph.output)
    declared = [math.prod(length or 0 for length in _lengths(info) or [0]) for info in outputs]
    suspect = all(declared) and sum(declared) != reader.batch * one.outputs
    if one.unknown or not (suspect or reader.batch * sum(map(work, one.exact.layers)) <= MAX_TRIAL_WORK):
        return one
    whole = read_whole()
    is_batch = not suspect if whole.unknown else _acts_on_each_row(whole, one, reader)
    return one if is_batch else whole
