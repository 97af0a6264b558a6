"""Taking out the switches that are constant on a domain, as the kernel will."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import ctx

from verify.checks.spaces.common import FORMULA_STEPS
from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.graph import Layer
from verify.kernel.spaces.sets import Space
from verify.kernel.switches.settling import settled
from verify.kernel.switches.sweep import Stopped
from verify.maps.graph import Graph, ModelLayer

MAX_BY_ALGEBRA = 8


class Settled(NamedTuple):
    graph: Graph
    by_algebra: list[int]


def settle(graph: Graph, domain: Space) -> Settled | None:
    """The graph without its switches, if each is constant. Algebra is tried on a step that intervals leave open."""
    by_algebra: list[int] = []
    while len(by_algebra) <= MAX_BY_ALGEBRA:
        try:
            with ctx.workprec(PRECISION):
                plain = settled(graph.exact, domain, by_algebra, Context(steps=2 * FORMULA_STEPS))
        except Stopped as stopped:
            if stopped.value in by_algebra or graph.layers[stopped.value - 1].op != "step":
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
