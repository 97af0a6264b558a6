"""Refutations of a map with switches: a jump, two pieces that overlap, or a piece that collides with itself."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from verify.certificates import proof
from verify.checks.findings import Finding, attempt, output_of, refuted, show_pair, show_point, total_work
from verify.checks.injectivity.boxes import spell
from verify.checks.injectivity.search import Search
from verify.checks.spaces.common import FORMULA_STEPS, accepts
from verify.checks.spaces.guards import place_of
from verify.checks.switches.settling import settle
from verify.kernel.core import Context
from verify.kernel.graph import Map
from verify.kernel.intervals import Interval
from verify.kernel.layers.ranges import Box, spread
from verify.kernel.numbers import dyadic
from verify.kernel.spaces.claims import INJECTIVE_ON
from verify.kernel.spaces.sets import Space
from verify.kernel.switches.sweep import Sweep, values_on
from verify.maps import forward
from verify.maps.agreement import spread_over
from verify.maps.crossings import Crossings, crossings
from verify.maps.graph import Graph, to_fmpq
from verify.maps.numeric import Floats, to_float

Point = list[fmpq]

MAX_INPUTS = 64
MOST_CROSSINGS, HALVINGS = 64, 80
EXACT_WORK = 400_000  # for the crossings that are looked at in exact arithmetic, together
BESIDE, LEAST_JUMP = fmpq(1, 2**90), 2.0**-70  # at the kernel's 128 bits
NEWTON_STEPS, PAIRS, TRIES = 30, 96, 6


class Jump(NamedTuple):
    """The outputs change by `size` from x to y, which lie on the two sides of a switch in this `value`."""

    value: int
    x: Point
    y: Point
    along: Floats
    size: Floats
    level: Point


def _exact(point: Floats) -> Point:
    return [to_fmpq(entry) for entry in point.tolist()]


def _floats(point: Point) -> Floats:
    return np.array([to_float(entry) for entry in point])


def _moved(point: Point, direction: Point, distance: fmpq) -> Point:
    return [dyadic(arb(entry + distance * rate).mid()) for entry, rate in zip(point, direction, strict=True)]


def _at(graph: Map, point: Point) -> Point:
    return [side.low for side in values_on(graph, list(map(Interval.point, point)), Context(steps=FORMULA_STEPS))]


def _margin(graph: Map, place: tuple[int, int], point: Point) -> fmpq | None:
    """The argument of a step or a floor."""
    sweep, source = (
        Sweep(graph, list(map(Interval.point, point)), Context(steps=FORMULA_STEPS)),
        graph.layers[place[0] - 1].sources[0],
    )
    while len(sweep.values) <= source:
        sweep.extend()
    found = sweep[source, place[1]]
    return None if found is None else found.low


@attempt
def _jump_at(graph: Map, place: tuple[int, int], near: Floats, along: Floats) -> Jump | None:
    """One secant step takes the crossing from the precision of floats to that of the kernel."""
    point, direction = _exact(near), _exact(along)
    first, second = (
        _margin(graph, place, _moved(point, direction, distance)) for distance in (fmpq(0), fmpq(1, 2**55))
    )
    if first is None or second is None:
        return None
    edge = (first + fmpq(1, 2)).floor() if graph.layers[place[0] - 1].op == "floor" else 0
    distance = (edge - first) / (second - first) / 2**55 if first != second else fmpq(0)
    x, y = (_moved(point, direction, distance + side * BESIDE) for side in (-1, 1))
    for start in [x, *[point] * (first == edge)]:  # a switch on equality changes at one point alone
        ends = list(zip(_at(graph, start), _at(graph, y), strict=True))
        size = _floats([b - a for a, b in ends])
        if np.abs(size).max() > LEAST_JUMP:
            return Jump(place[0], start, y, along, size, [dyadic(arb((a + b) / 2).mid()) for a, b in ends])
    return None


def _at_thresholds(graph: Map) -> Floats:
    """Points whose coordinates all equal a number that is subtracted somewhere, and so may be compared with one."""
    biases = [forward.floats(layer["bias"])[:4] for layer in graph.layers if layer.op == "scale"]
    numbers = np.unique(-np.concatenate([[0.0], *biases]))[:MOST_CROSSINGS]
    return np.repeat(numbers[:, None], graph.inputs, axis=1)


class Faults:
    """The searches on the layers up to the value `stop`, with the samples and the crossings that they share."""

    def __init__(self, graph: Graph, domain: Space, stop: int, seed: int) -> None:
        self.graph, self.domain, self.stop, self.seed = graph, domain, stop, seed
        self.head = graph.part(0, stop)
        self.box: Box = spread(list(domain.sides), graph.inputs)
        self.low, self.high = np.array([(to_float(side.low), to_float(side.high)) for side in self.box]).T
        self.rng = np.random.default_rng(seed)
        self.points = spread_over(self.box, graph.inputs)
        starts = np.vstack([np.clip(_at_thresholds(self.head.exact), self.low, self.high), self.points])
        self.crossings: Crossings = crossings(self.head.exact, starts, MOST_CROSSINGS, HALVINGS)

    def accepted(self, found: Finding) -> Finding | None:
        return (
            found
            if accepts(INJECTIVE_ON, (self.graph, self.domain), "refuted", found.proof, 4 * FORMULA_STEPS)
            else None
        )

    def jumps(self, graph: Graph) -> Iterator[Jump]:
        """Those of the head, or of the whole graph. The ones that floats show come first."""
        places, before, after, along = self.crossings
        if not places:
            return
        sizes = np.abs(graph.evaluate(after + 1e-13 * along) - graph.evaluate(before - 1e-13 * along)).max(axis=1)
        numbers = [0, *self.graph.exact.needed(0, self.stop)] if graph is self.graph else range(self.stop + 1)
        for k in np.lexsort((np.abs(before).max(axis=1), ~(sizes > 1e-11)))[
            : max(EXACT_WORK // (40 * total_work(graph.exact)), 3)
        ]:
            place = numbers[places[k][0]], places[k][1]
            if found := _jump_at(graph.exact, place, before[k], along[k]) or _jump_at(
                graph.exact, place, after[k], along[k]
            ):
                yield found

    def discontinuity(self) -> Finding | None:
        for jump in islice(self.jumps(self.graph), TRIES):
            k = int(np.abs(jump.size).argmax())
            x, y = (jump.x, jump.y) if jump.size[k] > 0 else (jump.y, jump.x)
            reason = (
                f"It is not continuous: its value jumps by {abs(jump.size[k]):.3g} "
                f"at {show_point(_floats(x))}, where the switch in {place_of(self.graph, jump.value)} changes."
            )
            if found := self.accepted(refuted(reason, "jump-no-injection", x=x, y=y, output=k, level=jump.level[k])):
                return found
        return None

    def collision(self) -> Finding | None:
        searches = (self.at_round_numbers, self.within_pieces, self.between_pieces, self.across_jumps)
        return next((found for search in searches for found in search() if found), None)

    def slopes(self, points: Floats) -> Floats:
        """A Jacobian matrix for each point, by differences."""
        steps = 1e-7 * np.maximum(np.abs(points), 1e-2)[:, None] * np.eye(points.shape[1])
        ahead, behind = (self.head.evaluate(points[:, None] + way * steps) for way in (1, -1))
        rises = (ahead - behind).reshape(*steps.shape[:2], -1) / (2 * steps.sum(axis=2, keepdims=True))
        return np.asarray(np.nan_to_num(rises.swapaxes(1, 2), nan=0, posinf=0, neginf=0))

    def in_pieces(self) -> Floats:
        """Points of a moderate size, and some beside each crossing."""
        _, before, after, along = self.crossings
        beside = [end + way * size * along for size in (1e-2, 1e-4) for end, way in ((before, -1), (after, 1))]
        points = np.vstack([self.points[np.abs(self.points).max(axis=1) < 100], *beside])
        points = points[((points > self.low) & (points < self.high)).all(axis=1)]
        return np.asarray(points[np.isfinite(self.head.evaluate(points)).all(axis=1)] if len(points) else points)

    def within_pieces(self) -> Iterator[Finding | None]:
        """Where the Jacobian loses rank, the searches about continuous maps get a small box."""
        points = self.in_pieces()
        if not len(points):
            return
        flat = points[np.linalg.matrix_rank(self.slopes(points), tol=1e-7) < self.graph.inputs]
        for point in flat[np.argsort(np.abs(np.log(np.abs(flat).max(axis=1) + 1e-9)))][:TRIES]:
            for bits in (4, 10, 24):
                centre, radius = _exact(np.round(point * 2**bits) / 2**bits), fmpq(1, 2**bits)
                box = [Interval(entry - radius, entry + radius) for entry in centre]
                inside = all(side.includes(small) for side, small in zip(self.box, box, strict=True))
                plain = settle(self.head, Space.box(box, len(box))) if inside else None
                if plain and not plain.by_algebra:
                    if found := attempt(Search(self.seed).refute)(plain.graph.exact, box, True):
                        by = proof("colliding-piece", layer=self.stop, box=spell(box), proof=found.proof)
                        reason = f"The switches are constant around {show_point(centre)}. {found.reason}"
                        yield self.accepted(replace(found, proof=by, reason=reason))
                    break

    def overlap(self, x: Point, y: Point, radius: fmpq) -> Finding | None:
        by = proof("overlapping-pieces", layer=self.stop, x=x, y=y, radius=radius)
        shared = output_of(self.graph.exact, self.stop)
        if radius == 0:
            return self.accepted(
                Finding("refuted", by, f"{show_pair(x, y)} have exactly the same {shared}.", witness=(x, y))
            )
        reason = f"{show_pair(_floats(x), _floats(y))} have the same {shared}, "
        reason += f"once the first is moved by at most {to_float(radius):.1g}."
        return self.accepted(Finding("refuted", by, reason, near=(_floats(x), _floats(y))))

    def at_round_numbers(self) -> Iterator[Finding | None]:
        """Exact pairs that differ in one coordinate, among the quarters from −4 to 4."""
        base = np.clip(np.full(self.graph.inputs, 0.5), self.low, self.high)
        grid = sorted(np.arange(-16, 17) / 4, key=abs)
        for axis in range(min(self.graph.inputs, 4)):
            points = np.array([np.where(np.arange(len(base)) == axis, entry, base) for entry in grid])
            points = points[[to_fmpq(entry) in self.box[axis] for entry in points[:, axis].tolist()]]
            seen: dict[bytes, Floats] = {}
            outputs = self.head.evaluate(points) + 0.0 if len(points) else points
            pairs = [
                (seen.setdefault(row.tobytes(), point), point)
                for point, row in zip(points, outputs, strict=True)
                if np.isfinite(row).all()
            ]
            for x, y in [(x, y) for x, y in pairs if (x != y).any()][:2]:
                yield self.overlap(_exact(x), _exact(y), fmpq(0))

    def between_pieces(self) -> Iterator[Finding | None]:
        """Newton's method for f(x) = f(y), from many pairs of points at once."""
        points = self.in_pieces()
        if self.head.outputs != self.graph.inputs or len(points) < 2:
            return
        x, y = (points[self.rng.integers(len(points), size=PAIRS)] for _ in range(2))
        x[::2] = np.clip(y[::2] + self.rng.normal(size=y[::2].shape) * 0.3, self.low, self.high)
        targets = self.head.evaluate(y)
        for _ in range(NEWTON_STEPS):
            gaps = np.nan_to_num(self.head.evaluate(x) - targets, nan=0, posinf=0, neginf=0)
            x = np.clip(
                x - np.clip((np.linalg.pinv(self.slopes(x)) @ gaps[..., None])[..., 0], -10, 10), self.low, self.high
            )
        is_met = np.abs(self.head.evaluate(x) - targets).max(axis=1) < 1e-13 * (1 + np.abs(targets).max(axis=1))
        is_regular = np.linalg.matrix_rank(self.slopes(x), tol=1e-4) == self.graph.inputs
        for k in np.flatnonzero(is_met & is_regular & (np.abs(x - y).max(axis=1) > 1e-6))[:TRIES]:
            yield self.overlap(_exact(x[k]), _exact(y[k]), fmpq(1, 2**32))

    def across_jumps(self) -> Iterator[Finding | None]:
        """Just after a jump backwards, however small, the map repeats values that it took just before."""
        for jump in islice(self.jumps(self.head), TRIES) if self.head.outputs == self.graph.inputs else ():
            inverse = np.linalg.pinv(self.slopes((_floats(jump.x) - 1e-5 * jump.along)[None])[0])
            reach = np.abs(inverse @ jump.size).max()
            found = attempt(self.repeated)(jump, inverse, to_fmpq(float(reach))) if reach > 0 else None
            where = (
                f"It jumps back by {np.abs(jump.size).max():.3g} at the switch in {place_of(self.head, jump.value)}."
            )
            yield found and replace(found, reason=f"{where} {found.reason}")

    def repeated(self, jump: Jump, inverse: Floats, reach: fmpq) -> Finding | None:
        y, x = _moved(jump.y, _exact(jump.along), reach / 2**12), jump.x
        target = _at(self.head.exact, y)
        for _ in range(TRIES):
            gap = _floats([b - a for a, b in zip(_at(self.head.exact, x), target, strict=True)])
            x = _moved(x, _exact(inverse @ gap), fmpq(1))
        return self.overlap(x, y, reach / 2**16)
