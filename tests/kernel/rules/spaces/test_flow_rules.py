"""The rules about flows and about parameters accept what is true, and reject its false neighbours."""

import copy

import pytest
from support.flow_certificates import certificates, family, question, radial, stated
from support.formulas import expression
from support.guards import NO_PROOF
from support.space_certificates import statement, without_each_lemma

from verify import kernel
from verify.certificates import certificate as certified
from verify.certificates import encode, proof
from verify.kernel.core import Context, find_rule
from verify.kernel.enclosure import enclose
from verify.kernel.intervals import LINE, read_interval
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.rules.parameters import _filling, with_continuous_inverses
from verify.kernel.spaces.claims import HOMEOMORPHISM_ONTO, INVERSE_ON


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


def first(rule):
    return next(item["evidence"] for item in certificates().true if item["rule"] == rule)


def about(*given, **options):
    return stated(question(*given, **options))


def onto(*fields):
    return statement(HOMEOMORPHISM_ONTO, *fields)


def with_maps(stated, **maps):
    return {**stated, "statement": {**stated["statement"], **maps}}


ONTO, SECTION, UNDONE = ({"property": name} for name in ("homeomorphism", "section", "inverse"))
IDENTITY = onto("x", "R^1", "R^1")["map"]
STAGE = {"start": 0, "stop": 1, "proof": NO_PROOF}
LINEAR = {"anchor": ["1"], "corners": first("monotone-corners")["corners"], "direction": 1, "defined": None}
PLAIN = {"defined": None, "cuts": [], "pieces": [{"kinks": [], "branches": [{"defined": None, "slope": None}]}]}
BOTH_WAYS = LINEAR | {"corners": [PLAIN | {"direction": -1}, PLAIN | {"direction": 1}]}
UNSCALED = {"factors": ["1", "1"], "simpler": ["x1"], "equal": {"defined": [None], "cases": None}, "proof": NO_PROOF}
UNMOVED = {"moves": ["0"], "equal": UNSCALED["equal"], "proof": NO_PROOF}
ENDS = {
    "uniform": False,
    "coordinates": [{"monotone": proof("derivative-sign", direction=1, **PLAIN), "falls": False, "ends": [None, None]}],
}
# The rule, a statement that breaks one hypothesis, what to change in a true certificate's evidence, and the complaint.
BROKEN = [
    ("parameters-passed-on", with_maps(about("x", "[1,2]"), map=IDENTITY), {}, "after their own inputs"),
    (
        "parameters-passed-on",
        with_maps(about("x", "[1,2]", inverse="x", **UNDONE), inverse=IDENTITY),
        {},
        "after their",
    ),
    ("parameters-passed-on", about("a*x", "[1,2]", **SECTION), {}, "not inherited"),
    ("parameters-passed-on", about("x", "[1,2]", domain="nonzero(1)", **ONTO), {}, "not boxes"),
    ("parameters-passed-on", about("x", "[1,2]", domain="ball(1)", target="ball(1)", **ONTO), {}, "not boxes"),
    ("embedded-family", about("a*x", "[1,2]", inverse="x", **UNDONE), {}, "not about sections"),
    ("monotone-corners", about("a*x", "[1,2]", target="R^1", **SECTION), {}, "another claim"),
    ("monotone-corners", about("a*x", "(2,3)"), LINEAR, "no anchor"),
    ("monotone-corners", about("a*x", "[1,2]", domain="nonzero(1)"), LINEAR, "not of one variable"),
    ("monotone-corners", about("x1*x2", "[1,2]", domain="R^2"), LINEAR, "not of one variable"),
    ("monotone-corners", about("(x1, x2)", "[1,2]", domain="R^2"), LINEAR, "not of one variable"),
    ("monotone-corners", about("a*x", "[1,2]", "[1,2]"), LINEAR, "a value for each"),
    ("monotone-corners", about("x + 0*log(a^2)", "[-1,1]"), LINEAR, "logarithm"),
    ("monotone-corners", about("a*x", "[-1,1]"), BOTH_WAYS, "runs the other way"),
    ("rescaled-family", about("x", "[1,2]", target="(0,1)^1", **ONTO), UNSCALED, "another claim"),
    ("rescaled-family", about("x", "[1,2]", domain="[0,1]^1"), UNSCALED, "smaller domain"),
    ("rescaled-family", about("a*x", "[0,1]"), UNSCALED | {"factors": ["x2", "1"]}, "may vanish"),
    ("bounded-displacement", about("tanh(x)", "[1,2]", **ONTO), UNMOVED, "may differ"),
    ("bounded-displacement", about("(x, a)", "[1,2]"), UNMOVED | {"moves": ["0", "0"]}, "one move"),
    ("cancelling-terms", statement(INVERSE_ON, "x", "R^1", "(x, x)"), {}, "does not lead back"),
    ("lost-point", statement(INVERSE_ON, "(x1, x2)", "ball(2)", "(x1, x2)"), {}, "no box"),
    ("unreached-point", onto("(x1, x2)", "R^2", "ball(2)"), {}, "no box"),
    ("faulty-stage", onto(("x", "x"), "R^1", "(0,1)^1"), STAGE, "not between"),
    ("faulty-stage", onto(("(x, x)", "(x1, x2)"), "R^1", "R^2"), STAGE, "not between"),
    ("faulty-stage", onto(("x", "(x, x)"), "R^1", "R^2"), STAGE, "not between"),
    ("faulty-stage", onto(("x", "x"), "nonzero(1)", "R^1"), STAGE, "no box of that"),
    ("faulty-stage", onto(("x1 + x2", "x"), "R^2", "R^1"), STAGE | {"start": 1, "stop": 2}, "no box of that"),
    ("coordinates-onto", onto("x", "nonzero(1)", "R^1"), ENDS, "two like boxes"),
    ("coordinates-onto", onto("x", "ball(1)", "ball(1)"), ENDS, "two like boxes"),
    ("coordinates-onto", onto("(x, x)", "R^1", "R^2"), ENDS, "two like boxes"),
    ("coordinates-onto", onto("x", "(-inf,0)^1", "(-1,0)^1"), ENDS, "needs a limit"),
    ("coordinates-onto", onto("x", "(-1,0)^1", "(-inf,0)^1"), ENDS, "needs a limit"),
    (
        "radial-homeomorphism",
        HOMEOMORPHISM(radial("1 + 1/(1 + sqrt(x))").statement()),
        {"diverges": {"from": "1", "leading": expression("1"), "rest": None}},
        "unbounded",
    ),
]


@pytest.mark.parametrize(("rule", "stated", "changes", "complaint"), BROKEN, ids=[f"{x[0]}: {x[3]}" for x in BROKEN])
def test_each_hypothesis_is_checked(rule, stated, changes, complaint):
    forged, _ = encode(certified(stated, find_rule(rule).verdict, proof(rule, **first(rule) | changes)))
    with pytest.raises(kernel.Rejected, match=complaint):
        kernel.check(forged)
