"""Each network family once more, as a term in the oracle's operations."""

import math
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from verify import reference as nets
from verify.checks.geometry.agreement import constant
from verify.kernel.rules.geometry.terms import Term
from verify.reference.arrays import Array


def _chain(parts: Any, x: Term) -> Term:
    return reduce(lambda value, part: value if part is None else term(part, value), parts, x)


def _activated(layers: Any, activation: nets.Activation) -> list[object]:
    return [part for layer in layers for part in (layer, activation)]


def _activation(activation: nets.Activation, x: Term) -> Term:
    match activation.parameters:
        case (slope,):
            return ["layer.prelu", constant(slope), x]
        case (alpha, beta):
            return ["scale", constant(beta), ["layer.prelu", ["constant", Fraction(alpha) / Fraction(beta)], x]]
    return x if activation.name == "identity" else [f"layer.{activation.name}", x]


def _symmetric_basis(size: int) -> Array:
    """An orthonormal basis of the symmetric matrices, one flattened matrix in each row."""
    units = np.eye(size)
    pairs = [(np.outer(units[i], units[j]), i == j) for i in range(size) for j in range(i, size)]
    return np.array([(unit if diagonal else (unit + unit.T) * math.sqrt(0.5)).ravel() for unit, diagonal in pairs])


def _linear(weight: Array, x: Term) -> Term:
    return term(nets.Affine(weight, np.zeros(len(weight))), x)


def term(network: object, x: Term) -> Term:
    """The term for `network(x)` on one sample."""
    match network:
        case nets.Activation():
            return _activation(network, x)
        case nets.Affine(weight, bias):
            return ["layer.dense", constant(weight), constant(bias), x]
        case nets.FeedForward(hidden, output, activation):
            return _chain([*_activated(hidden, activation), output], x)
        case nets.RandomFeatures(layers, activation):
            return _chain(_activated(layers, activation), x)
        case nets.ConvNet(filters, biases, output):
            for taps, bias in zip(filters, biases, strict=True):
                x = ["layer.relu", ["layer.conv1d", constant(taps), constant(-bias), x]]
            return term(output, x)
        case nets.ResidualBlock(u, b, v):
            return ["layer.residual", constant(u), constant(b), constant(v), x]
        case nets.ResNet(blocks, output):
            return _chain([*blocks, output], x)
        case nets.ExpLayers(generators, biases, activation):
            for generator, bias in zip(generators, biases, strict=True):
                x = term(activation, ["layer.exp_dense", constant(generator), constant(bias), x])
            return x
        case nets.Skip(features):
            return ["concat", x, term(features, x)]
        case nets.Model(feature, core, readout):
            return _chain([feature, core, readout], x)
        case nets.SoftClassifier(core):
            return ["layer.sigmoid", term(core, x)]
        case nets.HardClassifier(soft, threshold):
            return ["step", ["layer.conv1d", constant([1]), constant(-threshold), term(soft, x)]]
        case nets.HyperbolicNetwork(core, c):
            return ["poincare.exp0", term(core, ["poincare.log0", x, constant(c)]), constant(c)]
        case nets.MobiusNetwork(layers, activation, c):
            for index, layer in enumerate(layers):
                x = term(nets.HyperbolicNetwork(activation, c), x) if index else x
                x = ["poincare.linear", constant(layer.weight), constant(layer.bias), x, constant(c)]
            return x
        case nets.SPDNetwork(core, source, target):
            coordinates = _linear(_symmetric_basis(len(source)), ["concat", ["spd.log", constant(source), x]])
            tangent = ["square", _linear(_symmetric_basis(len(target)).T, term(core, coordinates))]
            return ["spd.exp", constant(target), tangent]
        case nets.BiMapNetwork(weights, floor):
            for weight in weights:
                x = ["spd.reeig", ["spd.bimap", constant(weight), x], constant(floor)]
            return ["spd.logeig", x]
    raise TypeError(f"no term for a {type(network).__name__}")
