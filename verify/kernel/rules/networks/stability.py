"""Bounds on |f(x) - f(y)| / |x - y|: from below (stable) and from above (Lipschitz)."""

import math
from collections import Counter

from flint import arb, arb_mat, fmpq, fmpz_mat

from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import MATRIX, Layer, read_map_and_box
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.layers.claims import LIPSCHITZ, STABLE
from verify.kernel.layers.linear import dot, exponential, integers, matrix_of
from verify.kernel.layers.ranges import Box, images
from verify.kernel.layers.reductions import (
    alone,
    block_box,
    block_map,
    overlap,
    patch_map,
    residual_branch,
    stages,
    window_map,
)
from verify.kernel.numbers import dyadic, rational
from verify.kernel.rejection import require
from verify.kernel.rules.networks.single_layers import only_layer
from verify.kernel.rules.networks.slopes import layer_slopes, read_one_neuron

SQUARINGS = 6


def read_bound(data: Evidence) -> fmpq:
    require(bool(rational(data["bound"]) >= 0), "a bound is negative")
    return rational(data["bound"])


def root_above(square: fmpq | int) -> fmpq:
    return dyadic(arb(square).sqrt().upper())


def _at_most(statement: Statement, bound: fmpq) -> None:
    require(bool(read_bound(statement) <= bound), "the stated bound is more than the evidence gives")


def _gram_is_definite(statement: Statement, evidence: Evidence, context: Context, sign: int) -> None:
    """Vᵀ(WᵀW - s²I)V times `sign` is strictly diagonally dominant, so sign·(WᵀW - s²I) is positive definite."""
    graph, _ = read_map_and_box(statement, context)
    square, n = read_bound(statement) ** 2, graph.inputs
    weight, denominator, length = integers(matrix_of(graph, context), context)
    basis, _, basis_length = integers(context.tensor(evidence["basis"]), context)
    require((basis.nrows(), basis.ncols()) == (n, n), "the basis has the wrong shape")
    context.spend((graph.outputs + n) * n * (4 + n * (length + basis_length + square.height_bits() // 64) ** 2 // 1000))
    moved = weight * basis
    form = moved.transpose() * moved * square.q - basis.transpose() * basis * (square.p * denominator**2)
    for k, row in enumerate(fmpz_mat(form).tolist()):
        require(bool(2 * sign * row[k] > sum(map(abs, row))), "the form is not diagonally dominant")


@proves("least-singular-value", STABLE)
def least_singular_value(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is affine, and WᵀW - bound² I is positive definite, as a nearly diagonalising `basis` shows."""
    _gram_is_definite(statement, evidence, context, 1)


@proves("greatest-singular-value", LIPSCHITZ)
def greatest_singular_value(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is affine, and bound² I - WᵀW is positive definite, as a nearly diagonalising `basis` shows."""
    _gram_is_definite(statement, evidence, context, -1)


def exponential_norm(layer: Layer, sign: int, context: Context) -> fmpq:
    """At least the operator norm of E = exp(±A): |E|^(2k) ≤ trace((EᵀE)^k)."""
    power: arb_mat = exponential(layer, context, sign)
    power = power.transpose() * power
    for _ in range(SQUARINGS):
        power *= power
    return dyadic(power.trace().abs_upper().root(2 ** (SQUARINGS + 1)).upper())


def layer_gain(layer: Layer, box: Box, evidence: Evidence, context: Context) -> fmpq:
    """A Lipschitz constant, on the box, of a layer with one source."""
    if layer.op in MATRIX:
        small, shared = (alone(layer), 1) if evidence["whole"] else patch_map(layer)
        context.derive(LIPSCHITZ(small, ["(-inf,inf)"], evidence["bound"]), "proved", evidence["proof"])
        return read_bound(evidence) * root_above(shared)
    if layer.op == "select":
        context.spend(layer.size)
        return root_above(max(Counter(layer["indices"]).values()))
    if layer.op == "max_pool":
        return root_above(overlap(layer, layer["kernel"]))
    if layer.op == "softmax":
        return fmpq(1, 2)
    if "epsilon" in layer.fields and "width" in layer.fields:
        return root_above(1 / layer["epsilon"])
    if layer.op == "exp_affine":
        return exponential_norm(layer, 1, context)
    slopes = layer_slopes(layer, box, evidence, context)
    require(slopes.is_bounded, "the slopes are unbounded")
    return fmpq(abs(slopes).high)


def accumulate_gain(layer: Layer, gains: list[fmpq], own: fmpq) -> fmpq:
    """A Lipschitz constant of a value as a function of the input, from those of the values before."""
    before = [gains[source] for source in layer.sources]
    total = root_above(dot(before, before)) if layer.op == "concat" else sum(before, ZERO) * own
    return total if total.height_bits() <= 512 else dyadic(arb(total).upper())


@proves("layer-gains", LIPSCHITZ)
def layer_gains(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Constants multiply along a path, add at a sum and add in squares at a concatenation."""
    graph, box = read_map_and_box(statement, context)
    boxes, gains = images(graph, box, context), [ONE]
    for layer, item in zip(graph.layers, evidence["layers"], strict=True):
        joins = layer.op in ("add", "concat", "constant")
        own = ONE if joins else layer_gain(layer, boxes[layer.sources[0]], item, context)
        gains.append(accumulate_gain(layer, gains, own))
    require(bool(gains[-1] <= read_bound(statement)), "the stated bound is less than the evidence gives")


@proves("contraction", STABLE)
def contraction(statement: Statement, evidence: Evidence, context: Context) -> None:
    """x + g(x) is stable with 1 - L, where the `bound` L is a Lipschitz constant of g."""
    graph, box = read_map_and_box(statement, context)
    _at_most(statement, 1 - read_bound(evidence))
    context.derive(LIPSCHITZ(residual_branch(graph), box, evidence["bound"]), "proved", evidence["proof"])


@proves("stable-composition", STABLE)
def stable_composition(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The bounds of the `stages` multiply."""
    for part, box, stage in stages(*read_map_and_box(statement, context), evidence["stages"], context):
        context.spend(read_bound(stage).height_bits() * len(evidence["stages"]) // 64)
        context.derive(STABLE(part, box, stage["bound"]), "proved", stage["proof"])
    _at_most(statement, math.prod(map(read_bound, evidence["stages"]), start=ONE))


@proves("stable-blocks", STABLE)
def stable_blocks(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map applies one stable map to each block of `width` inputs."""
    graph, box = read_map_and_box(statement, context)
    block = block_map(graph, evidence["width"])
    context.spend(10 * len(box))
    context.derive(STABLE(block, block_box(box, block.inputs), statement["bound"]), "proved", evidence["proof"])


@proves("stable-window", STABLE)
def stable_window(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Windows of `counts` places cover the input, and an output is in at most as many windows as one has places."""
    small = window_map(*read_map_and_box(statement, context), evidence["counts"])
    require(bool(read_bound(statement) ** 2 * math.prod(evidence["counts"]) <= read_bound(evidence) ** 2), "too large")
    context.derive(STABLE(*small, evidence["bound"]), "proved", evidence["proof"])


@proves("stable-branch", STABLE)
def stable_branch(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The output is a concatenation that holds a stable `value`: the input itself, or one with a `proof`."""
    graph, box = read_map_and_box(statement, context)
    require(graph.layers[-1].op == "concat" and evidence["value"] in graph.layers[-1].sources, "not a branch")
    images(graph, box, context)  # the other branches are continuous
    if evidence["value"] == 0:
        _at_most(statement, ONE)
    else:
        context.derive(STABLE(graph.part(0, evidence["value"]), box, statement["bound"]), "proved", evidence["proof"])


def least_slope(slopes: Interval) -> fmpq:
    return fmpq(abs(slopes).low)


def one_layer_stability(layer: Layer, box: Box, evidence: Evidence, context: Context) -> fmpq:
    if layer.op == "exp_affine":
        return 1 / exponential_norm(layer, -1, context)
    if layer.op == "scale":
        context.spend(layer["weight"].shape[0])
        return fmpq(min(map(abs, layer["weight"].values)))
    if layer.op == "select":
        return fmpq(len(set(layer["indices"])) == layer.widths[0])
    return least_slope(layer_slopes(layer, box, evidence, context))


@proves("stable-layer", STABLE)
def stable_layer(statement: Statement, evidence: Evidence, context: Context) -> None:
    """One layer: the least size of its slopes, 1/|exp(-A)| for exp(A), or 1 for a selection that keeps everything."""
    graph, box = read_map_and_box(statement, context)
    layer = only_layer(graph, "activation", "prelu", "scale", "standardize", "select", "exp_affine")
    _at_most(statement, one_layer_stability(layer, box, evidence, context))


def one_neuron_stability(u: list[fmpq], v: list[fmpq], slopes: Interval) -> fmpq:
    """With slope d, y - x = (I - d v uᵀ/(1 + d u·v)) (f(y) - f(x)), and d/(1 + d u·v) is monotone in d."""
    require(slopes.is_bounded, "the slopes are unbounded")
    ends = [(slope, 1 + slope * dot(u, v)) for slope in (slopes.low, slopes.high)]
    require(bool(ends[0][1] * ends[1][1] > 0), "the block may flatten")
    largest: fmpq = max(abs(slope / stretch) for slope, stretch in ends)
    return 1 / (1 + root_above(dot(u, u) * dot(v, v)) * largest)


@proves("stable-neuron", STABLE)
def stable_neuron(statement: Statement, evidence: Evidence, context: Context) -> None:
    """x + v σ(u·x + b), by the Sherman-Morrison formula over the `slopes` of σ."""
    block = read_one_neuron(*read_map_and_box(statement, context), context)
    slopes = layer_slopes(block.layer, [block.arguments], evidence, context)
    _at_most(statement, one_neuron_stability(block.u, block.v, slopes))
