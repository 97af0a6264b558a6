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
TRUTHS = {
    "replay": "the exact value of its own operations",
    "reference": "its reference",
    "same_as": "the exact value of the function that it should equal",
    None: "its laws only: no true value is known",
}


def tally(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(result.verdict for result in results)
    return {verdict: counts[verdict] for verdict in MEANINGS if counts[verdict]}


def judged_aspects(run: Run) -> list[str]:
    judged = {cell.fields["aspect"] for cell in run if cell.verdict != "skipped"}
    return [name for aspect, name in ASPECTS.items() if aspect in judged]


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


def functions(run: Run) -> dict[str, Mapping[str, Any]]:
    """For each audited function, its first entry of `ranges`."""
    found: dict[str, Mapping[str, Any]] = {}
    for entry in run.fields["ranges"]:
        if "domains" in entry:
            found.setdefault(entry["op"], entry)
    return found


def inferred(entry: Mapping[str, Any]) -> str:
    """The domains that a function's examples led to, such as "x in spd(3)"."""
    return ", ".join(f"{name} in {entry['domains'][name]}" for name in entry["inferred"])


def left_out(run: Run) -> list[tuple[list[str], str, str]]:
    """The checks that could not be made, as functions, aspects and the reason. Each reason comes once."""
    aspects: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for entry in run.fields["ranges"]:
        for aspect, why in entry.get("left_out", {}).items():
            aspects[entry["op"], why][ASPECTS.get(aspect, aspect)] = None
    ops = defaultdict(list)
    for (op, why), names in aspects.items():
        ops[", ".join(names), why].append(op)
    return [(names, *key) for key, names in ops.items()]


def guards(run: Run) -> list[dict[str, Any]]:
    """Each guard once, with the `ops` that it acts in. One that is blamed for a fault is no design."""
    blames = (cell.fields["blame"] for cell in run if "blame" in cell.fields and cell.verdict != "clamped")
    blamed = {(place(blame), blame["mechanism"]) for blame in blames}
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for entry in run.fields["ranges"]:
        for guard in entry.get("guards", ()):
            if (key := (place(guard), guard["kind"])) not in blamed:
                found.setdefault(key, guard | {"ops": {}})["ops"][entry["op"]] = None
    return list(found.values())


def assignments(inputs: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {exact(data)}" for name, data in inputs.items())


def evidence(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The input that shows a fault, what came back and what should have, each with its label."""
    inputs, batch = fields.get("inputs"), [row for row in fields.get("batch", ()) if isinstance(row, Mapping)]
    lines = [("at", assignments(inputs))] if isinstance(inputs, Mapping) else []
    others = [assignments(row) for index, row in enumerate(batch) if index != fields["row"]]
    got, right = ([exact(fields[key])] if key in fields else [] for key in ("got", "right"))
    if fields.get("symptom") == "jump":  # neither side is the right one
        return lines + list(zip(("got", "next to it, at", "got"), got + others + right, strict=False))
    lines += [("with the row", row) for row in others] + [("got", text) for text in got]
    return lines + [("right", text) for text in right if fields.get("aspect") != "output"]


def cause_lines(fields: Mapping[str, Any]) -> Iterator[str]:
    """A finding's line at fault and its tested repair, as plain text."""
    if blame := fields.get("blame"):
        yield f"{place(blame)}, in {blame['function']}: {blame['code']}"
        yield f"{blame['mechanism']}: {blame['why']}"
    if repair := fields.get("repair"):
        yield f"repair at {place(repair)}: replace {' '.join(repair['old'].split())} with {repair['new']}"
        yield f"tested: {repair_effect(repair)}"
        yield from (f"It needs:\n{repair['helper']}".splitlines() if "helper" in repair else ())


def repair_effect(repair: Mapping[str, Any]) -> str:
    if repair["error_after"] is None:
        return "NaN becomes a finite gradient"
    before, after = repair["error_before"], f"{repair['error_after']:.2g}"
    if before is not None and math.isfinite(before):
        effect = f"the relative error falls from {before:.2g} to {after}"
    else:
        effect = f"NaN or infinity becomes a relative error of {after}"
    is_partial = repair.get("mends", 0) < repair.get("of", 0)
    return effect + (f"; it mends {repair['mends']} of {repair['of']} regions" if is_partial else "")


def place(entry: Mapping[str, Any]) -> str:
    return f"{entry['file']}:{entry['line']}" if entry["line"] else str(entry["file"])


def exact(value: Any) -> str:
    """Numbers with all their digits, as Python would read them back."""
    return f"[{', '.join(map(exact, value))}]" if isinstance(value, list) else str(value)
