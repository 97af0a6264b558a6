"""`python -m verify value`."""

import argparse

from verify.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", nargs="?", help="an operation, such as poincare.dist")
    parser.add_argument(
        "arguments",
        metavar="ARG",
        nargs="*",
        help='JSON for one sample. A number is a float64; a string, "0.1", is exact',
    )
    parser.add_argument("--digits", metavar="N", type=int, default=30, help="significant digits (default: 30)")
    parser.add_argument("--dtype", metavar="T", help="round the arguments to this dtype first")
    parser.add_argument("--list", action="store_true", help="list the operations and their arguments")


def _as_json(value: object) -> str:
    return f"[{', '.join(map(_as_json, value))}]" if isinstance(value, list) else str(value).lower()


def run(arguments: argparse.Namespace) -> int:
    from verify.runner.commands.value import meanings, value
    from verify.runner.files import parse_json

    if arguments.list:
        print("\n".join(f"{call:42}{meaning}" for call, meaning in meanings().items()))
        return 0
    if arguments.op is None:
        raise InputError("name an operation; --list shows them")
    words = enumerate(arguments.arguments, 1)
    data = [parse_json(word.encode(errors="replace"), f"argument {number}") for number, word in words]
    print(_as_json(value(arguments.op, *data, digits=arguments.digits, dtype=arguments.dtype)))
    return 0
