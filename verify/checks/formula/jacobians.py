"""Proofs of injectivity from the Jacobian of a formula."""

from itertools import permutations, product
from typing import Any

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.formula.structure import definedness
from verify.checks.identity import equality, sample
from verify.checks.scalar import points
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.goals import Goal
from verify.checks.scalar.monotone import monotonicity
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box
from verify.kernel.expressions import derivative
from verify.kernel.intervals import Interval
from verify.kernel.rules.formulas import jacobians
from verify.kernel.rules.formulas.subjects import Subject
from verify.maps.numeric import evaluate, to_float

MAX_HALVINGS = 14  # for each variable
MAX_OUTPUTS = 6
MARGIN = fmpq(1, 1024)
CUSP_DEPTH = 6  # of the halvings, from which a curve is suspected of having a cusp


def _univalence(signs: Signs, subject: Subject) -> dict[str, object] | None:
    """A left inverse R of the mean Jacobian, and Perron weights in which I − RJ is a contraction."""
    with signs.trying():
        ends = np.array(
            [[[to_float(e.low), to_float(e.high)] for e in row] for row in jacobians.jacobian(subject, signs)]
        )
        usable = np.isfinite(ends).all(axis=(1, 2))
        ends[~usable] = 0
        centre, radius = ends.mean(axis=2), np.ptp(ends, axis=2) / 2
        inverse = np.linalg.pinv(centre) * usable
        slack = np.eye(len(inverse)) - np.abs(inverse) @ radius - np.abs(np.eye(len(inverse)) - inverse @ centre)
        weights = np.linalg.lstsq(slack, np.ones(len(inverse)), rcond=None)[0]
        if (weights > 0).all() and np.isfinite(weights).all():
            evidence = {
                "inverse": [list(map(points.rational_of, row)) for row in inverse],
                "weights": list(map(points.rational_of, weights)),
            }
            jacobians.require_univalent(subject, evidence, signs)
            return evidence
    return None


def _monotone_output(signs: Signs, subject: Subject, box: Box) -> dict[str, object] | None:
    """A curve passes through a cusp without a collision if one of its coordinates is strictly monotone there."""
    for output in subject.outputs[:MAX_OUTPUTS]:
        if points.sampled_sign(derivative(signs.resolved(output, box).branches[0]), box[0]):
            with signs.trying(1 / 8):
                lemma = proof("derivative-sign", **monotonicity(signs, output, box[0]))
                equal = equality(signs, [output], [output], box)
                step = {"by": "inverse", "known": subject.outputs.index(output), "outer": output, "gives": "x1"}
                step |= {"equal": equal, "range": None, "proof": lemma}
                defined = definedness(signs, Subject(subject.outputs, box))
                return {"proof": proof("elimination", defined=defined, steps=[step])}
    return None


def separation(signs: Signs, subject: Subject) -> Proof:
    """Halve pairs of boxes until each pair is told apart, or lies where the map is injective."""
    nodes: list[Any] = []
    waiting: list[tuple[Box, Box, int]] = [(subject.box, subject.box, 0)]
    while waiting:
        first, second, depth = waiting.pop()
        if first != second and jacobians.apart(subject, first, second, signs):
            nodes.append(None)
            continue
        hull = [a.hull(b) for a, b in zip(first, second, strict=True)]
        sizes = [[to_float(side.high + -side.low) for side in box] for box in (first, second, hull)]
        is_near = max(sizes[2]) <= 4 * max(*sizes[0], *sizes[1])
        if is_near and (found := _univalence(signs, Subject(subject.outputs, hull))):
            nodes.append(found)
            continue
        if is_near and len(hull) == 1 and depth >= CUSP_DEPTH and (found := _monotone_output(signs, subject, hull)):
            nodes.append(found)
            continue
        if depth >= 2 * MAX_HALVINGS * len(hull) or not all(side.is_bounded for side in hull):
            raise NotFound
        side, axis = divmod(int(np.argmax(sizes[:2])), len(hull))
        nodes.append({"cut": [side, axis, points.middle((first, second)[side][axis])]})
        waiting += [(*pair, depth + 1) for pair in reversed(jacobians.halved(first, second, *nodes[-1]["cut"]))]
    return proof("separation", defined=definedness(signs, subject), nodes=nodes)


def p_matrix(signs: Signs, subject: Subject) -> Proof:
    """Positive principal minors on the box; or, on an open box around it, none negative and a positive determinant."""
    minors = jacobians.principal_minors(subject.outputs)
    with signs.trying(2 / 3):
        hints = [signs.signed(minor, subject.box, Goal(1, strict=True)).hint for minor in minors]
        return proof("p-matrix", defined=definedness(signs, subject), minors=hints)
    around = Subject(subject.outputs, list(map(_opened, subject.box)))
    hints = [signs.signed(minor, around.box, Goal(1, strict=minor is minors[-1])).hint for minor in minors]
    return proof("weak-p-matrix", around=list(map(str, around.box)), defined=definedness(signs, around), minors=hints)


def _opened(side: Interval) -> Interval:
    low, high = side.low + -MARGIN * side.low_closed, side.high + MARGIN * side.high_closed
    return Interval(low, high, False, False)


def likely_p_matrix(subject: Subject) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """An order and signs for the outputs with which sampling finds only positive principal minors."""
    size, columns = len(subject.box), sample(subject.box, 64, np.random.default_rng(0)).T
    if size != len(subject.outputs) or not 2 <= size <= jacobians.MAX_MINOR:
        raise NotFound
    for order, flips in product(permutations(range(size)), product((1, -1), repeat=size)):
        outputs = [("*", str(flip), subject.outputs[k]) for k, flip in zip(order, flips, strict=True)]
        if all((evaluate(minor, columns) >= 0).all() for minor in jacobians.principal_minors(outputs)):
            return order, flips
    raise NotFound
