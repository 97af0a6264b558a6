"""Certified bounds on |f(x) - f(y)| / |x - y|, from above and from below."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from verify.certificates import proof
from verify.checks.findings import attempt
from verify.checks.injectivity.activations import likely_slopes, slope_evidence
from verify.checks.injectivity.boxes import enclosures, loose_enclosures, proper, spell
from verify.checks.injectivity.matrices import Bound, blocks, is_linear, short, singular_bound, window_counts
from verify.checks.injectivity.sectors import sector_bound
from verify.kernel.core import Context
from verify.kernel.graph import MATRIX, Layer, Map
from verify.kernel.intervals import LINE, ONE, Interval, read_interval
from verify.kernel.layers.ranges import Box
from verify.kernel.layers.reductions import alone, block_box, patch_map, residual_branch, window_map
from verify.kernel.rules.networks import stability as rules
from verify.kernel.rules.networks.slopes import OneNeuron, read_one_neuron
from verify.maps.forward import matrix
from verify.maps.graph import cuts
from verify.maps.numeric import to_float

SMALL_CONVOLUTION = 256  # inputs; such a one is written out, which gives its exact norm


def _shortened(value: fmpq, sign: int) -> fmpq:
    """A bound with few digits, unless rounding would take it across 1 or it is beyond floats."""
    size = to_float(value)
    if value.height_bits() <= 32 or not 1e-300 < size < 1e300 or 0.999 < size < 1:
        return value
    return short(size * (1 + sign * 1e-12), sign)


def _own_gain(layer: Layer, box: Box) -> tuple[fmpq, dict[str, object]] | None:
    if layer.op in MATRIX:
        whole = layer.op == "conv" and layer.widths[0] <= SMALL_CONVOLUTION
        small, shared = (alone(layer), 1) if whole else patch_map(layer)
        bound = singular_bound(small, 1)
        evidence = bound and {"whole": whole, "bound": bound.value, "proof": bound.proof}
        return (bound.value * rules.root_above(shared), evidence) if bound and evidence else None
    if layer.op != "activation":
        return rules.layer_gain(layer, box, {}, Context()), {}
    slopes = slope_evidence(layer, box)
    sizes = abs(read_interval(slopes["slopes"])) if slopes else LINE
    return (sizes.high, slopes) if slopes and sizes.is_bounded else None


@attempt
def lipschitz(graph: Map, box: Box) -> Bound | None:
    """A Lipschitz constant on the box."""
    boxes, gains, evidence = enclosures(graph, box), [ONE], []
    for layer in graph.layers if boxes else ():
        joins = layer.op in ("add", "concat", "constant")
        own = (ONE, {}) if joins or not boxes else _own_gain(layer, boxes[layer.sources[0]])
        if own is None:
            return None
        gains.append(rules.accumulate_gain(layer, gains, own[0]))
        evidence.append(own[1])
    return Bound(_shortened(gains[-1], 1), proof("layer-gains", layers=evidence)) if boxes else None


def _likely_gain(graph: Map, box: Box) -> float:
    """About the least constant that `lipschitz` could give, at a fraction of its cost."""
    boxes, gains = loose_enclosures(graph, box), [1.0]
    for layer in graph.layers:
        before, own = [gains[source] for source in layer.sources], 1.0
        if layer.op in MATRIX:
            vector = np.resize([1.0, -0.6, 0.3], matrix(layer).shape[1])
            for _ in range(8):
                image = matrix(layer) @ (vector / (np.linalg.norm(vector) or 1))
                vector, own = matrix(layer).T @ image, float(np.linalg.norm(image))
        elif layer.op == "activation":
            own = max(map(abs, likely_slopes(layer, boxes[layer.sources[0]])))
        elif layer.op not in ("add", "concat", "constant"):
            own = to_float(rules.layer_gain(layer, [LINE], {}, Context()))
        gains.append(math.hypot(*before) if layer.op == "concat" else own * sum(before))
    return gains[-1]


@attempt
def contraction(graph: Map, box: Box) -> Bound | None:
    """The stability 1 - L of x + g(x), where g has a Lipschitz constant L < 1."""
    branch = residual_branch(graph)
    gain = lipschitz(branch, box) if _likely_gain(branch, box) < 1 else None
    if gain is None or gain.value >= 1:
        return None
    return Bound(1 - gain.value, proof("contraction", bound=gain.value, proof=gain.proof))


@attempt
def one_neuron_block(graph: Map, box: Box) -> OneNeuron | None:
    units = [layer.size for layer in graph.layers if layer.op == "activation"]
    return read_one_neuron(graph, box, Context(steps=20_000_000)) if units == [1] else None


def _slopes(layer: Layer, box: Box) -> tuple[Interval, dict[str, object]] | None:
    evidence = slope_evidence(layer, box)
    return (read_interval(evidence["slopes"]), evidence) if evidence else None


@attempt
def _neuron(graph: Map, box: Box) -> Bound | None:
    block = one_neuron_block(graph, box)
    found = None if block is None else _slopes(block.layer, [block.arguments])
    if block is None or found is None:
        return None
    return Bound(
        _shortened(rules.one_neuron_stability(block.u, block.v, found[0]), -1), proof("stable-neuron", **found[1])
    )


@attempt
def _one_layer(graph: Map, box: Box) -> Bound | None:
    layer = graph.layers[0]
    if len(graph.layers) > 1 or layer.op in (*MATRIX, "add", "concat"):
        return None
    if layer.op != "activation":
        return Bound(_shortened(rules.one_layer_stability(layer, box, {}, Context()), -1), proof("stable-layer"))
    found = _slopes(layer, box)
    return found and Bound(_shortened(rules.least_slope(found[0]), -1), proof("stable-layer", **found[1]))


def _blocks(graph: Map, box: Box) -> Bound | None:
    block = blocks(graph)
    inner = block and stability(block, block_box(box, block.inputs))
    return (
        Bound(inner.value, proof("stable-blocks", width=block.inputs, proof=inner.proof)) if block and inner else None
    )


@attempt
def _window(graph: Map, box: Box) -> Bound | None:
    for counts in window_counts(graph):
        small, _ = window_map(graph, box, counts)
        if inner := is_linear(small) and singular_bound(small, -1):
            value = _shortened(inner.value / rules.root_above(math.prod(counts)), -1)
            return Bound(value, proof("stable-window", counts=counts, bound=inner.value, proof=inner.proof))
    return None


def _branch(graph: Map, box: Box) -> Bound | None:
    last = graph.layers[-1]
    if last.op != "concat" or not enclosures(graph, box):
        return None
    for value in sorted(last.sources):
        if value == 0:
            return Bound(ONE, proof("stable-branch", value=0))
        if inner := stability(graph.part(0, value), box):
            return Bound(inner.value, proof("stable-branch", value=value, proof=inner.proof))
    return None


def _stages(graph: Map, box: Box) -> Bound | None:
    stages: list[dict[str, Any]] = []
    for start, stop in pairwise(cuts(graph)):
        part = graph.part(start, stop)
        bound = stability(part, box)
        if bound is None:
            return None
        stages.append({"stop": stop, "domain": spell(box), "bound": bound.value, "proof": bound.proof})
        box = proper((enclosures(part, box) or [[LINE]])[-1]) if stop < len(graph.layers) else box
    total = math.prod((stage["bound"] for stage in stages), start=ONE)
    return Bound(_shortened(total, -1), proof("stable-composition", stages=stages))


def _linear(graph: Map, box: Box) -> Bound | None:
    return singular_bound(graph, -1)


def stability(graph: Map, box: Box) -> Bound | None:
    """A positive c with |f(x) - f(y)| ≥ c |x - y| on the box, so that the inverse is Lipschitz with 1/c."""
    if len(cuts(graph)) > 2:
        searches = [_linear, _stages, sector_bound]
    else:
        searches = [_one_layer, _blocks, _window, _linear, _branch, contraction, _neuron, sector_bound]
    bounds = (search(graph, box) for search in searches)
    return next((bound for bound in bounds if bound is not None and bound.value > 0), None)
