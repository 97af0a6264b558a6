"""Expressions in floating point, for searches and plots. Nothing computed here is evidence."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import scipy
from flint import arb
from numpy.typing import NDArray

from verify.kernel import rational
from verify.kernel.expressions import DEFINITIONS, Expression, bottom_up, is_variable, operator_of
from verify.kernel.intervals import Extended, Infinity

Floats = NDArray[np.float64]

PRIMITIVES: Mapping[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "*": lambda *factors: reduce(np.multiply, factors),
    "/": np.divide,
    "^": np.power,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "erf": lambda x: scipy.special.erf(x),
    "sigmoid": lambda x: scipy.special.expit(x),
    "softplus": lambda x: np.logaddexp(0, x),
    "sinc": lambda x: np.sinc(x / np.pi),
}


def to_float(number: Extended) -> float:
    """A rational or an end of an interval as a float; infinite if it is too large."""
    if isinstance(number, Infinity):
        return number.sign * np.inf
    try:
        return int(number.p) / int(number.q)
    except OverflowError:
        return float(arb(number))


@lru_cache(maxsize=4096)  # a Newton search reads the same few thousands of times
def constant(text: str) -> float:
    """The value of a leaf that is no variable."""
    return np.pi if text == "pi" else to_float(rational(text))


def evaluate(expression: Expression, columns: Sequence[Any] | Floats) -> Floats:
    """The values at x1 = columns[0], x2 = columns[1], ...; NaN or infinite where the expression is undefined."""

    def leaf(text: str) -> Any:
        return columns[int(text[1:]) - 1] if is_variable(text) else constant(text)

    def node(part: Expression, values: list[Any]) -> Any:
        if part[0] in PRIMITIVES:
            return PRIMITIVES[operator_of(part)](*values)
        return evaluate(DEFINITIONS[operator_of(part)](*(f"x{k + 1}" for k in range(len(values)))), values)

    with np.errstate(all="ignore"):
        values = bottom_up(expression, leaf, node)
    shapes = {np.shape(column) for column in columns}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    return np.zeros(shape) + np.asarray(values, dtype=np.float64)
