"""Networks on positive definite matrices, in plain torch and with geoopt's matrix functions."""

from collections.abc import Iterator
from functools import partial

import geoopt
import torch
from torch import nn

from benchmarks._modules import Chain, Stage, dense
from benchmarks._questions import Question

CHARTS = "log and exp are homeomorphisms between SPD and symmetric matrices"


def logm(x: torch.Tensor) -> torch.Tensor:
    values, vectors = torch.linalg.eigh(x)
    return vectors @ torch.diag_embed(values.log()) @ vectors.mT


def rectified(x: torch.Tensor) -> torch.Tensor:
    values, vectors = torch.linalg.eigh(x)
    return (vectors * values.clamp(min=1e-4).unsqueeze(-2)) @ vectors.mT


def root(x: torch.Tensor) -> torch.Tensor:
    values, vectors = torch.linalg.eigh(x)
    return torch.einsum("...ik,...k,...jk->...ij", vectors, values.sqrt(), vectors)


def upper(x: torch.Tensor) -> torch.Tensor:
    rows, columns = torch.triu_indices(*x.shape[-2:])
    return x[..., rows, columns]


def symmetric(v: torch.Tensor, side: int) -> torch.Tensor:
    rows, columns = torch.triu_indices(side, side)
    x = v.new_zeros(len(v), side, side)
    x[:, rows, columns] = v
    x[:, columns, rows] = v
    return x


def network(side: int, log: Stage = logm) -> nn.Module:
    size = side * (side + 1) // 2
    return Chain(log, upper, dense(size, 4 * size, size), partial(symmetric, side=side), torch.matrix_exp)


def flat_network() -> nn.Module:
    return Chain(
        geoopt.linalg.sym_logm,
        nn.Flatten(),
        dense(9, 32, 9, activation=nn.Tanh),
        nn.Unflatten(1, (3, 3)),
        geoopt.linalg.sym,
        geoopt.linalg.sym_expm,
    )


def congruence(*rows: list[float]) -> Stage:
    weight = torch.tensor(rows)
    return lambda x: weight @ x @ weight.T


def cholesky_head(v: torch.Tensor) -> torch.Tensor:
    a, b, c = v.unbind(-1)
    factor = torch.stack([a.exp(), torch.zeros_like(a), b, c.exp()], -1).reshape(-1, 2, 2)
    return factor @ factor.mT


def questions() -> Iterator[Question]:
    spd, sym = {"space": "spd(2)"}, {"space": "sym(3)"}
    yield Question("SPD network", partial(network, 2), "universal", "spd(2)", "proved", CHARTS)
    yield Question("SPD network, 6×6", partial(network, 6), "universal", "spd(6)", "proved", CHARTS)
    yield Question("geoopt SPD network", flat_network, "universal", "spd(3)", "proved", CHARTS)
    clamped = partial(network, 2, Chain(rectified, logm))
    yield Question("SPD network, ReEig", clamped, "universal", "spd(2)", "refuted", "small eigenvalues merge", "proved")
    yield Question("logm", lambda: logm, "homeomorphism", "spd(3)", "proved", CHARTS, None, sym)
    yield Question("matrix_exp", lambda: torch.matrix_exp, "homeomorphism", "sym(2)", "proved", CHARTS, None, spd)
    yield Question(
        "SPD round trip", lambda: logm, "inverse", "spd(3)", "proved", CHARTS, None, {"inverse": torch.matrix_exp}
    )
    yield Question(
        "Gram matrix", lambda: lambda a: a @ a.mT, "section", "fullrank(2,2)", "proved", "Cholesky", None, spd
    )
    yield Question("matrix root", lambda: root, "injective", "spd(3)", "proved", "the square undoes it")
    yield Question("ReEig", lambda: rectified, "injective", "spd(3)", "refuted", "small eigenvalues merge")
    layer = Chain(congruence([1.0, 2.0], [0.0, 1.0]), logm)
    yield Question("BiMap, LogEig", lambda: layer, "injective", "spd(2)", "proved", "the congruence is invertible")
    reducing = Chain(congruence([1.0, 2.0, 0.0], [0.0, 1.0, 1.0]), logm)
    yield Question("reducing BiMap", lambda: reducing, "injective", "spd(3)", "refuted", "six dimensions into three")
    yield Question("Cholesky factor", lambda: torch.linalg.cholesky, "injective", "spd(2)", "proved", "L Lᵀ undoes it")
    yield Question("Cholesky head", lambda: cholesky_head, "homeomorphism", "R^3", "proved", "L is unique", None, spd)
