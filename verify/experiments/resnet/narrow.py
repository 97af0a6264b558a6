"""A ReLU network of width 2, written down and not trained, that gives every point of a finite set its label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count, pairwise

import numpy as np

from verify.certificates import certificate, proof
from verify.experiments.layers import Array
from verify.experiments.resnet.data import region_plot, regions
from verify.kernel.rules.fitting import FITS, TOO_NARROW
from verify.maps.graph import Graph, activation, affine
from verify.results import Proposal

WIDTH = 2
PIXELS = 96  # the regions are thin stripes

# y becomes the maximum (sign 1) or the minimum (sign -1) of itself and the line slope × t + offset.
Step = tuple[int, Fraction, Fraction]


def _projection(points: Array) -> Array:
    """A direction (1, s, s², ...) that separates the points. Each pair rules out only finitely many s."""
    ratios = (Fraction(1, 2**exponent) for exponent in count())
    directions = (np.array([ratio**k for k in range(points.shape[1])]) for ratio in ratios)
    distinct = len(set(map(tuple, points)))
    return next(direction for direction in directions if len(set(points @ direction)) == distinct)


def _steps(ordered: Sequence[tuple[Fraction, int]]) -> Iterator[Step]:
    """At each change of label, a ramp that spares the points before it, and a constant that clips those after."""
    for (before, old), (after, new) in pairwise(ordered):
        if new != old:
            sign = new - old
            slope = sign * Fraction(2 ** int(1 / (after - before)).bit_length())
            yield sign, slope, old - slope * before
            yield -sign, Fraction(0), Fraction(new)


def fitting_network(points: Array, labels: Array) -> Graph:
    """One unit carries a projection t ≥ 0. The other holds u = relu(±(y − line)), so that line ± u is the new y."""
    exact = np.array([[Fraction(entry) for entry in point] for point in points.tolist()])
    direction = _projection(exact)
    heights = exact @ direction
    lowest = heights.min()
    ordered = sorted(zip(heights - lowest, map(int, labels), strict=True))
    relu = activation(("relu", "x1"))
    layers = [affine(np.array([direction, [0] * len(direction)], object), np.array([-lowest, 0], object)), relu]
    # Throughout, y = along × t + across × u + level.
    along, across, level = Fraction(0), 0, Fraction(ordered[0][1])
    for sign, slope, offset in _steps(ordered):
        weight = np.array([[1, 0], [sign * (along - slope), sign * across]], object)
        layers += [affine(weight, np.array([0, sign * (level - offset)], object)), relu]
        along, across, level = slope, sign, offset
    return Graph.chain(len(direction), [*layers, affine(np.array([[along, across]], object), np.array([level]))])


def exact_fit(id: str, subject: str, points: Array, labels: Array, *, denied: bool = False) -> Proposal:
    """That the network fits the points or, if `denied`, the refutation of the claim that none does."""
    network = fitting_network(points, labels)
    depth = len(network.layers) // 2
    fields: dict[str, object] = {"metrics": {"accuracy": 100.0, "depth": depth}}
    if network.inputs == 2 and np.abs(points).max() <= 1:
        values = regions(lambda grid: network.evaluate(grid)[:, 0], PIXELS)
        fields["plots"] = [region_plot("The written-down network", f"depth {depth}", values, points, labels)]
    fit = Proposal(
        id,
        f"The points are those of {subject}.",
        "One unit carries a projection that separates the points, and two layers make each change of label along it. "
        "The kernel evaluated the network on every point in rational arithmetic. It only memorises them.",
        certificate(FITS(network.statement(), WIDTH, points, labels), "proved", proof("exact-fit")),
        fields=fields,
    )
    if not denied:
        return fit
    return replace(
        fit,
        reason=f"One of depth {depth} does. {fit.reason}",
        certificate=certificate(
            TOO_NARROW(WIDTH, points, labels), "refuted", proof("narrow-fit", map=network.statement())
        ),
    )
