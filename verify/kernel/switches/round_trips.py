"""One triangular map after another, shown to give back its input on every piece.

The second computes the first's parameters again. Coordinates that are computed alike from equal ones are equal, and so
is one that has been shown to give back an input; each such class is one parameter.
"""

from collections.abc import Hashable, Sequence
from typing import Any

from verify.kernel.graph import Layer
from verify.kernel.intervals import LINE
from verify.kernel.numbers import Tensor, integer
from verify.kernel.spaces.subjects import composed
from verify.kernel.switches.pieces import Cell, Wiring, read_by
from verify.kernel.switches.sweep import Place, Stopped, Sweep, needs, place_of


def _spelling(layer: Layer) -> Hashable:
    """Equal only for layers that compute one function of their sources."""
    fields = [
        (name, (item.shape, item.dtype, str(item.content)) if isinstance(item, Tensor) else repr(item))
        for name, item in sorted(layer.fields.items())
    ]
    return layer.op, layer.widths, layer.size, *fields


class _Classes:
    """`numbers[v][k]` is the class of coordinate k of value v. Those of the inputs are 0, 1, ..."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.numbers = [list(range(wiring.graph.inputs))]
        self.keys: dict[Hashable, int] = {("input", k): k for k in self.numbers[0]}
        self.firsts: dict[int, Place] = {k: (0, k) for k in self.numbers[0]}

    def number(self, key: Hashable) -> int:
        return self.keys.setdefault(key, len(self.keys))

    def extend(self) -> None:
        value, sweep = len(self.numbers), self.wiring.sweep
        layer = self.wiring.graph.layers[value - 1]
        sweep.context.spend(layer.size * (5 + len(needs(layer, 0))))
        inputs, kind = (
            [number for source in layer.sources for number in self.numbers[source]],
            self.number(_spelling(layer)),
        )
        found = []
        for k in range(layer.size):
            passed = sweep.passed_on(layer, k) if layer.op in ("choose", "guard") else None
            passed = place_of(layer, needs(layer, k)[0]) if layer.op in ("concat", "select") else passed
            if (constant := sweep.number((value, k))) is not None:
                found.append(self.number(("constant", str(constant))))
            elif passed:
                found.append(self.numbers[passed[0]][passed[1]])
            else:
                found.append(self.number((kind, k, *(inputs[j] for j in read_by(layer, k)))))
        self.numbers.append(found)

    def record(self, value: int) -> None:
        for k, number in enumerate(self.numbers[value]):
            if self.wiring.sweep[value, k] is not None:
                self.wiring.same[value, k] = self.firsts.setdefault(number, (value, k))


def require_round_trip(first: Wiring, second: Wiring, recovered: Sequence[Any]) -> None:
    """second(first(x)) = x on the first's box. The second's sweep must be on a box that holds the first's values.

    Each of `recovered` is [value, coordinate, input]: that coordinate of the second gives back that input on the way.
    """
    graph, shift = composed(first.graph, second.graph), len(first.graph.layers)
    sweep = Sweep(graph, [side or LINE for side in first.sweep.values[0]], first.context)
    sweep.values = [*first.sweep.values, *second.sweep.values[1:]]
    wiring = Wiring(sweep)
    classes, last = _Classes(wiring), len(graph.layers)
    due = [(integer(value, 1, last) + shift, k, integer(axis, 0, graph.inputs - 1)) for value, k, axis in recovered]
    due += [(last, k, k) for k in range(max(graph.inputs, graph.outputs))]
    for value in range(1, last + 1):
        wiring.extend()
        classes.extend()
        for k, axis in [(integer(k, 0, graph.sizes[value] - 1), axis) for at, k, axis in due if at == value]:
            if classes.numbers[value][k] != axis:
                _require_input(wiring, (value, k), axis)
            classes.numbers[value][k], wiring.depends[value][k] = axis, wiring.depends[0][axis]
        classes.record(value)


def _require_input(wiring: Wiring, place: Place, axis: int) -> None:
    section = wiring.along(axis)
    for piece in section.pieces(place, is_monotone=False):
        x = Cell.between(section, piece.low, piece.high, {}).evaluate("x1")
        if not section.ring.subtract(piece.values, x).top.is_zero():
            raise Stopped("a piece is not shown to come back", place[0])
