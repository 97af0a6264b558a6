"""A ReLU network no wider than its input, n ≥ 2, is constant along a path from any point to infinity."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
from flint import fmpq, fmpq_mat

from verify import figures
from verify.certificates import certificate, proof
from verify.checks.approximation.box import Box, fraction
from verify.checks.approximation.floors import half_gap, values_between
from verify.errors import InputError
from verify.kernel.expressions import Expression, variable
from verify.kernel.rules.approximation.floors import CONSTANT_PATH, RELU
from verify.maps.graph import Graph
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.phrases import point as shown
from verify.statements.phrases import short

MAX_INPUTS = 64

Vector = fmpq_mat  # one column


def is_narrow(network: Graph) -> bool:
    """Whether it is a chain of affine maps and ReLUs to one output, with no layer of ReLUs wider than the input."""
    layers = network.exact.layers
    bends = [layer for layer in layers if layer.op != "affine"]
    chain = network.outputs == 1 and all(layer.sources == (k,) for k, layer in enumerate(layers))
    return chain and all(x.op == "activation" and x["expression"] == RELU and x.size <= network.inputs for x in bends)


def _unit(size: int, index: int) -> Vector:
    return fmpq_mat(size, 1, [int(i == index) for i in range(size)])


def _kernel_vector(matrix: fmpq_mat) -> Vector | None:
    basis, nullity = matrix.numer_denom()[0].nullspace()
    return fmpq_mat(basis) * _unit(basis.ncols(), 0) if nullity else None


def _flat_direction(network: Graph, x: Vector) -> tuple[Vector, fmpq | None]:
    """A direction in which the output is constant, and how far it can be followed; None is for ever.

    Up to the first ReLU layer with a kernel or an idle unit, the network is affine and invertible. Move along that
    kernel, or so that only the idle unit changes, downwards. Stop where a unit of an earlier layer reaches zero.
    """
    size = network.inputs
    jacobian, value, passed, direction = fmpq_mat([_unit(size, i).entries() for i in range(size)]), x, [], None
    for layer in network.exact.layers:
        if layer.op == "affine":
            weight = layer["weight"].matrix()
            jacobian, value = weight * jacobian, weight * value + fmpq_mat(layer.size, 1, layer["bias"].values)
            continue
        direction = _kernel_vector(jacobian)
        idle = [i for i, z in enumerate(value.entries()) if z <= 0]
        if direction is None and idle:
            direction = -jacobian.solve(_unit(size, idle[0]))
        if direction is not None:
            break
        passed.append((jacobian, value))
    direction = _kernel_vector(jacobian) if direction is None else direction
    assert direction is not None
    direction /= max(map(abs, direction.entries()))
    units = (pair for matrix, z in passed for pair in zip(z.entries(), (matrix * direction).entries(), strict=True))
    return direction, min((-z / slope for z, slope in units if slope < 0), default=None)


def flat_path(network: Graph, start: list[fmpq]) -> tuple[list[list[Fraction]], list[Fraction]]:
    """The vertices, and the direction of the last ray. The layer that stops the scan is earlier in each round."""
    vertices = [fmpq_mat(len(start), 1, start)]
    while (found := _flat_direction(network, vertices[-1]))[1] is not None:
        vertices.append(vertices[-1] + found[0] * found[1])
    *points, direction = ([fraction(x) for x in vector.entries()] for vector in (*vertices, found[0]))
    return points, direction


def _with_exit(vertices: list[list[Fraction]], direction: list[Fraction], box: Box) -> tuple[list[list[Fraction]], int]:
    """The path with a vertex where it first meets the boundary of the box, and that vertex's number."""
    steps = [[b - a for a, b in zip(*pair, strict=True)] for pair in pairwise(vertices)]
    for number, (start, step) in enumerate(zip(vertices, [*steps, direction], strict=True), 1):
        moving = ((x, v, side) for x, v, side in zip(start, step, box.sides, strict=True) if v)
        time = min((fraction(side.high if v > 0 else side.low) - x) / v for x, v, side in moving)
        if time <= 1 or number == len(vertices):
            break
    leaving = [x + time * v for x, v in zip(start, step, strict=True)]
    return [*vertices[:number], leaving, *(v for v in vertices[number:] if v != leaving)], number


def bump(box: Box) -> Expression:
    """max(0, 1 - |t|²), for t the input scaled to [-1, 1]^n: it is 1 at the centre and 0 on the boundary."""
    terms = []
    for axis, side in enumerate(box.sides):
        centre, radius, x = (side.low + side.high) / 2, (side.high - side.low) / 2, variable(axis)
        terms.append(("*", str(-1 / radius**2), ("^", ("+", x, str(-centre)) if centre else x, "2")))
    return "max", "0", ("+", "1", *terms)


def _picture(network: Graph, box: Box, vertices: list[list[Fraction]], direction: list[Fraction]) -> figures.Figure:
    corners = np.array(vertices, float)
    corners = np.vstack([corners, corners[-1] + 8 * box.radius.max() * np.array(direction, float)])
    path = np.vstack([np.linspace(a, b, 60) for a, b in pairwise(corners)])
    low, high = box.centre - 2 * box.radius, box.centre + 2 * box.radius
    path = path[np.all((low <= path) & (path <= high), axis=1)]
    grid = np.stack(np.meshgrid(*np.linspace(low, high, 61).T), axis=-1)
    values, marks = network.evaluate(grid).reshape(61, 61), [figures.points("flat path", *path.T)]
    panel = figures.panel("network", values, extent=[low[0], high[0], low[1], high[1]], points=marks)
    return figures.image("The path on which the network is constant", [panel])


def narrow_floor(network: Graph, box: Box, target: Expression | None, seed: int) -> Proposal:
    """The path from the centre of the box, and the floor that it gives. The default target is a bump."""
    if not is_narrow(network) or not 2 <= network.inputs <= MAX_INPUTS:
        raise InputError(
            f"expected a ReLU network from 2 to {MAX_INPUTS} inputs to one output, no wider than its input"
        )
    target = target or bump(box)
    vertices, direction = flat_path(network, [(side.low + side.high) / 2 for side in box.sides])
    vertices, last = _with_exit(vertices, direction, box)
    values = [values_between(target, x, x) for x in vertices[: last + 1]]
    floor, vertex = max((half_gap(values[0], value), k) for k, value in enumerate(values))
    reason = (
        "Exactly, no unit switches within a segment and the output's slope is zero. The target differs by at"
        f" least {short(2 * floor)} between the path's start and {shown(vertices[vertex])}."
    )
    rows = [*((f"vertex {k}", shown(x)) for k, x in enumerate(vertices)), ("direction of the ray", shown(direction))]
    fields = {
        "floor": floor,
        "path": {"vertices": vertices, "direction": direction},
        "tables": [figures.table("The path", ["", "point"], rows)],
        "plots": [_picture(network, box, vertices, direction)] if len(box) == 2 else [],
    }
    statement = CONSTANT_PATH(network.statement(), vertices, direction, target, box.domain, floor)
    claim = sentence(statement, *network.notes)
    return Proposal(
        "floor", claim, reason, certificate(statement, "proved", proof("flat-path", vertex=vertex)), fields=fields
    )
