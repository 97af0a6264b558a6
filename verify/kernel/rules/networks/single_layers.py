"""Injectivity of one layer, or of a linear graph."""

from flint import fmpz, nmod_mat

from verify.kernel.claims import INJECTIVE, MONOTONE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import Layer, Map, read_map_and_box
from verify.kernel.intervals import read_interval
from verify.kernel.layers.claims import STABLE
from verify.kernel.layers.linear import integers, matrix_of
from verify.kernel.layers.ranges import Box, image, radii, spread
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require


def only_layer(graph: Map, *ops: str) -> Layer:
    require(len(graph.layers) == 1 and graph.layers[0].op in ops, f"expected one layer of {' or '.join(ops)}")
    return graph.layers[0]


@proves("full-rank", INJECTIVE)
def full_rank(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is affine, and its matrix, cleared of denominators, has full column rank modulo a `prime`."""
    graph, _ = read_map_and_box(statement, context)
    prime = integer(evidence["prime"], 2, 2**62)
    require(bool(fmpz(prime).is_prime()), "the modulus is not prime")
    context.spend(graph.outputs * graph.inputs**2 // 1000)
    matrix = integers(matrix_of(graph, context), context)[0]
    require(nmod_mat(matrix, prime).rank() == graph.inputs, "the rank modulo the prime is not full")


@proves("positive-stability", INJECTIVE)
def positive_stability(statement: Statement, evidence: Evidence, context: Context) -> None:
    """|f(x) - f(y)| ≥ `bound` |x - y| with a positive bound."""
    require(bool(rational(evidence["bound"]) > 0), "the bound is not positive")
    context.derive(STABLE(statement["map"], statement["domain"], evidence["bound"]), "proved", evidence["proof"])


@proves("matrix-exponential", INJECTIVE)
def matrix_exponential(statement: Statement, evidence: Evidence, context: Context) -> None:
    """exp(A) has the inverse exp(-A), whatever A is."""
    only_layer(read_map_and_box(statement, context)[0], "exp_affine")


@proves("monotone-activation", INJECTIVE)
def monotone_activation(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The activation is strictly monotone on each of some `intervals`, one of which holds each side of the box."""
    graph, box = read_map_and_box(statement, context)
    expression = only_layer(graph, "activation")["expression"]
    intervals = [read_interval(item["interval"]) for item in evidence["intervals"]]
    context.spend(5 * len(intervals) * len(set(box)))
    require(all(any(item.includes(side) for item in intervals) for side in set(box)), "a side is in no interval")
    for interval, item in zip(intervals, evidence["intervals"], strict=True):
        context.derive(MONOTONE(expression, interval), "proved", item["proof"])


def separating(layer: Layer, box: Box, context: Context) -> list[bool]:
    """For each coordinate of a `scale`, `standardize` or `prelu` layer, whether it is injective on the box."""
    context.spend(2 * layer.size)
    weights = (layer.entry("weight", k) for k in range(layer.size))
    if layer.op == "scale":
        return [weight != 0 for weight in weights]
    if layer.op == "standardize":
        return [weight + layer["epsilon"] > 0 for weight in weights]
    sides = zip(weights, spread(box, layer.size), strict=True)
    return [slope > 0 or side.low >= 0 or (slope < 0 and side.high <= 0) for slope, side in sides]


@proves("coordinate-slopes", INJECTIVE)
def coordinate_slopes(statement: Statement, evidence: Evidence, context: Context) -> None:
    """On the box, every coordinate of the layer has slopes of one strict sign."""
    graph, box = read_map_and_box(statement, context)
    require(all(separating(only_layer(graph, "scale", "standardize", "prelu"), box, context)), "a slope fails")


@proves("monotone-profile", INJECTIVE)
def monotone_profile(statement: Statement, evidence: Evidence, context: Context) -> None:
    """x -> g(|x|) x/|x| keeps lines through 0, and |g| is strictly increasing on an `interval` of all the norms."""
    graph, box = read_map_and_box(statement, context)
    layer, interval = only_layer(graph, "radial"), read_interval(evidence["interval"])
    image(layer, [box], context)  # requires g(0) = 0
    require(interval.includes(radii(box, graph.inputs)), "the interval does not hold every norm")
    context.derive(MONOTONE(layer["expression"], interval), "proved", evidence["proof"])
