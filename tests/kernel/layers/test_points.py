"""Layers at two points at once, and the slopes of kinks, against values computed directly."""

from itertools import product

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from support.networks import network, select, unit

from verify.certificates import certificate, proof, submit
from verify.kernel import Rejected
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import PRECISION, Context
from verify.kernel.graph import gather
from verify.kernel.intervals import Interval
from verify.kernel.layers.points import Pair, jets, pairs, partials
from verify.maps.graph import ModelLayer, affine, exp_affine

SOFTMAX = ModelLayer("softmax", {"width": 2})
GENERATOR = exp_affine([[0.5, -0.25], [0.75, 0.125]], [2, -3])
# (exp x1, x1, x2)
MIXED = select(0, 0), "exp", ModelLayer("concat", sources=(2, 0))


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(PRECISION):
        yield


@pytest.mark.parametrize(
    ("layers", "x", "y", "known"),
    [
        (["cos"], [2, 3], [-2, 5], [True, False]),
        (["cosh"], [2, 3], [-2, -4], [True, False]),
        (["sin"], [2, 3], [-2, 3], [False, True]),
        (["sin", "relu"], [4, 2, 2], [5, 4, 3], [True, False, False]),
        (["min(sin(x), 1/2)"], [2, 4, 2], [1, 5, 4], [True, False, False]),
        (["max(x, sin(x))"], [2, -2], [5, -3], [True, False]),
        (["min(x, sin(x))"], [2, -2], [5, -3], [False, True]),
        (["exp(-x^2)", "max(x, 0)*0"], [2], [3], [True]),
        (["sqrt(x)"], [4, 4, 2], [9, 3, 9], [True, False, False]),
        ([SOFTMAX], [2, 3, 5, 7], [6, 7, 8, 9], [True, True, False, False]),
        ([SOFTMAX], [2, 3, 5, 7], [6, 5, 8, 10], [False, False, True, True]),
        (["exp", SOFTMAX], [2, 3], [4, 5], [False, False]),
        ([GENERATOR], [2, 3], [2, 3], [True, True]),
        ([GENERATOR], [2, 3], [4, 5], [False, False]),
        (["exp", [[2, 3], [5, -7]]], [2, 3], [4, 5], [False, False]),
        (["exp", [[2, -2], [5, 0]]], [2, 3], [4, 5], [False, False]),
        (["exp", [[2, -2], [5, 0]]], [2, 3], [2, 5], [False, True]),
        ([*MIXED, affine([[2, 3, 5], [7, -2, 3]], [4, 6])], [2, 3], [2, 7], [True, True]),
        ([*MIXED, affine([[2, 3, 5], [0, -2, 3]], [4, 6])], [2, 3], [4, 7], [False, True]),
    ],
)
def test_a_gap_is_known_where_it_is_rational_and_is_the_difference_of_the_outputs(layers, x, y, known):
    graph = network(len(x), *layers)
    values = [[Pair(fmpq(a), fmpq(b), fmpq(b - a)) for a, b in zip(x, y, strict=True)]]
    for layer in graph.exact.layers:
        values.append(pairs(layer, gather(layer, values), Context()))
    assert [pair.gap is not None for pair in values[-1]] == known
    for pair, a, b in zip(values[-1], *graph.evaluate([x, y]), strict=True):
        assert np.allclose([float(pair.x), float(pair.y)], [a, b])
        assert pair.gap is None or np.isclose(float(pair.gap), b - a)


@pytest.mark.parametrize("name", ["min", "max"])
def test_a_kink_between_overlapping_balls_takes_neither_side(name):
    layer = network(2, ModelLayer("formula", {"expressions": [(name, "x1", "x2")]})).exact.layers[0]
    for first, second in product([arb(3, 2), arb(4, 2), arb(3.5, 0.25)], repeat=2):
        (found,) = pairs(layer, [Pair(first, first, fmpq(0)), Pair(second, second, None)], Context())
        assert found.gap is None


def test_a_kink_that_is_just_reached_takes_its_side():
    layer = network(2, ModelLayer("formula", {"expressions": [("max", "x1", "x2")]})).exact.layers[0]
    (found,) = pairs(layer, [Pair(fmpq(2), arb(7, 1), fmpq(5)), Pair(fmpq(2), fmpq(3), fmpq(1))], Context())
    assert found.gap == 5


SIDES = [Interval(fmpq(a), fmpq(b)) for a, b in [(-5, -2), (-3, 0), (-2, 3), (0, 2), (2, 7), (3, 4), (-1, 1)]]


@pytest.mark.parametrize(("name", "function", "arity"), [("abs", abs, 1), ("min", min, 2), ("max", max, 2)])
def test_the_slopes_of_a_kink_span_exactly_its_difference_quotients(name, function, arity):
    step = fmpq(1, 2)
    for box in product(SIDES, repeat=arity):
        grid = list(product(*([side.low, side.low + step, side.high - step, side.high] for side in box)))
        for axis, slopes in enumerate(partials(name, box)):
            moves = [(p, (*p[:axis], p[axis] + step, *p[axis + 1 :])) for p in grid if p[axis] < box[axis].high]
            quotients = [(function(*q) - function(*p)) / step for p, q in moves]
            assert slopes == Interval(min(quotients), max(quotients))


@pytest.mark.parametrize(("name", "side", "slope"), [("max", -3, 0), ("max", 3, 1), ("min", -3, 1), ("min", 3, 0)])
def test_a_side_that_ends_at_the_kink_has_one_slope(name, side, slope):
    kink = Interval.point(fmpq(2))
    moving = kink.hull(Interval.point(fmpq(2 + side)))
    assert partials(name, [moving, kink])[0] == partials(name, [kink, moving])[1] == Interval.point(fmpq(slope))


@pytest.mark.parametrize("name", ["min", "max"])
def test_jets_hold_the_quotients_on_both_sides_of_a_kink(name):
    graph = network(2, ModelLayer("formula", {"expressions": [("*", "x1", (name, "x2", "0"))]}))
    ((_, *slopes),) = jets(graph.exact, [[arb(3, 1), arb(1), arb(0)], [arb(0.5, 2), arb(0), arb(1)]], Context())
    for x, axis in product(product([2, 3], [-1.5, 1.5]), range(2)):
        (before,), (after,) = graph.evaluate([x, x + np.eye(2)[axis]])
        assert slopes[axis].contains(after - before)


def collides(graph, x, y):
    by = proof("collision", x=[*map(str, x)], y=[*map(str, y)], layer=len(graph.layers))
    try:
        return bool(submit(certificate(INJECTIVE(graph.statement(), ["(-inf,inf)"]), "refuted", by)))
    except Rejected:
        return False


def test_a_softmax_merges_shifted_inputs_and_not_reflected_ones():
    graph = network(2, SOFTMAX)
    assert collides(graph, [2, 3], [6, 7])
    assert not collides(graph, [2, 3], [7, 6])


def test_a_collision_is_judged_at_the_stated_layer():
    graph = network(1, "relu", ModelLayer("activation", unit("exp").fields, (0,)), ModelLayer("concat", sources=(1, 2)))
    assert not collides(graph, [-2], [-3])
    assert collides(network(1, "exp", "relu(x - 5)"), [-2], [-3])
