"""The probability of losing rank, for a stack and for each layer, and what follows for injectivity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from verify.certificates import certificate, proof
from verify.checks.rank import counting
from verify.checks.rank.effort import MAX_SAMPLES
from verify.checks.rank.sampling import CONFIDENCE, Tally, clopper_pearson
from verify.kernel.laws import Range
from verify.kernel.rules.random_layers import RANDOM_INJECTIVE, RANK_LOSS, open_prefix
from verify.maps.law import Law
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.random_layers import probability


def is_settled(bounds: Range) -> bool:
    """Whether the bounds are equal, or closer than the largest sample could bring them."""
    return bool(MAX_SAMPLES * (bounds.high - bounds.low) < 1)


def is_informative(bounds: Range) -> bool:
    return bool(2 * (bounds.high - bounds.low) < 1)


def sampled_probability(events: int, samples: int, confidence: float = CONFIDENCE) -> dict[str, object]:
    low, high = clopper_pearson(events, samples, confidence)
    counts = {"estimate": events / samples, "events": events, "samples": samples, "confidence": confidence}
    return {"exact": None, "low": low, "high": high, **counts}


def _argument(law: Law, widths: Sequence[int], bounds: Range) -> str:
    if any(rows < columns for columns, rows in pairwise(widths)):
        return "A matrix with fewer rows than columns never has full column rank."
    if not law.atoms:
        return "A square minor is a non-zero polynomial in the weights, and a law without atoms misses its zeros."
    if len(law.atoms) == 1:
        return "The law has one value, so every matrix is constant, of rank at most 1."
    if bounds.low == bounds.high:
        method = "The kernel counted every span that the rows can have, with its probability."
    else:
        method = (
            "A column lies in the span of k others with probability at most p^(rows − k), where p is the law's largest "
            "probability; and rank is lost when two columns agree."
        )
    return method + " Layers are independent, so their chances of full rank multiply." * (len(widths) > 2)


def proved_loss(id: str, law: Law, widths: Sequence[int], counted: Sequence[int]) -> Proposal:
    """The exact probability, or else bounds on it."""
    bounds = counting.loss(law, widths, counted)
    return Proposal(
        id,
        "",
        _argument(law, widths, bounds),
        counting.certify_loss(law, widths, counted, bounds),
        fields={"probability": probability(*bounds)},
    )


def sampled_loss(
    id: str, law: Law, widths: Sequence[int], events: int, samples: int, confidence: float = CONFIDENCE
) -> Proposal:
    found = sampled_probability(events, samples, confidence)
    return Proposal(
        id,
        sentence(RANK_LOSS(law.statement(), widths, found["low"], found["high"])),
        f"Rank was lost in {events:,} of {samples:,} draws; this is the {100 * confidence:g}% Clopper–Pearson "
        "interval. Each matrix's rank was decided exactly.",
        verdict="supported",
        fields={"probability": found},
    )


def consequence(widths: Sequence[int]) -> str:
    """How rank bears on the injectivity of a stack of these widths."""
    if min(widths) < widths[0]:
        return f"The stack passes {widths[0]} dimensions through {min(widths)}, which no continuous injection can do."
    necessary = len(open_prefix(widths)) - 1
    if necessary == len(widths) - 1:
        return (
            "The stack is injective exactly when every matrix has full column rank: the layers before the first that "
            "lacks it have an open image, which holds a segment along that matrix's kernel."
        )
    return (
        f"Full column rank in every matrix makes the stack injective, and it is needed as far as layer {necessary}. "
        "That layer widens, so a later matrix may lose rank and still merge no inputs; `check` decides a given draw."
    )


@dataclass(frozen=True)
class Stack:
    """A random stack, with the layers that are counted and any draws. With `forced`, draws are preferred to counts."""

    law: Law
    widths: Sequence[int]
    counted: Sequence[int]
    tally: Tally | None = None
    forced: bool = False

    def _draws(self, bounds: Range) -> Tally | None:
        return self.tally if self.forced or not is_settled(bounds) else None

    def _loss(self, id: str, widths: Sequence[int], layer: int | None = None) -> Proposal:
        if tally := self._draws(counting.loss(self.law, widths, self.counted)):
            events = tally.stack if layer is None else tally.layers[layer]
            return sampled_loss(id, self.law, widths, events, tally.samples)
        return proved_loss(id, self.law, widths, self.counted)

    def whole(self) -> Proposal:
        return self._loss("rank/stack", self.widths)

    def layers(self) -> list[Proposal]:
        proposals = []
        for k, shape in enumerate(pairwise(self.widths)):
            proposal = self._loss(f"rank/layer/{k + 1}", shape, k)
            proposals.append(replace(proposal, fields={**proposal.fields, "widths": list(shape)}))
        return proposals

    def bounds(self) -> list[Proposal]:
        """Proved bounds to set beside a sampled answer, if they say much."""
        bounds = counting.loss(self.law, self.widths, self.counted)
        if self._draws(bounds) and is_informative(bounds):
            return [proved_loss("rank/bounds", self.law, self.widths, self.counted)]
        return []

    def injectivity(self) -> Proposal:
        id, reason = "rank/injectivity", consequence(self.widths)
        stated = partial(RANDOM_INJECTIVE, self.law.statement(), self.widths, None)
        bounds = counting.success(self.law, self.widths, self.counted)
        tally = self._draws(bounds)
        if tally and min(self.widths) >= self.widths[0]:
            low = clopper_pearson(tally.samples - tally.stack, tally.samples)[0]
            high = clopper_pearson(tally.samples - tally.prefix, tally.samples)[1]
            if self.forced or high - low < counting.as_fraction(bounds.high - bounds.low):
                claim = sentence(stated(low, high))
                reason += f" The bounds hold with {CONFIDENCE:.0%} confidence, from {tally.samples:,} draws."
                fields = {"probability": {"exact": None, "low": low, "high": high}}
                return Proposal(id, claim, reason, verdict="supported", fields=fields)
        if bounds.high - bounds.low == 1:
            return Proposal(id, sentence(stated(1, 1)), f"Rank does not decide this. {reason}")
        return Proposal(
            id,
            "",
            reason,
            certificate(stated(*bounds), "proved", proof("injective-by-rank", counted=self.counted)),
            fields={"probability": probability(*bounds)},
        )
