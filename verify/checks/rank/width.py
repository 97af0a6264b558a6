"""Which width brings the risk of losing rank below a given level."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import numpy as np

from verify.certificates import certificate, proof
from verify.checks.rank import counting, effort
from verify.checks.rank.answers import proved_loss, sampled_loss
from verify.checks.rank.sampling import clopper_pearson, tally
from verify.errors import InputError
from verify.kernel.laws import MAX_WIDTH
from verify.kernel.rules.random_layers import LEAST_WIDTH
from verify.maps.graph import to_fmpq
from verify.maps.law import Law, parse_number
from verify.printing import show_number
from verify.results import Proposal
from verify.statements import sentence

MAX_CANDIDATES = 50
CONFIDENCE = 1 - 0.05 / MAX_CANDIDATES  # so that picking the first of these that passes keeps 95%
EXPECTED_EVENTS = 100  # in the draws of a stack whose risk is just the level
SEARCH_STEPS = 10**10


def read_level(level: object) -> Fraction:
    number = parse_number(level)
    if number is None or not Fraction(1, 10**300) <= number < 1:
        raise InputError(f"the risk is a probability from 1e-300 to below 1, such as 0.01; got {str(level)[:40]!r}")
    return number


def _advised(proposal: Proposal, width: int | None, level: Fraction, advice: str = "") -> Proposal:
    metrics = {"width": width, "risk_below": float(level)} if width else {}
    fields = {"metrics": metrics, "risk": proposal.fields.get("probability")}
    return replace(proposal, claim=f"{proposal.claim} {advice}".strip(), fields=fields)


def layer_width(law: Law, inputs: int, level: Fraction) -> Proposal:
    """For one layer: the least width if it can be counted, and otherwise one that a proved bound shows is enough."""
    id, limit, shown = "rank/width/layer", to_fmpq(level), show_number(level)

    def first_enough(heights: range, counted: list[int]) -> int:
        place = bisect_left(heights, True, key=lambda rows: counting.loss(law, (inputs, rows), counted).high < limit)
        return heights.start + place

    enough = first_enough(range(inputs, MAX_WIDTH + 1), [])
    counted = counting.countable(law, (inputs, min(enough, MAX_WIDTH)))
    width = first_enough(range(inputs, enough), counted) if counted else enough
    if width > MAX_WIDTH:
        widest = proved_loss(id, law, (inputs, MAX_WIDTH), counted)
        if counting.loss(law, (inputs, MAX_WIDTH), counted).low >= limit:
            return _advised(widest, None, level, f"So even width {MAX_WIDTH} leaves a risk of {shown} or more.")
        reason = f"The proved bound reaches that level at no width up to the limit, {MAX_WIDTH}. Try a larger --risk."
        return _advised(Proposal(id, f"Some width brings one layer's risk below {shown}.", reason), None, level)
    found = proved_loss(id, law, (inputs, width), counted)
    if width > inputs and counting.loss(law, (inputs, width - 1), counted).low < limit:
        return _advised(found, width, level, f"So width {width} is enough to bring one layer's risk below {shown}.")
    assert found.certificate is not None
    least = Proposal(
        id,
        "",
        f"{sentence(found.certificate['statement'])} With one row fewer the risk is {shown} or more, and further "
        "rows never raise it.",
        certificate(
            LEAST_WIDTH(law.statement(), inputs, level, width), "proved", proof("least-width", counted=counted)
        ),
        fields=found.fields,
    )
    return _advised(least, width, level)


def _candidates(width: int) -> Iterator[int]:
    while width <= MAX_WIDTH:
        yield width
        width += 1 + width // 24 + (width // 8 if width > 64 else 0)


def stack_width(law: Law, inputs: int, depth: int, level: Fraction, seed: int) -> list[Proposal]:
    """For `depth` layers of one width: the first width, from the input's upwards, whose risk is shown below the level.

    A square matrix's risk rises before it falls, so the widths are tried in turn and not by bisection.
    """
    id, limit, shown = "rank/width/stack", to_fmpq(level), show_number(level)
    generator = np.random.default_rng(seed)
    samples, budget = math.ceil(EXPECTED_EVENTS / level), SEARCH_STEPS
    for width in islice(_candidates(inputs), MAX_CANDIDATES):
        widths = (inputs, *[width] * depth)
        counted = counting.countable(law, widths, counting.QUICK_STEPS)
        bounds = counting.loss(law, widths, counted)
        if bounds.high < limit:
            advice = f"So width {width} in every layer brings the risk below {shown}."
            return [_advised(proved_loss(id, law, widths, counted), width, level, advice)]
        if bounds.low >= limit:
            continue
        if effort.obstacle(widths, samples) or samples * effort.steps(widths) > budget:
            break
        drawn = events = 0
        # A width is given up as soon as its events so far make it a poor prospect.
        while drawn < samples and (not events or clopper_pearson(events, drawn)[0] < level):
            more = min(max(drawn, 32), samples - drawn)
            events += tally(law, widths, more, int(generator.integers(2**63))).stack
            drawn += more
        budget -= drawn * effort.steps(widths)
        if drawn == samples and clopper_pearson(events, drawn, CONFIDENCE)[1] < level:
            advice = f"In the draws, width {width} in every layer brings the risk below {shown}."
            return [_advised(sampled_loss(id, law, widths, events, drawn, CONFIDENCE), width, level, advice)]
    return [_widening_stack(id, law, inputs, depth, level)] if depth > 1 else []


def _widening_stack(id: str, law: Law, inputs: int, depth: int, level: Fraction) -> Proposal:
    """A level beyond the reach of sampling can still be proved, if each layer is wider than the last."""
    limit, shown = to_fmpq(level), show_number(level)

    def widths(margin: int) -> list[int]:
        return [inputs + k * margin for k in range(depth + 1)]

    margins = range((MAX_WIDTH - inputs) // depth + 1)
    margin = bisect_left(margins, True, key=lambda margin: counting.loss(law, widths(margin), []).high < limit)
    if margin not in margins:
        reason = f"Neither sampling nor the proved bound reaches it with widths up to {MAX_WIDTH}. Try a larger --risk."
        return _advised(Proposal(id, f"Some widths bring the risk below {shown}.", reason), None, level)
    advice = f"So widening every layer by {margin} brings the risk below {shown}."
    return _advised(proved_loss(id, law, widths(margin), []), widths(margin)[-1], level, advice)
