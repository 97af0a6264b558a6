"""The named spaces as domains of a function's arguments. They are drawn as the listed operations draw them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from verify.audit.dtypes import DTYPES, Array, Dtype
from verify.audit.kinds import AnyScale, Base, Kind, norm
from verify.audit.manifolds import frames, hyperbolic, rotations, spd, sphere
from verify.audit.regions import themes
from verify.audit.regions.region import InputGenerator, Region, extreme_scale, lengths_below
from verify.maps.spaces import NamedSpace


class Simplex(Kind):
    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        positive = np.maximum(array, dtype.smallest)
        return np.asarray(positive / positive.sum())

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        """The largest entry pays for the others, so a small one moves only if asked to."""
        return velocity - velocity.sum() * (np.arange(len(array)) == array.argmax()), np.zeros_like(array)


class PlainGenerator(spd.SpdGenerator):
    """For the spaces on which no listed operation works."""

    def nonzero(self) -> Array:
        return np.asarray(self.direction() * self.p["scale"])

    def probabilities(self) -> Array:
        weights = 1 + self.p["spread"] * self.random.uniform(-1, 1, self.size)
        weights[self.random.permutation(self.size)[: self.p["count"]]] *= self.p["smallest"]
        return np.asarray(weights / weights.sum())

    def symmetric(self) -> Array:
        signs = self.p["sign"] or self.random.choice([-1, 1], self.size)
        values = self.eigenvalues * signs * (np.arange(self.size) >= self.p.get("zeros", 0))
        return np.asarray((self.basis * values) @ self.basis.T)


def _vector_regions(dtype: Dtype) -> list[Region]:
    return [
        Region("typical", themes.ORDINARY, "norms near 1", {"scale": (0.5, 2)}),
        Region("bands", themes.BAND, "every band of norms", {"scale": (1e-2, 100)}, effort=2),
        Region("tiny", themes.SMALL, "very small norms", {"scale": lengths_below(0.05, dtype)}),
        Region("huge", themes.SCALE, "very large norms", {"scale": (100, extreme_scale(dtype) ** 1.5)}),
        Region("diagonals", themes.SPECIAL, "vectors along or next to an axis or a diagonal", sphere.near_axes(dtype)),
    ]


def _simplex_regions(dtype: Dtype) -> list[Region]:
    tiny = lengths_below(0.05, dtype)
    return [
        Region("typical", themes.ORDINARY, "entries of like size", {"spread": 0.7, "smallest": 1.0, "count": 1}),
        Region("centre", themes.ZERO, "equal or nearly equal entries", {"spread": [0.0, (dtype.eps, 0.1)]}),
        Region("face", themes.SMALL, "one very small entry", {"smallest": tiny}, effort=2),
        Region("vertex", themes.SMALL, "one entry very near 1", {"smallest": tiny, "count": -1}, effort=2),
    ]


def _symmetric_regions(dtype: Dtype) -> list[Region]:
    typical, *others = spd.regions(dtype)
    definite = {"sign": [1, -1]}
    return [
        replace(typical, about="moderate eigenvalues of either sign", spans={**typical.spans, "sign": 0}),
        *(replace(each, spans={**each.spans, **definite}) if each.theme == themes.TIES else each for each in others),
        Region(
            "singular",
            themes.ZERO,
            "a zero eigenvalue, or the zero matrix",
            {"zeros": [1, math.inf], "diagonal": [False, True]},
        ),
        Region("bands", themes.BAND, "every band of norms", {"scale": (1e-2, 100)}, effort=2),
    ]


def _frame_regions(dtype: Dtype) -> list[Region]:
    """For unit vectors too. Every point is like every other, but for how it lies to the axes."""
    return [
        Region("typical", themes.ORDINARY, "uniformly random points", effort=2),
        Region("axes", themes.ZERO, "along the coordinate axes", {"axes": True}),
        Region(
            "diagonals", themes.SPECIAL, "along or next to an axis or a diagonal", sphere.near_axes(dtype), effort=2
        ),
    ]


def _rotation_regions(dtype: Dtype) -> list[Region]:
    return [replace(each, needs=()) if "rotation" in each.needs else each for each in rotations.regions(dtype)]


class _Drawing(NamedTuple):
    """`role` is the method of the `generator` that draws a point."""

    kind: Kind
    generator: type[InputGenerator]
    role: str
    regions: Callable[[Dtype], list[Region]]


_ROTATIONS = _Drawing(rotations.ROTATION, rotations.RotationGenerator, "rotation", _rotation_regions)
_DRAWINGS = {
    "ball": _Drawing(hyperbolic.BALL_POINT, hyperbolic.BallGenerator, "base", hyperbolic.regions),
    "hyperboloid": _Drawing(hyperbolic.SHEET_POINT, hyperbolic.HyperboloidGenerator, "base", hyperbolic.regions),
    "sphere": _Drawing(sphere.POINT, sphere.SphereGenerator, "base", _frame_regions),
    "nonzero": _Drawing(AnyScale("nonzero vector", 1), PlainGenerator, "nonzero", _vector_regions),
    "simplex": _Drawing(Simplex("probability vector", 1), PlainGenerator, "probabilities", _simplex_regions),
    "sym": _Drawing(Kind("symmetric matrix", 2, symmetric=True), PlainGenerator, "symmetric", _symmetric_regions),
    "spd": _Drawing(spd.POSITIVE, spd.SpdGenerator, "base", spd.regions),
    "so": _Drawing(frames.FRAME, frames.FrameGenerator, "base", _frame_regions),
    "stiefel": _Drawing(frames.FRAME, frames.FrameGenerator, "base", _frame_regions),
    "fullrank": _Drawing(frames.ANY_MATRIX, frames.MatrixGenerator, "tall", frames.matrix_regions),
}


def _drawing(space: NamedSpace) -> _Drawing:
    return _ROTATIONS if (space.name, space.shape) == ("so", (3, 3)) else _DRAWINGS[space.name]


def kind_of(space: NamedSpace) -> Kind:
    """How an array of the space is rounded, moved by an ulp and differentiated."""
    kind = _drawing(space).kind
    return replace(kind, c=float(space.curvature)) if isinstance(kind, hyperbolic.Ball) else kind


def named_regions(space: NamedSpace, dtype: Dtype) -> list[Region]:
    """The regions of one point, `typical` first. The space itself fixes the shape and the curvature."""
    typical, *others = _drawing(space).regions(dtype)
    kept = [each for each in others if not each.needs and not each.sizes and "curvature" not in each.spans]
    if space.name == "fullrank":
        kept.append(Region("reflection", themes.DEGENERATE, "the other orientation", {"sign": -1}))
    spans = {name: span for name, span in typical.spans.items() if name != "curvature"}
    return [replace(typical, spans=spans, sizes=()), *kept]


def draw(space: NamedSpace, parameters: Mapping[str, Any], random: np.random.Generator) -> Array:
    """A point, not yet rounded. The parameters are values from a region's spans, over those of `typical`."""
    drawing = _drawing(space)
    fixed = {"curvature": float(space.curvature), "columns": min(space.shape)}
    size, seed = max(space.shape) - drawing.kind.implied, int(random.integers(2**62))
    array: Array = getattr(drawing.generator({**parameters, **fixed}, size, seed, seed), drawing.role)()
    return onto(space, array if array.shape == space.shape else array.T, DTYPES["float64"])


def onto(space: NamedSpace, array: Array, dtype: Dtype) -> Array:
    """The array rounded to the dtype, having been made to meet the space's equations. Inequalities are not mended."""
    return dtype.round(kind_of(space).settle(array, Base(array), dtype))


def tangent(space: NamedSpace, point: Array, array: Array) -> Array:
    """The array with what is not tangent at the point removed."""
    if _drawing(space) is _ROTATIONS:
        return frames.FRAME.constrain(point, array, Base(point))[0]
    kind = kind_of(space)
    return kind.constrain(point, (array + array.T) / 2 if kind.symmetric else array, Base(point))[0]


def beside(space: NamedSpace, point: Array, separation: float, random: np.random.Generator) -> Array:
    """Another point, about `separation` away on the space's own scale. It stays inside for separations below 1."""
    noise = random.standard_normal(space.shape)
    step = noise * (separation / norm(noise))
    match space.name:
        case "ball":
            step = step * (space.curvature**-0.5 - norm(point))
        case "hyperboloid":
            step = step * space.curvature**-0.5
        case "simplex":
            step = step * point
        case "spd" | "fullrank":
            step = step * np.linalg.svd(point, compute_uv=False)[-1]
        case "sym" | "nonzero":
            step = step * (norm(point) or 1.0)
    return onto(space, point + step, DTYPES["float64"]) if separation else point


def contains(space: NamedSpace, array: Array, slack: float = 0.0) -> bool:
    """Whether the array lies in the space, if each equation may be off by `slack` times the size of its terms.

    With a slack, the boundary of an open space counts as inside, since rounding can put a point there.
    """
    if array.shape != space.shape or not np.isfinite(array).all():
        return False
    c, size = float(space.curvature), norm(array)

    def holds(residual: Any, scale: float = 1.0) -> bool:
        return bool(np.abs(residual).max() <= slack * scale)

    def positive(least: float, scale: float = 1.0) -> bool:
        return bool(least > 0 or (slack and least >= -slack * scale))

    def orthonormal() -> bool:
        return holds(array.T @ array - np.eye(array.shape[1]))

    tests: dict[str, Callable[[], bool]] = {
        "ball": lambda: positive(1 - c**0.5 * size),
        "hyperboloid": lambda: holds(array[0] - math.hypot(c**-0.5, norm(array[1:])), size),
        "sphere": lambda: holds(size - 1),
        "nonzero": lambda: size > 0,
        "simplex": lambda: holds(array.sum() - 1) and positive(array.min()),
        "sym": lambda: holds(array - array.T, size),
        "spd": lambda: holds(array - array.T, size) and positive(np.linalg.eigvalsh(array)[0], size),
        "so": lambda: orthonormal() and bool(np.linalg.det(array) > 0),
        "stiefel": orthonormal,
        "fullrank": lambda: size > 0 and positive(np.linalg.svd(array, compute_uv=False)[-1], size),
    }
    return tests[space.name]()
