"""Heads, features and flow layers of a few numbers, as people write them in torch."""

from collections.abc import Iterator

import torch
from torch.nn import functional

from benchmarks._questions import Question


def covariance(v: torch.Tensor) -> torch.Tensor:
    a, b, c = v.unbind(-1)
    factor = torch.stack([functional.softplus(a), torch.zeros_like(a), b, functional.softplus(c)], -1).reshape(-1, 2, 2)
    return factor @ factor.mT


def fourier_features(x: torch.Tensor) -> torch.Tensor:
    angles = (x[..., None] * torch.tensor([3.0, 6.0])).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], -1)


def cayley(v: torch.Tensor) -> torch.Tensor:
    x, y, z = v.unbind(-1)
    zero, one = torch.zeros_like(x), torch.eye(3)
    skew = torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], -1).reshape(-1, 3, 3)
    return torch.linalg.solve(one - skew, one + skew)


def sylvester(x: torch.Tensor) -> torch.Tensor:
    frame = torch.tensor([[1.0, 1, 1], [1, -1, 0], [1, 1, -2]]).T / 2
    inner, outer = (
        torch.tensor([[1.0, 2, -1], [0, 1, 3], [0, 0, 0.5]]),
        torch.tensor([[-0.5, 1, 2], [0, 2, 1], [0, 0, 1]]),
    )
    return x + torch.tanh(x @ frame @ inner.T + 0.25) @ outer.T @ frame.T


def stick_breaking(x: torch.Tensor) -> torch.Tensor:
    shares = x.sigmoid()
    return functional.pad(shares, (0, 1), value=1) * functional.pad((1 - shares).cumprod(-1), (1, 0), value=1)


def symlog(x: torch.Tensor) -> torch.Tensor:
    return torch.sign(x) * torch.log1p(x.abs())


def symexp(x: torch.Tensor) -> torch.Tensor:
    return torch.sign(x) * torch.expm1(x.abs())


def standardised(x: torch.Tensor) -> torch.Tensor:
    return (x - x.mean(-1, keepdim=True)) / (x.var(-1, keepdim=True) + 1e-5).sqrt()


def questions() -> Iterator[Question]:
    yield Question("covariance head", lambda: covariance, "injective", "R^3", "proved", "Cholesky factors are unique")
    yield Question("Fourier features", lambda: fourier_features, "injective", "[0,1]^2", "proved", "3x makes no turn")
    yield Question("Cayley map", lambda: cayley, "injective", "R^3", "proved", "it is an involution on matrices")
    triangular = "in its frame it is triangular, with slopes above 0"
    yield Question("Sylvester flow", lambda: sylvester, "homeomorphism", "R^3", "proved", triangular)
    yield Question("stick breaking", lambda: stick_breaking, "injective", "R^3", "proved", "it is triangular")
    yield Question("symlog", lambda: symlog, "homeomorphism", "R^8", "proved", "it rises without bound")
    yield Question("symlog", lambda: symlog, "inverse", "R^8", "proved", "on each side", None, {"inverse": symexp})
    yield Question("standardisation", lambda: standardised, "injective", "R^3", "refuted", "it ignores a shift")
