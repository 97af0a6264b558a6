"""The sets in which inputs and outputs lie, as users type them: a box with a shape, or a named space such as `so(3)`.

In a named space the numbers are the array's lengths, not the manifold's dimension: `sphere(3)` lies in R³.
"""

import math
import re
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from verify.errors import InputError
from verify.maps.domain import MAX_LENGTH, Domain, Ends, Shape, read_number, read_shape, read_shaped_box
from verify.printing import show_domain, show_number

MAX_CURVATURE_EXPONENT = 100  # so that squared norms stay within float64


@dataclass(frozen=True)
class Box:
    """`sides` has one interval for each entry, in row-major order, spelled as certificates do."""

    sides: Domain
    shape: Shape

    def __str__(self) -> str:
        if len(self.shape) > 1:
            return f"{show_domain(self.sides[:1])}^({','.join(map(str, self.shape))})"
        return show_domain(self.sides) + ("^1" if self.shape == (1,) else "")


@dataclass(frozen=True)
class NamedSpace:
    """`curvature` is the c of the ball c‖x‖² < 1 and of the hyperboloid ⟨x, x⟩ = −1/c. Other spaces leave it at 1."""

    name: str
    shape: Shape
    curvature: Fraction = Fraction(1)

    def __str__(self) -> str:
        words = [str(length) for length in self.shape[: GRAMMAR[self.name].lengths]]
        if self.curvature != 1:
            radius = Fraction(math.isqrt(self.curvature.denominator), math.isqrt(self.curvature.numerator))
            by_radius = self.name == "ball" and radius**2 * self.curvature == 1
            words.append(show_number(radius) if by_radius else f"c={show_number(self.curvature)}")
        return f"{self.name}({', '.join(words)})"


Space: TypeAlias = Box | NamedSpace


class _Spelling(NamedTuple):
    """How many `lengths` are written, and the `least` first one. A square matrix has two `axes` of one length."""

    example: str
    lengths: int = 1
    axes: int = 1
    least: int = 1
    settings: tuple[str, ...] = ()


GRAMMAR = {
    "ball": _Spelling("ball(2), ball(2, 0.9) or ball(2, c=2)", settings=("", "r", "radius", "c")),
    "sphere": _Spelling("sphere(3)", least=2),
    "nonzero": _Spelling("nonzero(3)"),
    "simplex": _Spelling("simplex(3)", least=2),
    "hyperboloid": _Spelling("hyperboloid(3) or hyperboloid(3, c=2)", least=2, settings=("c",)),
    "sym": _Spelling("sym(2)", axes=2),
    "spd": _Spelling("spd(2)", axes=2),
    "so": _Spelling("so(3)", axes=2, least=2),
    "stiefel": _Spelling("stiefel(4,2)", lengths=2, axes=2, least=2),
    "fullrank": _Spelling("fullrank(3,2)", lengths=2, axes=2),
}


def read_space(text: str | None, inputs: int | None = None, ends: Ends = "exact") -> Space:
    """The box or named space that the text spells. None is all of R.

    If the number of `inputs` is given, the space must have so many entries, and a bare interval or a bare name such as
    `ball` is stretched to them. Otherwise a bare interval is one number, of shape ().
    """
    named = re.fullmatch(r"(?!r(?:x|$))([a-z]{2,})\s*(.*)", (text or "").strip().lower(), re.DOTALL)
    if text is None or named is None or len(text) > MAX_LENGTH:
        return Box(*read_shaped_box(text, inputs, ends))
    name, rest = named.groups()
    if name not in GRAMMAR:
        close = get_close_matches(name[:40], GRAMMAR, 1)
        hint = f"write {GRAMMAR[close[0]].example}" if close else f"write a box, or one of {', '.join(GRAMMAR)}"
        raise InputError(f"unknown space {name[:40]!r}: {hint}")
    space = _read_named(name, rest or _implied_lengths(name, inputs))
    if inputs not in (None, math.prod(space.shape)):
        raise InputError(
            f"{space} has {math.prod(space.shape)} coordinates, but the map takes {inputs}; "
            "its numbers are the array's lengths, not the manifold's dimension"
        )
    return space


def written_shape(text: str | None) -> Shape | None:
    """The shape that the text itself gives. A bare interval or name gives none, and neither does a faulty text."""
    try:
        return read_space(text, ends="inwards").shape or None
    except InputError:
        return None


def require_shape(space: Space, shape: Shape) -> None:
    """Refuses a space that does not fit arrays of this shape. Axes of length 1 do not count, and a flat box or a flat
    array fits whatever has as many entries."""
    ours, theirs = ([length for length in lengths if length > 1] for lengths in (space.shape, shape))
    flat = len(theirs) <= 1 or (isinstance(space, Box) and len(ours) <= 1)
    if ours != theirs and not (flat and math.prod(ours) == math.prod(theirs)):
        raise InputError(f"{space} holds arrays of shape {space.shape}, but the map's have shape {tuple(shape)}")


def _implied_lengths(name: str, inputs: int | None) -> str:
    if inputs is None or GRAMMAR[name].lengths > 1:
        raise InputError(f"{name} needs its size: write {GRAMMAR[name].example}")
    return f"({math.isqrt(inputs) if GRAMMAR[name].axes == 2 else inputs})"


def _read_named(name: str, brackets: str) -> NamedSpace:
    spelling = GRAMMAR[name]
    unreadable = InputError(f"cannot read the space {(name + brackets)[:60]!r}: write {spelling.example}")
    if not re.fullmatch(r"\([^()]*\)", brackets):
        raise unreadable
    words = brackets[1:-1].split(",")
    if len(words) < spelling.lengths:
        raise unreadable
    shape = read_shape(words[: spelling.lengths] * (spelling.axes // spelling.lengths))
    if shape[0] < spelling.least:
        raise InputError(f"{name}{brackets} is a finite set: its first length must be at least {spelling.least}")
    if name == "stiefel" and shape[1] > shape[0]:
        raise InputError(f"stiefel{brackets} is empty: R^{shape[0]} has no {shape[1]} orthonormal columns")
    settings = words[spelling.lengths :]
    if not settings:
        return NamedSpace(name, shape)
    key, _, value = (part.strip() for part in settings[0].rpartition("="))
    if len(settings) > 1 or key not in spelling.settings:
        raise unreadable
    return NamedSpace(name, shape, _read_curvature(key, value))


def _read_curvature(key: str, text: str) -> Fraction:
    number, meaning = read_number(text), "c, the magnitude of the curvature," if key == "c" else "the radius"
    if number is None or number <= 0:
        raise InputError(f"{meaning} must be a positive decimal or fraction, not {text[:40]!r}")
    curvature = number if key == "c" else 1 / number**2
    if max(curvature, 1 / curvature) > 10**MAX_CURVATURE_EXPONENT:
        limit = MAX_CURVATURE_EXPONENT if key == "c" else MAX_CURVATURE_EXPONENT // 2
        raise InputError(f"{meaning} must lie between 1e-{limit} and 1e{limit}")
    return curvature
