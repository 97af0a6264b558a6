"""relu(Wx + b) is injective on a box if, in every open cell of its hyperplanes there, the active rows have rank n."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpq_mat, fmpz_mat, nmod_mat

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import Map, read_map_and_box
from verify.kernel.intervals import ONE, ZERO, Infinity
from verify.kernel.layers.linear import unfold, words
from verify.kernel.layers.pieces import paid_pieces
from verify.kernel.layers.ranges import Box, spread
from verify.kernel.numbers import integer
from verify.kernel.rejection import require

# Rows that are independent modulo a prime are independent.
PRIME = 2**31 - 1
LEAF_DIRECTIONS = 3

Basis: TypeAlias = nmod_mat  # its columns span the directions, modulo the prime, that no active row has seen yet


@dataclass(frozen=True)
class Arrangement:
    """Integer rows (constant, coefficients), each a positive multiple of an affine function of x.

    The first `units` are positive where their unit is active. The others are positive inside the box, or everywhere.
    """

    rows: list[list[int]]
    units: int

    def residues(self, units: Sequence[int]) -> nmod_mat:
        """The coefficients of these units modulo the prime, a row for each."""
        entries = [entry for unit in units for entry in self._reduced[unit]]
        return nmod_mat(len(units), len(self.rows[0]) - 1, entries, PRIME)

    @cached_property
    def _reduced(self) -> list[list[int]]:
        return [[entry % PRIME for entry in row[1:]] for row in self.rows[: self.units]]


def read_arrangement(graph: Map, box: Box, context: Context) -> Arrangement:
    """Of linear layers followed by an activation with two linear pieces, one of them flat."""
    last, n = graph.layers[-1], graph.inputs
    require(last.op == "activation" and len(graph.layers) > 1, "expected linear layers and then an activation")
    (knot,), (left, right) = paid_pieces(last, context)
    require(left[0] * right[0] == 0, "the activation has no flat piece")
    form = unfold(graph.part(0, last.sources[0]), context)
    require(not form.units, "the layers before the activation are not linear")
    sign = 1 if left[0] == 0 else -1
    rows = [[sign * (row[0] - knot), *(sign * entry for entry in row[1:])] for row in form.outputs]
    rows.append([ONE] + [ZERO] * n)
    for k, side in enumerate(spread(box, n)):
        for end, direction in ((side.low, ONE), (side.high, -ONE)):
            if not isinstance(end, Infinity):
                rows.append([-direction * end] + [ZERO] * k + [direction] + [ZERO] * (n - k - 1))
    context.spend(sum(len(row) * words(row) for row in rows))
    whole = [[int(entry) for entry in fmpq_mat([row]).numer_denom()[0].entries()] for row in rows]
    return Arrangement(whole, len(form.outputs))


def is_contradictory(rows: list[list[int]]) -> bool:
    """Whether the rows have just one linear dependence, with coefficients of one sign: they cannot all be positive."""
    kernel, nullity = fmpz_mat(rows).transpose().nullspace()
    coefficients = [kernel[k, 0] for k in range(len(rows))]
    return bool(nullity == 1 and (min(coefficients) >= 0 or max(coefficients) <= 0))


@lru_cache(maxsize=16)
def _first_columns(count: int, total: int) -> nmod_mat:
    """A product with this matrix on the right keeps the first `count` of `total` columns."""
    kept = nmod_mat(total, count, PRIME)
    for k in range(count):
        kept[k, k] = 1
    return kept


def unseen(rows: nmod_mat) -> Basis:
    """The directions orthogonal to these rows."""
    padded, nullity = rows.nullspace()
    return padded * _first_columns(nullity, rows.ncols())


def see(basis: Basis, row: nmod_mat) -> Basis:
    """The directions that remain once this row is active too."""
    return basis * unseen(row * basis)


def complete(basis: Basis, choices: Sequence[nmod_mat]) -> bool:
    """Whether any one row from each of the `choices`, of which there are as many as directions, sees them all.

    Written in the basis, the chosen rows form a square matrix, and its determinant must not be 0. That is a bilinear
    form in the last two rows, so one matrix product gives it for every choice of those.
    """
    if basis.ncols() != len(choices) or len(choices) > LEAF_DIRECTIONS:
        return False
    if not choices or any(rows.nrows() == 0 for rows in choices):
        return True
    projected = [rows * basis for rows in sorted(choices, key=nmod_mat.nrows)]  # the fewest rows make the forms
    if len(choices) == 1:
        return all(projected[0].entries())
    if len(choices) == 2:
        forms = [nmod_mat(2, 2, [0, 1, -1, 0], PRIME)]
    else:
        forms = [nmod_mat(3, 3, [0, c, -b, -c, 0, a, b, -a, 0], PRIME) for a, b, c in projected[0].tolist()]
    left, right = projected[-2], projected[-1].transpose()
    return all(all((left * form * right).entries()) for form in forms)


def is_sure(group: Sequence[list[int]], box: Box) -> bool:
    """Whether every cell sees the direction of a row that is active all over the box, or of two opposed rows."""
    if len(group) == 1:
        constant, *weights = group[0]
        sides = zip(weights, spread(box, len(weights)), strict=True)
        return bool(sum((fmpq(w) * (side.low if w > 0 else side.high) for w, side in sides), fmpq(constant)) >= 0)
    first, second = group
    k = next((k for k, entry in enumerate(first) if k and entry), 1)
    total = [a * abs(second[k]) + b * abs(first[k]) for a, b in zip(first, second, strict=True)]
    return first[k] * second[k] < 0 and not any(total[1:]) and total[0] >= 0


class Clause(NamedTuple):
    """Where all the `given` units are active, so is one of `some`."""

    given: frozenset[int]
    some: list[int]

    def candidates(self, active: frozenset[int], inactive: frozenset[int]) -> tuple[int, ...]:
        """The units of which one is active, in the cells where these are known to be active and those inactive."""
        require(self.given <= active, "a clause needs a row that is not known to be active")
        return tuple([unit for unit in self.some if unit not in inactive])


def _length_cost(arrangement: Arrangement) -> int:
    """The machine words in the longest entry."""
    return 1 + max(max(map(abs, row)) for row in arrangement.rows).bit_length() // 64


def _read_clauses(arrangement: Arrangement, listed: Iterable[Sequence[list[int]]], context: Context) -> list[Clause]:
    """A clause holds if its given rows and the negatives of its other rows cannot all be positive."""
    rows, units, length = arrangement.rows, arrangement.units, _length_cost(arrangement)
    negated = [[-entry for entry in row] for row in rows[:units]]
    clauses = []
    for given, some in listed:
        count = len(given) + len(some)
        context.spend(20 + count * (len(rows[0]) - 1) * (1 + count**2 * length**2 // 200))
        signed = [rows[integer(k, 0, len(rows) - 1)] for k in given]
        signed += [negated[integer(k, 0, units - 1)] for k in some]
        # Off the hyperplanes a row that is not positive is negative; a row of zeros would be neither.
        require(all(map(any, signed)) and is_contradictory(signed), "a clause does not hold")
        # The rows after the units are positive all over the box, so they need not be known to be active.
        clauses.append(Clause(frozenset(k for k in given if k < units), some))
    return clauses


def _unseen_at_first(arrangement: Arrangement, box: Box, groups: Sequence[list[int]], context: Context) -> Basis:
    """The directions that are left once those that every cell sees are taken out."""
    inputs = len(arrangement.rows[0]) - 1
    context.spend(5 * inputs * _length_cost(arrangement) * len(groups))
    for group in groups:
        rows = [arrangement.rows[integer(k, 0, arrangement.units - 1)] for k in group]
        require(is_sure(rows, box), "a direction may be unseen")
    context.spend(inputs**2 * (max(len(groups), inputs) + 200) // 200)
    return unseen(arrangement.residues([group[0] for group in groups]))


@proves("relu-cells", INJECTIVE)
def relu_cells(statement: Statement, evidence: Evidence, context: Context) -> None:
    """In every cell the active rows have full rank. A `tree` of cases covers the cells, by citing `clauses`.

    A node [clause, child, ...] has a child for each of the clause's rows that may be the first active one. A leaf
    [[clause, ...]] has a clause for each direction that is still unseen.
    """
    graph, box = read_map_and_box(statement, context)
    arrangement, n = read_arrangement(graph, box, context), graph.inputs
    clauses = _read_clauses(arrangement, evidence["clauses"], context)
    residues = lru_cache(maxsize=256)(arrangement.residues)  # the same few clauses serve most leaves

    def clause(number: object) -> Clause:
        return clauses[integer(number, 0, len(clauses) - 1)]

    nothing = frozenset[int]()
    waiting = [(evidence["tree"], _unseen_at_first(arrangement, box, evidence["sure"], context), nothing, nothing)]
    while waiting:
        (head, *children), basis, active, inactive = waiting.pop()
        context.spend(10 + len(inactive) + n * (n + len(children) * basis.ncols()) // 2)
        if isinstance(head, list):
            require(len(head) <= LEAF_DIRECTIONS, "a leaf has too many clauses")
            choices = [residues(clause(number).candidates(active, inactive)) for number in head]
            context.spend(prod(rows.nrows() for rows in choices) // 8 if len(choices) == 3 else 0)
            require(complete(basis, choices), "the active rows may have too small a rank")
            continue
        for row, child in zip(clause(head).candidates(active, inactive), children, strict=True):
            waiting.append((child, see(basis, residues((row,))), active | {row}, inactive))
            inactive |= {row}  # in the later cases, this row is not the first active one
