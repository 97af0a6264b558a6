"""One run of one command: it seeds tasks, hands them to workers, journals what they finish and writes the report."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from verify import kernel
from verify.errors import InputError
from verify.report.progress import progress_bar
from verify.results import KERNEL_VERDICTS, Proposal, Result, Run
from verify.runner import results_file, sealed
from verify.runner.certificate_files import check_result
from verify.runner.cluster import Cluster
from verify.runner.files import identity, strict_json
from verify.runner.folder import SIGNATURES, Folder
from verify.runner.partial import folder_for
from verify.runner.settling import Settled, search_and_settle, settle
from verify.runner.tasks import Task, TaskError
from verify.runner.workers import Calls, Failure, Outcomes, Processes, run_here

__all__ = ["Session", "Task", "TaskError"]

MAX_JOBS = 256
MAX_SEED = 2**64 - 1
MIN_SHARED_PLOTS = 24  # fewer are drawn sooner than a worker loads Matplotlib


def _as_json(work: Callable[[int], object], seed: int) -> Any:
    return strict_json(work(seed))


def _integer(name: str, value: Any, low: int, high: int) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise InputError(f"{name} must be an integer from {low} to {high}")
    return int(value)


class Session:
    """Use it in a `with` block. `command` is the command line that asks the same question, without these options.

    The command also gives `reads`, the files and runs' folders that it reads, which are never replaced; `fingerprint`,
    whatever its tasks depend on without holding it, which `resume` must match; and `parts`, the number of cases or
    operations selected, so that a partial run replaces no fuller report.

    The rest is the user's. `out` is the folder to write, or else `default_out`, if any; `jobs` the number of local
    processes; `scheduler` a Dask cluster to use in their place; `resume` whether to keep what an earlier run in the
    folder finished; `junit` a file for JUnit XML.
    """

    def __init__(
        self,
        command: Iterable[str],
        *,
        reads: Iterable[str | PathLike[str]] = (),
        fingerprint: object = None,
        parts: int | None = None,
        out: str | PathLike[str] | None = None,
        default_out: Path | None = None,
        seed: int = 0,
        jobs: int = 1,
        scheduler: str | None = None,
        resume: bool = False,
        junit: str | PathLike[str] | None = None,
        progress: bool = False,
    ) -> None:
        sealed.withdraw_junit(junit)
        self.command = tuple(map(str, command))
        self.seed = _integer("the seed", seed, 0, MAX_SEED)
        self.jobs = _integer("the number of jobs", jobs, 1, MAX_JOBS)
        self.out = default_out if out is None else Path(out).expanduser()
        if self.out is not None:
            self.out = folder_for(self.out, self.command, parts, chosen=out is not None)
        inputs = [Path(path).expanduser() for path in reads]
        self._inputs = {identity(path / results_file.NAME if os.path.isdir(path) else path) for path in inputs} - {None}
        self._fingerprint = fingerprint
        self.scheduler = scheduler
        self._junit = None if junit is None else Path(junit).expanduser()
        self._resume = resume
        self._progress = progress
        self._versions = results_file.versions()
        self._folder: Folder | None = None
        self._run: Callable[[Calls], Outcomes] = run_here
        self._certified: set[tuple[str, str, str]] = set()
        if resume and self.out is None:
            raise InputError("there is nothing to resume without the folder `out`")
        if self._junit is not None:
            self.require_free(self._junit, sealed.JUNIT, "--junit")

    def is_input(self, path: Path) -> bool:
        """Whether the command reads this file, by whatever name."""
        return identity(path) in self._inputs

    def require_free(self, path: Path, kind: re.Pattern[bytes], flag: str) -> None:
        """Refuse, before the work, a path that `sealed.write` must not replace."""
        if os.path.isdir(path):
            raise InputError(f"{flag} takes a file, and {path} is a folder")
        if self.is_input(path):
            raise InputError(f"{path} is an input of this command, and would be replaced; choose another {flag}")
        if self.out is not None and os.path.realpath(path) in (os.path.realpath(self.out / n) for n in SIGNATURES):
            raise InputError(f"{path} is where the report goes; choose another {flag}")
        sealed.require_replaceable(path, kind, flag)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.scheduler is not None:
                self._run = stack.enter_context(closing(Cluster(self.scheduler))).run
            if self.out is not None:
                self._folder = stack.enter_context(closing(Folder(self.out, self._resume, self.is_input)))
            if self.scheduler is None and self.jobs > 1:
                self._run = stack.enter_context(closing(Processes(self.jobs))).run
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def map(self, tasks: Iterable[Task], *, on_error: Callable[[Task, str], object] | None = None) -> list[Any]:
        """The JSON data that each task returns, in order. NaN and infinity become None.

        A task that crashes gives `on_error(task, message)`; without that, `TaskError` once the others have run.
        """
        tasks = list(tasks)
        outcomes = self._perform(tasks, _as_json, keep=lambda data: data, trust=lambda data: True, bad_input=True)
        for index, outcome in enumerate(outcomes):
            if isinstance(outcome, Failure):
                if on_error is None:
                    error = TaskError(f"task {tasks[index].id} failed: {outcome.message}")
                    error.add_note(outcome.trace)
                    raise error
                outcomes[index] = on_error(tasks[index], outcome.message)
        return outcomes

    def decide(self, tasks: Iterable[Task], *, stop_on_bad_input: bool = True) -> list[Result]:
        """The results of tasks that return proposals, in order. A task that crashes gives one `error` result."""
        return self.collect(tasks, search_and_settle, stop_on_bad_input=stop_on_bad_input)

    def collect(
        self, tasks: Iterable[Task], by: Callable[[Any, int], list[Settled]], *, stop_on_bad_input: bool = True
    ) -> list[Result]:
        """As `decide`, where `by(task.work, seed)` is what goes to the kernel."""
        tasks = list(tasks)

        def keep(outcome: list[Settled]) -> list[dict[str, Any]]:
            return [self._keep(settled).to_json() for settled in outcome]

        results = []
        for task, outcome in zip(tasks, self._perform(tasks, by, keep, self._holds, stop_on_bad_input), strict=True):
            if isinstance(outcome, Failure):
                trace = {"traceback": outcome.trace} if outcome.trace else {}
                results.append(Result(task.id, "error", "", f"The check failed: {outcome.message}", trace))
            else:
                results.extend(map(results_file.as_result, outcome))
        return results

    def settle(self, proposals: Iterable[Proposal]) -> list[Result]:
        """The results of proposals that were made in this process."""
        return [self._keep(settle(proposal)) for proposal in proposals]

    def withdraw(self) -> None:
        """Take back every verdict so far, so that no certificate is published without its result."""
        self._certified.clear()
        if self._folder is not None:
            self._folder.discard()

    def finish(
        self,
        results: Iterable[Result],
        *,
        fields: Mapping[str, object] | None = None,
        versions: Mapping[str, str] | None = None,
        files: Mapping[str, str | bytes] | None = None,
    ) -> Run:
        """Write the report. `fields` become keys of results.json, and `files` go in the folder by relative path."""
        results = tuple(replace(result, fields=strict_json(dict(result.fields))) for result in results)
        for result in results:
            claimed = result.verdict, result.claim, result.fields.get("certificate")
            if result.verdict in KERNEL_VERDICTS and claimed not in self._certified:
                raise RuntimeError(f"only the kernel says {result.verdict}, and it did not for {result.id}")
        libraries = self._versions | dict(versions or {})
        run = Run(self.command, self.seed, libraries, results, strict_json(dict(fields or {})), self.out)
        if self._folder is not None:
            from verify.report import html

            page = html.render(self._with_plots_drawn(run))
            report = {**(files or {}), "index.html": page, results_file.NAME: results_file.as_text(run)}
            self._folder.publish({name: c if isinstance(c, bytes) else c.encode() for name, c in report.items()})
        if self._junit is not None:
            from verify.report import junit

            content = f"{junit.render(run)}<!-- {sealed.BLANK} -->\n"
            sealed.write(self._junit, content.encode(), sealed.JUNIT, "--junit")
        return run

    def _with_plots_drawn(self, run: Run) -> Run:
        """Drawing is a quarter of the work of `all`, so local workers share it. The page draws what is left."""
        from verify.report.page import drawn

        plots = {id(plot): plot for result in run for plot in result.fields.get("plots") or ()}
        if self.jobs == 1 or self.scheduler is not None or len(plots) < MIN_SHARED_PLOTS:
            return run
        with closing(self._run({key: partial(drawn, plot) for key, plot in plots.items()})) as finished:
            plots |= {key: drawing for key, drawing in finished if not isinstance(drawing, Failure)}

        def with_drawings(result: Result) -> Result:
            drawings = [plots[id(plot)] for plot in result.fields.get("plots") or ()]
            return replace(result, fields={**result.fields, "plots": drawings})

        return replace(run, results=tuple(map(with_drawings, run)))

    def _keep(self, settled: Settled) -> Result:
        if self._folder is not None:
            self._folder.add(settled.files)
        result = settled.result
        self._certified.add((result.verdict, result.claim, result.fields.get("certificate", "")))
        return result

    def _holds(self, entries: Any) -> bool:
        """Whether journalled results may stand. The journal is only a file, so the kernel sees each proof again."""
        assert self.out is not None
        try:
            for result in map(results_file.as_result, entries):
                if result.verdict == "error":
                    return False
                if result.verdict in KERNEL_VERDICTS:
                    self._keep(Settled(result, check_result(self.out, result).files(result.id)))
        except (kernel.Rejected, InputError, TypeError):
            return False
        return True

    def _perform(
        self,
        tasks: list[Task],
        by: Callable[[Any, int], Any],
        keep: Callable[[Any], Any],
        trust: Callable[[Any], bool],
        bad_input: bool,
    ) -> list[Any]:
        """For each task, `keep(by(work, seed))`, or the same from the journal if `trust` allows, or a `Failure`."""
        folder = self._folder
        setting = folder and (self.seed, self._versions, self._fingerprint, by.__name__)
        keys = [folder and task.fingerprint(setting) for task in tasks]
        outcomes: dict[int, Any] = {}
        for index, key in enumerate(keys):
            if folder and key and (earlier := folder.journal.get(key)) is not None and trust(earlier):
                outcomes[index] = earlier
        calls = {
            index: partial(by, task.work, task.seed(self.seed))
            for index, task in enumerate(tasks)
            if index not in outcomes
        }
        with (
            progress_bar(self.command[0].partition("(")[0], len(tasks), len(outcomes), self._progress) as advance,
            closing(self._run(calls)) as finished,
        ):
            for index, outcome in finished:
                if not isinstance(outcome, Failure):
                    outcome = keep(outcome)
                    if folder and (key := keys[index]):
                        with folder.writing():
                            folder.journal.record(key, outcome)
                elif outcome.bad_input and bad_input:
                    raise InputError(outcome.message)
                outcomes[index] = outcome
                advance(tasks[index].id)
        return [outcomes[index] for index in range(len(tasks))]
