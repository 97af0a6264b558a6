"""NumPy arrays of Arb balls, and the decisions that balls alone cannot make.

A ball cannot prove that two numbers are equal. So a comparison of overlapping balls asks for more precision, and once
they agree to about 1,100 bits, far below the smallest float64, they count as equal.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import NDArray

from verify.oracle.arithmetic import ZERO, ZERO_BITS

# Of balls, as objects. Integers, truth values and large constants stay in their own dtypes.
Array: TypeAlias = NDArray[Any]

NAN = arb.nan()
NEGLIGIBLE = arb(2) ** (100 - ZERO_BITS)
UNORDERED = 2
# A constant with so many entries stays in floats, for Arb to read once as a matrix.
LARGE = 64
_lift = np.frompyfunc(arb, 1, 1)
_matrices: dict[tuple[object, ...], arb_mat] = {}


class Imprecise(ArithmeticError):
    """A decision needs more precision."""


@contextmanager
def precision(bits: int) -> Iterator[None]:
    outer, ctx.prec = ctx.prec, bits
    try:
        yield
    finally:
        ctx.prec = outer


def is_settled() -> bool:
    """Whether the precision is high enough to take what cannot be told apart for equal, and a NaN for undefined."""
    return bool(ctx.prec > ZERO_BITS)


def balls(numbers: object) -> Array:
    """Each number exactly."""
    array = np.asarray(numbers)
    if array.dtype == object:
        return array
    return np.asarray(_lift(array.astype(np.int64) if array.dtype == bool else array), dtype=object)


def _midpoint(ball: arb) -> float:
    if ball.is_finite():
        return 0.0 if ball.contains(ZERO) else float(ball)
    return float(ball) if ball.is_exact() else math.nan


def floats(array: Array) -> NDArray[np.float64]:
    """Midpoints, or 0 for a ball that holds it. A ball without a finite radius is NaN."""
    if array.dtype != object:
        return array.astype(np.float64)
    found = [_midpoint(ball) for ball in array.flat]
    return np.array(found, dtype=np.float64).reshape(array.shape)


def filled(shape: tuple[int, ...], ball: arb = ZERO) -> Array:
    return np.full(shape, ball, dtype=object)


def is_finite(array: Array) -> bool:
    return all(map(arb.is_finite, array.flat)) if array.dtype == object else bool(np.isfinite(array).all())


def each(function: Callable[..., object], *operands: object) -> Array:
    """A function of balls, entry by entry, with broadcasting."""
    return np.asarray(np.frompyfunc(function, len(operands), 1)(*map(balls, operands)), dtype=object)


def order(a: arb, b: arb = ZERO) -> int:
    """The sign of a − b, or `UNORDERED` if one is undefined."""
    if a < b:
        return -1
    if a > b:
        return 1
    if a == b or (a is b and a.is_finite()):
        return 0
    if is_settled() and (a.is_nan() or b.is_nan()):
        return UNORDERED
    if is_settled() and abs(a - b) < NEGLIGIBLE:
        return 0
    raise Imprecise


def orders(a: object, b: object = 0) -> NDArray[np.int64]:
    return each(order, a, b).astype(np.int64)


def floor(x: arb) -> arb:
    whole = x.floor()
    if whole.is_exact() or not x.is_finite():
        return whole
    nearest = (x.mid() + 0.5).floor().mid()
    return nearest if order(x, nearest) >= 0 else nearest - 1


def truncated(x: arb) -> arb:
    return -floor(-x) if x < ZERO else floor(x) if x > ZERO or not abs(x) < 1 else ZERO


def snapped(x: arb) -> arb:
    """The float64 that a very narrow ball holds, if it holds one. So a cosine of 1 stays in the domain of acos."""
    if not (x.is_finite() and x.rad() < NEGLIGIBLE):
        return x
    nearest = ZERO if x.contains(0) else arb(float(x))
    return nearest if x.contains(nearest) else x


def as_matrix(array: Array) -> arb_mat:
    """A large matrix of floats is converted once, and kept for as long as its memory lives."""
    if array.dtype == object or array.size < LARGE:
        return arb_mat(len(array), array.shape[1], array.ravel().tolist())
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    key = id(owner), array.ctypes.data, array.shape, array.strides
    if key not in _matrices:
        _matrices[key] = arb_mat(len(array), array.shape[1], array.ravel().tolist())
        weakref.finalize(owner, _matrices.pop, key)
    return _matrices[key]


def from_matrix(matrix: arb_mat) -> Array:
    count = matrix.nrows() * matrix.ncols()
    return np.fromiter(matrix.entries(), object, count).reshape(matrix.nrows(), matrix.ncols())


def matmul(a: Array, b: Array) -> Array:
    """Of matrices, or of two stacks of as many."""
    if a.ndim == 2:
        return from_matrix(as_matrix(a) * as_matrix(b))
    products = [matmul(left, right) for left, right in zip(a, b, strict=True)]
    return np.stack(products) if products else filled((0, a.shape[-2], b.shape[-1]))
