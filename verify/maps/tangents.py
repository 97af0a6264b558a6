"""Derivatives of layer graphs in float64, by forward differentiation. Nothing computed here is evidence."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from verify.kernel.expressions import DERIVATIVES, Expression, bottom_up, is_variable, operator_of
from verify.kernel.graph import Layer, Map, work
from verify.maps import forward
from verify.maps.numeric import PRIMITIVES, Floats, constant, evaluate

MAX_SPARSE_ENTRIES = 2**22
DIAGONAL = ("scale", "standardize", "activation", "prelu")


def _partials(name: str, values: Sequence[Any]) -> list[Any]:
    x = values[0]
    match name:
        case "+" | "*":
            return [math.prod([*values[:k], *values[k + 1 :]]) if name == "*" else 1.0 for k in range(len(values))]
        case "/":
            return [1 / values[1], -x / values[1] ** 2]
        case "^":
            return [values[1] * np.power(x, values[1] - 1), 0.0]
        case "abs":
            return [np.sign(x)]
        case "max" | "min":
            first = x > values[1] if name == "max" else x <= values[1]
            return [1.0 * first, 1.0 - first]
    return [evaluate(DERIVATIVES[name]("x1"), [x])]


def directional(expression: Expression, point: Sequence[Any], directions: Sequence[Any]) -> Floats:
    """The derivative of an expression in primitives, when each variable moves at the rate given for it."""

    def leaf(text: str) -> tuple[Any, Any]:
        if is_variable(text):
            return point[int(text[1:]) - 1], directions[int(text[1:]) - 1]
        return np.float64(constant(text)), None

    def node(part: Expression, arguments: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        values, rates = zip(*arguments, strict=True)
        terms = [
            a * rate for a, rate in zip(_partials(operator_of(part), values), rates, strict=True) if rate is not None
        ]
        return PRIMITIVES[operator_of(part)](*values), sum(terms) if terms else None

    with np.errstate(all="ignore"):
        rate = bottom_up(expression, leaf, node)[1]
    return np.zeros(np.broadcast_shapes(np.shape(point[0]), np.shape(directions[0]))) + (0.0 if rate is None else rate)


def slope(expression: Expression, x: Any) -> Floats:
    return directional(expression, [np.asarray(x, dtype=float)], [1.0])


def winners(layer: Layer, x: Floats) -> NDArray[np.intp]:
    """For each output of a `max_pool` layer at the one input x, the coordinate that it passes on."""
    taps = math.prod(layer["kernel"])
    seen = forward.slide(layer, x.reshape(1, -1), layer["kernel"], -np.inf).reshape(-1, taps)
    places = forward.slide(layer, np.arange(x.size).reshape(1, -1), layer["kernel"], 0).reshape(-1, taps)
    return np.asarray(places[np.arange(len(places)), seen.argmax(axis=1)])


def _tangent(layer: Layer, points: list[Floats], rates: list[Floats], count: int) -> Any:
    if layer.op == "constant":
        return np.zeros((count, layer.size))
    x, rate = points[0], rates[0]
    match layer.op:
        case "affine" | "block_affine" | "exp_affine":
            return (rate.reshape(-1, forward.matrix(layer).shape[1]) @ forward.matrix(layer).T).reshape(count, -1)
        case "conv":
            return forward.convolve(layer, rate)
        case "scale":
            return rate * forward.spread(layer, "weight")
        case "add" | "concat" | "select" | "standardize":
            return forward.apply(layer, rates, count)
        case "activation":
            return rate * slope(layer["expression"], x)
        case "prelu":
            return rate * np.where(x > 0, 1, forward.spread(layer, "weight"))
        case "max_pool":
            return rate[:, winners(layer, x)]
        case "multiply" | "matmul":
            left, right = (np.repeat(point, count, axis=0) for point in points)
            return forward.apply(layer, [rate, right], count) + forward.apply(layer, [left, rates[1]], count)
        case "formula":
            return np.stack([directional(item, list(x[0]), list(rate.T)) for item in layer["expressions"]], axis=1)
    # The remaining layers are smooth, so a central difference will do.
    step = 1e-6 * (1e-2 + x.std()) / np.maximum(np.abs(rate).max(axis=1, keepdims=True), 1e-300)
    ahead, behind = (forward.apply(layer, [x + sign * step * rate], count) for sign in (1, -1))
    return (ahead - behind) / (2 * step)


def tangents(graph: Map, x: Floats, directions: Floats) -> tuple[list[Floats], list[Floats]]:
    """Every value at the one input x, and its rates of change along the rows of `directions`."""
    values, rates = forward.values(graph, x), [directions]
    with np.errstate(all="ignore"):
        for layer in graph.layers:
            sources = [values[k] for k in layer.sources], [rates[k] for k in layer.sources]
            rates.append(_tangent(layer, *sources, len(directions)))
    return [value[0] for value in values], rates


def linearise(graph: Map, x: Floats) -> tuple[Floats, Floats]:
    """The output at x and the Jacobian matrix there."""
    if [layer.op for layer in graph.layers] == ["affine"]:
        return forward.values(graph, x)[-1][0], forward.matrix(graph.layers[0])
    values, rates = tangents(graph, x, np.eye(graph.inputs))
    return values[-1], rates[-1].T


def is_sparse(graph: Map) -> bool:
    """Whether the graph is a chain of a few convolutions, with layers that act coordinate by coordinate."""
    reach = 1  # at most how many inputs one coordinate depends on
    for layer in graph.layers:
        reach = min(reach * work(layer) // layer.size, graph.inputs) if layer.op == "conv" else reach
        if layer.op not in ("conv", *DIAGONAL) or reach * layer.size > MAX_SPARSE_ENTRIES:
            return False
    return True


def _conv_matrix(layer: Layer) -> Any:
    filters, depth, *kernel = layer["weight"].shape
    under = forward.slide(layer, np.arange(layer.widths[0]).reshape(1, -1), kernel, -1)
    under = under.reshape(layer["shape"][0] // depth, depth, layer.size // filters, -1).swapaxes(1, 2)
    columns = np.repeat(under, filters // len(under), axis=0)
    weights = np.broadcast_to(forward.floats(layer["weight"]).reshape(filters, 1, depth, -1), columns.shape)
    rows = np.broadcast_to(np.arange(layer.size).reshape(filters, -1, 1, 1), columns.shape)
    inside = columns >= 0
    return scipy.sparse.csr_array((weights[inside], (rows[inside], columns[inside])), (layer.size, layer.widths[0]))


def linearise_sparsely(graph: Map, x: Floats) -> tuple[Floats, Any]:
    """As `linearise`, for a graph that `is_sparse`."""
    values, jacobian = forward.values(graph, x), scipy.sparse.eye_array(graph.inputs, format="csr")
    for layer, point in zip(graph.layers, values, strict=False):
        if layer.op == "conv":
            jacobian = _conv_matrix(layer) @ jacobian
        else:
            jacobian = scipy.sparse.diags_array(_tangent(layer, [point], [np.ones_like(point)], 1)[0]) @ jacobian
    return values[-1][0], jacobian
