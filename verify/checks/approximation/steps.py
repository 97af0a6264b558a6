"""Step functions, the two written-down networks that approximate them in L¹, and their exact errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from flint import ctx

from verify import figures
from verify.certificates import Certificate, certificate, encode, proof
from verify.checks.approximation.answers import comparison_plots, size_plot
from verify.checks.approximation.box import Box, fraction
from verify.checks.approximation.networks import Narrow, Residual
from verify.checks.approximation.residual import along, assemble, staircase
from verify.errors import InputError
from verify.kernel import Rejected
from verify.kernel.core import PRECISION, Context
from verify.kernel.intervals import Interval
from verify.kernel.rules.approximation import steps as rules
from verify.maps.domain import Domain
from verify.maps.graph import to_fmpq
from verify.maps.numeric import Floats
from verify.printing import show_domain
from verify.reference.feedforward import Affine
from verify.results import Proposal
from verify.statements.approximation import network as network_in_words
from verify.statements.phrases import short

MAX_CELLS = {"resnet": 256, "narrow": 1024}
GRID_BITS = 48  # between the largest number in a float network and its finest detail


class Step(NamedTuple):
    sides: tuple[tuple[Fraction, Fraction], ...]
    height: Fraction

    def statement(self) -> dict[str, Any]:
        return {"box": [f"[{low},{high})" for low, high in self.sides], "height": self.height}

    def exact(self) -> rules.Step:
        return rules.Step([Interval(to_fmpq(a), to_fmpq(b)) for a, b in self.sides], to_fmpq(self.height))


@dataclass(frozen=True)
class Steps:
    """The sum of height · (indicator of box) over disjoint half-open boxes."""

    steps: tuple[Step, ...]

    @staticmethod
    def on_grid(edges: Sequence[Sequence[Fraction | int]], heights: Any) -> "Steps":
        """Axis i of `heights` runs along coordinate i."""
        if tuple(len(axis) - 1 for axis in edges) != heights.shape:
            shape = " × ".join(map(str, heights.shape))
            raise InputError(f"{shape} heights need {len(heights.shape)} lists of edges, each with one more entry")
        if any(a >= b for axis in edges for a, b in pairwise(axis)):
            raise InputError("the edges of the cells must increase, inside the domain")
        return Steps(tuple(map(Step, product(*(pairwise(map(Fraction, axis)) for axis in edges)), heights.ravel())))

    @property
    def edges(self) -> list[list[Fraction]]:
        return [
            sorted({x for side in sides for x in side}) for sides in zip(*(s.sides for s in self.steps), strict=True)
        ]

    @property
    def thinnest(self) -> Fraction:
        return min(b - a for axis in self.edges for a, b in pairwise(axis))

    def heights(self) -> list[Fraction]:
        """On the cells of the grid that the edges make, row by row."""
        numbers = [{x: k for k, x in enumerate(axis)} for axis in self.edges]
        found = np.full([len(axis) - 1 for axis in numbers], Fraction(0))
        for sides, height in self.steps:
            found[tuple(slice(number[a], number[b]) for number, (a, b) in zip(numbers, sides, strict=True))] += height
        return list(found.ravel())

    def require_size(self, family: str) -> None:
        if family not in MAX_CELLS:
            raise InputError("no continuous network follows a jump in the sup norm: use the family resnet or narrow")
        cells = math.prod(len(axis) - 1 for axis in self.edges) if family == "resnet" else len(self.steps)
        if cells > MAX_CELLS[family] or len(self.edges) > rules.MAX_INPUTS:
            raise InputError(
                f"the limits are {MAX_CELLS[family]} cells and {rules.MAX_INPUTS} inputs; there are {cells} cells"
            )

    def __call__(self, points: Floats) -> Floats:
        total = np.zeros((len(points), 1))
        for sides, height in self.steps:
            low, high = np.array(sides, float).T
            total[np.all((low <= points) & (points < high), axis=1)] += float(height)
        return total


class Construction(NamedTuple):
    network: Narrow | Residual
    error: Fraction
    certificate: Certificate


def grid_resnet(
    edges: Sequence[Sequence[Fraction]], heights: Sequence[Fraction], gap: Fraction, dtype: type
) -> tuple[Residual, int]:
    """A network of 2N + 2ΣMᵢ + 7d + 8 blocks for N = ΠMᵢ cells, and the place of the block that adds up.

    Each coordinate becomes N plus its share of the cell's number, or 0 outside the grid. A last staircase looks up
    their sum, which is too small to be a cell's if any coordinate was outside.
    """
    inputs, cells, first = len(edges), len(heights), np.eye(1, len(edges), dtype=int).tolist()
    if inputs == 1:
        return assemble(1, along(staircase(edges[0], heights, gap), 0, 1), first, dtype), 0
    blocks, stride = [], cells
    for axis, cuts in enumerate(edges):
        stride //= len(cuts) - 1
        blocks += along(
            staircase(cuts, [Fraction(cells + j * stride) for j in range(len(cuts) - 1)], gap), axis, inputs
        )
    numbers = [inputs * cells + k - Fraction(1, 2) for k in range(cells + 1)]
    back = along(staircase(numbers, heights, Fraction(1, 4)), 0, inputs)
    return assemble(inputs, [*blocks, ([0] + [1] * (inputs - 1), 0, first[0]), *back], first, dtype), len(blocks)


def construct(target: Steps, built: Steps, family: str, gap: Fraction, domain: Domain, dtype: type) -> Construction:
    """The family's network for `built`, which is the target or a rounded copy inside it, and its exact error."""
    steps = [step.statement() for step in target.steps]
    network: Narrow | Residual
    if family == "narrow":
        under = [step.exact() for step in built.steps]
        layers = rules.trapezoid_layers(under, to_fmpq(gap))
        convert = np.vectorize(fraction, otypes=[dtype])
        network = Narrow(tuple(Affine(convert(np.array(w, object)), convert(np.array(b, object))) for w, b in layers))
        error = rules.trapezoid_error([step.exact() for step in target.steps], under, to_fmpq(gap))
        by = proof("trapezoids", ramp=gap, trapezoids=[step.statement() for step in built.steps])
    else:
        network, merge = grid_resnet(built.edges, built.heights(), gap, dtype)
        grid = [f"[{axis[0] - gap},{axis[-1]}]" for axis in target.edges] if dtype is object else domain
        by = proof("value-distribution", merge=merge, grid=grid)
        (statement, evidence), sidecars = encode(
            [rules.STEP_ERROR(network.statement(), steps, domain, 0), by["evidence"]]
        )
        with ctx.workprec(PRECISION):
            error = rules.resnet_error(statement, evidence, Context(sidecars.__getitem__))
    statement = rules.STEP_ERROR(network.statement(), steps, domain, error)
    return Construction(network, fraction(error), certificate(statement, "proved", by))


def _power_below(number: Fraction) -> Fraction:
    return Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length() - 1)


def _rounded(target: Steps, unit: Fraction, family: str) -> Steps:
    """Multiples of a power of two make every weight a float. A trapezoid must stay under its step."""
    low = math.ceil if family == "narrow" else math.floor
    return Steps(
        tuple(
            Step(
                tuple((low(a / unit) * unit, math.floor(b / unit) * unit) for a, b in sides), int(height / unit) * unit
            )
            for sides, height in target.steps
        )
    )


def in_floats(target: Steps, family: str, domain: Domain, tolerance: Fraction) -> Construction:
    """A network with float64 weights, whose gaps are narrow enough for the tolerance if float64 allows that."""
    edges, sizes = target.edges, [abs(step.height) for step in target.steps]
    volume = math.prod(axis[-1] - axis[0] for axis in edges)
    faces = sum(len(axis) * volume / (axis[-1] - axis[0]) for axis in edges)
    largest = 2 * max(abs(x) for axis in edges for x in axis) + 2 * max(sizes) + 4 * len(sizes) * (len(edges) > 1) + 2
    unit = _power_below(largest) / 2**GRID_BITS
    if target.thinnest < 64 * unit:
        raise InputError("the cells are too thin, beside their edges and heights, for float64 weights: rescale them")
    # The error is at most the spread of the heights times the volume of the gaps. Rounding takes a small part of it.
    gap = max(_power_below(min(tolerance / (3 * (max(sizes) or 1) * faces), target.thinnest / 4)), 4 * unit)
    unit = max(unit, _power_below(min(gap, tolerance / volume)) / 64)
    try:
        return construct(target, _rounded(target, unit, family), family, gap, domain, float)
    except Rejected as rejection:
        raise InputError(f"the step function is too large for its exact error to be found: {rejection}") from None


def _proposal(made: Construction, target: Steps, domain: Domain, name: str) -> Proposal:
    reason = (
        "Certified: the network is a sum of trapezoids under the steps, whose integrals are known exactly."
        if isinstance(made.network, Narrow)
        else "Certified: the distribution of the network's values on each cell is followed exactly through the blocks."
    )
    margins = [(axis[-1] - axis[0]) / 8 * ("inf" in side) for axis, side in zip(target.edges, domain, strict=True)]
    shown = Box(tuple(f"[{axis[0] - m},{axis[-1] + m}]" for axis, m in zip(target.edges, margins, strict=True)))
    fields = {"norm": "l1", "bound": made.error, "plots": comparison_plots(shown, target, made.network)}
    return Proposal(name, "", reason, made.certificate, fields=fields)


def proposals(made: Construction, target: Steps, domain: Domain, tolerance: Fraction, name: str) -> list[Proposal]:
    """The answer. If it misses the tolerance, the error that was reached follows with its own certificate."""
    if made.error <= tolerance:
        return [_proposal(made, target, domain, name)]
    network = network_in_words(made.network.statement())
    claim = f"A {network} is within {short(tolerance)} of the step function in L¹ over {show_domain(domain)}."
    reason = f"Weights in float64 allow no narrower gaps. The exact error is {short(made.error)}, proved below."
    missed = Proposal(name, claim, reason, fields={"norm": "l1", "bound": made.error})
    return [missed, _proposal(made, target, domain, f"{name}/best")]


def exact_instance(target: Steps, family: str, gaps: Sequence[Fraction], seed: int) -> Proposal:
    """The construction with rational weights and the last gap, on all of R^d. The other gaps show the error falling."""
    domain = ("(-inf,inf)",) * len(target.edges)
    series = [construct(target, target, family, gap, domain, object) for gap in gaps]
    found = _proposal(series[-1], target, domain, "steps")
    if len(gaps) > 1:
        line = figures.series("exact", [1 / gap for gap in gaps], [made.error for made in series])
        found.fields["plots"].append(size_plot([line], "steepness of the ramps, 1/δ", "L¹ error"))
    return found
