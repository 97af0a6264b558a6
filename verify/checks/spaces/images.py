"""Where a map's values lie: the space that they seem to fill, a proof that they stay in it, and what they miss."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.findings import Finding, refuted
from verify.checks.formula.continuity import find_singularity
from verify.checks.formula.structure import definedness, subject_of
from verify.checks.scalar import points as numbers
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.signs import Signs
from verify.checks.spaces import guards, points, profiles
from verify.checks.spaces.common import accepts, after, first, formula, spelled, tried, written
from verify.checks.spaces.words import show_point
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression
from verify.kernel.graph import LINEAR
from verify.kernel.intervals import LINE, Interval
from verify.kernel.layers.ranges import images
from verify.kernel.rules.spaces.images import affine_columns
from verify.kernel.spaces.claims import INTO, MISSES
from verify.kernel.spaces.sets import WITH_RADIUS, Space
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate, to_float


def congruence(graph: Graph, domain: Space, space: Space) -> dict[str, object]:
    """The W and λ of a map λ W X Wᵀ + C, read off its changes along the first row of X."""
    side = domain.shape[0]
    _, *changes = affine_columns(graph.exact, domain, space, Context())
    # With w the first column of W and k a place where it is not zero, W is scaled so that w[k] = 1.
    square, rows = changes[0], range(space.shape[0])
    k = next((k for k in rows if square[k, k] != 0), None)
    if k is None:
        raise NotFound
    scale = square[k, k]
    column = [square[i, k] / scale for i in rows]
    others = [[(mixed[i, k] - column[i] * mixed[k, k] / 2) / scale for i in rows] for mixed in changes[1:side]]
    weight = [[Fraction(int(entry.p), int(entry.q)) for entry in each] for each in (column, *others)]
    return {"weight": np.array(weight, object).T, "scale": scale}


def _by_matrix(graph: Graph, domain: Space, space: Space) -> Proof:
    if space.kind not in ("sym", "spd") or not all(layer.op in LINEAR for layer in graph.layers):
        raise NotFound
    evidence = congruence(graph, domain, space) if space.kind == domain.kind == "spd" else {}
    return tried(INTO, (graph, domain, space), "into-by-matrix", **evidence)


def _by_formula(graph: Graph, domain: Space, space: Space) -> Proof:
    return tried(INTO, (graph, domain, space), "into-by-formula")


def _on_a_box(graph: Graph, domain: Space, space: Space) -> Proof:
    if domain.kind != "box" or not space.is_whole:
        raise NotFound
    return proof("defined-everywhere", defined=definedness(Signs(), subject_of(graph, domain.sides)))


def _by_stages(graph: Graph, domain: Space, space: Space) -> Proof:
    """The first stage goes into some space, from which the rest goes into this one."""
    stops = [stop for stop, _ in profiles.stops(graph)]
    stop = stops[0] if len(stops) > 1 else graph.cuts()[1]
    front = graph.part(0, stop)
    for middle in likely_images(front, domain) if stop < len(graph.layers) else ():
        if before := attempt(into)(front, domain, middle):
            later = into(graph.part(stop), middle, space)
            return proof("into-by-stages", stop=stop, middle=spelled(middle), front=before, proof=later)
    raise NotFound


def into(graph: Graph, domain: Space, space: Space) -> Proof:
    """A proof that the map is continuous and takes the domain into the space; or raises `NotFound`."""
    if points.contains(space, graph.evaluate(points.sample(domain, 16))).mean() > 0.6:
        for method in (_by_matrix, profiles.into, _by_formula, _on_a_box, _by_stages):
            if found := attempt(method)(graph, domain, space):
                return found
    raise NotFound


def likely_spaces(graph: Graph, domain: Space) -> list[Space]:
    """The named spaces that hold all the sampled values, those of fewer dimensions first."""
    size, side = graph.outputs, math.isqrt(graph.outputs)
    candidates = [Space(kind, (size,)) for kind in ("sphere", "simplex", "hyperboloid") if size > 1]
    candidates += [Space("torus", (size,))] if size > 2 and size % 2 == 0 else []
    candidates += [Space(kind, (side, side)) for kind in ("so", "spd", "sym") if side**2 == size > 1]
    candidates += [Space("stiefel", (size // k, k)) for k in range(2, side + 1) if size % k == 0 and size > k**2]
    values = graph.evaluate(points.sample(domain, 48) / (4 if domain.is_whole else 1))
    values = values[np.isfinite(values).all(axis=1)]
    found = [space for space in candidates if len(values) > 8 and points.contains(space, values).mean() > 0.9]
    return sorted(found, key=lambda space: space.dimension)


def likely_images(graph: Graph, domain: Space) -> list[Space]:
    """The spaces that a stage may fill, the least first and all of R^n last."""
    by_profile = attempt(lambda: list(profiles.likely_images(graph, domain)))()
    if by_profile:
        return by_profile
    balls = [Space("ball", (graph.outputs,), domain.radius)] if domain.kind in WITH_RADIUS else []
    balls = [ball for ball in balls if points.contains(ball, graph.evaluate(points.sample(domain, 48))).all()]
    return [*likely_spaces(graph, domain), *balls, Space.whole(graph.outputs)]


def likely_image(graph: Graph, domain: Space) -> Space:
    """The space that the whole map may fill, followed stage by stage."""
    start = 0
    for stop, _ in profiles.stops(graph):
        domain, start = likely_images(graph.part(start, stop), domain)[0], stop
    return domain


def undefined_at(graph: Graph, point: points.Point) -> dict[str, object]:
    """The kernel's evidence that the map has no value at the point."""
    row = np.array([[float(evaluate(entry, [])) for entry in point]])
    values = graph.values(row)
    stop = next((cut for cut in graph.cuts()[1:] if not np.isfinite(values[cut]).all()), None)
    found = stop and find_singularity(subject_of(after(formula(1, point), graph.part(0, stop)), [LINE]))
    if not found:
        raise NotFound
    return {"stop": stop, "undefined": found.proof}


def _stray(graph: Graph, point: points.Point, is_finite: bool) -> Finding:
    if is_finite:
        return refuted(f"Its value at {show_point(point)} lies outside the space.", "leaves-the-space", point=point)
    reason = f"It is not defined at {show_point(point)}, which is in the domain."
    return refuted(reason, "leaves-the-space", point=point, **undefined_at(graph, point))


def leaves(graph: Graph, domain: Space, space: Space) -> Finding | None:
    """A point of the domain at which the map is undefined, or outside the space."""
    exact, rows = points.exact_points(domain)
    if not exact:
        return None
    values = graph.evaluate(rows)
    strays = np.flatnonzero(~points.contains(space, values))[:4]
    guesses = (partial(_stray, graph, exact[k], bool(np.isfinite(values[k]).all())) for k in strays)
    return first(INTO, (graph, domain, space), guesses)


def decide(graph: Graph, domain: Space, space: Space, seed: int) -> Finding | None:
    """Whether the map takes the domain into the space."""
    found = attempt(into)(graph, domain, space)
    reason = "Its values satisfy the equations and the inequalities of the space."
    return Finding("proved", found, reason) if found else leaves(graph, domain, space)


class Missed(NamedTuple):
    """A point of the space that the layers after `start` stay `floor` away from, and the cause in words."""

    proof: Proof
    floor: fmpq
    start: int
    point: tuple[Expression, ...]
    cause: str


def _three_digits(gap: fmpq) -> fmpq:
    if gap <= 0:
        raise NotFound
    unit = fmpq(10) ** (math.floor(math.log10(to_float(gap))) - 2)
    return (gap / unit).floor() * unit


def _within_a_ball(graph: Graph, domain: Space, space: Space, start: int) -> Missed:
    last = graph.part(start)
    source = Space.whole(last.inputs) if start else domain
    image = next(profiles.likely_images(last, source))
    if image.kind != "ball" or not (space.kind == "ball" or space.is_whole):
        raise NotFound
    reach = enclose(image.radius).high
    edge = enclose(space.radius).low if space.kind == "ball" else reach + 2
    floor = _three_digits((edge - reach) * fmpq(999, 1000))
    spare = (edge - reach - floor) / 4
    radius, far = numbers.simplest(reach + spare / 2, reach + spare), numbers.simplest(edge - spare, edge - spare / 2)
    within, point = Space("ball", image.shape, str(radius)), (str(far), *["0"] * (graph.outputs - 1))
    lemma = profiles.into(last, source, within)
    by = proof("bounded-away", start=start, within=spelled(within), point=point, proof=lemma)
    return Missed(by, floor, start, point, f"keeps every output within radius {_shown_below(reach, edge)}")


def _shown_below(radius: fmpq, edge: fmpq) -> str:
    """With six digits, or as many more as tell it from the edge."""
    texts = ((f"{to_float(radius):.{digits}g}", f"{to_float(edge):.{digits}g}") for digits in range(6, 18))
    return next((ours for ours, theirs in texts if ours != theirs), repr(to_float(radius)))


def _within_a_box(graph: Graph, domain: Space, space: Space, start: int) -> Missed:
    last = graph.part(start)
    source = Space.whole(last.inputs) if start else domain
    written(last)
    sides = images(last.exact, source.enclosing_box(), Context())[-1]
    sides = [
        side.closure() if not side.is_point else Interval(side.low - fmpq(1, 8), side.low + fmpq(1, 8))
        for side in sides
    ]
    exact, rows = points.exact_points(space)
    lows, highs = (np.array([to_float(side.ends[k][0]) for side in sides]) for k in (0, 1))
    gaps = np.maximum(lows - rows, rows - highs)
    if not exact or gaps.max() <= 0:
        raise NotFound
    index, axis = (int(k) for k in np.unravel_index(gaps.argmax(), gaps.shape))
    within, level = Space.box(sides, graph.outputs), np.clip(rows[index], lows, highs)[axis]
    lemma = _by_formula(last, source, within)
    by = proof("bounded-away", start=start, within=spelled(within), point=exact[index], axis=axis, proof=lemma)
    cause = f"keeps output {axis + 1} from going {'below' if rows[index, axis] < level else 'above'} {level:.6g}"
    return Missed(by, _three_digits(numbers.rational_of(gaps.max() * 0.999)), start, exact[index], cause)


def culprit(graph: Graph, domain: Space, found: Missed) -> str:
    """What keeps the values from the missed point, with its line: the last guard, or else the last layers."""
    last = [guard for guard in guards.guards_of(graph, domain) if guard.value > found.start and guard.kind != "summand"]
    what = f"the guard in {last[-1].place}" if last else guards.place_of(graph, len(graph.layers))
    return f"{what} {found.cause}"


def _starts(graph: Graph) -> Iterator[int]:
    yield [0, *(stop for stop, _ in profiles.stops(graph))][-2]
    yield from dict.fromkeys((graph.cuts()[-2], 0))


def missed(graph: Graph, domain: Space, space: Space) -> Missed | None:
    """A point of the space that the map stays away from, because of what its last layers are."""
    for start in dict.fromkeys(_starts(graph)):
        for method in (_within_a_ball, _within_a_box):
            found = attempt(method)(graph, domain, space, start)
            if found and accepts(MISSES, (graph, domain, space, found.floor), "proved", found.proof):
                return found
    return None
