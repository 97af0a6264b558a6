"""A question about a map with switches: they may be constant, or its pieces may join up, or fail to."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verify.certificates import certificate, proof
from verify.checks import readouts
from verify.checks.findings import Finding, attempt
from verify.checks.injectivity.proposals import layers
from verify.checks.injectivity.search import Search
from verify.checks.scalar import budget
from verify.checks.spaces import images, proposals
from verify.checks.spaces.common import sides_of, spelled, wrapped
from verify.checks.spaces.guards import place_of
from verify.checks.spaces.proposals import SEARCHES, Question, concluded
from verify.checks.switches import inverses, stages
from verify.checks.switches.faults import MAX_INPUTS, Faults
from verify.checks.switches.settling import Settled, settle
from verify.checks.switches.stages import Open
from verify.kernel.core import Statement
from verify.kernel.graph import SWITCHES
from verify.kernel.spaces.claims import INVERSE_ON
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.steps import steps
from verify.results import Proposal
from verify.statements import sentence

# The last word of the names of the rules for each property.
NOUNS = {"injective": "injection", "section": "section", "covering": "covering", "homeomorphism": "homeomorphism"}
ON_BOXES = {"section": readouts.section, "covering": readouts.covering}
MAX_SWITCHES_FOR_LAYERS = 4
CONSTANT = "Its switches are constant on the domain."


def _statement(question: Question) -> Statement:
    claim = SEARCHES[question.property][0]
    return claim(*[question.graph.statement(), spelled(question.domain), spelled(question.space)][: len(claim.fields)])


def _when_settled(question: Question, plain: Settled, seed: int) -> list[Proposal] | None:
    """The answers about the map without its switches, the first carried over to the map as it is."""
    first, *rest = proposals.answers(replace(question, graph=plain.graph), seed)
    asked = first.certificate["statement"] if first.certificate else _statement(question)
    statement = {**asked, "map": question.graph.statement()}
    is_on_a_box = question.domain.kind == "box" and question.space is None
    if first.certificate is None and is_on_a_box and question.property in ON_BOXES:
        first = ON_BOXES[question.property](plain.graph, tuple(sides_of(question.domain)), seed)
    by = first.certificate
    if by is None:
        return None
    evidence: dict[str, object] = {"by_algebra": plain.by_algebra, "proof": proof(by["rule"], **by["evidence"])}
    if by["verdict"] == "refuted":
        evidence["defined"] = budget.attempt(images.into)(
            plain.graph, question.domain, Space.whole(plain.graph.outputs)
        )
        if evidence["defined"] is None:
            return None
    rule = f"settled-{'no-' * (by['verdict'] == 'refuted')}{NOUNS[question.property]}"
    whole = certificate(statement, by["verdict"], proof(rule, **evidence))
    fields = {name: item for name, item in first.fields.items() if name != "floor"}
    claim, reason = sentence(statement, *question.graph.notes), f"{CONSTANT} {first.reason}"
    return [replace(first, claim=claim, reason=reason, certificate=whole, fields=fields), *rest]


def _proof(question: Question, seed: int) -> Finding | Open:
    graph, domain, space = question.graph, question.domain, question.space
    if space is None or question.property == "injective":
        found = stages.injection(graph, domain, seed)
    else:
        found = stages.homeomorphism(graph, domain, space)
    if isinstance(found, Open) or question.property in ("injective", "homeomorphism"):
        return found
    if space is None and not domain.is_compact and (graph.outputs != domain.dimension or domain.has_boundary):
        return Open(len(graph.layers), len(graph.layers), "it is injective, but its inverse may not be continuous")
    return wrapped(found, f"glued-{NOUNS[question.property]}", "It has a continuous inverse.")


@attempt
def _refutation(question: Question, stop: int, seed: int) -> Finding | None:
    graph, name = question.graph, question.property
    if question.domain.kind != "box" or graph.inputs > MAX_INPUTS:
        return None
    faults = Faults(graph, question.domain, stop, seed)
    found = (faults.collision() if name in ("injective", "homeomorphism") else None) or faults.discontinuity()
    if found is None or name == "injective":
        return found
    if name == "homeomorphism":
        return replace(found, proof=proof("switched-no-homeomorphism", proof=found.proof))
    return replace(found, proof=proof(f"jump-no-{name}", **found.proof["evidence"]))


def _layers(question: Question, seed: int) -> Iterator[Proposal]:
    """A verdict for each layer, as for any model. Among many switches the layers are mere operators, and get none."""
    graph = question.graph
    count = sum(layer.op in SWITCHES for layer in graph.layers)
    if question.property != "injective" or question.domain.kind != "box" or count > MAX_SWITCHES_FOR_LAYERS:
        return
    for step, found in zip(steps(graph), layers(graph, list(question.domain.sides), Search(seed)), strict=True):
        part = graph.part(step.start, step.stop)
        if part.is_switched:
            part = replace(part, notes=(f"The map is the layer {step.name} ({step.kind}) alone.", *part.notes))
            domain = Space.whole(part.inputs) if step.start else question.domain
            alone = _answers(Question("injective", part, domain), seed)[0]
            found = replace(alone, id=found.id, fields={**alone.fields, "layer": found.fields["layer"]})
        yield found


def _undecided(question: Question, statement: Statement, found: Open) -> Proposal:
    stopped = f"At {place_of(question.graph, found.value)}, {found.why}."
    reason = f"No rule about switches decides it. {stopped} docs/switches.md lists what can be decided."
    return Proposal(question.property, sentence(statement, *question.graph.notes), reason)


def _inverse(question: Question, given: Graph, seed: int) -> Proposal:
    graph, domain = question.graph, question.domain
    statement = INVERSE_ON(graph.statement(), spelled(domain), given.statement())
    found = inverses.no_inverse(graph, domain, given) or inverses.inverse(graph, domain, given, seed)
    if isinstance(found, Open):
        return _undecided(question, statement, found)
    return concluded("inverse", statement, found, *dict.fromkeys([*graph.notes, *given.notes]))


def answers(question: Question, seed: int) -> list[Proposal]:
    """The verdict on the map as it is, and then those on its parts."""
    given = question.given
    if question.property == "inverse" and given and (given.is_switched or not given.unknown):
        return [_inverse(question, given, seed)]
    if question.property not in NOUNS:
        return [proposals.answer(question, seed)]
    return [*_answers(question, seed), *_layers(question, seed)]


def _answers(question: Question, seed: int) -> list[Proposal]:
    graph = question.graph
    plain = settle(graph, question.domain)
    if plain and (settled := _when_settled(question, plain, seed)):
        return settled
    statement, found = _statement(question), _proof(question, seed)
    if isinstance(found, Open):
        stops = dict.fromkeys([found.stop, len(graph.layers)])
        refutation = next(filter(None, (_refutation(question, stop, seed) for stop in stops)), None)
        if refutation is None:
            return [_undecided(question, statement, found)]
        found = refutation
    answer = concluded(question.property, statement, found, *graph.notes)
    if found.near and not found.witness:
        near = {axis: np.asarray(point).tolist() for axis, point in zip("xy", found.near, strict=True)}
        answer = replace(answer, fields={**answer.fields, "near_collision": near})
    return [answer]
