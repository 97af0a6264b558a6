"""`python -m verify recheck`."""

import argparse

from verify.cli.common import NO_FOLDER, add_run_options, run_options, summarise


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help="a certificate, a folder of them or a run's folder")
    add_run_options(parser, default_out=NO_FOLDER)


def run(arguments: argparse.Namespace) -> int:
    from verify.runner.commands.recheck import recheck

    results = recheck(*arguments.paths, **run_options(arguments))
    summarise(results)
    return 1 if any(result.verdict == "error" for result in results) else 0
