"""What a module computes from its weights alone, in exact rationals.

Rounded to floats, 1/s is not the reciprocal of s, nor the computed inverse of a matrix its inverse. No flow would then
be undone by its own inverse.
"""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.maps.models import matrices
from verify.maps.models.builder import Unsupported
from verify.tape.data import MOVES, Node, Value, moved

Exact: TypeAlias = NDArray[np.object_]

MAX_ENTRIES = 2**12
NOTE = "Constants are computed from its weights exactly, but for roots and transcendental functions, which are rounded."


def _exp(x: Exact) -> Exact:
    """Rounded so that exp(s) exp(−s) is 1."""
    sizes = matrices.fractions(np.exp(np.abs(x.astype(float))))
    return np.asarray(np.where(x < 0, 1 / sizes, sizes), object)


def _power(x: Exact, exponent: Exact) -> Exact:
    if exponent.shape or exponent.item() not in range(-4, 5):
        raise Unsupported
    return np.asarray(x ** int(exponent.item()), object)


# Each operator's function, and the names of the arguments that it takes.
FUNCTIONS: Mapping[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    **dict.fromkeys(("clone", "_to_copy"), (operator.pos, ("self",))),
    "neg": (operator.neg, ("self",)),
    "exp": (_exp, ("self",)),
    "reciprocal": (lambda x: 1 / x, ("self",)),
    "add": (lambda x, y, alpha: x + alpha * y, ("self", "other", "alpha")),
    "sub": (lambda x, y, alpha: x - alpha * y, ("self", "other", "alpha")),
    "rsub": (lambda x, y, alpha: y - alpha * x, ("self", "other", "alpha")),
    "mul": (operator.mul, ("self", "other")),
    "div": (operator.truediv, ("self", "other")),
    "pow": (_power, ("self", "exponent")),
    "mm": (matrices.product, ("self", "mat2")),
    "linalg_inv_ex": (matrices.inverse, ("A",)),
}


class ExactConstants:
    """`makers` has the node that made each value. What has no rule here, or is large, stays as it was computed."""

    def __init__(self, makers: Mapping[Value, Node]) -> None:
        self.makers = makers
        self.known: dict[Value, Exact] = {}

    def refined(self, value: Value) -> Exact | None:
        """The exact value, if floats have rounded it."""
        if not self.is_small(value):
            return None
        exact = self.exact(value)
        return None if (exact == value.array).all() else exact

    @staticmethod
    def is_small(value: Value) -> bool:
        return bool(value.is_float and value.array.size <= MAX_ENTRIES and np.isfinite(value.array).all())

    def exact(self, value: Value) -> Exact:
        if value not in self.known:
            try:
                self.known[value] = np.asarray(self.computed(value), object).reshape(value.shape)
            except (Unsupported, ArithmeticError):
                self.known[value] = matrices.fractions(value.array)
        return self.known[value]

    def computed(self, value: Value) -> Any:
        node = self.makers.get(value)
        if node is None or value is not node.outputs[0] or not all(map(self.is_small, node.inputs)):
            raise Unsupported
        if node.operator in MOVES:
            return moved(node, [self.exact(item) for item in node.inputs])
        name, given = node.functional.removeprefix("aten::"), node.arguments
        if name == "sum":
            return self.exact(given["self"]).sum(tuple(given["dim"]) if given.get("dim") else None)
        if name not in FUNCTIONS or given.get("rounding_mode") or value.dtype not in ("float32", "float64"):
            raise Unsupported
        function, names = FUNCTIONS[name]
        return function(*(self.argument(given[key], value.dtype) for key in names))

    def argument(self, item: Value | float, dtype: str) -> Exact:
        return self.exact(item) if isinstance(item, Value) else np.array(Fraction(float(np.dtype(dtype).type(item))))
