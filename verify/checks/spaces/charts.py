"""Coordinates on each space: a chart of all of it where one exists, and parts of it that a box covers.

The kernel trusts none of these. Each comes with its proofs, like any other map.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq

from verify.checks.spaces.common import formula, names
from verify.kernel.expressions import Expression, negate, subtract
from verify.kernel.intervals import LINE, POSITIVE, Interval
from verify.kernel.spaces.sets import Space, rotation, squared_norm
from verify.maps.graph import Graph

MAX_CHART = 16  # coordinates; the searches about formulas do not reach further
MAX_PART = 256


class Chart(NamedTuple):
    """A map from a box into a space. `words` name it in a sentence."""

    map: Graph
    source: Space
    words: str


def _chart(outputs: list[Expression], sides: list[Interval], words: str) -> Chart:
    return Chart(formula(len(sides), outputs), Space.box(sides, len(sides)), words)


def _upper(side: int) -> dict[tuple[int, int], Expression]:
    pairs = [(i, j) for i in range(side) for j in range(i, side)]
    return dict(zip(pairs, names(len(pairs)), strict=True))


def _symmetric(side: int) -> list[Expression]:
    return [_upper(side)[min(i, j), max(i, j)] for i in range(side) for j in range(side)]


def global_chart(space: Space) -> Chart | None:
    """A homeomorphism of a box onto the space."""
    count, x = space.dimension, names(min(space.dimension, MAX_CHART))
    if count > MAX_CHART:
        return None
    if space.kind == "ball":
        length = "^", ("+", "1", squared_norm(x)), "1/2"
        return _chart([("/", ("*", space.radius, entry), length) for entry in x], [LINE] * count, "x/√(1 + |x|²)")
    if space.kind == "simplex":
        return _chart([("/", entry, ("+", "1", *x)) for entry in (*x, "1")], [POSITIVE] * count, "(x, 1)/(1 + Σx)")
    if space.kind == "hyperboloid":
        return _chart([("^", squared_norm([space.radius, *x]), "1/2"), *x], [LINE] * count, "the coordinates of space")
    if space.kind == "sym":
        return _chart(_symmetric(space.shape[0]), [LINE] * count, "the upper triangle")
    if space.kind == "spd" and space.shape[0] <= 3:
        side, entries = space.shape[0], _upper(space.shape[0])
        unit = {pair: "1" if pair[0] == pair[1] else name for pair, name in entries.items()}
        products: list[Expression] = [
            ("+", *(("*", entries[k, k], unit[k, i], unit[k, j]) for k in range(min(i, j) + 1)))
            for i in range(side)
            for j in range(side)
        ]
        return _chart(products, [POSITIVE if i == j else LINE for i, j in entries], "the factors of L D Lᵀ")
    return None


def _open(low: fmpq, high: fmpq) -> Interval:
    return Interval(low, high, False, False)


def parts(space: Space) -> Iterator[Chart]:
    """Injections of boxes into the space, the plainest first."""
    if space.size > MAX_PART:
        return
    count, x = space.dimension, names(space.dimension)
    if space.kind == "ball":
        half = space.enclosing_box()[0].high * fmpq(int(1000 / np.sqrt(count) - 1e-9), 1000)
        half = fmpq(int((half * 2**12).floor()), 2**12) if half > fmpq(1, 16) else half
        yield _chart(x, [_open(-half, half)] * count, "a cube inside the ball")
    if space.kind == "nonzero":
        for axis in range(min(count, 2)):
            for half_line in (POSITIVE, -POSITIVE):
                yield _chart(x, [half_line if k == axis else LINE for k in range(count)], "a half-space")
    if space.kind == "simplex":
        corner = [_open(fmpq(0), fmpq(1, count))] * count
        yield _chart([*x, ("+", "1", *map(negate, x))], corner, "all its coordinates but the last")
    if space.kind in ("spd", "fullrank"):
        near, diagonal = _open(-fmpq(1, 2 * space.size), fmpq(1, 2 * space.size)), _open(fmpq(7, 8), fmpq(9, 8))
        places = list(_upper(space.shape[0]) if space.kind == "spd" else np.ndindex(*space.shape))
        entries = _symmetric(space.shape[0]) if space.kind == "spd" else x
        yield _chart(entries, [diagonal if i == j else near for i, j in places], "a box around the identity")
    below = "+", "1", squared_norm(x)
    for pole in ("1", "-1") if space.kind == "sphere" else ():
        above = [*(("*", "2", entry) for entry in x), ("*", pole, subtract("1", squared_norm(x)))]
        yield _chart([("/", entry, below) for entry in above], [LINE] * count, "a stereographic chart")
    if (space.kind, space.shape) in (("so", (3, 3)), ("so", (2, 2)), ("stiefel", (3, 2))):
        matrix = rotation(["1", *["0"] * (3 - count), *x])
        entries = [("/", matrix[3 * i + j], below) for i, j in np.ndindex(*space.shape)]
        yield _chart(entries, [LINE] * count, "the Cayley chart")
    if whole := global_chart(space):
        yield whole._replace(words=f"the chart by {whole.words}")
