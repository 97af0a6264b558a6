"""Enclosures of a graph with switches on a box, coordinate by coordinate.

A coordinate gets an interval only if it is defined and continuous on the whole box, and otherwise None. So a switch
gets one only where it is constant.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

from flint import fmpq

from verify.kernel.core import Context
from verify.kernel.enclosure import apply, enclose
from verify.kernel.graph import POINTWISE, SWITCHES, Layer, Map, gather, work
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.layers.linear import make_room
from verify.kernel.layers.points import evaluate_layer
from verify.kernel.layers.ranges import Box, image, spread
from verify.kernel.rejection import Rejected

Place: TypeAlias = tuple[int, int]  # a value, and one of its coordinates
Ranges: TypeAlias = list[Interval | None]

OFF = Interval.point(ZERO)


class Stopped(Rejected):
    """A rejection that says at which value, so that a search can name its line."""

    def __init__(self, reason: str, value: int) -> None:
        super().__init__(reason)
        self.value = value


def needs(layer: Layer, k: int) -> Sequence[int]:
    """The coordinates of the sources, laid end to end, from which output k is computed. A zero weight counts."""
    total = sum(layer.widths)
    if layer.op in (*POINTWISE, "step", "floor", "choose"):
        return range(k, total, layer.size)
    if layer.op in ("concat", "select"):
        return [layer["indices"][k] if layer.op == "select" else k]
    if layer.op == "guard":
        return [k, *range(layer.size, total)]
    if layer.op == "block_affine":
        rows, columns = layer["weight"].shape
        return range(k // rows * columns, (k // rows + 1) * columns)
    if "width" in layer.fields:
        first = k - k % layer["width"]
        return range(first, first + layer["width"])
    return range(total)


def place_of(layer: Layer, position: int) -> Place:
    """Which coordinate of which value stands at this position among the sources."""
    for source, width in zip(layer.sources, layer.widths, strict=True):
        if position < width:
            return source, position
        position -= width
    raise IndexError(position)


def option(layer: Layer, k: int, index: fmpq) -> Place | None:
    """What output k of a `choose` layer passes on at this index; None if there is no such option."""
    is_option = index.q == 1 and 0 <= index < layer.widths[1] // layer.size
    return (layer.sources[1], int(index.p) * layer.size + k) if is_option else None


def _outcome(op: str, x: Interval) -> Interval | None:
    """The one value that `step` or `floor` takes on the interval, if it takes only one."""
    if op == "step":
        return Interval.point(ONE) if x.is_positive else OFF if x.high <= 0 else None
    if not x.is_bounded:
        return None
    whole = fmpq(x.low.floor())
    return Interval.point(whole) if Interval(whole, whole + 1, True, False).includes(x) else None


class Sweep:
    """`values[v][k]` encloses coordinate k of value v. A rule may fill a gap there before it calls `extend` again."""

    def __init__(self, graph: Map, box: Box, context: Context) -> None:
        make_room(graph, 2, context)
        self.graph, self.context = graph, context
        self.values: list[Ranges] = [list(spread(box, graph.inputs))]

    def __getitem__(self, place: Place) -> Interval | None:
        return self.values[place[0]][place[1]]

    def number(self, place: Place) -> fmpq | None:
        """The coordinate's value, if that is one known rational on the whole box."""
        found = self[place]
        return found.low if found is not None and found.is_point else None

    def extend(self) -> Ranges:
        """Enclose the next layer."""
        layer = self.graph.layers[len(self.values) - 1]
        self.context.spend(20 + 5 * layer.size + sum(layer.widths))
        self.values.append(self.switch(layer) if layer.op in SWITCHES else self.continuous(layer))
        return self.values[-1]

    def finish(self) -> Ranges:
        while len(self.values) <= len(self.graph.layers):
            self.extend()
        return self.values[-1]

    def passed_on(self, layer: Layer, k: int) -> Place | None:
        """What output k of `choose` or `guard` equals on the whole box, if that is shown."""
        if layer.op == "guard":
            self.context.spend(layer.widths[1])
            return (layer.sources[0], k) if all(found == OFF for found in self.values[layer.sources[1]]) else None
        index = self.number((layer.sources[0], k))
        return None if index is None else option(layer, k, index)

    def switch(self, layer: Layer) -> Ranges:
        if layer.op in ("step", "floor"):
            return [x and _outcome(layer.op, x) for x in self.values[layer.sources[0]]]
        places = (self.passed_on(layer, k) for k in range(layer.size))
        return [place and self[place] for place in places]

    def continuous(self, layer: Layer) -> Ranges:
        inputs: Ranges = gather(layer, self.values)
        if layer.op in ("concat", "select"):
            return [inputs[k] for k in layer.fields.get("indices", range(layer.size))]
        if layer.op == "activation":
            found = {x: x and self.activation(layer, x) for x in set(inputs)}
            return [found[x] for x in inputs]
        is_enclosed = [True] * layer.size
        if None in inputs:
            self.context.spend(layer.size * len(needs(layer, 0)) // 8)
            is_enclosed = [all(inputs[j] for j in needs(layer, k)) for k in range(layer.size)]
        if layer.op != "spectral" and any(is_enclosed):
            with suppress(Rejected):
                # Any number may stand in a gap, since no output that needs it is kept.
                box = self.image(layer, [[x or OFF for x in self.values[source]] for source in layer.sources])
                return [x if kept else None for x, kept in zip(spread(box, layer.size), is_enclosed, strict=True)]
        return [None] * layer.size

    def activation(self, layer: Layer, x: Interval) -> Interval | None:
        self.context.spend(40 * work(layer) // layer.size)
        try:
            return enclose(layer["expression"], [x])
        except Rejected:
            return None

    def image(self, layer: Layer, boxes: list[Box]) -> Box:
        """`ranges.image` bounds a softmax or a normalisation whatever its inputs; near a point that is too coarse."""
        coarse = spread(image(layer, boxes, self.context), layer.size)
        if "width" not in layer.fields or not all(side.is_bounded for side in boxes[0]):
            return coarse
        fine = evaluate_layer(layer, boxes[0], lambda interval: interval, apply, self.context)
        return [a.intersection(b) for a, b in zip(coarse, fine, strict=True)]


def values_on(graph: Map, box: Box, context: Context) -> Box:
    """An interval for each output. Rejects unless the map is shown to be defined and continuous on the box."""
    found = Sweep(graph, box, context).finish()
    enclosed = [side for side in found if side is not None]
    if len(enclosed) < len(found):
        raise Rejected("the map may jump, or have no value")
    return enclosed
