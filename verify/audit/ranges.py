"""Where an operation keeps a number of digits: bounds on a few quantities, within which no input was seen to fail.

The bounds are fitted to every value that the audit has judged. Then a search looks for a failure inside them, and they
are tightened until it comes back empty. A range that does not settle is not stated.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from verify.audit.conditions import Measures, measure
from verify.audit.dtypes import Array, Dtype
from verify.audit.judge import Judge
from verify.audit.kinds import settle
from verify.audit.samples import Draw, Sample, Sampler
from verify.audit.target import Lost
from verify.names import counted

# The numbers of digits whose range is reported.
MARKS = {"float64": (12, 8), "float32": (5, 3), "float16": (2, 1), "bfloat16": (2, 1)}
# An error within this factor of the mark counts as a failure, since inputs that were not tried will be a little worse.
MARGIN = 3
ROUNDS = 10
CLEAN_ROUNDS = 2
ROUND_SIZE = 24
FEWEST_SAMPLES = 12
# How many passing samples a further condition must save to be worth stating. Readers know some better than others.
PRICES = {"radius": 2, "separation": 2, "condition": 4, "magnitude": 4, "dimension": 100}
PRICE = 25
LOWER, UPPER = 0, 1
ONLY_LOWER = ("cosine", "relative_result", "eigenvalue_gap")
ROUND_NUMBERS = np.array(
    sorted(
        {float(f"{digit}e{power}") for digit in (1, 2, 5) for power in range(-45, 46)}
        | {1.5, 2.5, 3.1, 3.5, 4.5, *range(1, 41)}
    )
)

# A limit for each quantity and side, LOWER or UPPER.
Bounds = dict[tuple[str, int], float]
Mask = NDArray[np.bool_]


class Holds(TypedDict):
    digits: int
    where: dict[str, list[float | None]]


def digits(error: float, dtype: Dtype) -> float:
    """Correct decimal digits, from 0 to all that the dtype has."""
    return round(min(max(-math.log10(error), 0.0), dtype.digits) if error else dtype.digits, 1) + 0.0


def _within(values: Array, side: int, limit: float | Array) -> Mask:
    """A value that could not be measured is within every limit, so that no bound excuses it."""
    return np.asarray(~(values > limit if side == UPPER else values < limit))


def _admits(bounds: Bounds, measures: Measures) -> bool:
    return all(
        _within(np.array(measures[name][side]), side, limit)
        for (name, side), limit in bounds.items()
        if name in measures
    )


@dataclass(frozen=True)
class Table:
    """The samples judged so far: their errors, and a column for each quantity and side."""

    samples: list[Sample]
    errors: Array
    columns: Mapping[tuple[str, int], Array]

    def inside(self, bounds: Bounds) -> Mask:
        masks = [_within(self.columns[key], key[1], limit) for key, limit in bounds.items()]
        return np.asarray(np.all([np.ones(len(self.errors), bool), *masks], axis=0))

    def failing(self, mark: int) -> Mask:
        return np.asarray(~(self.errors <= 10.0**-mark / MARGIN))


def _tightened(table: Table, mark: int, bounds: Bounds, typical: Mapping[tuple[str, int], float]) -> Bounds | None:
    """Bounds that leave out every failure and keep a typical input. None if there are none.

    Each step takes the limit that leaves out the most failures for each passing sample lost.
    """
    failing, bounds = table.failing(mark), dict(bounds)
    while (failing & (inside := table.inside(bounds))).any():
        best, choice = 0.0, None
        for (name, side), column in table.columns.items():
            # From the tightest to the loosest, so that a tie does not claim what no sample has shown.
            limits = ROUND_NUMBERS[_within(np.array(typical[name, side]), side, ROUND_NUMBERS)][:: 1 if side else -1]
            if not len(limits) or (side == UPPER and name in ONLY_LOWER):
                continue
            left_out = ~_within(column[inside], side, limits[:, None])
            price = 1 if (name, side) in bounds else PRICES.get(name, PRICE)
            gains = left_out[:, failing[inside]].sum(axis=1) / (left_out[:, ~failing[inside]].sum(axis=1) + price)
            if gains.max() > best:
                best, choice = gains.max(), {(name, side): float(limits[gains.argmax()])}
        if choice is None:
            return None
        bounds |= choice
    for key in sorted(bounds, key=lambda key: -PRICES.get(key[0], PRICE)):
        others = {other: limit for other, limit in bounds.items() if other != key}
        if not (failing & table.inside(others)).any():
            bounds = others
    return bounds if table.inside(bounds).sum() >= FEWEST_SAMPLES else None


class RangeSearch:
    def __init__(self, judge: Judge, sampler: Sampler) -> None:
        self.judge = judge
        self.sampler = sampler
        self.random = sampler.random("range")
        self.measures: dict[Sample, Measures] = {}
        self.parameters = {name for region in sampler.regions for name in region.spans}

    def measured(self, sample: Sample) -> Measures:
        if sample not in self.measures:
            self.measures[sample] = measure(self.judge.operation, sample.arguments, self.judge.truth.value(sample))
        return self.measures[sample]

    def table(self, samples: list[Sample] | None = None) -> Table:
        samples = list(self.judge.errors) if samples is None else samples
        rows = list(map(self.measured, samples))
        columns = {
            (name, side): np.array([row[name][side] if name in row else math.nan for row in rows])
            for name in dict.fromkeys(name for row in rows for name in row)
            for side in (LOWER, UPPER)
        }
        return Table(samples, np.array([self.judge.errors[sample] for sample in samples]), columns)

    def run(self, typical_samples: list[Sample]) -> dict[int, Bounds]:
        """The bounds for each mark that has some. `typical_samples` have been judged."""
        typical = {key: float(np.median(column)) for key, column in self.table(typical_samples).columns.items()}
        ranges: dict[int, Bounds] = {mark: {} for mark in MARKS[self.judge.dtype.name]}
        clean = dict.fromkeys(ranges, -1)
        for remaining in reversed(range(ROUNDS + 1)):
            table = self.table()
            for mark, bounds in list(ranges.items()):
                if not (table.failing(mark) & table.inside(bounds)).any():
                    clean[mark] += 1
                elif (tighter := _tightened(table, mark, bounds, typical)) is not None:
                    ranges[mark], clean[mark] = tighter, 0
                else:
                    del ranges[mark]
            # Equal bounds are searched once, for the higher mark.
            unsettled = {repr(ranges[mark]): ranges[mark] for mark in ranges if clean[mark] < CLEAN_ROUNDS}
            if not unsettled or not remaining:
                break
            for bounds in unsettled.values():
                with contextlib.suppress(Lost):
                    self.judge.trials(list(islice(self._candidates(table, bounds), ROUND_SIZE)))
                    self._approach_a_zero(table, bounds)
        return {mark: bounds for mark, bounds in ranges.items() if clean[mark] > 0}

    def _candidates(self, table: Table, bounds: Bounds) -> Iterator[Sample]:
        """Inputs within the bounds: neighbours of the worst so far and crosses of two regions, near the limits."""
        ranked = [table.samples[index] for index in np.argsort(-table.errors)]
        inside = {sample for sample, flag in zip(table.samples, table.inside(bounds), strict=True) if flag}
        draws = [sample.draw for sample in ranked if sample in inside and sample.draw]
        for _ in range(12 * ROUND_SIZE if draws else 0):
            if self.random.random() < 0.5:
                draw = self._jittered(draws[min(int(self.random.exponential(4)), len(draws) - 1)])
            else:
                draw = self._crossed(*(draws[index] for index in self.random.integers(len(draws), size=2)))
            # A parameter far beyond its region may overflow.
            with contextlib.suppress(OverflowError, np.linalg.LinAlgError):
                sample = self.sampler.build(self._at_the_limits(draw, bounds))
                if _admits(bounds, measure(self.judge.operation, sample.arguments)):
                    yield sample

    def _reseeded(self, draw: Draw, parameters: Mapping[str, object]) -> Draw:
        seed, batch_seed = self.random.integers(2**62, size=2).tolist()
        # The oracle is slow in many dimensions, and errors there average out.
        size = draw.size if draw.size <= 5 else self.sampler.typical.sizes[0]
        return Draw(parameters, dict.fromkeys(parameters, 0.0), size, seed, batch_seed)

    def _jittered(self, draw: Draw) -> Draw:
        spread = self.random.choice([0.1, 0.4, 1.2])
        parameters = {
            name: value * math.exp(spread * self.random.standard_normal())
            if isinstance(value, float) and name != "curvature" and self.random.random() < 0.6
            else value
            for name, value in draw.parameters.items()
        }
        return self._reseeded(draw, parameters)

    def _crossed(self, first: Draw, second: Draw) -> Draw:
        """The first, with the parameters in which the second's region differs from the typical one."""
        typical = self.sampler.typical.spans
        special = {name: value for name, value in second.parameters.items() if second.spans[name] != typical.get(name)}
        return self._reseeded(first, first.parameters | special)

    def _at_the_limits(self, draw: Draw, bounds: Bounds) -> Draw:
        """Where a quantity is also a parameter of the regions, often set it just inside its limit."""
        spans = dict(draw.spans)
        for (name, side), limit in bounds.items():
            if name in self.parameters and self.random.random() < 0.6:
                inward = self.random.random() ** 2
                spans[name] = limit * (1 - inward / 5 if side == UPPER else 1 + 4 * inward)
        return replace(draw, spans=spans, dials=dict.fromkeys(spans, 0.0))

    def _approach_a_zero(self, table: Table, bounds: Bounds) -> None:
        """Between a positive result and a negative one lies a zero, where sampling would never land."""
        ends: dict[object, dict[bool, Sample]] = defaultdict(dict)
        for index in self.random.permutation(np.flatnonzero(table.inside(bounds))):
            sample = table.samples[index]
            right = self.judge.truth.value(sample)
            if right is not None and right.size == 1 and 1e-2 < abs(right[0]) < 1e2:
                ends[tuple(array.shape for array in sample.arguments)][bool(right[0] > 0)] = sample
        for pair in [pair for pair in ends.values() if len(pair) == 2][:3]:
            self._bisect(pair[False], pair[True], bounds)

    def _bisect(self, below: Sample, above: Sample, bounds: Bounds) -> None:
        judge, visited = self.judge, []
        for _ in range(judge.dtype.bits * 3 // 4):
            arrays = tuple((a + b) / 2 for a, b in zip(below.arguments, above.arguments, strict=True))
            middle = Sample(settle(judge.operation.signature, arrays, judge.dtype))
            right = judge.truth.value(middle)
            if right is None or not _admits(bounds, self.measured(middle)):
                break
            visited.append(middle)
            below, above = (below, middle) if right[0] > 0 else (middle, above)
        judge.trials(visited[::2])


def as_data(ranges: Mapping[int, Bounds]) -> list[Holds]:
    """From the most digits to the fewest. A range that says no more than the one before is left out."""
    holds: list[Holds] = []
    for mark, bounds in ranges.items():
        where: dict[str, list[float | None]] = {}
        for (name, side), limit in sorted(bounds.items(), key=lambda item: (PRICES.get(item[0][0], PRICE), item[0])):
            where.setdefault(name, [0 if name == "radius" else None, None])[side] = limit
        if not holds or holds[-1]["where"] not in (where, {}):
            holds.append({"digits": mark, "where": where})
    return holds


def _condition(name: str, low: float | None, high: float | None) -> str:
    name = name.replace("_", " ")
    if low and high:
        return f"{low:g} ≤ {name} ≤ {high:g}"
    return f"{name} ≥ {low:g}" if low else f"{name} ≤ {high:g}"


def in_words(holds: list[Holds], dtype: Dtype) -> str:
    """Such as "5 digits where radius ≤ 3, separation ≥ 0.1; 3 digits where radius ≤ 5, separation ≥ 0.001"."""
    phrases = []
    for entry in holds:
        conditions = ", ".join(_condition(name, *limits) for name, limits in entry["where"].items())
        place = f"where {conditions}" if conditions else "on every input tried"
        phrases.append(f"{counted(entry['digits'], 'digit')} {place}")
    return "; ".join(phrases) or f"no range found that keeps {counted(MARKS[dtype.name][-1], 'digit')}"
