"""Rotations as unit quaternions, scalar first, with Hamilton's product. Arguments are normalised."""

import numpy as np

from verify.reference.arrays import Array, dot, keeps_dtype, norm, over_argument, polar, require_shape

__all__ = ["exp", "from_matrix", "log", "multiply", "rotate", "slerp", "to_matrix"]


def _unit(x: Array) -> Array:
    require_shape(x, (4,), "a quaternion")
    return np.asarray(x / norm(x))


def _product(x: Array, y: Array) -> Array:
    """(a, u)(b, v) = (a b − u·v, a v + b u + u × v)."""
    a, u, b, v = x[..., :1], x[..., 1:], y[..., :1], y[..., 1:]
    return np.concatenate([a * b - dot(u, v), a * v + b * u + np.cross(u, v)], axis=-1)


def between(x: Array, y: Array) -> Array:
    """x̄ y for unit quaternions, or its negative. It is formed from the difference, so nearby ones keep their digits."""
    chord = np.where(dot(x, y) < 0, -y, y) - x
    return np.asarray(_product(x * [1, -1, -1, -1], chord) + np.eye(4)[0])


@keeps_dtype
def exp(v: Array) -> Array:
    """(cos(θ/2), sin(θ/2) v/θ), the rotation by θ = ‖v‖ about v."""
    require_shape(v, (3,), "a rotation vector")
    half = norm(v) / 2
    return np.concatenate([np.cos(half), over_argument(np.sin, half) * v / 2], axis=-1)


@keeps_dtype
def log(x: Array) -> Array:
    """The rotation vector, of length at most π. Its angle is an arctangent, which is accurate at 0 and at π."""
    x = _unit(x)
    sine, axis = polar(x[..., 1:])
    return np.asarray(2 * np.arctan2(sine, np.abs(x[..., :1])) * np.where(x[..., :1] < 0, -axis, axis))


@keeps_dtype
def multiply(x: Array, y: Array) -> Array:
    """The product x y, which rotates by y and then by x."""
    return _product(_unit(x), _unit(y))


@keeps_dtype
def rotate(x: Array, v: Array) -> Array:
    """v + 2 u × (a v + u × v), for x = (a, u)."""
    require_shape(v, (3,), "a point")
    x = _unit(x)
    return np.asarray(v + 2 * np.cross(x[..., 1:], x[..., :1] * v + np.cross(x[..., 1:], v)))


@keeps_dtype
def to_matrix(x: Array) -> Array:
    """The matrix whose columns are the rotated axes."""
    return rotate(x[..., None, :], np.eye(3)).mT


@keeps_dtype
def from_matrix(x: Array) -> Array:
    """Of the rotation's two quaternions q, the one whose scalar part is not negative."""
    require_shape(x, (3, 3), "a rotation")
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(x, (-2, -1), (0, 1))
    rows = [
        [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
    ]
    # This is 4 q qᵀ for a rotation. For a rounded one, powers bring out the quaternion of the nearest rotation.
    outer = np.linalg.matrix_power(np.moveaxis(np.array(rows), (0, 1), (-2, -1)), 8)
    largest = np.argmax(np.diagonal(outer, axis1=-2, axis2=-1), axis=-1)
    multiple = np.take_along_axis(outer, largest[..., None, None], axis=-2)[..., 0, :]
    return _unit(np.where(multiple[..., :1] < 0, -multiple, multiple))


@keeps_dtype
def slerp(x: Array, y: Array, t: Array) -> Array:
    """x exp(t log(x̄ y)): the rotation at time t on the shorter arc from x to y."""
    x, y = _unit(x), _unit(y)
    return _product(x, exp(t * log(between(x, y))))
