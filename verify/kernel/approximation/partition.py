"""Bounding an error box by box. A partition is a binary tree in preorder: a digit halves that axis, a dot is a leaf."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

from flint import arb, fmpq

from verify.kernel.approximation.ridges import Enclosed, Region
from verify.kernel.approximation.spaces import Space, length
from verify.kernel.approximation.taylor import Model, Taylor
from verify.kernel.core import Context
from verify.kernel.expressions import Expression
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.rejection import Rejected, require

LEAF = "."
MAX_DEPTH = 400


class Cell(NamedTuple):
    """A box, the network on it, and the target's models if there are any."""

    region: Region
    network: Enclosed
    target: list[Model] | None
    depth: int


@dataclass(frozen=True)
class Comparison:
    """readout ∘ network against a target, which is known to be defined on the box. `slack` adds to the L¹ error.

    A box inherits the target's models from its parent once their remainders are below `resolution`.
    """

    network: Enclosed
    readout: Expression
    target: Sequence[Expression]
    space: Space
    box: Sequence[Interval]
    norm: str
    taylor: Taylor
    context: Context
    resolution: fmpq
    slack: fmpq = ZERO

    @cached_property
    def _costs(self) -> tuple[int, int]:
        """Of expanding the target, and of one cell's other work."""
        each = self.taylor.cost(self.readout) + 10 + 2 * len(self.taylor.slots)
        return self.taylor.cost(*self.target), 20 + each * len(self.target)

    def _target(self, region: Region, parent: list[Model] | None = None) -> list[Model] | None:
        if region.half and parent and all(model[0].rad() <= region.resolution for model in parent):
            return [self.taylor.halved(model, region.half) for model in parent]
        self.context.spend(self._costs[0])
        point = self.taylor.coordinates(region.centres, region.radii)
        with suppress(Rejected):
            return [self.taylor.evaluate(output, point, defined=True) for output in self.target]
        return None

    def root(self) -> Cell:
        centres = [arb((side.low + side.high) / 2) for side in self.box]
        radii = [arb((side.high - side.low) / 2) for side in self.box]
        region = Region(centres, radii, None, arb(self.resolution))
        return Cell(region, self.network.within(region, self.context), self._target(region), 0)

    def half(self, cell: Cell, axis: int, sign: int) -> Cell:
        require(cell.depth < MAX_DEPTH, f"a partition is more than {MAX_DEPTH} deep")
        self.context.spend(self._costs[1])
        centres, radii = list(cell.region.centres), list(cell.region.radii)
        radii[axis] /= 2
        centres[axis] += sign * radii[axis]
        region = Region(centres, radii, (axis, sign), cell.region.resolution)
        return Cell(
            region, cell.network.within(region, self.context), self._target(region, cell.target), cell.depth + 1
        )

    def error(self, cell: Cell) -> tuple[arb, arb]:
        """A bound on the largest error in the cell, or on its mean for L¹; and for searches, that at its centre."""
        taylor = self.taylor
        self.context.spend(self._costs[1])
        if cell.target is None:
            raise Rejected("the target has no finite enclosure on a box")
        network = cell.network.models(cell.region, self.context)
        outputs = [taylor.evaluate(self.readout, [output]) for output in network]
        factor, differences = self.space.distance(outputs, cell.target, taylor, self.context)
        at_centre = [difference[0].abs_lower() for difference in differences]
        if self.norm == "l1":
            return sum(map(taylor.mean_size, differences), arb(0)), sum(at_centre, arb(0))
        return factor * length([taylor.span(difference) for difference in differences]), factor * length(at_centre)

    @property
    def volume(self) -> fmpq:
        return prod((side.high - side.low for side in self.box), start=ONE)

    def leaves(self, tree: Any) -> Iterator[Cell]:
        require(isinstance(tree, str), "a partition is a string")
        waiting = [self.root()]
        for node in tree:
            cell = waiting.pop()
            if node == LEAF:
                yield cell
            else:
                waiting += [self.half(cell, "0123456789".index(node), sign) for sign in (1, -1)]
        require(not waiting, "the partition leaves part of the box out")

    def require_within(self, bound: fmpq, tree: object) -> None:
        if self.norm == "l1":
            mean = sum(self.error(cell)[0] / 2**cell.depth for cell in self.leaves(tree))
            require(bool(mean * self.volume + self.slack <= bound), "the integral of the error may exceed the bound")
        else:
            require(all(self.error(cell)[0] <= bound for cell in self.leaves(tree)), "the error may exceed the bound")
