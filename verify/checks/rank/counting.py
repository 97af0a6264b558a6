"""What the kernel can count or bound about a random stack."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from flint import ctx, fmpq

from verify.certificates import Certificate, certificate, proof
from verify.kernel import Rejected, laws
from verify.kernel.core import PRECISION, Context
from verify.kernel.laws import MAX_COUNT_STEPS, Range
from verify.kernel.rules.random_layers import RANK_LOSS, injectivity_range
from verify.maps.law import Law

QUICK_STEPS = 400_000  # for counts that only adorn an answer
TRIAL_STEPS = 4_000  # a count this short says little about the growth of the next
ROW_STEPS = 30  # the least that each possible row adds to a count
ACCELERATION = 4  # allows for the ratio between the costs of successive counts, which itself rises


@lru_cache(maxsize=1024)
def _can_count(law: Law, columns: int, budget: int) -> bool:
    """Count one column after another, and stop as soon as the growth so far puts the last beyond the budget."""
    atoms, last = (laws.SIGNS, columns + 1) if law.exact.is_fair_bit else (law.exact.integers, columns)
    if last * math.log2(len(atoms)) > math.log2(budget / ROW_STEPS):
        return False
    previous = 1
    for known in range(1, last + 1):
        try:
            _, steps = laws.count(atoms, known)
        except Rejected:
            return False
        projected = math.log2(steps) + (last - known) * math.log2(ACCELERATION * steps / previous)
        if steps > TRIAL_STEPS and projected > math.log2(budget):
            return False
        previous = steps
    return True


def countable(law: Law, widths: Sequence[int], budget: int = MAX_COUNT_STEPS) -> list[int]:
    """The input widths of the layers that the kernel can count."""
    tallest = {columns: rows for columns, rows in sorted(pairwise(widths)) if rows >= columns}
    if len(law.atoms) < 2:
        return []
    bits = sum(weight for _, weight in law.exact.integers).bit_length()
    return [
        columns
        for columns, rows in tallest.items()
        if (rows + 1) * (columns + 1) * bits <= laws.MAX_EXACT_BITS and _can_count(law, columns, budget)
    ]


def loss(law: Law, widths: Sequence[int], counted: Sequence[int]) -> Range:
    with ctx.workprec(PRECISION):
        return laws.stack_loss(law.exact, widths, counted, Context())


def success(law: Law, widths: Sequence[int], counted: Sequence[int]) -> Range:
    """Bounds on the probability of injectivity, for any continuous and strictly monotone activation."""
    with ctx.workprec(PRECISION):
        return injectivity_range(law.exact, widths, counted, Context())


def certify_loss(law: Law, widths: Sequence[int], counted: Sequence[int], bounds: Range) -> Certificate:
    return certificate(RANK_LOSS(law.statement(), widths, *bounds), "proved", proof("rank-loss", counted=counted))


def as_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))
