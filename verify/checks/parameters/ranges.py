"""Guessing where a property holds, and where it fails, along one parameter. Only proofs turn that into results."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby, islice, pairwise, product
from typing import NamedTuple

from flint import fmpq

from verify.checks.parameters.members import Look, Members, Values
from verify.checks.scalar import points
from verify.checks.scalar.budget import attempt
from verify.kernel.expressions import operator_of, subexpressions, substitute, variable, variables
from verify.kernel.intervals import INFINITY, ONE, ZERO, Extended, Interval

SIZES = [fmpq(10) ** power * digit for power in range(-2, 3) for digit in (1, 2, 5)]
GRID = [*(-size for size in [fmpq(1000), *SIZES[::-1]]), ZERO, *SIZES, fmpq(1000)]
MAX_CANDIDATES = 256
MAX_SUMS = 8
HALVINGS = 40


def _inside(side: Interval) -> list[fmpq]:
    """Values all over a range, the plainest first."""
    width = side.high - side.low if side.is_bounded else ONE
    finite = [(end, way) for (end, _), way in zip(side.ends, (1, -1), strict=True) if isinstance(end, fmpq)]
    near = [end + way * width * share for share in (0, fmpq(1, 1000), fmpq(1, 10**6)) for end, way in finite]
    across = [side.low + width * fmpq(k, 10) for k in range(1, 10)] if side.is_bounded else []
    plain = sorted(GRID, key=lambda value: (value.height_bits(), -value))
    return [value for value in dict.fromkeys([*near[:2], *plain, *across, *near]) if value in side]


def _special(members: Members, axis: int, side: Interval) -> list[fmpq]:
    """The rational values at which a sum in this parameter alone vanishes. A property may fail at just those."""
    name = variable(members.family.domain.size + axis)
    parts = dict.fromkeys(part for part in subexpressions(("+", *members.family.outputs)) if operator_of(part) == "+")
    sums = [substitute(part, {name: "x1"}) for part in parts if variables(part) == {name}]
    zeros = (zero for part in sums[:MAX_SUMS] for zero in attempt(points.sign_changes)(part, side, 4) or ())
    return [zero.low for zero in zeros if zero.is_point and zero.low in side]


def _turning_point(members: Members, low: fmpq, high: fmpq) -> fmpq:
    """Between a map that keeps orientation and one that reverses it, some map is singular."""
    first = members.look((low,))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        if (look := members.look((middle,))) in (Look.FAILS, Look.UNCLEAR):
            return middle
        low, high = (middle, high) if look is first else (low, middle)
    return points.simplest(low - (high - low) * 64, high + (high - low) * 64)


def suspects(members: Members, ranges: list[Interval]) -> tuple[list[Values], list[Values]]:
    """Values at which the property seems to fail, and others at which it might."""
    count = max(int(MAX_CANDIDATES ** (1 / len(ranges))), 2)
    choices = ([*_special(members, axis, side), *_inside(side)][:count] for axis, side in enumerate(ranges))
    looks = {values: members.look(values) for values in product(*choices)}
    failing = [values for values, look in looks.items() if look is Look.FAILS]
    for low, high in pairwise(sorted(looks)) if len(ranges) == 1 else ():
        if {looks[low], looks[high]} == {Look.KEEPS, Look.REVERSES}:
            failing.append((_turning_point(members, *low, *high),))
    others = [values for values, look in looks.items() if look is not Look.FAILS]
    return failing, sorted(others, key=lambda values: looks[values] is not Look.UNCLEAR)


class Edge(NamedTuple):
    """The last value that seems to hold, and the next, which does not. There is none beyond the grid."""

    inner: fmpq
    outer: fmpq | None = None
    is_open: bool = False  # whether all values between the two seem to hold


def _step(value: fmpq) -> fmpq:
    """Three digits, or four if the first is 1."""
    return fmpq(10) ** (math.floor(math.log10(abs(float(value)) / 2)) - 2)


def _edge(holds: Callable[[fmpq], bool], inner: fmpq, outer: fmpq) -> Edge:
    if inner and outer:
        step = _step(min(abs(inner), abs(outer)))
        while abs(outer - inner) > step:
            middle = ((inner + outer) / 2 / step).floor() * step
            inner, outer = (middle, outer) if holds(middle) else (inner, middle)
    return Edge(inner, outer, holds(outer + (inner - outer) / 10**4))


def stretches(holds: Callable[[fmpq], bool]) -> Iterator[tuple[Edge, Edge]]:
    """The two edges of each run of the grid on which the property seems to hold, those nearest to 1 first."""
    runs = [list(run) for is_good, run in groupby(range(len(GRID)), lambda k: holds(GRID[k])) if is_good]
    for run in sorted(runs, key=lambda run: min(abs(k - GRID.index(ONE)) for k in run)):
        low = _edge(holds, GRID[run[0]], GRID[run[0] - 1]) if run[0] else Edge(GRID[0])
        high = _edge(holds, GRID[run[-1]], GRID[run[-1] + 1]) if run[-1] + 1 < len(GRID) else Edge(GRID[-1])
        yield low, high


def _ends(edge: Edge, way: int) -> list[tuple[Extended, bool]]:
    """Ends to try at one edge, the boldest first."""
    if edge.outer is None:
        return [(INFINITY if way > 0 else -INFINITY, False), (edge.inner, True), (edge.inner / 100, True)]
    bold: list[tuple[Extended, bool]] = [(edge.outer, False)] if edge.is_open else []
    step = _step(edge.inner) * 10 if edge.inner else fmpq(1, 100)
    return [*bold, (edge.inner, True), (edge.inner, False), (((way * edge.inner / step).ceil() - 1) * step * way, True)]


def intervals(low: Edge, high: Edge, count: int) -> Iterator[Interval]:
    """Ranges to try between two edges, the widest first."""
    places = sorted(product(enumerate(_ends(low, -1)), enumerate(_ends(high, 1))), key=lambda x: x[0][0] + x[1][0])
    found = (Interval(a, b, left, right) for (_, (a, left)), (_, (b, right)) in places if a < b)
    return islice(found, count)
