"""A choice between two multiples of one vector, as libraries write the projection onto a ball.

`where(|x| > r, x / |x| * r, x)` is x times a function of |x|, and that function switches continuously.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, reduce

import numpy as np
from flint import ctx

from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.intervals import LINE
from verify.kernel.layers.ranges import images
from verify.maps.graph import Graph
from verify.maps.models import pointwise
from verify.maps.models.builder import Builder, Operand, Signal, Unsupported, Wires
from verify.maps.models.pointwise import Comparison


def _shrunk(builder: Builder, wires: Wires, shape: tuple[int, ...]) -> Signal | None:
    """The tensor of this shape from which the wires were broadcast, if there is one."""
    value, places = builder.origin(wires)
    padded = (1,) * (wires.ndim - len(shape)) + shape
    corner = places[tuple(map(slice, padded))]
    return Signal(builder.starts[value] + corner) if (corner == places).all() else None


def _multiples(builder: Builder, x: Signal, shape: tuple[int, ...]) -> dict[bytes, tuple[Signal, list[Operand]]]:
    """The tensors of which x is a multiple, the nearest first, each with its factors. These have the given shape."""
    found: dict[bytes, tuple[Signal, list[Operand]]] = {}
    wires, factors = x.wires, list[Operand]()
    while True:
        value, places = builder.origin(wires)
        wires = builder.starts[value] + places
        found[wires.tobytes()] = Signal(wires), factors
        layer = builder.layers[value - 1]
        if value and layer.op == "scale" and value in builder.functions and not layer["bias"].any():
            wires, factors = builder.starts[layer.sources[0]] + places, [*factors, layer["weight"][:1]]
            builder.trained |= layer.trained
            continue
        sides = [builder.starts[source] + places for source in layer.sources if value and layer.op == "multiply"]
        shrunk = [_shrunk(builder, side, shape) for side in sides]
        if [factor is None for factor in shrunk] not in ([True, False], [False, True]):
            return found
        wires, factors = sides[shrunk.index(None)], [*factors, shrunk[0] or shrunk[1]]


def _product(builder: Builder, factors: list[Operand]) -> Operand:
    """Constants multiply a signal one at a time, so that none is rounded."""
    ordered = sorted(factors, key=lambda factor: not isinstance(factor, Signal))
    if len(ordered) > 1 and not isinstance(ordered[0], Signal):
        raise Unsupported
    return reduce(lambda a, b: pointwise.combine(builder, "*", a, b), ordered) if ordered else np.float32(1)


def _identify_repeats(builder: Builder, signals: Sequence[Operand]) -> None:
    """Code may compute one norm several times. Each later one is recorded as the identity of the first."""

    @cache
    def recipe(value: int) -> object:
        layer = builder.layers[value - 1]
        if not value or layer.trained or layer.op not in ("activation", "affine", "block_affine"):
            return value
        fields = (item.tolist() if isinstance(item, np.ndarray) else item for item in layer.fields.values())
        return layer.op, repr(list(fields)), recipe(layer.sources[0])

    values: set[int] = set()
    for value in (builder.origin(signal.wires)[0] for signal in signals if isinstance(signal, Signal)):
        while value in builder.functions and value not in values:
            values.add(value)
            value = builder.functions[value][0]
    firsts: dict[object, int] = {}
    for value in sorted(values):
        if (first := firsts.setdefault(recipe(value), value)) != value:
            builder.functions[value] = first, pointwise.X


def _between_multiples(builder: Builder, condition: Comparison, a: Signal, b: Signal) -> Signal:
    ours, theirs = (_multiples(builder, side, condition.shape) for side in (a, b))
    common = next((key for key in ours if key in theirs), None)
    if common is None:
        raise Unsupported
    _identify_repeats(builder, [condition.larger, condition.smaller, *ours[common][1], *theirs[common][1]])
    factor = pointwise.where(builder, condition, *(_product(builder, side[common][1]) for side in (ours, theirs)))
    return pointwise.combine(builder, "*", ours[common][0], factor)


def where(builder: Builder, condition: Operand, a: Operand, b: Operand) -> Signal:
    """`pointwise.where`, but a vector that both sides are multiples of is taken out first."""
    are_vectors = isinstance(a, Signal) and isinstance(b, Signal) and a.shape == b.shape
    if are_vectors and isinstance(condition, Comparison) and np.prod(condition.shape) < a.wires.size:
        with suppress(Unsupported):
            return _between_multiples(builder, condition, a, b)
    return pointwise.where(builder, condition, a, b)


def unless_zero(builder: Builder, vector: Signal, a: Operand, b: Operand) -> Signal:
    """`where(vector is zero, 0, b)` is b, if that is a multiple of the vector and is defined everywhere."""
    if isinstance(a, Signal) or np.any(a) or not isinstance(b, Signal) or b.shape != vector.shape:
        raise Unsupported
    value, places = builder.origin(vector.wires)
    if (builder.starts[value] + places).tobytes() not in _multiples(builder, b, (*b.shape[:-1], 1)):
        raise Unsupported
    stop = builder.value(b)
    with suppress(Rejected), ctx.workprec(PRECISION):
        if stop and not builder.follows_unknown(b):
            graph = Graph(builder.starts[1], tuple(builder.layers)).part(0, stop)
            images(graph.exact, [LINE], Context())  # rejects unless each layer is defined
            return b
    raise Unsupported
