"""The dtype policy, and vector arithmetic that neither overflows nor cancels."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

DATA_PARAMETERS = ("x", "y", "u", "v")


def float_dtype(*data: ArrayLike) -> np.dtype[Any]:
    """The common dtype of the data; float64 for integers. Python numbers adapt to the arrays beside them."""
    dtype = np.result_type(*(item if isinstance(item, int | float) else np.asarray(item) for item in data))
    if dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, not {dtype}")
    return dtype if dtype.kind == "f" else np.dtype(np.float64)


def keeps_dtype(function: Callable[..., Array]) -> Callable[..., Array]:
    """Compute in float64 and round once, to the dtype of the points and tangents: parameters x, y, u and v.

    Weights and curvature never widen the result. A row outside the domain gives NaN, silently, in that row alone.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def rounded(*arguments: ArrayLike, **keywords: ArrayLike) -> Array:
        given = signature.bind(*arguments, **keywords).arguments
        dtype = float_dtype(*(value for name, value in given.items() if name in DATA_PARAMETERS))
        with np.errstate(all="ignore"):
            return np.array(function(**{name: np.asarray(value, np.float64) for name, value in given.items()}), dtype)

    return rounded


def require_shape(x: Array, shape: tuple[int, ...], name: str) -> None:
    if x.shape[-len(shape) :] != shape:
        raise ValueError(f"{name} has shape {shape} after any batch axes, not {x.shape}")


def dot(x: Array, y: Array) -> Array:
    """Inner products along the last axis, which is kept."""
    return np.asarray(np.add.reduce(x * y, axis=-1, keepdims=True))


def norm(x: Array) -> Array:
    """Euclidean norms along the last axis, which is kept. Scaling by a power of two keeps the squares in range."""
    _, exponent = np.frexp(np.maximum.reduce(np.abs(x), axis=-1, keepdims=True))
    unit = np.ldexp(x, -exponent)
    return np.asarray(np.ldexp(np.sqrt(dot(unit, unit)), exponent))


def polar(x: Array) -> tuple[Array, Array]:
    """Length and direction. The direction of zero is the first axis."""
    length = norm(x)
    return length, np.where(length == 0, np.arange(x.shape[-1]) == 0, x / length)


def perpendicular(v: Array, direction: Array) -> Array:
    """The part of v orthogonal to a unit vector. The second pass removes the rounding error of the first."""
    for _ in range(2):
        v = v - dot(v, direction) * direction
    return v


def polar_difference(x: Array, y: Array) -> tuple[Array, Array]:
    """‖y‖ − ‖x‖ and y/‖y‖ − x/‖x‖, both formed from y − x so that nearby vectors keep their digits."""
    (x_length, x_direction), (y_length, y_direction) = polar(x), polar(y)
    longer = np.maximum(x_length, y_length)
    growth = dot(y - x, (x + y) / (x_length + y_length))
    turn = (y - x - growth * np.where(x_length < y_length, x_direction, y_direction)) / longer
    return np.where(longer == 0, 0, growth), np.where(longer == 0, 0, turn)


def over_argument(function: Callable[[Array], Array], r: Array) -> Array:
    """f(r)/r, continued by 1 at r = 0, for an f with f(r) = r + O(r³)."""
    return np.where(np.abs(r) < 1e-9, 1.0, function(r) / r)


def exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded product and its rounding error, by Dekker's splitting into halves of 26 bits."""

    def halves(value: Array) -> tuple[Array, Array]:
        spread = value * (2.0**27 + 1)
        high = spread - (spread - value)
        return high, value - high

    (a_high, a_low), (b_high, b_low) = halves(a), halves(b)
    product = a * b
    return product, a_low * b_low - (((product - a_high * b_high) - a_low * b_high) - a_high * b_low)
