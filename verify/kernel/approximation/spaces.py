"""Models Exp ∘ map ∘ Log between manifolds, and bounds on their geodesic distance from a target.

A point is a vector in R^n or in the Poincaré ball, a non-zero vector of the plane for its direction on the circle,
or the upper triangle of an SPD matrix of size 1 or 2. Log and Exp are taken at the origin, at angle 0 and at I.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import mul
from typing import Any

from flint import arb, arb_mat, arb_poly, fmpq

from verify.kernel import graph
from verify.kernel.approximation.ridges import Region
from verify.kernel.approximation.series import ARTANH_RATIO
from verify.kernel.approximation.taylor import Model, Taylor
from verify.kernel.core import Context
from verify.kernel.expressions import variable
from verify.kernel.numbers import rational
from verify.kernel.rejection import require

SPACES = ("euclidean", "poincare", "spd", "circle")
MAX_WIDTH = 1024
MAX_COEFFICIENTS = 2**22  # of the models of all layers together


def length(spans: Sequence[arb]) -> arb:
    """An upper bound on the Euclidean norm."""
    return sum((span.abs_upper() ** 2 for span in spans), arb(0)).upper().sqrt()


@dataclass(frozen=True)
class Space:
    name: str = "euclidean"
    curvature: fmpq | None = None  # c, for the ball of curvature -c

    def log(self, point: Sequence[Model], taylor: Taylor, context: Context) -> list[Model]:
        """Coordinates of Log; for SPD matrices they are orthonormal. Rejects unless the point is in the space."""
        require(self.name != "circle", "the circle has no continuous logarithm")
        if self.name == "euclidean":
            return list(point)
        context.spend(150 * taylor.order + taylor.cost(("log", "x1")) * 4)
        if self.name == "poincare":
            square = sum((taylor.multiply(x, x) for x in point), arb_poly()) * arb(self.curvature)
            ratio = taylor.compose(ARTANH_RATIO, square)
            return [taylor.multiply(ratio, x) for x in point]
        if len(point) == 1:
            return [taylor.compose("log", point[0])]
        # M = t(I + N) with N traceless and N² = qI, so log M = (log t + log(1 - q) / 2) I + N artanh(√q) / √q.
        a, b, d = point
        inverse = taylor.compose(fmpq(-1), (a + d) * 0.5)
        diagonal, corner = taylor.multiply((a - d) * 0.5, inverse), taylor.multiply(b, inverse)
        square = taylor.multiply(diagonal, diagonal) + taylor.multiply(corner, corner)
        ratio = taylor.compose(ARTANH_RATIO, square)
        mean = taylor.compose("log", (a + d) * 0.5) + taylor.compose("log", 1 - square) * 0.5
        diagonal, corner = taylor.multiply(diagonal, ratio), taylor.multiply(corner, ratio)
        return [mean + diagonal, corner * arb(2).sqrt(), mean - diagonal]

    def distance(
        self, tangent: Sequence[Model], point: Sequence[Model], taylor: Taylor, context: Context
    ) -> tuple[arb, list[Model]]:
        """A factor and models, such that the distance from Exp(tangent) to the point is at most factor · |models|."""
        if self.name == "circle":
            (angle,), (x, y) = tangent, point
            context.spend(6 * taylor.cost(("sin", "x1")))
            cos, sin = taylor.compose("cos", angle), taylor.compose("sin", angle)
            along = taylor.multiply(x, cos) + taylor.multiply(y, sin)
            across = taylor.multiply(y, cos) - taylor.multiply(x, sin)
            require(bool(taylor.span(along) > 0), "the angle may reach a quarter turn")
            return arb(1), [taylor.compose("atan", taylor.multiply(across, taylor.compose(fmpq(-1), along)))]
        goal = self.log(point, taylor, context)
        differences = [u - v for u, v in zip(tangent, goal, strict=True)]
        if self.name == "euclidean" or (self.name == "spd" and len(goal) == 1):
            return arb(1), differences
        # Along the segment between two tangent vectors, Exp stretches lengths by at most sinh(κ)/κ.
        if self.name == "poincare":
            radius = arb.max(*(length([taylor.span(x) for x in vector]) for vector in (tangent, goal)))
            factor, kappa = 2, 2 * arb(self.curvature).sqrt() * radius
        else:
            spreads = ([taylor.span(a - d) / 2, taylor.span(b) / arb(2).sqrt()] for a, b, d in (tangent, goal))
            factor, kappa = 1, arb.max(*map(length, spreads))
        kappa = kappa.upper() + 2.0**-60
        return factor * kappa.sinh() / kappa, differences


def read_charted_space(data: Mapping[str, Any]) -> Space:
    require(data["name"] in SPACES, "unknown space")
    if data["name"] != "poincare":
        require(data.keys() == {"name"}, "only the ball has a curvature")
        return Space(data["name"])
    require(data.keys() == {"name", "curvature"} and bool(rational(data["curvature"]) > 0), "the ball needs c > 0")
    return Space(data["name"], rational(data["curvature"]))


class Composite:
    """map ∘ Log, for any layer graph whose layers have expressions or are exp(A) layers."""

    def __init__(self, taylor: Taylor, source: Space, layers: graph.Map, context: Context) -> None:
        require(max(layers.sizes) <= MAX_WIDTH, f"a layer is wider than {MAX_WIDTH}")
        require(sum(layers.sizes) * taylor.length <= MAX_COEFFICIENTS, "the map is too large for models of this order")
        self.taylor, self.source, self.layers = taylor, source, layers.layers
        self.matrices, self.expressions, self.cost = {}, {}, 10 * len(self.layers)
        for layer in self.layers:
            context.spend(20 * graph.work(layer))
            if layer.op in ("affine", "exp_affine"):
                matrix = arb_mat(layer["weight" if layer.op == "affine" else "generator"].matrix())
                self.matrices[layer] = (matrix if layer.op == "affine" else matrix.exp()).tolist()
                self.cost += layer.size * layer.widths[0] * (2 + taylor.length // 10)
            else:
                self.expressions[layer] = graph.outputs(layer, [variable(k) for k in range(sum(layer.widths))])
                self.cost += taylor.cost(*self.expressions[layer])

    def within(self, region: Region, context: Context) -> "Composite":
        return self

    def models(self, region: Region, context: Context) -> list[Model]:
        context.spend(self.cost)
        values = [self.source.log(self.taylor.coordinates(region.centres, region.radii), self.taylor, context)]
        for layer in self.layers:
            inputs = graph.gather(layer, values)
            if layer in self.matrices:
                rows = zip(self.matrices[layer], layer["bias"].values, strict=True)
                values.append([sum(map(mul, inputs, row), arb_poly([bias])) for row, bias in rows])
            else:
                values.append([self.taylor.evaluate(output, inputs) for output in self.expressions[layer]])
        return values[-1]
