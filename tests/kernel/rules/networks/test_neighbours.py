"""Evidence that is accepted for one small graph, and rejected for a neighbour of which the verdict is false."""

import numpy as np
import pytest
from flint import fmpq
from support.formulas import LINE
from support.guards import lemma, not_refuted, on, refuses
from support.networks import conv, network, per_block, residual, scale, select, unit

from verify.certificates import certificate, proof, submit
from verify.kernel import Rejected
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose_at
from verify.kernel.intervals import Interval, read_box
from verify.kernel.layers.claims import ROUNDED_INJECTIVE
from verify.kernel.layers.ranges import images
from verify.kernel.rules.networks.recovery import Recovery
from verify.kernel.rules.networks.symmetric import radial_profile
from verify.maps.graph import ModelLayer, affine


def accepted(statement, verdict, rule, **evidence):
    try:
        return bool(submit(certificate(statement, verdict, proof(rule, **evidence))))
    except Rejected:
        return False


def injective(graph, domain=LINE):
    return INJECTIVE(graph.statement(), [domain])


def joined(*sources):
    return ModelLayer("concat", sources=sources)


@pytest.mark.parametrize(
    ("graph", "true"),
    [
        (network(1, scale(2)), True),
        (network(3, [[0, 0, 2], [3, -2, 7], [0, 5, 3]]), True),
        (network(3, [[0, 0, 2], [0, -2, 7], [0, 5, 3]]), False),
        (network(2, [[2, 3], [4, 6]]), False),
        (residual(3, [[0, 0, 0], [2, 0, 0], [3, -2, 0]], "tanh"), True),
        (residual(2, [[-2, 2], [0, 0]], "relu"), False),
        (residual(2, select(0, 1, 0), scale(0, 2)), True),
        (residual(2, select(0, 1, 0), scale(0.5, 2)), False),
        (network(2, ModelLayer("constant", {"bias": np.array([2, 3])}, ()), ModelLayer("add", sources=(0, 1))), True),
        (network(2, "tanh", joined(1, 0), select(2, 2, 3)), True),
        (network(2, "relu", joined(1, 0), select(2, 1, 2)), False),
    ],
)
def test_recovery_by_elementary_steps(graph, true):
    assert accepted(injective(graph), "proved", "recovery", lemmas=[]) == true


@pytest.mark.parametrize(("weights", "true"), [([2, 3], True), ([2, 0], False)])
def test_an_injective_activation_is_undone_one_coordinate_at_a_time(weights, true):
    graph = network(2, "exp", select(1, 0), ModelLayer("affine", affine([weights]).fields, (0,)), joined(2, 3))
    lemmas = [{"start": 0, "stop": 1, "domain": [LINE], "proof": lemma("injective", (2, "exp(x)"))}]
    assert accepted(injective(graph), "proved", "recovery", lemmas=lemmas) == true


@pytest.mark.parametrize(("name", "closed", "true"), [("exp", False, True), ("exp", True, False), ("relu", True, True)])
def test_a_continuous_recovery_passes_only_through_closed_ranges(name, closed, true):
    graph = network(1, name, ModelLayer("add", sources=(0, 1)), joined(1, 2)).exact
    assert Recovery(graph, images(graph, read_box([LINE]), Context()), Context(), closed).run({}) == true


def standardize(variance):
    return ModelLayer("standardize", {"weight": np.array([variance]), "epsilon": 3, "repeat": 1})


@pytest.mark.parametrize(
    ("layer", "domain", "true"),
    [
        (scale(-2, 3), LINE, True),
        (scale(-2, 0), LINE, False),
        (standardize(-2), LINE, True),
        (standardize(-3), LINE, False),
        (scale(0, op="prelu"), "[0,3]", True),
        (scale(0, op="prelu"), "[-3,0]", False),
        (scale(-2, op="prelu"), "[-3,0]", True),
        (scale(-2, op="prelu"), "[-3,2]", False),
    ],
)
def test_coordinate_slopes(layer, domain, true):
    assert accepted(injective(network(2, layer), domain), "proved", "coordinate-slopes") == true


def masked(repeat, *weights):
    return ModelLayer("scale", {**scale(*weights).fields, "repeat": repeat})


@pytest.mark.parametrize(
    ("last", "rank"),
    [
        (ModelLayer("softmax", {"width": 3}), 8),
        (masked(2, 3, 0, 5), 8),
        (masked(1, 0, 3, 0, 0), 3),
        (masked(5, 3, 0), 12),  # the weights do not cycle evenly, so no zero is counted
        (masked(8, 3, 0), 12),
    ],
)
def test_a_bottleneck_counts_the_dimensions_that_are_left(last, rank):
    for inputs in (rank, rank + 1):
        graph = network(inputs, "tanh", affine(np.ones((12, inputs))), last)
        assert accepted(injective(graph), "refuted", "bottleneck", layer=3) == (inputs > rank)


@pytest.mark.parametrize(("domain", "true"), [("[-4,6]", True), ("[-7/2,6]", False), ("[-4,11/2]", False)])
def test_the_boxes_of_an_orientation_lie_in_the_domain(domain, true):
    statement = injective(network(1, "(x)^2"), domain)
    assert accepted(statement, "refuted", "orientation", x=["-3"], y=["5"], radius="1", layer=1) == true


@pytest.mark.parametrize(("flat", "true"), [("min(x1^2, 2)", True), ("min(max(x1, -2), 2)", False)])
def test_a_crossing_leaves_out_only_outputs_that_are_one_constant(flat, true):
    statement = on(INJECTIVE, f"(x1^2, x2, {flat})")
    evidence = {"x": ["-5", "3"], "y": ["501/100", "3"], "radius": "1/4", "layer": 1}
    assert accepted(statement, "refuted", "crossing", free=[2, 3], **evidence) == true
    not_refuted("an integer", statement, "crossing", free=[2, 4], **evidence)


@pytest.mark.parametrize(("last", "true"), [("tanh", True), ("relu", False)])
def test_a_rounded_collision_is_judged_at_the_stated_layer(last, true):
    statement = ROUNDED_INJECTIVE(network(1, [[2]], last).statement(), [LINE], "float16")
    assert accepted(statement, "refuted", "rounded-collision", x=["5"], y=["7"], layer=2) == true


@pytest.mark.parametrize(("middle", "true"), [(5, True), (2, False)])
def test_a_band_of_three_axes(middle, true):
    # Along the second axis the matrix is [[middle, 2], [2, middle]].
    layer = conv(np.reshape([2, middle, 2], (1, 1, 1, 3, 1)), [1, 2, 2, 3])
    graph = network(12, ModelLayer("conv", {**layer.fields, "pads": [0, 1, 0] * 2}))
    assert accepted(injective(graph), "proved", "banded-rank", prime=1009, thickness=1, mixing=np.ones((1, 1))) == true


def test_the_profile_of_a_radial_map_about_its_centre():
    centre = np.array([2, -3])
    moved = ModelLayer("scale", {"weight": np.array([5, 5]), "bias": -5 * centre, "repeat": 1})
    factor = "(x)^2", per_block([[3, 3]]), "x + 7*(1)", select(4, 0, 0)
    graph = network(2, moved, *factor, ModelLayer("multiply", sources=(1, 5)))
    profile = radial_profile(graph.exact, [fmpq(2), fmpq(-3)], 2, Context())
    length = np.linalg.norm(graph.evaluate(centre + np.array([3, 4])))
    assert enclose_at(profile, fmpq(5)) == Interval.point(fmpq(round(length)))


def test_a_fourth_power_is_not_radial():
    square = unit("(x)^2")
    refuses("not radial", radial_profile, network(2, square, square).exact, [fmpq(0)] * 2, 2, Context())
