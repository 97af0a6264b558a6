"""Short spellings for small layer graphs, and for the kernel's verdict on them."""

from fractions import Fraction

import numpy as np

from verify.certificates import submit
from verify.checks.injectivity import decide
from verify.maps.domain import read_domain
from verify.maps.formula import read_formula
from verify.maps.graph import Graph, ModelLayer, activation, affine


def unit(text):
    """An activation, from its formula or its name."""
    return activation(read_formula(text if "(" in text or text == "x" else f"{text}(x)").outputs[0])


def network(inputs, *layers):
    """Text is an activation, and a list of rows is a matrix."""
    spelled = (
        unit(item) if isinstance(item, str) else affine(item) if isinstance(item, list) else item for item in layers
    )
    return Graph.chain(inputs, spelled)


def residual(inputs, *layers):
    return network(inputs, *layers, ModelLayer("add", sources=(0, len(layers))))


def conv(weight, shape, stride=1, pad=0):
    weight, axes = np.asarray(weight), len(shape) - 1
    geometry = {"shape": shape, "strides": [stride] * axes, "pads": [pad] * 2 * axes, "dilations": [1] * axes}
    return ModelLayer("conv", {"weight": weight, "bias": np.zeros(len(weight)), **geometry})


def per_block(weight):
    return ModelLayer("block_affine", affine(weight).fields)


def scale(*weights, op="scale"):
    bias = {"bias": np.zeros(len(weights))} if op == "scale" else {}
    return ModelLayer(op, {"weight": np.array(weights), "repeat": 1, **bias})


def select(source, *indices):
    return ModelLayer("select", {"indices": list(indices)}, (source,))


def coupling(gate):
    """(x1, x2 · gate(x1))."""
    layers = [select(0, 0), select(0, 1), ModelLayer("activation", unit(gate).fields, (1,))]
    return network(2, *layers, ModelLayer("multiply", sources=(2, 3)), ModelLayer("concat", sources=(1, 4)))


def radial_flow(strength):
    """x + strength · x/(1 + |x|) in the plane."""
    factor = f"{strength}/(1 + sqrt(x))"
    return residual(2, "(x)^2", [[1, 1]], factor, select(3, 0, 0), ModelLayer("multiply", sources=(0, 4)))


def gaussian(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def proposed(graph, domain=None):
    return decide(graph, read_domain(domain, graph.inputs), 0)


def verdict(proposal):
    return submit(proposal.certificate).verdict if proposal.certificate else proposal.verdict


def witness(result):
    return np.array([[Fraction(entry) for entry in result.fields["witness"][name]] for name in "xy"])
