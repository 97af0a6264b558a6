"""Error floors for a whole class of models: from a feature map that merges inputs, or a polynomial activation."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_FLOOR, Decimal
from decimal import Context as DecimalContext
from fractions import Fraction
from functools import partial
from math import prod
from typing import Any

import numpy as np
from flint import ctx
from scipy.optimize import linprog

from verify import figures
from verify.certificates import Proof, accepted, certificate, proof
from verify.checks.approximation.box import Box, fraction
from verify.checks.injectivity import find_collision
from verify.checks.scalar import prove_monotone
from verify.kernel import Rejected
from verify.kernel.core import PRECISION
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, read_expression, variable
from verify.kernel.intervals import LINE, Interval
from verify.kernel.rules.approximation.floors import ATTAINABLE, ATTAINABLE_FROM_FEATURES, MAX_POINTS, RELU, degree
from verify.maps.graph import Graph, to_fmpq
from verify.maps.numeric import Floats, evaluate
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.phrases import point as shown
from verify.statements.phrases import short

Point = Sequence[Fraction]

GRID = 240  # cells along a line; it has many divisors, so that the usual extremal points are on the grid


def rounded_down(number: Fraction) -> Fraction:
    if number.denominator < 10**4:
        return number
    return Fraction(DecimalContext(prec=4, rounding=ROUND_FLOOR).divide(Decimal(number.numerator), number.denominator))


def values_between(target: Expression, first: Point, second: Point) -> Interval:
    """An enclosure of the target on the box with these corners."""
    with ctx.workprec(PRECISION):
        sides = [Interval(to_fmpq(min(ends)), to_fmpq(max(ends))) for ends in zip(first, second, strict=True)]
        return enclose(read_expression(target, len(first)), sides)


def half_gap(first: Interval, second: Interval) -> Fraction:
    return rounded_down(fraction(abs(first - second).low) / 2)


def _lines(box: Box) -> Iterator[tuple[list[Fraction], list[Fraction]]]:
    """A start and a direction for the diagonal, and for the first few axes through the centre."""
    low = [fraction(side.low) for side in box.sides]
    widths = [fraction(side.high - side.low) for side in box.sides]
    yield low, widths
    for axis in range(min(len(box), 6)) if len(box) > 1 else ():
        start = [x + width / 2 * (i != axis) for i, (x, width) in enumerate(zip(low, widths, strict=True))]
        yield start, [width * (i == axis) for i, width in enumerate(widths)]


def _on_line(start: Point, direction: Point, index: Any) -> list[Fraction]:
    return [x + Fraction(int(index), GRID) * v for x, v in zip(start, direction, strict=True)]


def _grid(start: Point, direction: Point) -> Floats:
    return np.asarray(np.array(start, float) + np.outer(np.linspace(0, 1, GRID + 1), np.array(direction, float)))


def _crossings(features: Graph, target: Expression, box: Box) -> Iterator[tuple[Fraction, Proof, str]]:
    """For a scalar feature: a point y, and a cell far from it in which the feature takes y's value again."""
    for start, direction in _lines(box):
        points = _grid(start, direction)
        levels, values = features.evaluate(points)[:, 0], evaluate(target, list(points.T))
        crosses = (levels[:-1, None] - levels) * (levels[1:, None] - levels) < 0
        cell, other = np.unravel_index(
            np.argmax(crosses * np.nan_to_num(np.abs(values[:-1, None] - values))), crosses.shape
        )
        a, b, y = (_on_line(start, direction, k) for k in (*sorted((cell, cell + 1), key=levels.__getitem__), other))
        with suppress(Rejected):
            why = f"Somewhere between {shown(a)} and {shown(b)} the features equal those at {shown(y)}"
            floor = half_gap(values_between(target, a, b), values_between(target, y, y))
            yield floor, proof("merged-by-crossing", a=a, b=b, y=y), why


def _repeats(features: Graph, target: Expression, box: Box, seed: int) -> Iterator[tuple[Point, Point]]:
    """On each line, the two points with the same features whose targets differ most."""
    mixture = np.random.default_rng(seed).standard_normal(features.outputs)
    for start, direction in _lines(box):
        points = _grid(start, direction)
        levels, values = features.evaluate(points) @ mixture, evaluate(target, list(points.T))
        gaps = np.isclose(levels[:, None], levels, rtol=1e-12, atol=1e-12) * np.nan_to_num(values[:, None] - values)
        first, second = np.unravel_index(np.argmax(gaps), gaps.shape)
        yield _on_line(start, direction, first), _on_line(start, direction, second)


def _collisions(
    features: Graph, target: Expression, pairs: Sequence[tuple[Point, Point]]
) -> Iterator[tuple[Fraction, Proof, str]]:
    for x, y in pairs:
        with suppress(Rejected):
            floor = half_gap(values_between(target, x, x), values_between(target, y, y))
            for layer in features.cuts()[1:]:
                why = f"The features are equal at {shown(x)} and {shown(y)}"
                yield floor, proof("merged-inputs", x=x, y=y, layer=layer), why


def _stretched(features: Graph, x: Point, y: Point, box: Box) -> Iterator[tuple[Point, Point]]:
    """The pair, and pairs further apart on its line that the features still seem to merge."""
    yield x, y
    steps = [(b - a, a, side) for a, b, side in zip(x, y, box.sides, strict=True) if a != b]
    ends = [sorted((fraction(end) - a) / step for end in (side.low, side.high)) for step, a, side in steps]
    first, last = max(low for low, _ in ends), min(high for _, high in ends)
    for share in (Fraction(1, 2**k) for k in range(12)):
        far, near = (
            [a + t * (b - a) for a, b in zip(x, y, strict=True)] for t in (share * first, 1 + share * (last - 1))
        )
        for pair in ((far, near), (far, y), (x, near)):
            outputs = features.evaluate(np.array(pair, float))
            if np.allclose(outputs[0], outputs[1], rtol=1e-12, atol=1e-12):
                yield pair


def feature_floor(features: Graph, box: Box, target: Expression | None, seed: int) -> Proposal:
    """The floor under every model that starts with these features. The default target is a coordinate."""
    pairs: list[tuple[Point, Point]] = []
    found = find_collision(features, box.domain, seed)
    if found is not None and "witness" in found.fields:
        x, y = ([Fraction(str(entry)) for entry in found.fields["witness"][name]] for name in "xy")
        pairs = list(_stretched(features, x, y, box))
        target = target or variable(int(np.argmax([float(abs(a - b)) for a, b in zip(x, y, strict=True)])))
    target = target or "x1"
    pairs += _repeats(features, target, box, seed)
    options = [
        *_collisions(features, target, pairs),
        *(_crossings(features, target, box) if features.outputs == 1 else ()),
    ]
    attainable = partial(ATTAINABLE_FROM_FEATURES, features.statement(), target, box.domain)
    for floor, by, why in sorted(options, key=lambda option: -option[0]):
        whole = certificate(attainable(floor), "refuted", by)
        if floor > 0 and accepted(whole):
            reason = f"{why}, where the targets differ by at least {short(2 * floor)}. Every model errs by half that."
            pair = {"witness": {name: by["evidence"][name] for name in "xy"}} if "x" in by["evidence"] else {}
            claim = sentence(attainable(floor), *features.notes)
            return Proposal("floor", claim, reason, whole, fields={"floor": floor, **pair})
    reason = (
        "No two inputs were found that the features merge and the target separates. Check whether they are injective."
    )
    return Proposal("floor", sentence(attainable(None), *features.notes), reason)


def _turn(values: Floats) -> list[int]:
    """The three points at which the values most clearly rise and then fall, or fall and then rise."""
    options = []
    for signed in (values, -values):
        lows = np.maximum(np.minimum.accumulate(signed), np.minimum.accumulate(signed[::-1])[::-1])
        top = int(np.argmax(signed - lows))
        options.append(
            (signed[top] - lows[top], [int(np.argmin(signed[: top + 1])), top, top + int(np.argmin(signed[top:]))])
        )
    return max(options)[1]


def _alternation(values: Floats, most: int) -> list[int]:
    """The points where the best polynomial of this degree errs most: the support of the minimax problem's dual."""
    basis, ones = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, len(values)), most), np.ones((len(values), 1))
    scaled = values / (np.abs(values).max() or 1)
    best = linprog(
        np.eye(most + 2)[-1],
        np.block([[basis, -ones], [-basis, -ones]]),
        np.append(scaled, -scaled),
        bounds=(None, None),
    )
    support = np.abs(best.ineqlin.marginals).reshape(2, -1).sum(axis=0) if best.success else np.zeros(len(values))
    return sorted(np.argsort(-support)[: most + 2].tolist())


def _difference_floor(indices: Sequence[int], values: Sequence[Interval]) -> Fraction:
    weights = [Fraction(1, prod(i - j for j in indices if j != i)) for i in indices]
    total = sum(
        (v * Interval.point(to_fmpq(w)) for v, w in zip(values, weights, strict=True)), Interval.point(to_fmpq(0))
    )
    return rounded_down(fraction(abs(total).low) / sum(map(abs, weights)))


def _class_options(models: dict[str, Any], target: Expression, box: Box) -> Iterator[tuple[Fraction, Proof, str]]:
    activation, readout = (read_expression(models[name], 1) for name in ("activation", "readout"))
    growth, depth = degree(activation), models["depth"]
    most = 1 if growth in (0, 1) else growth**depth if growth and depth is not None else MAX_POINTS
    monotone = growth in (0, 1) or (activation == RELU and models["width"] == 1)
    for start, direction in _lines(box):
        sampled = np.nan_to_num(evaluate(target, list(_grid(start, direction).T)))
        choices = [("monotone-models", _turn(sampled))] if monotone else []
        if readout == "x1" and most + 2 <= MAX_POINTS:
            choices.append(("divided-difference", _alternation(sampled, most)))
        for rule, indices in choices:
            points = [_on_line(start, direction, k) for k in indices]
            line = {"start": start, "direction": direction, "times": [Fraction(k, GRID) for k in indices]}
            with suppress(Rejected):
                values, where = [values_between(target, x, x) for x in points], ", ".join(map(shown, points[:8]))
                if rule == "divided-difference":
                    why = f"a polynomial of degree at most {most}, and none follows the target at {where}"
                    yield _difference_floor(indices, values), proof(rule, **line), why + ", …" * (len(points) > 8)
                else:
                    by = proof(rule, **line, readout=None if readout == "x1" else prove_monotone(readout, LINE))
                    floor = min(half_gap(*values[:2]), half_gap(*values[1:]))
                    yield floor, by, f"monotone, but the target turns: see its values at {where}"


def class_floor(
    activation: Expression,
    depth: int | None,
    width: int | None,
    readout: Expression,
    target: Expression,
    box: Box,
    seed: int,
) -> Proposal:
    """The floor under all networks with this activation and at most this depth and width; None is no limit."""
    attainable = partial(ATTAINABLE, activation, depth, width, readout, target, box.domain)
    options = _class_options(
        {"activation": activation, "depth": depth, "width": width, "readout": readout}, target, box
    )
    for floor, by, why in sorted(options, key=lambda option: -option[0]):
        whole = certificate(attainable(floor), "refuted", by)
        if floor > 0 and accepted(whole):
            start, direction, times = (by["evidence"][name] for name in ("start", "direction", "times"))
            t, values = np.linspace(0, 1, GRID + 1), evaluate(target, list(_grid(start, direction).T))
            along = box.low[0] + box.volume * t if len(box) == 1 else t
            marked = [int(time * GRID) for time in times]
            band = figures.series(
                "target, and the band that every model leaves",
                along,
                values,
                low=values - float(floor),
                high=values + float(floor),
            )
            lines = [band, figures.series("witnesses", along[marked], values[marked], "points")]
            plot = figures.xy(
                "The error floor", lines, x_label="x" if len(box) == 1 else "along the line", y_label="value"
            )
            reason = f"Along a line every such model is {why}."
            return Proposal("floor", "", reason, whole, fields={"floor": floor, "plots": [plot]})
    reason = (
        "No floor was found. The rules cover affine activations, polynomial ones at bounded depth, and ReLU at width 1."
    )
    return Proposal("floor", sentence(attainable(None)), reason)
