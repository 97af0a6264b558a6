"""One coordinate of a graph as a function of one input: its pieces, and whether they join up.

Whatever does not depend on that input is a parameter. Knots may depend on parameters, and all that is shown here holds
for every value that the parameters take.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from flint import fmpq

from verify.kernel.algebra import MAX_GENERATORS
from verify.kernel.expressions import (
    KINKS,
    Expression,
    bottom_up,
    is_variable,
    negate,
    operator_of,
    subexpressions,
    subtract,
    variable,
)
from verify.kernel.graph import LINEAR, MATRIX, Layer, outputs, work
from verify.kernel.intervals import LINE, ONE, POSITIVE, ZERO, Infinity, Interval
from verify.kernel.ratios import Ratio
from verify.kernel.rejection import Rejected, require
from verify.kernel.switches.signs import RANGES, UNIT, Signs, is_strict
from verify.kernel.switches.sweep import Place, Stopped, Sweep, needs, option, place_of

MAX_PIECES = 1024
MAX_HALVINGS = 6
MAX_PARAMETER_TERMS = 256
MAX_EXPANDED_INPUTS = 4  # a parameter that is a weighted sum of more stays whole, unless its weights are 0 and ±1

End = Ratio | None  # of a piece; None is infinite


class Wiring:
    """What the coordinates of one graph share: its enclosures, and the inputs on which each depends, as bits."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.graph, self.context = sweep, sweep.graph, sweep.context
        self.context.spend(self.graph.inputs**2 // 64)
        self.depends = [[1 << k for k in range(self.graph.inputs)]]
        self.formulas: dict[int, list[Expression]] = {}
        self.sections: dict[int, Section] = {}
        self.same: dict[Place, Place] = {}  # for a coordinate, an earlier one that is enclosed and equal to it
        options = (layer.widths[1] // layer.size for layer in self.graph.layers if layer.op == "choose")
        widths = (layer["width"] for layer in self.graph.layers if layer.op == "softmax")
        self.generators = min(32 + 6 * max([0, *options, *widths]), MAX_GENERATORS)

    def extend(self) -> None:
        """Follow the sweep by one layer. A zero weight carries nothing, unless what it meets may have no value."""
        value = len(self.depends)
        layer = self.graph.layers[value - 1]
        inputs = [bits for source in layer.sources for bits in self.depends[source]]
        are_enclosed = all(None not in self.sweep.values[source] for source in layer.sources)
        self.context.spend(layer.size * (2 + len(needs(layer, 0)) // 4))
        found = []
        for k in range(layer.size):
            bits = 0
            for position in read_by(layer, k) if are_enclosed else needs(layer, k):
                bits |= inputs[position]
            found.append(bits)
        self.depends.append(found)
        self.forget_constants(value)

    def along(self, axis: int) -> "Section":
        if axis not in self.sections:
            self.sections[axis] = Section(self, axis)
        return self.sections[axis]

    def forget_constants(self, value: int) -> None:
        for k in range(len(self.depends[value])):
            if self.sweep.number((value, k)) is not None:
                self.depends[value][k] = 0

    def formula(self, place: Place, read: Callable[[Place], Expression]) -> Expression:
        """A coordinate of a continuous layer, from what `read` gives for those that it needs."""
        value, k = place
        layer = self.graph.layers[value - 1]
        if layer.op in ("concat", "select"):
            return read(place_of(layer, needs(layer, k)[0]))
        require(layer.op != "radial", "a radial layer has no expression at the origin")
        if value not in self.formulas:
            self.context.spend(10 * work(layer))
            self.formulas[value] = outputs(layer, [variable(j) for j in range(sum(layer.widths))])

        def leaf(text: str) -> Expression:
            return read(place_of(layer, int(text[1:]) - 1)) if is_variable(text) else text

        def node(part: Expression, arguments: list[Expression]) -> Expression:
            return part[0], *arguments

        return bottom_up(self.formulas[value][k], leaf, node)


def _row(layer: Layer, k: int) -> list[fmpq]:
    rows, columns = layer["weight"].shape
    weights: list[fmpq] = layer["weight"].values
    return weights[k % rows * columns : (k % rows + 1) * columns]


def read_by(layer: Layer, k: int) -> Sequence[int]:
    """Those of the coordinates that output k needs which no zero weight cancels."""
    if layer.op not in ("affine", "block_affine"):
        return needs(layer, k)
    return [j for j, weight in zip(needs(layer, k), _row(layer, k), strict=True) if weight]


def _is_rational(layer: Layer, k: int) -> bool:
    """Whether to write a parameter out in those that it is made of. Leaving it whole is always sound."""
    if layer.op in ("activation", "formula"):
        expression = layer["expression"] if layer.op == "activation" else layer["expressions"][k]
        parts = [part for part in subexpressions(expression) if not isinstance(part, str)]
        return all(part[0] in ("+", "*", "/") or (part[0] == "^" and "/" not in part[2]) for part in parts)
    if layer.op in ("affine", "block_affine"):
        return len(_row(layer, k)) <= MAX_EXPANDED_INPUTS or set(_row(layer, k)) <= {-1, 0, 1}
    return layer.op in (*LINEAR, "multiply") and layer.op not in MATRIX


class Knot(Exception):
    """A switch may change at this input."""

    def __init__(self, at: Ratio, value: int) -> None:
        self.at, self.value = at, value


class Piece(NamedTuple):
    """Between `low` and `high` the coordinate is `formula`, in x1 and parameters, and takes the `values`.

    `direction` is 1 if it rises strictly and −1 if it falls, where that was asked.
    """

    low: End
    high: End
    formula: Expression
    values: Ratio
    direction: int


class Stretch(NamedTuple):
    """An open interval that is yet to be read: the steps `known` on it, and how often it may still be halved.

    If it starts at a `knot`, that holds the steps known there, and the value whose switch made it.
    """

    low: End
    high: End
    known: dict[Place, str]
    halvings: int
    knot: tuple[dict[Place, str], int] | None


class Section:
    """The graph along one input, the `axis`. Expressions call that x1, and the parameters x2, x3, ..."""

    def __init__(self, wiring: Wiring, axis: int) -> None:
        self.wiring, self.axis, self.sweep = wiring, axis, wiring.sweep
        self.ring = Signs(wiring.generators, wiring.context)
        self.names: dict[Place, str] = {}
        self.parameters: dict[str, Ratio] = {}

    def is_parameter(self, place: Place) -> bool:
        return self.sweep[place] is not None and not self.wiring.depends[place[0]][place[1]] >> self.axis & 1

    def parameter(self, place: Place) -> Expression:
        """The name of a coordinate that is continuous on the box and does not depend on the axis, or its value."""
        if (number := self.sweep.number(place)) is not None:
            return str(number)
        place = self.wiring.same.get(place, place)
        if place not in self.names:
            ratio = self.written_out(place)
            if ratio is None:
                ratio = self.ring.bounded(self.sweep[place] or LINE)
            self.name(place, ratio)
        return self.names[place]

    def name(self, place: Place, ratio: Ratio) -> None:
        self.names[place] = variable(1 + len(self.parameters))
        self.parameters[self.names[place]] = ratio

    def written_out(self, place: Place) -> Ratio | None:
        value, k = place
        if value == 0:
            return None
        layer = self.wiring.graph.layers[value - 1]
        if layer.op == "softmax":
            block = [(value, j) for j in needs(layer, k)]
            ranges = [(self.sweep[each] or LINE).intersection(POSITIVE) for each in block]
            for each, generator in zip(block, self.ring.simplex(ranges), strict=True):
                self.name(each, generator)
            return self.parameters[self.names[place]]

        def read(source: Place) -> Expression:
            require(self.is_parameter(source), "a parameter is continuous, but not what it is made of")
            return self.parameter(source)

        with suppress(Rejected):
            if _is_rational(layer, k):
                found = Cell(self, None).evaluate(self.wiring.formula(place, read))
                return found if len(found.top) + len(found.bottom) <= MAX_PARAMETER_TERMS else None
        return None

    def pieces(self, place: Place, is_monotone: bool) -> list[Piece]:
        """The pieces from left to right. Rejects unless the coordinate is defined and continuous on the whole box."""
        side = self.sweep[0, self.axis] or LINE
        low, high = (None if isinstance(end, Infinity) else self.ring.constant(end) for end, _ in side.ends)
        found: list[Piece] = []
        waiting = [Stretch(low, high, {}, MAX_HALVINGS, None)]
        while waiting:
            require(len(found) + len(waiting) <= MAX_PIECES, "there are too many pieces")
            start, stop, known, halvings, knot = waiting.pop()
            cell = Cell.between(self, start, stop, known)
            try:
                found.append(cell.piece(place, start, stop, is_monotone))
            except (Knot, Rejected) as error:
                cut, value = (error.at, error.value) if isinstance(error, Knot) else (cell.middle(), cell.value)
                halvings -= isinstance(error, Rejected)
                if halvings < 0:
                    raise Stopped(str(error), value) from None
                if not (self.precedes(start, cut) and self.precedes(cut, stop)):
                    raise Stopped("the knots are not shown to be in one order", value) from None
                waiting.append(Stretch(cut, stop, cell.outcomes, halvings, (cell.outcomes, value)))
                waiting.append(Stretch(start, cut, cell.outcomes, halvings, knot))
                continue
            if knot and start:
                self.require_joined(place, start, found[-2:], *knot)
        for end, (_, is_closed), piece in zip((low, high), side.ends, (found[0], found[-1]), strict=True):
            if end and is_closed:
                self.require_joined(place, end, [piece], {}, place[0])
        return found

    def precedes(self, a: End, b: End) -> bool:
        return a is None or b is None or self.ring.sign(self.ring.subtract(b, a)).is_positive

    def require_joined(self, place: Place, at: Ratio, beside: list[Piece], known: dict[Place, str], value: int) -> None:
        """At the knot itself, the coordinate has the value that the formulas beside it have there."""
        point = Cell(self, at, known)
        try:
            there = point.evaluate(point.resolve(place))
            gaps = [self.ring.subtract(point.evaluate(piece.formula), there) for piece in beside]
        except Rejected as error:
            raise Stopped(str(error), point.value or value) from None
        if not all(gap.top.is_zero() for gap in gaps):
            raise Stopped("the pieces are not shown to meet", value)


class Cell:
    """An open interval of the axis, or one point of it: x1 is the ratio `x`. `outcomes` are the steps known on it."""

    def __init__(self, section: Section, x: Ratio | None, known: dict[Place, str] | None = None) -> None:
        self.section, self.ring, self.x = section, section.ring, x
        self.outcomes = dict(known or {})
        self.variable: int | None = None
        self.value = 0  # the one that is being read, for messages
        self.formulas: dict[Place, Expression] = {}
        self.ratios: dict[int, tuple[Expression, Ratio]] = {}  # holding an expression keeps its id from being reused

    @staticmethod
    def between(section: Section, low: End, high: End, known: dict[Place, str]) -> "Cell":
        """x = low + (high − low)·θ, or else the finite end, if there is one, plus a variable that is unbounded."""
        ring = section.ring
        index = list(ring.variables)[
            RANGES.index(UNIT if low and high else POSITIVE if low else -POSITIVE if high else LINE)
        ]
        x = ring.whole(ring.polynomials.gen(index))
        if low and high:
            x = ring.multiply(ring.subtract(high, low), x)
        cell = Cell(section, ring.add(low or high or ring.constant(0), x), known)
        cell.variable = index
        return cell

    def input_at(self, position: Ratio) -> Ratio:
        """The x at which the variable has this value."""
        assert self.x is not None
        assert self.variable is not None
        start, step = (
            self.ring.ratio(part, self.x.bottom) for part in self.ring.coefficients(self.x.top, self.variable)
        )
        return self.ring.add(start, self.ring.multiply(step, position))

    def middle(self) -> Ratio:
        assert self.variable is not None
        middles = dict(zip(RANGES, (fmpq(1, 2), ONE, -ONE, ZERO), strict=True))
        return self.input_at(self.ring.constant(middles[self.ring.variables[self.variable]]))

    def evaluate(self, expression: Expression) -> Ratio:
        """An expression without kinks; rejects unless it is defined on the whole cell."""
        if isinstance(expression, str):
            found = self.x if expression == "x1" else self.section.parameters.get(expression)
            return found or self.ring.leaf(expression)
        if id(expression) not in self.ratios:
            self.ring.context.spend(10 * len(expression))
            arguments = [self.evaluate(part) for part in expression[1:]]
            self.ratios[id(expression)] = expression, self.ring.primitive(operator_of(expression), arguments)
        return self.ratios[id(expression)][1]

    def split(self, margin: Ratio) -> Exception:
        """What to raise for a switch whose margin has no known sign: its zero, if that is a root of a linear factor."""
        ring = self.ring
        if self.variable is not None and ring.moving(ring.whole(margin.top)) == [self.variable]:
            ring.context.spend(100 + 50 * len(margin.top))
            is_linear = margin.top.degrees()[self.variable] == 1
            for factor, _ in [(margin.top, 1)] if is_linear else margin.top.factor()[1]:
                powers = [ring.whole(power) for power in ring.coefficients(factor, self.variable)]
                if len(powers) == 2 and not is_strict(ring.polynomial_sign(factor)) and is_strict(ring.sign(powers[1])):
                    return Knot(self.input_at(ring.divide(ring.scale(-1, powers[0]), powers[1])), self.value)
        return Rejected("the side of a switch is not known")

    def step(self, argument: Ratio) -> str:
        sign = self.ring.sign(argument)
        if not (sign.is_positive or sign.high <= 0):
            raise self.split(argument)
        return "1" if sign.is_positive else "0"

    def floor(self, argument: Ratio) -> str:
        values = self.ring.enclosure(argument)
        require(values.is_bounded, "a floor may take infinitely many values")
        whole = values.low.floor()
        for _ in range(MAX_PIECES):
            if self.step(self.ring.subtract(self.ring.constant(whole + 1), argument)) == "1":
                return str(whole)
            whole += 1
        raise Rejected("there are too many pieces")

    def without_kink(self, part: Expression, arguments: list[Expression]) -> Expression:
        if part[0] not in KINKS:
            return part[0], *arguments
        first, second = arguments[0], negate(arguments[0]) if part[0] == "abs" else arguments[1]
        margin = self.evaluate(subtract(first, second))
        sign = self.ring.sign(margin)
        if sign.low < 0 < sign.high:
            raise self.split(margin)
        return first if (sign.low >= 0) == (part[0] != "min") else second

    def resolve(self, place: Place) -> Expression:
        """The coordinate on this cell, without switches or kinks; rejects unless it is defined there."""
        if place not in self.formulas:
            self.ring.context.spend(30)
            if self.section.is_parameter(place):
                self.formulas[place] = self.section.parameter(place)
            else:
                self.formulas[place] = self.outcomes.get(place) or ("x1" if place[0] == 0 else self.computed(place))
        return self.formulas[place]

    def computed(self, place: Place) -> Expression:
        value, k = place
        sweep, layer = self.section.sweep, self.section.wiring.graph.layers[value - 1]
        if layer.op == "guard":
            self.value = value
            require(sweep.passed_on(layer, k) is not None, "a guard may fail")
            return self.resolve((layer.sources[0], k))
        if layer.op in ("step", "floor", "choose"):
            argument = self.evaluate(self.resolve((layer.sources[0], k)))
            self.value = value
            if layer.op != "choose":
                self.outcomes[place] = self.step(argument) if layer.op == "step" else self.floor(argument)
                return self.outcomes[place]
            chosen = None if argument.number is None else option(layer, k, argument.number)
            if chosen is None:
                raise Rejected("an index may not be that of an option")
            return self.resolve(chosen)
        # What may have no value must have one here, even if its weight is zero.
        for source in (place_of(layer, position) for position in needs(layer, k)):
            if sweep[source] is None:
                self.resolve(source)
        # Each source stands under a name of its own while the layer's kinks are resolved, so no part is walked twice.
        sources: list[Expression] = []

        def named(source: Place) -> Expression:
            sources.append(self.resolve(source))
            return variable(len(sources) - 1)

        local = self.section.wiring.formula(place, named)
        self.value = value
        found = bottom_up(
            local, lambda text: sources[int(text[1:]) - 1] if is_variable(text) else text, self.without_kink
        )
        self.evaluate(found)
        return found

    def piece(self, place: Place, low: End, high: End, is_monotone: bool) -> Piece:
        formula = self.resolve(place)
        values = self.evaluate(formula)
        return Piece(low, high, formula, values, self.direction(formula, low, high) if is_monotone else 0)

    def direction(self, formula: Expression, low: End, high: End) -> int:
        ring, values, sign = self.ring, self.evaluate(formula), Interval.point(ZERO)
        if low and high and any(index in ring.exceeds for index in ring.moving(values)):
            first, last = (Cell(self.section, end).evaluate(formula) for end in (low, high))
            if ring.is_injective_or_constant(ring.subtract(values, first)):
                sign = ring.sign(ring.subtract(last, first))
        if not is_strict(sign):
            sign = ring.sign(ring.slope(values))
        require(is_strict(sign), "a piece is not shown to be strictly monotone")
        return 1 if sign.is_positive else -1
