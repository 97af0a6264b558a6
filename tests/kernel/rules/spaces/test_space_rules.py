"""The rules about spaces accept true certificates, and reject each for a false neighbour or without a lemma."""

import pytest
from support.space_certificates import at, statement, table, without_each_lemma

from verify import kernel
from verify.certificates import certificate, encode, proof
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, rule_modules
from verify.kernel.spaces.claims import INTO
from verify.kernel.spaces.sets import read_space

RULES = sorted(name for name, module in rule_modules().items() if ".rules.spaces." in module and "flows" not in module)


def of(rule, certificates):
    found = [each for each in certificates if each["rule"] == rule]
    assert found
    return found


@pytest.mark.parametrize("rule", RULES)
def test_true_certificates_are_accepted(rule):
    for true in of(rule, table().true):
        assert kernel.check(true).verdict == true["verdict"]


@pytest.mark.parametrize("rule", RULES)
def test_forgeries_are_rejected(rule):
    for forged in of(rule, table().forged):
        with pytest.raises(kernel.Rejected):
            kernel.check(forged)


@pytest.mark.parametrize("rule", RULES)
def test_every_lemma_is_needed(rule):
    for true in of(rule, table().true):
        for evidence in without_each_lemma(true["evidence"]):
            with pytest.raises(kernel.Rejected, match="there is no rule"):
                kernel.check({**true, "evidence": evidence})


@pytest.mark.parametrize(
    ("data", "size", "reason"),
    [
        ({"kind": "cone", "shape": [2]}, 2, "no space named"),
        ({"kind": "ball", "shape": [2]}, 2, "bad fields"),
        ({"kind": "sphere", "shape": [2], "radius": "2"}, 2, "bad fields"),
        ({"kind": "sphere", "shape": [2, 2]}, 4, "bad fields"),
        ({"kind": "spd", "shape": [2, 3]}, 6, "not square"),
        ({"kind": "stiefel", "shape": [2, 3]}, 6, "too many"),
        ({"kind": "torus", "shape": [3]}, 3, "two coordinates"),
        ({"kind": "ball", "shape": [2], "radius": "0"}, 2, "radius"),
        ({"kind": "ball", "shape": [2], "radius": "-1"}, 2, "radius"),
        ({"kind": "sphere", "shape": [1]}, 1, "finite set"),
        ({"kind": "sphere", "shape": [3]}, 2, "differ"),
    ],
)
def test_a_malformed_space_is_rejected(data, size, reason):
    with pytest.raises(kernel.Rejected, match=reason):
        read_space(data, size, Context())


@pytest.mark.parametrize(
    ("name", "dimension", "loops"),
    [
        ("ball(3)", 3, 1),
        ("sphere(2)", 1, float("inf")),
        ("sphere(3)", 2, 1),
        ("nonzero(2)", 2, float("inf")),
        ("nonzero(3)", 3, 1),
        ("simplex(3)", 2, 1),
        ("hyperboloid(3)", 2, 1),
        ("spd(3)", 6, 1),
        ("so(2)", 1, float("inf")),
        ("so(3)", 3, 2),
        ("so(4)", 6, 2),
        ("stiefel(3,2)", 3, 2),
        ("stiefel(4,2)", 5, 1),
        ("fullrank(2,3)", 6, 2),
    ],
)
def test_dimensions_and_fundamental_groups(name, dimension, loops):
    data = at(name)
    space = read_space(data, data["shape"][0] * [*data["shape"], 1][1], Context())
    assert (space.dimension, space.loops) == (dimension, loops)


def test_a_rule_about_boxes_rejects_a_spectral_layer():
    (true,) = [each for each in table().true if each["rule"] == "into-by-profile" and "spd" in str(each)]
    about_a_box = INJECTIVE(true["statement"]["map"], ["(-inf,inf)"])
    pair = proof("collision", x=["0"] * 4, y=["1"] * 4, layer=1)
    with pytest.raises(kernel.Rejected, match="only rules about spaces"):
        kernel.check(encode(certificate(about_a_box, "refuted", pair))[0])


@pytest.mark.parametrize(("domain", "middle"), [("R^2", "ball(2)"), ("ball(2)", "R^2")])
def test_a_lemma_about_boxes_does_not_serve_another_space(domain, middle):
    defined = proof("defined-everywhere", defined=[None, None])
    by = proof("into-by-stages", stop=1, middle=at(middle), front=defined, proof=proof("into-by-formula"))
    claimed = statement(INTO, ("(x1, x2)", "(x1, x2)"), domain, middle)
    with pytest.raises(kernel.Rejected, match="a rule about boxes"):
        kernel.check(encode(certificate(claimed, "proved", by))[0])
