"""The unit sphere. A rounded point lies off it, so points are normalised and tangents projected."""

from flint import arb

from verify.oracle.arithmetic import ONE, Vector, combination, difference, dot, over_argument, positive, root, scaled

__all__ = ["dist", "exp", "geodesic", "inner", "log", "transport"]


def _point(x: Vector) -> Vector:
    return scaled(positive(dot(x, x), "the zero vector is no point of the sphere").rsqrt(), x)


def _tangent(x: Vector, v: Vector) -> Vector:
    return combination(ONE, v, -dot(x, v), x)


def _refuse_antipodes(x: Vector, y: Vector) -> None:
    """Equality in Cauchy–Schwarz is exact before normalising, and undecidable after."""
    xy = dot(x, y)
    if xy < 0:
        positive(dot(x, x) * dot(y, y) - xy * xy, "antipodal points have no unique shortest path")


def exp(x: Vector, v: Vector) -> Vector:
    """cos‖v‖ x + (sin‖v‖/‖v‖) v."""
    x = _point(x)
    v = _tangent(x, v)
    square = dot(v, v)
    return combination(root(square).cos(), x, over_argument(arb.sin, square), v)


def log(x: Vector, y: Vector) -> Vector:
    """(θ/sin θ)(y − cos θ x), where θ = dist(x, y) < π."""
    _refuse_antipodes(x, y)
    chord = difference(y, x)
    length = positive(dot(y, y), "the zero vector is no point of the sphere").sqrt()
    x = _point(x)
    direction = scaled(1 / length, _tangent(x, chord))
    cosine, sine_square = dot(x, y) / length, dot(direction, direction)
    if 2 * cosine > 1:
        return scaled(over_argument(arb.atan, sine_square / (cosine * cosine)) / cosine, direction)
    sine = root(sine_square)
    return scaled(arb.atan2(sine, cosine) / sine, direction)


def geodesic(x: Vector, y: Vector, t: arb) -> Vector:
    """Exp_x(t Log_x y)."""
    return exp(x, scaled(t, log(x, y)))


def dist(x: Vector, y: Vector) -> arb:
    """arccos(x·y) = 2 atan2(‖x − y‖, ‖x + y‖)."""
    equal = all(entry.is_zero() for entry in difference(x, y))
    x, y = _point(x), _point(y)
    chord, middle = difference(x, y), combination(ONE, x, ONE, y)
    return 2 * arb.atan2(arb(0) if equal else root(dot(chord, chord)), root(dot(middle, middle)))


def inner(x: Vector, u: Vector, v: Vector) -> arb:
    """u·v."""
    x = _point(x)
    return dot(_tangent(x, u), _tangent(x, v))


def transport(x: Vector, y: Vector, v: Vector) -> Vector:
    """v − (y·v)(x + y)/(1 + x·y)."""
    _refuse_antipodes(x, y)
    x, y = _point(x), _point(y)
    v = _tangent(x, v)
    return combination(ONE, v, -dot(y, v) / (1 + dot(x, y)), combination(ONE, x, ONE, y))
