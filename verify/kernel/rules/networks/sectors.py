"""Stability of a network from the slopes of its units alone, by one quadratic inequality (the S-procedure)."""

from collections.abc import Sequence
from itertools import chain

from flint import fmpq, fmpq_mat

from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import subexpressions
from verify.kernel.graph import Map, read_map_and_box
from verify.kernel.intervals import ONE, Interval
from verify.kernel.layers.claims import STABLE
from verify.kernel.layers.linear import integers, unfold, words
from verify.kernel.layers.ranges import Box, images, spread
from verify.kernel.rejection import require
from verify.kernel.rules.networks.slopes import layer_slopes, slope_range
from verify.kernel.rules.networks.stability import read_bound

GRID = 2**40  # slopes are rounded outwards to multiples of its inverse, which keeps the numbers short


def unit_slopes(graph: Map, box: Box, given: Sequence[Evidence], context: Context) -> list[tuple[fmpq, fmpq]]:
    """Bounds on each unit's difference quotients: those of its layer, narrowed by the range of its own input."""
    boxes, found = images(graph, box, context), []
    layers = [layer for layer in graph.layers if layer.op in ("activation", "prelu")]
    for layer, evidence in zip(layers, given, strict=True):
        sides = boxes[layer.sources[0]]
        shared = layer_slopes(layer, sides, evidence, context)
        require(shared.is_bounded, "the slopes are unbounded")
        if layer.op == "prelu":
            context.spend(10 * layer.size)
            own = [Interval.point(layer.entry("weight", k)).hull(Interval.point(ONE)) for k in range(layer.size)]
        else:
            context.spend(40 * len(sides) * sum(len(part) ** 2 for part in subexpressions(layer["expression"])))
            narrow = [side.is_bounded and not side.is_point for side in sides]
            own = [slope_range(layer["expression"], s) if n else shared for s, n in zip(sides, narrow, strict=True)]
        for slopes in spread(own, layer.size):
            low, high = max(slopes.low, shared.low), min(slopes.high, shared.high)
            found.append((fmpq((low * GRID).floor(), GRID), fmpq((high * GRID).ceil(), GRID)))
    return found


@proves("sector-form", STABLE)
def sector_form(statement: Statement, evidence: Evidence, context: Context) -> None:
    """|Δf|² - bound² |Δx|² + Σ λ (Δz - aΔu)(Δz - bΔu) is positive definite in (Δx, Δz), as a `basis` shows.

    A unit with the argument u, the output z and slopes from a to b makes its term negative or zero.
    """
    graph, box = read_map_and_box(statement, context)
    form, m = unfold(graph, context), graph.inputs
    slopes, multipliers = unit_slopes(graph, box, evidence["slopes"], context), context.tensor(evidence["multipliers"])
    require(min(multipliers.values) >= 0, "a multiplier is negative")
    size, square = m + len(slopes), read_bound(statement) ** 2
    basis, _, length = integers(context.tensor(evidence["basis"]), context)
    require((basis.nrows(), basis.ncols()) == (size, size), "the basis has the wrong shape")
    length += words([square, *multipliers.values])
    length += 2 * (words(chain(*slopes)) + words(chain(*form.outputs, *form.arguments)))
    context.spend((graph.outputs + 4 * size) * size * (4 + size * length**2 // 1000))
    left = [row[1:] for row in form.outputs]
    right = list(left)
    for j, (row, (a, b), weight) in enumerate(zip(form.arguments, slopes, multipliers.values, strict=True)):
        left.append([weight * (int(k == m + j) - a * entry) for k, entry in enumerate(row[1:])])
        right.append([int(k == m + j) - b * entry for k, entry in enumerate(row[1:])])
    matrix = fmpq_mat(left).transpose() * fmpq_mat(right)
    for k in range(m):
        matrix[k, k] -= square
    symmetric = (matrix + matrix.transpose()).numer_denom()[0]
    for k, line in enumerate((basis.transpose() * symmetric * basis).tolist()):
        require(bool(2 * line[k] > sum(map(abs, line))), "the form is not diagonally dominant")
