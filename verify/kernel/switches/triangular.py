"""Maps that give back their inputs one after another, each from an output that is strictly monotone in it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from verify.kernel.core import Context, Evidence
from verify.kernel.expressions import variables
from verify.kernel.graph import Map
from verify.kernel.intervals import INFINITY, LINE, End, Infinity, Interval
from verify.kernel.layers.ranges import Box
from verify.kernel.limits import limit
from verify.kernel.numbers import integer
from verify.kernel.rejection import Rejected, require
from verify.kernel.switches.pieces import Cell, Piece, Section, Wiring
from verify.kernel.switches.sweep import Place, Stopped, Sweep


class Image(NamedTuple):
    """An interval that holds an output's values. If it `is_filled`, each is taken, whatever the earlier inputs are."""

    values: Interval
    is_filled: bool
    pieces: int


def _permutation(data: Any, count: int) -> list[int]:
    order = [integer(k, 0, count - 1) for k in data]
    require(sorted(order) == list(range(count)), "the order must name each input once")
    return order


def _last_input(wiring: Wiring, place: Place, order: Sequence[int]) -> int:
    bits = wiring.depends[place[0]][place[1]]
    wiring.context.spend(len(order))
    return next((k for k in reversed(order) if bits >> k & 1), order[0])


def _glue(wiring: Wiring, value: int, order: Sequence[int]) -> None:
    """Fill the gaps that the sweep left in a value, by showing that the pieces of each coordinate join up."""
    ranges = wiring.sweep.values[value]
    for k in [k for k, found in enumerate(ranges) if found is None]:
        pieces = wiring.along(_last_input(wiring, (value, k), order)).pieces((value, k), is_monotone=False)
        number, *others = (piece.values.number for piece in pieces)  # constants that join up are one constant
        ranges[k] = LINE if number is None or any(other is None for other in others) else Interval.point(number)
    wiring.forget_constants(value)


def _is_unbounded(section: Section, piece: Piece, end: Infinity) -> bool:
    """Whether a strictly monotone piece is shown to diverge at an infinite end."""
    ring, knot = section.ring, piece.low if end.sign > 0 else piece.high
    if not ring.moving(ring.slope(piece.values)):
        return True
    if variables(piece.formula) != {"x1"} or (knot and knot.number is None):
        return False
    tail = LINE
    if knot:
        tail = Interval(knot.number, end, False, False) if end.sign > 0 else Interval(end, knot.number, False, False)
    return isinstance(limit(piece.formula, tail, end), Infinity)


def _far_end(section: Section, piece: Piece, outwards: int, is_closed: bool) -> tuple[End, bool]:
    """A bound on the values at the left (−1) or right (1) end of the axis, and whether it is their exact limit."""
    end, is_upper = piece.high if outwards > 0 else piece.low, outwards == piece.direction
    unbounded: End = INFINITY if is_upper else -INFINITY, False
    if end is None:
        return unbounded, _is_unbounded(section, piece, Infinity(outwards))
    with suppress(Rejected):  # at an open end the formula may have no value
        values = section.ring.enclosure(Cell(section, end).evaluate(piece.formula))
        bound = values.high if is_upper else values.low
        return (bound, is_closed and not isinstance(bound, Infinity)), values.is_point
    return unbounded, False


def _monotone_image(wiring: Wiring, output: Place, axis: int) -> Image:
    section, side = wiring.along(axis), wiring.sweep[0, axis] or LINE
    pieces = section.pieces(output, is_monotone=True)
    if len({piece.direction for piece in pieces}) > 1:
        raise Stopped("the pieces do not run in one direction", output[0])
    ends = [_far_end(section, pieces[0], -1, side.low_closed), _far_end(section, pieces[-1], 1, side.high_closed)]
    ((low, low_closed), is_low), ((high, high_closed), is_high) = ends[:: pieces[0].direction]
    return Image(Interval(low, high, low_closed, high_closed), is_low and is_high, len(pieces))


def triangular(graph: Map, box: Box, evidence: Evidence, context: Context) -> list[Image]:
    """What each output takes. Rejects unless the map is a continuous injection on the box."""
    return images_of(Wiring(Sweep(graph, box, context)), evidence)


def images_of(wiring: Wiring, evidence: Evidence) -> list[Image]:
    """The same, leaving in the wiring's sweep all that was learnt.

    `outputs[i]` depends on no input that comes after `order[i]`, and is strictly monotone in that one. The values in
    `glued` are shown to be continuous on the way, so that they can serve as parameters.
    """
    graph = wiring.graph
    order = _permutation(evidence["order"], graph.inputs)
    pivots = dict(zip((integer(k, 0, graph.outputs - 1) for k in evidence["outputs"]), order, strict=True))
    require(len(pivots) == graph.inputs, "an output can give back only one input")
    conditions = {layer.sources[1] for layer in graph.layers if layer.op == "guard"}
    glued, last = {*evidence["glued"], *conditions}, len(graph.layers)
    for value in range(1, last + 1):
        wiring.sweep.extend()
        wiring.extend()
        if value in glued:
            _glue(wiring, value, order)
    images = {}
    for k, axis in pivots.items():
        if _last_input(wiring, (last, k), order) != axis:
            raise Stopped("an output depends on an input that is not yet known", last)
        images[k] = _monotone_image(wiring, (last, k), axis)
    wiring.sweep.values[last] = [
        images[k].values if k in images else x for k, x in enumerate(wiring.sweep.values[last])
    ]
    _glue(wiring, last, order)
    return [images.get(k, Image(found or LINE, False, 0)) for k, found in enumerate(wiring.sweep.values[last])]
