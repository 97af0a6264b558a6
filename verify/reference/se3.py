"""Rigid motions of space: the similarities of scale 1. A twist is translation, then rotation."""

import numpy as np

from verify.reference import so3
from verify.reference.arrays import Array, keeps_dtype, require_shape
from verify.reference.sim3 import homogeneous, jacobian_power

__all__ = ["exp", "log"]


@keeps_dtype
def exp(v: Array) -> Array:
    """The motion with rotation so3.exp(ω) and translation V ρ, for v = (ρ, ω)."""
    require_shape(v, (6,), "a twist of a rigid motion")
    return homogeneous(so3.exp(v[..., 3:]), jacobian_power(v[..., :3], v[..., 3:], np.zeros(1), 1))


@keeps_dtype
def log(x: Array) -> Array:
    """The twist whose rotation is at most π."""
    require_shape(x, (4, 4), "a rigid motion")
    rotation = so3.log(x[..., :3, :3])
    return np.concatenate([jacobian_power(x[..., :3, 3], rotation, np.zeros(1), -1), rotation], axis=-1)
