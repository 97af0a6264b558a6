"""The named spaces as domains of a function's arguments. They are drawn as the listed operations draw them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from verify.audit.dtypes import DTYPES, Array, Dtype
from verify.audit.kinds import AnyScale, Base, Kind, norm
from verify.audit.manifolds import frames, hyperbolic, rotations, spd, sphere
from verify.audit.regions import themes
from verify.audit.regions.region import InputGenerator, Region, extreme_scale, lengths_below
from verify.maps.spaces import NamedSpace, Space
from verify.oracle.arithmetic import identity
from verify.tape import balls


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
        Region("centre", themes.EQUAL, "equal or nearly equal entries", {"spread": [0.0, (dtype.eps, 0.1)]}),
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
            themes.DEGENERATE,
            "a zero eigenvalue, or the zero matrix",
            {"zeros": [1, math.inf], "diagonal": [False, True]},
        ),
        Region("bands", themes.BAND, "every band of norms", {"scale": (1e-2, 100)}, effort=2),
    ]


def _frame_regions(dtype: Dtype) -> list[Region]:
    """For unit vectors too. Every point is like every other, but for how it lies to the axes."""
    return [
        Region("typical", themes.ORDINARY, "uniformly random points", effort=2),
        Region("axes", themes.AXES, "along the coordinate axes", {"axes": True}),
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


def distance_from(name: str, c: float, y: Array) -> float:
    """About how far y lies from the closure of the named space. A finding's script holds this function's source."""
    size = np.linalg.norm(y)
    if name == "ball":
        return float(max(size - c**-0.5, 0))
    if name == "hyperboloid":
        return float(abs(y[0] - np.hypot(c**-0.5, np.linalg.norm(y[1:]))))
    if name == "sphere":
        return float(abs(size - 1))
    if name == "simplex":
        return float(max(abs(y.sum() - 1), -y.min()))
    if name in ("sym", "spd"):
        return float(max(np.linalg.norm(y - y.T) / 2, -np.linalg.eigvalsh(y + y.T)[0] / 2 if name == "spd" else 0))
    if name in ("so", "stiefel"):
        values = np.linalg.svd(y, compute_uv=False)
        values[-1] *= -1 if name == "so" and np.linalg.det(y) < 0 else 1
        return float(np.abs(values - 1).max())
    return {"nonzero": 0.0, "fullrank": 0.0}[name]


def meets_inequalities(space: Space, array: Array) -> bool:
    """Whether the array is strictly inside an open named space. Rounding may have put it on the edge, or over it."""
    match space.name if isinstance(space, NamedSpace) else "":
        case "ball":
            assert isinstance(space, NamedSpace)
            return math.sqrt(space.curvature) * norm(array) < 1
        case "nonzero":
            return bool(array.any())
        case "spd":
            return bool(np.linalg.eigvalsh(array)[0] > 0)
        case "fullrank":
            return bool(np.linalg.svd(array, compute_uv=False)[-1] > 0)
    return True


def contains(space: NamedSpace, array: Array, slack: float) -> bool:
    """Whether the array lies in the space, if its equations may be off by `slack` times its size."""
    if array.shape != space.shape or not np.isfinite(array).all():
        return False
    is_near = distance_from(space.name, float(space.curvature), array) <= slack * norm(array)
    return is_near and meets_inequalities(space, array)


def has_equations(space: Space) -> bool:
    """Whether a rounded point is off the space."""
    return isinstance(space, NamedSpace) and space.name in ("sphere", "simplex", "hyperboloid", "so", "stiefel")


def projected(space: Space, x: balls.Array) -> balls.Array:
    """The point of the space for which a rounded one stands, in balls."""
    if not isinstance(space, NamedSpace) or not has_equations(space):
        return x
    if space.name in ("sphere", "simplex"):
        return np.asarray(x / ((x * x).sum().sqrt() if space.name == "sphere" else x.sum()))
    if space.name == "hyperboloid":
        radius_squared = arb(space.curvature.denominator) / space.curvature.numerator
        return np.concatenate([[(radius_squared + (x[1:] * x[1:]).sum()).sqrt()], x[1:]])
    # Each step of Newton and Schulz towards the polar factor doubles the correct bits, of which bfloat16 has four.
    frame, three = balls.as_matrix(x), identity(x.shape[1]) * 3
    for _ in range(math.ceil(math.log2(ctx.prec / 4))):
        frame = frame * (three - frame.transpose() * frame) * arb(0.5)
    return balls.from_matrix(frame)
