"""The command line. Only the chosen command is imported, so help is instant."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from verify import __version__
from verify.errors import InputError
from verify.names import printable
from verify.runner.cores import ONE_THREAD

COMMANDS = {
    "all": "run every case and compare with its expected verdict",
    "recheck": "run the kernel alone on certificates or on a run's folder",
    "check": "decide whether a formula or model is injective, has a section, covers or is universal",
    "rank": "probability that a stack of random layers loses rank",
    "approximate": "build a network with a certified error",
    "audit": "compare a library's layers with the true values",
    "value": "the true value of an operation, to certified digits",
    "compare": "set audits side by side",
    "replay": "rerun one finding of an audit",
    "experiment": "rerun a published study",
}
EXIT_CODES = """exit codes:
  0  it holds; for `all`, every verdict is the expected one
  1  refuted, wrong, an unexpected verdict or a rejected certificate
  2  bad input, or the target would not start
  3  undecided, or only supported by sampling"""
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    """Takes "-x^3" and "-1,1" as values. Only a word that starts with "--", or is a declared flag, is an option."""

    def _parse_optional(self, arg_string: str) -> Any:
        if arg_string.startswith("--") or arg_string in self._option_string_actions:
            return super()._parse_optional(arg_string)
        return None

    def _print_message(self, message: str, file: Any = None) -> None:
        super()._print_message(printable(message), file)


def build_parser(chosen: str | None) -> Parser:
    parser = Parser(
        prog="python -m verify",
        description="Proofs, counterexamples and numerical audits for the layers of neural networks.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"layerproof {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, title="commands")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            module = importlib.import_module(f"verify.cli.{name}")
            module.configure(command)
            command.set_defaults(run_command=module.run)
    return parser


def _complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _withdraw_junit(words: Sequence[str]) -> None:
    """The flag is read on its own, since the rest of the command line may be what is wrong."""
    parser = Parser(add_help=False)
    parser.add_argument("--junit", nargs="?")
    if not {"-h", "--help"} & set(words) and (junit := parser.parse_known_args(words)[0].junit):
        from verify.runner.sealed import withdraw_junit

        withdraw_junit(junit)


def execute(words: Sequence[str]) -> int:
    """Run one command line and give its exit code."""
    try:
        _withdraw_junit(words)
        arguments = build_parser(words[0] if words else None).parse_args(words or ["--help"])
        return int(arguments.run_command(arguments))
    except SystemExit as stop:  # argparse has printed help or a complaint
        return int(stop.code or 0) if words else 2
    except InputError as error:
        _complain(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        _complain("Interrupted. Finished work is kept: add --resume to continue.")
        return INTERRUPTED
    except BrokenPipeError:  # the reader left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("VERIFY_TRACEBACK"):
            raise
        _complain(f"internal error: {type(error).__name__}: {error}\nSet VERIFY_TRACEBACK=1 to see where.")
        return 1


def main() -> int:
    """`execute`, with the settings that belong to a whole process."""
    os.environ.update(ONE_THREAD)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return execute(sys.argv[1:])
