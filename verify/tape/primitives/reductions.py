"""Sums, extremes, norms and variances over axes; running sums; softmax; sorting."""

import math
from collections.abc import Callable, Sequence
from functools import cmp_to_key, reduce
from itertools import accumulate
from operator import add, mul
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from verify.oracle.arithmetic import ONE, ZERO, root
from verify.tape.balls import NAN, UNORDERED, Array, balls, each, order, orders
from verify.tape.primitives.elementwise import INFINITY, Number, power, truth
from verify.tape.primitives.table import primitive

Axes: TypeAlias = int | Sequence[int] | None
Row: TypeAlias = list[arb]


def rows(x: Array, dim: Axes = None, axes: Sequence[int] | None = None) -> list[Row]:
    """One row for each entry of a reduction. For torch an empty `dim` means all axes, and for JAX empty `axes` none."""
    chosen = axes if axes is not None else [dim] if isinstance(dim, int) else dim or range(x.ndim)
    last = sorted({axis % x.ndim for axis in chosen}) if x.ndim else []
    first = [axis for axis in range(x.ndim) if axis not in last]
    shape = [math.prod(x.shape[axis] for axis in group) for group in (first, last)]
    found: list[Row] = x.transpose(first + last).reshape(shape).tolist()
    return found


def over(function: Callable[[Row], object], x: Array, dim: Axes = None, axes: Sequence[int] | None = None) -> Array:
    return np.fromiter(map(function, rows(balls(x), dim, axes)), object)


def along(function: Callable[[Row], Sequence[object]], x: Array, axis: int) -> Array:
    """A function from rows to rows, along one axis."""
    moved = np.moveaxis(np.atleast_1d(balls(x)), axis, -1)
    found = np.array([function(row) for row in rows(moved, -1)], dtype=object)
    return np.moveaxis(found.reshape(*moved.shape[:-1], -1), -1, axis) if moved.size else x


def total(row: Row) -> arb:
    return sum(row, ZERO)


def mean(row: Row) -> arb:
    return total(row) / arb(len(row))


def largest(row: Row) -> arb:
    return reduce(arb.max, row, -INFINITY)


def smallest(row: Row) -> arb:
    return reduce(arb.min, row, INFINITY)


def _shifted(row: Row) -> tuple[arb, Row]:
    """A number near the largest entry, and the entries less that, whose exponentials cannot be astronomical."""
    shift = max((x.mid() for x in row if x.is_finite()), default=ZERO)
    return shift, [x - shift for x in row]


def log_sum_exp(row: Row) -> arb:
    shift, shifted = _shifted(row)
    whole = total([x.exp() for x in shifted])
    return -INFINITY if whole.is_zero() else shift + whole.log()


def norm(row: Row, p: Number = 2) -> arb:
    if p == 2:
        return root(total([x * x for x in row]))
    sizes = list(map(abs, row))
    if p == 0:
        return arb(sum(order(x) != 0 for x in sizes))
    if not arb(p).is_finite():
        return largest(sizes) if p > 0 else smallest(sizes)
    return power(total([power(x, arb(p)) for x in sizes]), 1 / arb(p))


def variance(row: Row, correction: Number | None) -> arb:
    centre, count = mean(row), arb(len(row)) - (1 if correction is None else correction)
    return total([(x - centre) * (x - centre) for x in row]) / count if count > 0 else NAN


def _compared(a: arb, b: arb) -> int:
    """NaN goes last, as in both frameworks."""
    found = order(a, b)
    return a.is_nan() - b.is_nan() if found == UNORDERED else found


def ranking(row: Row, descending: bool = False) -> list[int]:
    """Equal entries keep their order."""
    key = cmp_to_key(_compared)
    return sorted(range(len(row)), key=lambda index: key(row[index]), reverse=descending)


def place_of_largest(row: Row) -> int:
    key = cmp_to_key(_compared)
    return max(range(len(row)), key=lambda index: key(row[index]))


def place_of_smallest(row: Row) -> int:
    return place_of_largest([-x for x in row])


def _reduction(function: Callable[[Row], object]) -> Callable[..., Array]:
    return lambda x, /, dim=None, dims=None, axes=None: over(function, x, dim, dims if axes is None else axes)


def _running(step: Callable[[arb, arb], arb]) -> Callable[..., Array]:
    def running(x: Array, axis: int, /, reverse: bool = False) -> Array:
        direction = -1 if reverse else 1
        return along(lambda row: list(accumulate(row[::direction], step))[::direction], x, axis)

    return running


REDUCTIONS: list[tuple[str, str, Callable[[Row], object]]] = [
    ("sum", "reduce_sum", total),
    ("mean", "", mean),
    ("prod", "reduce_prod", lambda row: reduce(mul, row, ONE)),
    ("amax", "reduce_max", largest),
    ("amin", "reduce_min", smallest),
    ("logsumexp", "", log_sum_exp),
    ("argmax", "argmax", place_of_largest),
    ("argmin", "argmin", place_of_smallest),
]
RUNNING: list[tuple[str, str, Callable[[arb, arb], arb]]] = [
    ("cumsum", "cumsum", add),
    ("cumprod", "cumprod", mul),
    ("", "cummax", arb.max),
    ("", "cummin", arb.min),
    ("logcumsumexp", "cumlogsumexp", lambda a, b: log_sum_exp([a, b])),
]
for _torch, _jax, _function in REDUCTIONS:
    primitive(_torch, _jax)(_reduction(_function))
for _torch, _jax, _step in RUNNING:
    primitive(_torch, _jax)(_running(_step))

primitive("max")(lambda x, /: over(largest, x))
primitive("min")(lambda x, /: over(smallest, x))
primitive("max")(lambda x, /, dim: (over(largest, x, dim), lambda: over(place_of_largest, x, dim)))
primitive("min")(lambda x, /, dim: (over(smallest, x, dim), lambda: over(place_of_smallest, x, dim)))
primitive("linalg_vector_norm")(lambda x, /, ord, dim: over(lambda row: norm(row, ord), x, dim))


def _quantifier(function: Callable[[list[Any]], bool]) -> Callable[..., Array]:
    """Here torch too takes an empty list of axes for none."""
    return lambda x, /, dim=None, axes=None: np.array(
        list(map(function, rows(truth(x), dim, dim if isinstance(dim, list) else axes))), dtype=bool
    )


primitive("all _is_all_true", "reduce_and")(_quantifier(all))
primitive("any _is_any_true", "reduce_or")(_quantifier(any))


@primitive("var")
def var(x: Array, /, correction: Number | None, dim: Axes = None, dims: Axes = None) -> Array:
    return over(lambda row: variance(row, correction), x, dim or dims)


@primitive("var_mean")
def var_mean(x: Array, /, dim: Axes, correction: Number | None) -> tuple[Array, Array]:
    return var(x, correction, dim), over(mean, x, dim)


@primitive("_log_softmax")
def log_softmax(x: Array, /, dim: int) -> Array:
    def normalised(row: Row) -> Row:
        shifted = _shifted(row)[1]
        whole = log_sum_exp(shifted)
        return [entry - whole for entry in shifted]

    return along(normalised, x, dim)


@primitive("_softmax")
def softmax(x: Array, /, dim: int) -> Array:
    return each(arb.exp, log_softmax(x, dim))


def _picked(x: Array, axis: int, choose: Callable[[Row], Sequence[int]]) -> tuple[Array, Array]:
    """The entries at the places chosen in each row, and those places."""
    places = along(choose, x, axis).astype(np.int64)
    return np.take_along_axis(np.atleast_1d(x), places, axis), places


@primitive("sort")
def sort(x: Array, /, dim: int, descending: bool) -> tuple[Array, Array]:
    return _picked(x, dim, lambda row: ranking(row, descending))


@primitive("topk", "top_k")
def top(x: Array, /, k: int, dim: int = -1, axis: int | None = None, largest: bool = True) -> tuple[Array, Array]:
    return _picked(x, dim if axis is None else axis, lambda row: ranking(row, largest)[:k])


@primitive("kthvalue")
def kth_smallest(x: Array, /, k: int, dim: int) -> tuple[Array, Array]:
    return _picked(x, dim, lambda row: [ranking(row)[k - 1]])


@primitive("median")
def lower_median(x: Array, /, dim: int | None = None) -> tuple[Array, Array]:
    return _picked(x.ravel() if dim is None else x, dim or 0, lambda row: [ranking(row)[(len(row) - 1) // 2]])


def _places_so_far(row: Row, wins: tuple[int, int]) -> list[int]:
    def better(best: int, new: int) -> int:
        return new if order(row[new], row[best]) in wins else best

    return list(accumulate(range(len(row)), better))


primitive("cummax")(lambda x, /, dim: _picked(x, dim, lambda row: _places_so_far(row, (0, 1))))
primitive("cummin")(lambda x, /, dim: _picked(x, dim, lambda row: _places_so_far(row, (0, -1))))


@primitive(jax="sort")
def sort_together(*operands: Array, dimension: int, num_keys: int) -> tuple[Array, ...]:
    if num_keys != 1:
        raise NotImplementedError
    places = sort(operands[0], dimension, False)[1]
    return tuple(np.take_along_axis(operand, places, dimension) for operand in operands)


@primitive("searchsorted")
def search_sorted(edges: Array, x: Array, /, right: bool, side: str | None) -> Array:
    """How many edges lie below each x, or with `right` not above it."""
    signs = orders(edges if edges.ndim == 1 else edges[..., None, :], balls(x)[..., None])
    return np.asarray((signs < (1 if right or side == "right" else 0)).sum(axis=-1))


primitive("bucketize")(lambda x, edges, /, right: search_sorted(edges, x, right, None))
