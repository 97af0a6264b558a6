"""Rules about slopes and norms accept a constant that is just right, and reject one that is just wrong."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from scipy.linalg import expm
from support.formulas import LINE, expression
from support.guards import MISSING, NO_PROOF, not_proved
from support.networks import conv, network, residual, scale, select, unit

from verify.certificates import certificate, proof, submit
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context
from verify.kernel.intervals import read_box
from verify.kernel.layers.claims import LIPSCHITZ, SLOPES, STABLE
from verify.kernel.rules.floating.cholesky import margin
from verify.kernel.rules.networks.sectors import unit_slopes
from verify.maps.graph import ModelLayer, affine, exp_affine

GENERATOR = np.array([[0.5, -1.25], [0.25, 1.5]])
LARGEST, LEAST = np.linalg.svd(expm(GENERATOR), compute_uv=False)
STANDARDIZE = ModelLayer("standardize", {"weight": np.array([1, 22, 6]), "epsilon": Fraction(3), "repeat": 1})


def within(side):
    return {"interval": LINE, "slopes": side, "proof": proof("slopes-by-derivative", cuts=[])}


def proved(statement, rule, **evidence):
    assert submit(certificate(statement, "proved", proof(rule, **evidence))).verdict == "proved"


def is_tight(claim, graph, constant, rule, **evidence):
    slack = 1e-6 if claim is LIPSCHITZ else -1e-6
    proved(claim(graph.statement(), [LINE], constant * (1 + slack)), rule, **evidence)
    not_proved("stated bound|too large", claim(graph.statement(), [LINE], constant * (1 - slack)), rule, **evidence)


@pytest.mark.parametrize(
    ("layer", "least", "largest"),
    [
        (scale(3, -7, 2), 2, 7),
        (scale(-3, 7, 5), 3, 7),
        (scale(0.25, 3, 0.5, op="prelu"), 0.25, 3),
        (STANDARDIZE, 1 / 5, 1 / 2),
        (select(0, 2, 0, 2, 1, 2), 1, 3**0.5),
    ],
)
def test_a_diagonal_layer_has_its_extreme_slopes(layer, least, largest):
    is_tight(STABLE, network(3, layer), least, "stable-layer")
    is_tight(LIPSCHITZ, network(3, layer), largest, "layer-gains", layers=[None])


def test_a_selection_that_drops_a_coordinate_is_not_stable():
    not_proved("stated bound", STABLE(network(3, select(0, 2, 0, 2)).statement(), [LINE], "1/100"), "stable-layer")


def test_a_matrix_exponential_has_its_singular_values():
    graph = network(2, exp_affine(GENERATOR))
    is_tight(STABLE, graph, LEAST, "stable-layer")
    is_tight(LIPSCHITZ, graph, LARGEST, "layer-gains", layers=[None])


def test_a_normalisation_is_steepest_at_the_origin():
    graph = network(3, ModelLayer("rms_norm", {"width": 3, "epsilon": 1 / 16}))
    is_tight(LIPSCHITZ, graph, graph.evaluate([1e-8, 0, 0])[0, 0] / 1e-8, "layer-gains", layers=[None])


def test_overlapping_windows_add_up_and_overlapping_outputs_divide():
    # The filter (3, 3) multiplies a long constant signal by 6, and its own norm is √18.
    by = proof("greatest-singular-value", basis=np.array([[1, 1], [1, -1]]))
    patches = {"whole": False, "bound": 18**0.5 + 1e-9, "proof": by}
    is_tight(LIPSCHITZ, network(9, conv([[[3, 3]]], [1, 9])), 6, "layer-gains", layers=[patches])
    by = proof("least-singular-value", basis=np.eye(4))
    graph = network(9, conv([[[3]]], [1, 9]))
    is_tight(STABLE, graph, 3 / 4**0.5, "stable-window", counts=[4], bound=3 - 1e-9, proof=by)


@pytest.mark.parametrize(("u", "v"), [([2], [-0.375]), ([3, 4], [-0.09375, -0.125])])
def test_a_neuron_that_pulls_straight_back_has_its_least_slope(u, v):
    graph = residual(len(u), [u], "relu", [[entry] for entry in v])
    is_tight(STABLE, graph, 1 + np.dot(u, v), "stable-neuron", **within("[0,1]"))


def test_a_branch_is_one_of_the_last_layer():
    first, second = (ModelLayer("activation", unit(name).fields, (0,)) for name in ("tanh", "relu"))
    kept, lost = (network(1, first, second, ModelLayer("concat", sources=parts)) for parts in ((1, 2, 0), (1, 2)))
    proved(STABLE(kept.statement(), [LINE], "1"), "stable-branch", value=0)
    not_proved("not a branch", STABLE(lost.statement(), [LINE], "1"), "stable-branch", value=0)


@pytest.mark.parametrize(("side", "reason"), [("[4,6]", MISSING), ("[6,100]", "not between")])
def test_two_points_give_their_difference_quotient(side, reason):
    statement = SLOPES(expression("5*x + 7"), LINE, side)
    not_proved(reason, statement, "slopes-by-monotony", points=["2", "5"], proofs=[NO_PROOF] * 2)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("graph", [network(1, "softplus"), residual(1, "softplus", [[-1]])])
def test_a_determinant_may_vanish_at_a_slope_that_is_never_attained(graph, sign):
    statement, projection = INJECTIVE(graph.statement(), [LINE]), np.array([[3 * sign]])
    proved(statement, "slope-corners", slopes=[within("(0,1)")], projection=projection)
    not_proved("may vanish", statement, "slope-corners", slopes=[within("[0,1]")], projection=projection)


def test_each_unit_has_the_slopes_of_its_own_range():
    graph = network(1, affine([[2], [-3], [0]], [3, 2, 5]), "(x)^2").exact
    given = within("[-20,22]") | {"interval": "[-10,11]"}
    *moving, still = unit_slopes(graph, read_box(["[2,4]"]), [given], Context())
    assert moving == [(2 * 7, 2 * 11), (2 * -10, 2 * -4)]
    assert still[0] <= still[1]


def test_no_multiplier_is_negative():
    statement = STABLE(network(2, "relu").statement(), [LINE], fmpq(1, 2))
    evidence = {"slopes": [within("[0,1]")], "multipliers": np.array([3, -2]), "basis": np.eye(4)}
    not_proved("negative", statement, "sector-form", **evidence)


@pytest.mark.parametrize(("trace", "square"), [(700.0, 0.03), (0.03, 700.0)])
@pytest.mark.parametrize(("m", "n"), [(3, 2), (5000, 3), (5000, 5000)])
def test_the_margin_covers_the_three_rounding_errors(m, n, trace, square):
    u, mu, trace, square = map(Fraction, (2.0**-53, margin(m, n, trace, square), trace, square))
    gram, factor = (k * u / (1 - k * u) for k in (m, n + 2))
    assert mu > gram * trace + 3 * u * (trace + square + mu) + factor / (1 - factor) * (trace + n * (square + mu))
