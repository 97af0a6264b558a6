"""Clamps that an adapter declares, and the value that they predict."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from verify.audit.dtypes import DTYPES, Array, Dtype
from verify.audit.kinds import Kind, curvature, norm
from verify.audit.operations import Operation, matching
from verify.audit.samples import Sample
from verify.audit.truth import Truth
from verify.errors import InputError

QUANTITIES = ("radius", "eigenvalue", "value", "gap")
KEYS = {"ops", "dtype", "inputs", "result", "min", "max"}
EXAMPLE = '{"ops": "poincare.*", "dtype": "float32", "result": "radius", "max": 0.996}'


@dataclass(frozen=True)
class Clamp:
    """Holds a quantity of the inputs, or of the result, within [low, high].

    For a point x of the ball, the radius is √c‖x‖, and the gap to the boundary is 1/√c − ‖x‖.
    """

    ops: tuple[str, ...]
    dtypes: tuple[str, ...]
    on_inputs: bool
    quantity: str
    low: float
    high: float

    def covers(self, operation: Operation, dtype: Dtype) -> bool:
        return operation.name in self.ops and dtype.name in self.dtypes

    def apply(self, kind: Kind, array: Array, c: float) -> Array:
        if self.quantity == "radius" and kind.clamped == "radius" and c > 0:
            radius = c**0.5 * norm(array)
            return array * (min(max(radius, self.low), self.high) / radius) if radius else array
        if self.quantity == "gap" and kind.clamped == "radius" and c > 0:
            length = min(max(norm(array), c**-0.5 - self.high), c**-0.5 - self.low)
            return array * (length / norm(array)) if array.any() else array
        if self.quantity == "eigenvalue" and kind.clamped == "eigenvalue":
            values, basis = np.linalg.eigh(array)
            clipped = np.clip(values, self.low, self.high)
            return array if (clipped == values).all() else (basis * clipped) @ basis.T
        return np.asarray(np.clip(array, self.low, self.high)) if self.quantity == "value" else array


def _words(entry: dict[str, Any], key: str) -> list[str]:
    words = entry.get(key, "*")
    words = words if isinstance(words, list | tuple) else [words]
    if not all(isinstance(word, str) for word in words):
        raise InputError(f'"{key}" is a glob or a list of globs')
    return list(words)


def _read_clamp(entry: Any) -> Clamp:
    if not isinstance(entry, dict) or not entry.keys() <= KEYS:
        raise InputError(f"it must be a dict with keys among {', '.join(sorted(KEYS))}")
    places = [key for key in ("inputs", "result") if key in entry]
    if len(places) != 1 or entry[places[0]] not in QUANTITIES:
        raise InputError(f'it needs either "inputs" or "result", set to one of {", ".join(QUANTITIES)}')
    limits = entry.get("min", -np.inf), entry.get("max", np.inf)
    if not entry.keys() & {"min", "max"} or not all(isinstance(x, int | float) for x in limits) or not np.less(*limits):
        raise InputError('it needs a number "min" or "max", or both in that order')
    dtypes = tuple(name for name in DTYPES if any(fnmatchcase(name, glob) for glob in _words(entry, "dtype")))
    if not dtypes:
        raise InputError(f'"dtype" matches none of {", ".join(DTYPES)}')
    return Clamp(tuple(matching(_words(entry, "ops"))), dtypes, places == ["inputs"], entry[places[0]], *limits)


def read_clamps(declared: Any) -> tuple[Clamp, ...]:
    if not isinstance(declared, list | tuple):
        raise InputError(f"CLAMPS is a list of entries such as {EXAMPLE}")
    clamps = []
    for index, entry in enumerate(declared):
        try:
            clamps.append(_read_clamp(entry))
        except InputError as error:
            raise InputError(f"CLAMPS[{index}]: {error}. An entry looks like {EXAMPLE}") from None
    return tuple(clamps)


def clamped_value(clamps: list[Clamp], truth: Truth, sample: Sample) -> Array | None:
    """What an exact implementation with these clamps returns, flat. None if they change nothing here."""
    operation, arguments = truth.operation, list(sample.arguments)
    c = curvature(operation.signature, sample.arguments)
    for clamp in clamps:
        for index in operation.batched if clamp.on_inputs else ():
            arguments[index] = clamp.apply(operation.signature[index].kind, arguments[index], c)
    right, value = truth.value(sample), truth.value(Sample(tuple(arguments)))
    if right is None or value is None:
        return None
    for clamp in clamps:
        if not clamp.on_inputs:
            value = clamp.apply(operation.result, operation.shaped(value, sample.arguments), c).ravel()
    return None if np.array_equal(value, right) else value
