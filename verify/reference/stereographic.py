"""Constant curvature k of either sign, with conformal factor λ = 2/(1 + k‖x‖²) (Bachmann, Bécigneul and Ganea, 2020).

For k < 0 this is `poincare`. For k ≥ 0 it is the sphere without one point, or flat space. There the plane of x and y
is taken for the complex numbers with x real, in which x ⊕ y = (x + y)/(1 − k x y). Between antipodes, the path along
the line through the origin is chosen.
"""

from typing import NamedTuple

import numpy as np

from verify.reference import poincare
from verify.reference.arrays import Array, dot, keeps_dtype, norm, over_argument, perpendicular, polar

__all__ = ["add", "dist", "exp", "inner", "log", "transport"]


class _Plane(NamedTuple):
    """Unit vectors `along` x and `across` it towards y; y − x and 1 + k x y as complex numbers; and 2/λ at x."""

    along: Array
    across: Array
    chord: Array
    divisor: Array
    margin: Array

    @classmethod
    def of(cls, x: Array, y: Array, k: Array) -> "_Plane":
        radius, along = polar(x)
        # Both have the same part across x, and the shorter has the smaller rounding error.
        height, across = polar(perpendicular(np.where(norm(y - x) < norm(y), y - x, y), along))
        divisor = 1 + k * radius * (dot(y, along) + 1j * height)
        return cls(along, across, dot(y - x, along) + 1j * height, divisor, 1 + k * radius**2)

    @property
    def numerator(self) -> Array:
        """(−x) ⊕ y times |divisor|², as a vector. Its part across x has a closed form that does not cancel."""
        along = (self.chord * self.divisor.conj()).real
        return np.asarray(along * self.along + self.margin * self.chord.imag * self.across)

    def distance(self, k: Array) -> Array:
        """(2/√k) arctan(√k |chord/divisor|)."""
        rise, run = np.abs(self.chord), np.abs(self.divisor)
        return 2 * np.where(np.sqrt(k) * rise < 1e-9 * run, rise / run, np.arctan2(np.sqrt(k) * rise, run) / np.sqrt(k))


def _add(x: Array, y: Array, k: Array) -> Array:
    plane = _Plane.of(-x, y, k)
    return np.asarray(plane.numerator / np.abs(plane.divisor) / np.abs(plane.divisor))


@keeps_dtype
def add(x: Array, y: Array, k: Array) -> Array:
    """Möbius addition x ⊕ y."""
    return np.where(k < 0, poincare.add(x, y, -k), _add(x, y, k))


@keeps_dtype
def exp(x: Array, v: Array, k: Array) -> Array:
    """x ⊕ (tan(√k λ‖v‖/2) v / (√k‖v‖))."""
    step = v / (1 + k * dot(x, x))
    return np.where(k < 0, poincare.exp(x, v, -k), _add(x, step * over_argument(np.tan, np.sqrt(k) * norm(step)), k))


@keeps_dtype
def log(x: Array, y: Array, k: Array) -> Array:
    """The vector along (−x) ⊕ y whose length at x is dist(x, y)."""
    plane = _Plane.of(x, y, k)
    length, heading = polar(plane.numerator)
    heading = np.where(length == 0, plane.along, heading)
    return np.where(k < 0, poincare.log(x, y, -k), heading * (plane.distance(k) * plane.margin / 2))


@keeps_dtype
def dist(x: Array, y: Array, k: Array) -> Array:
    """(2/√k) arctan(√k‖(−x) ⊕ y‖)."""
    return np.where(k < 0, poincare.dist(x, y, -k)[..., None], _Plane.of(x, y, k).distance(k))[..., 0]


@keeps_dtype
def inner(x: Array, u: Array, v: Array, k: Array) -> Array:
    """λ² u·v."""
    factor = 2 / np.where(k < 0, poincare.margin(x, -k), 1 + k * dot(x, x))
    return np.squeeze(dot(factor * u, factor * v), -1)


@keeps_dtype
def transport(x: Array, y: Array, v: Array, k: Array) -> Array:
    """λ_x/λ_y times v, turned in the plane of x and y by twice the argument of 1 + k x y."""
    plane = _Plane.of(x, y, k)
    angle = np.where(plane.chord.imag == 0, 0, np.angle(plane.divisor))
    change = (dot(v, plane.along) + 1j * dot(v, plane.across)) * 2j * np.sin(angle) * np.exp(1j * angle)
    turned = v + change.real * plane.along + change.imag * plane.across
    return np.where(k < 0, poincare.transport(x, y, v, -k), (1 + k * dot(y, y)) / plane.margin * turned)
