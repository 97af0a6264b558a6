"""The quantities in which an accurate range states its conditions, measured on one input.

Lengths on curved spaces are geodesic and scaled to curvature ±1, so one range serves every c.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from verify.audit.dtypes import Array
from verify.audit.kinds import TANGENT_KINDS, Argument, Arguments, Kind, curvature, norm
from verify.audit.operations import Operation

# For each quantity, its smallest and largest value among the arguments that have it.
Measures = dict[str, tuple[float, float]]
Measured = Iterator[tuple[str, float]]

HYPERBOLIC_POINTS = (Kind.BALL, Kind.HYPERBOLOID)


def _polar(kind: Kind, point: Array, c: float) -> tuple[float, Array]:
    """The distance from the origin, and the unit vector towards the point."""
    space = point[1:] if kind is Kind.HYPERBOLOID else point
    length = c**0.5 * norm(space)
    radius = np.arcsinh(length) if kind is Kind.HYPERBOLOID else 2 * np.arctanh(min(length, 1.0))
    return float(radius), space / (norm(space) or 1.0)


def _whitened(base: Array, matrix: Array) -> Array:
    values, basis = np.linalg.eigh(base)
    root = basis / np.sqrt(np.maximum(values, 1e-18 * values[-1]))
    return np.asarray(root.T @ matrix @ root)


def _separation(kind: Kind, x: Array, y: Array, c: float) -> float:
    if kind in HYPERBOLIC_POINTS:
        # The law of cosines, as sinh²(d/2) = sinh²((r − s)/2) + sinh r sinh s sin²(angle/2).
        (r, u), (s, v) = _polar(kind, x, c), _polar(kind, y, c)
        across = np.sqrt(np.sinh(r) * np.sinh(s)) * norm(u - v) / 2
        return float(2 * np.arcsinh(np.hypot(np.sinh((r - s) / 2), across)))
    if kind is Kind.SPHERE:
        return 2 * math.atan2(norm(x - y), norm(x + y))
    if kind is Kind.ROTATION:
        return 2 * math.asin(min(1.0, norm(x - y) / 8**0.5))
    if kind is Kind.SPD:
        return norm(np.log(np.abs(np.linalg.eigvalsh(_whitened(x, y)))))
    return norm(x - y)


def _length(kind: Kind, base: Array, tangent: Array, c: float) -> float:
    """In the metric at a base point of this kind."""
    if kind is Kind.BALL:
        return float(c**0.5 * norm(tangent) * (1 + np.cosh(_polar(kind, base, c)[0])))
    if kind is Kind.HYPERBOLOID:
        radius, outward = _polar(kind, base, c)
        radial = outward @ tangent[1:]
        return math.sqrt(c) * math.hypot(norm(tangent[1:] - radial * outward), radial / np.cosh(radius))
    return norm(_whitened(base, tangent) if kind is Kind.SPD else tangent)


def _spectrum(matrix: Array) -> Measured:
    values = np.abs(np.linalg.eigvalsh(matrix))
    yield "condition", values.max() / values.min()
    yield "scale", values.min()
    yield "scale", values.max()
    yield "eigenvalue_gap", np.abs(np.diff(values) / values[1:]).min(initial=1.0)


def _of_argument(operation: Operation, arguments: Arguments, argument: Argument, array: Array) -> Measured:
    kind, c = argument.kind, curvature(operation.signature, arguments)
    if kind in HYPERBOLIC_POINTS:
        yield "radius", _polar(kind, array, c)[0]
    elif argument.role == "ray":
        yield "radius", 2 * c**0.5 * norm(array)
    elif kind in TANGENT_KINDS:
        yield "length", _length(operation.signature[0].kind, arguments[0], array, c)
    elif kind is Kind.SPD:
        yield from _spectrum(array)
    elif kind is Kind.ROTATION:
        yield "angle", _separation(kind, array, np.eye(len(array)), c)
    elif kind is Kind.CURVATURE:
        yield "curvature", c
    elif argument.batched:
        yield "magnitude", norm(array)
    else:
        yield "weight" if array.ndim else argument.name, float(np.abs(array).max())


def measure(operation: Operation, arguments: Arguments, result: Array | None = None) -> Measures:
    """With the exact `result`, also how far it has cancelled, since no relative error is small near a zero."""
    found: dict[str, list[float]] = defaultdict(list)
    for argument, array in zip(operation.signature, arguments, strict=True):
        for name, value in _of_argument(operation, arguments, argument, array):
            found[name].append(float(value))
    inputs = [(operation.signature[index].kind, arguments[index]) for index in operation.batched]
    (kind, first), c = inputs[0], curvature(operation.signature, arguments)
    if len(inputs) > 1 and inputs[1][0] is kind and inputs[1][1].shape == first.shape:
        found["separation"].append(_separation(kind, first, inputs[1][1], c))
    found["dimension"].append(len(first) - (kind is Kind.HYPERBOLOID) if first.ndim else 1)
    if result is not None and not operation.is_distance:
        if len(found.get("length", [])) == 2:
            name, size = "cosine", math.prod(found["length"]) / c
        else:
            name, size = "relative_result", max(norm(array) for _, array in inputs)
        found[name].append(norm(result) / size if size else 1.0)
    return {name: (min(values), max(values)) for name, values in found.items()}
