"""Random maps made of pieces, and a brute force in fractions that shares no code with `verify`.

A piece is a straight line or a rational-quadratic bin, so it is strictly monotone or constant, and its ends give its
image. The traps are a jump of one ulp either way, a piece that turns back, a flat piece, and a wrong value at one knot.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, combinations, pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

N = TypeVar("N", Fraction, "Tensor")

ULP = Fraction(1, 2**48)  # of a float64 between 16 and 32, so every number here is one
TRAPS = ("none", "none", "none", "ulp up", "ulp down", "jump up", "jump down", "turn", "flat", "stray knot", "shuffled")
SPELLINGS = ("where", "masks", "indexing", "gather", "searchsorted")


class Piece(NamedTuple):
    """From (x0, y0) to (x1, y1). The slopes at its ends are `d0` and `d1` times that of the chord."""

    x0: Fraction
    x1: Fraction
    y0: Fraction
    y1: Fraction
    d0: Fraction
    d1: Fraction


def along(x: N, x0: N, x1: N, y0: N, y1: N, d0: N, d1: N) -> N:
    t = (x - x0) / (x1 - x0)
    return y0 + (y1 - y0) * (t * t + d0 * t * (1 - t)) / (1 + (d0 + d1 - 2) * t * (1 - t))


@dataclass(frozen=True)
class Sample:
    """A function on [first knot, last knot]. An inner knot belongs to the piece on its right if `is_right`.

    `stray` is a knot with a value of its own. With `is_coupled`, the map is (x₁, x₂) ↦ (x₁, eˣ¹·f(x₂) + sin x₁).
    """

    pieces: tuple[Piece, ...]
    is_right: bool
    stray: tuple[Fraction, Fraction] | None
    spelling: str
    is_coupled: bool

    @property
    def domain(self) -> str:
        side = f"[{self.pieces[0].x0},{self.pieces[-1].x1}]"
        return f"[-1,1] x {side}" if self.is_coupled else f"{side}^1"

    def value(self, x: Fraction) -> Fraction:
        if self.stray and x == self.stray[0]:
            return self.stray[1]
        passed = sum(x >= piece.x0 if self.is_right else x > piece.x0 for piece in self.pieces[1:])
        return Fraction(along(x, *self.pieces[passed]))

    def function(self) -> Callable[["Tensor"], "Tensor"]:
        """The map in torch, for inputs of the type float64."""
        import torch

        table = torch.tensor([[float(entry) for entry in piece] for piece in self.pieces], dtype=torch.float64)
        knots = table[1:, 0].contiguous()

        def spline(x: "Tensor") -> "Tensor":
            passed = [x >= knot if self.is_right else x > knot for knot in knots]
            if self.spelling == "gather":
                y = along(x, *table[sum(mask.long() for mask in passed)].unbind(-1))
            elif self.spelling == "searchsorted":
                y = along(x, *table[torch.searchsorted(knots, x.contiguous(), right=self.is_right)].unbind(-1))
            elif self.spelling == "masks":  # every piece must have a value everywhere, so its input is clamped
                inside = [
                    a.double() - b.double() for a, b in pairwise([torch.ones_like(x), *passed, torch.zeros_like(x)])
                ]
                y = sum(mask * along(x.clamp(row[0], row[1]), *row) for mask, row in zip(inside, table, strict=True))
            else:
                y = along(x, *table[0])
                for mask, row in zip(passed, table[1:], strict=True):
                    if self.spelling == "where":
                        y = torch.where(mask, along(x, *row), y)
                    else:
                        y[mask] = along(x[mask], *row)
            return y.masked_fill(x == float(self.stray[0]), float(self.stray[1])) if self.stray else y

        def coupled(x: "Tensor") -> "Tensor":
            return torch.cat([x[:, :1], x[:, :1].exp() * spline(x[:, 1:]) + x[:, :1].sin()], 1)

        return lambda x: (coupled if self.is_coupled else spline)(x.double())


def generate(seed: int) -> Sample:
    rng = random.Random(seed)
    count, trap = rng.randint(2, 4), rng.choice(TRAPS)

    def steps(start: int) -> list[Fraction]:
        return list(accumulate((Fraction(rng.randint(1, 16), 8) for _ in range(count)), initial=Fraction(start)))

    xs, ys, at = steps(-2), steps(19), rng.randint(1, count - 1)
    ends = [list(pair) for pair in pairwise(ys)]
    shifts = {"ulp up": ULP, "ulp down": -ULP, "jump up": Fraction(1, 4), "jump down": Fraction(-1, 16)}
    ends[at:] = [[y + shifts.get(trap, Fraction(0)) for y in pair] for pair in ends[at:]]
    if trap in ("turn", "flat"):
        ends[-1][1] = ends[-1][0] - Fraction(trap == "turn", 16)
    if trap == "shuffled":
        rng.shuffle(ends)
    sign, slopes = rng.choice([1, -1]), [Fraction(1)] if rng.random() < 0.4 else [Fraction(k, 4) for k in range(1, 12)]
    pieces = tuple(
        Piece(x0, x1, sign * y0, sign * y1, rng.choice(slopes), rng.choice(slopes))
        for (x0, x1), (y0, y1) in zip(pairwise(xs), ends, strict=True)
    )
    stray = (
        (xs[at], sign * (ys[at] + rng.choice([Fraction(0), ULP, Fraction(1, 16)]))) if trap == "stray knot" else None
    )
    return Sample(pieces, rng.random() < 0.5, stray, rng.choice(SPELLINGS), rng.random() < 0.3)


def is_continuous(sample: Sample) -> bool:
    return all(left.y1 == sample.value(left.x1) == right.y0 for left, right in pairwise(sample.pieces))


def is_one_to_one(sample: Sample) -> bool:
    """The open pieces and the knots are each taken one-to-one onto their images, which must not meet."""
    images = [sorted([piece.y0, piece.y1]) for piece in sample.pieces]
    at_knots = [sample.value(x) for x in (sample.pieces[0].x0, *(piece.x1 for piece in sample.pieces))]
    return (
        all(low < high and not any(low < y < high for y in at_knots) for low, high in images)
        and all(a[1] <= b[0] or b[1] <= a[0] for a, b in combinations(images, 2))
        and len(set(at_knots)) == len(at_knots)
    )
