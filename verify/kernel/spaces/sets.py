"""Spaces: the subsets of R^n that a statement may have for its domain or its targets.

A space is written as a box, or as `{"kind", "shape"}` with a `radius` for a ball or a hyperboloid. Matrices are
flattened row by row. Each named space is a manifold without boundary.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, combinations_with_replacement, product
from typing import Any

from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, negate, subtract
from verify.kernel.graph import read_sides
from verify.kernel.intervals import INFINITY, LINE, MAX_DIMENSION, ONE, POSITIVE, ZERO, Interval
from verify.kernel.numbers import integer
from verify.kernel.rejection import require

MAX_DETERMINANT = 8  # rows; the expansion by minors doubles with each

VECTORS = ("ball", "sphere", "nonzero", "simplex", "hyperboloid", "torus")
SQUARE = ("sym", "spd", "so")
RECTANGULAR = ("stiefel", "fullrank")
WITH_RADIUS = ("ball", "hyperboloid")

COMPACT = ("sphere", "torus", "so", "stiefel")
CONTRACTIBLE = ("box", "ball", "simplex", "hyperboloid", "sym", "spd")

NONNEGATIVE = Interval(ZERO, INFINITY, True, False)
Condition = tuple[Expression, Interval]  # an expression, and the interval in which it lies


def dot(left: Sequence[Expression], right: Sequence[Expression]) -> Expression:
    return "+", *(("*", a, b) for a, b in zip(left, right, strict=True))


def squared_norm(vector: Sequence[Expression]) -> Expression:
    return "+", *(("^", entry, "2") for entry in vector)


def determinant(matrix: Sequence[Sequence[Expression]]) -> Expression:
    """By Laplace's expansion, with each minor written once."""
    require(len(matrix) <= MAX_DETERMINANT, f"a determinant is expanded up to {MAX_DETERMINANT} rows")

    @cache
    def minor(columns: tuple[int, ...]) -> Expression:
        if not columns:
            return "1"
        row = matrix[-len(columns)]
        terms = [("*", row[column], minor(columns[:k] + columns[k + 1 :])) for k, column in enumerate(columns)]
        return "+", *(negate(term) if k % 2 else term for k, term in enumerate(terms))

    return minor(tuple(range(len(matrix))))


def gram(vectors: Sequence[Sequence[Expression]]) -> list[list[Expression]]:
    return [[dot(a, b) for b in vectors] for a in vectors]


@dataclass(frozen=True)
class Space:
    """A validated space. A box has its `sides`: one for each coordinate, or one for them all."""

    kind: str
    shape: tuple[int, ...]
    radius: Expression = "1"
    sides: tuple[Interval, ...] = ()

    @staticmethod
    def box(sides: Sequence[Interval], size: int) -> "Space":
        return Space("box", (size,), sides=tuple(sides[:1] if len(set(sides)) == 1 else sides))

    @staticmethod
    def whole(size: int) -> "Space":
        return Space.box([LINE], size)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_whole(self) -> bool:
        return self.sides == (LINE,)

    @property
    def dimension(self) -> int:
        if self.kind in ("box", "ball", "nonzero", "fullrank"):
            return self.size
        if self.kind in ("sphere", "simplex", "hyperboloid"):
            return self.size - 1
        if self.kind == "torus":
            return self.size // 2
        pairs = math.comb(self.shape[1] + 1, 2)
        return pairs if self.kind in ("sym", "spd") else self.size - pairs

    @property
    def is_compact(self) -> bool:
        return all(side.is_compact for side in self.sides) if self.kind == "box" else self.kind in COMPACT

    @property
    def is_closed(self) -> bool:
        """Whether it is a manifold without boundary and a closed subset of R^n, and so complete."""
        return self.is_whole or self.kind in (*COMPACT, "hyperboloid", "sym")

    @property
    def has_boundary(self) -> bool:
        return any(side.low_closed or side.high_closed for side in self.sides)

    @property
    def is_connected(self) -> bool:
        """Of these spaces only R without 0 and the square matrices of either determinant fall apart."""
        if self.kind in RECTANGULAR:
            return self.shape[0] != self.shape[1]
        return (self.kind, self.shape) != ("nonzero", (1,))

    @property
    def is_contractible(self) -> bool:
        return self.kind in CONTRACTIBLE

    @property
    def loops(self) -> float:
        """The order of the fundamental group of a connected space."""
        require(self.is_connected, "the space is not connected")
        if self.is_contractible:
            return 1
        if self.kind == "torus":
            return math.inf
        # The others have the homotopy type of k orthonormal vectors in R^n, which for k = n − 1 are SO(n).
        n = max(self.shape)
        k = min(self.shape) if self.kind in RECTANGULAR else n - 1 if self.kind == "so" else 1
        return 1 if k < n - 1 else math.inf if n == 2 else 2

    def enclosing_box(self) -> list[Interval]:
        """An interval for each coordinate, or one for them all."""
        if self.kind == "box":
            return list(self.sides)
        if self.kind in COMPACT:
            return [Interval(-ONE, ONE)]
        if self.kind == "simplex":
            return [Interval(ZERO, ONE, False, False)]
        if self.kind == "spd":
            return [POSITIVE if k % (self.shape[0] + 1) == 0 else LINE for k in range(self.size)]
        radius = enclose(self.radius)
        if self.kind == "ball":
            return [Interval(-radius.high, radius.high, False, False)]
        if self.kind == "hyperboloid":
            return [Interval(radius.low, INFINITY, True, False), *[LINE] * (self.size - 1)]
        return [LINE]

    def rows(self, point: Sequence[Expression]) -> list[Sequence[Expression]]:
        return [point[start : start + self.shape[1]] for start in range(0, self.size, self.shape[1])]

    def frame(self, point: Sequence[Expression]) -> list[Sequence[Expression]]:
        """The columns of a matrix, or its rows if they are fewer."""
        rows = self.rows(point)
        return rows if self.shape[0] < self.shape[1] else list(zip(*rows, strict=True))

    def equations(self, point: Sequence[Expression]) -> list[Expression]:
        """The space is the set of the points at which these vanish and the `conditions` hold."""
        if self.kind == "sphere":
            return [subtract(squared_norm(point), "1")]
        if self.kind == "torus":
            return [subtract(squared_norm(point[k : k + 2]), "1") for k in range(0, self.size, 2)]
        if self.kind == "simplex":
            return [("+", *point, "-1")]
        if self.kind == "hyperboloid":
            return [subtract(("^", point[0], "2"), squared_norm([self.radius, *point[1:]]))]
        if self.kind in ("sym", "spd"):
            rows = self.rows(point)
            return [subtract(rows[i][j], rows[j][i]) for i, j in combinations(range(len(rows)), 2)]
        if self.kind in ("so", "stiefel"):
            columns = self.frame(point)
            pairs = combinations_with_replacement(range(len(columns)), 2)
            return [subtract(dot(columns[i], columns[j]), "1" if i == j else "0") for i, j in pairs]
        return []

    def conditions(self, point: Sequence[Expression]) -> list[Condition]:
        """On the solutions of the `equations`, these mark out an open set, unless a box has a closed end."""
        if self.kind == "box":
            return [(x, self.sides[k % len(self.sides)]) for k, x in enumerate(point)]
        if self.kind == "ball":
            return [(("/", squared_norm(point), ("^", self.radius, "2")), Interval(-INFINITY, ONE, False, False))]
        if self.kind == "nonzero":
            return [(squared_norm(point), POSITIVE)]
        if self.kind in ("simplex", "hyperboloid"):
            return [(x, POSITIVE) for x in (point if self.kind == "simplex" else point[:1])]
        if self.kind == "so":
            return [(determinant(self.rows(point)), POSITIVE)]
        if self.kind in ("spd", "fullrank"):  # Sylvester's criterion, on the matrix or on its Gram matrix
            matrix = self.rows(point) if self.kind == "spd" else gram(self.frame(point))
            return [(determinant([row[:k] for row in matrix[:k]]), POSITIVE) for k in range(1, len(matrix) + 1)]
        return []

    def consequences(self, point: Sequence[Expression]) -> list[Condition]:
        """Further bounds that hold on the space, and that interval arithmetic would not find."""
        if self.kind == "fullrank":
            return [(squared_norm(vector), POSITIVE) for vector in self.frame(point)]
        if self.kind == "spd":
            rows = self.rows(point)
            blocks = ([[rows[i][j] for j in pair] for i in pair] for pair in combinations(range(len(rows)), 2))
            return [(determinant(block), POSITIVE) for block in blocks]
        sides = self.enclosing_box()
        return [(x, sides[k % len(sides)]) for k, x in enumerate(point) if self.kind in ("so", "simplex")]


def rotation(quaternion: Sequence[Expression]) -> list[Expression]:
    """The matrix of v ↦ q v q̄, for a unit quaternion q with its scalar first. Every rotation of R³ is one."""
    w, *axis = quaternion
    diagonal = subtract(("^", w, "2"), squared_norm(axis))
    entries: list[Expression] = []
    for i, j in product(range(3), repeat=2):
        rest = diagonal if i == j else ("*", "2" if (i - j) % 3 == 1 else "-2", w, axis[3 - i - j])
        entries.append(("+", ("*", "2", axis[i], axis[j]), rest))
    return entries


def read_space(data: Any, size: int, context: Context) -> Space:
    """A space of points with this many coordinates."""
    context.spend(size)
    if isinstance(data, list | tuple):
        return Space.box(read_sides(data, size), size)
    space = data if isinstance(data, Space) else _read_named(data, context)  # a rule may hand its own to another
    require(space.size == size, "the space and the map differ in their number of coordinates")
    return space


def _read_named(data: Any, context: Context) -> Space:
    kind = data["kind"]
    require(kind in (*VECTORS, *SQUARE, *RECTANGULAR), f"there is no space named {str(kind)[:40]!r}")
    fields = {"kind", "shape", "radius"} if kind in WITH_RADIUS else {"kind", "shape"}
    require(data.keys() == fields and len(data["shape"]) == (1 if kind in VECTORS else 2), "bad fields for a space")
    shape = tuple(integer(length, 1, MAX_DIMENSION) for length in data["shape"])
    require(kind not in SQUARE or shape[0] == shape[1], "the matrices are not square")
    require(kind != "stiefel" or shape[0] >= shape[1], "there are too many orthonormal columns")
    require(kind != "torus" or shape[0] % 2 == 0, "a torus has two coordinates for each circle")
    space = Space(kind, shape, context.expression(data["radius"], 0) if kind in WITH_RADIUS else "1")
    radius = enclose(space.radius)
    require(bool(radius.low > 0) and radius.is_bounded, "the radius may not be positive")
    require(space.dimension > 0, "the space is a finite set")
    return space
