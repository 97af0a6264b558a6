"""A fault as Markdown, to paste into a library's tracker."""

import re

from verify.names import shortened
from verify.report import audit_digest as digest
from verify.report.faults import Fault, operations
from verify.results import Run

MAX_SCRIPT = 20_000


def _fenced(language: str, text: str) -> str:
    """The fence is longer than any run of backticks in the text."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def bug_report(run: Run, fault: Fault, names: dict[str, str]) -> str:
    cell = fault.having("source") or fault.worst
    evidence = [f"{label}: {shortened(text, 1200)}" for label, text in digest.evidence(cell.fields)]
    parts = [
        f"### {operations(fault, names)}: {fault.harm}",
        f"In {cell.fields['dtype']}, for {cell.fields['op']}: {cell.reason}",
        _fenced("text", "\n".join(evidence)),
    ]
    if cause := "\n".join(digest.cause_lines(fault.remedy)):
        parts += ["The cause:", _fenced("text", cause)]
    if source := cell.fields.get("source"):
        is_whole = len(source) <= MAX_SCRIPT
        script = _fenced("python", source) if is_whole else f"(Attach {cell.fields['script']}.)"
        parts += ["This script fails until the fault is mended:", script]
    versions = ", ".join(f"{name} {version}" for name, version in run.fields["library_versions"].items())
    return "\n\n".join([*parts, f"Versions: {versions}. Device: {run.fields['device'].get('device', 'cpu')}."])
