"""Activations and flow layers with a parameter that is trained or tuned."""

from collections.abc import Iterator

import torch
from torch import nn
from torch.nn import functional

from benchmarks._questions import Question

SILU = "the slope of SiLU runs from −0.0998 to 1.0998"
SNAKE, PAIR = "x + sin(a*x)^2/a", "(x1 + a*sin(x2), x2 + a*sin(x1))"
COUPLING = "(x1, x2*exp(a*tanh(x1)) + b*x1)"


def planar(x: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    return x + gain * torch.tanh(x)


def gated(x: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    return x + gain * functional.silu(x)


def ask(
    subject: object, property: str, truth: str, because: str, inverse: str | None = None, **ranges: str
) -> Question:
    name = subject if isinstance(subject, str) else getattr(subject, "__name__", type(subject).__name__)
    options = {"parameters": ranges, "inverse": inverse}
    return Question(
        f"{name} for {', '.join(ranges.values())}", lambda: subject, property, None, truth, because, None, options
    )


def questions() -> Iterator[Question]:
    yield ask(gated, "injective", "proved", SILU, gain="[-0.9,10]")
    yield ask(gated, "injective", "refuted", SILU, gain="[0,10.1]")
    yield ask(planar, "homeomorphism", "proved", "the slope is 1 + a sech²", gain="[-1,inf)")
    yield ask(nn.PReLU(), "homeomorphism", "proved", "both slopes are positive", weight="(0,inf)")
    yield ask(nn.PReLU(), "injective", "refuted", "at 0 it is ReLU", weight="[0,1]")
    yield ask("elu(x, a)", "injective", "proved", "both slopes are positive", a="(0,inf)")
    yield ask("elu(x, a)", "homeomorphism", "refuted", "it stays above −a", a="[1,2]")
    yield ask("x*sigmoid(a*x)", "injective", "refuted", "it is SiLU, rescaled", a="[0.5,2]")
    yield ask(SNAKE, "homeomorphism", "proved", "the slope is 1 + sin(2ax)", a="(0,inf)")
    yield ask("x + tanh(a*x)", "injective", "proved", "the slope is 1 + a sech²", a="[-1,5]")
    yield ask("x + a*tanh(b*x)", "injective", "proved", "ab is above −1", a="[-0.4,3]", b="[0,2]")
    yield ask("x + a*x/(b + abs(x))", "injective", "proved", "a radial flow with a > −b", a="[-0.5,4]", b="[1,2]")
    yield ask(PAIR, "injective", "proved", "it is x plus a contraction", a="[-0.9,0.9]")
    yield ask(PAIR, "injective", "refuted", "the determinant changes sign", a="[0,1.5]")
    yield ask(COUPLING, "homeomorphism", "proved", "it is triangular", a="R", b="[-1,1]")
    back = "(x1, (x2 - b*x1)*exp(-a*tanh(x1)))"
    yield ask(COUPLING, "inverse", "proved", "it undoes each step", back, a="R", b="R")
