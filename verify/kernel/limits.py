"""Where an expression in x1 goes as x1 tends to an infinite end of an interval."""

import operator
from collections.abc import Mapping
from functools import reduce

from flint import fmpq

from verify.kernel.enclosure import apply, enclose_leaf
from verify.kernel.expressions import Expression, bottom_up, operator_of
from verify.kernel.intervals import INFINITY, LINE, ONE, ZERO, Infinity, Interval
from verify.kernel.rejection import Rejected

Limit = Infinity | Interval  # divergence, or an interval whose closure in [−∞, ∞] holds every cluster value

_ZERO, _ONE = Interval.point(ZERO), Interval.point(ONE)

# The limits of a primitive at −∞ and at +∞.
_AT_INFINITY: Mapping[str, tuple[Limit, Limit]] = {
    "exp": (_ZERO, INFINITY),
    "softplus": (_ZERO, INFINITY),
    "log": (LINE, INFINITY),
    "sinh": (-INFINITY, INFINITY),
    "asinh": (-INFINITY, INFINITY),
    "cosh": (INFINITY, INFINITY),
    "abs": (INFINITY, INFINITY),
    "tanh": (-_ONE, _ONE),
    "erf": (-_ONE, _ONE),
    "sigmoid": (_ZERO, _ONE),
}


def limit(expression: Expression, tail: Interval, end: Infinity) -> Limit:
    """The behaviour at `end` of an expression that is defined on `tail`, an interval that reaches it."""

    def leaf(text: str) -> tuple[Limit, Interval]:
        values = enclose_leaf(text, [tail])
        return end if text == "x1" else values, values

    def node(part: Expression, arguments: list[tuple[Limit, Interval]]) -> tuple[Limit, Interval]:
        values = _applied(operator_of(part), [values for _, values in arguments]) or LINE
        return _determinate(operator_of(part), [found for found, _ in arguments]) or values.closure(), values

    return bottom_up(expression, leaf, node)[0]


def _applied(name: str, arguments: list[Interval]) -> Interval | None:
    try:
        return apply(name, arguments)
    except Rejected:
        return None


def _sign(value: Limit) -> int:
    """±1 if the function stays away from zero in the end, and otherwise 0."""
    if isinstance(value, Infinity):
        return value.sign
    return 1 if value.low > 0 else -1 if value.high < 0 else 0


def _reaches(value: Limit, end: Infinity) -> bool:
    return end in ((value,) if isinstance(value, Infinity) else (value.low, value.high))


def _determinate(name: str, arguments: list[Limit]) -> Limit | None:
    """The limit of one primitive from the limits of its arguments; None for an indeterminate form."""
    finite = [argument for argument in arguments if isinstance(argument, Interval)]
    infinite = [argument for argument in arguments if isinstance(argument, Infinity)]
    bounded = all(argument.is_bounded for argument in finite)
    if not infinite:
        # An unbounded interval may hide a divergence, and so 0·∞. Sums and kinks of intervals allow for that.
        values = _applied(name, finite) if bounded or name in ("+", "min", "max") else None
        return values and values.closure()

    end = infinite[0]
    sign = reduce(operator.mul, map(_sign, arguments))
    signed_infinity = Infinity(sign) if sign else None  # of a product or quotient, unless an argument may vanish
    if name == "+":
        may_cancel = any(_reaches(argument, -end) for argument in arguments)
        return None if may_cancel else end
    if name == "*":
        return signed_infinity
    if name == "/" and finite and bounded:
        return _ZERO if isinstance(arguments[1], Infinity) else signed_infinity
    if name == "^" and finite[0].low != 0:
        return _power_of_infinity(end, finite[0].low)
    if name in ("min", "max"):
        winner = INFINITY if name == "max" else -INFINITY
        if winner in infinite:
            return winner
        return finite[0] if finite else end
    return _AT_INFINITY[name][end.sign > 0] if name in _AT_INFINITY else None


def _power_of_infinity(end: Infinity, exponent: fmpq) -> Limit:
    if exponent < 0:
        return _ZERO
    return end if exponent.p % 2 else INFINITY
