"""`audit`: one task for each operation and dtype of a target."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache as memoised
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from verify.audit import baseline as baselines
from verify.audit import cache, imports
from verify.audit.cells import audit_operation
from verify.audit.dtypes import DTYPES
from verify.audit.plan import Plan, cell_id, make_plan
from verify.audit.samples import MIXED_REGION
from verify.audit.target import built_in, close_worker, find_target
from verify.audit.worker.sources import content_hash
from verify.errors import InputError
from verify.results import Run
from verify.runner import results_file
from verify.runner.files import files_among, parse_json, read_bytes
from verify.runner.session import Session, Task

Location = str | PathLike[str]
Names = dict[str, Any]
Adapter = Location | Mapping[str, Any] | Callable[..., Any]
Part = dict[str, Any]
# Starting a second copy of a framework costs more than this many tasks.
FEW_TASKS = 2


def read_baseline(location: Location) -> baselines.Baseline:
    """From a baseline file, an audit's results.json, or an audit's folder."""
    path = Path(location).expanduser()
    try:
        path = path / results_file.NAME if path.is_dir() else path
        return baselines.from_data(parse_json(read_bytes(path, results_file.MAX_BYTES), path.name))
    except (InputError, OSError) as error:
        raise InputError(f"baseline {path}: {error}. Every audit writes a baseline.json in its folder") from None


def _name_of(function: object) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return name if isinstance(name, str) and name.isidentifier() else "function"


def as_adapter(target: Adapter, framework: str | None, entry: Mapping[str, Any] | None = None) -> Location | Names:
    """A dict stands for an adapter's `OPS` or `FUNCTIONS`, and a function for one such `entry`."""
    if isinstance(target, str | PathLike):
        if framework is not None:
            raise InputError("`framework` goes with Python functions; an adapter file sets FRAMEWORK")
        return target
    if callable(target):
        if not entry or "inputs" not in entry:
            raise InputError('a function needs its inputs: a domain or an example for each, as in inputs=["R^3"]')
        names: Names = {"FUNCTIONS": {_name_of(target): {"function": target, **entry}}}
    elif not isinstance(target, Mapping):
        raise InputError('the target is a function, a name, an adapter file, or a dict such as {"poincare.dist": f}')
    elif entry:
        raise InputError(f"`{next(iter(entry))}` goes with one function; in a dict, each entry has its own")
    elif target.keys() & {"OPS", "LAYERS", "FUNCTIONS"}:
        names = dict(target)
    else:
        names = {"FUNCTIONS" if any(isinstance(item, Mapping) for item in target.values()) else "OPS": dict(target)}
    return names | ({"FRAMEWORK": framework} if framework else {})


def tasks(plan: Plan) -> dict[tuple[str, str], Task]:
    """The id leaves the target out, so that every library meets the same inputs and shares the oracle's cache."""
    return {
        (op, dtype): Task(f"{op}/{dtype}", partial(audit_operation, plan, op, dtype))
        for op in plan.operations
        for dtype in plan.dtypes
    }


def target_versions(plan: Plan) -> dict[str, str]:
    found = plan.description["versions"].items()
    return {f"target {name}" if name in ("python", "numpy") else name: version for name, version in found}


def target_fields(plan: Plan, given: Adapter, entry: Mapping[str, Any]) -> dict[str, Any]:
    """What the report says of the target, and what `replay` needs to find it again."""
    target = plan.target
    location = None if isinstance(given, Mapping) else target.name if target.name in built_in() else target.path
    described: dict[str, Any] = {"name": target.name, "adapter": location, "python": target.python or None}
    if location == "":
        described |= {"adapter": target.name, "entry": imports.as_data(entry)}
    return {
        "target": described,
        "library_versions": plan.description["versions"],
        "library_paths": plan.description["sources"]["paths"],
        "device": plan.description["settings"],
    }


def _cell(op: str, dtype: str, aspect: str, region: str) -> dict[str, Any]:
    return {"id": cell_id(op, dtype, aspect, region), "op": op, "dtype": dtype, "aspect": aspect, "region": region}


def _crashed(plan: Plan, task: Task, message: str) -> dict[str, Any]:
    op, dtype = task.id.split("/")
    failure = {"verdict": "error", "reason": f"The audit itself failed: {message}"}
    cells = [_cell(op, dtype, *cell) | failure for cell in plan.cells(op, dtype)]
    return {"cells": cells, "range": {"range": "", "holds": []}, "read": {}}


def _perform(session: Session, plan: Plan, work: list[Task], resume: bool) -> list[Part]:
    """The journal's keys cover the files read when the adapter loads. Those that calls read are checked here."""
    parts = session.map(work, on_error=partial(_crashed, plan))
    hash_now = memoised(content_hash)
    stale = {
        index: replace(work[index], resumable=False)
        for index, part in enumerate(parts if resume else [])
        if any(hash_now(path) != digest for path, digest in part["read"].items())
    }
    again = session.map(stale.values(), on_error=partial(_crashed, plan)) if stale else []
    redone = dict(zip(stale, again, strict=True))
    return [redone.get(index, part) for index, part in enumerate(parts)]


def _no_longer_declared(plan: Plan, known: baselines.Baseline | None) -> list[dict[str, Any]]:
    """A skipped cell for each operation and dtype that the baseline judged, and that the target has dropped."""
    reason = "The adapter no longer declares it."
    return (
        [
            _cell(op, dtype, aspect, "typical") | {"verdict": "skipped", "reason": reason}
            for op, dtype, aspect in sorted(group.split("/") for group in known.judged if group.count("/") == 2)
            if plan.has_dropped(op, dtype) and aspect == "value" and aspect in plan.aspects
        ]
        if known
        else []
    )


def _scripts(cells: list[dict[str, Any]]) -> dict[str, str]:
    """Move each script to a file. A finding keeps the text too, for the page."""
    files = {}
    for cell in cells:
        if "source" in cell:
            stem = re.sub(r"[^A-Za-z0-9-]", "_", cell["id"])
            cell["script"] = next(name for n in count() if (name := f"scripts/{stem}{n or ''}.py") not in files)
            files[cell["script"]] = cell["source"] if "cause" in cell else cell.pop("source")
    return files


def _families(plan: Plan) -> list[dict[str, Any]]:
    families: dict[str, dict[str, Any]] = {}
    for op in plan.operations:
        family = plan.operation(op).family
        regions = {region.name: region.about for region in (*family.regions(DTYPES[plan.dtypes[0]]), MIXED_REGION)}
        families.setdefault(family.name, {"name": family.name, "ops": [], "regions": regions})["ops"].append(op)
    return list(families.values())


def _command(target: Adapter, python: Location | None, plan: Plan, narrowed: bool, entry: Names) -> list[str]:
    words = ["audit", plan.target.name if isinstance(target, Mapping) else str(target)]
    for key, item in imports.as_data(entry).items() if isinstance(target, str) else ():
        words += [f"--{key.replace('_', '-')}", *(map(str, item) if key == "inputs" else [item])]
    words += ["--aspects", ",".join(plan.aspects)] if plan.aspects != Plan.aspects else []
    words += ["--python", str(python)] if python else []
    words += ["--ops", ",".join(plan.operations)] if narrowed else []
    words += ["--dtype", ",".join(plan.dtypes)]
    return words + (["--device", plan.target.device] if plan.target.device != "cpu" else [])


def run_audit(
    target: Adapter,
    *,
    inputs: Sequence[Any] | None = None,
    reference: str | Callable[..., Any] | None = None,
    same_as: str | Callable[..., Any] | None = None,
    inverse: str | Callable[..., Any] | None = None,
    log_det: str | Callable[..., Any] | None = None,
    output: str | None = None,
    aspects: str | Iterable[str] | None = None,
    python: Location | None = None,
    ops: str | Iterable[str] | None = None,
    dtype: Any = None,
    device: str = "cpu",
    baseline: Location | None = None,
    timeout: float | None = None,
    framework: str | None = None,
    **options: Any,
) -> Run:
    """Audit a function, `package.module:name`, a built-in adapter, an adapter file, or a dict as an adapter has.

    `inputs` to `output` go with one function, and mean what those keys of `FUNCTIONS` do. There is one result for each
    operation, dtype, aspect and region. Python functions are called in this process.
    """
    for name in options.keys() - inspect.signature(Session).parameters.keys():
        close = get_close_matches(name, inspect.signature(run_audit).parameters, 1)
        raise InputError(f"an audit has no option {name!r}" + (f". Did you mean {close[0]!r}?" if close else ""))
    known = None if baseline is None else read_baseline(baseline)
    parts_given = {"inputs": inputs, "reference": reference, "same_as": same_as, "inverse": inverse, "log_det": log_det}
    entry = {key: item for key, item in (parts_given | {"output": output}).items() if item is not None}
    target = as_adapter(target, framework, entry)
    if isinstance(target, Mapping) and (options.get("scheduler") or options.get("resume")):
        raise InputError("functions are audited here and now: a scheduler or `resume` needs an adapter file")
    try:
        plan = make_plan(find_target(target, python, device, timeout, entry), ops, dtype, aspects)
        work = tasks(plan)
        if (isinstance(target, Mapping) or len(work) <= FEW_TASKS) and options.get("jobs", 1) in range(2, 257):
            options["jobs"] = 1
        reads = [*filter(None, [baseline]), *files_among(target)]
        with Session(
            _command(target, python, plan, bool(ops), entry), reads=reads, parts=len(work), **options
        ) as session:
            if session.jobs > 1 or session.scheduler:
                close_worker()
            parts = _perform(session, plan, list(work.values()), bool(options.get("resume")))
            found = [cell for part in parts for cell in part["cells"]]
            cells = baselines.all_marked(found + _no_longer_declared(plan, known), known)
            if all(cell["verdict"] == "skipped" for cell in cells):
                cells[0] |= {"fails": True, "reason": f"Nothing was judged. {cells[0]['reason']}"}
            ranges = [{"op": op, "dtype": name} | part["range"] for (op, name), part in zip(work, parts, strict=True)]
            fields = target_fields(plan, target, entry) | {"ranges": ranges, "families": _families(plan)}
            is_read = session.out is not None and session.is_input(session.out / "baseline.json")
            fields["baseline"] = None if baseline is None else str(baseline)
            fields["new_baseline"] = saved_as = "baseline.new.json" if is_read else "baseline.json"
            saved = baselines.as_text(baselines.as_data(cells, plan.description["versions"], session.seed))
            files = _scripts(cells) | {saved_as: saved}
            results = map(results_file.as_result, cells)
            return session.finish(results, fields=fields, versions=target_versions(plan), files=files)
    finally:
        close_worker()
        cache.trim()
