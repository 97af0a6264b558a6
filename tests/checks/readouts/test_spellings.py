"""A map keeps its verdict in another spelling, in another chart, and after an isometry."""

import pytest
from support.spellings import CLASSES, READOUTS

import verify


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("formula", "section", "covering"), [(formula, *truths) for formulas, *truths in CLASSES for formula in formulas]
)
def test_sections_and_coverings(formula, section, covering):
    assert [verify.check(formula, name)[0].verdict for name in ("section", "covering")] == [section, covering]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("formula", "space"), READOUTS)
def test_the_order_of_a_readouts_outputs_does_not_matter(formula, space):
    assert verify.check(formula, "universal", role="readout", space=space)[0].verdict == "proved"
