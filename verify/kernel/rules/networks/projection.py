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
    """Cells that stand for every input: the box itself, or else the faces of [0, 1] × [-1, 1]^m that miss t = 0."""
    if all(side.is_bounded for side in box):
        return [[(ONE, ZERO), *(((s.low + s.high) / 2, (s.high - s.low) / 2) for s in spread(box, inputs))]]
    whole = [(ONE / 2, ONE / 2), *[(ZERO, ONE)] * inputs]
    faces = [(0, ONE), *((axis, end) for axis in range(1, inputs + 1) for end in (-ONE, ONE))]
    return [[*whole[:axis], (end, ZERO), *whole[axis + 1 :]] for axis, end in faces]


def halves(cell: Cell, axis: int) -> list[Cell]:
    centre, radius = cell[axis]
    return [[*cell[:axis], (centre + sign * radius / 2, radius / 2), *cell[axis + 1 :]] for sign in (-1, 1)]


def _jacobian(cell: Cell, layers: list[tuple[arb_mat, list[tuple[arb, arb]]]], projected: arb_mat) -> arb_mat:
    """An enclosure of every Jacobian of the projected map on the cell, with a first column for t."""
    size, spreads = len(cell), [arb(0, 1) * radius for _, radius in cell]
    # A row is a value at the centre, and then its slopes anywhere on the cell.
    rows = [[arb(centre), *(arb(k == j) for j in range(size))] for k, (centre, _) in enumerate(cell)]
    passed = []
    for matrix, slopes in layers:
        arguments, ranges = (matrix * arb_mat(rows)).tolist(), []
        for (value, *gradient), (below, above) in zip(arguments, slopes, strict=True):
            reach = sum((a * b for a, b in zip(gradient, spreads, strict=True)), value)
            ranges.append(above if reach >= 0 else below if reach <= 0 else below.union(above))
            output = ((above + below) * value + (above - below) * abs(value)) / 2
            rows.append([output, *(ranges[-1] * entry for entry in gradient)])
        passed.append((matrix, ranges, arguments))
    # Going backwards with each slope at its middle, only the slopes' radii meet the gradients' enclosures.
    doubt = arb_mat(projected.nrows(), size)
    for matrix, ranges, arguments in reversed(passed):
        table, known = projected.tolist(), matrix.ncols()
        middles = [[entry * d.mid() for entry, d in zip(row[known:], ranges, strict=True)] for row in table]
        radii = [[entry * (d - d.mid()) for entry, d in zip(row[known:], ranges, strict=True)] for row in table]
        doubt += arb_mat(radii) * arb_mat([row[1:] for row in arguments])
        projected = arb_mat([row[:known] for row in table]) + arb_mat(middles) * matrix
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
