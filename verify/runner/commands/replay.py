"""`replay`: one finding of an audit, judged again on its recorded inputs."""

from difflib import get_close_matches
from typing import Any

from verify.audit import imports
from verify.audit.baseline import marked
from verify.audit.plan import make_plan
from verify.audit.recorded import judge_again
from verify.audit.target import close_worker, find_target
from verify.errors import InputError
from verify.names import shortened
from verify.results import Run
from verify.runner.commands.audit import Adapter, Location, as_adapter, target_fields, target_versions
from verify.runner.files import files_among, strict_json
from verify.runner.results_file import as_result, read_run
from verify.runner.session import Session


def _finding(run: Run, id: str) -> dict[str, Any]:
    cells = {result.id: result for result in run}
    replayable = [result.id for result in run if "inputs" in result.fields]
    if id in replayable:
        return cells[id].to_json()
    if id in cells:
        raise InputError(f"{id} is {cells[id].verdict} and records no inputs; audit its operation again with --ops")
    close = get_close_matches(id[:200], replayable, 1) or replayable[:1]
    hint = f"One that it has is {close[0]}" if close else "It has no findings"
    raise InputError(f"that run has no cell {shortened(id, 200)!r}. {hint}")


def _recorded(run: Run, table: str, key: str) -> str | None:
    entries = run.fields.get(table)
    found = entries.get(key) if isinstance(entries, dict) else None
    return found if isinstance(found, str) else None


def replay(
    run: Run | Location,
    id: str,
    *,
    target: Adapter | None = None,
    python: Location | None = None,
    device: str | None = None,
    framework: str | None = None,
    **options: Any,
) -> Run:
    """It executes the adapter and the interpreter that the run names, unless `target` and `python` name others."""
    earlier = run if isinstance(run, Run) else read_run(run)
    cell = _finding(earlier, id.strip())
    adapter = target or _recorded(earlier, "target", "adapter")
    if adapter is None:
        raise InputError("that run names no adapter, as when functions were audited: give the target")
    if callable(adapter):
        raise InputError(
            f'to replay on a function, give target={{"{cell.get("op")}": {{"function": f, "inputs": [...]}}}}'
        )
    adapter = as_adapter(adapter, framework)
    recorded = earlier.fields.get("target")
    is_named = isinstance(adapter, str) and imports.is_import(adapter) and isinstance(recorded, dict)
    entry = dict(recorded.get("entry", {})) if is_named and recorded else {}
    python = python or (None if isinstance(adapter, dict) else _recorded(earlier, "target", "python"))
    try:
        found = find_target(adapter, python, device or _recorded(earlier, "device", "device") or "cpu", entry=entry)
        plan = make_plan(found, str(cell.get("op")), str(cell.get("dtype")))
        reads = [*filter(None, [run.folder if isinstance(run, Run) else run]), *files_among(adapter)]
        with Session(("replay", str(earlier.folder or "RUN"), cell["id"]), reads=reads, **options) as session:
            result = as_result(strict_json(marked(judge_again(plan, cell)) | {"before": cell["verdict"]}))
            return session.finish([result], fields=target_fields(plan, adapter, entry), versions=target_versions(plan))
    finally:
        close_worker()
