"""Spline flows, as nflows, zuko and normflows write them, and other layers that choose among pieces."""

from collections.abc import Callable, Iterator
from functools import partial

import normflows
import torch
import zuko
from nflows import transforms
from nflows.nn.nets import ResidualNet
from torch import nn

from benchmarks._modules import Chain
from benchmarks._questions import Question

BINS = "each bin has a positive slope, and ends where the next begins"
FIRST = {"output": 0}
UNIT = {"output": 0, "space": "[0,1]^2"}


def shaken(make: Callable[[], nn.Module]) -> Callable[[], nn.Module]:
    """With its weights moved, as by training: most of these layers start as the identity."""

    def build() -> nn.Module:
        model = make()
        with torch.no_grad():
            for weights in model.parameters():
                weights.add_(0.3 * torch.randn_like(weights))
        return model

    return build


def coupling_flow() -> nn.Module:
    conditioner = partial(ResidualNet, hidden_features=32)
    layers = []
    for mask in ([1, -1, 1, -1], [-1, 1, -1, 1]) * 2:
        spline = transforms.PiecewiseRationalQuadraticCouplingTransform(mask, conditioner, 8, "linear", 3.0)
        layers += [spline, transforms.LULinear(4)]
    return transforms.CompositeTransform(layers)


def zuko_transform(backwards: bool = False) -> Callable[[torch.Tensor], torch.Tensor]:
    flow = shaken(partial(zuko.flows.NSF, 2, transforms=2, hidden_features=[32, 32]))()
    return lambda x: (flow().transform.inv if backwards else flow().transform)(x)


def interpolated(heights: list[float], nudge: float = 0) -> Callable[[torch.Tensor], torch.Tensor]:
    """The broken line through these heights at 0, 1/4, 1/2 and 1. Its last piece is raised by `nudge`."""
    knots, values = torch.tensor([0, 0.25, 0.5, 1]), torch.tensor(heights)

    def line(x: torch.Tensor) -> torch.Tensor:
        k = (torch.searchsorted(knots, x) - 1).clamp(0, 2)
        slopes = values.diff() / knots.diff()
        return values[k] + slopes[k] * (x - knots[k]) + nudge * (k == 2)

    return line


def masked_tails(x: torch.Tensor) -> torch.Tensor:
    y, outside = x.clone(), x.abs() > 1
    y[outside] = x[outside].sign() * (1 + torch.log(x[outside].abs()))
    return y


def questions() -> Iterator[Question]:
    fixed = partial(transforms.PiecewiseRationalQuadraticCDF, [2], 8)
    tailed = shaken(partial(fixed, tails="linear", tail_bound=3.0))
    autoregressive = shaken(
        partial(transforms.MaskedPiecewiseRationalQuadraticAutoregressiveTransform, 3, 16, num_bins=8, tails="linear")
    )
    linear = shaken(partial(transforms.PiecewiseLinearCDF, [2], 5))
    coupled = shaken(partial(normflows.flows.CoupledRationalQuadraticSpline, 2, 1, 16))
    ordered = shaken(partial(normflows.flows.AutoregressiveRationalQuadraticSpline, 2, 1, 16, num_bins=4))
    for name, make, claim, domain, options in (
        ("nflows spline", tailed, "injective", "R^2", FIRST),
        ("nflows spline, backwards", lambda: tailed().inverse, "homeomorphism", "R^2", FIRST),
        ("nflows spline on the square", shaken(fixed), "homeomorphism", "[0,1]^2", UNIT),
        ("nflows linear spline", linear, "homeomorphism", "[0,1]^2", UNIT),
        ("nflows coupling flow", shaken(coupling_flow), "homeomorphism", "R^4", FIRST),
        ("nflows autoregressive spline", autoregressive, "injective", "[-1,1]^3", FIRST),
        ("nflows spline: covering", tailed, "covering", "R^2", FIRST),
        ("zuko NSF", zuko_transform, "homeomorphism", "R^2", {}),
        ("zuko NSF, backwards", partial(zuko_transform, True), "injective", "R^2", {}),
        ("normflows coupled spline", coupled, "homeomorphism", "R^2", FIRST),
        ("normflows coupled spline, backwards", lambda: coupled().inverse, "injective", "R^2", FIRST),
        ("normflows autoregressive spline", ordered, "section", "R^2", FIRST),
    ):
        yield Question(name, make, claim, domain, "proved", BINS, None, options)
    yield Question(
        "nflows spline, then ReLU",
        lambda: Chain(tailed(), lambda pair: pair[0].relu()),
        "injective",
        "R^2",
        "refuted",
        "far out both inputs are negative",
    )
    torch.manual_seed(0)
    small = shaken(
        partial(
            transforms.PiecewiseRationalQuadraticCouplingTransform,
            [1, -1],
            partial(ResidualNet, hidden_features=16),
            4,
            "linear",
        )
    )
    flow, other = small(), small()
    for name, given, truth, because in (
        ("its inverse", flow, "proved", "it solves each bin's quadratic"),
        ("another's inverse", other, "refuted", "the knots differ"),
    ):
        asked = {"output": 0, "inverse": given.inverse}
        yield Question(f"nflows coupling: {name}", lambda: flow, "inverse", "R^2", truth, because, None, asked)
    rising, folded = [0, 0.1, 0.7, 1], [0, 0.6, 0.3, 1]
    for name, function, claim, domain, truth, because in (
        ("broken line", interpolated(rising), "injective", "[0,1]^1", "proved", BINS),
        ("broken line that turns", interpolated(folded), "injective", "[0,1]^1", "refuted", "it rises and falls"),
        ("one ulp back", interpolated(rising, -(2.0**-24)), "injective", "[0,1]^1", "refuted", "two pieces overlap"),
        ("one ulp on", interpolated(rising, 2.0**-24), "homeomorphism", "R^1", "refuted", "it jumps"),
        ("logarithmic tails", masked_tails, "homeomorphism", "R^2", "proved", "they meet x at ±1, and diverge"),
        ("Hardshrink", nn.Hardshrink(), "injective", "R^2", "refuted", "it is flat near 0"),
        ("Threshold above it", nn.Threshold(1, 0), "injective", "(1,5)^2", "proved", "it is the identity there"),
        ("dither", lambda x: x + x.round() / 4, "section", "R^1", "refuted", "it jumps"),
        ("angle wrapping", lambda x: x % 6.25, "injective", "[-10,10]^1", "refuted", "it is periodic"),
        ("signed square", lambda x: x.sign() * x**2, "homeomorphism", "R^2", "proved", "it is x|x|"),
    ):
        yield Question(name, partial(lambda given: given, function), claim, domain, truth, because)
