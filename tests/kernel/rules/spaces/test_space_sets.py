"""The kernel's spaces and its enclosures on them, against samples that NumPy draws in another way."""

import numpy as np
import pytest
from flint import ctx
from support.formulas import expression
from support.space_certificates import space

from verify.checks.spaces import points
from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.expressions import derivative, read_expression, variable
from verify.kernel.intervals import read_box
from verify.kernel.rules.spaces.coverings import escapes
from verify.kernel.rules.spaces.injections import on_affine_hull
from verify.kernel.spaces.profiles import radial_factor, read_profile, target_profile
from verify.kernel.spaces.region import on
from verify.kernel.spaces.sets import Space, determinant, read_space, rotation
from verify.kernel.spaces.subjects import formula_map, identity, outputs_at
from verify.maps import forward
from verify.maps.numeric import evaluate, to_float

SQUARES = "+", ("^", "x1", "2"), ("^", "x2", "2")
# Each space, and which of these it is: compact, a closed subset, bordered, connected, contractible.
TRAITS = {
    "R^2": "closed connected contractible",
    "[0,1]^2": "compact bordered connected contractible",
    "(0,1]x(0,inf)": "bordered connected contractible",
    "[0,1)x(0,1)": "bordered connected contractible",
    "ball(2, 3)": "connected contractible",
    "sphere(3)": "compact closed connected",
    "nonzero(1)": "",
    "nonzero(2)": "connected",
    "simplex(3)": "connected contractible",
    "hyperboloid(3, c=4)": "closed connected contractible",
    "sym(2)": "closed connected contractible",
    "spd(3)": "connected contractible",
    "so(2)": "compact closed connected",
    "so(3)": "compact closed connected",
    "stiefel(3,2)": "compact closed connected",
    "stiefel(4,2)": "compact closed connected",
    "stiefel(2,2)": "compact closed",
    "fullrank(2,3)": "connected",
    "fullrank(3,2)": "connected",
    "fullrank(2,2)": "",
    "torus": "compact closed connected",
}
FORMULAS = [
    "1 - x1^2 - x2^2",
    "x1*x2 - x1^2",
    "(x1 - x2)^2/(2 + x1^2)",
    "-1/(1 + x2^2) + x1",
    "max(x1, x2) - min(x1, 1/4)",
    "abs(x1) - x1 + abs(-1 - x2^2)",
    "sqrt(8)*x1 - sqrt(1/2)*x2 + sqrt(4/3) + 9^(1/3)",
    "max(x1^2, -1) + min(x2^2, -1) + exp(x1/2) - exp(x1)",
]


def read(name):
    found = Space("torus", (4,)) if name == "torus" else space(name)
    return found, [variable(k) for k in range(found.size)], points.sample(found, 200)


def holds(interval, values, slack=1e-9):
    return np.all((to_float(interval.low) - slack <= values) & (values <= to_float(interval.high) + slack))


@pytest.mark.parametrize("name", TRAITS)
def test_the_traits_of_a_space(name):
    found, _, _ = read(name)
    traits = found.is_compact, found.is_closed, found.has_boundary, found.is_connected, found.is_contractible
    assert traits == tuple(
        word in TRAITS[name] for word in ("compact", "closed", "bordered", "connected", "contractible")
    )


@pytest.mark.parametrize("name", TRAITS)
def test_samples_satisfy_what_is_said_of_the_space(name):
    found, names, rows = read(name)
    assert all(np.allclose(evaluate(equation, rows.T), 0) for equation in found.equations(names))
    sides = found.enclosing_box()
    bounds = [
        *found.conditions(names),
        *found.consequences(names),
        *zip(names, sides * (len(names) // len(sides)), strict=True),
    ]
    assert all(holds(interval, evaluate(item, rows.T)) for item, interval in bounds)
    slopes = [[evaluate(derivative(item, name), rows[0]) for name in names] for item in found.equations(names)]
    assert found.dimension == found.size - (np.linalg.matrix_rank(slopes) if slopes else 0)


@pytest.mark.parametrize("name", TRAITS)
def test_the_equations_and_conditions_admit_no_other_point(name):
    found, names, rows = read(name)
    rng = np.random.default_rng(0)
    others = np.vstack([rows * rng.choice([-1, 1], rows.shape), -rows, 2 * rows, rows + rng.uniform(-1, 1, rows.shape)])
    inside = np.ones(len(others), bool)
    for equation in found.equations(names):
        inside &= np.abs(evaluate(equation, others.T)) < 1e-9
    for item, interval in found.conditions(names):
        values = evaluate(item, others.T)
        inside &= (to_float(interval.low) <= values) & (values <= to_float(interval.high))
    assert np.array_equal(inside, points.contains(found, others))


@pytest.mark.parametrize("name", [name for name in TRAITS if name != "nonzero(1)"])
def test_enclosures_and_normal_forms_hold_on_samples(name):
    found, _, rows = read(name)
    given = [read_expression(expression(formula), 2) for formula in FORMULAS]

    def enclosures(region):
        return [region.sharp(value) for value in region.evaluate(outputs_at(given, region.point))]

    with ctx.workprec(PRECISION):
        intervals = on(found, given, Context(), enclosures)
    assert all(holds(interval, evaluate(item, rows.T)) for item, interval in zip(given, intervals, strict=True))


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_normal_form_is_the_same_function(formula):
    found, _, rows = read("sphere(3)")
    given = read_expression(expression(formula), 2)
    with ctx.workprec(PRECISION):
        normal = on(found, [given], Context(), lambda region: region.expression(region.evaluate([given])[0].ratio))
    assert np.allclose(evaluate(normal, rows.T), evaluate(given, rows.T))


@pytest.mark.parametrize(
    "name", ["ball(2, 3)", "nonzero(2)", "simplex(3)", "hyperboloid(3)", "spd(2)", "fullrank(3,2)"]
)
def test_some_escape_is_large_near_each_edge(name):
    found, names, rows = read(name)
    for size in (1e6,) if found.kind in ("ball", "hyperboloid") else (1e-6, 1e6):
        near = points._towards_the_edge(found, rows[:2], size)
        assert np.all(np.max([evaluate(item, near.T) for item in escapes(found, names)], axis=0) > 1e4)


def test_determinants_and_rotations():
    rng = np.random.default_rng(0)
    matrix, q = rng.integers(-9, 9, (4, 4)), np.array([1, 2, 4, 10]) / 11
    assert np.isclose(evaluate(determinant(matrix.astype(str).tolist()), []), np.linalg.det(matrix))
    turn = np.reshape([evaluate(entry, q) for entry in rotation([variable(k) for k in range(4)])], (3, 3))
    v = rng.standard_normal(3)
    assert np.allclose(turn @ v, v + 2 * np.cross(q[1:], np.cross(q[1:], v) + q[0] * v))


@pytest.mark.parametrize(
    ("name", "sides"),
    [("ball(2, 3)", ["(-3,3)"]), ("simplex(3)", ["(0,1)"]), ("hyperboloid(2, c=4)", ["[1/2,inf)", "(-inf,inf)"])],
)
def test_the_ends_of_the_box_around_a_space(name, sides):
    assert space(name).enclosing_box() == read_box(sides)


def test_an_irrational_radius_is_rounded_outwards():
    (side,), (time, _) = (space(name).enclosing_box() for name in ("ball(2, c=2)", "hyperboloid(2, c=2)"))
    assert 2 * time.low**2 < 1 < min(2 * side.low**2, 2 * side.high**2)
    assert space("ball(2)").conditions(["x1", "x2"])[0][1] == read_box(["(-inf,1)"])[0]
    with pytest.raises(Rejected, match="radius"):
        read_space({"kind": "ball", "shape": [2], "radius": ["sin", "pi"]}, 2, Context())
    assert read_space({"kind": "stiefel", "shape": [2, 2]}, 4, Context()).dimension == 1


@pytest.mark.parametrize(("name", "free"), [("spd(3)", [0, 1, 2, 4, 5, 8]), ("simplex(3)", [0, 1])])
def test_the_affine_hull_holds_the_space(name, free):
    found, _, rows = read(name)
    hull, sides = on_affine_hull(identity(found.size), found)
    assert np.allclose(forward.values(hull, rows[:, free])[-1], rows)
    assert hull.inputs == len(free)
    assert all(holds(sides[k % len(sides)], rows[:, axis]) for k, axis in enumerate(free))


@pytest.mark.parametrize(
    "factor",
    [
        ("+", "1", "2", ("*", "2", "3"), SQUARES),
        ("^", SQUARES, "1/2"),
        ("^", SQUARES, "2"),
        ("^", SQUARES, "1/3"),
        ("^", ("+", "1", SQUARES), "1/2"),
        ("/", SQUARES, "1/2"),
    ],
)
def test_the_factor_of_a_radial_map(factor):
    outputs, rows = [("+", name, ("*", factor, name)) for name in ("x1", "x2")], read("R^2")[2]
    found = radial_factor(formula_map(2, outputs), Context())
    assert np.allclose(evaluate(found, [np.linalg.norm(rows, axis=1)]), 1 + evaluate(factor, rows.T))


def test_a_fourth_power_is_no_multiple_of_its_coordinate():
    with pytest.raises(Rejected):
        radial_factor(formula_map(2, [("^", ("^", name, "2"), "2") for name in ("x1", "x2")]), Context())


def test_a_profile_on_a_ball_includes_the_centre_and_no_edge():
    profile = read_profile(identity(2), space("ball(2)"), Context())
    assert [profile.interval, target_profile(profile, space("ball(2)"))[1]] == read_box(["[0,1)", "(-1,1)"])
