"""Choosing and moving entries. Those of JAX's moves that choose nothing are already the tape's own when recorded."""

from collections.abc import Sequence

import numpy as np

from verify.tape.balls import Array, balls
from verify.tape.primitives.elementwise import truth
from verify.tape.primitives.table import primitive


def _key(indices: Sequence[Array | None]) -> tuple[Array | slice, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def _along(index: Array, axis: int) -> tuple[Array, ...]:
    """The key whose entry i is i itself, but with index[i] on this axis."""
    index = np.atleast_1d(index)
    key: list[Array] = list(np.indices(index.shape, sparse=True))
    key[axis] = index
    return tuple(key)


def up_to_diagonal(x: Array, diagonal: int) -> Array:
    """A mask of the entries of a matrix that lie on that diagonal or below."""
    return np.tri(x.shape[-2], x.shape[-1], diagonal, np.bool_)


def _written(x: Array, key: tuple[Array | slice, ...], values: Array, accumulate: bool) -> Array:
    result = balls(x).copy()
    if accumulate:
        np.add.at(result, key, balls(values))  # type: ignore[arg-type]
    else:
        result[key] = balls(values)
    return result


primitive("where")(lambda mask, x, y, /: np.where(mask, balls(x), balls(y)))
primitive("masked_fill")(lambda x, mask, value, /: np.where(mask, balls(value), balls(x)))
primitive("masked_select")(lambda x, mask, /: np.extract(*np.broadcast_arrays(mask, x)))
primitive("nonzero")(lambda x, /: np.argwhere(truth(x)))
primitive("stack")(lambda arrays, /, dim: np.stack(list(map(balls, arrays)), dim))
primitive("flip rev", takes_floats=True)(lambda x, axes, /: np.flip(x, axes) if x.ndim else x)
primitive("repeat", takes_floats=True)(lambda x, repeats, /: np.tile(x, repeats))
primitive("take", takes_floats=True)(lambda x, index, /: x.ravel()[index])
primitive("index _unsafe_index", takes_floats=True)(lambda x, indices, /: x[_key(indices)])
primitive("index_select", takes_floats=True)(lambda x, /, dim, index: np.take(np.atleast_1d(x), index, dim))
primitive("gather", takes_floats=True)(lambda x, /, dim, index: np.atleast_1d(x)[_along(index, dim)])
primitive("tril")(lambda x, /, diagonal: np.where(up_to_diagonal(x, diagonal), balls(x), balls(0)))
primitive("triu")(lambda x, /, diagonal: np.where(up_to_diagonal(x, diagonal - 1), balls(0), balls(x)))
primitive(jax="scatter-add")(
    lambda x, updates, /, targets: _written(x.ravel(), (targets[targets >= 0],), updates[targets >= 0], True)
)


@primitive(jax="select_n")
def select(*operands: Array) -> Array:
    which, *cases = operands
    return np.asarray(np.choose(which.astype(np.intp), list(map(balls, cases))))


@primitive("cat")
def concatenate(arrays: Sequence[Array], /, dim: int) -> Array:
    """Torch skips an empty vector, whatever the shape of the others."""
    return np.concatenate([balls(array) for array in arrays if array.shape != (0,)] or arrays[:1], dim)


@primitive("index_put _index_put_impl _unsafe_index_put")
def index_put(
    x: Array, indices: Sequence[Array | None], values: Array, /, accumulate: bool, unsafe: bool = False
) -> Array:
    return _written(x, _key(indices), values, accumulate)


def _scatter(x: Array, axis: int, index: Array, source: Array, accumulate: bool) -> Array:
    """The source may be one number, or larger than the index."""
    source = balls(source)
    values = source[tuple(map(slice, index.shape))] if source.ndim and index.ndim else source
    return _written(np.atleast_1d(x), _along(index, axis), values, accumulate)


primitive("scatter")(lambda x, axis, index, source, /: _scatter(x, axis, index, source, False))
primitive("scatter_add")(lambda x, axis, index, source, /: _scatter(x, axis, index, source, True))


@primitive("masked_scatter")
def masked_scatter(x: Array, mask: Array, source: Array, /) -> Array:
    x, mask = np.broadcast_arrays(x, mask)
    return _written(x, (mask,), source.ravel()[: mask.sum()], False)


def padded(x: Array, widths: Sequence[Sequence[int]], value: object = 0) -> Array:
    """With entries before and after on each of the last axes. A negative width cuts."""
    for axis, (before, after) in enumerate(widths, x.ndim - len(widths)):
        places = np.arange(-before, x.shape[axis] + after)
        filling = np.broadcast_to(balls(value), (*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        inside = (places >= 0) & (places < x.shape[axis])
        x = np.take(np.concatenate([balls(x), filling], axis), np.where(inside, places, -1), axis)
    return x


@primitive("constant_pad_nd")
def pad(x: Array, widths: Sequence[int], value: object, /) -> Array:
    return padded(x, np.reshape(widths, (-1, 2))[::-1].tolist(), value)
