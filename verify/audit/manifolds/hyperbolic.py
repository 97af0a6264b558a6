"""The Poincaré ball and the hyperboloid. Radii and lengths are geodesic, in units of 1/√c."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verify import reference
from verify.audit.declaration import C, Convention, Geometry, Operation, W, riemannian, shared
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import Argument, Arguments, Base, Kind, Layout, Measured, norm
from verify.audit.regions import themes
from verify.audit.regions.region import (
    Family,
    InputGenerator,
    Linear,
    Region,
    lengths_below,
    tangent_regions,
    weight_regions,
)


def _lorentz(u: Array, v: Array) -> float:
    return float(u[1:] @ v[1:] - u[0] * v[0])


def _time_axis(point: Array) -> Array:
    """The multiple n of the time axis with ⟨point, n⟩ = 1."""
    return np.asarray(np.eye(1, len(point))[0] / -point[0])


@dataclass(frozen=True)
class Ball(Kind):
    """`c` is that of a function which takes no curvature."""

    c: float = 1.0

    def polar(self, point: Array, c: float) -> tuple[float, Array]:
        """The distance from the origin, and the unit vector towards the point."""
        return float(2 * np.arctanh(min((self.c * c) ** 0.5 * norm(point), 1.0))), point / (norm(point) or 1.0)

    def measures(self, array: Array, base: Base) -> Measured:
        yield "radius", self.polar(array, base.c)[0]

    def separation(self, x: Array, y: Array, c: float) -> float:
        # The law of cosines, as sinh²(d/2) = sinh²((r − s)/2) + sinh r sinh s sin²(angle/2).
        (r, u), (s, v) = self.polar(x, c), self.polar(y, c)
        across = np.sqrt(np.sinh(r) * np.sinh(s)) * norm(u - v) / 2
        return float(2 * np.arcsinh(np.hypot(np.sinh((r - s) / 2), across)))

    def speed(self, tangent: Array, base: Base) -> float:
        return float(base.c**0.5 * norm(tangent) * (1 + np.cosh(self.polar(base.point, base.c)[0])))


class Hyperboloid(Ball):
    """⟨x, x⟩ = −1/c, kept by the time coordinate."""

    def polar(self, point: Array, c: float) -> tuple[float, Array]:
        return math.asinh((self.c * c) ** 0.5 * norm(point[1:])), point[1:] / (norm(point[1:]) or 1.0)

    def speed(self, tangent: Array, base: Base) -> float:
        radius, outward = self.polar(base.point, base.c)
        radial = outward @ tangent[1:]
        return math.sqrt(base.c) * math.hypot(norm(tangent[1:] - radial * outward), radial / np.cosh(radius))

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        space = dtype.round(array[1:])
        return np.append(math.hypot((self.c * base.c) ** -0.5, norm(space)), space)

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        c, rate, normal = base.c, base.c_velocity, _time_axis(array)
        velocity = velocity + normal * (rate / (2 * c * c) - _lorentz(array, velocity))
        return velocity, -normal * (_lorentz(velocity, velocity) + rate * rate / c**3)


class HyperboloidTangent(Kind):
    """⟨x, v⟩ = 0, kept by the time coordinate."""

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        space = dtype.round(array[1:])
        return np.append(base.point[1:] @ space / base.point[0], space)

    def worst_moves(self, array: Array, base: Base, dtype: Dtype, reach: float) -> Iterator[tuple[Array, float]]:
        yield from super().worst_moves(array, base, dtype, reach)
        # A rounded tangent is not quite tangent. The oracle mends its time; projecting it is just as right.
        yield base.point * (base.c * base.point[0] * self.spacing(array, dtype)), 1

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        normal = _time_axis(base.point)
        velocity = velocity - normal * (_lorentz(base.point, velocity) + _lorentz(base.velocity, array))
        return velocity, -normal * (2 * _lorentz(base.velocity, velocity) + _lorentz(base.acceleration, array))


TIME_LAST = Layout(
    "layout",
    "it puts the time coordinate last; roll the last axis in the adapter",
    lambda array: np.roll(array, -1),
    lambda array: np.roll(array, 1),
)
BALL_POINT = Ball("point of the ball", 1, distance="poincare.dist", clamped="radius")
BALL_TANGENT = Kind("tangent to the ball", 1, tangent=True)
SHEET_POINT = Hyperboloid("point of the hyperboloid", 1, distance="hyperboloid.dist", implied=1, layouts=(TIME_LAST,))
SHEET_TANGENT = HyperboloidTangent("tangent to the hyperboloid", 1, tangent=True, implied=1, layouts=(TIME_LAST,))


class HyperbolicGenerator(InputGenerator):
    @cached_property
    def unit(self) -> float:
        return float(self.p["curvature"] ** -0.5)

    @cached_property
    def shrink(self) -> float:
        """With `euclidean`, lengths stay as they are while the curvature vanishes."""
        return 1 / self.unit if self.p.get("euclidean") else 1.0

    @cached_property
    def heading(self) -> Array:
        return self.direction()

    @cached_property
    def radius(self) -> float:
        return float(self.p["radius"] * self.shrink)

    def other_place(self) -> tuple[Array, float]:
        radius = self.radius * self.p["ratio"] if "ratio" in self.p else self.p["radius2"] * self.shrink
        direction = self.course()
        too_close = self.size > 1 and not self.p.get("collinear") and direction @ self.heading > 0.85
        return -direction if too_close else direction, radius

    def course(self) -> Array:
        return self.heading * self.random.choice([-1, 1]) if self.p.get("collinear") else self.direction()

    def ball_at(self, direction: Array, radius: float) -> Array:
        return direction * (math.tanh(radius / 2) * self.unit)

    def ball(self) -> Array:
        return self.ball_at(self.heading, self.radius)

    def ball_step(self, length: float) -> Array:
        return self.course() * (length * self.shrink * self.unit / (1 + math.cosh(self.radius)))

    def ray(self) -> Array:
        """A tangent at the origin that reaches the region's radius."""
        return self.heading * (self.radius * self.unit / 2)

    def bias(self) -> Array:
        vector = self.batch_random.standard_normal(self.outputs)
        return self.ball_at(vector / norm(vector), self.p["bias"] * self.shrink)

    def offsets(self) -> Array:
        return np.asarray(self.batch_random.uniform(-0.5, 0.5, self.outputs) * self.p["bias"] * self.shrink * self.unit)


class BallGenerator(HyperbolicGenerator):
    def base(self) -> Array:
        return self.ball()

    def other(self) -> Array:
        if "separation" in self.p:
            return self.base() + self.ball_step(self.p["separation"])
        return self.ball_at(*self.other_place())

    def tangent(self) -> Array:
        return self.ball_step(self.p["length"])

    def normal(self) -> Array:
        return np.asarray(self.course() * self.p["normal"])


class HyperboloidGenerator(HyperbolicGenerator):
    """Time coordinates are left at 0, and filled in after rounding."""

    def at(self, direction: Array, radius: float) -> Array:
        return np.append(0.0, direction * (math.sinh(radius) * self.unit))

    def step(self, length: float) -> Array:
        direction = self.course()
        boosted = direction + (math.cosh(self.radius) - 1) * (direction @ self.heading) * self.heading
        return np.append(0.0, boosted * (length * self.shrink * self.unit))

    def base(self) -> Array:
        return self.at(self.heading, self.radius)

    def other(self) -> Array:
        if "separation" in self.p:
            return self.base() + self.step(self.p["separation"])
        return self.at(*self.other_place())

    def tangent(self) -> Array:
        return self.step(self.p["length"])


def regions(dtype: Dtype) -> list[Region]:
    # At this radius a point of the ball is 4 eps from the boundary.
    edge = math.log(0.5 / dtype.eps)
    far, small = Linear(2, 0.75 * edge), lengths_below(0.05, dtype)
    narrow = dtype.name == "float16"
    typical = {
        "curvature": [1.0, 1.0, 1.0, 1.0, 0.25, 4.0, (0.3, 0.9), (1.2, 3.5)],
        "radius": (0.3, 1.8),
        "radius2": (0.3, 1.8),
        "length": (0.2, 1.5),
        "normal": (0.5, 2),
        "weight": (0.4, 1),
        "bias": (0.2, 1),
    }
    pair = ("other",)
    bands = {"radius": [(1e-2, 0.3), Linear(0.3, 2), Linear(2, 5)], "ratio": (0.3, 1.2), "length": (1e-2, 4)}
    line = {"collinear": True, "radius": (0.5, 0.7 * edge), "ratio": (0.5, 1.2), "length": (0.1, 10)}
    flat = {"curvature": (1e-3 if narrow else 1e-11, 1e-2), "euclidean": True}
    return [
        Region("typical", themes.ORDINARY, "moderate inputs at curvatures from 1/4 to 4", typical, sizes=(3, 2, 5)),
        Region("origin", themes.ZERO, "the origin", {"radius": 0.0, "radius2": [0.0, 0.7, 1.5], "bias": [0.0, 0.5]}),
        Region("to-origin", themes.ZERO, "the second point at the origin", {"radius2": 0.0}, pair, effort=0.5),
        Region("tiny", themes.SMALL, "every point very near the origin", {"radius": small, "ratio": (0.3, 3)}),
        Region("near-origin", themes.SMALL, "one point very near the origin", {"radius": small}, pair),
        Region("bands", themes.BAND, "every band of moderate norms", bands, effort=3),
        Region("boundary", themes.FAR, "radii out to the last ulps", {"radius": Linear(1, edge), "ratio": 1}, effort=2),
        Region("one-far", themes.FAR, "the first point far out", {"radius": far}, pair),
        Region("other-far", themes.FAR, "the second point far out", {"radius2": far}, pair),
        Region("coincident", themes.COINCIDENT, "equal points", {"separation": 0.0, "radius": (0.1, 0.6 * edge)}, pair),
        Region(
            "nearby", themes.SMALL, "points down to an ulp apart", {"separation": (dtype.eps, 0.1)}, pair, effort=1.5
        ),
        Region("nearby-far", themes.FAR, "close points far out", {"separation": (1e-3, 0.4), "radius": far}, pair),
        Region("collinear", themes.FAR, "all on one line through the origin", line, ("other", "tangent")),
        *tangent_regions(dtype, longest=8 if narrow else 40),
        *weight_regions(dtype, radius=(1, 0.6 * edge), bias=(0.1, 0.4 * edge)),
        Region("axes", themes.AXES, "vectors along the coordinate axes", {"axes": True}),
        Region("flat", themes.CURVATURE, "curvature near 0, with points of norm near 1", flat),
        Region("low-curvature", themes.CURVATURE, "a very large ball", {"curvature": (1e-2 if narrow else 1e-8, 0.2)}),
        Region("high-curvature", themes.CURVATURE, "a very small ball", {"curvature": (5, 50 if narrow else 1e4)}),
        Region("one-dimension", themes.SHAPE, "dimension 1", sizes=(1,), effort=0.5),
        Region("high-dimension", themes.SHAPE, "dimensions 16, 64 and 300", sizes=(16, 64, 300), effort=0.75),
    ]


BALL = Family("ball", BallGenerator, regions, batches=8)
HYPERBOLOID = Family("hyperboloid", HyperboloidGenerator, regions, batches=8)


def _with_tangent_bias(arguments: Arguments) -> Arguments:
    weight, bias, x, c = arguments
    return weight, reference.poincare.log0(bias, c), x, c


TANGENT_BIAS = Convention(
    "bias", "it stores its bias in the tangent space at the origin; pass log0(b) in the adapter", _with_tangent_bias
)


def _operations() -> Iterator[Operation]:
    point, tangent, ball = BALL_POINT, BALL_TANGENT, BALL
    x, y = Argument("x", point, "base"), Argument("y", point, "other")
    plane = Argument("p", point, "other"), Argument("a", Kind.VECTOR, "normal")
    normals = shared("Z", Kind.MATRIX, "weight"), shared("r", Kind.VECTOR, "offsets")
    yield from riemannian("poincare", ball, point, tangent, C)
    yield Operation("poincare.exp0", (Argument("v", tangent, "ray"), C), point, ball, "exp at the origin")
    yield Operation("poincare.log0", (Argument("y", point, "base"), C), tangent, ball, "log at the origin")
    yield Operation("poincare.add", (x, y, C), point, ball, "Möbius addition x ⊕ y")
    yield Operation("poincare.matvec", (W, x, C), point, ball, "W ⊗ x = exp0(W log0(x)); W is (out, in)")
    yield Operation(
        "poincare.linear",
        (W, shared("b", point, "bias"), x, C),
        point,
        ball,
        "(W ⊗ x) ⊕ b",
        conventions=(TANGENT_BIAS,),
    )
    yield Operation(
        "poincare.mlr", (x, *plane, C), Kind.SCALAR, ball, "signed distance to the hyperplane through p with normal a"
    )
    yield Operation(
        "poincare.fc", (*normals, x, C), point, ball, "the layer of Shimizu et al. (2021); Z is (out, in), r is (out,)"
    )
    sheet, family = SHEET_POINT, HYPERBOLOID
    yield from riemannian("hyperboloid", family, sheet, SHEET_TANGENT, C)
    yield Operation("hyperboloid.to_ball", (Argument("x", sheet, "base"), C), point, family, "isometry to the ball")
    yield Operation("hyperboloid.from_ball", (Argument("y", point, "ball"), C), sheet, family, "its inverse")


OPERATIONS = list(_operations())
GEOMETRIES = {
    "poincare": Geometry("the Poincaré ball", lambda n, c: np.zeros(n), 6, "c"),
    "hyperboloid": Geometry("the hyperboloid", lambda n, c: np.eye(n + 1)[0] / np.sqrt(c), 3, "c", embedded=True),
}
