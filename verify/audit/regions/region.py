"""Regions as spans of a few parameters, such as a radius, and generators that build inputs from those parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import norm
from verify.audit.regions import themes

# Parameters of the arguments without a batch axis. All rows of a batch have the same.
SHARED = frozenset({"curvature", "weight", "rank", "bias", "time", "floor", "slope"})


@dataclass(frozen=True)
class Linear:
    low: float
    high: float


def read_dial(span: Any, dial: float) -> Any:
    """The value at `dial` in [0, 1]. A pair spans a range logarithmically, a list is a choice, the rest is fixed."""
    if isinstance(span, tuple):
        return span[0] * (span[1] / span[0]) ** dial
    if isinstance(span, Linear):
        return span.low + (span.high - span.low) * dial
    if isinstance(span, list):
        index = min(int(dial * len(span)), len(span) - 1)
        return read_dial(span[index], dial * len(span) - index)
    return span


@dataclass(frozen=True)
class Region:
    """`spans` replace those of the family's `typical`. It applies to operations with an argument in one of the roles
    that it `needs`, or to all. `effort` scales the number of samples."""

    name: str
    theme: str
    about: str
    spans: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    sizes: tuple[int, ...] = ()
    effort: float = 1.0


class InputGenerator:
    """One sample in the making. A subclass has a method for each role, and `p` holds the parameters."""

    def __init__(self, p: Mapping[str, Any], size: int, seed: int, batch_seed: int) -> None:
        self.p = p
        self.size = size
        self.random = np.random.default_rng(seed)
        self.batch_seed = batch_seed

    @cached_property
    def batch_random(self) -> np.random.Generator:
        """For weights, which every row of a batch must draw alike: from this and the SHARED parameters alone."""
        return np.random.default_rng(self.batch_seed)

    def direction(self, size: int | None = None) -> Array:
        """A uniform unit vector. The parameter `axes` puts it along an axis or a diagonal, and `tilt` next to one."""
        vector = noise = self.random.standard_normal(size or self.size)
        if self.p.get("axes"):
            least = np.abs(noise).max() * (0.4 if self.p["axes"] == "diagonal" else 1)
            vector = np.where(np.abs(noise) >= least, np.sign(noise), 0.0) + self.p.get("tilt", 0) * noise
        return np.asarray(vector / norm(vector))

    def orthogonal(self, size: int) -> Array:
        """A uniform rotation matrix, or with the parameter `axes` one that permutes the axes and their signs."""
        matrix = np.eye(size)[self.random.permutation(size)] * self.random.choice([-1, 1], size) + 0.0
        if not self.p.get("axes"):
            matrix = np.linalg.qr(self.random.standard_normal((size, size)))[0] @ matrix
        matrix[:, -1] *= np.sign(np.linalg.det(matrix))
        return np.asarray(matrix + 0.0)

    def time(self) -> Array:
        return np.array(self.p["time"])

    def curvature(self) -> Array:
        return np.array(self.p["curvature"])

    @property
    def outputs(self) -> int:
        """Layers widen, keep and narrow the dimension."""
        return {1: 1, 2: 3, 3: 3}.get(self.size, min(self.size - 2, 4))

    def weight(self) -> Array:
        matrix = self.batch_random.standard_normal((self.outputs, self.size))
        match self.p.get("rank"):
            case "repeated rows":
                matrix[:] = matrix[0]
            case "zero row":
                matrix[0] = 0
            case "identity":
                return np.eye(*matrix.shape)
        return np.asarray(matrix * (self.p["weight"] / self.size**0.5))


@dataclass(frozen=True)
class Family:
    """`regions` gives `typical` first, whose spans are complete. `batches` are drawn in each region.

    A batch of each of the `lengths` is tried too, since code may take the batch's axis for another of that length.
    """

    name: str
    generator: type[InputGenerator]
    regions: Callable[[Dtype], list[Region]]
    batches: int
    lengths: tuple[int, ...] = ()


def weight_regions(dtype: Dtype, **large: Any) -> list[Region]:
    """`large` gives further spans for the region of large weights."""
    needs = ("weight", "filter", "generator", "row")
    structured = {"rank": ["repeated rows", "zero row", "identity"]}
    small = (dtype.smallest**0.5, 0.1)
    return [
        Region("zero-weight", themes.ZERO, "weights that are all zero", {"weight": 0.0, "bias": [0.0, 0.5]}, needs),
        Region("small-weight", themes.SMALL, "tiny weights and biases", {"weight": small, "bias": small}, needs),
        Region("large-weight", themes.FAR, "weights up to 30", {"weight": (2, 30), **large}, needs),
        Region(
            "special-weight", themes.STRUCTURED, "the identity, repeated rows or a zero row", structured, ("weight",)
        ),
    ]


def tangent_regions(dtype: Dtype, longest: float) -> list[Region]:
    needs = ("tangent",)
    return [
        Region("zero-tangent", themes.ZERO, "the zero tangent", {"length": 0.0}, needs, effort=0.5),
        Region("tiny-tangent", themes.SMALL, "very short tangents", {"length": lengths_below(0.05, dtype)}, needs),
        Region("long-tangent", themes.FAR, f"tangents of length up to {longest:g}", {"length": (2, longest)}, needs),
    ]


def lengths_below(top: float, dtype: Dtype) -> list[tuple[float, float]]:
    """Mostly down to eps, where cancellation shows, and sometimes far below, where floors show."""
    middle = max(dtype.eps, dtype.smallest)
    return [(dtype.smallest, middle), (middle, (middle * top) ** 0.5), ((middle * top) ** 0.5, top)]


def extreme_scale(dtype: Dtype) -> float:
    """The largest factor by which inputs are scaled up or down. A product of four such numbers stays finite."""
    return {"float64": 1e30, "float16": 32.0}.get(dtype.name, 1e9)


def scale_regions(dtype: Dtype, things: str, needs: tuple[str, ...] = ()) -> list[Region]:
    extreme = extreme_scale(dtype)
    small = {"scale": [(1 / extreme, extreme**-0.25), (extreme**-0.25, 0.3)]}
    large = {"scale": [(3, extreme**0.25), (extreme**0.25, extreme)]}
    return [
        Region("small-scale", themes.SCALE, f"very small {things}", small, needs),
        Region("large-scale", themes.SCALE, f"very large {things}", large, needs),
    ]


ENDPOINTS = Region("endpoints", themes.ENDS, "t at 0 and 1, and beyond", {"time": [0.0, 1.0, 1.5]}, ("time",))
