"""`python -m verify replay`."""

import argparse

from verify.cli.common import NO_FOLDER, add_run_options, run_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN", help="an audit's folder; the adapter and interpreter it names are executed"
    )
    parser.add_argument("id", metavar="ID", help="a cell, such as poincare.dist/float64/value/boundary")
    parser.add_argument("--target", metavar="TARGET", help="another adapter to try it on")
    parser.add_argument("--python", metavar="EXE", help="another interpreter, such as one with a newer release")
    parser.add_argument("--device", metavar="D", help="another device")
    add_run_options(parser, default_out=NO_FOLDER)


def run(arguments: argparse.Namespace) -> int:
    from verify.report import audit_terminal
    from verify.runner.commands.replay import replay

    chosen = {name: getattr(arguments, name) for name in ("target", "python", "device")}
    results = replay(arguments.run, arguments.id, **chosen, **run_options(arguments))
    audit_terminal.summarise(results)
    return int("fails" in results[0].fields)
