"""Floating-point formats. A number of any format is held as the float64 that equals it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verify.errors import InputError
from verify.names import shortened
from verify.tape.formats import FORMATS, with_bits

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Dtype:
    """`tiny` is the smallest normal number. `smallest` is the smallest norm tried: its square is still normal."""

    name: str
    bits: int
    tiny: float
    largest: float
    smallest: float

    @property
    def eps(self) -> float:
        return 2.0 ** (1 - self.bits)

    @property
    def digits(self) -> float:
        return self.bits * math.log10(2)

    def round(self, values: ArrayLike) -> Array:
        """To the nearest number of the format. Subnormal numbers become 0, as some hardware makes them."""
        array = np.asarray(values, dtype=np.float64)
        array = with_bits(array, self.bits) if self.bits < 53 else array
        return np.where(np.abs(array) < self.tiny, 0.0, array)

    def ulp(self, values: ArrayLike) -> Array:
        """The spacing of the format at each value. At 0 it is a length far below any that is tried."""
        mantissa, exponent = np.frexp(values)
        return np.where(mantissa == 0, self.smallest / 1024, np.ldexp(self.eps, exponent - 1))


SMALLEST = {"float64": 1e-40, "float32": 1e-15, "float16": 2.0**-7, "bfloat16": 1e-15}
DTYPES = {name: Dtype(name, *form, SMALLEST[name]) for name, form in FORMATS.items()}
ALIASES = {"double": "float64", "single": "float32", "half": "float16"}


def find_dtype(name: object) -> Dtype:
    """By its name, or as a framework spells it: `torch.float32`, `np.float32`, `fp32`, `bf16`."""
    text = str(getattr(name, "__name__", name)).strip().lower().rpartition(".")[2]
    for dtype in DTYPES.values():
        if ALIASES.get(text, text) in (dtype.name, dtype.name.replace("float", "f"), dtype.name.replace("float", "fp")):
            return dtype
    raise InputError(f"unknown dtype {shortened(str(name), 60)!r}: choose from {', '.join(DTYPES)}")
