"""Case files: one claim each, in TOML."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NoReturn

from verify.errors import InputError
from verify.maps.spec import Spec
from verify.maps.toml_file import QUOTES_ADVICE, read_toml
from verify.names import numerical_order
from verify.results import VERDICTS, Proposal
from verify.runner.kinds import KINDS, read_kind

FORMS = ("printed", "repaired", "instance", "violation", "claim")
MAX_COMPLAINTS = 10
# What TOML makes of \beta, \frac, \rho and \tanh between double quotes.
SWALLOWED_TEX = re.compile(r"[\b\f\r]|\$[^$\t]*+\t[a-z][^$]*+\$")


@dataclass(frozen=True)
class Case:
    """`about` holds the words and the expected verdict. `search` sees none of them, so it cannot lean on them."""

    id: str
    about: dict[str, str]
    search: Callable[[int], Proposal]


def bundled() -> Path:
    """The cases that ship with the package: inside it once installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_cases" if (package / "_cases").is_dir() else package.parent / "cases"


def _prose(spec: Spec, name: str, default: str = "") -> str:
    text = spec.text(name, default).strip()
    if SWALLOWED_TEX.search(text):
        raise spec.error(name, f"a backslash was read as an escape; {QUOTES_ADVICE}")
    return text


def _crash(message: str, seed: int) -> NoReturn:
    raise RuntimeError(message)


def read_case(path: Path, id: str) -> Case:
    spec = Spec(read_toml(path), str(path))
    about = {
        "title": _prose(spec, "title", id),
        "source": _prose(spec, "source"),
        "statement": _prose(spec, "statement"),
        "note": _prose(spec, "note"),
        "form": spec.choice("form", FORMS, "claim"),
        "expected": spec.choice("expected", [verdict for verdict in VERDICTS if verdict != "error"]),
    }
    check = spec.table("check")
    kind = check.choice("kind", sorted(KINDS))
    try:
        with spec.field("check"):
            search = read_kind(kind, check)
        spec.refuse_unread()
    except InputError:
        raise
    except Exception as error:  # our fault and not the file's, so the other cases still run
        search = partial(_crash, f"reading the case raised {type(error).__name__}: {error}")
    return Case(id, about | {"kind": kind}, search)


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file that is not hidden, in linked folders too. A link back to a folder `above` holds nothing new."""
    if folder.resolve() in above:
        return
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None
    for path in entries:
        if os.path.isdir(path):
            yield from _files_under(path, (*above, folder.resolve()))
        elif os.path.exists(path):
            yield path
        elif path.suffix.lower() in ("", ".toml"):
            raise InputError(f"{path} is a link that leads nowhere, so its cases cannot be read")


def find_cases(place: Path) -> dict[str, Path]:
    """The case files in a folder by id, in numerical order; or the one file named. Hidden files are left out."""
    if not os.path.isdir(place):
        if not os.path.exists(place):
            raise InputError(f"there is no folder of cases at {place}")
        return {place.stem: place}
    found: dict[str, Path] = {}
    for path in _files_under(place):
        if path.suffix.lower() == ".toml":
            id = path.relative_to(place).with_suffix("").as_posix()
            if found.setdefault(id, path) != path:
                raise InputError(f"{path} and {found[id]} would have the same id")
    if not found:
        raise InputError(f"there are no case files (*.toml) in {place}")
    return {id: found[id] for id in sorted(found, key=lambda id: (numerical_order(id), id))}


def _matches(id: str, pattern: str) -> bool:
    """A pattern picks an id, or a folder of ids. Letter case is ignored."""
    id, pattern = id.lower(), pattern.strip().lower().removesuffix(".toml").rstrip("/")
    return id == pattern or fnmatchcase(id, pattern) or fnmatchcase(id, pattern + "/*")


def read_cases(place: Path, only: Sequence[str] = ()) -> list[Case]:
    """The cases that match any of the patterns. All malformed files are named at once, before anything runs."""
    paths = find_cases(place)
    for pattern in only:
        if not any(_matches(id, pattern) for id in paths):
            example = next((id for id in paths if pattern.strip("*/") in id), next(iter(paths)))
            raise InputError(f"no case matches {pattern!r}; an id looks like {example!r}, and * stands for anything")
    cases, complaints = [], []
    for id, path in paths.items():
        if not only or any(_matches(id, pattern) for pattern in only):
            try:
                cases.append(read_case(path, id))
            except InputError as error:
                complaints.append(str(error))
    if complaints:
        more = [f"and {len(complaints) - MAX_COMPLAINTS} more"] if len(complaints) > MAX_COMPLAINTS else []
        raise InputError("\n".join(complaints[:MAX_COMPLAINTS] + more))
    return cases
