"""From findings about a map on a space to proposals: the verdict on the code as it is, and then without its guards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from verify.certificates import certificate, exact, proof
from verify.checks.findings import Finding
from verify.checks.spaces import balls, coverings, flows, guards, images, injectivity, sections
from verify.checks.spaces.common import accepts, spelled
from verify.checks.spaces.words import show_space
from verify.kernel.core import Claim
from verify.kernel.spaces import claims
from verify.kernel.spaces.sets import Space
from verify.maps.graph import UNKNOWN, Graph
from verify.results import Proposal
from verify.statements import sentence


@dataclass(frozen=True)
class Question:
    """A `property` of a map on a domain. `given` is the inverse or the section to check, where there is one."""

    property: str
    graph: Graph
    domain: Space
    space: Space | None = None
    given: Graph | None = None
    notes: tuple[str, ...] = ()


# For each property: its claim, and its search, which takes the claim's fields and then a seed.
SEARCHES: Mapping[str, tuple[Claim, Callable[..., Finding | None]]] = {
    "injective": (claims.INJECTIVE_ON, injectivity.decide),
    "section": (claims.SECTION_ON, sections.decide),
    "covering": (claims.COVERING_ON, coverings.decide),
    "homeomorphism": (claims.HOMEOMORPHISM_ONTO, coverings.homeomorphism),
    "given-section": (claims.GIVEN_SECTION_ON, sections.given_section),
    "inverse": (claims.INVERSE_ON, sections.given_inverse),
    "into": (claims.INTO, images.decide),
}
WITHIN_ROUNDING = (
    "The inputs that were tried come back as nearly as the rounding of stored numbers allows, but no rule shows that "
    "they do exactly. An inverse that is stored in floats, or is found by iteration, is no exact one."
)


def is_proved(proposal: Proposal) -> bool:
    return proposal.certificate is not None and proposal.certificate["verdict"] == "proved"


def is_a_hole(proposal: Proposal) -> bool:
    """Whether it is refuted for being undefined somewhere. Of a map without its guards, that is no news."""
    by: Any = proposal.certificate
    while isinstance(by, Mapping) and by["evidence"].get("fault") != "undefined":
        by = by["evidence"].get("proof")
    return by is not None


def concluded(name: str, statement: Mapping[str, Any], found: Finding, *notes: str) -> Proposal:
    fields: dict[str, Any] = {"steps": list(found.steps)} if found.steps else {}
    if found.witness:
        fields["witness"] = {axis: list(map(exact, point)) for axis, point in zip("xy", found.witness, strict=True)}
    if found.proof["evidence"].get("fault") == "misses":
        fields["floor"] = exact(found.proof["evidence"]["floor"])
    by = certificate(statement, found.verdict, found.proof)
    return Proposal(name, sentence(statement, *notes), found.reason, by, fields=fields)


def why_undecided(graph: Graph, domain: Space) -> str:
    """What stopped the search, with its line."""
    unknown = [(layer["operator"], value) for value, layer in enumerate(graph.layers, 1) if layer.op == UNKNOWN]
    if unknown:
        operator, value = unknown[0]
        return f"No rule knows {operator}, at least as it is used in {guards.place_of(graph, value)}."
    stopped = injectivity.first_open_stage(graph, domain)
    where = "" if graph.formula else f" The search got as far as {guards.place_of(graph, stopped)}."
    return f"No rule decides it on {show_space(domain)}.{where} docs/spaces.md lists what can be decided."


def answer(question: Question, seed: int) -> Proposal:
    """The verdict on the map as it is."""
    claim, search = SEARCHES[question.property]
    graph, given = question.graph, question.given
    third = {"space": question.space, "section": given, "inverse": given}
    fields = [graph, question.domain, *(third[name] for name in claim.fields[2:])]
    statement = claim(*(item.statement() if isinstance(item, Graph) else spelled(item) for item in fields))
    notes = dict.fromkeys([*graph.notes, *(given.notes if given else ()), *question.notes])
    unread = next((item for item in (graph, given) if item and item.unknown), None)
    if found := None if unread else search(*fields, seed):
        return concluded(question.property, statement, found, *notes)
    inverse = given if question.property == "inverse" and not unread else None
    if inverse and flows.is_within_rounding(graph, question.domain, inverse):
        return Proposal(question.property, sentence(statement, *notes), WITHIN_ROUNDING)
    return Proposal(question.property, sentence(statement, *notes), why_undecided(unread or graph, question.domain))


def _sheets(question: Question, covering: Proposal) -> list[Proposal]:
    """The number of sheets of a simply connected covering."""
    by = covering.certificate
    if question.property != "covering" or by is None or by["verdict"] != "proved":
        return []
    graph, domain = question.graph, question.domain
    space = question.space or next(iter(images.likely_spaces(graph, domain)), None)
    if space is None or not space.is_connected or not 1 < space.loops < float("inf"):
        return []
    lemma = proof("universal-cover", proof=proof(by["rule"], **by["evidence"]))
    if not accepts(claims.SHEETS, (graph, domain, space, int(space.loops)), "proved", lemma):
        return []
    statement = claims.SHEETS(graph.statement(), spelled(domain), spelled(space), int(space.loops))
    reason = f"The domain is simply connected, and the fundamental group of the space has {space.loops} elements."
    return [concluded("sheets", statement, Finding("proved", lemma, reason), *graph.notes)]


def blaming(first: Proposal, second: Proposal, removed: list[guards.Guard]) -> Proposal:
    """The verdict on the code as it is, with a pointer to the one without its guards if that is better."""
    if not is_proved(second):
        return first
    change = "Without its guards" if removed else "With 0/0 read as its limit"
    return replace(first, reason=f"{first.reason} {change} it holds: see the result {second.id}.")


def answers(question: Question, seed: int) -> list[Proposal]:
    """The verdicts on the question. Where its claim does not speak of the space, whether the map stays in that."""
    found = _with_and_without_guards(question, seed)
    if question.space is not None and "space" not in SEARCHES[question.property][0].fields:
        found.append(_with_and_without_guards(replace(question, property="into", given=None), seed)[0])
    return found


def _between(question: Question, domain: Space, space: Space | None) -> Question:
    if (domain, space) == (question.domain, question.space):
        return question
    return replace(question, domain=domain, space=space, notes=(*question.notes, balls.NOTE))


def _with_and_without_guards(question: Question, seed: int) -> list[Proposal]:
    """The verdict on the code as it is and, unless that is a proof, the verdict without its guards."""
    is_plain = all(space is None or space.kind == "box" for space in (question.domain, question.space))
    as_it_is = answer(question, seed) if is_plain and question.property in ("homeomorphism", "inverse") else None
    if as_it_is and is_proved(as_it_is):  # a long flow need not be searched for guards
        return [as_it_is]
    bare = guards.without_guards(question.graph, question.domain)
    ideal = bare.graph if bare else question.graph
    own = question
    if not ideal.unknown:
        domain = balls.own_domain(ideal, question.domain)
        space = question.space and balls.own_space(ideal, domain, question.space)
        own = _between(question, domain, space)
        asked = question.space and space and balls.as_asked(question.space, space)
        question = _between(question, balls.as_asked(question.domain, domain), asked)
    first = as_it_is or answer(question, seed)
    if bare and question.property == "section" and question.space is None and first.certificate is None:
        # Guards add stray values to the image. The space that the map is made for may have a section all the same.
        meant = [replace(question, space=space) for space in images.likely_spaces(ideal, question.domain)[:1]]
        first = next(filter(is_proved, (answer(each, seed) for each in meant)), first)
    if bare is None or is_proved(first):
        return [first, *_sheets(question, first)]
    given = question.given and guards.without_guards(question.given, images.likely_image(ideal, question.domain))
    removed = bare.guards + (given.guards if given else [])
    notes = (*own.notes, guards.note(removed, bare.had_hole))
    second = answer(replace(own, graph=ideal, given=given.graph if given else question.given, notes=notes), seed)
    if is_a_hole(second):
        return [first]
    second = replace(second, id=f"{second.id}-without-guards")
    return [blaming(first, second, removed), second]
