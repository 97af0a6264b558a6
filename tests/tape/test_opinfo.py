"""Torch's own samples of its operators: neither the replay nor the lowering computes anything else."""

import pytest

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize(("name", "agreeing"), [("replayed", 480), ("differentiated", 420), ("lowered", 280)])
def test_no_operator_disagrees(name, agreeing):
    pytest.importorskip("torch")
    pytest.importorskip("expecttest")
    from benchmarks import _operators

    names = _operators.survey(getattr(_operators, name), 2)
    assert names["disagrees"] == []
    assert len(names["agrees"]) >= agreeing
