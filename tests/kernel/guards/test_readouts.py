"""Forgeries about sections, coverings and images, each aimed at one guard."""

import pytest
from support.formulas import LINE, SPHERE_EXP, expression, graph, honest
from support.guards import MISSING, NO_PROOF, UNEVEN, equal, lemma, like, not_proved, not_refuted, on, rising

from verify.certificates import proof
from verify.kernel import Rejected
from verify.kernel.claims import EMBEDDING, LOCALLY_INJECTIVE, SECTION
from verify.kernel.rules.readouts.circles import LIFTS, WINDING
from verify.kernel.rules.readouts.images import AVOIDABLE, DENSE_IMAGE, read_codomain
from verify.kernel.rules.readouts.reductions import RETRACTION
from verify.kernel.rules.readouts.sections import GIVEN_SECTION

CUBIC = "x^3 - 3*x"  # has no section on [-3,3] or on R
IDENTITY_IS_ONTO = proof("closed-elimination", defined=[None], steps=[])


def test_a_straight_map_is_not_wound():
    not_refuted("cosine and sine", on(SECTION, "x"), "covering-has-no-section", proof=IDENTITY_IS_ONTO)


@pytest.mark.parametrize(
    ("reason", "loop", "cuts"),
    [
        ("two coordinates", ["1", "0", "0"], []),
        (UNEVEN, [expression("cos(2*pi*x)"), expression("sin(2*pi*x)")], ["1/8"]),
        ("divisor", ["1", expression("1/(2*x - 1)^2")], []),
    ],
)
def test_a_loop_is_followed_all_the_way(reason, loop, cuts):
    not_proved(reason, WINDING(loop, 0), "quarter-turns", sides=[0], cuts=cuts)


def test_lemmas_are_asked_for():
    not_refuted(MISSING, LIFTS(["1", "0"], "2"), "winding-obstruction", equal=equal(), turns=1, proof=NO_PROOF)
    stages = [{"stop": 1, "proof": NO_PROOF}]
    not_proved(MISSING, on(EMBEDDING, "x^2"), "stable-embedding", bound="1", proof=NO_PROOF)
    not_proved(MISSING, on(EMBEDDING, "x^2"), "embedded-stages", stages=stages)
    not_proved(MISSING, RETRACTION(graph("x^2").statement()), "retracting-stages", stages=stages)


def test_a_retraction_accounts_for_every_layer():
    statement = RETRACTION(graph("x1^2 + x2^2").statement())
    not_proved("must end", statement, "retracting-stages", stages=[])
    not_proved("only a matrix", statement, "retracting-stages", stages=[{"stop": 1, "proof": NO_PROOF}])


def test_an_arc_lies_in_the_domain():
    not_refuted(UNEVEN, on(LOCALLY_INJECTIVE, "x"), "constant-arc", path=["0", "x1"], equal=equal())
    statement = on(LOCALLY_INJECTIVE, "relu(x)@[0,1]")
    not_refuted("leave the domain", statement, "constant-arc", path=[expression("-x")], equal=equal())


@pytest.mark.parametrize(("space", "outputs"), [("sphere", 1), ("torus", 3), (["(0,1)"], 1)])
def test_spaces(space, outputs):
    with pytest.raises(Rejected):
        read_codomain(space, outputs)


def ends(formula, low="-inf"):
    start = "1" if low == "inf" else "-1"
    return {
        "defined": None,
        "low": {"at": low, "diverges": like(formula, start), "bound": None},
        "high": {"at": "inf", "diverges": like(f"-({formula})", "1")},
    }


@pytest.mark.parametrize(
    ("reason", "formula", "side", "given"),
    [
        ("may be bounded", "x^2", LINE, [ends("x^2", low="0")]),
        ("may be bounded", "x^2", LINE, [ends("x^2", low="inf")]),
        ("leave the space", "x", "[0,inf)", [ends("x", low="0")]),
        (UNEVEN, "tanh(x)", LINE, []),
        ("logarithm", "x + 0*log(x^2)", LINE, [ends("x")]),
        ("coordinate by coordinate", "(x, x)", LINE, [ends("x")]),
    ],
)
def test_dense_images(reason, formula, side, given):
    not_proved(reason, DENSE_IMAGE(graph(formula).statement(), [side]), "known-image", start=0, ends=given)


def test_only_a_missed_point_is_avoidable():
    onto = honest("collared", SPHERE_EXP, "sphere")
    not_proved(
        "no single point", AVOIDABLE(onto["statement"]["map"], "sphere", 1), "dimension-count", **onto["evidence"]
    )


def test_a_coordinate_of_a_map_is_not_equivalent_to_it():
    steps = {"defined": [None] * 2, "steps": [], "inner": [1], "proof": lemma("section", CUBIC)}
    factors = {"outer": ["x1", "x1"], "inner_defined": [None], "equal": equal(2)}
    not_refuted("may differ", on(SECTION, f"(x, {CUBIC})"), "equivalent-no-section", **steps, **factors)


def test_rules_for_the_whole_space_refuse_a_box():
    staged = on(SECTION, (1, "x", CUBIC)) | {"domain": ["[5,6]"]}
    evidence = {"start": 1, "stop": 2, "before": IDENTITY_IS_ONTO, "proof": lemma("section", CUBIC)}
    not_refuted("whole space", staged, "staged-no-section", **evidence)
    not_proved("must be R", on(SECTION, (3, "softmax")) | {"domain": ["[0,1]"]}, "standard-section")


def test_a_given_section_has_one_formula_and_one_range_for_each_input():
    statement = on(GIVEN_SECTION, "x^2@(-inf,0]", [("sqrt", "x1")])
    not_proved(UNEVEN, statement, "right-inverse", ranges=[], equal=equal())
    not_refuted("one formula", on(GIVEN_SECTION, "x", ["x1", "x1"]), "no-right-inverse", point=["0"])


def periodic(length, outputs=1):
    return {"period": length, "defined": [None] * outputs}


@pytest.mark.parametrize(
    ("reason", "subject", "side", "evidence"),
    [
        ("logarithm", "sin(x) + 0*log(x + 1)", "[0,7]", periodic(("*", "2", "pi"))),
        ("window is shorter", "(cos(2*pi*x), sin(2*pi*x))", "(0,1)", periodic("1", outputs=2)),
        ("leave the domain", CUBIC, "[2,3]", {"moved": ["x1"], "ranges": [None], "equal": equal()}),
        (MISSING, CUBIC, LINE, {"moved": ["x1"], "ranges": [None], "equal": equal()}),
    ],
)
def test_a_part_has_the_same_image(reason, subject, side, evidence):
    not_proved(reason, on(SECTION, subject), "same-image", sides=[side], proof=NO_PROOF, **evidence)


@pytest.mark.parametrize(
    ("reason", "subject", "sides", "by"),
    [
        ("logarithm", "x1 + log(x2)", [LINE, "[1,1]"], lemma("injective", "x") | {"rule": "closed-elimination"}),
        ("range over R", "x@[0,1]", ["[0,1]"], IDENTITY_IS_ONTO),
        (MISSING, CUBIC, [LINE], NO_PROOF),
    ],
)
def test_a_slice_is_onto(reason, subject, sides, by):
    not_proved(reason, on(SECTION, subject), "onto-slice", defined=[None], sides=sides, proof=by)


def extreme(point, outside=1, basin=None, curvature=None):
    return {"basin": basin, "kinks": [], "curvature": curvature, "point": point, "outside": [None] * outside}


@pytest.mark.parametrize(
    ("reason", "run", "lowest", "highest"),
    [
        ("lower value", "[2,3]", extreme("2"), extreme("3")),
        ("lower value", "[-3,-2]", extreme("-3"), extreme("-2")),
        (UNEVEN, "[2,3]", extreme("2", outside=0), extreme("3")),
        ("may be bounded", "[2,3]", {"diverges": like("x", "-1")}, extreme("3")),
        ("adjoins", "(2,3]", extreme("3", basin="3/2"), extreme("3")),
        ("adjoins", "[2,3]", extreme("2", basin="-4"), extreme("3")),
        ("adjoins", "[2,3]", extreme("2", basin="5/2"), extreme("3")),
        ("adjoins", "[2,3]", extreme("2", basin="2"), extreme("3")),
        ("convex", "[2,3]", extreme("2", outside=0, basin="-3"), extreme("3")),
    ],
)
def test_a_run_takes_every_value(reason, run, lowest, highest):
    evidence = {"defined": None, "run": run, "monotone": rising(), "lowest": lowest, "highest": highest}
    not_proved(reason, on(SECTION, f"{CUBIC}@[-3,3]"), "monotone-run", **evidence)


@pytest.mark.parametrize(
    ("reason", "subject", "lowest"),
    [
        ("logarithm", "x^2 + 0*log(x^2)@[-1,inf)", extreme("1", outside=0, basin="-1")),
        ("divisor", "x^2 + sqrt(x)@[0,inf)", extreme("1", outside=0, basin="0", curvature={})),
    ],
)
def test_a_basin_is_smooth(reason, subject, lowest):
    evidence = {"defined": None, "run": "[1,inf)", "monotone": rising(), "highest": {"diverges": like("-x^2", "1")}}
    not_proved(reason, on(SECTION, subject), "monotone-run", lowest=lowest, **evidence)


def test_every_window_misses_a_value():
    not_refuted(UNEVEN, on(SECTION, "x"), "folds-apart", folds=[], missed=[])


def test_only_a_whole_curve_crosses_itself():
    true = honest("section", "(x^2, x^3 - 2*x)")
    not_refuted("whole curve", true["statement"], "cross-has-no-section", **true["evidence"] | {"free": [0]})
    not_refuted("whole curve", on(SECTION, "(x1^2, x2)"), "cross-has-no-section", **true["evidence"])
