"""A section of a narrowing network, from a plane of its inputs on which it is a homeomorphism."""

from dataclasses import replace

import numpy as np

from verify.checks.findings import Finding, attempt, proved, total_work
from verify.checks.injectivity.boxes import SCALES
from verify.checks.injectivity.homeomorphism import prove_homeomorphism
from verify.kernel.intervals import LINE
from verify.kernel.layers.ranges import Box
from verify.maps.graph import Graph, affine
from verify.maps.numeric import Floats
from verify.maps.tangents import linearise

MAX_WORK = 2**22  # of one Jacobian
STARTS = 8
ROUNDS = 5
POINTS = 40
TRIES = 2


def _improved(graph: Graph, weight: Floats, bias: Floats, points: Floats) -> tuple[float, Floats]:
    """How nearly the map has one Jacobian all over the plane, and directions in which it might do better."""
    jacobians = np.nan_to_num([linearise(graph.exact, weight @ point + bias)[1] for point in points])
    along = np.linalg.pinv(jacobians.mean(axis=0) @ weight) @ jacobians @ weight
    margins = np.linalg.eigvalsh(along + along.swapaxes(1, 2))[:, 0] / 2
    rows = jacobians.reshape(-1, graph.inputs)
    targets = np.tile(np.eye(graph.outputs), (len(points), 1))
    return float(margins.min()), np.linalg.lstsq(rows, targets, rcond=1e-6)[0] / 2 + weight / 2


@attempt
def onto_plane(graph: Graph, box: Box, seed: int) -> Finding | None:
    m, n, rng = graph.inputs, graph.outputs, np.random.default_rng(seed)
    if n >= m or set(box) != {LINE} or graph.formula or m * total_work(graph.exact) > MAX_WORK:
        return None
    points, planes = rng.standard_normal((POINTS, n)) * np.resize(SCALES, POINTS)[:, None], []
    for start in range(STARTS):
        bias = np.round(start * rng.standard_normal(m))
        weight = np.linalg.pinv(np.nan_to_num(linearise(graph.exact, bias + rng.standard_normal(m))[1]))
        for _ in range(ROUNDS):
            margin, better = _improved(graph, weight, bias, points)
            planes.append((margin, weight, bias))
            weight = better
    for margin, weight, bias in sorted(planes, key=lambda plane: -plane[0])[:TRIES]:
        plane = affine(weight.astype(np.float32), bias)
        moved = (replace(layer, sources=tuple(source + 1 for source in layer.sources)) for layer in graph.layers)
        if margin > 0 and (lemma := prove_homeomorphism(Graph(n, (plane, *moved)))):
            where = "a line" if n == 1 else f"a plane of dimension {n}"
            reason = f"It maps {where} of its inputs homeomorphically onto all outputs, and the inverse is a section."
            return proved(reason, "onto-plane", **plane.fields, proof=lemma)
    return None
