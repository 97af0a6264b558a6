"""Aligning sets of points in space, whose rows are the points."""

import numpy as np

from verify.reference import so3
from verify.reference.arrays import Array, keeps_dtype
from verify.reference.sim3 import homogeneous
from verify.reference.spectral import frobenius_norm, svd

__all__ = ["rigid"]


def _principal_axes(points: Array) -> tuple[Array, Array]:
    """A right-handed basis with the longest axis first, and the centred points in it, at unit scale."""
    centred = points - points.mean(axis=-2, keepdims=True)
    size = frobenius_norm(centred)[..., None, None]
    centred = centred / np.where(size == 0, 1, size)
    basis = so3.proper(svd(centred.mT @ centred)[2])
    return basis, centred @ basis


@keeps_dtype
def rigid(x: Array, y: Array) -> Array:
    """The 4×4 motion that minimises Σ‖R xᵢ + t − yᵢ‖²: R is nearest to Σ (yᵢ − ȳ)(xᵢ − x̄)ᵀ, and t = ȳ − R x̄.

    That sum squares the width of a thin set, and its rounding would lose the turn about the long axis. So it is formed
    in the sets' principal axes, where its small entries keep their digits.
    """
    if x.ndim < 2 or x.shape[-1] != 3 or x.shape[-2:] != y.shape[-2:] or not x.shape[-2]:
        raise ValueError(f"expected two arrays of shape (points, 3), not {x.shape} and {y.shape}")
    (x_axes, source), (y_axes, target) = _principal_axes(x), _principal_axes(y)
    rotation = y_axes @ so3.project(target.mT @ source) @ x_axes.mT
    return homogeneous(rotation, y.mean(axis=-2) - (rotation @ x.mean(axis=-2)[..., None])[..., 0])
