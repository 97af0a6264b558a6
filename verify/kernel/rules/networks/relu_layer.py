"""relu(Wx + b) is injective on a box if, in every open cell of its hyperplanes there, the active rows have rank n."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import Any, TypeAlias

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

Basis: TypeAlias = list[list[int]]  # of the directions, modulo the prime, that no active row has seen yet


@dataclass(frozen=True)
class Arrangement:
    """Integer rows (constant, coefficients), each a positive multiple of an affine function of x.

    The first `units` are positive where their unit is active. The others are positive inside the box, or everywhere.
    """

    rows: list[list[int]]
    units: int

    def residues(self) -> list[list[int]]:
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


def is_contradictory(rows: Sequence[Sequence[int]]) -> bool:
    """Whether the rows have just one linear dependence, with coefficients of one sign: they cannot all be positive."""
    kernel, nullity = fmpz_mat(list(zip(*rows, strict=True))).nullspace()
    coefficients = [kernel[k, 0] for k in range(len(rows))]
    return bool(nullity == 1 and (min(coefficients) >= 0 or max(coefficients) <= 0))


def unseen(rows: list[list[int]], n: int) -> Basis:
    """The directions orthogonal to these residues."""
    kernel, nullity = nmod_mat(rows or [[0] * n], PRIME).nullspace()
    return [[int(kernel[i, j]) for i in range(n)] for j in range(nullity)]


def see(basis: Basis, row: list[int]) -> Basis:
    """The directions that remain once this row is active too."""
    products = [sum(map(mul, row, direction)) % PRIME for direction in basis]
    pivot = next((k for k, product in enumerate(products) if product), None)
    if pivot is None:
        return basis
    scale, first = products[pivot], basis[pivot]
    return [
        [(scale * a - product * b) % PRIME for a, b in zip(direction, first, strict=True)]
        for k, (product, direction) in enumerate(zip(products, basis, strict=True))
        if k != pivot
    ]


def complete(basis: Basis, choices: Sequence[Sequence[list[int]]]) -> bool:
    """Whether any one row from each list of `choices`, of which there are as many as directions, sees them all."""
    if len(basis) != len(choices) or len(basis) > 2:
        return False
    if len(basis) < 2:
        return all(sum(map(mul, row, basis[0])) % PRIME for rows in choices for row in rows)
    u, v = basis
    left, right = ([(sum(map(mul, row, u)) % PRIME, sum(map(mul, row, v)) % PRIME) for row in rows] for rows in choices)
    return all((a * d - b * c) % PRIME for a, b in left for c, d in right)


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


@proves("relu-cells", INJECTIVE)
def relu_cells(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A `tree` of cases covers the cells. Each of the `clauses`, [given, some], says that where all the given rows
    are positive, so is one of the others.

    A node [clause, child, ...] has a child for each of the clause's rows that may be the first active one. A leaf
    [[clause, ...]] has a clause for each direction that is still unseen.
    """
    graph, box = read_map_and_box(statement, context)
    arrangement = read_arrangement(graph, box, context)
    rows, units, n, residues = arrangement.rows, arrangement.units, graph.inputs, arrangement.residues()
    length = 1 + max(max(map(abs, row)) for row in rows).bit_length() // 64
    clauses: list[tuple[set[int], list[int]]] = []
    for given, some in evidence["clauses"]:
        count = len(given) + len(some)
        context.spend(20 + count * n * (1 + count**2 * length**2 // 200))
        signed = [rows[integer(k, 0, len(rows) - 1)] for k in given]
        signed += [[-entry for entry in rows[integer(k, 0, units - 1)]] for k in some]
        # Off the hyperplanes a row that is not positive is negative; a row of zeros would be neither.
        require(all(map(any, signed)) and is_contradictory(signed), "a clause does not hold")
        clauses.append(({k for k in given if k < units}, some))

    def candidates(number: Any, active: frozenset[int], inactive: frozenset[int]) -> list[int]:
        given, some = clauses[integer(number, 0, len(clauses) - 1)]
        require(given <= active, "a clause needs a row that is not known to be active")
        return [k for k in some if k not in inactive]

    sure = [group[0] for group in evidence["sure"]]
    context.spend(5 * n * length * len(sure))
    for group in evidence["sure"]:
        require(is_sure([rows[integer(k, 0, units - 1)] for k in group], box), "a direction may be unseen")
    context.spend(n**2 * (len(sure) + 200) // 200)
    waiting = [(evidence["tree"], unseen([residues[k] for k in sure], n), frozenset[int](), frozenset[int]())]
    while waiting:
        (head, *children), basis, active, inactive = waiting.pop()
        context.spend(10 + len(inactive) + n * (n + len(children) * len(basis)) // 2)
        if isinstance(head, list):
            choices = [[residues[k] for k in candidates(number, active, inactive)] for number in head[:3]]
            require(complete(basis, choices), "the active rows may have too small a rank")
            continue
        for row, child in zip(candidates(head, active, inactive), children, strict=True):
            waiting.append((child, see(basis, residues[row]), active | {row}, inactive))
            inactive |= {row}
