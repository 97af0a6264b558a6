"""Whether a map on a space has a section: on a given space of targets, or on its image."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verify.certificates import Proof
from verify.checks.findings import Finding, proved, refuted
from verify.checks.readouts import sections as on_boxes
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces import (
    coverings,
    fitting,
    flows,
    images,
    injections,
    injectivity,
    points,
    profiles,
    reductions,
)
from verify.checks.spaces.common import (
    Guess,
    after,
    first,
    formula,
    has_spectral,
    names,
    needed,
    spelled,
    tried,
    wrapped,
)
from verify.checks.spaces.words import show_layers, show_point, show_space
from verify.kernel.core import Context
from verify.kernel.rules.spaces.sections import require_no_retract
from verify.kernel.spaces.claims import GIVEN_SECTION_ON, INVERSE_ON, SECTION_ON
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.numeric import Floats


def show_section(section: Graph) -> str:
    shown = str(section.formula)
    return shown if len(shown) <= 160 else "A formula"


def _explicit(graph: Graph, domain: Space, space: Space | None, section: Graph) -> Finding:
    reason = f"{show_section(section)}, as a function of the output, is a section."
    if space is None:
        lemma = tried(GIVEN_SECTION_ON, (graph, domain, section), "right-inverse-on")
        return proved(reason, "section-of-the-image", section=section.statement(), proof=lemma)
    evidence = {
        "back": injections.round_trip(section, space, graph),
        "into": images.into(section, space, domain),
        "continuous": images.into(graph, domain, Space.whole(graph.outputs)),
        "within": attempt(images.into)(graph, domain, space),
    }
    return proved(reason, "section-of-the-space", section=section.statement(), **evidence)


def _by_profile(graph: Graph, domain: Space, seed: int) -> Finding:
    profile = profiles.profile_of(graph, domain)
    found = needed(on_boxes.decide(formula(1, [profile.function]), [profile.interval], seed))
    before = f"{profiles.described(profile)} That function has a section, and so has the map."
    return wrapped(found, "profile-section", before, function=profile.function)


def _by_stages(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding:
    """The first stage has a section on the space that it fills, and the rest has one from there."""
    (stop, _), *later = profiles.stops(graph)
    if not later:
        raise NotFound
    front, middle = graph.part(0, stop), images.likely_images(graph.part(0, stop), domain)[0]
    into, before = images.into(front, domain, middle), needed(prove(front, domain, middle, seed))
    rest = needed(prove(graph.part(stop), middle, space, seed))
    step = f"{show_layers(graph, 0, stop)} has a section on {show_space(middle)}. {before.reason}"
    steps = step, *(rest.steps or [f"{show_layers(graph, stop)} has a section. {rest.reason}"])
    evidence = {"stop": stop, "middle": spelled(middle), "into": into, "front": before.proof, "proof": rest.proof}
    return replace(proved("Each stage has a section.", "section-stages", **evidence), steps=steps)


def several_sheets(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding:
    if space is None:
        local = coverings.immersion(graph, domain)
    else:
        local = needed(coverings.prove_sheeted(graph, domain, space, seed)).proof
    collision = needed(injectivity.decide(graph, domain, seed), "refuted")
    reason = (
        "It is locally injective on a connected domain, where a section would make it injective. But it is not: "
        + collision.reason
    )
    return refuted(reason, "several-sheets", covering=space is not None, local=local, collision=collision.proof)


def on_the_sphere(graph: Graph, space: Space, seed: int) -> tuple[Graph, Space, Proof]:
    """The unit sphere of the inputs, as a map and a space, if the map covers the space from there."""
    sphere, inclusion = Space("sphere", (graph.inputs,)), formula(graph.inputs, names(graph.inputs))
    restricted = after(inclusion, graph)
    found = coverings.prove_sheeted(restricted, sphere, space, seed)
    return inclusion, sphere, needed(found).proof


def no_retract(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding:
    target = space or next(iter(images.likely_spaces(graph, domain)), None)
    if target is None:
        raise NotFound
    require_no_retract(domain, target, Context())
    evidence = {"space": spelled(target), "into": images.into(graph, domain, target)}
    if space is None:
        part, source, covering = on_the_sphere(graph, target, seed)
        inside = images.into(part, source, domain)
        evidence |= {"part": part.statement(), "source": spelled(source), "inside": inside, "covering": covering}
    reason = (
        f"It maps into {show_space(target)}, which a section would make a retract of {show_space(domain)}. "
        "Their topology rules that out, for this map and for any other."
    )
    return refuted(reason, "no-retract", **evidence)


def _proofs(graph: Graph, domain: Space, space: Space | None, seed: int) -> Iterator[Guess]:
    for section in fitting.right_inverses(graph, domain):
        yield partial(_explicit, graph, domain, space, section)
    yield from coverings.embedded("inverse-as-section", graph, domain, space, seed)
    yield partial(_by_stages, graph, domain, space, seed)
    if space is None:
        yield partial(_by_profile, graph, domain, seed)


def prove(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding | None:
    return first(SECTION_ON, (graph, domain, space), _proofs(graph, domain, space, seed))


def _guesses(graph: Graph, domain: Space, space: Space | None, seed: int) -> Iterator[Guess]:
    def on_a_box(part: Graph, box: Space) -> Finding | None:
        is_plain = box.kind == "box" and space is None and not has_spectral(part)
        return on_boxes.decide(part, list(box.sides), seed) if is_plain else decide(part, box, space, seed)

    yield from reductions.faults("section", graph, domain, space)
    yield partial(no_retract, graph, domain, space, seed)
    yield from _proofs(graph, domain, space, seed)
    yield partial(several_sheets, graph, domain, space, seed)
    yield from reductions.behind_an_inner_map("section", on_a_box, graph, domain)
    yield partial(reductions.behind_the_front, "section", on_a_box, graph, domain)
    yield partial(reductions.in_the_chart, "section", on_a_box, graph, domain)


def decide(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding | None:
    """Whether the map has a section on the space, or on its image if that is None."""
    return first(SECTION_ON, (graph, domain, space), _guesses(graph, domain, space, seed))


def _worst_points(domain: Space, errors: Floats) -> list[points.Point]:
    order = np.argsort(-np.nan_to_num(np.abs(errors), nan=0).max(axis=1, initial=0), kind="stable")
    return [points.exact_points(domain)[0][index] for index in order[:3]]


def given_section(graph: Graph, domain: Space, section: Graph, seed: int) -> Finding | None:
    """Whether this map is a section."""
    _, rows = points.exact_points(domain)
    values = graph.evaluate(rows)
    lifted = section.evaluate(values)
    errors = np.abs(graph.evaluate(lifted) - values) + ~points.contains(domain, lifted)[:, None]
    reason = "It is defined on the whole image, it lands in the domain, and ρ(s(y)) = y identically there."
    guesses = [partial(proved, reason, "right-inverse-on")]
    for point in _worst_points(domain, errors):
        reason = f"At y = ρ({show_point(point)}), s(y) is outside the domain or ρ(s(y)) is not y."
        guesses.append(partial(refuted, reason, "no-right-inverse-on", point=point))
    return first(GIVEN_SECTION_ON, (graph, domain, section), guesses)


def _undefined(graph: Graph, domain: Space, inverse: Graph) -> Finding:
    found = needed(images.leaves(after(graph, inverse), domain, Space.whole(graph.inputs)), "refuted")
    return wrapped(found, "undefined-round-trip", "Take g(f(x)).")


def given_inverse(graph: Graph, domain: Space, inverse: Graph, seed: int) -> Finding | None:
    """Whether this map takes each output back to its input."""

    def guesses() -> Iterator[Guess]:
        yield from flows.lost_points(graph, domain, inverse) if domain.kind == "box" else ()
        yield partial(flows.cancelling, graph, inverse)
        yield partial(proved, "Both are radial or spectral, and one profile undoes the other.", "inverse-profiles")
        yield partial(proved, "g(f(x)) is defined on the whole domain, and is x identically there.", "round-trip-on")
        yield partial(flows.by_cases, graph, domain, inverse)
        yield partial(_undefined, graph, domain, inverse)
        if flows.is_within_rounding(graph, domain, inverse):  # to refute that would be to accuse the floats
            return
        _, rows = points.exact_points(domain)
        for point in _worst_points(domain, inverse.evaluate(graph.evaluate(rows)) - rows) if len(rows) else ():
            reason = f"The point {show_point(point)} does not come back."
            yield partial(refuted, reason, "broken-round-trip", point=point)

    return first(INVERSE_ON, (graph, domain, inverse), guesses())
