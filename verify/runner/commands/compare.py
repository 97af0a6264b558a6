"""`compare`: runs side by side. An audit's cells are gathered by operation and dtype; other results stand alone."""

from collections import Counter, defaultdict
from typing import Any

from verify.audit.baseline import FAILING
from verify.errors import InputError
from verify.results import Result, Run
from verify.runner.commands.audit import Location
from verify.runner.results_file import read_run
from verify.runner.session import Session

MAX_RUNS = 20


def _labels(runs: list[Run]) -> list[str]:
    """The library and its version where that tells the runs apart, else the folder too."""
    names = []
    for run in runs:
        subject = run.command[1] if len(run.command) > 1 else " ".join(run.command) or "run"
        names.append(f"{subject} {run.versions.get(subject, '')}".strip())
    return [
        name if names.count(name) == 1 else f"{name} ({number}: {run.folder.name if run.folder else 'unsaved'})"
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    ]


def _ranges(run: Run) -> dict[str, str]:
    listed = run.fields.get("ranges")
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    return {f"{entry.get('op')}/{entry.get('dtype')}": str(entry.get("range", "")) for entry in entries}


def _row(group: str, verdicts: list[dict[str, str]], ranges: list[dict[str, str]]) -> Result:
    """Cells differ if one run fails and another passes, or, outside audits, if the verdicts are not the same."""
    changes = []
    for id in dict.fromkeys(id for run in verdicts for id in run):
        found = [run.get(id) for run in verdicts]
        judged = {
            verdict if id == group else verdict in FAILING for verdict in found if verdict not in (None, "skipped")
        }
        if len(judged) > 1:
            changes.append({"id": id, "verdicts": found})
    columns = [
        {"counts": dict(Counter(run.values())), "range": reach.get(group, "")} if run else None
        for run, reach in zip(verdicts, ranges, strict=True)
    ]
    verdict = "alone" if sum(map(bool, verdicts)) == 1 else "different" if changes else "same"
    return Result(group, verdict, fields={"runs": columns, "changes": changes})


def compare(*runs: Run | Location, **options: Any) -> Run:
    """One result for each row: `same`, `different`, or `alone` where only one run has it."""
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"give 2 to {MAX_RUNS} runs to compare, not {len(runs)}")
    loaded = [run if isinstance(run, Run) else read_run(run) for run in runs]
    groups: dict[str, list[dict[str, str]]] = defaultdict(lambda: [{} for _ in loaded])
    for index, run in enumerate(loaded):
        for result in run:
            groups[result.part][index][result.id] = result.verdict
    ranges = [_ranges(run) for run in loaded]
    command = ("compare", *(str(run.folder or "RUN") for run in loaded))
    reads = [place for run in runs if (place := run.folder if isinstance(run, Run) else run)]
    with Session(command, reads=reads, **options) as session:
        rows = [_row(group, verdicts, ranges) for group, verdicts in groups.items()]
        return session.finish(rows, fields={"labels": _labels(loaded)})
