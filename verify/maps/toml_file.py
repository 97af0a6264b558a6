"""Reading a user's TOML file."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path

from verify.errors import InputError
from verify.kernel.graph import MAX_LAYERS

MAX_MIB = 4
# The parser's memory is quadratic in the length of a dotted key.
LONG_KEY = re.compile(r"""(\.[ \t]*+([\w-]++|"([^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){64}""")
LAYER_KEY = re.compile(r"\bop[ \t]*=")
QUOTES_ADVICE = "put text with backslashes between single quotes"


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_MIB * 2**20:
            raise InputError(f"{path}: larger than the limit of {MAX_MIB} MiB")
        if not path.is_file():
            raise InputError(f"{path}: not an ordinary file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _advice(text: str, complaint: str) -> str:
    """The line that the parser complains of, with the usual cause."""
    place = re.search(r"at line (\d+), column \d+\)$", complaint)
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    if "\\" in line:
        return f": {line[:80]}; {QUOTES_ADVICE}"
    if re.search("[‘’“”]", line):
        return f": {line[:80]}; TOML needs straight quotes"
    if "\N{NO-BREAK SPACE}" in line:
        return f": {line[:80]}; replace its no-break space by an ordinary one"
    return f": {line[:80]}" if line else ""


def read_toml(path: Path) -> dict[str, object]:
    """The file's table, with each decimal literal as that exact `Decimal`. Every refusal names the file."""
    text = _text(path)
    if len(LAYER_KEY.findall(text)) > MAX_LAYERS:  # parsing so many would take seconds
        raise InputError(f"{path}: has more than the limit of {MAX_LAYERS:,} layers")
    try:
        if LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text, parse_float=Decimal)
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{path}: not valid TOML: {error}{_advice(text, str(error))}") from None
