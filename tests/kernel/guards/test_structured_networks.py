"""Forgeries about bands, symmetric graphs, sector forms, projections and planes, each aimed at one guard."""

import numpy as np
import pytest
from flint import arb, arb_mat, fmpq, fmpq_mat
from support.guards import MISSING, NO_PROOF, UNEVEN, not_proved, refuses
from support.networks import conv, network, per_block, radial_flow, residual, scale, select, unit

from verify.certificates import certificate, proof, submit
from verify.checks.injectivity.activations import slope_evidence
from verify.checks.injectivity.convolutions import banded_rank
from verify.checks.injectivity.sectors import sector_bound
from verify.kernel.claims import INJECTIVE, SECTION
from verify.kernel.core import Context
from verify.kernel.intervals import LINE, Interval
from verify.kernel.layers.claims import STABLE
from verify.kernel.layers.linear import matrix_of, unfold
from verify.kernel.rules.networks import projection
from verify.kernel.rules.networks.symmetric import radial_profile
from verify.maps.graph import ModelLayer, affine
from verify.maps.tangents import linearise


def on(claim, graph, *fields):
    return claim(graph.statement(), [str(LINE)], *fields)


def sliding(weight, shape, pads, strides=None, dilations=None):
    axes = len(shape) - 1
    geometry = {"pads": pads, "strides": strides or [1] * axes, "dilations": dilations or [1] * axes}
    return network(int(np.prod(shape)), ModelLayer("conv", {**conv(weight, shape).fields, **geometry}))


ROW = sliding([[[1, 3, 1]]], [1, 4], [1, 1])


@pytest.mark.parametrize(
    ("reason", "graph", "changes"),
    [
        ("not prime", ROW, {"prime": 1001}),
        ("do not fit", ROW, {"thickness": 3}),
        ("do not fit", sliding([[[1, 0]], [[0, 1]]], [1, 4], [0, 0], [2]), {}),
        ("too large", sliding([[[1]]], [1, 4096], [0, 0]), {"thickness": 4096}),
        ("lacks outputs", sliding([[[3, 1]]], [1, 4], [0, 0]), {}),
        ("reaches beyond", sliding([[[1, 1, 3]]], [1, 4], [2, 0]), {}),
        ("reaches beyond", sliding([[[3, 1, 1]]], [1, 4], [0, 2]), {}),
        ("square", ROW, {"mixing": np.ones((2, 1))}),
        ("square", ROW, {"mixing": np.ones((1, 2))}),
        ("a pivot", sliding([[[1, 0, 0]]], [1, 4], [1, 1]), {}),
        ("last pivot", sliding([[[1, 1, 1]]], [1, 2], [1, 1]), {}),
        ("last pivot", sliding([[[1, 3, 1]], [[1, 1, 1]]], [2, 2], [1, 1]), {}),
        ("expected one layer", network(4, ROW.layers[0], "relu"), {}),
        ("steps", sliding([[[[1]]]], [1, 64, 2048], [0] * 4), {}),
    ],
)
def test_a_band_is_eliminated_only_if_it_is_one(reason, graph, changes):
    evidence = {"prime": 1009, "thickness": 1, "mixing": np.ones((1, 1))} | changes
    not_proved(reason, on(INJECTIVE, graph), "banded-rank", **evidence)


def test_elimination_along_the_band_never_overstates_the_rank():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(150):
        groups, depth, stride, dilation = rng.integers(1, 3, 4).tolist()
        kernel, lengths = rng.integers(1, 4, 2), [stride * int(rng.integers(1, 5)), int(rng.integers(1, 4))]
        totals = [dilation * (kernel[0] - 1), kernel[1] - 1]
        before = [int(rng.integers(total + 1)) for total in totals]
        pads = [*before, *(int(total - pad) for total, pad in zip(totals, before, strict=True))]
        weight = rng.integers(-1, 2, (groups * depth * stride, depth, *kernel))
        graph = sliding(weight, [groups * depth, *lengths], pads, [stride, 1], [dilation, 1]).exact
        full = fmpq_mat(matrix_of(graph, Context()).matrix()).rank() == graph.inputs
        outcomes.append((bool(banded_rank(graph)), full))
    assert (True, False) not in outcomes
    assert outcomes.count((True, True)) > 3 * outcomes.count((False, True))


@pytest.mark.parametrize(
    ("reason", "graph"),
    [
        ("not alike", network(2, scale(1, 0))),
        ("not alike", network(2, select(0, 0, 0))),
        (MISSING, network(2, "relu")),
    ],
)
def test_every_coordinate_must_be_treated_alike(reason, graph):
    not_proved(reason, on(INJECTIVE, graph), "every-coordinate", proof=NO_PROOF)


def reading(source, text):
    return ModelLayer("activation", unit(text).fields, (source,))


def shift(*biases):
    return ModelLayer("scale", {"weight": np.ones(len(biases)), "bias": np.array(biases), "repeat": 1})


def times(*sources):
    return ModelLayer("multiply", sources=sources)


NORM = "(x)^2", per_block([[1, 1]])


@pytest.mark.parametrize(
    ("reason", "graph"),
    [
        ("sizes", network(2, *NORM)),
        ("sizes", network(3, scale(2))),
        ("sizes", network(2, select(0, 0))),
        ("a product mixes", network(2, select(0, 0, 0), times(0, 1))),
        ("only be squared", network(2, "relu")),
        ("only be squared", network(2, shift(1), "(x)^2")),
        ("a sum mixes", residual(2, select(0, 1, 0))),
        ("a sum mixes", residual(2, "(x)^2")),
        ("a product mixes", network(2, times(0, 0))),
        ("a product mixes", network(4, *NORM, select(2, 1, 1, 0, 0), times(0, 3))),
        ("not centred", network(2, *NORM, select(2, 0, 0), ModelLayer("scale", shift(1).fields, (0,)), times(3, 4))),
        ("not a sum over", network(2, "(x)^2", [[1, 2]], select(2, 0, 0))),
        ("not a sum over", network(2, "(x)^2", [[1, 1], [1, 1]])),
        ("not the squares", network(2, [[1, 1]], select(1, 0, 0))),
        ("not the squares", network(2, scale(1, 2), *NORM, select(3, 0, 0))),
        ("not the squares", network(2, "(x)^2", select(1, 0, 0), [[1, 1]], select(3, 0, 0))),
        ("not part of", network(2, scale(0, op="prelu"))),
        ("not radial", network(2, scale(1, 0))),
        ("not radial", network(2, select(0, 0, 0))),
        ("not radial", network(2, "(x)^2")),
        ("steps", network(2, *(ModelLayer("add", sources=(k, k)) for k in range(40)))),
    ],
)
def test_only_a_radial_map_has_a_profile(reason, graph):
    refuses(reason, radial_profile, graph.exact, [fmpq(0)] * graph.inputs, 2, Context())


@pytest.mark.parametrize(
    ("reason", "graph", "centre"),
    [
        (MISSING, radial_flow(1), [0, 0]),
        ("sizes", radial_flow(1), [0]),
        ("sizes", network(2, select(0, 0)), [0]),
        ("divi", network(2, reading(0, "1/(x)"), ModelLayer("concat", sources=(0, 1)), select(2, 0, 1)), [0, 0]),
    ],
)
def test_a_radial_map_must_be_continuous_and_its_profile_monotone(reason, graph, centre):
    not_proved(reason, on(INJECTIVE, graph), "radial-blocks", centre=np.array(centre), width=2, proof=NO_PROOF)


def sector(weight, name="relu", **changes):
    """x + weight·σ(x), with evidence that is right for a weight of zero and a bound of 1/2."""
    graph = residual(1, name, [[weight]])
    slopes = [slope_evidence(graph.exact.layers[0], [LINE])]
    return graph, {"slopes": slopes, "multipliers": np.array([1.0]), "basis": np.array([[2, 0], [1, 1]])} | changes


def test_the_evidence_that_the_forged_forms_start_from_is_accepted():
    graph, evidence = sector(0)
    assert submit(certificate(on(STABLE, graph, "1/2"), "proved", proof("sector-form", **evidence))).verdict == "proved"


@pytest.mark.parametrize(
    ("reason", "bound", "forged"),
    [
        ("dominant", "1001/1000", sector(0)),
        ("dominant", "0", sector(-1, multipliers=np.array([0.0]), basis=np.eye(2))),
        ("dominant", "1/2", sector(0, basis=np.zeros((2, 2)))),
        ("negative", "1/2", sector(0, multipliers=np.array([-1.0]))),
        ("wrong shape", "1/2", sector(0, basis=np.array([[2], [1]]))),
        (UNEVEN, "1/2", sector(0, multipliers=np.ones(2))),
        (UNEVEN, "1/2", sector(0, slopes=[])),
        ("unbounded", "1/2", sector(0, "exp")),
    ],
)
def test_a_sector_form_must_be_definite(reason, bound, forged):
    not_proved(reason, on(STABLE, forged[0], bound), "sector-form", **forged[1])


@pytest.mark.parametrize("name", ["relu", "tanh", "gelu"])
def test_a_sector_bound_is_below_every_sampled_quotient(name):
    rng = np.random.default_rng(0)
    graph = residual(3, affine(rng.normal(size=(8, 3)) / 2), name, affine(rng.normal(size=(3, 8)) / 5))
    bound = sector_bound(graph.exact, [Interval(fmpq(-1), fmpq(2))])
    x, y = rng.uniform(-1, 2, (2, 2000, 3))
    quotients = np.linalg.norm(graph.evaluate(x) - graph.evaluate(y), axis=1) / np.linalg.norm(x - y, axis=1)
    assert quotients.min() / 2 < float(bound.value) < quotients.min()


FOLDED_FAR_OUT = residual(1, affine([[1]], [-50]), "relu", [[-2]])


@pytest.mark.parametrize(
    ("reason", "graph", "changes"),
    [
        ("may not be positive", network(1, "relu"), {}),
        ("may not be positive", network(1, "leaky_relu"), {"projection": -np.ones((1, 1))}),
        ("may not be positive", FOLDED_FAR_OUT, {}),
        ("may not be positive", network(2, [[1, 1], [1, 1]]), {"projection": np.eye(2), "cuts": [-1] * 5}),
        ("left over", residual(1, affine([[-1]], [-50]), "relu", [[2]]), {"cuts": [-1]}),
        ("left over", network(1, "leaky_relu"), {"cuts": [1, -1, -1, -1]}),
        ("wrong shape", network(2, [[1, 0]]), {}),
        ("two half-lines", network(1, "x + relu(x - 1)"), {}),
        ("two half-lines", network(1, "leaky_relu(x) + 1"), {}),
        ("steps", network(1, "leaky_relu"), {"cuts": [0] * 30_000}),
    ],
)
def test_a_projection_must_be_monotone_on_every_cell(reason, graph, changes):
    evidence = {"projection": np.ones((1, 1)), "cuts": [-1] * 3} | changes
    not_proved(reason, on(INJECTIVE, graph), "monotone-projection", **evidence)


def test_a_box_is_one_cell():
    by = proof("monotone-projection", projection=np.ones((1, 1)), cuts=[-1])
    assert submit(certificate(INJECTIVE(FOLDED_FAR_OUT.statement(), ["[0,49]"]), "proved", by)).verdict == "proved"
    not_proved("positive", INJECTIVE(FOLDED_FAR_OUT.statement(), ["[0,51]"]), by["rule"], **by["evidence"])


def test_a_cell_encloses_the_jacobian_at_each_of_its_points():
    rng = np.random.default_rng(0)
    layers = [affine(rng.normal(size=shape), rng.normal(size=shape[0])) for shape in ((4, 2), (4, 4), (2, 4))]
    graph = residual(2, layers[0], "relu", layers[1], scale(-0.5, 2, op="prelu"), layers[2]).exact
    form = unfold(graph, Context())
    found = projection.levels(graph, form, Context())
    balls = [(arb_mat(level.arguments), [(arb(a), arb(b)) for a, b in level.slopes]) for level in found]
    for cell in projection.roots([LINE], 2) * 8:
        for axis in rng.integers(3, size=rng.integers(12)):
            cell = projection.halves(cell, axis)[rng.integers(2)]
        enclosure = projection._jacobian(cell, balls, arb_mat(form.outputs)).tolist()
        for t, *x in rng.uniform(-1, 1, (10, 3)) * [float(r) for _, r in cell] + [float(c) for c, _ in cell]:
            for row, slopes in zip(enclosure, linearise(graph, np.array(x) / t)[1], strict=True):
                assert all(ball.overlaps(arb(slope, 1e-9)) for ball, slope in zip(row[1:], slopes, strict=True))


@pytest.mark.parametrize(
    ("reason", "graph", "domain", "rows"),
    [
        (MISSING, network(2, [[1, 1]]), "(-inf,inf)", 2),
        ("leave the domain", network(2, [[1, 1]]), "[0,inf)", 2),
        ("among the inputs", network(2, [[1, 1]]), "(-inf,inf)", 3),
        ("divi", network(2, "1/(x)", [[1, 1]]), "(-inf,inf)", 2),
    ],
)
def test_a_plane_must_lie_where_the_map_is_continuous(reason, graph, domain, rows):
    evidence = {"weight": np.ones((rows, 1)), "bias": np.zeros(rows), "proof": NO_PROOF}
    not_proved(reason, SECTION(graph.statement(), [domain]), "onto-plane", **evidence)
