"""Each rule about layer graphs accepts a true statement, and rejects the same evidence for a false neighbour."""

import json
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mutation import mutated
from support.networks import (
    conv,
    coupling,
    gaussian,
    network,
    per_block,
    proposed,
    radial_flow,
    residual,
    scale,
    select,
    unit,
)

from verify import kernel
from verify.certificates import certificate, encode, proof, submit
from verify.checks.float_collisions import float_collisions
from verify.checks.injectivity import prove_homeomorphism
from verify.checks.injectivity.boxes import read_sides
from verify.checks.injectivity.stability import lipschitz, stability
from verify.checks.readouts import section
from verify.kernel.claims import INJECTIVE, SECTION
from verify.kernel.core import rules
from verify.kernel.intervals import LINE
from verify.kernel.layers.claims import HOMEOMORPHISM, LIPSCHITZ, ROUNDED_INJECTIVE, STABLE
from verify.maps.domain import read_domain
from verify.maps.graph import ModelLayer, affine, exp_affine

STAR = [[3, 0], [1, 3], [-3, 2], [-3, -2], [1, -3]]
MIRRORED = [[1, 0], [0, 1], [-1, 0], [0, -1]]
SOFTMAX = ModelLayer("softmax", {"width": 3})
WIDE = gaussian(400, 380)
FILTERS = gaussian(4, 1, 3)


def radial(text):
    return network(2, ModelLayer("radial", unit(text).fields))


def curve(*formulas):
    branches = [ModelLayer("activation", unit(text).fields, (0,)) for text in formulas]
    return network(1, *branches, ModelLayer("concat", sources=range(1, len(formulas) + 1)))


def both_sides(text):
    return network(20, "relu", ModelLayer("activation", unit(text).fields, (0,)), ModelLayer("concat", sources=(1, 2)))


def decoder(mask):
    wide, wider = affine(gaussian(24, 2) * mask, gaussian(24, seed=1)), affine(gaussian(48, 24), gaussian(48, seed=2))
    return network(2, wide, "relu", wider, "relu")


def neuron(product, name):
    return residual(2, [[1, 1]], name, [[product], [0]])


def injective(graph, false, domain=None, false_domain=None):
    """The search's certificate, and a statement for which its verdict is wrong."""
    wrong = INJECTIVE(false.statement(), read_domain(false_domain or domain, false.inputs))
    return proposed(graph, domain).certificate, wrong


def refuted_by(by, graph, false):
    domain = read_domain(None, graph.inputs)
    return certificate(INJECTIVE(graph.statement(), domain), "refuted", by), INJECTIVE(false.statement(), domain)


def bounded(claim, graph, false_bound, domain=None):
    sides = read_domain(domain, graph.inputs)
    bound = (stability if claim is STABLE else lipschitz)(graph.exact, read_sides(sides))
    true, false = (claim(graph.statement(), sides, value) for value in (bound.value, Fraction(false_bound)))
    return certificate(true, "proved", bound.proof), false


def onto(graph, false):
    by = prove_homeomorphism(graph)
    return certificate(HOMEOMORPHISM(graph.statement()), "proved", by), HOMEOMORPHISM(false.statement())


def sectioned():
    graph, domain = network(4, affine(gaussian(8, 4), gaussian(8, seed=1)), "relu", affine(gaussian(1, 8))), [str(LINE)]
    waves = network(4, [[1, 0, 0, 0]], "x*sin(x)")
    return section(graph, domain, 0).certificate, SECTION(waves.statement(), domain)


def rounded():
    graph = network(1, "tanh")
    by = float_collisions(graph, ["(-inf,inf)"], "float32", 0).certificate
    return by, ROUNDED_INJECTIVE(network(1, "x").statement(), ["(-inf,inf)"], "float32")


EXAMPLES = {
    "collision": lambda: injective(network(2, [[1, 1], [1, 1]]), network(2, [[1, 1], [1, np.nextafter(1, 2)]])),
    "rounded-collision": rounded,
    "bottleneck": lambda: injective(network(2, "tanh", [[1, 2]]), network(2, "tanh", [[1, 2], [0, 1]])),
    "low-rank": lambda: injective(network(2, "exp", [[1, 2], [2, 4]]), network(2, "exp", [[1, 2], [2, 5]])),
    "flat-units": lambda: refuted_by(
        proof("flat-units", point=[-1.0, 1.0], radius=0.5, layer=2),
        network(2, "tanh", "relu"),
        network(2, "tanh", "elu"),
    ),
    "orientation": lambda: injective(neuron(-1.001, "tanh"), neuron(-1, "tanh")),
    "crossing": lambda: injective(curve("cos(x)", "x - 2*sin(x)"), curve("cos(x)", "x - sin(x)")),
    "colliding-formula": lambda: refuted_by(
        proof("colliding-formula", proof=proof("collision", x=[1.0], y=[-1.0], layer=1)),
        *(network(1, f"(x)^{power}", "exp") for power in (2, 3)),
    ),
    "first-block": lambda: injective(network(99, "relu"), network(99, "relu"), "[-1,1]", "[0,1]"),
    "composition": lambda: injective(*[network(1, affine([[1]], [1]), "relu")] * 2, "[-1,1]", "[-1.001,1]"),
    "every-block": lambda: injective(*(network(6, per_block([[1, 2], [2, last]])) for last in (5, 4))),
    "window": lambda: injective(*(network(40, conv(FILTERS * mask, [1, 40], 3, 1)) for mask in (1, [1, 0, 1]))),
    "normalisation": lambda: injective(*(network(2, [[1, 0], [0, 1], row], SOFTMAX) for row in ([0, 0], [2, -1]))),
    "injective-formula": lambda: injective(
        *(network(1, f"exp({a}*x^2)", ModelLayer("multiply", sources=(0, 1))) for a in (1, -1))
    ),
    "full-rank": lambda: injective(network(2, [[1, 1], [1, np.nextafter(1, 2)]]), network(2, [[1, 1], [1, 1]])),
    "least-singular-value-in-floats": lambda: injective(
        network(380, affine(WIDE)), network(380, affine(WIDE[:, [0, *range(379)]]))
    ),
    "matrix-exponential": lambda: injective(network(2, exp_affine([[0, 0], [0, 0]])), network(2, [[0, 0], [0, 0]])),
    "monotone-activation": lambda: injective(network(1, "relu"), network(1, "relu"), "[0,1]", "[-1e-9,1]"),
    "coordinate-slopes": lambda: injective(*(network(2, scale(0.5, slope, op="prelu")) for slope in (0.1, 0))),
    "monotone-profile": lambda: injective(radial("tanh"), radial("tanh(x) - 1")),
    "recovery": lambda: injective(coupling("exp"), coupling("relu")),
    "positive-stability": lambda: injective(*(residual(2, [[a, 0], [0, a]], "tanh") for a in (-0.9, -1.1))),
    "one-neuron": lambda: injective(neuron(-0.999, "relu"), neuron(-1, "relu")),
    "banded-rank": lambda: injective(*(network(3001, conv([[[1, a, 1]]], [1, 3001], pad=1)) for a in (3, 0))),
    "every-coordinate": lambda: injective(*(both_sides(text) for text in ("relu(-x)", "relu(-x - 1)"))),
    "radial-blocks": lambda: injective(radial_flow(-0.5), radial_flow(-2)),
    "sector-form": lambda: bounded(STABLE, residual(2, [[3, 1], [1, 2]], "relu", [[3, 1], [1, 2]]), "1.001"),
    "monotone-projection": lambda: injective(decoder(1), decoder([1, 0])),
    "onto-plane": sectioned,
    "slope-corners": lambda: injective(*(residual(1, [[1], [2]], "relu", [[3, last]]) for last in (-0.4, -2))),
    "relu-cells": lambda: injective(network(2, STAR, "relu"), network(2, [*STAR[:4], [3, 0]], "relu")),
    "cell-pairs": lambda: injective(*(network(1, [[1], [-1]], "relu", [[1, last]]) for last in (-2, 2))),
    "least-singular-value": lambda: bounded(STABLE, network(2, [[3, 0], [0, 2]]), "2.001"),
    "greatest-singular-value": lambda: bounded(LIPSCHITZ, network(2, [[3, 0], [0, 2]]), "2.999"),
    "greatest-singular-value-in-floats": lambda: bounded(LIPSCHITZ, network(100, affine(np.eye(100))), "0.999"),
    "layer-gains": lambda: bounded(LIPSCHITZ, residual(1, [[2]], "sigmoid"), "1.499"),
    "slopes-by-derivative": lambda: bounded(STABLE, network(1, "tanh"), "0.42", "[-1,1]"),
    "slopes-by-monotony": lambda: bounded(LIPSCHITZ, network(1, "softsign"), "0.999"),
    "contraction": lambda: bounded(STABLE, residual(2, [[0.5, 0], [0, -0.25]], "relu"), "0.76"),
    "stable-composition": lambda: bounded(STABLE, network(1, [[4]], "leaky_relu(x, 0.5)"), "2.001"),
    "stable-blocks": lambda: bounded(STABLE, network(4, per_block([[3, 0], [0, 2]])), "2.001"),
    "stable-window": lambda: bounded(STABLE, network(8, conv([[[2, 0]], [[0, 3]]], [1, 8], 2)), "2.001"),
    "stable-branch": lambda: bounded(STABLE, network(1, "relu", ModelLayer("concat", sources=(0, 1))), "1.001"),
    "stable-layer": lambda: bounded(STABLE, network(2, exp_affine([[0, 0], [0, 1]])), "1.001"),
    "stable-neuron": lambda: bounded(STABLE, neuron(3, "relu"), "1.001"),
    "homeomorphic-stages": lambda: onto(network(1, [[2]], "sinh"), network(1, [[0]], "sinh")),
    "homeomorphic-activation": lambda: onto(network(2, "asinh"), network(2, "tanh")),
    "injective-with-closed-image": lambda: onto(neuron(-1, "tanh"), neuron(-1, "softplus")),
    "stable-onto": lambda: onto(*(residual(2, "softplus", scale(a, a)) for a in (-0.5, -1))),
    "continuous-recovery": lambda: onto(coupling("exp"), coupling("sin")),
}


@cache
def example(rule):
    """The true certificate and the forged one, encoded, with their sidecars."""
    true, false = EXAMPLES[rule]()
    (true, sidecars), (false, more) = encode(true), encode(false)
    return true, true | {"statement": false}, (sidecars | more).__getitem__


def test_every_rule_about_layer_graphs_has_an_example():
    homes = ("verify.kernel.rules.networks", "verify.kernel.rules.floating.cholesky")
    assert {name for name, rule in rules().items() if rule.argument.__module__.startswith(homes)} == EXAMPLES.keys()


@pytest.mark.parametrize("rule", EXAMPLES)
def test_the_evidence_serves_the_true_statement_only(rule):
    true, forged, sidecar = example(rule)
    assert rule in kernel.check(true, sidecar).rules
    with pytest.raises(kernel.Rejected):
        kernel.check(forged, sidecar)
    with pytest.raises(kernel.Rejected):
        kernel.check(true | {"verdict": {"proved": "refuted", "refuted": "proved"}[true["verdict"]]}, sidecar)


@pytest.mark.exhaustive
@pytest.mark.parametrize("start", range(4))
@given(data=st.data())
def test_no_change_to_the_evidence_rescues_a_false_statement(start, data):
    _, forged, sidecar = example(data.draw(st.sampled_from(list(EXAMPLES)[start::4])))
    try:
        changed = json.loads(data.draw(mutated(json.dumps({"evidence": forged["evidence"]}).encode())))["evidence"]
    except (ValueError, LookupError, TypeError):
        return
    with pytest.raises(kernel.Rejected):
        kernel.check(forged | {"evidence": changed}, sidecar)


def rejected(graph, verdict, by, domain=None):
    try:
        submit(certificate(INJECTIVE(graph.statement(), read_domain(domain, graph.inputs)), verdict, by))
    except kernel.Rejected:
        return True
    return False


def test_a_relu_tree_needs_every_branch():
    true = encode(proposed(network(4, affine(gaussian(40, 4)), "relu")).certificate)[0]
    tree = true["evidence"]["tree"]
    assert kernel.check(true).verdict == "proved"
    for pruned in (tree[:-1], [tree[0], *tree[2:]], [[]]):
        with pytest.raises(kernel.Rejected):
            kernel.check(true | {"evidence": true["evidence"] | {"tree": pruned}})


def test_a_relu_tree_cannot_branch_on_a_row_of_zeros():
    by = proof("relu-cells", sure=[], clauses=[[[], [0]]], tree=[0, [1]])
    assert rejected(network(1, [[0], [1]], "relu"), "proved", by)
    assert rejected(
        network(1, [[0], [1]], "relu"), "proved", proof("relu-cells", sure=[], clauses=[[[0], [1]]], tree=[[0]])
    )


def test_counting_active_rows_is_not_enough():
    by = proposed(network(2, STAR, "relu")).certificate
    assert rejected(network(2, [[a, a] for a, _ in STAR], "relu"), "proved", proof("relu-cells", **by["evidence"]))


def test_opposed_rows_must_leave_no_gap():
    by = proof("relu-cells", sure=[[0, 2], [1, 3]], clauses=[], tree=[[]])
    assert not rejected(network(2, MIRRORED, "relu"), "proved", by)
    assert rejected(network(2, affine(MIRRORED, [0, 0, 0, -1e-9]), "relu"), "proved", by)
    assert rejected(network(2, MIRRORED, "relu"), "proved", proof("relu-cells", sure=[[0], [1]], clauses=[], tree=[[]]))


def test_cell_pairs_need_every_case_and_every_tree():
    true, _, _ = example("cell-pairs")
    (tree,) = true["evidence"]["trees"]
    for trees in ([], [tree | {"cases": tree["cases"][:1]}], [[]]):
        with pytest.raises(kernel.Rejected):
            kernel.check(true | {"evidence": {"trees": trees}})


@pytest.mark.parametrize(("x", "y", "domain"), [(-1.0, -1.0, None), (-1.0, -2.0, "[-1,1]"), (-1.0, 0.0, "(-1,1)")])
def test_a_collision_takes_two_points_of_the_domain(x, y, domain):
    assert rejected(network(1, "relu"), "refuted", proof("collision", x=[x], y=[y], layer=1), domain)


def test_outputs_that_are_only_nearly_equal_do_not_collide():
    assert rejected(network(1, "tanh"), "refuted", proof("collision", x=[500.0], y=[600.0], layer=1))


@pytest.mark.parametrize(
    "by",
    [
        proof("collision", x=[-1.0, 0.0], y=[-2.0, 0.0], layer=1),
        proof("bottleneck", layer=2),
        proof("low-rank", start=1, layer=2),
        proof("flat-units", point=[-1.0, -1.0], radius=0.5, layer=1),
    ],
)
def test_a_loss_on_a_branch_refutes_nothing(by):
    assert rejected(network(2, "relu", [[1, 1]], ModelLayer("concat", sources=(0, 2))), "refuted", by)


def test_rank_loss_after_a_widening_layer_refutes_nothing():
    graph = network(1, [[1], [1]], "leaky_relu", [[1, 1], [1, 1]])
    assert rejected(graph, "refuted", proof("low-rank", start=2, layer=3))


def test_windows_must_cover_the_input():
    graph, lemma = network(5, conv([[[1, 0]], [[0, 1]], [[1, 1]]], [1, 5], 2)), proof("full-rank", prime=7)
    assert rejected(graph, "proved", proof("window", counts=[1], proof=lemma))
    assert rejected(network(5, conv([[[1]]] * 3, [1, 5], 2)), "proved", proof("window", counts=[1], proof=lemma))


def test_blocks_must_be_alike():
    by = proof("every-block", width=1, proof=proof("coordinate-slopes"))
    assert rejected(network(2, scale(1, 0)), "proved", by)


def test_a_skip_does_not_make_a_pole_continuous():
    assert rejected(network(1, "1/(x)", ModelLayer("concat", sources=(0, 1))), "proved", proof("recovery", lemmas=[]))


def test_a_continuous_injection_that_is_not_onto_is_no_homeomorphism():
    graph = network(
        2,
        select(0, 0),
        select(0, 1),
        ModelLayer("activation", unit("exp").fields, (2,)),
        ModelLayer("concat", sources=(1, 3)),
    )
    with pytest.raises(kernel.Rejected):
        submit(certificate(HOMEOMORPHISM(graph.statement()), "proved", proof("continuous-recovery")))


@pytest.mark.parametrize(
    ("verdict", "by"),
    [
        ("refuted", proof("collision", x=[0.0], y=[1.0], layer=25)),
        ("refuted", proof("flat-units", point=[0.0], radius=1.0, layer=25)),
        ("proved", proof("recovery", lemmas=[])),
        ("proved", proof("full-rank", prime=7)),
    ],
)
def test_a_short_certificate_about_a_huge_graph_is_refused_at_once(verdict, by):
    graph = network(1, *(ModelLayer("concat", sources=(k, k)) for k in range(24)), scale(2))
    with pytest.raises(kernel.Rejected, match="at once"):
        submit(certificate(INJECTIVE(graph.statement(), ["(-inf,inf)"]), verdict, by))


@pytest.mark.parametrize(
    "last",
    [
        ModelLayer("scale", {"weight": np.ones(1), "bias": np.array([Fraction(7**50_000)]), "repeat": 1}),
        ModelLayer("scale", {"weight": np.array([Fraction(7**50_000)]), "bias": np.ones(1), "repeat": 1}),
        ModelLayer("add", sources=[15] * 10_000),
        conv(np.ones((1, 1, 1000)), [1, 2**15]),
    ],
)
def test_long_numbers_and_long_lists_are_paid_for(last):
    graph = network(1, *(ModelLayer("concat", sources=(k, k)) for k in range(15)), last)
    by = proof("collision", x=[0.0], y=[1.0], layer=16)
    with pytest.raises(kernel.Rejected, match=r"steps|at once"):
        submit(certificate(INJECTIVE(graph.statement(), ["(-inf,inf)"]), "refuted", by))


def test_a_changed_sidecar_is_rejected():
    true, _, sidecar = example("least-singular-value-in-floats")
    with pytest.raises(kernel.Rejected, match="hash"):
        kernel.check(true, lambda digest: b"\0\0\0\0" + sidecar(digest)[4:])


@given(st.integers(0, 10**6), st.floats(-12, 0))
def test_floating_point_never_certifies_more_than_the_least_singular_value(seed, exponent):
    weight = gaussian(40, 40, seed=seed).astype(float)
    weight[:, 0] = weight[:, 1] + 10**exponent * weight[:, 0]
    bound = Fraction(np.linalg.svd(weight, compute_uv=False)[-1]) * Fraction(11, 10)
    statement = STABLE(network(40, affine(weight)).statement(), ["(-inf,inf)"], bound)
    with pytest.raises(kernel.Rejected, match="breaks down"):
        submit(certificate(statement, "proved", proof("least-singular-value-in-floats")))
