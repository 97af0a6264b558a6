"""Comparisons, truth values, rounding and look-ups, as the layers `step`, `floor` and `choose`.

A truth value is 0 or 1. A whole number is compared at the halves between its values, where rounding cannot matter.
"""

from fractions import Fraction

import numpy as np

from verify.maps.models.builder import Builder, Operand, Signal, Wires, require_size
from verify.maps.models.pointwise import X, apply, broadcast, combine, scale

HALF = Fraction(1, 2)


def step(builder: Builder, x: Signal) -> Signal:
    """Whether x > 0."""
    return builder.layer("step", [x], x.shape)


def floor(builder: Builder, x: Signal) -> Signal:
    return builder.layer("floor", [x], x.shape)


def negation(builder: Builder, truth: Signal) -> Signal:
    return scale(builder, truth, -1, 1)


def both(builder: Builder, a: Operand, b: Operand) -> Signal:
    return combine(builder, "*", a, b)


def either(builder: Builder, a: Operand, b: Operand) -> Signal:
    return step(builder, scale(builder, combine(builder, "+", a, b), bias=-HALF))


def compare(builder: Builder, relation: str, a: Operand, b: Operand, are_whole: bool = False) -> Signal:
    """One of gt, ge, lt, le, eq and ne, where at least one operand is a signal."""
    opposites = {"le": "gt", "ge": "lt", "eq": "ne"}
    if relation in opposites:
        return negation(builder, compare(builder, opposites[relation], a, b, are_whole))
    margin = combine(builder, "-", *((b, a) if relation == "lt" else (a, b)))
    margin = apply(builder, ("abs", X), margin) if relation == "ne" else margin
    return step(builder, scale(builder, margin, bias=-HALF) if are_whole else margin)


def sign(builder: Builder, x: Signal) -> Signal:
    return combine(builder, "-", step(builder, x), step(builder, scale(builder, x, -1)))


def ceiling(builder: Builder, x: Signal) -> Signal:
    return scale(builder, floor(builder, scale(builder, x, -1)), -1)


def truncated(builder: Builder, x: Signal) -> Signal:
    return choose(builder, step(builder, x), [ceiling(builder, x), floor(builder, x)])


def rounded(builder: Builder, x: Signal) -> Signal:
    """To the nearest whole number, and from a tie to the even one."""
    up, down = floor(builder, scale(builder, x, bias=HALF)), ceiling(builder, scale(builder, x, bias=-HALF))
    return choose(builder, remainder(builder, up, 2, are_whole=True), [up, down])


def quotient(builder: Builder, a: Signal, b: Operand, are_whole: bool = False) -> Signal:
    """⌊a/b⌋."""
    if are_whole and not isinstance(b, Signal):
        a = scale(builder, a, bias=np.sign(b) * 0.5)
    return floor(builder, combine(builder, "/", a, b))


def remainder(builder: Builder, a: Signal, b: Operand, are_whole: bool = False) -> Signal:
    return combine(builder, "-", a, combine(builder, "*", quotient(builder, a, b, are_whole), b))


def choose(builder: Builder, index: Signal, options: list[Operand]) -> Signal:
    """Entry by entry, the option that the index names. The others need have no value."""
    index = broadcast(index, *options)
    require_size([len(options), *index.shape])
    table: Wires = np.stack([np.broadcast_to(builder.wires(item), index.shape) for item in options])
    return builder.layer("choose", [index, Signal(table)], index.shape)
