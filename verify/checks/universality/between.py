"""Universality between spaces: Exp ∘ network ∘ Log from ball to ball, or a rotation head onto SO(3)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from verify.certificates import Proof, exact, proof
from verify.checks.findings import Finding, holds, proved, refuted
from verify.checks.readouts import coverings as box_coverings
from verify.checks.readouts import sections as box_sections
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces import (
    balls,
    coverings,
    fitting,
    guards,
    homeomorphisms,
    images,
    injections,
    injectivity,
    sections,
)
from verify.checks.spaces.common import Guess, has_spectral, needed, spelled
from verify.checks.spaces.profiles import stops
from verify.checks.spaces.proposals import blaming, concluded, is_a_hole, is_proved, why_undecided
from verify.checks.spaces.words import show_space
from verify.checks.universality import proposals
from verify.checks.universality.architecture import Architecture
from verify.checks.universality.cores import Core
from verify.checks.universality.proposals import core_result
from verify.kernel.intervals import LINE
from verify.kernel.spaces.claims import INJECTIVE_ON, UNIVERSAL_BETWEEN
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.numeric import to_float
from verify.results import Proposal
from verify.statements import sentence

Targets: TypeAlias = Space | str | None  # a space, the closed simplex, or the readout's image


@dataclass(frozen=True)
class Between:
    """The parts of a `model`, whose own domain and space give way to these."""

    model: Architecture
    domain: Space
    space: Targets

    def statement(self, exact: bool = False) -> dict[str, Any]:
        """With `exact`, the kernel's own objects stand for the two ends, so that their weights are read once."""
        ends = self.model.features, self.model.readout
        features, readout = (end and (end.exact if exact else end.statement()) for end in ends)
        space = self.space if isinstance(self.space, str) else spelled(self.space)
        return UNIVERSAL_BETWEEN(features, spelled(self.domain), self.model.core.statement(), readout, space)

    @property
    def middle(self) -> Space:
        """Where the core's outputs lie."""
        return Space.whole(self.model.core.outputs)

    @property
    def ending(self) -> tuple[Graph, Space, Space]:
        if self.model.readout is None or not isinstance(self.space, Space):
            raise NotFound
        return self.model.readout, self.middle, self.space


class Lifting(NamedTuple):
    """Why every target is, or is a limit of, the readout after a continuous function."""

    evidence: dict[str, Any]
    reason: str


def _lemma(proposal: Proposal | None, verdict: str = "proved") -> Proof:
    given = proposal and proposal.certificate
    if not given or given["verdict"] != verdict:
        raise NotFound
    return proof(given["rule"], **given["evidence"])


def _into_a_convex_set(question: Between, seed: int) -> Lifting:
    space, model = question.space, question.model
    if isinstance(space, Space) and not (space.kind == "box" and all(side == side.closure() for side in space.sides)):
        raise NotFound
    targets = space if isinstance(space, str) else spelled(space)
    on_a_box = Architecture(None, [str(LINE)], Core(model.core.inputs, model.core.outputs), model.readout, targets)
    lemma = _lemma(proposals.conclusion(on_a_box, seed))
    return Lifting({"by": "convex", "proof": lemma}, "The readout fills the space, which is closed and convex.")


def _into_the_interior(question: Between, readout: Graph, seed: int) -> Lifting:
    space = question.space
    if isinstance(space, Space) and not space.has_boundary:
        raise NotFound
    if isinstance(space, Space):
        interior = Space.box([side.interior() for side in space.sides], space.size)
    else:
        interior = Space("simplex", (readout.outputs,))
    found = needed(sections.prove(readout, question.middle, interior, seed))
    reason = f"The readout has a section on the interior of the space, which is convex. {found.reason}"
    return Lifting({"by": "interior", "proof": found.proof}, reason)


def _onto_the_image(question: Between, readout: Graph, by: str, seed: int) -> Lifting:
    search = box_sections.decide if by == "section" else box_coverings.decide
    if has_spectral(readout):
        found = needed(sections.prove(readout, question.middle, None, seed) if by == "section" else None)
    else:
        found = needed(search(readout, [LINE], seed))
    return Lifting({"by": by, "proof": found.proof}, f"The readout has a {by} of its image. {found.reason}")


def _by_a_formula(question: Between) -> Lifting:
    """A section on the space, around whose values the readout is tame. It may be undefined elsewhere."""
    readout, middle, space = question.ending
    for section in fitting.right_inverses(readout, middle):
        if back := attempt(injections.round_trip)(section, space, readout):
            reason = (
                f"{sections.show_section(section)} takes each point of {show_space(space)} to an input that gives it."
            )
            return Lifting({"by": "section", "lift": section.statement(), "proof": back}, reason)
    raise NotFound


def _by_a_section(question: Between, seed: int) -> Lifting:
    found = needed(sections.prove(*question.ending, seed))
    reason = " ".join([f"The readout has a section on {show_space(question.ending[2])}.", found.reason, *found.steps])
    return Lifting({"by": "section", "proof": found.proof}, reason)


def _by_a_covering(question: Between, seed: int) -> Lifting:
    found = needed(coverings.prove_sheeted(*question.ending, seed))
    return Lifting({"by": "covering", "proof": found.proof}, f"The readout covers the space. {found.reason}")


def _by_the_sphere(question: Between, seed: int) -> Lifting:
    readout, _, space = question.ending
    lift, sphere, covering = sections.on_the_sphere(readout, space, seed)
    evidence = {"by": "covering", "lift": lift.statement(), "source": spelled(sphere), "proof": covering}
    reason = f"On {show_space(sphere)} the readout covers {show_space(space)}, and the domain is simply connected."
    return Lifting(evidence, reason)


def _lifting(question: Between, readout: Graph, seed: int) -> Lifting | None:
    is_simple = question.domain.is_connected and question.domain.loops == 1
    if question.space is None:
        ways = [
            partial(_onto_the_image, question, readout, by, seed) for by in ["section", "covering"][: 1 + is_simple]
        ]
    else:
        ways = [partial(_into_a_convex_set, question, seed), partial(_by_a_formula, question)]
        ways += [partial(_by_the_sphere, question, seed), partial(_by_a_covering, question, seed)] * is_simple
        ways.insert(len(ways) if _is_twisted(question) else 2, partial(_by_a_section, question, seed))
        ways.append(partial(_into_the_interior, question, readout, seed))
    # The kernel is asked about the readout alone, behind a core that needs no proof.
    alone = replace(
        question, model=replace(question.model, features=None, core=Core(question.domain.size, readout.inputs))
    )
    for found in filter(None, (attempt(way)() for way in ways)):
        if holds(alone.statement(exact=True), "proved", proof("regular-ends-on-spaces", readout=found.evidence)):
            return found
    return None


def _is_twisted(question: Between) -> bool:
    """A readout that is defined on all of R^n has no section on a space that is not contractible."""
    return isinstance(question.space, Space) and not question.space.is_contractible


def _missed_targets(question: Between) -> Finding:
    readout, middle, space = question.ending
    found = images.missed(readout, middle, space)
    if found is None or ("readout" in question.model.held and _is_trained(readout.part(found.start))):
        raise NotFound
    reason = (
        f"The readout misses a part of {show_space(space)}: {images.culprit(readout, middle, found)}. "
        f"Whatever its weights, every model errs by at least {to_float(found.floor):.3g} on a constant target there."
    )
    return refuted(reason, "missed-targets", floor=found.floor, proof=found.proof)


def _is_trained(graph: Graph) -> bool:
    return any(layer.trained for layer in graph.layers)


def _merged(question: Between, features: Finding | None) -> Finding:
    if "features" in question.model.held:
        raise NotFound
    found = needed(features, "refuted")
    reason = f"The feature map is no continuous injection, and no core makes up for that. {found.reason}"
    return replace(refuted(reason, "merged-in-the-space", proof=found.proof), witness=found.witness)


def _identity_out_of_reach(question: Between) -> Finding:
    readout, passed, space = question.ending
    if question.domain != space or not space.is_compact or "readout" in question.model.held:
        raise NotFound
    evidence: dict[str, object] = {}
    if undefined := attempt(images.undefined_at)(readout, ("0",) * readout.inputs):
        evidence, passed = undefined, Space("nonzero", (readout.inputs,))
    reason = (
        f"A model near the identity of {show_space(space)} would be homotopic to it. But every model passes through "
        f"{show_space(passed)}, whose topology rules that out."
    )
    return refuted(reason, "identity-out-of-reach", into=images.into(readout, passed, space), **evidence)


def _core_between_charts(question: Between, core: Proposal | None) -> Finding:
    model, box = question.model, Space.whole(question.model.core.inputs)
    lemma = _lemma(core, "refuted")
    if core is None or model.features is None or model.held.keys() & {"features", "readout"}:
        raise NotFound
    evidence = {"features": needed(homeomorphisms.prove(model.features, question.domain, box)).proof}
    evidence |= {"readout": needed(homeomorphisms.prove(*question.ending)).proof} if model.readout else {}
    reason = f"Both ends are homeomorphisms, so the models are dense only if the core is, and it is not. {core.reason}"
    return refuted(reason, "core-between-charts", box=spelled(box), proof=lemma, **evidence)


def _first_accepted(question: Between, guesses: Sequence[Guess]) -> Finding | None:
    statement = question.statement(exact=True)
    candidates = filter(None, (attempt(guess)() for guess in guesses))
    return next((found for found in candidates if holds(statement, found.verdict, found.proof)), None)


def _refutation(question: Between, found: Finding) -> Proposal:
    answer = concluded("universal", question.statement(), found, *question.model.notes)
    floor = found.proof["evidence"].get("floor")
    return answer if floor is None else replace(answer, fields={**answer.fields, "floor": exact(floor)})


def _results(question: Between, seed: int) -> list[Proposal]:
    """The verdict, and then those on the feature map and on the core."""
    model, statement = question.model, question.statement()
    undecided = partial(Proposal, "universal", sentence(statement, *model.notes))
    if unread := next((end for end in (model.features, model.readout) if end and end.unknown), None):
        return [undecided(why_undecided(unread, question.domain))]
    if found := _first_accepted(
        question, [partial(_missed_targets, question), partial(_identity_out_of_reach, question)]
    ):
        return [_refutation(question, found)]
    features = injectivity.decide(model.features, question.domain, seed) if model.features else None
    core = core_result(model) if model.core.grow != "any" else None
    parts = [core] if core else []
    if model.features and features:
        about = INJECTIVE_ON(model.features.statement(), spelled(question.domain))
        parts.insert(0, concluded("features", about, features, *model.features.notes))
    guesses = [partial(_merged, question, features), partial(_core_between_charts, question, core)]
    if found := _first_accepted(question, guesses):
        return [_refutation(question, found), *parts]
    if model.features and not features:
        return [
            undecided(
                f"The feature map was not shown to be injective. {why_undecided(model.features, question.domain)}"
            ),
            *parts,
        ]
    if unmet := next((part for part in parts if not is_proved(part)), None):
        return [undecided(f"A sufficient condition on the {unmet.id} was not shown. {unmet.reason}"), *parts]
    lifting = model.readout and _lifting(question, model.readout, seed)
    if model.readout and not lifting:
        cause = why_undecided(model.readout, question.middle)
        return [undecided(f"Targets were not shown to lift through the readout. {cause}"), *parts]
    evidence = {part.id: _lemma(part) for part in parts} | ({"readout": lifting.evidence} if lifting else {})
    steps = [f"{part.claim} {part.reason}" for part in parts] + ([lifting.reason] if lifting else [])
    reason = "The feature map is injective, the core is dense and every target lifts through the readout."
    found = proved(f"{reason} The core's weights are free, not the trained ones.", "regular-ends-on-spaces", **evidence)
    return [concluded("universal", statement, replace(found, steps=tuple(steps)), *model.notes), *parts]


def conclusion(question: Between, seed: int) -> Proposal:
    return _results(question, seed)[0]


def intended_space(readout: Graph | None) -> Space | None:
    """The named space that a readout is made for: the one that it would fill without its guards."""
    if readout is None or readout.unknown:
        return None
    whole = Space.whole(readout.inputs)
    bare = guards.without_guards(readout, whole)
    found = attempt(images.likely_image)(bare.graph if bare else readout, whole)
    return found if found and found.kind != "box" else None


def _with_and_without_guards(question: Between, seed: int) -> list[Proposal]:
    model, domain, space = question.model, question.domain, question.space
    ends = {"features": (model.features, domain), "readout": (model.readout, question.middle)}
    bare = {
        role: plain for role, (end, inputs) in ends.items() if end and (plain := guards.without_guards(end, inputs))
    }
    features, readout = (bare[role].graph if role in bare else end for role, (end, _) in ends.items())
    ideal = replace(model, features=features, readout=readout)
    own = replace(question, domain=balls.own_domain(ideal.features, domain) if ideal.features else domain)
    if ideal.readout and isinstance(space, Space):
        own = replace(own, space=balls.own_space(ideal.readout, question.middle, space))
    notes = (*model.notes, *[balls.NOTE] * (own != question))
    asked = replace(question, domain=balls.as_asked(domain, own.domain))
    if isinstance(space, Space) and isinstance(own.space, Space):
        asked = replace(asked, space=balls.as_asked(space, own.space))
    latest = replace(asked, model=replace(model, notes=(*model.notes, *[balls.NOTE] * (asked != question))))
    found = best = _results(latest, seed)
    if bare and not is_proved(found[0]):
        removed = [guard for each in bare.values() for guard in each.guards]
        note = guards.note(removed, any(each.had_hole for each in bare.values()))
        latest = replace(own, model=replace(ideal, notes=(*notes, note)))
        best = _results(latest, seed)
        second = replace(best[0], id="universal-without-guards")
        found = found if is_a_hole(second) else [blaming(found[0], second, removed), second, *found[1:]]
    if model.core.grow == "depth" and any(part.id == "core" and not is_proved(part) for part in best):
        widened = _results(replace(latest, model=latest.model.growing("width")), seed)[0]
        found.append(replace(widened, id="universal-if-widened"))
    return found


def _last_stage(graph: Graph, domain: Space) -> Iterator[Architecture]:
    """Whatever precedes a model's last stage, its models are among those of any core with that stage for a readout."""
    start = [0, *(stop for stop, _ in stops(graph))][-2]
    last = graph.part(start)
    if start and not last.unknown and not _is_trained(last):
        note = "All that comes before this readout is taken for the core, which can only add to the models."
        yield Architecture(None, (), Core(domain.size, last.inputs), last, notes=(*graph.notes, note))


def universality(
    graph: Graph, models: Sequence[Architecture], domain: Space, space: Targets, seed: int
) -> list[Proposal]:
    """Of several ways to split a model, the first that is decided answers. The list is empty if it has no core."""
    answers = []
    for model in models:
        if model.features is None and model.core.grow == "any":  # a readout alone serves a domain of any size
            model = replace(model, core=Core(domain.size, model.core.outputs))
        answers.append(_with_and_without_guards(Between(model, domain, space or intended_space(model.readout)), seed))
        if answers[-1][0].certificate:
            return answers[-1]
    for model in _last_stage(graph, domain):
        question = Between(model, domain, space or intended_space(model.readout))
        if (found := _first_accepted(question, [partial(_missed_targets, question)])) is not None:
            return [_refutation(question, found)]
    return answers[0] if answers else []
