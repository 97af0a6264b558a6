"""The kinds of argument and result, and what each means for rounding and for differentiation.

A `Kind` is an array without constraints. A manifold's declaration overrides the methods in which its arrays differ.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from verify.audit.dtypes import Array, Dtype

# An argument with up to this many coordinates is differentiated in each, a larger one in two mixed directions.
FULL_GRADIENT = 4

Arguments = tuple[Array, ...]
Measured = Iterator[tuple[str, float]]


class Layout(NamedTuple):
    """Another way to store an array of some kind. `give` turns ours into it, and `read` turns it back."""

    topic: str
    words: str
    give: Callable[[Array], Array]
    read: Callable[[Array], Array]


class Base(NamedTuple):
    """Where a tangent lies: a call's first argument and curvature −c, and their derivatives along a curve."""

    point: Array
    c: float = 1.0
    velocity: Array = np.zeros(())
    acceleration: Array = np.zeros(())
    c_velocity: float = 0.0


@dataclass(frozen=True)
class Kind:
    """`value` names it, and `axes` counts its axes.

    A `tangent` scales with the metric. `distance` is the operation that measures the error of a point, and `clamped`
    the quantity that a declared clamp may hold. With `any_basis` the columns stand for their span, and a vector for
    its line, so that only y yᵀ is determined. `implied` coordinates follow from the others.
    """

    value: str
    axes: int
    tangent: bool = False
    symmetric: bool = False
    any_basis: bool = False
    distance: str = ""
    clamped: str = ""
    implied: int = 0
    layouts: tuple[Layout, ...] = ()

    SCALAR: ClassVar["Kind"]
    VECTOR: ClassVar["Kind"]
    MATRIX: ClassVar["Kind"]
    CURVATURE: ClassVar["Kind"]

    def shape(self, size: int, first: Array) -> tuple[int, ...]:
        """That of a result with so many entries, from a call whose first argument is given."""
        return [(), (size,), (math.isqrt(size),) * 2][self.axes]

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        """The array put on its manifold, ready to be rounded."""
        return (array + array.T) / 2 if self.symmetric else array

    def held(self, array: Array) -> Array:
        """The array kept inside a domain whose ends belong to it, when it is moved to see how its value changes."""
        return array

    def spacing(self, array: Array, dtype: Dtype) -> Array:
        """How far a stable method may in effect move each entry: by an ulp of the largest."""
        return dtype.ulp(np.abs(array).max())

    def worst_moves(self, array: Array, base: Base, dtype: Dtype, reach: float) -> Iterator[tuple[Array, float]]:
        """Steps of an ulp to which results are most sensitive, each with how many of them to take, at most `reach`."""
        yield dtype.ulp(array) * np.sign(array), -1

    def length(self, array: Array, base: Base) -> float:
        """How far the array must move for a result to change by about its own size."""
        return 1.0 if self.axes == 2 else max(1.0, abs(base.c)) ** -0.5

    def mixed(self, array: Array, number: int) -> Array:
        """A direction in which every coordinate moves. Each number gives another."""
        return pattern(array.shape, self.symmetric, number)

    def directions(self, array: Array) -> list[Array]:
        """Those along which a gradient is judged."""
        if array.size > FULL_GRADIENT:
            return [self.mixed(array, number) for number in (1, 2)]
        axes = [axis.reshape(array.shape) for axis in np.eye(array.size)[self.implied :]]
        return [np.maximum(axis, axis.T) for axis in axes if np.triu(axis).any()] if self.symmetric else axes

    def constrain(self, array: Array, velocity: Array, base: Base) -> tuple[Array, Array]:
        """The velocity corrected, and an acceleration, with which a curve stays on the manifold to second order."""
        return velocity, np.zeros_like(array)

    def measures(self, array: Array, base: Base) -> Measured:
        """The quantities in which an accurate range may state its conditions. Lengths are those at curvature ±1."""
        yield "magnitude", norm(array)

    def separation(self, x: Array, y: Array, c: float) -> float:
        """The distance between two arrays of this kind, for the same purpose."""
        return norm(x - y)

    def speed(self, tangent: Array, base: Base) -> float:
        """The length of a tangent at a point of this kind, for the same purpose."""
        return norm(tangent)


class Curvature(Kind):
    """The last argument of an operation, if it has one of these."""

    def magnitude(self, array: Array) -> float:
        """The c of curvature −c."""
        return float(array)

    def length(self, array: Array, base: Base) -> float:
        return float(array)

    def measures(self, array: Array, base: Base) -> Measured:
        yield "curvature", abs(base.c)


class AnyScale(Kind):
    """An array whose own size is its unit of length."""

    def length(self, array: Array, base: Base) -> float:
        return float(np.abs(array).max())


Kind.SCALAR, Kind.VECTOR, Kind.MATRIX = Kind("number", 0), Kind("vector", 1), Kind("matrix", 2)
Kind.CURVATURE = Curvature("curvature", 0)


@dataclass(frozen=True)
class Argument:
    """`role` names the method of an input generator that draws it. A tangent's base point is the first argument."""

    name: str
    kind: Kind
    role: str
    batched: bool = True


def norm(array: Array) -> float:
    """The Euclidean norm of all entries, without overflow or underflow."""
    return math.hypot(*array.ravel().tolist())


@lru_cache(maxsize=256)
def pattern(shape: tuple[int, ...], symmetric: bool, number: int) -> Array:
    """Fixed, irregular, nonzero multiples of 1/8, which every dtype holds exactly."""
    random = np.random.default_rng([number, *shape])
    array = np.asarray(random.integers(2, 9, shape) * random.choice([-0.125, 0.125], shape))
    return np.triu(array) + np.triu(array, 1).T if symmetric else array


def curvature(signature: tuple[Argument, ...], arguments: Arguments) -> float:
    """The c of a call at curvature −c. It is 1 for an operation that takes none."""
    kind = signature[-1].kind
    return kind.magnitude(arguments[-1]) if isinstance(kind, Curvature) else 1.0


def base_of(signature: tuple[Argument, ...], arguments: Arguments) -> Base:
    return Base(arguments[0], curvature(signature, arguments))


def settle(signature: tuple[Argument, ...], arguments: Arguments, dtype: Dtype) -> Arguments:
    """The arguments put on their manifolds and rounded to the dtype."""
    c = float(dtype.round(curvature(signature, arguments)))
    settled: list[Array] = []
    for argument, array in zip(signature, arguments, strict=True):
        settled.append(dtype.round(argument.kind.settle(array, Base(settled[0] if settled else array, c), dtype)))
    return tuple(settled)
