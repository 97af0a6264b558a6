"""The shape of an activation: its kinks, its flat pieces and the range of its slopes."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.findings import attempt, holds
from verify.checks.injectivity.boxes import proper
from verify.checks.scalar import points, prove_monotone
from verify.kernel.expressions import KINKS, Expression, subexpressions, subtract
from verify.kernel.graph import Layer
from verify.kernel.intervals import LINE, ZERO, Interval
from verify.kernel.layers.claims import SLOPES
from verify.kernel.layers.pieces import Pieces, pieces
from verify.kernel.layers.ranges import Box, hull
from verify.kernel.rules.networks.slopes import slope_range, tilted
from verify.maps.forward import floats
from verify.maps.graph import to_fmpq
from verify.maps.numeric import to_float
from verify.maps.tangents import slope

SLACK = 1 / 64  # a proved range of slopes may exceed the sampled one by this share of its size


@attempt
def linear_pieces(expression: Expression) -> Pieces:
    return pieces(expression)


def is_piecewise_linear(layer: Layer) -> bool:
    return layer.op == "prelu" or (layer.op == "activation" and linear_pieces(layer["expression"]) is not None)


def knots(expression: Expression) -> list[fmpq]:
    """The kinks that lie where a piecewise-linear argument changes sign."""
    kinks = [part for part in subexpressions(expression) if part[0] in KINKS]
    gaps = [linear_pieces(("abs", part[1] if part[0] == "abs" else subtract(*part[1:]))) for part in kinks]
    return sorted({knot for gap in gaps if gap is not None for knot in gap.knots})


_slope_range = attempt(slope_range)


@lru_cache(maxsize=256)
def flats(expression: Expression) -> list[tuple[float, float]]:
    """The intervals between kinks on which the activation is constant."""
    found = [
        piece for piece in LINE.split(*knots(expression)) if _slope_range(expression, piece) == Interval(ZERO, ZERO)
    ]
    return [(to_float(piece.low), to_float(piece.high)) for piece in found]


def has_flats(layer: Layer) -> bool:
    return layer.op == "activation" and bool(flats(layer["expression"]))


def extreme_slopes(expression: Expression, interval: Interval = LINE) -> tuple[float, float]:
    """Points at which the sampled slope is least and greatest, as near the origin as they come."""
    grid = points.grid(interval)
    grid = grid[np.argsort(np.abs(grid), kind="stable")] if len(grid) else np.zeros(1)
    sampled = np.nan_to_num(slope(expression, grid))
    return float(grid[sampled.argmin()]), float(grid[sampled.argmax()])


def sampled_slopes(expression: Expression, interval: Interval) -> tuple[float, float]:
    low, high = np.nan_to_num(slope(expression, extreme_slopes(expression, interval)))
    return float(low), float(high)


def likely_slopes(layer: Layer, box: Box) -> tuple[float, float]:
    """The range of an `activation` or `prelu` layer's slopes by sampling, which is much quicker than a proof."""
    if layer.op == "activation":
        return sampled_slopes(layer["expression"], proper([hull(box)])[0])
    return min(floats(layer["weight"]).min(), 1), max(floats(layer["weight"]).max(), 1)


@lru_cache(maxsize=1024)
def monotony(expression: Expression, interval: Interval) -> Proof | None:
    """A proof of strict monotonicity; none is sought where a fold is plain to see."""
    low, high = sampled_slopes(expression, interval)
    flat = any(max(a, to_float(interval.low)) < min(b, to_float(interval.high)) for a, b in flats(expression))
    return None if flat or min(-low, high) > 1e-9 else prove_monotone(expression, interval)


def _by_derivative(expression: Expression, interval: Interval, cuts: set[fmpq]) -> dict[str, object] | None:
    inside = sorted(cut for cut in {*cuts, *knots(expression)} if cut in interval.interior())
    ranges = [_slope_range(expression, piece) for piece in interval.split(*inside)]
    if None in ranges:
        return None
    return {"slopes": hull(filter(None, ranges)), "proof": proof("slopes-by-derivative", cuts=inside)}


def _by_monotony(expression: Expression, interval: Interval, low: float, high: float) -> dict[str, object] | None:
    unit = 2.0 ** np.floor(np.log2(max(abs(low), abs(high)) * SLACK / 2))
    ends = to_fmpq(float((np.ceil(low / unit) - 2) * unit)), to_fmpq(float((np.floor(high / unit) + 2) * unit))
    proofs = [prove_monotone(tilted(expression, end), interval) for end in ends]
    two = [points.middle(half) for half in interval.split(points.middle(interval))]
    return {"slopes": Interval(*ends, False, False), "proof": proof("slopes-by-monotony", points=two, proofs=proofs)}


@lru_cache(maxsize=256)
def _slopes(expression: Expression, interval: Interval) -> dict[str, object] | None:
    low, high = sampled_slopes(expression, interval)
    size = max(abs(low), abs(high))
    attempts: list[Callable[[], dict[str, Any] | None]] = [
        lambda: _by_derivative(expression, interval, {ZERO}),
        lambda: _by_derivative(expression, interval, {fmpq(k, 16) for k in range(-128, 129)}),
        lambda: _by_monotony(expression, interval, low, high) if 1e-100 < size < 1e9 else None,
    ]
    best = None
    for search in attempts:
        found = search()
        if found is None or not holds(SLOPES(expression, interval, found["slopes"]), "proved", found["proof"]):
            continue
        excess = max(low - to_float(found["slopes"].low), to_float(found["slopes"].high) - high)
        if best is None or excess < best[0]:
            best = excess, {"interval": str(interval), "slopes": str(found["slopes"]), "proof": found["proof"]}
        if excess <= 2 * SLACK * size:
            break
    return best and best[1]


def slope_evidence(layer: Layer, box: Box) -> dict[str, object] | None:
    """What the kernel's `layer_slopes` needs for a one-variable layer on this box."""
    return _slopes(layer["expression"], proper([hull(box)])[0]) if layer.op == "activation" else {}
