"""A claim about every map of a family."""

from collections.abc import Mapping, Sequence
from typing import Any

from verify.kernel.core import Statement
from verify.kernel.expressions import substitute, variable
from verify.kernel.rules.parameters import FOR_EVERY
from verify.printing import PARAMETER
from verify.statements.phrases import box, is_formula
from verify.statements.table import Certificate, entries, words


def _named(graph: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The map as a function of its own inputs. In a formula, each parameter gets its name."""
    inputs = graph["inputs"] - len(names)
    if not is_formula(graph):
        return {**graph, "inputs": inputs}
    spelled = {variable(inputs + k): PARAMETER + name for k, name in enumerate(names)}
    (layer,) = graph["layers"]
    return {
        "inputs": inputs,
        "layers": [{**layer, "expressions": [substitute(x, spelled) for x in layer["expressions"]]}],
    }


def _values(certificate: Certificate) -> dict[str, object]:
    """The ranges for which the claim holds, or the values at which it fails."""
    ranges = {item["name"]: box([item["range"]]) for item in certificate["statement"]["parameters"]}
    if certificate["verdict"] == "proved":
        return {"holds_for": ranges}
    return {"fails_at": dict(zip(ranges, certificate["evidence"]["values"], strict=True))}


@words(FOR_EVERY, _values)
def for_every(s: Statement) -> str:
    names, inner = [item["name"] for item in s["parameters"]], dict(s["statement"])
    inner |= {field: _named(inner[field], names) for field in ("map", "inverse") if field in inner}
    ranges = " and ".join(f"{item['name']} in {box([item['range']])}" for item in s["parameters"])
    said = entries()[inner["claim"]].words(inner)
    said = said.replace("The map", "the map", 1) if not is_formula(inner["map"]) else said
    return f"For «every|some» {ranges}, {said}"
