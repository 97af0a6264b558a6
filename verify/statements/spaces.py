"""Claims about a map on a space."""

from collections.abc import Mapping
from typing import Any

from verify.kernel.core import Statement
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import read_expression
from verify.kernel.spaces import claims
from verify.kernel.spaces.sets import SQUARE
from verify.statements import universality
from verify.statements.phrases import box, euclidean, fraction, short, the_map
from verify.statements.table import Certificate, words


def space(data: Any, size: int | None = None) -> str:
    """As users type it. A radius that is no short number is given by its first digits."""
    if isinstance(data, str):
        return f"the closed {data}"
    if not isinstance(data, Mapping):
        return box(data, size) + " in every output" * (len(data) == 1 and not size)
    numbers = [str(length) for length in data["shape"][: 1 if data["kind"] in SQUARE else 2]]
    radius = enclose(read_expression(data.get("radius", "1"), 0))
    shown = short(radius.low) if radius.is_point and radius.low.height_bits() <= 16 else None
    if shown != "1":
        numbers.append(f"{'radius ' * (data['kind'] != 'ball')}{shown or f'{float(fraction(radius.low)):.10g}…'}")
    return f"{data['kind']}({', '.join(numbers)})"


def _domain(s: Statement) -> str:
    return space(s["domain"], s["map"]["inputs"])


def _target(s: Statement) -> str:
    if s["space"] is None:
        return "its image"
    return space(s["space"], len(s["space"]) if isinstance(s["space"], list | tuple) else None)


def _on_domain(s: Statement, predicate: str) -> str:
    return f"{the_map(s['map'])}, on {_domain(s)}, {predicate}."


def _floor(certificate: Certificate) -> dict[str, object]:
    """How far every value stays from some point of the space."""
    evidence = certificate["evidence"]
    is_missed = certificate["rule"].startswith("faulty-") and evidence["fault"] == "misses"
    return {"floor": evidence["floor"]} if is_missed or certificate["rule"] == "missed-targets" else {}


@words(claims.INTO)
def into(s: Statement) -> str:
    return _on_domain(s, f"«is|is not» a continuous map into {_target(s)}")


@words(claims.MISSES)
def misses(s: Statement) -> str:
    return _on_domain(s, f"«stays|does not stay» {short(s['floor'])} away from some point of {_target(s)}")


@words(claims.INJECTIVE_ON)
def injective_on(s: Statement) -> str:
    return f"{the_map(s['map'])} «is|is not» a continuous injection on {_domain(s)}."


@words(claims.LOCALLY_INJECTIVE_ON)
def locally_injective_on(s: Statement) -> str:
    return _on_domain(s, "«is|is not» continuous and locally injective")


@words(claims.INVERSE_ON)
def inverse_on(s: Statement) -> str:
    return _on_domain(s, f"«is|is not» undone by {the_map(s['inverse'], 'the')}")


@words(claims.GIVEN_SECTION_ON)
def given_section_on(s: Statement) -> str:
    return _on_domain(s, f"«has|does not have» as a section {the_map(s['section'], 'the')}")


@words(claims.HOMEOMORPHISM_ONTO, _floor)
def homeomorphism_onto(s: Statement) -> str:
    return f"{the_map(s['map'])} «is|is not» a homeomorphism of {_domain(s)} onto {_target(s)}."


@words(claims.SECTION_ON, _floor)
def section_on(s: Statement) -> str:
    return _on_domain(s, f"«is|is not» a continuous map with a continuous right inverse on {_target(s)}")


@words(claims.COVERING_ON, _floor)
def covering_on(s: Statement) -> str:
    return _on_domain(s, f"«is|is not» a covering of {_target(s)}")


@words(claims.SHEETS)
def sheets(s: Statement) -> str:
    return _on_domain(s, f"«is|is not» a covering of {_target(s)} with {s['count']} sheets")


@words(claims.UNIVERSAL_BETWEEN, _floor)
def universal_between(s: Statement) -> str:
    if s["readout"] is None:
        target = euclidean(s["core"]["outputs"])
    else:
        target = "the readout's image" if s["space"] is None else _target(s)
    return universality.approximates(s, space(s["domain"], (s["features"] or s["core"])["inputs"]), target)
