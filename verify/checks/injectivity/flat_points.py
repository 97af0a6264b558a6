"""Inputs at which most units of an activation lie in its flat pieces, as a ReLU's do below zero."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from verify.checks.findings import total_work
from verify.checks.injectivity.activations import flats
from verify.checks.injectivity.boxes import Region
from verify.kernel.graph import LINEAR, Map
from verify.maps import forward
from verify.maps.numeric import Floats
from verify.maps.tangents import is_sparse, linearise, linearise_sparsely

JACOBIAN_WORK = 2**33  # multiplications in one Jacobian
JACOBIAN_ENTRIES = 2**25
DESCENT_STEPS = 120
MAX_CORNERS = 4
# How far a descent goes from the centre, and how far beyond a flat piece it counts a unit as half active.
DESCENTS = ((1.0, 1.0), (100.0, 1.0), (10.0, 0.0), (1e4, -1.0), (1.0, -1.0))


def has_jacobian(graph: Map) -> bool:
    """Whether the Jacobian is cheap enough to write out."""
    return graph.inputs * total_work(graph) <= JACOBIAN_WORK and graph.inputs * max(graph.sizes) <= JACOBIAN_ENTRIES


def _depth(z: Floats, pieces: list[tuple[float, float]]) -> tuple[Floats, Floats]:
    """How far each z is from its nearest flat piece, negative inside it, and the derivative of that."""
    distances = np.array([gap for low, high in pieces for gap in (low - z, z - high)]).reshape(len(pieces), 2, -1)
    nearest = distances[distances.max(axis=1).argmin(axis=0), :, np.arange(len(z))]
    return nearest.max(axis=1), 2.0 * nearest.argmax(axis=1) - 1


def _linearised(graph: Map, value: int, x: Floats) -> tuple[Floats, Any]:
    """A value at x, and its Jacobian: dense if that is cheap, and otherwise sparse."""
    if not value:
        return x, np.eye(len(x)) if len(x) ** 2 <= JACOBIAN_ENTRIES else scipy.sparse.eye_array(len(x))
    before = graph.part(0, value)
    return linearise(before, x) if has_jacobian(before) else linearise_sparsely(before, x)


def few_active(graph: Map, value: int, region: Region, reach: float, leniency: float) -> tuple[Floats, int]:
    """A point at which few units of the activation `value` are outside its flat pieces, and how many are.

    Momentum descent on a smooth count that is sharpened as it goes. The layers before are linearised now and then.
    """
    layer = graph.layers[value - 1]
    pieces, source = flats(layer["expression"]), layer.sources[0]
    before = graph.part(0, source).layers if source else ()
    rounds = 1 if all(item.op in (*LINEAR, "exp_affine", "standardize") for item in before) else 6
    span, centre = np.minimum(region.width, reach), region.centre
    x = region.clip(centre + span / 10 * region.rng.standard_normal(graph.inputs))
    best, velocity = (x, layer.size + 1), np.zeros(graph.inputs)
    for step in range(DESCENT_STEPS + 1):
        if step == 0 or (rounds > 1 and step % (DESCENT_STEPS // rounds) == 0):
            anchor, (base, jacobian) = x, _linearised(graph, source, x)
            norms = np.sqrt(jacobian**2 @ span**2) + 1e-100
        depth, side = _depth(base + jacobian @ (x - anchor), pieces)
        if (rounds == 1 or x is anchor) and (count := int((~(depth < -1e-9 * norms)).sum())) < best[1]:
            best = x, count
        if best[1] == 0 or not np.isfinite(depth).all():
            break
        heat = 0.02 ** (step / DESCENT_STEPS)
        active = scipy.special.expit(depth / norms / heat - leniency)
        gradient = span * (jacobian.T @ (side * active * (1 - active + 1e-4 * heat) / norms))
        velocity = 0.8 * velocity + gradient / (np.sqrt(np.mean(gradient**2)) + 1e-300)
        offset = (x - centre) / span - 0.05 * np.sqrt(heat) * velocity
        x = region.clip(centre + span * offset / max(1, np.sqrt(np.mean(offset**2))))
    return best


def flat_points(graph: Map, value: int, region: Region) -> Iterator[Floats]:
    """Points at which the activation `value` has fewer active units than the graph has inputs."""
    head = graph.part(0, value)
    for reach, leniency in DESCENTS if has_jacobian(head) or is_sparse(head) else ():
        x, count = few_active(graph, value, region, reach, leniency)
        if count < graph.inputs:
            yield x


def flat_corners(graph: Map, value: int, region: Region) -> Iterator[Floats]:
    """Corners of the box at which a unit is flat, if only in a sliver that no descent would find."""
    layer = graph.layers[value - 1]
    if not np.isfinite(region.ends).any() or not has_jacobian(graph.part(0, value)):
        return
    pieces, source = flats(layer["expression"]), layer.sources[0]
    base, jacobian = _linearised(graph, source, region.centre)
    depth, side = _depth(base, pieces)
    for unit in np.argsort(depth - np.abs(jacobian) @ np.minimum(region.width, 1e100) / 2)[:MAX_CORNERS]:
        x = region.corner(-side[unit] * jacobian[unit])
        if _depth(forward.values(graph, x)[source][0], pieces)[0][unit] < 0:
            yield x
