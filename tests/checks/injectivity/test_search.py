from fractions import Fraction

import numpy as np
import pytest
from support.networks import (
    conv,
    gaussian,
    network,
    per_block,
    proposed,
    radial_flow,
    residual,
    scale,
    select,
    verdict,
    witness,
)

from benchmarks.generated_maps import judge
from verify.checks.float_collisions import float_collisions
from verify.checks.injectivity import flat_points, injectivity, prove_homeomorphism
from verify.maps.domain import read_domain
from verify.maps.graph import ModelLayer, affine, exp_affine

ULP = np.nextafter(1, 2)
POOL = ModelLayer("max_pool", {"kernel": [2], "shape": [1, 3], "strides": [1], "pads": [1, 0], "dilations": [1]})
NORM = ModelLayer("layer_norm", {"width": 3, "epsilon": 1e-5})
STANDARDIZE = ModelLayer("standardize", {"weight": np.array([2.0]), "epsilon": 0, "repeat": 1})


def planar(product):
    return residual(1, [[0.5]], "tanh", [[2 * product]])


INJECTIVE = {
    "one ulp from singular": (network(2, [[1, 1], [1, ULP]], "tanh"), None),
    "rank loss after widening": (network(1, [[1], [1]], "leaky_relu", [[1, 1], [1, 1]]), None),
    "relu on a box": (network(2, affine(np.eye(2), [1, 1]), "relu", [[1, 2], [3, 4]]), "[-1,1]"),
    "relu cells on a box": (network(1, affine([[1], [-1], [1]], [0, 0.5, -9]), "relu"), "[-1,1]"),
    "a wide relu layer": (network(4, affine(gaussian(40, 4), gaussian(40, seed=1)), "relu"), None),
    "mirrored rows": (network(40, affine(np.vstack([gaussian(40, 40), -2 * gaussian(40, 40)])), "relu"), None),
    "repeated rows": (
        network(2, np.repeat([[3, 0], [1, 3], [-3, 2], [-3, -2], [1, -3], [0, 0]], 2, 0).tolist(), "relu"),
        None,
    ),
    "relu after softplus": (network(3, "softplus", "relu"), None),
    "a planar flow at its limit": (planar(-1), None),
    "a large one-neuron block": (residual(100, affine(np.ones((1, 100))), "relu", affine(np.ones((100, 1)))), None),
    "a contraction": (residual(20, affine(gaussian(30, 20) / 11), "relu", affine(gaussian(20, 30) / 11)), None),
    "a block that is no contraction": (residual(8, affine(gaussian(30, 8)), "relu", affine(gaussian(30, 8).T)), None),
    "widening and narrowing": (
        network(2, affine(gaussian(20, 2)), "leaky_relu(x, 0.5)", affine(gaussian(12, 20))),
        None,
    ),
    "tanh on a box": (network(2, affine(gaussian(20, 2) / 4), "tanh", affine(gaussian(8, 20))), "[-1,1]"),
    "a radial flow": (radial_flow(3), None),
    "a square convolution": (network(3072, conv(gaussian(3, 3, 3, 3), [3, 32, 32], pad=1)), None),
    "a barely wider one": (network(3072, conv(gaussian(13, 3, 3, 3), [3, 32, 32], 2, 1)), None),
    "overlapping windows": (network(3 * 32 * 32, conv(gaussian(16, 3, 3, 3), [3, 32, 32], pad=1)), None),
    "a full convolution": (network(30, conv([[[1, 2, 3]]], [1, 30], pad=2)), None),
    "a wide convolution and relu": (network(200, conv(gaussian(24, 2, 1, 1), [2, 10, 10]), "relu"), None),
    "tokens": (network(20, per_block(gaussian(24, 2)), "relu"), None),
    "layer norm after widening": (network(2, affine(gaussian(3, 2)), NORM), None),
    "an injective branch": (
        network(2, "tanh", ModelLayer("activation", {"expression": "0"}, (0,)), ModelLayer("concat", sources=(1, 2))),
        None,
    ),
}
COLLIDING = {
    "a repeated column": (network(2, affine(gaussian(20, 1) * np.ones(2)), "relu"), None),
    "a constant after widening": (network(1, [[1], [1]], "leaky_relu", [[1, -1], [1, -1]]), None),
    "a singular second layer": (
        network(2, affine([[1, 1], [1, -1]], [1, 1]), "prelu", [[1, 1], [1, 1]], "prelu"),
        None,
    ),
    "a narrow dead corner": (network(2, affine(np.eye(2), [0.999, 1]), "relu"), "[-1,1]"),
    "a far dead region": (network(2, affine(np.eye(2), [1e6, 1e6]), "relu"), None),
    "a small box": (network(3, affine(gaussian(2, 3))), "[5,5.000001]"),
    "a large relu layer": (network(64, affine(gaussian(256, 64), gaussian(256, seed=1)), "relu"), "[-1,1]"),
    "a deep relu": (network(3, affine(gaussian(5, 3)), "leaky_relu", affine(gaussian(6, 5, seed=2)), "relu"), None),
    "a flat block": (residual(2, [[1, 1]], "relu", [[-2], [1]]), None),
    "a folded block": (residual(2, [[1, 1]], "relu", [[-5], [1]]), None),
    "absolute values": (network(2, [[1, 0], [0, 1], [1, 1]], "abs"), None),
    "squares": (network(6, "(x)^2", "tanh"), None),
    "a zero column after tanh": (network(2, affine(gaussian(2, 2)), "tanh", [[1, 0], [2, 0]]), None),
    "a sliver of the box": (network(2, affine([[1, 1], [1, -1]], [np.nextafter(1, 0), 1]), "relu"), "[-0.5,0.5]"),
    "a hidden mixture of channels": (
        network(4000, conv(gaussian(2, 1, 3).repeat(2, 1), [2, 2000], pad=1)),
        "[0,1]",
    ),
    "normalised to length one": (
        network(
            2,
            affine(gaussian(2, 2)),
            "(x)^2",
            [[1, 1]],
            "1/max(sqrt(x), 0.001)",
            select(4, 0, 0),
            ModelLayer("multiply", sources=(1, 5)),
        ),
        None,
    ),
    "a zero scale": (network(2, scale(1, 0), "tanh"), None),
    "batch norm before relu": (network(3, affine(gaussian(4, 3)), STANDARDIZE, "relu"), None),
    "pooling": (network(3, POOL), None),
    "layer norm": (network(3, affine(gaussian(3, 3)), NORM), None),
    "softmax": (network(3, ModelLayer("softmax", {"width": 3})), "[0,1]"),
    "an encoder of images": (
        network(64, conv(gaussian(4, 1, 3, 3), [1, 8, 8], 2, 1), "relu", affine(gaussian(8, 64))),
        "[0,1]",
    ),
    "relu after exp(A)": (network(2, exp_affine(gaussian(2, 2)), "relu"), None),
}
FOLDING = {
    "a planar flow": planar(-2.490925),
    "a planar flow just past its limit": planar(-1 - 2**-20),
    "a dip that no grid meets": network(1, "x - 2*tanh(10^9*x - 7*10^8)/10^9", "exp"),
    "gelu": network(12, affine(gaussian(12, 12)), "gelu"),
    "a bottleneck after tanh": network(3, "tanh", affine(gaussian(2, 3)), affine(gaussian(3, 2))),
}


@pytest.mark.parametrize("name", INJECTIVE)
def test_injective_graphs_are_proved(name):
    assert verdict(proposed(*INJECTIVE[name])) == "proved"


@pytest.mark.parametrize("name", COLLIDING)
def test_colliding_graphs_get_an_exact_pair(name):
    graph, domain = COLLIDING[name]
    proposal = proposed(graph, domain)
    assert verdict(proposal) == "refuted"
    pair = witness(proposal)
    assert (pair[0] != pair[1]).any()
    assert np.allclose(*graph.evaluate(pair), atol=1e-9)


@pytest.mark.parametrize("name", FOLDING)
def test_collisions_without_a_rational_pair_are_shown_to_exist(name):
    proposal = proposed(FOLDING[name])
    assert verdict(proposal) == "refuted"
    assert "witness" not in proposal.fields


def test_a_large_convolution_with_relu_is_refuted_without_a_dense_matrix(monkeypatch):
    monkeypatch.setattr(flat_points, "JACOBIAN_ENTRIES", 0)
    graph = network(72, conv(gaussian(8, 2, 3, 3), [2, 6, 6], pad=1), scale(1, 2), "relu")
    assert verdict(proposed(graph)) == "refuted"


@pytest.mark.exhaustive
def test_generated_maps_agree_with_the_brute_force():
    outcomes = [judge(seed) for seed in range(140, 165)]
    assert all(opinion != "false" for _, opinion in outcomes)
    assert sum(opinion == "confirmed" for _, opinion in outcomes) >= 18
    assert sum(found == "undecided" for found, _ in outcomes) <= 2


def test_each_layer_is_judged_and_a_wide_relu_with_its_matrix():
    graph = network(2, [[3, 0], [1, 3], [-3, 2], [-3, -2], [1, -3]], "relu", "tanh", affine(np.ones((1, 5))))
    whole, *layers = injectivity(graph, read_domain(None, 2), 0)
    assert [verdict(item) for item in (whole, *layers)] == ["refuted", "proved", "proved", "proved", "refuted"]
    assert [item.fields["layer"]["size"] for item in layers] == [5, 5, 5, 1]


def test_the_stability_bound_is_nearly_attained():
    *_, stable = injectivity(network(2, [[4, 0], [0, 8]], "leaky_relu(x, 0.25)", scale(3, 5)), read_domain(None, 2), 0)
    assert verdict(stable) == "proved"
    assert 2.99 < Fraction(stable.fields["bound"]) <= 3


def test_tanh_has_no_stability_bound_on_the_whole_line():
    assert [item.id for item in injectivity(network(1, "tanh"), read_domain(None, 1), 0)] == ["injective", "layers/1"]


def test_a_map_that_is_not_onto_is_not_called_a_homeomorphism():
    assert prove_homeomorphism(network(2, exp_affine(gaussian(2, 2)), "tanh")) is None


def test_the_same_seed_gives_the_same_pair():
    graph, domain = COLLIDING["a deep relu"]
    assert proposed(graph, domain).fields == proposed(graph, domain).fields


@pytest.mark.parametrize(("dtype", "pair"), [("float32", [10, 12]), ("float64", [20, 24]), ("bfloat16", [5, 6])])
def test_tanh_collides_in_floats(dtype, pair):
    proposal = float_collisions(network(1, "tanh"), ["(-inf,inf)"], dtype, 0)
    assert verdict(proposal) == "refuted"
    assert witness(proposal).ravel().tolist() == pair


def test_a_bias_absorbs_small_floats_inside_the_domain():
    pair = witness(float_collisions(network(1, affine([[1]], [1])), ["[0,1]"], "float16", 0)).astype(np.float16)
    assert 0 <= pair.min() < pair.max() <= 1
    assert np.equal(*(pair + np.float16(1)))


def test_the_identity_has_no_float_collision():
    assert verdict(float_collisions(network(2, [[1, 0], [0, 1]]), ["(-inf,inf)"], "float32", 0)) == "undecided"
