"""Similarities of space, as 4×4 matrices whose last row is not read. A twist is translation, rotation, log scale."""

from flint import arb, arb_mat

from verify.oracle import so3
from verify.oracle.arithmetic import ZERO, Matrix, Vector, exponential, identity, of_length, square_matrix

__all__ = ["exp", "log"]


def _linear_generator(rotation: Vector, log_scale: arb) -> arb_mat:
    return so3.cross_matrix(rotation) + identity(3) * log_scale


def _exp_of_blocks(left: arb_mat, right: Matrix) -> Matrix:
    """The exponential of [[left, right], [0, 0]]."""
    top = [row + more for row, more in zip(left.tolist(), right, strict=True)]
    return exponential(arb_mat(top + [[ZERO] * len(top[0])] * len(right[0]))).tolist()


def exp(v: Vector) -> Matrix:
    """The matrix exponential of [[K + σI, ρ], [0, 0]], for v = (ρ, ω, σ) and K x = ω × x."""
    of_length(v, 7, "a twist of a similarity")
    return _exp_of_blocks(_linear_generator(v[3:6], v[6]), [[entry] for entry in v[:3]])


def log(motion: Matrix) -> Vector:
    """The twist whose rotation is at most π. The scale is the cube root of the determinant."""
    linear, translation = parts(motion)
    rotation, log_scale = so3.log(linear), arb_mat(linear).det().log() / 3
    return [*velocity(translation, rotation, log_scale), *rotation, log_scale]


def parts(motion: Matrix) -> tuple[Matrix, Vector]:
    """The linear part and the translation."""
    rows = square_matrix(motion, 4).tolist()[:3]
    return [row[:3] for row in rows], [row[3] for row in rows]


def velocity(translation: Vector, rotation: Vector, log_scale: arb) -> Vector:
    """The ρ with V ρ = translation, where V = Σ (K + σI)ᵏ/(k + 1)! is a block of a larger exponential."""
    whole = _exp_of_blocks(_linear_generator(rotation, log_scale), identity(3).tolist())
    jacobian = arb_mat([row[3:] for row in whole[:3]])
    return list(jacobian.solve(arb_mat(3, 1, translation), nonstop=True).entries())
