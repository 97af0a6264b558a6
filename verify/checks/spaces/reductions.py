"""Handing a question on to a simpler one: in a chart, behind a first stage, or on a part of the domain."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from verify.checks.findings import Finding, refuted
from verify.checks.formula.collisions import inner_maps
from verify.checks.formula.structure import subject_of
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces import charts, homeomorphisms, images, injections
from verify.checks.spaces.common import Guess, after, first, formula, needed, spelled, wrapped, written
from verify.checks.spaces.words import show_layers, show_space
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import is_variable
from verify.kernel.intervals import LINE
from verify.kernel.rules.networks.collapse import dimension
from verify.kernel.spaces.claims import INJECTIVE_ON
from verify.kernel.spaces.sets import Space
from verify.kernel.spaces.subjects import outputs_at
from verify.maps.graph import Graph

MAX_INNER_MAPS = 4

Decide = Callable[[Graph, Space], Finding | None]


def _recharted(found: Finding, name: str, before: str, **evidence: object) -> Finding:
    return wrapped(found, f"recharted-{'' if found.verdict == 'proved' else 'no-'}{name}", before, **evidence)


def in_the_chart(name: str, decide: Decide, graph: Graph, domain: Space) -> Finding | None:
    """`name` is that of the kernel's rule: injection, section or covering."""
    proved_chart = homeomorphisms.proved_chart(domain)
    if proved_chart is None:
        return None
    chart, change = proved_chart
    found = decide(after(chart.map, graph), chart.source)
    evidence = {"chart": chart.map.statement(), "source": spelled(chart.source), "change": change}
    return found and _recharted(found, name, f"Chart the whole domain by {chart.words}.", **evidence)


def behind_the_front(name: str, decide: Decide, graph: Graph, domain: Space) -> Finding | None:
    front = homeomorphisms.first_stage(graph, domain)
    found = front and decide(graph.part(front.stop), front.space)
    if not front or not found:
        return None
    step = f"{show_layers(graph, 0, front.stop)} is a homeomorphism onto {show_space(front.space)}."
    evidence = {"stop": front.stop, "source": spelled(front.space), "change": front.found.proof}
    return replace(_recharted(found, name, "", **evidence), reason=found.reason, steps=(step, *found.steps))


def behind_an_inner_map(name: str, decide: Decide, graph: Graph, domain: Space) -> Iterator[Guess]:
    """The formula is written F(g(x)), with g a homeomorphism of R^n."""

    def by(inner: Graph, outer: Graph) -> Finding | None:
        change = needed(homeomorphisms.prove(inner, domain, domain))
        found = decide(outer, domain)
        evidence = {"inner": inner.statement(), "outer": outer.statement(), "source": spelled(domain)}
        before = f"After the homeomorphism {inner.formula} it is {outer.formula}."
        return found and _recharted(found, name, before, change=change.proof, **evidence)

    subject = attempt(subject_of)(graph, [LINE]) if domain.is_whole and graph.formula else None
    for inner, outer in islice(inner_maps(subject), MAX_INNER_MAPS) if subject else ():
        if len(inner) == graph.inputs and not all(map(is_variable, inner)) and not all(map(is_variable, outer)):
            yield partial(by, formula(graph.inputs, inner), formula(graph.inputs, outer))


@cache
def _proved_parts(space: Space) -> list[tuple[charts.Chart, dict[str, object]]]:
    @attempt
    def evidence(part: charts.Chart) -> dict[str, object]:
        guesses: list[Guess] = [
            partial(injections.by_inverse, part.map, part.source),
            partial(injections.on_a_box, part.map, part.source, 0),
        ]
        injective = needed(first(INJECTIVE_ON, (part.map, part.source), guesses))
        into = images.into(part.map, part.source, space)
        return {
            "part": part.map.statement(),
            "source": spelled(part.source),
            "into": into,
            "injective": injective.proof,
        }

    return [(part, found) for part in charts.parts(space) if (found := evidence(part))]


def _in_a_part(rule: str, refute: Decide, graph: Graph, part: charts.Chart, evidence: dict[str, object]) -> Finding:
    found = needed(refute(after(part.map, graph), part.source), "refuted")
    answer = wrapped(found, rule, f"Take {part.words} for coordinates.", stop=len(graph.layers), **evidence)
    if found.witness:
        pair = [[enclose(x) for x in outputs_at(written(part.map), list(map(str, point)))] for point in found.witness]
        if all(x.is_point for point in pair for x in point):
            return replace(answer, witness=([x.low for x in pair[0]], [x.low for x in pair[1]]))
    return answer


def in_parts(rule: str, refute: Decide, graph: Graph, domain: Space) -> Iterator[Guess]:
    """Refutations on boxes that are injected into the domain."""
    for part, evidence in _proved_parts(domain):
        yield partial(_in_a_part, rule, refute, graph, part, evidence)


def too_few_dimensions(rule: str, graph: Graph, domain: Space) -> Iterator[Guess]:
    """The map passes through a value, or into a space, that cannot hold the domain."""
    layer = min(graph.cuts()[1:], key=lambda cut: dimension(graph.exact.layers[cut - 1]))
    available, label = dimension(graph.exact.layers[layer - 1]), graph.exact.layers[layer - 1].label
    where = "" if layer == len(graph.layers) else f" at {label}"
    size = f"{show_space(domain)} has {domain.dimension} dimensions"
    reason = f"{size}, and cannot pass through R^{available}{where} without a collision."
    yield lambda: refuted(reason, rule, layer=layer, space=None)

    def through(space: Space) -> Finding:
        if space.dimension >= domain.dimension:
            raise NotFound
        reason = f"It takes {domain.dimension} dimensions into the {space.dimension} of {show_space(space)}."
        into = images.into(graph, domain, space)
        return refuted(reason, rule, layer=len(graph.layers), space=spelled(space), into=into)

    for space in images.likely_spaces(graph, domain)[:1]:
        yield partial(through, space)


def faults(name: str, graph: Graph, domain: Space, space: Space | None) -> Iterator[Guess]:
    """What rules out every property, or every one that names this space. The kernel says which apply."""
    rule = f"faulty-{name}"

    def stray(fault: str, target: Space) -> Finding:
        return wrapped(needed(images.leaves(graph, domain, target), "refuted"), rule, fault=fault)

    def misses(target: Space) -> Finding:
        found = images.missed(graph, domain, target)
        if found is None:
            raise NotFound
        reason = f"It is not onto: {images.culprit(graph, domain, found)}."
        return refuted(reason, rule, fault="misses", floor=found.floor, proof=found.proof)

    yield partial(stray, "undefined", Space.whole(graph.outputs))
    if space is None:
        return
    counts = f"The domain has {domain.dimension} dimensions, and the space {space.dimension}."
    unlike = f"No map is: {show_space(domain)} and {show_space(space)} are not homeomorphic."
    for fault, reason in (("larger", counts), ("smaller", counts), ("unlike", unlike)):
        yield partial(refuted, reason, rule, fault=fault)
    yield partial(misses, space)
    yield partial(stray, "leaves", space)
