import tomllib

import pytest
from support.reports import parse

from verify.report.typeset import Typesetter
from verify.runner.cases import bundled, find_cases
from verify.runner.wording import read_wording


def test_formulas_are_pictures_that_share_their_glyphs():
    typesetter = Typesetter()
    page = parse(typesetter.paragraphs("Let $x \\le x^2$.\n\nThen `f` is $x$.") + typesetter.definitions())
    assert [svg.get("aria-label") for svg in page.all("svg")] == ["x \\le x^2", "x", None]
    assert page.text == "Let $x \\le x^2$ . Then f is $x$ ."  # unseen, for copying
    assert {use["href"] for use in page.all("use")} == {"#" + path["id"] for path in page.all("path")}
    assert (len(page.all("use")), len(page.all("path"))) == (5, 3)


@pytest.mark.parametrize(
    "text",
    [
        "from $5 to $6",
        "$ alone",
        "$5-$6",
        r"$\nosuchcommand$",
        r"$\frac{$",
        "<b>&amp;",
        "$" + "{" * 99 + "}" * 99 + "$",
    ],
)
def test_anything_else_stays_as_typed(text):
    page = parse(Typesetter().line(text))
    assert (page.text, page.tags) == (text, [])


def test_every_formula_of_the_bundled_cases_is_typeset():
    cases, typesetter = find_cases(bundled()), Typesetter()
    tables = [tomllib.loads(path.read_text(encoding="utf-8")) for path in cases.values()]
    tables += read_wording(bundled(), cases).values()
    texts = [table.get(name, "") for table in tables for name in ("title", "statement", "note", "text", "repair")]
    assert [text for text in texts if text.count("$") != 2 * typesetter.paragraphs(text).count("<svg")] == []
