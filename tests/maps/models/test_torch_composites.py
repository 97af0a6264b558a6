"""Operators that are lowered to several layers compute what torch does, and are left unknown where they would not."""

import numpy as np
import pytest

import verify
from verify.maps.subject import read_subject

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

A = torch.tensor([[2.0, 5, 0], [1, 3, 1], [1, 1, 4]])


def varying(x):
    return torch.diag_embed(x * x) + A


def centred(x):
    return x - x.mean(-1, keepdim=True)


FUNCTIONS = {
    "var": lambda x: x.var(-1),
    "std": lambda x: x.std(-1, keepdim=True, unbiased=False),
    "var_mean": lambda x: torch.stack(torch.var_mean(x, -1), -1),
    "sign": lambda x: x.sign() * x.abs().sqrt(),
    "copysign": lambda x: torch.copysign(x * x, x),
    "nan_to_num": lambda x: torch.nan_to_num(x.exp()),
    "isfinite": lambda x: torch.where(x.isfinite(), x, torch.nan),
    "3-norm": lambda x: x.norm(p=3, dim=-1),
    "power": lambda x: x.exp() ** x,
    "powers": lambda x: x ** torch.tensor([1.0, 2, 3]),
    "solve": lambda x: torch.linalg.solve(A, x.T),
    "solve on the right": lambda x: torch.linalg.solve(A, x, left=False),
    "solve for a vector": lambda x: torch.linalg.solve(varying(x), x),
    "lower triangle": lambda x: torch.linalg.solve_triangular(A, x.T, upper=False),
    "unit triangle": lambda x: torch.linalg.solve_triangular(
        varying(x), x[None], upper=True, left=False, unitriangular=True
    ),
    "det": lambda x: torch.linalg.det(varying(x)),
    "inv": lambda x: torch.linalg.inv(varying(x)),
    "trace": lambda x: torch.trace(x.T @ x),
    "hypot": lambda x: torch.hypot(x, x + 1),
    "logit": lambda x: torch.logit(x, eps=0.25),
    "logaddexp": lambda x: torch.logaddexp(x, -2 * x),
    "logcumsumexp": lambda x: torch.logcumsumexp(x, -1),
    "erfc": torch.erfc,
    "sinc": torch.sinc,
    "exp2": torch.exp2,
}
NORMS = {
    "layer_norm": [
        lambda x: centred(x) / (x.var(-1, keepdim=True) + 0.5).sqrt(),
        lambda x: centred(x) * torch.rsqrt(x.var(-1, keepdim=True, unbiased=False) + 0.5),
        lambda x: centred(x) / (centred(x).pow(2).mean(-1, keepdim=True) + 0.5).sqrt(),
    ],
    "rms_norm": [lambda x: x / (x.pow(2).mean(-1, keepdim=True) + 0.5).sqrt()],
    "multiply": [
        lambda x: x / (x.var(-1, keepdim=True) + 0.5).sqrt(),
        lambda x: centred(x) / (x.pow(2).mean(-1, keepdim=True) + 0.5).sqrt(),
    ],
}


def read_correctly(function):
    graph, rows = read_subject(function, input_shape=3), np.random.default_rng(0).normal(size=(8, 3))
    theirs = [function(torch.tensor(row[None], dtype=torch.float32)).flatten().numpy() for row in rows]
    assert not graph.unknown
    np.testing.assert_allclose(graph.evaluate(rows), theirs, rtol=1e-3, atol=1e-5)
    return graph


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_operator_is_read_as_torch_computes_it(name):
    read_correctly(FUNCTIONS[name])


@pytest.mark.parametrize(("op", "function"), [(op, each) for op, listed in NORMS.items() for each in listed])
def test_a_normalisation_that_is_written_out_is_one_layer(op, function):
    assert op in [layer.op for layer in read_correctly(function).layers]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sign() * x.exp(),
        lambda x: torch.copysign(x.cos(), x),
        lambda x: torch.nan_to_num(x.log()),
        lambda x: x.abs() ** x.exp(),
    ],
    ids=["a jump", "a copied jump", "a guard that is reached", "a base that may be zero"],
)
def test_what_would_be_another_map_is_not_read_as_a_continuous_one(function):
    assert read_subject(function, input_shape=3).unknown


def test_small_modules_reach_the_searches_about_formulas():
    def cayley(x):
        skew = x[:, :, None] * torch.tensor([[0.0, 1], [-1, 0]])
        return torch.linalg.solve(torch.eye(2) - skew, torch.eye(2) + skew)

    verify.assert_injective(cayley, "R^1")
