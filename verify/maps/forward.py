"""Layers in float64, on a batch of flat inputs. Nothing computed here is evidence."""

import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from verify.kernel.graph import Layer, Map
from verify.kernel.numbers import Tensor
from verify.maps.numeric import Floats, evaluate, to_float

_FLOATS: WeakKeyDictionary[Tensor, Floats] = WeakKeyDictionary()
_EXPONENTIALS: WeakKeyDictionary[Tensor, Floats] = WeakKeyDictionary()


def floats(tensor: Tensor) -> Floats:
    if tensor not in _FLOATS:
        if isinstance(tensor.content, bytes):
            entries = np.frombuffer(tensor.content, np.dtype(str(tensor.dtype)).newbyteorder("<"))
        else:
            entries = np.array([to_float(entry) for entry in tensor.content])
        _FLOATS[tensor] = entries.astype(np.float64, copy=False).reshape(tensor.shape)
    return _FLOATS[tensor]


def spread(layer: Layer, name: str) -> Floats:
    """A weight or bias with one entry for each output."""
    entries, size = floats(layer[name]), layer.size
    repeat = size // len(entries) if layer.op == "conv" else layer.fields.get("repeat", 1)
    return entries if len(entries) == size and repeat == 1 else entries[np.arange(size) // repeat % len(entries)]


def matrix(layer: Layer) -> Floats:
    """The matrix of an `affine`, `block_affine` or `exp_affine` layer."""
    if layer.op != "exp_affine":
        return floats(layer["weight"]).reshape(layer["weight"].shape[0], -1)
    if layer["generator"] not in _EXPONENTIALS:
        _EXPONENTIALS[layer["generator"]] = scipy.linalg.expm(floats(layer["generator"]))
    return _EXPONENTIALS[layer["generator"]]


def slide(layer: Layer, x: NDArray[Any], kernel: Sequence[int], padding: float) -> NDArray[Any]:
    """A view with the axes (batch, channel, place..., tap...)."""
    axes, pads = len(kernel), layer["pads"]
    widths = [(0, 0), (0, 0), *zip(pads[:axes], pads[axes:], strict=True)]
    padded = np.pad(x.reshape(len(x), *layer["shape"]), widths, constant_values=padding)
    extents = [dilation * (length - 1) + 1 for length, dilation in zip(kernel, layer["dilations"], strict=True)]
    view = sliding_window_view(padded, extents, axis=tuple(range(2, 2 + axes)))
    steps: Any = ..., *(slice(None, None, step) for step in (*layer["strides"], *layer["dilations"]))
    return view[steps]  # type: ignore[no-any-return]


def convolve(layer: Layer, x: Floats) -> Floats:
    """A convolution without its bias."""
    weight = floats(layer["weight"])
    filters, depth, *kernel = weight.shape
    view = slide(layer, x, kernel, 0)
    groups, area = view.shape[1] // depth, math.prod(kernel)
    columns = view.reshape(len(x), groups, depth, -1, area).swapaxes(3, 4).reshape(len(x), groups, depth * area, -1)
    return np.asarray(weight.reshape(groups, filters // groups, -1) @ columns).reshape(len(x), -1)


def _blocks(layer: Layer, blocks: Floats) -> Any:
    if layer.op in ("softmax", "log_softmax"):
        return getattr(scipy.special, layer.op)(blocks, axis=1)
    if layer.op == "layer_norm":
        blocks = blocks - blocks.mean(axis=1, keepdims=True)
    return blocks / np.sqrt(np.mean(blocks**2, axis=1, keepdims=True) + to_float(layer["epsilon"]))


def _spectral(layer: Layer, x: Floats) -> Floats:
    """S f(S⁻¹ X S⁻¹) S, for the square root S of the base. A matrix that is far from symmetric gives NaN."""
    base = floats(layer["base"])
    spectrum, basis = np.linalg.eigh(base)
    root, inverse_root = (basis * spectrum**power @ basis.T for power in (0.5, -0.5))
    matrices = x.reshape(-1, *base.shape)
    skew = np.abs(matrices - matrices.swapaxes(1, 2)).max(axis=(1, 2))
    usable = skew <= 1e-3 * np.abs(matrices).max(axis=(1, 2))
    inner = inverse_root @ matrices @ inverse_root
    usable &= np.isfinite(inner).all(axis=(1, 2))
    spectra, bases = np.linalg.eigh(np.where(usable[:, None, None], inner, 0))
    mapped = bases * evaluate(layer["expression"], [spectra])[:, None] @ bases.swapaxes(1, 2)
    return np.where(usable[:, None, None], root @ mapped @ root, np.nan)


def _chosen(index: Floats, options: Floats) -> Floats:
    is_option = (index >= 0) & (index < options.shape[1])
    picked = np.take_along_axis(options, np.where(is_option, index, 0).astype(int)[:, None], axis=1)[:, 0]
    return np.where(is_option, picked, np.nan)


def values(graph: Map, batch: Any) -> list[Floats]:
    """Every value of the graph, for inputs in rows."""
    found = [np.asarray(batch, dtype=np.float64).reshape(-1, graph.inputs)]
    with np.errstate(all="ignore"):
        for layer in graph.layers:
            found.append(apply(layer, [found[k] for k in layer.sources], len(found[0])))
    return found


def apply(layer: Layer, sources: Sequence[Floats], batch: int) -> Floats:
    """The outputs of a layer, in rows; NaN for an unknown one."""
    return np.asarray(_apply(layer, sources, batch)).reshape(batch, -1)


def _apply(layer: Layer, sources: Sequence[Floats], batch: int) -> Any:
    if layer.op == "constant":
        return np.tile(floats(layer["bias"]), batch)
    if "width" in layer.fields:
        return _blocks(layer, sources[0].reshape(-1, layer["width"]))
    x = sources[0]
    match layer.op:
        case "affine" | "block_affine" | "exp_affine":
            return x.reshape(-1, matrix(layer).shape[1]) @ matrix(layer).T + floats(layer["bias"])
        case "conv":
            return convolve(layer, x) + spread(layer, "bias")
        case "scale":
            return x * spread(layer, "weight") + spread(layer, "bias")
        case "add":
            return sum(sources)
        case "concat":
            return np.concatenate(sources, axis=1)
        case "select":
            return x[:, np.asarray(layer["indices"])]
        case "activation":
            return evaluate(layer["expression"], [x])
        case "prelu":
            return np.where(x >= 0, x, x * spread(layer, "weight"))
        case "standardize":
            return x / np.sqrt(spread(layer, "weight") + to_float(layer["epsilon"]))
        case "multiply":
            return x * sources[1]
        case "matmul":
            _, rows, inner, columns = layer["shape"]
            return x.reshape(-1, rows, inner) @ sources[1].reshape(-1, inner, columns)
        case "max_pool":
            return slide(layer, x, layer["kernel"], -np.inf).max(axis=tuple(range(-len(layer["kernel"]), 0)))
        case "formula":
            return np.stack([evaluate(item, list(x.T)) for item in layer["expressions"]], axis=1)
        case "step":
            return np.heaviside(x, 0)
        case "floor":
            return np.floor(x)
        case "choose":
            return _chosen(np.rint(x), sources[1].reshape(batch, -1, layer.size))
        case "guard":
            return np.where((np.abs(sources[1]) < 0.5).all(axis=1, keepdims=True), x, np.nan)
        case "spectral":
            return _spectral(layer, x)
        case "radial":
            norm = np.linalg.norm(x, axis=1, keepdims=True)
            return np.where(norm > 0, evaluate(layer["expression"], [norm]) / norm, 0) * x
    return np.full((batch, layer.size), np.nan)
