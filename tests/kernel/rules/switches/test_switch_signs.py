"""Signs, slopes and roots of functions of θ in (0,1), a positive p, a real r and a softmax (s1, s2, s3)."""

import pytest
from flint import ctx, fmpq

from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.expressions import bottom_up, operator_of, read_expression
from verify.kernel.intervals import LINE, POSITIVE, Interval, read_interval
from verify.kernel.switches.signs import UNIT, Signs
from verify.maps.formula import read_formula

NAMES = ("θ", "t", "n", "r", "p", "q", "s1", "s2", "s3")  # t runs through (0,∞), and n through (−∞,0)
SIGNS = {"+": "(0,inf)", "-": "(-inf,0)", "0": "[0,0]", "+0": "[0,inf)", "-0": "(-inf,0]", "?": "(-inf,inf)"}
SQUARE = "((p*(1 - θ) - q*θ)^2 + θ*(1 - θ))"


@pytest.fixture
def ring():
    with ctx.workprec(PRECISION):
        found = Signs(32, Context())
        found.names = [found.whole(found.polynomials.gen(index)) for index in list(found.variables)[:3]]
        found.names += [*map(found.bounded, (LINE, POSITIVE, POSITIVE)), *found.simplex([UNIT] * 3)]
        yield found


def read(ring, text):
    for name, spelling in (("sqrt", "SQRT"), ("exp", "EXP"), *((name, f"x{k + 1}") for k, name in enumerate(NAMES))):
        text = text.replace(name, spelling)
    (expression,) = read_formula(text.lower()).outputs
    return bottom_up(
        read_expression(expression, len(NAMES)),
        lambda leaf: ring.names[int(leaf[1:]) - 1] if leaf[0] == "x" else ring.leaf(leaf),
        lambda part, arguments: ring.primitive(operator_of(part), arguments),
    )


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        *[("s1 + s2 + s3 - 1", "0"), ("1 - s1 - s2", "+"), ("s1 + s2 - 1", "-"), ("s1 - s2", "?"), ("s1 - 1/2", "?")],
        *[("3*s1 + 2*s2 + s3 - 1", "+"), ("3*s1 + 2*s2 + s3 - 3", "-"), ("3*s1 + 2*s2 + s3 - 2", "?")],
        *[("p + q", "+"), ("-p - q", "-"), ("p - q", "?"), ("r + p", "?"), ("r^2", "+0"), ("-r^2", "-0")],
        *[("1 - θ", "+"), ("θ - θ^2", "+"), ("θ - 1/2", "?"), ("θ^2 - θ + 1/5", "?"), ("θ^3 - θ + 1/3", "?")],
        *[("θ^3 - 2*θ + 1", "?"), ("θ^3 - θ + 1", "+"), ("p*(1 - θ) + q*θ", "+"), ("θ*(s1 + s2 + s3) - θ", "0")],
        *[("t^2 + t", "+"), ("t^2 - t", "?"), ("n^2 - n", "+"), ("n^2 + n", "?"), ("n^3 + n", "-")],
        *[("(p - q)^2", "+0"), ("(p - q)^3", "?"), ("-(p - q)^2*(θ + p)", "-0"), ("p/(θ - 2)", "-"), ("r/p", "?")],
        *[(SQUARE, "+"), (f"-{SQUARE}", "-"), (f"{SQUARE} - 2*θ*(1 - θ)", "?"), (f"2*θ*(1 - θ) - {SQUARE}", "?")],
        *[(f"sqrt({SQUARE}) + p*(1 - θ) - q*θ", "+"), (f"p*(1 - θ) - q*θ - sqrt({SQUARE})", "-")],
        *[(f"sqrt({SQUARE}) - 2*p*(1 - θ)", "?"), (f"p^2*{SQUARE}", "+")],
        *[("exp(θ) - 1", "+"), ("exp(θ) - 2", "?"), ("exp(θ/(2 + p)) - 2", "-"), ("3 - exp(θ)^2", "?")],
    ],
)
def test_a_sign_is_found_where_there_is_one(ring, text, sign):
    """Where the sign is "?", the function takes both."""
    assert ring.sign(read(ring, text)) == read_interval(SIGNS[sign])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("sqrt(4*p^2/(9*q^4))", "2*p/(3*q^2)"),
        ("sqrt((θ - 2)^2)", "2 - θ"),
        ("sqrt(r^4)", "r^2"),
        ("sqrt(0*p)", "0"),
        ("p^0 + q^(-2)", "1 + 1/(q*q)"),
        ("exp(0*p)", "1"),
        ("s1 + s2", "1 - s3"),
    ],
)
def test_equal_functions_have_one_form(ring, left, right):
    assert read(ring, left) == read(ring, right)


@pytest.mark.parametrize("text", ["sqrt(r^2) - r", "sqrt(2*p^2) - p", "sqrt(p^2 + q^2) - p - q"])
def test_a_root_is_not_taken_wrongly(ring, text):
    assert not read(ring, text).top.is_zero()


@pytest.mark.parametrize("text", ["1/r", "1/(p - q)^2", "sqrt(r)", "sqrt(-p^2)", "log(θ - 1/2)", "r^(-2)"])
def test_what_may_have_no_value_is_rejected(ring, text):
    with pytest.raises(Rejected):
        read(ring, text)


@pytest.mark.parametrize(
    ("text", "slope"),
    [
        ("θ/(p + θ)", "p/(p + θ)^2"),
        ("exp(p*θ^2)", "2*p*θ*exp(p*θ^2)"),
        ("sqrt(1 + θ) + exp(p)", "sqrt(1 + θ)/(2 + 2*θ)"),
    ],
)
def test_slopes(ring, text, slope):
    assert ring.slope(read(ring, text)) == read(ring, slope)


def test_an_enclosure_divides(ring):
    assert ring.enclosure(read(ring, "(1 + θ)/(2 + θ)")) == Interval(fmpq(1, 3), fmpq(1), False, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(1 + θ)", True),
        ("θ/(1 + sqrt(1 + θ^2))", True),
        ("θ/(1 + sqrt(1 + θ))", True),
        ("sqrt(θ^2 - θ + 1)", False),
        ("sqrt(1 + θ) - θ/2", False),
        ("θ*(1 - θ)", False),
        ("sqrt(1 + θ) + sqrt(2 - θ)", False),
        ("(1 + θ)^(1/3)", False),
        ("sqrt(1 + θ)^2 - 3*sqrt(1 + θ)", False),
        ("sqrt(exp(θ) + 1 - θ)", False),
        ("sqrt(θ*r^2)", False),
        ("sqrt(1 + θ)*(2*θ - 1)^2", False),
    ],
)
def test_which_roots_solve_a_linear_equation(ring, text, expected):
    assert ring.is_injective_or_constant(read(ring, text)) == expected
