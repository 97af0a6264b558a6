"""Taylor models of a network with one hidden layer, x ↦ A(1, x) + Σ cₖ σ(wₖ·x + bₖ), on a box."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from math import factorial, prod
from operator import mul
from typing import Any, NamedTuple, Protocol

from flint import arb, arb_mat, arb_poly, fmpq

from verify.kernel.approximation.taylor import Half, Model, Taylor, chord
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose_at
from verify.kernel.expressions import (
    KINKS,
    Expression,
    bottom_up,
    operator_of,
    subexpressions,
    subtract,
    variables,
)
from verify.kernel.intervals import ZERO
from verify.kernel.rejection import Rejected, require

MAX_KINKS = 16


class Region(NamedTuple):
    """A box; which half of its parent it is, if any; and the remainder below which a model is worth handing down."""

    centres: list[arb]
    radii: list[arb]
    half: Half | None
    resolution: arb


class Enclosed(Protocol):
    """A function, prepared for one box."""

    def within(self, region: Region, context: Context) -> "Enclosed":
        """The function on the whole box at first, and then on a half of the last one."""

    def models(self, region: Region, context: Context) -> list[Model]:
        """A model of each output, on the box that `within` was last given."""


class Unit(NamedTuple):
    weights: list[arb]
    bias: arb
    coefficients: list[arb]  # one for each output


def _dot(left: Sequence[arb], right: Sequence[arb], start: arb) -> arb:
    return sum(map(mul, left, right), start)


def _add_multiple(rows: list[list[arb]], unit: Unit, term: Sequence[arb]) -> list[list[arb]]:
    return [[a + c * b for a, b in zip(row, term, strict=True)] for row, c in zip(rows, unit.coefficients, strict=True)]


@dataclass(frozen=True)
class Hinges:
    """σ = relu. A unit that is linear on a box joins the affine part for good, so small boxes are cheap.

    The models enclose the function at x + e, for every e with |eᵢ| ≤ `jitter[i]`.
    """

    taylor: Taylor
    affine: list[list[arb]]  # for each output, the constant and then the slopes
    units: list[Unit]
    jitter: list[arb]

    def _spans(self, region: Region, context: Context) -> list[arb]:
        context.spend(10 + len(self.units) * (4 + 2 * len(self.affine)))
        sides = [c + arb(0, r + e) for c, r, e in zip(region.centres, region.radii, self.jitter, strict=True)]
        return [_dot(unit.weights, sides, unit.bias) for unit in self.units]

    def within(self, region: Region, context: Context) -> "Hinges":
        affine, kinked = self.affine, []
        for unit, span in zip(self.units, self._spans(region, context), strict=True):
            if span >= 0:
                affine = _add_multiple(affine, unit, [unit.bias, *unit.weights])
            elif not span <= 0:
                kinked.append(unit)
        return Hinges(self.taylor, affine, kinked, self.jitter)

    def models(self, region: Region, context: Context) -> list[Model]:
        affine = self.affine
        for unit, span in zip(self.units, self._spans(region, context), strict=True):
            slope, gap = chord(span)
            affine = _add_multiple(affine, unit, [slope * unit.bias + gap, *(slope * w for w in unit.weights)])
        moved = [c + arb(0, e) for c, e in zip(region.centres, self.jitter, strict=True)]
        return [
            self.taylor.affine(_dot(row[1:], moved, row[0]), list(map(mul, row[1:], region.radii))) for row in affine
        ]


class Ridges:
    """Any σ. Each unit is expanded in one variable, and one matrix product per degree sums the expansions.

    A unit whose remainder is small enough on a box joins the settled models, which the box's halves inherit.
    """

    def __init__(self, taylor: Taylor, activation: Expression, constants: list[arb], units: list[Unit]) -> None:
        self.taylor, self.line = taylor, Taylor(1, taylor.order)
        self.activation, self.units = activation, units
        self.kinks = [arb(point) for point in kinks(activation)[0]]
        self.cost = self.line.cost(activation) + 20 + len(taylor.slots) // 2
        self.monomials = [[m for m in taylor.slots if sum(m) == degree] for degree in range(taylor.order + 1)]
        # For each degree and unit, the coefficients of (w·x)^degree, by the multinomial theorem.
        self.tables = [
            [[_monomial(unit.weights, m) * _multinomial(m) for m in monomials] for unit in units]
            for monomials in self.monomials
        ]
        self.settled = [arb_poly([constant]) for constant in constants]
        self.unsettled: dict[int, arb_poly | None] = dict.fromkeys(range(len(units)))

    def within(self, region: Region, context: Context) -> "Ridges":
        context.spend(self.cost * (len(self.unsettled) + 2 * len(self.settled)))
        inner, finished = copy(self), {}
        inner.unsettled = dict.fromkeys(self.unsettled)
        for k in self.unsettled:
            weights, bias, coefficients = self.units[k]
            with suppress(Rejected):
                reach = _dot([abs(weight) for weight in weights], region.radii, arb(0)).upper()
                inner.unsettled[k] = expansion = self._expansion(_dot(weights, region.centres, bias), reach, context)
                if expansion[0].rad() * sum(map(abs, coefficients)) * len(self.units) <= 5 * region.resolution:
                    finished[k] = inner.unsettled.pop(k)
        inherited = [self.taylor.halved(model, region.half) for model in self.settled] if region.half else self.settled
        inner.settled = self._sums(inherited, finished, region.radii)
        return inner

    def models(self, region: Region, context: Context) -> list[Model]:
        return self._sums(self.settled, self.unsettled, region.radii)

    def _sums(self, starts: list[Model], expansions: Mapping[int, Any], radii: Sequence[arb]) -> list[Model]:
        if not expansions:
            return starts
        require(all(expansion is not None for expansion in expansions.values()), "a unit has no finite enclosure")
        outputs = list(zip(*(self.units[k].coefficients for k in expansions), strict=True))
        terms = [[arb(0)] * self.taylor.length for _ in starts]
        for degree, (monomials, table) in enumerate(zip(self.monomials, self.tables, strict=True)):
            column = [expansion[degree] for expansion in expansions.values()]
            sums = arb_mat([list(map(mul, row, column)) for row in outputs]) * arb_mat([table[k] for k in expansions])
            for j, monomial in enumerate(monomials):
                scale = _monomial(radii, monomial)
                for i, row in enumerate(terms):
                    row[self.taylor.slots[monomial]] = sums[i, j] * scale
        return [arb_poly(row) + start for row, start in zip(terms, starts, strict=True)]

    def _expansion(self, centre: arb, reach: arb, context: Context) -> arb_poly:
        """A polynomial in s that encloses σ(centre + s) for |s| ≤ reach."""
        if reach.is_zero():
            return self._on(centre, reach).truncate(1)
        inside = [kink - centre for kink in self.kinks if abs(kink - centre) < reach]
        if not inside:
            return self._on(centre, reach)(arb_poly([0, 1 / reach]))
        # Across a kink: take the chord, and bound the distance from it on each smooth piece.
        context.spend(self.cost * (len(inside) + 3))
        slope = ((self._on(centre + reach, arb(0))[0] - self._on(centre - reach, arb(0))[0]) / (2 * reach)).mid()
        gaps = []
        for start, stop in pairwise([-reach, *inside, reach]):
            offset = arb_poly([(start + stop) / 2, (stop - start) / 2])
            gaps.append(self.line.span(self.line.evaluate(self.activation, [offset + centre]) - offset * slope))
        return arb_poly([reduce(arb.union, gaps), slope])

    def _on(self, centre: arb, reach: arb) -> Model:
        return self.line.evaluate(self.activation, [arb_poly([centre, reach])])


def _monomial(values: Sequence[arb], powers: Sequence[int]) -> arb:
    return prod((value for value, power in zip(values, powers, strict=True) for _ in range(power)), start=arb(1))


def _multinomial(powers: Sequence[int]) -> int:
    return factorial(sum(powers)) // prod(map(factorial, powers))


def _value(expression: Expression, at: fmpq) -> fmpq:
    value = enclose_at(expression, at)
    require(value.is_point, "an activation's numbers are too long")
    return fmpq(value.low)


def _slopes(expression: Expression, knots: Sequence[fmpq]) -> list[fmpq]:
    """The slopes before, between and after the knots of a piecewise linear expression."""
    points = [knots[0] - 1, *knots, knots[-1] + 1]
    return [(_value(expression, b) - _value(expression, a)) / (b - a) for a, b in pairwise(points)]


def kinks(activation: Expression) -> tuple[list[fmpq], bool]:
    """Where its piecewise linear parts have kinks, and whether the whole is piecewise linear with rational pieces."""
    require(len(subexpressions(activation)) <= 200, "an activation is too large")

    def node(part: Expression, found: list[tuple[set[fmpq], bool]]) -> tuple[set[fmpq], bool]:
        points = set[fmpq]().union(*(points for points, _ in found))
        varying = [bool(variables(argument)) for argument in part[1:]]
        allowed = {"+": True, "*": sum(varying) <= 1, "/": not varying[-1]}.get(operator_of(part), part[0] in KINKS)
        linear = allowed and all(linear for _, linear in found)
        if linear and part[0] in KINKS:
            switch = part[1] if part[0] == "abs" else subtract(part[1], part[2])
            knots = sorted(points or {ZERO})
            # The switch is linear on each piece. A zero of that line outside the piece is a harmless extra point.
            lines = zip([knots[0], *knots], _slopes(switch, knots), strict=True)
            points |= {at - _value(switch, at) / slope for at, slope in lines if slope != 0}
        require(len(points) <= MAX_KINKS, "an activation has too many kinks")
        return points, linear

    points, linear = bottom_up(activation, lambda leaf: (set[fmpq](), leaf != "pi"), node)
    return sorted(points), linear


def one_hidden_layer(taylor: Taylor, activation: Expression, constants: list[arb], units: list[Unit]) -> Enclosed:
    """A piecewise linear σ is an affine function plus multiples of relu(z - knot)."""
    knots, linear = kinks(activation)
    if not linear:
        return Ridges(taylor, activation, constants, units)
    knots = knots or [ZERO]
    slopes = _slopes(activation, knots)
    intercept = _value(activation, knots[0]) - slopes[0] * knots[0]
    zeros = [arb(0)] * taylor.dimension
    bends = [(knot, b - a) for knot, (a, b) in zip(knots, pairwise(slopes), strict=True) if a != b]
    affine, hinges = [[constant, *zeros] for constant in constants], []
    for unit in units:
        line = [unit.bias * slopes[0] + intercept, *(weight * slopes[0] for weight in unit.weights)]
        affine = _add_multiple(affine, unit, line)
        hinges += [Unit(unit.weights, unit.bias - knot, [c * bend for c in unit.coefficients]) for knot, bend in bends]
    return Hinges(taylor, affine, hinges, zeros)
