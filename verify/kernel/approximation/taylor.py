"""Taylor models: polynomials with ball coefficients in t ∈ [-1, 1]^d.

A model encloses a function if at each t some choice of coefficients from the balls gives the function's value.
The remainder of an expansion is thus the radius of the constant term. A model is stored as a polynomial in one
variable (Kronecker's substitution), ordered by total degree so that truncating it drops the high degrees.
"""

import operator
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, reduce
from itertools import product
from math import comb, prod
from typing import TypeAlias

from flint import arb, arb_mat, arb_poly, fmpq

from verify.kernel import enclosure
from verify.kernel.approximation.series import ARTANH_RATIO, Function, coefficient_bound, coefficients
from verify.kernel.expressions import (
    KINKS,
    Expression,
    bottom_up,
    is_variable,
    operator_of,
    subexpressions,
)
from verify.kernel.intervals import INFINITY, ZERO, Interval
from verify.kernel.numbers import rational
from verify.kernel.rejection import Rejected, require

Model: TypeAlias = arb_poly
Half: TypeAlias = tuple[int, int]  # an axis, and -1 for the lower half or 1 for the upper

MAX_LENGTH = 1024

_ZERO = arb(0)


def chord(span: arb) -> tuple[arb, arb]:
    """For a ball around zero: a slope λ, and a ball that holds relu(z) - λz for every z in it."""
    low, high = span.lower(), span.upper()
    slope = (high / (high - low)).mid()
    require(bool(low <= 0 <= high and 0 <= slope <= 1), "a value is too large to enclose")
    gap = (-slope * low).max((1 - slope) * high) / 2
    return slope, gap + arb(0, gap)


class Taylor:
    """Arithmetic on the models of one dimension and order."""

    def __init__(self, dimension: int, order: int) -> None:
        self.dimension, self.order = dimension, order
        self.length = (order + 1) ** dimension
        require(self.length <= MAX_LENGTH, "the order is too high for so many inputs")
        monomials = [powers for powers in product(range(order + 1), repeat=dimension) if sum(powers) <= order]
        self.slots = {powers: self._slot(powers) for powers in monomials}
        self.linear = [self.slots[tuple(int(i == axis) for i in range(dimension))] for axis in range(dimension)]
        self._by_degree = [[self.slots[m] for m in monomials if sum(m) == degree] for degree in range(order + 1)]
        self._even = [self.slots[m] for m in monomials if sum(m) and not any(power % 2 for power in m)]
        self._odd = [self.slots[m] for m in monomials if any(power % 2 for power in m)]
        self._divisors = [(self.slots[m], prod(power + 1 for power in m)) for m in monomials if sum(m) > 1]

    def _slot(self, powers: Sequence[int]) -> int:
        return reduce(lambda slot, power: slot * (self.order + 1) + power, powers[1:], sum(powers))

    def cost(self, *expressions: Expression) -> int:
        """About how many microseconds it takes to evaluate them."""
        product = 6 + self.length * len(self.slots) // 40
        costs = {"+": 1 + self.length // 50, "*": product, **dict.fromkeys(KINKS, 5 + len(self.slots))}

        def of_part(part: Expression) -> int:
            if isinstance(part, str):
                return len(part) // 64 + (len(part) // 1000) ** 2
            each: int = costs.get(operator_of(part), 25 + self.order * product)
            return len(part) * 3 + max(len(part) - 2, 1) * each

        return sum(of_part(part) for each in expressions for part in subexpressions(each))

    def affine(self, constant: arb, slopes: Sequence[arb]) -> Model:
        terms = [arb(0)] * (max(self.linear) + 1)
        terms[0] = constant
        for slot, slope in zip(self.linear, slopes, strict=True):
            terms[slot] = slope
        return arb_poly(terms)

    def coordinates(self, centres: Sequence[arb], radii: Sequence[arb]) -> list[Model]:
        """The coordinates of a box."""
        return [arb_poly([r]).left_shift(slot) + c for c, r, slot in zip(centres, radii, self.linear, strict=True)]

    @cached_property
    def _halvings(self) -> dict[Half, arb_mat]:
        """The coefficients of every monomial after the substitution t = (s + sign) / 2 on one axis."""

        def entry(old: tuple[int, ...], new: tuple[int, ...], axis: int, sign: int) -> fmpq:
            if old[:axis] + old[axis + 1 :] != new[:axis] + new[axis + 1 :]:
                return ZERO
            return fmpq(comb(old[axis], new[axis]) * sign ** (old[axis] + new[axis]), 2 ** old[axis])

        return {
            half: arb_mat([[entry(old, new, *half) for new in self.slots] for old in self.slots])
            for half in product(range(self.dimension), (-1, 1))
        }

    def halved(self, model: Model, half: Half) -> Model:
        """The same enclosure on one half of the box."""
        entries = (arb_mat([[model[slot] for slot in self.slots.values()]]) * self._halvings[half]).entries()
        terms = [_ZERO] * self.length
        for slot, entry in zip(self.slots.values(), entries, strict=True):
            terms[slot] = entry
        return arb_poly(terms)

    def span(self, model: Model) -> arb:
        """A ball that holds all values. An even monomial lies in [0, 1], any other in [-1, 1]."""
        centre, radius = model[0], arb(0)
        for slot in self._even:
            half = model[slot] / 2
            centre, radius = centre + half, radius + abs(half)
        for slot in self._odd:
            radius += abs(model[slot])
        return centre + arb(0, radius)

    def mean_size(self, model: Model) -> arb:
        """A bound on the mean absolute value: the affine part's root mean square, plus each other term's mean."""
        constant, slopes = model[0].mid(), [model[slot].mid() for slot in self.linear]
        squares = constant * constant + sum(slope * slope for slope in slopes) / 3
        radii = sum(model[slot].rad() for slot in (0, *self.linear))
        return squares.upper().sqrt() + radii + sum(model[slot].abs_upper() / by for slot, by in self._divisors)

    def _majorant(self, model: Model) -> arb_poly:
        """The polynomial whose coefficient k bounds the model's terms of degree k."""
        sizes = model.coeffs() + [_ZERO] * (self.length - model.length())
        return arb_poly([sum([abs(sizes[slot]) for slot in slots], _ZERO) for slots in self._by_degree])

    def _dropped(self, majorant: arb_poly) -> arb:
        return arb(0, majorant.right_shift(self.order + 1)(arb(1)))

    def multiply(self, left: Model, right: Model) -> Model:
        if left.length() <= 1 or right.length() <= 1:
            return left * right
        return (left * right).truncate(self.length) + self._dropped(self._majorant(left) * self._majorant(right))

    def maximum(self, left: Model, right: Model) -> Model:
        difference = self.span(left - right)
        if difference >= 0 or difference <= 0:
            return left if difference >= 0 else right
        slope, gap = chord(difference)
        return left * slope + right * (1 - slope) + gap

    def compose(self, function: Function, model: Model, defined: bool = False) -> Model:
        """f ∘ model, by whichever has the least remainder: expansion to full or first order, or f's plain range.

        With `defined`, the caller has shown that the base of a root is never negative.
        """
        span = self.span(model)
        require(span.is_finite(), "a value is too large to enclose")
        options = []
        for order in dict.fromkeys((self.order, 1)):
            with suppress(Rejected):
                options.append(self._expand(function, model, span, order))
                if 8 * options[-1][0].rad() <= self.span(options[-1]).rad():
                    return options[-1]
        if not options or function != ARTANH_RATIO:
            options.append(arb_poly([_values(function, span, defined)]))
        return min(options, key=lambda option: option[0].rad())

    def _expand(self, function: Function, model: Model, span: arb, order: int) -> Model:
        offset = model.right_shift(1).left_shift(1)
        lagrange = coefficient_bound(function, span, order + 1)
        terms = coefficients(function, model[0], order + 1)
        total = arb_poly([terms[order]])
        for term in reversed(terms[:order]):
            total = (total * offset).truncate(self.length) + term
        majorant = self._majorant(offset)
        total += arb(0, lagrange * majorant(arb(1)).abs_upper() ** (order + 1))
        if majorant.degree() > 1:
            total += self._dropped(arb_poly([term.abs_upper() for term in terms])(majorant))
        require(total[0].is_finite(), "a value is too large to enclose")
        return total

    def evaluate(self, expression: Expression, inputs: Sequence[Model], defined: bool = False) -> Model:
        """The model of an expression in primitives. Rejects unless it is defined at every point."""

        def leaf(text: str) -> Model:
            if is_variable(text):
                return inputs[int(text[1:]) - 1]
            return arb_poly([arb.pi() if text == "pi" else arb(rational(text))])

        def node(part: Expression, values: list[Model]) -> Model:
            match part[0]:
                case "+":
                    return reduce(operator.add, values)
                case "*":
                    return reduce(self.multiply, values)
                case "/":
                    return self.multiply(values[0], self.compose(fmpq(-1), values[1]))
                case "^" if part[2] == "2":
                    return self.multiply(values[0], values[0])
                case "^":
                    return self.compose(rational(part[2]), values[0], defined)
                case "max":
                    return self.maximum(values[0], values[1])
                case "min":
                    return -self.maximum(-values[0], -values[1])
                case "abs":
                    return self.maximum(values[0], -values[0])
            return self.compose(operator_of(part), values[0])

        return bottom_up(expression, leaf, node)


def _values(function: Function, span: arb, defined: bool) -> arb:
    """The plain range of a function on a ball."""
    if function == ARTANH_RATIO:
        return coefficients(function, span, 1)[0]
    argument = Interval.of_ball(span)
    if isinstance(function, str):
        return enclosure.apply(function, [argument]).ball()
    if defined and function.q != 1:
        argument = argument.intersection(Interval(ZERO, INFINITY, True, False))
    return enclosure.apply("^", [argument, Interval.point(function)]).ball()
