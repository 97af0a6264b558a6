"""The gate notices a graph that differs from its model, and never one that differs by rounding alone."""

import numpy as np
import pytest
from support.networks import gaussian

import verify
from verify import reference
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.maps.agreement import CannotRun, Observation, Original, disagreement, probes
from verify.maps.graph import Graph, activation, affine

X = "x1"


def original(graph, model, dtype="float32"):
    def observe(rows):
        rows = rows.astype(dtype)
        last = np.arange(sum(graph.sizes))[-graph.outputs :]
        return [Observation(np.arange(graph.inputs), rows), Observation(last, model(rows))]

    return Original(graph.exact, dtype, observe)


def verdict(graph, model, box=(LINE,), dtype="float32"):
    return disagreement(original(graph, model, dtype), probes(graph.exact, box))


@pytest.mark.parametrize(
    "model",
    [
        lambda x: np.minimum(x, 1e4),
        lambda x: np.where(np.abs(x) < 1e-5, 0, x),
        lambda x: np.where(x == 0, 1, x),
        lambda x: x * 1.002,
        lambda x: x[:, ::-1],
        lambda x: np.where(x < -100, np.nan, x),
    ],
    ids=["far out", "near zero", "at zero", "slightly", "in another order", "undefined"],
)
def test_a_difference_is_noticed(model):
    assert "the model itself gives" in verdict(Graph.chain(2, [affine(np.eye(2))]), model)


def test_both_sides_of_a_switch_are_tried():
    graph = Graph.chain(1, [activation(("max", ("min", X, "301"), "299"))])
    assert verdict(graph, lambda x: np.clip(x, 299, 301)) is None
    assert verdict(graph, lambda x: np.where((x > 299) & (x < 301), 0, np.clip(x, 299, 301)))


def test_only_the_domain_counts_and_its_edges_do():
    graph, unit = Graph.chain(2, [affine(np.eye(2))]), [Interval(ZERO, ONE, True, True)]
    assert verdict(graph, np.abs, unit) is None
    assert verdict(graph, lambda x: x % 1, unit)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("seed", range(5))
def test_rounding_is_no_difference(seed, dtype):
    first, second = (gaussian(8, 8, seed=seed + k).astype(dtype) for k in (0, 9))
    layers = [affine(first), activation(("*", X, ("sigmoid", X))), affine(second), activation(("sin", X))]

    def model(x):
        hidden = x @ first.T
        return np.sin(hidden / (1 + np.exp(-hidden)) @ second.T)

    assert verdict(Graph.chain(8, layers), model, dtype=dtype) is None


def test_a_model_that_cannot_be_run_is_not_confirmed():
    def model(x):
        raise CannotRun("no such kernel")

    assert "no such kernel" in verdict(Graph.chain(1, [affine([[1.0]])]), model)


def test_a_reference_network_is_run_too(monkeypatch):
    layer = reference.Affine(np.eye(2), np.zeros(2))
    assert verify.check(layer)[0].verdict == "proved"
    call = reference.Affine.__call__

    def capped(self, x):
        return np.minimum(call(self, x), 9)

    capped.__module__ = call.__module__
    monkeypatch.setattr(reference.Affine, "__call__", capped)
    assert [result.verdict for result in verify.check(layer)] == ["undecided"]
