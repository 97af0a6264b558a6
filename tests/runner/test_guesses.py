"""A costly proof is checked once, and a wrong guess costs only time."""

import numpy as np
import pytest

from verify.checks.injectivity import decide
from verify.guesses import guessing, probably
from verify.kernel.core import Context
from verify.maps.domain import read_domain
from verify.maps.graph import Graph, activation, affine
from verify.runner.settling import search_and_settle

RELU = activation(("relu", "x1"))


@pytest.fixture
def applied(monkeypatch):
    """Every rule that the kernel is asked to apply."""
    rules, derive = [], Context.derive

    def noted(self, statement, verdict, proof):
        rules.append(proof["rule"])
        derive(self, statement, verdict, proof)

    monkeypatch.setattr(Context, "derive", noted)
    return rules


def answer(weight, *rest):
    graph = Graph.chain(weight.shape[1], [affine(weight), *rest])
    (settled,) = search_and_settle(lambda seed: [decide(graph, read_domain(None, graph.inputs), seed)], 0)
    return settled.result


def gaussian(rows, columns):
    return np.random.default_rng(0).standard_normal((rows, columns), dtype=np.float32)


def test_a_large_tree_is_checked_once(applied):
    assert answer(gaussian(56, 7), RELU).verdict == "proved"
    assert applied.count("relu-cells") == 1


def test_a_gram_matrix_is_factorised_once(applied):
    assert answer(gaussian(500, 300)).verdict == "proved"
    assert applied.count("least-singular-value-in-floats") == 1


def test_a_matrix_too_close_to_singular_for_the_guess_is_still_proved():
    weight = gaussian(500, 300)
    weight[:, 0] *= 2.0**-60
    result = answer(weight)
    assert (result.verdict, result["rules"]) == ("proved", ["full-rank"])


def test_a_singular_matrix_is_refuted_despite_the_guess():
    weight = gaussian(500, 300)
    weight[:, 0] = 0
    assert answer(weight).verdict == "refuted"


def test_a_tree_whose_rows_are_not_in_general_position_is_still_decided():
    weight = gaussian(56, 7)
    assert answer(np.vstack([weight, 2 * weight]), RELU).verdict == "proved"


def test_outside_the_runner_a_search_asks():
    assert not probably(lambda: False)
    with guessing() as unasked:
        assert probably(lambda: False)
    assert [question() for question in unasked] == [False]
    assert not probably(lambda: False)
