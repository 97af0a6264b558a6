"""A short audit of a built-in adapter. A case file is data, so it cannot name an adapter file, which is code."""

from collections import Counter
from functools import partial

from verify import figures
from verify.audit.baseline import FAILING
from verify.audit.cells import audit_operation
from verify.audit.dtypes import find_dtype
from verify.audit.operations import matching
from verify.audit.plan import make_plan
from verify.audit.target import built_in, close_worker, find_target
from verify.errors import InputError
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds import Search


def _audit(target: str, ops: list[str], dtype: str, seed: int) -> Proposal:
    claim = f"{target} computes {', '.join(ops)} in {dtype} about as accurately as rounding its inputs allows."
    try:
        plan = make_plan(find_target(target), ops, dtype)
        parts = {op: audit_operation(plan, op, dtype, seed) for op in plan.operations}
    except InputError as error:
        return Proposal("audit", claim, str(error), verdict="skipped")
    finally:
        close_worker()
    cells = [cell for part in parts.values() for cell in part["cells"] if cell["verdict"] != "skipped"]
    rows = [[op, part["range"]["range"]] for op, part in parts.items()]
    fields = {"tables": [figures.table("Where it is accurate", ["operation", "range"], rows)]}
    if faults := [cell for cell in cells if cell["verdict"] in FAILING]:
        reason = f"{len(faults)} cells fail, first {faults[0]['id']}: {faults[0]['reason']} Run `audit {target}`."
        return Proposal("audit", claim, reason, fields=fields)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(cell["verdict"] for cell in cells).items())
    samples = sum(cell["samples"] for cell in cells if cell["aspect"] == "value")
    reason = f"Compared with the oracle at {samples} inputs aimed at trouble, no cell is wrong: {counts}."
    return Proposal("audit", claim, reason, verdict="supported" if cells else "skipped", fields=fields)


def audit_case(spec: Spec) -> Search:
    target = spec.choice("target", built_in())
    with spec.field("ops"):
        ops = matching(spec.texts("ops"))
    with spec.field("dtype"):
        dtype = find_dtype(spec.text("dtype", "float32")).name
    return partial(_audit, target, ops, dtype)
