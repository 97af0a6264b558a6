"""Proofs that a function of one variable is non-negative, strictly monotone, or a homeomorphism of the line."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.scalar import points, rewriting
from verify.checks.scalar.budget import STEPS, NotFound, attempt
from verify.checks.scalar.folds import find_fold
from verify.checks.scalar.goals import Goal, Resolved
from verify.checks.scalar.signs import BriefSigns, Signs
from verify.kernel.bounds import at
from verify.kernel.expressions import Expression, derivative, read_expression, subtract
from verify.kernel.intervals import INFINITY, LINE, ONE, Infinity, Interval, read_interval
from verify.kernel.limits import limit
from verify.kernel.rules.formulas.scalar import diverges, root_bases


@attempt
def prove_nonnegative(expression: Expression, interval: Interval | str) -> Proof:
    found = Signs().signed(read_expression(expression, 1), [read_interval(interval)], Goal(1))
    return proof("nonnegative-enclosure", bound=found.hint)


def monotonicity(signs: Signs, expression: Expression, interval: Interval, strict: bool = True) -> dict[str, Any]:
    """The evidence of the rule `derivative-sign`, for an expression in primitives."""
    defined = signs.defined(expression, [interval])

    def evidence(signs: Signs, sign: int) -> dict[str, Any]:
        cuts, pieces = signs.piecewise(expression, interval, partial(_piece, signs, Goal(sign, strict)), inside=True)
        return {"direction": sign, "defined": defined.hint, "cuts": cuts, "pieces": pieces}

    centre = points.middle(interval)
    left, right = (str(points.middle(side)) for side in interval.split(centre))
    sign = points.sign_at(subtract(at(expression, [right]), at(expression, [left])), centre)
    if sign == 0:  # a saturated function can hide its direction
        with signs.trying(1 / 2):
            return evidence(signs, 1)
    elif strict:  # most proofs are short, and a fold is found much sooner than a long proof fails
        steps = min(signs.left, STEPS) // 16  # on top of the budget, all of which the long proof may need
        if brief := attempt(evidence)(BriefSigns(steps), sign):
            return brief
        if find_fold(expression, interval, steps=2 * steps):
            raise NotFound
    return evidence(signs, sign or -1)


def _piece(signs: Signs, goal: Goal, inside: Interval, resolved: Resolved) -> dict[str, object]:
    return {"kinks": resolved.hints, "branches": [_branch(signs, goal, inside, item) for item in resolved.branches]}


def _branch(signs: Signs, goal: Goal, inside: Interval, branch: Expression) -> dict[str, Any]:
    slope, sign = derivative(branch), goal.sign
    found = signs.signed(slope, [inside], Goal(sign))
    hints = {"defined": signs.defined(branch, [inside]).hint, "slope": found.hint}
    if goal.met(found.values):
        return hints
    steep = points.point_with_sign(slope, inside, sign)
    if steep is None:
        return hints | {"slope": signs.signed(slope, [inside], goal).hint}
    bases = [signs.signed(base, [inside], Goal(1, strict=True)).hint for base in root_bases(branch)]
    return hints | {"steep_at": steep, "bases": bases}


@lru_cache(maxsize=1024)
@attempt
def prove_monotone(expression: Expression, interval: Interval | str) -> Proof:
    return proof("derivative-sign", **monotonicity(Signs(), read_expression(expression, 1), read_interval(interval)))


def divergence(signs: Signs, expression: Expression, end: Infinity) -> dict[str, object]:
    """The evidence with which the kernel's `diverges` accepts that the expression tends to ±∞ at this end."""
    for start in (1, 16, 2**16):
        tail = points.tail(fmpq(start * end.sign), end)
        with signs.trying(1 / 2):
            for leading in _leading_terms(signs, expression, tail):
                with signs.trying(1 / 2):
                    return _diverging(signs, expression, leading, tail, end)
    raise NotFound


def _leading_terms(signs: Signs, expression: Expression, tail: Interval) -> Iterator[Expression]:
    yield expression
    branch = signs.resolved(expression, [tail]).branches[0]
    terms = branch[1:] if branch[0] == "+" else [branch]
    yield "+", "0", *(term for term in terms if not signs.defined(term, [tail]).values.is_bounded)
    yield rewriting.dominated(branch, tail, signs)


def _diverging(
    signs: Signs, expression: Expression, leading: Expression, tail: Interval, end: Infinity
) -> dict[str, object]:
    rest = subtract(expression, leading)
    other = rewriting.simplified(rest, [tail], signs)
    defined, shown = (signs.defined(item, [tail]).hint for item in (rest, other))
    hint = {"by": "identity", "expression": other, "defined": defined, "bound": shown}
    evidence = {"from": tail.low if end.sign > 0 else tail.high, "leading": leading, "rest": hint}
    if not isinstance(limit(leading, tail, end), Infinity):
        evidence |= _growth(signs, leading, tail, evidence["from"])
    diverges(expression, end, evidence, signs)
    return evidence


def _growth(signs: Signs, leading: Expression, tail: Interval, start: fmpq) -> dict[str, object]:
    """A small share of x·g′ at the start of the tail, which is to hold all along it."""
    rate = "*", "x1", derivative(leading)
    there = points.enclosure_at(rate, start)
    sign = points.sign_of(there) or 1
    size = min(abs(there).low, ONE)
    least = sign * points.simplest(size / 1024, size / 512)
    return {"rate": least, "slope": signs.signed(("+", rate, str(-least)), [tail], Goal(sign)).hint}


@attempt
def prove_onto_line(expression: Expression) -> Proof:
    monotone = prove_monotone(expression, LINE)
    if monotone is None:
        raise NotFound
    ends = [divergence(Signs(), read_expression(expression, 1), end) for end in (-INFINITY, INFINITY)]
    return proof("monotone-unbounded", monotone=monotone, ends=ends)
