"""Raising the precision until the digits asked for are certain."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from verify.oracle.arithmetic import MAY_CHOOSE, ZERO_BITS, OutsideDomain

BITS_PER_DIGIT = math.log2(10)
GUARD_BITS = 24
MAX_EXTRA_BITS = 8192


class Unresolved(ArithmeticError):
    """No precision within the limit gave the digits: the input is on the edge of the domain, or all but."""


def balls(value: Any) -> Any:
    """Nested numbers as nested balls: floats and integers exactly, fractions to the current precision."""
    if type(value) is float:
        return arb(value)
    if isinstance(value, (list, tuple)):
        if value and type(value[0]) is float:
            try:
                return list(map(arb, value))
            except TypeError:  # not floats throughout
                pass
        return [balls(entry) for entry in value]
    if isinstance(value, Fraction):
        return arb(fmpq(value.numerator, value.denominator))
    return arb(value)


def flatten(value: Any) -> list[arb]:
    """The balls of a scalar, vector or matrix, in row-major order."""
    if isinstance(value, arb):
        return [value]
    if set(map(type, value)) == {arb}:
        return list(value)
    return [ball for entry in value for ball in flatten(entry)]


def evaluate(
    function: Callable[..., object],
    arguments: Sequence[object],
    digits: int = 30,
    entrywise: bool = False,
    precision: int | None = None,
) -> Any:
    """`function` at exact `arguments`, as balls of radius at most 10^-digits times the largest entry.

    With `entrywise`, each radius is compared with its own entry. Ball arithmetic cannot prove that a number is zero,
    so a ball around zero is returned once its radius is under 2^-1200. `precision` is the first one tried, in bits.
    """
    bits = math.ceil(digits * BITS_PER_DIGIT) + 1
    working = precision or 64 * math.ceil((bits + GUARD_BITS) / 64)
    limit = 2 * working + MAX_EXTRA_BITS
    outer, choosing = ctx.prec, MAY_CHOOSE.set(True)
    try:
        while working <= limit:
            ctx.prec = working
            result = function(*map(balls, arguments))
            if _certain(flatten(result), bits, entrywise):
                return result
            if not all(ball.is_finite() for ball in flatten(balls(arguments))):
                raise OutsideDomain("an argument is NaN or infinite")
            working *= 2
    finally:
        ctx.prec = outer
        MAY_CHOOSE.reset(choosing)
    raise Unresolved(f"{working // 2} bits do not give {digits} digits: the input is at or too near a singular point")


def _certain(entries: list[arb], bits: int, entrywise: bool) -> bool:
    if not all(map(arb.is_finite, entries)):
        return False
    if min(map(arb.rel_accuracy_bits, entries), default=bits) >= bits:
        return True
    tolerance = arb(0) if entrywise else max(map(arb.abs_lower, entries)) * arb(2) ** -bits
    negligible = arb(2) ** -ZERO_BITS if ctx.prec >= ZERO_BITS else arb(0)
    return all(
        entry.rel_accuracy_bits() >= bits
        or entry.rad() <= tolerance
        or (entry.contains(0) and entry.rad() < negligible)
        for entry in entries
    )
