import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify import InputError, approximate, check
from verify.maps.domain import in_units_of_pi, read_domain, read_enclosing_domain
from verify.maps.formula import read_formula
from verify.printing import show_domain

LINE = "(-inf,inf)"


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        (None, (LINE, LINE)),
        ("R", (LINE, LINE)),
        ("r^2", (LINE, LINE)),
        ("[-inf, inf]", (LINE, LINE)),
        ("[-1,1]", ("[-1,1]", "[-1,1]")),
        ("[−1; 1]^m", ("[-1,1]", "[-1,1]")),
        ("[0,1]x[-2,2]", ("[0,1]", "[-2,2]")),
        (" [0.1, 1e3) × (-oo, 1/3] ", ("[1/10,1000)", "(-inf,1/3]")),
        ("R X (0,Inf)", (LINE, "(0,inf)")),
    ],
)
def test_a_domain_as_users_type_it(text, sides):
    assert read_domain(text, 2) == sides


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1,0]", "is empty"),
        ("(1,1)", "is empty"),
        ("[1,1]", "single point"),
        ("[0,1]x[0,1]x[0,1]", "3 coordinates, but the map takes 2"),
        ("[0,2*pi]", "cannot end at a multiple of pi"),
        ("[pi,3]", "is empty"),
        ("[pi,pi]", "single point"),
        ("[0,pi/0]", "not a decimal"),
        ("[0,pi^2]", "not a decimal"),
        ("[0,nan]", "not a decimal"),
        ("[0,1e399]", "beyond the limit"),
        ("[0,5,1,5]", "cannot read"),
        ("0,1", "cannot read"),
        ("[0,1]x", "cannot read"),
        ("", "cannot read"),
    ],
)
def test_a_bad_domain_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_domain(text, 2)


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("[0,2*pi)x[0,1]", ("[0,2)", "[0,1]")),
        ("[-PI/2, 3π/4] x R", ("[-1/2,3/4]", LINE)),
        ("(2 pi,inf) x R", ("(2,inf)", LINE)),
    ],
)
def test_multiples_of_pi_rescale_their_own_coordinate(text, sides):
    formula, domain = in_units_of_pi(read_formula("(sin(x1), x2)"), text)
    assert (formula, domain) == (read_formula("(sin(pi*x1), x2)"), sides)


def test_a_side_with_ends_in_two_units_is_not_rescaled():
    with pytest.raises(InputError, match="cannot end at a multiple of pi"):
        in_units_of_pi(read_formula("x"), "[1,pi]")


def test_an_enclosing_domain_is_rounded_outwards():
    shown = show_domain(read_enclosing_domain("[-pi,pi]x[pi,4]x[-4,-pi]", 3))
    assert shown == "[-3.141592654, 3.141592654] x [3.141592653, 4] x [-4, -3.141592653]"


@pytest.mark.parametrize(
    ("formula", "domain", "verdict"),
    [
        ("cos(x)", "[0,pi]", "proved"),
        ("(cos(x), sin(x))", "[0,2*pi)", "proved"),
        ("(cos(x), sin(x))", "[0,2*pi]", "refuted"),
    ],
)
def test_a_check_is_exact_at_multiples_of_pi(formula, domain, verdict):
    result = check(formula, domain=domain)[0]
    assert result.verdict == verdict
    assert "witness" not in result.fields


def test_an_approximation_covers_a_multiple_of_pi():
    result = approximate("sin(x)", domain="[0,pi]", tolerance="0.1")[0]
    assert result.verdict == "proved"
    assert "3.141592654" in result.claim


@given(st.lists(st.sampled_from([*"[](),x-01./^ R", "inf", "pi", "1e9", "[0,1]"]), max_size=9))
def test_any_text_is_refused_or_shown_as_it_is_read(tokens):
    try:
        domain = read_domain("".join(tokens), 2)
    except InputError:
        return
    assert read_domain(show_domain(domain), 2) == domain
