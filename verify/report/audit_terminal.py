"""What `audit`, `replay` and `compare` print. Lines are built as `Text`, so no name is ever read as markup."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from verify.names import counted, printable, shortened
from verify.report import audit_digest as digest
from verify.report import compare, faults, safe_ranges
from verify.results import Result, Run

STYLES = {"accurate": "green", "wrong": "red", "error": "reverse red", "convention": "magenta", "skipped": "dim"}
STYLES |= {"critical": "bold reverse red", "serious": "bold red", "minor": "yellow", "clean": "green"}
MAX_RANGES = 24
MAX_ROWS = 35
MAX_FAULTS = 8
MAX_IN_FULL = 3
MAX_CELLS = 15


def _plain(text: str, style: str = "") -> Text:
    return Text(shortened(printable(text).replace("\n", " "), 600), style)


def _verdict(verdict: str, width: int = 0) -> Text:
    return _plain(verdict.ljust(width), STYLES.get(verdict, "yellow"))


def _counts(counts: Mapping[str, int]) -> Text:
    return Text(", ").join(Text.assemble(f"{count:,} ", _verdict(verdict)) for verdict, count in counts.items())


def _listed(title: str, cells: Sequence[Result], style: str) -> Iterator[Text]:
    if cells:
        yield _plain(f"{title}:", style)
    yield from (_plain(f"  {cell.id}  {cell.reason}") for cell in cells[:MAX_CELLS])
    if len(cells) > MAX_CELLS:
        yield Text(f"  and {len(cells) - MAX_CELLS} more", "dim")


def _evidence(cell: Result, remedy: Mapping[str, Any]) -> Iterator[Text]:
    yield from (_plain(f"   {label:5} {shortened(text, 300)}") for label, text in digest.evidence(cell.fields))
    yield from (_plain(f"   {line}") for line in digest.cause_lines(remedy))


def _faults(run: Run, cells: Iterable[Result]) -> Iterator[Text]:
    """The worst in full, the next in a line each. Minor ones make way for any that are worse."""
    found, names = [fault for fault in faults.gather(run, cells) if not fault.is_design], faults.own_names(run)
    shown = ([fault for fault in found if fault.severity != "minor"] or found)[:MAX_FAULTS]
    for number, fault in enumerate(shown, 1):
        heading = _plain(f": {fault.harm}, in {faults.operations(fault, names)}", "bold")
        yield Text.assemble(f"{number}. ", _verdict(fault.severity), heading)
        if number <= MAX_IN_FULL:
            yield from _evidence(fault.worst, fault.remedy)
            more = f" and {counted(len(fault.cells) - 1, 'more cell')}" if fault.cells[1:] else ""
            yield _plain(f"   seen in {fault.worst.id}{more}", "dim")
        elif blame := fault.first("blame"):
            yield _plain(f"   {digest.place(blame)}, in {blame['function']}")
    if rest := Counter(fault.severity for fault in found[len(shown) :]):
        yield Text.assemble("More faults in the report: ", _counts(rest))


def _ranges(run: Run) -> Iterator[Text]:
    """A line for each operation and dtype, or where those are many, for each manifold and dtype."""
    rows, safe = digest.rows(run), safe_ranges.safe_ranges(run)
    if len(rows) > MAX_RANGES and safe and not digest.functions(run):
        yield Text("Values are accurate, in every operation:", "bold")
        width = max(len(each.name) for each in safe)
        yield from (_plain(f"  {each.name:{width}} {each.dtype:9}{each.words}") for each in safe)
        return
    yield Text("Where the values are accurate:", "bold")
    shown = rows if len(rows) <= MAX_RANGES else [row for row in rows if row.verdict != "accurate" or row.no_gradient]
    width = max(len(row.op) for row in rows)
    for row in shown:
        trouble = ", ".join(name for name, _ in row.trouble)
        place, note = _plain(f"  {row.op:{width}} {row.dtype:9}"), (trouble and f" [{row.verdict}: {trouble}]", "dim")
        yield Text.assemble(place, _verdict(row.verdict, 11), _plain(row.summary), note)
    if len(shown) < len(rows):
        yield Text(f"  {len(rows) - len(shown)} pairs of operation and dtype are accurate throughout", "green")
    if formulas := safe_ranges.formulas(safe):
        yield Text(f"  At curvature −1, {' and '.join(formulas)}.", "dim")


def _scope(run: Run) -> Iterator[Text]:
    """What was assumed, and what was not checked."""
    for op, entry in digest.functions(run).items():
        if entry["inferred"]:
            yield _plain(f"From the examples of {op}, the domain was taken to be {digest.inferred(entry)}.", "yellow")
    for ops, aspects, why in digest.left_out(run):
        yield _plain(f"Not checked in {shortened(', '.join(ops), 100)}: {aspects}. {why}", "yellow")


def _audit(run: Run) -> Iterator[Text]:
    settings = ", ".join(f"{name} {value}" for name, value in run.fields["device"].items())
    yield _plain(f"{digest.subject(run)} ({settings})", "bold")
    yield from (_plain(f"  {name} from {path}", "dim") for name, path in digest.audited_paths(run).items())
    for words, ops in digest.conventions(run).items():
        yield _plain(f"Another convention, in {', '.join(ops)}: {words}.", "magenta")
    for reason, cells in digest.losses(run).items():
        yield _plain(f"{counted(len(cells), 'cell')} lost, first {cells[0].id}. {reason}", "red")
    yield from _faults(run, (cell for cell in run if cell.fields.get("baseline") != "known"))
    yield from _ranges(run)
    yield from _scope(run)
    if run.fields["baseline"] is not None:
        cells_by = digest.against_baseline(run)
        yield from _listed("Mended since the baseline", cells_by["mended"], "bold green")
        yield from _listed("New faults", cells_by["new"], "bold red")
        yield Text("Against the baseline: " + ", ".join(f"{len(cells)} {status}" for status, cells in cells_by.items()))
    yield Text.assemble(f"{counted(len(run), 'cell')}: ", _counts(digest.tally(run)))
    if all(result.verdict == "skipped" for result in run):
        yield Text("Nothing was judged, which is no pass.", "bold red")


def _replay(run: Run) -> Iterator[Text]:
    cell = run[0]
    yield Text.assemble(_verdict(cell.verdict), _plain(f": {cell.id}, which was {cell['before']}. {cell.reason}"))
    yield from _evidence(cell, cell.fields)


def _history(change: Mapping[str, Any], labels: Sequence[str]) -> Iterator[Text]:
    yield _plain(f"From {labels[change['before']]} to {labels[change['after']]}:", "bold")
    for key, style in (("mended", "green"), ("broke", "red")):
        yield Text(f"  {key}: {counted(sum(len(cause['cells']) for cause in change[key]), 'cell')}", style)
        yield from (_plain(f"    {cause['id']}  {cause['harm']}") for cause in change[key][:MAX_FAULTS])


def _compare(run: Run) -> Iterator[Text]:
    labels, shared = run.fields["labels"], compare.shared_rows(run)
    names = [_plain(f"  {label:{max(map(len, labels))}}  ") for label in labels]
    for row in shared if len(shared) <= MAX_ROWS else [row for row in shared if row.verdict == "different"]:
        yield _plain(f"{row.id}: {row.verdict}", "bold")
        for name, column in zip(names, row["runs"], strict=True):
            if column:
                harms = "; ".join(each["harm"] for each in compare.exhibits(column))
                yield Text.assemble(name, _verdict(compare.standing(column), 10), _plain(harms or column["range"]))
    if any(totals["operations"] and totals["shared"]["rows"] for totals in run.fields.get("totals", ())):
        yield Text("Rows by their worst cell, among the cells that every run judged:", "bold")
        for name, totals in zip(names, run.fields["totals"], strict=True):
            rows = {key: count for key in compare.STANDINGS if (count := totals["shared"]["rows"].get(key))}
            yield Text.assemble(name, _counts(rows), f"; NaN or infinity in {counted(totals['not_finite'], 'cell')}")
    for change in run.fields.get("history", ()):
        yield from _history(change, labels)
    yield Text(compare.headline(run))


def summarise(run: Run) -> None:
    console = Console(soft_wrap=True)
    for line in {"audit": _audit, "replay": _replay, "compare": _compare}[run.command[0]](run):
        console.print(line)
    if run.folder is not None:
        console.print(_plain(f"Report: {run.folder / 'index.html'}"))
