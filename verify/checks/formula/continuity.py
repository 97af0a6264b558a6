"""Whether a formula is defined on its whole domain, and if not, where it fails."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.formula.structure import definedness, text
from verify.checks.identity import sample
from verify.checks.scalar import points
from verify.checks.scalar.budget import attempt
from verify.checks.scalar.goals import has_kinks
from verify.checks.scalar.signs import Signs
from verify.kernel import Rejected
from verify.kernel.bounds import Box, at
from verify.kernel.enclosure import enclose, enclose_at
from verify.kernel.expressions import Expression, derivative, subexpressions, variable, variables
from verify.kernel.intervals import ZERO, read_box
from verify.kernel.rules.formulas.continuity import guards
from verify.kernel.rules.formulas.subjects import Subject
from verify.maps.formula import Formula
from verify.maps.numeric import to_float

Point = Sequence[fmpq]

MAX_GUARDS = 200
MAX_LINES = 12
APPROACH = [fmpq(1, 2**k) for k in (10, 20, 30)]  # distances from a singular point


@dataclass(frozen=True)
class Singularity:
    """A point at which a formula is undefined. Its `kind` is "pole", "jump", "hole" or "outside"."""

    kind: str
    point: tuple[float, ...]
    cause: str
    proof: Proof

    @property
    def is_discontinuity(self) -> bool:
        return self.kind in ("pole", "jump")

    def describe(self) -> str:
        place = ", ".join(f"{x + 0.0:.9g}" for x in self.point)
        place = f"x = {place}" if len(self.point) == 1 else f"({place})"
        what = f"has a {self.kind}" if self.is_discontinuity else "is not defined"
        return f"{what} at {place}, where {self.cause}"


def written(formula: Formula, domain: Sequence[str]) -> Subject:
    box = read_box(domain)
    return Subject(formula.primitives(), box * (formula.inputs // len(box)))


@attempt
def prove_continuous(formula: Formula, domain: Sequence[str]) -> Proof:
    """A proof of the kernel's `CONTINUOUS`."""
    return proof("defined-everywhere", defined=definedness(Signs(), written(formula, domain)))


def singularity(formula: Formula, domain: Sequence[str]) -> Singularity | None:
    """A point where the formula is undefined, or else one where a power has a base that its reading excludes."""
    subject = written(formula, domain)
    return find_singularity(subject) or _excluded_base(subject)


@attempt
def _excluded_base(subject: Subject) -> Singularity | None:
    for found, _ in _singularities(subject):
        cause = f"{found.cause}, as a power whose exponent is no fraction is read as exp(exponent*log(base))"
        return replace(found, kind="outside", cause=cause)
    return None


@attempt
def find_singularity(subject: Subject) -> Singularity | None:
    """A point where the formula is undefined however its powers are read, so that it may refute a claim."""
    return next((found for found, is_of_a_power in _singularities(subject) if not is_of_a_power), None)


def _power_guards(output: Expression, box: Box, is_zero: bool) -> set[Expression]:
    """The guards that come from writing b^p as exp(p·log b). The power itself has a value at b = 0, unless p < 0."""
    found: set[Expression] = set()
    for part in subexpressions(output):
        factors = part[1][1:] if part[0] == "exp" and part[1][0] == "*" else ()
        for k, logarithm in enumerate(factors):
            opposite = "*", "-1", *factors[:k], *factors[k + 1 :]
            if logarithm[0] == "log" and not (is_zero and _is_plainly(opposite, box, nonzero=False)):
                inside_the_base = len(list(guards(logarithm[1])))
                found |= {guard for guard, _, _ in islice(guards(logarithm), inside_the_base, None)}
    return found


def _singularities(subject: Subject) -> Iterator[tuple[Singularity, bool]]:
    """One point for each guard that fails, and whether that guard may be due to the reading of a power."""
    for number, output in enumerate(subject.outputs):
        if _is_plainly(output, subject.box):
            continue
        for index, (guard, may_vanish, may_be_negative) in enumerate(islice(guards(output), MAX_GUARDS)):
            if (may_vanish and may_be_negative) or _is_plainly(guard, subject.box, nonzero=may_be_negative):
                continue
            for x, y, is_zero in _suspects(guard, subject.box):
                if (not may_vanish) if is_zero else (not may_be_negative):
                    where = [(a + b) / 2 for a, b in zip(x, y, strict=True)]
                    kind = _kind(output, subject.box, where) if is_zero else "outside"
                    cause = f"{text(guard, subject)} is {'zero' if is_zero else 'negative'}"
                    by = proof("undefined-somewhere", output=number, guard=index, x=x, y=y)
                    found = Singularity(kind, tuple(map(to_float, where)), cause, by)
                    yield found, guard in _power_guards(output, subject.box, is_zero)
                    break


def _is_plainly(expression: Expression, box: Box, nonzero: bool | None = None) -> bool:
    """Whether interval arithmetic shows it defined, and besides not zero or, if `nonzero` is False, positive."""
    try:
        values = enclose(expression, box)
    except Rejected:
        return False
    return nonzero is None or values.is_positive or (nonzero and values.is_negative)


def _lines(guard: Expression, box: Box) -> Iterator[tuple[list[fmpq], int]]:
    """Lines along the axes: through the centre, some corners and some random points."""
    axes = [axis for axis in range(len(box)) if variable(axis) in variables(guard)] or [0]
    centre = [points.middle(side) for side in box]
    corners = product(
        *([end for end, closed in side.ends if closed] or [x] for side, x in zip(box, centre, strict=True))
    )
    random = [list(map(points.rational_of, row)) for row in sample(box, 2, np.random.default_rng(0))]
    bases = [centre] if len(box) == 1 else [centre, *map(list, islice(corners, 4)), *random]
    return islice(product(bases, axes), MAX_LINES * 4)


def _suspects(guard: Expression, box: Box) -> Iterator[tuple[Point, Point, bool]]:
    """A point where the guard is negative, a zero of it, or two points around one; and whether it is about a zero."""
    for base, axis in _lines(guard, box):
        along, side = at(guard, ["x1" if k == axis else str(x) for k, x in enumerate(base)]), box[axis]

        def point(x: fmpq, base: Point = base, axis: int = axis) -> Point:
            return [*base[:axis], x, *base[axis + 1 :]]

        turns = [] if has_kinks(along) else points.sign_changes(derivative(along), side, 4)
        ends = [end for end, closed in side.ends if closed]
        candidates = [points.middle(side), *ends, *(turn.low for turn in turns)]
        for x in [points.point_with_sign(along, side, -1), *candidates]:
            if x is not None and points.sign_at(along, x) < 0:
                yield point(x), point(x), False
                break
        for zero in points.sign_changes(along, side, 2):
            low, high = sorted((zero.low, zero.high), key=lambda x: points.sign_at(along, x))
            yield point(low), point(high), True
        for x in (ZERO, *candidates):
            if x in side and points.is_zero_at(along, x):
                yield point(x), point(x), True


def _kind(output: Expression, box: Box, where: Point) -> str:
    """What the values do along lines into the point. A constant that is added to them changes nothing."""
    axes = np.eye(len(box), dtype=int)[:MAX_LINES]
    approaches = []
    for direction in np.vstack([axes, -axes, np.ones((1, len(box)), int), -np.ones((1, len(box)), int)]).tolist():
        nearby = [[x + sign * step for x, sign in zip(where, direction, strict=True)] for step in APPROACH]
        if all(x in side for point in nearby for x, side in zip(point, box, strict=True)):
            with suppress(Rejected):
                approaches.append([enclose_at(output, *point) for point in nearby])
    if not approaches:
        return "outside"
    for far, near, nearest in approaches:
        # The steps of a logarithm are equal; those of a function with a limit shrink.
        if not nearest.is_bounded or abs(nearest - near).low > fmpq(99, 100) * abs(near - far).high:
            return "pole"
    far, _, nearest = (np.ptp([to_float(line[k].low) for line in approaches]) for k in range(len(APPROACH)))
    return "jump" if nearest > 0.5 * far > 0 else "hole"
