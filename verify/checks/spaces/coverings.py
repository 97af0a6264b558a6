"""Whether a map on a space is locally injective, a covering, or a homeomorphism onto a space."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verify.certificates import Proof
from verify.checks.findings import Finding, proved
from verify.checks.readouts import coverings as on_boxes
from verify.checks.scalar import points as numbers
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.goals import Goal
from verify.checks.scalar.signs import Signs
from verify.checks.spaces import flows, homeomorphisms, images, injections, injectivity, points, reductions
from verify.checks.spaces.common import (
    FORMULA_STEPS,
    Guess,
    first,
    has_spectral,
    names,
    needed,
    spelled,
    tried,
    wrapped,
)
from verify.checks.spaces.words import show_space
from verify.kernel.bounds import at
from verify.kernel.core import Context
from verify.kernel.expressions import Expression, subtract
from verify.kernel.rules.spaces.coverings import escapes, stretching
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, LOCALLY_INJECTIVE_ON
from verify.kernel.spaces.region import Region
from verify.kernel.spaces.sets import NONNEGATIVE, Space
from verify.kernel.spaces.subjects import argue
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate

MAX_CEILINGS = 4
POWERS = ("1", "1/2", "1/3", "1/4", "2", "3")


def _volume(graph: Graph, domain: Space) -> tuple[Expression, float]:
    """The square of the factor by which the map changes volumes, and its least sampled value."""
    volume, _ = stretching(graph.exact, domain, Context(steps=FORMULA_STEPS))
    rows = np.vstack([points.sample(domain, 256), points.exact_points(domain)[1]])
    least = float(np.nanmin(evaluate(volume, rows.T), initial=np.inf))
    if not 0 < least < np.inf:
        raise NotFound
    return volume, least


def immersion(graph: Graph, domain: Space) -> Proof:
    volume, _ = _volume(graph, domain)
    plain = attempt(tried)(LOCALLY_INJECTIVE_ON, (graph, domain), "immersion")
    if plain or domain.kind != "box":
        return plain or tried(LOCALLY_INJECTIVE_ON, (graph, domain), "immersion", bound=None)
    box = list(domain.sides) * (domain.size // len(domain.sides))
    hint = Signs().signed(volume, box, Goal(1, strict=True)).hint
    return tried(LOCALLY_INJECTIVE_ON, (graph, domain), "immersion", bound=hint)


def _ceilings(graph: Graph, domain: Space, space: Space) -> list[Expression]:
    """For each way to escape from the domain, a power of a way to escape from the space that seems to outgrow it."""
    base = points.sample(domain, 64)
    rows = np.vstack([base * scale for scale in (1, 1e-3, 1e3)])
    rows = rows[points.contains(domain, rows)]
    values, found = graph.evaluate(rows), []
    ways = escapes(space, names(space.size))
    candidates = [("^", way, power) for power in POWERS for way in (*ways, *(("+", "1", way) for way in ways))]
    for index, escape in enumerate(escapes(domain, names(domain.size))):
        shares = [np.max(evaluate(escape, rows.T) / evaluate(item, values.T)) for item in candidates]
        fitting = [(round(share, 6), item) for share, item in zip(shares, candidates, strict=True) if 0 < share < 100]
        # A ceiling that fits without a factor is the likeliest to fit exactly.
        fitting.sort(key=lambda pair: abs(np.log(max(pair[0], 1e-6))))
        ceilings = [("*", str(max(int(np.ceil(share)), 1)), item) for share, item in fitting[:MAX_CEILINGS]]
        found.append(next((item for item in ceilings if _is_ceiling(graph, domain, index, item)), None))
    if None in found:
        raise NotFound
    return list(filter(None, found))


@attempt
def _is_ceiling(graph: Graph, domain: Space, index: int, ceiling: Expression) -> bool:
    def argument(region: Region, outputs: list[Expression]) -> bool:
        room = subtract(at(ceiling, outputs), escapes(domain, region.point)[index])
        return region.lies_in(region.evaluate([room])[0], NONNEGATIVE)

    return argue(graph.exact, domain, Context(steps=FORMULA_STEPS // 8), argument)


def _proper(graph: Graph, domain: Space, space: Space, seed: int) -> Finding:
    evidence = {"space": spelled(space), "into": images.into(graph, domain, space)}
    evidence["ceilings"] = [] if domain.is_compact else _ceilings(graph, domain, space)
    local = attempt(immersion)(graph, domain)
    lemma = local or needed(injectivity.decide(graph, domain, seed)).proof
    cause = "Its Jacobian has full rank everywhere" if local else "It is injective"
    proper = "the domain is compact" if domain.is_compact else "its outputs escape whenever its inputs do"
    reason = f"{cause}, and {proper}. A proper local homeomorphism into the connected {show_space(space)} covers it."
    return proved(reason, "proper-covering", injective=not local, proof=lemma, **evidence)


def _expanding(graph: Graph, domain: Space, space: Space, seed: int, with_hint: bool) -> Finding:
    if not domain.is_closed or (with_hint and not domain.is_whole):
        raise NotFound
    into, (volume, least) = images.into(graph, domain, space), _volume(graph, domain)
    given = {}
    if with_hint:
        level = numbers.simplest(numbers.rational_of(least / 8), numbers.rational_of(least / 4))
        given["bound"] = Signs().shifted(volume, list(domain.sides) * domain.size, level, Goal(1)).hint
    reason = f"It shortens no path by more than a fixed factor, so paths in {show_space(space)} lift for ever."
    return proved(reason, "expanding-covering", space=spelled(space), into=into, volume=given, trace={})


def _candidates(graph: Graph, domain: Space, space: Space | None) -> list[Space]:
    if space is not None:
        return [space]
    punctured = [Space("nonzero", (graph.outputs,))] if domain.kind == "nonzero" else []
    return [*images.likely_spaces(graph, domain), *punctured, Space.whole(graph.outputs)]


def sheeted(graph: Graph, domain: Space, space: Space | None, seed: int) -> Iterator[Guess]:
    """The rules that prove a covering with any number of sheets."""
    for target in _candidates(graph, domain, space):
        if target.dimension == domain.dimension and not domain.has_boundary:
            yield partial(_proper, graph, domain, target, seed)
            yield from (partial(_expanding, graph, domain, target, seed, with_hint) for with_hint in (False, True))


def prove_sheeted(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding | None:
    return first(COVERING_ON, (graph, domain, space), sheeted(graph, domain, space, seed))


def embedded(rule: str, graph: Graph, domain: Space, space: Space | None, seed: int) -> Iterator[Guess]:
    """Proofs, for a section or a covering, that the map has a continuous inverse."""

    def onto(target: Space) -> Finding:
        found = needed(homeomorphisms.prove(graph, domain, target))
        return wrapped(
            found, rule, f"It is a homeomorphism onto {show_space(target)}.", because="onto", space=spelled(target)
        )

    def by_inverse() -> Finding:
        found = injections.by_inverse(graph, domain)
        return proved(f"{found.reason} That is continuous.", rule, because="inverse", **found.proof["evidence"])

    def by_topology() -> Finding:
        same = [item for item in _candidates(graph, domain, None) if item.dimension == domain.dimension]
        if not domain.is_compact and not same:
            raise NotFound
        evidence = {} if domain.is_compact else {"space": spelled(same[0])}
        evidence |= {} if domain.is_compact or same[0].is_whole else {"into": images.into(graph, domain, same[0])}
        cause = "the domain is compact" if domain.is_compact else "the dimension is kept"
        found = needed(injectivity.decide(graph, domain, seed))
        return wrapped(
            found, rule, f"It is injective and {cause}, so its inverse is continuous.", because="topology", **evidence
        )

    yield lambda: onto(space or images.likely_image(graph, domain))
    if space is None:
        yield by_inverse
        yield by_topology


def _fold_on_a_box(graph: Graph, box: Space, seed: int) -> Finding | None:
    return None if has_spectral(graph) else on_boxes.fold(graph, list(box.sides), seed)


def _folds(graph: Graph, domain: Space, seed: int) -> Finding:
    def guesses() -> Iterator[Guess]:
        yield from reductions.too_few_dimensions("collapsed-dimensions", graph, domain)
        if domain.kind == "box":
            yield partial(_fold_on_a_box, graph, domain, seed)
        yield from reductions.in_parts("fold-in-a-part", partial(_fold_on_a_box, seed=seed), graph, domain)

    found = needed(first(LOCALLY_INJECTIVE_ON, (graph, domain), guesses()), "refuted")
    return wrapped(found, "faulty-covering", "A covering is locally injective, and this map is not.", fault="folds")


def _not_of_its_image(graph: Graph, box: Space, seed: int) -> Finding:
    found = needed(None if has_spectral(graph) else on_boxes.decide(graph, list(box.sides), seed), "refuted")
    return wrapped(found, "faulty-covering", "It is not even a covering of its image.", fault="image")


def _guesses(graph: Graph, domain: Space, space: Space | None, seed: int) -> Iterator[Guess]:
    def on_a_box(part: Graph, box: Space) -> Finding | None:
        is_plain = box.kind == "box" and space is None and not has_spectral(part)
        return on_boxes.decide(part, list(box.sides), seed) if is_plain else decide(part, box, space, seed)

    yield from reductions.faults("covering", graph, domain, space)
    yield from sheeted(graph, domain, space, seed) if domain.is_compact else ()
    yield from embedded("embedding-as-covering", graph, domain, space, seed)
    yield from () if domain.is_compact else sheeted(graph, domain, space, seed)
    yield partial(_folds, graph, domain, seed)
    if space is not None and domain.kind == "box":
        yield partial(_not_of_its_image, graph, domain, seed)
    yield from reductions.behind_an_inner_map("covering", on_a_box, graph, domain)
    yield partial(reductions.behind_the_front, "covering", on_a_box, graph, domain)
    yield partial(reductions.in_the_chart, "covering", on_a_box, graph, domain)


def decide(graph: Graph, domain: Space, space: Space | None, seed: int) -> Finding | None:
    """Whether the map is a covering of the space, or of its image if that is None."""
    return first(COVERING_ON, (graph, domain, space), _guesses(graph, domain, space, seed))


def homeomorphism(graph: Graph, domain: Space, space: Space, seed: int) -> Finding | None:
    def collides() -> Finding:
        found = needed(injectivity.decide(graph, domain, seed), "refuted")
        answer = wrapped(found, "faulty-homeomorphism", "It is not injective.", fault="collides")
        return replace(answer, witness=found.witness)

    def single_sheet() -> Finding:
        covering = needed(prove_sheeted(graph, domain, space, seed))
        if domain.is_connected and space.loops == 1:
            reason = f"{covering.reason} That space is simply connected, so there is one sheet."
            return proved(reason, "single-sheet", covering=covering.proof, injective=None)
        injective = needed(injectivity.decide(graph, domain, seed))
        reason = f"{covering.reason} It is injective: {injective.reason}"
        return proved(reason, "single-sheet", covering=covering.proof, injective=injective.proof)

    def guesses() -> Iterator[Guess]:
        yield from () if graph.formula else flows.proofs(graph, domain, space)  # most models are flows, and some large
        yield from reductions.faults("homeomorphism", graph, domain, space)
        yield partial(flows.unreached, graph, domain, space)
        yield from flows.faulty_stages(partial(homeomorphism, seed=seed), graph, domain, space)
        yield from homeomorphisms.guesses(graph, domain, space)
        yield from (single_sheet, collides)

    return first(HOMEOMORPHISM_ONTO, (graph, domain, space), guesses())
