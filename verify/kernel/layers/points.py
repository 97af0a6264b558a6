"""Layers at points: one point, two at once with what they have in common, or a small box with derivatives."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar, cast

from flint import arb, fmpq

from verify.kernel.core import Context
from verify.kernel.enclosure import apply, enclose, enclose_leaf
from verify.kernel.expressions import (
    DERIVATIVES,
    Expression,
    bottom_up,
    is_variable,
    operator_of,
    variable,
)
from verify.kernel.graph import LINEAR, Layer, Map, gather, outputs, work
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.layers.linear import ExactRows, Number, Rows, apply_affine, make_room, push
from verify.kernel.numbers import rational
from verify.kernel.rejection import require

T = TypeVar("T")

AFFINE = (*LINEAR, "exp_affine")
# Adding one number to a whole block leaves these unchanged.
SHIFT_INVARIANT = ("softmax", "log_softmax", "layer_norm")


def as_interval(number: Number) -> Interval:
    return Interval.of_ball(number) if isinstance(number, arb) else Interval.point(number)


def as_number(interval: Interval) -> Number:
    return interval.low if interval.is_point else interval.ball()


def read_point(data: object, box: Sequence[Interval], inputs: int, context: Context) -> list[fmpq]:
    """A point of the box: a list of exact numbers, or a tensor."""
    context.spend(10 * inputs)
    shape = (len(data),) if isinstance(data, list) else context.tensor(data).shape
    require(shape == (inputs,), "a point has the wrong number of coordinates")
    point = [rational(text) for text in data] if isinstance(data, list) else context.tensor(data).values
    require(all(entry in box[k % len(box)] for k, entry in enumerate(point)), "a point lies outside the domain")
    return point


def _bits(item: object) -> int:
    """The length of the exact numbers in an interval, a pair or the like."""
    return sum(map(_bits, item)) if isinstance(item, tuple) else item.height_bits() if isinstance(item, fmpq) else 0


def evaluate_layer(
    layer: Layer,
    inputs: list[T],
    constant: Callable[[Interval], T],
    node: Callable[[str, list[T]], T],
    context: Context,
) -> list[T]:
    """A layer's outputs in any arithmetic, given as its constants and its primitives."""
    context.spend(40 * work(layer))
    root = "outputs", *outputs(layer, [variable(k) for k in range(len(inputs))])

    def leaf(text: str) -> Any:
        return inputs[int(text[1:]) - 1] if is_variable(text) else constant(enclose_leaf(text, ()))

    def inner(part: Expression, values: list[Any]) -> Any:
        if part is root:
            return values
        result = node(operator_of(part), values)
        context.spend(_bits(result) // 64)
        return result

    return list(bottom_up(root, leaf, inner))


def value(layer: Layer, inputs: list[Number], context: Context) -> list[Interval]:
    """The outputs at one point, exact where they are rational."""
    if layer.op in AFFINE:
        return [as_interval(row[0]) for row in apply_affine(layer, [[x] for x in inputs], 1, 1, context)]
    return evaluate_layer(layer, [as_interval(x) for x in inputs], lambda interval: interval, apply, context)


class Pair(NamedTuple):
    """One coordinate at two inputs. `gap` is exactly y - x, or None if that is not known."""

    x: Number
    y: Number
    gap: fmpq | None = None


def _pair(x: Number, y: Number, gap: fmpq | None) -> Pair:
    return Pair(x, y, y - x if isinstance(x, fmpq) and isinstance(y, fmpq) else gap)


def _pair_node(name: str, arguments: list[Pair]) -> Pair:
    left, right = [as_interval(pair.x) for pair in arguments], [as_interval(pair.y) for pair in arguments]
    x, y = as_number(apply(name, left)), as_number(apply(name, right))
    if name in ("min", "max"):
        for k in (0, 1):
            if all(side[k].low >= side[1 - k].high for side in (left, right)):
                return arguments[k if name == "max" else 1 - k]
    same = all(pair.gap == 0 for pair in arguments)
    mirrored = name in ("cos", "cosh", "sinc") and left[0].is_point and left[0] == -right[0]
    return _pair(x, y, ZERO if same or mirrored else None)


def pairs(layer: Layer, inputs: list[Pair], context: Context) -> list[Pair]:
    """A layer at two inputs. A gap of zero in the answer shows that the two outputs are exactly equal."""
    if layer.op in AFFINE:
        return _affine_pairs(layer, inputs, context)
    if layer.op in SHIFT_INVARIANT:
        blocks = (inputs[start : start + layer["width"]] for start in range(0, layer.size, layer["width"]))
        inputs = [pair for block in blocks for pair in _without_shift(block)]
    return evaluate_layer(layer, inputs, _constant_pair, _pair_node, context)


def _constant_pair(value: Interval) -> Pair:
    return Pair(as_number(value), as_number(value), ZERO)


def _without_shift(block: list[Pair]) -> list[Pair]:
    """If y is x plus one number throughout the block, a shift-invariant layer may be given x twice."""
    shift = block[0].gap
    if shift is not None and all(pair.gap == shift for pair in block):
        return [Pair(pair.x, pair.x, ZERO) for pair in block]
    return block


def _affine_pairs(layer: Layer, inputs: list[Pair], context: Context) -> list[Pair]:
    # One at a time, since a common denominator would make a short x as long as y.
    at_x = [x for (x,) in apply_affine(layer, [[pair.x] for pair in inputs], 1, 1, context)]
    at_y = [y for (y,) in apply_affine(layer, [[pair.y] for pair in inputs], 1, 1, context)]
    gaps: list[fmpq | None] = [None] * layer.size  # where both values are exact, `_pair` subtracts them
    if all(pair.gap == 0 for pair in inputs):
        gaps = [ZERO] * layer.size
    elif layer.op != "exp_affine" and any(isinstance(number, arb) for number in (*at_x, *at_y)):
        gaps = _linear_gaps(layer, [pair.gap for pair in inputs], context)
    return [_pair(x, y, gap) for x, y, gap in zip(at_x, at_y, gaps, strict=True)]


def _linear_gaps(layer: Layer, gaps: list[fmpq | None], context: Context) -> list[fmpq | None]:
    """W(y − x), for each output that reads known gaps only."""
    known = cast(ExactRows, push(layer, [[ZERO if gap is None else gap] for gap in gaps], context))
    unknowns_read = push(layer, [[fmpq(gap is None)] for gap in gaps], context, absolute=True)
    return [gap if unknowns == 0 else None for (gap,), (unknowns,) in zip(known, unknowns_read, strict=True)]


def partials(name: str, arguments: Sequence[Interval]) -> list[Interval]:
    """Enclosures of a primitive's slope in each argument; across a kink, of every slope between its two sides."""
    one, zero, x = Interval.point(ONE), Interval.point(ZERO), arguments[0]
    if name in DERIVATIVES:
        return [enclose(DERIVATIVES[name]("x1"), [x])]
    if name == "+":
        return [one] * len(arguments)
    if name == "*":
        return [reduce(Interval.__mul__, [*arguments[:k], *arguments[k + 1 :]], one) for k in range(len(arguments))]
    if name == "abs":
        if x.low >= 0:
            return [one]
        return [-one] if x.high <= 0 else [one.hull(-one)]
    require(name in ("/", "^", "min", "max"), "no slope is known for this operation")
    y = arguments[1]
    if name == "/":
        return [y.reciprocal(), -x * apply("^", [y, Interval.point(fmpq(-2))])]
    if name == "^":
        return [y * apply("^", [x, y - one]), zero]
    # What remains is min or max, which passes on one argument if the two are in order.
    if x.low >= y.high or y.low >= x.high:
        passes_first = bool(x.low >= y.high) == (name == "max")
        return [one, zero] if passes_first else [zero, one]
    return [zero.hull(one)] * 2


def jets(graph: Map, inputs: Rows, context: Context) -> Rows:
    """For each output, a ball of its values and of its slopes in some directions, over the box of the inputs' balls.

    A row is [value, slope, slope, ...]. For x and y in the box, f(y) - f(x) lies in slopes · (y - x).
    """
    columns = len(inputs[0])
    make_room(graph, columns, context)

    def constant(interval: Interval) -> tuple[Interval, list[Number] | None]:
        return interval, None

    def node(name: str, arguments: list[tuple[Interval, list[Number] | None]]) -> tuple[Interval, list[Number] | None]:
        context.spend(len(arguments) * (columns + (len(arguments) * 10 if name == "*" else 0)))
        intervals = [interval for interval, _ in arguments]
        slopes: list[Number] | None = None
        if any(row is not None for _, row in arguments):
            for factor, (_, row) in zip(partials(name, intervals), arguments, strict=True):
                if row is not None and not factor.low == factor.high == 0:
                    ball = factor.ball()
                    terms: list[Number] = [ball * entry for entry in row]
                    slopes = terms if slopes is None else [a + b for a, b in zip(slopes, terms, strict=True)]
        return apply(name, intervals), slopes

    values = [inputs]
    for layer in graph.layers:
        rows = gather(layer, values)
        if layer.op in AFFINE:
            values.append(apply_affine(layer, rows, columns, 1, context))
        else:
            found = evaluate_layer(layer, [(as_interval(row[0]), row[1:]) for row in rows], constant, node, context)
            values.append([[as_number(x), *(slopes or [ZERO] * (columns - 1))] for x, slopes in found])
    return [[arb(entry) for entry in row] for row in values[-1]]
