"""How verdicts, numbers and commands are worded, the same on the page, in the terminal and in JUnit."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any

from verify.results import Result, Run

MEANINGS = {
    "proved": "The kernel rederived the statement from a certificate, in exact or ball arithmetic.",
    "refuted": "The kernel rederived a counterexample from a certificate.",
    "supported": "Sampling found nothing against it. That is evidence, not proof.",
    "explained": "No computation can witness it. The argument is in words, and the verdict is undecided.",
    "undecided": "No rule applies, or the budget ran out.",
    "skipped": "Something optional is missing.",
    "error": "The check failed, or the kernel rejected its certificate. That says nothing about the statement.",
}
MARKS = {
    "proved": "✓",
    "refuted": "✗",
    "supported": "≈",
    "explained": "¶",
    "undecided": "?",
    "skipped": "–",
    "error": "!",
}
# What goes before a claim that is neither proved nor refuted, so that it does not read as a finding.
CAVEATS = {"undecided": "Open question:", "error": "Not checked:", "skipped": "Not checked:"}
EXACT = re.compile("-?[0-9]+(/0*[1-9][0-9]*)?")
SHORT = 24
DECIMALS = Context(prec=100, Emax=MAX_EMAX, Emin=MIN_EMIN)


def is_call(run: Run) -> bool:
    """Whether the run has no command line, and records the Python call that made it."""
    return run.command[0].startswith("verify.")


def command_name(run: Run) -> str:
    return run.command[0].removeprefix("verify.").partition("(")[0]


def asks_one_question(run: Run) -> bool:
    """Whether the first result is the answer, and the others are detail."""
    return run.command[0] in ("check", "rank", "approximate") or is_call(run)


def label(result: Result) -> str:
    """The verdict as it is shown."""
    return "explained" if result.verdict == "undecided" and result.fields.get("explained") else result.verdict


def truth(result: Result) -> str:
    """What is true, without the notes: the claim, or if that is refuted, its denial."""
    claim = result.claim.removesuffix(str(result.fields.get("notes", ""))).strip()
    if result.verdict != "refuted" or not claim:
        return claim
    return str(result.fields.get("conclusion") or f"This is false: {claim}")


def headline(result: Result) -> str:
    """A sentence that can be read without its verdict."""
    if not result.claim:
        return result.id
    return f"{CAVEATS.get(result.verdict, '')} {truth(result)}".strip()


def answer_to_risk(run: Run) -> Result | None:
    """Where `rank` was given a risk, the result that names the widths: the stack's, or else its one layer's."""
    if run.command[0] != "rank" or "--risk" not in run.command:
        return None
    return next((result for result in reversed(run.results) if result.id.startswith("rank/width/")), None)


def advice(result: Result) -> str:
    """The last sentence of a claim about widths, which says what to do."""
    last = re.split(r"(?<=\.) (?=[A-Z])", result.claim)[-1].removeprefix("So ")
    return f"{CAVEATS.get(result.verdict, '')} {last[:1].upper()}{last[1:]}".strip()


def shared_output(result: Result) -> str:
    """What both inputs of a collision are sent to, as "= (1, 0)" or "≈ (0.761594)". Empty if that is not recorded."""
    output = result.fields.get("shared_output")
    if not output or not result.fields.keys() & {"witness", "near_collision"}:
        return ""
    is_exact = "witness" in result.fields and all(isinstance(entry, str) for entry in output["values"])
    more = f", … ({output['size']:,} in all)" * (output["size"] > len(output["values"]))
    return f"{'=' if is_exact else '≈'} ({shown(output['values'])}{more})"


def how_to_save(run: Run) -> str:
    """For a run that built a network, where it was saved, or how to save it."""
    if "saved" not in run.fields:
        return ""
    if run.fields["saved"]:
        return f"The network is saved as {run.fields['saved']}."
    option = 'save="network.onnx"' if is_call(run) else "--save network.onnx"
    return f"The network was not saved. To keep it as an ONNX file, add {option}"


def tally(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(map(label, results))
    return {verdict: counts[verdict] for verdict in (*MEANINGS, *sorted(counts)) if counts[verdict]}


def is_surprise(result: Result) -> bool:
    return bool(result.fields.get("expected", result.verdict) != result.verdict)


def decimal(value: Any) -> Decimal:
    """A float or an exact number of any length, to 100 digits."""
    numerator, _, denominator = str(value).partition("/")
    return DECIMALS.divide(Decimal(numerator), Decimal(denominator or 1))


def rounded(value: Decimal) -> str:
    return f"{float(value):.6g}" if abs(value.adjusted()) < 300 else f"{value:.5e}"


def shown(value: Any) -> str:
    """Any JSON value for reading. An exact number stays exact while it is short."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and len(value) > SHORT and EXACT.fullmatch(value):
        return f"≈ {rounded(decimal(value))}"
    if isinstance(value, list):
        return ", ".join([*map(_nested, value[:12]), *[f"… ({len(value):,} in all)"] * (len(value) > 12)])
    if isinstance(value, dict):
        return shown([f"{key}: {_nested(entry)}" for key, entry in value.items()])
    return str(value)


def _nested(value: Any) -> str:
    return f"({shown(value)})" if isinstance(value, list | dict) else shown(value)


def _exact_with_decimal(value: str) -> str:
    return f"{value} ≈ {rounded(decimal(value))}" if "/" in value and len(value) <= 2 * SHORT else shown(value)


def headline_figures(result: Result) -> list[tuple[str, str]]:
    """The numbers that a result was asked for, each with its name."""
    fields, figures = result.fields, []
    if probability := fields.get("probability"):
        if probability.get("exact") is not None:
            figures.append(("probability, exact", _exact_with_decimal(str(probability["exact"]))))
        else:
            figures.append(("probability", f"{shown(probability.get('low'))} to {shown(probability.get('high'))}"))
    if fields.get("bound") is not None:
        norm = {"sup": "error bound, sup norm", "l1": "error bound, L¹ norm"}.get(str(fields.get("norm")), "bound")
        figures.append((norm, _exact_with_decimal(str(fields["bound"]))))
    if fields.get("floor") is not None:
        figures.append(("error floor", _exact_with_decimal(str(fields["floor"]))))
    metrics = fields.get("metrics") or {}
    return figures + [(name.replace("_", " "), shown(value)) for name, value in metrics.items()]


def command_line(run: Run, result: Result | None = None) -> str:
    """The command that repeats the run, or for `all` just one of its cases."""
    if is_call(run):
        return run.command[0].removesuffix(")") + (f", seed={run.seed})" if run.seed else ")")
    words = list(run.command)
    if result is not None and words[0] == "all":
        words = [*words[: 3 if words[1:2] == ["--cases"] else 1], "--only", result.id]
    seed = ["--seed", str(run.seed)] if run.seed else []
    return shlex.join(["python", "-m", "verify", *words, *seed])


def has_command(run: Run) -> bool:
    """Whether `command_line` repeats the run. It cannot name Python objects, or runs that were never saved."""
    if run.command[0] in ("audit", "replay") and run.fields.get("target", {}).get("adapter", "") is None:
        return False
    is_unsaved = run.command[0] in ("compare", "replay") and "RUN" in run.command
    return not is_unsaved and not run.fields.get("python_objects")


def working_folder(run: Run) -> str:
    """The folder from which the run's commands work. Empty if they name no file or module, and work from any."""
    names_a_file = any(":" in word or os.path.exists(word) for word in run.command[1:] if not os.path.isabs(word))
    return os.getcwd() if names_a_file or run.command[0] == "audit" else ""
