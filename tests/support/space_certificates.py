"""Certificates about maps on spaces, written by hand: true ones, and forgeries of false statements.

A statement is a claim and its fields. A map is a formula or a list of stages, and a space is spelled as users do.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from support.formulas import expression
from support.guards import NO_PROOF, array
from support.spaces import KLEIN, QUATERNION, QUATERNION_HEAD, SQUARE

from verify.certificates import certificate, encode, proof
from verify.checks.spaces import coverings, images, injectivity, profiles, sections
from verify.checks.spaces.common import after, from_typed, spelled
from verify.checks.universality import Architecture
from verify.checks.universality.cores import Core, Hidden
from verify.checks.universality.proposals import conclusion, core_result
from verify.kernel.spaces.claims import (
    COVERING_ON,
    GIVEN_SECTION_ON,
    HOMEOMORPHISM_ONTO,
    INJECTIVE_ON,
    INTO,
    INVERSE_ON,
    LOCALLY_INJECTIVE_ON,
    MISSES,
    SECTION_ON,
    SHEETS,
    UNIVERSAL_BETWEEN,
)
from verify.maps.formula import read_formula
from verify.maps.graph import Graph, ModelLayer, affine
from verify.maps.spaces import read_space

SAME, SAME3, CIRCLE = "(x1, x2)", "(x1, x2, x3)", "(cos(x), sin(x))"
UNIT = "(x1/sqrt(x1^2 + x2^2), x2/sqrt(x1^2 + x2^2))"
SHRINK = "(x1/sqrt(1 + x1^2 + x2^2), x2/sqrt(1 + x1^2 + x2^2))"
GROW = "(x1/sqrt(1 - x1^2 - x2^2), x2/sqrt(1 - x1^2 - x2^2))"
FOLD, CUBE, HALF = "(x1^2, x2)", "(x1^3, x2)", "(x1/2, x2/2)"
SEARCHES = {
    INJECTIVE_ON: injectivity.decide,
    SECTION_ON: sections.decide,
    COVERING_ON: coverings.decide,
    HOMEOMORPHISM_ONTO: coverings.homeomorphism,
    INTO: images.decide,
}


def space(text):
    return None if text is None else from_typed(read_space(text))


def at(text):
    return spelled(space(text))


def graph(given, inputs=0):
    if isinstance(given, Graph):
        return given
    if isinstance(given, tuple):
        first = graph(given[0], inputs)
        return after(first, graph(given[1], first.outputs))
    formula = read_formula(given)
    return Graph.of_formula(replace(formula, inputs=max(inputs, formula.inputs)))


def written(given, inputs=0):
    return graph(given, inputs).statement()


def radial(profile):
    return Graph.chain(2, [ModelLayer("radial", {"expression": expression(profile)})])


def spectral(function, base=((1, 0), (0, 1))):
    return Graph.chain(4, [ModelLayer("spectral", {"expression": expression(function), "base": np.array(base, float)})])


def congruence(*rows, plus=None):
    return Graph.chain(4, [affine(np.kron(rows, rows).astype(float), plus)])


def statement(claim, given, domain, *rest):
    found = graph(given, space(domain).size)
    readers = {"space": at, "inverse": lambda back: written(back, found.outputs)}
    readers["section"] = readers["inverse"]
    fields = [readers.get(name, lambda item: item)(item) for name, item in zip(claim.fields[2:], rest, strict=True)]
    return claim(found.statement(), at(domain), *fields)


def found(claim, given, domain, *rest):
    """What the search finds, as a lemma."""
    return SEARCHES[claim](graph(given, space(domain).size), space(domain), *map(space, rest), 0).proof


def model(features, domain, readout, targets, core=None):
    ends = features and graph(features, space(domain).size), readout and graph(readout)
    core = core or Core(ends[0].outputs if features else space(domain).size, ends[1].inputs if readout else 1)
    features, readout = (end and end.statement() for end in ends)
    return UNIVERSAL_BETWEEN(
        features, at(domain), core.statement(), readout, targets if targets == "simplex" else at(targets)
    )


def lemma_of(proposal):
    return proof(proposal.certificate["rule"], **proposal.certificate["evidence"])


class Table:
    """`true` and `forged` list certificates. Nearly every forgery has a false statement."""

    def __init__(self):
        self.true, self.forged = [], []

    def add(self, verdict, by, true, *false):
        """One proof, the statement that it is right for, if any, and those that it must not pass for."""
        if true:
            self.true.append(encode(certificate(true, verdict, by))[0])
        self.forged += [encode(certificate(each, verdict, by))[0] for each in false]

    def about(self, claim, verdict):
        def add(rule, true, *false, **evidence):
            statements = [fields and statement(claim, *fields) for fields in (true, *false)]
            self.add(verdict, proof(rule, **evidence), *statements)

        return add


INSIDE, BACK = proof("into-by-formula"), proof("round-trip-on")
IMMERSED = proof("immersion")
GROWS = proof("two-sided-inverse", inverse=written(SHRINK), ways=[{"into": INSIDE, "back": BACK}] * 2)


def _images(table):
    proved, refuted, misses = table.about(INTO, "proved"), table.about(INTO, "refuted"), table.about(MISSES, "proved")
    proved(
        "into-by-formula",
        (KLEIN, "ball(2)", "ball(2)"),
        (KLEIN, "ball(2, 2)", "ball(2)"),
        (SAME, "sphere(2)", "ball(2)"),
        (HALF, "sphere(2)", "sphere(2)"),
        (UNIT, "ball(2)", "sphere(2)"),
        ("(-x1, x2, x3)", "hyperboloid(3)", "hyperboloid(3)"),
        ("(x1, x2, -x3, -x4)", "so(2)", "so(2)"),
        ("(x1, x2, x3, x4)", "sym(2)", "spd(2)"),
        ("(x1, x2, x3, x4)", "R^4", "sym(2)"),
        ("(x1, 2*x2, 2*x3, x4)", "spd(2)", "spd(2)"),
        ("(x1, x2, x1, x2, x1, x2)", "nonzero(2)", "fullrank(3,2)"),
        ("(x1 + x2, x3 - x2, x2)", "simplex(3)", "simplex(3)"),
        ("x1", "[0,1]^1", "(0,1]^1"),
        ("x1", "[0,1]^1", "[0,1)^1"),
        ("x1^2 + x2^2", "R^2", "nonzero(1)"),
    )
    stages = {"stop": 1, "middle": at("ball(2)"), "front": INSIDE, "proof": INSIDE}
    proved("into-by-stages", ((SHRINK, GROW), "R^2", "R^2"), ((SAME, GROW), "R^2", "R^2"), **stages)
    proved(
        "into-by-profile",
        (radial("tanh(x)"), "R^2", "ball(2)"),
        (radial("2*tanh(x)"), "R^2", "ball(2)"),
        (radial("-2*tanh(x)"), "R^2", "ball(2)"),
        (radial("1/2 + 0*x"), "R^2", "ball(2)"),
        (radial("tanh(x)"), "R^2", "sphere(2)"),
        (radial("x"), "ball(2, 2)", "ball(2)"),
        (radial("x"), "[0,2]^2", "ball(2)"),
        (radial("x/2"), "hyperboloid(2)", "ball(2)"),
        ("(x1/2, 2*x2)", "ball(2)", "ball(2)"),
        ("(x1/2 + x2, x2/2 + x1)", "ball(2)", "ball(2)"),
        ("(x1*x2/2, x2*x2/2)", "ball(2)", "nonzero(2)"),
        ("(x1*exp(x1)/2, x2*exp(x2)/2)", "ball(2)", "ball(2)"),
        cuts=[],
    )
    proved(
        "into-by-profile",
        (spectral("exp(x)"), "sym(2)", "spd(2)"),
        (spectral("log(x)"), "spd(2)", "spd(2)"),
        (spectral("log(x)"), "sym(2)", "sym(2)"),
        (spectral("exp(x)"), "R^4", "spd(2)"),
        (spectral("exp(x)"), "sym(2)", "so(2)"),
        (spectral("exp(x)", ((1, 0), (0, -1))), "sym(2)", "spd(2)"),
        (spectral("exp(x)", ((1, 0), (0, 0))), "sym(2)", "spd(2)"),
        (spectral("exp(x)", ((1, 1), (0, 1))), "sym(2)", "spd(2)"),
        cuts=[],
    )
    shear, flat = ((1, 2), (0, 1)), ((1, 2), (2, 4))
    cone = "spd(2)", "spd(2)"
    proved(
        "into-by-matrix",
        (congruence(*shear), *cone),
        (congruence(*flat), *cone),
        (congruence(*shear), "sym(2)", "spd(2)"),
        (congruence(*shear, plus=[-1.0, 0, 0, 0]), *cone),
        (congruence(*shear, plus=[0.0, 1, 1, 0]), *cone),
        (congruence(*shear), "R^4", "sym(2)"),
        ("(x1, x2*x1, x3, x4)", "sym(2)", "sym(2)"),
        weight=array(shear),
        scale="1",
    )
    proved("into-by-matrix", None, (congruence(*flat), *cone), weight=array(flat), scale="1")
    negated, zero = (Graph.chain(4, [affine(factor * np.eye(4))]) for factor in (-1, 0))
    proved("into-by-matrix", None, (negated, *cone), weight=array(np.eye(2, dtype=int)), scale="-1")
    proved("into-by-matrix", None, (zero, *cone), weight=array(np.eye(2, dtype=int)), scale="0")
    leaves = (
        ("(2*x1, x2)", "ball(2)", "ball(2)"),
        (SAME, "ball(2)", "ball(2)"),
        ("(2*x1, x2)", "ball(2, 1/2)", "ball(2)"),
    )
    refuted("leaves-the-space", *leaves, point=["3/4", "0"])
    refuted("leaves-the-space", (HALF, "sphere(2)", "sphere(2)"), (SAME, "sphere(2)", "sphere(2)"), point=["1", "0"])
    refuted("leaves-the-space", None, (SAME, "sphere(2)", "sphere(2)"), point=["1", "1"])
    hole = images.undefined_at(graph(UNIT), ("0", "0"))
    refuted("leaves-the-space", (UNIT, "ball(2)", "R^2"), (UNIT, "nonzero(2)", "R^2"), point=["0", "0"], **hole)
    away = {"start": 0, "within": at("ball(2, 1/2)"), "point": ["3/4", "0"], "proof": INSIDE}
    misses("bounded-away", (HALF, "ball(2)", "ball(2)", "1/4"), (HALF, "ball(2)", "ball(2)", "1/2"), **away)
    misses("bounded-away", None, (HALF, "ball(2)", "ball(2, 1/2)", "1/4"), (HALF, "ball(2)", "ball(2)", "0"), **away)
    misses("bounded-away", None, (("(4*x1, 4*x2)", HALF), "ball(2)", "ball(2)", "1/4"), **away | {"start": 1})
    box = {"start": 0, "within": at("[-1,1]^1"), "point": ["2"], "axis": 0, "proof": INSIDE}
    misses("bounded-away", ("sin(x)", "R^1", "[0,2]^1", "1"), ("sin(x)", "R^1", "[0,2]^1", "9/8"), **box)


def _injections(table):
    proved, refuted = table.about(INJECTIVE_ON, "proved"), table.about(INJECTIVE_ON, "refuted")
    folds = table.about(LOCALLY_INJECTIVE_ON, "refuted")
    cube, fold = (found(INJECTIVE_ON, each, "(-1,1)^2") for each in (CUBE, FOLD))
    proved("injective-around", (CUBE, "ball(2)"), (FOLD, "ball(2)"), hull=False, proof=cube)
    table.about(INVERSE_ON, "proved")(
        "round-trip-on",
        (SAME, "simplex(3)", "(x1, x2, 1 - x1 - x2)"),
        (SAME, "R^3", "(x1, x2, 1 - x1 - x2)"),
        (SAME, "sphere(3)", "(x1, x2, sqrt(1 - x1^2 - x2^2))"),
        (SAME, "ball(2)", "(x1^2/x1, x2)"),
    )
    table.about(INVERSE_ON, "refuted")(
        "broken-round-trip",
        (FOLD, "ball(2)", "(sqrt(x1), x2)"),
        (FOLD, "(0,1)^2", "(sqrt(x1), x2)"),
        (HALF, "ball(2)", "(2*x1, 2*x2)"),
        point=["-1/2", "1/2"],
    )
    exp, log = spectral("exp(x)"), spectral("log(x)")
    lower, swapped = (
        Graph.chain(4, [ModelLayer("select", {"indices": each})]) for each in ([0, 2, 2, 3], [3, 1, 1, 0])
    )
    table.about(INVERSE_ON, "proved")(
        "inverse-profiles",
        (radial("atanh(x)"), "ball(2)", radial("tanh(x)")),
        (radial("atanh(x)"), "ball(2)", radial("2*tanh(x)")),
        (radial("atanh(x)"), "ball(2, 2)", radial("tanh(x)")),
        (radial("-x"), "R^2", radial("abs(x)")),
        (radial("x + 1"), "R^2", radial("x - 1")),
        (radial("x"), "R^2", "(x1, x2, x3)"),
    )
    table.about(INVERSE_ON, "proved")(
        "inverse-profiles",
        ((lower, log), "spd(2)", exp),
        ((swapped, log), "spd(2)", exp),
        (log, "sym(2)", exp),
        (log, "spd(2)", spectral("exp(x)", ((2, 0), (0, 1)))),
    )
    back = {"inverse": written("(x1, x2, 1 - x1 - x2)"), "proof": BACK}
    proved("left-inverse", (SAME, "simplex(3)"), (SAME, "sphere(3)"), **back)
    proved(
        "monotone-operator",
        ("(x1 - x1^3/4, x2)", "ball(2)"),
        ("(x1 - x1^3/4, x2)", "ball(2, 2)"),
        ("(x1 + x2, x1 + x2)", "ball(2)"),
        ("(abs(x1), x2)", "ball(2)"),
        mixing=written(SAME),
    )
    proved("monotone-operator", None, ("x - 1/x", "nonzero(1)"), mixing=written("x"))
    proved("monotone-operator", None, ("x1", "ball(2)"), mixing=written("x"))
    stages = [
        {"stop": 1, "proof": found(INJECTIVE_ON, HALF, "ball(2, 2)"), "space": at("ball(2)"), "into": INSIDE},
        {"stop": 2, "proof": found(INJECTIVE_ON, KLEIN, "ball(2)"), "space": at("R^2")},
    ]
    proved("injective-stages", ((HALF, KLEIN), "ball(2, 2)"), ((HALF, KLEIN), "ball(2, 4)"), stages=stages)
    proved("injective-stages", None, ((HALF, FOLD), "ball(2, 2)"), stages=stages[:1])
    rises = {"function": expression("tanh(x)"), "proof": found(INJECTIVE_ON, "tanh(x)", "[0,inf)^1")}
    proved("injective-profile", (radial("tanh(x)"), "R^2"), (radial("sin(x)"), "R^2"), **rises)
    shifted = {"function": expression("x - 1"), "proof": found(INJECTIVE_ON, "x - 1", "[0,inf)^1")}
    proved("injective-profile", None, (radial("x - 1"), "R^2"), **shifted)
    stalls = {"function": expression("min(x, 1)"), "proof": found(INJECTIVE_ON, "min(x, 1)", "[0,inf)^1")}
    refuted("colliding-profile", (radial("min(x, 1)"), "R^2"), (radial("min(x, 1)"), "ball(2)"), **stalls)
    pair = {"x": ["1", "0"], "y": ["-1", "0"], "layer": 1, "rational": True}
    refuted("pair-in-the-space", (SQUARE, "sphere(2)"), (SQUARE, "simplex(2)"), (SAME, "sphere(2)"), **pair)
    pair |= {"rational": False}
    refuted("pair-in-the-space", ("(cos(x1), x2)", "sphere(2)"), ("(sin(x1), x2)", "sphere(2)"), **pair)
    refuted("pair-in-the-space", None, (SAME, "sphere(2)"), **pair | {"y": [("sqrt", "1"), "0"]})
    part = {"stop": 1, "part": written(SAME), "source": at("(-1/2,1/2)^2"), "into": INSIDE, "injective": cube}
    part["injective"] = found(INJECTIVE_ON, SAME, "(-1/2,1/2)^2")
    fold = found(INJECTIVE_ON, (SAME, FOLD), "(-1/2,1/2)^2")
    refuted("collision-in-a-part", (FOLD, "ball(2)"), (FOLD, "(0,1)^2"), proof=fold, **part)
    line = proof("collapsed-dimensions", layer=2, space=None)
    folds("fold-in-a-part", ("x1", "ball(2)"), ("x1", "simplex(2)"), proof=line, **part)
    few = {"layer": 1, "space": None}
    refuted(
        "too-few-dimensions", (SAME, "sphere(3)"), (SAME, "simplex(3)"), (SAME, "[0,1]^2"), (SAME, "sphere(2)"), **few
    )
    refuted("too-few-dimensions", ("(x1, x2, x4, x5)", "so(3)"), ("(x1, x2, x3, x4, x5, x6)", "so(3)"), **few)
    refuted("too-few-dimensions", None, ("(x1, x2, x3, x4)", "sphere(4)"), (SAME, "so(2)"), **few)
    through = {"layer": 1, "space": at("sphere(2)"), "into": INSIDE}
    refuted("too-few-dimensions", (UNIT, "nonzero(2)"), (UNIT, "sphere(2)"), (SAME, "nonzero(2)"), **through)
    folds("collapsed-dimensions", ("x1", "sphere(2)"), ("x1", "simplex(2)"), **few)
    # SO(3) is immersed in R^4, so Hopf's theorem says nothing of local injectivity.
    folds("collapsed-dimensions", None, ("(x1, x2, x4, x5)", "so(3)"), **few)


def _coverings(table):
    local, proved = table.about(LOCALLY_INJECTIVE_ON, "proved"), table.about(COVERING_ON, "proved")
    local("immersion", (SQUARE, "nonzero(2)"), (SQUARE, "ball(2)"), ("x1", "sphere(2)"), ("abs(x)", "R^1"))
    proper = {"into": INSIDE, "injective": False, "proof": IMMERSED}
    proved(
        "proper-covering",
        (SQUARE, "sphere(2)", "sphere(2)"),
        (SAME, "sphere(2)", "R^2"),
        (SAME, "sphere(2)", "nonzero(2)"),
        ("x", "[0,1]^1", "R^1"),
        ("(x1, x2, x3, x4)", "so(2)", "stiefel(2,2)"),
        **proper,
    )
    ceilings = [expression("sqrt(x1^2 + x2^2)"), expression("1/sqrt(x1^2 + x2^2)")]
    proved(
        "proper-covering",
        (SQUARE, "nonzero(2)", "nonzero(2)"),
        (SAME, "nonzero(2)", "R^2"),
        ceilings=ceilings,
        **proper,
    )
    proved("proper-covering", None, ("exp(x)", "R^1", "R^1"), ceilings=[expression("x^2")], **proper)
    proved("proper-covering", None, ("exp(x)", "R^1", "R^1"), ceilings=[expression("log(x)^2")], **proper)
    proved("proper-covering", None, ("x", "(0,1)^1", "[0,1]^1"), ceilings=["1", "1"], **proper)
    proved(
        "expanding-covering",
        (CIRCLE, "R^1", "sphere(2)"),
        ("(cos(exp(x)), sin(exp(x)))", "R^1", "sphere(2)"),
        (CIRCLE, "(0,7)^1", "sphere(2)"),
        ("(exp(x1), x2/exp(x1))", "R^2", "R^2"),
        into=INSIDE,
        volume={},
        trace={},
    )
    double = found(COVERING_ON, QUATERNION, "sphere(4)", "so(3)")
    sheets = table.about(SHEETS, "proved")
    sheets(
        "universal-cover", (QUATERNION, "sphere(4)", "so(3)", 2), (QUATERNION, "sphere(4)", "so(3)", 1), proof=double
    )
    same = "(x1, x2, x3, x4, x5, x6, x7, x8, x9)"
    identity = proof("two-sided-inverse", inverse=written(same), ways=[{"into": INSIDE, "back": BACK}] * 2)
    sheets(
        "universal-cover",
        None,
        (same, "so(3)", "so(3)", 2),
        proof=proof("embedding-as-covering", because="onto", proof=identity),
    )


def _homeomorphisms(table):
    proved = table.about(HOMEOMORPHISM_ONTO, "proved")
    both = {"inverse": written(GROW), "ways": [{"into": INSIDE, "back": BACK}] * 2}
    proved(
        "two-sided-inverse",
        (SHRINK, "R^2", "ball(2)"),
        (SHRINK, "R^2", "ball(2, 2)"),
        (SHRINK, "ball(2)", "ball(2)"),
        **both,
    )
    shrinks, grows = proof("two-sided-inverse", **both), GROWS
    stages = [{"stop": 1, "space": at("ball(2)"), "proof": shrinks}, {"stop": 2, "space": at("R^2"), "proof": grows}]
    proved("stages-onto", ((SHRINK, GROW), "R^2", "R^2"), ((SHRINK, GROW), "R^2", "ball(2)"), stages=stages)
    proved("stages-onto", None, ((SHRINK, FOLD), "R^2", "ball(2)"), stages=stages[:1])
    shear, cone = ((1, 2), (0, 1)), ("spd(2)", "spd(2)")
    moved = congruence(*shear, plus=[1.0, 0, 0, 1])
    proved("affine-onto", (congruence(*shear), *cone), (moved, *cone), weight=array(shear), scale="1")
    proved("affine-onto", None, (congruence((1, 2)), "spd(2)", "spd(1)"), weight=array([[1, 2]]), scale="1")
    upper = Graph.chain(4, [ModelLayer("select", {"indices": [0, 1, 3]})])
    left = proof("left-inverse", inverse=written("(x1, x2, x2, x3)"), proof=BACK)
    proved("affine-onto", (upper, "sym(2)", "R^3"), (upper, "spd(2)", "R^3"), injective=left)
    proved("affine-onto", None, ("exp(x)", "R^1", "R^1"), injective=found(INJECTIVE_ON, "exp(x)", "R^1"))
    spread = Graph.chain(3, [ModelLayer("select", {"indices": [0, 1, 1, 2]})])
    left = proof("left-inverse", inverse=written("(x1, x2, x4)"), proof=BACK)
    proved("affine-onto", (spread, "R^3", "sym(2)"), (spread, "R^3", "R^4"), injective=left, into=INSIDE)
    for true, *false in (
        (
            (radial("tanh(x)"), "R^2", "ball(2)"),
            (radial("tanh(x)"), "R^2", "ball(2, 2)"),
            (radial("tanh(x)"), "R^2", "R^2"),
        ),
        ((spectral("exp(x)"), "sym(2)", "spd(2)"), (spectral("exp(x)"), "sym(2)", "sym(2)")),
    ):
        by = profiles.onto(true[0], *map(space, true[1:])).proof
        proved("profile-onto", true, *false, **by["evidence"])
    logarithm = spectral("log(x)"), "spd(2)", "sym(2)"
    evidence = profiles.onto(logarithm[0], *map(space, logarithm[1:])).proof["evidence"]
    proved("profile-onto", logarithm, (spectral("log(x)"), "spd(2)", "spd(2)"), **evidence)
    turn = "(x2, -x1, x3)", "sphere(3)", "sphere(3)"
    covers = proof("proper-covering", into=INSIDE, injective=False, proof=IMMERSED)
    proved("single-sheet", turn, (SQUARE, "sphere(2)", "sphere(2)"), covering=covers, injective=None)
    ceilings = [expression("x^2"), expression("1/x^2")]
    both = proof("proper-covering", into=INSIDE, injective=False, proof=IMMERSED, ceilings=ceilings)
    proved("single-sheet", None, ("abs(x)", "nonzero(1)", "(0,inf)^1"), covering=both, injective=None)
    left = proof("left-inverse", inverse=written(SAME), proof=BACK)
    proved("single-sheet", (SAME, "sphere(2)", "sphere(2)"), covering=covers, injective=left)


def _reductions(table):
    chart = {"chart": written(SHRINK), "source": at("R^2")}
    chart["change"] = proof("two-sided-inverse", inverse=written(GROW), ways=[{"into": INSIDE, "back": BACK}] * 2)
    undone = proof("left-inverse", inverse=written(SAME), proof=BACK)
    onto = proof("two-sided-inverse", inverse=written(SAME), ways=[{"into": INSIDE, "back": BACK}] * 2)
    pair = proof("pair-in-the-space", x=["1", "0"], y=["-1", "0"], layer=2, rational=False)
    table.about(INJECTIVE_ON, "proved")("recharted-injection", (GROW, "ball(2)"), (GROW, "R^2"), proof=undone, **chart)
    refuted = table.about(INJECTIVE_ON, "refuted")
    refuted("recharted-no-injection", (FOLD, "ball(2)"), (FOLD, "(0,1)^2"), proof=pair, **chart)
    factors = {"inner": written(SAME), "outer": written(SAME), "source": at("R^2"), "change": onto, "proof": undone}
    table.about(INJECTIVE_ON, "proved")("recharted-injection", ("(x1 + 0*x2, x2)", "R^2"), (FOLD, "R^2"), **factors)
    for claim, name, rule in (
        (SECTION_ON, "section", "inverse-as-section"),
        (COVERING_ON, "covering", "embedding-as-covering"),
    ):
        proved, refuted = table.about(claim, "proved"), table.about(claim, "refuted")
        embeds = proof(rule, because="onto", proof=onto)
        proved(f"recharted-{name}", (GROW, "ball(2)", "R^2"), (GROW, "ball(2, 1/2)", "R^2"), proof=embeds, **chart)
        larger = proof(f"faulty-{name}", fault="larger")
        wide = "(x1, x2, 0)", "ball(2)", "R^3"
        refuted(f"recharted-no-{name}", wide, (SAME, "ball(2)", "ball(2)"), proof=larger, **chart)
        proved(rule, (SAME, "ball(2)", "ball(2)"), (SAME, "ball(2)", "R^2"), because="onto", proof=onto)
        back = {"because": "inverse", "inverse": written(SAME), "proof": BACK}
        proved(rule, (SAME, "ball(2)", None), (SAME, "ball(2)", "R^2"), **back)
        proved(rule, (SAME, "sphere(2)", None), (SQUARE, "sphere(2)", None), because="topology", proof=undone)
        proved(rule, None, (SAME, "sphere(2)", None), because="hope", proof=undone)
        # These two are true, but not for this reason: such a curve may come back to one of its own points.
        for curve, domain, target in (("(x, x)", "(-1,2)^1", "R^2"), ("x", "[0,1)^1", "R^1")):
            injective = found(INJECTIVE_ON, curve, domain)
            proved(rule, None, (curve, domain, None), because="topology", space=at(target), proof=injective)
        opened = {"because": "topology", "space": at("ball(2)"), "into": INSIDE, "proof": undone}
        proved(rule, (SAME, "ball(2)", None), **opened)
        refuted(f"faulty-{name}", wide, (SAME, "ball(2)", "ball(2)"), fault="larger")
    sections, covers = table.about(SECTION_ON, "refuted"), table.about(COVERING_ON, "refuted")
    homeomorphic = table.about(HOMEOMORPHISM_ONTO, "refuted")
    hole = found(INTO, UNIT, "ball(2)", "R^2")
    refuted = table.about(INJECTIVE_ON, "refuted")
    refuted("faulty-injection", (UNIT, "ball(2)"), (UNIT, "sphere(2)"), fault="undefined", proof=hole)
    sections("faulty-section", None, ("x1", "R^2", "R^1"), fault="smaller")
    covers("faulty-covering", ("x1", "R^2", "R^1"), (SAME, "R^2", "R^2"), fault="smaller")
    line = proof("collapsed-dimensions", layer=1, space=None)
    covers("faulty-covering", ("x1", "R^2", None), ("x1", "simplex(2)", None), fault="folds", proof=line)
    folded = proof("faulty-covering", fault="folds", proof=line)
    covers("faulty-covering", ("x1", "R^2", "R^1"), ("x1", "R^1", "R^1"), fault="image", proof=folded)
    covers("faulty-covering", None, (CIRCLE, "R^1", "sphere(2)"), fault="unlike")
    leaves = proof("leaves-the-space", point=["3/4", "0"])
    homeomorphic(
        "faulty-homeomorphism",
        ("(2*x1, 2*x2)", "ball(2)", "ball(2)"),
        (SAME, "ball(2)", "ball(2)"),
        fault="leaves",
        proof=leaves,
    )
    away = proof("bounded-away", start=0, within=at("ball(2, 1/2)"), point=["3/4", "0"], proof=INSIDE)
    homeomorphic(
        "faulty-homeomorphism",
        (HALF, "ball(2)", "ball(2)"),
        (SAME, "ball(2)", "ball(2)"),
        fault="misses",
        floor="1/4",
        proof=away,
    )
    homeomorphic(
        "faulty-homeomorphism",
        (CIRCLE, "R^1", "sphere(2)"),
        (SHRINK, "R^2", "ball(2)"),
        ("(x1, x2, -x2, x1)", "sphere(2)", "so(2)"),
        ("(x1, x2, x3, x4, x5, x6)", "so(3)", "stiefel(3,2)"),
        ("x", "nonzero(1)", "fullrank(1,1)"),
        fault="unlike",
    )


def _sections(table):
    table.about(GIVEN_SECTION_ON, "proved")(
        "right-inverse-on",
        (UNIT, "nonzero(2)", SAME),
        (UNIT, "nonzero(2)", "(x2, x1)"),
        ("x1", "sphere(2)", "(x1, 0)"),
    )
    table.about(GIVEN_SECTION_ON, "refuted")(
        "no-right-inverse-on",
        (UNIT, "nonzero(2)", "(x2, x1)"),
        (UNIT, "nonzero(2)", SAME),
        point=["1", "0"],
    )
    table.about(GIVEN_SECTION_ON, "refuted")("no-right-inverse-on", ("x1", "sphere(2)", "(x1, 0)"), point=["0", "1"])
    proved, refuted = table.about(SECTION_ON, "proved"), table.about(SECTION_ON, "refuted")
    given = {"section": written(SAME), "proof": proof("right-inverse-on")}
    proved(
        "section-of-the-image",
        (UNIT, "nonzero(2)", None),
        (UNIT, "nonzero(2)", "R^2"),
        (SQUARE, "sphere(2)", None),
        **given,
    )
    lift = {"section": written(SAME), "continuous": INSIDE, "into": INSIDE, "back": BACK, "within": None}
    proved(
        "section-of-the-space",
        (UNIT, "nonzero(2)", "sphere(2)"),
        (SAME, "R^2", "sphere(2)"),
        (SAME, "R^2", "[0,1]^2"),
        (UNIT, "R^2", "sphere(2)"),
        (SQUARE, "sphere(2)", "sphere(2)"),
        **lift,
    )
    proved("section-of-the-space", (SAME, "[0,1]^2", "[0,1]^2"), (SAME, "R^2", "[0,1]^2"), **lift | {"within": INSIDE})
    front, rest = proof("section-of-the-space", **lift), proof("section-of-the-image", **given)
    stages = {"stop": 1, "middle": at("sphere(2)"), "into": INSIDE, "front": front, "proof": rest}
    proved("section-stages", ((UNIT, SAME), "nonzero(2)", None), ((UNIT, SQUARE), "nonzero(2)", None), **stages)
    for profile, other in (("min(x, 1)", "x^3 - 3*x"), (None, "x*(x - 1)")):
        lemma = sections.on_boxes.decide(graph(profile or other), space("[0,inf)^1").sides, 0).proof
        evidence = {"function": expression(profile or other), "proof": lemma}
        true = profile and (radial(profile), "R^2", None)
        proved(
            "profile-section", true, (radial(other), "R^2", None), (radial(profile or other), "R^2", "R^2"), **evidence
        )
    pair = proof("pair-in-the-space", x=["1", "0"], y=["-1", "0"], layer=1, rational=True)
    sheets = {"covering": False, "local": IMMERSED, "collision": pair}
    refuted(
        "several-sheets",
        (SQUARE, "sphere(2)", None),
        (FOLD, "R^2", None),
        (SQUARE, "nonzero(2)", "(0,inf)^2"),
        **sheets,
    )
    opposite = proof("pair-in-the-space", x=["1"], y=["-1"], layer=1, rational=True)
    refuted("several-sheets", None, ("x^2", "nonzero(1)", None), **sheets | {"collision": opposite})
    covers = proof("proper-covering", into=INSIDE, injective=False, proof=IMMERSED)
    refuted("several-sheets", (SQUARE, "sphere(2)", "sphere(2)"), **sheets | {"covering": True, "local": covers})
    refuted(
        "no-retract", (CIRCLE, "R^1", "sphere(2)"), (UNIT, "nonzero(2)", "sphere(2)"), ("x1", "R^2", "R^1"), into=INSIDE
    )
    whole = {"space": at("so(3)"), "into": INSIDE, "part": written("(x1, x2, x3, x4)"), "source": at("sphere(4)")}
    constant = "(1, 0, 0, 0, 1, 0, 0, 0, 1)", "nonzero(4)", None
    refuted("no-retract", (QUATERNION_HEAD, "nonzero(4)", None), constant, inside=INSIDE, covering=covers, **whole)


def _universality(table):
    def proved(true, *false, **evidence):
        table.add("proved", proof("regular-ends-on-spaces", **evidence), true, *false)

    undone = proof("left-inverse", inverse=written(SHRINK), proof=BACK)
    lift = {"by": "section", "lift": written(GROW), "proof": BACK}
    wide, narrow = (Core(2, 2, (Hidden(width, ("relu", "x1")),), "depth") for width in (5, 1))
    dense = lemma_of(core_result(Architecture(None, ["(-inf,inf)"], wide)))
    proved(
        model(GROW, "ball(2)", SHRINK, "ball(2)", wide),
        model(GROW, "ball(2)", SHRINK, "ball(2)", narrow),
        model(FOLD, "ball(2)", SHRINK, "ball(2)", wide),
        model(GROW, "ball(2)", SHRINK, "ball(2, 2)", wide),
        model(GROW, "ball(2)", None, "ball(2)", wide),
        model(GROW, "ball(2)", SHRINK, "ball(2)", Core(1, 2)),
        model(GROW, "ball(2)", SHRINK, "ball(2)", Core(2, 1)),
        core=dense,
        features=undone,
        readout=lift,
    )
    proved(None, model(None, "R^2", SHRINK, "R^2"), readout=lift | {"source": at("ball(2)")})
    proved(None, model(None, "R^2", SAME, "sphere(2)"), readout={"by": "section", "lift": written(SAME), "proof": BACK})
    around = {"by": "covering", "proof": proof("expanding-covering", into=INSIDE, volume={}, trace={})}
    proved(model(None, "ball(2)", CIRCLE, "sphere(2)"), model(None, "sphere(2)", CIRCLE, "sphere(2)"), readout=around)
    covers = proof("proper-covering", into=INSIDE, injective=False, proof=IMMERSED)
    sphere = {"by": "covering", "lift": written("(x1, x2, x3, x4)"), "source": at("sphere(4)"), "proof": covers}
    proved(model(None, "R^2", QUATERNION_HEAD, "so(3)"), model(None, "so(3)", QUATERNION_HEAD, "so(3)"), readout=sphere)
    logits = "(1/(1 + exp(x)), exp(x)/(1 + exp(x)))"
    interior = {"by": "interior", "proof": found(SECTION_ON, logits, "R^1", "simplex(2)")}
    proved(model(None, "ball(2)", logits, "simplex"), model(None, "ball(2)", logits, "[0,1]^2"), readout=interior)
    fills = lemma_of(conclusion(Architecture(None, ["(-inf,inf)"], Core(2, 1), graph("sigmoid(x)"), ["[0,1]"]), 0))
    convex = {"by": "convex", "proof": fills}
    proved(
        model(None, "ball(2)", "sigmoid(x)", "[0,1]^1"), model(None, "ball(2)", "sigmoid(x)", "[0,2]^1"), readout=convex
    )
    image = lemma_of(conclusion(Architecture(None, ["(-inf,inf)"], Core(2, 1), graph(CIRCLE)), 0))
    proved(None, model(None, "sphere(2)", CIRCLE, None), readout={"by": "convex", "proof": image})

    pair = proof("pair-in-the-space", x=["1", "0"], y=["-1", "0"], layer=1, rational=True)
    merged = model(SQUARE, "sphere(2)", None, None)
    false = model(SAME, "sphere(2)", None, None), model(SQUARE, "sphere(2)", "0*x", None)
    table.add("refuted", proof("merged-in-the-space", proof=pair), merged, *false)
    away = proof("bounded-away", start=0, within=at("ball(2)"), point=["3/2", "0"], proof=INSIDE)
    short, filled = (model(None, "R^2", SHRINK, targets) for targets in ("ball(2, 2)", "ball(2)"))
    table.add("refuted", proof("missed-targets", floor="1/2", proof=away), short, filled)
    flat = lemma_of(core_result(Architecture(None, ["(-inf,inf)"], narrow)))
    charts = {"features": GROWS, "box": at("R^2"), "proof": flat}
    charts["readout"] = found(HOMEOMORPHISM_ONTO, SHRINK, "R^2", "ball(2)")
    ends = GROW, "ball(2)", SHRINK, "ball(2)"
    table.add("refuted", proof("core-between-charts", **charts), model(*ends, narrow), model(*ends, wide))
    bare = proof("core-between-charts", **charts | {"features": INSIDE, "readout": None})
    table.add("refuted", bare, model(None, "R^2", None, None, narrow))
    out_of_reach = proof("identity-out-of-reach", into=INSIDE)
    false = [model(None, domain, CIRCLE, "sphere(2)") for domain in ("ball(2)", "sphere(3)")]
    table.add("refuted", out_of_reach, model(None, "sphere(2)", CIRCLE, "sphere(2)"), *false)
    table.add("refuted", out_of_reach, None, model(None, "[0,1]^1", "sigmoid(x)", "[0,1]^1"))
    hole = images.undefined_at(graph(QUATERNION_HEAD), ("0",) * 4)
    table.add(
        "refuted", proof("identity-out-of-reach", into=INSIDE, **hole), model(None, "so(3)", QUATERNION_HEAD, "so(3)")
    )
    hole = images.undefined_at(graph(UNIT), ("0", "0"))
    table.add(
        "refuted",
        proof("identity-out-of-reach", into=INSIDE, **hole),
        None,
        model(None, "sphere(2)", UNIT, "sphere(2)"),
    )


def _less_symmetric(table):
    """True certificates in which no two roles could be exchanged unnoticed."""
    table.about(LOCALLY_INJECTIVE_ON, "proved")("immersion", ("(exp(x1), x2)", "R^2"), bound=None)
    sheared = "(x1 + x2, x2)", "R^2", "R^2"
    table.about(COVERING_ON, "proved")("expanding-covering", sheared, into=INSIDE, volume={}, trace={})
    for falling in ((spectral("exp(-x)"), "sym(2)", "spd(2)"), (radial("-tanh(x)"), "R^2", "ball(2)")):
        evidence = profiles.onto(falling[0], *map(space, falling[1:])).proof["evidence"]
        table.about(HOMEOMORPHISM_ONTO, "proved")("profile-onto", falling, **evidence)
    into, doubled = table.about(INTO, "proved"), Graph.chain(4, [affine(2 * np.eye(4))])
    into("into-by-matrix", (doubled, "spd(2)", "spd(2)"), weight=array([[1, 0], [0, 1]]), scale="2")
    into("into-by-matrix", (doubled, "sym(2)", "sym(2)"))
    away = {"start": 0, "within": at("[1,3]^1"), "point": ["-1"], "axis": 0, "proof": INSIDE}
    table.about(MISSES, "proved")("bounded-away", ("sin(x) + 2", "R^1", "R^1", "2"), **away)
    upper = Graph.chain(4, [ModelLayer("select", {"indices": [0, 1, 1, 3]})])
    for log in (spectral("log(x)"), (upper, spectral("log(x)"))):
        table.about(INVERSE_ON, "proved")("inverse-profiles", (log, "spd(2)", spectral("exp(x)")))
    table.about(HOMEOMORPHISM_ONTO, "refuted")("faulty-homeomorphism", ("x", "[0,1]^1", "R^1"), fault="unlike")


@cache
def table():
    made = Table()
    for family in (
        _images,
        _injections,
        _coverings,
        _homeomorphisms,
        _reductions,
        _sections,
        _universality,
        _less_symmetric,
    ):
        family(made)
    return made


def without_each_lemma(evidence):
    """The evidence with one of its own lemmas replaced by no proof, for each lemma in turn."""
    if isinstance(evidence, dict) and evidence.keys() == {"rule", "evidence"}:
        yield NO_PROOF
    elif isinstance(evidence, dict):
        for key, item in evidence.items():
            yield from ({**evidence, key: changed} for changed in without_each_lemma(item))
    elif isinstance(evidence, list):
        for index, item in enumerate(evidence):
            yield from ([*evidence[:index], changed, *evidence[index + 1 :]] for changed in without_each_lemma(item))
