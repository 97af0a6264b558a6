"""Aligning sets of points in space, whose rows are the points."""

from flint import arb_mat

from verify.oracle import so3
from verify.oracle.arithmetic import ONE, ZERO, Matrix, OutsideDomain, difference, product, scaled

__all__ = ["rigid"]


def rigid(source: Matrix, target: Matrix) -> Matrix:
    """The motion that minimises Σ‖R xᵢ + t − yᵢ‖²: R is nearest to Σ (yᵢ − ȳ)(xᵢ − x̄)ᵀ, and t = ȳ − R x̄."""
    count = len(source)
    if not count or len(target) != count or any(len(point) != 3 for point in source + target):
        raise OutsideDomain("expected two equally long lists of points with three coordinates")
    x, y, ones = arb_mat(source), arb_mat(target), arb_mat(1, count, [ONE] * count)
    x_sum, y_sum = ones * x, ones * y
    # This multiple of the covariance has no division, so an exact tie stays exact.
    rotation = so3.project((y.transpose() * x * count - y_sum.transpose() * x_sum).tolist())
    translation = scaled(ONE / count, difference(y_sum.entries(), product(rotation, x_sum.entries())))
    return [*([*row, shift] for row, shift in zip(rotation, translation, strict=True)), [ZERO, ZERO, ZERO, ONE]]
