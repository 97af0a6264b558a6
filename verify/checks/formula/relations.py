"""Identities and inequalities between formulas."""

from collections.abc import Sequence

from verify.certificates import certificate, proof
from verify.checks.identity import prove_identity, refute_identity
from verify.checks.scalar import points, prove_nonnegative
from verify.checks.scalar.budget import attempt
from verify.kernel.claims import IDENTITY, NONNEGATIVE
from verify.kernel.expressions import read_expression, subtract
from verify.kernel.intervals import read_interval
from verify.maps.formula import Formula
from verify.results import Proposal
from verify.statements import sentence


def identity(left: Formula, right: Formula, domain: Sequence[str], seed: int) -> Proposal:
    statement = IDENTITY(left.outputs, right.outputs, domain)
    claim = sentence(statement)
    if found := refute_identity(left.outputs, right.outputs, domain):
        reason = f"The two sides differ at ({', '.join(found['evidence']['point'])})."
        return Proposal("identity", claim, reason, certificate(statement, "refuted", found))
    if found := prove_identity(left.outputs, right.outputs, domain):
        reason = "Both sides are defined there, and their difference reduces to the zero polynomial."
        return Proposal("identity", claim, reason, certificate(statement, "proved", found))
    return Proposal("identity", claim, "No point tells the two sides apart, and no normal form shows them equal.")


def inequality(left: Formula, right: Formula, domain: Sequence[str], seed: int) -> Proposal:
    excess = subtract(right.outputs[0], left.outputs[0])
    statement = NONNEGATIVE(excess, domain[0])
    claim = sentence(statement)
    point = attempt(points.point_with_sign)(read_expression(excess, 1), read_interval(domain[0]), -1)
    if point is not None:
        by = certificate(statement, "refuted", proof("negative-at-a-point", point=point))
        return Proposal("inequality", claim, f"It fails at x = {point}.", by)
    if found := prove_nonnegative(excess, domain[0]):
        reason = "Rigorous enclosures show that the difference is nowhere negative."
        return Proposal("inequality", claim, reason, certificate(statement, "proved", found))
    return Proposal("inequality", claim, "No counterexample was found, and no enclosure was sharp enough.")
