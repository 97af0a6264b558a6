"""Flows between boxes: a homeomorphism layer by layer, the first layer that is none, and a flow's own inverse."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, takewhile

import numpy as np

from verify.certificates import proof
from verify.checks.findings import Finding, proved, refuted, show_point
from verify.checks.identity import equality
from verify.checks.injectivity.boxes import Region, exact_point
from verify.checks.readouts.common import homeomorphism
from verify.checks.scalar import points, prove_monotone
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.signs import Signs
from verify.checks.spaces import profiles
from verify.checks.spaces.common import (
    FORMULA_STEPS,
    Guess,
    after,
    has_spectral,
    names,
    needed,
    spelled,
    wrapped,
    written,
)
from verify.checks.spaces.words import show_layers, show_space
from verify.kernel.bounds import at
from verify.kernel.core import Context
from verify.kernel.expressions import Expression, read_expression, subtract
from verify.kernel.graph import MATRIX, POINTWISE
from verify.kernel.intervals import Infinity, Interval
from verify.kernel.layers.ranges import images, spread
from verify.kernel.rules.networks.symmetric import strand
from verify.kernel.rules.spaces.flows import coordinate_maps, copied_inputs
from verify.kernel.rules.spaces.homeomorphisms import approach
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.numeric import Floats

MAX_EXPANDED = 256  # weights of a matrix that is multiplied out though the flow goes round it
MAX_FUNCTIONS = 64
MAX_SUSPECTS = 3
ROUNDING = 1e-4  # a relative error that float32 weights can explain

Decide = Callable[[Graph, Space, Space], Finding | None]


def _coordinate(function: Expression, side: Interval, target: Interval) -> dict[str, object]:
    monotone = prove_monotone(function, side)
    if monotone is None:
        raise NotFound
    falls, ends = monotone["evidence"]["direction"] < 0, list[object]()
    for (end, _), way, (goal, _) in zip(side.ends, (-1, 1), target.ends[:: -1 if falls else 1], strict=True):
        is_finite = not isinstance(end, Infinity) and not isinstance(goal, Infinity)
        is_met = is_finite and points.is_zero(subtract(at(function, [str(end)]), str(goal)))
        ends.append(None if is_met else profiles.diverging(approach(function, end, way, goal)))
    return {"monotone": monotone, "falls": falls, "ends": ends}


def by_coordinates(graph: Graph, domain: Space, space: Space) -> Finding:
    is_uniform = attempt(strand)(graph.exact) is not None
    maps = coordinate_maps(graph.exact, domain, space, is_uniform, Context(steps=FORMULA_STEPS // 4))
    if len(maps) > MAX_FUNCTIONS:
        raise NotFound
    reason = "Each coordinate is mapped strictly monotonically, from the ends of its side to those of the space's."
    return proved(reason, "coordinates-onto", uniform=is_uniform, coordinates=[_coordinate(*item) for item in maps])


def _of_the_whole_space(graph: Graph) -> Finding:
    found = homeomorphism(graph)
    if found is None:
        raise NotFound
    stages = len(found["evidence"].get("stages", "1"))
    subject = "It is" if stages == 1 else f"Each of its {stages} stages is"
    return Finding("proved", found, f"{subject} injective, with an image that is open and closed.")


def _pointwise_cuts(graph: Graph) -> tuple[list[int], list[int]]:
    """The cuts up to which, and those from which, the map works on each coordinate by itself."""
    spans = list(pairwise(graph.cuts()))

    def is_pointwise(span: tuple[int, int]) -> bool:
        return all(layer.op in POINTWISE for layer in graph.part(*span).layers)

    fronts = [stop for _, stop in takewhile(is_pointwise, spans)]
    return fronts, [start for start, _ in takewhile(is_pointwise, spans[::-1])]


def _end_stage(parts: list[tuple[int, Graph]], domain: Space, space: Space) -> tuple[int, Finding]:
    for cut, part in parts:
        if found := attempt(by_coordinates)(part, domain, space):
            return cut, found
    raise NotFound


def through_the_whole_space(graph: Graph, domain: Space, space: Space) -> Finding:
    """Functions of each coordinate open the domain out to R^n, a flow follows, and others close it into the space."""
    whole, last = Space.whole(graph.inputs), len(graph.layers)
    fronts, backs = _pointwise_cuts(graph)
    start, stop, opening, closing = 0, last, None, None
    if not domain.is_whole:
        start, opening = _end_stage([(cut, graph.part(0, cut)) for cut in fronts], domain, whole)
    if not space.is_whole:
        stop, closing = _end_stage([(cut, graph.part(cut)) for cut in backs if cut >= start], whole, space)
    middle = _of_the_whole_space(graph.part(start, stop)) if start < stop else None
    spans = ((0, start, whole, opening), (start, stop, whole, middle), (stop, last, space, closing))
    kept = [(a, b, target, found) for a, b, target, found in spans if found]
    stages = [{"stop": b, "space": spelled(target), "proof": found.proof} for _, b, target, found in kept]
    if len(kept) == 1:
        return proved(kept[0][3].reason, "stages-onto", stages=stages)
    steps = [f"{show_layers(graph, a, b)} is onto {show_space(target)}. {found.reason}" for a, b, target, found in kept]
    return Finding("proved", proof("stages-onto", stages=stages), "Each stage is a homeomorphism.", tuple(steps))


def proofs(graph: Graph, domain: Space, space: Space) -> Iterator[Guess]:
    if domain.kind == space.kind == "box" and graph.inputs == graph.outputs and not has_spectral(graph):
        yield partial(through_the_whole_space, graph, domain, space)
        yield partial(by_coordinates, graph, domain, space)


def unreached(graph: Graph, domain: Space, space: Space) -> Finding:
    """With the inputs that a coupling layer copies held fixed, some other output may stay within bounds."""
    if space.kind != "box":
        raise NotFound
    context, sides = Context(steps=FORMULA_STEPS), spread(list(space.sides), graph.outputs)
    box, point = spread(domain.enclosing_box(), graph.inputs).copy(), list(map(points.middle, sides))
    for output, place in copied_inputs(graph.exact, box.copy(), context).items():
        box[place] = Interval.point(point[output])
    for k, reached in enumerate(spread(images(graph.exact, box, context)[-1], graph.outputs)):
        for beyond in (Interval(reached.high, sides[k].high), Interval(sides[k].low, reached.low)):
            if beyond.low < beyond.high and (value := points.middle(beyond)) in sides[k]:
                point[k] = value
                shown = show_point(point) if len(point) <= 6 else f"a point whose entry {k + 1} is {value}"
                return refuted(f"It is not onto: it never reaches {shown}.", "unreached-point", point=np.array(point))
    raise NotFound


def faulty_stages(decide: Decide, graph: Graph, domain: Space, space: Space) -> Iterator[Guess]:
    """Refutations by one of the first stages that are not known to be homeomorphisms of R^n."""

    def by(start: int, stop: int) -> Finding:
        found = needed(decide(graph.part(start, stop), space if start else domain, space), "refuted")
        before = f"In a homeomorphism every stage is one, and {show_layers(graph, start, stop)} is not."
        return wrapped(found, "faulty-stage", before, start=start, stop=stop)

    cuts, left = [cut for cut in graph.cuts() if graph.sizes[cut] == graph.inputs], MAX_SUSPECTS
    if not space.is_whole or domain.kind != "box" or graph.inputs != graph.outputs or len(cuts) < 3:
        return
    for start, stop in pairwise(cuts):
        if left and not ((start or domain.is_whole) and homeomorphism(graph.part(start, stop))):
            left -= 1
            yield partial(by, start, stop)


def _expanded(graph: Graph) -> list[int]:
    """The matrices that an inverse may have to undo: those that everything passes through, and very small ones."""
    cuts, found = set(graph.cuts()), []
    for value, layer in enumerate(graph.layers, 1):
        if layer.op in MATRIX:
            is_small = layer["weight"].size <= MAX_EXPANDED and max(layer["weight"].shape) <= graph.inputs
            found += [value] if is_small or {value, *layer.sources} <= cuts else []
    return found


def cancelling(graph: Graph, inverse: Graph) -> Finding:
    expanded = [*_expanded(graph), *(len(graph.layers) + value for value in _expanded(inverse))]
    reason = "Run on symbols, it takes back each step of the map, and what is left is the input."
    return proved(reason, "cancelling-terms", expanded=expanded)


def by_cases(graph: Graph, domain: Space, inverse: Graph) -> Finding:
    back, box = written(after(graph, inverse)), spread(domain.enclosing_box(), graph.inputs)
    equal = equality(Signs(), [read_expression(item, graph.inputs) for item in back], names(graph.inputs), box)
    return proved("g(f(x)) is x identically, on each side of every kink.", "round-trip-identity", equal=equal)


def round_trip_errors(graph: Graph, domain: Space, inverse: Graph) -> tuple[Floats, Floats]:
    """Points of a box, and for each how far from it g(f(x)) lies, relative to the sizes on the way."""
    region = Region(list(domain.sides), graph.inputs, np.random.default_rng(0))
    rows = np.array([next(region.roundings(region.sample(scale))) for scale in (1, 3, 30)] + [*region.samples(8)])
    with np.errstate(all="ignore"):
        values = graph.evaluate(rows)
        sizes = 1 + np.abs(rows).max(axis=1) + np.abs(values).max(axis=1)
        return rows, np.abs(inverse.evaluate(values) - rows).max(axis=1) / sizes


def lost_points(graph: Graph, domain: Space, inverse: Graph) -> Iterator[Guess]:
    rows, errors = round_trip_errors(graph, domain, inverse)
    for row in rows[np.isfinite(errors) & (errors > ROUNDING)][:MAX_SUSPECTS]:
        point = exact_point(row)
        shown = f"The point {show_point(point)}" if len(point) <= 6 else "A point of the domain"
        gap = np.abs(after(graph, inverse).evaluate(row) - row).max()
        yield partial(refuted, f"{shown} comes back {gap:.3g} away.", "lost-point", point=np.array(point))


def is_within_rounding(graph: Graph, domain: Space, inverse: Graph) -> bool:
    """Whether a model's inverse seems to miss by no more than the rounding of its stored numbers explains."""
    if (graph.formula and inverse.formula) or domain.kind != "box":
        return False
    _, errors = round_trip_errors(graph, domain, inverse)
    return bool((errors <= ROUNDING).any() and not (errors > ROUNDING).any())
