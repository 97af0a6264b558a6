"""Honest evidence, offered for a neighbouring statement that has the other verdict."""

import random

import pytest
from support.formulas import (
    LINE,
    about,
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
from verify.certificates import certificate, encode, proof
from verify.checks.formula.continuity import prove_continuous, singularity
from verify.checks.readouts.common import homeomorphism
from verify.checks.scalar import prove_monotone, prove_onto_line
from verify.kernel.claims import CONTINUOUS, INJECTIVE, MONOTONE, ONTO_LINE
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.maps.formula import read_formula

NEIGHBOURS = [
    ("elimination", "x + sin(x)", "x + 1.001*sin(x)"),
    ("elimination", "x^2@[0,1]", "x^2@[-0.001,1]"),
    ("elimination", "(x1, x2*exp(x1))", "(x1, x2*x1)"),
    ("elimination", "(x1 + x2, x1 - x2)", "(x1 + x2, x1 + x2)"),
    ("elimination", "(x1, x2 + x2^3*x1^2)", "(x1, x2 - x2^3*x1^2)"),
    ("elimination", "(x1, x2 + x2^3*x1^2)", "(x1^2, x2 + x2^3*x1^2)"),
    ("elimination", "(cos(x), sin(x))@[0,6]", "(cos(x), sin(x))@[0,6.3]"),
    ("elimination", "(cos(pi*x), sin(pi*x))@[0,2)", "(cos(pi*x), sin(pi*x))@[0,2]"),
    ("p-matrix", "(x1^3 + x1 + x2, x2^3 + x2 - x1)", "(x1^3 - 2*x1 + x2, x2^3 + x2 - x1)"),
    ("weak-p-matrix", "(x1^3 + x2, x2^3 - x1)", "(x1^3 + x2, x2^3 + x1)"),
    ("elimination", "(x1*(x1^2 + x2^2), x2*(x1^2 + x2^2))", "(x1*(x1^2 + x2^2 - 1), x2*(x1^2 + x2^2 - 1))"),
    ("partial-elimination", "(x1 + sin(x2)/2, x2 + sin(x1)/2)", "(x1 + 2*sin(x2), x2 + 2*sin(x1))"),
    ("separation", "(x1 + relu(x2)/2, x2 + relu(x1)/2)", "(x1 + relu(x2), x2 + relu(x1))"),
    ("separation", "(x^2 - 1, x^3 - x)@[-0.9,2]", "(x^2 - 1, x^3 - x)@[-1,2]"),
    ("equal-images", "x^2", "x^3"),
    ("equal-images", "x^2", "x^2@[0,inf)"),
    ("equal-images", "(cos(x), sin(x))", "(cos(x), sin(x), x)"),
    ("three-points", "gelu(x)", "gelu(x)@[-0.7,inf)"),
    ("three-points", "gelu(x)", "gelu(x) + x"),
    ("whole-period", "(cos(x^3), sin(x^3))", "(cos(x^3), sin(x^3))@[-1,1]"),
    ("whole-period", "(cos(x^3), sin(x^3))", "(cos(x^3), x)"),
    ("collision-on-a-part", "(gelu(x1), x2)", "(gelu(x1), x2)@[0,1]"),
    ("inner-collision", "(sin(gelu(x)), exp(gelu(x)))", "(x, exp(gelu(x)))"),
    ("no-continuous-injection", "1/x", "1/x@(0,inf)"),
    ("undefined-somewhere", "tan(x)@[0,2]", "tan(x)@[0,1.5]"),
    ("undefined-somewhere", "sqrt(x)", "sqrt(x)@[0,inf)"),
    ("undefined-somewhere", "1/x", "1/(x^2 + 1) + x"),
]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("rule", "subject", "neighbour"), NEIGHBOURS)
def test_evidence_of_injectivity_does_not_carry_over(rule, subject, neighbour):
    true = honest("injective", subject)
    assert rule in kernel.check(true).rules
    assert {verdict("injective", neighbour), true["verdict"]} == {"proved", "refuted"}
    forged, generator = about(true, neighbour), random.Random(0)
    rejected(forged)
    for _ in range(12):
        rejected(tampered(forged, generator))


def stated(statement, by, conclusion="proved"):
    return encode(certificate(statement, conclusion, by))[0]


def monotone(formula, side=LINE):
    found = stated(MONOTONE(expression(formula), side), prove_monotone(expression(formula), side))
    kernel.check(found)
    return found


def one_piece(formula, side=LINE, direction=1, **hints):
    """A claim of monotonicity by plain enclosures."""
    branch = {"defined": None, "slope": None, "steep_at": "1", "bases": [], **hints}
    pieces = [{"kinks": [], "branches": [branch]}]
    by = proof("derivative-sign", direction=direction, defined=None, cuts=[], pieces=pieces)
    return stated(MONOTONE(expression(formula), side), by)


def test_a_sign_of_the_derivative_is_not_enough_across_a_pole():
    rejected(one_piece("-1/x"), "divisor")


def test_a_flat_function_is_not_strictly_monotone():
    kernel.check(one_piece("x^3"))
    rejected(one_piece("0*x"), "flat")
    rejected(one_piece("x^3", steep_at="0"), "flat")
    rejected(one_piece("x^3", "[2,3]", direction=-1), "wrong sign")
    rejected(one_piece("x^3", direction=0), "direction")


def test_a_hidden_kink_is_not_taken_for_analytic():
    # x³ + |x|³ has a non-negative derivative that is positive at 1, and is flat on the left.
    slope = {"by": "cuts", "axis": 0, "cuts": ["0"], "pieces": []}
    for sign in ("0", ("*", "6", ("^", "x1", "2"))):
        slope["pieces"].append({"by": "identity", "expression": sign, "defined": None, "bound": None})
    rejected(one_piece("x^3 + (x^2)^1.5", slope=slope, bases=[None]), "analytic")


def test_both_sides_of_an_undecided_kink_must_be_shown():
    rejected(one_piece("relu(x)"), "malformed")
    true = monotone("x*abs(x)")
    rejected(with_evidence(true, pieces=true["evidence"]["pieces"][:-1]))
    rejected(restated(true, expression=expression("x*relu(x)")))


@pytest.mark.parametrize(
    ("onto", "bounded"), [("x + sin(x)", "tanh(x)"), ("asinh(x)", "atan(x)"), ("x - softplus(x)/2", "x - softplus(x)")]
)
def test_a_bounded_function_is_not_onto(onto, bounded):
    true = stated(ONTO_LINE(expression(onto)), prove_onto_line(expression(onto)))
    kernel.check(true)
    forged = restated(true, expression=expression(bounded))
    forged = with_evidence(forged, monotone=prove_monotone(expression(bounded), LINE))
    rejected(forged)
    for rate in ("0", "1/100", "-1/100"):
        ends = [{"from": start, "leading": expression(bounded), "rate": rate, "slope": None} for start in ("-1", "1")]
        same = {"by": "identity", "expression": "0", "defined": None, "bound": None}
        rejected(with_evidence(forged, ends=[end | {"rest": same} for end in ends]))


def test_an_identity_or_an_inequality_does_not_carry_over():
    true = honest("identity", "prelu(prelu(x, 0.2), 5)", "x")
    rejected(restated(true, left=[expression("prelu(prelu(x, 0.2), 4)")]), "differ")
    rejected(restated(honest("identity", "x/x@(0,1]", "1"), domain=["[0,1]"]), "divisor")
    rejected(restated(honest("identity", "abs(x)", "x"), domain=["[0,inf)"]), "outside")
    rejected(restated(honest("identity", "abs(x)", "x"), right=[expression("sqrt(x^2)")]), "agree")
    rejected(restated(honest("inequality", "sin(x)@[0,inf)", "x"), interval=LINE))
    rejected(restated(honest("inequality", "sin(x)", "x"), interval="[0,inf)"), "negative")


def test_one_side_of_a_case_cannot_be_dropped():
    forged = restated(honest("identity", "x", "x"), left=[expression("abs(x)")])
    for sides in ([None], [None, None]):
        rejected(with_evidence(forged, cases={"sign_of": "x1", "defined": None, "sides": sides}))


def test_continuity_does_not_carry_over():
    def continuous(text):
        return CONTINUOUS(graph(text).statement(), [LINE])

    true = stated(continuous("1/(x^2 - x + 1)"), prove_continuous(read_formula("1/(x^2 - x + 1)"), [LINE]))
    kernel.check(true)
    rejected(true | {"statement": encode(continuous("1/(x^2 - x + 0.25)"))[0]})
    pole = stated(continuous("1/(x^2 - 2)^2"), singularity(read_formula("1/(x^2 - 2)^2"), [LINE]).proof, "refuted")
    kernel.check(pole)
    rejected(pole | {"statement": encode(continuous("1/(x^2 - 2)^0"))[0]})


def test_a_pair_of_boxes_cannot_be_dropped():
    true = honest("injective", "(x^2 - 1, x^3 - x)@[-0.9,2]")
    lemma = true["evidence"]["proof"]
    shorter = proof("separation", **(lemma["evidence"] | {"nodes": lemma["evidence"]["nodes"][:-1]}))
    rejected(with_evidence(true, proof=shorter), "unexamined")


def test_weights_must_be_positive():
    node = {"inverse": [["1"]], "weights": ["-1"]}
    by = proof("separation", defined=[None], nodes=[node])
    rejected(stated(INJECTIVE(graph("3*sin(x)").statement(), [LINE]), by), "singular")


def test_one_point_is_no_collision():
    rejected(stated(INJECTIVE(graph("x").statement(), [LINE]), proof("equal-images", x=["pi"], y=["pi"]), "refuted"))


@pytest.mark.parametrize("neighbour", ["(x1, x2*x1)", "(x1, exp(x2) + x1^2)", "(x1, x2 + x1^2, x1)"])
def test_a_homeomorphism_must_be_onto(neighbour):
    onto = graph("(x1, x2^3 + x1^2)")
    true = stated(HOMEOMORPHISM(onto.statement()), homeomorphism(onto))
    assert kernel.check(true).rules[0] == "closed-elimination"
    rejected(restated(true, map=graph(neighbour).statement()))
    if verdict("injective", neighbour) == "proved":
        rejected(restated(honest("injective", neighbour), claim="homeomorphism") | {"rule": "closed-elimination"})
        evidence = honest("injective", neighbour)["evidence"]
        rejected(restated(true, map=graph(neighbour).statement()) | {"evidence": evidence})
