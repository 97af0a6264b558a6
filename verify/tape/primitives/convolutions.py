"""Convolutions and pooling, as functions of sliding windows."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from flint import arb
from numpy.lib.stride_tricks import sliding_window_view

from verify.tape.balls import Array, balls, filled, matmul
from verify.tape.primitives.elementwise import INFINITY, Recorded
from verify.tape.primitives.indexing import padded
from verify.tape.primitives.reductions import Row, largest, over, place_of_largest, rows, smallest, total
from verify.tape.primitives.table import primitive

Lengths: TypeAlias = Sequence[int]
Padding: TypeAlias = Sequence[Sequence[int]]


def _last(x: Array, slices: Sequence[slice]) -> tuple[slice, ...]:
    """The key that applies these to the last axes."""
    return (*[slice(None)] * (x.ndim - len(slices)), *slices)


def _spread(x: Array, steps: Lengths, filling: arb) -> Array:
    """With step − 1 fillings between neighbours, on each of the last axes."""
    axes = len(steps)
    lengths = [(length - 1) * step + 1 for length, step in zip(x.shape[-axes:], steps, strict=True)]
    result = filled((*x.shape[:-axes], *lengths), filling)
    result[_last(result, [slice(None, None, step) for step in steps])] = balls(x)
    return result


def windows(x: Array, size: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    """Over the last axes. Each window's entries lie on one further axis."""
    spans = [(length - 1) * step + 1 for length, step in zip(size, dilation, strict=True)]
    view = sliding_window_view(x, spans, tuple(range(-len(size), 0)))
    view = view[_last(view, [slice(None, None, step) for step in (*stride, *dilation)])]
    return view.reshape(*view.shape[: x.ndim], math.prod(size))


def correlation(
    x: Array, weight: Array, stride: Lengths, padding: Padding, spread: Lengths, dilation: Lengths, groups: int
) -> Array:
    """For x of shape (batch, inputs, …) and a weight of shape (outputs, inputs/groups, …)."""
    patches = windows(padded(_spread(x, spread, arb(0)), padding), weight.shape[2:], stride, dilation)
    batch, _, *places, _ = patches.shape
    columns = np.moveaxis(patches, (1, -1), (0, 1)).reshape(groups, -1, batch * math.prod(places))
    result = matmul(weight.reshape(groups, len(weight) // groups, -1), columns)
    return result.reshape(len(weight), batch, *places).swapaxes(0, 1)


def _for_each_axis(numbers: Lengths, axes: int) -> Lengths:
    return list(numbers) * axes if len(numbers) == 1 else numbers


@primitive("convolution", takes_floats=True)
def convolution(
    x: Array,
    weight: Array,
    bias: Array | None,
    /,
    stride: Lengths,
    padding: Lengths,
    dilation: Lengths,
    transposed: bool,
    output_padding: Lengths,
    groups: int,
) -> Array:
    """The transpose spreads its input by the stride, and correlates it with the reversed filter."""
    axes = x.ndim - 2
    stride, padding, dilation, extra = (_for_each_axis(n, axes) for n in (stride, padding, dilation, output_padding))
    if transposed:
        size = weight.shape[2:]
        swapped = weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2).reshape(-1, len(weight) // groups, *size)
        margins = np.multiply(dilation, np.subtract(size, 1)) - padding
        widths = np.stack([margins, margins + extra], axis=1).tolist()
        reversed_filter = np.flip(swapped, tuple(range(2, x.ndim)))
        result = correlation(x, reversed_filter, [1] * axes, widths, stride, dilation, groups)
    else:
        result = correlation(x, weight, stride, [(n, n) for n in padding], [1] * axes, dilation, groups)
    return result if bias is None else result + balls(bias).reshape(-1, *[1] * axes)


@primitive("convolution_backward")
def convolution_backward(
    cotangent: Array,
    x: Array,
    weight: Array,
    /,
    bias_sizes: Lengths | None,
    stride: Lengths,
    padding: Lengths,
    dilation: Lengths,
    transposed: bool,
    output_padding: Lengths,
    groups: int,
    output_mask: Sequence[bool],
) -> tuple[Callable[[], Array], ...]:
    """The gradients in the input, the weight and the bias."""
    axes, size = x.ndim - 2, weight.shape[2:]
    stride, padding, dilation = (_for_each_axis(n, axes) for n in (stride, padding, dilation))
    # The image that the filter slides over, and the one with an entry for each window.
    wide, narrow = (cotangent, x) if transposed else (x, cotangent)

    def of_input() -> Array:
        reached = np.multiply(np.subtract(narrow.shape[2:], 1), stride) + np.multiply(dilation, np.subtract(size, 1))
        extra = (np.add(wide.shape[2:], np.multiply(2, padding)) - reached - 1).tolist()
        return convolution(cotangent, weight, None, stride, padding, dilation, not transposed, extra, groups)

    def of_weight() -> Array:
        patches = windows(padded(wide, [(n, n) for n in padding]), size, stride, dilation)
        patches = patches[_last(patches, [*map(slice, narrow.shape[2:]), slice(None)])]
        columns = np.moveaxis(patches, (1, -1), (0, 1)).reshape(groups, weight[0].size, -1)
        return matmul(narrow.swapaxes(0, 1).reshape(groups, len(weight) // groups, -1), columns.swapaxes(1, 2))

    return of_input, of_weight, lambda: over(total, cotangent, [0, *range(2, x.ndim)])


@primitive(jax="conv_general_dilated", takes_floats=True)
def general_convolution(
    x: Array,
    weight: Array,
    /,
    window_strides: Lengths,
    padding: Padding,
    lhs_dilation: Lengths,
    rhs_dilation: Lengths,
    dimension_numbers: Sequence[Lengths],
    feature_group_count: int,
    batch_group_count: int,
) -> Array:
    if batch_group_count != 1:
        raise NotImplementedError
    of_x, of_weight, of_result = dimension_numbers
    settings = window_strides, padding, lhs_dilation, rhs_dilation, feature_group_count
    return correlation(x.transpose(of_x), weight.transpose(of_weight), *settings).transpose(np.argsort(of_result))


def _reduce_window(function: Callable[[Row], arb]) -> Callable[..., Array]:
    def pool(
        x: Array,
        /,
        window_dimensions: Lengths,
        window_strides: Lengths,
        padding: Padding,
        base_dilation: Lengths,
        window_dilation: Lengths,
    ) -> Array:
        neutral = function([])
        x = padded(_spread(x, base_dilation, neutral), padding, neutral)
        return over(function, windows(x, window_dimensions, window_strides, window_dilation), -1)

    return pool


for _name, _function in {"sum": total, "max": largest, "min": smallest}.items():
    primitive(jax=f"reduce_window_{_name}")(_reduce_window(_function))


def _pooled(x: Array, shape: Lengths, size: Lengths, stride: Lengths, dilation: Lengths, filling: object) -> Array:
    """The windows for a result of this shape. With torch's `ceil_mode`, the last ones reach past the end."""
    longer = padded(x, [(0, step) for step in stride], filling)
    return windows(longer, size, stride, dilation)[(*map(slice, shape), slice(None))]


def _average_pool(axes: int) -> Callable[..., Array]:
    def pool(
        x: Array,
        /,
        kernel_size: Lengths,
        stride: Lengths,
        padding: Lengths,
        ceil_mode: bool,
        count_include_pad: bool,
        divisor_override: int | None,
        recorded: Recorded,
    ) -> Array:
        size, stride, padding = (_for_each_axis(n, axes) for n in (kernel_size, stride or kernel_size, padding))

        def sums(array: Array, margin: int) -> Array:
            array = padded(array, [(n, n) for n in padding], margin)
            return over(total, _pooled(array, recorded[0].shape, size, stride, [1] * axes, 0), -1)

        return np.asarray(sums(x, 0) / (divisor_override or sums(np.ones(x.shape), int(count_include_pad))))

    return pool


def _max_pool(axes: int) -> Callable[..., tuple[Array, Callable[[], Array]]]:
    def pool(
        x: Array,
        /,
        kernel_size: Lengths,
        stride: Lengths,
        padding: Lengths,
        dilation: Lengths,
        ceil_mode: bool,
        recorded: Recorded,
    ) -> tuple[Array, Callable[[], Array]]:
        given = kernel_size, stride or kernel_size, padding, dilation
        size, stride, padding, dilation = (_for_each_axis(n, axes) for n in given)

        def patches(array: Array) -> Array:
            array = padded(array, [(n, n) for n in padding], -INFINITY)
            return _pooled(array, recorded[0].shape, size, stride, dilation, -INFINITY)

        def places() -> Array:
            numbers = np.broadcast_to(np.arange(math.prod(x.shape[-axes:])).reshape(x.shape[-axes:]), x.shape)
            pairs = zip(rows(patches(x), -1), rows(patches(numbers), -1), strict=True)
            return np.array([numbers[place_of_largest(row)] for row, numbers in pairs], dtype=object)

        return over(largest, patches(x), -1), places

    return pool


for _axes in (2, 3):
    primitive(f"avg_pool{_axes}d")(_average_pool(_axes))
    primitive(f"max_pool{_axes}d_with_indices")(_max_pool(_axes))
