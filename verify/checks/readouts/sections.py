"""Finding a section, checking a given one, or showing that there is none."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from flint import fmpq

from verify.checks.findings import Finding, holds, proved, refuted, show_point
from verify.checks.formula import structure
from verify.checks.formula.continuity import find_singularity
from verify.checks.identity import equality, exact_point, sample
from verify.checks.injectivity.planes import onto_plane
from verify.checks.readouts import circles, ranges, reductions, scalar_sections
from verify.checks.readouts.common import Guess, embedding, first_accepted, homeomorphism
from verify.checks.scalar import points
from verify.checks.scalar.budget import STEPS, attempt
from verify.checks.scalar.runs import Run, monotone_runs
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box, at, period
from verify.kernel.claims import SECTION
from verify.kernel.expressions import Expression, read_expression, subtract, variable
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.rules.formulas.subjects import Subject, restricted
from verify.kernel.rules.readouts.sections import GIVEN_SECTION
from verify.maps.formula import Formula
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate
from verify.printing import show_interval

MAX_SLICES = 8


def decide(graph: Graph, box: Box, seed: int) -> Finding | None:
    """Whether the map has a continuous right inverse on its image."""
    return first_accepted(SECTION, graph, box, _guesses(graph, box, seed))


def _guesses(graph: Graph, box: Box, seed: int) -> Iterator[Guess]:
    standard = {"softmax": "The logarithm", "log_softmax": "The identity"}.get(graph.layers[0].op, "A pseudo-inverse")
    yield lambda: proved(f"{standard} is a section.", "standard-section")
    subject = attempt(structure.subject_of)(graph, box)
    if subject is not None:
        yield partial(circles.whole_turn, subject, about_section=True)
        yield partial(circles.standard_covering, subject, about_section=True)
    yield lambda: _inverse(embedding(graph, box, seed))
    yield partial(reductions.by_stages, SECTION, decide, graph, box, seed)
    yield partial(onto_plane, graph, list(box), seed)
    if subject is None:
        return
    if graph.inputs == graph.outputs == 1:
        yield from _scalar_guesses(subject, seed)
    yield partial(reductions.by_product, SECTION, decide, subject, seed)
    for candidate in _candidates(subject):
        yield partial(_explicit, subject, candidate)
    yield partial(reductions.by_equivalence, SECTION, decide, subject, seed)
    yield partial(_onto_slice, subject)
    yield from ranges.guesses(decide, subject, seed)
    yield partial(circles.crossing_curve, graph, box, seed, about_section=True)
    yield partial(reductions.by_closed_curve, SECTION, decide, subject, seed)
    yield partial(circles.branch_point, subject, about_section=True)
    for rewrite in (reductions.by_linear_front, reductions.by_respelling, reductions.by_constant_directions):
        yield partial(rewrite, SECTION, decide, subject, seed)


def _inverse(found: Finding | None) -> Finding | None:
    return found and proved(found.reason + " That inverse is the section.", "inverse-section", proof=found.proof)


def _scalar_guesses(subject: Subject, seed: int) -> Iterator[Guess]:
    (expression,), (interval,) = subject
    runs = monotone_runs(expression, interval) or []
    full = scalar_sections.widest(expression, runs) if runs else []
    for run in full[: 1 if interval == LINE else 4]:
        yield partial(_one_period, subject, run, seed)
    for run in full[:2]:
        yield partial(scalar_sections.monotone_run, Signs(3 * STEPS), expression, interval, run)
    for run in full[:1]:
        yield partial(_one_side, subject, run, seed)
    yield partial(scalar_sections.endless_folds, Signs(), expression, interval)
    yield partial(scalar_sections.folds_apart, Signs(), expression, interval, runs)


def _on_part(subject: Subject, part: Interval, seed: int, reason: str, **evidence: object) -> Finding | None:
    found = decide(structure.graph_of(subject), [part], seed)
    if found is None or found.verdict != "proved":
        return None
    return proved(f"{reason} {found.reason}", "same-image", sides=[str(part)], proof=found.proof, **evidence)


def _one_period(subject: Subject, run: Run, seed: int) -> Finding | None:
    signs, length = Signs(), points.candidate_period(list(subject.outputs))
    if length is None or not run.interval.is_bounded:
        return None
    size = period(subject.outputs, length, signs).high
    # The window holds the run in its middle, and so no other turn that is as high or as low.
    centre, reach = (run.interval.low + run.interval.high) / 2, size * fmpq(33, 64)
    part = Interval(
        points.simplest(centre - reach - size / 64, centre - reach),
        points.simplest(centre + reach, centre + reach + size / 64),
    )
    (interval,) = subject.box
    if not interval.includes(part) or interval.high + -interval.low < 2 * size:
        return None
    defined = structure.definedness(signs, Subject(subject.outputs, [LINE]))
    return _on_part(subject, part, seed, "It is periodic.", period=length, defined=defined)


def _one_side(subject: Subject, run: Run, seed: int) -> Finding | None:
    """A function that is even about an end of the run, or about 0, takes all its values on that side."""
    (interval,) = subject.box
    ends = zip((run.interval.low, run.interval.high), run.exact, ("1", "-1"), strict=True)
    for end, exact, inwards in [*ends, (ZERO, ZERO not in run.interval, "1" if run.interval.low > 0 else "-1")]:
        if exact and end in interval.interior():
            part = interval.split(end)[inwards == "1"]
            moved = "+", str(end), ("*", inwards, ("abs", subtract("x1", str(end))))
            with (signs := Signs()).trying():
                evidence = _same_images(signs, subject, [moved], [part])
                reason = f"It is even about {end}, so {show_interval(part)} has the whole image."
                return _on_part(subject, part, seed, reason, moved=[moved], **evidence)
    return None


def _same_images(signs: Signs, subject: Subject, moved: Sequence[Expression], into: Box) -> dict[str, object]:
    equal = equality(signs, subject.at(moved), subject.outputs, subject.box)
    return {
        "equal": equal,
        "ranges": [ranges.within(signs, item, subject.box, side) for item, side in zip(moved, into, strict=True)],
    }


def _candidates(subject: Subject) -> Iterator[list[Expression]]:
    """Sections that common readouts have: of a constant, a retraction, a softmax, a norm, and an affine map."""
    outputs = [variable(index) for index in range(len(subject.outputs))]
    padding = ["0"] * (len(subject.box) - len(outputs))
    yield [str(points.middle(side)) for side in subject.box]
    if len(subject.box) >= len(outputs):
        for shape in (lambda y: y, lambda y: ("log", y), lambda y: ("^", y, "1/2")):
            yield [*map(shape, outputs), *padding]
    if len(outputs) > len(subject.box):
        yield [*outputs[: len(subject.box)]]
        yield [*outputs[-len(subject.box) :]]
    if len(outputs) == len(subject.box) + 1:
        yield [subtract(("log", y), ("log", outputs[-1])) for y in outputs[:-1]]
    if (inverse := structure.right_inverse(subject)) is not None:
        yield inverse


def _explicit(subject: Subject, section: list[Expression]) -> Finding:
    found = _right_inverse(subject, section)
    reason = f"{Formula(len(subject.outputs), tuple(section))}, as a function of the output, is a section."
    return proved(reason, "explicit-section", section=section, proof=found.proof)


def _right_inverse(subject: Subject, section: Sequence[Expression]) -> Finding:
    evidence = _same_images(Signs(), subject, [at(item, subject.outputs) for item in section], subject.box)
    reason = (
        "It is defined, and so continuous, on the whole image; it lands in the domain; and ρ(s(y)) = y identically."
    )
    return proved(reason, "right-inverse", **evidence)


def _onto_slice(subject: Subject) -> Finding | None:
    count, size = len(subject.outputs), len(subject.box)
    for first in range(size - count + 1)[:MAX_SLICES] if size > count else ():
        for level in (ZERO, ONE):
            sides = [
                side if first <= k < first + count else Interval.point(level if level in side else points.middle(side))
                for k, side in enumerate(subject.box)
            ]
            part = restricted(subject, sides)
            if part.on_whole_space and _seems_unbounded(part) and (lemma := homeomorphism(structure.graph_of(part))):
                reason = f"With the other inputs fixed it is the homeomorphism {structure.shown(part)}."
                defined = structure.definedness(Signs(), subject)
                return proved(reason, "onto-slice", sides=list(map(str, sides)), defined=defined, proof=lemma)
    return None


def _seems_unbounded(subject: Subject) -> bool:
    """Whether the outputs still grow far out along the diagonal, both ways, as those of a homeomorphism should."""
    times = np.array([[-1e2, -1e12], [1e2, 1e12]])
    sizes = sum(np.abs(evaluate(output, [times] * len(subject.box))) for output in subject.outputs)
    return not np.any(np.abs(np.diff(sizes)) < 1e-9)


@attempt
def check_given(graph: Graph, box: Box, given: Sequence[Expression]) -> Finding | None:
    """Whether these formulas in the outputs are a section."""
    subject = structure.subject_of(graph, box)
    section = [read_expression(item, graph.outputs) for item in given]
    lifted = [read_expression(at(item, subject.outputs), graph.inputs) for item in section]
    if found := find_singularity(Subject(lifted, subject.box)):
        reason = f"It is not defined on the whole image: s(ρ(x)) {found.describe()}."
        return refuted(reason, "no-right-inverse", undefined=found.proof)
    rows = sample(subject.box, 64, np.random.default_rng(0))
    gaps = [evaluate(subtract(a, b), rows.T) for a, b in zip(subject.at(lifted), subject.outputs, strict=True)]
    for index in [*np.argsort(-np.nan_to_num(np.abs(gaps)).max(axis=0), kind="stable")[:3], *range(8)]:
        reason = f"At y = ρ({show_point(rows[index])}), s(y) is outside the domain or ρ(s(y)) is not y."
        guess = refuted(reason, "no-right-inverse", point=exact_point(rows[index]))
        if holds(GIVEN_SECTION(graph.exact, list(box), section), "refuted", guess.proof):
            return guess
    return _right_inverse(subject, section)
