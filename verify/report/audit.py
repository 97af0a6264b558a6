"""The page of an audit, and of a replayed finding."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

from verify.names import counted
from verify.report import audit_digest as digest
from verify.report import faults, safe_ranges
from verify.report.bug_report import bug_report
from verify.report.page import fill
from verify.results import Result, Run

FULL_DIGITS = {"float64": 16.0, "float32": 7.2, "float16": 3.3, "bfloat16": 2.4}
SHADES = 5
NUMERIC = ("value", "gradient", "hessian", "round-trip", "log-det")


@dataclass(frozen=True)
class HeatMap:
    family: str
    dtype: str
    regions: dict[str, str]
    rows: dict[str, list[Result | None]]


def shade(cell: Result) -> int:
    """From 0, no digit, to SHADES, all that the dtype has."""
    return round(SHADES * min(1.0, 1.05 * float(cell.fields["digits"]) / FULL_DIGITS[cell.fields["dtype"]]))


def heat_maps(run: Run, aspect: str) -> list[HeatMap]:
    cells = {
        (result.fields["op"], result.fields["dtype"], result.fields["region"]): result
        for result in run
        if result.fields["aspect"] == aspect and result.verdict != "skipped"
    }
    maps = []
    for family in run.fields["families"]:
        for dtype in dict.fromkeys(row["dtype"] for row in run.fields["ranges"]):
            regions = {
                name: about
                for name, about in family["regions"].items()
                if any((op, dtype, name) in cells for op in family["ops"])
            }
            rows = {op: [cells.get((op, dtype, name)) for name in regions] for op in family["ops"]}
            if rows := {op: row for op, row in rows.items() if any(row)}:
                maps.append(HeatMap(family["name"], dtype, regions, rows))
    return maps


def _lede(found: list[faults.Fault], run: Run) -> str:
    if found:
        worst = found[0].harm[0].lower() + found[0].harm[1:]
        return f"{counted(len(found), 'fault')} to fix{'. The worst' * (len(found) > 1)}: {worst}."
    if all(cell.verdict == "skipped" for cell in run):
        return "Nothing was judged, which is no pass."
    if any(cell.verdict in ("wrong", "convention", "error") for cell in run):
        return "The audit is incomplete: see below."
    return "No fault was found. An audit samples, so that is evidence and no proof."


def render(run: Run) -> str:
    context: dict[str, Any] = {"digest": digest, "subject": digest.subject(run)}
    if run.command[0] == "replay":
        return fill("audit_replay.html", run, **context)
    gathered, names, safe = faults.gather(run), faults.own_names(run), safe_ranges.safe_ranges(run)
    found = [fault for fault in gathered if not fault.is_design]
    return fill(
        "audit.html",
        run,
        lede=_lede(found, run),
        faults=faults,
        found=found,
        clamps=[fault for fault in gathered if fault.is_design],
        severities=Counter(fault.severity for fault in found),
        names=names,
        bug_report=partial(bug_report, run, names=names),
        safe=safe,
        quantities=safe_ranges.quantities(safe),
        formulas=safe_ranges.formulas(safe),
        maps={digest.ASPECTS[aspect]: heat_maps(run, aspect) for aspect in NUMERIC},
        shade=shade,
        **context,
    )
