"""Taking out the switches that are constant on a domain, as the kernel will."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import ctx

from verify.checks.findings import total_work
from verify.checks.spaces.common import FORMULA_STEPS
from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.graph import Layer
from verify.kernel.spaces.sets import Space
from verify.kernel.switches.settling import settled
from verify.kernel.switches.sweep import Stopped
from verify.maps.graph import Graph, ModelLayer

MAX_BY_ALGEBRA = 8
MAX_WORK, MAX_WORK_ON_A_BOX = 2000, 100  # for algebra, which on a box seldom adds to intervals


class Settled(NamedTuple):
    graph: Graph
    by_algebra: list[int]


def settle(graph: Graph, domain: Space) -> Settled | None:
    """The graph without its switches, if each is constant. Algebra is tried on a step that intervals leave open."""
    by_algebra: list[int] = []
    while len(by_algebra) <= MAX_BY_ALGEBRA:
        try:
            with ctx.workprec(PRECISION):
                plain = settled(
                    graph.exact, domain, by_algebra, Context(steps=FORMULA_STEPS // 4 + 100 * total_work(graph.exact))
                )
        except Stopped as stopped:
            is_small = total_work(graph.exact) <= (MAX_WORK_ON_A_BOX if domain.kind == "box" else MAX_WORK)
            if not is_small or stopped.value in by_algebra or graph.layers[stopped.value - 1].op != "step":
                return None
            by_algebra.append(stopped.value)
        except Rejected:
            return None
        else:
            originals = {id(exact.fields): layer for exact, layer in zip(graph.exact.layers, graph.layers, strict=True)}
            layers = tuple(_model_layer(layer, originals.get(id(layer.fields))) for layer in plain.layers)
            return Settled(replace(graph, layers=layers, ends={}), by_algebra)
    return None


def _model_layer(layer: Layer, original: ModelLayer | None) -> ModelLayer:
    if original is not None:
        return replace(original, sources=layer.sources)
    if layer.op == "select":
        return ModelLayer("select", {"indices": np.array(layer["indices"])}, layer.sources, layer.label, "where")
    bias = np.array([Fraction(int(entry.p), int(entry.q)) for entry in layer["bias"].values], object)
    return ModelLayer("constant", {"bias": bias}, (), layer.label)
