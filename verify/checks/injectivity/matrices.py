"""Rank and singular values of linear graphs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.findings import Finding, attempt, checked, guessed, holds, proved
from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, Map, positions
from verify.kernel.intervals import LINE
from verify.kernel.layers.claims import LIPSCHITZ, STABLE
from verify.kernel.layers.linear import matrix_of
from verify.kernel.layers.reductions import block_map
from verify.kernel.numbers import Tensor
from verify.kernel.rules.floating.cholesky import margin
from verify.maps.forward import floats
from verify.maps.graph import to_fmpq

PRIMES = (8_388_593, 2**61 - 1)  # the small one is quicker, and a rank seldom drops modulo both
EXPANSION_STEPS = 12_000_000
EXACT_ENTRIES = 2**17  # larger float matrices try floating point first
MAX_WINDOW_INPUTS = 1500


@dataclass(frozen=True)
class Bound:
    value: fmpq
    proof: Proof


def is_linear(graph: Map) -> bool:
    return all(layer.op in LINEAR for layer in graph.layers)


def short(value: float, sign: int) -> fmpq:
    """A positive float to four digits, rounded down for a sign of -1 and up for 1."""
    unit = fmpq(10) ** (math.floor(math.log10(value)) - 3)
    steps = to_fmpq(value) / unit
    return unit * (steps.floor() if sign < 0 else steps.ceil())


@attempt
def expanded(graph: Map) -> Tensor | None:
    """The matrix of a linear graph, unless it would take too long to write out."""
    stored = len(graph.layers) == 1 and graph.layers[0].op in ("affine", "conv")
    if not is_linear(graph) or (not stored and graph.inputs * max(graph.sizes) > EXPANSION_STEPS):
        return None
    return matrix_of(graph, Context(steps=EXPANSION_STEPS))


def _in_floats(matrix: Tensor, entries: int) -> bool:
    return matrix.dtype in ("float32", "float64") and math.prod(matrix.shape) > entries


def cholesky_guess(matrix: Tensor) -> Proof | None:
    """The least bound that the floating-point rule can use, which needs no singular value."""
    flat = floats(matrix).ravel()
    with np.errstate(all="ignore"):
        square = margin(matrix.shape[0], matrix.shape[1], float(flat @ flat), 0) / 16
    if not 0 < square < np.inf:
        return None
    in_floats = proof("least-singular-value-in-floats")
    return proof("positive-stability", bound=short(math.sqrt(square), -1), proof=in_floats)


def full_rank(graph: Map) -> Finding | None:
    """A linear graph's matrix has full column rank."""
    matrix = expanded(graph) if graph.outputs >= graph.inputs else None
    if matrix is None:
        return None
    reason = f"Its {graph.outputs} × {graph.inputs} matrix has full column rank."
    guess = cholesky_guess(matrix) if _in_floats(matrix, EXACT_ENTRIES) else None
    if guess and (found := guessed(graph, [LINE], Finding("proved", guess, reason))):
        return found
    attempts = (checked(graph, [LINE], proved(reason, "full-rank", prime=prime)) for prime in PRIMES)
    return next(filter(None, attempts), None)


def singular_bound(graph: Map, sign: int) -> Bound | None:
    """A bound on a linear graph's least singular value from below (sign -1), or on its greatest from above (1)."""
    matrix = expanded(graph)
    if matrix is None or not np.isfinite(floats(matrix)).all() or (sign < 0 and graph.outputs < graph.inputs):
        return None
    claim, rule = (STABLE, "least-singular-value") if sign < 0 else (LIPSCHITZ, "greatest-singular-value")
    if _in_floats(matrix, EXACT_ENTRIES // 16):
        estimate = np.linalg.svd(floats(matrix), compute_uv=False)[-1 if sign < 0 else 0]
        for factor in (1 + sign * 1e-6, 2.0**sign) if estimate > 0 else ():
            value = short(estimate * factor, sign)
            if holds(claim(graph, [LINE], value), "proved", proof(f"{rule}-in-floats")):
                return Bound(value, proof(f"{rule}-in-floats"))
    if graph.inputs > 1024:
        return None
    _, values, right = np.linalg.svd(floats(matrix), full_matrices=graph.outputs < graph.inputs)
    estimate = values[-1] if sign < 0 else max(values[0], 1e-100)
    for factor in (1 + sign * 1e-6, 2.0**sign) if estimate > 1e-15 * values[0] else ():
        value = short(estimate * factor, sign)
        gaps = np.abs(np.pad(values, (0, graph.inputs - len(values))) / estimate) ** 2 - factor**2
        basis = right.T / np.sqrt(np.abs(gaps))
        # Whole numbers keep the kernel's arithmetic short.
        basis = np.round(basis * (2.0**100 / np.abs(basis).max()))
        if holds(claim(graph, [LINE], value), "proved", proof(rule, basis=basis)):
            return Bound(value, proof(rule, basis=basis))
    return None


def window_counts(graph: Map) -> Iterator[list[int]]:
    """The windows of a convolution, smallest first, that have at least as many outputs as inputs."""
    conv = graph.layers[0]
    if conv.op != "conv" or any(layer.op != "activation" for layer in graph.layers[1:]):
        return
    filters, _, *kernel = conv["weight"].shape
    places, found = positions(conv.fields, kernel), 0
    for side in range(1, min(max(places), 64) + 1):
        counts = [min(side, count) for count in places]
        along = zip(counts, conv["strides"], conv["dilations"], kernel, strict=True)
        inputs = conv["shape"][0] * math.prod((n - 1) * s + d * (k - 1) + 1 for n, s, d, k in along)
        if inputs >= graph.inputs or (side > 1 and inputs > MAX_WINDOW_INPUTS) or found == 3:
            return
        if filters * math.prod(counts) >= inputs:
            found += 1
            yield counts


def blocks(graph: Map) -> Map | None:
    """The map that the graph applies to each of several blocks, if it is of that kind."""
    widths = {1}
    for layer in graph.layers:
        if "weight" in layer.fields and layer.op != "conv":
            length = layer["weight"].shape[-1] * layer.fields.get("repeat", 1)
        else:
            length = layer.fields.get("width", 0)
        widths.add(length * graph.inputs // sum(layer.widths) if length else 1)
    return next(filter(None, (attempt(block_map)(graph, width) for width in sorted(widths - {0}))), None)
