"""Any small piecewise-linear graph: for each pair of cells, two inputs with one output are contradictory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import Map, read_map_and_box
from verify.kernel.intervals import ONE, ZERO, Infinity, Interval
from verify.kernel.layers.linear import unfold, words
from verify.kernel.layers.pieces import Pieces, unit_pieces
from verify.kernel.layers.ranges import Box, spread
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

MAX_VARIABLES = 128


class Constraint(NamedTuple):
    """The product of `row` with (1, x, z, x', z') is in this `relation` to zero: "=", ">=" or ">"."""

    row: list[fmpq]
    relation: str


def _combine(*terms: tuple[fmpq | int, list[fmpq]]) -> list[fmpq]:
    return [sum((factor * row[k] for factor, row in terms), ZERO) for k in range(len(terms[0][1]))]


@dataclass(frozen=True)
class Doubled:
    """Two copies of a graph with the same output. `cases[j]` lists, for each piece of unit j, its constraints."""

    common: list[Constraint]
    gaps: list[list[fmpq]]
    cases: list[list[list[Constraint]]]

    def first_gap(self, k: int) -> list[Constraint]:
        """The inputs first differ in coordinate k, where, without loss, x is the larger."""
        return [*self.common, *(Constraint(gap, "=") for gap in self.gaps[:k]), Constraint(self.gaps[k], ">")]


def _cases(unit: Pieces, argument: list[fmpq], output: list[fmpq], one: list[fmpq]) -> list[list[Constraint]]:
    """Each piece owns its right end, so that two different cells have no point in common."""
    cases = []
    for k, (slope, intercept) in enumerate(unit.lines):
        case = [Constraint(_combine((slope, argument), (intercept, one), (-1, output)), "=")]
        if k > 0:
            case.append(Constraint(_combine((1, argument), (-unit.knots[k - 1], one)), ">"))
        if k < len(unit.knots):
            case.append(Constraint(_combine((-1, argument), (unit.knots[k], one)), ">="))
        cases.append(case)
    return cases


def _inside(interval: Interval, copies: list[list[fmpq]], one: list[fmpq]) -> Iterator[Constraint]:
    """Both copies of one input are within each finite end of its interval."""
    for (end, closed), sign in zip(interval.ends, (1, -1), strict=True):
        if not isinstance(end, Infinity):
            yield from (Constraint(_combine((sign, x), (-sign * end, one)), ">=" if closed else ">") for x in copies)


def double(graph: Map, box: Box, context: Context) -> Doubled:
    """The linear constraints on (1, x, z, x', z'): two inputs of the box, and the outputs of the units at each."""
    form, m = unfold(graph, context), graph.inputs
    count = m + len(form.units)
    require(count <= MAX_VARIABLES, f"the map has more than {MAX_VARIABLES} inputs and units")
    context.spend(count * 20 * (count + graph.outputs) * words(x for row in form.arguments for x in row))
    one, *basis = ([ZERO] * k + [ONE] + [ZERO] * (2 * count - k) for k in range(2 * count + 1))

    def copy(row: list[fmpq], side: int) -> list[fmpq]:
        """A row in (1, x, z) as one in the first copy's variables, or the second's."""
        return [row[0], *[ZERO] * (count * side), *row[1:], *[ZERO] * (count * (1 - side))]

    common = [Constraint(one, ">")]
    common += [Constraint(_combine((1, copy(row, 0)), (-1, copy(row, 1))), "=") for row in form.outputs]
    for k, interval in enumerate(spread(box, m)):
        common += _inside(interval, [basis[k], basis[count + k]], one)
    units = [unit_pieces(graph.layers[number - 1], k, context) for number, k in form.units]
    context.spend(sum(len(unit.lines) for unit in units) * count * 20)
    cases = [
        _cases(unit, copy(form.arguments[j], side), basis[side * count + m + j], one)
        for side in (0, 1)
        for j, unit in enumerate(units)
    ]
    gaps = [_combine((1, basis[k]), (-1, basis[count + k])) for k in range(m)]
    return Doubled(common, gaps, cases)


def _contradiction(constraints: list[Constraint], multipliers: Any, context: Context) -> None:
    """The constraints add up to 0 > 0."""
    terms = [(rational(factor), constraints[integer(k, 0, len(constraints) - 1)]) for k, factor in multipliers]
    context.spend(len(terms) * len(constraints[0].row) * words(factor for factor, _ in terms) // 2)
    require(all(factor >= 0 or item.relation == "=" for factor, item in terms), "an inequality is reversed")
    require(any(factor > 0 and item.relation == ">" for factor, item in terms), "no inequality is strict")
    require(all(entry == 0 for entry in _combine(*((factor, item.row) for factor, item in terms))), "the sum is not 0")


@proves("cell-pairs", INJECTIVE)
def cell_pairs(statement: Statement, evidence: Evidence, context: Context) -> None:
    """One of the `trees` for each coordinate in which two inputs may first differ.

    A node {"unit", "cases"} has a child for each piece of the unit. A leaf lists [constraint, multiplier] pairs.
    """
    graph, box = read_map_and_box(statement, context)
    system = double(graph, box, context)
    waiting = [(tree, system.first_gap(k)) for tree, k in zip(evidence["trees"], range(graph.inputs), strict=True)]
    while waiting:
        node, constraints = waiting.pop()
        context.spend(20 + len(constraints))
        if isinstance(node, list):
            _contradiction(constraints, node, context)
        else:
            cases = system.cases[integer(node["unit"], 0, len(system.cases) - 1)]
            waiting += [(child, constraints + case) for child, case in zip(node["cases"], cases, strict=True)]
