"""Lower bounds on the error in the sup norm. docs/rules/floors.md has the mathematics."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Any

from flint import fmpq, fmpq_mat

from verify.kernel import graph
from verify.kernel.claims import INJECTIVE, MONOTONE
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.enclosure import enclose, enclose_at
from verify.kernel.expressions import (
    Expression,
    bottom_up,
    is_variable,
    operator_of,
    read_expression,
    subexpressions,
    variable,
)
from verify.kernel.intervals import LINE, ONE, ZERO, Interval, read_box
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

MAX_POINTS = 130
MAX_TIME_BITS = 128
RELU = ("max", "x1", "0")

# For some function h, continuous or not, h ∘ map is nearer than `error` to the target, in the sup norm on the box.
ATTAINABLE_FROM_FEATURES = Claim("attainable-from-features", ("map", "target", "domain", "error"))

# For some feed-forward network with this activation, at most `depth` hidden layers and at most `width` units in each
# (null for any number), readout ∘ network is nearer than `error` to the target, in the sup norm on the box.
ATTAINABLE = Claim("attainable", ("activation", "depth", "width", "readout", "target", "domain", "error"))

# The map is constant on the path through the vertices and on the ray that leaves the last in this direction, and
# its error against the target is at least `floor`, in the sup norm on the box.
CONSTANT_PATH = Claim("constant-path", ("map", "vertices", "direction", "target", "domain", "floor"))

Point = list[fmpq]


def read_rational_point(data: Any, box: Sequence[Interval]) -> Point:
    require(isinstance(data, list), "a point lists its coordinates")
    point = [rational(coordinate) for coordinate in data]
    require(all(x in side for x, side in zip(point, box, strict=True)), "a point is outside the domain")
    return point


def _target(statement: Statement, inputs: int, context: Context) -> tuple[Expression, list[Interval]]:
    box = graph.read_sides(statement["domain"], inputs)
    context.spend(inputs)
    target = read_expression(statement["target"], inputs)
    context.spend(30 * len(subexpressions(target)) * MAX_POINTS)
    return target, box * (inputs // len(box))


def _require_apart(first: Interval, second: Interval, floor: object) -> None:
    """No single number is nearer than `floor` to a value in each interval."""
    require(bool(abs(first - second).low >= 2 * rational(floor)), "the target's values may be too close together")


@refutes("merged-inputs", ATTAINABLE_FROM_FEATURES)
def merged_inputs(statement: Statement, evidence: Evidence, context: Context) -> None:
    """If φ(x) = φ(y), then h ∘ φ errs by at least |g(x) - g(y)| / 2 at one of them."""
    features = graph.read_map(statement["map"], context)
    target, box = _target(statement, features.inputs, context)
    # This rule of injectivity shows exact equality at the two points of its evidence.
    context.derive(INJECTIVE(features, statement["domain"]), "refuted", {"rule": "collision", "evidence": evidence})
    x, y = (read_rational_point(evidence[name], box) for name in "xy")
    _require_apart(enclose_at(target, *x), enclose_at(target, *y), statement["error"])


@refutes("merged-by-crossing", ATTAINABLE_FROM_FEATURES)
def merged_by_crossing(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A scalar φ whose value at y is between those at a and b takes it again on the segment from a to b."""
    features = graph.read_map(statement["map"], context)
    target, box = _target(statement, features.inputs, context)
    (feature,) = graph.expressions(features, context)
    a, b, y = (read_rational_point(evidence[name], box) for name in "aby")
    around = [Interval(min(ends), max(ends)) for ends in zip(a, b, strict=True)]
    enclose(feature, around)
    below, level, above = (enclose_at(feature, *point) for point in (a, y, b))
    require(bool(below.high <= level.low and level.high <= above.low), "the value at y is not between the others")
    _require_apart(enclose(target, around), enclose_at(target, *y), statement["error"])


def degree(expression: Expression) -> int | None:
    """A bound on the degree of an expression in primitives, or None if it is not written as a polynomial."""

    def leaf(text: str) -> int | None:
        return int(is_variable(text))

    def node(part: Expression, found: list[int | None]) -> int | None:
        degrees = [degree for degree in found if degree is not None]
        if len(degrees) < len(found):
            return None
        if not any(degrees):  # any function of constants is a constant
            return 0
        match operator_of(part):
            case "+":
                return max(degrees)
            case "*":
                return sum(degrees)
            case "/" if degrees[1] == 0:
                return degrees[0]
            case "^" if str(part[2]).isdigit():
                return degrees[0] * int(str(part[2]))
        return None

    return bottom_up(expression, leaf, node)


def _along_line(statement: Statement, evidence: Evidence, context: Context) -> tuple[list[fmpq], list[Interval]]:
    """Increasing parameters t, and the target's values at start + t · direction."""
    for limit in (statement["depth"], statement["width"]):
        require(limit is None or (type(limit) is int and limit >= 0), "a depth or a width is a count, or null")
    target, box = _target(statement, len(read_box(statement["domain"])), context)
    integer(len(evidence["times"]), 2, MAX_POINTS)
    times, start, direction = ([rational(x) for x in evidence[name]] for name in ("times", "start", "direction"))
    require(all(s < t for s, t in pairwise(times)), "the points must be in order")
    require(all(t.height_bits() <= MAX_TIME_BITS for t in times), f"a time has more than {MAX_TIME_BITS} bits")
    context.spend(len(times) * (len(box) + len(times)) * (1 + max(t.height_bits() for t in times)))
    points = [read_rational_point([x + t * v for x, v in zip(start, direction, strict=True)], box) for t in times]
    return times, [enclose_at(target, *point) for point in points]


@refutes("divided-difference", ATTAINABLE)
def divided_difference(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Along a line every network is a polynomial of some degree D, which a divided difference of D + 2 points kills."""
    growth, depth = degree(read_expression(statement["activation"], 1)), statement["depth"]
    require(growth is not None and statement["readout"] == "x1", "this needs a polynomial activation and no readout")
    assert growth is not None
    most = 1 if growth <= 1 else integer(growth, 2, MAX_POINTS) ** integer(depth, 0, MAX_POINTS)
    times, values = _along_line(statement, evidence, context)
    require(len(times) >= most + 2, f"networks of degree {most} need more points")
    weights = [1 / prod((t - s for s in times if s != t), start=ONE) for t in times]
    total = sum((value * Interval.point(w) for value, w in zip(values, weights, strict=True)), Interval.point(ZERO))
    require(
        bool(abs(total).low >= rational(statement["error"]) * sum(map(abs, weights))), "the difference is too small"
    )


@refutes("monotone-models", ATTAINABLE)
def monotone_models(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Along a line every model is monotone, so it cannot follow a target that rises and then falls, or the reverse."""
    activation, readout = (read_expression(statement[name], 1) for name in ("activation", "readout"))
    single = activation == RELU and type(statement["width"]) is int and statement["width"] == 1
    require(single or degree(activation) in (0, 1), "the activation must be affine, or ReLU at width 1")
    if readout != variable(0):
        context.derive(MONOTONE(readout, str(LINE)), "proved", evidence["readout"])
    _, (first, middle, last) = _along_line(statement, evidence, context)
    require(((middle - first) * (middle - last)).is_positive, "the target does not turn at the middle point")
    _require_apart(first, middle, statement["error"])
    _require_apart(middle, last, statement["error"])


def _require_constant(network: graph.Map, start: Point, step: Point, endless: bool, context: Context) -> None:
    """On start + t · step, for t in [0, 1] or for all t ≥ 0, no unit changes sign and the output has slope zero."""
    value, slope = start, step
    for number, layer in enumerate(network.layers):
        require(layer.sources == (number,), "the layers must form a chain")
        bits = max(x.height_bits() for x in (*value, *slope))
        context.spend(20 + graph.work(layer) * (2 + bits**2 // 100_000))
        if layer.op == "affine":
            both = layer["weight"].matrix() * fmpq_mat([[z, s] for z, s in zip(value, slope, strict=True)])
            value = [z + b for (z, _), b in zip(both.tolist(), layer["bias"].values, strict=True)]
            slope = [s for _, s in both.tolist()]
            continue
        require(layer.op == "activation" and layer["expression"] == RELU, "a layer is neither affine nor ReLU")
        ends = [(z, s if endless else z + s) for z, s in zip(value, slope, strict=True)]
        require(all(near * far >= 0 for near, far in ends), "a unit switches along the path")
        value = [max(z, ZERO) for z in value]
        slope = [s if near + far > 0 else ZERO for s, (near, far) in zip(slope, ends, strict=True)]
    require(not any(slope), "the output changes along the path")


@proves("flat-path", CONSTANT_PATH)
def flat_path(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A ReLU network has slope zero on each segment, so it has one value at two vertices where the target has two."""
    network = graph.read_map(statement["map"], context)
    target, box = _target(statement, network.inputs, context)
    *vertices, direction = (
        read_rational_point(x, [LINE] * len(box)) for x in (*statement["vertices"], statement["direction"])
    )
    require(network.outputs == 1 and any(direction), "the network has one output, and the ray a direction")
    for start, stop in pairwise(vertices):
        _require_constant(network, start, [b - a for a, b in zip(start, stop, strict=True)], False, context)
    _require_constant(network, vertices[-1], direction, True, context)
    ends = (read_rational_point(vertices[k], box) for k in (0, integer(evidence["vertex"], 0, len(vertices) - 1)))
    first, second = (enclose_at(target, *end) for end in ends)
    _require_apart(first, second, statement["floor"])
