"""`all`: run the cases and set each verdict beside the expected one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from verify.results import Proposal, Run
from verify.runner.cases import bundled, find_cases, read_cases
from verify.runner.session import Session, Task
from verify.runner.wording import read_wording


def _propose(id: str, search: Callable[[int], Proposal], seed: int) -> list[Proposal]:
    return [replace(search(seed), id=id)]


def run_all(cases: str | PathLike[str] | None = None, only: str | Iterable[str] | None = None, **options: Any) -> Run:
    """Run the bundled cases, or those in the folder `cases`, keeping the ids that match a glob in `only`.

    Each result has its case's `expected` verdict. `options` are `out`, `seed`, `jobs`, `scheduler`, `resume`, `junit`
    and `progress`.
    """
    patterns = [only] if isinstance(only, str) else list(only or ())
    place = bundled() if cases is None else Path(cases).expanduser()
    selected = read_cases(place, patterns)
    wording = read_wording(place, [case.id for case in selected])
    command = ["all"] if cases is None else ["all", "--cases", str(cases)]
    for pattern in patterns:
        command += ["--only", pattern]
    with Session(command, reads=find_cases(place).values(), parts=len(selected), **options) as session:
        # An audited library is not part of its case, and may have changed since an earlier run.
        tasks = [
            Task(case.id, partial(_propose, case.id, case.search), resumable=case.about["kind"] != "audit")
            for case in selected
        ]
        results = session.decide(tasks, stop_on_bad_input=False)
        pairs = zip(selected, results, strict=True)
        described = [replace(result, fields={**result.fields, **case.about}) for case, result in pairs]
        return session.finish(described, fields={"wording": wording} if wording else None)
