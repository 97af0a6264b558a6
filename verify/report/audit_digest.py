"""An audit's thousands of cells, gathered into what the page and the terminal say."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from verify.results import Result, Run

MEANINGS = {
    "accurate": "At most 10 times the allowance, which is eps plus how far one ulp in the inputs moves the result.",
    "ill-conditioned": "Within the allowance, but the dtype itself leaves under two digits. Nobody could do better.",
    "marginal": "Between 10 and 100 times the allowance; or a gradient that is lost in the rounding of the value.",
    "clamped": "It would be wrong, but a clamp that the adapter declares explains the value.",
    "convention": "It agrees with the oracle under another curvature, scale or argument order.",
    "wrong": "100 times the allowance or more; or NaN, a wrong shape, a leak between rows, an overwritten argument.",
    "error": "The call raised, hung or crashed.",
    "skipped": "Unsupported.",
}
ASPECTS = {
    "value": "values",
    "gradient": "gradients",
    "hessian": "second derivatives",
    "batch": "batches",
    "shape": "shape or dtype",
    "mutation": "arguments overwritten",
    "jump": "jumps",
    "round-trip": "round trips",
    "log-det": "log-determinants",
    "output": "the output's domain",
}


def tally(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(result.verdict for result in results)
    return {verdict: counts[verdict] for verdict in MEANINGS if counts[verdict]}


def subject(run: Run) -> str:
    name = run.fields["target"]["name"]
    return f"{name} {run.fields['library_versions'].get(name, '')}".strip()


def audited_paths(run: Run) -> dict[str, str]:
    """Where each library was loaded from. NumPy and the framework are named only if nothing else is."""
    paths = run.fields.get("library_paths", {})
    return {name: path for name, path in paths.items() if name not in ("numpy", "torch", "jax")} or dict(paths)


@dataclass(frozen=True)
class Row:
    """One operation in one dtype."""

    op: str
    dtype: str
    range: str
    cells: list[Result]
    no_gradient: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        found = {cell.verdict for cell in self.cells}
        order = ("wrong", "convention", "error", "clamped", "marginal")
        return next(
            (verdict for verdict in order if verdict in found), "accurate" if found - {"skipped"} else "skipped"
        )

    @property
    def trouble(self) -> list[tuple[str, list[Result]]]:
        """For each aspect, the cells that have the row's verdict."""
        if self.verdict in ("accurate", "skipped", "convention"):
            return []
        worst = [cell for cell in self.cells if cell.verdict == self.verdict]
        found = {name: [cell for cell in worst if cell.fields["aspect"] == aspect] for aspect, name in ASPECTS.items()}
        return [(name, cells) for name, cells in found.items() if cells]

    @property
    def summary(self) -> str:
        words = self.range or ("under another convention" if self.verdict == "convention" else self.cells[0].reason)
        return words + (f"; no gradient reaches {' or '.join(self.no_gradient)}" if self.no_gradient else "")


def rows(run: Run) -> list[Row]:
    cells = defaultdict(list)
    for result in run:
        cells[result.fields["op"], result.fields["dtype"]].append(result)
    return [
        Row(row["op"], row["dtype"], row["range"], cells[row["op"], row["dtype"]], row.get("no_gradient", ()))
        for row in run.fields["ranges"]
    ]


def _grouped(results: Iterable[Result], key: str) -> dict[Any, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result[key]].append(result)
    return groups


def causes(run: Run) -> dict[str, list[Result]]:
    """Findings by cause. The most harmful come first, within a cause and between causes."""
    findings = [result for result in run if "cause" in result.fields]
    return _grouped(sorted(findings, key=lambda result: -result.fields["harm"]), "cause")


def conventions(run: Run) -> dict[str, list[str]]:
    """Each convention once, with the operations that follow it."""
    groups = _grouped((result for result in run if "convention" in result.fields), "convention")
    return {words: list(dict.fromkeys(result["op"] for result in group)) for words, group in groups.items()}


def losses(run: Run) -> dict[str, list[Result]]:
    """Errors that have no input to show, by reason."""
    return _grouped((result for result in run if result.verdict == "error" and "inputs" not in result.fields), "reason")


def against_baseline(run: Run) -> dict[str, list[Result]]:
    groups = _grouped((result for result in run if "baseline" in result.fields), "baseline")
    return {status: groups.get(status, []) for status in ("new", "mended", "known")}


def cause_lines(fields: Mapping[str, Any]) -> Iterator[str]:
    """A finding's line at fault and its tested repair, as plain text."""
    if blame := fields.get("blame"):
        yield f"{place(blame)}, in {blame['function']}: {blame['code']}"
        yield f"{blame['mechanism']}: {blame['why']}"
    if repair := fields.get("repair"):
        yield f"repair at {place(repair)}: replace {' '.join(repair['old'].split())} with {repair['new']}"
        before = repair["error_before"]
        was = f"a relative error of {before:.2g}" if before is not None and math.isfinite(before) else "NaN or infinity"
        yield f"tested: {was} becomes a relative error of {repair['error_after']:.2g}"
        yield from (f"It needs:\n{repair['helper']}".splitlines() if "helper" in repair else ())


def place(entry: Mapping[str, Any]) -> str:
    return f"{entry['file']}:{entry['line']}" if entry["line"] else str(entry["file"])


def exact(value: Any) -> str:
    """Numbers with all their digits, as Python would read them back."""
    return f"[{', '.join(map(exact, value))}]" if isinstance(value, list) else str(value)
