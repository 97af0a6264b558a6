"""A choice between two multiples of one vector, as libraries write the projection onto a ball.

`where(|x| > r, x / |x| * r, x)` is x times a function of |x|, and that function switches continuously.
"""

from functools import reduce

import numpy as np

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


def where(builder: Builder, condition: Operand, a: Operand, b: Operand) -> Signal:
    """`pointwise.where`, but a vector that both sides are multiples of is taken out first."""
    are_vectors = isinstance(a, Signal) and isinstance(b, Signal) and a.shape == b.shape
    if not (are_vectors and isinstance(condition, Comparison)) or np.prod(condition.shape) >= a.wires.size:
        return pointwise.where(builder, condition, a, b)
    ours, theirs = (_multiples(builder, side, condition.shape) for side in (a, b))
    common = next((key for key in ours if key in theirs), None)
    if common is None:
        return pointwise.where(builder, condition, a, b)
    factor = pointwise.where(builder, condition, *(_product(builder, side[common][1]) for side in (ours, theirs)))
    return pointwise.combine(builder, "*", ours[common][0], factor)
