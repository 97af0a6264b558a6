"""Taylor coefficients of the analytic primitives, and bounds on one coefficient over a whole interval.

Besides the primitives of expressions there is `ARTANH_RATIO`, artanh(√u)/√u, which is analytic for all u < 1.
"""

from collections.abc import Callable, Mapping
from math import factorial
from typing import TypeAlias

from flint import arb, arb_series, fmpq

from verify.kernel.rejection import Rejected, require

Function: TypeAlias = str | fmpq  # a primitive's name, or the exponent of a power

ARTANH_RATIO = "artanh_ratio"
MAX_ORDER = 8  # python-flint cuts series off after ten terms


def _sinc(x: arb_series) -> arb_series:
    if not abs(x[0]) <= 1:
        return x.sin() / x
    # Beyond degree 40 the power series adds less than the sum of 2^k / (k + 1)! to any coefficient.
    total = 0 * x
    for k in range(20, -1, -1):
        total = total * x * x + arb(fmpq((-1) ** k, factorial(2 * k + 1)))
    return total + arb_series([arb(0, 2.0**-120)] * x.prec, prec=x.prec)


def _artanh_ratio(u: arb_series) -> arb_series:
    """Coefficient j is the integral of s^2j / (1 - u s²)^(j+1) over [0, 1], so it increases with u."""
    require(bool(u[0] < 1), "a point may lie outside its manifold")

    def coefficient(j: int, at: arb) -> arb:
        return at.hypgeom_2f1(j + 0.5, j + 1, j + 1.5, abc=True) / (2 * j + 1)

    ends = u[0].lower(), u[0].upper()
    return arb_series([coefficient(j, ends[0]).union(coefficient(j, ends[1])) for j in range(u.prec)], prec=u.prec)


_SERIES: Mapping[str, Callable[[arb_series], arb_series]] = {
    "exp": arb_series.exp,
    "log": arb_series.log,
    "sin": arb_series.sin,
    "cos": arb_series.cos,
    "atan": arb_series.atan,
    "erf": arb_series.erf,
    "sinh": lambda x: (x.exp() - (-x).exp()) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "tanh": lambda x: 1 - 2 / (1 + (2 * x).exp()) if x[0] < 0 else 2 / (1 + (-2 * x).exp()) - 1,
    "sigmoid": lambda x: 1 - 1 / (1 + x.exp()) if x[0] < 0 else 1 / (1 + (-x).exp()),
    "softplus": lambda x: (1 + x.exp()).log() if x[0] < 0 else x + (1 + (-x).exp()).log(),
    "asinh": lambda x: (1 + x * x).rsqrt().integral() + x[0].asinh(),
    "sinc": _sinc,
    ARTANH_RATIO: _artanh_ratio,
}


def coefficients(function: Function, centre: arb, count: int) -> list[arb]:
    """The first Taylor coefficients f^(j)(x) / j!, for every x in the ball. Rejects unless all are finite."""
    x = arb_series([centre, 1], prec=count)
    try:
        if isinstance(function, str):
            series = _SERIES[function](x)
        elif function.q == 1:
            series = (x if function >= 0 else 1 / x) ** abs(int(function.p))
        else:
            series = x ** arb(function)
    except (ValueError, ZeroDivisionError):
        raise Rejected("a divisor may be zero") from None
    found = [series[j] for j in range(count)]
    require(series.prec >= count and all(map(arb.is_finite, found)), "a function may not be analytic")
    return found


def _tanh_bound(near: arb, n: int) -> arb:
    """By the partial fractions of tanh; far out, by Cauchy's estimate for tanh - 1 on a circle of radius 1."""
    bound = (near * near + arb.pi() ** 2 / 4).rsqrt() ** (n - 1) / near.max(1)
    return bound.min(2 / (2 * near - 2).expm1()) if near > 2 else bound


def _arc_bound(near: arb, n: int) -> arb:
    """The derivatives of atan and asinh are singular only at ±i."""
    return (1 + near * near).rsqrt() ** n / n


# Bounds on coefficient n ≥ 2 that hold wherever |x| ≥ near. Ball arithmetic overestimates these a hundredfold.
_DECAYING: Mapping[str, Callable[[arb, int], arb]] = {
    "sin": lambda near, n: 1 / arb(factorial(n)),
    "cos": lambda near, n: 1 / arb(factorial(n)),
    "sinc": lambda near, n: 1 / arb(factorial(n + 1)),
    "atan": _arc_bound,
    "asinh": _arc_bound,
    "tanh": _tanh_bound,
    "sigmoid": lambda near, n: _tanh_bound(near / 2, n) / 2 ** (n + 1),
    "softplus": lambda near, n: _tanh_bound(near / 2, n - 1) / (n * 2**n),
    # Cramér's inequality for Hermite polynomials, with 1.0865 · 2/√π < 5/4.
    "erf": lambda near, n: (arb(2 ** (n - 1) * factorial(n - 1)) / (near * near).exp()).sqrt() * 1.25 / factorial(n),
}

# As for powers, the size of each coefficient is convex or monotone on any interval where the function is analytic.
_LARGEST_AT_AN_END = ("exp", "log", "sinh", "cosh", ARTANH_RATIO)


def coefficient_bound(function: Function, span: arb, n: int) -> arb:
    """An upper bound on |f^(n)(x)| / n! over the ball, for n ≥ 2. Rejects unless f is analytic on all of it."""
    if function in _DECAYING:
        return _DECAYING[str(function)](span.abs_lower(), n)
    if function == "log" or (isinstance(function, fmpq) and (function < 0 or function.q != 1)):
        require(bool(span > 0 or span < 0), "a function may be singular")
    require(isinstance(function, fmpq) or function in _LARGEST_AT_AN_END, "no bound is known for this function")
    low, high = (abs(coefficients(function, end, n + 1)[n]) for end in (span.lower(), span.upper()))
    return low.max(high)
