from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify import InputError
from verify.maps.domain import read_domain
from verify.maps.spaces import GRAMMAR, Box, NamedSpace, read_space, require_shape

LINE = "(-inf,inf)"


@pytest.mark.parametrize(
    ("text", "space"),
    [
        ("R^3", Box((LINE,) * 3, (3,))),
        ("[0,1]", Box(("[0,1]",), ())),
        ("[0,1]^1", Box(("[0,1]",), (1,))),
        ("(0,inf)^2", Box(("(0,inf)",) * 2, (2,))),
        ("[-3,3]^(1,2,2)", Box(("[-3,3]",) * 4, (1, 2, 2))),
        ("R**(2, )", Box((LINE,) * 2, (2,))),
        ("R^(2x3)", Box((LINE,) * 6, (2, 3))),
        ("RxR^2 x [0,1]", Box((LINE, LINE, LINE, "[0,1]"), (4,))),
        ("ball(2)", NamedSpace("ball", (2,))),
        ("ball(2, 0.9)", NamedSpace("ball", (2,), Fraction(100, 81))),
        ("ball(2,radius=1/2)", NamedSpace("ball", (2,), Fraction(4))),
        (" Ball (2, c = 2) ", NamedSpace("ball", (2,), Fraction(2))),
        ("hyperboloid(3, c=1e-2)", NamedSpace("hyperboloid", (3,), Fraction(1, 100))),
        ("sphere(3)", NamedSpace("sphere", (3,))),
        ("nonzero(3)", NamedSpace("nonzero", (3,))),
        ("simplex(3)", NamedSpace("simplex", (3,))),
        ("sym(2)", NamedSpace("sym", (2, 2))),
        ("SPD(2)", NamedSpace("spd", (2, 2))),
        ("SO(3)", NamedSpace("so", (3, 3))),
        ("stiefel(4,2)", NamedSpace("stiefel", (4, 2))),
        ("fullrank(2, 3)", NamedSpace("fullrank", (2, 3))),
    ],
)
def test_a_space_is_read_as_typed_and_as_shown(text, space):
    assert read_space(text) == space == read_space(str(space))


@pytest.mark.parametrize(
    ("text", "shown"), [(None, "R^4"), ("[0,1]", "[0, 1]^4"), ("R^n", "R^4"), ("ball", "ball(4)"), ("spd", "spd(2)")]
)
def test_the_number_of_inputs_supplies_a_missing_size(text, shown):
    assert str(read_space(text, 4)) == shown


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        ("sphere(2)", 3, "array's lengths, not the manifold's dimension"),
        ("spd", 5, "4 coordinates, but the map takes 5"),
        ("R^(2,2)", 3, "4 coordinates, but the map takes 3"),
        ("ball", None, "needs its size"),
        ("stiefel", 8, "needs its size"),
        ("R^n", None, "write the length"),
        ("spere(3)", None, r"write sphere\(3\)"),
        ("torus(2)", None, "unknown space"),
        ("ball(0)", None, "not a whole number"),
        ("ball(2.5)", None, "not a whole number"),
        ("R^(2,-1)", None, "not a whole number"),
        ("R^0", None, "not a whole number"),
        ("ball(2, 0,9)", None, "cannot read"),
        ("ball(2, k=1)", None, "cannot read"),
        ("ball(2)xball(2)", None, "cannot read"),
        ("hyperboloid(3, 2)", None, "c=2"),
        ("stiefel(4)", None, r"write stiefel\(4,2\)"),
        ("ball(2, c=-1)", None, "must be a positive"),
        ("ball(2, 0)", None, "must be a positive"),
        ("ball(2, 1e-80)", None, "between 1e-50 and 1e50"),
        ("sphere(1)", None, "finite set"),
        ("stiefel(2,4)", None, "is empty"),
        ("spd(100000)", None, "the limit is"),
        ("R^16777216 x R", None, "the limit is"),
        ("R^(" + "1," * 17 + ")", None, "17 axes"),
        ("R^(2,2) x R", None, "one interval for all"),
        ("ball(2" + " " * 100_000 + ")", None, "characters"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_space_is_refused_with_its_cause(text, inputs, message):
    with pytest.raises(InputError, match=message):
        read_space(text, inputs)


def test_multiples_of_pi_are_rounded_as_asked():
    assert str(read_space("[-pi,pi]", ends="inwards")) == "[-3.141592653, 3.141592653]"
    assert str(read_space("[-pi,pi]", ends="outwards")) == "[-3.141592654, 3.141592654]"


def test_a_shaped_box_serves_wherever_a_box_does():
    assert read_domain("[-3,3]^(1,2,2)", 4) == ("[-3,3]",) * 4


def test_a_space_must_have_the_shape_of_the_input():
    for text, shape in [("spd(2)", (1, 2, 2)), ("spd(2)", (4,)), ("R^6", (2, 3)), ("ball(3)", (3, 1))]:
        require_shape(read_space(text), shape)
    for text, shape in [("stiefel(3,2)", (2, 3)), ("R^(3,2)", (2, 3)), ("ball(4)", (2, 2)), ("R^5", (2, 3))]:
        with pytest.raises(InputError, match="holds arrays of shape"):
            require_shape(read_space(text), shape)


@given(st.lists(st.sampled_from([*"(),=^ 023xR", *GRAMMAR, "c=", "(3", "0.5)", "[0,1]", "^(2,"]), max_size=7))
def test_any_text_is_refused_or_shown_as_it_is_read(tokens):
    try:
        space = read_space("".join(tokens))
    except InputError:
        return
    assert read_space(str(space)) == space
