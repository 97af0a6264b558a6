"""The exact range of a real function, and the sections of maps that depend on their input through one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from verify.certificates import proof
from verify.checks.findings import Finding
from verify.checks.formula import structure
from verify.checks.identity import equality, sample
from verify.checks.readouts.common import Decide, Guess
from verify.checks.scalar import points
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.goals import Goal
from verify.checks.scalar.monotone import divergence
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box, at, value
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, negate, subtract, variable
from verify.kernel.intervals import INFINITY, ONE, ZERO, Extended, Infinity, Interval
from verify.kernel.limits import limit
from verify.kernel.rules.formulas.scalar import diverges
from verify.kernel.rules.formulas.subjects import Subject
from verify.maps.numeric import evaluate
from verify.printing import show_interval

MAX_AXES = 4
MAX_PARTS = 200  # of a formula that may be taken apart again and again
MAX_INNER = 3
MAX_PATHS = 3


def within(signs: Signs, expression: Expression, box: Box, side: Interval) -> Any:
    """A hint under which the values are seen to lie in the side: each finite end is met by its own proof of a sign."""
    found = signs.defined(expression, box)
    for (end, closed), sign in zip(side.ends, (1, -1), strict=True):
        if not isinstance(end, Infinity) and not side.includes(found.values):
            found = signs.shifted(expression, box, end, Goal(sign, not closed), found)
    return found.hint


def infimum(signs: Signs, function: Expression, interval: Interval) -> tuple[Extended, dict[str, Any]]:
    """The infimum on a closed interval, if it is rational or infinite, with the evidence for `require_infimum`."""
    for end in _infinite_ends(interval):
        with signs.trying(1 / 4):
            if not evaluate(function, [1e6 * end.sign]) >= evaluate(function, [1e2 * end.sign]) - 0.1:
                evidence = divergence(signs, function, end)
                if diverges(function, end, evidence, signs) < 0:
                    return -INFINITY, {"at": str(end), "diverges": evidence}
    for least, place in _least_values(function, interval):
        with signs.trying(1 / 2):
            return least, {"at": place, "bound": signs.signed(("+", function, str(-least)), [interval], Goal(1)).hint}
    raise NotFound


def _infinite_ends(interval: Interval) -> list[Infinity]:
    return [end for end in (interval.low, interval.high) if isinstance(end, Infinity)]


def _least_values(function: Expression, interval: Interval) -> Iterator[tuple[Extended, Expression]]:
    """Rational values that are reached at a point or in a limit, and may be the least."""
    grid = points.grid(interval)
    nearest = grid[np.argsort(np.abs(grid), kind="stable")]
    lowest = str(points.rational_of(nearest[np.nan_to_num(evaluate(function, [nearest]), nan=np.inf).argmin()]))
    ends = [str(end) for end, closed in interval.ends if closed]
    places: list[Expression] = [lowest, *ends, *(("*", turns, "pi") for turns in ("1", "1/2", "-1/2", "3/2"))]
    for place in places:
        there = enclose(at(function, [place])) if interval.includes(enclose(place)) else None
        if there is not None and there.is_bounded:
            guess = points.simplest(there.low, there.high)
            if points.is_zero(subtract(at(function, [place]), str(guess))):
                yield guess, place
    for end in _infinite_ends(interval):
        final = limit(function, points.tail(ONE * end.sign, end).intersection(interval), end)
        if isinstance(final, Interval) and final.is_point:
            yield final.low, str(end)


def _paths(box: Box) -> Iterator[tuple[list[Expression], Interval]]:
    """Diagonals, lines along the axes, and paths that turn a corner at the origin; each with its times."""
    yield ["x1"] * len(box), box[0]
    for axis, side in enumerate(box[:MAX_AXES] if len(box) > 1 else ()):
        for level in (ZERO, ONE):
            fixed = [str(level if level in other else points.middle(other)) for other in box]
            yield [*fixed[:axis], "x1", *fixed[axis + 1 :]], side
    if len(box) > 1 and all(side.is_compact for side in box):
        for first in (1, -1):
            ends = [(side.low, side.high)[:: first if axis == 0 else 1] for axis, side in enumerate(box)]
            yield [("+", str(a), ("*", str(b - a), "x1")) for a, b in ends], Interval(ZERO, ONE)
    bent: list[tuple[Expression, Expression]] = [
        ("x1", negate("x1")),
        ("x1", ("abs", "x1")),
        (("max", "x1", "0"), ("min", "x1", "0")),
    ]
    for one, other in bent if len(box) > 1 else ():
        yield [one, *[other] * (len(box) - 1)], box[0]
        yield [other, *[one] * (len(box) - 1)], box[0]


def _spanning_paths(inner: Expression, box: Box) -> list[tuple[list[Expression], Interval]]:
    """The paths of the box along which the function seems to take all its values."""
    taken = np.arctan(evaluate(inner, sample(box, 512, np.random.default_rng(0)).T))
    spanning = []
    for path, times in _paths(box):
        if all(side.includes(enclose(x, [times])) for x, side in zip(path, box, strict=True)):
            along = np.arctan(evaluate(at(inner, path), [points.grid(times)]))
            if np.fmin.reduce(along) < taken.min() + 1e-2 and np.fmax.reduce(along) > taken.max() - 1e-2:
                spanning.append((path, times))
    return spanning[:MAX_PATHS]


def guesses(decide: Decide, subject: Subject, seed: int) -> Iterator[Guess]:
    """Sections, or their absence, by the innermost and the outermost function through which the map factors."""
    inners = [found for found in structure.scalar_inners(subject.outputs) if not isinstance(found[0], str)]
    is_small = structure.size(("+", *subject.outputs)) <= MAX_PARTS
    if len(subject.box) == 1:
        proper = [(inner, outer) for inner, outer in inners[:MAX_INNER] if is_small and outer != ["x1"]]
        inners = list(islice((found for found in proper if attempt(_range)(Signs(), found[0], subject.box)), 1))
    elif not inners and is_small and len((front := structure.linear_front(subject))[0]) == 1:
        inners = [(structure.combination(list(map(variable, range(len(subject.box)))), front[0][0]), front[1])]
    else:
        inners = inners[:1] + inners[1:][-1:]
    for inner, outer in inners:
        yield partial(_through_an_interval, decide, subject, inner, outer, seed)


def _range(signs: Signs, inner: Expression, box: Box) -> tuple[Interval, Subject, dict[str, Any]]:
    """The interval onto which the function takes the box, its restriction to a path that spans it, and the evidence."""
    for path, times in _spanning_paths(inner, box):
        with signs.trying(1 / 2):
            along = structure.tidy(at(inner, path))
            (low, below), (high, above) = (infimum(signs, f, times.closure()) for f in (along, negate(along)))
            is_taken = [
                end["at"] not in ("inf", "-inf") and times.includes(value(end["at"], signs)) for end in (below, above)
            ]
            values = Interval(low, -high, *is_taken)
            evidence: dict[str, object] = {"values": str(values), "times": str(times), "path": path, "along": along}
            evidence |= {"ends": [below, above], "within": within(signs, inner, box, values)}
            evidence |= {"equal_along": equality(signs, [at(inner, path)], [along], [times])}
            if not values.is_point:
                return values, Subject([along], [times]), evidence
    raise NotFound


def _through_an_interval(
    decide: Decide, subject: Subject, inner: Expression, outer: list[Expression], seed: int
) -> Finding:
    signs = Signs()
    values, along, evidence = _range(signs, inner, subject.box)
    rest = Subject(outer, [values])
    found = decide(structure.graph_of(rest), rest.box, seed)
    if found is None:
        raise NotFound
    evidence |= {"inner": inner, "proof": found.proof, **structure.factorisation(signs, subject, [inner], outer)}
    path = structure.shown(Subject(evidence["path"], along.box))
    reason = f"{structure.text(inner, subject)} takes the domain onto {show_interval(values)}"
    if found.verdict == "proved":
        lifted = decide(structure.graph_of(along), along.box, seed)
        if lifted is None or lifted.verdict != "proved":
            raise NotFound
        evidence["lifted"] = lifted.proof
        reason += f", with a section{f' along the path {path}' if len(subject.box) > 1 else ''}"
    reason += "." if outer == ["x1"] else f". The map is {structure.shown(rest)} of that. {found.reason}"
    rule = "interval-section" if found.verdict == "proved" else "interval-no-section"
    return replace(found, proof=proof(rule, **evidence), reason=reason, witness=None, near=None)
