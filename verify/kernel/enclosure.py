"""Enclosures of an expression's values on a box. Getting one also shows that the expression is defined there."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from flint import arb, fmpq

from verify.kernel.expressions import Expression, bottom_up, is_variable, operator_of
from verify.kernel.intervals import (
    INFINITY,
    LINE,
    MAX_EXACT_BITS,
    ONE,
    POSITIVE,
    ZERO,
    End,
    Infinity,
    Interval,
    lower_bound,
    upper_bound,
)
from verify.kernel.numbers import rational
from verify.kernel.rejection import require

_HALF_PI_ABOVE = fmpq(15707963267948966192313216916397515, 10**34)
_OPEN_UNIT = Interval(-ONE, ONE, False, False)

# Each strictly increasing primitive on balls, with an open interval that holds its values.
INCREASING: Mapping[str, tuple[Callable[[arb], arb], Interval]] = {
    "exp": (arb.exp, POSITIVE),
    "log": (arb.log, LINE),
    "atan": (arb.atan, Interval(-_HALF_PI_ABOVE, _HALF_PI_ABOVE, False, False)),
    "sinh": (arb.sinh, LINE),
    "asinh": (arb.asinh, LINE),
    "tanh": (arb.tanh, _OPEN_UNIT),
    "erf": (arb.erf, _OPEN_UNIT),
    "sigmoid": (lambda x: 1 / (1 + (-x).exp()), Interval(ZERO, ONE, False, False)),
    "softplus": (lambda x: x.max(arb(0)) + (-abs(x)).exp().log1p(), POSITIVE),
}


def _increasing(function: Callable[[arb], arb], values: Interval, x: Interval) -> Interval:
    low = -INFINITY if isinstance(x.low, Infinity) else lower_bound(function(arb(x.low)))
    high = INFINITY if isinstance(x.high, Infinity) else upper_bound(function(arb(x.high)))
    return Interval.between((low, x.low_closed), (high, x.high_closed)).intersection(values)


def _wave(function: Callable[[arb], arb], peak: fmpq, x: Interval) -> Interval:
    """Sine or cosine, which is (-1)^k at (peak + k)π and strictly monotone in between."""
    whole = Interval(-ONE, ONE)
    if not x.is_bounded:
        return whole
    first, last = lower_bound(arb(x.low) / arb.pi() - peak), upper_bound(arb(x.high) / arb.pi() - peak)
    if isinstance(first, Infinity) or isinstance(last, Infinity) or last - first >= 2:
        return whole
    ends: list[End] = [(-ONE if k % 2 else ONE, True) for k in range(int(first.ceil()), int(last.floor()) + 1)]
    for end, closed in x.ends:
        value = function(arb(end))
        ends += [(lower_bound(value), closed), (upper_bound(value), closed)]
    return Interval.spanning(ends).intersection(whole)


def _nonnegative_power(x: Interval, exponent: fmpq) -> Interval:
    """x^exponent for x ≥ 0 and a positive exponent, exactly where the value is a short rational."""

    def bound(end: fmpq | Infinity, rounded: Callable[[arb], fmpq]) -> fmpq | Infinity:
        if isinstance(end, Infinity) or end in (ZERO, ONE):
            return end
        if exponent.q <= 64 and end.height_bits() * exponent.p <= MAX_EXACT_BITS:
            root = fmpq(end.p.root(int(exponent.q)), end.q.root(int(exponent.q)))
            if root ** int(exponent.q) == end:
                return root ** int(exponent.p)
        return rounded(arb(end) ** arb(exponent))

    powers = Interval.between((bound(x.low, lower_bound), x.low_closed), (bound(x.high, upper_bound), x.high_closed))
    return powers.intersection(POSITIVE if x.is_positive else Interval(ZERO, INFINITY, True, False))


def _point(exponent: Interval) -> fmpq:
    require(exponent.is_point, "an exponent is one number")
    return fmpq(exponent.low)


def _power(x: Interval, exponent: fmpq) -> Interval:
    if exponent <= 0:
        return Interval.point(ONE) if exponent == 0 else _power(x, -exponent).reciprocal()
    if exponent.q != 1:
        require(bool(x.low >= 0), "the base of a root or fractional power may be negative")
    if x.low >= 0 or exponent.p % 2 == 0:
        return _nonnegative_power(abs(x), exponent)
    if x.high <= 0:
        return -_nonnegative_power(-x, exponent)
    below, above = x.split(ZERO)
    return _power(below, exponent).hull(_power(above, exponent))


def _sinc(x: Interval) -> Interval:
    values = Interval(fmpq(-1, 4), ONE)
    return Interval.of_ball(x.ball().sinc()).intersection(values) if x.is_bounded else values


def apply(name: str, arguments: Sequence[Interval]) -> Interval:
    """One primitive on intervals; the exponent of a power is a point."""
    x = arguments[0]
    if name == "log":
        require(x.is_positive, "the argument of a logarithm may not be positive")
    if name in INCREASING:
        return _increasing(*INCREASING[name], x)
    return _OTHERS[name](*arguments)


_OTHERS: Mapping[str, Callable[..., Interval]] = {
    "+": lambda *terms: reduce(operator.add, terms),
    "*": lambda *factors: reduce(operator.mul, factors),
    "/": operator.truediv,
    "^": lambda x, exponent: _power(x, _point(exponent)),
    "abs": abs,
    "min": Interval.minimum,
    "max": Interval.maximum,
    "sin": lambda x: _wave(arb.sin, fmpq(1, 2), x),
    "cos": lambda x: _wave(arb.cos, ZERO, x),
    "cosh": lambda x: _increasing(arb.cosh, Interval(ONE, INFINITY, True, False), abs(x)),
    "sinc": _sinc,
}


def enclose_leaf(leaf: str, box: Sequence[Interval]) -> Interval:
    if is_variable(leaf):
        return box[int(leaf[1:]) - 1]
    return Interval.of_ball(arb.pi()) if leaf == "pi" else Interval.point(rational(leaf))


def enclose(expression: Expression, box: Sequence[Interval] = ()) -> Interval:
    """An interval that holds every value on the box. Rejects unless the expression is defined on all of it."""
    return bottom_up(
        expression, lambda leaf: enclose_leaf(leaf, box), lambda part, values: apply(operator_of(part), values)
    )


def enclose_at(expression: Expression, *point: fmpq) -> Interval:
    return enclose(expression, [Interval.point(coordinate) for coordinate in point])
