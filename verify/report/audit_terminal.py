"""What `audit`, `replay` and `compare` print. Lines are built as `Text`, so no name is ever read as markup."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from verify.names import counted, printable, shortened
from verify.report import audit_digest as digest
from verify.report.compare import notable
from verify.results import Result, Run

STYLES = {"accurate": "green", "wrong": "red", "error": "reverse red", "convention": "magenta", "skipped": "dim"}
MAX_ROWS = 70
MAX_CAUSES = 5
MAX_CELLS = 15


def _plain(text: str, style: str = "") -> Text:
    return Text(shortened(printable(text).replace("\n", " "), 600), style)


def _verdict(verdict: str, width: int = 0) -> Text:
    return _plain(verdict.ljust(width), STYLES.get(verdict, "yellow"))


def _counts(counts: dict[str, int]) -> Text:
    return Text(", ").join(Text.assemble(f"{count:,} ", _verdict(verdict)) for verdict, count in counts.items())


def _listed(title: str, cells: Sequence[Result], style: str) -> Iterator[Text]:
    if cells:
        yield _plain(f"{title}:", style)
    yield from (_plain(f"  {cell.id}  {cell.reason}") for cell in cells[:MAX_CELLS])
    if len(cells) > MAX_CELLS:
        yield Text(f"  and {len(cells) - MAX_CELLS} more", "dim")


def _evidence(finding: Result) -> Iterator[Text]:
    inputs = finding.fields.get("inputs")
    if isinstance(inputs, dict):
        yield _plain("    at " + ", ".join(f"{name} = {digest.exact(data)}" for name, data in inputs.items()))
    for key in ("got", "right"):
        if key in finding.fields:
            yield _plain(f"    {key:6}{digest.exact(finding[key])}")
    yield from (_plain(f"    {line}") for line in digest.cause_lines(finding.fields))


def _ranges(run: Run) -> Iterator[Text]:
    rows = digest.rows(run)
    shown = rows if len(rows) <= MAX_ROWS else [row for row in rows if row.verdict != "accurate" or row.no_gradient]
    width = max(len(row.op) for row in rows)
    for row in shown:
        trouble = ", ".join(name for name, _ in row.trouble)
        place = _plain(f"  {row.op:{width}} {row.dtype:9}")
        yield Text.assemble(place, _verdict(row.verdict, 11), _plain(row.summary), (trouble and f" [{trouble}]", "dim"))
    if len(shown) < len(rows):
        yield Text(f"  {len(rows) - len(shown)} pairs of operation and dtype are accurate throughout", "green")


def _audit(run: Run) -> Iterator[Text]:
    settings = ", ".join(f"{name} {value}" for name, value in run.fields["device"].items())
    yield _plain(f"{digest.subject(run)} ({settings})", "bold")
    yield from (_plain(f"  {name} from {path}", "dim") for name, path in digest.audited_paths(run).items())
    yield from _ranges(run)
    for words, ops in digest.conventions(run).items():
        yield _plain(f"Another convention, in {', '.join(ops)}: {words}.", "magenta")
    for reason, cells in digest.losses(run).items():
        yield _plain(f"{counted(len(cells), 'cell')} lost, first {cells[0].id}. {reason}", "red")
    if run.fields["baseline"] is None:
        for cause, (finding, *others) in list(digest.causes(run).items())[:MAX_CAUSES]:
            yield _plain(cause + (f" ({len(others) + 1} findings)" if others else ""), "bold")
            yield _plain(f"  {finding.id}  {finding.reason}")
            yield from _evidence(finding)
    else:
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
    yield from _evidence(cell)


def _compare(run: Run) -> Iterator[Text]:
    labels = run.fields["labels"]
    shared = [row for row in run if row.verdict != "alone"]
    for row in shared if len(shared) <= MAX_ROWS // 2 else [row for row in shared if row.verdict == "different"]:
        yield _plain(f"{row.id}: {row.verdict}", "bold")
        for label, column in zip(labels, row["runs"], strict=True):
            if column:
                name = _plain(f"  {label:{max(map(len, labels))}}  ")
                yield Text.assemble(name, _counts(notable(column["counts"])), "  ", _plain(column["range"], "dim"))
    different = sum(row.verdict == "different" for row in shared)
    yield Text(
        f"{counted(len(shared), 'row')} in common, {different} different; {len(run) - len(shared)} in one run only."
    )


def summarise(run: Run) -> None:
    console = Console(soft_wrap=True)
    for line in {"audit": _audit, "replay": _replay, "compare": _compare}[run.command[0]](run):
        console.print(line)
    if run.folder is not None:
        console.print(_plain(f"Report: {run.folder / 'index.html'}"))
