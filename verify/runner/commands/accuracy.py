"""`assert_accurate`: an audit as one assertion."""

from typing import Any

from verify.names import counted, printable, shortened
from verify.report.audit_digest import cause_lines, evidence
from verify.report.faults import Fault, gather
from verify.results import Run
from verify.runner.commands.audit import Adapter, run_audit

MAX_SHOWN = 5
# A pass needs one of these to have been judged, if one was asked for.
NUMERIC = {"value", "gradient", "hessian", "round-trip", "log-det", "output"}


def _account(fault: Fault) -> str:
    cell = fault.worst
    lines = [f"{cell.id} is {cell.verdict}. {cell.reason}"]
    lines += [f"{label:5} {shortened(text, 300)}" for label, text in evidence(cell.fields)]
    return "\n    ".join([*lines, *cause_lines(fault.remedy)])


def assert_accurate(target: Adapter, inputs: Any = None, **options: Any) -> Run:
    """Raise `AssertionError`, with the inputs and the lines at fault, if `run_audit` with these arguments fails.

    It raises too if no number could be judged, as for a NumPy function without a reference or a law.
    """
    __tracebackhide__ = True
    run = run_audit(target, inputs=inputs, **options)
    failing = [cell for cell in run if "fails" in cell.fields]
    if failing:
        faults = gather(run, failing) + [Fault([cell]) for cell in failing if "finding" not in cell.fields]
        heading = f"{counted(len(failing), 'cell')} of {len(run)} failed:"
        raise AssertionError(printable("\n  ".join([heading, *map(_account, faults[:MAX_SHOWN])])))
    numeric = [cell for cell in run if cell["aspect"] in NUMERIC]
    if numeric and all(cell.verdict == "skipped" for cell in numeric):
        raise AssertionError(printable(f"no value was judged. {numeric[0].reason}"))
    return run
