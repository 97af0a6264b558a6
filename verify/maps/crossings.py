"""Where a graph's steps and floors change their values, found in floats. Nothing computed here is evidence."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verify.kernel.graph import Map
from verify.maps import forward
from verify.maps.numeric import Floats


class Crossings(NamedTuple):
    """For each of some `places`, a value and its coordinate, two inputs close together on either side of a jump.

    `along` is a unit vector from `before` to `after`.
    """

    places: list[tuple[int, int]]
    before: Floats
    after: Floats
    along: Floats


def _outcomes(graph: Map, points: Floats) -> Floats:
    """Those of all steps and floors, with a row for each point."""
    values = forward.values(graph, points)
    found = [values[k] for k, layer in enumerate(graph.layers, 1) if layer.op in ("step", "floor")]
    return np.hstack([np.zeros((len(points), 0)), *found])


def crossings(graph: Map, points: Floats, most: int, halvings: int) -> Crossings:
    """Bisect between points on the two sides of each switch that has them; of many, between those of a sample."""
    switching = [(value, layer) for value, layer in enumerate(graph.layers, 1) if layer.op in ("step", "floor")]
    places = [(value, k) for value, layer in switching for k in range(layer.size)]
    points = points[np.argsort(np.abs(points).max(axis=1), kind="stable")]  # short segments need fewer halvings
    outcomes, rng = _outcomes(graph, points), np.random.default_rng(0)
    listed = []
    for column, found in enumerate(outcomes.T):
        levels, firsts = np.unique(found, return_index=True)
        taken = sorted(firsts[np.isfinite(levels)].tolist())
        listed += [(column, a, b) for a, b in pairwise(taken[: most + 1])]
    columns, firsts, seconds = (
        np.array([listed[k] for k in np.sort(rng.permutation(len(listed))[:most])], int).reshape(-1, 3).T
    )
    before, after, wanted = points[firsts], points[seconds], outcomes[firsts, columns]
    along = (after - before) / np.linalg.norm(after - before, axis=1, keepdims=True)
    for _ in range(halvings if len(columns) else 0):
        middle = (before + after) / 2
        is_same = (_outcomes(graph, middle)[np.arange(len(columns)), columns] == wanted)[:, None]
        before, after = np.where(is_same, middle, before), np.where(is_same, after, middle)
    return Crossings([places[column] for column in columns], before, after, along)
