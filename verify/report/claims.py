"""The page of `all`: which statements hold, which are false as printed, and the evidence for each."""

from collections import Counter

from verify.report.outline import FORMS, outline
from verify.report.page import fill
from verify.report.words import is_surprise
from verify.results import Run


def render(run: Run) -> str:
    sources = outline(run, run.fields.get("wording", {}))
    statements = [statement for source in sources for statement in source.statements]
    return fill(
        "claims.html",
        run,
        sources=sources,
        statements=statements,
        disproved=[statement for statement in statements if statement.counterexamples],
        surprises=list(filter(is_surprise, run)),
        forms=FORMS,
        refuted=Counter(result["form"] for result in run if result.verdict == "refuted"),
    )
