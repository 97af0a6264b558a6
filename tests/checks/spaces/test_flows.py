"""Homeomorphisms and inverses, of formulas and of flows in torch."""

import pytest

import verify


@pytest.mark.parametrize(
    ("formula", "domain", "space", "truth"),
    [
        ("(x1, x2*exp(x1))", None, None, "proved"),
        ("x^3 + x", "[0,1]", "[0,2]", "proved"),
        ("x^3 + x", "[0,1]", "[0,3]", "refuted"),
        ("softsign(x)", None, "(-1,1)", "proved"),
        ("tanh(x) + tanh(2*x - 1)", None, None, "refuted"),
        ("(x1, tanh(x2) + x1)", None, None, "refuted"),
        ("(x1 + x2^3, x2 + x1)", None, None, "refuted"),
    ],
)
def test_a_homeomorphism_is_injective_and_onto(formula, domain, space, truth):
    assert verify.check(formula, "homeomorphism", domain, space=space)[0].verdict == truth


@pytest.mark.parametrize(
    ("formula", "inverse", "truth"),
    [
        ("x^3", "cbrt(x)", "proved"),
        ("elu(x)", "max(x, 0) + log(1 + min(x, 0))", "proved"),
        ("x^2", "sqrt(x)", "refuted"),
        ("exp(x)", "log(x) + 1e-9", "refuted"),
        ("x", "exp(log(x))", "refuted"),
    ],
)
def test_an_inverse_takes_every_output_back(formula, inverse, truth):
    assert verify.check(formula, "inverse", inverse=inverse)[0].verdict == truth


def test_the_assertions_pass_only_on_a_proof():
    assert verify.assert_homeomorphism("sigmoid(x)", space="(0,1)").verdict == "proved"
    assert verify.assert_inverse("x^2", "sqrt(x)", "[0,inf)").verdict == "proved"
    with pytest.raises(AssertionError, match="not onto"):
        verify.assert_homeomorphism("sigmoid(x)")
    with pytest.raises(AssertionError, match="comes back"):
        verify.assert_inverse("x^2", "sqrt(x)")


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


@pytest.fixture
def flow(torch):
    class Flow(torch.nn.Module):
        """A normalisation, a matrix and an autoregressive layer."""

        def __init__(self):
            super().__init__()
            self.log_scale, self.matrix = torch.nn.Parameter(torch.randn(3)), torch.nn.Parameter(torch.randn(3, 3))
            self.masked = torch.nn.Parameter(torch.randn(2, 3, 3))

        def conditioner(self, x):
            scale, shift = (torch.tanh(x @ weight.tril(-1).T + 1) for weight in self.masked)
            return torch.where(torch.isfinite(scale), scale, torch.nan), shift

        def forward(self, x):
            x = (x * self.log_scale.exp()) @ self.matrix
            scale, shift = self.conditioner(x)
            return x * scale.exp() + shift

        def inverse(self, y, passes=3):
            x = torch.zeros_like(y)
            for _ in range(passes):
                scale, shift = self.conditioner(x)
                x = (y - shift) * torch.exp(-scale)
            return x @ self.matrix.inverse() * torch.exp(-self.log_scale)

    return Flow()


@pytest.mark.torch
def test_a_flow_is_a_homeomorphism_with_its_own_inverse(flow):
    verify.assert_homeomorphism(flow, "R^3")
    assert "exactly" in verify.assert_inverse(flow, flow.inverse, "R^3")["notes"]


@pytest.mark.torch
def test_an_inverse_that_stops_a_pass_early_is_refuted(flow):
    assert verify.check(flow, "inverse", "R^3", inverse=lambda y: flow.inverse(y, 2))[0].verdict == "refuted"


@pytest.mark.torch
def test_a_stage_that_is_not_onto_is_named(flow, torch):
    answer = verify.check(torch.nn.Sequential(flow, torch.nn.Softplus(), flow), "homeomorphism", "R^3")[0]
    assert answer.verdict == "refuted"
    assert "faulty-stage" in answer["rules"]


@pytest.mark.torch
def test_a_flow_may_open_a_box_and_close_it_again(flow):
    verify.assert_homeomorphism(lambda x: (x.logit() @ flow.matrix).tanh(), "(0,1)^3", space="(-1,1)^3")


@pytest.mark.torch
def test_an_inverse_that_is_stored_in_floats_is_not_accused(torch):
    matrix = torch.randn(3, 3)
    stored = matrix.inverse()
    answer = verify.check(lambda x: x @ matrix, "inverse", "R^3", inverse=lambda y: y @ stored)[0]
    assert answer.verdict == "undecided"
    assert "rounding" in answer.reason


@pytest.mark.torch
def test_an_inverse_with_a_switch_is_judged_though_the_map_has_none(torch):
    def clamped(y):
        if y.min() < 0:
            raise ValueError("outside the domain")
        return y.clamp(1e-6, 1 - 1e-6).logit()

    assert verify.check(torch.sigmoid, "inverse", "R^2", inverse=clamped)[0].verdict == "refuted"


@pytest.mark.torch
def test_an_inverse_that_raises_is_refused_with_its_error(flow):
    class Broken(type(flow)):
        def inverse(self, y):
            raise RuntimeError("this solver was removed")

    with pytest.raises(verify.InputError, match="this solver was removed"):
        verify.check(flow, "inverse", "R^3", inverse=Broken().inverse)
