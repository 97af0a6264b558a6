"""Frames: n×p matrices with orthonormal columns, in the canonical metric of Edelman, Arias and Smith (1998).

A rounded frame stands for the nearest exact one, and tangents are projected.
"""

import numpy as np

from verify.reference.arrays import Array, keeps_dtype
from verify.reference.matrix import expm
from verify.reference.spectral import svd

__all__ = ["exp", "inner", "project", "tangent"]


def across(x: Array, v: Array) -> Array:
    """(I − x xᵀ) v. The second pass removes the rounding error of the first."""
    for _ in range(2):
        v = v - x @ (x.mT @ v)
    return v


def _split(x: Array, v: Array) -> tuple[Array, Array]:
    """The tangent nearest to v is x A + B, with A skew and xᵀB = 0. These are A and B."""
    within = x.mT @ v
    return (within - within.mT) / 2, across(x, v)


@keeps_dtype
def project(x: Array) -> Array:
    """The nearest frame U Vᵀ, for x = U Σ Vᵀ. Of several that are equally near, one."""
    if x.ndim < 2 or not 1 <= x.shape[-1] <= x.shape[-2]:
        raise ValueError(f"expected n×p matrices with p ≤ n, not an array of shape {x.shape}")
    left, _, right = svd(x)
    return np.asarray(left @ right.mT)


@keeps_dtype
def tangent(x: Array, v: Array) -> Array:
    """The tangent at x that is nearest to the matrix v."""
    x = project(x)
    turn, rest = _split(x, v)
    return np.asarray(x @ turn + rest)


@keeps_dtype
def inner(x: Array, u: Array, v: Array) -> Array:
    """tr uᵀ(I − x xᵀ/2) v: turns within the frame's span count half."""
    x = project(x)
    (u_turn, u_rest), (v_turn, v_rest) = _split(x, u), _split(x, v)
    return np.asarray(np.sum(u_turn * v_turn, axis=(-2, -1)) / 2 + np.sum(u_rest * v_rest, axis=(-2, -1)))


@keeps_dtype
def exp(x: Array, v: Array) -> Array:
    """(x, Q) times the first p columns of expm [[A, −Rᵀ], [R, 0]], for v = x A + Q R with orthonormal Q."""
    x, columns = project(x), x.shape[-1]
    turn, rest = _split(x, v)
    basis = svd(rest)[0]
    tilt = basis.mT @ rest
    moved = expm(np.block([[turn, -tilt.mT], [tilt, np.zeros_like(tilt)]]))[..., :columns]
    return np.asarray(x @ moved[..., :columns, :] + basis @ moved[..., columns:, :])
