"""`python -m verify rank`."""

import argparse

from verify.cli.common import add_run_options, run_options, summarise


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--law",
        required=True,
        help="of one weight: rademacher, binary, ternary, gaussian, uniform; equally likely values such as -2,0,2; "
        "values with probabilities such as -1:1/4,0:1/2,1:1/4; or a CSV or JSON file of them",
    )
    parser.add_argument("--widths", required=True, nargs="+", help="the input's width, then each layer's: 4,8,8")
    parser.add_argument("--samples", metavar="N", help="draw this many stacks, even if the answer can be counted")
    parser.add_argument("--risk", metavar="LEVEL", help="find a width whose risk is below this (default: 0.01)")
    add_run_options(parser, default_out="reports/rank")


def run(arguments: argparse.Namespace) -> int:
    from verify.runner.commands.rank import rank

    widths = " ".join(arguments.widths)
    results = rank(arguments.law, widths, arguments.samples, risk=arguments.risk, **run_options(arguments))
    summarise(results)
    return int(any(result.verdict == "error" for result in results))
