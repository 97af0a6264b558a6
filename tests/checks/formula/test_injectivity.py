from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.formulas import LINE, RADIUS, SPHERE_EXP, graph, propose, verdict

from verify.certificates import submit
from verify.checks.formula.continuity import find_singularity, singularity, written
from verify.checks.formula.intervals import injective_intervals
from verify.maps.formula import read_formula


@pytest.mark.parametrize(
    "subject",
    [
        *("x + sin(x)", "x^3", "elu(x)", "selu(x)", "softplus(x)", "softsign(x)", "cbrt(x)", "leaky_relu(x - pi)"),
        *("sinh(x) - x - x^3/6", "x^5/5 - 4*x^3/3 + 4*x", "x + sin(x)^2", "1.5*x + sin(x) + cos(x)"),
        *(
            "log(x + sqrt(x^2 + 1))",
            "x + gelu(x)/2",
            "softplus(x) + gelu(x)",
            "-2*atan(x) - gelu(x)/2",
            "max(x, x^3)",
            "tan(x)@[-1.5,1.5]",
            "asin(x)@[-1,1]",
        ),
        *("(x^2, x^3)", "(relu(x), relu(-x))", "(exp(x)*cos(x), exp(x)*sin(x))", "(cos(2*atan(x)), sin(2*atan(x)))"),
        *("(x2, x3 + x2^2, x1 + x2*x3)", "(tanh(x1 + x2), x1 - x2)", "(x1*cos(x2), x1*sin(x2))@[1,2]x[0,6]"),
        *("(x2 + tanh(x1)/3, -x1^3 - x1 + tanh(x2)/3)", "(x1*x2, x1 + x2)@[2,3]x[0,1]", "(cos(x), sin(x))@[0,6.283]"),
        *("(x1^3 + x2, x2^3 - x1)", "(x1^3 + x2, x2^3 - x1)@[-1,1]", "(abs(x), abs(x - 1))"),
        *(
            f"(x1*{g}, x2*{g})"
            for g in (RADIUS, f"sigmoid({RADIUS})", f"{RADIUS}/(1 + x1^2 + x2^2)", f"(x1^2 + x2^2 + {RADIUS})")
        ),
        f"(x1*tanh({RADIUS})/{RADIUS}, x2*tanh({RADIUS})/{RADIUS})@(0,inf)",
        f"(x1*cos({RADIUS}) - x2*sin({RADIUS}), x1*sin({RADIUS}) + x2*cos({RADIUS}))",
        "(x1*{0}, x2*{0})".format("tanh(sqrt(x1^2 + x2^2 + 1e-6))/sqrt(x1^2 + x2^2 + 1e-6)"),
        "(x1/(1 + abs(x1) + abs(x2)), x2/(1 + abs(x1) + abs(x2)))",
        "((x1^2 + x2^2 - 1)/(x1^2 + (x2 + 1)^2), -2*x1/(x1^2 + (x2 + 1)^2))@Rx(0,inf)",
        "(x1*cos(x3) - x2*sin(x3), x1*sin(x3) + x2*cos(x3), x3)",
        "(x1 + 0.5*tanh(2*x1 - 3*x2 + 1), x2 + 0.6*tanh(2*x1 - 3*x2 + 1))",
    ],
)
def test_injective_formulas_are_proved(subject):
    assert verdict("injective", subject) == "proved"


@pytest.mark.parametrize(
    "subject",
    [
        *("gelu(x)", "silu(x)", "mish(x)", "hardtanh(x)", "5", "x^2@[-0.001,1]", "x + 1.0000000001*sin(x)"),
        *("x - 0.001*exp(-1e12*(x - 0.3)^2)", "x - 2*relu(1e-9 - abs(x - 0.3))", "x^3 - 1e-20*x"),
        *("x - relu(x - 1e6) + relu(x - 1e6 - 1e-7)", "(x^2, x^3 - 2*x)", "(x^2, x^3 - 2*x, x^2 + 1)"),
        *("(cos(exp(x)), sin(exp(x)))", "(cos(x), sin(x))@[0,6.284]", "(exp(x1)*cos(x2), exp(x1)*sin(x2))"),
        "(x1 - 2*relu(1e-9 - abs(x1 - 0.3)), x2 + x1)",
        *(SPHERE_EXP, "x - 1e-6*exp(-1e14*(x - 12345.678)^2)"),
    ],
)
def test_other_formulas_are_refuted(subject):
    assert verdict("injective", subject) == "refuted"


@pytest.mark.parametrize("subject", ["x^3 - 3*x", "hardtanh(x)", "prelu(x - 0.37, -0.3)", "(x1*x2, x1 + x2)"])
def test_a_witness_is_two_inputs_with_one_output(subject):
    x, y = (
        [float(Fraction(entry)) for entry in point]
        for point in propose("injective", subject).fields["witness"].values()
    )
    assert x != y
    np.testing.assert_allclose(*graph(subject).evaluate([x, y]), atol=1e-15)


@pytest.mark.parametrize(
    ("text", "domain", "kind", "place"),
    [
        ("tan(x)", LINE, "pole", np.pi / 2),
        ("1/(x - 0.3)^2", LINE, "pole", 0.3),
        ("x/abs(x)", LINE, "jump", 0),
        ("sin(x)/x", LINE, "hole", 0),
        ("log(x)", "[0,1]", "pole", 0),
        ("sqrt(x)", "[-1,0]", "outside", 0.5),
        ("log(x) + 10", "[0,1]", "pole", 0),
        ("x*log(x) + 0.007", "[0,1]", "hole", 0),
        ("(1 - cos(x))/x^2 - 0.5", LINE, "hole", 0),
        ("x^-pi", "[0,1]", "pole", 0),
        ("x^pi + 1/(2*x - 1)", "[0,1]", "pole", 0.5),
        ("x^(1/e) - 0.08", "[0,1]", "outside", 0),
    ],
)
def test_a_singularity_is_placed_and_named(text, domain, kind, place):
    found = singularity(read_formula(text), [domain])
    assert (found.kind, abs(found.point[0])) == (kind, pytest.approx(place))


@given(
    st.sampled_from(["x^{p} + {c}", "log(x^{p} + 2 + {c})", "(2*x)^{p}*3 - {c}", "pow(x*(3 - x), {p})", "x + 0^{p}"]),
    st.sampled_from(["(1/e)", "pi", "(1/pi)", "sqrt(2)", "(sqrt(4))", "(0.01*e)", "(1 + 0*x)"]),
    st.integers(-99, 99),
)
def test_the_logarithm_in_the_reading_of_a_power_refutes_nothing(shape, exponent, shift):
    formula = read_formula(shape.format(p=exponent, c=shift / 100))
    assert find_singularity(written(formula, ["[0,1]"])) is None
    assert "exp(exponent*log(base))" in singularity(formula, ["[0,1]"]).describe()


@pytest.mark.parametrize("question", ["injective", "section", "covering"])
def test_a_power_is_decided_where_its_base_is_positive_and_never_refuted_at_zero(question):
    assert verdict(question, "x^(1/e) - 0.08@(0,1]") == "proved"
    assert verdict(question, "x^(1/e) - 0.08@[0,1]") == "undecided"


@pytest.mark.parametrize(
    ("text", "intervals"),
    [
        ("gelu(x)", ["(-inf, -0.751792]", "[-0.751791, inf)"]),
        ("silu(x)", ["(-inf, -1.278465]", "[-1.278464, inf)"]),
        ("hardtanh(x)", ["[-1, 1]"]),
        ("hardswish(x)", ["[-3, -1.5]", "[-1.5, inf)"]),
    ],
)
def test_the_largest_intervals_of_an_activation(text, intervals):
    found = injective_intervals(read_formula(text), [LINE])
    assert [item.claim for item in found] == [f"{text} is injective on {interval}." for interval in intervals]
    assert {submit(item.certificate).verdict for item in found} == {"proved"}


@pytest.mark.exhaustive
def test_a_tail_whose_slope_is_a_quotient_is_monotone():
    found = injective_intervals(read_formula("erf(x) - tanh(x)"), [LINE])
    assert [submit(item.certificate).verdict for item in found] == ["proved"] * 3


def test_a_radial_map_in_many_variables_is_proved():
    names = [f"x{k}" for k in range(1, 9)]
    radius = f"sqrt({' + '.join(f'{x}^2' for x in names)})"
    assert verdict("injective", f"({', '.join(f'{x}/(1 + {radius})' for x in names)})") == "proved"
