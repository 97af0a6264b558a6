"""From findings about readouts to proposals."""

from collections.abc import Sequence
from dataclasses import replace

from verify.certificates import certificate, proof
from verify.checks.findings import Finding, proved, refuted
from verify.checks.formula import plots
from verify.checks.formula.proposals import discontinuity, evidence_fields
from verify.checks.formula.structure import subject_of
from verify.checks.identity import equality
from verify.checks.injectivity.boxes import read_sides
from verify.checks.readouts import circles, coverings, images, lifting, sections
from verify.checks.readouts.images import Space
from verify.checks.scalar.budget import attempt
from verify.checks.scalar.signs import Signs
from verify.kernel.claims import COVERING, LOCALLY_INJECTIVE, SECTION
from verify.kernel.core import Context, Statement
from verify.kernel.graph import expressions
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.rules.formulas.subjects import Subject
from verify.kernel.rules.readouts.circles import LIFTS, WINDING
from verify.kernel.rules.readouts.images import AVOIDABLE, COLLARED, DENSE_IMAGE
from verify.kernel.rules.readouts.sections import GIVEN_SECTION
from verify.maps.formula import Formula
from verify.maps.graph import Graph
from verify.results import Proposal
from verify.statements import sentence

NO_RULE = (
    "No rule decides it for a map of this form. docs/readouts.md lists the forms; a part of the model may have one."
)


def proposal(
    name: str, graph: Graph, statement: Statement, found: Finding | None, subject: Subject | None = None
) -> Proposal:
    claim = sentence(statement, *graph.notes)
    if found is None:
        return Proposal(name, claim, NO_RULE)
    fields = evidence_fields(subject, found)
    if subject is not None and "plots" not in fields and (drawn := plots.drawn(subject)):
        fields["plots"] = drawn
    return Proposal(name, claim, found.reason, certificate(statement, found.verdict, found.proof), fields=fields)


def _unknown(name: str, graph: Graph, statement: Statement) -> Proposal:
    reason = f"No rule knows {', '.join(graph.unknown[:8])}. Check the parts around it with --from and --to."
    return Proposal(name, sentence(statement, *graph.notes), reason)


def section(graph: Graph, domain: Sequence[str], seed: int) -> Proposal:
    box = read_sides(domain)
    statement = SECTION(graph.statement(), list(map(str, box)))
    if graph.unknown:
        return _unknown("section", graph, statement)
    subject = attempt(subject_of)(graph, box)
    found = (subject and discontinuity(subject, "no-continuous-retraction")) or sections.decide(graph, box, seed)
    if found and found.verdict == "refuted":
        found = replace(found, reason=found.reason + " That alone does not make it a bad readout.")
    return proposal("section", graph, statement, found, subject)


def given_section(graph: Graph, domain: Sequence[str], given: Graph, seed: int) -> Proposal:
    box = read_sides(domain)
    graph = replace(graph, notes=(*graph.notes, *given.notes))
    formulas = (
        given.formula.outputs
        if given.formula
        else None
        if given.unknown
        else attempt(expressions)(given.exact, Context())
    )
    if formulas is None:
        cause = (
            f"No rule knows {', '.join(given.unknown[:8])}."
            if given.unknown
            else "It cannot be written out as formulas."
        )
        return Proposal("given-section", " ".join(["The given map is a section.", *graph.notes]), cause)
    statement = GIVEN_SECTION(graph.statement(), list(map(str, box)), formulas)
    if graph.unknown:
        return _unknown("given-section", graph, statement)
    return proposal("given-section", graph, statement, sections.check_given(graph, box, formulas))


def covering(graph: Graph, domain: Sequence[str], seed: int) -> Proposal:
    box = read_sides(domain)
    statement = COVERING(graph.statement(), list(map(str, box)))
    if graph.unknown:
        return _unknown("covering", graph, statement)
    subject = attempt(subject_of)(graph, box)
    found = (subject and discontinuity(subject, "no-continuous-covering")) or coverings.decide(graph, box, seed)
    answer = proposal("covering", graph, statement, found, subject)
    if subject and found and found.proof["rule"] in ("standard-covering", "path-that-does-not-lift"):
        return replace(answer, fields={**answer.fields, **lifting.sheets(subject)})
    return answer


def local_injectivity(graph: Graph, domain: Sequence[str], seed: int) -> Proposal:
    box = read_sides(domain)
    statement = LOCALLY_INJECTIVE(graph.statement(), list(map(str, box)))
    return proposal("locally-injective", graph, statement, coverings.local_injectivity(graph, box, seed))


def covering_details(graph: Graph, domain: Sequence[str], seed: int) -> list[Proposal]:
    """For a map onto a circle or torus: whether it is a local homeomorphism, and its deck transformations."""
    subject = attempt(subject_of)(graph, read_sides(domain)) if graph.formula else None
    if subject is None or attempt(circles.unrolled)(subject) is None:
        return []
    details = [local_injectivity(graph, domain, seed), *lifting.deck_transformations(subject, domain)]
    return [detail for detail in details if detail.certificate]


def dense_image(graph: Graph, space: Space, seed: int) -> Proposal:
    filled = images.filling(graph, space, seed)
    found = filled and proved(
        "Every point of the space is a value, or a limit of values.", "known-image", **filled.evidence
    )
    return proposal(
        "dense-image", graph, DENSE_IMAGE(graph.statement(), space), found or images.missed_region(graph, space)
    )


def collared(graph: Graph, space: Space, seed: int) -> Proposal:
    found = None
    if (filled := images.filling(graph, space, seed)) and filled.misses_a_point:
        found = refuted(
            "It misses one point of the sphere, and a point has no collar.", "uncollared-point", **filled.evidence
        )
    elif filled:
        found = proved("It misses nothing, or only closed faces of the space.", "collared-faces", **filled.evidence)
    return proposal("collared", graph, COLLARED(graph.statement(), space), found)


def avoidable(graph: Graph, space: Space, inputs: int, seed: int) -> Proposal:
    found, dimension = None, graph.outputs - 1
    if (filled := images.filling(graph, space, seed)) and filled.misses_a_point:
        reason = f"S is one point, of dimension 0, and dim Y = {dimension}."
        conclude, rule = (proved, "dimension-count") if inputs < dimension else (refuted, "dimension-excess")
        found = conclude(reason, rule, **filled.evidence)
    return proposal("avoidable", graph, AVOIDABLE(graph.statement(), space, inputs), found)


def winding(loop: Formula, seed: int) -> Proposal:
    counted = circles.winding_number(loop.primitives())
    if counted is None:
        return Proposal("winding", f"The loop {loop} has a winding number.", "It could not be kept from the origin.")
    turns, by = counted
    reason = f"It passes through {len(by['evidence']['sides'])} half-planes, whose quarter turns add up to that."
    fields = {"plots": lifting.loop_plots(loop.primitives()), "metrics": {"winding_number": turns}}
    return Proposal("winding", "", reason, certificate(WINDING(loop.outputs, turns), "proved", by), fields=fields)


def lifts(loop: Formula, seed: int) -> Proposal:
    """Can a map of the circle into the circle be approximated through the covering t ↦ (cos t, sin t)?"""
    statement = LIFTS(loop.outputs, "2")
    claim = sentence(statement)
    cosine, sine = loop.primitives()
    radius = [("+", ("^", cosine, "2"), ("^", sine, "2"))]
    counted, equal = (
        circles.winding_number([cosine, sine]),
        attempt(equality)(Signs(), radius, ["1"], [Interval(ZERO, ONE)]),
    )
    if counted is None or equal is None or counted[0] == 0:
        return Proposal("lifts", claim, "The target was not shown to stay on the unit circle and wind around it.")
    reason = (
        f"The target has the winding number {counted[0]}, while f returns to its first value. The angle between "
        "them therefore passes a half turn, and there the output is opposite to the target: the error is exactly 2."
    )
    by = certificate(
        statement, "refuted", proof("winding-obstruction", turns=counted[0], proof=counted[1], equal=equal)
    )
    fields = {"plots": lifting.loop_plots([cosine, sine]), "floor": "2"}
    return Proposal("lifts", claim, reason, by, fields=fields)
