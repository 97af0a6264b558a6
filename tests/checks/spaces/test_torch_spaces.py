"""Torch code on balls, cones and rotations: what is read, what is not, and the verdicts with and without guards."""

import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest

import verify
from verify.checks.spaces.common import from_typed
from verify.checks.spaces.guards import without_guards
from verify.maps.spaces import read_space
from verify.maps.subject import read_subject

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch
nn, normalize = torch.nn, torch.nn.functional.normalize


class Between(nn.Module):
    def __init__(self, before, widths, after):
        super().__init__()
        torch.manual_seed(0)
        self.before, self.after = before, after
        self.core = nn.Sequential(nn.Linear(*widths[:2]), nn.ReLU(), nn.Linear(*widths[1:]))

    def forward(self, x):
        return self.after(self.core(self.before(x)))


def norm(x):
    return x.norm(dim=-1, keepdim=True).clamp_min(1e-15)


def project(x):
    return torch.where(norm(x) > 0.996, x / norm(x) * 0.996, x)


def ball_exp(v):
    return norm(v).tanh() * v / norm(v)


def ball_log(x):
    return norm(x).atanh() * x / norm(x)


def hyperboloid_exp(v):
    return torch.cat([norm(v).cosh(), norm(v).sinh() * v / norm(v)], -1)


def hyperboloid_log(x):
    return x[..., :1].acosh() * x[..., 1:] / norm(x[..., 1:])


def matvec(x, length=norm):
    y = x @ torch.tensor([[2.0, 1.0], [1.0, 1.0]])
    moved = (length(y) / length(x) * length(x).clamp(-0.99999, 0.99999).asinh()).tanh() * (y / length(y))
    return torch.where((y == 0).all(-1, keepdim=True), torch.zeros(1), moved)


def on_eigenvalues(recombine):
    return lambda x: recombine(*torch.linalg.eigh(x))


logm = on_eigenvalues(lambda w, q: q @ torch.diag_embed(w.log()) @ q.mT)


def expm(v):
    a = v.reshape(-1, 2, 2)
    return torch.matrix_exp((a + a.mT) / 2)


def six_numbers(v):
    a = normalize(v[..., :3], dim=-1)
    b = normalize(v[..., 3:] - (a * v[..., 3:]).sum(-1, keepdim=True) * a, dim=-1)
    return torch.stack([a, b, torch.cross(a, b, dim=-1)], -1)


def verdicts(run):
    return {result.id: result.verdict for result in run if result.id.startswith(run[0].id)}


def test_a_projection_is_named_with_its_line_and_its_floor():
    run = verify.check(Between(ball_log, (2, 8, 2), lambda v: project(ball_exp(v))), "universal", "ball(2)")
    assert verdicts(run) == {"universal": "refuted", "universal-without-guards": "proved"}
    assert f"test_torch_spaces.py:{project.__code__.co_firstlineno + 1} keeps" in run[0].reason
    assert "radius 0.996" in run[0].reason
    assert 0.0039 < Fraction(run[0]["floor"]) <= 0.004
    assert "without its guards" in run[1].claim


def test_guards_that_do_no_harm_leave_one_verdict():
    assert verdicts(verify.check(Between(ball_log, (2, 8, 2), ball_exp), "universal", "ball(2)")) == {
        "universal": "proved"
    }


def test_without_a_guard_the_origin_is_a_hole():
    run = verify.check(lambda x: x.norm().tanh() * x / x.norm(), "injective", "ball(2)")
    assert verdicts(run) == {"injective": "refuted", "injective-without-guards": "proved"}
    assert "not defined at (0, 0)" in run[0].reason


def test_a_mobius_product_without_its_guards_is_a_matrix_between_radial_maps():
    run = verify.check(matvec, "injective", "ball(2)")
    assert verdicts(run) == {"injective": "refuted", "injective-without-guards": "proved"}


def test_a_test_for_zero_that_hides_a_division_by_zero_is_not_read():
    graph = read_subject(lambda x: matvec(x, lambda y: y.norm(dim=-1, keepdim=True)), input_shape=(2,))
    assert graph.unknown


@pytest.mark.parametrize(
    ("function", "domain", "space"),
    [(hyperboloid_log, "hyperboloid(3)", "R^2"), (hyperboloid_exp, "R^2", "hyperboloid(3)")],
)
def test_without_their_guards_the_charts_of_the_hyperboloid_are_homeomorphisms(function, domain, space):
    graph = read_subject(function, likely_shape=read_space(domain).shape)
    bare = without_guards(graph, from_typed(read_space(domain)))
    assert {guard.kind for guard in bare.guards} == {"clamp at"}
    assert verify.check(replace(bare.graph, original=None), "homeomorphism", domain, space=space)[0].verdict == "proved"


def length(x):
    return x.norm(dim=-1, keepdim=True)


def times(v, extra):
    return torch.cat([length(v).cosh() + extra, length(v).sinh() * v / length(v)], -1)


def product(x, inner, outer):
    y = x @ torch.tensor([[2.0, 1.0], [1.0, 1.0]])
    return outer(length(y) / length(x) * inner(length(x))) * (y / length(y))


@pytest.mark.parametrize(
    ("function", "domain", "is_rewritten"),
    [
        (lambda v: times(v, 0), "R^2", True),
        (lambda v: times(v, (v[..., 1:] - 5).relu()), "R^2", False),
        (lambda v: times(v, 1e-10 * v[..., 1:]), "R^2", False),
        (lambda x: torch.cat([0 * x[..., :1], hyperboloid_log(x)], -1), "hyperboloid(3)", True),
        (lambda x: torch.cat([(x[..., 1:2] - 50).relu(), hyperboloid_log(x)], -1), "hyperboloid(3)", False),
        (lambda x: x / length(x) * length(x).atanh(), "R^2", True),
        (lambda x: x / length(x) * (4 - (4 - length(x) ** 2).sqrt() ** 2).sqrt(), "R^2", False),
        (lambda x: x / length(x) * (length(x) * (2 - length(x))).log().exp() / (2 - length(x)), "R^2", False),
        (lambda x: product(x, torch.atanh, torch.tanh), "R^2", True),
        (lambda x: product(x, lambda t: t * (1 - t), torch.expm1), "R^2", False),
        (lambda x: product(x, lambda t: t * (2 - t).sqrt() ** 2, torch.tanh), "R^2", False),
    ],
)
def test_code_becomes_a_radial_layer_only_if_it_is_one_everywhere_but_at_the_origin(function, domain, is_rewritten):
    graph = read_subject(function, likely_shape=read_space(domain).shape)
    bare = without_guards(graph, from_typed(read_space(domain)))
    assert any(layer.op == "radial" for layer in (bare.graph.layers if bare else ())) == is_rewritten


def test_an_unknown_operator_in_a_readout_is_named():
    answer = verify.check(Between(ball_log, (2, 8, 2), lambda v: ball_exp(v).lgamma()), "universal", "ball(2)")[0]
    assert answer.verdict == "undecided"
    assert "lgamma" in answer.reason


@pytest.mark.parametrize(
    "recombine",
    [
        lambda w, q: q @ torch.diag_embed(w.log()) @ q.mT,
        lambda w, q: q @ (torch.diag_embed(w.log()) @ q.mT),
        lambda w, q: (q * w.log().unsqueeze(-2)) @ q.transpose(-1, -2),
        lambda w, q: q @ (w.log().unsqueeze(-1) * q.mT),
        lambda w, q: (q * w.sqrt().unsqueeze(-2)) @ (q * w.unsqueeze(-2)).mT,
        lambda w, q: torch.einsum("bik,bk,bjk->bij", q, 2 * w + 1, q),
    ],
)
def test_a_function_of_a_matrix_in_any_spelling(recombine):
    assert verify.check(on_eigenvalues(recombine), "injective", "spd(3)")[0].verdict == "proved"


@pytest.mark.parametrize(
    "recombine",
    [
        lambda w, q: q @ torch.diag_embed(w.log()) @ q,
        lambda w, q: q.mT @ torch.diag_embed(w.log()) @ q,
        lambda w, q: (q * w.log().unsqueeze(-1)) @ q.mT,
        lambda w, q: q @ torch.diag_embed(w.flip(-1)) @ q.mT,
        lambda w, q: q @ torch.diag_embed(w * torch.tensor([1.0, 1, 0])) @ q.mT,
        lambda w, q: q @ (torch.diag_embed(w) + 1) @ q.mT,
        lambda w, q: (q * w.unsqueeze(-2))[..., 1:] @ q[..., 1:].mT,
        lambda w, q: q @ torch.diag_embed(w / w.sum(-1, keepdim=True)) @ q.mT,
    ],
)
def test_another_use_of_eigenvectors_is_undecided_with_its_line(recombine):
    answer = verify.check(on_eigenvalues(recombine), "injective", "spd(3)")[0]
    assert answer.verdict == "undecided"
    assert "test_torch_spaces.py:" in answer.reason


def test_the_exponential_of_a_matrix_that_need_not_be_symmetric_is_not_proved_injective():
    assert verify.check(torch.matrix_exp, "injective", "R^(2,2)")[0].verdict == "undecided"
    assert verify.check(torch.matrix_exp, "injective", "sym(2)")[0].verdict == "proved"


def test_a_space_of_another_shape_is_refused():
    with pytest.raises(verify.InputError, match="shape"):
        verify.check(logm, "injective", "stiefel(9,1)", input_shape=(3, 3))


def test_the_certificates_of_the_flagships_are_rechecked_without_torch(tmp_path):
    questions = {
        "ball": (Between(ball_log, (2, 8, 2), lambda v: project(ball_exp(v))), "ball(2)", None, "refuted"),
        "spd": (Between(lambda x: logm(x).flatten(1), (4, 16, 4), expm), "spd(2)", None, "proved"),
        "rotations": (Between(nn.Flatten(), (9, 32, 6), six_numbers), "so(3)", "so(3)", "proved"),
    }
    for name, (model, domain, space, truth) in questions.items():
        assert verify.check(model, "universal", domain, space=space, out=tmp_path / name)[0].verdict == truth
        script = "import runpy, sys; sys.modules['torch'] = None; runpy.run_module('verify', run_name='__main__')"
        subprocess.run([sys.executable, "-c", script, "recheck", tmp_path / name], check=True)


def test_a_model_that_just_misses_the_unit_ball_is_not_proved_onto_it():
    run = verify.check(lambda x: x * 0.9999999, "homeomorphism", "ball(2)", space="ball(2)")
    assert run[0].verdict == "refuted"
