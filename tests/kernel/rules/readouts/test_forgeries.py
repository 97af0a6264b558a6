"""Honest evidence about readouts, offered for a neighbouring statement that has the other verdict."""

import random

import pytest
from support.formulas import (
    LINE,
    SPHERE_EXP,
    STEREOGRAPHIC,
    about,
    architecture,
    expression,
    graph,
    honest,
    rejected,
    restated,
    tampered,
    verdict,
    with_evidence,
)

from verify import kernel
from verify.certificates import encode, proof

CIRCLE = "(cos(x), sin(x))"
ELLIPSE = "(cos(x), cos(x + 1))"
SQUARE = "(x1^2 - x2^2, 2*x1*x2)"
HALF_OPEN = "(cos(pi*x), sin(pi*x))@[0,2)"
TORUS = "(cos(x1 + x2), sin(x1 + x2), cos(x1 - x2), sin(x1 - x2))"

NEIGHBOURS = [
    ("section", "inverse-section", "x^3 + 3*x", "x^3 - 3*x"),
    ("section", "continuous-elimination", "(cos(pi*x), sin(pi*x))@(0,2)", HALF_OPEN),
    ("section", "embedded-injection", (2, 2, "tanh(x)"), (2, 2, "softshrink(x)")),
    ("section", "monotone-run", "x^3 - 3*x@[-2,2]", "x^3 - 3*x@[-2.1,2.1]"),
    ("section", "monotone-run", "relu(x)", "softshrink(x)"),
    ("section", "monotone-run", "silu(x)", "silu(x) + x/1000", "refuted"),
    ("section", "same-image", "sin(x)", "sin(x) + x/2"),
    ("section", "same-image", "exp(-x^2)", "exp(-x^2) + x/4"),
    ("section", "folds-apart", "x^3 - 3*x@[-3,3]", "x^3 - 3*x@[-2,3]"),
    ("section", "folds-apart", "softshrink(x)", "relu(x - 0.5)"),
    ("section", "standard-section", (3, "softmax"), (3, "softshrink(x)")),
    ("section", "explicit-section", "x1^2 + x2^2", "x1^3 - 3*x1 + 0*x2@[-3,3]", "refuted"),
    ("section", "onto-slice", "x1*x2", "(cos(x1*x2), sin(x1*x2))"),
    ("section", "whole-circle", CIRCLE + "@[0,7]", CIRCLE + "@[0,6]"),
    ("section", "whole-circle", HALF_OPEN, "(cos(pi*x), sin(pi*x))@(0,2)"),
    ("section", "whole-circle", CIRCLE, "(cos(x), sin(x), x)"),
    ("section", "covering-has-no-section", TORUS, TORUS + "@[0,1]"),
    ("section", "cross-has-no-section", "(x^2, x^3 - 2*x)", "(x^2, x^3 - 2*x)@[0,2]"),
    ("section", "no-continuous-retraction", "tan(x)", "tan(x)@[-1,1]"),
    ("section", "product-section", "(relu(x1), relu(x2))", "(relu(x1), softshrink(x2))"),
    ("section", "product-no-section", "(relu(x1), softshrink(x2))", "(relu(x1), relu(x2))"),
    ("section", "equivalent-section", "(cos(sin(x)), sin(sin(x)))", "(cos(4*sin(x)), sin(4*sin(x)))"),
    ("section", "equivalent-no-section", "(2*cos(x), sin(x))", "(2*cos(x), sin(x))@[0,3]"),
    ("section", "staged-section", (5, 3, "relu(x)"), (5, 3, "softshrink(x)"), "refuted"),
    ("section", "staged-no-section", (3, 3, "softshrink(x)"), (3, 3, "relu(x)")),
    ("section", "closed-curve-no-section", ELLIPSE, ELLIPSE + "@[0,6]"),
    ("section", "closed-curve-no-section", ELLIPSE, "(cos(x), cos(x))"),
    ("section", "interval-section", "abs(x - pi)", "softshrink(x - pi)", "refuted"),
    ("section", "interval-no-section", "softshrink(x1 + x2)", "softshrink(x1 + x2)@[0,1]"),
    ("section", "endless-folds", "x*sin(x)", "x*sin(x)@[0,1]"),
    ("section", "rewritten-section", "(relu(x1 + x2), relu(x1 - x2))", "(softshrink(x1 + x2), x1 - x2)"),
    ("section", "rewritten-no-section", "(softshrink(x1 + x2), x1 - x2)", "(relu(x1 + x2), x1 - x2)"),
    ("section", "endless-folds", "x*sin(x)", "3*sin(x)"),
    ("section", "branch-point-has-no-section", SQUARE, SQUARE + "@[1,2]"),
    ("covering", "closed-curve-covering", ELLIPSE, ELLIPSE + "@[0,inf)"),
    ("covering", "closed-curve-covering", ELLIPSE, "(cos(x), sin(2*x))"),
    ("covering", "closed-curve-no-covering", ELLIPSE + "@[0,7]", ELLIPSE),
    ("covering", "merging-rays", SQUARE, SQUARE + "@[1,2]"),
    ("covering", "branch-point", "(x1^3 - 3*x1*x2^2, 3*x1^2*x2 - x2^3)", "(x1^3, x2^3)"),
    ("covering", "one-sheet", "x^3", "x^2"),
    ("covering", "standard-covering", "(cos(x^3), sin(x^3))", "(cos(x^2), sin(x^2))"),
    ("covering", "standard-covering", CIRCLE, CIRCLE + "@[0,inf)"),
    ("covering", "standard-covering", CIRCLE, "(cos(x), cos(x))", "refuted"),
    ("covering", "path-that-does-not-lift", CIRCLE + "@[0,inf)", CIRCLE),
    ("covering", "path-that-does-not-lift", CIRCLE + "@[0,7]", CIRCLE + "@[0,6]"),
    ("covering", "local-collision", "x^2", "x^3"),
    ("covering", "inner-fold", "(cos(x^2), sin(x^2))", "(cos(x^3), sin(x^3))"),
    ("covering", "constant-arc", SPHERE_EXP, "(x1, x2, sinc(x1))"),
    (
        "covering",
        "product-covering",
        "(cos(x1), cos(x2), sin(x1), sin(x2))",
        "(cos(x1), cos(x2^2), sin(x1), sin(x2^2))",
    ),
    ("covering", "product-no-covering", "(cos(x1), sin(x1), x2)@[0,inf)xR", "(cos(x1), sin(x1), x2)"),
    ("covering", "equivalent-covering", "(2*cos(x), sin(x))", "(2*cos(x), 0*sin(x))"),
    ("covering", "equivalent-no-covering", "(2*cos(x), sin(x))@[0,7]", "(2*cos(x), sin(x))"),
    ("covering", "cross-is-not-covered", "(x^2, x^3 - 2*x)", "(x^2, x^3 + 2*x)"),
    ("covering", "no-continuous-covering", "1/x", "1/x@(0,1)"),
    ("local", "injective-angles", "(cos(exp(x)), sin(exp(x)))", "(cos(cosh(x)), sin(cosh(x)))"),
]


def assert_forgeries_fail(forged):
    generator = random.Random(0)
    rejected(forged)
    for _ in range(8):
        rejected(tampered(forged, generator))


@pytest.mark.exhaustive
@pytest.mark.parametrize("row", NEIGHBOURS, ids=lambda row: f"{row[1]}: {row[3]}")
def test_evidence_does_not_carry_over(row):
    question, rule, subject, neighbour, *known = row
    true = honest(question, subject)
    assert rule in kernel.check(true).rules
    assert {known[0] if known else verdict(question, neighbour), true["verdict"]} == {"proved", "refuted"}
    assert_forgeries_fail(about(true, neighbour))


def lemma(certificate):
    return proof(certificate["rule"], **certificate["evidence"])


def offered(claim, subject, conclusion, by):
    """Any evidence at all, for a statement about a map."""
    frame = honest("injective", "x") | encode(by)[0] | {"verdict": conclusion}
    return restated(about(frame, subject), claim=claim)


def test_a_bijection_onto_the_circle_is_no_embedding():
    injective = honest("injective", HALF_OPEN)
    rejected(offered("embedding", HALF_OPEN, "proved", proof("embedded-injection", proof=lemma(injective))), "closed")
    rejected(offered("embedding", HALF_OPEN, "proved", lemma(injective) | {"rule": "continuous-elimination"}), "turn")
    spiral = "(cos(2*pi*tanh(x)), sin(2*pi*tanh(x)))@[0,inf)"
    rejected(offered("embedding", spiral, "proved", proof("embedded-injection", proof=lemma(injective))), "affine")


def test_an_embedding_needs_a_positive_bound_and_every_stage():
    rejected(offered("embedding", "x^2", "proved", proof("stable-embedding", bound="0", proof=None)), "positive")
    first = honest("section", (2, 2))
    stages = [{"stop": 1, "proof": proof("embedded-injection", proof=lemma(honest("injective", (2, 2))))}]
    assert first["verdict"] == "proved"
    rejected(offered("embedding", (2, 2, "relu(x)"), "proved", proof("embedded-stages", stages=stages)), "must end")


def test_a_distant_collision_is_no_fold():
    by = proof("local-collision", proof=lemma(honest("injective", CIRCLE)))
    rejected(offered("locally-injective", CIRCLE, "refuted", by), "distant")


def test_a_fold_must_be_in_the_domain_and_be_reached():
    fold = lemma(honest("local", "x^2"))
    on_part = proof("fold-on-a-part", sides=[LINE], proof=fold)
    kernel.check(offered("locally-injective", "x^2", "refuted", on_part))
    rejected(offered("locally-injective", "x^2@[1,2]", "refuted", on_part), "outside")
    in_factor = proof("product-fold", factor=0, proof=fold)
    kernel.check(offered("locally-injective", "(x1^2, x2)", "refuted", in_factor))
    rejected(offered("locally-injective", "(x1^2, x2, x1)", "refuted", in_factor))
    staged = proof("staged-fold", start=0, stop=1, proof=fold)
    kernel.check(offered("locally-injective", (1, "x^2", "exp(x)"), "refuted", staged))
    rejected(offered("locally-injective", (1, "exp(x)", "x^2"), "refuted", staged))
    late = proof("staged-fold", start=1, stop=2, before=proof("homeomorphic-stages", stages=[]), proof=fold)
    rejected(offered("locally-injective", (1, "exp(x)", "x^2"), "refuted", late), "must end")


def test_a_closed_path_is_no_arc():
    by = proof("constant-arc", path=["1"], equal={"defined": [None], "cases": None})
    rejected(offered("locally-injective", "x", "refuted", by), "closed")


@pytest.mark.parametrize("claim", ["section", "covering"])
def test_stages_need_an_embedding_behind_and_the_whole_space_in_front(claim):
    good = lemma(honest(claim, (1, "sinh(x)")))
    embedded = good["evidence"]["proof"]
    staged = proof(f"staged-{claim}", start=0, stop=1, proof=good, after=embedded)
    kernel.check(offered(claim, (1, "sinh(x)", "sinh(x)"), "proved", staged))
    rejected(offered(claim, (1, "sinh(x)", "x^3 - 3*x"), "proved", staged))
    bad = lemma(honest(claim, (1, "x^3 - 3*x")))
    behind = proof(f"staged-no-{claim}", start=1, stop=2, proof=bad, before=proof("homeomorphic-stages", stages=[]))
    rejected(offered(claim, (1, "exp(x) + 2", "x^3 - 3*x"), "refuted", behind))


def test_a_product_that_ignores_a_variable_is_no_covering():
    by = proof("product-covering", proofs=[lemma(honest("covering", "x"))])
    rejected(offered("covering", "x2", "proved", by), "ignores")


def test_a_widening_matrix_is_no_retraction():
    true = honest("section", (5, 3, "relu(x)"))
    assert "retracting-stages" in kernel.check(true).rules
    rejected(about(true, (2, 3, "relu(x)")))


def test_a_given_section_does_not_carry_over():
    true = honest("given", "x^2", "sqrt(x)")
    assert_forgeries_fail(restated(true, section=[expression("2*sqrt(x)")]))
    rejected(restated(true, domain=["(-inf,0]"]), "leave the domain")
    rejected(restated(honest("given", "sigmoid(x)", "logit(x)"), map=graph("hardsigmoid(x)").statement()))
    for wrong in ("x", "log(x)"):
        assert_forgeries_fail(restated(honest("given", "x^2", wrong), section=[expression("sqrt(x)")]))


def test_a_winding_number_does_not_carry_over():
    loop = "(cos(2*pi*x), sin(2*pi*x))"
    true = honest("winding", loop)
    for turns in (0, -1, 2):
        assert_forgeries_fail(restated(true, turns=turns))
    rejected(restated(true, loop=[expression("cos(2*pi*x)"), expression("sin(2*pi*x) + x/10")]), "close")
    rejected(restated(true, loop=[expression("cos(2*pi*x) + 2"), expression("sin(2*pi*x)")]), "half-plane")
    obstruction = honest("lifts", loop)
    rejected(restated(obstruction, error="21/10"), "attained")
    rejected(restated(obstruction, loop=[expression("cos(2*pi*x)/9"), expression("sin(2*pi*x)/9")]), "differ")
    still = honest("winding", "(1, 0*x)")
    forged = with_evidence(restated(obstruction, loop=still["statement"]["loop"]), turns=0, proof=lemma(still))
    rejected(forged, "attained")


@pytest.mark.parametrize(
    ("question", "change"),
    [
        (("dense_image", "sigmoid(x)", "[0,1]"), {"space": ["[0,2]"]}),
        (("dense_image", "sigmoid(x)", "[0,1]"), {"space": ["[0,1/2]"]}),
        (("dense_image", "relu(x)", "[0,inf)"), {"space": [LINE]}),
        (("dense_image", "relu(x)", "[0,inf)"), {"map": "relu6(x)"}),
        (("dense_image", "x^3", "R"), {"space": ["[0,inf)"]}),
        (("dense_image", "(sigmoid(x1), sigmoid(x2))", "[0,1]"), {"map": "(sigmoid(x1), sigmoid(x1) + 0*x2)"}),
        (("dense_image", (3, "softmax"), "simplex"), {"space": "sphere"}),
        (("dense_image", (3, "softmax"), "simplex"), {"map": (3, "sigmoid(x)")}),
        (("dense_image", "relu(x)", "R"), {"space": ["[0,inf)"]}),
        (("collared", SPHERE_EXP, "sphere"), {"map": STEREOGRAPHIC}),
        (("collared", STEREOGRAPHIC, "sphere"), {"map": SPHERE_EXP}),
        (("avoidable", STEREOGRAPHIC, "sphere", 1), {"inputs": 2}),
        (("avoidable", STEREOGRAPHIC, "sphere", 2), {"inputs": 1}),
    ],
)
def test_evidence_about_an_image_does_not_carry_over(question, change):
    fields = {name: graph(value).statement() if name == "map" else value for name, value in change.items()}
    assert_forgeries_fail(restated(honest(*question), **fields))


def test_a_missed_point_is_not_passed_off_as_collared():
    rejected(honest("collared", STEREOGRAPHIC, "sphere") | {"rule": "collared-faces", "verdict": "proved"}, "point")
    rejected(honest("collared", SPHERE_EXP, "sphere") | {"rule": "uncollared-point", "verdict": "refuted"}, "point")


RELU, TANH = "relu(x)", "tanh(x)"
ARCHITECTURES = [
    ("regular-ends", {"features": "x^3"}, {"features": "x^2"}),
    ("regular-ends", {"readout": "x^3"}, {"readout": "x^3 - 3*x"}),
    ("regular-ends", {"readout": RELU, "space": "[0,inf)"}, {"space": "R"}),
    ("dimension-count", {"readout": STEREOGRAPHIC, "space": "sphere"}, {"inputs": 2}),
    ("deep-core", {"inputs": 2, "hidden": (RELU, 3)}, {"hidden": (RELU, 2)}),
    ("deep-core", {"inputs": 2, "hidden": (RELU, 2, 3)}, {"hidden": (RELU, 1, 3)}),
    ("deep-core", {"inputs": 2, "outputs": 2, "hidden": (RELU, 4, 2)}, {"hidden": (RELU, 4, 1)}),
    ("deep-core", {"hidden": (TANH, 3)}, {"hidden": ("2*x", 3)}),
    ("deep-core", {"hidden": ("x^2", 4)}, {"hidden": ("2*x", 4)}),
    ("deep-core", {"hidden": ("x^2", 4)}, {"grow": "width"}),
    ("wide-core", {"hidden": (TANH, 1), "grow": "width"}, {"grow": "depth"}),
    ("wide-core", {"hidden": ("gelu(x)", 1), "grow": "width"}, {"hidden": ("x^2", 1)}),
    ("regular-ends", {"readout": "softshrink(x)"}, {"readout": "softshrink(x) - x/2"}),
    ("residual-core", {"hidden": (RELU, 2), "grow": "blocks"}, {"hidden": (RELU, 1)}),
    ("residual-core", {"hidden": (RELU, 2), "grow": "blocks"}, {"hidden": ("2*x", 2)}),
    ("merging-features", {"features": "x^2"}, {"domain": "[0,1]"}),
    ("merging-features", {"features": "x^2", "readout": "x"}, {"readout": "0*x"}),
    ("unreachable-targets", {"readout": RELU, "space": "R"}, {"space": "[0,inf)"}),
    ("flat-direction", {"inputs": 3, "hidden": (RELU, 2, 9)}, {"hidden": (RELU, 9, 2)}),
    ("flat-direction", {"inputs": 3, "hidden": (RELU, 2, 9)}, {"grow": "width"}),
    ("flat-direction", {"inputs": 3, "hidden": (RELU, 2, 9)}, {"inputs": 2}),
    ("flat-direction", {"inputs": 2, "hidden": (RELU, 1, 9)}, {"features": "(x, x)"}),
    ("no-interior-minimum", {"inputs": 2, "hidden": (RELU, 2)}, {"hidden": (RELU, 3)}),
    ("no-interior-minimum", {"inputs": 2, "hidden": (RELU, 2)}, {"grow": "width"}),
    ("antipodes", {"inputs": 3, "outputs": 3, "hidden": (RELU, 9, 2, 9)}, {"hidden": (RELU, 9, 3, 9)}),
    ("antipodes", {"inputs": 3, "outputs": 3, "hidden": (RELU, 9, 2, 9)}, {"outputs": 2}),
    ("bounded-degree", {"hidden": ("x^2", 4), "grow": "width"}, {"grow": "depth"}),
    ("bounded-degree", {"hidden": ("x^2", 4), "grow": "width"}, {"hidden": (TANH, 4)}),
    ("folded-readout", {"readout": "x^3 - 3*x"}, {"readout": "x^3 - 3*x^2*abs(x)"}),
]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("rule", "model", "change"), ARCHITECTURES)
def test_evidence_about_an_architecture_does_not_carry_over(rule, model, change):
    true = honest("universal", *model.items())
    assert rule in kernel.check(true).rules
    assert verdict("universal", *(model | change).items()) != true["verdict"]
    assert_forgeries_fail(restated(true, **architecture(**model | change).statement()))


@pytest.mark.parametrize(
    "model",
    [
        {"inputs": 2, "hidden": (RELU, 2)},
        {"inputs": 3, "outputs": 3, "hidden": (RELU, 9, 2, 9), "domain": "[0,1]"},
        {"readout": "x^3 - 3*x"},
    ],
)
def test_a_floor_cannot_be_raised(model):
    true = honest("universal", *model.items())
    rejected(with_evidence(true, floor=kernel.rational(true["evidence"]["floor"]) * 101 / 100))
    rejected(with_evidence(true, floor="0"))


def test_an_activation_that_is_not_monotone_may_dip():
    true = honest("universal", ("hidden", (RELU, 1)))
    rejected(restated(true, **architecture(hidden=("abs(x)", 1)).statement()), "wrong sign")
