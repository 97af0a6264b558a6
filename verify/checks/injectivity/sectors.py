"""Multipliers for the kernel's `sector-form`, by a barrier method for its semidefinite programme."""

import math

import numpy as np
import scipy

from verify.certificates import encode, proof
from verify.checks.findings import attempt, holds
from verify.checks.injectivity.activations import slope_evidence
from verify.checks.injectivity.boxes import enclosures
from verify.checks.injectivity.matrices import Bound, short
from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, Map
from verify.kernel.layers.claims import STABLE
from verify.kernel.layers.linear import unfold
from verify.kernel.layers.ranges import Box
from verify.kernel.rules.networks.sectors import unit_slopes
from verify.maps.numeric import Floats, to_float

MAX_SIZE = 300  # inputs and units together
STEPS = 12_000_000
NEWTON_STEPS = 150
UNIT_SHARE = 1e-3  # of the margin that is asked in the inputs' directions, this much is asked in the units'
MAX_MULTIPLIER = 1e7


class Programme:
    """Maximise t such that gram + Σ λ (p pᵀ - r rᵀ) - t·diag(shares) is positive definite, for the rows p and r."""

    def __init__(self, gram: Floats, centres: Floats, radii: Floats) -> None:
        self.gram, self.units = gram, len(centres)
        self.shares = np.where(np.arange(len(gram)) < len(gram) - self.units, 1, UNIT_SHARE)
        self.rows = np.vstack([centres, radii, np.diag(np.sqrt(self.shares))])
        # Which variable each row belongs to, and with which sign.
        self.owners = scipy.linalg.block_diag(
            np.vstack([np.eye(self.units), -np.eye(self.units)]), -np.ones((len(gram), 1))
        )

    def matrix(self, point: Floats) -> Floats:
        return np.asarray(self.gram + self.rows.T @ ((self.owners @ point)[:, None] * self.rows))

    def cost(self, point: Floats, weight: float) -> float:
        factor, failed = scipy.linalg.lapack.dpotrf(self.matrix(point))
        if failed or not point[:-1].min() > 0:
            return math.inf
        barrier = point[:-1].sum() / MAX_MULTIPLIER - np.log(point[:-1]).sum() - 2 * np.log(factor.diagonal()).sum()
        return float(barrier - weight * point[-1])

    def newton(self, point: Floats, weight: float) -> tuple[Floats, float]:
        """The step, and the fall in cost that it promises."""
        seen = scipy.linalg.solve_triangular(np.linalg.cholesky(self.matrix(point)), self.rows.T, lower=True)
        products, inverses = seen.T @ seen, np.append(1 / point[:-1], 0)
        slope = np.append(np.full(self.units, 1 / MAX_MULTIPLIER), -weight) - inverses
        slope -= self.owners.T @ products.diagonal()
        curvature = self.owners.T @ products**2 @ self.owners + np.diag(inverses**2)
        scales = curvature.diagonal() ** -0.5
        step = -scales * np.linalg.solve(curvature * np.outer(scales, scales), scales * slope)
        return step, float(-slope @ step)

    def solve(self) -> Floats | None:
        """The multipliers and then a positive t that is within a tenth or so of the best."""
        point = np.append(np.ones(self.units), 0.0)
        scaled = self.matrix(point) / np.sqrt(np.outer(self.shares, self.shares))
        point[-1] = 2 * min(np.linalg.eigvalsh(scaled)[0], 0) - 1
        barriers = len(self.gram) + self.units
        weight = barriers / abs(point[-1])
        for _ in range(NEWTON_STEPS):
            step, fall = self.newton(point, weight)
            if fall < 1:
                if barriers / weight < max(point[-1] / 10, 1e-8):
                    break
                weight *= 5
                continue
            now = self.cost(point, weight)
            size = next((2.0**-k for k in range(30) if self.cost(point + step / 2**k, weight) < now), None)
            if size is None:
                break
            point = point + size * step
        return point if point[-1] > 0 else None


@attempt
def sector_bound(graph: Map, box: Box) -> Bound | None:
    """A stability bound that holds for every choice of the units' slopes."""
    layers, m = [layer for layer in graph.layers if layer.op not in LINEAR], graph.inputs
    count = sum(layer.size for layer in layers)
    if not 0 < count <= MAX_SIZE - m or any(layer.op not in ("activation", "prelu") for layer in layers):
        return None
    boxes = enclosures(graph, box) if graph.outputs >= m and graph.layers[-1].op in LINEAR else None
    evidence = [slope_evidence(layer, boxes[layer.sources[0]]) for layer in layers] if boxes else []
    if not evidence or None in evidence:
        return None
    context = Context(steps=STEPS)
    form, slopes = unfold(graph, context), unit_slopes(graph, box, encode(evidence)[0], context)
    arguments, outputs, (low, high) = (
        np.array([list(map(to_float, row)) for row in rows])
        for rows in ([row[1:] for row in form.arguments], [row[1:] for row in form.outputs], zip(*slopes, strict=True))
    )
    centres = np.eye(m + count)[m:] - (low + high)[:, None] / 2 * arguments
    gram = outputs.T @ outputs
    scale = gram.diagonal().max()
    try:
        programme = Programme(gram / scale, centres, (high - low)[:, None] / 2 * arguments)
        point = programme.solve()
        if point is None:
            return None
        value = short(math.sqrt(0.99 * point[-1] * scale), -1)
        margins = np.where(np.arange(m + count) < m, to_float(value) ** 2 / scale, 0)
        basis = np.linalg.inv(np.linalg.cholesky(programme.matrix(np.append(point[:-1], 0)) - np.diag(margins))).T
    except (np.linalg.LinAlgError, ValueError):
        return None
    basis = np.round(basis * (2.0**50 / np.abs(basis).max()))
    by = proof("sector-form", slopes=evidence, multipliers=point[:-1] * scale, basis=basis)
    return Bound(value, by) if holds(STABLE(graph, box, value), "proved", by) else None
