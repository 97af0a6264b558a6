"""ResNets whose state is no wider than their input, and how far in L¹ each is from a network with one hidden layer.

Such a network is tame only on slabs of the box. Between them are thin strips, where just its range is bounded.
"""

import heapq
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from math import prod
from typing import NamedTuple

from flint import arb, fmpq

from verify.kernel.approximation.networks import Block, Network, balls, read_family, read_resnet, read_rows
from verify.kernel.approximation.ridges import Hinges, Unit
from verify.kernel.approximation.taylor import Taylor
from verify.kernel.core import Context, Evidence
from verify.kernel.intervals import ONE, ZERO, Extended, Interval
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

Pair = tuple[fmpq, fmpq]


class Bend(NamedTuple):
    """A block that reads and writes one coordinate: z ↦ z + v relu(uz + b)."""

    u: fmpq
    b: fmpq
    v: fmpq

    @property
    def kink(self) -> fmpq:
        return -self.b / self.u

    @property
    def slope(self) -> fmpq:
        """The slope where the neuron is active."""
        return 1 + self.u * self.v

    def __call__(self, z: Extended) -> Extended:
        if self.u == 0:
            return z + self.v * max(self.b, ZERO)
        return (z + -self.kink) * self.slope + self.kink if z * self.u + self.b > 0 else z


def reads_only(block: Block, axis: int) -> bool:
    return not any(any(weights[:axis]) or any(weights[axis + 1 :]) for weights in (block.u, block.v))


def bends(blocks: Sequence[Block], axis: int) -> list[Bend]:
    require(all(reads_only(block, axis) for block in blocks), f"a block is not confined to coordinate {axis + 1}")
    return [Bend(u[axis], b, v[axis]) for u, b, v in blocks]


def image(chain: Sequence[Bend], values: Interval, context: Context) -> Interval:
    """The image of an interval, which each block stretches between the values at its ends and at the kink."""
    context.spend(30 * len(chain))
    for bend in chain:
        inside = [bend.kink] if bend.u != 0 and bend.kink in values else []
        values = Interval.spanning((bend(z), True) for z in (values.low, values.high, *inside))
    return values


def end_values(chain: Sequence[Bend], pieces: Sequence[Pair], context: Context) -> list[Pair]:
    """The values at both ends of each piece. Rejects unless the chain is affine on it."""
    # A block with u > 0 moves only what lies above its kink, so the highest piece waits at the top of a heap.
    heap = [(-max(piece), index, piece) for index, piece in enumerate(pieces)]
    heapq.heapify(heap)
    for bend in chain:
        moved = []
        while heap and (bend.u <= 0 or -heap[0][0] > bend.kink):
            moved.append(heapq.heappop(heap))
        for _, index, (left, right) in moved:
            context.spend(20 + (left.height_bits() + right.height_bits()) ** 2 // 100_000)
            require(bool((bend.u * left + bend.b) * (bend.u * right + bend.b) >= 0), "a kink lies inside a slab")
            piece = bend(left), bend(right)
            heapq.heappush(heap, (-max(piece), index, piece))
    return [piece for _, _, piece in sorted(heap, key=lambda entry: entry[1])]


class _Surrogate(NamedTuple):
    network: Hinges
    deviation: fmpq  # from the ResNet on the slabs
    difference: Interval  # from the ResNet anywhere


def _interpolant(
    chain: Sequence[Bend], weight: fmpq, slabs: Sequence[Pair], side: Interval, taylor: Taylor, context: Context
) -> _Surrogate:
    """On the line: the network is affine on each slab, so the broken line through their left ends is close to it."""
    ends = end_values(chain, slabs, context)
    knots = [*(left for left, _ in slabs), slabs[-1][1]]
    values = [*(weight * left for left, _ in ends), weight * ends[-1][1]]
    slopes = [(v - u) / (b - a) for (a, u), (b, v) in pairwise(zip(knots, values, strict=True))]
    deviation = max(
        abs(value + slope * (right - left) - weight * end)
        for (left, right), (_, end), value, slope in zip(slabs, ends, values[:-1], slopes, strict=True)
    )
    changes = pairwise([ZERO, *slopes, ZERO])
    units = [Unit([arb(1)], arb(-knot), [arb(b - a)]) for knot, (a, b) in zip(knots, changes, strict=True)]
    difference = image(chain, side, context) * Interval.point(weight) - Interval(min(values), max(values))
    return _Surrogate(Hinges(taylor, [[arb(values[0]), arb(0)]], units, [arb(0)]), deviation, difference)


def _size(values: Interval) -> fmpq:
    return fmpq(abs(values).high)


def _middle_sum(
    middle: Sequence[Block], box: Sequence[Interval], axis: int, reach: Interval, context: Context
) -> tuple[Interval, fmpq]:
    """The range of what the middle blocks add to a level, and how far that is from a sum of independent neurons.

    Each neuron should read the level, but reads the level plus the sum so far, and errs by that much.
    """
    total, misread = Interval.point(ZERO), ZERO
    context.spend(60 * len(box) * len(middle))
    for u, b, v in middle:
        require(not any(v[:axis]) and not any(v[axis + 1 :]), "a middle block writes to another coordinate")
        sides = [*box[:axis], reach + total.hull(Interval.point(ZERO)), *box[axis + 1 :]]
        terms = (side * Interval.point(w) for side, w in zip(sides, u, strict=True))
        neuron = reduce(Interval.__add__, terms, Interval.point(b)).maximum(Interval.point(ZERO))
        misread += abs(v[axis] * u[axis]) * _size(total)
        total += neuron * Interval.point(v[axis])
    return total, misread


def _staircase(
    blocks: Sequence[Block],
    weight: fmpq,
    slabs: Sequence[Pair],
    box: Sequence[Interval],
    evidence: Evidence,
    taylor: Taylor,
    context: Context,
) -> _Surrogate:
    """The front blocks round one coordinate to a level, the middle add a small sum to it, the rest recover that."""
    axis, start = evidence["axis"], integer(evidence["start"], 0, len(blocks))
    stop, scale = integer(evidence["stop"], start + 1, len(blocks)), rational(evidence["scale"])
    front, middle, back = bends(blocks[:start], axis), blocks[start:stop], bends(blocks[stop:], axis)

    # On each slab the front blocks give one level. It is scale · x + offset for an x that errs by at most `jitter`.
    ends = end_values(front, slabs, context)
    require(all(left == right for left, right in ends), "the front blocks are not constant on a slab")
    levels = [level for level, _ in ends]
    offsets = [level - scale * x for level, slab in zip(levels, slabs, strict=True) for x in slab]
    offset, jitter = (max(offsets) + min(offsets)) / 2, (max(offsets) - min(offsets)) / abs(2 * scale)

    # `reach` holds a level in either form.
    reach = image(front, box[axis], context).hull(box[axis] * Interval.point(scale) + Interval.point(offset))
    reach += Interval(-jitter * abs(scale), jitter * abs(scale))
    total, misread = _middle_sum(middle, box, axis, reach, context)

    # The back blocks must take level + e to the same affine function of e, whatever the level.
    (low, high), *others = end_values(back, [(level + total.low, level + total.high) for level in levels], context)
    require(all(other == (low, high) for other in others), "the back blocks do not remove the level")
    gain = ZERO if total.is_point else weight * (high - low) / (total.high - total.low)
    constant = weight * low - gain * total.low

    # So the output is near a network whose units are the middle blocks, reading scale · x + offset for the level.
    units = [
        Unit(balls([*u[:axis], u[axis] * scale, *u[axis + 1 :]]), arb(b + u[axis] * offset), [arb(gain * v[axis])])
        for u, b, v in middle
    ]
    jitters = [arb(jitter if i == axis else ZERO) for i in range(len(box))]
    network = Hinges(taylor, [[arb(constant), *[arb(0)] * len(box)]], units, jitters)
    own = image(back, image(front, box[axis], context) + total, context) * Interval.point(weight)
    return _Surrogate(network, abs(gain) * misread, own - total * Interval.point(gain) - Interval.point(constant))


def surrogate(
    network: Network, box: Sequence[Interval], evidence: Evidence, taylor: Taylor, context: Context
) -> tuple[Hinges, fmpq]:
    """A network with one hidden layer, and a bound on the L¹ distance of the ResNet from its jittered values."""
    require(read_family(network) == "resnet", "only a ResNet has slabs")
    blocks, (output,) = read_resnet(network, context)
    axis = integer(evidence["axis"], 0, len(box) - 1)
    side, weight = box[axis], output[axis]
    require(len(output) == len(box) and not any(output[:axis] + output[axis + 1 :]), "the output reads one coordinate")
    slabs = [(left, right) for left, right in read_rows(evidence["slabs"], context, 2)]
    points = [side.low, *(end for slab in slabs for end in slab), side.high]
    require(all(a <= b for a, b in pairwise(points)), "the slabs must lie in order, inside the box")
    if len(box) == 1:
        found = _interpolant(bends(blocks, 0), weight, slabs, side, taylor, context)
    else:
        found = _staircase(blocks, weight, slabs, box, evidence, taylor, context)
    covered = sum((right - left for left, right in slabs), ZERO) / (side.high - side.low)
    volume = prod((side.high - side.low for side in box), start=ONE)
    return found.network, volume * (covered * found.deviation + (1 - covered) * _size(found.difference))
