"""Products, convolutions, pooling and normalisation of tensors, as layers. Tensors keep their batch axis of one."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.kernel.expressions import Expression
from verify.maps.models import pointwise, spectral
from verify.maps.models.builder import MASKED, Builder, Mismatch, Operand, Signal, Unsupported, require_size
from verify.maps.models.pointwise import X

MAX_ROWS = 1024  # of a batch under a sliding window, each of which is a layer


def constants(*operands: Operand) -> None:
    if any(isinstance(operand, Signal) for operand in operands):
        raise Unsupported


def swap_last(x: Operand) -> Operand:
    return Signal(x.wires.swapaxes(-1, -2)) if isinstance(x, Signal) else x.swapaxes(-1, -2)


def linear(builder: Builder, x: Signal, weight: Any, bias: Operand = None) -> Signal:
    """x Wᵀ + b along the last axis."""
    if x.shape[-1] != weight.shape[1]:
        raise Mismatch(f"it takes {weight.shape[1]} features, but gets {x.shape[-1]}")
    own = isinstance(bias, np.ndarray) and bias.shape[-1:] == weight.shape[:1] == (bias.size,)
    fields = {"weight": weight, "bias": bias.ravel() if own else builder.no_bias(len(weight))}
    op = "affine" if x.wires.size == x.shape[-1] else "block_affine"
    y = builder.layer(op, [x], (*x.shape[:-1], len(weight)), **fields)
    return y if own or bias is None else pointwise.combine(builder, "+", y, bias)


def matmul(builder: Builder, a: Operand, b: Operand, bias: Operand = None) -> Signal:
    """The matrix product with NumPy's broadcasting, plus a bias."""
    if not isinstance(a, Signal) and not isinstance(b, Signal):
        return pointwise.combine(builder, "+", a @ b, bias)
    if len(b.shape) == 1 or (len(a.shape) == 1 and (isinstance(b, Signal) or b.ndim > 2)):
        y = matmul(builder, a.reshape(1, -1) if len(a.shape) == 1 else a, b.reshape(-1, 1) if len(b.shape) == 1 else b)
        y = Signal(y.wires.squeeze(tuple(axis for axis, x in ((-2, a), (-1, b)) if len(x.shape) == 1)))
    elif not isinstance(b, Signal) and b.size == math.prod(b.shape[-2:]) and len(b.shape) <= max(len(a.shape), 2):
        return linear(builder, a, b.reshape(b.shape[-2:]).T, bias)
    elif not isinstance(a, Signal) and a.size == math.prod(a.shape[-2:]) and len(a.shape) <= len(b.shape):
        y = swap_last(linear(builder, swap_last(b), a.reshape(a.shape[-2:])))
    else:
        if a.shape[-1] != b.shape[-2]:
            raise Mismatch(f"matrices of the shapes {a.shape} and {b.shape} have no product")
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        left, right = (Signal(np.broadcast_to(builder.wires(x), (*batch, *x.shape[-2:]))) for x in (a, b))
        with suppress(Unsupported):
            y = spectral.recombined(builder, left, right)
            return y if bias is None else pointwise.combine(builder, "+", y, bias)
        shape = math.prod(batch), *a.shape[-2:], b.shape[-1]
        y = builder.layer("matmul", [left, right], (*batch, a.shape[-2], b.shape[-1]), shape=shape)
    return y if bias is None else pointwise.combine(builder, "+", y, bias)


def einsum(builder: Builder, equation: str, operands: Sequence[Operand]) -> Signal:
    """A contraction of two tensors, in which each index is in the result or in both of them, once."""
    match = re.fullmatch("([a-zA-Z]*),([a-zA-Z]*)->([a-zA-Z]*)", equation.replace(" ", ""))
    if match is None:
        raise Unsupported
    left, right, out = match.groups()
    lengths = {*zip(left, operands[0].shape, strict=True), *zip(right, operands[1].shape, strict=True)}
    size = dict(lengths)
    repeated = any(len(set(term)) < len(term) for term in (left, right, out))
    if repeated or len(size) < len(lengths) or not set(left) ^ set(right) <= set(out):
        raise Unsupported
    shared, summed = ([k for k in left if k in right and (k in out) == kept] for kept in (True, False))
    rows, columns = [k for k in left if k not in right], [k for k in right if k not in left]

    def arranged(x: Operand, term: str, *groups: list[str]) -> Operand:
        entries = x.wires if isinstance(x, Signal) else x
        entries = entries.transpose([term.index(k) for group in groups for k in group])
        entries = entries.reshape([math.prod(size[k] for k in group) for group in groups])
        return Signal(entries) if isinstance(x, Signal) else entries

    y = matmul(
        builder,
        arranged(operands[0], left, shared, rows, summed),
        arranged(operands[1], right, shared, summed, columns),
    )
    order = [*shared, *rows, *columns]
    return Signal(y.wires.reshape([size[k] for k in order]).transpose([order.index(k) for k in out]))


def cross(builder: Builder, a: Operand, b: Operand, axis: int) -> Signal:
    """The vector product along an axis of length 3."""

    def turned(x: Operand, steps: int) -> Operand:
        return Signal(np.roll(x.wires, -steps, axis)) if isinstance(x, Signal) else np.roll(x, -steps, axis)

    products = (pointwise.combine(builder, "*", turned(a, k), turned(b, 3 - k)) for k in (1, 2))
    return pointwise.combine(builder, "-", *products)


def _last(x: Signal, axes: Sequence[int]) -> tuple[Signal, list[int]]:
    """The tensor with these axes moved to the end and merged, and their lengths."""
    moved = np.moveaxis(x.wires, axes, range(-len(axes), 0))
    kept = moved.ndim - len(axes)
    return Signal(moved.reshape(*moved.shape[:kept], -1)), list(moved.shape[kept:])


# The reductions that are a sum or a maximum, with a function before it and one after it.
COMPOSED: Mapping[str, tuple[Expression, str, Expression]] = {
    "l1": (("abs", X), "sum", X),
    "l2": (("^", X, "2"), "sum", ("sqrt", X)),
    "linf": (("abs", X), "max", X),
    "sumsquare": (("^", X, "2"), "sum", X),
    "logsum": (X, "sum", ("log", X)),
    "logsumexp": (("exp", X), "sum", ("log", X)),
}


def reduction(builder: Builder, kind: str, x: Signal, axes: Sequence[int] | None, keep: bool) -> Signal:
    """The "sum", "mean", "prod", "min", "max" or one of `COMPOSED`, over some axes or over all."""
    if kind in COMPOSED:
        before, inner, after = COMPOSED[kind]
        y = reduction(builder, inner, x if before == X else pointwise.apply(builder, before, x), axes, keep)
        return y if after == X else pointwise.apply(builder, after, y)
    if kind == "min":
        return pointwise.scale(builder, reduction(builder, "max", pointwise.scale(builder, x, -1), axes, keep), -1)
    chosen = sorted({axis % len(x.shape) for axis in axes}) if axes and x.shape else list(range(len(x.shape)))
    rows, _ = _last(x, chosen)
    width = rows.shape[-1]
    if kind == "max":
        y = max_pool(builder, rows.reshape(1, -1, width), Window([width]))
    elif kind == "prod":
        y = Signal(cumulative_product(builder, rows, -1).wires[..., -1])
    else:
        y = linear(builder, rows, np.full((1, width), Fraction(1, {"sum": 1, "mean": width}[kind])))
    shape = [1 if axis in chosen else length for axis, length in enumerate(x.shape) if keep or axis not in chosen]
    return y.reshape(*shape)


def cumulative_product(builder: Builder, x: Signal, axis: int) -> Signal:
    if x.shape[axis] > MAX_ROWS:
        raise Unsupported
    factors = map(Signal, np.split(x.wires, x.shape[axis], axis))
    products = accumulate(factors, lambda a, b: pointwise.combine(builder, "*", a, b))
    return Signal(np.concatenate([product.wires for product in products], axis))


def _along(builder: Builder, x: Signal, axis: int, matrix: object) -> Signal:
    y = linear(builder, Signal(np.moveaxis(x.wires, axis, -1)), matrix)
    return Signal(np.moveaxis(y.wires, -1, axis))


def cumulative_sum(builder: Builder, x: Signal, axis: int) -> Signal:
    require_size([x.shape[axis]] * 2)
    return _along(builder, x, axis, np.tri(x.shape[axis], dtype=np.float32))


def sample_places(length: int, size: int, factor: Fraction, placing: str) -> list[Fraction]:
    """Where on an axis of `length` entries each of `size` new ones lies, by the rule that ONNX calls `placing`."""
    half = Fraction(1, 2)
    if size != length * factor and placing in ("align_corners", "pytorch_half_pixel"):
        raise Unsupported  # runtimes differ on whether these rules use the rounded length
    rules: dict[str, Callable[[int], Fraction]] = {
        "half_pixel": lambda k: (k + half) / factor - half,
        "half_pixel_symmetric": lambda k: (k + half) / factor - half + (length - size / factor) / 2,
        "pytorch_half_pixel": lambda k: ((k + half) / factor - half) * (size > 1),
        "tf_half_pixel_for_nn": lambda k: (k + half) / factor,
        "asymmetric": lambda k: k / factor,
        "align_corners": lambda k: Fraction(k * (length - 1), max(size - 1, 1)),
    }
    if placing not in rules:
        raise Unsupported
    return [min(max(rules[placing](k), Fraction(0)), Fraction(length - 1)) for k in range(size)]


def interpolate(builder: Builder, x: Signal, axis: int, size: int, factor: Fraction, placing: str) -> Signal:
    """Linear interpolation to `size` entries along an axis, at exact places."""
    length = x.shape[axis]
    require_size([size, length, 16])
    places = sample_places(length, size, factor, placing)
    if places == list(range(length)):
        return x
    matrix = np.zeros((size, length), object)
    for row, place in zip(matrix, places, strict=True):
        row[math.floor(place)] += 1 - place % 1
        row[math.ceil(place)] += place % 1
    return _along(builder, x, axis, matrix)


def blockwise(builder: Builder, op: str, x: Signal, axes: Sequence[int], **fields: object) -> Signal:
    """A softmax or a normalisation over some axes."""
    rows, lengths = _last(x, axes)
    if op == "softmax" and (rows.wires == MASKED).any():
        y = _masked_softmax(builder, rows)
    else:
        y = builder.layer(op, [rows], rows.shape, width=rows.shape[-1], **fields)
    return Signal(np.moveaxis(y.wires.reshape(*rows.shape[:-1], *lengths), range(-len(axes), 0), axes))


def _masked_softmax(builder: Builder, rows: Signal) -> Signal:
    """Entries of minus infinity become zero; the rows are grouped by how many others they have."""
    kept = rows.wires != MASKED
    counts = kept.sum(axis=-1, keepdims=True)
    if not counts.all():
        raise Unsupported
    wires = builder.wires(np.zeros(rows.shape, np.float32))
    for count in np.unique(counts).tolist():
        group = kept & (counts == count)
        wires[group] = builder.layer("softmax", [Signal(rows.wires[group])], [int(group.sum())], width=count).wires
    return Signal(wires)


def per_channel(x: Signal, vector: Any, default: int) -> Any:
    return default if vector is None else vector.reshape(-1, *(1,) * (len(x.shape) - 2))


def layer_norm(
    builder: Builder, op: str, x: Signal, first: int, epsilon: float, weight: object, bias: object
) -> Signal:
    """`layer_norm` or `rms_norm` over the axes from `first` on."""
    constants(weight, bias)
    y = blockwise(builder, op, x, range(first % len(x.shape), len(x.shape)), epsilon=epsilon)
    return pointwise.scale(builder, y, 1 if weight is None else weight, 0 if bias is None else bias)


def group_norm(builder: Builder, x: Signal, groups: int, epsilon: float, weight: object, bias: object) -> Signal:
    constants(weight, bias)
    y = blockwise(builder, "layer_norm", x.reshape(x.shape[0], groups, -1), [2], epsilon=epsilon).reshape(*x.shape)
    return pointwise.scale(builder, y, per_channel(x, weight, 1), per_channel(x, bias, 0))


def batch_norm(
    builder: Builder, x: Signal, weight: object, bias: object, mean: object, variance: Any, epsilon: float
) -> Signal:
    """With stored statistics, as in inference. The square root stays exact."""
    constants(weight, bias, mean, variance)
    if not (variance.astype(float) > -epsilon).all():
        raise InputError("a stored variance is negative or NaN")
    centred = pointwise.scale(builder, x, bias=-per_channel(x, mean, 0))
    y = builder.layer(
        "standardize", [centred], x.shape, weight=variance, epsilon=epsilon, repeat=math.prod(x.shape[2:])
    )
    return pointwise.scale(builder, y, per_channel(x, weight, 1), per_channel(x, bias, 0))


@dataclass
class Window:
    """A sliding window. `pads` are those before each axis and then those after; an empty list is the default."""

    kernel: Sequence[int]
    strides: Sequence[int] = ()
    pads: Sequence[int] = ()
    dilations: Sequence[int] = ()

    def __post_init__(self) -> None:
        axes = len(self.kernel)
        self.strides, self.dilations = list(self.strides) or [1] * axes, list(self.dilations) or [1] * axes
        self.pads = list(self.pads) or [0] * 2 * axes

    @property
    def extents(self) -> list[int]:
        return [dilation * (length - 1) + 1 for length, dilation in zip(self.kernel, self.dilations, strict=True)]

    def places(self, lengths: Sequence[int]) -> list[int]:
        along = zip(lengths, self.extents, self.strides, self.pads, self.pads[len(self.kernel) :], strict=False)
        return [(length + before + after - extent) // stride + 1 for length, extent, stride, before, after in along]

    def rounded_up(self, lengths: Sequence[int]) -> "Window":
        """With the padding for one more place wherever that would start inside the input or its first padding."""
        pads, axes = list(self.pads), len(self.kernel)
        for axis, count in enumerate(self.places(lengths)):
            start, end = count * self.strides[axis], pads[axis] + lengths[axis]
            over = start + self.extents[axis] - end - pads[axes + axis]
            pads[axes + axis] += over if start < end and over < self.strides[axis] else 0
        return replace(self, pads=pads)

    def slide(self, builder: Builder, op: str, x: Signal, channels: int, **fields: object) -> Signal:
        if len(x.shape) != len(self.kernel) + 2 or x.shape[0] > MAX_ROWS:
            raise Unsupported
        if min(self.places(x.shape[2:])) < 1:
            raise Mismatch(f"its window does not fit in an input of shape {x.shape[1:]}")
        geometry = {name: list(map(int, getattr(self, name))) for name in ("strides", "pads", "dilations")}
        shape = 1, channels, *self.places(x.shape[2:])
        rows = [builder.layer(op, [Signal(row)], shape, shape=list(row.shape), **geometry, **fields) for row in x.wires]
        return Signal(np.concatenate([row.wires for row in rows]))


def conv(builder: Builder, x: Signal, weight: Any, bias: Any, window: Window, groups: int) -> Signal:
    constants(weight, bias)
    if x.shape[1] != weight.shape[1] * groups:
        raise Mismatch(f"it takes {weight.shape[1] * groups} channels, but gets {x.shape[1]}")
    bias = builder.no_bias(len(weight)) if bias is None else bias
    return window.slide(builder, "conv", x, len(weight), weight=weight, bias=bias)


def conv_transpose(
    builder: Builder, x: Signal, weight: Any, bias: Any, window: Window, groups: int, extra: Sequence[int]
) -> Signal:
    """An ordinary convolution, with a filter for each place within a stride, whose outputs are then interleaved.

    Output qs + r takes tap t from input q + (r + pad - t·dilation)/s, wherever that is a whole number.
    """
    constants(weight, bias)
    axes, phases = len(window.kernel), math.prod(window.strides)
    filters = (
        weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2).reshape(-1, len(weight) // groups, *window.kernel)
    )
    filters, wires, sizes, before, after = filters[:, None], x.wires, [], [], []
    for axis, (length, stride) in enumerate(zip(x.shape[2:], window.strides, strict=True)):
        pad = window.pads[axis]
        sizes.append(
            (length - 1) * stride + window.extents[axis] - pad - window.pads[axes + axis] + (extra or [0] * axes)[axis]
        )
        require_size([filters.size // window.kernel[axis], stride + window.extents[axis]])
        shifts = np.add.outer(np.arange(stride) + pad, -np.arange(window.kernel[axis]) * window.dilations[axis])
        phase, tap = np.nonzero(shifts % stride == 0)
        offsets = shifts[phase, tap] // stride
        first, last = int(offsets.min()), int(offsets.max())
        taps = np.moveaxis(filters, 3 + axis, 0)
        spread = np.zeros((stride, last - first + 1, *taps.shape[1:]), weight.dtype)
        spread[phase, offsets - first] = taps[tap]
        spread = np.moveaxis(spread, (0, 1), (2, 4 + axis))
        filters = spread.reshape(len(filters), -1, *spread.shape[3:])
        stop = -(-sizes[-1] // stride) + last
        if sizes[-1] < 1 or max(first, 0) >= min(stop, length):
            raise Unsupported
        wires = wires.take(range(max(first, 0), min(stop, length)), 2 + axis)
        before.append(max(-first, 0))
        after.append(max(stop - length, 0))
    filters, bias = filters.reshape(-1, *filters.shape[2:]), None if bias is None else np.repeat(bias, phases)
    y = conv(builder, Signal(wires), filters, bias, Window(filters.shape[2:], (), before + after), groups)
    order = [0, 1, *(k for axis in range(2, 2 + axes) for k in (axes + axis, axis))]
    merged = y.wires.reshape(len(wires), -1, *window.strides, *y.shape[2:]).transpose(order)
    merged = merged.reshape(*merged.shape[:2], *np.multiply(y.shape[2:], window.strides))
    kept: Any = ..., *map(slice, sizes)
    return builder.settle(Signal(merged[kept]))


def max_pool(builder: Builder, x: Signal, window: Window, ceil: bool = False) -> Signal:
    window = window.rounded_up(x.shape[2:]) if ceil else window
    return window.slide(builder, "max_pool", x, x.shape[1], kernel=list(map(int, window.kernel)))


def average_pool(builder: Builder, x: Signal, window: Window, ceil: bool, count_padding: bool) -> Signal:
    """A sum over each window, divided exactly by the number of entries that count."""
    used, counts = window.rounded_up(x.shape[2:]) if ceil else window, []
    require_size([x.shape[1], *window.kernel])
    total = conv(builder, x, np.ones((x.shape[1], 1, *window.kernel), np.float32), None, used, x.shape[1])
    for axis, (length, places) in enumerate(zip(x.shape[2:], total.shape[2:], strict=True)):
        before, after = window.pads[axis], window.pads[len(window.kernel) + axis]
        taps = np.arange(window.kernel[axis]) * window.dilations[axis] - before
        under = np.add.outer(np.arange(places) * window.strides[axis], taps)
        counts.append(((under < length + after) if count_padding else (under >= 0) & (under < length)).sum(axis=1))
    divisors = reduce(np.multiply.outer, counts)
    return pointwise.combine(builder, "/", total, divisors.ravel()[0] if pointwise.is_uniform(divisors) else divisors)
