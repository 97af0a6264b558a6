"""Injectivity from the Jacobian: everywhere at once, or box by box on a bounded domain."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import Any

from flint import fmpq

from verify.kernel.bounds import Box, bound, cut, hinted_branches
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, derivative, negate, variable
from verify.kernel.intervals import ZERO, Interval, read_box
from verify.kernel.numbers import rational
from verify.kernel.rejection import Rejected, require
from verify.kernel.rules.formulas.subjects import Subject, read_as_formula, require_defined

MAX_MINOR = 4
GALE_NIKAIDO = "Gale and Nikaido (1965): a map of a box whose Jacobian is everywhere a P-matrix is injective"

Matrix = list[list[Interval]]


def jacobian(subject: Subject, context: Context) -> Matrix:
    """Intervals that hold each partial derivative on the box, on either side of every kink."""
    rows = []
    for output in subject.outputs:
        found = hinted_branches(output, subject.box, (), context)
        require_defined(Subject(found, subject.box), [None] * len(found), context)
        slopes = [[derivative(branch, variable(axis)) for branch in found] for axis in range(len(subject.box))]
        rows.append([reduce(Interval.hull, (bound(s, subject.box, None, context) for s in each)) for each in slopes])
    return rows


def read_matrix(data: Any, rows: int, columns: int) -> list[list[fmpq]]:
    require(len(data) == rows and all(len(row) == columns for row in data), "a matrix has the wrong shape")
    return [[rational(entry) for entry in row] for row in data]


def dot(numbers: Sequence[fmpq], intervals: Sequence[Interval]) -> Interval:
    return sum((Interval.point(a) * b for a, b in zip(numbers, intervals, strict=True)), Interval.point(ZERO))


def residual(inverse: list[list[fmpq]], matrix: Matrix, context: Context) -> Matrix:
    """I − RJ."""
    context.spend(20 * len(inverse) ** 2 * len(matrix))
    columns = list(zip(*matrix, strict=True))
    return [
        [Interval.point(fmpq(int(i == j))) - dot(row, column) for j, column in enumerate(columns)]
        for i, row in enumerate(inverse)
    ]


def require_univalent(subject: Subject, evidence: Evidence, context: Context) -> None:
    """f(x) − f(y) = J(x − y) for some J within the enclosure, and RJ is invertible as |I − RJ|w < w for a w > 0."""
    inverse = read_matrix(evidence["inverse"], len(subject.box), len(subject.outputs))
    (weights,) = read_matrix([evidence["weights"]], 1, len(subject.box))
    rows = zip(residual(inverse, jacobian(subject, context), context), weights, strict=True)
    contracts = all(dot(weights, [abs(entry) for entry in row]).high < weight for row, weight in rows)
    require(min(weights) > 0 and contracts, "a Jacobian may be singular")


def apart(subject: Subject, first: Box, second: Box, context: Context) -> bool:
    """Whether some output surely takes no value on both boxes."""
    try:
        gaps = (bound(f, first, None, context) - bound(f, second, None, context) for f in subject.outputs)
        return any(ZERO not in gap for gap in gaps)
    except Rejected:
        return False


def halved(first: Box, second: Box, side: Any, axis: Any, at: Any) -> list[tuple[Box, Box]]:
    """Pairs of boxes that hold every pair of points of these two, up to order."""
    low, high = cut({0: first, 1: second}[side], axis, [at])
    other = (second, first)[side]
    return [(low, low), (low, high), (high, high)] if list(first) == list(second) else [(low, other), (high, other)]


@proves("separation", INJECTIVE)
def separation(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Any two points lie in a box on which the Jacobian shows injectivity, or in boxes whose images are apart.

    `nodes` lists a tree in preorder: null for a pair that is apart, a `cut`, or for the pair's hull an `inverse`
    or any other `proof` that the map is injective there.
    """
    subject = read_as_formula(statement, context)
    require_defined(subject, evidence["defined"], context)
    waiting: list[tuple[Box, Box]] = [(subject.box, subject.box)]
    for node in evidence["nodes"]:
        context.spend(50 * len(subject.box))
        first, second = waiting.pop()
        if node is None:
            require(apart(subject, first, second, context), "the images of two boxes may meet")
        elif "cut" in node:
            waiting += reversed(halved(first, second, *node["cut"]))
        else:
            near = Subject(subject.outputs, [a.hull(b) for a, b in zip(first, second, strict=True)])
            if "inverse" in node:
                require_univalent(near, node, context)
            else:
                context.derive(INJECTIVE(*near.lemma), "proved", node["proof"])
    require(not waiting, "a pair of boxes is left unexamined")


def principal_minors(outputs: Sequence[Expression]) -> list[Expression]:
    size = len(outputs)
    require(size <= MAX_MINOR, f"minors are expanded up to {MAX_MINOR} variables")
    slopes = [[derivative(output, variable(axis)) for axis in range(size)] for output in outputs]

    def determinant(rows: Sequence[int], columns: Sequence[int]) -> Expression:
        if len(rows) == 1:
            return slopes[rows[0]][columns[0]]
        others = ([other for other in columns if other != column] for column in columns)
        terms = [
            ("*", slopes[rows[0]][c], determinant(rows[1:], rest)) for c, rest in zip(columns, others, strict=True)
        ]
        return "+", *(negate(term) if k % 2 else term for k, term in enumerate(terms))

    return [determinant(axes, axes) for count in range(1, size + 1) for axes in combinations(range(size), count)]


@proves("p-matrix", INJECTIVE)
def p_matrix(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Every principal minor of the Jacobian is positive everywhere on the box."""
    subject = read_as_formula(statement, context)
    require(len(subject.outputs) == len(subject.box), "the map changes the dimension")
    require_defined(subject, evidence["defined"], context)
    for minor, hint in zip(principal_minors(subject.outputs), evidence["minors"], strict=True):
        require(bound(minor, subject.box, hint, context).is_positive, "a principal minor may not be positive")
    context.cite(GALE_NIKAIDO)


@proves("weak-p-matrix", INJECTIVE)
def weak_p_matrix(statement: Statement, evidence: Evidence, context: Context) -> None:
    """On an open box around the domain, the Jacobian's determinant is positive and no principal minor is negative.

    f + εx then has a P-matrix, and is injective. A collision of the local homeomorphism f would survive a small ε.
    """
    subject, around = read_as_formula(statement, context), [side.interior() for side in read_box(evidence["around"])]
    require(len(subject.outputs) == len(subject.box), "the map changes the dimension")
    require(all(a.includes(b) for a, b in zip(around, subject.box, strict=True)), "the open box misses the domain")
    require_defined(Subject(subject.outputs, around), evidence["defined"], context)
    minors = zip(principal_minors(subject.outputs), evidence["minors"], strict=True)
    found = [bound(minor, around, hint, context) for minor, hint in minors]
    require(all(minor.low >= 0 for minor in found), "a principal minor may be negative")
    require(found[-1].is_positive, "the determinant may vanish")
    context.cite(GALE_NIKAIDO)
    context.cite("Brouwer's degree is unchanged by a small perturbation")
