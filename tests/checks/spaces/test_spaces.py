"""`check` on spaces: true answers, bad input, and the agreement of a model with its reading."""

from dataclasses import dataclass

import numpy as np
import pytest
from support.spaces import KLEIN, NETWORKS, QUATERNION, QUESTIONS, SQUARE, asked

import verify
from benchmarks.generated_spaces import judge
from verify import reference
from verify.checks.spaces import points
from verify.checks.spaces.common import from_typed
from verify.errors import InputError
from verify.maps.models import reference_reader
from verify.maps.spaces import read_space

SPACES = ["ball(3, 0.5)", "sphere(3)", "nonzero(2)", "simplex(3)", "hyperboloid(3, c=2)", "sym(2)", "spd(3)", "so(3)"]


@pytest.mark.parametrize(("name", "question", "domain", "space", "truth"), QUESTIONS)
def test_the_answer_is_true(name, question, domain, space, truth):
    assert asked(name, question, domain, space)[0].verdict == truth


def test_a_map_may_be_injective_on_a_space_and_not_on_the_box_around_it():
    assert asked(KLEIN, "injective", "ball(2)", None)[0].verdict == "proved"
    assert asked(KLEIN, "injective", "(-1,1)^2", None)[0].verdict == "refuted"


def test_a_map_may_be_injective_on_each_chart_and_not_on_the_whole():
    for chart in ("(x, sqrt(1 - x^2))", "(x, -sqrt(1 - x^2))", "(sqrt(1 - x^2), x)", "(-sqrt(1 - x^2), x)"):
        first, second = chart[1:-1].split(", ")
        on_the_chart = SQUARE.replace("x1", "A").replace("x2", f"({second})").replace("A", f"({first})")
        assert verify.check(on_the_chart, "injective", "(-0.8,0.8)")[0].verdict == "proved"
    answer = asked(SQUARE, "injective", "sphere(2)", None)[0]
    assert answer.verdict == "refuted"
    assert [float(entry) for entry in answer["witness"]["x"]] == [-float(entry) for entry in answer["witness"]["y"]]


def test_quaternions_cover_the_rotations_twice():
    covering, sheets = asked(QUATERNION, "covering", "sphere(4)", "so(3)")
    assert (covering.verdict, sheets.verdict) == ("proved", "proved")
    assert "2 sheets" in sheets.claim


@pytest.mark.parametrize(("space", "verdict"), [("ball(2)", "proved"), ("ball(2, 1/2)", "refuted")])
def test_injectivity_with_a_space_also_says_whether_the_values_lie_there(space, verdict):
    answer, into = asked(KLEIN, "injective", "ball(2)", space)
    assert (answer.verdict, into.id, into.verdict) == ("proved", "into", verdict)


@pytest.mark.parametrize(("back", "verdict"), [("(x1, x2, 1 - x1 - x2)", "proved"), ("(x1, x2, x1)", "refuted")])
def test_an_inverse_is_checked_modulo_the_equations(back, verdict):
    assert verify.check("(x1, x2)", "inverse", "simplex(3)", inverse=back)[0].verdict == verdict


@pytest.mark.parametrize(("section", "verdict"), [("(x, sqrt(1 - x^2))", "proved"), ("(x, 0)", "refuted")])
def test_a_given_section_must_land_in_the_space(section, verdict):
    assert verify.check("x1", "section", "sphere(2)", section=section)[0].verdict == verdict


@pytest.mark.parametrize(
    ("subject", "options", "cause"),
    [
        ("(x1, x2, x3)", {"domain": "ball(2)"}, "has 2 coordinates, but the map takes 3"),
        ("(x1, x2)", {"domain": "ball(3)"}, "has 3 coordinates, but the map takes 2"),
        ("(x1, x2)", {"domain": "so(3)"}, "has 9 coordinates, but the map takes 2"),
        ("(x1, x2)", {"domain": "bal(2)"}, "unknown space"),
        ("(x1, x2)", {"domain": "ball(2, 0)"}, "radius must be a positive"),
        ("(x1, x2)", {"domain": "ball(2)", "dtype": "float32"}, "--dtype looks for collisions in a box"),
        ("(x1, x2)", {"property": "covering", "space": "so(3)"}, "--space: .* the map gives 2"),
        ("(x1, x2, 0)", {"property": "inverse"}, "needs the map to check"),
        ("(x1, x2)", {"inverse": "(x1, x2)"}, "--inverse goes with --property inverse"),
        (NETWORKS["spd"](), {"property": "universal", "domain": "spd(3)"}, "has 9 coordinates"),
    ],
)
def test_bad_input_is_refused_with_its_cause(subject, options, cause):
    with pytest.raises(InputError, match=cause):
        verify.check(subject, **options)


@pytest.mark.parametrize("name", [*SPACES, "stiefel(4,2)", "fullrank(3,2)"])
def test_probes_lie_in_their_space(name):
    space = from_typed(read_space(name))
    assert points.contains(space, points.probes(space)).all()


def test_a_model_that_differs_from_its_reading_near_the_edge_gets_no_verdict(monkeypatch):
    @dataclass(frozen=True)
    class Clipped(reference.HyperbolicNetwork):
        def __call__(self, x):
            return super().__call__(x * np.minimum(1, 0.98 / np.linalg.norm(x, axis=-1, keepdims=True)))

    is_reference = reference_reader.is_reference
    for module in (reference_reader, verify.maps.subject):
        monkeypatch.setattr(module, "is_reference", lambda part: isinstance(part, Clipped) or is_reference(part))
    (answer,) = verify.check(Clipped(reference.Affine(np.eye(2) / 4, np.zeros(2))), "injective")
    assert answer.verdict == "undecided"
    assert "the model itself gives" in answer.reason


@pytest.mark.parametrize("seed", range(20))
def test_the_brute_force_does_not_contradict_a_generated_map(seed):
    verdict, opinion = judge(seed)
    assert verdict in ("proved", "refuted")
    assert opinion != "false"


def test_a_formula_is_judged_on_the_very_ball_that_is_given():
    answer = verify.check("(0.9999999*x1, 0.9999999*x2)", "homeomorphism", "ball(2)", space="ball(2)")[0]
    assert answer.verdict == "refuted"
    assert "within radius 0.9999999." in answer.reason
