"""Verdicts on generated models, against what their trainable weights are seen to do when they are drawn again."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import verify
from verify.maps.graph import Graph, ModelLayer, activation

POINTS = np.array([[0, 0], [1, 0], [0, 1], [2, 0], [-1, 0]], float)
DRAWS = 60
BOTH, WEIGHT = frozenset(["weight", "bias"]), frozenset(["weight"])


def matrix(draw, rows, columns, source):
    free = draw(st.sampled_from([BOTH, BOTH, BOTH, WEIGHT, WEIGHT, frozenset()]))
    fields = {"weight": np.ones((rows, columns)), "bias": np.zeros(rows)}
    return ModelLayer("affine", fields, [source], trained=bool(free), free=free)


@st.composite
def models(draw):
    """Hidden layers of which some are fixed, masked, normalised, gated or skipped, or have no bias."""
    layers, size = [], 2
    for _ in range(draw(st.integers(1, 2))):
        start, width = len(layers), draw(st.sampled_from([1, 3, 6, 6]))
        trait = draw(st.sampled_from(["plain", "mask", "norm", "gate", "skip"]))
        layers.append(matrix(draw, width, size, start))
        if trait == "mask":
            layers.append(ModelLayer("scale", {"weight": np.eye(width)[0], "bias": np.zeros(width), "repeat": 1}))
        if trait == "norm":
            layers.append(ModelLayer("layer_norm", {"width": width, "epsilon": 0.5}))
        layers.append(activation((draw(st.sampled_from(["relu", "tanh", "silu"])), "x1")))
        if trait in ("gate", "skip"):
            join = ModelLayer("multiply" if trait == "gate" else "add", sources=[len(layers), len(layers) + 1])
            layers += [matrix(draw, width, size, start), join]
        size = width
    return Graph.chain(2, [*layers, matrix(draw, draw(st.integers(1, 2)), size, len(layers))])


def drawn_again(model, generator):
    def redrawn(layer):
        weights = {name: generator.normal(size=layer[name].shape) for name in sorted(layer.free)}
        return replace(layer, fields={**layer.fields, **weights}, cache={})

    return Graph.chain(2, map(redrawn, model.layers))


@pytest.mark.exhaustive
@settings(max_examples=40)
@given(models())
def test_a_verdict_agrees_with_what_the_weights_reach(model):
    result, generator = verify.check(model, "universal")[0], np.random.default_rng(0)
    values = np.array([drawn_again(model, generator).evaluate(POINTS) for _ in range(DRAWS)])
    assert result.verdict != "error"
    if result.verdict == "proved":  # no linear relation may hold among the outputs at these points
        assert np.linalg.matrix_rank(values.reshape(DRAWS, -1), 1e-8) == values[0].size
    if "takes 0 to 0" in result.reason and result.verdict == "refuted":
        assert np.ptp(values[:, 0], axis=0).max() == 0
    if "witness" in result.fields:
        pair = np.array([[float(Fraction(x)) for x in point] for point in result["witness"].values()])
        np.testing.assert_allclose(*drawn_again(model, generator).evaluate(pair), atol=1e-9)
