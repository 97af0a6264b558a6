"""The declared manifolds, with random points and tangents. These come from the oracle, never from the reference."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from verify import oracle, reference
from verify.audit.declaration import Geometry
from verify.audit.operations import GEOMETRIES
from verify.reference.arrays import Array

T = TypeVar("T")


def true_value(function: Callable[..., object], *arguments: ArrayLike) -> Array:
    """An oracle function at exact floats, rounded to float64."""
    value = oracle.evaluate(function, [np.asarray(argument, float).tolist() for argument in arguments], digits=17)
    return np.array(value, dtype=object).astype(float)


@dataclass(frozen=True)
class Space:
    """One manifold at one size (the dimension, or the rows of its matrices). `c` is its setting, c or the signed k."""

    name: str
    size: int = 3
    c: float = 1.0

    @property
    def manifold(self) -> Geometry:
        return GEOMETRIES[self.name]

    @property
    def curvature(self) -> tuple[float, ...]:
        """The trailing arguments of every operation."""
        return (self.c,) if self.manifold.curvature else ()

    @property
    def unit(self) -> float:
        """The length at which curvature starts to matter."""
        return float(abs(self.c) ** -0.5) if self.manifold.curvature and self.c else 1.0

    @property
    def cut_locus(self) -> float:
        """Its distance, which is infinite if there is none."""
        return self.manifold.cut_locus * self.unit if self.c > 0 else math.inf

    def __str__(self) -> str:
        size = f", size {self.size}" if self.manifold.sizes else ""
        return self.manifold.title + size + "".join(f", {self.manifold.curvature} = {c:g}" for c in self.curvature)

    def has(self, operation: str) -> bool:
        return f"{self.name}.{operation}" in oracle.operations()

    def based(self, *arguments: T) -> tuple[T, ...]:
        """The arguments without the first, the base point, if this is a group: its maps are at the identity."""
        return arguments[self.manifold.group :]

    def true(self, operation: str, *arguments: ArrayLike) -> Array:
        return true_value(oracle.operation(f"{self.name}.{operation}"), *self.based(*arguments), *self.curvature)

    def rounded(self, operation: str, *arguments: ArrayLike) -> Array:
        """The reference's value, in the dtype of the arguments."""
        function = getattr(getattr(reference, self.name), operation)
        return np.asarray(function(*self.based(*arguments), *self.curvature))

    @property
    def origin(self) -> Array:
        return np.asarray(self.manifold.origin(self.size, self.c))

    def tangent(self, x: Array, length: float, generator: np.random.Generator) -> Array:
        """A tangent at x of that length, in a random direction."""
        noise = generator.standard_normal(self.origin.shape)
        if self.manifold.embedded:
            noise = self.true("tangent", x, noise) if self.has("tangent") else self.true("transport", x, x, noise)
        else:
            noise = (noise + noise.T) / 2
        speed = self.manifold.speed(noise) if self.manifold.speed else np.sqrt(self.true("inner", x, noise, noise))
        return np.asarray(noise * (length / speed))

    def point(self, distance: float, generator: np.random.Generator, start: Array | None = None) -> Array:
        """A point at that distance from `start`, or from the origin, in a random direction."""
        start = self.origin if start is None else start
        stays = not distance and not self.manifold.group
        return start if stays else self.true("exp", start, self.tangent(start, distance, generator))

    def base_point(self, generator: np.random.Generator) -> Array:
        """A point off the origin, where no coordinate is special, but near enough to cost no digits."""
        return self.point(min(0.5, self.manifold.reach) * self.unit, generator)
