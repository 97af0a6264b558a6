"""Whether a given map undoes one with switches, stage by stage."""

from typing import Any

import numpy as np
from flint import ctx

from verify.checks.findings import STEPS, Finding, attempt, refuted, show_point
from verify.checks.injectivity.boxes import proper, spell
from verify.checks.spaces.common import FORMULA_STEPS, accepts
from verify.checks.spaces.proposals import SEARCHES
from verify.checks.spaces.words import show_layers
from verify.checks.switches.stages import Open, Triangular, boxes_around, by_pieces, staged, stops, triangular_evidence
from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.expressions import subexpressions
from verify.kernel.intervals import LINE
from verify.kernel.layers.ranges import Box
from verify.kernel.rules.switches.inverses import undone
from verify.kernel.spaces.claims import INVERSE_ON
from verify.kernel.spaces.sets import Space
from verify.kernel.switches.sweep import Sweep
from verify.maps.agreement import probes, spread_over
from verify.maps.graph import Graph, to_fmpq
from verify.maps.numeric import Floats

TRIES = 4


def _samples(graph: Graph, box: Box) -> Floats:
    points = spread_over(box, graph.inputs)
    return np.asarray(points[np.argsort(np.abs(np.log(np.abs(points).max(axis=1) + 1e-9)))[:32]])


def _agree(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and bool(np.isclose(a, b, rtol=1e-6, atol=1e-9).all())


def _recovered(first: Graph, second: Graph, glued: list[int], points: Floats) -> list[list[int]]:
    """The coordinates that feed the second's conditioners and seem to equal an input of the first."""
    values = second.values(first.evaluate(points))
    places = [(value, k) for value in glued if value for k in range(second.sizes[value])]
    return [
        [value, k, axis]
        for value, k in places
        for axis in range(first.inputs)
        if _agree(values[value][:, k], points[:, axis])
    ]


def _roots(graph: Graph) -> int:
    written = [
        item
        for layer in graph.exact.layers
        for item in layer.fields.get("expressions", [layer.fields.get("expression", "0")])
    ]
    return sum(part[0] == "^" and part[-1] == "1/2" for item in written for part in subexpressions(item))


def _by_pieces(there: Graph, back: Graph, box: Box) -> tuple[dict[str, Any], Box] | None:
    """The round trip that ends in the square roots is the one that the kernel can follow."""
    ways = {"there": triangular_evidence(there), "back": triangular_evidence(back)}
    if ways["there"] is None or ways["back"] is None:
        return None
    is_swapped = _roots(there) > _roots(back)
    for stated in sorted(boxes_around(box), key=lambda sides: sides != [LINE]):
        pieces = None if is_swapped or stated == [LINE] else by_pieces(there, stated)
        middle = proper([image.values for image in pieces.images]) if isinstance(pieces, Triangular) else stated
        first, second, glued = (
            (back, there, ways["there"]["glued"]) if is_swapped else (there, back, ways["back"]["glued"])
        )
        recovered = _recovered(first, second, glued, _samples(first, middle))
        evidence = {
            **ways,
            "domain": spell(stated),
            "middle": spell(middle),
            "swapped": is_swapped,
            "recovered": recovered,
        }
        try:
            with ctx.workprec(PRECISION):
                return evidence, undone(there.exact, back.exact, stated, evidence, Context(steps=STEPS // 4))
        except (Rejected, RecursionError):
            continue
    return None


def _pairs(graph: Graph, inverse: Graph, box: Box) -> list[tuple[int, int]]:
    """The ends of the map's stages, each with the cut of the inverse at which the same values come by again."""
    values = graph.values(_samples(graph, box))
    returning, found = inverse.values(values[-1]), [(0, len(inverse.layers))]
    for stop in stops(graph)[:-1]:
        starts = [cut for cut in inverse.cuts() if 0 < cut < found[-1][1] and _agree(returning[cut], values[stop])]
        found += [(stop, starts[0])] if starts else []
    return [*found[1:], (len(graph.layers), 0)]


def inverse(graph: Graph, domain: Space, given: Graph, seed: int) -> Finding | Open:
    first, last, box = 0, len(given.layers), domain.enclosing_box()
    stages, steps = list[dict[str, Any]](), list[str]()
    for stop, start in _pairs(graph, given, box):
        there, back, box = graph.part(first, stop), given.part(start, last), proper(box)
        is_plain = not (there.is_switched or back.is_switched)
        found = SEARCHES["inverse"][1](there, Space.box(box, there.inputs), back, seed) if is_plain else None
        if found and found.verdict == "proved":
            stages.append({"stop": stop, "start": start, "domain": spell(box), "proof": found.proof})
            after = attempt(Sweep(there.exact, box, Context()).finish)() or [LINE]
            box, reason = [side or LINE for side in after], found.reason
        elif pieces := _by_pieces(there, back, box):
            stages.append({"stop": stop, "start": start, **pieces[0]})
            box, reason = pieces[1], "On each piece the round trip is the identity."
        else:
            return Open(stop, stop, "the stage that ends there is not shown to be undone")
        steps.append(f"{show_layers(graph, first, stop)}: {reason}")
        first, last = stop, start
    return staged("glued-inverse", stages, steps, reason, "stages that are each undone")


def no_inverse(graph: Graph, domain: Space, given: Graph) -> Finding | None:
    """A point that comes back farthest from where it was, for its size."""
    if domain.kind != "box":
        return None
    points = probes(graph.exact, domain.sides)
    errors = np.abs(given.evaluate(graph.evaluate(points)) - points).max(axis=1) / (1 + np.abs(points).max(axis=1))
    for k in [k for k in np.argsort(-np.nan_to_num(errors))[:TRIES] if errors[k] > 1e-10]:
        point = list(map(to_fmpq, points[k].tolist()))
        reason = f"The point {show_point(points[k])} comes back off by {errors[k] * (1 + np.abs(points[k]).max()):.2g}."
        found = refuted(reason, "switched-no-inverse", point=point)
        if accepts(INVERSE_ON, (graph, domain, given), "refuted", found.proof, 4 * FORMULA_STEPS):
            return found
    return None
