"""`python -m verify check`."""

import argparse

from verify.cli.common import add_run_options, answer, run_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", help='a formula such as "x + sin(x)", an ONNX file, or a TOML file of layers')
    parser.add_argument(
        "--property",
        default="injective",
        metavar="P",
        help="injective (default), section, covering, homeomorphism, inverse or universal",
    )
    parser.add_argument(
        "--domain", metavar="D", help="a box such as [-1,1] or [0,1]x[-2,2], or a space such as ball(2) (default: R^m)"
    )
    parser.add_argument("--space", metavar="Y", help="where the targets lie: a box, or a space such as so(3)")
    parser.add_argument(
        "--dtype", metavar="T", help="also look for collisions in float64, float32, float16 or bfloat16"
    )
    parser.add_argument("--section", metavar="G", help="check this section: a formula in the outputs, or a file")
    parser.add_argument("--inverse", metavar="G", help="check this inverse: a formula in the outputs, or a file")
    parser.add_argument(
        "--parameter",
        dest="parameters",
        action="append",
        metavar="A",
        help='a letter of the formula with its range, as "a=[-1,10]"; a bare letter asks for the range',
    )
    part = parser.add_argument_group("models")
    part.add_argument("--from", dest="start", metavar="LAYER", help="the first layer to keep, by name or number")
    part.add_argument("--to", dest="stop", metavar="LAYER", help="the last layer to keep")
    part.add_argument(
        "--input-shape", metavar="SHAPE", help="of one sample, such as 3,32,32, if the file leaves it open"
    )
    part.add_argument("--output", metavar="K", help="which of several outputs is meant, from 0, or all")
    split = parser.add_argument_group("universality")
    split.add_argument(
        "--as", dest="role", metavar="ROLE", help="take the whole subject as features, activation or readout"
    )
    split.add_argument("--core", nargs=2, metavar=("FIRST", "LAST"), help="the core's first and last layer")
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from verify.runner.commands.check import check

    names = (
        "subject",
        "property",
        "domain",
        "start",
        "stop",
        "input_shape",
        "output",
        "dtype",
        "section",
        "inverse",
        "role",
        "core",
        "space",
        "parameters",
    )
    question = {name: getattr(arguments, name) for name in names}
    return answer(check(**question, **run_options(arguments, arguments.subject, arguments.property)))
