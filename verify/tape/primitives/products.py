"""Products of vectors and matrices. Each is one call of Arb, which sums without rounding on the way."""

import math
from collections.abc import Sequence

import numpy as np

from verify.tape.balls import Array, balls, matmul
from verify.tape.primitives.elementwise import Number, subtract
from verify.tape.primitives.reductions import norm, over
from verify.tape.primitives.table import primitive


@primitive("mm bmm mv dot vdot", takes_floats=True)
def product(a: Array, b: Array, /) -> Array:
    return matmul(np.atleast_2d(a), b if b.ndim > 1 else b[:, None])


@primitive("addmm baddbmm addmv", takes_floats=True)
def affine(bias: Array, a: Array, b: Array, /, beta: Number, alpha: Number) -> Array:
    """β·bias + α·a b. With β = 0 the bias is not read, and may be NaN."""
    result = product(a, b) if b.ndim > 1 else product(a, b)[:, 0]
    result = result if alpha == 1 else result * alpha
    return result if beta == 0 else result + balls(bias) * beta


@primitive(jax="dot_general", takes_floats=True)
def contraction(a: Array, b: Array, /, dimension_numbers: Sequence[Sequence[list[int]]]) -> Array:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers

    def grouped(x: Array, *groups: list[int]) -> Array:
        shape = [math.prod(x.shape[axis] for axis in group) for group in groups]
        return x.transpose([axis for group in groups for axis in group]).reshape(shape)

    free_a = [axis for axis in range(a.ndim) if axis not in batch_a + summed_a]
    free_b = [axis for axis in range(b.ndim) if axis not in batch_b + summed_b]
    return matmul(grouped(a, batch_a, free_a, summed_a), grouped(b, batch_b, summed_b, free_b))


@primitive("linalg_cross")
def cross(a: Array, b: Array, /, dim: int) -> Array:
    return np.asarray(np.roll(a, -1, dim) * np.roll(b, 1, dim) - np.roll(a, 1, dim) * np.roll(b, -1, dim))


@primitive("_cdist_forward")
def distances(x: Array, y: Array, /, p: Number) -> Array:
    return over(lambda row: norm(row, p), subtract(x[..., :, None, :], y[..., None, :, :]), -1)
