"""`statements.md`: the name of a source, and each of its statements in words, for the report of `all`.

# The work                  a title and what to say of it
## 3.14: Corollary 3.14     a statement's folder, and optionally its name
What it says.
Repair: what is true.       optional
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from verify.errors import InputError
from verify.runner.files import MIB, read_bytes

NAME = "statements.md"
HEADING = re.compile(r"^(##?) +(.*)$", re.MULTILINE)


def _sections(text: str, source: str) -> Iterator[tuple[str, dict[str, str]]]:
    _, *parts = HEADING.split(text)
    for marks, heading, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        folder, _, name = heading.partition(":") if marks == "##" else ("", "", heading)
        statement, _, repair = body.partition("\nRepair:")
        words = {"name": name.strip(), "text": statement.strip(), "repair": repair.strip()}
        yield "/".join(filter(None, [source, folder.strip()])), {key: item for key, item in words.items() if item}


def read_wording(place: Path, ids: Iterable[str]) -> dict[str, dict[str, str]]:
    """`name`, `text` and `repair` for the sources of these cases, by folder, and for their statements."""
    wording: dict[str, dict[str, str]] = {}
    for source in dict.fromkeys(id.partition("/")[0] if "/" in id else "" for id in ids):
        if (path := place / source / NAME).is_file():
            try:
                wording |= _sections(read_bytes(path, MIB).decode("utf-8-sig").replace("\r\n", "\n"), source)
            except UnicodeDecodeError:
                raise InputError(f"{path} is not UTF-8 text") from None
    return wording
