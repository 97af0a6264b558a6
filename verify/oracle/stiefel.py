"""Frames: n×p matrices with orthonormal columns, in the canonical metric of Edelman, Arias and Smith (1998).

A rounded frame stands for the nearest exact one, and tangents are projected.
"""

from flint import arb, arb_mat

from verify.oracle.arithmetic import Matrix, exponential, frobenius, tall_matrix
from verify.oracle.spectral import polar_factor

__all__ = ["exp", "inner", "project", "tangent"]


def frame(rows: Matrix, like: arb_mat | None = None) -> arb_mat:
    return polar_factor(tall_matrix(rows, like), "the columns are dependent, so several frames are equally near")


def _tangent(x: arb_mat, rows: Matrix) -> arb_mat:
    a = tall_matrix(rows, x)
    return a - x * (x.transpose() * a + a.transpose() * x) * arb(0.5)


def _lowered(x: arb_mat, v: arb_mat) -> arb_mat:
    """(I − x xᵀ/2) v, the metric applied to a tangent."""
    return v - x * (x.transpose() * v) * arb(0.5)


def project(a: Matrix) -> Matrix:
    """The nearest frame, A (AᵀA)^(−1/2)."""
    return frame(a).tolist()


def tangent(x: Matrix, a: Matrix) -> Matrix:
    """a − x (xᵀa + aᵀx)/2, the nearest tangent."""
    return _tangent(frame(x), a).tolist()


def inner(x: Matrix, u: Matrix, v: Matrix) -> arb:
    """tr uᵀ(I − x xᵀ/2) v."""
    point = frame(x)
    return frobenius(_tangent(point, u), _lowered(point, _tangent(point, v)))


def exp(x: Matrix, v: Matrix) -> Matrix:
    """expm(w xᵀ − x wᵀ) x, where w = (I − x xᵀ/2) v."""
    point = frame(x)
    outer = _lowered(point, _tangent(point, v)) * point.transpose()
    return (exponential(outer - outer.transpose()) * point).tolist()
