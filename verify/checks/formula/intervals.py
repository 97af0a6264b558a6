"""The largest intervals on which an activation that is not injective still is."""

from collections.abc import Sequence

from verify.certificates import certificate
from verify.checks.formula.continuity import prove_continuous, written
from verify.checks.scalar import prove_monotone
from verify.checks.scalar.runs import monotone_runs, rounded
from verify.kernel.claims import MONOTONE
from verify.maps.formula import Formula
from verify.results import Proposal
from verify.statements import sentence

MAX_INTERVALS = 6
DIGITS = 6


def injective_intervals(formula: Formula, domain: Sequence[str]) -> list[Proposal]:
    """A proof of strict monotonicity for each run of a scalar formula, or for those nearest the origin."""
    if formula.inputs != 1 or len(formula.outputs) != 1 or prove_continuous(formula, domain) is None:
        return []
    (expression,), (interval,) = written(formula, domain)
    runs = [run for run in monotone_runs(expression, interval) or () if run.sign]
    nearest = sorted(sorted(runs, key=lambda run: abs(run.interval).low)[:MAX_INTERVALS])
    proposals: list[Proposal] = []
    for run in nearest:
        part = rounded(run, DIGITS)
        if (found := prove_monotone(expression, part)) is None:
            continue
        reason = f"It is strictly {'increasing' if run.sign > 0 else 'decreasing'} there."
        if not all(run.exact):
            reason += " An end that is not exact was rounded inwards from a turning point."
        statement = MONOTONE(formula.outputs[0], str(part))
        claim, by = sentence(statement), certificate(statement, "proved", found)
        proposals.append(Proposal(f"intervals/{len(proposals) + 1}", claim, reason, by, fields={"interval": str(part)}))
    return proposals
