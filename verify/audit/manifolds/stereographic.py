"""Constant curvature k of either sign. The parameter `curvature` is the ball's c = −k, and lengths are geodesic."""

import math
from functools import cached_property

import numpy as np

from verify.audit.declaration import Geometry, Operation, riemannian, shared
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import Argument, Base, Curvature, Kind, Layout, Measured, norm
from verify.audit.regions import themes
from verify.audit.regions.region import Family, InputGenerator, Linear, Region, lengths_below, tangent_regions
from verify.audit.ties import Tie
from verify.reference import stereographic


class SignedCurvature(Curvature):
    def magnitude(self, array: Array) -> float:
        return -float(array)

    def length(self, array: Array, base: Base) -> float:
        """k enters as k‖x‖², so its unit does not vanish with it."""
        return max(abs(float(array)), 1 / max(1.0, norm(base.point)) ** 2)


class Point(Kind):
    def measures(self, array: Array, base: Base) -> Measured:
        yield "radius", self.separation(0 * array, array, base.c)

    def separation(self, x: Array, y: Array, c: float) -> float:
        return float(stereographic.dist(x, y, -c) * (abs(c) or 1.0) ** 0.5)

    def speed(self, tangent: Array, base: Base) -> float:
        return float(np.sqrt(stereographic.inner(base.point, tangent, tangent, -base.c) * (abs(base.c) or 1.0)))


NEGATED = Layout("curvature", "it takes the curvature to be −k; pass −k in the adapter", np.negative, np.negative)
K = shared("k", SignedCurvature("signed curvature", 0, layouts=(NEGATED,)), "curvature")
POINT = Point("point", 1, distance="stereographic.dist", clamped="radius")
TANGENT = Kind("tangent", 1, tangent=True)


def _antipode_gap(x: Array, y: Array, k: Array) -> float:
    """The antipode of x is −x/(k‖x‖²)."""
    return norm(x / norm(x) + k * norm(x) * y) if k > 0 and x.any() else 1.0


def any_direction(got: Array, right: Array, *arguments: Array) -> float:
    """From a point to its antipode, every tangent of the right length leads."""
    return float(abs(np.linalg.norm(got) - np.linalg.norm(right)))


class StereographicGenerator(InputGenerator):
    """With `euclidean`, points keep their size while the curvature passes through 0."""

    @cached_property
    def heading(self) -> Array:
        return self.direction()

    @cached_property
    def unit(self) -> float:
        return 1.0 if self.p.get("euclidean") else float((abs(self.p["curvature"]) or 1.0) ** -0.5)

    def at(self, direction: Array, radius: float) -> Array:
        return direction * (self.unit * (math.tanh if self.p["curvature"] > 0 else math.tan)(radius / 2))

    def step(self, length: float) -> Array:
        return np.asarray(
            self.direction() * (length * self.unit * (1 - self.p["curvature"] * norm(self.base()) ** 2) / 2)
        )

    def curvature(self) -> Array:
        return np.array(0.0 - self.p["curvature"])

    def base(self) -> Array:
        return np.asarray(
            self.heading * self.p["norm"] if "norm" in self.p else self.at(self.heading, self.p["radius"])
        )

    def other(self) -> Array:
        x = self.base()
        if "separation" in self.p:
            return x + self.step(self.p["separation"])
        if "gap" in self.p:
            antipode = x / (self.p["curvature"] * (x @ x))
            return np.asarray(antipode + self.direction() * (self.p["gap"] * norm(antipode)))
        direction = self.direction()
        radius = self.p["radius"] * self.p["ratio"] if "ratio" in self.p else self.p["radius2"]
        return self.at(-direction if direction @ self.heading > 0.85 else direction, radius)

    def tangent(self) -> Array:
        return self.step(self.p["length"])


def regions(dtype: Dtype) -> list[Region]:
    def either_sign(low: float, high: float) -> list[tuple[float, float]]:
        return [(low, high), (-low, -high)]

    narrow, pair, small = dtype.name == "float16", ("other",), lengths_below(0.05, dtype)
    curvatures = [-1.0, -1.0, 1.0, (-0.3, -3.5), *either_sign(0.3, 3.5)]
    typical = {"curvature": curvatures, "radius": (0.3, 1.2), "radius2": (0.3, 1.2), "length": (0.2, 1.2)}
    bands = {"radius": [(1e-2, 0.3), Linear(0.3, 2.8)], "ratio": (0.3, 1), "length": (1e-2, 3)}
    crossing = {"curvature": [sign for span in small for sign in either_sign(*span)], "euclidean": True}
    boundary = {"curvature": 1.0, "radius": Linear(1, math.log(0.5 / dtype.eps)), "ratio": 1}
    pole = {"curvature": -1.0, "norm": (3, dtype.eps**-0.4 + 3)}
    cut_locus = {"curvature": -1.0, "norm": (0.3, 3), "gap": (dtype.eps, 0.1)}
    antipodal = {"curvature": -1.0, "norm": [1.0, 0.5, 2.0], "gap": 0.0, "axes": [True, True, False]}
    low, high = either_sign(1e-2 if narrow else 1e-8, 0.2), either_sign(5, 50 if narrow else 1e4)
    return [
        Region("typical", themes.ORDINARY, "moderate inputs at curvatures of either sign", typical, sizes=(3, 2, 5)),
        Region("origin", themes.ZERO, "the origin", {"radius": 0.0, "radius2": [0.0, 0.7, 1.2]}, effort=0.7),
        Region("tiny", themes.SMALL, "every point very near the origin", {"radius": small, "ratio": (0.3, 3)}),
        Region("bands", themes.BAND, "every band of moderate norms", bands, effort=2),
        Region("coincident", themes.COINCIDENT, "equal points", {"separation": 0.0}, pair, effort=0.7),
        Region("nearby", themes.SMALL, "points down to an ulp apart", {"separation": (dtype.eps, 0.1)}, pair),
        *tangent_regions(dtype, longest=8),
        Region("flat", themes.CURVATURE, "k = 0", {"curvature": 0.0, "euclidean": True}, effort=0.7),
        Region(
            "nearly-flat", themes.CURVATURE, "k on either side of 0, with points of norm near 1", crossing, effort=3
        ),
        Region("boundary", themes.FAR, "k = −1, at radii out to the last ulps", boundary),
        Region("pole", themes.FAR, "k = 1, near the point at infinity", pole),
        Region("cut-locus", themes.CUT, "k = 1, at nearly antipodal points", cut_locus, pair, effort=1.5),
        Region("antipodal", themes.CUT, "k = 1, at antipodal points", antipodal, pair, effort=0.7),
        Region("low-curvature", themes.CURVATURE, "a very large ball or sphere", {"curvature": low}),
        Region("high-curvature", themes.CURVATURE, "a very small ball or sphere", {"curvature": high}),
        Region("axes", themes.AXES, "vectors along the coordinate axes", {"axes": True}, effort=0.7),
        Region("one-dimension", themes.SHAPE, "dimension 1", sizes=(1,), effort=0.5),
        Region("high-dimension", themes.SHAPE, "dimensions 16 and 64", sizes=(16, 64), effort=0.4),
    ]


SPACE = Family("signed curvature", StereographicGenerator, regions, batches=6)

OPERATIONS = [
    *riemannian("stereographic", SPACE, POINT, TANGENT, K, tie=Tie(_antipode_gap, any_direction)),
    Operation(
        "stereographic.add",
        (Argument("x", POINT, "base"), Argument("y", POINT, "other"), K),
        POINT,
        SPACE,
        "Möbius addition x ⊕ y",
    ),
]
GEOMETRIES = {
    "stereographic": Geometry("the stereographic model", lambda n, c: np.zeros(n), 1.2, "k", cut_locus=math.pi)
}
