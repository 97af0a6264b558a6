"""The page of a command that asks one question, or lists results: the answer first, then layers and detail."""

from verify.report.page import fill
from verify.report.words import answer_to_risk, asks_one_question
from verify.results import Run

HEADINGS = {"recheck": "Certificates rechecked by the kernel", "experiment": "A published study, run again"}


def render(run: Run) -> str:
    answer = run[0] if asks_one_question(run) and run.results else None
    details = run.results[1:] if answer else run.results
    return fill(
        "answer.html",
        run,
        heading=HEADINGS.get(run.command[0], "Results"),
        answer=answer,
        widths=answer_to_risk(run),
        details=details,
        layers=[result for result in details if result.fields.get("layer")],
    )
