"""Vectors and matrices of balls, and the few functions that need care where a ball touches zero."""

from collections.abc import Callable
from contextvars import ContextVar
from operator import mul, sub
from typing import TypeAlias

from flint import arb, arb_mat

Vector: TypeAlias = list[arb]
Matrix: TypeAlias = list[list[arb]]

ZERO = arb(0)
ONE = arb(1)
# Balls cannot prove that a number is zero. This many bits are far below the smallest float64, 2^-1074.
ZERO_BITS = 1200
# Whether an operation may return either of two answers that the precision cannot tell to be unequally right.
# `evaluate` allows it. The kernel does not, since such a ball encloses only one of them.
MAY_CHOOSE = ContextVar("may_choose", default=False)


class OutsideDomain(ValueError):
    """The operation is certainly not defined at these arguments."""


def positive(value: arb, otherwise: str) -> arb:
    """`value` if it is certainly positive, and NaN if the precision is too low to tell."""
    if value > ZERO:
        return value
    if value <= ZERO:
        raise OutsideDomain(otherwise)
    return arb.nan()


def nonzero_gap(gap: arb, otherwise: str) -> arb:
    """As `positive`, for a gap that is 0 where an answer is not unique. One under 2^-1200 counts as closed."""
    return positive(ZERO if abs(gap) < arb(2) ** -ZERO_BITS else gap, otherwise)


def sign(value: arb) -> arb:
    """±1, to choose between two answers. Where the ball holds 0, it is 1 if that choice is allowed and NaN if not."""
    if value < ZERO:
        return -ONE
    return ONE if value > ZERO or (MAY_CHOOSE.get() and value.is_finite()) else arb.nan()


def curvature(c: arb) -> arb:
    return positive(c, "c must be positive")


def root(square: arb) -> arb:
    """The square root of a quantity that is known to be non-negative, though its ball may reach below zero."""
    return square.sqrt() if square > ZERO else square.nonnegative_part().sqrt()


def over_argument(function: Callable[[arb], arb], square: arb) -> arb:
    """f(r)/r at r = √square, continued by 1 at r = 0.

    For f among sin, sinh, tan, tanh, atan, asinh and atanh, |f(r)/r − 1| ≤ r² while r² ≤ 1/4.
    """
    if square > ZERO:
        r = square.sqrt()
        return function(r) / r
    bound = square.abs_upper()
    return arb(1, bound) if 4 * bound <= 1 else arb.nan()


def same_length(x: Vector, y: Vector) -> None:
    if len(x) != len(y):
        raise OutsideDomain(f"vectors of lengths {len(x)} and {len(y)} do not fit together")


def dot(x: Vector, y: Vector) -> arb:
    same_length(x, y)
    return sum(map(mul, x, y), ZERO)


def difference(x: Vector, y: Vector) -> Vector:
    same_length(x, y)
    return list(map(sub, x, y))


def scaled(factor: arb, x: Vector) -> Vector:
    return [factor * entry for entry in x]


def combination(a: arb, x: Vector, b: arb, y: Vector) -> Vector:
    """a x + b y."""
    same_length(x, y)
    return [a * p + b * q for p, q in zip(x, y, strict=True)]


def product(weight: Matrix, x: Vector) -> Vector:
    return [dot(row, x) for row in weight]


def square_matrix(rows: Matrix, size: int | None = None) -> arb_mat:
    size = len(rows) if size is None else size
    if not rows or len(rows) != size or any(len(row) != size for row in rows):
        raise OutsideDomain(f"expected a {size}×{size} matrix")
    return arb_mat(rows)


def tall_matrix(rows: Matrix, like: arb_mat | None = None) -> arb_mat:
    """An n×p matrix with p ≤ n, of the same shape as `like` if that is given."""
    if not rows or not 1 <= len(rows[0]) <= len(rows) or any(len(row) != len(rows[0]) for row in rows):
        raise OutsideDomain("expected an n×p matrix with p ≤ n")
    if like is not None and (len(rows), len(rows[0])) != (like.nrows(), like.ncols()):
        raise OutsideDomain(f"expected a {like.nrows()}×{like.ncols()} matrix")
    return arb_mat(rows)


def of_length(x: Vector, length: int, name: str) -> Vector:
    if len(x) != length:
        raise OutsideDomain(f"{name} has {length} coordinates, not {len(x)}")
    return x


def symmetric(rows: Matrix, size: int | None = None) -> arb_mat:
    """The symmetric part of a square matrix."""
    matrix = square_matrix(rows, size)
    return (matrix + matrix.transpose()) * arb(0.5)


def diagonal(values: Vector) -> arb_mat:
    matrix = arb_mat(len(values), len(values))
    for index, value in enumerate(values):
        matrix[index, index] = value
    return matrix


def identity(size: int) -> arb_mat:
    return diagonal([ONE] * size)


def congruence(outer: arb_mat, middle: arb_mat) -> arb_mat:
    """outer · middle · outerᵀ."""
    return outer * middle * outer.transpose()


def frobenius(a: arb_mat, b: arb_mat) -> arb:
    """tr(a bᵀ)."""
    return (a * b.transpose()).trace()


def norm(matrix: arb_mat) -> arb:
    """The Frobenius norm."""
    return root(frobenius(matrix, matrix))


def widened(matrix: arb_mat, radius: arb) -> arb_mat:
    """The matrix with `radius` added to the radius of every entry."""
    size = matrix.nrows()
    ball = arb(0, radius.abs_upper()) if radius.is_finite() else arb.nan()
    return matrix + arb_mat(size, 1, [ball] * size) * arb_mat(1, size, [ONE] * size)


def exponential(matrix: arb_mat) -> arb_mat:
    """Σ Aᵏ/k!, and NaN throughout if an entry is."""
    return matrix.exp() if all(entry.is_finite() for entry in matrix.entries()) else matrix * arb.nan()


def identical(a: arb_mat, b: arb_mat) -> bool:
    """Whether both matrices are exact and equal."""
    return all(entry.is_zero() for entry in (a - b).entries())
