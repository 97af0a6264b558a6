"""Climbing towards the worst input of a region, shrinking it, and finding a neighbour that passes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verify.audit.aspects import PASSING, examine
from verify.audit.dtypes import Array
from verify.audit.judge import Judge, Outcome
from verify.audit.kinds import Arguments, curvature, settle
from verify.audit.regions.region import Region
from verify.audit.samples import Draw, Sample, Sampler
from verify.audit.trial import Trial
from verify.audit.truth import QUICK

STRIDES = (0.1, 0.05, 0.03, 0.02, 0.01)
CANDIDATES = 6
SHORT_BITS = (2, 4, 7, 11, 16, 24, 36)


def _neighbour(draw: Draw, stride: float, sizes: list[int], random: np.random.Generator) -> Draw:
    """Turn every dial a little. Sometimes take other directions, or another of the region's dimensions."""
    turns = (random.standard_normal(len(draw.dials)) * stride).tolist()
    dials = {
        name: min(max(dial + turn, 0.0), 1.0) for (name, dial), turn in zip(draw.dials.items(), turns, strict=True)
    }
    chance, seed, size = random.random(), int(random.integers(2**62)), sizes[random.integers(len(sizes))]
    if chance < 0.5:
        return replace(draw, dials=dials)
    return replace(draw, dials=dials, seed=seed, size=min(size, draw.size))


def climb(judge: Judge, sampler: Sampler, region: Region, start: Outcome) -> Outcome:
    """Raise the ratio without leaving the region. It stops two rounds after the verdict is `wrong`."""
    best, random = start, sampler.random(f"climb {region.name} {start.aspect}")
    spare = 2
    for stride in STRIDES:
        draw = best.rows[0].draw
        if draw is None or best.severity[1] == math.inf or not spare:
            break
        spare -= best.verdict == "wrong"
        draws = [_neighbour(draw, stride, sampler.sizes(region), random) for _ in range(CANDIDATES)]
        trials = judge.trials([sampler.build(draw) for draw in draws], best.derivative)
        top = max(map(judge.screen, trials), key=lambda trial: trial.ratio, default=None)
        if top and top.ratio > best.severity[1]:
            best = max(best, judge.decide(top), key=lambda outcome: outcome.severity)
    return best


def _shortened(array: Array, bits: int) -> Array:
    """Every entry to a multiple of one power of two, with this many bits in the largest."""
    exponent = int(np.frexp(np.abs(array).max())[1]) - bits
    return np.asarray(np.ldexp(np.rint(np.ldexp(array, -exponent)), exponent) + 0.0)


Rows = list[Sample]


def _fewer_rows(outcome: Outcome, sampler: Sampler) -> Iterator[Rows]:
    rows, row = outcome.rows, outcome.row
    if len(rows) > 1 and outcome.aspect == "mutation":
        yield [rows[row]]
    if len(rows) > 2:
        yield from ([rows[index] for index in sorted((row, other))] for other in range(len(rows)) if other != row)


def _redrawn(outcome: Outcome, sampler: Sampler, change: Callable[[Draw], Draw]) -> Rows:
    return [sampler.build(change(row.draw)) if row.draw else row for row in outcome.rows]


def _resized(size: int, shift: int, draw: Draw) -> Draw:
    return replace(draw, size=size, seed=draw.seed + shift)


def _fewer_dimensions(outcome: Outcome, sampler: Sampler) -> Iterator[Rows]:
    draw = outcome.rows[0].draw
    # A compiled derivative keeps to the dimensions that it has met, since another takes seconds to compile.
    is_costly = outcome.trial and outcome.derivative.order and outcome.trial.reply.get("compiled")
    sizes = sorted({size for region in sampler.regions for size in sampler.sizes(region)[: 1 if is_costly else None]})
    for size in sizes:
        for shift in range(2) if draw and size < draw.size else ():
            yield _redrawn(outcome, sampler, partial(_resized, size, shift))


def _along_axes(outcome: Outcome, sampler: Sampler) -> Iterator[Rows]:
    def aligned(draw: Draw) -> Draw:
        return replace(draw, spans={**draw.spans, "axes": True}, dials={**draw.dials, "axes": 0.0})

    draw = outcome.rows[0].draw
    if draw and any("axes" in region.spans for region in sampler.regions):
        yield _redrawn(outcome, sampler, aligned)


def _unit_curvature(outcome: Outcome, sampler: Sampler) -> Iterator[Rows]:
    draw = outcome.rows[0].draw
    c = draw.parameters.get("curvature", 1.0) if draw else 1.0
    if abs(c) != 1.0:
        yield _redrawn(outcome, sampler, lambda old: old.fixing(curvature=math.copysign(1.0, c)))


def _shorter(index: int) -> Callable[[Outcome, Sampler], Iterator[Rows]]:
    def rounded(row: Sample, bits: int) -> Arguments:
        """Equal or opposite arguments stay so."""
        chosen = np.abs(row.arguments[index])
        return tuple(_shortened(each, bits) if np.array_equal(np.abs(each), chosen) else each for each in row.arguments)

    def candidates(outcome: Outcome, sampler: Sampler) -> Iterator[Rows]:
        signature, dtype = sampler.operation.signature, sampler.dtype
        for bits in (bits for bits in SHORT_BITS if bits < dtype.bits):
            yield [Sample(settle(signature, rounded(row, bits), dtype)) for row in outcome.rows]

    return candidates


def shrink(judge: Judge, sampler: Sampler, start: Outcome) -> Outcome:
    """A simpler input with the same symptom and at least a tenth of the error.

    Candidates are screened cheaply, so the result is judged again in full, going back a step while that fails.
    """

    def keeps(outcome: Outcome) -> bool:
        as_large = not (start.trial and outcome.trial) or outcome.trial.error >= min(start.trial.error, 1.0) / 10
        return (outcome.verdict, outcome.symptom) == (start.verdict, start.symptom) and as_large

    chain = [start]
    shorten = map(_shorter, reversed(range(len(judge.operation.signature))))
    for simpler in (_fewer_rows, _fewer_dimensions, _along_axes, _unit_curvature, *shorten):
        for rows in simpler(chain[-1], sampler):
            if keeps(outcome := examine(judge, start.aspect, rows, start.derivative, QUICK)):
                chain.append(outcome)
                break
    confirmed = (examine(judge, start.aspect, outcome.rows, start.derivative) for outcome in chain[:0:-1])
    return next(filter(keeps, confirmed), start)


def nearby_pass(judge: Judge, sampler: Sampler, failing: Trial) -> Trial | None:
    """The first input that passes on the way from the failing one to a typical one, in steps that double."""
    operation, start = judge.operation, failing.sample.arguments
    first = operation.batched[0]
    size = len(np.atleast_1d(start[first])) - operation.signature[first].kind.implied
    draw = replace(sampler.draws(sampler.typical)[0][0], size=size).fixing(
        curvature=curvature(operation.signature, start)
    )
    goal = sampler.build(draw).arguments
    for exponent in (48, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1, 0):
        share = 2.0**-exponent
        arrays = tuple((1 - share) * here + share * there for here, there in zip(start, goal, strict=True))
        sample = Sample(settle(operation.signature, arrays, judge.dtype))
        for trial in judge.trials([sample], failing.derivative) if exponent < judge.dtype.bits else ():
            if judge.decide(trial, QUICK).verdict in PASSING and trial.error < failing.error / 10:
                return trial
    return None
