"""The ONNX operators that only move entries, as the specification defines them. They act on wires and constants alike.

`onnx.reference` is not used for these: it departs from the specification in Slice, Unsqueeze and Resize.
"""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.maps.models.builder import Unsupported
from verify.maps.models.onnx_operators import Call, resized_axes
from verify.maps.models.operations import sample_places

Array: TypeAlias = NDArray[Any]

HALF = Fraction(1, 2)
NEAREST: Mapping[bytes, Callable[[Fraction], int]] = {
    b"round_prefer_floor": lambda place: math.ceil(place - HALF),
    b"round_prefer_ceil": lambda place: math.floor(place + HALF),
    b"floor": math.floor,
    b"ceil": math.ceil,
}


def _reshape(call: Call) -> Array:
    x: Array = call[0]
    keeps_zero = call.get("allowzero")
    return x.reshape([length or (0 if keeps_zero else x.shape[axis]) for axis, length in enumerate(call[1].tolist())])


def _flatten(call: Call) -> Array:
    x: Array = call[0]
    axis = call.get("axis", 1)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _squeeze(call: Call) -> Array:
    axes = call.integers(1, "axes")
    if axes == []:
        raise Unsupported  # versions differ on whether this means every axis or none
    return np.asarray(np.squeeze(call[0], None if axes is None else tuple(axes)))


def _slice(call: Call) -> Array:
    x: Array = call[0]
    starts, ends = call.integers(1, "starts") or [], call.integers(2, "ends") or []
    axes, steps = call.integers(3, "axes") or range(len(starts)), call.integers(4, "steps") or [1] * len(starts)
    cuts = [slice(None)] * x.ndim
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        # Going backwards, a start before the first entry is moved onto it, where NumPy would give nothing.
        cuts[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[tuple(cuts)]


def _pieces(x: Array, axis: int, lengths: list[int]) -> list[Array]:
    if sum(lengths) != x.shape[axis] or min(lengths) < 0:
        raise ValueError("the pieces do not add up to the axis")
    return np.split(x, np.cumsum(lengths)[:-1], axis)


def _split(call: Call) -> list[Array]:
    axis, count = call.get("axis", 0), call.get("num_outputs", call.outputs)
    total = call[0].shape[axis]
    most = -(-total // count)
    return _pieces(call[0], axis, call.integers(1, "split") or [*[most] * (count - 1), total - most * (count - 1)])


def _split_to_sequence(call: Call) -> list[list[Array]]:
    x, axis, keep = call[0], call.get("axis", 0), call.get("keepdims", 1)
    if call[1] is None:
        return [[piece if keep else piece.squeeze(axis) for piece in np.split(x, x.shape[axis], axis)]]
    if call[1].ndim:
        return [_pieces(x, axis, call[1].tolist())]
    return [np.split(x, list(range(call[1].item(), x.shape[axis], call[1].item())), axis)]


def _along_axis(call: Call) -> tuple[Array, ...]:
    """The places that the indices of GatherElements or ScatterElements name."""
    places = list(np.indices(call[1].shape, sparse=True))
    places[call.get("axis", 0)] = call[1]
    return tuple(places)


def _by_last_axis(indices: Array, batch_axes: int = 0) -> tuple[Array, ...]:
    """The places that the indices of GatherND or ScatterND name."""
    return *np.indices(indices.shape[:-1], sparse=True)[:batch_axes], *np.moveaxis(indices, -1, 0)


def _scatter(call: Call) -> Array:
    result: Array = call[0].copy()
    places = _by_last_axis(call[1]) if call.operator == "ScatterND" else _along_axis(call)
    targets = np.arange(result.size).reshape(result.shape)[places]
    # Which of two writes to one place wins is not specified.
    if call.get("reduction", b"none") != b"none" or np.unique(targets).size < targets.size:
        raise Unsupported
    result[places] = call[2]
    return result


def _depth_to_space(call: Call) -> Array:
    x: Array = call[0]
    (batch, _, height, width), block = x.shape, call.get("blocksize")
    layouts = {b"DCR": ((block, block, -1), (0, 3, 4, 1, 5, 2)), b"CRD": ((-1, block, block), (0, 1, 4, 2, 5, 3))}
    channels, order = layouts[call.get("mode", b"DCR")]
    return x.reshape(batch, *channels, height, width).transpose(order).reshape(batch, -1, height * block, width * block)


def _space_to_depth(call: Call) -> Array:
    x: Array = call[0]
    block = call.get("blocksize")
    batch, channels, height, width = *x.shape[:2], x.shape[2] // block, x.shape[3] // block
    order = {b"DCR": (0, 3, 5, 1, 2, 4), b"CRD": (0, 1, 3, 5, 2, 4)}[call.get("mode", b"DCR")]
    return x.reshape(batch, channels, height, block, width, block).transpose(order).reshape(batch, -1, height, width)


def _pad(call: Call) -> Array:
    x: Array = call[0]
    mode, pads = call.get("mode", b"constant").decode(), call[1].reshape(2, -1).T
    widths = np.zeros((x.ndim, 2), int)
    widths[call.integers(3, "axes") or slice(None)] = pads
    crops, widths = np.maximum(-widths, 0), np.maximum(widths, 0)
    kept = x[tuple(slice(before, length - after) for (before, after), length in zip(crops, x.shape, strict=True))]
    if mode == "constant" and not (crops.sum(axis=1) > x.shape).any():
        return np.pad(kept, widths, constant_values=call[2].item())
    if mode not in ("reflect", "edge", "wrap") or (crops.any(axis=1) & widths.any(axis=1)).any():
        raise Unsupported  # whether an axis is cropped before or after it is padded is not specified
    return np.pad(kept, widths, mode)


def _resize(call: Call) -> Array:
    """In the mode "nearest", with each place computed exactly."""
    x: Array = call[0]
    nearest = NEAREST[call.get("nearest_mode", b"round_prefer_floor")]
    placing = call.get("coordinate_transformation_mode", b"half_pixel").decode()
    for axis, size, factor in resized_axes(call):
        places = sample_places(x.shape[axis], size, factor, placing)
        x = x.take(list(map(nearest, places)), axis, mode="clip")
    return x


COPIES: Mapping[str, Callable[[Call], Any]] = {
    "Identity": lambda call: call[0],
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Transpose": lambda call: call[0].transpose(call.get("perm")),
    "Squeeze": _squeeze,
    "Unsqueeze": lambda call: np.expand_dims(call[0], tuple(call.integers(1, "axes") or ())),
    "Slice": _slice,
    "Split": _split,
    "SplitToSequence": _split_to_sequence,
    "Concat": lambda call: np.concatenate(call.inputs, call.get("axis")),
    "Gather": lambda call: call[0].take(call[1], call.get("axis", 0)),
    "GatherElements": lambda call: call[0][_along_axis(call)],
    "GatherND": lambda call: call[0][_by_last_axis(call[1], call.get("batch_dims", 0))],
    "ScatterElements": _scatter,
    "ScatterND": _scatter,
    "Expand": lambda call: np.broadcast_to(call[0], np.broadcast_shapes(call[0].shape, tuple(call[1].tolist()))),
    "Tile": lambda call: np.tile(call[0], call[1].tolist()),
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
    "Pad": _pad,
    "Resize": _resize,
}


def carries(operator: str, position: int) -> bool:
    """Whether this input holds entries that are moved, as opposed to saying where they go."""
    fills = operator in ("Pad", "ScatterElements", "ScatterND")
    return position == 0 or operator == "Concat" or (position == 2 and fills)
