"""Similarities of space, as 4×4 matrices whose last row is not read. A twist is translation, rotation, log scale.

The twist (ρ, θu, σ) translates by V ρ, where V = ∫₀¹ exp(s(θK + σI)) ds. With φ(z) = (eᶻ − 1)/z, V multiplies the axis
u by φ(σ), and the plane across it by the complex number φ(σ + iθ). No series is needed, at any angle or scale.
"""

import numpy as np

from verify.reference import so3
from verify.reference.arrays import Array, dot, keeps_dtype, polar, require_shape
from verify.reference.spectral import frobenius_norm

__all__ = ["exp", "log"]


def _phi(real: Array, imaginary: Array) -> Array:
    """(eᶻ − 1)/z, with eᶻ − 1 = (eˣ − 1) cos y − 2 sin²(y/2) + i eˣ sin y."""
    z = real + 1j * imaginary
    rise = np.expm1(real) * np.cos(imaginary) - 2 * np.sin(imaginary / 2) ** 2 + 1j * np.exp(real) * np.sin(imaginary)
    return np.where(np.abs(z) < 1e-9, 1 + z / 2, rise / z)


def jacobian_power(x: Array, rotation: Array, log_scale: Array, power: int) -> Array:
    """V x for the power 1, and V⁻¹ x for −1."""
    angle, axis = polar(rotation)
    along, across = _phi(log_scale, 0 * angle).real ** power, _phi(log_scale, angle) ** power
    return np.asarray(across.real * x + (along - across.real) * dot(axis, x) * axis + across.imag * np.cross(axis, x))


def homogeneous(linear: Array, translation: Array) -> Array:
    """The 4×4 matrix of x ↦ linear x + translation."""
    top = np.concatenate([linear, translation[..., None]], axis=-1)
    return np.concatenate([top, np.broadcast_to(np.eye(4)[3], (*top.shape[:-2], 1, 4))], axis=-2)


@keeps_dtype
def exp(v: Array) -> Array:
    """The similarity with linear part e^σ so3.exp(ω) and translation V ρ, for v = (ρ, ω, σ)."""
    require_shape(v, (7,), "a twist of a similarity")
    velocity, rotation, log_scale = np.split(v, [3, 6], axis=-1)
    linear = np.exp(log_scale)[..., None] * so3.exp(rotation)
    return homogeneous(linear, jacobian_power(velocity, rotation, log_scale, 1))


@keeps_dtype
def log(x: Array) -> Array:
    """The twist whose rotation is at most π. The scale is the cube root of the determinant."""
    require_shape(x, (4, 4), "a similarity")
    size = frobenius_norm(x[..., :3, :3])[..., None] / np.sqrt(3)
    unit = x[..., :3, :3] / size[..., None]
    volume = dot(unit[..., 0], np.cross(unit[..., 1], unit[..., 2]))
    rotation, log_scale = so3.log(unit), np.log(size * np.cbrt(volume))
    return np.concatenate([jacobian_power(x[..., :3, 3], rotation, log_scale, -1), rotation, log_scale], axis=-1)
