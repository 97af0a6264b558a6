"""The Poincaré ball and the hyperboloid, as geoopt and hypll write them."""

from collections.abc import Callable, Iterator
from functools import partial

import geoopt
import torch
from hypll import nn as hnn
from hypll.manifolds.poincare_ball import Curvature, PoincareBall
from hypll.manifolds.poincare_ball.math import diffgeom
from hypll.tensors import ManifoldTensor, TangentTensor
from torch import nn

from benchmarks._modules import Chain, dense
from benchmarks._questions import Question

PROJECTED = "the projection keeps every output within 0.996 of the radius"
CLAMPED = "beyond a clamp on the norm, a whole ray has one value"
MOBIUS = "a Möbius translation is an isometry of the ball"
BIAS = torch.tensor([0.25, -0.125])
MATRIX = torch.tensor([[2.0, 1.0], [1.0, 1.0]])


def geoopt_network(*widths: int, c: float = 1.0, double: bool = False) -> nn.Module:
    ball = geoopt.PoincareBall(c)
    network = Chain(ball.logmap0, dense(*widths), ball.expmap0)
    network.ball = ball
    return network.double() if double else network


def geoopt_questions() -> Iterator[Question]:
    ball, lorentz, sphere = geoopt.PoincareBall(), geoopt.Lorentz(), geoopt.Sphere()
    stereographic, k = geoopt.SphereProjection(), torch.tensor(1.0)
    maps = geoopt.manifolds.lorentz.math
    onto = {"space": "ball(2)"}
    for name, make, domain in (
        ("network", partial(geoopt_network, 2, 8, 2), "ball(2)"),
        ("network, c = 2", partial(geoopt_network, 3, 16, 16, 3, c=2.0), "ball(3, c=2)"),
        ("network, float64", partial(geoopt_network, 2, 8, 2, double=True), "ball(2)"),
        ("network, 16 dimensions", partial(geoopt_network, 16, 64, 16), "ball(16)"),
    ):
        yield Question(f"geoopt {name}: universal", make, "universal", domain, "refuted", PROJECTED, "proved")
    narrow = partial(geoopt_network, 2, 1, 2)
    yield Question("geoopt narrow network", narrow, "universal", "ball(2)", "refuted", "one unit", "refuted")
    yield Question("geoopt expmap0: injective", lambda: ball.expmap0, "injective", "R^3", "refuted", CLAMPED, "proved")
    yield Question("geoopt expmap0, small", lambda: ball.expmap0, "injective", "ball(2, 2)", "proved", "tanh 2 < 0.996")
    yield Question(
        "geoopt expmap0: onto", lambda: ball.expmap0, "homeomorphism", "R^2", "refuted", PROJECTED, "proved", onto
    )
    yield Question("geoopt logmap0", lambda: ball.logmap0, "injective", "ball(3)", "refuted", CLAMPED, "proved")
    yield Question(
        "geoopt logmap0, inside", lambda: ball.logmap0, "injective", "ball(3, 0.9)", "proved", "artanh rises"
    )
    yield Question("geoopt projx", lambda: ball.projx, "section", "R^2", "proved", "it is a retraction")
    add = partial(ball.mobius_add, y=BIAS, project=False)
    yield Question("geoopt mobius_add", lambda: add, "injective", "ball(2)", "proved", MOBIUS)
    projected = partial(ball.mobius_add, y=BIAS)
    yield Question(
        "geoopt mobius_add, projected", lambda: projected, "injective", "ball(2)", "refuted", CLAMPED, "proved"
    )
    product = partial(ball.mobius_matvec, MATRIX)
    yield Question("geoopt mobius_matvec", lambda: product, "injective", "ball(2)", "refuted", CLAMPED, "proved")
    scaled = partial(ball.mobius_scalar_mul, torch.tensor(0.5))
    yield Question(
        "geoopt mobius_scalar_mul", lambda: scaled, "injective", "ball(2, 0.9)", "proved", "its profile rises"
    )
    down = partial(maps.lorentz_to_poincare, k=k)
    yield Question(
        "geoopt to the ball", lambda: down, "homeomorphism", "hyperboloid(3)", "proved", "a chart", None, onto
    )
    tangent = partial(nn.functional.pad, pad=(1, 0))
    yield Question(
        "geoopt Lorentz network",
        lambda: Chain(lorentz.logmap0, dense(3, 8, 2), tangent, lorentz.expmap0),
        "universal",
        "hyperboloid(3)",
        "proved",
        "in the spatial coordinates both ends are radial, with rising and unbounded profiles",
        "proved",
        {"space": "hyperboloid(3)"},
    )
    back = {"inverse": ball.expmap0}
    yield Question(
        "geoopt round trip", lambda: ball.logmap0, "inverse", "ball(2)", "refuted", PROJECTED, "proved", back
    )
    yield Question("geoopt Lorentz projx", lambda: lorentz.projx, "injective", "R^3", "refuted", "it ignores time")
    yield Question("geoopt Sphere projx", lambda: sphere.projx, "section", "nonzero(3)", "proved", "a retraction")
    yield Question("geoopt Sphere projx, injective", lambda: sphere.projx, "injective", "nonzero(3)", "refuted", "rays")
    yield Question("geoopt inv_sproj", lambda: stereographic.inv_sproj, "injective", "R^2", "proved", "a chart")


class HypllNetwork(nn.Module):  # type: ignore[misc]
    """Log, a Euclidean network and Exp, or else one of hypll's own layers."""

    def __init__(self, core: nn.Module | None = None, layer: Callable[..., nn.Module] | None = None) -> None:
        super().__init__()
        self.ball = PoincareBall(Curvature(1.0, constraining_strategy=lambda c: c))
        self.core, self.layer = core, layer and layer(manifold=self.ball)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        point = ManifoldTensor(x, self.ball, man_dim=-1)
        if self.core is None:
            return self.layer(point).tensor  # type: ignore[misc]
        tangent = self.core(self.ball.logmap(None, point).tensor)
        return self.ball.expmap(TangentTensor(tangent, manifold=self.ball, man_dim=-1)).tensor


def hypll_questions() -> Iterator[Question]:
    c = torch.tensor(1.0)
    exp, log = partial(diffgeom.expmap0, c=c), partial(diffgeom.logmap0, c=c)
    yield Question(
        "hypll network", lambda: HypllNetwork(dense(2, 8, 2)), "universal", "ball(2)", "refuted", PROJECTED, "proved"
    )
    yield Question("hypll expmap0", lambda: exp, "injective", "R^2", "refuted", CLAMPED, "proved")
    yield Question("hypll logmap0", lambda: log, "homeomorphism", "ball(2)", "proved", "artanh is onto")
    yield Question(
        "hypll HReLU", lambda: HypllNetwork(layer=hnn.HReLU), "injective", "ball(2)", "refuted", "a quadrant is lost"
    )
    add = partial(diffgeom.mobius_add, BIAS, c=c)
    yield Question(
        "hypll mobius_add", lambda: add, "homeomorphism", "ball(2)", "proved", MOBIUS, None, {"space": "ball(2)"}
    )
    layer = partial(HypllNetwork, layer=partial(hnn.HLinear, 3, 2))
    yield Question("hypll HLinear", layer, "injective", "ball(3)", "refuted", "three dimensions do not fit in two")


def questions() -> Iterator[Question]:
    yield from geoopt_questions()
    yield from hypll_questions()
