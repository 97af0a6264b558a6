"""Whether a map is injective on a space: which arguments to try, and in which order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from verify.checks.findings import STEPS, Finding, proved, refuted
from verify.checks.scalar.budget import attempt
from verify.checks.spaces import homeomorphisms, images, injections, points, profiles, reductions
from verify.checks.spaces.common import Guess, accepts, first, has_spectral, needed, spelled, wrapped
from verify.checks.spaces.words import show_layers, show_point, show_space
from verify.kernel import rational
from verify.kernel.expressions import is_number
from verify.kernel.spaces.claims import INJECTIVE_ON
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph

MAX_PAIRS = 6
IDENTITY_STEPS = 2_000_000


def _pair(graph: Graph, domain: Space, layer: int, x: points.Point, y: points.Point) -> Finding | None:
    """Layer by layer in rationals, which is quick; or else by an identity, which may be dear and is given few steps."""
    reason = f"The inputs {show_point(x)} and {show_point(y)} have exactly the same output."
    for is_rational, steps in ((True, STEPS), (False, IDENTITY_STEPS)):
        found = refuted(reason, "pair-in-the-space", x=x, y=y, layer=layer, rational=is_rational)
        if accepts(INJECTIVE_ON, (graph, domain), "refuted", found.proof, steps):
            is_exact = all(map(is_number, x + y))
            return replace(found, witness=(list(map(rational, x)), list(map(rational, y)))) if is_exact else found
    return None


def symmetric_pairs(graph: Graph, domain: Space) -> Iterator[Guess]:
    """Short exact points whose values agree in floats, at the earliest cuts first."""
    exact, rows = points.exact_points(domain)
    if not exact or has_spectral(graph):
        return
    values, pairs = graph.values(rows), dict[tuple[int, int], int]()
    for cut in graph.cuts()[1:]:
        seen = dict[bytes, int]()
        for index in np.flatnonzero(np.isfinite(values[cut]).all(axis=1)).tolist():
            earlier = seen.setdefault((np.round(values[cut][index], 10) + 0.0).tobytes(), index)
            if earlier != index:
                pairs.setdefault((earlier, index), cut)
    for (earlier, index), cut in islice(pairs.items(), MAX_PAIRS):
        yield partial(_pair, graph, domain, cut, exact[earlier], exact[index])


def _by_stages(graph: Graph, domain: Space, seed: int) -> Finding | None:
    """The first stage collides, or is injective into a space on which the rest is."""
    stop = profiles.stops(graph)[0][0]
    part, rest, name = graph.part(0, stop), graph.part(stop), show_layers(graph, 0, stop)
    found = decide(part, domain, seed)
    if found is None:
        return None
    if found.verdict == "refuted":
        answer = wrapped(found, "collision-in-a-part", f"{name} merges two inputs.", stop=stop, part=None)
        return replace(answer, witness=found.witness)
    for space in images.likely_images(part, domain):
        into = None if space.is_whole else attempt(images.into)(part, domain, space)
        if into or space.is_whole:
            later = needed(decide(rest, space, seed))
            stages = [
                {"stop": stop, "proof": found.proof, "space": spelled(space), "into": into},
                {"stop": len(graph.layers), "proof": later.proof, "space": spelled(Space.whole(1))},
            ]
            step = f"{name} is injective, into {show_space(space)}. {found.reason}"
            steps = step, *(later.steps or [f"{show_layers(graph, stop)} is injective there. {later.reason}"])
            return replace(proved("Each stage is injective.", "injective-stages", stages=stages), steps=steps)
    return None


def _guesses(graph: Graph, domain: Space, seed: int) -> Iterator[Guess]:
    again, on_a_box = partial(decide, seed=seed), partial(injections.on_a_box, seed=seed)
    is_staged = len(profiles.stops(graph)) > 1
    if domain.kind != "box":
        yield from reductions.faults("injection", graph, domain, None)
        yield from symmetric_pairs(graph, domain)
    yield from reductions.too_few_dimensions("too-few-dimensions", graph, domain)
    if is_staged:
        yield partial(_by_stages, graph, domain, seed)
        yield partial(reductions.behind_the_front, "injection", again, graph, domain)
    if not has_spectral(graph) or len(graph.layers) == 1:
        yield from injections.guesses(graph, domain, seed)
    if not has_spectral(graph) and domain.kind != "box" and not injections.is_left_to_its_profile(graph, domain):
        if not is_staged:
            yield partial(reductions.behind_the_front, "injection", again, graph, domain)
        is_charted = homeomorphisms.proved_chart(domain) is not None
        parts = list(reductions.in_parts("collision-in-a-part", on_a_box, graph, domain))
        yield from parts[:-1] if is_charted else parts  # the last part is the chart, which has its own turn
        yield partial(reductions.in_the_chart, "injection", on_a_box, graph, domain)


def decide(graph: Graph, domain: Space, seed: int) -> Finding | None:
    return first(INJECTIVE_ON, (graph, domain), _guesses(graph, domain, seed))


def first_open_stage(graph: Graph, domain: Space) -> int:
    """The value that ends the first stage which is not shown to be a homeomorphism."""
    start = 0
    while front := attempt(homeomorphisms.first_stage)(graph.part(start), domain):
        start, domain = start + front.stop, front.space
    return start + profiles.stops(graph.part(start))[0][0]
