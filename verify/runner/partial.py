"""Partial runs, such as `all --only`, which must not replace a fuller report."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from verify.errors import InputError
from verify.names import slug
from verify.results import Run
from verify.runner import results_file

SELECTING = {"--only", "--ops"}
# With these, a command asks less of its subject than it does without them.
SHORTENING = {"--from", "--to", "--quick"}


def _subject(command: Sequence[str]) -> str:
    return Path(command[1]).name if len(command) > 1 and not command[1].startswith("--") else ""


def _is_fuller(earlier: Run, command: Sequence[str], parts: int | None) -> bool:
    if earlier.command[:1] != tuple(command[:1]) or earlier.command == tuple(command):
        return False
    added = set(command) - set(earlier.command)
    same_subject = _subject(earlier.command) == _subject(command)
    if parts is None:
        return same_subject and bool(added & SHORTENING)
    other_cases = "--cases" in earlier.command and bool(added)
    narrowed = bool(SELECTING & set(command)) or (same_subject and not other_cases)
    return narrowed and len({result.part for result in earlier}) > parts


def folder_for(out: Path, command: Sequence[str], parts: int | None, chosen: bool) -> Path:
    """`out`, unless it holds a fuller report. Then a default gives way to a folder beside it, and a choice is refused.

    `parts` is the number of cases, or of pairs of operation and dtype, that the command selects.
    """
    try:
        earlier = results_file.read_run(out / results_file.NAME)
    except (InputError, OSError):  # there is no report; `Folder` guards whatever else is there
        return out
    if not _is_fuller(earlier, command, parts):
        return out
    if chosen:
        raise InputError(f"{out} holds a fuller report, which this partial run would replace; choose another --out")
    words = [word for word in command if word not in earlier.command]
    digest = hashlib.sha256(ascii(tuple(command)).encode()).hexdigest()[:6]
    return out.with_name(f"{out.name}-{slug(' '.join(words))[:48].rstrip('-.')}-{digest}")
