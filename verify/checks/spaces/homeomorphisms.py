"""Proofs that a map is a homeomorphism of its domain onto a space."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from verify.certificates import Proof
from verify.checks.findings import Finding, proved
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces import charts, fitting, flows, images, injections, profiles
from verify.checks.spaces.common import Guess, first, needed, spelled
from verify.checks.spaces.words import show_layers, show_space
from verify.kernel.graph import LINEAR
from verify.kernel.spaces.claims import HOMEOMORPHISM_ONTO, INJECTIVE_ON
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph


def _affine(graph: Graph, domain: Space, space: Space) -> Finding:
    if not all(layer.op in LINEAR for layer in graph.layers):
        raise NotFound
    if space.kind == domain.kind == "spd":
        return proved("It is an invertible congruence.", "affine-onto", **images.congruence(graph, domain, space))
    if not all(item.is_whole or item.kind == "sym" for item in (domain, space)):
        raise NotFound
    injective = needed(first(INJECTIVE_ON, (graph, domain), [partial(injections.around, graph, domain, 0)]))
    into = None if space.is_whole else images.into(graph, domain, space)
    return proved("It is affine and invertible.", "affine-onto", injective=injective.proof, into=into)


def _by_inverse(graph: Graph, domain: Space, space: Space) -> Finding:
    into = images.into(graph, domain, space)
    for inverse in fitting.left_inverses(graph, domain):
        try:
            there = {"into": into, "back": injections.round_trip(graph, domain, inverse)}
            back = {"into": images.into(inverse, space, domain), "back": injections.round_trip(inverse, space, graph)}
        except NotFound:
            continue
        shown = str(inverse.formula)
        reason = f"{shown if len(shown) <= 160 else 'A formula'} is its inverse, on the whole space."
        return proved(reason, "two-sided-inverse", inverse=inverse.statement(), ways=[there, back])
    raise NotFound


def _whole_stage(graph: Graph, domain: Space, space: Space) -> Finding | None:
    if domain.dimension != space.dimension:
        return None
    subject = graph, domain, space
    affine, radial, inverted = (partial(method, *subject) for method in (_affine, profiles.onto, _by_inverse))
    return first(HOMEOMORPHISM_ONTO, subject, [affine, radial, *flows.proofs(*subject), inverted])


class Front(NamedTuple):
    """The layers up to `stop` are a homeomorphism onto this space."""

    stop: int
    space: Space
    found: Finding


def first_stage(graph: Graph, domain: Space) -> Front | None:
    """The first stage, or else the layers up to the first cut, if they are a homeomorphism and are not all."""
    for stop in dict.fromkeys((profiles.stops(graph)[0][0], graph.cuts()[1])):
        part = graph.part(0, stop)
        for space in dict.fromkeys([*images.likely_images(part, domain)]) if stop < len(graph.layers) else ():
            if found := _whole_stage(part, domain, space):
                return Front(stop, space, found)
    return None


def _by_stages(graph: Graph, domain: Space, space: Space) -> Finding:
    front = first_stage(graph, domain)
    if front is None:
        raise NotFound
    rest = needed(prove(graph.part(front.stop), front.space, space))
    stages = [{"stop": front.stop, "space": spelled(front.space), "proof": front.found.proof}]
    if rest.proof["rule"] == "stages-onto":
        stages += [stage | {"stop": front.stop + stage["stop"]} for stage in rest.proof["evidence"]["stages"]]
    else:
        stages.append({"stop": len(graph.layers), "space": spelled(space), "proof": rest.proof})
    step = f"{show_layers(graph, 0, front.stop)} is onto {show_space(front.space)}. {front.found.reason}"
    steps = step, *(rest.steps or [f"{show_layers(graph, front.stop)} is onto {show_space(space)}. {rest.reason}"])
    return Finding(
        "proved", {"rule": "stages-onto", "evidence": {"stages": stages}}, "Each stage is a homeomorphism.", steps
    )


def guesses(graph: Graph, domain: Space, space: Space) -> Iterator[Guess]:
    if domain.dimension == space.dimension:
        yield partial(_whole_stage, graph, domain, space)
        yield partial(_by_stages, graph, domain, space)


def prove(graph: Graph, domain: Space, space: Space) -> Finding | None:
    return first(HOMEOMORPHISM_ONTO, (graph, domain, space), guesses(graph, domain, space))


@cache
def proved_chart(space: Space) -> tuple[charts.Chart, Proof] | None:
    """The space's global chart, with the proof that it is one."""
    chart = charts.global_chart(space)
    found = chart and attempt(_whole_stage)(chart.map, chart.source, space)
    return (chart, found.proof) if chart and found else None
