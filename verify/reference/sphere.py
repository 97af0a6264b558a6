"""The unit sphere. Points are normalised and tangents projected. Between antipodes one shortest path is chosen."""

import numpy as np

from verify.reference.arrays import Array, dot, keeps_dtype, norm, over_argument, perpendicular, polar_difference

__all__ = ["dist", "exp", "geodesic", "inner", "log", "transport"]


def _arc(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """The unit vector x, the unit tangent there towards y, and the angle 2 atan2(‖y − x‖, ‖y + x‖)."""
    point = x / norm(x)
    chord, opposite = polar_difference(x, y)[1], polar_difference(-x, y)[1]
    angle = np.where(norm(x) * norm(y) == 0, np.nan, 2 * np.arctan2(norm(chord), norm(opposite)))
    heading = perpendicular(np.where(angle < np.pi / 2, chord, opposite), point)
    least_aligned = np.arange(x.shape[-1]) == np.argmin(np.abs(point), axis=-1, keepdims=True)
    # Where y is a multiple of x, what is left is zero or rounding error along x, and every heading is right.
    lost = norm(heading) <= 1e-8 * np.minimum(norm(chord), norm(opposite))
    heading = np.where(lost, perpendicular(least_aligned, point), heading)
    return point, heading / np.where(norm(heading) == 0, 1, norm(heading)), angle


@keeps_dtype
def exp(x: Array, v: Array) -> Array:
    """cos‖v‖ x + (sin‖v‖/‖v‖) v."""
    point = x / norm(x)
    tangent = perpendicular(v, point)
    angle = norm(tangent)
    return np.asarray(np.cos(angle) * point + over_argument(np.sin, angle) * tangent)


@keeps_dtype
def log(x: Array, y: Array) -> Array:
    """The unit tangent towards y, times dist(x, y)."""
    _, heading, angle = _arc(x, y)
    return np.asarray(angle * heading)


@keeps_dtype
def geodesic(x: Array, y: Array, t: Array) -> Array:
    """cos(tθ) x + sin(tθ) u, where u is the unit tangent towards y and θ = dist(x, y)."""
    point, heading, angle = _arc(x, y)
    return np.asarray(np.cos(t * angle) * point + np.sin(t * angle) * heading)


@keeps_dtype
def dist(x: Array, y: Array) -> Array:
    """The angle between x and y."""
    return np.squeeze(_arc(x, y)[2], -1)


@keeps_dtype
def inner(x: Array, u: Array, v: Array) -> Array:
    """u·v."""
    point = x / norm(x)
    return np.squeeze(dot(perpendicular(u, point), perpendicular(v, point)), -1)


@keeps_dtype
def transport(x: Array, y: Array, v: Array) -> Array:
    """The rotation in the plane of x and y that takes x to y, applied to v."""
    point, heading, angle = _arc(x, y)
    tangent = perpendicular(v, point)
    return np.asarray(tangent - dot(heading, tangent) * (2 * np.sin(angle / 2) ** 2 * heading + np.sin(angle) * point))
