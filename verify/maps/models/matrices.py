"""Determinants, inverses and linear systems: of constant matrices exactly, and of small variable ones by formula."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq_mat
from numpy.typing import NDArray

from verify.kernel.expressions import Expression, negate, variable
from verify.kernel.spaces.sets import determinant as expanded
from verify.maps.graph import to_fmpq
from verify.maps.models import operations
from verify.maps.models.builder import Builder, Operand, Signal, Unsupported

MAX_CONSTANT, MAX_VARIABLE = 128, 4  # rows


def fractions(array: NDArray[Any]) -> NDArray[np.object_]:
    return np.array([Fraction(entry) for entry in np.ravel(array).tolist()], object).reshape(np.shape(array))


def _to_flint(matrix: NDArray[Any]) -> fmpq_mat:
    if matrix.ndim != 2 or max(matrix.shape) > MAX_CONSTANT or not np.isfinite(matrix.astype(float)).all():
        raise Unsupported
    return fmpq_mat([[to_fmpq(entry) for entry in row] for row in matrix.tolist()])


def _from_flint(matrix: fmpq_mat) -> NDArray[np.object_]:
    return np.array([[Fraction(int(entry.p), int(entry.q)) for entry in row] for row in matrix.tolist()], object)


def product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.object_]:
    return _from_flint(_to_flint(left) * _to_flint(right))


def inverse(matrix: NDArray[Any]) -> NDArray[np.object_]:
    try:
        return _from_flint(_to_flint(matrix).inv())
    except ZeroDivisionError:
        raise Unsupported from None


def _entries(x: Signal) -> list[list[Expression]]:
    side = x.shape[-1]
    if side > MAX_VARIABLE or x.wires.size != side**2:
        raise Unsupported
    return [[variable(i * side + j) for j in range(side)] for i in range(side)]


def determinant(builder: Builder, x: Signal) -> Signal:
    return builder.layer("formula", [x], x.shape[:-2], expressions=[expanded(_entries(x))])


def variable_inverse(builder: Builder, x: Signal) -> Signal:
    """By Cramer's rule."""
    rows = _entries(x)

    def cofactor(i: int, j: int) -> Expression:
        minor = expanded([row[:j] + row[j + 1 :] for row in rows[:i] + rows[i + 1 :]])
        return negate(minor) if (i + j) % 2 else minor

    whole, sides = expanded(rows), range(len(rows))
    return builder.layer(
        "formula", [x], x.shape, expressions=[("/", cofactor(j, i), whole) for i in sides for j in sides]
    )


def solve(builder: Builder, matrix: Operand, right: Operand, on_the_left: bool = True) -> Signal:
    """X with AX = B, or else with XA = B."""
    if isinstance(matrix, Signal):
        undoing: Operand = variable_inverse(builder, matrix)
    elif matrix.size == matrix.shape[-1] ** 2:
        undoing = inverse(matrix.reshape(matrix.shape[-2:]))
    else:
        raise Unsupported
    return operations.matmul(builder, *((undoing, right) if on_the_left else (right, undoing)))


def triangle(builder: Builder, matrix: Operand, is_upper: bool, has_unit_diagonal: bool) -> Operand:
    """The part of a matrix that a triangular solver reads."""
    side = matrix.shape[-1]
    kept = np.tri(side, k=-has_unit_diagonal, dtype=bool)
    kept, rest = kept.T if is_upper else kept, np.eye(side, dtype=np.float32)
    if isinstance(matrix, Signal):
        return Signal(np.where(kept, matrix.wires, builder.wires(rest)))
    return np.where(kept, matrix, rest)
