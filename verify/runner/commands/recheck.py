"""`recheck`: the kernel alone, on certificates that may be a stranger's."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from verify import kernel
from verify.errors import InputError
from verify.names import numerical_order
from verify.results import KERNEL_VERDICTS, Result, Run
from verify.runner import results_file
from verify.runner.certificate_files import FOLDER, MAX_BYTES, Checked, check_file, check_result
from verify.runner.files import inside, parse_json, read_bytes
from verify.runner.session import Session, Task
from verify.runner.settling import Settled


class Check(NamedTuple):
    """`claim` is that of the result which cites the certificate, if one does."""

    id: str
    run: Callable[[], Checked]
    claim: str | None = None


def _recheck(check: Check, copy: bool, seed: int) -> list[Settled]:
    id = check.id
    try:
        checked = check.run()
    except kernel.Rejected as rejection:
        return [Settled(Result(id, "error", "", f"Rejected: {rejection}"))]
    checked = checked.for_result(id) if copy else checked
    fields = checked.fields(id) | ({} if check.claim in (None, checked.claim) else {"stored_claim": check.claim})
    reason = f"Accepted by the rule {checked.accepted.rules[0]}."
    return [
        Settled(Result(id, checked.accepted.verdict, checked.claim, reason, fields), checked.files(id) if copy else {})
    ]


def _call(work: Callable[[int], list[Settled]], seed: int) -> list[Settled]:
    return work(seed)


def _json_files(folder: Path, within: str) -> list[str]:
    """`os.walk` follows no link to a folder, apart from the one that it starts at."""
    if within and (folder / within).is_symlink():
        return []
    paths = [Path(parent, name) for parent, _, names in os.walk(folder / within) for name in names]
    names = [path.relative_to(folder).as_posix() for path in paths if path.suffix.lower() == ".json"]
    return sorted(names, key=numerical_order)


def _is_other_data(folder: Path, name: str) -> bool:
    """Whether a file that no result cites is readable JSON that does not pretend to be a certificate."""
    with suppress(InputError):
        data = parse_json(read_bytes(inside(folder, name), MAX_BYTES), name)
        return not (isinstance(data, dict) and data.keys() & {"statement", "verdict", "rule", "evidence"})
    return False


def _checks_of_run(path: Path) -> Iterator[Check]:
    run = results_file.read_run(path)
    assert run.folder is not None
    folder, cited = run.folder.absolute(), set()
    same_words = run.versions.get(results_file.SOURCE) == results_file.source_hash()
    for result in run:
        if result.verdict in KERNEL_VERDICTS or result.fields.get("certificate") is not None:
            cited.add(str(result.fields.get("certificate")))
            yield Check(result.id, partial(check_result, folder, result, same_words), result.claim)
    for name in _json_files(folder, FOLDER):
        if name not in cited and not _is_other_data(folder, name):
            yield Check(name, partial(check_file, folder, name))


def _checks(path: Path) -> Iterator[Check]:
    if not os.path.lexists(path):
        raise InputError(f"there is no file or folder {path}")
    if path.name == results_file.NAME or os.path.lexists(path / results_file.NAME):
        yield from _checks_of_run(path)
    elif not path.is_dir():
        yield Check(path.name, partial(check_file, path.parent.absolute(), path.name))
    else:
        for name in _json_files(path, ""):
            if Path(name).name == results_file.NAME:
                raise InputError(f"{path} holds runs; name their folders, such as {(path / name).parent}")
            if not _is_other_data(path, name):
                yield Check(name, partial(check_file, path.absolute(), name))


def recheck(*paths: str | PathLike[str], **options: Any) -> Run:
    """Put certificate files, folders of them and runs' folders to the kernel. A rejection is an `error` result.

    In a run's folder, each proved or refuted result must cite its own certificate, and show only figures that it
    establishes. Each result here has the words of its certificate as its claim.
    """
    places = [Path(path).expanduser() for path in paths]
    if not places:
        raise InputError("there is nothing to recheck: name a certificate or a run's folder")
    options["resume"] = False  # a file may have changed since an earlier run
    session = Session(["recheck", *map(str, paths)], reads=places, **options)
    tasks = []
    for place in places:
        checks = list(_checks(place))
        if not checks:
            raise InputError(f"there is nothing to recheck in {place}: it holds no certificate")
        if session.out is not None and Path(os.path.realpath(place)).is_relative_to(os.path.realpath(session.out)):
            raise InputError(f"--out {session.out} would replace what is being rechecked; choose another folder")
        for check in checks:
            id = check.id
            if len(places) > 1:
                id = f"{place}: {id}" if place.is_dir() or id != place.name else str(place)
            tasks.append(Task(id, partial(_recheck, check._replace(id=id), session.out is not None)))
    with session:
        return session.finish(session.collect(tasks, _call))
