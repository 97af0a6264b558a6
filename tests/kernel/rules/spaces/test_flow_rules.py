"""The rules about flows and about parameters accept what is true, and reject its false neighbours."""

import copy

import pytest
from support.flow_certificates import certificates, family, question
from support.space_certificates import without_each_lemma

from verify import kernel
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.intervals import LINE, read_interval
from verify.kernel.rules.parameters import _filling, with_continuous_inverses


def named(listed):
    return pytest.mark.parametrize("certificate", listed, ids=[f"{k}-{item['rule']}" for k, item in enumerate(listed)])


@named(certificates().true)
def test_a_true_certificate_is_accepted(certificate):
    assert kernel.check(certificate).verdict == certificate["verdict"]


@named(certificates().true)
def test_every_lemma_is_needed(certificate):
    for evidence in without_each_lemma(certificate["evidence"]):
        with pytest.raises(kernel.Rejected, match="there is no rule"):
            kernel.check({**certificate, "evidence": evidence})


@named(certificates().forged)
def test_a_forged_certificate_is_rejected(certificate):
    with pytest.raises(kernel.Rejected):
        kernel.check(certificate)


@pytest.mark.parametrize(
    "side", ["[1,3]", "(1,3)", "[1,3)", "(1,3]", "[1,inf)", "(1,inf)", "(-inf,3]", "(-inf,3)", "(-inf,inf)"]
)
def test_a_parameter_that_is_a_function_of_a_real_number_fills_its_range(side):
    assert enclose(_filling(read_interval(side), "x1"), [LINE]) == read_interval(side)


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s["parameters"][0].update(name="x2"),
        lambda s: s["parameters"][0].update(step="1"),
        lambda s: s["parameters"].append({"name": "b", "range": "[1,2]"}),
        lambda s: s["statement"].update(space=["[0,1]"]),
        lambda s: s["statement"].update(claim="maps-into"),
    ],
)
def test_a_family_that_is_misspelt_is_rejected(change):
    certificate = copy.deepcopy(next(item for item in certificates().true if item["rule"] == "monotone-corners"))
    change(certificate["statement"])
    with pytest.raises(kernel.Rejected):
        kernel.check(certificate)


@pytest.mark.parametrize(
    ("text", "domain", "is_embedded"),
    [
        ("(a*x, x)", "[0,1)^1", False),
        ("(a*x, x)", "(0,1)^1", False),
        ("(a*x1, x2)", "[0,1)^2", False),
        ("(a*x1, x2)", "(0,1)^2", True),
        ("a*x", "[0,1)^1", True),
    ],
)
def test_an_injection_has_a_continuous_inverse_only_where_topology_says_so(text, domain, is_embedded):
    given = family(question(text, "[1,2]", property="section", domain=domain))
    if is_embedded:
        assert with_continuous_inverses(given, Context()).claim.name == "injective-on"
    else:
        with pytest.raises(kernel.Rejected, match="may jump"):
            with_continuous_inverses(given, Context())
