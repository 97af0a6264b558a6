"""Whether a map is a covering projection onto its image."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verify.certificates import proof
from verify.checks.findings import Finding, proved, refuted
from verify.checks.formula import collisions, search, structure
from verify.checks.identity import equality
from verify.checks.injectivity.search import Search, decide_formula
from verify.checks.readouts import circles, reductions
from verify.checks.readouts.common import Guess, embedding, first_accepted, onto_prefixes
from verify.checks.scalar.budget import attempt
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box, at
from verify.kernel.claims import COVERING, LOCALLY_INJECTIVE
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.rules.formulas.subjects import Subject, factors
from verify.kernel.rules.readouts.folds import segment
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate

MAX_TRIED_FACTORS = 8
MAX_PAIRS = 48


def decide(graph: Graph, box: Box, seed: int) -> Finding | None:
    return first_accepted(COVERING, graph, box, _guesses(graph, box, seed))


def _guesses(graph: Graph, box: Box, seed: int) -> Iterator[Guess]:
    subject = attempt(structure.subject_of)(graph, box)
    if subject is not None:
        yield partial(circles.standard_covering, subject, about_section=False)
    yield lambda: _wrapped(embedding(graph, box, seed), "one-sheet", "So it is a covering with one sheet.")
    yield lambda: _wrapped(fold(graph, box, seed), "not-locally-injective", "A covering is locally injective.")
    yield partial(reductions.by_stages, COVERING, decide, graph, box, seed)
    if subject is not None:
        yield partial(circles.whole_turn, subject, about_section=False)
        yield partial(reductions.by_product, COVERING, decide, subject, seed)
        yield partial(reductions.by_equivalence, COVERING, decide, subject, seed)
    yield partial(circles.crossing_curve, graph, box, seed, about_section=False)
    if subject is not None:
        yield partial(reductions.by_closed_curve, COVERING, decide, subject, seed)
        for rewrite in (reductions.by_linear_front, reductions.by_respelling, reductions.by_constant_directions):
            yield partial(rewrite, COVERING, decide, subject, seed)


def _wrapped(found: Finding | None, rule: str, conclusion: str) -> Finding | None:
    return found and replace(found, proof=proof(rule, proof=found.proof), reason=f"{found.reason} {conclusion}")


def local_injectivity(graph: Graph, box: Box, seed: int) -> Finding | None:
    """Whether every point has a neighbourhood on which the map is injective."""

    def by_angles() -> Finding | None:
        inner = circles.unrolled(structure.subject_of(graph, box))
        found = decide_formula(inner, seed)
        reason = f"{structure.shown(inner)} is injective, and t ↦ (cos t, sin t) is so on every short interval."
        return found and proved(reason, "injective-angles", proof=found.proof)

    return first_accepted(LOCALLY_INJECTIVE, graph, box, [by_angles]) or fold(graph, box, seed)


def fold(graph: Graph, box: Box, seed: int) -> Finding | None:
    """A refutation of local injectivity."""
    return first_accepted(LOCALLY_INJECTIVE, graph, box, _fold_guesses(graph, box, seed))


def _fold_guesses(graph: Graph, box: Box, seed: int) -> Iterator[Guess]:
    subject = attempt(structure.subject_of)(graph, box)
    if subject is not None and search.is_scalar(subject):
        yield lambda: _local(decide_formula(subject, seed))
        return
    finder = Search(seed)
    yield lambda: _local(finder.bottleneck(graph.exact))
    yield lambda: _local(finder.refute(graph.exact, list(box), False))
    yield partial(_first_stage, graph, box, seed)
    if subject is not None:
        yield partial(_factor, subject, seed)
        yield partial(_inner, subject, seed)
        yield partial(_along_axes, subject, seed)
        for path in _circles(len(subject.box)):
            yield partial(_constant_arc, subject, path)
        yield lambda: _local(collisions.turned_over(subject, len(graph.layers)))
        yield partial(_merging_rays, subject)
        yield partial(circles.branch_point, subject, about_section=False)
        yield lambda: _local(collisions.turning(subject))


def _local(found: Finding | None) -> Finding | None:
    return found and replace(found, proof=proof("local-collision", proof=found.proof))


def _first_stage(graph: Graph, box: Box, seed: int) -> Finding | None:
    cuts = graph.cuts()
    if len(cuts) <= 2:
        return None
    start, before = next(prefix for prefix in onto_prefixes(graph, box, seed, False) if prefix[0] < cuts[-1])
    stop = cuts[cuts.index(start) + 1]
    found = fold(graph.part(start, stop), [LINE] if start else box, seed)
    if found is None:
        return None
    reason = f"{graph.exact.layers[stop - 1].label} folds, and all its inputs are reached. {found.reason}"
    return refuted(reason, "staged-fold", start=start, before=before, stop=stop, proof=found.proof)


def _factor(subject: Subject, seed: int) -> Finding | None:
    for index, factor in enumerate(factors(subject, Signs())[0][:MAX_TRIED_FACTORS]):
        if len(factor.box) < len(subject.box) and (found := fold(structure.graph_of(factor), factor.box, seed)):
            reason = f"It has the factor {structure.shown(factor)}. {found.reason}"
            return refuted(reason, "product-fold", factor=index, proof=found.proof)
    return None


def _inner(subject: Subject, seed: int) -> Finding | None:
    for inner, outer in collisions.inner_maps(subject):
        simpler = Subject(inner, subject.box)
        if found := fold(structure.graph_of(simpler), subject.box, seed):
            reason = f"It depends on the input only through {structure.shown(simpler)}, which folds. {found.reason}"
            evidence = structure.factorisation(Signs(), subject, inner, outer)
            return replace(found, proof=proof("inner-fold", inner=inner, proof=found.proof, **evidence), reason=reason)
    return None


def _along_axes(subject: Subject, seed: int) -> Finding | None:
    for axis, (sides, line) in enumerate(collisions.axes(subject)):
        if found := fold(structure.graph_of(line), line.box, seed):
            return refuted(
                f"Let only x{axis + 1} vary. {found.reason}", "fold-on-a-part", sides=sides, proof=found.proof
            )
    return None


def _circles(size: int) -> Iterator[list[Expression]]:
    """Arcs that polar maps, Exp and softmax collapse: around the origin, along the diagonal and along an axis."""
    for radius in ("1", "pi", ("*", "2", "pi")) if size > 1 else ():
        yield [("*", radius, ("cos", "x1")), ("*", radius, ("sin", "x1")), *["0"] * (size - 2)]
    yield ["x1"] * size
    for axis in range(min(size, MAX_TRIED_FACTORS)):
        yield ["x1" if k == axis else "0" for k in range(size)]


def _constant_arc(subject: Subject, path: list[Expression]) -> Finding:
    times = [Interval(ZERO, ONE)]
    equal = equality(Signs(), subject.at(path), subject.at([at(item, ["0"]) for item in path]), times)
    reason = f"It takes one value all along the path {structure.shown(Subject(path, times))}, 0 ≤ x ≤ 1."
    return refuted(reason, "constant-arc", path=path, equal=equal)


def _merging_rays(subject: Subject) -> Finding | None:
    """A collision that persists as both points move straight to one of them, to their midpoint or to the origin."""
    signs, times = Signs(), [Interval(ZERO, ONE)]
    for x, y in (both for pairs in collisions.lattice_pairs(subject) for both in pairs[:MAX_PAIRS]):
        midpoint = [structure.tidy(("*", "1/2", ("+", a, b))) for a, b in zip(x, y, strict=True)]
        for centre in (x, midpoint, ["0"] * len(x)):
            left, right = (subject.at(segment(centre, end)) for end in (x, y))
            signs.evaluations(("+", *left), 1)
            values = [[evaluate(item, [np.array([0.01, 0.3, 0.7])]) for item in side] for side in (left, right)]
            inside = all(side.includes(enclose(a)) for a, side in zip(centre, subject.box, strict=True))
            if inside and np.allclose(values[0], values[1], 1e-10, 1e-13):
                with signs.trying(1 / 4):
                    equal = equality(signs, left, right, times)
                    start, *ends = (structure.shown(Subject(point, times)) for point in (centre, x, y))
                    reason = (
                        f"It takes the same values on the way from {start} to {ends[0]} as on the way to {ends[1]}."
                    )
                    return refuted(reason, "merging-rays", centre=centre, x=x, y=y, equal=equal)
    return None
