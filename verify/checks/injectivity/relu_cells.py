"""Branch and bound over the cells of a ReLU layer: a tree for the rule `relu-cells`, or a deficient cell."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import scipy

from verify.certificates import Proof, proof
from verify.kernel.layers.ranges import Box
from verify.kernel.rules.networks.relu_layer import (
    LEAF_DIRECTIONS,
    PRIME,
    Arrangement,
    Basis,
    complete,
    is_sure,
    see,
    unseen,
)
from verify.maps.numeric import Floats

MAX_UNSEEN = 13  # the tree triples with each direction
PROGRAMS = 1_000_000
PROGRAMS_BEYOND = 3000  # for more directions than that, in case the layer has structure
TOLERANCE = 1e-11
NEGLIGIBLE = 1e-13


class Stopped(Exception):
    """The search ran out of steps, or met a cell whose active rows have too small a rank, around `point`."""

    def __init__(self, point: Floats | None = None) -> None:
        self.point = point


def sure_groups(arrangement: Arrangement, box: Box) -> list[list[int]]:
    """Rows that are active all over the box, and pairs of opposed rows that leave no gap between them."""
    groups = []
    widest: dict[tuple[int, ...], tuple[int, int]] = {}  # for each direction, its most active row and that row's scale
    for k, row in enumerate(arrangement.rows[: arrangement.units]):
        divisor = math.gcd(*row[1:])
        if divisor and is_sure([row], box):
            groups.append([k])
        elif divisor:
            direction = tuple(entry // divisor for entry in row[1:])
            other = widest.get(direction)
            if other is None or row[0] * other[1] > arrangement.rows[other[0]][0] * divisor:
                widest[direction] = k, divisor
    for direction, (k, _) in widest.items():
        other = widest.get(tuple(-entry for entry in direction))
        if other and k < other[0] and is_sure([arrangement.rows[k], arrangement.rows[other[0]]], box):
            groups.append([k, other[0]])
    return groups


def _unit_rows(rows: list[list[int]]) -> Floats:
    scaled = np.array([[entry / (max(map(abs, row)) or 1) for entry in row] for row in rows])
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)  # type: ignore[no-any-return]


def _minimal_support(columns: Floats, multipliers: Floats) -> list[int]:
    """Which columns a convex combination needs. Rounding can leave one too many; Carathéodory's step removes it."""
    (support,) = (multipliers > NEGLIGIBLE).nonzero()
    if len(support) == len(columns) and not columns[:, support].any(axis=1).all():
        dependence = np.linalg.svd(columns[:, support])[2][-1]
        support = np.delete(support, np.argmax(dependence / multipliers[support]))
    return list(support.tolist())


def _mask(rows: list[int]) -> int:
    return sum(1 << k for k in rows)


@dataclass
class CellSearch:
    """Unless `careful`, it takes the rows to be in general position, and leaves their ranks to the kernel."""

    arrangement: Arrangement
    box: Box
    careful: bool
    clauses: list[tuple[list[int], list[int]]] = field(default_factory=list)
    # The clauses that need no active unit, as (their rows in a bit mask, their number). Leaves reuse them.
    pool: list[tuple[int, int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.units, rows = self.arrangement.units, _unit_rows(self.arrangement.rows)
        self.rows, self.walls = rows[: self.units], list(range(self.units, len(rows)))
        self.residues = cache(self.arrangement.residues)
        self.usable = [k for k in range(self.units) if any(entry % PRIME for entry in self.arrangement.rows[k][1:])]
        # Column k says that row k is positive and column ~k that it is negative; the last entry sums the multipliers.
        self.columns = np.vstack([np.vstack([rows, -rows[::-1]]).T, np.ones(2 * len(rows))])
        self.target = np.eye(len(self.columns))[-1]
        self.programs = 0

    def prove(self) -> Proof:
        """Raises `Stopped`."""
        sure = sure_groups(self.arrangement, self.box)
        basis = unseen(self.arrangement.residues([group[0] for group in sure]))
        self.programs = PROGRAMS if basis.ncols() <= MAX_UNSEEN else PROGRAMS_BEYOND
        self.careful |= bool(sure)
        if basis.ncols() > 200:
            raise Stopped
        tree = self.node([], [], basis, basis.ncols())
        return proof("relu-cells", sure=sure, clauses=self.clauses, tree=tree)

    def separate(self, signed: list[int]) -> Floats | None:
        """The point where these signs hold by the widest margin; if there is none, a new clause that says so."""
        self.programs -= 1
        if self.programs < 0:
            raise Stopped
        columns = self.columns.take(signed, axis=1)
        try:
            multipliers, residual = scipy.optimize.nnls(columns, self.target)
        except RuntimeError:
            raise Stopped from None
        if residual > TOLERANCE:
            return columns[:-1] @ multipliers  # type: ignore[no-any-return]
        support = [signed[place] for place in _minimal_support(columns, multipliers)]
        self.clauses.append(([k for k in support if k >= 0], [~k for k in support if k < 0]))
        return None

    def node(self, active: list[int], inactive: list[int], basis: Basis, missing: int) -> list[Any]:
        """`missing` counts the unseen directions. Only a careful search keeps their `basis` up to date."""
        if missing <= LEAF_DIRECTIONS and (leaf := self.leaf(active, inactive, basis, missing)) is not None:
            return [leaf]
        free = set(self.usable).difference(active, inactive)
        if self.careful:
            free = {k for k in free if self.residues((k,)) * basis}
        self.add_clause(self.walls + active + [~k for k in inactive], list(free))
        tree: list[object] = [len(self.clauses) - 1]
        for row in [k for k in self.clauses[-1][1] if k not in inactive]:
            rest = see(basis, self.residues((row,))) if self.careful else basis
            tree.append(self.node([*active, row], inactive, rest, rest.ncols() if self.careful else missing - 1))
            inactive = [*inactive, row]
        return tree

    def add_clause(self, signed: list[int], free: list[int]) -> None:
        """Suppose the most active free row inactive, again and again, until that is contradictory."""
        barred = np.full(self.units, -np.inf)
        barred[free] = 0
        while (point := self.separate(signed)) is not None:
            activity = self.rows @ point + barred
            row = int(activity.argmax())
            if activity[row] < 0 and activity[row] < -TOLERANCE * np.abs(point).max():
                raise Stopped(point[1:] / max(point[0], 1e-300))
            barred[row] = -np.inf
            signed.append(~row)

    def leaf(self, active: list[int], inactive: list[int], basis: Basis, missing: int) -> list[int] | None:
        """A clause for each unseen direction, on rows that are not active yet and that no two of them share."""
        taken, gone, chosen = _mask(active), _mask(inactive), []
        for _ in range(missing):
            found = self.avoiding(taken)
            if found is None:
                return None
            taken |= found[0] & ~gone
            chosen.append(found[1])
        if not self.careful:
            return chosen
        choices = [self.residues(tuple(k for k in self.clauses[number][1] if k not in inactive)) for number in chosen]
        return chosen if complete(basis, choices) else None

    def avoiding(self, taken: int) -> tuple[int, int] | None:
        """An entry of the pool, old or new, with no row that is `taken`."""
        for entry in reversed(self.pool):
            if not entry[0] & taken:
                return entry
        if self.separate(self.walls + [~k for k in self.usable if not taken >> k & 1]) is not None:
            return None
        self.pool.append((_mask(self.clauses[-1][1]), len(self.clauses) - 1))
        return self.pool[-1]
