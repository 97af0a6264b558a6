import json
from pathlib import Path

import pytest

import verify
from verify.kernel.core import rules
from verify.statements import conclusion, sentence
from verify.statements.table import entries

PINNED = sorted((Path(__file__).parents[1] / "samples/rules").glob("*.json"))


def test_every_claim_has_words():
    """A new kind of claim needs one `@words(CLAIM)` function in verify/statements/."""
    assert {rule.claim.name for rule in rules().values()} - entries().keys() == set()


@pytest.mark.parametrize("path", PINNED, ids=lambda path: path.stem)
def test_the_pinned_certificate_of_each_rule_reads_as_a_sentence(path):
    certificate = json.loads(path.read_text())["accepted"]
    statement = certificate["statement"]
    entries()[statement["claim"]].words(statement)  # `sentence` would hide an exception
    stated, true = sentence(statement), conclusion(certificate)
    assert stated.endswith(".")
    assert not {"«", "»"} & set(stated + true)
    assert (stated == true) == (certificate["verdict"] == "proved")
    assert not true.startswith("This is false"), "say the denial, as in «is|is not»"


@pytest.mark.parametrize(
    ("subject", "options", "truth"),
    [
        ("x^3", {}, "x^3 is continuous and injective on R."),
        ("x^2", {"domain": "[-1,2)"}, "x^2 is not injective on [-1, 2)."),
        ("1/x", {}, "1/x is not defined and continuous on all of R."),
        ("x1 + x2", {}, "x1 + x2 is not injective on R^2."),
        ("(cos(x), sin(x))", {"property": "section"}, "(cos(x), sin(x)), on R, has no continuous right inverse on its"),
        ("x^3", {"property": "universal", "role": "features"}, "from R to R, uniformly on compact sets."),
    ],
)
def test_a_result_says_what_is_true(subject, options, truth):
    result = verify.check(subject, **options)[0]
    assert truth in result.fields.get("conclusion", result.claim)


def test_a_statement_that_cannot_be_worded_is_shown_as_it_is():
    statement = {"claim": "monotone", "expression": ["*", "9" * 5000, "x1"], "interval": "(0,1)"}
    assert sentence(statement).startswith('The statement {"claim":"monotone","expression":["*","999')
