"""A baseline: the faults already known, so that CI fails on new ones only."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from verify.audit.trial import WRONG_RATIO
from verify.errors import InputError

FORMAT = 1
FAILING = ("wrong", "convention", "error")
# On another processor these may cross the line. They are excused while they stay near it.
BORDERLINE = ("marginal", "clamped")
BORDERLINE_RATIO = 10 * WRONG_RATIO
MENDED = ("accurate", "ill-conditioned")
# A known fault is new again once its error and its ratio have both grown this much. Either alone moves with the
# sample that happens to be worst.
WORSE = 100

Record = Mapping[str, Any]
# A fault's relative error and its ratio.
Size = tuple[float, float]


def _group(id: str) -> str:
    """A cell's operation, dtype and aspect."""
    return id.rpartition("/")[0]


def _size(cell: Record) -> Size:
    """Infinite for NaN, an exception or a fault of form, which have no size."""
    error, ratio = (cell.get(key) for key in ("error", "ratio"))
    return (error, ratio) if isinstance(error, int | float) and isinstance(ratio, int | float) else (math.inf, math.inf)


@dataclass(frozen=True)
class Baseline:
    """By id, the verdict of each cell that did not pass and the size of its fault; and the groups that were judged."""

    verdicts: Mapping[str, str]
    sizes: Mapping[str, Size] = field(default_factory=dict)
    judged: frozenset[str] = frozenset()

    def has_grown(self, cell: Record) -> bool:
        """A result with no right digit is noise, which may as well be NaN on another processor."""
        before, now = self.sizes.get(cell["id"]), _size(cell)
        if before is None or (before[0] >= 1 and now[0] == math.inf):
            return False
        return now[0] > WORSE * before[0] and now[1] > WORSE * before[1]

    def status(self, cell: Record) -> str | None:
        """A failing cell is "new" or "known". One that failed and now passes is "mended"."""
        before = self.verdicts.get(cell["id"])
        if cell["verdict"] not in FAILING:
            return "mended" if before in FAILING and cell["verdict"] in MENDED else None
        if before in FAILING:
            return "new" if self.has_grown(cell) else "known"
        return "known" if before in BORDERLINE and _size(cell)[1] < BORDERLINE_RATIO else "new"


def marked(cell: Record, baseline: Baseline | None = None) -> dict[str, Any]:
    """The cell with its standing against the baseline, if it has one, and with `fails` if it fails the run."""
    status = baseline.status(cell) if baseline else None
    marks: dict[str, Any] = {"baseline": status, "fails": cell["verdict"] in FAILING and status != "known"}
    if baseline and status == "new" and baseline.has_grown(cell):
        marks["reason"] = f"{cell.get('reason', '')} In the baseline the error was {baseline.sizes[cell['id']][0]:.2g}."
    return {**cell, **{key: mark for key, mark in marks.items() if mark}}


def _judged(cells: Iterable[Record]) -> set[str]:
    return {_group(cell["id"]) for cell in cells if cell["verdict"] != "skipped"}


def all_marked(cells: Sequence[Record], baseline: Baseline | None) -> list[dict[str, Any]]:
    """As `marked`, for whole operations. An aspect that the baseline judged, and that is now all skipped, fails."""
    records = [marked(cell, baseline) for cell in cells]
    dropped = set(baseline.judged) - _judged(cells) if baseline else set()
    # What a convention or a lost worker keeps from being judged has its failing cell already.
    failing = {_group(_group(record["id"])) for record in records if "fails" in record}
    for record in records:
        operation = _group(_group(record["id"]))
        if _group(record["id"]) in dropped and operation not in failing:
            failing.add(operation)
            reason = f"The baseline judged this, and now it is skipped. {record['reason']}"
            record |= {"baseline": "new", "fails": True, "reason": reason}
    return records


def as_data(cells: Sequence[Record], versions: Mapping[str, str], seed: int) -> dict[str, Any]:
    """For each verdict and each operation, dtype and aspect: the regions, separated by spaces."""
    regions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    sizes: dict[str, dict[str, Size]] = defaultdict(dict)
    aspects: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        group, _, region = cell["id"].rpartition("/")
        if cell["verdict"] in FAILING + BORDERLINE:
            regions[cell["verdict"]][group].append(region)
        if cell["verdict"] in FAILING and max(_size(cell)) < math.inf:
            error, ratio = (float(f"{number:.1e}") for number in _size(cell))
            sizes[group][region] = error, ratio
        if cell["verdict"] != "skipped":
            aspects[_group(group)][group.rpartition("/")[2]] = None
    known = {
        verdict: {group: " ".join(names) for group, names in regions[verdict].items()} for verdict in sorted(regions)
    }
    judged = {operation: " ".join(names) for operation, names in aspects.items()}
    head = {"format": FORMAT, "seed": seed, "versions": dict(versions)}
    return head | {"cells": known, "sizes": dict(sizes), "judged": judged}


def as_text(data: Mapping[str, Any]) -> str:
    """JSON with the sizes of one operation, dtype and aspect on one line."""
    lines = ",\n".join(f"  {json.dumps(group)}: {json.dumps(sizes)}" for group, sizes in data["sizes"].items())
    rest = json.dumps({key: value for key, value in data.items() if key != "sizes"}, indent=1)
    return f'{rest[:-2]},\n "sizes": {{\n{lines}\n }}\n}}\n'


def from_data(data: Any) -> Baseline:
    """From the content of a baseline file, or of an audit's results.json."""
    if not isinstance(data, dict) or not data.keys() & {"cells", "results"}:
        raise InputError("it is neither the baseline.json nor the results.json of an audit")
    if data.get("format") != FORMAT:
        raise InputError(f"it is not in format {FORMAT}, the only one that this release reads")
    if "cells" not in data:
        return _listed(data["results"])
    verdicts = _grouped(data["cells"])
    judged = _aspects(data.get("judged", {})) | set(map(_group, verdicts))
    return Baseline(verdicts, _sizes(data.get("sizes", {})), frozenset(judged))


def _aspects(judged: Any) -> set[str]:
    if not isinstance(judged, dict) or not all(key.count("/") == 1 and isinstance(judged[key], str) for key in judged):
        raise InputError('an entry of "judged" must look like "poincare.dist/float32": "value gradient"')
    return {f"{operation}/{aspect}" for operation, aspects in judged.items() for aspect in aspects.split()}


def _sizes(groups: Any) -> dict[str, Size]:
    try:
        return {
            f"{group}/{region}": (float(error), float(ratio))
            for group, regions in groups.items()
            for region, (error, ratio) in regions.items()
        }
    except (AttributeError, TypeError, ValueError, OverflowError):
        example = '"poincare.dist/float32/value": {"tiny": [0.01, 8e4]}'
        raise InputError(f'an entry of "sizes" must look like {example}') from None


def _grouped(cells: Any) -> dict[str, str]:
    if not isinstance(cells, dict) or not cells.keys() <= set(FAILING + BORDERLINE):
        raise InputError(f'"cells" must be an object with keys among {", ".join(FAILING + BORDERLINE)}')
    verdicts: dict[str, str] = {}
    for verdict, groups in cells.items():
        if not isinstance(groups, dict):
            raise InputError(f'"{verdict}" must be an object')
        for group, regions in groups.items():
            if not isinstance(regions, str) or group.count("/") != 2 or max(len(group), len(regions)) > 1000:
                raise InputError(f'an entry of "{verdict}" must look like "poincare.dist/float32/value": "tiny nearby"')
            verdicts |= {f"{group}/{region}": verdict for region in regions.replace(",", " ").split()}
    return verdicts


def _listed(results: Any) -> Baseline:
    def is_cell(entry: Any) -> bool:
        return isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("id", "verdict", "aspect"))

    if not isinstance(results, list) or not all(map(is_cell, results)):
        raise InputError("its results are not those of an audit")
    sizes = {cell["id"]: _size(cell) for cell in results if cell["verdict"] in FAILING}
    return Baseline({cell["id"]: cell["verdict"] for cell in results}, sizes, frozenset(_judged(results)))
