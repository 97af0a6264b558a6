"""The geometric kinds, from a case's text to the kernel's verdict."""

import numpy as np
import pytest

from verify import oracle, reference
from verify.audit.operations import GEOMETRIES
from verify.checks.geometry.conformance import check_operations
from verify.errors import InputError
from verify.runner.cases import bundled, read_case, read_cases
from verify.runner.settling import settle

SHEAR = 'exp = { layers = [{ op = "affine", weight = [[1, 2], [0, 1]] }, { op = "tanh" }] }'


@pytest.fixture
def run(tmp_path):
    def run(kind, *lines):
        path = tmp_path / "case.toml"
        path.write_text("\n".join(['expected = "proved"', "[check]", f'kind = "{kind}"', *lines]), encoding="utf-8")
        return settle(read_case(path, "case").search(0)).result

    return run


def bundled_result(id):
    (case,) = read_cases(bundled(), [id])
    return settle(case.search(0)).result


@pytest.mark.parametrize("name", oracle.operations())
def test_a_reference_operation_off_in_the_ninth_digit_is_refuted(name, run, monkeypatch):
    prefix, _, operation = name.partition(".")
    module = getattr(reference, prefix)
    right = getattr(module, operation)
    monkeypatch.setattr(module, operation, lambda *arguments: right(*arguments) * (1 + 1e-9))
    result = run("reference", f'operations = ["{name}"]')
    assert result.verdict == "refuted"
    assert name in result.reason


NETWORKS = [name for name in reference.__all__ if isinstance(getattr(reference, name), type)]


@pytest.mark.parametrize(
    ("family", "method"),
    [*((name, "__call__") for name in NETWORKS), ("ExpLayers", "inverse"), ("Activation", "inverse")],
)
def test_a_broken_network_family_is_refuted(family, method, run, monkeypatch):
    right = getattr(getattr(reference, family), method)
    monkeypatch.setattr(getattr(reference, family), method, lambda self, x: right(self, x) * (1 - 1e-8))
    assert run("reference", 'families = ["*"]').verdict == "refuted"


def test_the_bundled_cases_compare_every_operation():
    searches = [case.search for case in read_cases(bundled(), ["reference"])]
    compared = {name for search in searches if search.func is check_operations for name in search.args[0]}
    assert compared == oracle.operations().keys()


def test_a_reference_that_returns_nan_or_another_shape_is_not_proved(run, monkeypatch):
    for broken in (lambda x: x * np.nan, lambda x: x[:1]):
        monkeypatch.setattr(reference.layer, "relu", broken)
        assert run("reference", 'operations = ["layer.relu"]').verdict == "undecided"


@pytest.mark.exhaustive
@pytest.mark.parametrize("order", ["log-exp", "exp-log"])
@pytest.mark.parametrize("manifold", [name for name in GEOMETRIES if f"{name}.log" in oracle.operations()])
def test_every_manifold_has_numerical_round_trips(manifold, order, run):
    fields = (
        f'manifold = "{manifold}"',
        f'order = "{order}"',
        "radius = 0.4",
        "size = 2" if GEOMETRIES[manifold].sizes else "",
    )
    assert run("round-trip", *fields, 'method = "high-precision"', "samples = 3").verdict == "proved"
    assert run("round-trip", *fields, 'method = "float32"').verdict == "supported"


def test_a_subspace_may_come_back_in_another_basis():
    assert bundled_result("round-trips/grassmann/exp-log").verdict == "proved"


def test_a_round_trip_that_ends_in_another_subspace_is_refuted(monkeypatch):
    right = oracle.operation

    def short_log(x, y):
        return [[entry - entry / 10**40 for entry in row] for row in right("grassmann.log")(x, y)]

    monkeypatch.setattr(oracle, "operation", lambda name: short_log if name == "grassmann.log" else right(name))
    assert bundled_result("round-trips/grassmann/exp-log").verdict == "refuted"


@pytest.mark.parametrize("manifold", ["grassmann", "quaternion"])
def test_another_basis_past_the_cut_locus_is_no_breakdown(manifold, run):
    result = run("round-trip", f'manifold = "{manifold}"', 'order = "exp-log"', "radius = 1", 'method = "float32"')
    assert [limit["radius"] for limit in result["breakdown"]] == [None] * 4


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (['manifold = "circle"'], "refuted"),
        (['manifold = "Torus"', 'radius = "π"', 'order = "both"'], "proved"),
        (['manifold = "sphere"', 'radius = "22/7"'], "refuted"),
        (['manifold = "spd-log-euclidean"'], "undecided"),
        (['manifold = "sphere"', 'method = "high-precision"', "radius = 4"], "refuted"),
        (['manifold = "spd_bures_wasserstein"', 'method = "high-precision"', "radius = 9", "size = 2"], "undecided"),
        (
            ['manifold = "spd_bures_wasserstein"', 'method = "high-precision"', "radius = 99", 'order = "exp-log"'],
            "undecided",
        ),
        (['manifold = "hyperboloid"', 'method = "float32"', "radius = 200"], "undecided"),
        (['exp = "tanh(x)"', 'log = "atanh(x)"'], "proved"),
        (['exp = "sigmoid(x)"', 'log = "logit(x)"', 'order = "exp-log"', 'domain = "(0,1)"'], "proved"),
        (['exp = "(exp(x1), x2 + x1^2)"', 'log = "(log(x1), x2 - log(x1)^2)"'], "proved"),
        (['exp = "x^2"', 'log = "sqrt(x)"', 'domain = "[0,5]"'], "proved"),
        (['exp = "x^2"', 'log = "sqrt(x)"'], "refuted"),
        ([SHEAR, 'log = "(atanh(x1) - 2*atanh(x2), atanh(x2))"'], "proved"),
        ([SHEAR, 'log = { inputs = 2, layers = [{ op = "atanh" }] }'], "refuted"),
        (['exp = "exp(x)"', 'log = "log(x) + 1e-25"'], "refuted"),
        (['exp = "sin(x)"', 'log = "asin(x)"'], "refuted"),
        (['exp = "1/x"', 'log = "1/x"'], "undecided"),
        (['exp = "2*x"', 'log = "x/2"', 'domain = "[1e-300,2e-300]"'], "proved"),
        (['exp = "2*x"', 'log = "x/2"', 'domain = "[1,1.000000000000000000001]"'], "proved"),
        (['exp = "log(x)"', 'log = "exp(x)"'], "undecided"),
    ],
)
def test_round_trips(lines, verdict, run):
    assert run("round-trip", *lines).verdict == verdict


def test_the_ball_gives_out_where_its_margin_reaches_the_rounding_error():
    """A point at distance r has margin 4 exp(−r), and Log's condition number is exp(r)/2r."""
    result = bundled_result("noneuclidean/3.16/float32")
    for limit in result["breakdown"]:
        assert limit["condition"] == pytest.approx(np.exp(limit["radius"]) / (2 * limit["radius"]), rel=1.5)
        assert 0.1 < limit["condition"] * np.finfo(limit["dtype"]).eps * 10 ** limit["digits"] < 20
    assert {series["label"] for series in result["plots"][0]["series"]} == {"float32", "float64"}


def test_a_formula_pair_reports_where_each_dtype_gives_out(run):
    limits = run("round-trip", 'exp = "tanh(x)"', 'log = "atanh(x)"')["breakdown"]
    assert [limit["radius"] for limit in limits if limit["digits"] == 1] == pytest.approx([9, 19], rel=0.05)
    radius, condition = limits[0]["radius"], limits[0]["condition"]
    assert condition == pytest.approx(np.sinh(2 * radius) / (2 * radius), rel=1e-6)


def test_a_bias_gives_the_known_second_difference():
    assert "(-0.55525717, 0)" in bundled_result("noneuclidean/eq10/printed").reason


def test_the_repair_converges_quadratically():
    gaps = bundled_result("noneuclidean/eq10/small-biases")["plots"][0]["series"][0]["y"]
    assert gaps[4] / gaps[6] == pytest.approx(100, rel=0.01)


def test_the_repair_fails_without_scaling(run):
    assert run("mobius-repair", "widths = [2, 4, 2]", "epsilon = 1").verdict == "refuted"


def test_a_smooth_activation_with_biases_is_undecided(run):
    layers = "layers = [{ weight = [[1, 0], [0, 1]], bias = [0.5, 0] }]"
    assert run("tangent-form", layers, 'activation = "tanh"').verdict == "undecided"


def test_laws(run):
    sphere = 'manifold = "sphere"', 'points = ["x", "y"]', 'tangents = ["v"]', 'right = "norm(v)"'
    assert run("law", *sphere, 'left = "norm(sphere.transport(x, y, v))"').verdict == "proved"
    assert run("law", *sphere, 'left = "norm(sphere.transport(y, x, v))"').verdict == "refuted"
    outside = run("law", "values = { x = [2] }", 'left = "poincare.log0(x, 1)"', 'right = "x"')
    assert (outside.verdict, "inside the ball" in outside.reason) == ("undecided", True)


VALUES = "values = { x = [1] }", 'right = "x"'


@pytest.mark.parametrize(
    ("kind", "lines", "message"),
    [
        ("round-trip", ['manifold = "poincare-ball"'], "check.manifold.*did you mean 'poincare'"),
        ("round-trip", ['manifold = "sphere"', "c = 2"], "check.c.*unknown"),
        ("round-trip", ['manifold = "poincare"', "c = -1"], "check.c"),
        ("round-trip", ['manifold = "spd"', "size = 500"], "check.size"),
        ("round-trip", ['manifold = "spd"', 'method = "float32"'], "check.radius.*missing"),
        ("round-trip", ['manifold = "spd"', 'method = "float32"', 'order = "both"'], "check.order"),
        ("round-trip", ['exp = "(x, x)"', 'log = "x1 + x3"'], "check.log.*do not fit"),
        ("round-trip", ['exp = "x +"', 'log = "x"'], "check.exp"),
        ("reference", ['operations = ["poincare.distance"]'], "did you mean 'poincare.dist'"),
        ("reference", ["families = []"], "empty"),
        ("law", [*VALUES, "left = \"__import__('os')\""], "check.left.*no operation"),
        ("law", [*VALUES, 'left = "x.real"'], "cannot use"),
        ("law", [*VALUES, 'left = "z"'], "'z' has no value"),
        ("law", [*VALUES, 'left = "sphere.dist(x)"'], r"takes \(x, y\)"),
        ("law", [*VALUES, 'left = "norm(x"'], "column"),
        ("law", [*VALUES, f'left = "{"(" * 400}x{")" * 400}"'], "nested"),
        ("law", [*VALUES, 'left = "x"', 'manifold = "sphere"', 'points = ["x"]'], "same name"),
        ("tangent-form", ["layers = [{ weight = [[1]], bias = [1] }]"], r"layers\[1\].bias.*ball"),
        ("tangent-form", ["layers = [{ weight = [[1]] }, { weight = [[1, 2]] }]"], r"layers\[2\].weight"),
        ("mobius-repair", ["widths = [2, 2]", "epsilon = 0.1"], "check.widths"),
        ("ball-distance", ['x_weight = "x"'], "check.x_weight.*inner products"),
    ],
)
def test_a_malformed_case_names_its_field(kind, lines, message, run):
    with pytest.raises(InputError, match=message):
        run(kind, *lines)
