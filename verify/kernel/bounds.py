"""Enclosures sharper than plain interval arithmetic gives, steered by a certificate's hints.

A hint only chooses among sound methods, so a wrong one costs sharpness and nothing else. Every method also shows
that the expression is defined on the box, and therefore continuous there.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

from verify.kernel.algebra import vanishes
from verify.kernel.core import Context, Evidence
from verify.kernel.enclosure import apply, enclose
from verify.kernel.expressions import (
    KINKS,
    Expression,
    bottom_up,
    cost,
    derivative,
    negate,
    operator_of,
    subexpressions,
    substitute,
    subtract,
    variable,
)
from verify.kernel.intervals import INFINITY, LINE, POSITIVE, ZERO, Infinity, Interval
from verify.kernel.limits import limit
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

Hint: TypeAlias = Evidence | None  # None for plain interval arithmetic, or an object whose "by" names the method
Box: TypeAlias = Sequence[Interval]

MAX_BRANCHES = 256


def bound(expression: Expression, box: Box, hint: Hint, context: Context) -> Interval:
    """An interval that holds every value on the box. Rejects unless the expression is defined on all of it."""
    context.spend(len(box) + 20 * cost(expression))
    if hint is None:
        return enclose(expression, box)
    return _METHODS[hint["by"]](expression, box, hint, context)


def value(constant: Expression, context: Context) -> Interval:
    """An enclosure of an expression without variables: exactly zero if an identity says so."""
    values = bound(constant, (), None, context)
    if ZERO in values and not values.is_point and vanishes(constant, (), context):
        return Interval.point(ZERO)
    return values


def at(expression: Expression, point: Sequence[Expression]) -> Expression:
    """The expression with point[k] in place of the k-th variable."""
    return substitute(expression, {variable(axis): coordinate for axis, coordinate in enumerate(point)})


def period(functions: Sequence[Expression], data: object, context: Context) -> Interval:
    """An enclosure of the constant T > 0 in `data`; rejects unless f(x1 + T) = f(x1) wherever both are defined."""
    shift = context.expression(data, 0)
    length = value(shift, context)
    require(length.is_positive and length.is_bounded, "a period is positive")
    for function in functions:
        difference = subtract(at(function, [("+", "x1", shift)]), function)
        require(vanishes(difference, [LINE], context), "that is not a period")
    return length


def cut(box: Box, axis: object, cuts: Sequence[object]) -> list[list[Interval]]:
    """The boxes between increasing cuts across one axis. Together they are the whole box."""
    axis = integer(axis, 0, len(box) - 1)
    return [[*box[:axis], side, *box[axis + 1 :]] for side in box[axis].split(*map(rational, cuts))]


def branches(expression: Expression, gap: Callable[[Expression], Interval]) -> list[Expression]:
    """Expressions without kinks, one of which has the expression's value at each point.

    `gap(a − b)` encloses the difference at a kink max(a, b). Where it can have either sign, both sides are kept.
    """
    finished: list[Expression] = []
    pending = [expression]
    while pending:
        require(len(finished) + len(pending) <= MAX_BRANCHES, "too many kinks are undecided at once")
        current = pending.pop()
        kink = next((part for part in subexpressions(current) if part[0] in KINKS), None)
        if kink is None:
            finished.append(current)
            continue
        sides = _sides(kink)
        values = gap(sides[0] if sides[1] == "0" else subtract(*sides))
        orders = [False, True]
        if values.low >= 0 or values.high <= 0:
            orders = [bool(values.low >= 0)]
        pending += [_choose(current, sides, first_is_larger) for first_is_larger in orders]
    return finished


def _sides(kink: Expression) -> tuple[Expression, Expression]:
    return kink[1], "0" if kink[0] == "abs" else kink[2]


def _choose(expression: Expression, sides: tuple[Expression, Expression], first_is_larger: bool) -> Expression:
    """Resolve every kink between these two sides, as a leaky ReLU has two that switch together."""

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        if part[0] not in KINKS or _sides(part) != sides:
            unchanged = all(new is old for new, old in zip(arguments, part[1:], strict=True))
            return part if unchanged else (part[0], *arguments)  # what was shared stays shared
        if part[0] == "abs":
            return sides[0] if first_is_larger else negate(sides[0])
        return sides[0] if first_is_larger == (part[0] == "max") else sides[1]

    return bottom_up(expression, lambda leaf: leaf, rebuild)


def hinted_branches(expression: Expression, box: Box, hints: Sequence[Hint], context: Context) -> list[Expression]:
    """`branches`, with one hint for each kink in the order met; plain arithmetic once they run out."""
    remaining = iter(hints)
    size = len(subexpressions(expression))

    def gap(difference: Expression) -> Interval:
        context.spend(10 * size)
        return bound(difference, box, next(remaining, None), context)

    return branches(expression, gap)


def _by_cuts(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    pieces = zip(cut(box, hint["axis"], hint["cuts"]), hint["pieces"], strict=True)
    return reduce(Interval.hull, [bound(expression, piece, inner, context) for piece, inner in pieces])


def _by_parts(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    require(isinstance(expression, tuple), "a number or a variable has no parts")
    parts = zip(expression[1:], hint["parts"], strict=True)
    return apply(operator_of(expression), [bound(part, box, inner, context) for part, inner in parts])


def _by_branches(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    cases = zip(hinted_branches(expression, box, hint["kinks"], context), hint["branches"], strict=True)
    return reduce(Interval.hull, [bound(branch, box, inner, context) for branch, inner in cases])


def _by_identity(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    other = context.expression(hint["expression"], len(box))
    values = bound(expression, box, hint["defined"], context).intersection(bound(other, box, hint["bound"], context))
    require(vanishes(subtract(expression, other), box, context), "a rewritten expression is not the same function")
    return values


def _by_mean_value(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    """f(x) = f(a) + Σ ∂ᵢf(ξ)(xᵢ − aᵢ) for some ξ strictly between a and x."""
    anchor = [rational(coordinate) for coordinate in hint["anchor"]]
    require(all(a in side.closure() for a, side in zip(anchor, box, strict=True)), "the anchor is outside the box")
    values = value(at(expression, [str(a) for a in anchor]), context)
    between = [box[0].interior()] if len(box) == 1 else box
    for axis, (side, inner) in enumerate(zip(box, hint["slopes"], strict=True)):
        slope = bound(derivative(expression, variable(axis)), between, inner, context)
        values += slope * (side - Interval.point(anchor[axis]))
    return values.intersection(bound(expression, box, hint["defined"], context))


def _by_limit(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    """A monotone function lies on one side of its limit at infinity."""
    (tail,) = box
    end = {"inf": INFINITY, "-inf": -INFINITY}[hint["end"]]
    require(end in (tail.low, tail.high), "the interval does not reach that end")
    values = bound(expression, box, hint["defined"], context)
    slope = bound(derivative(expression), [tail.interior()], hint["slope"], context)
    final = limit(expression, tail, end)
    if isinstance(final, Infinity):
        return values
    return values.intersection(final + slope * (-POSITIVE if end.sign > 0 else POSITIVE))


def _by_period(expression: Expression, box: Box, hint: Evidence, context: Context) -> Interval:
    """A periodic function takes all its values within one period."""
    require(len(box) == 1, "a period needs one variable")
    length = period([expression], hint["period"], context)
    bound(expression, [LINE], hint["defined"], context)
    return bound(expression, [Interval(ZERO, length.high.ceil() + ZERO)], hint["bound"], context)


_METHODS: dict[str, Callable[[Expression, Box, Evidence, Context], Interval]] = {
    "cuts": _by_cuts,
    "parts": _by_parts,
    "branches": _by_branches,
    "identity": _by_identity,
    "mean-value": _by_mean_value,
    "limit": _by_limit,
    "period": _by_period,
}
