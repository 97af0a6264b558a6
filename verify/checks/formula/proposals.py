"""From findings about a formula to proposals."""

from collections.abc import Sequence

from verify.certificates import certificate, exact, proof
from verify.checks.findings import Finding
from verify.checks.formula import plots, search
from verify.checks.formula.continuity import find_singularity, written
from verify.kernel.claims import INJECTIVE
from verify.kernel.rules.formulas.subjects import Subject
from verify.maps.formula import Formula
from verify.maps.graph import Graph
from verify.maps.numeric import to_float
from verify.results import Proposal
from verify.statements import sentence


def discontinuity(subject: Subject, rule: str) -> Finding | None:
    """The refutation, by this rule, of a property that needs a map defined and continuous on the whole domain."""
    found = find_singularity(subject)
    if found is None:
        return None
    reason = f"It is not continuous on the domain: it {found.describe()}. Give a domain that avoids such points."
    return Finding("refuted", proof(rule, proof=found.proof), reason)


def evidence_fields(subject: Subject | None, found: Finding) -> dict[str, object]:
    """What the report shows of a finding: its steps, its pair of inputs and a picture."""
    fields: dict[str, object] = {"steps": list(found.steps)} if found.steps else {}
    marked: list[float] = []
    if found.witness:
        fields["witness"] = {name: list(map(exact, point)) for name, point in zip("xy", found.witness, strict=True)}
        marked = [to_float(point[0]) for point in found.witness]
    elif found.near:
        fields["near_collision"] = {name: point.tolist() for name, point in zip("xy", found.near, strict=True)}
        marked = [point[0] for point in found.near]
    if subject is not None and marked and (drawn := plots.drawn(subject, marked)):
        fields["plots"] = drawn
    return fields


def injectivity(formula: Formula, domain: Sequence[str], collide: search.Collide) -> Proposal:
    subject = written(formula, domain)
    statement = INJECTIVE(Graph.of_formula(formula).statement(), list(domain))
    claim = sentence(statement)
    found = discontinuity(subject, "no-continuous-injection") or search.decide(subject, collide)
    if found is None:
        reason = (
            "No rule proves it, and no collision was found within the budget. "
            "A bounded --domain lets the search examine every pair of boxes."
        )
        return Proposal("injective", claim, reason)
    by = certificate(statement, found.verdict, found.proof)
    return Proposal("injective", claim, found.reason, by, fields=evidence_fields(subject, found))
