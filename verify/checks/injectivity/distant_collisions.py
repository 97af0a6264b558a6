"""Collisions between inputs that are apart: where the map folds, or two sheets of it cross."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product, takewhile

import numpy as np
import scipy
from flint import fmpq_mat

from verify.checks.findings import (
    Finding,
    attempt,
    checked,
    collision,
    output_of,
    refuted,
    show_point,
    total_work,
)
from verify.checks.injectivity.activations import extreme_slopes
from verify.checks.injectivity.boxes import Region, exact_point
from verify.checks.injectivity.local_collisions import is_rational, on_cell
from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, Map
from verify.kernel.intervals import LINE, ONE, ZERO
from verify.kernel.layers.linear import unfold
from verify.maps import forward
from verify.maps.graph import cuts
from verify.maps.numeric import Floats
from verify.maps.tangents import linearise

NEWTON_STEPS = 30
EXACT_STEPS = 60_000_000
MAX_INPUTS = 400

Pair = tuple[Floats, Floats]


def _least_step(jacobian: Floats, residual: Floats) -> Floats:
    if not (np.isfinite(jacobian).all() and np.isfinite(residual).all()):
        return np.zeros(jacobian.shape[1])
    return np.asarray(np.linalg.lstsq(jacobian, -residual, rcond=1e-12)[0], np.float64)


def pull_back(graph: Map, region: Region, target: Floats) -> Floats:
    """An input of the region whose output is near the target, by damped Gauss-Newton steps."""
    x = region.centre
    for _ in range(8):
        output, jacobian = linearise(graph, x)
        trials = region.clip(x + np.outer(0.5 ** np.arange(6), _least_step(jacobian, output - target)))
        errors = np.nan_to_num(np.linalg.norm(forward.values(graph, trials)[-1] - target, axis=1), nan=np.inf)
        if not errors.min() < 0.999 * np.linalg.norm(output - target):
            break
        x = trials[errors.argmin()]
    return x


def _telling_points(graph: Map, region: Region, count: int) -> Iterator[Floats]:
    """Inputs that put activations at their least and greatest slopes, and then random ones."""
    yield region.sample()
    for layer in [layer for layer in graph.layers if layer.op == "activation"][:count]:
        least, greatest = extreme_slopes(layer["expression"])
        for target in (
            np.where(np.arange(layer.size) == 0, least, greatest),
            *np.full((2, layer.size), [[least], [greatest]]),
        ):
            source = layer.sources[0]
            yield pull_back(graph.part(0, source), region, target) if source else region.clip(target)
    yield from region.samples(count)


def opposite_points(graph: Map, region: Region, count: int) -> Iterator[Pair]:
    """Pairs of inputs at which the Jacobian determinant of a square graph seems to have opposite signs."""
    seen: dict[float, Floats] = {}
    for x in _telling_points(graph, region, count):
        with np.errstate(all="ignore"):
            sign = float(np.nan_to_num(np.linalg.slogdet(linearise(graph, x)[1])[0]))
        if sign and -sign in seen:
            yield seen[-sign], x
        seen.setdefault(sign, x)


def _across_fold(graph: Map, region: Region, ends: Pair) -> Iterator[Pair]:
    """Pairs on either side of the fold between two inputs of opposite orientation."""
    a, b = ends
    sign = np.linalg.slogdet(linearise(graph, a)[1])[0]
    for _ in range(20):
        middle = (a + b) / 2
        a, b = (middle, b) if np.linalg.slogdet(linearise(graph, middle)[1])[0] == sign else (a, middle)
    # At a kink, the direction that is lost belongs to a Jacobian between those of the two sides.
    left, right = (np.nan_to_num(linearise(graph, point)[1]) for point in (a, b))
    share = 1 / (1 + np.exp(np.clip(np.linalg.slogdet(left)[1] - np.linalg.slogdet(right)[1], -50, 50)))
    lost = np.linalg.svd(share * left + (1 - share) * right)[2][-1]
    for size in (0.5, 0.03, 1e-3, 1e-5):
        yield region.clip(a + size * (1 - share) * lost), region.clip(a - size * share * lost)


def converge(graph: Map, region: Region, start: Pair) -> Pair | None:
    """Two inputs with nearly one output, by Gauss-Newton on (f(x) - f(y))/|x - y|, which keeps them apart."""
    (x, y), m = start, graph.inputs
    for _ in range(NEWTON_STEPS):
        (fx, left), (fy, right) = linearise(graph, x), linearise(graph, y)
        distance, gap = np.linalg.norm(x - y), fx - fy
        if not 1e-7 < distance < 1e8 or not np.isfinite(gap).all():
            return None
        if np.abs(gap).max() <= 1e-14 * (np.abs(fx).max() + np.abs(left).max() * np.abs(x).max()):
            return x, y
        apart = np.outer(gap, x - y) / distance**2
        step = _least_step(np.hstack([left - apart, apart - right]), gap)
        steps = np.outer(0.5 ** np.arange(10), step)
        xs, ys = region.clip(x + steps[:, :m]), region.clip(y + steps[:, m:])
        outputs = forward.values(graph, np.vstack([xs, ys]))[-1]
        errors = np.linalg.norm(outputs[: len(xs)] - outputs[len(xs) :], axis=1) / np.linalg.norm(xs - ys, axis=1)
        best = np.nan_to_num(errors, nan=np.inf).argmin()
        if not errors[best] < 0.99 * np.linalg.norm(gap) / distance:
            return None
        x, y = xs[best], ys[best]
    return None


def _free_coordinates(graph: Map, pair: Pair) -> list[int]:
    """Coordinates of (x, y), the most useful first, as many as there are outputs that can move."""
    jacobian = np.nan_to_num(np.hstack([linearise(graph, point)[1] for point in pair]))
    moving = jacobian[jacobian.any(axis=1)]
    order = scipy.linalg.qr(moving, mode="r", pivoting=True)[1].tolist() if len(moving) else []
    return list(order[: len(moving)])


@attempt
def exact_pair(graph: Map, value: int, region: Region, pair: Pair) -> Finding | None:
    """The exact collision next to a near one, where the graph is affine around both inputs."""
    head, m = graph.part(0, value), graph.inputs
    if not is_rational(head):
        return None
    free, context = _free_coordinates(head, pair), Context(steps=EXACT_STEPS)
    cells = [[row[0] for row in forward.values(head, point)] for point in pair]
    for bits in (0, 2, 6, 16, 40, 200):
        both = exact_point(np.round(np.concatenate(pair) * 2.0**bits) / 2.0**bits)
        rows = [[entry, *(ONE if k == j else ZERO for j in free)] for k, entry in enumerate(both)]
        left, right = on_cell(head, cells[0], rows[:m], 1, context), on_cell(head, cells[1], rows[m:], 1, context)
        system = [
            [a - b for a, b in zip(p[1:] + p[:1], q[1:] + q[:1], strict=True)] for p, q in zip(left, right, strict=True)
        ]
        for row in fmpq_mat(system).rref()[0].tolist():
            pivot = next((k for k, entry in enumerate(row[:-1]) if entry != 0), None)
            if pivot is not None:
                both[free[pivot]] -= row[-1]
        if found := collision(graph, region.box, value, both[:m], both[m:]):
            return found
    return None


def certify_pair(graph: Map, value: int, region: Region, pair: Pair) -> Finding | None:
    """A refutation from two inputs that nearly collide at a cut."""
    if found := exact_pair(graph, value, region, pair):
        return found
    x, y = pair
    inputs = f"near {show_point(x)} and {show_point(y)}" if len(x) <= 6 else "near the pair that is shown"
    reason = f"Krawczyk's test shows that two inputs {inputs} have exactly the same {output_of(graph, value)}."
    free = _free_coordinates(graph.part(0, value), pair)
    for radius in (2.0**-30, 2.0**-40, 2.0**-22):
        guess = refuted(reason, "crossing", x=x, y=y, free=free, radius=radius, layer=value)
        if found := checked(graph, region.box, guess, EXACT_STEPS):
            return replace(found, near=pair)
    return None


def on_lattice(graph: Map, region: Region) -> Finding | None:
    """A collision between points with small whole coordinates, as symmetries and whole weights make."""
    m, steps = graph.inputs, (0.0, 1.0, -1.0, 2.0, -2.0)
    if m > 64 or m * total_work(graph) > 2**20:
        return None
    axes = [np.zeros(m), *(step * axis for step in steps[1:] for axis in np.eye(m))]
    lattice = list(map(np.array, product(steps, repeat=m))) if m <= 4 else axes
    points = np.array([x for x in sorted(lattice, key=lambda x: x @ x) if region.holds(x)])
    values = forward.values(graph, points) if len(points) else []
    for value in cuts(graph)[1:] if values else ():
        _, firsts, groups = np.unique(values[value], axis=0, return_index=True, return_inverse=True)
        earlier = firsts[groups.ravel()]
        for k in np.flatnonzero(earlier != np.arange(len(points)))[:1]:
            # Equal floats that are no collision come from saturation, which later layers only inherit.
            return collision(graph, region.box, value, exact_point(points[earlier[k]]), exact_point(points[k]))
    return None


@attempt
def through_matrix(graph: Map, region: Region) -> Finding | None:
    """A collision of the later layers on their own lattice, pulled back exactly through the first, linear ones."""
    m, linear = graph.inputs, len(list(takewhile(lambda layer: layer.op in LINEAR, graph.layers)))
    value = max(value for value in cuts(graph) if value <= linear)
    if not 0 < value < len(graph.layers) or not graph.sizes[value] <= m <= 64:
        return None
    found = on_lattice(graph.part(value, len(graph.layers)), Region([LINE], graph.sizes[value], region.rng))
    if found is None or found.witness is None:
        return None
    rows = unfold(graph.part(0, value), Context(steps=EXACT_STEPS)).outputs
    system = [[*row[1:], a - row[0], b - row[0]] for row, a, b in zip(rows, *found.witness, strict=True)]
    x, y = [ZERO] * m, [ZERO] * m
    for row in fmpq_mat(system).rref()[0].tolist():
        if (pivot := next((k for k in range(m) if row[k] != 0), None)) is not None:
            x[pivot], y[pivot] = row[m:]
    return collision(graph, region.box, len(graph.layers), x, y)


def _effort(graph: Map) -> int:
    """How many starting points a graph of this size gets."""
    cost = graph.inputs * (total_work(graph) + graph.inputs**2) + 200_000 * len(graph.layers)
    return 0 if graph.inputs > MAX_INPUTS else min(24, 2**31 // cost // 8)


def fold(graph: Map, value: int, region: Region) -> Finding | None:
    """A refutation at a cut that is as wide as the input, from a change of orientation."""
    head, effort = graph.part(0, value), _effort(graph.part(0, value))
    if head.outputs != graph.inputs or not effort:
        return None
    for _, ends in zip(range(3), opposite_points(head, region, 3 * effort), strict=False):
        near = next(filter(None, (converge(head, region, start) for start in _across_fold(head, region, ends))), None)
        if near and (found := exact_pair(graph, value, region, near)):
            return found
        where = "The map" if value == len(graph.layers) else f"Up to {graph.layers[value - 1].label}, the map"
        reason = f"{where} folds: its Jacobian determinant takes both signs, which that of an injection cannot."
        if near and graph.inputs <= 6:
            reason += f" Two inputs near {show_point(near[0])} and {show_point(near[1])} share an output."
        guess = refuted(reason, "orientation", x=ends[0], y=ends[1], radius=2.0**-90, layer=value)
        if found := checked(graph, region.box, guess, EXACT_STEPS):
            return replace(found, near=near)
    return None


def crossing(graph: Map, value: int, region: Region) -> Finding | None:
    """A refutation at a cut from random pairs, each moved until its outputs meet."""
    head, failures = graph.part(0, value), 0
    starts = list(region.samples(2 * _effort(head)))
    for start in zip(starts[: len(starts) // 2], starts[len(starts) // 2 :], strict=True):
        if near := converge(head, region, start):
            found, failures = certify_pair(graph, value, region, near), failures + 1
            if found or failures == 4:
                return found
    return None
