"""Intervals of the real line with exact ends, which may be open or infinite.

Balls cannot say that 1 + cos x is never below zero, or that exp x is always above it. These intervals can.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import total_ordering
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from flint import arb, ctx, fmpq

from verify.kernel.numbers import dyadic, rational
from verify.kernel.rejection import require

MAX_EXPONENT = 4096  # inexact ends stay within 2^±4096, or become infinite or zero
MAX_EXACT_BITS = 2**16  # a single number stays exact up to this length
MAX_DIMENSION = 2**24

ZERO, ONE = fmpq(0), fmpq(1)
_HUGE = fmpq(2) ** MAX_EXPONENT
_HUGE_BALL, _TINY_BALL = arb(_HUGE), arb(1 / _HUGE)  # exact, as they are powers of two


@total_ordering
@dataclass(frozen=True)
class Infinity:
    """An end of the line. It orders with rationals, and its product with zero is zero, as ends of intervals need."""

    sign: int

    def __lt__(self, other: Extended) -> bool:
        return self.sign < (other.sign if isinstance(other, Infinity) else 0)

    def __neg__(self) -> Infinity:
        return Infinity(-self.sign)

    def __add__(self, other: Extended) -> Infinity:
        return self

    def __mul__(self, other: Extended) -> Extended:
        return ZERO if other == 0 else self if other > 0 else -self

    __radd__ = __add__
    __rmul__ = __mul__

    def __str__(self) -> str:
        return "inf" if self.sign > 0 else "-inf"


INFINITY = Infinity(1)
Extended: TypeAlias = Any  # an fmpq or an Infinity
End: TypeAlias = tuple[Extended, bool]  # a value, and whether it may be attained


def lower_bound(ball: arb) -> Extended:
    """A short rational at or below the whole ball; minus infinity if there is none to be had."""
    if not ball.is_finite():
        return -INFINITY
    end = ball.lower()
    if abs(end) > _HUGE_BALL:
        return _HUGE if end > 0 else -INFINITY
    if abs(end) < _TINY_BALL:
        return ZERO if end >= 0 else -1 / _HUGE
    return dyadic(end)


def upper_bound(ball: arb) -> Extended:
    return -lower_bound(-ball)


def _round_down(value: Extended, closed: bool) -> End:
    if isinstance(value, Infinity):
        return value, False
    if value.height_bits() <= 4 * ctx.prec:
        return value, closed
    rounded = lower_bound(arb(value))
    return rounded, closed and rounded == value


class Interval(NamedTuple):
    """A non-empty interval. Arithmetic gives an interval that holds every value of the operation."""

    low: Extended
    high: Extended
    low_closed: bool = True
    high_closed: bool = True

    @staticmethod
    def point(value: fmpq) -> Interval:
        return Interval(value, value)

    @staticmethod
    def between(low: End, high: End) -> Interval:
        """The interval with these ends, rounded outwards if they have grown long."""
        if low[0] == high[0] and low[0].height_bits() <= MAX_EXACT_BITS:
            return Interval.point(low[0])
        start, start_closed = _round_down(*low)
        stop, stop_closed = _round_down(-high[0], high[1])
        return Interval(start, -stop, start_closed, stop_closed)

    @staticmethod
    def spanning(ends: Iterable[End]) -> Interval:
        """From the least to the greatest value; an end is closed if any candidate with its value is."""
        ends = list(ends)
        return Interval.between(min(ends, key=lambda end: (end[0], not end[1])), max(ends))

    @staticmethod
    def of_ball(ball: arb) -> Interval:
        return Interval.between((lower_bound(ball), True), (upper_bound(ball), True))

    @property
    def ends(self) -> tuple[End, End]:
        return (self.low, self.low_closed), (self.high, self.high_closed)

    @property
    def distinct_ends(self) -> tuple[End, ...]:
        low, high = self.ends
        return (low,) if low == high else (low, high)

    @property
    def is_point(self) -> bool:
        return bool(self.low == self.high)

    @property
    def is_bounded(self) -> bool:
        return not isinstance(self.low, Infinity) and not isinstance(self.high, Infinity)

    @property
    def is_compact(self) -> bool:
        return self.low_closed and self.high_closed

    @property
    def is_positive(self) -> bool:
        return bool(self.low > 0 or (self.low == 0 and not self.low_closed))

    @property
    def is_negative(self) -> bool:
        return (-self).is_positive

    def interior(self) -> Interval:
        require(not self.is_point, "a single point has no interior")
        return Interval(self.low, self.high, False, False)

    def closure(self) -> Interval:
        return Interval(self.low, self.high).intersection(LINE)

    def ball(self) -> arb:
        require(self.is_bounded, "an unbounded interval fits in no ball")
        return arb(self.low).union(arb(self.high))

    def __contains__(self, value: Extended) -> bool:
        return self.includes(Interval.point(value))

    def includes(self, other: Interval) -> bool:
        starts_first = (self.low, not self.low_closed) <= (other.low, not other.low_closed)
        return starts_first and (other.high, other.high_closed) <= (self.high, self.high_closed)

    def hull(self, other: Interval) -> Interval:
        """The least interval that holds both, with nothing rounded."""
        low, low_open = min((self.low, not self.low_closed), (other.low, not other.low_closed))
        high, high_closed = max(self.ends[1], other.ends[1])
        return Interval(low, high, not low_open, high_closed)

    def intersection(self, other: Interval) -> Interval:
        """Rejects if the intervals do not meet."""
        low, low_open = max((self.low, not self.low_closed), (other.low, not other.low_closed))
        high, high_closed = min(self.ends[1], other.ends[1])
        require(bool(low < high or (low == high and high_closed and not low_open)), "an interval is empty")
        return Interval(low, high, not low_open, high_closed)

    def split(self, *cuts: fmpq) -> list[Interval]:
        """The pieces between increasing interior points; each point belongs to both of its neighbours."""
        ends = [self.ends[0], *((cut, True) for cut in cuts), self.ends[1]]
        pieces = [Interval(a, b, left, right) for (a, left), (b, right) in pairwise(ends)]
        require(all(piece.low < piece.high for piece in pieces), "cuts must increase, inside the interval")
        return pieces

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low, self.high_closed, self.low_closed)

    def __add__(self, other: Interval) -> Interval:  # type: ignore[override]
        return Interval.between(
            (self.low + other.low, self.low_closed and other.low_closed),
            (self.high + other.high, self.high_closed and other.high_closed),
        )

    def __sub__(self, other: Interval) -> Interval:
        return self + -other

    def __mul__(self, other: Interval) -> Interval:  # type: ignore[override]
        return Interval.spanning(
            (a * b, (a_closed and b_closed) or (a_closed and a == 0) or (b_closed and b == 0))
            for a, a_closed in self.distinct_ends
            for b, b_closed in other.distinct_ends
        )

    def __truediv__(self, other: Interval) -> Interval:
        return self * other.reciprocal()

    def reciprocal(self) -> Interval:
        if self.is_negative:
            return -(-self).reciprocal()
        require(self.is_positive, "a divisor may be zero")
        low = ZERO if isinstance(self.high, Infinity) else 1 / self.high
        return Interval(low, INFINITY if self.low == 0 else 1 / self.low, self.high_closed, self.low_closed)

    def __abs__(self) -> Interval:
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        high, closed = max(self.ends[1], (-self.low, self.low_closed))
        return Interval(ZERO, high, True, closed)

    def maximum(self, other: Interval) -> Interval:
        low, low_open = max((self.low, not self.low_closed), (other.low, not other.low_closed))
        high, high_closed = max(self.ends[1], other.ends[1])
        return Interval(low, high, not low_open, high_closed)

    def minimum(self, other: Interval) -> Interval:
        return -(-self).maximum(-other)

    def __str__(self) -> str:
        return f"{'[' if self.low_closed else '('}{self.low},{self.high}{']' if self.high_closed else ')'}"


LINE = Interval(-INFINITY, INFINITY, False, False)
POSITIVE = Interval(ZERO, INFINITY, False, False)


def read_interval(text: Any) -> Interval:
    """The interval that "[-1,1/2]" or "(0,inf)" spells."""
    if isinstance(text, Interval):  # one rule's own interval, handed to another
        return text
    require(isinstance(text, str) and text[:1] in ("[", "(") and text[-1:] in ("]", ")"), "expected an interval")
    start, stop = text[1:-1].split(",")
    low = -INFINITY if text[0] + start == "(-inf" else rational(start)
    high = INFINITY if stop + text[-1] == "inf)" else rational(stop)
    return Interval(low, high, text[0] == "[", text[-1] == "]").intersection(LINE)


def read_box(domain: Any) -> list[Interval]:
    """A domain: one interval for each coordinate, none of them a single point."""
    require(isinstance(domain, list | tuple) and 1 <= len(domain) <= MAX_DIMENSION, "a domain is a list of intervals")
    distinct = {text: read_interval(text) for text in set(domain)}
    require(not any(side.is_point for side in distinct.values()), "a side of the domain is a single point")
    return [distinct[text] for text in domain]
