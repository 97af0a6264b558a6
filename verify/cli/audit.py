"""`python -m verify audit`."""

import argparse
from pathlib import Path

from verify.cli.common import add_run_options, run_options


def configure(parser: argparse.ArgumentParser) -> None:
    adapters = sorted(path.stem for path in Path(__file__).parents[1].glob("audit/adapters/[a-z]*.py"))
    parser.add_argument(
        "target",
        metavar="TARGET",
        help=f"a function, as package.module:name or file.py:name; an adapter file; or {', '.join(adapters)}. "
        "Code that it names is executed",
    )
    one = parser.add_argument_group("for one function")
    one.add_argument("--inputs", metavar="DOMAIN", nargs="+", action="extend", help="one for each argument: R^3, so(3)")
    one.add_argument("--reference", metavar="F", help="what it should compute: a formula, or module:name in mpmath")
    one.add_argument("--same-as", metavar="F", help="module:name of a function whose exact value it should have")
    one.add_argument("--inverse", metavar="F", help="module:name of its inverse in the first argument")
    one.add_argument("--log-det", metavar="F", help="module:name of log|det J| in the first argument")
    one.add_argument("--output", metavar="DOMAIN", help="where its result must lie")
    parser.add_argument("--aspects", metavar="A", action="append", help="only these, as value,gradient; repeats")
    parser.add_argument("--python", metavar="EXE", help="the interpreter that has the library (default: this one)")
    parser.add_argument(
        "--ops", metavar="GLOB", action="append", help="only these operations, as 'poincare.*'; repeats"
    )
    parser.add_argument(
        "--dtype", metavar="T", action="append", help="float64, float32 (the defaults), float16 or bfloat16; repeats"
    )
    parser.add_argument("--device", metavar="D", default="cpu", help="cpu (default), cuda or cuda:N")
    parser.add_argument("--baseline", metavar="FILE", help="fail only on faults that this earlier audit lacks")
    parser.add_argument("--timeout", metavar="SECONDS", type=float, help="when one call counts as hung (default: 10)")
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from verify.report import audit_terminal
    from verify.runner.commands.audit import run_audit

    names = ["python", "ops", "dtype", "device", "baseline", "timeout", "aspects"]
    names += ["inputs", "reference", "same_as", "inverse", "log_det", "output"]
    chosen = {name: getattr(arguments, name) for name in names}
    subject = arguments.target.rpartition(":")[2] if arguments.inputs else Path(arguments.target).stem
    results = run_audit(arguments.target, **chosen, **run_options(arguments, subject))
    audit_terminal.summarise(results)
    return int(any("fails" in result.fields for result in results))
