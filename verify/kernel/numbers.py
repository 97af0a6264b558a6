"""Exact numbers and tensors as certificates spell them."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from flint import arb, fmpq, fmpq_mat, fmpz

from verify.kernel.rejection import Rejected, require

MAX_DIGITS = 200_000
MAX_ENTRIES = 2**27
RATIONAL = re.compile("(-?[0-9]+)(?:/([0-9]+))?")
STRUCT_CODES = {"float32": "f", "float64": "d", "int32": "i", "int64": "q"}


def rational(text: Any) -> fmpq:
    """The number that "7" or "-3/4" spells."""
    if isinstance(text, fmpq):  # one rule's own number, handed to another
        return text
    require(isinstance(text, str) and len(text) <= MAX_DIGITS, f"a number is a string of up to {MAX_DIGITS} digits")
    parts = RATIONAL.fullmatch(text)
    if parts is None:
        raise Rejected(f"{text[:40]!r} is not an exact number")
    numerator, denominator = fmpz(parts[1]), fmpz(parts[2] or 1)
    require(denominator != 0, "a denominator is zero")
    return fmpq(numerator, denominator)


def integer(value: object, low: int, high: int) -> int:
    """A JSON integer from `low` to `high`, both included."""
    if type(value) is int and low <= value <= high:
        return value
    raise Rejected(f"expected an integer from {low} to {high}")


def dyadic(point: arb) -> fmpq:
    """The value of a finite ball of radius zero, such as `ball.upper()`."""
    mantissa, exponent = point.man_exp()
    require(abs(exponent) <= 2**20, "a number is too large or too small to hold exactly")
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


@dataclass(frozen=True, eq=False)
class Tensor:
    """An array of exact numbers in row-major order: listed, or little-endian bytes of type `dtype`."""

    shape: tuple[int, ...]
    content: list[fmpq] | bytes
    dtype: str | None = None

    @cached_property
    def machine_values(self) -> tuple[Any, ...]:
        """The entries of a binary tensor as Python floats or integers, all finite."""
        assert isinstance(self.content, bytes)
        values = struct.unpack(f"<{math.prod(self.shape)}{STRUCT_CODES[str(self.dtype)]}", self.content)
        require(all(map(math.isfinite, values)), "a tensor holds NaN or infinity")
        return values

    @cached_property
    def values(self) -> list[fmpq]:
        if isinstance(self.content, list):
            return self.content
        return [fmpq(*value.as_integer_ratio()) for value in self.machine_values]

    def matrix(self) -> fmpq_mat:
        require(len(self.shape) == 2, "expected a matrix")
        return fmpq_mat(self.shape[0], self.shape[1], self.values)


def read_tensor(data: Any, sidecar: Callable[[str], bytes]) -> Tensor:
    """`{"shape", "values"}`, or `{"shape", "dtype", "sha256"}` for a sidecar, which must match its hash."""
    require(isinstance(data["shape"], list) and len(data["shape"]) <= 8, "a shape is a list of up to 8 lengths")
    shape = tuple(integer(length, 1, MAX_ENTRIES) for length in data["shape"])
    size = math.prod(shape)
    require(size <= MAX_ENTRIES, f"a tensor has more than {MAX_ENTRIES} entries")
    if data.keys() == {"shape", "values"}:
        require(isinstance(data["values"], list) and len(data["values"]) == size, "a tensor does not fill its shape")
        return Tensor(shape, [rational(text) for text in data["values"]])
    require(data.keys() == {"shape", "dtype", "sha256"}, "a tensor has unknown fields")
    require(re.fullmatch("[0-9a-f]{64}", data["sha256"]) is not None, "a sidecar is named by its SHA-256")
    content = sidecar(data["sha256"])
    require(sha256(content).hexdigest() == data["sha256"], "a sidecar file does not match its hash")
    require(len(content) == size * struct.calcsize("<" + STRUCT_CODES[data["dtype"]]), "a sidecar has the wrong size")
    return Tensor(shape, content, data["dtype"])
