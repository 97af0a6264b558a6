"""Proofs about a map with switches, stage by stage: a stage with a switch must be triangular, or settle."""

from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import ctx

from verify.certificates import proof
from verify.checks.findings import STEPS, Finding, attempt, proved
from verify.checks.injectivity.boxes import proper, spell
from verify.checks.injectivity.search import Search
from verify.checks.spaces import homeomorphisms, images
from verify.checks.spaces.common import spelled
from verify.checks.spaces.words import show_layers, show_space
from verify.checks.switches.settling import settle
from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.graph import MATRIX, SWITCHES, Map
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.layers.ranges import Box
from verify.kernel.spaces.sets import Space
from verify.kernel.switches.sweep import Stopped, Sweep, needs
from verify.kernel.switches.triangular import Image, triangular
from verify.maps import forward
from verify.maps.graph import Graph


class Open(NamedTuple):
    """Why the stage that ends at the value `stop` is not proved, and the value at which that showed."""

    stop: int
    value: int
    why: str


class Triangular(NamedTuple):
    evidence: dict[str, Any]
    images: list[Image]

    @property
    def reason(self) -> str:
        most = max(image.pieces for image in self.images)
        shape = f"{most} pieces that meet and run in one direction" if most > 1 else "one strictly monotone piece"
        if len(self.images) == 1:
            return f"It is made of {shape}."
        return f"Given the inputs before it, each input sets one output through at most {shape}."


def stops(graph: Graph) -> list[int]:
    """The ends of the stages: each stretch between cuts that has a switch, and each run of the others."""
    cuts = [value for value in graph.cuts() if graph.sizes[value] >= graph.inputs or value == len(graph.layers)]
    # What a later cut narrows again, as a selection from a concatenation does, belongs to one stage with it.
    narrowest = list(accumulate((graph.sizes[value] for value in reversed(cuts)), min))[::-1]
    cuts = [value for value, size in zip(cuts, narrowest, strict=True) if graph.sizes[value] <= max(size, graph.inputs)]
    found: list[int] = []
    for has_switch, spans in groupby(pairwise(cuts), lambda span: _has_switch(graph.exact.part(*span))):
        ends = [stop for _, stop in spans]
        found += ends if has_switch else ends[-1:]
    return found


def _has_switch(graph: Map) -> bool:
    return any(layer.op in SWITCHES for layer in graph.layers)


def _dependence(graph: Map) -> list[int]:
    """For each output, the inputs that it depends on, as bits. Zero weights and guards are passed over."""
    found = [[1 << k for k in range(graph.inputs)]]
    for layer in graph.layers:
        inputs = np.array([bits for source in layer.sources for bits in found[source]], object)
        pattern = forward.matrix(layer) != 0 if layer.op in ("affine", "block_affine") else None
        found.append([])
        for k in range(layer.size):
            read = inputs[[k] if layer.op == "guard" else list(needs(layer, k))]
            found[-1].append(
                np.bitwise_or.reduce(read if pattern is None else read[pattern[k % len(pattern)]], initial=0)
            )
    return found[-1]


def _order(graph: Map) -> tuple[list[int], list[int]] | None:
    """Inputs, and for each an output that depends on it and on earlier ones alone."""
    depends, known, order, outputs = _dependence(graph), 0, list[int](), list[int]()
    while len(order) < graph.inputs:
        before = len(order)
        for k, bits in enumerate(depends):
            if (bits & ~known).bit_count() == 1:
                order.append((bits & ~known).bit_length() - 1)
                outputs.append(k)
                known |= bits
        if len(order) == before:
            return None
    return order, outputs


def triangular_evidence(part: Graph) -> dict[str, Any] | None:
    """What feeds a trained matrix is glued first: a conditioner may read the output of another spline."""
    order = _order(part.exact)
    dense = [layer for layer in part.layers if layer.op in MATRIX and layer.trained]
    glued = sorted({layer.sources[0] for layer in dense if layer.kind not in ("cumsum", "sum")})
    return None if order is None else {"order": order[0], "outputs": order[1], "glued": glued}


def by_pieces(part: Graph, box: Box) -> Triangular | Stopped:
    evidence = triangular_evidence(part)
    if evidence is None:
        first = next((k for k, layer in enumerate(part.layers, 1) if layer.op in SWITCHES), len(part.layers))
        return Stopped("no output depends on one input alone, given the earlier ones", first)
    try:
        with ctx.workprec(PRECISION):
            return Triangular(evidence, triangular(part.exact, box, evidence, Context(steps=STEPS // 2)))
    except Stopped as stopped:
        return stopped
    except (Rejected, RecursionError) as error:
        return Stopped(str(error), len(part.layers))


def boxes_around(box: Box) -> Iterator[Box]:
    """A knot that depends on other inputs may cross the end of a side, but not that of the spline's own domain."""
    unit = Interval(ZERO, ONE)
    wider = [[LINE], *([[unit]] if all(map(unit.includes, box)) else [])]
    yield box
    yield from (other for other in wider if set(other) != set(box))


def _whole_value(graph: Graph, start: int, stop: int, value: int) -> int:
    """The graph's number for a value of its part."""
    return [start, *graph.exact.needed(start, stop)][value] or stop


def _plain_injection(part: Graph, box: Box, search: Search) -> Finding | None:
    plain = settle(part, Space.box(box, part.inputs)) if part.is_switched else None
    if part.is_switched and plain is None:
        return None
    exact = (plain.graph if plain else part).exact
    found = search.prove(exact, box, thorough=False) or search.prove(exact, box, thorough=True)
    found = found or search.by_formula(exact, box)
    if found is None or found.verdict != "proved":
        return None
    return proved(found.reason, "settled-injection", by_algebra=plain.by_algebra, proof=found.proof) if plain else found


def injection(graph: Graph, domain: Space, seed: int) -> Finding | Open:
    start, box, search = 0, domain.enclosing_box(), Search(seed)
    stages, steps = list[dict[str, Any]](), list[str]()
    for stop in stops(graph):
        part, failures = graph.part(start, stop), list[Stopped]()
        found = None if part.is_switched else _plain_injection(part, proper(box), search)
        for stated in () if found else boxes_around(proper(box)):
            if isinstance(pieces := by_pieces(part, stated), Triangular):
                stages.append({"stop": stop, "domain": spell(stated), **pieces.evidence})
                box, reason = [image.values for image in pieces.images], pieces.reason
                break
            failures.append(pieces)
        else:
            found = _plain_injection(part, proper(box), search) if part.is_switched else found
            if found is None:
                return Open(stop, _whole_value(graph, start, stop, failures[0].value), str(failures[0]))
            stages.append({"stop": stop, "domain": spell(proper(box)), "proof": found.proof})
            after = attempt(Sweep(part.exact, box, Context()).finish)() or [LINE]
            box, reason = [side or LINE for side in after], found.reason
        steps.append(f"{show_layers(graph, start, stop)}: {reason}")
        start = stop
    return staged("glued-injection", stages, steps, reason, "injective stages")


def staged(rule: str, stages: list[dict[str, Any]], steps: list[str], last: str, kind: str) -> Finding:
    if len(stages) == 1:
        return proved(last, rule, stages=stages)
    return Finding("proved", proof(rule, stages=stages), f"It is a composition of {len(stages)} {kind}.", tuple(steps))


def _plain_homeomorphism(part: Graph, domain: Space, spaces: list[Space]) -> tuple[Space, Finding] | None:
    plain = settle(part, domain) if part.is_switched else None
    if part.is_switched and plain is None:
        return None
    part = plain.graph if plain else part
    for space in spaces or attempt(images.likely_images)(part, domain) or ():
        if found := homeomorphisms.prove(part, domain, space):
            by = (
                proof("settled-homeomorphism", by_algebra=plain.by_algebra, proof=found.proof) if plain else found.proof
            )
            return space, Finding("proved", by, found.reason)
    return None


def homeomorphism(graph: Graph, domain: Space, space: Space) -> Finding | Open:
    start, stages, steps = 0, list[dict[str, Any]](), list[str]()
    for stop in stops(graph):
        part, is_last = graph.part(start, stop), stop == len(graph.layers)
        pieces = by_pieces(part, list(domain.sides)) if domain.kind == "box" else Stopped("the domain is no box", 0)
        if isinstance(pieces, Triangular) and all(image.is_filled for image in pieces.images):
            stages.append({"stop": stop, **pieces.evidence})
            domain, reason = Space.box([image.values for image in pieces.images], part.outputs), pieces.reason
        elif found := _plain_homeomorphism(part, domain, [space] * is_last):
            domain, reason = found[0], found[1].reason
            stages.append({"stop": stop, "space": spelled(domain), "proof": found[1].proof})
        else:
            failure = pieces if isinstance(pieces, Stopped) else Stopped("its image is not known exactly", 0)
            return Open(stop, _whole_value(graph, start, stop, failure.value), str(failure))
        steps.append(f"{show_layers(graph, start, stop)} is onto {show_space(domain)}. {reason}")
        start = stop
    if domain != space:
        return Open(start, start, f"it is a homeomorphism onto {show_space(domain)}, which --space can name")
    return staged("glued-homeomorphism", stages, steps, reason, "homeomorphisms")
