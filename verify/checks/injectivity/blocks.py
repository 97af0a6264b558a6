"""Proofs that one stage of a network is injective, each by a single rule. All give None where they do not apply."""

from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np
import scipy

from verify.certificates import proof
from verify.checks.findings import Finding, attempt, checked, proved
from verify.checks.injectivity import stability
from verify.checks.injectivity.activations import likely_slopes, monotony, slope_evidence
from verify.checks.injectivity.boxes import enclosures
from verify.checks.injectivity.sectors import sector_bound
from verify.kernel.core import Context
from verify.kernel.expressions import read_expression
from verify.kernel.graph import LINEAR, Map
from verify.kernel.intervals import INFINITY, LINE, ZERO, Interval, read_interval
from verify.kernel.layers.linear import dot, unfold
from verify.kernel.layers.ranges import Box, hull, radii
from verify.kernel.rules.networks.symmetric import RADII, SQUARES, radial_profile
from verify.maps.numeric import Floats, to_float
from verify.printing import show_interval

MAX_INTERVALS = 32
MAX_CORNER_UNITS = 12
MAX_RADIAL_INPUTS = 2**16
HALF_LINES = Interval(ZERO, INFINITY, True, False), Interval(-INFINITY, ZERO, False, True)


def _monotone_cover(expression: object, box: Box) -> list[dict[str, object]] | None:
    """Intervals of strict monotonicity that hold every side, the widest that are easily had."""
    cover: dict[Interval, object] = {}
    for side in sorted(set(box)):
        if any(interval.includes(side) for interval in cover):
            continue
        wider = (item for item in (LINE, *HALF_LINES, hull(box), side) if item.includes(side))
        interval = next((item for item in wider if monotony(expression, item)), None)
        if interval is None or len(cover) == MAX_INTERVALS:
            return None
        cover[interval] = monotony(expression, interval)
    return [{"interval": str(interval), "proof": by} for interval, by in cover.items()]


@attempt
def single_layer(graph: Map, box: Box) -> Finding | None:
    layer = graph.layers[0]
    if len(graph.layers) > 1:
        return None
    if layer.op == "exp_affine":
        return proved("exp(A) has the inverse exp(−A).", "matrix-exponential")
    if layer.op in ("scale", "standardize", "prelu"):
        return checked(graph, box, proved("Each coordinate is mapped strictly monotonically.", "coordinate-slopes"))
    if layer.op == "select" and len(set(layer["indices"])) == graph.inputs:
        return proved("It only rearranges coordinates.", "positive-stability", bound="1", proof=proof("stable-layer"))
    if layer.op == "activation" and (cover := _monotone_cover(layer["expression"], box)):
        where = show_interval(read_interval(cover[0]["interval"])) if len(cover) == 1 else ""
        where = where if 0 < len(where) < 40 else "the range of each of its inputs"
        return proved(f"The activation is strictly monotone on {where}.", "monotone-activation", intervals=cover)
    for interval in (HALF_LINES[0], radii(box, graph.inputs)) if layer.op == "radial" else ():
        if by := monotony(layer["expression"], interval):
            reason = "It keeps directions, and changes lengths strictly monotonically."
            return checked(graph, box, proved(reason, "monotone-profile", interval=str(interval), proof=by))
    return None


def contraction(graph: Map, box: Box) -> Finding | None:
    bound = stability.contraction(graph, box)
    if bound is None:
        return None
    reason = (
        f"It is x + g(x), and g is a contraction: its Lipschitz constant is at most {to_float(1 - bound.value):.6g}."
    )
    return proved(reason, "positive-stability", bound=bound.value, proof=bound.proof)


def sector_form(graph: Map, box: Box) -> Finding | None:
    bound = sector_bound(graph, box)
    if bound is None:
        return None
    share = to_float(bound.value)
    reason = f"Whatever slopes its units have, outputs are at least {share:.4g} times as far apart as their inputs."
    return proved(reason, "positive-stability", bound=bound.value, proof=bound.proof)


@attempt
def radial_blocks(graph: Map, box: Box) -> Finding | None:
    """A radial flow, or a normalisation that is written out in sums and products."""
    squares = (k for k, layer in enumerate(graph.layers) if layer.fields.get("expression") in SQUARES)
    sums = (layer["weight"].shape[1] for layer in graph.layers if layer.op in ("affine", "block_affine"))
    square, width = next(squares, None), next(sums, None)
    if square is None or width is None or graph.inputs > MAX_RADIAL_INPUTS:
        return None
    centre, before = [ZERO] * graph.inputs, graph.layers[square].sources[0]
    if before and (shift := graph.layers[before - 1]).op == "scale":
        centre = [-shift.entry("bias", k) / (shift.entry("weight", k) or 1) for k in range(graph.inputs)]
    profile = read_expression(radial_profile(graph, centre, width, Context(steps=20_000_000)), 1)
    by = monotony(profile, RADII)
    reason = "It keeps each line through its centre, and changes distances from there strictly monotonically."
    guess = proved(reason, "radial-blocks", centre=np.array(centre), width=width, proof=by)
    return checked(graph, box, guess) if by else None


@attempt
def one_neuron(graph: Map, box: Box) -> Finding | None:
    block = stability.one_neuron_block(graph, box)
    for interval in (LINE, block.arguments) if block else ():
        if block and not interval.is_point and (by := monotony(block.profile, interval)):
            product_ = to_float(dot(block.u, block.v))
            reason = f"It is x + v σ(u·x + b) with u·v = {product_:.6g}, and t + (u·v) σ(t) is strictly monotone."
            return proved(reason, "one-neuron", interval=str(interval), proof=by)
    return None


def _corner_matrices(graph: Map, slopes: list[tuple[float, float]]) -> Floats:
    """The matrix M with f(y) - f(x) = M(y - x), for each corner of the box of the units' slopes."""
    form, m = unfold(graph, Context()), graph.inputs
    arguments, outputs = (
        np.array([list(map(to_float, row[1:])) for row in rows]) for rows in (form.arguments, form.outputs)
    )
    corners = np.array(list(product(*slopes)))
    changes = np.zeros((len(corners), m + len(slopes), m))
    changes[:, :m] = np.eye(m)
    for j, row in enumerate(arguments):
        changes[:, m + j] = corners[:, j, None] * (row @ changes)
    return outputs @ changes  # type: ignore[no-any-return]


def _projections(matrices: Floats) -> Iterator[Floats]:
    """Maps from the outputs to R^m after which the corners' determinants might share a sign."""
    _, outputs, m = matrices.shape
    yield from (np.eye(outputs)[list(rows)] for rows in islice(combinations(range(outputs), m), 20))
    if outputs == m:
        return
    sizes = np.linalg.norm(matrices, axis=(1, 2))
    directions = matrices[sizes > 0] / sizes[sizes > 0, None, None]
    yield np.linalg.pinv(matrices.mean(axis=0))
    if m == 1 and len(directions):
        widest = scipy.optimize.linprog(
            np.zeros(outputs), -directions[:, :, 0], -np.ones(len(directions)), bounds=(None, None)
        )
        yield from [widest.x[None]] if widest.success else []


@attempt
def slope_corners(graph: Map, box: Box) -> Finding | None:
    """For a few units: no choice of their slopes makes the graph's matrix singular."""
    units = [layer for layer in graph.layers if layer.op not in LINEAR]
    if any(layer.op not in ("activation", "prelu") for layer in units) or graph.inputs > 16:
        return None
    boxes = enclosures(graph, box) if 0 < sum(layer.size for layer in units) <= MAX_CORNER_UNITS else None
    if boxes is None:
        return None
    slopes = [likely_slopes(layer, boxes[layer.sources[0]]) for layer in units for _ in range(layer.size)]
    matrices = _corner_matrices(graph, slopes)
    reason = "No choice of slopes for its units, within their ranges, makes the linearised map singular."
    for projection in _projections(matrices) if np.isfinite(matrices).all() else ():
        determinants = np.linalg.det(projection @ matrices)
        if min(determinants.max(), -determinants.min()) <= 1e-9 * np.abs(determinants).max() > 0:
            evidence = [slope_evidence(layer, boxes[layer.sources[0]]) for layer in units]
            if found := checked(graph, box, proved(reason, "slope-corners", slopes=evidence, projection=projection)):
                return found
    return None
