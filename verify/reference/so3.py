"""Rotations of space, as rotation vectors and as matrices. A rounded rotation stands for the nearest exact one."""

import numpy as np

from verify.reference import quaternion
from verify.reference.arrays import Array, keeps_dtype, norm, perpendicular, polar, require_shape
from verify.reference.spectral import svd

__all__ = ["dist", "exp", "from_6d", "geodesic", "log", "project"]


@keeps_dtype
def exp(v: Array) -> Array:
    """Rodrigues' formula: I + sin θ K + 2 sin²(θ/2) K², where θ = ‖v‖ and K w = (v/θ) × w."""
    if v.shape[-1:] != (3,):
        raise ValueError(f"a rotation vector has three coordinates, not shape {v.shape}")
    angle, axis = polar(v[..., None, :])
    cross = np.cross(np.eye(3), axis)
    return np.asarray(np.eye(3) + np.sin(angle) * cross + 2 * np.sin(angle / 2) ** 2 * (cross @ cross))


@keeps_dtype
def log(x: Array) -> Array:
    """The rotation vector, of length at most π, through the quaternion: accurate at every angle, 0 and π included."""
    return quaternion.log(quaternion.from_matrix(x))


@keeps_dtype
def dist(x: Array, y: Array) -> Array:
    """The angle of xᵀy."""
    return norm(quaternion.log(quaternion.between(quaternion.from_matrix(x), quaternion.from_matrix(y))))[..., 0]


@keeps_dtype
def geodesic(x: Array, y: Array, t: Array) -> Array:
    """x exp(t log(xᵀy))."""
    return quaternion.to_matrix(quaternion.slerp(quaternion.from_matrix(x), quaternion.from_matrix(y), t))


@keeps_dtype
def project(x: Array) -> Array:
    """The nearest rotation U diag(1, 1, det U Vᵀ) Vᵀ, for x = U Σ Vᵀ. Of several that are equally near, one."""
    require_shape(x, (3, 3), "the matrix")
    left, _, right = svd(x)
    left, right = proper(left), proper(right)
    # LAPACK neglects entries of up to 50 eps σ₁. The best turn in each coordinate plane takes them into account.
    for axis, (i, j) in enumerate([(1, 2), (2, 0), (0, 1)]):
        rest = left.mT @ x @ right
        turn = np.arctan2(rest[..., j, i] - rest[..., i, j], rest[..., i, i] + rest[..., j, j])
        left = left @ exp(turn[..., None] * np.eye(3)[axis])
    return np.asarray(left @ right.mT)


@keeps_dtype
def from_6d(x: Array) -> Array:
    """Gram–Schmidt on two columns, with their cross product as the third (Zhou et al., 2019)."""
    require_shape(x, (3, 2), "a pair of columns")
    first = x[..., 0] / norm(x[..., 0])
    rest = perpendicular(x[..., 1], first)
    second = rest / norm(rest)
    return np.stack([first, second, np.cross(first, second)], axis=-1)


def proper(basis: Array) -> Array:
    """An orthonormal basis of space, with its last column negated if it is left-handed."""
    return np.stack([basis[..., 0], basis[..., 1], np.cross(basis[..., 0], basis[..., 1])], axis=-1)
