"""Refutations of injectivity that rest on a formula's form: folds, symmetries, periods and inner functions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from verify.certificates import proof
from verify.checks.findings import Finding, refuted, show_point
from verify.checks.formula import structure
from verify.checks.identity import sample
from verify.checks.scalar import find_fold, points
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.folds import FINE_PRECISION, sampled_folds, slope_sign
from verify.checks.scalar.signs import Signs
from verify.kernel import rational
from verify.kernel.bounds import Box, at, period
from verify.kernel.core import PRECISION
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, is_number, subexpressions, subtract, variables
from verify.kernel.intervals import ZERO, Interval, read_interval
from verify.kernel.rules.formulas.subjects import Subject, restricted
from verify.maps.numeric import evaluate, to_float
from verify.printing import show

MAX_AXES = 8
MAX_CANDIDATES = 24


def pair(subject: Subject, x: Sequence[Expression], y: Sequence[Expression]) -> Finding | None:
    """The refutation by two points, if their images are identical."""
    images = zip(subject.at(x), subject.at(y), strict=True)
    if list(x) == list(y) or not all(points.is_zero(subtract(a, b)) for a, b in images):
        return None
    near = tuple(np.array([float(evaluate(item, [])) for item in point]) for point in (x, y))
    shown = [show(point[0]) if len(point) == 1 else f"({', '.join(map(show, point))})" for point in (x, y)]
    found = refuted(f"The inputs {shown[0]} and {shown[1]} have exactly the same output.", "equal-images", x=x, y=y)
    is_rational = all(map(is_number, [*x, *y]))
    witness = (list(map(rational, x)), list(map(rational, y))) if is_rational else None
    return replace(found, witness=witness, near=(near[0], near[1]))


def general_point(box: Box) -> list[fmpq]:
    """A short rational point off the box's centre and its diagonal."""
    return [points.middle(side.split(points.middle(side))[axis % 2]) for axis, side in enumerate(box)]


def lattice(box: Box) -> list[list[fmpq]]:
    """Short rational points: a grid in few dimensions, and otherwise reflections and swaps of one point."""
    reach = {1: 24, 2: 6, 3: 3}.get(len(box), 2)
    axes = []
    for side in box:
        around = [points.middle(side) + fmpq(k, 2) for k in range(-reach, reach + 1)]
        across = [
            side.low + (side.high - side.low) * fmpq(k, 2 * reach) for k in range(2 * reach + 1) if side.is_bounded
        ]
        axes.append([x for x in dict.fromkeys(around + across) if x in side])
    if len(box) <= 3:
        return list(map(list, product(*axes)))
    base = [values[(3 * axis + 1) % len(values)] for axis, values in enumerate(axes)]
    moved = [[*base[:k], x, *base[k + 1 :]] for k, values in enumerate(axes) for x in values]
    swapped = [[*base[:k], base[k + 1], base[k], *base[k + 2 :]] for k in range(len(box) - 1)]
    candidates = [*moved, *swapped, [-x for x in base]]
    return [point for point in candidates if all(x in side for x, side in zip(point, box, strict=True))]


def _quarter_turns(subject: Subject) -> list[list[Expression]]:
    """Points whose coordinates are multiples of π/2, for a formula with waves in a few variables."""
    parts = subexpressions(("+", *subject.outputs))
    if not 1 < len(subject.box) <= 3 or not any(part[0] in ("sin", "cos", "sinc") for part in parts):
        return []
    turns: list[Expression] = ["0", *(("*", turn, "pi") for turn in ("1/2", "1", "-1/2", "-1", "2"))]
    return list(map(list, product(*([x for x in turns if side.includes(enclose(x))] for side in subject.box))))


def lattice_pairs(subject: Subject) -> Iterator[list[tuple[list[Expression], list[Expression]]]]:
    """For each of two small lattices, the pairs of its points whose images agree in floats, the simplest first."""
    short = sorted(lattice(subject.box), key=lambda point: sum(x.height_bits() + (x < 0) / 2 for x in point))
    spelled: list[list[Expression]] = [list(map(str, point)) for point in short]
    rationals = spelled, [[to_float(x) for x in point] for point in short]
    turns = _quarter_turns(subject)
    for places, rows in (rationals, (turns, [[float(evaluate(x, [])) for x in point] for point in turns])):
        if not places:
            continue
        images = np.stack([evaluate(output, np.array(rows).T) for output in subject.outputs], axis=1)
        mantissas, exponents = np.frexp(np.where(np.abs(images) < 1e-13, 0, images))
        classes: dict[bytes, list[int]] = {}
        for index in np.flatnonzero(np.isfinite(images).all(axis=1)):
            rounded = np.ldexp(np.round(mantissas[index], 10) + 0.0, exponents[index])
            classes.setdefault(rounded.tobytes(), []).append(int(index))
        candidates = [both for members in classes.values() for both in pairwise(members[:3])]
        yield [(places[i], places[j]) for i, j in sorted(candidates, key=lambda both: both[1])]


def on_lattice(subject: Subject) -> Finding | None:
    candidates = (both for pairs in lattice_pairs(subject) for both in pairs[:MAX_CANDIDATES])
    return next(filter(None, (pair(subject, x, y) for x, y in candidates)), None)


def folded(signs: Signs, subject: Subject, thorough: bool) -> Finding | None:
    """For a function of one variable: three values out of order, or the exact pair that they lead to."""
    (expression,), (interval,) = subject
    for precision in (PRECISION, FINE_PRECISION) if thorough else (PRECISION,):
        fold = (
            find_fold(expression, interval, precision) if thorough else next(sampled_folds(expression, interval), None)
        )
        if fold is not None:
            break
    else:
        return None
    defined = signs.defined(expression, [Interval(fold[0], fold[2])]).hint
    reason = (
        "Its value at {1} is not strictly between those at {0} and {2}. "
        "Being continuous, it takes some value twice between those points."
    ).format(*_distinctly(fold))
    found = refuted(reason, "three-points", points=fold, precision=precision, defined=defined)
    for a, b in combinations(map(str, fold), 2):
        if exact := pair(subject, [a], [b]):
            return exact
    for x, others in ((fold[0], fold[1:]), (fold[2], fold[:2])):
        with ctx.workprec(precision):
            zero = points.zero_between(subtract(expression, at(expression, [str(x)])), *others)
        if zero is not None:
            exact = pair(subject, [str(x)], [str(zero.low)]) if zero.is_point else None
            return exact or replace(found, near=(np.array([to_float(x)]), np.array([to_float(zero.low)])))
    return found


def _distinctly(numbers: Sequence[fmpq]) -> list[str]:
    """Increasing numbers, with just the digits that tell them apart."""
    closest = min(b - a for a, b in pairwise(numbers))
    digits = 4 + len(str((max(map(abs, numbers)) / closest).floor()))
    with ctx.workprec(4 * digits + 64):
        return [str(x) if x.height_bits() <= 12 else arb(x).str(digits, radius=False) for x in numbers]


def turning(subject: Subject) -> Finding | None:
    """Where an output in one variable has a fold, however narrow, the Jacobian's determinant may change sign."""
    base = general_point(subject.box)
    for output in subject.outputs[:MAX_AXES] if len(subject.outputs) == len(base) else ():
        if len(used := variables(output)) != 1:
            continue
        axis, function = int(used.pop()[1:]) - 1, at(output, ["x1"] * len(base))
        fold = find_fold(function, subject.box[axis])
        places = [x for a, b in pairwise(fold or ()) for x in (a + (b - a) * fmpq(k, 256) for k in (1, 128, 255))]
        slopes = {slope_sign(function, x): x for x in places}
        if {1, -1} <= slopes.keys():
            x, y = ([*base[:axis], slopes[sign], *base[axis + 1 :]] for sign in (1, -1))
            reason = f"It folds along x{axis + 1}: its Jacobian determinant takes both signs, as no injection's can."
            return refuted(reason, "orientation", x=x, y=y, radius=fmpq(1, 2**110), layer=1)
    return None


def turned_over(subject: Subject, layers: int = 1) -> Finding | None:
    """Two sampled points at which the Jacobian's determinant has opposite signs, each as clearly as any."""
    size = len(subject.box)
    if not size == len(subject.outputs) <= MAX_AXES:
        return None
    rows = sample(subject.box, 4096, np.random.default_rng(0))
    moved = rows.T[:, :, None] + 1e-6 * np.eye(size)[:, None]
    slopes = np.stack([evaluate(f, moved) - evaluate(f, rows.T)[:, None] for f in subject.outputs], axis=1)
    clarity = np.nan_to_num(np.linalg.det(slopes / np.linalg.norm(slopes, axis=2, keepdims=True)))
    clarity /= 1 + np.abs(rows).max(axis=1)
    if not clarity.min() < 0 < clarity.max():
        return None
    x, y = rows[clarity.argmin()], rows[clarity.argmax()]
    reason = f"It folds: its Jacobian determinant has opposite signs at {show_point(x)} and {show_point(y)}."
    return refuted(reason, "orientation", x=x, y=y, radius=fmpq(1, 2**110), layer=layers)


def extremes(expression: Expression, box: Box, apart: float, closed: bool = False) -> dict[str, object]:
    """Two points x and y of the box, or of its closure, between which the expression seems to grow this much."""
    rows = [list(map(points.rational_of, row)) for row in sample(box, 64, np.random.default_rng(0))]
    if len(box) == 1:
        rows += [[points.rational_of(x)] for x in points.grid(box[0])]
    rows += [[side.ends[k][0] for side in box] for k in (0, 1)]
    box = [side.closure() for side in box] if closed else box
    rows = [row for row in rows if all(x in side for x, side in zip(row, box, strict=True))]
    floats = np.array([[to_float(x) for x in row] for row in rows])
    values, sizes = evaluate(expression, floats.T), np.abs(floats).max(axis=1)
    for reach in (4, 64, np.inf):
        usable = np.flatnonzero((sizes <= reach) & (np.abs(values) < 1e15))
        if len(usable) and np.ptp(values[usable]) >= apart * (1 - 1e-12 if reach == np.inf else 1.01):
            return {"x": rows[usable[values[usable].argmin()]], "y": rows[usable[values[usable].argmax()]]}
    raise NotFound


def periodic(signs: Signs, subject: Subject) -> Finding | None:
    """The map is F ∘ g with F periodic, and g moves by a period."""
    for phase, outer in structure.scalar_inners(subject.outputs):
        length = points.candidate_period(outer)
        if length is None:
            continue
        with signs.trying(1 / 4):
            size = period(outer, length, signs)
            for start in (
                (ZERO, subject.box[0].low, points.middle(subject.box[0]))
                if phase == "x1" and len(subject.box) == 1
                else ()
            ):
                if start in subject.box[0] and subject.box[0].includes(Interval.point(start) + size):
                    end = str(start + size.low) if size.is_point else ("+", length, str(start)) if start else length
                    if found := pair(subject, [str(start)], [end]):
                        return found
            ends = extremes(phase, subject.box, to_float(size.high))
            reason = f"It repeats whenever {structure.text(phase, subject)} grows by {show(length)}, as it does."
            evidence = structure.factorisation(signs, subject, [phase], outer)
            return refuted(reason, "whole-period", inner=phase, period=length, **ends, **evidence)
    return None


def inner_maps(subject: Subject) -> Iterator[tuple[list[Expression], list[Expression]]]:
    """Simpler maps g, each with an F such that the map is F ∘ g."""
    inners = [(part, outer) for part, outer in structure.scalar_inners(subject.outputs) if not isinstance(part, str)]
    # The outermost loses the most, but the innermost is the easiest to decide.
    for part, outer in inners[:1] + inners[1:][-1:]:
        if [part] != list(subject.outputs):
            yield [part], outer
    if len(subject.box) == 1 < len(subject.outputs) and ZERO in subject.box[0].interior():
        mirrored = zip(subject.at([("*", "-1", "x1")]), subject.outputs, strict=True)
        if all(points.is_zero(at(subtract(a, b), ["7/16"])) for a, b in mirrored):
            yield [("abs", "x1")], list(subject.outputs)
    kept = list(subject.outputs)
    for dropped in reversed(range(len(kept)) if len(kept) <= MAX_AXES else ()):
        fewer = [*kept[:dropped], *kept[dropped + 1 :]]
        if len(fewer) >= 2 and structure.outer_of(subject.outputs, fewer) is not None:
            kept = fewer
    if len(kept) < len(subject.outputs):
        yield kept, structure.outer_of(subject.outputs, kept) or []


def axes(subject: Subject) -> Iterator[tuple[list[str], Subject]]:
    """The map along each axis, through one point in general position."""
    base = general_point(subject.box)
    for axis in range(len(base))[:MAX_AXES] if len(base) > 1 else ():
        sides = [str(subject.box[k] if k == axis else Interval.point(x)) for k, x in enumerate(base)]
        yield sides, restricted(subject, sides)


def on_axis(sides: list[str], found: Finding) -> Finding:
    """A refutation along an axis, as one of the whole map."""
    box = [read_interval(side) for side in sides]
    axis = next(k for k, side in enumerate(box) if not side.is_point)

    def placed(x: Any, convert: Any) -> list[Any]:
        return [x[0] if k == axis else convert(side.low) for k, side in enumerate(box)]

    witness = found.witness and (placed(found.witness[0], fmpq), placed(found.witness[1], fmpq))
    near = found.near and (np.array(placed(found.near[0], to_float)), np.array(placed(found.near[1], to_float)))
    start = show_point(placed([points.middle(box[axis])], fmpq))
    reason = f"Let only x{axis + 1} vary, from the point {start}. {found.reason}"
    return Finding("refuted", proof("collision-on-a-part", sides=sides, proof=found.proof), reason, (), witness, near)
