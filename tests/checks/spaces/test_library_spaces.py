"""The flagship architectures as geoopt and hypll write them. `python -m benchmarks questions` asks the rest."""

import pytest

pytestmark = pytest.mark.adapter

NAMES = [
    "geoopt network: universal",
    "geoopt network, c = 2: universal",
    "geoopt mobius_matvec",
    "geoopt round trip",
    "hypll network",
]


@pytest.mark.parametrize("name", NAMES)
def test_the_verdicts_with_and_without_guards(name):
    for library in ("geoopt", "hypll"):
        pytest.importorskip(library)
    from benchmarks._questions.hyperbolic import questions

    (question,) = (each for each in questions() if each.name == name)
    run = question.ask()
    assert question.outcome(run) == "right"
    if question.property == "universal":
        assert f"the guard in {name.split()[0]}/manifolds/" in run[0].reason
