"""`python -m verify recheck`."""

import argparse

from verify.cli.common import NO_FOLDER, add_run_options, run_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help="a certificate, a folder of them or a run's folder")
    parser.add_argument("--show", action="store_true", help="say what every certificate proves, however many there are")
    add_run_options(parser, default_out=NO_FOLDER)


def run(arguments: argparse.Namespace) -> int:
    from verify.report import terminal
    from verify.runner.commands.recheck import recheck

    results = recheck(*arguments.paths, **run_options(arguments))
    terminal.summarise(results, in_full=arguments.show)
    return 1 if any(result.verdict == "error" for result in results) else 0
