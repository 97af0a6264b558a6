"""Subspaces, each given by an n×p orthonormal basis. A tangent at x is a matrix v with xᵀv = 0."""

from flint import arb, arb_mat

from verify.oracle.arithmetic import (
    ONE,
    ZERO,
    Matrix,
    exponential,
    identical,
    nonzero_gap,
    over_argument,
    root,
    tall_matrix,
)
from verify.oracle.spectral import inverse, spectrum
from verify.oracle.stiefel import frame

__all__ = ["dist", "exp", "log", "tangent"]


def _across(x: arb_mat, a: arb_mat) -> arb_mat:
    """(I − x xᵀ) a."""
    return a - x * (x.transpose() * a)


def tangent(x: Matrix, a: Matrix) -> Matrix:
    """(I − x xᵀ) a, the nearest tangent."""
    point = frame(x)
    return _across(point, tall_matrix(a, point)).tolist()


def exp(x: Matrix, v: Matrix) -> Matrix:
    """expm(v xᵀ − x vᵀ) x. Of the subspace's bases, this is the one that x reaches without turning within it."""
    point = frame(x)
    outer = _across(point, tall_matrix(v, point)) * point.transpose()
    return (exponential(outer - outer.transpose()) * point).tolist()


def log(x: Matrix, y: Matrix) -> Matrix:
    """U arctan(Σ) Vᵀ, where U Σ Vᵀ = (I − x xᵀ) y (xᵀy)⁻¹."""
    point, start = frame(x), tall_matrix(x)
    end = tall_matrix(y, point)
    volumes = (start.transpose() * start).det() * (frame(y, point).transpose() * end).det() ** 2
    cosines = abs((start.transpose() * end).det()) / root(volumes)
    if not nonzero_gap(cosines, "at a right principal angle there is no unique shortest path").is_finite():
        return (point * arb.nan()).tolist()
    slope = _across(point, end - start) * inverse(point.transpose() * end)
    # arctan(√s)/√s has slope at most 1 from s = −1/4 on, and `over_argument` is NaN below that.
    factor = spectrum(slope.transpose() * slope).apply(lambda square: over_argument(arb.atan, square), ONE)
    return (slope * factor).tolist()


def dist(x: Matrix, y: Matrix) -> arb:
    """The 2-norm of the principal angles, whose sines are the singular values of (I − x xᵀ) y."""
    point = frame(x)
    sines = _across(point, frame(y, point))
    if identical(arb_mat(x), arb_mat(y)):
        return ZERO * sines[0, 0]
    angles = [arb.atan2(root(square), root(1 - square)) for square in spectrum(sines.transpose() * sines).eigenvalues]
    return root(sum((angle * angle for angle in angles), ZERO))
