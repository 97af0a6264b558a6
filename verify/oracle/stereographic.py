"""Constant curvature k of either sign, with conformal factor λ = 2/(1 + k‖x‖²) (Bachmann, Bécigneul and Ganea, 2020).

For k < 0 this is the Poincaré ball, and for k > 0 the sphere without one point. Every formula is smooth through k = 0.
"""

from collections.abc import Callable

from flint import arb

from verify.oracle.arithmetic import (
    ONE,
    Vector,
    combination,
    difference,
    dot,
    over_argument,
    positive,
    root,
    same_length,
    scaled,
)

__all__ = ["add", "dist", "exp", "inner", "log", "transport"]

ANTIPODES = "antipodal points have no unique shortest path"


def _margin(x: Vector, k: arb) -> arb:
    """1 + k‖x‖² = 2/λ."""
    return positive(1 + k * dot(x, x), "a point is not inside the ball −k‖x‖² < 1")


def _denominator(x: Vector, y: Vector, k: arb) -> arb:
    """That of (−x) ⊕ y. It is 0 between antipodes, and positive otherwise."""
    return 1 + 2 * k * dot(x, y) + k * k * dot(x, x) * dot(y, y)


def _ratio(circular: Callable[[arb], arb], hyperbolic: Callable[[arb], arb], square: arb) -> arb:
    """f(r)/r at r = √square. For a negative square, r is imaginary and f becomes its hyperbolic counterpart."""
    return over_argument(hyperbolic, -square) if square < 0 else over_argument(circular, square)


def _add(x: Vector, y: Vector, k: arb) -> Vector:
    denominator = positive(_denominator(scaled(-ONE, x), y, k), "the result is the point at infinity")
    return combination((1 - 2 * k * dot(x, y) - k * dot(y, y)) / denominator, x, _margin(x, k) / denominator, y)


def add(x: Vector, y: Vector, k: arb) -> Vector:
    """x ⊕ y = ((1 − 2k x·y − k‖y‖²) x + (1 + k‖x‖²) y) / (1 − 2k x·y + k²‖x‖²‖y‖²)."""
    return _add(x, y, k if _margin(y, k).is_finite() else arb.nan())


def exp(x: Vector, v: Vector, k: arb) -> Vector:
    """x ⊕ (tan(√k λ‖v‖/2) v / (√k‖v‖))."""
    step = scaled(1 / _margin(x, k), v)
    return _add(x, scaled(_ratio(arb.tan, arb.tanh, k * dot(step, step)), step), k)


def log(x: Vector, y: Vector, k: arb) -> Vector:
    """(2/λ) arctan(√k‖w‖) w / (√k‖w‖), where w = (−x) ⊕ y = ((2/λ) d + k‖d‖² x)/denominator and d = y − x."""
    d, gap = difference(y, x), _margin(x, k)
    denominator = positive(_denominator(x, y, k), ANTIPODES) if _margin(y, k).is_finite() else arb.nan()
    factor = gap * _ratio(arb.atan, arb.atanh, k * dot(d, d) / denominator) / denominator
    return combination(factor * gap, d, factor * k * dot(d, d), x)


def dist(x: Vector, y: Vector, k: arb) -> arb:
    """(2/√k) arctan(√k‖(−x) ⊕ y‖), where ‖(−x) ⊕ y‖² = ‖y − x‖²/denominator."""
    d, inside = difference(y, x), (_margin(x, k) * _margin(y, k)).is_finite()
    square, denominator = dot(d, d), _denominator(x, y, k) if inside else arb.nan()
    if k * square > denominator:
        return 2 * arb.atan2(root(k * square), root(denominator)) / k.sqrt()
    return 2 * root(square / denominator) * _ratio(arb.atan, arb.atanh, k * square / denominator)


def inner(x: Vector, u: Vector, v: Vector, k: arb) -> arb:
    """λ² u·v."""
    same_length(x, u)
    return 4 * dot(u, v) / _margin(x, k) ** 2


def transport(x: Vector, y: Vector, v: Vector, k: arb) -> Vector:
    """(λ_x/λ_y) gyr[y, −x] v."""
    xv, yv, ratio = dot(x, v), dot(y, v), _margin(y, k) / _margin(x, k)
    turn = combination(yv + k * xv * dot(y, y), x, k * yv * dot(x, x) - xv - 2 * k * dot(x, y) * xv, y)
    return combination(ratio, v, -2 * k * ratio / positive(_denominator(x, y, k), ANTIPODES), turn)
