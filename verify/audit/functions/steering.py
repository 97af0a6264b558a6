"""Inputs that a function's tape points to: both sides of each threshold, and the places where a sum cancels.

Each is a zero of some gap that the replay can measure, and is found by bisection between two samples.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from verify.audit.dtypes import Array
from verify.audit.functions.domains import CANCELLATION, THRESHOLDS
from verify.audit.functions.judging import FunctionJudge
from verify.audit.kinds import norm, settle
from verify.audit.samples import Sample
from verify.tape import balls
from verify.tape.blame import FAILURES
from verify.tape.data import Node, Tape, Value, values_in
from verify.tape.replay import Replay

# For each kind of watched operator, those of its arguments whose difference is the gap. None stands for 0.
Gaps = dict[str, list[tuple[int, int | None]]]
SWITCHES: Gaps = {name: [(0, 1)] for name in ("lt", "le", "gt", "ge")}
KINKS: Gaps = {
    **{name: [(0, 1)] for name in ("maximum", "minimum", "clamp_min", "clamp_max", "max", "min", "threshold")},
    **{name: [(0, 1), (0, 2)] for name in ("clamp", "hardtanh")},
    **{name: [(0, None)] for name in ("abs", "sign", "sgn", "relu", "leaky_relu", "elu")},
}
SUMS: Gaps = {name: [(0, 1)] for name in ("add", "sub", "rsub")}
POOL = 48
DESCENT_STEPS = 40


@dataclass(eq=False)
class Watch:
    """The gap left − sign·right at one node."""

    tape: Tape
    node: Node
    sides: tuple[Value | float, Value | float]
    sign: float = 1.0

    @cached_property
    def replay(self) -> Replay:
        # The branches that lead here may go as they were recorded, whatever the input.
        return Replay(replace(self.tape, escapes=[]), list(values_in(list(self.sides))))

    def gap(self, sample: Sample) -> tuple[Array, Array] | None:
        """Flat, with the size of the larger side."""
        try:
            slots = self.replay.slots(sample.arguments, forget=True)
        except FAILURES:
            return None
        left, right = (balls.balls(slots[side] if isinstance(side, Value) else side) for side in self.sides)
        gap = balls.floats(np.asarray(left - right * self.sign))
        return gap.ravel(), np.maximum(np.abs(balls.floats(left)), np.abs(balls.floats(right))).ravel()


class Crossing(NamedTuple):
    """The gap changes sign between `path(before)` and `path(after)`. Both sides are about `level` there."""

    watch: Watch
    path: Callable[[float], Sample]
    before: float
    after: float
    level: float

    def past(self, share: float) -> Sample:
        return self.path(self.after + share * min(self.after, 1 - self.after))


def _watches(tape: Tape, kinds: Gaps) -> Iterator[Watch]:
    for node in tape.nodes:
        name, given = node.functional.partition("::")[2], list(node.arguments.values())
        if node.operator == "jax::clamp":
            given = [given[1], given[0], given[2]]
        for first, second in kinds.get(name, ()):
            right: Any = 0.0 if second is None else given[second] if second < len(given) else None
            is_number = isinstance(right, Value | float) or (isinstance(right, int) and name not in ("max", "min"))
            if is_number and any(x.depends and x.is_float for x in values_in([given[first], right])):
                yield Watch(tape, node, (given[first], right), -1.0 if name == "add" else 1.0)


def steered_regions(tape: Tape) -> tuple[str, ...]:
    """Those to which this tape has something to point."""
    wanted = {THRESHOLDS.name: SWITCHES | KINKS, CANCELLATION.name: SUMS}
    return tuple(name for name, kinds in wanted.items() if any(_watches(tape, kinds)))


def _halfway(low: float, high: float) -> float:
    """In the order of the floats, so that a crossing at 1e-30 takes as few steps as one at 1/2."""
    return float((np.array([low, high]).view(np.int64) // 2).sum().view(np.float64))


class Steering:
    def __init__(self, judge: FunctionJudge, seen: Sequence[Sample], random: np.random.Generator) -> None:
        """`seen` are samples of all regions, the typical ones first."""
        self.judge, self.random = judge, random
        self.most = 3 if judge.function.is_large else 10
        chosen = random.permutation(len(seen))[: POOL // (4 if judge.function.is_large else 1)]
        self.pool = [*seen[:4], *(seen[index] for index in chosen)]

    def watches(self, kinds: Gaps) -> list[Watch]:
        """One for each place in the code, before a second for any."""
        paths = self.judge.tapes.paths or list(self.judge.tapes.own.values())[:1] if self.judge.tapes else []
        found: dict[tuple[int, object], Watch] = {}
        for path in paths:
            counts: dict[object, int] = {}
            for watch in _watches(path.tape, kinds):
                place = watch.node.frames, watch.node.operator
                counts[place] = counts.get(place, 0) + 1
                found.setdefault((counts[place], place), watch)
        return [found[key] for key in sorted(found, key=lambda key: key[0])][: self.most]

    def between(self, start: Sample, end: Sample) -> Callable[[float], Sample]:
        signature, dtype = self.judge.operation.signature, self.judge.dtype
        pairs = list(zip(start.arguments, end.arguments, strict=True))
        return lambda t: Sample(settle(signature, tuple(a + t * (b - a) for a, b in pairs), dtype))

    def crossings(self, watch: Watch) -> Iterator[Crossing]:
        """From samples whose gaps differ in sign at some entry."""
        measured: list[tuple[Sample, Array]] = []
        for sample in self.pool:
            if (found := watch.gap(sample)) is None:
                continue
            # A gap of exactly 0 is on the side that its comparison gives it, which is judged at the ends.
            signs = np.sign(found[0])
            others = [(other, np.flatnonzero(signs * theirs < 0)) for other, theirs in measured[:12]]
            measured.append((sample, signs))
            for other, entries in islice((pair for pair in others if len(pair[1])), 1):
                start, end = sorted([sample, other], key=lambda each: sum(map(norm, each.arguments)))
                if crossing := self.bisect(watch, self.between(start, end), int(self.random.choice(entries))):
                    yield crossing

    def bisect(self, watch: Watch, path: Callable[[float], Sample], entry: int) -> Crossing | None:
        known: dict[bytes, tuple[Array, Array] | None] = {}

        def measured(t: float) -> tuple[float, float]:
            sample = path(t)
            if sample.key not in known:
                known[sample.key] = watch.gap(sample)
            found = known[sample.key]
            return (float(found[0][entry]), float(found[1][entry])) if found else (np.nan, np.nan)

        low, high, start = 0.0, 1.0, np.sign(measured(0.0)[0])
        while high - low > 4 * self.judge.dtype.eps * high and low < (middle := _halfway(low, high)) < high:
            gap = measured(middle)[0]
            if np.isnan(gap):
                return None
            if gap == 0:
                low, high = middle * (1 - 2 * self.judge.dtype.eps), middle * (1 + 2 * self.judge.dtype.eps)
                break
            low, high = (middle, high) if np.sign(gap) == start else (low, middle)
        return Crossing(watch, path, low, high, measured(high)[1])

    @cached_property
    def switches(self) -> list[list[Crossing]]:
        """Several crossings of each comparison."""
        return [list(islice(self.crossings(watch), 4)) for watch in self.watches(SWITCHES)]

    def thresholds(self) -> list[Sample]:
        crossings = [crossing for found in self.switches for crossing in found[:2]]
        crossings += [crossing for watch in self.watches(KINKS) for crossing in islice(self.crossings(watch), 1)]
        return [crossing.past(share) for share in (1 / 64, -1 / 64, 0, 1 / 2) for crossing in crossings]

    def cancellation(self) -> list[Sample]:
        bits, samples = self.judge.dtype.bits, []
        for watch in self.watches(SUMS):
            if crossing := next(self.crossings(watch), None):
                samples += [crossing.past(2.0 ** -(bits * share)) for share in (0.4, 0.75)]
            else:
                samples += self.descend(watch)
        return samples

    def descend(self, watch: Watch) -> list[Sample]:
        """For a sum that keeps its sign, as 1 − cos x does: the sample that cancels most, and a search from there."""

        def share(sample: Sample) -> float:
            found = watch.gap(sample)
            shares = np.abs(found[0]) / found[1] if found else np.ones(1)
            return float(shares[shares > self.judge.dtype.eps].min(initial=1.0))

        best, stride = min(self.pool, key=share), 0.5
        least = share(best)
        if not 1e-3 < least < 0.5:
            return []
        other = self.pool[0]
        for _ in range(DESCENT_STEPS):
            candidate = self.between(best, other)(stride)
            if (found := share(candidate)) < least:
                best, least, stride = candidate, found, stride * 1.5
            else:
                stride *= -0.6
                other = self.pool[self.random.integers(4)] if self.random.random() < 0.3 else other
        return [best] if least < 1e-2 else []
