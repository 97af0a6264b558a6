"""Samples of the named spaces, as audits of functions draw them."""

import numpy as np
import pytest

from verify.audit.dtypes import DTYPES
from verify.audit.named_spaces import beside, contains, draw, named_regions, onto
from verify.audit.regions.region import read_dial
from verify.maps.spaces import GRAMMAR, read_space

SPACES = [
    "ball(2)",
    "ball(3,c=2)",
    "ball(1,0.9)",
    "hyperboloid(3)",
    "hyperboloid(2,c=4)",
    "sphere(2)",
    "sphere(4)",
    "nonzero(3)",
    "simplex(2)",
    "simplex(4)",
    "sym(1)",
    "sym(3)",
    "spd(2)",
    "so(2)",
    "so(3)",
    "so(4)",
    "stiefel(4,2)",
    "stiefel(3,3)",
    "fullrank(3,2)",
    "fullrank(2,3)",
]


def points(space, region, dtype, random):
    spans = {**named_regions(space, dtype)[0].spans, **region.spans}
    for _ in range(4):
        yield draw(space, {name: read_dial(span, random.random()) for name, span in spans.items()}, random)


def test_every_named_space_is_tried():
    assert {read_space(text).name for text in SPACES} == set(GRAMMAR)


@pytest.mark.parametrize("text", SPACES)
def test_every_region_lies_in_the_space(text):
    space, dtype, random = read_space(text), DTYPES["float32"], np.random.default_rng(0)
    for region in named_regions(space, dtype):
        for point in points(space, region, dtype, random):
            assert contains(space, onto(space, point, dtype), 8 * dtype.eps), region.name


@pytest.mark.parametrize("text", SPACES)
def test_neighbours_keep_to_the_space(text):
    space, dtype, random = read_space(text), DTYPES["float64"], np.random.default_rng(0)
    for point in points(space, named_regions(space, dtype)[0], dtype, random):
        other = beside(space, point, 1e-3, random)
        assert contains(space, other, 1e-14)
        assert 0 < np.abs(other - point).max() < 0.1


@pytest.mark.parametrize(
    ("text", "array"),
    [
        ("ball(2)", [1, 0.1]),
        ("sphere(2)", [1, 0.1]),
        ("hyperboloid(2)", [-1, 0]),
        ("nonzero(2)", [0, 0]),
        ("simplex(2)", [1.5, -0.5]),
        ("sym(2)", [[0, 1], [0, 0]]),
        ("spd(2)", [[1, 2], [2, 1]]),
        ("so(2)", [[0, 1], [1, 0]]),
        ("stiefel(2,1)", [[1], [1]]),
        ("ball(2)", [np.nan, 0]),
        ("ball(2)", [0, 0, 0]),
    ],
)
def test_an_array_outside_is_not_contained(text, array):
    assert not contains(read_space(text), np.array(array, dtype=float), 1e-9)
