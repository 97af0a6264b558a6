"""Floating-point formats. A number of any format is held as the float64 that equals it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Format(NamedTuple):
    """`tiny` is the smallest normal number."""

    bits: int
    tiny: float
    largest: float

    @property
    def eps(self) -> float:
        return 2.0 ** (1 - self.bits)


FORMATS = {
    "float64": Format(53, 2.0**-1022, 1.7976931348623157e308),
    "float32": Format(24, 2.0**-126, 3.4028234663852886e38),
    "float16": Format(11, 2.0**-14, 65504.0),
    "bfloat16": Format(8, 2.0**-126, 3.3895313892515355e38),
}


def with_bits(array: Floats, bits: int) -> Floats:
    """Each entry's nearest number with so many significant bits."""
    mantissa, exponent = np.frexp(array)
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**bits), exponent - bits))


def rounded(array: Floats, dtype: str) -> Floats:
    """With overflow, and with gradual underflow."""
    bits, tiny, largest = FORMATS.get(dtype, FORMATS["float64"])
    if bits == 53:
        return array
    least = tiny * 2.0 ** (1 - bits)
    with np.errstate(all="ignore"):
        nearest = np.where(np.abs(array) < tiny, np.rint(array / least) * least, with_bits(array, bits))
        return np.where(np.abs(nearest) > largest, nearest * np.inf, nearest)


def jiggled(array: NDArray[np.floating], dtype: str, pattern: int, once_single: bool = False) -> Floats:
    """Each entry that looks rounded, as π or a weight does and 1000 or 0.5 does not, moved by an ulp up or down.

    The direction follows from the entry's size and the pattern, so equal numbers stay equal. With `once_single`, an
    array that float32 holds exactly moves by an ulp of that, in which it was presumably made.
    """
    array, form = array.astype(np.float64), FORMATS.get(dtype, FORMATS["float64"])
    if once_single and dtype == "float64" and (rounded(array, "float32") == array).all():
        form = FORMATS["float32"]
    mixed = np.abs(array).reshape(-1).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    signs = ((mixed >> np.uint64(63 - pattern)) & np.uint64(1)).reshape(array.shape) * 2.0 - 1
    is_long = (with_bits(array, min(12, form.bits // 2)) != array) & (np.rint(array) != array)
    with np.errstate(over="ignore"):
        return np.asarray(array * (1 + form.eps * signs * is_long))
