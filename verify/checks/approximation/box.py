"""A bounded domain in floating point, and points that fill it evenly."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product

import numpy as np
from flint import fmpq

from verify.errors import InputError
from verify.kernel.intervals import Interval, read_box
from verify.maps.domain import Domain
from verify.maps.numeric import Floats, to_float
from verify.printing import show_domain

LARGEST = 1e50
NARROWEST = 1e-12  # of a side, as a share of its ends


def fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def _float_below(number: fmpq) -> float:
    nearest = to_float(number)
    return nearest if nearest <= fraction(number) else float(np.nextafter(nearest, -np.inf))


@dataclass(frozen=True)
class Box:
    """A closed box. `low` and `high` are its corners, rounded outwards."""

    domain: Domain

    @staticmethod
    def closure(domain: Domain) -> "Box":
        sides, shown = read_box(domain), show_domain(domain)
        if not all(side.is_bounded for side in sides):
            raise InputError(f"the domain {shown} is unbounded: an error is certified on a box, such as [-1,1]")
        for side in sides:
            size = to_float(abs(side).high)
            if not 1 / LARGEST <= size <= LARGEST or to_float(side.high - side.low) < NARROWEST * size:
                raise InputError(f"the domain {shown} is too large or too narrow for float64 weights: rescale it")
        return Box(tuple(str(Interval(side.low, side.high)) for side in sides))

    def __len__(self) -> int:
        return len(self.domain)

    def __str__(self) -> str:
        return show_domain(self.domain)

    @property
    def sides(self) -> list[Interval]:
        return read_box(self.domain)

    @cached_property
    def low(self) -> Floats:
        return np.array([_float_below(side.low) for side in self.sides])

    @cached_property
    def high(self) -> Floats:
        return np.array([-_float_below(-side.high) for side in self.sides])

    @property
    def centre(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> Floats:
        return (self.high - self.low) / 2

    @property
    def volume(self) -> float:
        return float(np.prod(self.high - self.low))

    def clip(self, points: Floats) -> Floats:
        inner = [[to_float(side.low), to_float(side.high)] for side in self.sides]
        return np.asarray(np.clip(points, *np.transpose(inner)))

    def fill(self, count: int, rng: np.random.Generator, *, faces: bool = False) -> Floats:
        """A randomly shifted Kronecker sequence. With `faces`, it reaches the boundary and has the corners."""
        ratio = 2.0
        for _ in range(30):  # the root of r^(d+1) = r + 1 generalises the golden ratio
            ratio = (1 + ratio) ** (1 / (len(self) + 1))
        steps = ratio ** -np.arange(1.0, len(self) + 1)
        cube = 2 * ((rng.random(len(self)) + np.arange(count)[:, None] * steps) % 1) - 1
        if faces:
            stretch = 1.04 if len(self) > 1 else 1
            cube = np.vstack([list(product((-1.0, 1.0), repeat=len(self))), stretch * cube])
        return self.clip(self.centre + self.radius * cube)
