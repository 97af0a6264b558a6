"""The quantities in which an accurate range states its conditions, measured on one input.

Lengths on curved spaces are geodesic and scaled to curvature ±1, so one range serves every c.
"""

import math
from collections import defaultdict

import numpy as np

from verify.audit.dtypes import Array
from verify.audit.kinds import Argument, Arguments, Base, Curvature, Measured, base_of, norm
from verify.audit.operations import Operation

# For each quantity, its smallest and largest value among the arguments that have it.
Measures = dict[str, tuple[float, float]]


def _of_argument(operation: Operation, argument: Argument, array: Array, base: Base) -> Measured:
    if argument.role == "ray":
        yield "radius", 2 * base.c**0.5 * norm(array)
    elif argument.role == "tangent":
        yield "length", operation.signature[0].kind.speed(array, base)
    elif argument.batched or isinstance(argument.kind, Curvature):
        yield from argument.kind.measures(array, base)
    else:
        yield "weight" if array.ndim else argument.name, float(np.abs(array).max())


def measure(operation: Operation, arguments: Arguments, result: Array | None = None) -> Measures:
    """With the exact `result`, also how far it has cancelled, since no relative error is small near a zero."""
    found: dict[str, list[float]] = defaultdict(list)
    base = base_of(operation.signature, arguments)
    for argument, array in zip(operation.signature, arguments, strict=True):
        for name, value in _of_argument(operation, argument, array, base):
            found[name].append(float(value))
    inputs = [(operation.signature[index].kind, arguments[index]) for index in operation.batched]
    kind, first = inputs[0]
    if len(inputs) > 1 and inputs[1][0] == kind and inputs[1][1].shape == first.shape:
        found["separation"].append(kind.separation(first, inputs[1][1], base.c))
    found["dimension"].append(len(first) - kind.implied if first.ndim else 1)
    if result is not None and not operation.is_distance:
        if len(found.get("length", [])) == 2:
            name, size = "cosine", math.prod(found["length"]) / (abs(base.c) or 1.0)
        else:
            name, size = "relative_result", max(norm(array) for _, array in inputs)
        found[name].append(norm(result) / size if size else 1.0)
    return {name: (min(values), max(values)) for name, values in found.items()}
