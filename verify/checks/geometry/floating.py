"""A built-in manifold's round trip through the reference, in float32 and float64."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from flint import arb, ctx

from verify import oracle
from verify.checks.geometry.agreement import Equation, compare
from verify.checks.geometry.breakdown import DTYPES, RADII, Sweep, relative_errors, show_radius
from verify.checks.geometry.round_trip import terms
from verify.checks.geometry.spaces import Space
from verify.reference.arrays import Array
from verify.results import Proposal
from verify.statements.geometry import EQUATIONS

DIRECTIONS = 8
NEAR_CUT_LOCUS = 1 - 2.0 ** -np.arange(3, 50, 0.5)
WITNESS_ATTEMPTS = 24


@dataclass(frozen=True)
class Ray:
    """A base point and a unit tangent."""

    space: Space
    order: str
    x: Array
    direction: Array

    def start(self, radii: Array, dtype: str) -> tuple[Array, Array]:
        """The base point, and the tangents or points at these radii, in the dtype."""
        v = np.multiply.outer(radii, self.direction)
        start = v if self.order == "log-exp" else self.space.rounded("exp", self.x, v)
        with np.errstate(over="ignore"):
            return self.x.astype(dtype), start.astype(dtype)

    def errors(self, radii: Array, dtype: str) -> Array:
        x, start = self.start(radii, dtype)
        outer, inner = self.order.split("-")
        return relative_errors(self.space.rounded(outer, x, self.space.rounded(inner, x, start)), start)

    def condition(self, radius: float) -> float:
        """‖J‖∞ ‖argument‖∞/‖result‖∞ for the second map, by differences in the oracle. NaN where it is undefined."""
        exp, log = (oracle.operation(f"{self.space.name}.{name}") for name in ("exp", "log"))
        second = log if self.order == "log-exp" else exp

        def relative_condition(x: object, v: object, *c: arb) -> arb:
            argument = np.array(exp(*self.space.based(x, v), *c) if second is log else v, dtype=object)
            result = oracle.flatten(second(*self.space.based(x, argument.tolist()), *c))
            step, size = arb(2) ** (-ctx.prec // 2), max(abs(entry).mid() for entry in argument.flat)
            sums = [arb(0)] * len(result)
            for index in range(argument.size):
                moved = argument.copy()
                moved.flat[index] += step * size
                shifted = oracle.flatten(second(*self.space.based(x, moved.tolist()), *c))
                sums = [total + abs(a - b) for total, a, b in zip(sums, shifted, result, strict=True)]
            return max(sums, key=arb.mid) / (step * max(map(abs, result), key=arb.mid))

        arguments = [self.x.tolist(), np.asarray(radius * self.direction).tolist(), *self.space.curvature]
        try:
            return float(oracle.evaluate(relative_condition, arguments, digits=2, precision=384))
        except (oracle.OutsideDomain, oracle.Unresolved):
            return np.nan


def floating(space: Space, order: str, dtype: str, radius: float, digits: int, seed: int) -> Proposal:
    """Whether the round trip keeps that many digits out to the radius. A refutation holds for correct rounding."""
    generator = np.random.default_rng(seed)
    bases = [space.base_point(generator) for _ in range(DIRECTIONS)]
    rays = [Ray(space, order, x, space.tangent(x, 1, generator)) for x in bases]
    cut_locus = space.cut_locus if order == "log-exp" else np.inf
    radii = np.unique(
        [*RADII * space.unit, radius, radius / 2, *(cut_locus * NEAR_CUT_LOCUS if cut_locus < np.inf else [])]
    )
    if order == "exp-log" and space.manifold.any_basis:
        # Past the cut locus the right point comes back in another basis, which is no error.
        radii = radii[radii < space.cut_locus]
    errors = {each: np.array([ray.errors(radii, each) for ray in rays]) for each in DTYPES}
    sweep = Sweep(radii, errors, cache(rays[0].condition))
    fields = sweep.fields(f"{EQUATIONS[order]} on {space}", cut_locus)
    span = f"at radii from {radii[0]:.3g} to {radius:.10g}"
    claim = f"On {space}, {EQUATIONS[order]} keeps {digits} digits in {dtype} {span}."
    inside = errors[dtype][:, radii <= radius]
    failures = np.argwhere(np.transpose(inside > 10.0**-digits))
    if not len(failures):
        reason = (
            f"The reference's worst relative error is {inside.max():.1e}, over {inside.shape[1]} radii along each of "
            f"{DIRECTIONS} random geodesics. This is a sample and carries no confidence level."
        )
        return Proposal("round-trip", claim, reason, verdict="supported", fields=fields)
    for column, row in failures[:: 1 + len(failures) // WITNESS_ATTEMPTS]:
        sample = rays[row].start(radii[column], dtype)
        comparison = compare([Equation("the round trip", *terms(space, order, between=dtype), [sample])], digits)
        if comparison.witness is not None:
            note = (
                f"That is {EQUATIONS[order]} on {space}, when both maps are exact and only the value between them is "
                f"rounded to {dtype}."
            )
            where = show_radius(radii[column], cut_locus)
            reason = f"At radius {where} the relative error is {comparison.errors[0]:.1e}, with no fault in any code."
            return Proposal("round-trip", note, reason, comparison.certificate, fields=fields)
    reason = (
        f"The reference first fails at radius {show_radius(radii[failures[0, 0]], cut_locus)}, but no input was found "
        "at which rounding alone is to blame. A result may have overflowed or left the manifold. Try a smaller radius."
    )
    return Proposal("round-trip", claim, reason, fields=fields)
