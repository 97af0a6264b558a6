"""The short summary in the terminal. Lines are built as `Text`, so no name is ever read as markup."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rich.console import Console
from rich.text import Text

from verify.names import counted, printable, shortened
from verify.report import words
from verify.report.outline import outline
from verify.results import Result, Run

STYLES = {"proved": "green", "refuted": "red", "supported": "blue", "explained": "magenta", "error": "reverse red"}
MAX_LINES = 30


def _plain(text: str, length: int = 2000, style: str = "") -> Text:
    return Text(shortened(" ".join(printable(text).split()), length), style)


def _verdict(label: str, width: int = 0) -> Text:
    return Text.assemble((label, f"bold {STYLES.get(label, 'yellow')}"), " " * (width - len(label)))


def _tally(results: Sequence[Result], noun: str) -> Text:
    parts = [Text.assemble(f"{count} ", _verdict(label)) for label, count in words.tally(results).items()]
    return Text.assemble(f"{counted(len(results), noun)}: ", Text(", ").join(parts))


def _gist(result: Result) -> str:
    if result.fields.get("metrics"):
        return ", ".join(f"{name} {value}" for name, value in words.headline_figures(result)[:3])
    # The claims about layers are all alike, and it is the reasons that differ.
    return result.reason if "layer" in result.fields or result.verdict == "error" else words.headline(result)


def _listed(results: Sequence[Result]) -> Iterator[Text]:
    """A line each. Where there are too many, the proved ones make way."""
    shown = results if len(results) <= MAX_LINES else [result for result in results if result.verdict != "proved"]
    for result in shown[:MAX_LINES]:
        detail = _plain(_gist(result), 2000 if result.verdict == "error" else 160, "dim")
        layer = result.fields.get("layer")
        name = f"{layer['name']} ({layer['op']})" if layer else result.id
        yield Text.assemble("  ", _verdict(words.label(result), 10), _plain(name, 120), "  ", detail)
    if len(shown[:MAX_LINES]) < len(results):
        yield Text(f"  and {len(results) - len(shown[:MAX_LINES])} more", "dim")


def _cases(run: Run) -> Iterator[Text]:
    wording = run.fields.get("wording", {})
    false = [
        statement for source in outline(run, wording) for statement in source.statements if statement.counterexamples
    ]
    surprises = list(filter(words.is_surprise, run))
    if false:
        yield Text("False as printed:", "bold")
    for statement in false:
        title = statement.counterexamples[0]["title"]
        yield Text.assemble("  ", _plain(statement.name, 60), ": ", _plain(title, 120))
    yield _tally(run.results, "case")
    if on_purpose := sum(result.verdict == "refuted" and result["form"] == "violation" for result in run):
        yield Text(f"Refuted on purpose, to show why an assumption is needed: {counted(on_purpose, 'case')}.", "dim")
    if not surprises:
        yield Text("Every verdict is the expected one.", "bold green")
        return
    yield Text(f"{counted(len(surprises), 'unexpected verdict')}:", "bold red")
    for result in surprises[:MAX_LINES]:
        found = _verdict(result.verdict)
        yield Text.assemble("  ", _plain(result.id), ": ", found, f", expected {result['expected']}")
        yield Text.assemble("    ", _plain(result.reason, 400, "dim"))


def _established(result: Result, is_alone: bool) -> Iterator[Text]:
    """What one accepted certificate proves. Its notes are set apart, since the kernel does not read them."""
    name = "" if is_alone else _plain(result.id, 200, "dim") + Text("  ")
    yield Text.assemble(name, _verdict(result.verdict), ": ", _plain(words.truth(result)))
    if "notes" in result.fields:
        yield Text.assemble("  its author's notes: ", _plain(result["notes"]))
    for theorem in result["relies_on"] if is_alone else ():
        yield Text.assemble("  relies on: ", _plain(theorem))


def _certificates(run: Run, in_full: bool) -> Iterator[Text]:
    rejected = [result for result in run if result.verdict == "error"]
    reworded = [result for result in run if "stored_claim" in result.fields]
    in_full = in_full or len(run) <= MAX_LINES
    for result in run:
        if result.verdict != "error" and (in_full or "stored_claim" in result.fields):
            yield from _established(result, len(run) == 1)
    if reworded:
        account = f"Another version wrote this run, and words {counted(len(reworded), 'claim')} otherwise."
        yield Text(f"{account} What is established is shown above.", "yellow")
    if not in_full:
        yield Text("Add --show to read what every certificate proves.", "dim")
    for result in rejected:
        yield Text.assemble(_plain(result.id), ": ", _plain(result.reason, style="red"))
    account = f"{counted(len(run), 'certificate')}: {len(run) - len(rejected)} accepted, {len(rejected)} rejected."
    yield Text(account, "bold red" if rejected else "bold green")


def _answer(run: Run) -> Iterator[Text]:
    answer, widths = run[0], words.answer_to_risk(run)
    if widths:
        yield Text.assemble(_verdict(words.label(widths)), ": ", _plain(words.advice(widths), style="bold"))
    yield Text.assemble(_verdict(words.label(answer)), ": ", _plain(words.headline(answer), style="bold"))
    for remark in filter(None, [answer.fields.get("notes"), answer.reason]):
        yield Text.assemble("  ", _plain(remark))
    for name, value in words.headline_figures(answer):
        yield Text.assemble("  ", _plain(f"{name}: {value}"))
    for field, sign in (("witness", "="), ("near_collision", "≈")):
        for name, point in (answer.fields.get(field) or {}).items():
            yield Text.assemble("  ", _plain(f"{name} {sign} ({words.shown(point)})"))
    if output := words.shared_output(answer):
        yield Text.assemble("  ", _plain(f"f(x) = f(y) {output}"))
    for theorem in answer.fields.get("relies_on", ()):
        yield Text.assemble("  ", _plain(f"relies on: {theorem}", 160, "dim"))
    if len(run) > 1:
        yield Text()
        yield from _listed(run.results[1:])
    if saving := words.how_to_save(run):
        yield _plain(saving)


def _results(run: Run) -> Iterator[Text]:
    yield from _listed(run.results)
    yield _tally(run.results, "result")


def summarise(run: Run, in_full: bool = False) -> None:
    summaries: dict[str, Callable[[Run], Iterator[Text]]]
    summaries = {"all": _cases, "recheck": partial(_certificates, in_full=in_full)}
    console = Console(soft_wrap=True)
    for line in summaries.get(run.command[0], _answer if words.asks_one_question(run) else _results)(run):
        console.print(line)
    if run.folder is not None:
        console.print(Text(printable(f"Report: {run.folder / 'index.html'}")))
