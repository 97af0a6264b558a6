"""Enclosures of every value of a graph on a box. Getting them also shows that the map is continuous there.

A box is an interval for each coordinate, or a single one that serves them all.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

from flint import arb, fmpq

from verify.kernel.core import Context
from verify.kernel.enclosure import apply, enclose, enclose_at
from verify.kernel.graph import MATRIX, POINTWISE, Layer, Map, windows, work
from verify.kernel.intervals import INFINITY, LINE, ONE, ZERO, Infinity, Interval, upper_bound
from verify.kernel.layers.linear import exponential, push, words
from verify.kernel.layers.points import evaluate_layer
from verify.kernel.rejection import require

Box: TypeAlias = list[Interval]

DETAIL = 4096  # longer values get one interval for all their coordinates


def hull(box: Iterable[Interval]) -> Interval:
    return Interval.spanning(end for side in set(box) for end in side.ends)


def spread(box: Box, size: int) -> Box:
    return box if len(box) == size else box * size


def within(inner: Box, outer: Box) -> bool:
    size = max(len(inner), len(outer))
    return all(b.includes(a) for a, b in set(zip(spread(inner, size), spread(outer, size), strict=True)))


def radii(box: Box, size: int) -> Interval:
    """An interval from zero that holds the norm of every point of the box."""
    side = abs(hull(box))
    if not side.is_bounded:
        return Interval(ZERO, INFINITY, True, False)
    return Interval(ZERO, upper_bound(arb(sum(arb(abs(item).high) ** 2 for item in box) * (size // len(box))).sqrt()))


def images(graph: Map, box: Box, context: Context) -> list[Box]:
    """A box for each value, the input first. Rejects unless every layer is defined on its own."""
    boxes = [box]
    for layer in graph.layers:
        found = image(layer, [boxes[source] for source in layer.sources], context)
        boxes.append(found[:1] if len(set(found)) == 1 else found)
    return boxes


def image(layer: Layer, boxes: Sequence[Box], context: Context) -> Box:
    """A box that holds the layer's outputs, from one for each of its sources."""
    context.spend(10 * sum(map(len, boxes)))
    op = layer.op
    if op == "softmax":
        return [Interval(ZERO, ONE, False, True)]
    if op == "log_softmax":
        return [Interval(-INFINITY, ZERO, False, True)]
    if op in ("layer_norm", "rms_norm"):  # the squares of a block's outputs add up to at most its width
        require(bool(layer["epsilon"] > 0), "a normalisation may divide by zero")
        root = upper_bound(arb(layer["width"]).sqrt())
        return [Interval(-root, root)]
    if op == "radial":
        context.spend(80 * work(layer) // layer.size)
        require(enclose_at(layer["expression"], ZERO) == Interval.point(ZERO), "a radial profile must vanish at zero")
        lengths = enclose(layer["expression"], [radii(boxes[0], layer.size)])
        return [lengths.hull(-lengths)]
    if op == "activation":
        distinct = set(boxes[0])
        context.spend(40 * len(distinct) * work(layer) // layer.size)
        found = {side: enclose(layer["expression"], [side]) for side in distinct}
        return [found[side] for side in boxes[0]]
    if op in (*MATRIX, "exp_affine"):
        large = op in MATRIX and math.prod(layer["weight"].shape) > 16 * DETAIL
        if set(boxes[0]) == {LINE} or (large and not any(side.is_bounded for side in boxes[0])):
            return [LINE]
    if op not in ("formula", "exp_affine", "affine") and max(layer.size, sum(layer.widths)) > DETAIL:
        return [_coarse_image(layer, [hull(box) for box in boxes], context)]
    sides = [side for box, width in zip(boxes, layer.widths, strict=True) for side in spread(box, width)]
    if op in MATRIX:
        return _matrix_image(layer, sides, context)
    if op == "exp_affine":
        context.spend(40 * layer.size**2)
        rows = ([Interval.of_ball(entry) for entry in row] for row in exponential(layer, context).tolist())
        sums = (apply("+", [weight * side for weight, side in zip(row, sides, strict=True)]) for row in rows)
        return [total + Interval.point(bias) for total, bias in zip(sums, layer["bias"].values, strict=True)]
    return evaluate_layer(layer, sides, lambda interval: interval, apply, context)


def _coarse_image(layer: Layer, sides: list[Interval], context: Context) -> Interval:
    """One interval for all outputs, from one for each source: a short layer stands for the long one."""
    if layer.op in MATRIX:
        filters, depth = layer["weight"].shape[0], math.prod(layer["weight"].shape[1:])
        side = sides[0].hull(Interval.point(ZERO)) if any(layer.fields.get("pads", ())) else sides[0]
        context.spend(depth)
        return hull(_matrix_image(Layer("affine", (0,), (depth,), filters, _weights(layer)), [side] * depth, context))
    if layer.op in POINTWISE:
        size = layer["weight"].shape[0] if "weight" in layer.fields else 1
        short = replace(layer, size=size, widths=(size,) * len(sides), fields={**layer.fields, "repeat": 1})
        context.spend(size * len(sides))
        return hull(
            evaluate_layer(short, [side for side in sides for _ in range(size)], lambda side: side, apply, context)
        )
    if layer.op == "matmul":
        return sides[0] * sides[1] * Interval.point(fmpq(layer["shape"][2]))
    if layer.op == "constant":
        context.spend(layer.size)
        return Interval(min(layer["bias"].values), max(layer["bias"].values))
    if layer.op == "max_pool":
        context.spend(10 * work(layer) // layer["shape"][0])
        require(all(max(place) >= 0 for place in windows(layer)), "a pooling window holds nothing but padding")
    return hull(sides)  # select, concat and max_pool only pass coordinates on


def _weights(layer: Layer) -> dict[str, object]:
    return {"weight": layer["weight"], "bias": layer["bias"]}


def _matrix_image(layer: Layer, sides: Box, context: Context) -> Box:
    """W·centre ± |W|·radius, and an infinite end wherever a non-zero weight meets one.

    A second column finds those. Let a and b be 1 for the inputs that are unbounded above and below. Then
    |W|(a + b) − W(a − b) is positive exactly for the outputs that are unbounded below, and with + for those above.
    """
    signed, unsigned = [], []
    for side in sides:
        below, above = isinstance(side.low, Infinity), isinstance(side.high, Infinity)
        finite = [end for end in (side.low, side.high) if not isinstance(end, Infinity)] or [ZERO]
        signed.append([(finite[0] + finite[-1]) / 2, fmpq(above - below)])
        unsigned.append([(finite[-1] - finite[0]) / 2, fmpq(above + below)])
    context.spend(layer.size * 20 * words(row[0] for row in signed) + math.prod(layer["weight"].shape))
    box = []
    rows = zip(push(layer, signed, context), push(layer, unsigned, context, absolute=True), strict=True)
    for k, ((centre, lean), (radius, infinite)) in enumerate(rows):
        low = -INFINITY if infinite > lean else layer.entry("bias", k) + centre - radius
        high = INFINITY if infinite > -lean else layer.entry("bias", k) + centre + radius
        box.append(Interval.between((low, True), (high, True)))
    return box
