"""`--parameter`: one verdict for a whole range, and the range itself."""

import json

import pytest
import sympy

import verify
from verify.cli.main import execute

PAIR = "(x1 + a*sin(x2), x2 + a*sin(x1))"


@pytest.mark.parametrize(
    ("formula", "question", "side", "truth"),
    [
        ("x + a*sin(x)", "injective", "[-1,1]", "proved"),
        ("x + a*sin(x)", "injective", "[-1,1.01]", "refuted"),
        ("x + a*tanh(x)", "homeomorphism", "[-1,inf)", "proved"),
        ("x + sin(a*x)^2/a", "homeomorphism", "(0,inf)", "proved"),
        ("x + sin(a*x)/2", "homeomorphism", "[-1,1]", "proved"),
        ("x + tanh(a*x)", "injective", "[-1,5]", "proved"),
        ("leaky_relu(x, a)", "covering", "(0,1]", "proved"),
        ("leaky_relu(x, a)", "injective", "[0,1]", "refuted"),
        ("a*tanh(x)", "section", "[1,2]", "proved"),
        ("a*tanh(x)", "homeomorphism", "[1,2]", "refuted"),
        ("x + 9*a*(1 - a)*sin(x)", "injective", "[0,1]", "refuted"),  # though both ends are the identity
        ("(a - 1/7)*x", "injective", "[0,1]", "refuted"),  # at that one value
        ("(7*a - 1)^2*x", "injective", "[0,1]", "refuted"),
        ("x/a", "injective", "[-1,1]", "refuted"),
        (PAIR, "injective", "[-0.9,0.9]", "proved"),
        (PAIR, "injective", "[0,1.5]", "refuted"),
    ],
)
def test_the_verdict_is_about_every_value(formula, question, side, truth):
    assert verify.check(formula, question, parameters={"a": side})[0].verdict == truth


def test_the_range_is_found_with_the_values_beside_it(tmp_path):
    answer, below, above = verify.check("x + a*silu(x)", parameters={"a": None}, out=tmp_path)
    assert answer.claim == "For every a in [-0.909, 10.01], x + a*silu(x) is a continuous injection on R."
    assert (answer.verdict, answer["holds_for"]) == ("proved", {"a": "[-0.909, 10.01]"})
    assert [(each.id, each.verdict) for each in (below, above)] == [("below", "refuted"), ("above", "refuted")]
    assert "a = -0.91." in below.reason
    assert "a = 10.02." in above.reason
    assert execute(["recheck", str(tmp_path)]) == 0


def test_each_part_of_a_range_has_a_result():
    run = verify.check("a*x", parameters=["a"])
    assert [each["holds_for"]["a"] for each in run if each.verdict == "proved"] == ["(0, inf)", "(-inf, 0)"]


def test_one_range_is_found_for_all_values_of_another_parameter():
    answer = verify.check("b*x + a*sin(x)", parameters=["a", "b=[2,3]"])[0]
    assert answer["holds_for"] == {"a": "[-2, 2]", "b": "[2, 3]"}


def test_a_refutation_names_its_value_and_recheck_vouches_for_it(tmp_path):
    answer, member = verify.check("(a - 1/3)*x", parameters={"a": "[0,1]"}, out=tmp_path)
    assert answer["fails_at"] == {"a": "1/3"}
    assert "witness" in member.fields
    assert answer["conclusion"].startswith("For some a in [0, 1], (a - 1/3)*x is not")
    stored = json.loads((tmp_path / "results.json").read_text())
    stored["results"][0]["fails_at"] = {"a": "1/2"}
    (tmp_path / "results.json").write_text(json.dumps(stored))
    assert execute(["recheck", str(tmp_path)]) == 1


def test_an_inverse_shares_the_parameters():
    ranges = {"a": "R", "b": "[1,2]"}
    verify.assert_inverse("b*x + a", "(x - a)/b", parameters=ranges)
    with pytest.raises(AssertionError, match="For some a"):
        verify.assert_inverse("b*x + a", "x/b - a", parameters=ranges)


def test_a_family_may_live_on_a_space():
    assert verify.check("(a*x1, x2)", domain="ball(2)", parameters="a=[1,2]")[0].verdict == "proved"
    assert verify.check("(a*x1, x2)", domain="sphere(2)", parameters="a=[0,2]")[0].verdict == "refuted"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x + a*x"], "--parameter"),
        (["x + a*b*x", "--parameter", "a=[0,1]"], "unknown name 'b'"),
        (["a*x", "--parameter", "a=[2,1]"], "is empty"),
        (["a*x", "--parameter", "a=(1,1)"], "is empty"),
        (["a*x", "--parameter", "a="], "is an interval"),
        (["a*x", "--parameter", "a=[0,1]", "--parameter", "A=[0,1]"], "declared twice"),
        (["a*b*x", "--parameter", "a", "--parameter", "b"], "only one parameter"),
        (["x", "--parameter", "a=[0,1]"], "no parameter a"),
        (["x", "--parameter", "x2=[0,1]"], "cannot name a parameter"),
        (["x", "--parameter", "sin=[0,1]"], "is a function"),
        (["x^a", "--parameter", "a=[1,2]", "--domain", "[0,1]"], "not defined"),
        (["a*x", "--parameter", "a", "--property", "universal"], "does not go with"),
    ],
)
def test_bad_parameters_are_refused_with_the_cause(arguments, cause, tmp_path, capsys):
    assert execute(["check", *arguments, "--out", str(tmp_path / "run")]) == 2
    assert cause in capsys.readouterr().err


def test_sympy_expressions_are_subjects():
    x, y, t, a = sympy.symbols("x y t a")
    assert verify.check(t + sympy.sin(t) / 2)[0].claim.startswith("x + 0.5*sin(x) is")
    assert verify.check(sympy.Matrix([x, y + x**2]), "homeomorphism")[0].verdict == "proved"
    assert verify.check(sympy.Lambda((t, a), (t, t)))[0].verdict == "refuted"
    assert verify.check(x + 0.25 * a * sympy.Abs(x), parameters="a")[0]["holds_for"] == {"a": "(-4, 4)"}
    verify.assert_inverse(sympy.exp(x), sympy.log(y))
    for subject, cause in (
        (x + a * x, "symbol a"),
        (sympy.floor(x), "floor"),
        (x + sympy.I, "Imaginary"),
        (x < 1, "Less"),
    ):
        with pytest.raises(verify.InputError, match=cause):
            verify.check(subject)


@pytest.mark.torch
def test_a_parameter_of_torch_code_is_an_argument_or_a_weight():
    torch = pytest.importorskip("torch")
    prelu = torch.nn.PReLU()
    assert verify.check(prelu, parameters="weight")[0]["holds_for"] == {"weight": "(0, inf)"}
    assert prelu.weight.item() == 0.25
    assert isinstance(prelu.weight, torch.nn.Parameter)
    assert verify.check(lambda x, gain: x + gain * x.sin(), parameters={"gain": "[0,2]"})[0].verdict == "refuted"
    with pytest.raises(verify.InputError, match="no argument or weight named slope"):
        verify.check(prelu, parameters="slope")


@pytest.mark.torch
@pytest.mark.parametrize("alias", [lambda a: a, lambda a: a.view(1), lambda a: a.detach()])
def test_a_weight_varies_under_every_name_that_the_code_has_for_it(alias):
    torch = pytest.importorskip("torch")

    class Held(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.a = torch.nn.Parameter(torch.tensor(0.5))
            self.held = [alias(self.a)]

        def forward(self, x):
            return x + self.held[0] * x.sin() + self.a

    assert verify.check(Held(), parameters={"a": "[0,2]"})[0]["fails_at"] == {"a": "2"}
