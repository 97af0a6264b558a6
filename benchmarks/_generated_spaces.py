"""Seeded polynomial maps on small spaces, with a brute force that shares nothing with the searches or the kernel.

The brute force works in exact fractions. It looks for a collision on a grid of rational points of the space, so it can
contradict a proof. A map that is built from injective pieces is known to be injective, and so tests a refutation.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product
from math import prod
from random import Random

Point = tuple[Fraction, ...]
Polynomial = tuple[tuple[int, tuple[int, ...]], ...]  # its terms: a coefficient, and the variables that it multiplies

STEPS = [Fraction(k, 6) for k in range(-12, 13)]
COARSE = STEPS[::3]


def _on_the_sphere(t: Sequence[Fraction]) -> Point:
    square = sum(entry**2 for entry in t)
    return *(2 * entry / (1 + square) for entry in t), (1 - square) / Fraction(1 + square)


def _on_the_hyperboloid(t: Sequence[Fraction]) -> Point:
    square = sum(entry**2 for entry in t)
    return (1 + square) / Fraction(1 - square), *(2 * entry / (1 - square) for entry in t)


def _squares(point: Sequence[Fraction]) -> Fraction:
    return sum((entry**2 for entry in point), Fraction(0))


def _mirrored(points: Iterator[Point]) -> Iterator[Point]:
    for point in points:
        for signs in product((1, -1), repeat=len(point)):
            yield tuple(sign * entry for sign, entry in zip(signs, point, strict=True))


def _disc() -> Iterator[Point]:
    return (t for t in product(STEPS, repeat=2) if _squares(t) < 1)


@dataclass(frozen=True)
class Space:
    """`free` are coordinates that determine a point. `signed` are those whose square loses nothing, being positive."""

    size: int
    grid: Callable[[], Iterator[Point]]
    contains: Callable[[Point], bool]
    free: tuple[int, ...]
    signed: tuple[int, ...] = ()


SPACES = {
    "ball(2)": Space(2, _disc, lambda x: _squares(x) < 1, (0, 1)),
    "nonzero(2)": Space(2, lambda: (t for t in product(STEPS, repeat=2) if any(t)), any, (0, 1)),
    "sphere(2)": Space(2, lambda: _mirrored(_on_the_sphere([t]) for t in STEPS), lambda x: _squares(x) == 1, (0, 1)),
    "sphere(3)": Space(
        3, lambda: _mirrored(map(_on_the_sphere, product(COARSE, repeat=2))), lambda x: _squares(x) == 1, (0, 1, 2)
    ),
    "simplex(3)": Space(
        3,
        lambda: ((a / 2, b / 2, 1 - (a + b) / 2) for a, b in product(STEPS[13:], repeat=2) if a + b < 2),
        lambda x: min(x) > 0 and sum(x) == 1,
        (0, 1),
        (0, 1),
    ),
    "hyperboloid(3)": Space(
        3, lambda: map(_on_the_hyperboloid, _disc()), lambda x: x[0] > 0 and x[0] ** 2 - _squares(x[1:]) == 1, (1, 2)
    ),
    "spd(2)": Space(
        4,
        lambda: ((a, b, b, c) for a, b, c in product(COARSE, repeat=3) if a > 0 and a * c > b**2),
        lambda x: x[1] == x[2] and x[0] > 0 and x[0] * x[3] > x[1] ** 2,
        (0, 1, 3),
        (0, 3),
    ),
}


@dataclass(frozen=True)
class Sample:
    domain: str
    outputs: tuple[Polynomial, ...]
    is_built_injective: bool

    @property
    def formula(self) -> str:
        def term(coefficient: int, axes: tuple[int, ...]) -> str:
            return "*".join([f"({coefficient})", *(f"x{axis + 1}" for axis in axes)])

        # A formula's highest index is its number of inputs, so the last coordinate is always named.
        last = term(0, (SPACES[self.domain].size - 1,))
        return f"({', '.join(' + '.join(term(*each) for each in output) for output in self.outputs)} + {last})"

    def value(self, x: Point) -> Point:
        return tuple(
            sum((prod((x[k] for k in axes), start=Fraction(c)) for c, axes in f), Fraction(0)) for f in self.outputs
        )


def _terms(rng: Random, axes: Sequence[int], count: int) -> Polynomial:
    return tuple((rng.choice([-2, -1, 1, 2]), tuple(rng.choices(axes, k=rng.choice([1, 1, 2])))) for _ in range(count))


def _triangular(rng: Random, space: Space) -> tuple[Polynomial, ...]:
    """Each output is a rising function of one free coordinate, plus terms in the earlier ones.

    It reads only those coordinates, and may square the positive ones. So it is often no injection around the space.
    """
    order, outputs = rng.sample(space.free, len(space.free)), list[Polynomial]()
    for count, axis in enumerate(order):
        power = rng.choice([1, 1, 2 if axis in space.signed else 3])
        outputs.append(((rng.choice([1, 2]), (axis,) * power), *_terms(rng, order[:count], min(count, 1))))
    return tuple(rng.sample(outputs, len(outputs)))


def _even(rng: Random, space: Space) -> tuple[Polynomial, ...]:
    """All products of two coordinates: on a sphere, injective on each open half and not on the whole."""
    pairs = [(i, j) for i in range(space.size) for j in range(i + 1)]
    return tuple(((rng.choice([1, 2, -1]), pair),) for pair in pairs)


def generate(seed: int) -> Sample:
    rng = Random(seed)
    name = rng.choice(sorted(SPACES))
    space, kind = SPACES[name], rng.random()
    if kind < 0.35:
        return Sample(name, _triangular(rng, space), True)
    if kind < 0.45:
        return Sample(name, _even(rng, space), False)
    count = len(space.free) + rng.choice([-1, 0, 0, 1])
    return Sample(name, tuple(_terms(rng, range(space.size), rng.choice([1, 2])) for _ in range(count)), False)


@cache
def grid(domain: str) -> frozenset[Point]:
    return frozenset(SPACES[domain].grid())


def collides(sample: Sample, x: Point, y: Point) -> bool:
    return x != y and all(map(SPACES[sample.domain].contains, (x, y))) and sample.value(x) == sample.value(y)


def is_injective(sample: Sample) -> bool | None:
    """None where the brute force has no opinion."""
    points = grid(sample.domain)
    if len(set(map(sample.value, points))) < len(points):
        return False
    return True if sample.is_built_injective else None
