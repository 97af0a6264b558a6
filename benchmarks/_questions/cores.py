"""Cores with skips, heads, gates, normalisations and convolutions, as their libraries build them."""

from collections.abc import Callable, Iterator

import normflows
import torch
import zuko
from nflows.nn import nets
from torch import nn
from torch.nn import functional

from benchmarks._modules import Chain, dense
from benchmarks._questions import Question

PLAIN = "some weights leave a plain network that is wide enough"


class Wired(nn.Module):  # type: ignore[misc]
    """A function of the input and of some modules."""

    def __init__(self, function: Callable[..., torch.Tensor], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(x, *self.parts)


def residual(branch: nn.Module) -> nn.Module:
    return Wired(lambda x, branch: x + branch(x), branch)


def swiglu(size: int, hidden: int, outputs: int) -> nn.Module:
    matrices = nn.Linear(size, hidden), nn.Linear(size, hidden), nn.Linear(hidden, outputs)
    return Wired(lambda x, gate, up, down: down(functional.silu(gate(x)) * up(x)), *matrices)


def two_heads() -> nn.Module:
    trunk = nn.Sequential(nn.Linear(2, 16), nn.ReLU())
    return Wired(
        lambda x, trunk, a, b: torch.cat([a(h := trunk(x)), b(h)], -1), trunk, nn.Linear(16, 1), nn.Linear(16, 2)
    )


def highway() -> nn.Module:
    def mixed(x: torch.Tensor, gate: nn.Module, branch: nn.Module) -> torch.Tensor:
        share = gate(x).sigmoid()
        return share * branch(x).relu() + (1 - share) * x

    return Chain(nn.Linear(2, 16), Wired(mixed, nn.Linear(16, 16), nn.Linear(16, 16)), nn.Linear(16, 1))


def pre_norm(norm: type[nn.Module], branch: Callable[[], nn.Module]) -> nn.Module:
    blocks = [residual(Chain(norm(16), branch())) for _ in range(2)]
    return Chain(nn.Linear(2, 16), *blocks, norm(16), nn.Linear(16, 1))


def convolutional(*after: nn.Module) -> nn.Module:
    return Chain(nn.Conv1d(1, 8, 3, padding=1), nn.ReLU(), *after)


CORES: dict[str, tuple[Callable[[], nn.Module], str, str, str]] = {
    "linear skip": (
        lambda: Wired(lambda x, f, g: f(x) + g(x), dense(2, 16, 1), nn.Linear(2, 1)),
        "R^2",
        "proved",
        PLAIN,
    ),
    "two heads": (two_heads, "R^2", "proved", PLAIN),
    "SwiGLU": (lambda: swiglu(2, 16, 1), "R^2", "proved", PLAIN),
    "GLU": (lambda: Chain(nn.Linear(2, 32), nn.GLU(), nn.Linear(16, 1)), "R^2", "proved", PLAIN),
    "highway": (highway, "R^2", "proved", PLAIN),
    "pre-norm blocks": (
        lambda: pre_norm(nn.LayerNorm, lambda: dense(16, 32, 16, activation=nn.GELU)),
        "R^2",
        "proved",
        PLAIN,
    ),
    "RMS norm and SwiGLU": (lambda: pre_norm(nn.RMSNorm, lambda: swiglu(16, 32, 16)), "R^2", "proved", PLAIN),
    "post-norm block": (
        lambda: Chain(nn.Linear(2, 16), residual(dense(16, 32, 16)), nn.LayerNorm(16), nn.Linear(16, 1)),
        "R^2",
        "proved",
        PLAIN,
    ),
    "norm after tanh": (
        lambda: Chain(nn.Linear(2, 16), nn.Tanh(), nn.LayerNorm(16), nn.Linear(16, 1)),
        "R^2",
        "proved",
        PLAIN,
    ),
    "group norm": (
        lambda: Chain(nn.Linear(2, 16), nn.GroupNorm(2, 16), nn.ReLU(), nn.Linear(16, 1)),
        "R^2",
        "proved",
        PLAIN,
    ),
    "dense skips": (
        lambda: Wired(lambda x, f, g: g(torch.cat([x, f(x).relu()], -1)), nn.Linear(2, 16), dense(18, 16, 1)),
        "R^2",
        "proved",
        PLAIN,
    ),
    "nflows ResidualNet": (lambda: nets.ResidualNet(2, 2, 16, use_batch_norm=True), "R^2", "proved", PLAIN),
    "zuko MLP with layer norm": (lambda: zuko.nn.MLP(2, 1, (16, 16), normalize=True), "R^2", "proved", PLAIN),
    "normflows MLP": (lambda: normflows.nets.MLP([2, 16, 16, 2], leaky=0.1), "R^2", "proved", PLAIN),
    "convolution, dense head": (lambda: convolutional(nn.Flatten(), dense(32, 16, 1)), "R^(1,4)", "proved", PLAIN),
    "convolution, linear head": (
        lambda: convolutional(nn.Flatten(), nn.Linear(16, 1)),
        "R^(1,2)",
        "proved",
        "each window holds the whole input",
    ),
    "1×1 convolutions, one place": (
        lambda: Chain(nn.Conv2d(2, 8, 1), nn.ReLU(), nn.Conv2d(8, 1, 1)),
        "R^(2,1,1)",
        "proved",
        "they are dense layers",
    ),
    "1×1 convolutions": (
        lambda: Chain(nn.Conv2d(1, 8, 1), nn.ReLU(), nn.Conv2d(8, 1, 1)),
        "R^(1,2,2)",
        "refuted",
        "places never meet",
    ),
    "zuko masked MLP": (
        lambda: zuko.nn.MaskedMLP(torch.ones(2, 2).tril().bool(), (16,)),
        "R^2",
        "refuted",
        "y1 ignores x2",
    ),
}


def questions() -> Iterator[Question]:
    for name, (make, domain, truth, because) in CORES.items():
        yield Question(name, make, "universal", domain, truth, because)
