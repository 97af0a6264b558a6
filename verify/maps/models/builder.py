"""Building a layer graph from operations on tensors.

A tensor that depends on the input is an array of wires, each the number of one coordinate of one value. Reshaping,
slicing and the like only rearrange wires, and cost no layer until something is computed from them.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from verify.errors import InputError
from verify.kernel.expressions import Expression
from verify.kernel.intervals import MAX_DIMENSION
from verify.maps.agreement import PRECISIONS, Observation, Original
from verify.maps.graph import UNKNOWN, Graph, ModelLayer
from verify.maps.models.ends import STOP, Request
from verify.maps.numeric import Floats
from verify.tape.data import Frame

T = TypeVar("T")
Wires: TypeAlias = NDArray[np.int64]

WIDENING = (("float32", "float16"), ("float32", "bfloat16"))
MASKED = -2  # the wire of minus infinity, which only a softmax may read


class Unsupported(Exception):
    """This use of an operator has no layer graph. The reader puts an unknown layer in its place."""


class Mismatch(ValueError):
    """The shapes of an operator's operands do not fit together."""


@dataclass(frozen=True, eq=False)
class Signal:
    """A tensor that depends on the input."""

    wires: Wires

    @property
    def shape(self) -> tuple[int, ...]:
        return self.wires.shape

    def reshape(self, *shape: int) -> "Signal":
        return Signal(self.wires.reshape(shape))


class Spectrum(NamedTuple):
    """The wires of some symmetric matrices, and those of their eigenvalues."""

    matrices: Wires
    values: Wires


Operand: TypeAlias = Any  # a Signal, or a constant NumPy array


def require_size(shape: Sequence[int]) -> None:
    if math.prod(map(int, shape)) > MAX_DIMENSION:
        raise InputError(
            f"a tensor of shape {tuple(map(int, shape))} has more than the limit of {MAX_DIMENSION} entries"
        )


def _owner(array: NDArray[Any]) -> int:
    """What an array and all views of it have in common."""
    base = array.base if isinstance(array.base, np.ndarray) else getattr(array.base, "base", None)  # by `as_strided`
    return _owner(base) if isinstance(base, np.ndarray) else id(array)


class Builder:
    """`name`, `kind`, `trained` and `line` label the layers that are added next.

    `parameters` are the trainable arrays that the model uses once. A field is free if it is a plain view of one.
    """

    def __init__(self, inputs: int, request: Request | None = None) -> None:
        require_size([inputs])
        self.request = request or Request()
        self.dtypes = {"float64"}  # the float types in which the model computes
        self.layers: list[ModelLayer] = []
        self.starts = [0, inputs]  # value k has the wires from starts[k] to starts[k + 1]
        self.name = self.kind = ""
        self.trained = False
        self.line: Frame | None = None
        self.parameters: list[NDArray[Any]] = []
        self.notes: list[str] = []
        self.ends: dict[str, int] = {}
        self.input = Signal(np.arange(inputs))
        # The values that are one function of another value's coordinates: that value, and the function.
        self.functions: dict[int, tuple[int, Expression]] = {}
        self.spectra: dict[int, Spectrum] = {}  # by the value that holds the eigenvectors
        self._selections: dict[bytes, int] = {}
        self._absent: dict[int, NDArray[Any]] = {}  # the zeros that stand for missing biases, by their ids
        self._doubtful = [False]  # for each value, whether an unknown layer leads to it

    def note(self, sentence: str) -> None:
        self.notes += [sentence] * (sentence not in self.notes)

    def cast(self, source: str, target: str) -> None:
        """Over the real numbers a cast between float types changes nothing. The claim says so if it rounds."""
        if not {source, target} <= PRECISIONS.keys():
            raise Unsupported
        if target != source and target != "float64" and (target, source) not in WIDENING:
            self.note(f"The model's casts to {target} are left out, though they round and may overflow.")

    def no_bias(self, length: int) -> NDArray[Any]:
        """The bias of a layer that has none. Unlike a bias that happens to be zero, training cannot move it."""
        zeros = np.zeros(length, np.float32)
        return self._absent.setdefault(id(zeros), zeros)

    def add(self, op: str, sources: Sequence[int], shape: Sequence[int], /, **fields: object) -> Signal:
        require_size(shape)
        shown = tuple(shape[1:] if len(shape) > 1 and shape[0] == 1 else shape)
        self.layers.append(
            ModelLayer(op, fields, tuple(sources), self.name, self.kind, shown, self.trained, line=self.line)
        )
        self._doubtful.append(op == UNKNOWN or any(self._doubtful[source] for source in sources))
        self.starts.append(self.starts[-1] + math.prod(shape))
        return Signal(np.arange(*self.starts[-2:]).reshape(shape))

    def layer(self, op: str, operands: Sequence[Operand], shape: Sequence[int], /, **fields: object) -> Signal:
        return self.add(op, [self.value(operand) for operand in operands], shape, **fields)

    def unknown(self, operator: str, operands: Sequence[Operand], shape: Sequence[int]) -> Signal:
        signals = [Signal(item.wires[item.wires >= 0]) for item in operands if isinstance(item, Signal)]
        signals = [signal for signal in signals if signal.wires.size] or [self.input]
        return self.layer(UNKNOWN, signals, shape, operator=operator, size=math.prod(shape))

    def wires(self, operand: Operand) -> Wires:
        """The wires of a signal, or new ones for a constant."""
        if isinstance(operand, Signal):
            return operand.wires
        constant = np.asarray(operand)
        if constant.dtype.kind not in "fiubO":
            raise Unsupported
        finite, is_nan = constant != -np.inf, constant != constant
        if np.any(is_nan):  # as in a tensor that is yet to be filled; it matters only if the output needs it
            nan = self.unknown("a constant that is NaN", [], [1]).wires[0]
            return np.where(is_nan, nan, self.wires(np.where(is_nan, 0, constant)))
        distinct, places = np.unique(constant[finite], return_inverse=True)
        wires = np.full(constant.shape, MASKED)
        if distinct.size:
            wires[finite] = self.add("constant", [], distinct.shape, bias=distinct * 1).wires[places]
        return wires

    def follows_unknown(self, operand: Operand) -> bool:
        """Whether an unknown layer leads to some entry, so that even the operand's shape is a guess."""
        if not isinstance(operand, Signal) or not any(self._doubtful):
            return False
        owners = np.searchsorted(self.starts, operand.wires[operand.wires >= 0], side="right") - 1
        return bool(np.array(self._doubtful)[owners].any())

    def whole(self, signal: Signal) -> int | None:
        """The value whose coordinates these are, all of them and in order."""
        wires = signal.wires.ravel()
        value = int(np.searchsorted(self.starts, wires[0], side="right")) - 1 if wires.size else -1
        matches = value >= 0 and np.array_equal(wires, np.arange(*self.starts[value : value + 2]))
        return value if matches else None

    def _unmoved(self, wires: Wires) -> tuple[Wires, Wires]:
        """The wires from which these were copied by rearrangements, and the value that has each."""
        owners = np.searchsorted(self.starts, wires, side="right") - 1
        for value in np.unique(owners[owners > 0]).tolist():
            layer = self.layers[value - 1]
            if layer.op in ("select", "concat"):
                copied = np.concatenate([np.arange(*self.starts[source : source + 2]) for source in layer.sources])
                copied = copied[layer["indices"]] if layer.op == "select" else copied
                places = np.where(owners == value, wires - self.starts[value], 0)
                return self._unmoved(np.where(owners == value, copied[places], wires))
        return wires, owners

    def origin(self, wires: Wires) -> tuple[int, Wires]:
        """The one value from which these wires were copied, and their places in it; or raises `Unsupported`."""
        wires, owners = self._unmoved(wires)
        if not wires.size or not 0 <= owners.min() == owners.max():
            raise Unsupported
        return int(owners.min()), wires - self.starts[owners.min()]

    def is_zero(self, signal: Signal) -> bool:
        """Whether every entry is a constant zero."""
        wires, owners = self._unmoved(signal.wires)
        for value in np.unique(owners).tolist():
            layer = self.layers[value - 1] if value > 0 else None
            if (
                layer is None
                or layer.op != "constant"
                or layer["bias"][wires[owners == value] - self.starts[value]].any()
            ):
                return False
        return True

    def value(self, operand: Operand) -> int:
        """The number of a value that holds the operand, flattened; it is added if there is none yet."""
        signal = Signal(self.wires(operand))
        if (value := self.whole(signal)) is not None:
            return value
        wires = signal.wires.ravel()
        if not wires.size or wires.min() < 0:
            raise InputError(f"{self.name}: a tensor " + ("holds infinity" if wires.size else "is empty"))
        if wires.tobytes() not in self._selections:
            owners = np.searchsorted(self.starts, wires, side="right") - 1
            values, firsts = np.unique(owners, return_index=True)
            order = values[np.argsort(firsts)].tolist()
            joined = np.concatenate([np.arange(*self.starts[value : value + 2]) for value in order])
            if len(order) > 1:
                self.add("concat", order, signal.shape if joined.size == wires.size else joined.shape)
            if not np.array_equal(joined, wires):
                sorter = np.argsort(joined)
                indices = sorter[np.searchsorted(joined, wires, sorter=sorter)]
                self.add("select", [len(self.layers)] if len(order) > 1 else order, signal.shape, indices=indices)
            self._selections[wires.tobytes()] = len(self.layers)
        return self._selections[wires.tobytes()]

    def settle(self, signal: Signal) -> Signal:
        """The signal as the wires of one value, unless it is empty or masked."""
        if not signal.wires.size or signal.wires.min() < 0:
            return signal
        value = self.value(signal)
        return Signal(np.arange(*self.starts[value : value + 2]).reshape(signal.shape))

    def receive(self, operand: Operand) -> Operand:
        """An operand of the next layer. What was done to it before is a layer of its own, with a verdict of its own."""
        if not isinstance(operand, Signal):
            return operand
        label = self.name, self.kind, self.trained
        self.name, self.kind, self.trained = f"input of {self.name}", "rearrangement", False
        settled = self.settle(operand)
        self.name, self.kind, self.trained = label
        return settled

    def pin(self, signal: Signal) -> Signal:
        """The signal as the wires of a value that no later layer is fused with, so the graph can be cut there."""
        self.functions.pop(self.value(signal), None)
        return self.settle(signal)

    def picked(self, outputs: Sequence[T], owner: str = "the model") -> list[T]:
        chosen = self.request.picked(outputs, owner)
        if len(outputs) > 1:
            self.note(self.request.note(len(outputs)))
        return chosen

    def final(self, outputs: Sequence[T]) -> list[T]:
        """Those of the model's outputs that the graph ends in."""
        return list(outputs) if self.request.ends_early else self.picked(outputs)

    def end_at(self, flag: str, operands: Sequence[Operand]) -> None:
        """Record where a flag cuts: at the one signal that a part is given, or at what it returns."""
        if flag == STOP and operands:
            operands = self.picked(operands, self.request.names[STOP])
        signals = [operand for operand in operands if isinstance(operand, Signal)]
        distinct = list({self.value(signal): signal.wires.ravel() for signal in signals}.values())
        if len(distinct) == 1 or (distinct and flag == STOP):
            self.ends[flag] = self.value(Signal(np.concatenate(distinct)))

    def with_free_fields(self, layers: Sequence[ModelLayer]) -> tuple[ModelLayer, ...]:
        arrays = [{k: item for k, item in layer.fields.items() if isinstance(item, np.ndarray)} for layer in layers]
        holders = Counter(_owner(array) for fields in arrays for array in fields.values())
        untied = {owner for owner in map(_owner, self.parameters) if holders[owner] == 1}

        def is_free(array: NDArray[Any]) -> bool:
            # A contiguous view repeats no entry.
            return _owner(array) in untied and (array.flags.c_contiguous or array.flags.f_contiguous)

        def labelled(layer: ModelLayer, fields: dict[str, NDArray[Any]]) -> ModelLayer:
            free = frozenset(name for name, array in fields.items() if is_free(array))
            has_bias = "bias" in fields and id(fields["bias"]) not in self._absent
            return replace(layer, free=free, shared_bias=layer.trained and has_bias and "bias" not in free)

        return tuple(map(labelled, layers, arrays))

    def graph(
        self,
        outputs: Sequence[Operand],
        input_shape: Sequence[int] | None,
        observe: Callable[[Floats], list[Observation]],
        **more: Any,
    ) -> Graph:
        """The graph whose output is these tensors, end to end. It may hold layers that they do not need."""
        self.name, self.kind, self.trained = "output", "rearrangement", False
        flat = np.concatenate([self.wires(output).ravel() for output in outputs])
        value = self.value(Signal(flat))
        if value == 0:
            value = self.value(self.add("select", [0], flat.shape, indices=np.arange(flat.size)))
        if value < max(self.ends.values(), default=0):  # a part may end on a branch that the output does not need
            value = self.value(self.add("select", [value], flat.shape, indices=np.arange(flat.size)))
        shape = None if input_shape is None else tuple(input_shape)
        layers = self.with_free_fields(self.layers[:value])
        graph = Graph(self.starts[1], layers, shape, tuple(self.notes), ends=self.ends, **more)
        coarsest = max(self.dtypes & PRECISIONS.keys(), key=list(PRECISIONS).index)
        return replace(graph, original=Original(graph.exact, coarsest, observe))
