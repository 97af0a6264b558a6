"""The table of wordings, with one entry for each kind of claim."""

import importlib
import json
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from verify.kernel.claims import CONTINUOUS
from verify.kernel.core import MALFORMED, Claim, Statement
from verify.kernel.rejection import Rejected
from verify.names import shortened

Certificate: TypeAlias = Mapping[str, Any]
Figures: TypeAlias = Callable[[Certificate], Mapping[str, Any]]
Words: TypeAlias = Callable[[Statement], str]

# In a wording, «is|is not» holds the words of the statement and then those of its denial.
CHOICE = re.compile(r"«([^«»|]*)\|([^«»|]*)»")
# These refutations find a pole or a jump, and show nothing else about the property.
DISCONTINUITIES = ("no-continuous-injection", "no-continuous-retraction", "no-continuous-covering")


@dataclass(frozen=True)
class Entry:
    words: Words
    figures: Figures


_ENTRIES: dict[str, Entry] = {}


def words(claim: Claim, figures: Figures = lambda certificate: {}) -> Callable[[Words], Words]:
    """Make the entry of a claim. The decorated function words a statement, whether a search holds it or a file.

    `figures` gives the fields of a result, such as "bound", that an accepted certificate establishes.
    """

    def register(function: Words) -> Words:
        if claim.name in _ENTRIES:
            raise RuntimeError(f"the claim {claim.name} has two wordings")
        _ENTRIES[claim.name] = Entry(function, figures)
        return function

    return register


@cache
def entries() -> Mapping[str, Entry]:
    package = importlib.import_module("verify.statements")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return _ENTRIES


def _wording(statement: Statement) -> str:
    try:
        return entries()[statement["claim"]].words(statement)
    except (Rejected, *MALFORMED):  # such as a number too long to print: the statement then speaks for itself
        text = json.dumps(statement, sort_keys=True, separators=(",", ":"), default=str)
        return f"The statement {shortened(text, 600)} «holds|is false»."


def sentence(statement: Statement, *notes: str) -> str:
    """The statement in words. `notes` follow it: what the statement stands for, and what was idealised to make it."""
    return " ".join(filter(None, [CHOICE.sub(r"\1", _wording(statement)), *notes]))


def conclusion(certificate: Certificate) -> str:
    """What is true, if the certificate is accepted: its statement, or the denial of it."""
    wording = _wording(certificate["statement"])
    if certificate["verdict"] == "proved":
        return CHOICE.sub(r"\1", wording)
    if certificate["rule"] in DISCONTINUITIES:
        wording = _wording({**certificate["statement"], "claim": CONTINUOUS.name})
    if CHOICE.search(wording):
        return CHOICE.sub(r"\2", wording)
    return f"This is false: {wording}"
