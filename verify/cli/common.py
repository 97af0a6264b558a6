"""What the commands share: the flags of a run, its summary and its exit code."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verify.names import slug
from verify.runner.cores import MAX_DEFAULT_JOBS, default_jobs

if TYPE_CHECKING:
    from verify.results import Run

EXIT_CODES = {"proved": 0, "refuted": 1, "error": 1, "supported": 3, "undecided": 3, "skipped": 3}
NO_FOLDER = "write nothing"


def add_run_options(parser: argparse.ArgumentParser, *, default_out: str = "a folder under reports/") -> None:
    parser.set_defaults(writes_by_default=default_out != NO_FOLDER)
    group = parser.add_argument_group("running")
    group.add_argument("--out", metavar="DIR", help=f"where to write the report (default: {default_out})")
    group.add_argument("--seed", metavar="N", type=int, default=0, help="seed of the whole run (default: 0)")
    group.add_argument(
        "--jobs", metavar="N", type=int, help=f"local processes (default: one per core, up to {MAX_DEFAULT_JOBS})"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://127.0.0.1:8786")
    group.add_argument("--resume", action="store_true", help="keep what an interrupted run in the folder finished")
    group.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")


def run_options(arguments: argparse.Namespace, *subject: str) -> dict[str, Any]:
    """The keyword arguments of a command's function. The default folder is named after the command and `subject`."""
    default = Path("reports", slug("-".join([arguments.command, *subject])))
    return {
        "out": arguments.out or None,
        "default_out": default if arguments.writes_by_default else None,
        "seed": arguments.seed,
        "jobs": default_jobs() if arguments.jobs is None else arguments.jobs,
        "scheduler": arguments.scheduler,
        "resume": arguments.resume,
        "junit": arguments.junit,
        "progress": True,
    }


def summarise(run: "Run") -> None:
    from verify.report import terminal

    terminal.summarise(run)


def answer(run: "Run") -> int:
    """Print the summary of a run whose first result answers the question asked, and give that result's exit code."""
    summarise(run)
    return EXIT_CODES[run[0].verdict]
