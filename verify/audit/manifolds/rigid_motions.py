"""Rigid motions and similarities of space as 4×4 matrices, and the motion that aligns two sets of points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verify.audit.declaration import Operation
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import AnyScale, Argument, Base, Kind, Layout, Measured, norm
from verify.audit.manifolds import rotations
from verify.audit.manifolds.frames import nearest_frame
from verify.audit.manifolds.rotations import Rotation, RotationGenerator, group, half_turn_gap, rotation_gap
from verify.audit.regions import themes
from verify.audit.regions.region import Family, Linear, Region, lengths_below, scale_regions
from verify.audit.ties import Tie


def _homogeneous(linear: Array, translation: Array) -> Array:
    return np.block([[linear, translation[:, None]], [np.eye(4)[3]]])


@dataclass(frozen=True)
class Motion(Rotation):
    """A similarity if it `scales`."""

    scales: bool = False

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        scale = norm(array[:3, :3]) / math.sqrt(3) or 1.0
        return _homogeneous(nearest_frame(array[:3, :3] / scale) * (scale if self.scales else 1), array[:3, 3])

    def spacing(self, array: Array, dtype: Dtype) -> Array:
        """The translation has a unit of its own, and the last row is exact."""
        spacing = np.zeros((4, 4))
        spacing[:3, :3], spacing[:3, 3] = super().spacing(array[:3, :3], dtype), super().spacing(array[:3, 3], dtype)
        return spacing

    def generators(self) -> list[Array]:
        linear = [np.pad(each, (0, 1)) for each in super().generators() + [np.eye(3)] * self.scales]
        return [np.outer(axis, np.eye(4)[3]) for axis in np.eye(4)[:3]] + linear

    def measures(self, array: Array, base: Base) -> Measured:
        scale = norm(array[:3, :3]) / math.sqrt(3) or 1.0
        yield from super().measures(array[:3, :3] / scale, base)
        yield "translation", norm(array[:3, 3])
        if self.scales:
            yield "abs_log_scale", abs(math.log(scale))


class Twist(Kind):
    def spacing(self, array: Array, dtype: Dtype) -> Array:
        """The translation has a unit of its own."""
        translation, rest = super().spacing(array[:3], dtype), super().spacing(array[3:], dtype)
        return np.where(np.arange(len(array)) < 3, translation, rest)

    def measures(self, array: Array, base: Base) -> Measured:
        yield "angle", norm(array[3:6])
        yield "translation", norm(array[:3])
        if len(array) > 6:
            yield "abs_log_scale", abs(array[6])


def _swap_parts(twist: Array) -> Array:
    return np.concatenate([twist[3:6], twist[:3], twist[6:]])


ROTATION_FIRST = Layout(
    "layout", "it puts a twist's rotation before its translation; swap them in the adapter", _swap_parts, _swap_parts
)
TWIST = Twist("twist", 1, tangent=True, layouts=(ROTATION_FIRST,))
MOTION = Motion("rigid motion", 2, layouts=(rotations.TRANSPOSED,))
SIMILARITY = Motion("similarity", 2, layouts=(rotations.TRANSPOSED,), scales=True)
POINTS = AnyScale("list of points", 2)


def either_screw(got: Array, right: Array, *arguments: Array) -> float:
    """Near a half turn, the twist that turns the other way round is the same motion and about as short.

    Across the axis, the translation of a twist is multiplied by (eᶻ − 1)/z, for z = log scale + i angle. Taking 2π from
    the angle changes only the divisor.
    """
    angle, log_scale = np.linalg.norm(right[3:6]), right[6:].sum()
    axis, ratio = right[3:6] / angle, complex(log_scale, angle - 2 * np.pi) / complex(log_scale, angle)
    along = axis * (axis @ right[:3])
    translation = along + ratio.real * (right[:3] - along) + ratio.imag * np.cross(axis, right[:3])
    return float(np.linalg.norm(got - np.concatenate([translation, axis * (angle - 2 * np.pi), right[6:]])))


def _alignment_gap(source: Array, target: Array) -> float:
    x, y = source - source.mean(axis=0), target - target.mean(axis=0)
    return rotation_gap(y.T @ x) / (norm(x) * norm(target) + norm(y) * norm(source) or 1.0)


def any_best_motion(got: Array, right: Array, source: Array, target: Array) -> float:
    """A motion (R, t) is best if it takes one centroid to the other, and R is a rotation nearest to the covariance C.

    That is so if RᵀC is symmetric with no two eigenvalues of negative sum.
    """
    norm, rotation = np.linalg.norm, got[:3, :3]
    x, y = source - source.mean(axis=0), target - target.mean(axis=0)
    stretch = rotation.T @ y.T @ x / (norm(x) * norm(target) + norm(y) * norm(source) or 1.0)
    lowest = np.linalg.eigvalsh(stretch + stretch.T)[:2].sum()
    defects = norm(rotation.T @ rotation - np.eye(3)), norm(stretch - stretch.T), -lowest
    missed = got @ np.append(source.mean(axis=0), 1) - np.append(target.mean(axis=0), 1)
    return float(max(*defects, 1 - np.sign(np.linalg.det(rotation))) / 2 + norm(missed) + norm(got[3, :3]))


class MotionGenerator(RotationGenerator):
    def translation(self) -> Array:
        return np.asarray(self.direction(3) * self.p["translation"])

    def twist(self) -> Array:
        return np.concatenate(
            [self.translation(), self.vector(), [self.p["log_scale"]] if "log_scale" in self.p else []]
        )

    def motion(self) -> Array:
        return _homogeneous(self.rotation() * math.exp(self.p.get("log_scale", 0)), self.translation())


class PointsGenerator(MotionGenerator):
    """`size` counts the points. `width` and `depth` are the set's extents, where its length is 1."""

    @cached_property
    def points(self) -> Array:
        if self.p.get("cube"):
            corners = np.vstack([np.zeros(3), np.eye(3), self.random.integers(-2, 3, (self.size, 3))])
            return np.asarray(corners[: self.size] * self.p["scale"])
        cloud = self.random.standard_normal((self.size, 3))
        shape = np.linalg.svd(cloud - cloud.mean(axis=0), full_matrices=False)[0] * math.sqrt(self.size)
        extents = [1, self.p["width"], self.p["depth"] * (self.size > 3)]
        centre = self.direction(3) * self.p["offset"]
        return np.asarray((shape * extents @ self.orthogonal(3) + centre) * self.p["scale"])

    def source(self) -> Array:
        return self.points

    def target(self) -> Array:
        noise = self.random.standard_normal((self.size, 3)) * self.p["noise"]
        moved = self.points * [1, 1, self.p.get("mirror", 1)] @ self.rotation().T
        return np.asarray(moved + (self.translation() + noise) * self.p["scale"])


def motion_regions(dtype: Dtype) -> list[Region]:
    typical, *angles = rotations.regions(dtype)
    long = {"translation": (10, dtype.eps**-0.4 + 10), "angle": [(0.4, 2.4), (1e-4, 0.1)]}
    return [
        replace(typical, spans={"angle": (0.4, 2.4), "translation": (0.5, 3)}),
        *angles,
        Region("no-translation", themes.ZERO, "no translation", {"translation": 0.0}, effort=0.4),
        Region("long-translation", themes.FAR, "long translations", long),
    ]


def similarity_regions(dtype: Dtype) -> list[Region]:
    typical, *others = motion_regions(dtype)
    tiny = lengths_below(0.05, dtype)
    near_one = {"log_scale": [*tiny, *((-low, -high) for low, high in tiny)]}
    largest = 3 if dtype.name == "float16" else 20
    return [
        replace(typical, spans={**typical.spans, "log_scale": [(0.2, 1), (-0.2, -1)]}),
        *others,
        Region(
            "unit-scale",
            themes.STRUCTURED,
            "a scale of exactly 1",
            {"log_scale": 0.0, "angle": [0.0, *tiny, (0.4, 2.4)]},
        ),
        Region("tiny-log-scale", themes.SMALL, "scales very near 1", near_one, effort=2),
        Region("both-tiny", themes.SMALL, "tiny angles with scales very near 1", {**near_one, "angle": tiny}, effort=3),
        Region("shrinking", themes.SCALE, "scales down to e^−20", {"log_scale": (-1, -largest)}),
        Region("growing", themes.SCALE, "scales up to e^20", {"log_scale": (1, largest)}),
    ]


def point_regions(dtype: Dtype) -> list[Region]:
    shape = {"width": (0.5, 0.8), "depth": (0.2, 0.4), "offset": (0.3, 2), "scale": (0.5, 2)}
    typical = {**shape, "angle": (0.4, 2.4), "translation": (0.5, 3), "noise": (0.01, 0.1)}
    exact, either = {"noise": 0.0, "angle": Linear(0.05, 3.1)}, [False, True]
    small = {"noise": 0.0, "angle": [0.0, *lengths_below(0.05, dtype)], "translation": [0.0, 1.0]}
    half_turn = {"noise": 0.0, "gap": [0.0, (dtype.eps, 0.1)], "axes": [False, True, "diagonal"]}
    lattice = {"cube": True, "axes": True, "noise": 0.0, "scale": 1.0, "translation": [0.0, 1.0]}
    planar = {**exact, "depth": [0.0, 0.0, (dtype.eps, 1e-2)], "axes": either}
    collinear = {**exact, "width": 0.0, "depth": 0.0, "axes": either}
    return [
        Region("typical", themes.ORDINARY, "a few points, moved and slightly disturbed", typical, sizes=(5, 4, 8)),
        Region("bands", themes.BAND, "exact copies, at every band of angles", exact, effort=1.5),
        Region("tiny", themes.SMALL, "no rotation, or a very small one", small),
        Region("half-turn", themes.CUT, "angles at and near π", half_turn),
        Region("cube", themes.SPECIAL, "whole coordinates, under the symmetries of a cube", lattice, sizes=(3, 4)),
        Region("three-points", themes.DEGENERATE, "three points", exact, sizes=(3,)),
        Region("planar", themes.DEGENERATE, "points in or next to a plane", planar),
        Region("collinear", themes.DEGENERATE, "points on a line, about which any turn is right", collinear),
        Region("mirrored", themes.DEGENERATE, "a mirror image, which no rotation gives", {"mirror": -1}),
        Region("isotropic", themes.TIES, "sets of equal extent along each axis", {**exact, "width": 1.0, "depth": 1.0}),
        Region("far", themes.FAR, "sets far from the origin", {"offset": (5, dtype.eps**-0.4 + 5)}),
        *scale_regions(dtype, "sets"),
        Region("many-points", themes.SHAPE, "32 and 100 points", sizes=(32, 100), effort=0.4),
    ]


MOTIONS = Family("rigid motions", MotionGenerator, motion_regions, batches=6)
SIMILARITIES = Family("similarities", MotionGenerator, similarity_regions, batches=6)
POINT_SETS = Family("sets of points", PointsGenerator, point_regions, batches=6)


def _operations() -> Iterator[Operation]:
    twist = Argument("v", TWIST, "twist")
    half_turn = Tie(lambda motion: half_turn_gap(motion[:3, :3]), either_screw, rotations.NEAR_HALF_TURN)
    for prefix, kind, family in (("se3", MOTION, MOTIONS), ("sim3", SIMILARITY, SIMILARITIES)):
        motion = Argument("T", kind, "motion")
        yield Operation(f"{prefix}.exp", (twist,), kind, family, f"the {kind.value} that the twist v generates")
        yield Operation(f"{prefix}.log", (motion,), TWIST, family, "the v of least angle with exp(v) = T", half_turn)
    yield Operation(
        "align.rigid",
        (Argument("X", POINTS, "source"), Argument("Y", POINTS, "target")),
        MOTION,
        POINT_SETS,
        "the rigid motion that brings the rows of X nearest to those of Y",
        Tie(_alignment_gap, any_best_motion),
    )


OPERATIONS = list(_operations())
GEOMETRIES = {"se3": group("rigid motions", 6, slice(3, 6)), "sim3": group("similarities", 7, slice(3, 6))}
