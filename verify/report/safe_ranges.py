"""One range for each manifold and dtype, within which every one of its operations kept its digits."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from verify.results import Run

Entry = Mapping[str, Any]
# Those whose names do not explain them.
QUANTITIES = {
    "radius": "a point's geodesic distance from the origin, at curvature ±1",
    "separation": "the distance between two points",
    "length": "that of a tangent vector, in the manifold's metric",
    "magnitude": "the norm of an input",
    "condition": "a matrix's condition number",
    "weight": "the largest weight, in absolute value",
    "cosine": "that of the angle between two tangents, in absolute value",
    "relative_result": "the result's norm over the largest input's: it is small where the result cancels",
}


def _rounded(number: float, is_upper: bool) -> str:
    """To three digits and inwards, so that no point outside the range is let in."""
    return f"{float(Context(3, ROUND_FLOOR if is_upper else ROUND_CEILING).create_decimal(number)):g}"


def _norm_in_ball(radius: float, is_upper: bool) -> str:
    gap = 2 * math.exp(-radius) / (1 + math.exp(-radius))  # 1 − tanh(radius / 2), without cancellation
    return f"1 − {_rounded(gap, not is_upper)}" if gap < 1e-2 else _rounded(math.tanh(radius / 2), is_upper)


def _time_on_hyperboloid(radius: float, is_upper: bool) -> str:
    rise = 2 * math.sinh(min(radius, 700) / 2) ** 2  # cosh(radius) − 1
    return f"1 + {_rounded(rise, is_upper)}" if rise < 1e-1 else _rounded(1 + rise, is_upper)


# For each model: the coordinate that a radius determines, its value at curvature −1, and the formula.
MODELS: dict[str, tuple[str, Callable[[float, bool], str], str]] = {
    "ball": ("‖x‖", _norm_in_ball, "‖x‖ = tanh(radius/2)"),
    "hyperboloid": ("x₀", _time_on_hyperboloid, "x₀ = cosh(radius)"),
}
MODELS["signed curvature"] = MODELS["ball"]


def _between(low: str, name: str, high: str) -> str:
    if low and high:
        return f"{low} ≤ {name} ≤ {high}"
    return f"{name} ≥ {low}" if low else f"{name} ≤ {high}"


@dataclass(frozen=True)
class Condition:
    """A limit of 0 or infinity is none. `set_by` are the operations that need the limits."""

    quantity: str
    low: float
    high: float
    set_by: list[str]
    model: str

    def _written(self, name: str, write: Callable[[float, bool], str]) -> str:
        low = write(self.low, False) if self.low else ""
        return _between(low, name, write(self.high, True) if self.high < math.inf else "")

    @property
    def words(self) -> str:
        return self._written(self.quantity.replace("_", " "), lambda limit, _: f"{limit:g}")

    @property
    def coordinates(self) -> str:
        return self._written(*MODELS[self.model][:2]) if self.quantity == "radius" and self.model else ""


@dataclass(frozen=True)
class SafeRange:
    """`digits` is None if no range serves. `lacking` are the operations that have none, which it leaves out."""

    name: str
    dtype: str
    digits: int | None
    conditions: list[Condition]
    lacking: list[str]

    @property
    def words(self) -> str:
        if self.digits is None:
            return "no range found"
        limits = [each.words + (f" ({each.coordinates})" if each.coordinates else "") for each in self.conditions]
        where = f"where {', '.join(limits)}" if limits else "on every input tried"
        but = f"; none found for {', '.join(self.lacking)}" if self.lacking else ""
        return f"{self.digits} digit{'s' * (self.digits != 1)} {where}{but}"


def _model(family: str, entries: Sequence[Entry]) -> str:
    """A listed family is named after its model, and a function's domains name theirs."""
    if "domains" not in entries[0]:
        return family if family in MODELS else ""
    named = {domain.partition("(")[0] for domain in entries[0]["domains"].values()} & MODELS.keys()
    return named.pop() if len(named) == 1 else ""


def _common(quantity: str, limits: Mapping[str, Sequence[float | None]], model: str) -> Condition:
    low = max(lower or 0 for lower, _ in limits.values())
    high = min(math.inf if upper is None else upper for _, upper in limits.values())
    set_by = [op for op, (lower, upper) in limits.items() if (low and lower == low) or upper == high]
    return Condition(quantity, low, high, set_by, model)


def _safe_range(family: str, dtype: str, entries: Sequence[Entry]) -> SafeRange:
    """The intersection of each operation's range for its fewest digits."""
    widest = {entry["op"]: entry["holds"][-1] for entry in entries if entry["holds"]}
    limits: dict[str, dict[str, Sequence[float | None]]] = {}
    for op, holds in widest.items():
        for quantity, pair in holds["where"].items():
            limits.setdefault(quantity, {})[op] = pair
    conditions = [_common(quantity, pairs, _model(family, entries)) for quantity, pairs in limits.items()]
    conditions.sort(key=lambda condition: condition.quantity != "radius")
    if not widest or any(condition.low > condition.high for condition in conditions):
        return SafeRange(family, dtype, None, [], [])
    digits = min(holds["digits"] for holds in widest.values())
    return SafeRange(family, dtype, digits, conditions, [entry["op"] for entry in entries if not entry["holds"]])


def _judged(run: Run) -> Iterator[tuple[str, str, list[Entry]]]:
    """For each family and dtype, the entries of `ranges` whose values were judged. The first release has no `holds`."""
    judged = {cell.part for cell in run if cell.fields["aspect"] == "value" and cell.verdict != "skipped"}
    entries = [each for each in run.fields["ranges"] if "holds" in each and f"{each['op']}/{each['dtype']}" in judged]
    for family in run.fields["families"]:
        for dtype in dict.fromkeys(entry["dtype"] for entry in entries):
            if own := [entry for entry in entries if entry["op"] in family["ops"] and entry["dtype"] == dtype]:
                yield family["name"], dtype, own


def safe_ranges(run: Run) -> list[SafeRange]:
    return [_safe_range(*group) for group in _judged(run)]


def formulas(ranges: Sequence[SafeRange]) -> list[str]:
    """Those by which the ranges' radii become coordinates."""
    models = (each.model for safe in ranges for each in safe.conditions if each.coordinates)
    return list(dict.fromkeys(MODELS[model][2] for model in models))


def quantities(ranges: Sequence[SafeRange]) -> dict[str, str]:
    """What those that the ranges use mean."""
    used = {each.quantity for safe in ranges for each in safe.conditions}
    return {name: meaning for name, meaning in QUANTITIES.items() if name in used}
