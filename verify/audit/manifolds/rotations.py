"""Rotations of space, as matrices and as quaternions.

A region's angle is that of the one rotation, or that between the two. It is given from 0, or as its `gap` below π.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from verify.audit.declaration import Convention, Geometry, Operation, T
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import Argument, Base, Kind, Layout, Measured, norm, pattern
from verify.audit.manifolds.frames import ANY_MATRIX, MATRICES, nearest_frame
from verify.audit.manifolds.sphere import AngleGenerator, UnitVector, near_axes
from verify.audit.regions import themes
from verify.audit.regions.region import ENDPOINTS, Family, Linear, Region, lengths_below, scale_regions
from verify.audit.ties import Tie, same_length

# Within this angle of a half turn, a logarithm is judged by the rotation that it stands for.
NEAR_HALF_TURN = 0.125


def cross_matrix(vector: Array) -> Array:
    """K with K w = vector × w."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], dtype=np.float64)


class Rotation(Kind):
    """A matrix of a group. Its curves are R exp(t K), for K in the group's Lie algebra."""

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        return nearest_frame(array)

    def generators(self) -> list[Array]:
        return [cross_matrix(axis) for axis in np.eye(3)]

    def directions(self, array: Array) -> list[Array]:
        return [array @ generator for generator in self.generators()]

    def mixed(self, array: Array, number: int) -> Array:
        directions = self.directions(array)
        return np.tensordot(pattern((len(directions),), False, number), directions, 1)

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        return velocity, velocity @ np.linalg.pinv(array, 0) @ velocity

    def measures(self, array: Array, base: Base) -> Measured:
        yield "angle", self.separation(array, np.eye(3), base.c)

    def separation(self, x: Array, y: Array, c: float) -> float:
        return 2 * math.asin(min(1.0, norm(x - y) / 8**0.5))


class Quaternion(UnitVector):
    """Angles are those of the rotations, so q and −q are 0 apart."""

    def measures(self, array: Array, base: Base) -> Measured:
        yield "angle", self.separation(array, np.eye(4)[0], base.c)

    def separation(self, x: Array, y: Array, c: float) -> float:
        return 2 * super().separation(x, y if x @ y > 0 else -y, c)


class RotationVector(Kind):
    def measures(self, array: Array, base: Base) -> Measured:
        yield "angle", norm(array)


def _conjugate(q: Array) -> Array:
    return np.append(q[0], -q[1:])


TRANSPOSED = Layout(
    "direction",
    "its matrices act on row vectors, or turn the frame; transpose them in the adapter",
    np.transpose,
    np.transpose,
)
CONJUGATED = Layout(
    "direction",
    "its quaternions stand for the transposed rotation; conjugate them in the adapter",
    _conjugate,
    _conjugate,
)
SCALAR_LAST = Layout(
    "layout",
    "it puts a quaternion's scalar last; roll the last axis in the adapter",
    lambda q: np.roll(q, -1),
    lambda q: np.roll(q, 1),
)
DEGREES = Layout("scale", "its angles are in degrees; convert them in the adapter", np.degrees, np.radians)
ROTATION = Rotation("rotation matrix", 2, distance="so3.dist", layouts=(TRANSPOSED,))
QUATERNION = Quaternion("unit quaternion", 1, any_basis=True, layouts=(CONJUGATED, SCALAR_LAST))
ROTATION_VECTOR = RotationVector("rotation vector", 1, tangent=True, layouts=(DEGREES,))


def half_turn_gap(matrix: Array) -> float:
    """π less the angle of a rotation, or of a positive multiple of one."""
    return math.atan2(norm(matrix - matrix.T) / math.sqrt(2), norm(matrix) / math.sqrt(3) - np.trace(matrix))


def either_way_round(got: Array, right: Array, *arguments: Array) -> float:
    """Near a half turn, v and v − 2π v/‖v‖ are the same rotation and about as short."""
    return float(np.linalg.norm(got - right * (1 - 2 * np.pi / np.linalg.norm(right))))


def mirrored_arc(got: Array, right: Array, start: Array, *others: Array) -> float:
    """Two arcs lead to a rotation half a turn away. Each is the other's reflection in the start."""
    return float(np.linalg.norm(got - start @ right.T @ start))


def mirrored_quaternion_arc(got: Array, right: Array, start: Array, *others: Array) -> float:
    """Two arcs lead to an orthogonal quaternion or its negative. Each is the other's reflection in the start."""
    mirrored = 2 * (start @ right) * start / (start @ start) - right
    return float(min(np.linalg.norm(got - sign * arc) for arc in (right, mirrored) for sign in (1, -1)))


def rotation_gap(matrix: Array) -> float:
    """σ₂ + σ₃ with the determinant's sign on σ₃. Several rotations are nearest to the matrix when this is 0."""
    left, values, right = np.linalg.svd(matrix)
    return float(values[1] + values[2] * np.sign(np.linalg.det(left @ right)))


def any_nearest_rotation(got: Array, right: Array, matrix: Array) -> float:
    """R is nearest to A if it is a rotation, and RᵀA is symmetric with no two eigenvalues of negative sum."""
    stretch = got.T @ matrix / (np.linalg.norm(matrix) or 1.0)
    lowest = np.linalg.eigvalsh(stretch + stretch.T)[:2].sum()
    defects = np.linalg.norm(got.T @ got - np.eye(3)), np.linalg.norm(stretch - stretch.T), -lowest
    return float(max(*defects, 1 - np.sign(np.linalg.det(got))) / 2)


class RotationGenerator(AngleGenerator):
    def cosine_and_sine(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.p.get("angle") == math.pi / 2 else super().cosine_and_sine()

    def vector(self) -> Array:
        return np.asarray(self.direction(3) * (math.pi - self.p["gap"] if "gap" in self.p else self.p["angle"]))

    def rotation(self) -> Array:
        if self.p.get("cube"):
            return self.orthogonal(3)
        cosine, sine = self.cosine_and_sine()
        axis = self.direction(3)
        return cosine * np.eye(3) + sine * cross_matrix(axis) + (1 - cosine) * np.outer(axis, axis)

    @cached_property
    def start(self) -> Array:
        return self.orthogonal(3)

    def base(self) -> Array:
        return self.start

    def other(self) -> Array:
        return self.start @ self.rotation()

    def point(self) -> Array:
        return np.asarray(self.random.standard_normal(3) * self.p["scale"])


class QuaternionGenerator(RotationGenerator):
    def rotation(self) -> Array:
        if self.p.get("cube"):
            return self.direction(4)
        if "gap" in self.p:
            cosine, sine = math.sin(self.p["gap"] / 2), math.cos(self.p["gap"] / 2)
        else:
            cosine, sine = math.cos(self.p["angle"] / 2), math.sin(self.p["angle"] / 2)
        return np.asarray(self.p["sign"] * np.append(cosine, sine * self.direction(3)) + 0.0)

    @cached_property
    def start(self) -> Array:
        return self.direction(4)

    def other(self) -> Array:
        p, q = self.start, self.rotation()
        return np.append(p[0] * q[0] - p[1:] @ q[1:], p[0] * q[1:] + q[0] * p[1:] + np.cross(p[1:], q[1:]))


def regions(dtype: Dtype) -> list[Region]:
    typical = {"angle": (0.4, 2.4), "time": Linear(0.1, 0.9), "scale": (0.5, 2), "sign": [1, -1]}
    any_axis, tiny = [False, True, "diagonal"], lengths_below(0.05, dtype)
    quarter = {"angle": [math.pi / 2, math.pi / 2, 2 * math.pi / 3], "axes": any_axis}
    turns = {"angle": [(3.2, 100), (3.2, 100), 2 * math.pi]}
    return [
        Region("typical", themes.ORDINARY, "moderate angles", typical, sizes=(3,)),
        Region("identity", themes.IDENTITY, "no rotation", {"angle": 0.0, "sign": 1}, effort=0.4),
        Region("tiny", themes.SMALL, "very small angles", {"angle": tiny, "sign": 1}, effort=2),
        Region("bands", themes.BAND, "every band of angles", {"angle": Linear(0.05, 3.1)}, effort=2),
        Region("quarter-turn", themes.SPECIAL, "a quarter or a third of a turn", quarter),
        Region("cut-locus", themes.CUT, "angles near π", {"gap": (dtype.eps, 0.1), "axes": any_axis}, effort=1.5),
        Region("half-turn", themes.CUT, "the angle π; orthogonal quaternions", {"gap": 0.0, "axes": any_axis}),
        Region("many-turns", themes.FAR, "angles up to 100", turns, ("vector", "twist")),
        Region("axes", themes.AXES, "rotations about a coordinate axis", {"axes": True}),
        Region("diagonals", themes.SPECIAL, "rotations about or next to an axis or a diagonal", near_axes(dtype)),
        Region(
            "cube",
            themes.SPECIAL,
            "the symmetries of a cube",
            {"cube": True, "axes": "diagonal"},
            ("rotation", "other", "motion"),
        ),
        *scale_regions(dtype, "points", ("point",)),
        ENDPOINTS,
    ]


def quaternion_regions(dtype: Dtype) -> list[Region]:
    spans = {"angle": [0.0, *lengths_below(0.05, dtype)], "sign": -1}
    opposite = Region("opposite", themes.SMALL, "quaternions at or next to −1, or to each other's negative", spans)
    return [*regions(dtype), replace(opposite, needs=("rotation", "other"))]


ROTATIONS = Family("rotations", RotationGenerator, regions, batches=6)
QUATERNIONS = Family("quaternions", QuaternionGenerator, quaternion_regions, batches=6)


def _matrices() -> Iterator[Operation]:
    v, one = Argument("v", ROTATION_VECTOR, "vector"), Argument("R", ROTATION, "rotation")
    pair = Argument("R", ROTATION, "base"), Argument("S", ROTATION, "other")
    square, columns = Argument("A", ANY_MATRIX, "square"), Argument("A", ANY_MATRIX, "columns")
    half_turn = Tie(half_turn_gap, either_way_round, NEAR_HALF_TURN)
    two_arcs = Tie(lambda start, end, time: half_turn_gap(start.T @ end), mirrored_arc)
    kink = Tie(lambda start, end: half_turn_gap(start.T @ end), same_length)
    equally_near = Tie(lambda matrix: rotation_gap(matrix) / (norm(matrix) or 1.0), any_nearest_rotation)
    in_degrees = Convention(DEGREES.topic, DEGREES.words, read=DEGREES.read)
    yield Operation("so3.exp", (v,), ROTATION, ROTATIONS, "the rotation by ‖v‖ about v")
    yield Operation("so3.log", (one,), ROTATION_VECTOR, ROTATIONS, "the shortest v with exp(v) = R", half_turn)
    yield Operation("so3.dist", pair, Kind.SCALAR, ROTATIONS, "the angle of RᵀS", kink, conventions=(in_degrees,))
    yield Operation("so3.geodesic", (*pair, T), ROTATION, ROTATIONS, "the rotation at time t from R to S", two_arcs)
    yield Operation("so3.project", (square,), ROTATION, MATRICES, "the rotation nearest to A", equally_near)
    yield Operation("so3.from_6d", (columns,), ROTATION, MATRICES, "Gram–Schmidt on the columns of A, which is (3, 2)")
    yield Operation("quaternion.from_matrix", (one,), QUATERNION, ROTATIONS, "a quaternion of the rotation R")


def _quaternions() -> Iterator[Operation]:
    v, q = Argument("v", ROTATION_VECTOR, "vector"), Argument("q", QUATERNION, "rotation")
    pair, x = (Argument("p", QUATERNION, "base"), replace(q, role="other")), Argument("x", Kind.VECTOR, "point")
    half_turn = Tie(lambda q: 2 * abs(q[0]), either_way_round, NEAR_HALF_TURN)
    two_arcs = Tie(lambda p, q, time: 2 * abs(p @ q), mirrored_quaternion_arc)
    family = QUATERNIONS
    yield Operation("quaternion.to_matrix", (q,), ROTATION, family, "the matrix of x ↦ q x q̄")
    yield Operation("quaternion.exp", (v,), QUATERNION, family, "the rotation by ‖v‖ about v")
    yield Operation("quaternion.log", (q,), ROTATION_VECTOR, family, "the shortest v with exp(v) = ±q", half_turn)
    yield Operation("quaternion.multiply", pair, QUATERNION, family, "p q, which rotates by q and then by p")
    yield Operation("quaternion.rotate", (q, x), Kind.VECTOR, family, "q x q̄")
    yield Operation("quaternion.slerp", (*pair, T), QUATERNION, family, "time t on the shorter arc to ±q", two_arcs)


def group(title: str, size: int, angle: slice = slice(3), *, any_basis: bool = False) -> Geometry:
    """A group whose tangents have `size` coordinates, with a rotation vector among them at `angle`."""
    return Geometry(
        title,
        lambda n, c: np.zeros(size),
        2.5,
        any_basis=any_basis,
        cut_locus=math.pi,
        group=True,
        sizes=None,
        speed=lambda tangent: norm(tangent[angle]),
        measure="angle",
    )


OPERATIONS = [*_matrices(), *_quaternions()]
GEOMETRIES = {"so3": group("rotation matrices", 3), "quaternion": group("unit quaternions", 3, any_basis=True)}
