"""The parts that sentences share. Each takes a field of a statement, before or after it is encoded."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any

from flint import fmpq

from verify.kernel.expressions import Expression, subexpressions
from verify.kernel.numbers import rational
from verify.names import counted, shortened
from verify.printing import show, show_domain, show_number

MAX_FORMULA = 200
MAX_BOX = 120
MAX_NAMED_LAYERS = 6
MAX_COORDINATES = 6


def fraction(value: Any) -> Fraction:
    value = rational(value) if isinstance(value, str) else value
    return Fraction(int(value.p), int(value.q)) if isinstance(value, fmpq) else Fraction(value)


def short(value: object) -> str:
    """The number itself if it is short, or else its first digits."""
    exact = fraction(value)
    text = show_number(exact) if exact.denominator < 10**30 else ""
    return text if 0 < len(text) <= 9 else f"{float(exact):.6g}" + "…" * (Fraction(f"{float(exact):.6g}") != exact)


def point(coordinates: Sequence[object]) -> str:
    listed = [*map(short, coordinates[:MAX_COORDINATES]), *["…"] * (len(coordinates) > MAX_COORDINATES)]
    return listed[0] if len(listed) == 1 else f"({', '.join(listed)})"


def shape(array: Any) -> Sequence[int]:
    lengths: Sequence[int] = array["shape"] if isinstance(array, Mapping) else array.shape
    return lengths


def formula(expressions: Sequence[Expression], inputs: int | None = None, variable: str = "x") -> str:
    """One expression, or a tuple of them. The variable of a function of one input is called `variable`."""
    if inputs is None:
        leaves = {part for expression in expressions for part in subexpressions(expression) if isinstance(part, str)}
        inputs = 1 + any(leaf.startswith("x") and leaf != "x1" for leaf in leaves)
    texts = [show(expression, variable if inputs == 1 else None) for expression in expressions[:MAX_FORMULA]]
    return shortened(texts[0] if len(texts) == 1 else f"({', '.join(texts)})", MAX_FORMULA)


def function(expression: Expression) -> str:
    """An activation: "tanh" for tanh(x), and otherwise its formula."""
    return formula([expression], 1).removesuffix("(x)") if list(expression[1:]) == ["x1"] else formula([expression], 1)


def euclidean(dimension: int) -> str:
    return "R" if dimension == 1 else f"R^{dimension}"


def box(sides: Sequence[str], dimension: int | None = None) -> str:
    """A single side serves all `dimension` coordinates."""
    dimension = dimension or len(sides)
    text = show_domain(list(map(str, sides))) + (f"^{dimension}" if len(sides) < dimension else "")
    return text if len(text) <= MAX_BOX else f"a box in {euclidean(dimension)}"


def is_formula(graph: Mapping[str, Any]) -> bool:
    return [layer["op"] for layer in graph["layers"]] == ["formula"]


def _layer(layer: Mapping[str, Any]) -> str:
    if layer["op"] == "activation":
        return shortened(function(layer["expression"]), 40)
    if layer["op"] in ("radial", "spectral"):
        return f"{layer['op']} {shortened(function(layer['expression']), 40)}"
    return str(layer.get("operator", layer["op"].replace("_", " ")))


def the_map(graph: Mapping[str, Any], article: str = "The") -> str:
    """A formula as it is written, a short graph by its layers, and a long one by their number."""
    if is_formula(graph):
        return formula(graph["layers"][0]["expressions"], graph["inputs"])
    # Layers that only supply or rearrange numbers say little of a model.
    telling = [layer for layer in graph["layers"] if layer["op"] not in ("constant", "select")] or graph["layers"]
    if len(telling) > MAX_NAMED_LAYERS:
        return f"{article} map of {counted(len(graph['layers']), 'layer')}"
    return f"{article} map ({', '.join(map(_layer, telling))})"


def widths(sizes: Sequence[int | str]) -> str:
    """Such as 2 → 8 → 1, without the middle of a long list."""
    if len(sizes) <= 12:
        return " → ".join(map(str, sizes))
    runs = [(size, len(list(repeats))) for size, repeats in groupby(sizes)]
    parts = [f"{size} ({count} times)" if count > 1 else str(size) for size, count in runs]
    return " → ".join(parts if len(parts) <= 12 else [*parts[:6], "…", *parts[-5:]])
