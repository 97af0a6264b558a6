from fractions import Fraction

import numpy as np
import pytest

from verify.errors import InputError
from verify.maps.spec import Spec
from verify.runner.kinds import read_kind
from verify.runner.settling import settle


def decide(kind, **fields):
    return settle(read_kind(kind, Spec(fields))(0)).result


def test_the_witness_collides_in_the_certified_draw():
    proposal = read_kind("random-injective", Spec({"law": "-2,3", "widths": [3, 4, 4], "activation": "prelu(x, 0.5)"}))(
        5
    )
    result = settle(proposal).result
    x, y = (np.array([Fraction(entry) for entry in result["witness"][name]]) for name in "xy")
    weight = proposal.certificate["evidence"]["draw"][0]["weight"]
    assert result.verdict == "refuted"
    assert list(x) != list(y)
    assert list(weight @ x) == list(weight @ y)


@pytest.mark.parametrize(
    ("law", "widths", "activation", "probability", "verdict"),
    [
        ("ternary", [1, 2], "tanh(x)", 1, "refuted"),
        ("rademacher", [1, 1, 1], "tanh(x)", 1, "proved"),
        ("rademacher", [1, 1, 2, 2], "tanh(x)", 1, "undecided"),
        ("rademacher", [100, 100], "tanh(x)", 1, "refuted"),
        ("rademacher", [3, 3], "-x", "3/8", "proved"),
        ("rademacher", [3, 3], "x^3", "5/8", "refuted"),
        ("gaussian", [3, 3], "relu(x)", 1, "undecided"),
    ],
)
def test_probability_of_injectivity(law, widths, activation, probability, verdict):
    assert (
        decide("random-injective", law=law, widths=widths, activation=activation, probability=probability).verdict
        == verdict
    )


@pytest.mark.parametrize(("activation", "verdict"), [("elu(x)", "proved"), ("-x", "refuted"), ("gelu(x)", "refuted")])
def test_assumption_on_the_activation(activation, verdict):
    law = {"-2": "1/8", "0": "3/4", "2": "1/8"}
    assert decide("random-assumption", law=law, widths=[2, 2], activation=activation).verdict == verdict


def test_rank_counts_unless_told_to_sample():
    assert decide("rank", law="binary", widths=[2, 2])["probability"]["exact"] == "5/8"
    assert decide("rank", law="binary", widths=[2, 2], samples=50)["probability"]["samples"] == 50


def test_narrow_fit_on_given_points():
    points = [[0, 0, "1/3"], [0, 1, 0], [1, 0, 0], [1, 1, 9]]
    assert decide("narrow-fit", points=points, labels=[0, 1, 1, 0]).verdict == "proved"
    assert decide("narrow-fit", points=points, labels=[0, 1, 1, 0], claim="too-narrow").verdict == "refuted"


@pytest.mark.parametrize(
    ("kind", "fields", "name"),
    [
        ("rank", {"law": "cauchy", "widths": [2, 2]}, "law"),
        ("rank", {"law": "binary", "widths": [9000, 9000], "samples": 5}, "samples"),
        ("random-injective", {"law": "binary", "widths": [2, 2], "activation": "x1 + x2"}, "activation"),
        ("random-injective", {"law": "binary", "widths": [2, 2], "activation": "x", "probability": 2}, "probability"),
        ("narrow-fit", {"points": [[1], [1]], "labels": [0, 1]}, "labels"),
        ("narrow-fit", {"points": [[1], [2]], "labels": [0, 2]}, "labels"),
    ],
)
def test_a_bad_field_is_named(kind, fields, name):
    with pytest.raises(InputError, match=f"field '{name}'"):
        read_kind(kind, Spec(fields))
