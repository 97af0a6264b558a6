import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from verify import InputError
from verify.maps.formula import FUNCTIONS, read_formula
from verify.maps.numeric import evaluate

X = np.array([-2.5, -0.5, 0.25, 4.0])


def values(text, x=X):
    return evaluate(read_formula(text).primitives()[0], [x])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -(X**2)),
        ("2^-x", 2.0**-X),
        ("2**3**2 + 0*x", 512 + 0 * X),
        ("1 - x - 2", -1 - X),
        ("6/x/2*x^2", 3 * X),
        ("e^x - exp(x) + π", np.pi + 0 * X),
        ("(x + 1)*(x - 1)", X**2 - 1),
        ("max(x, 0, -x/2)", np.maximum(X, -X / 2)),
        ("pow(x, 3)", X**3),
        ("gelu(x)", X * special.ndtr(X)),
        ("silu(x)", X * special.expit(X)),
        ("mish(x)", X * np.tanh(np.log1p(np.exp(X)))),
        ("elu(x, 2)", np.where(X > 0, X, 2 * np.expm1(X))),
        ("celu(x, 2)", np.where(X > 0, X, 2 * np.expm1(X / 2))),
        ("selu(x)", 1.0507009873554805 * np.where(X > 0, X, 1.6732632423543772 * np.expm1(X))),
        ("prelu(x, 0.1, 3)", np.where(X > 0, 3 * X, X / 10)),
        ("hardswish(x)", X * np.clip(X + 3, 0, 6) / 6),
        ("softshrink(x)", np.sign(X) * np.maximum(np.abs(X) - 0.5, 0)),
        ("gelu_tanh(x)", X / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (X + 0.044715 * X**3)))),
        ("cbrt(x)", np.cbrt(X)),
        ("asin(x/5) + 2*acos(x/5)", np.arcsin(X / 5) + 2 * np.arccos(X / 5)),
        ("atanh(x/5) + acosh(x + 4)", np.arctanh(X / 5) + np.arccosh(X + 4)),
    ],
)
def test_a_formula_means_what_it_says(text, expected):
    np.testing.assert_allclose(values(text), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "typed", ["Sin(X)**2 − ReLU(x)", " sin( x1 )²-relu(x_1) ", "sin(x)^2-relu(x),", "[sin(x)^2 - relu(x)]"]
)
def test_spellings_do_not_matter(typed):
    assert read_formula(typed) == read_formula("sin(x)^2 - relu(x)")


def test_a_decimal_is_exact_and_a_tuple_is_a_vector():
    assert read_formula("0.1").outputs == ("1/10",)
    assert read_formula("(1e-3, x3)") == read_formula("1/1000, x3")
    assert read_formula("(1e-3, x3)").inputs == 3


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"min", "max"}))
def test_every_function_is_shown_as_it_is_read(name):
    formula = read_formula(f"-{name}(x/3 - 1)^2/(1 + x) - 2*(x - 1/7)^-1")
    assert read_formula(str(formula)) == formula


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + * 2", "column 5"),
        ("2x", r"column 2.*write \* to multiply"),
        ("sin(x", "column 6.*expected '\\)'"),
        ("", "column 1"),
        ("t + 1", "variables are x"),
        ("foo(x)", "unknown name 'foo'"),
        ("__import__('os').system('true')", "unknown name"),
        ("x + x2", "not both"),
        ("x0", "x1 to x256"),
        ("sin(x, x)", "does not take 2"),
        ("max(x)", "does not take 1"),
        ("((x, x), x)", "whole formula"),
        ("x/0", "division by zero"),
        ("0^-1", "division by zero"),
        ("9**9**9", "too large"),
        ("((x^100)^100)", "too large"),
        ("((10^400)^400)^400", "digits"),
        ("1e999999999", "at most 400"),
        ("(" * 500 + "x" + ")" * 500, "nested"),
        ("-" * 500 + "x", "nested"),
        ("gelu(" * 30 + "x" + ")" * 30, "limits"),
        ("x+" * 20_000 + "x", "limit is 20000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_formula(text)


@given(st.lists(st.sampled_from([*"x2()+-*/^,. e0٣²\n", "sin", "max", "pow", "x1", "1e9", "prelu", "pi"]), max_size=12))
def test_any_text_is_read_or_refused(tokens):
    try:
        formula = read_formula("".join(tokens))
    except InputError:
        return
    assert len(read_formula(str(formula)).outputs) == len(formula.outputs)


@given(
    st.sampled_from(
        [
            "x - {}*sin(x)",
            "(x - {}*sin(x))",
            "x^{}",
            "(x1, x2*{})",
            "max(x, {})",
            "prelu(x,{})",
            "elu(x, {})",
            "2*(x + {})",
        ]
    ),
    st.integers(0, 999),
    st.from_regex(r"[0-9]{1,3}(\.5)?", fullmatch=True),
)
def test_a_comma_inside_a_number_is_never_taken_for_a_list(shape, before, after):
    with pytest.raises(InputError, match="may be one number or two"):
        read_formula(shape.format(f"{before},{after}"))


@pytest.mark.parametrize("typed", ["(x1,2*x2)", "(x^2,2*x)", "clamp(x,0,1)", "hardtanh(x,-1,1)", "min(1,5*x)", "x,2"])
def test_a_comma_that_can_only_separate_needs_no_space(typed):
    assert read_formula(typed) == read_formula(typed.replace(",", ", "))


@pytest.mark.parametrize(("text", "bounds"), [("clamp(x,0)", (0, None)), ("clip(x, -1, 2)", (-1, 2))])
def test_a_clamp_has_only_the_bounds_that_are_given(text, bounds):
    np.testing.assert_array_equal(values(text), np.clip(X, *bounds))
