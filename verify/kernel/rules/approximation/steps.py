"""The exact L¹ error of the two constructions for step functions. docs/rules/approximation.md has the mathematics."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import combinations, pairwise, product
from math import factorial, prod
from typing import Any, NamedTuple

from flint import fmpq

from verify.kernel.approximation import distributions
from verify.kernel.approximation.blocks import Bend, bends, image, reads_only
from verify.kernel.approximation.distributions import Distribution
from verify.kernel.approximation.networks import Block, Rows, read_family, read_narrow, read_resnet
from verify.kernel.core import Claim, Context, Evidence, Statement, proves
from verify.kernel.intervals import ONE, ZERO, Interval, read_box
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

MAX_INPUTS = 6

# The integral over the domain of |network - Σ height · (indicator of box)| is exactly `error`.
STEP_ERROR = Claim("step-error", ("network", "steps", "domain", "error"))


class Step(NamedTuple):
    box: list[Interval]
    height: fmpq


def _within(inner: Sequence[Interval], outer: Sequence[Interval]) -> bool:
    """Inclusion, but for faces, which have no volume."""
    return all(b.low <= a.low and a.high <= b.high for a, b in zip(inner, outer, strict=True))


def _read_steps(data: Any, domain: Sequence[Interval], context: Context) -> list[Step]:
    integer(len(domain), 1, MAX_INPUTS)
    context.spend(100 * len(data))
    steps = [Step(read_box(step["box"]), rational(step["height"])) for step in data]
    require(all(side.is_bounded for step in steps for side in step.box), "a step is unbounded")
    require(bool(steps) and all(_within(step.box, domain) for step in steps), "the steps must lie inside the domain")
    return steps


def _stages(blocks: list[Block], merge: Any, inputs: int) -> tuple[list[list[Bend]], list[Bend]]:
    """The blocks on each coordinate, and those that follow the one that adds all coordinates into the first."""
    if inputs == 1:
        return [bends(blocks, 0)], []
    front, adder = blocks[: integer(merge, 0, len(blocks) - 1)], blocks[merge]
    require(adder == Block([ZERO] + [ONE] * (inputs - 1), ZERO, [ONE] + [ZERO] * (inputs - 1)), "no block adds up")
    chains = [bends([block for block in front if reads_only(block, axis)], axis) for axis in range(inputs)]
    require(all(any(reads_only(block, axis) for axis in range(inputs)) for block in front), "a block mixes coordinates")
    return chains, bends(blocks[merge + 1 :], 0)


def _require_zero_beyond(
    grid: Sequence[Interval], domain: Sequence[Interval], chains: list[list[Bend]], back: list[Bend], context: Context
) -> None:
    """Wherever one coordinate is outside the grid, and the others are anywhere, the ResNet's output is zero."""
    ranges = [image(chain, side, context) for chain, side in zip(chains, domain, strict=True)]
    require(all(values.low >= 0 for values in ranges[1:]), "the block that adds up may be cut off")
    for axis, (chain, side, inner) in enumerate(zip(chains, domain, grid, strict=True)):
        require(inner.is_bounded, "the grid is unbounded")
        others = ranges[:axis] + ranges[axis + 1 :]
        for low, high in ((side.low, inner.low), (inner.high, side.high)):
            if low < high:
                total = sum(others, image(chain, Interval(low, high), context))
                require(image(back, total, context) == Interval.point(ZERO), "the output is not zero beyond the grid")


def _pieces(chain: list[Bend], sides: list[Interval], context: Context) -> list[tuple[Interval, Distribution]]:
    """One axis, cut at every end of these sides: each piece, with the distribution of the chain's values on it."""
    cuts = sorted({end for side in sides for end in (side.low, side.high)})
    return [
        (Interval(low, high), distributions.pushed(distributions.uniform(low, high), chain, context))
        for low, high in pairwise(cuts)
    ]


def resnet_error(statement: Statement, evidence: Evidence, context: Context) -> fmpq:
    """Push Lebesgue measure on each cell of a grid through the ResNet. Beyond the grid the output must be zero."""
    domain = read_box(statement["domain"])
    steps = _read_steps(statement["steps"], domain, context)
    require(read_family(statement["network"]) == "resnet", "this rule is for ResNets")
    blocks, output = read_resnet(statement["network"], context)
    require(output == [[ONE] + [ZERO] * (len(domain) - 1)], "the output is the first coordinate")
    chains, back = _stages(blocks, evidence["merge"], len(domain))
    grid = read_box(evidence["grid"])
    require(_within(grid, domain) and all(_within(step.box, grid) for step in steps), "the grid misses a step")

    _require_zero_beyond(grid, domain, chains, back, context)
    axes = [
        _pieces(chain, [grid[axis], *(step.box[axis] for step in steps)], context) for axis, chain in enumerate(chains)
    ]

    # The target is constant on each cell. Cells of one height go through the last blocks together.
    context.spend(prod(map(len, axes)) * (20 + 3 * len(steps)))
    by_height: dict[fmpq, Distribution] = defaultdict(list)
    length = 0
    for cell in product(*axes):
        height = sum((step.height for step in steps if _within([side for side, _ in cell], step.box)), ZERO)
        summed = reduce(lambda a, b: distributions.added(a, b, context), (values for _, values in cell))
        length += len(summed)
        distributions.require_short(length)
        by_height[height] += summed
    errors = (
        distributions.mean_distance(distributions.pushed(terms, back, context), height)
        for height, terms in by_height.items()
    )
    return sum(errors, ZERO)


@proves("value-distribution", STEP_ERROR)
def value_distribution(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The exact distribution of the ResNet's values on each cell gives the integral."""
    require(resnet_error(statement, evidence, context) == rational(statement["error"]), "the error is another number")


def trapezoid_layers(steps: Sequence[Step], ramp: fmpq) -> list[tuple[Rows, list[fmpq]]]:
    """The affine maps of the ReLU network of width n + 4 that is Σ height · relu(1 - Σ over faces of relu(face)).

    A face function is 1 on a face of the box and falls to 0 at distance `ramp` inside it. Each hidden layer holds
    x + shift, the current face, what is left of the current trapezoid, and the positive and negative totals.
    """
    n = len(steps[0].box)
    face, left, positive, negative = range(n, n + 4)
    shift = -min(side.low for step in steps for side in step.box)
    layers = [([[fmpq(int(i == j)) for j in range(n)] for i in range(n + 4)], [shift] * n + [ZERO] * 4)]
    previous = ZERO
    for box, height in steps:
        faces = [(i, sign, end) for i, side in enumerate(box) for sign, end in ((-1, side.low), (1, side.high))]
        for j in range(2 * n + 1):
            weight = [[fmpq(int(i == k and i not in (face, left))) for k in range(n + 4)] for i in range(n + 4)]
            bias = [ZERO] * (n + 4)
            if j < 2 * n:
                axis, sign, end = faces[j]
                weight[face][axis], bias[face] = sign / ramp, 1 - sign * (end + shift) / ramp
            if j == 0:  # add the finished trapezoid to a total, and start the next one at 1
                weight[positive][left], weight[negative][left] = max(previous, ZERO), max(-previous, ZERO)
                bias[left] = ONE
            else:  # take off the face that the layer before computed
                weight[left][left], weight[left][face] = ONE, -ONE
            layers.append((weight, bias))
        previous = height
    return [*layers, ([[ZERO] * (n + 1) + [previous, ONE, -ONE]], [ZERO])]


def trapezoid_error(steps: Sequence[Step], inner: Sequence[Step], ramp: fmpq) -> fmpq:
    """Σ |height| · volume, less the same for the trapezoids. Near k faces a trapezoid's mean is 1/(k+1)!."""
    error = ZERO
    for step, (box, height) in zip(steps, inner, strict=True):
        flats = [side.high - side.low - 2 * ramp for side in box]
        require(all(flat >= 0 for flat in flats), "a box is narrower than two ramps")
        subsets = (kept for size in range(len(box) + 1) for kept in combinations(flats, size))
        integral = sum(
            prod(kept, start=ONE) * (2 * ramp) ** (len(box) - len(kept)) / factorial(len(box) - len(kept) + 1)
            for kept in subsets
        )
        error += abs(step.height) * prod(side.high - side.low for side in step.box) - abs(height) * integral
    return error


@proves("trapezoids", STEP_ERROR)
def trapezoids(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The network is a sum of trapezoids, each under one of the disjoint steps, and their integrals are known."""
    domain, ramp = read_box(statement["domain"]), rational(evidence["ramp"])
    steps, inner = (_read_steps(data, domain, context) for data in (statement["steps"], evidence["trapezoids"]))
    require(read_family(statement["network"]) == "narrow" and bool(ramp > 0), "this rule is for narrow networks")
    context.spend(len(steps) * (2 * len(steps) + 20 * (len(domain) + 4) ** 3))
    for first, second in combinations(steps, 2):
        sides = zip(first.box, second.box, strict=True)
        require(any(a.high <= b.low or b.high <= a.low for a, b in sides), "two steps overlap")
    for step, under in zip(steps, inner, strict=True):
        lower = min(step.height, ZERO) <= under.height <= max(step.height, ZERO)
        require(bool(lower) and _within(under.box, step.box), "a trapezoid is not under its step")
    layers = read_narrow(statement["network"], len(domain), context)
    require(layers == trapezoid_layers(inner, ramp), "the weights are not those of the trapezoids")
    require(trapezoid_error(steps, inner, ramp) == rational(statement["error"]), "the error is another number")
