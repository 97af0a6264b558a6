import math

import numpy as np
import pytest

from verify.checks.approximation import families, residual
from verify.checks.approximation.box import Box
from verify.checks.approximation.networks import RELU, Shallow
from verify.reference.feedforward import Affine
from verify.statements.approximation import network


def gaussian(inputs, units, outputs=1):
    rng = np.random.default_rng(0)
    layers = (
        Affine(rng.standard_normal(shape), rng.standard_normal(shape[0]))
        for shape in ((units, inputs), (outputs, units))
    )
    return Shallow(RELU, *layers)


def gap(built, core, box):
    points = box.fill(200, np.random.default_rng(1))
    return np.abs(built.network(points) - core(points))


@pytest.mark.parametrize("sparsity", [2, 3, 4])
@pytest.mark.parametrize(("taps", "error"), [(16, 1e-12), (64, 1e-10), (256, 1e-8)])
def test_factoring_in_leja_order_keeps_float64_accurate(taps, error, sparsity):
    core, box = gaussian(4, taps // 4), Box(("[-1,1]",) * 4)
    built = families.convolutional(core, box, sparsity)
    assert len(built.network.filters) <= math.ceil((taps - 1) / (sparsity - 1))
    assert {len(each) for each in built.network.filters} == {sparsity + 1}
    assert gap(built, core, box).max() < min(error, built.rounding)


@pytest.mark.parametrize("weight", [[[1, 0]], [[0, 1]], [[0, 1], [0, 0], [0, -1]], [[1, 1]] * 3])
def test_filters_with_zeros_and_repeated_units(weight):
    units, box = len(weight), Box(("[2,3]", "[-1,1]"))
    core = Shallow(RELU, Affine(np.array(weight, float), np.full(units, 0.5)), Affine(np.ones((1, units)), [1.0]))
    assert gap(families.convolutional(core, box), core, box).max() < 1e-12


@pytest.mark.parametrize(("outputs", "width"), [(1, 6), (3, 6), (5, 8)])
def test_a_narrow_network_equals_the_shallow_one(outputs, width):
    core, box = gaussian(2, 10, outputs), Box(("[-5,1]", "[100,101]"))
    built = families.narrow(core, box)
    assert {layer.outputs for layer in built.network.layers[:-1]} == {width}
    assert gap(built, core, box).max() < built.rounding < 1e-9


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_a_resnet_needs_no_more_state_than_its_input(inputs):
    core, box, tolerance = gaussian(inputs, 6), Box(("[-1/3,1]",) * inputs), 0.1
    built = residual.residual(core, box, tolerance)
    assert built.network.padding == 0
    assert gap(built, core, box).mean() * box.volume < 0.3 * tolerance


def test_a_resnet_is_padded_where_float64_leaves_no_room():
    core, box = gaussian(1, 6), Box(("[-1,1]",))
    built = residual.residual(core, box, 1e-10)
    assert built.network.padding == 1
    assert network(built.network.statement()).endswith("blocks in R^2")
    assert gap(built, core, box).max() < built.rounding
