"""Hypotheses of the rules about spaces that a later step would often also stumble over. Each must say so itself."""

import numpy as np
import pytest
from support.formulas import expression
from support.guards import NO_PROOF, array, not_proved, not_refuted, refuses
from support.space_certificates import (
    BACK,
    CIRCLE,
    GROW,
    IMMERSED,
    INSIDE,
    SAME,
    SHRINK,
    at,
    congruence,
    graph,
    model,
    radial,
    space,
    spectral,
    statement,
    written,
)

from verify.certificates import proof
from verify.checks.spaces import profiles
from verify.kernel.core import Context
from verify.kernel.spaces.claims import (
    COVERING_ON,
    GIVEN_SECTION_ON,
    HOMEOMORPHISM_ONTO,
    INJECTIVE_ON,
    INTO,
    INVERSE_ON,
    LOCALLY_INJECTIVE_ON,
    SECTION_ON,
)
from verify.kernel.spaces.profiles import radial_factor
from verify.kernel.spaces.sets import determinant
from verify.kernel.spaces.subjects import composed
from verify.maps.graph import Graph, ModelLayer

NINE = "(x1, x2, x3, x4, x5, x6, x7, x8, x9)"
PROPER = {"into": INSIDE, "injective": False, "proof": IMMERSED}
SHEAR = {"weight": array([[1, 2], [0, 1]]), "scale": "1"}
LINEAR_ONTO = proof("homeomorphic-stages", stages=[])
NOT_PROVED = [
    ("up to 8 inputs", (LOCALLY_INJECTIVE_ON, NINE, "ball(9)"), "immersion", {}),
    ("root may be taken at zero", (LOCALLY_INJECTIVE_ON, "x + 0*sqrt(x)", "[0,1]^1"), "immersion", {}),
    ("closed end", (COVERING_ON, "x", "(0,1)^1", "[0,1]^1"), "proper-covering", PROPER),
    ("not connected", (COVERING_ON, "x", "(0,inf)^1", "nonzero(1)"), "proper-covering", PROPER),
    ("not affine", (INTO, "(x1, x2, x2, x4^2)", "sym(2)", "sym(2)"), "into-by-matrix", {}),
    ("between positive definite", (INTO, congruence((1, 2), (0, 1)), "spd(2)", "so(2)"), "into-by-matrix", SHEAR),
    ("between positive definite", (INTO, congruence((1, 2), (0, 1)), "so(2)", "so(2)"), "into-by-matrix", SHEAR),
    ("wrong shape", (INTO, congruence((1, 2)), "spd(2)", "spd(1)"), "into-by-matrix", SHEAR),
    ("may not be convex", (INJECTIVE_ON, "x", "nonzero(1)"), "monotone-operator", {"mixing": written("x")}),
    ("not square", (INJECTIVE_ON, "x1", "ball(2)"), "monotone-operator", {"mixing": written("x")}),
    ("too large", (INJECTIVE_ON, NINE, "ball(9)"), "monotone-operator", {"mixing": written(NINE)}),
    (
        "other inputs",
        (INJECTIVE_ON, SAME, "R^2"),
        "recharted-injection",
        {"inner": written("x"), "outer": written("x")},
    ),
    ("wrong number", (GIVEN_SECTION_ON, SAME, "ball(2)", "x1"), "right-inverse-on", {}),
    ("names no space", (HOMEOMORPHISM_ONTO, SAME, "R^2", None), "affine-onto", {}),
    ("does not fit the map", (INVERSE_ON, radial("x"), "R^2", "(x1, x2, x3)"), "inverse-profiles", {}),
    (
        "must be the whole space",
        (SECTION_ON, SAME, "(0,1)^2", "R^2"),
        "inverse-as-section",
        {"because": "onto", "proof": LINEAR_ONTO},
    ),
    (
        "stages must end",
        (SECTION_ON, "(x1^2, x2)", "R^2", "R^2"),
        "inverse-as-section",
        {"because": "onto", "proof": LINEAR_ONTO},
    ),
]


@pytest.mark.parametrize(("reason", "fields", "rule", "evidence"), NOT_PROVED)
def test_a_proof_fails_this_hypothesis(reason, fields, rule, evidence):
    not_proved(reason, statement(*fields), rule, **evidence)


@pytest.mark.parametrize(
    ("reason", "parts", "lifting"),
    [
        ("without a readout", (None, "R^2", None, "R^1"), {}),
        ("no simplex", (None, "R^2", "x", "simplex"), {}),
        ("no box", (None, "R^2", SAME, "ball(2)"), {"by": "interior", "proof": NO_PROOF}),
        ("by a section or through", (None, "R^2", SAME, "R^2"), {"by": "hope", "proof": NO_PROOF}),
        ("lift does not fit", (None, "R^2", SAME, "R^2"), {"by": "section", "lift": written("(x1, x2, 0)")}),
        (
            "starts from the space",
            (None, "R^2", SHRINK, "ball(2)"),
            {"by": "section", "lift": written(GROW), "source": at("ball(2, 1/2)"), "proof": BACK},
        ),
    ],
)
def test_universality_fails_this_hypothesis(reason, parts, lifting):
    not_proved(reason, model(*parts), "regular-ends-on-spaces", readout=lifting)


def test_the_identity_is_a_target_of_a_compact_space_only():
    parts = None, "nonzero(2)", CIRCLE, "nonzero(2)"
    not_refuted("one compact space", model(*parts), "identity-out-of-reach", into=INSIDE)


def test_a_section_must_fit_its_map():
    claimed = statement(GIVEN_SECTION_ON, SAME, "ball(2)", "(x1, x2, 5)")
    not_refuted("does not fit", claimed, "no-right-inverse-on", point=["0", "0"])


def test_a_domain_in_two_pieces_may_cover_an_interval_twice():
    ceilings = [expression("x"), expression("1/x")]
    claimed = statement(HOMEOMORPHISM_ONTO, "x^2", "nonzero(1)", "(0,inf)^1")
    covering = proof("proper-covering", ceilings=ceilings, **PROPER)
    not_proved("several sheets", claimed, "single-sheet", covering=covering, injective=None)


def test_a_profile_must_diverge_in_the_stated_direction():
    rising, falling = spectral("exp(x)"), spectral("-exp(x)")
    evidence = profiles.onto(rising, space("sym(2)"), space("spd(2)")).proof["evidence"]
    down = profiles.diverging(expression("-exp(x)"))
    low = profiles.diverging(expression("1/(-exp(-x))"))
    monotone = profiles.prove_monotone(expression("-exp(x)"), space("R^1").sides[0])
    forged = evidence | {"function": expression("-exp(x)"), "monotone": monotone, "ends": [low, down]}
    not_proved(
        "diverges downwards", statement(HOMEOMORPHISM_ONTO, falling, "sym(2)", "spd(2)"), "profile-onto", **forged
    )


def test_a_selection_before_a_spectral_layer_keeps_the_size():
    corner = ModelLayer("select", {"indices": [0]})
    small = Graph.chain(4, [corner, ModelLayer("spectral", {"expression": "x1", "base": np.eye(1)})])
    not_proved("entries are moved", statement(INTO, small, "spd(2)", "spd(1)"), "into-by-profile", cuts=[])


@pytest.mark.parametrize(
    ("reason", "formula"),
    [
        ("keeps the dimension", "(x1, x2, x1)"),
        ("mixes its coordinates", "(x1*x2, x2)"),
        ("applied to one coordinate", "(sin(x1), sin(x2))"),
        ("different factors", "(x1/2, 2*x2)"),
        ("no multiple of its input", "(x2, x1)"),
    ],
)
def test_a_map_that_is_not_radial_has_no_factor(reason, formula):
    refuses(reason, radial_factor, graph(formula).exact, Context())


def test_limits_and_misfits():
    refuses("up to 8 rows", determinant, [["1"] * 9] * 9)
    refuses("not connected", lambda: space("nonzero(1)").loops)
    refuses("do not fit", composed, graph("x").exact, graph(SAME).exact)
