"""Piecewise-linear networks of few inputs, after which a linear map is strictly monotone."""

from itertools import groupby
from typing import NamedTuple, TypeAlias

from flint import arb, arb_mat, fmpq, fmpq_mat

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import Map, read_map_and_box
from verify.kernel.intervals import ONE, ZERO
from verify.kernel.layers.linear import Unfolded, unfold, words
from verify.kernel.layers.pieces import unit_pieces
from verify.kernel.layers.ranges import Box, spread
from verify.kernel.numbers import integer
from verify.kernel.rejection import require

LEAF = -1

# The centre and the radius of each side of a box of points (t, tx), which stand for the inputs x.
Cell: TypeAlias = list[tuple[fmpq, fmpq]]
BallLevel: TypeAlias = tuple[arb_mat, list[tuple[arb, arb]]]  # a `Level` in balls


class Level(NamedTuple):
    """A layer of units: their arguments in terms of (t, x) and earlier units, and their slopes below and above zero."""

    arguments: fmpq_mat
    slopes: list[tuple[fmpq, fmpq]]


def levels(graph: Map, form: Unfolded, context: Context) -> list[Level]:
    found, start = [], 0
    for number, units in groupby(form.units, key=lambda unit: unit[0]):
        layer, count, slopes = graph.layers[number - 1], len(list(units)), []
        for k in range(count if layer.op == "prelu" else 1):
            knots, lines = unit_pieces(layer, k, context)
            require(knots == [ZERO] and lines[0][1] == 0, "a unit is not two half-lines from the origin")
            slopes.append((lines[0][0], lines[1][0]))
        rows = [row[: 1 + graph.inputs + start] for row in form.arguments[start : start + count]]
        found.append(Level(fmpq_mat(rows), slopes * (count // len(slopes))))
        start += count
    return found


def roots(box: Box, inputs: int) -> list[Cell]:
    """Bounded cells that stand for every input.

    A bounded box is one cell, with t = 1. Otherwise write x = u/t with t > 0, and scale (t, u) until its largest entry
    has size 1: it then lies on a face of [0, 1] × [-1, 1]^m other than t = 0.
    """
    if all(side.is_bounded for side in box):
        sides = [((side.low + side.high) / 2, (side.high - side.low) / 2) for side in spread(box, inputs)]
        return [[(ONE, ZERO), *sides]]
    whole = [(ONE / 2, ONE / 2), *[(ZERO, ONE)] * inputs]
    faces = [(0, ONE), *((axis, end) for axis in range(1, inputs + 1) for end in (-ONE, ONE))]
    return [[*whole[:axis], (end, ZERO), *whole[axis + 1 :]] for axis, end in faces]


def halves(cell: Cell, axis: int) -> list[Cell]:
    centre, radius = cell[axis]
    return [[*cell[:axis], (centre + sign * radius / 2, radius / 2), *cell[axis + 1 :]] for sign in (-1, 1)]


class _Passed(NamedTuple):
    """A level on one cell: its matrix, and for each unit a ball of its slopes and its argument's gradient."""

    matrix: arb_mat
    slopes: list[arb]
    gradients: list[list[arb]]


def _slope(argument: arb, below: arb, above: arb) -> arb:
    if argument >= 0:
        return above
    return below if argument <= 0 else below.union(above)


def _forward(cell: Cell, layers: list[BallLevel]) -> list[_Passed]:
    """Enclose each unit's argument on the cell by the mean value theorem, and so its slope."""
    offsets = [arb(0, 1) * radius for _, radius in cell]
    # A row is a value at the centre, and then its gradient anywhere on the cell.
    rows = [[arb(centre), *(arb(k == j) for j in range(len(cell)))] for k, (centre, _) in enumerate(cell)]
    passed = []
    for matrix, half_lines in layers:
        level = _Passed(matrix, [], [])
        for (value, *gradient), (below, above) in zip((matrix * arb_mat(rows)).tolist(), half_lines, strict=True):
            on_cell = sum((a * b for a, b in zip(gradient, offsets, strict=True)), value)
            slope = _slope(on_cell, below, above)
            output = ((above + below) * value + (above - below) * abs(value)) / 2
            rows.append([output, *(slope * entry for entry in gradient)])
            level.slopes.append(slope)
            level.gradients.append(gradient)
        passed.append(level)
    return passed


def _jacobian(cell: Cell, layers: list[BallLevel], projected: arb_mat) -> arb_mat:
    """An enclosure of every Jacobian of the projected map on the cell, with a first column for t.

    Each level's units are eliminated from `projected`, the last level first. A slope is its midpoint plus a ball about
    zero. The midpoints multiply thin matrices, so only the small balls ever meet the wide gradients.
    """
    doubt = arb_mat(projected.nrows(), len(cell))
    for matrix, slopes, gradients in reversed(_forward(cell, layers)):
        earlier = [row[: matrix.ncols()] for row in projected.tolist()]
        own = [row[matrix.ncols() :] for row in projected.tolist()]
        middles = [[entry * d.mid() for entry, d in zip(row, slopes, strict=True)] for row in own]
        radii = [[entry * (d - d.mid()) for entry, d in zip(row, slopes, strict=True)] for row in own]
        doubt += arb_mat(radii) * arb_mat(gradients)
        projected = arb_mat(earlier) + arb_mat(middles) * matrix
    return projected + doubt


def _is_positive(jacobian: arb_mat) -> bool:
    """Whether the symmetric part of the columns for x is positive definite, by the pivots of its elimination."""
    axes = range(jacobian.nrows())
    rows = [[jacobian[i, j + 1] + jacobian[j, i + 1] for j in axes] for i in axes]
    while rows and rows[0][0] > 0:
        (pivot, *first), *rest = rows
        rows = [[a - row[0] * b / pivot for a, b in zip(row[1:], first, strict=True)] for row in rest]
    return not rows


def cell_cost(graph: Map, found: list[Level]) -> int:
    sizes = ((level.arguments.nrows(), level.arguments.ncols()) for level in found)
    return (graph.inputs + 2) * (graph.inputs**2 + sum(rows * (8 + columns // 16) for rows, columns in sizes))


@proves("monotone-projection", INJECTIVE)
def monotone_projection(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The `projection` R makes v·RJv positive for every Jacobian J, on each cell that the `cuts` leave."""
    graph, box = read_map_and_box(statement, context)
    form, projection = unfold(graph, context), context.tensor(evidence["projection"])
    require(projection.shape == (graph.inputs, graph.outputs), "the projection has the wrong shape")
    found = levels(graph, form, context)
    context.spend(words(projection.values) * graph.outputs * len(form.outputs[0]) * (1 + graph.inputs))
    context.spend(graph.inputs**2 + 20 * len(evidence["cuts"]) + evidence["cuts"].count(LEAF) * cell_cost(graph, found))
    projected = arb_mat(projection.matrix()) * arb_mat(form.outputs)
    layers = [(arb_mat(level.arguments), [(arb(a), arb(b)) for a, b in level.slopes]) for level in found]
    waiting = roots(box, graph.inputs)
    for axis in evidence["cuts"]:
        if integer(axis, LEAF, graph.inputs) == LEAF:
            require(_is_positive(_jacobian(waiting.pop(), layers, projected)), "a Jacobian may not be positive")
        else:
            context.spend(waiting[-1][axis][0].height_bits())
            waiting += halves(waiting.pop(), axis)
    require(not waiting, "some cells are left over")
