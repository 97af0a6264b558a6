"""A tape's nodes as steps that compute in balls. An operator without a primitive becomes its definition's steps."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from verify.tape import formats
from verify.tape.balls import Array, balls, each, truncated
from verify.tape.data import GATHER, MOVES, VIEW, Node, Value, moved, values_in
from verify.tape.primitives import Binding, bind
from verify.tape.primitives.elementwise import COMPARISONS, truth

# What each value holds in one replay.
Slots: TypeAlias = dict[Value, Array]
Compute: TypeAlias = Callable[[Slots], Sequence[Any]]
# A change to the numbers that the code holds, given their dtype.
Adjust: TypeAlias = Callable[[Array, str], Array]


@dataclass(eq=False)
class Step:
    """`node` is `owner` itself, or a part of its definition. Without `compute`, no exact meaning is known."""

    node: Node
    owner: Node
    inputs: list[Value]
    outputs: list[Value | None]
    compute: Compute | None
    # The outputs that something reads, with their places.
    wanted: list[tuple[int, Value]] = field(default_factory=list)

    @property
    def is_outermost(self) -> bool:
        """Whether its outputs are the real run's, and not those of a definition that ran beside it."""
        return any(value in self.owner.outputs for _, value in self.wanted)


def in_dtype(result: object, value: Value) -> Array:
    """A primitive's result as the value holds it: balls or floats for a float, and otherwise exact integers."""
    array = np.asarray(result)
    if value.is_float:
        return array if array.dtype == object or array.dtype.kind == "f" else array.astype(np.float64)
    if value.dtype == "bool":
        return truth(array)
    if array.dtype.kind in "biu":
        return array
    whole = [entry if isinstance(entry, int) else int(truncated(arb(entry)).fmpz()) for entry in array.ravel().tolist()]
    return np.array(whole, dtype=np.int64).reshape(array.shape)


def _lifted(array: Array) -> Array:
    return balls(array) if array.dtype.kind == "f" else array


def _reader(item: Any, takes_floats: bool, number: Callable[[float], arb]) -> Callable[[Slots], Any]:
    """What gives one argument its value in a replay."""
    if isinstance(item, Value):
        return (lambda slots: slots[item]) if takes_floats else (lambda slots: _lifted(slots[item]))
    if isinstance(item, list) and any(values_in(item)):
        readers = [_reader(part, takes_floats, number) for part in item]
        return lambda slots: [read(slots) for read in readers]
    fixed = number(item) if isinstance(item, float) else item
    return lambda slots: fixed


def _call(node: Node, binding: Binding, adjust: Adjust | None) -> Compute:
    dtype = next((value.dtype for value in (*node.outputs, *node.inputs) if value and value.is_float), "float64")

    def number(scalar: float) -> arb:
        if node.functional.partition("::")[2] in COMPARISONS:  # or x == 0.1 would never hold in float32
            scalar = float(formats.rounded(np.array(scalar), dtype))
        return arb(float(adjust(np.array(scalar), dtype)) if adjust else scalar)

    function, takes_floats = binding.primitive.function, binding.primitive.takes_floats
    operands = [_reader(item, takes_floats, number) for item in binding.operands]
    options = [(name, _reader(item, takes_floats, number)) for name, item in binding.options.items()]

    def compute(slots: Slots) -> Sequence[Any]:
        found = function(*[read(slots) for read in operands], **{name: read(slots) for name, read in options})
        return found if isinstance(found, tuple) else (found,)

    return compute


def _move(node: Node) -> Compute:
    sources = node.inputs
    if node.operator == VIEW and sources[0].depends:
        places = np.array(moved(node, [np.arange(math.prod(sources[0].shape))]))
        return lambda slots: (slots[sources[0]].take(places),)
    if node.operator == GATHER and len(sources) > 1 and sources[0].is_float:
        return lambda slots: (moved(node, [balls(slots[source]) for source in sources]),)
    return lambda slots: (moved(node, [slots[source] for source in sources]),)


def _alias(node: Node, owner: Node, output: Value, result: Value | None) -> Step:
    if result is None or result.array.size != output.array.size:
        return Step(node, owner, [], [output], None)
    return Step(node, owner, [result], [output], lambda slots: (slots[result],))


def steps_of(node: Node, owner: Node, adjust: Adjust | None) -> Iterator[Step]:
    """None for a constant that cannot or need not be computed: it is then taken as recorded."""
    outputs = [value for value in node.outputs if value is not None]
    depends = any(value.depends for value in outputs)
    if not any(value.array.size for value in outputs) and not depends:
        return
    if not depends and not (any(value.is_float for value in outputs) and node.inputs):
        return
    if node.operator in MOVES:
        yield Step(node, owner, node.inputs, node.outputs, _move(node))
    elif binding := bind(node):
        inputs = list(values_in([*binding.operands, *binding.options.values()]))
        yield Step(node, owner, inputs, node.outputs, _call(node, binding, adjust))
    elif node.parts and len(node.results) == len(node.outputs):
        for part in node.parts:
            yield from steps_of(part, owner, adjust)
        pairs = zip(node.outputs, node.results, strict=True)
        yield from (_alias(node, owner, output, result) for output, result in pairs if output)
    elif depends:
        yield Step(node, owner, node.inputs, node.outputs, None)


def rounded(array: Array, value: Value) -> Array:
    """As a correctly rounded operator would give it."""
    return balls(formats.rounded(each(float, array).astype(np.float64), value.dtype)) if value.is_float else array
