"""The round trip through a user's own pair of formulas: exactly, in high precision, and in floating point."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from flint import ctx, fmpq

from verify.certificates import accepted, certificate, proof
from verify.checks.formula.continuity import singularity
from verify.checks.geometry.breakdown import DTYPES, RADII, Sweep, relative_errors
from verify.checks.identity import prove_identity, refute_identity
from verify.checks.scalar.points import grid, rational_of
from verify.kernel import Rejected
from verify.kernel.claims import IDENTITY
from verify.kernel.enclosure import enclose_at
from verify.kernel.expressions import Expression, substitute, variable
from verify.kernel.intervals import read_box
from verify.maps.domain import Domain
from verify.maps.formula import Formula
from verify.maps.numeric import evaluate, to_float
from verify.names import shortened
from verify.reference.arrays import Array, polar
from verify.results import Proposal
from verify.statements import sentence

DIRECTIONS = 8
SAMPLES = 32
PRECISION = 512
DIGITS = 50


@dataclass(frozen=True)
class FormulaPair:
    """`second` is meant to undo `first` on the domain."""

    first: Formula
    second: Formula
    domain: Domain

    @property
    def identity(self) -> list[Expression]:
        return [variable(index) for index in range(len(self.domain))]

    @property
    def composed(self) -> list[Expression]:
        inner = {variable(index): output for index, output in enumerate(self.first.outputs)}
        return [substitute(output, inner) for output in self.second.outputs]

    def points(self, count: int, generator: np.random.Generator) -> Array:
        """Points of the domain, mostly of moderate size. There are none if a side holds no float."""
        columns = []
        for side in read_box(self.domain):
            candidates = sorted((value for value in grid(side) if value), key=abs)
            if not candidates:
                return np.empty((0, len(self.domain)))
            columns.append(generator.choice(candidates[: 1 + 3 * len(candidates) // 4], count))
        return np.stack(columns, axis=1)

    def errors(self, points: Array, dtype: str) -> Array:
        """Each formula is computed as written in float64, and rounded. NaN for a point outside the domain."""
        with np.errstate(over="ignore"):
            value = start = points.astype(dtype)
            for formula in (self.first, self.second):
                value = np.stack([evaluate(each, list(value.astype(float).T)) for each in formula.outputs], 1).astype(
                    dtype
                )
        low, high = np.array([[to_float(side.low), to_float(side.high)] for side in read_box(self.domain)]).T
        return np.where(((low < start) & (start < high)).all(axis=1), relative_errors(value, start), np.nan)

    def condition(self, point: Array) -> float:
        """‖J‖∞ ‖argument‖∞/‖result‖∞ for the second formula, by differences of enclosures."""
        try:
            argument = _values(self.first.primitives(), list(map(rational_of, point)))
            second, size, step = self.second.primitives(), max(map(abs, argument)), fmpq(1, 2 ** (PRECISION // 2))
            result = np.array(_values(second, argument))
            moved = ([*argument[:k], argument[k] + step * size, *argument[k + 1 :]] for k in range(len(argument)))
            sums = np.sum([np.abs(np.array(_values(second, each)) - result) for each in moved], axis=0)
            return to_float(max(sums) / (step * max(map(abs, result))))
        except (Rejected, ZeroDivisionError):
            return np.nan

    def sweep(self, targets: Array) -> Sweep:
        """Along the rays from the origin through these points, as far as they are in the domain."""
        lengths, directions = polar(targets)
        radii = np.unique([*RADII, *lengths.flat])
        errors = {dtype: np.array([self.errors(np.outer(radii, u), dtype) for u in directions]) for dtype in DTYPES}
        kept = ~np.isnan(errors["float64"]).all(axis=0)
        errors = {dtype: np.where(np.isnan(each), 0, each)[:, kept] for dtype, each in errors.items()}
        worst = directions[np.argmax((errors["float64"] > 1e-8).sum(axis=1))]
        return Sweep(radii[kept], errors, cache(lambda radius: self.condition(radius * worst)))


def _values(expressions: list[Expression], point: list[fmpq]) -> list[fmpq]:
    """Exact numbers within 2^-400, relatively or absolutely, of the values. Rejects if there are none to be had."""
    with ctx.workprec(PRECISION):
        enclosures = [enclose_at(expression, *point) for expression in expressions]
    if not all(each.is_bounded and each.high - each.low <= max(1, abs(each.low)) / fmpq(2**400) for each in enclosures):
        raise Rejected("the enclosure is too wide")
    return [each.low for each in enclosures]


def check_pair(pair: FormulaPair, seed: int) -> Proposal:
    statement = IDENTITY(pair.composed, pair.identity, pair.domain)
    note = f"That is the round trip through {shortened(str(pair.first), 200)} and {shortened(str(pair.second), 200)}."
    claim = sentence(statement, note)
    samples = pair.points(SAMPLES, np.random.default_rng(seed))
    fields = pair.sweep(samples[:DIRECTIONS]).fields("The round trip in floating point") if len(samples) else {}
    if (by := prove_identity(pair.composed, pair.identity, pair.domain)) is not None:
        reason = "Both formulas are defined there, and the composition reduces to the input by an exact identity."
        return Proposal("round-trip", claim, reason, certificate(statement, "proved", by), fields=fields)
    if (by := refute_identity(pair.composed, pair.identity, pair.domain)) is not None:
        reason = f"The point ({', '.join(by['evidence']['point'])}) does not come back."
        return Proposal("round-trip", claim, reason, certificate(statement, "refuted", by), fields=fields)
    # That search looks in floats, which miss a small enough gap.
    composed, agreeing = Formula(len(pair.domain), tuple(pair.composed)).primitives(), 0
    for sample in samples:
        point = list(map(rational_of, sample))
        refuted = certificate(statement, "refuted", proof("unequal-at-a-point", point=point))
        if accepted(refuted):
            reason = f"The point ({', '.join(map(str, sample))}) does not come back."
            return Proposal("round-trip", claim, reason, refuted, fields=fields)
        try:
            gap = max(abs(a - b) for a, b in zip(_values(composed, point), point, strict=True))
        except Rejected:
            continue
        agreeing += gap * 10**DIGITS <= max(map(abs, point))
    if (fault := singularity(Formula(len(pair.domain), tuple(pair.composed)), pair.domain)) is not None:
        reason = f"The round trip {fault.describe()}. Try a smaller domain."
        return Proposal("round-trip", claim, reason, fields=fields)
    reason = f"No exact identity was found. {agreeing} of {SAMPLES} sampled points come back to {DIGITS} digits"
    if agreeing == SAMPLES:
        return Proposal(
            "round-trip", claim, f"{reason}, which proves nothing elsewhere.", verdict="supported", fields=fields
        )
    return Proposal(
        "round-trip",
        claim,
        f"{reason}; the formulas may be undefined at the rest. Try a smaller domain.",
        fields=fields,
    )
