"""Collisions between nearby inputs: where units are flat, or the Jacobian has lost rank."""

from dataclasses import replace

import numpy as np
import scipy
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from verify.checks.findings import Finding, attempt, checked, collision, refuted, total_work
from verify.checks.injectivity.activations import is_piecewise_linear
from verify.checks.injectivity.boxes import Region, exact_point
from verify.checks.injectivity.flat_points import has_jacobian
from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, Layer, Map, gather
from verify.kernel.intervals import ONE, ZERO
from verify.kernel.layers.linear import ExactRows, apply_exactly
from verify.kernel.layers.pieces import unit_pieces
from verify.kernel.layers.points import SHIFT_INVARIANT
from verify.kernel.numbers import Tensor
from verify.maps import forward
from verify.maps.graph import cuts, to_fmpq
from verify.maps.numeric import Floats, to_float
from verify.maps.tangents import DIAGONAL, linearise, tangents, winners

EXACT_STEPS = 30_000_000
MAX_EQUATIONS = 800
CHEAP_EQUATIONS = 256
MAX_POINT = 2**16  # coordinates of an explicit pair

Indices = NDArray[np.intp]


def _rows_of(layer: Layer, rows: Indices) -> Layer:
    """An affine layer cut down to some of its rows, without its bias."""
    weight, width = layer["weight"], layer.widths[0]
    step = len(weight.content) // layer.size
    parts = [weight.content[k * step : (k + 1) * step] for k in rows]
    content = b"".join(parts) if isinstance(weight.content, bytes) else [entry for part in parts for entry in part]
    return replace(layer, size=len(rows), fields={"weight": Tensor((len(rows), width), content, weight.dtype)})


def is_rational(graph: Map) -> bool:
    """Whether the graph is piecewise affine with rational coefficients."""
    return all(layer.op in (*LINEAR, "max_pool") or is_piecewise_linear(layer) for layer in graph.layers)


def on_cell(graph: Map, values: list[Floats], rows: ExactRows, points: int, context: Context) -> ExactRows:
    """The affine map that a rational graph is where it has these values, exactly, on points and then directions."""
    found, columns = [rows], len(rows[0])
    for layer in graph.layers:
        inputs = gather(layer, found)
        if layer.op in LINEAR:
            found.append(apply_exactly(layer, inputs, columns, points, context))
            continue
        context.spend(layer.size * (5 + columns // 4))
        arguments = values[layer.sources[0]]
        if layer.op == "max_pool":
            found.append([inputs[k] for k in winners(layer, arguments)])
            continue
        shared = unit_pieces(layer, 0, context)
        found.append([])
        for k, (row, argument) in enumerate(zip(inputs, exact_point(arguments), strict=True)):
            slope, intercept = (unit_pieces(layer, k, context) if layer.op == "prelu" else shared).at(argument)
            found[-1].append([slope * entry + (intercept if j < points else 0) for j, entry in enumerate(row)])
    return found[-1]


def _equations(graph: Map, values: list[Floats], live: Indices) -> tuple[int, Indices, Indices | None]:
    """A value, and coordinates there that fix the live outputs if they stay put, or all move with their partners."""
    value = len(graph.layers)
    if graph.layers[-1].op in SHIFT_INVARIANT:
        width, value = graph.layers[-1]["width"], graph.layers[-1].sources[0]
        live = np.flatnonzero(np.arange(graph.outputs) % width)
        return value, live, live - live % width
    while value:
        layer = graph.layers[value - 1]
        if layer.op in ("select", "max_pool"):
            passed = np.array(layer["indices"]) if layer.op == "select" else winners(layer, values[layer.sources[0]])
            live = np.unique(passed[live])
        elif layer.op == "affine" and not is_rational(graph.part(0, value)):
            live = np.flatnonzero(forward.matrix(layer)[live].any(axis=0))
        elif layer.op not in DIAGONAL:
            break
        value = layer.sources[0]
    return value, live, None


def _trial_directions(
    graph: Map, x: Floats, value: int, live: Indices, partners: Indices | None, rng: np.random.Generator
) -> ExactRows:
    """Enough directions for the equations to have a solution among them. The last is nearly one, and spread out."""
    m, spread = graph.inputs, rng.choice([-1.0, 1.0], graph.inputs)
    if len(live) >= m:
        return [[fmpq(i == j) for j in range(m)] for i in range(m)]
    pivots = rng.permutation(m)[: len(live)]
    if value == 0 and partners is None:
        pivots = live
    elif len(live) and value and has_jacobian(graph.part(0, value)):
        jacobian = linearise(graph.part(0, value), x)[1]
        jacobian = np.nan_to_num(jacobian[live] - (0 if partners is None else jacobian[partners]))
        pivots = scipy.linalg.qr(jacobian, mode="r", pivoting=True)[1][: len(live)]
        if m > 8:
            basis = scipy.linalg.qr(jacobian.T, mode="economic")[0]
            spread -= basis @ (basis.T @ spread)
            spread = np.round(64 * spread / np.abs(spread).max())
    if m <= 8:
        spread = np.eye(m)[min(set(range(m)) - set(pivots.tolist()))]
    spread[pivots] = 0
    rows = [[ZERO] * len(live) + [to_fmpq(entry)] for entry in spread.tolist()]
    for column, k in enumerate(pivots):
        rows[k][column] = ONE
    return rows


def _null_vector(rows: ExactRows) -> fmpq_mat | None:
    """A solution of the homogeneous equations, one that uses the last unknown if any does."""
    matrix = fmpq_mat(rows).numer_denom()[0]
    if matrix.nrows() + 1 == matrix.ncols():
        table = matrix.tolist()
        try:  # p-adic lifting is much quicker than a null space
            solution = fmpz_mat([row[:-1] for row in table]).solve(fmpz_mat([[-row[-1]] for row in table]))
            return fmpq_mat([*solution.tolist(), [ONE]])
        except ZeroDivisionError:
            pass
    basis, nullity = matrix.nullspace()
    return fmpq_mat([[basis[k, nullity - 1]] for k in range(matrix.ncols())]) if nullity else None


@attempt
def _null_direction(graph: Map, x: Floats, live: Indices, rng: np.random.Generator) -> list[fmpq] | None:
    """An exact direction from x in which no live output moves, with entries of at most 1."""
    values = [value[0] for value in forward.values(graph, x)]
    value, live, partners = _equations(graph, values, live)
    before = graph.part(0, value) if value else None
    if len(live) > MAX_EQUATIONS or (len(live) and before and not is_rational(before)):
        return None
    if graph.inputs * (1 + min(len(live), graph.inputs)) > EXACT_STEPS // 8:
        return None
    rows = directions = _trial_directions(graph, x, value, live, partners, rng)
    if len(live) and before:
        if before.layers[-1].op == "affine" and partners is None:
            before, live = (
                Map(graph.inputs, (*before.layers[:-1], _rows_of(before.layers[-1], live))),
                np.arange(len(live)),
            )
        rows = on_cell(
            before, [values[k] for k in [0, *graph.needed(0, value)]], directions, 0, Context(steps=EXACT_STEPS)
        )
    equations = [rows[k] for k in live]
    if partners is not None:
        equations = [
            [a - b for a, b in zip(rows[k], rows[j], strict=True)] for k, j in zip(live, partners, strict=True)
        ]
    solution = _null_vector(equations) if equations else fmpq_mat([[ONE]])
    if solution is None:
        return None
    direction = (fmpq_mat(directions) * solution).entries()
    longest = max(direction, key=abs)
    unit = longest if len(direction) <= 8 or longest == 0 else fmpq(2) ** int(abs(longest).ceil().bit_length())
    return [entry / unit for entry in direction] if longest != 0 else None


def _along(graph: Map, value: int, region: Region, x: Floats, direction: list[fmpq]) -> Finding | None:
    """The collision of x with the farthest of some points along the direction."""
    head, rounded = graph.part(0, value), np.array([to_float(entry) for entry in direction])
    start, tries = forward.values(head, x)[-1][0], 0
    for step in (sign * 2.0**-power for power in range(80) for sign in (1, -1)):
        y = x + step * rounded
        if not region.holds(y):
            continue
        if np.abs(forward.values(head, y)[-1][0] - start).max() <= 1e-9 * abs(step) + 1e-13 * np.abs(start).max():
            exact = exact_point(x)
            moved = [a + to_fmpq(step) * b for a, b in zip(exact, direction, strict=True)]
            found, tries = collision(graph, region.box, value, exact, moved), tries + 1
            if found or tries == (2 if graph.inputs > 64 else 12):
                return found
    return None


def _collapses(graph: Map, x: Floats, rng: np.random.Generator) -> list[tuple[int, Indices]]:
    """The cuts at which the map loses a dimension near x, each with its outputs that still vary."""
    m, found = graph.inputs, list[tuple[int, Indices]]()
    full = m <= MAX_EQUATIONS and has_jacobian(graph)
    values, rates = tangents(graph, x, np.eye(m) if full else rng.standard_normal((1, m)))
    for value in cuts(graph)[1:]:
        if not (np.isfinite(values[value]).all() and np.isfinite(rates[value]).all()):
            break
        live, layer = np.flatnonzero(rates[value].any(axis=0)), graph.layers[value - 1]
        blocks = layer.size // layer["width"] if layer.op in SHIFT_INVARIANT else 0
        if len(live) - blocks < m or (full and len(found) < 2 and _seems_singular(rates[value][:, live])):
            found.append((value, live))
    # An early cut allows a long step; a narrow one has few equations.
    return sorted(found, key=lambda item: (max(len(item[1]), CHEAP_EQUATIONS), item[0]))[:4]


def _seems_singular(rates: Floats) -> bool:
    scaled = rates / np.abs(rates).max(axis=0)
    gram = scaled @ scaled.T
    if scipy.linalg.lapack.dpotrf(gram - 1e-12 * gram.trace() * np.eye(len(gram)))[1] == 0:
        return False
    values = np.linalg.svd(scaled, compute_uv=False)
    return bool(values[-1] <= 1e-12 * values[0])


def collide_near(graph: Map, region: Region, x: Floats, explicit: bool = True, counting: bool = True) -> Finding | None:
    """A refutation near x: an exact pair if `explicit` and one can be had, or with `counting` a count of flat units."""
    if graph.inputs > MAX_POINT or total_work(graph) > 2**28 or not (collapses := _collapses(graph, x, region.rng)):
        return None
    # Short numbers make a readable pair, provided that no fewer units are flat there, with room to spare.
    first, count = collapses[0][0], len(collapses[0][1])
    for rounded in region.roundings(x):
        nearby = [rounded + sign * 1e-7 * np.resize([1, 0.7, -0.4], len(x)) for sign in (1, -1)]
        probe = region.rng.standard_normal((1, len(x)))
        if all(np.count_nonzero(tangents(graph, point, probe)[1][first]) <= count for point in nearby):
            x, collapses = rounded, _collapses(graph, rounded, region.rng) or collapses
            break
    for value, live in collapses if explicit else ():
        direction = _null_direction(graph.part(0, value), x, live, region.rng)
        if direction and (found := _along(graph, value, region, x, direction)):
            return found
    for value, live in collapses if counting else ():
        reason = (
            f"Near one input only {len(live)} units of {graph.layers[value - 1].label} vary, and no continuous map "
            f"takes an open set of R^{graph.inputs} into fewer dimensions without a collision."
        )
        guess = refuted(reason, "flat-units", point=x, radius=2.0**-70, layer=value)
        if len(live) < graph.inputs and (found := checked(graph, region.box, guess, EXACT_STEPS)):
            return found
    return None
