import numpy as np
import pytest
from support.formulas import LINE, SPHERE_EXP, STEREOGRAPHIC, graph, propose, verdict

from verify.certificates import submit
from verify.checks.readouts import images, proposals

YES, NO = "proved", "refuted"


@pytest.mark.parametrize(
    ("subject", "section", "covering"),
    [
        ("sigmoid(x)", YES, YES),
        ("gelu(x)", YES, NO),
        ("hardtanh(x)", YES, NO),
        ("cos(x) + sin(x)", YES, NO),
        ("(x^2 - 2)^2", YES, NO),
        ("0*x@[-3,0)", YES, NO),
        ("x + 2*sin(x)", NO, NO),
        ("(sin(2*x), cos(2*x))", NO, YES),
        ("(cos(x + sin(x)), sin(x + sin(x)))", NO, YES),
        ("(cos(pi*tanh(x)), sin(pi*tanh(x)))", YES, YES),
        ("(cos(5*tanh(x)), sin(5*tanh(x)))", NO, NO),
        ("(cos(x1), sin(x1), x2)", NO, YES),
        ("(exp(x1)*cos(x2), exp(x1)*sin(x2))", NO, YES),
        ("((2 + cos(x2))*cos(x1), (2 + cos(x2))*sin(x1), sin(x2))", NO, YES),
        ("(sin(x), sin(2*x))", NO, NO),
        ("(cos(x)^2 - sin(x)^2, 2*sin(x)*cos(x))", NO, YES),
        ("(cos(x^3), cos(x^3 + 1))", NO, YES),
        ("(cos(x), cos(x + 1))@[0,7]", NO, NO),
        ("(cos(pi*x), sin(pi*x), cos(2*pi*x), sin(2*pi*x))", NO, YES),
        ("((2 + cos(3*x))*cos(x), (2 + cos(3*x))*sin(x))", NO, YES),
        ("(cos(x), cos(2*x))", YES, NO),
        ("(x^2, x^4)", YES, NO),
        ("(x1*(x1^2 + x2^2), x2*(x1^2 + x2^2))", YES, YES),
        ("(abs(x), abs(x - 1))", YES, YES),
        ("(x1^2 - x2^2, 2*x1*x2)", NO, NO),
        ("x1 + x2", YES, NO),
        ((5, 3, "softmax"), YES, NO),
        ((3, 3, "leaky_relu(x)", 3, "leaky_relu(x)"), YES, YES),
        ((3, 3, "relu(x)", 4, "tanh(x)"), YES, NO),
        ((2, 4, "tanh(x)", 6), YES, YES),
        ((6, 4, "leaky_relu(x)", 2, "sigmoid(x)"), YES, NO),
    ],
    ids=str,
)
def test_sections_and_coverings(subject, section, covering):
    assert (verdict("section", subject), verdict("covering", subject)) == (section, covering)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("question", "subject", "expected"),
    [
        ("section", "max(x1, x2)", YES),
        ("section", "log(exp(x1) + exp(x2))", YES),
        ("section", "tanh(x1)*sigmoid(x2)", YES),
        ("section", "x1*x2@(0,inf)", YES),
        ("section", "sigmoid(x1 + x2)@[0,1]", YES),
        ("section", "softshrink(x1 + x2)", NO),
        ("section", "(cos(x1 + x2), sin(x1 + x2), cos(x1 + x2 + 1))", NO),
        ("section", "(relu(x1 + x2), relu(x1 - x2))", YES),
        ("section", "(x1 + x2 + x3, tanh(x1 - x2))", YES),
        ("section", "(x1, relu(x2) + x1)", YES),
        ("section", "(relu(x), relu(x - 1))", YES),
        ("section", "x*sin(x)@[-10,10]", YES),
        ("section", "(x1^2 - x2^2 + x1, 2*x1*x2 + x2)", NO),
        ("covering", "(x1 + x2^3, x2 + x1^3)", NO),
        ("covering", "(cos(x), sin(2*x))", NO),
        ("section", "abs(x - pi)", YES),
        ("section", "pi*sin(pi*x) + 1@[0,1]", YES),
        ("section", "abs(sin(x))", YES),
        ("section", "sin(x^2)", YES),
        ("section", "sin(x)@[0,100]", YES),
        ("section", "x*sin(x)", NO),
        ("section", "exp(x)*sin(x)", NO),
        ("section", "(x1^3 - 3*x1*x2^2, 3*x1^2*x2 - x2^3)", NO),
        ("covering", "(x1^3 - 3*x1*x2^2, 3*x1^2*x2 - x2^3)", NO),
        ("covering", "(x1^2, x1*x2, x2^2)", NO),
        ("covering", "(cos(x1)*cos(x2), cos(x1)*sin(x2), sin(x1))", NO),
        ("covering", "((1 - cos(x))*cos(x), (1 - cos(x))*sin(x))", YES),
    ],
)
def test_one_of_the_two_questions(question, subject, expected):
    assert verdict(question, subject) == expected


@pytest.mark.parametrize(
    ("subject", "given", "expected"),
    [
        ("sigmoid(x)", "logit(x)", YES),
        ("relu(x)", "x", YES),
        ("x^2@[0,1]", "-sqrt(x)", NO),
        ("hardsigmoid(x)", "logit(x)", NO),
        ("tanh(x)", "x + x^3/3", NO),
    ],
)
def test_a_given_section_is_checked(subject, given, expected):
    assert verdict("given", subject, given) == expected


@pytest.mark.parametrize(
    ("subject", "space", "misses_a_point"),
    [
        ("(tanh(x1), softplus(x2))", ["[-1,1]", "[0,inf)"], False),
        ("sin(x)", ["[-1,1]"], False),
        ("x^3", [LINE], False),
        ((5, 3, "softmax"), "simplex", False),
        (SPHERE_EXP, "sphere", False),
        (STEREOGRAPHIC, "sphere", True),
    ],
)
def test_the_space_that_a_readout_fills(subject, space, misses_a_point):
    found = images.closure_of_image(graph(subject), 0)
    assert (found.space, found.misses_a_point) == (space, misses_a_point)


@pytest.mark.parametrize("turns", [-2, 0, 1, 5])
def test_winding_numbers(turns):
    loop = f"(cos({2 * turns}*pi*x) + cos(14*pi*x)/2, sin({2 * turns}*pi*x))"
    assert verdict("winding", loop) == YES
    assert propose("winding", loop).fields["metrics"] == {"winding_number": turns}


def test_an_output_that_cancels_is_no_error():
    assert verdict("section", "(((x1 - x2) - (x1 - x2))^2, max(2.5, exp(x2)))@[-2,3)") != NO


def test_a_loop_through_the_origin_has_no_winding_number():
    assert verdict("winding", "(1 + cos(2*pi*x), sin(2*pi*x))") == "undecided"


def test_a_covering_comes_with_its_sheets_and_its_deck_transformation():
    circle = "(cos(pi*x), sin(pi*x))"
    (table,) = propose("covering", circle).fields["tables"]
    np.testing.assert_allclose(table["rows"], [[k, 2 * k - 0.5, 2 * k + 0.5] for k in range(-2, 3)])
    local, deck = proposals.covering_details(graph(circle), [LINE], 0)
    assert deck.claim == "So adding 2 to x is a deck transformation."
    assert [submit(item.certificate).verdict for item in (local, deck)] == [YES, YES]
