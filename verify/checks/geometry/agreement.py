"""Comparing two terms at samples, and choosing which certificate to propose."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import ctx
from numpy.typing import ArrayLike

from verify.certificates import Certificate, certificate, encode, proof
from verify.checks.geometry.spaces import Space
from verify.kernel import Rejected, rational
from verify.kernel.core import MALFORMED, Context, Statement
from verify.kernel.rules.geometry.agreement import AGREEMENT, gap_and_size
from verify.kernel.rules.geometry.terms import MAX_PRECISION, Term
from verify.results import Proposal
from verify.statements import sentence


@dataclass(frozen=True)
class Equation:
    """Two terms, and the values of their inputs at which to compare them."""

    name: str
    left: Term
    right: Term
    samples: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Comparison:
    """A certificate if the kernel will accept one, and the outcome in words.

    `errors` has the worst relative difference in each equation, up to the first that fails, and `witness` the sample
    at which that one does.
    """

    statement: Statement
    certificate: Certificate | None
    outcome: str
    errors: Sequence[float] = ()
    witness: Sequence[object] | None = None

    def proposal(self, id: str, note: str, **fields: object) -> Proposal:
        """`note` says what the terms and the samples stand for."""
        return Proposal(id, sentence(self.statement, note), self.outcome, self.certificate, fields=fields)


def numbers(value: object) -> Any:
    """An array or number as nested lists that a certificate spells exactly."""
    array = np.asarray(value)
    return (array if array.dtype == object else array.astype(float)).tolist()


def constant(value: ArrayLike) -> Term:
    return ["constant", numbers(value)]


def argument(index: int) -> Term:
    return ["input", index]


def call(space: Space, operation: str, *arguments: Term) -> Term:
    return [f"{space.name}.{operation}", *space.based(*arguments), *map(constant, space.curvature)]


def exact_point(space: Space, x: Term) -> Term:
    """The point of the manifold that a rounded point stands for."""
    if space.manifold.group:
        return call(space, "exp", x, call(space, "log", x, x))
    return call(space, "exp", x, ["scale", constant(0), x]) if space.manifold.embedded else x


def exact_tangent(space: Space, x: Term, v: Term) -> Term:
    """The tangent at x that a rounded tangent stands for."""
    if space.has("tangent"):
        return call(space, "tangent", x, v)
    return call(space, "transport", x, x, v) if space.manifold.embedded else v


def compare(equations: Sequence[Equation], digits: int) -> Comparison:
    """Whether ‖left − right‖∞ ≤ 10^-digits ‖right‖∞ throughout, raising the precision until that is certain."""
    spelled = [
        {"left": each.left, "right": each.right, "samples": [list(map(numbers, sample)) for sample in each.samples]}
        for each in equations
    ]
    stated = AGREEMENT(spelled, Fraction(1, 10**digits))
    for each in equations:
        arrays = (np.asarray(value) for sample in each.samples for value in sample)
        if not all(array.dtype == object or np.isfinite(array).all() for array in arrays):
            return Comparison(
                stated, None, f"In {each.name} a value is NaN or infinite, so nothing exact can be compared."
            )
    statement, _ = encode(stated)
    bits, cause = 128 + 64 * (digits // 19), ""
    while bits <= MAX_PRECISION:
        try:
            with ctx.workprec(bits):
                if (comparison := _compare_at(statement, equations)) is not None:
                    return comparison
            cause = "the enclosures are too wide, as they are when the right side is zero"
        except (Rejected, *MALFORMED) as error:
            cause = str(error)
        bits *= 2
    return Comparison(statement, None, f"The two sides could not be compared at up to {MAX_PRECISION} bits: {cause}.")


def _compare_at(statement: dict[str, Any], equations: Sequence[Equation]) -> Comparison | None:
    context, tolerance = Context(), rational(statement["tolerance"])
    errors, certain = [], True
    for number, (equation, spelled) in enumerate(zip(equations, statement["equations"], strict=True)):
        errors.append(0.0)
        for index, sample in enumerate(spelled["samples"]):
            gap, size = gap_and_size(spelled, sample, context)
            errors[-1] = max(errors[-1], 0.0 if gap.is_zero() else float(gap.abs_upper() / size.mid()))
            certain = certain and gap <= size * tolerance
            if gap > size * tolerance:
                by = proof("apart-at-a-sample", equation=number, sample=index, precision=ctx.prec)
                sizes = f"by {float(gap):.6g}, where the right one has size {float(size):.6g}"
                outcome = f"In {equation.name} the sides differ {sizes}."
                return Comparison(
                    statement, certificate(statement, "refuted", by), outcome, errors, equation.samples[index]
                )
    if not certain:
        return None
    largest = max(*errors, 1e-300) * 1.1  # so that rounding to two digits keeps it an upper bound
    outcome = f"At {ctx.prec} bits the relative difference is at most {largest:.1e}. Other inputs are not covered."
    return Comparison(
        statement, certificate(statement, "proved", proof("enclosed-at-samples", precision=ctx.prec)), outcome, errors
    )
