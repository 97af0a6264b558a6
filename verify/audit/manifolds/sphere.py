"""The unit sphere. An angle is given from 0, or as its `gap` below π."""

import math
from functools import cached_property

import numpy as np

from verify.audit.declaration import Geometry, Operation, T, riemannian
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import Argument, Base, Kind, norm
from verify.audit.regions import themes
from verify.audit.regions.region import (
    ENDPOINTS,
    Family,
    InputGenerator,
    Linear,
    Region,
    tangent_regions,
)
from verify.audit.ties import Tie


class UnitVector(Kind):
    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        return array / (norm(array) or 1.0)

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        normal = array / (array @ array)
        velocity = velocity - normal * (array @ velocity)
        return velocity, -normal * (velocity @ velocity)

    def separation(self, x: Array, y: Array, c: float) -> float:
        return 2 * math.atan2(norm(x - y), norm(x + y))


class SphereTangent(Kind):
    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        # Twice, since once leaves a large normal part where the vector was nearly normal.
        for _ in range(2):
            array = array - base.point * (base.point @ array / (base.point @ base.point or 1.0))
        return array

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        normal = base.point / (base.point @ base.point)
        velocity = velocity - normal * (base.point @ velocity + base.velocity @ array)
        return velocity, -normal * (2 * base.velocity @ velocity + base.acceleration @ array)


POINT = UnitVector("unit vector", 1, distance="sphere.dist")
TANGENT = SphereTangent("tangent to the sphere", 1, tangent=True)


def any_meridian(got: Array, right: Array, x: Array, *others: Array) -> float:
    """Every great circle leads from x to its antipode, so only the part along x and the length across it count."""
    pole = x / np.linalg.norm(x)
    across = [np.linalg.norm(each - pole * (pole @ each)) for each in (got, right)]
    return float(np.hypot(pole @ (got - right), across[0] - across[1]))


ANTIPODES = Tie(lambda x, y, *time: norm(x + y), any_meridian)


def near_axes(dtype: Dtype) -> dict[str, object]:
    return {"axes": ["diagonal", True], "tilt": [0.0, (dtype.eps, 0.1)]}


class AngleGenerator(InputGenerator):
    def cosine_and_sine(self) -> tuple[float, float]:
        if "gap" in self.p:
            return -math.cos(self.p["gap"]), math.sin(self.p["gap"])
        return math.cos(self.p["angle"]), math.sin(self.p["angle"])


class SphereGenerator(AngleGenerator):
    @cached_property
    def point(self) -> Array:
        return self.direction()

    def across(self) -> Array:
        vector = np.roll(self.point, 1) if self.p.get("axes") is True else self.random.standard_normal(self.size)
        vector = vector - (vector @ self.point) * self.point
        return np.asarray(vector / norm(vector))

    def base(self) -> Array:
        return self.point

    def other(self) -> Array:
        cosine, sine = self.cosine_and_sine()
        return cosine * self.point + sine * self.across()

    def tangent(self) -> Array:
        return np.asarray(self.p["angle" if self.p.get("same_length") else "length"] * self.across())


def regions(dtype: Dtype) -> list[Region]:
    pair, close, either = ("other",), (dtype.eps, 0.1), [False, False, True]
    typical = {"angle": (0.4, 2.4), "length": (0.2, 2), "time": Linear(0.1, 0.9)}
    bands = {"angle": Linear(0.05, 3.1), "same_length": True}
    turns = {"length": [math.pi, 2 * math.pi, (3.1, 3.2)]}
    return [
        Region("typical", themes.ORDINARY, "moderate angles and tangents", typical, sizes=(3, 4, 5)),
        Region("bands", themes.BAND, "every band of angles", bands, effort=3),
        Region("coincident", themes.COINCIDENT, "equal points", {"angle": 0.0, "axes": either}, pair),
        Region(
            "nearby", themes.SMALL, "points down to an ulp apart", {"angle": close, "axes": either}, pair, effort=1.5
        ),
        Region("cut-locus", themes.CUT, "nearly antipodal points", {"gap": close, "axes": either}, pair, effort=1.5),
        Region("antipodal", themes.CUT, "antipodal points", {"gap": 0.0, "axes": either}, pair, effort=0.5),
        *tangent_regions(dtype, longest=100),
        Region("half-turn", themes.CUT, "tangents that reach the antipode or come back", turns, ("tangent",)),
        Region("axes", themes.AXES, "vectors along the coordinate axes", {"axes": True}),
        Region("diagonals", themes.SPECIAL, "vectors along or next to an axis or a diagonal", near_axes(dtype)),
        ENDPOINTS,
        Region("one-dimension", themes.SHAPE, "the circle", sizes=(2,), effort=0.5),
        Region("high-dimension", themes.SHAPE, "16, 64 and 300 coordinates", sizes=(16, 64, 300), effort=0.75),
    ]


SPHERE = Family("sphere", SphereGenerator, regions, batches=8)

OPERATIONS = [
    *riemannian("sphere", SPHERE, POINT, TANGENT, tie=ANTIPODES),
    Operation(
        "sphere.geodesic",
        (Argument("x", POINT, "base"), Argument("y", POINT, "other"), T),
        POINT,
        SPHERE,
        "the point at time t from x to y",
        ANTIPODES,
    ),
]
GEOMETRIES = {
    "sphere": Geometry("the sphere", lambda n, c: np.eye(n + 1)[0], 2.5, embedded=True, cut_locus=math.pi),
    "circle": Geometry("the circle", lambda n, c: np.zeros(()), 3, cut_locus=math.pi, sizes=None),
    "torus": Geometry("the torus", lambda n, c: np.zeros(n), 3, cut_locus=math.pi),
}
