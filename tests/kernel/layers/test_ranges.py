"""Enclosures of layers on boxes with unequal, open and infinite sides."""

from itertools import product

import numpy as np
import pytest
from flint import fmpq
from support.networks import network, unit

from verify.kernel.core import Context
from verify.kernel.intervals import LINE, read_box, read_interval
from verify.kernel.layers import ranges
from verify.maps.graph import ModelLayer, affine
from verify.maps.numeric import to_float

SIDES = {"[2,5]": (2, 5), "[-3,inf)": (-3, np.inf), "(-inf,7]": (-np.inf, 7), str(LINE): (-np.inf, np.inf)}


def image(graph, *sides):
    return ranges.images(graph.exact, read_box(sides), Context())[-1]


def test_a_matrix_takes_a_box_to_the_extremes_of_its_rows_and_attains_them():
    weight, bias = [[2, 3], [5, -7], [-4, 0], [-3, -2], [0, 6]], [3, -2, 5, 7, -4]
    graph = network(2, affine(weight, bias))
    for sides in product(SIDES, repeat=2):
        for found, row, b in zip(ranges.spread(image(graph, *sides), 5), weight, bias, strict=True):
            terms = [[w * end for end in SIDES[side]] for w, side in zip(row, sides, strict=True) if w]
            ends = [b + sum(map(extreme, terms)) for extreme in (min, max)]
            assert [(to_float(end), closed) for end, closed in found.ends] == [(e, np.isfinite(e)) for e in ends]


def test_a_large_matrix_keeps_a_bounded_box_bounded(monkeypatch):
    monkeypatch.setattr(ranges, "DETAIL", 0)
    assert image(network(2, [[2, -3]]), "[2,5]", "[-3,4]") == read_box(["[-8,19]"])


def test_a_softmax_of_one_entry_attains_its_bound_and_never_reaches_zero():
    assert image(network(2, ModelLayer("softmax", {"width": 1})), "[2,5]") == read_box(["(0,1]"])
    assert image(network(2, ModelLayer("log_softmax", {"width": 1})), "[2,5]") == read_box(["(-inf,0]"])


@pytest.mark.parametrize(("sides", "size", "norm"), [(["[-3,2]", "[2,4]"], 2, 5), (["[-3,2]"], 4, 6)])
def test_the_radii_of_a_box_reach_its_farthest_corner(sides, size, norm):
    radii = ranges.radii(read_box(sides), size)
    assert radii.includes(read_interval(f"[0,{norm}]"))
    assert radii.high < norm + fmpq(1, 10**9)


def test_the_radii_of_an_unbounded_box_are_all_there_are():
    assert ranges.radii(read_box(["[-3,inf)"]), 2) == read_interval("[0,inf)")


def test_a_radial_layer_reaches_its_profile_in_both_directions():
    (side,) = image(network(2, ModelLayer("radial", unit("2*(x)").fields)), "[-3,2]", "[2,4]")
    assert side.includes(read_interval("[-6,8]"))


def test_one_side_serves_every_coordinate_of_the_other_box():
    one, inside, across = (read_box(sides) for sides in (["[2,5]"], ["[2,3]", "[4,5]"], ["[2,3]", "[4,6]"]))
    assert ranges.within(inside, one)
    assert not ranges.within(across, one)
    assert ranges.within(one, read_box(["[2,5]", "[-3,7]"]))
    assert not ranges.within(one, read_box(["[2,5]", "[3,7]"]))


def test_a_long_pooling_layer_may_hold_only_its_first_input_in_a_window(monkeypatch):
    monkeypatch.setattr(ranges, "DETAIL", 2)
    window = {"kernel": [2], "shape": [1, 3], "strides": [2], "pads": [1, 0], "dilations": [1]}
    assert image(network(3, ModelLayer("max_pool", window)), "[2,5]") == read_box(["[2,5]"])
