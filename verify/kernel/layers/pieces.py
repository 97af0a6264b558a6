"""Activations that are piecewise linear, as their exact knots and pieces."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from verify.kernel.core import Context
from verify.kernel.expressions import Expression, bottom_up, operator_of, subexpressions
from verify.kernel.graph import Layer
from verify.kernel.intervals import ONE, ZERO
from verify.kernel.numbers import rational
from verify.kernel.rejection import require

MAX_PIECES = 32
MAX_BITS = 8192

Line = tuple[fmpq, fmpq]  # slope and intercept


class Pieces(NamedTuple):
    """A continuous function that follows `lines[k]` between `knots[k - 1]` and `knots[k]`."""

    knots: list[fmpq]
    lines: list[Line]

    def at(self, x: fmpq) -> Line:
        return self.lines[bisect_left(self.knots, x)]


def _samples(knots: Sequence[fmpq]) -> list[fmpq]:
    """A point inside each piece."""
    return [knots[0] - 1, *((a + b) / 2 for a, b in pairwise(knots)), knots[-1] + 1] if knots else [ZERO]


def _line(name: str, left: Line, right: Line, x: fmpq) -> Line:
    (a, b), (c, d) = left, right
    if name in ("min", "max"):
        return left if bool(a * x + b >= c * x + d) == (name == "max") else right
    if name == "+":
        return a + c, b + d
    require(a * c == 0 if name == "*" else name == "/" and c == 0, "the activation is not piecewise linear")
    return (a * d + b * c, b * d) if name == "*" else (a / d, b / d)


def _combine(name: str, left: Pieces, right: Pieces) -> Pieces:
    require(name != "/" or all(line[1] != 0 for line in right.lines), "a divisor is zero")
    crossings = {(d - b) / (a - c) for a, b in left.lines for c, d in right.lines if a != c and name in ("min", "max")}
    knots = sorted({*left.knots, *right.knots, *crossings})
    lines = [_line(name, left.at(x), right.at(x), x) for x in _samples(knots)]
    kept = [k for k in range(len(knots)) if lines[k] != lines[k + 1]]
    longest = max(number.height_bits() for line in lines for number in line)
    require(len(kept) < MAX_PIECES and longest <= MAX_BITS, "the activation has too many pieces, or too long ones")
    return Pieces([knots[k] for k in kept], [lines[0], *(lines[k + 1] for k in kept)])


def pieces(expression: Expression) -> Pieces:
    """Rejects unless the expression in x1 is built from rational constants, sums, multiples and kinks."""

    def leaf(text: str) -> Pieces:
        return Pieces([], [(ONE, ZERO) if text == "x1" else (ZERO, rational(text))])

    def node(part: Expression, arguments: list[Pieces]) -> Pieces:
        if part[0] == "abs":
            return _combine("max", arguments[0], _combine("*", leaf("-1"), arguments[0]))
        require(part[0] in ("+", "*", "/", "min", "max"), "the activation is not piecewise linear")
        return reduce(lambda left, right: _combine(operator_of(part), left, right), arguments)

    return bottom_up(expression, leaf, node)


def paid_pieces(layer: Layer, context: Context) -> Pieces:
    """Those of an `activation` layer. Each node of its expression may cost as much as the square of `MAX_PIECES`."""
    nodes = (part for part in subexpressions(layer["expression"]) if not isinstance(part, str))
    context.spend(MAX_PIECES**2 * sum(map(len, nodes)))
    return pieces(layer["expression"])


def unit_pieces(layer: Layer, index: int, context: Context) -> Pieces:
    """The pieces of one coordinate of an `activation` or `prelu` layer."""
    if layer.op == "prelu":
        return Pieces([ZERO], [(layer.entry("weight", index), ZERO), (ONE, ZERO)])
    return paid_pieces(layer, context)
