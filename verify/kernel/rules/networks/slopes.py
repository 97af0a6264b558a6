"""Bounds on an activation's difference quotients, and the injectivity that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from flint import fmpq, fmpq_mat

from verify.kernel.claims import INJECTIVE, MONOTONE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.enclosure import apply, enclose, enclose_at, enclose_leaf
from verify.kernel.expressions import Expression, bottom_up, operator_of, read_expression, subexpressions
from verify.kernel.graph import Layer, Map, read_map_and_box
from verify.kernel.intervals import ONE, ZERO, Interval, read_interval
from verify.kernel.layers.claims import SLOPES
from verify.kernel.layers.linear import Unfolded, dot, unfold, words
from verify.kernel.layers.points import partials
from verify.kernel.layers.ranges import Box, hull, images
from verify.kernel.numbers import Tensor, rational
from verify.kernel.rejection import require

MAX_UNITS = 20


def slope_range(expression: Expression, piece: Interval) -> Interval:
    """An enclosure of the derivative, wherever it exists inside the piece."""
    flat = Interval.point(ZERO)

    def leaf(text: str) -> tuple[Interval, Interval]:
        return enclose_leaf(text, [piece.interior()]), Interval.point(ONE) if text == "x1" else flat

    def node(part: Expression, arguments: list[tuple[Interval, Interval]]) -> tuple[Interval, Interval]:
        values, slopes = zip(*arguments, strict=True)
        factors = partials(operator_of(part), values) if set(slopes) != {flat} else slopes
        return apply(operator_of(part), values), apply("+", [a * b for a, b in zip(factors, slopes, strict=True)])

    return bottom_up(expression, leaf, node)[1]


@proves("slopes-by-derivative", SLOPES)
def slopes_by_derivative(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A difference quotient is an average of the derivative, which is enclosed between the `cuts`."""
    expression, slopes = read_expression(statement["expression"], 1), read_interval(statement["slopes"])
    size = sum(1 if isinstance(part, str) else len(part) ** 2 for part in subexpressions(expression))
    context.spend(40 * size * (1 + len(evidence["cuts"])))
    for piece in read_interval(statement["interval"]).split(*map(rational, evidence["cuts"])):
        enclose(expression, [piece])
        require(slopes.includes(slope_range(expression, piece)), "the derivative may leave the slopes")


def tilted(expression: Expression, slope: fmpq) -> Expression:
    return "+", expression, ("*", str(-slope), "x1")


@proves("slopes-by-monotony", SLOPES)
def slopes_by_monotony(statement: Statement, evidence: Evidence, context: Context) -> None:
    """For slopes from a to b: σ(x) - ax and σ(x) - bx are strictly monotone; two `points` show in which direction."""
    expression, interval = read_expression(statement["expression"], 1), read_interval(statement["interval"])
    slopes, (s, t) = read_interval(statement["slopes"]), map(rational, evidence["points"])
    require(slopes.is_bounded and s in interval and t in interval and s != t, "expected two points of the interval")
    quotient = (enclose_at(expression, t) - enclose_at(expression, s)) / Interval.point(t - s)
    require(slopes.interior().includes(quotient), "the quotient at the two points is not between the slopes")
    for end, lemma in zip((slopes.low, slopes.high), evidence["proofs"], strict=True):
        context.derive(MONOTONE(tilted(expression, end), interval), "proved", lemma)


def layer_slopes(layer: Layer, box: Box, evidence: Evidence, context: Context) -> Interval:
    """An interval that holds the difference quotients of every coordinate of a one-variable layer on the box."""
    side = hull(box)
    if layer.op == "activation":
        interval = read_interval(evidence["interval"])
        require(interval.includes(side), "the slopes' interval does not hold every input")
        context.derive(SLOPES(layer["expression"], interval, evidence["slopes"]), "proved", evidence["proof"])
        return read_interval(evidence["slopes"])
    require(layer.op in ("scale", "prelu", "standardize"), f"{layer.op} is not a one-variable layer")
    context.spend(layer["weight"].shape[0])
    weights = Interval(min(layer["weight"].values), max(layer["weight"].values))
    if layer.op == "standardize":
        return apply("^", [weights + Interval.point(layer["epsilon"]), Interval.point(fmpq(-1, 2))])
    return weights.hull(Interval.point(ONE)) if layer.op == "prelu" else weights


@dataclass(frozen=True)
class OneNeuron:
    """The map x + v σ(u·x + b) + c. `arguments` holds every u·x + b on the box."""

    u: list[fmpq]
    v: list[fmpq]
    layer: Layer
    arguments: Interval

    @property
    def profile(self) -> Expression:
        """t + (u·v) σ(t), which is what the block does to t = u·x + b, up to a constant."""
        return "+", "x1", ("*", str(dot(self.u, self.v)), self.layer["expression"])


def read_one_neuron(graph: Map, box: Box, context: Context) -> OneNeuron:
    form, m = unfold(graph, context), graph.inputs
    require(len(form.units) == 1 and graph.outputs == m, "expected one neuron, and as many outputs as inputs")
    skip = all(row[1 : m + 1] == [ZERO] * i + [ONE] + [ZERO] * (m - i - 1) for i, row in enumerate(form.outputs))
    layer = graph.layers[form.units[0][0] - 1]
    require(skip and layer.op == "activation", "the map is not x + v σ(u·x + b)")
    (arguments,) = images(graph, box, context)[layer.sources[0]]
    return OneNeuron(form.arguments[0][1 : m + 1], [row[-1] for row in form.outputs], layer, arguments)


@proves("one-neuron", INJECTIVE)
def one_neuron(statement: Statement, evidence: Evidence, context: Context) -> None:
    """If the profile is strictly monotone, the output determines u·x, so the neuron's value, and so x."""
    graph, box = read_map_and_box(statement, context)
    block, interval = read_one_neuron(graph, box, context), read_interval(evidence["interval"])
    require(interval.includes(block.arguments), "the interval does not hold every argument of the neuron")
    context.derive(MONOTONE(block.profile, interval), "proved", evidence["proof"])


def _determinant(top: list[list[fmpq]], arguments: list[list[fmpq]], slopes: Sequence[fmpq], m: int) -> fmpq:
    """Of the system in (Δx, Δz): no change in the outputs, and Δz_j = slope_j times the change in its argument."""
    units = [[slope * entry for entry in row] for slope, row in zip(slopes, arguments, strict=True)]
    for j, row in enumerate(units):
        row[m + j] -= 1
    return fmpq_mat(top + units).det()


def _unit_slopes(
    graph: Map, box: Box, form: Unfolded, evidence: Sequence[Evidence], context: Context
) -> list[Interval]:
    """The range of each unit's difference quotients, from evidence for each layer of units."""
    boxes = images(graph, box, context)
    by_layer = {}
    for number, item in zip(sorted({number for number, _ in form.units}), evidence, strict=True):
        layer = graph.layers[number - 1]
        by_layer[number] = layer_slopes(layer, boxes[layer.sources[0]], item, context)
    return [by_layer[number] for number, _ in form.units]


def _corners_cost(graph: Map, form: Unfolded, slopes: list[Interval], projection: Tensor) -> int:
    size = graph.inputs + len(slopes)
    length = words([*projection.values, *(end for side in slopes for end in side[:2])])
    length += words(entry for row in form.outputs + form.arguments for entry in row)
    return int(2 ** len(slopes) * (size**2 + size**4 * length**2 // 500) + graph.inputs * graph.outputs * size * length)


def _least_faces(side: Interval) -> list[list[fmpq]]:
    """The corners of each least face that a slope can reach: each closed end, or else the open side between both."""
    closed_ends = [[end] for end, closed in side.ends if closed]
    return closed_ends or [[side.low, side.high]]


@proves("slope-corners", INJECTIVE)
def slope_corners(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A `projection` of f(y) - f(x) is M(y - x), where det M is affine in each unit's slope and never vanishes.

    Its weak sign is checked at the corners of the box of `slopes`, and its strict sign on every face that is included.
    """
    graph, box = read_map_and_box(statement, context)
    form = unfold(graph, context)
    require(len(form.units) <= MAX_UNITS, f"the map has more than {MAX_UNITS} units")
    slopes = _unit_slopes(graph, box, form, evidence["slopes"], context)
    require(all(side.is_bounded for side in slopes), "the slopes are unbounded")
    projection = context.tensor(evidence["projection"])
    require(projection.shape == (graph.inputs, graph.outputs), "the projection has the wrong shape")
    context.spend(_corners_cost(graph, form, slopes, projection))

    # Differences have no constant term, so each row loses its first entry.
    top = (projection.matrix() * fmpq_mat([row[1:] for row in form.outputs])).tolist()
    arguments = [row[1:] for row in form.arguments]
    corners = product(*({side.low, side.high} for side in slopes))
    determinants = {corner: _determinant(top, arguments, corner, graph.inputs) for corner in corners}
    require(min(determinants.values()) >= 0 or max(determinants.values()) <= 0, "the determinant changes sign")
    for face in product(*map(_least_faces, slopes)):
        require(any(determinants[corner] != 0 for corner in product(*face)), "the determinant may vanish")
