"""The page that sets runs side by side."""

from collections.abc import Mapping
from typing import Any

from verify.names import counted
from verify.report.audit_digest import MEANINGS
from verify.report.faults import SEVERITIES
from verify.report.page import fill
from verify.results import Result, Run

# What the worst cell of a row may be, from the worst, each with its meaning.
STANDINGS = SEVERITIES | {verdict: MEANINGS[verdict] for verdict in ("error", "convention", "clamped")}
STANDINGS |= {"wrong": "A fault whose input was not recorded.", "clean": "No cell fails."}


def standing(column: Mapping[str, Any]) -> str:
    """A run's worst in one row. Outside audits, that is the verdict."""
    if worst := column.get("worst"):
        return str(worst["severity"])
    verdicts = column["counts"].keys()
    if not verdicts <= MEANINGS.keys() or verdicts == {"skipped"}:
        return str(next(iter(verdicts)))
    return next((verdict for verdict in STANDINGS if verdict in verdicts), "clean")


def exhibits(column: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The worst cell, and the worst value if that is another."""
    return list({each["id"]: each for key in ("worst", "worst_value") if (each := column.get(key))}.values())


def shared_rows(run: Run) -> list[Result]:
    return [row for row in run if row.verdict != "alone"]


def headline(run: Run) -> str:
    shared = shared_rows(run)
    different, alone = sum(row.verdict == "different" for row in shared), len(run) - len(shared)
    verb = "differs" if different == 1 else "differ"
    account = f"{different} of {counted(len(shared), 'shared row')} {verb}." if shared else "The runs share no row."
    return account + f" {counted(alone, 'row')} cannot be compared: fewer than two runs judged each." * bool(alone)


def render(run: Run) -> str:
    """The first release stored labels only."""
    labels, totals = run.fields["labels"], run.fields.get("totals", [])
    return fill(
        "compare.html",
        run,
        labels=labels,
        totals=totals if any(each["operations"] for each in totals) else [],
        history=run.fields.get("history", []),
        pages=run.fields.get("pages", [None] * len(labels)),
        shared=shared_rows(run),
        headline=headline(run),
        standing=standing,
        standings=STANDINGS,
        verdicts=MEANINGS,
        exhibits=exhibits,
    )
