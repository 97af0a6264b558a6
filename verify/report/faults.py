"""What to fix: an audit's faulty cells, gathered by the line at fault and ranked by the harm that they do."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from verify.report.audit_digest import ASPECTS
from verify.results import Result, Run

# From the worst. Each is also the name of a colour in the style sheet.
SEVERITIES = {
    "critical": "On ordinary inputs, a value or a gradient has under two correct digits, or the call misbehaves.",
    "serious": "Special inputs leave under three digits, as zero or the boundary may; or ordinary ones under six.",
    "minor": "A smaller error, or one in second derivatives only.",
}
CRITICAL_ERROR, SPECIAL_ERROR, ORDINARY_ERROR = 1e-2, 1e-3, 1e-6
ORDINARY = "on ordinary inputs"


def error_of(cell: Result) -> float:
    """Infinite for NaN, an exception or a fault of form, which have no size."""
    error = cell.fields.get("error")
    return float(error) if isinstance(error, int | float) else math.inf


def _is_ordinary(cell: Result) -> bool:
    return bool(cell.fields["region"] == "typical" or cell.fields.get("cause", "").endswith(ORDINARY))


def severity(cell: Result) -> str:
    error = error_of(cell)
    if cell.fields["aspect"] == "hessian":
        return "minor"
    if _is_ordinary(cell) and error >= CRITICAL_ERROR and cell.fields.get("symptom") != "dtype":
        return "critical"
    return "serious" if error >= (ORDINARY_ERROR if _is_ordinary(cell) else SPECIAL_ERROR) else "minor"


def size(cell: Result) -> str:
    """How far off it is, such as "88% off". Empty where the symptom says it all."""
    error = error_of(cell)
    if error == math.inf or cell.fields.get("symptom") in ("zero", "no gradient") or cell.fields["aspect"] == "output":
        return ""
    if "absolute error" in cell.reason:
        return f"absolute error {error:.2g}"
    return f"{error:.0%} off" if CRITICAL_ERROR <= error < 10 else f"relative error {float(f'{error:.2g}'):g}"


def harm(cell: Result) -> str:
    """Such as "Gradients are wrong on ordinary inputs (88% off)". A cell that follows a finding has no `cause`."""
    fields = cell.fields
    where = ORDINARY if _is_ordinary(cell) else f"in the region “{fields['region']}”"
    cause = fields.get("cause") or f"A fault in {ASPECTS.get(fields['aspect'], fields['aspect'])} {where}"
    return f"{cause} ({size(cell)})" if size(cell) else cause


def rank(cell: Result) -> tuple[int, float, float]:
    """The worst sorts first. Within a severity, findings come before their followers, since they have been shrunk."""
    return list(SEVERITIES).index(severity(cell)), -cell.fields.get("harm", -math.inf), -error_of(cell)


def worst_of(cells: Iterable[Result]) -> Result:
    return min(cells, key=rank)


def standing(cells: Iterable[Result]) -> str | None:
    """The severity of the worst fault among the cells, if there is one."""
    faulty = [cell for cell in cells if "finding" in cell.fields and cell.verdict != "clamped"]
    return severity(worst_of(faulty)) if faulty else None


@dataclass(frozen=True)
class Fault:
    """The cells that one line explains, or where no line is known, that have one cause. The worst is first."""

    cells: list[Result]

    @property
    def worst(self) -> Result:
        return self.cells[0]

    @property
    def severity(self) -> str:
        return severity(self.worst)

    @property
    def harm(self) -> str:
        return harm(self.worst)

    @property
    def is_design(self) -> bool:
        return self.worst.verdict == "clamped"

    def having(self, key: str) -> Result | None:
        """The worst cell with this field."""
        return next((cell for cell in self.cells if cell.fields.get(key)), None)

    def first(self, key: str) -> Any:
        cell = self.having(key)
        return cell and cell.fields[key]

    def each(self, key: str) -> list[str]:
        """The different values of a field, the worst cell's first."""
        return list(dict.fromkeys(cell.fields[key] for cell in self.cells if key in cell.fields))

    @property
    def remedy(self) -> dict[str, Any]:
        """The fields that `cause_lines` reads."""
        return {key: self.first(key) for key in ("blame", "repair")}


def _origin(finding: Result) -> tuple[object, ...]:
    """A framework's bare operators all have the same file, and no line."""
    blame = finding.fields.get("blame")
    place = (blame["file"], blame["line"] or blame["function"]) if blame else (finding.fields.get("cause"),)
    return finding.verdict == "clamped", *place


def gather(run: Run, cells: Iterable[Result] | None = None) -> list[Fault]:
    """The faults of the run, or of those of its cells, the worst first. Declared clamps are among them."""
    by_id, groups = {cell.id: cell for cell in run}, defaultdict(list)
    faulty = (cell for cell in (run if cells is None else cells) if "finding" in cell.fields)
    for cell in sorted(faulty, key=rank):
        groups[_origin(by_id.get(cell.fields["finding"], cell))].append(cell)
    return list(map(Fault, groups.values()))


def own_names(run: Run) -> dict[str, str]:
    """For listed operations, the function by which a call entered the library: `logmap0` for `poincare.log0`."""
    functions = {entry["op"] for entry in run.fields["ranges"] if "domains" in entry}
    names: dict[str, str] = {}
    for cell in run:
        for frame in cell.fields.get("blame", {}).get("chain", ()):
            # An adapter is a single file, and a library is a package.
            if "/" in frame["file"] and frame["function"].isidentifier() and cell.fields["op"] not in functions:
                names.setdefault(cell.fields["op"], frame["function"])
    return names


def operations(fault: Fault, names: dict[str, str], most: int = 3) -> str:
    """Such as "logmap0 (poincare.log0), dist (poincare.dist) and 2 more"."""
    ops = fault.each("op")
    shown = [f"{names[op]} ({op})" if op in names else op for op in ops[:most]]
    return ", ".join(shown) + (f" and {len(ops) - most} more" if len(ops) > most else "")
