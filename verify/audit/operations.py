"""Every declared operation, by name. Its regions, its judging, its row in the docs and `value` follow from that."""

import importlib
import pkgutil
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase

from verify.audit import manifolds
from verify.audit.declaration import Geometry, Operation
from verify.errors import InputError
from verify.names import shortened

__all__ = ["GEOMETRIES", "OPERATIONS", "Operation", "find_operation", "matching"]

_DECLARATIONS = [
    importlib.import_module(f"{manifolds.__name__}.{entry.name}") for entry in pkgutil.iter_modules(manifolds.__path__)
]
OPERATIONS: dict[str, Operation] = {each.name: each for module in _DECLARATIONS for each in module.OPERATIONS}
GEOMETRIES: dict[str, Geometry] = {name: each for module in _DECLARATIONS for name, each in module.GEOMETRIES.items()}


def _unknown(name: str) -> InputError:
    same_ending = [known for known in OPERATIONS if known.endswith(f".{name}")]
    close = same_ending or get_close_matches(name[:100], OPERATIONS, 3)
    prefixes = ", ".join(dict.fromkeys(known.partition(".")[0] + ".*" for known in OPERATIONS))
    hint = f"Did you mean {' or '.join(close)}?" if close else f"The operations are {prefixes}."
    return InputError(f"unknown operation {shortened(name, 100)!r}. {hint} `value --list` shows them all")


def find_operation(name: str) -> Operation:
    if name not in OPERATIONS:
        raise _unknown(name)
    return OPERATIONS[name]


def matching(patterns: Iterable[str]) -> list[str]:
    """The operations that match some glob, in the table's order. A glob that matches none is refused."""
    chosen: set[str] = set()
    for pattern in patterns:
        word = pattern.strip().lower()
        found = {name for name in OPERATIONS if fnmatchcase(name, word) or name.startswith(f"{word}.")}
        if not found:
            raise _unknown(pattern)
        chosen |= found
    return [name for name in OPERATIONS if name in chosen]
