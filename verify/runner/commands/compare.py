"""`compare`: runs side by side. An audit's cells are gathered by operation and dtype; other results stand alone."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from verify.audit import baseline
from verify.errors import InputError
from verify.names import shortened
from verify.report import audit_digest, faults
from verify.results import FORMAT, Result, Run
from verify.runner.commands.audit import Location
from verify.runner.results_file import read_run
from verify.runner.session import Session

MAX_RUNS = 20
# One run's results, by id.
Cells = dict[str, Result]


def _subject(run: Run) -> str:
    """What the command was asked about, or failing that its name."""
    names = [word for word in run.command[:2] if not word.startswith("--")]
    return names[-1] if names else "run"


def _labels(runs: list[Run]) -> list[str]:
    """The library and its version where that tells the runs apart, else the folder too."""
    names = [f"{_subject(run)} {run.versions.get(_subject(run), '')}".strip() for run in runs]
    return [
        name if names.count(name) == 1 else f"{name} ({number}: {run.folder.name if run.folder else 'unsaved'})"
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    ]


def _ranges(run: Run) -> dict[str, str]:
    listed = run.fields.get("ranges")
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    return {f"{entry.get('op')}/{entry.get('dtype')}": str(entry.get("range", "")) for entry in entries}


def _judged(cells: Cells) -> Cells:
    """Outside audits, `skipped` is a verdict like another."""
    return {id: cell for id, cell in cells.items() if cell.verdict != "skipped" or "aspect" not in cell.fields}


def _worst(cells: Sequence[Result]) -> dict[str, Any] | None:
    """The worst fault, or failing that the worst effect of a declared clamp, with its evidence."""
    faulty = [cell for cell in cells if "aspect" in cell.fields and cell.verdict in (*baseline.FAILING, "clamped")]
    if not faulty:
        return None
    cell = min(faulty, key=lambda cell: (cell.verdict == "clamped", "finding" not in cell.fields, faults.rank(cell)))
    is_fault = "finding" in cell.fields and cell.verdict != "clamped"
    return {
        "id": cell.id,
        "finding": cell.fields.get("finding"),
        "severity": faults.severity(cell) if is_fault else cell.verdict,
        "harm": faults.harm(cell) if "finding" in cell.fields else cell.reason,
        "evidence": [(label, shortened(text, 600)) for label, text in audit_digest.evidence(cell.fields)],
        "place": audit_digest.place(cell["blame"]) if "blame" in cell.fields else None,
    }


def _not_finite(cells: Sequence[Result]) -> int:
    return sum(cell.fields.get("symptom") == "not finite" for cell in cells)


def _column(cells: Sequence[Result], reach: str) -> dict[str, Any]:
    """`worst_value` is there since a fault in gradients may outrank it, and a range may hide it."""
    values = [cell for cell in cells if cell.fields.get("aspect") == "value"]
    typical = [cell.fields.get("digits") for cell in values if cell["region"] == "typical"]
    return {
        "counts": dict(Counter(cell.verdict for cell in cells)),
        "range": reach,
        "digits": next(iter(typical), None),
        "not_finite": _not_finite(cells),
        "worst": _worst(cells),
        "worst_value": _worst(values),
    }


def _row(group: str, sides: list[Cells], ranges: list[dict[str, str]]) -> Result:
    """Cells differ if one run fails and another passes, or, outside audits, if the verdicts are not the same."""
    changes = []
    for id in dict.fromkeys(id for cells in sides for id in cells):
        found = [cells[id].verdict if id in cells else None for cells in sides]
        judged = [verdict for verdict in found if verdict not in (None, "skipped")]
        if len({verdict if id == group else verdict in baseline.FAILING for verdict in judged}) > 1:
            changes.append({"id": id, "verdicts": found})
    columns = [
        _column(list(cells.values()), reach.get(group, "")) if cells else None
        for cells, reach in zip(sides, ranges, strict=True)
    ]
    verdict = "alone" if sum(bool(_judged(cells)) for cells in sides) < 2 else "different" if changes else "same"
    return Result(group, verdict, fields={"runs": columns, "changes": changes})


def _totals(judged: Cells, shared: set[str]) -> dict[str, Any]:
    """What a run covers, and how it does on the cells that every run judged."""
    rows = defaultdict(list)
    for id in sorted(shared):
        rows[judged[id].part].append(judged[id])
    cells = [cell for row in rows.values() for cell in row]
    worst = [(_worst(row) or {"severity": "clean"})["severity"] for row in rows.values()]
    return {
        "operations": len({cell.fields.get("op") for cell in judged.values()} - {None}),
        "rows": len({cell.part for cell in judged.values()}),
        "cells": len(judged),
        "shared": {"rows": dict(Counter(worst)), "cells": dict(Counter(cell.verdict for cell in cells))},
        "not_finite": _not_finite(cells),
    }


def _history(runs: list[Run], judged: list[Cells]) -> Iterator[dict[str, Any]]:
    """For neighbouring audits of one target, what `--baseline` would call mended and new, in cells that both judged."""
    for (index, before), (_, after) in pairwise(enumerate(runs)):
        if before.command[:1] == after.command[:1] == ("audit",) and _name(before) == _name(after):
            known = baseline.from_data({"format": FORMAT, "results": [cell.to_json() for cell in before]})
            both = [cell for id, cell in judged[index + 1].items() if id in judged[index]]
            status = {cell.id: known.status(cell.to_json()) for cell in both}
            mended = [judged[index][cell.id] for cell in both if status[cell.id] == "mended"]
            broke = [cell for cell in both if status[cell.id] == "new"]
            yield {
                "before": index,
                "after": index + 1,
                "mended": _causes(before, mended),
                "broke": _causes(after, broke),
            }


def _name(run: Run) -> str:
    return str(run.fields.get("target", {}).get("name", _subject(run)))


def _causes(run: Run, cells: list[Result]) -> list[dict[str, Any]]:
    groups = [fault.cells for fault in faults.gather(run, cells)]
    groups += [[cell] for cell in cells if "finding" not in cell.fields]
    return [{**(_worst(group) or {}), "cells": [cell.id for cell in group]} for group in groups]


def _page(run: Run, out: Path | None) -> str | None:
    """The way from the comparison's page to the run's own."""
    if out is None or run.folder is None or not (run.folder / "index.html").is_file():
        return None
    try:
        return Path(os.path.relpath(run.folder.resolve() / "index.html", out.resolve())).as_posix()
    except ValueError:  # on another drive
        return None


def _compared(runs: list[Run]) -> tuple[list[Result], dict[str, Any]]:
    groups: dict[str, list[Cells]] = defaultdict(lambda: [{} for _ in runs])
    for index, run in enumerate(runs):
        for result in run:
            groups[result.part][index][result.id] = result
    ranges = [_ranges(run) for run in runs]
    judged = [_judged({result.id: result for result in run}) for run in runs]
    shared = set(judged[0]).intersection(*judged)
    fields = {
        "labels": _labels(runs),
        "totals": [_totals(cells, shared) for cells in judged],
        "history": list(_history(runs, judged)),
    }
    return [_row(group, sides, ranges) for group, sides in groups.items()], fields


def compare(*runs: Run | Location, **options: Any) -> Run:
    """One result for each row: `same`, `different`, or `alone` where no two runs judged it."""
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"give 2 to {MAX_RUNS} runs to compare, not {len(runs)}")
    loaded = [run if isinstance(run, Run) else read_run(run) for run in runs]
    try:
        rows, fields = _compared(loaded)
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"one of these runs has a malformed result ({type(error).__name__}: {error})") from None
    command = ("compare", *(str(run.folder or "RUN") for run in loaded))
    reads = [place for run in runs if (place := run.folder if isinstance(run, Run) else run)]
    with Session(command, reads=reads, **options) as session:
        return session.finish(rows, fields=fields | {"pages": [_page(run, session.out) for run in loaded]})
