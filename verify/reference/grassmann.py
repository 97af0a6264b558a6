"""Subspaces, each given by an n×p orthonormal basis. A tangent at x is a matrix v with xᵀv = 0."""

import numpy as np

from verify.reference.arrays import Array, keeps_dtype, over_argument
from verify.reference.spectral import compose, frobenius_norm, svd
from verify.reference.stiefel import across, project

__all__ = ["dist", "exp", "log", "tangent"]


@keeps_dtype
def tangent(x: Array, v: Array) -> Array:
    """(I − x xᵀ) v, the tangent at x that is nearest to the matrix v."""
    return across(project(x), v)


@keeps_dtype
def exp(x: Array, v: Array) -> Array:
    """x V cos(Θ) Vᵀ + U sin(Θ) Vᵀ, for v = U Θ Vᵀ."""
    x = project(x)
    left, angles, right = svd(across(x, v))
    return np.asarray(
        x - x @ compose(right, 2 * np.sin(angles / 2) ** 2) + (left * np.sin(angles)[..., None, :]) @ right.mT
    )


@keeps_dtype
def log(x: Array, y: Array) -> Array:
    """(I − x xᵀ) y U (Θ/sin Θ) Vᵀ, for yᵀx = U cos(Θ) Vᵀ. At a right principal angle, one of the shortest tangents.

    Θ/sin Θ is smooth in cos Θ at 0, so small angles need no more than their cosines. Their size comes from y − x.
    """
    point = project(x)
    _, lengths, axes = svd(y)
    normaliser = compose(axes, 1 / lengths)
    left, cosines, right = svd(project(y).mT @ point)
    stretch = 1 / over_argument(np.sin, np.arccos(np.minimum(cosines, 1)))
    return np.asarray(across(point, y - x) @ normaliser @ (left * stretch[..., None, :]) @ right.mT)


@keeps_dtype
def dist(x: Array, y: Array) -> Array:
    """The 2-norm of the principal angles."""
    return frobenius_norm(log(x, y))
