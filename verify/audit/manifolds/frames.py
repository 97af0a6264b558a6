"""Orthonormal frames (Stiefel), the subspaces that they span (Grassmann), and matrices to be projected onto them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verify.audit.declaration import Convention, Geometry, Operation
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import AnyScale, Argument, Base, Kind, Measured, norm
from verify.audit.regions import themes
from verify.audit.regions.region import Family, InputGenerator, Linear, Region, scale_regions, tangent_regions
from verify.audit.ties import Tie, same_length
from verify.reference import grassmann
from verify.reference.matrix import expm

# The number of columns that goes with each number of rows.
COLUMNS = {2: 1, 3: 2, 4: 2, 5: 3, 6: 6, 7: 1, 16: 4}


def nearest_frame(array: Array) -> Array:
    """The polar factor, refined by a Newton step. An array that is orthonormal to rounding stays as it is."""
    identity = np.eye(array.shape[1])
    if norm(array.T @ array - identity) <= 1e-15:
        return array
    left, _, right = np.linalg.svd(array, full_matrices=False)
    array = left @ right
    return np.asarray(array @ (3 * identity - array.T @ array) / 2)


def _symmetric(square: Array) -> Array:
    return (square + square.T) / 2


def _dual(frame: Array) -> Array:
    """The n with frameᵀn = I. A rounded frame is not quite that itself."""
    return np.asarray(np.linalg.pinv(frame).T, dtype=np.float64)


class Tall(Kind):
    """An n×p matrix. A result has the shape of the first argument."""

    def shape(self, size: int, first: Array) -> tuple[int, ...]:
        return first.shape


class Frame(Tall):
    """xᵀx = I."""

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        return nearest_frame(array)

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        normal = _dual(array)
        velocity = velocity - normal @ _symmetric(array.T @ velocity)
        return velocity, -normal @ (velocity.T @ velocity)


@dataclass(frozen=True)
class FrameTangent(Tall):
    """xᵀv is skew, or 0 if it is `horizontal`, as the tangent to a subspace is."""

    horizontal: bool = False

    def _normal(self, point: Array, products: Array) -> Array:
        """The matrix that removes what the constraint forbids of xᵀv."""
        return _dual(point) @ (products if self.horizontal else _symmetric(products))

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        return array - self._normal(base.point, base.point.T @ array)

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        velocity = velocity - self._normal(base.point, base.point.T @ velocity + base.velocity.T @ array)
        return velocity, -self._normal(base.point, 2 * base.velocity.T @ velocity + base.acceleration.T @ array)


class Subspace(Frame):
    def separation(self, x: Array, y: Array, c: float) -> float:
        return float(grassmann.dist(x, y))


class AnyMatrix(AnyScale):
    def measures(self, array: Array, base: Base) -> Measured:
        values = np.linalg.svd(array, compute_uv=False)
        yield "magnitude", values[0]
        yield "condition", values[0] / values[-1] if values[-1] else math.inf


FRAME = Frame("orthonormal frame", 2)
FRAME_TANGENT = FrameTangent("tangent to the frames", 2, tangent=True)
SUBSPACE = Subspace("orthonormal basis", 2, any_basis=True, distance="grassmann.dist")
SUBSPACE_TANGENT = FrameTangent("tangent to the subspaces", 2, tangent=True, horizontal=True)
ANY_MATRIX = AnyMatrix("matrix", 2)


def any_nearest_frame(got: Array, right: Array, matrix: Array) -> float:
    """x is nearest to A if it is a frame, and A = x S for a symmetric S without negative eigenvalues."""
    matrix = matrix / (np.linalg.norm(matrix) or 1.0)
    stretch = (got.T @ matrix + matrix.T @ got) / 2
    defects = np.linalg.norm(got.T @ got - np.eye(len(stretch))) / 2, np.linalg.norm(matrix - got @ stretch)
    return float(max(*defects, -np.linalg.eigvalsh(stretch)[0]))


def any_shortest_tangent(got: Array, right: Array, x: Array, y: Array) -> float:
    """At a right principal angle, v is right if it is a tangent, turns by no more than π/2, and leads to y's span."""
    left, angles, rest = np.linalg.svd(got, full_matrices=False)
    end = x @ rest.T * np.cos(angles) + left * np.sin(angles)
    return float(max(np.linalg.norm(x.T @ got), angles[0] - np.pi / 2, np.linalg.norm(end - y @ (y.T @ end))))


def _least_singular_value(matrix: Array) -> float:
    return float(np.linalg.svd(matrix, compute_uv=False)[-1])


def _euclidean_exp(x: Array, v: Array) -> Array:
    """The geodesic of the metric tr uᵀv, as Edelman, Arias and Smith give it."""
    return np.asarray(expm(v @ x.T - x @ v.T) @ x @ expm(-x.T @ v))


class FrameGenerator(InputGenerator):
    """`size` counts the rows. Of the principal angles, the largest is `angle`, or lies `gap` below π/2."""

    @property
    def width(self) -> int:
        return int(self.p.get("columns") or COLUMNS[self.size])

    @cached_property
    def basis(self) -> Array:
        return self.orthogonal(self.size)

    def base(self) -> Array:
        if "tilt" in self.p:
            noise = self.random.standard_normal((self.size, self.width))
            return np.asarray(self.basis[:, : self.width] + self.p["tilt"] * noise)
        return self.basis[:, : self.width]

    def other(self) -> Array:
        count = min(self.width, self.size - self.width)
        shares = np.append(
            1, self.random.uniform(0.2, 0.8, count - 1) if "rest" not in self.p else [self.p["rest"]] * (count - 1)
        )
        if "gap" in self.p:
            gaps = self.p["gap"] + (1 - shares) * (math.pi / 2 - self.p["gap"])
            cosines, sines = np.sin(gaps), np.cos(gaps)
        else:
            cosines, sines = np.cos(shares * self.p["angle"]), np.sin(shares * self.p["angle"])
        tilted = self.basis[:, : self.width].copy()
        tilted[:, :count] = tilted[:, :count] * cosines + self.basis[:, self.width : self.width + count] * sines
        if self.p.get("same_basis"):
            return tilted
        return np.asarray(tilted @ self.orthogonal(self.width) * self.random.choice([-1, 1], self.width))

    def ambient(self) -> Array:
        return np.asarray(self.random.standard_normal((self.size, self.width)) * self.p["scale"])

    def tangent(self) -> Array:
        """Its coordinates in the basis: a skew block that turns within the span, above one that leaves the span."""
        coordinates = self.random.standard_normal((self.size, self.width))
        within, across = coordinates[: self.width], coordinates[self.width :]
        within[:] = (within - within.T) * self.p["within"]
        match self.p.get("across"):
            case "none":
                across[:] = 0
            case "rank one":
                across[:, 1:] = 0
            case "equal angles":
                across[:] = np.eye(*across.shape)
        return np.asarray(self.basis @ coordinates * (self.p["length"] / (norm(coordinates) or 1.0)))


class MatrixGenerator(FrameGenerator):
    """Matrices by their singular values, which fall from `scale` by the factor `condition`."""

    def _matrix(self, rows: int, columns: int) -> Array:
        values = self.p["condition"] ** -np.linspace(0, 1, columns)
        if "gap" in self.p and columns > 1:
            values[-1] = values[-2] * (1 - self.p["gap"])
        values[self.p.get("kept", columns) :] = 0
        values[-1] *= self.p["sign"]
        return np.asarray(self.orthogonal(rows)[:, :columns] * (values * self.p["scale"]) @ self.orthogonal(columns))

    def square(self) -> Array:
        return self._matrix(3, 3)

    def columns(self) -> Array:
        return self._matrix(3, 2)

    def tall(self) -> Array:
        return self._matrix(self.size, self.width)


def _common_regions(dtype: Dtype) -> list[Region]:
    special = {"across": ["rank one", "equal angles"], "within": 0.0, "axes": [False, True]}
    return [
        *tangent_regions(dtype, longest=8 if dtype.name == "float16" else 30),
        Region("special-tangent", themes.TIES, "tangents of rank one, or with equal angles", special, ("tangent",)),
        *scale_regions(dtype, "matrices", ("ambient",)),
        Region("axes", themes.AXES, "columns along the coordinate axes", {"axes": True}),
        Region("one-column", themes.SHAPE, "a single column", sizes=(2, 7), effort=0.5),
        Region("high-dimension", themes.SHAPE, "16×4 matrices", sizes=(16,), effort=0.4),
    ]


def frame_regions(dtype: Dtype) -> list[Region]:
    typical = {"length": (0.3, 1.5), "within": (0.5, 1), "scale": (0.5, 2)}
    bands = {"length": (1e-2, 4), "scale": (1e-2, 4)}
    return [
        Region("typical", themes.ORDINARY, "moderate tangents", typical, sizes=(4, 3, 5)),
        Region("bands", themes.BAND, "every band of lengths", bands, effort=2),
        Region(
            "within", themes.STRUCTURED, "tangents that turn a frame within its span", {"across": "none"}, ("tangent",)
        ),
        *_common_regions(dtype),
        Region("square", themes.SHAPE, "6×6 orthogonal matrices", sizes=(6,), effort=0.4),
    ]


def subspace_regions(dtype: Dtype) -> list[Region]:
    pair, close, either = ("other",), (dtype.eps, 0.1), [False, True]
    typical = {"angle": (0.4, 1.2), "length": (0.3, 1.3), "within": 0.0, "scale": (0.5, 2)}
    bands = {"angle": Linear(0.02, 1.55), "length": Linear(0.02, 3)}
    right = {"gap": 0.0, "axes": either, "rest": [0.0, 0.5, 1.0]}
    return [
        Region("typical", themes.ORDINARY, "moderate angles and tangents", typical, sizes=(4, 3, 5)),
        Region("bands", themes.BAND, "every band of angles", bands, effort=2),
        Region(
            "coincident",
            themes.COINCIDENT,
            "one subspace, in the same basis or another",
            {"angle": 0.0, "same_basis": either},
            pair,
        ),
        Region(
            "nearby", themes.SMALL, "angles down to an ulp", {"angle": close, "same_basis": either}, pair, effort=1.5
        ),
        Region("equal-angles", themes.TIES, "angles that are equal, or 0 but for one", {"rest": [1.0, 0.0]}, pair),
        Region("cut-locus", themes.CUT, "an angle near π/2", {"gap": close, "axes": either}, pair, effort=1.5),
        Region("right-angle", themes.CUT, "one right principal angle, or all", right, pair, sizes=(2, 4, 5)),
        *_common_regions(dtype),
    ]


def matrix_regions(dtype: Dtype) -> list[Region]:
    typical, either, projected = (
        {"condition": (1.5, 4), "scale": (0.7, 2), "sign": 1},
        [False, True],
        ("square", "tall"),
    )
    near = {"condition": [1.0, Linear(1, 1 + 100 * dtype.eps), Linear(1, 1.1)], "scale": 1.0, "axes": either}
    repeated = {"gap": [0.0, (dtype.eps, 1e-2)], "axes": either}
    tied = {"sign": -1, "gap": 0.0, "condition": [1.0, 3.0], "axes": either}
    deficient = {"kept": [-1, -1, 1, 0], "axes": either}
    conditioned = {"condition": (4, dtype.eps**-0.7 + 4)}
    return [
        Region("typical", themes.ORDINARY, "well-conditioned matrices", typical, sizes=(4, 3, 5)),
        Region("orthonormal", themes.TIES, "matrices that are orthonormal already, or nearly", near),
        Region("repeated", themes.TIES, "equal or close singular values", repeated),
        Region("reflection", themes.DEGENERATE, "a negative determinant", {"sign": -1}, ("square",)),
        Region("equally-near", themes.CUT, "reflections with many nearest rotations", tied, ("square",)),
        Region("ill-conditioned", themes.CONDITION, "condition numbers up to eps^-0.7", conditioned, effort=2),
        Region("rank-deficient", themes.DEGENERATE, "dependent columns, down to the zero matrix", deficient, projected),
        *scale_regions(dtype, "matrices"),
        Region("axes", themes.AXES, "columns along the coordinate axes", {"axes": True}),
        Region("shapes", themes.SHAPE, "one column, a square, and 16×4", needs=("tall",), sizes=(7, 6, 16), effort=0.6),
    ]


FRAMES = Family("frames", FrameGenerator, frame_regions, batches=5)
SUBSPACES = Family("subspaces", FrameGenerator, subspace_regions, batches=5)
MATRICES = Family("matrices to project", MatrixGenerator, matrix_regions, batches=6)


def _stiefel() -> Iterator[Operation]:
    x, a = Argument("x", FRAME, "base"), Argument("a", ANY_MATRIX, "ambient")
    u, v = Argument("u", FRAME_TANGENT, "tangent"), Argument("v", FRAME_TANGENT, "tangent")
    words = "it uses the Euclidean metric tr uᵀv, where ours is the canonical one; choose that, or leave this out"
    geodesic = Convention("metric", words, means=_euclidean_exp)
    metric = Convention("metric", words, means=lambda x, u, v: np.sum(u * v))
    dependent = Tie(lambda matrix: _least_singular_value(matrix) / (norm(matrix) or 1.0), any_nearest_frame)
    ends = "where the geodesic from x along v ends"
    yield Operation("stiefel.exp", (x, v), FRAME, FRAMES, ends, conventions=(geodesic,))
    yield Operation("stiefel.inner", (x, u, v), Kind.SCALAR, FRAMES, "tr uᵀ(I − x xᵀ/2) v", conventions=(metric,))
    yield Operation("stiefel.tangent", (x, a), FRAME_TANGENT, FRAMES, "the tangent at x nearest to the matrix a")
    yield Operation("stiefel.project", (replace(a, role="tall"),), FRAME, MATRICES, "the frame nearest to a", dependent)


def _grassmann() -> Iterator[Operation]:
    x, y = Argument("x", SUBSPACE, "base"), Argument("y", SUBSPACE, "other")
    v, a = Argument("v", SUBSPACE_TANGENT, "tangent"), Argument("a", ANY_MATRIX, "ambient")
    right_angle = Tie(lambda x, y: _least_singular_value(x.T @ y), any_shortest_tangent)
    kink = right_angle._replace(error=same_length)
    tangent, family = SUBSPACE_TANGENT, SUBSPACES
    yield Operation("grassmann.exp", (x, v), SUBSPACE, family, "where the geodesic from x along v ends")
    yield Operation("grassmann.log", (x, y), tangent, family, "the shortest v for which exp(x, v) spans y", right_angle)
    yield Operation("grassmann.dist", (x, y), Kind.SCALAR, family, "the 2-norm of the principal angles", kink)
    yield Operation("grassmann.tangent", (x, a), tangent, family, "(I − x xᵀ) a, the tangent nearest to the matrix a")


def _first_axes(rows: int, c: float) -> Array:
    return np.eye(rows, rows // 2)


OPERATIONS = [*_stiefel(), *_grassmann()]
GEOMETRIES = {
    "stiefel": Geometry("orthonormal frames", _first_axes, 2, embedded=True, sizes=range(2, 9)),
    "grassmann": Geometry(
        "subspaces",
        _first_axes,
        1.25,
        embedded=True,
        any_basis=True,
        cut_locus=math.pi / 2,
        speed=lambda tangent: float(np.linalg.norm(tangent, 2)),
        sizes=range(2, 9),
        measure="principal angle",
    ),
}
