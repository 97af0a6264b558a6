"""The right values and derivatives, and how far they move when the inputs move by an ulp.

Values come from the oracle. Derivatives are differences of the oracle over a step 2^120 times shorter than the
smallest entry of the input, in ball arithmetic, so neither rounding nor truncation reaches the 17th digit.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat

from verify import reference
from verify.audit import ties
from verify.audit.cache import Cache
from verify.audit.curves import Curve
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import Arguments, base_of, norm, pattern
from verify.audit.operations import Operation
from verify.audit.samples import Sample
from verify.oracle import OutsideDomain, Unresolved, evaluate, flatten
from verify.tape.replay import Unjudged

STEP_BITS = 120
# Inputs that leave the domain within this many ulps are beyond any method, as backward errors are that large.
REACH = 8
# Levels of effort in measuring movement. It only grows with effort, so a sample that passes early need not go on.
NONE, QUICK, THOROUGH = 0, 1, 2


@dataclass(frozen=True)
class Derivative:
    """The value (order 0), or a derivative in the `moving` arguments."""

    order: int = 0
    moving: tuple[int, ...] = ()

    def power(self, operation: Operation) -> int:
        """A distance has a kink at zero, so it is its square whose second derivative people use."""
        return 2 if self.order == 2 and operation.is_distance else 1


VALUE = Derivative()


def growth(arguments: Arguments) -> float:
    """Rounding errors in a sum of n terms grow like √n."""
    return max(1.0, max(array.size for array in arguments) ** 0.5 / 2)


def _along(point: Any, velocity: Any, acceleration: Any, t: arb) -> Any:
    if isinstance(point, list):
        return [_along(*parts, t) for parts in zip(point, velocity, acceleration, strict=True)]
    if acceleration:
        return point + t * (velocity + t * acceleration / 2)
    return point + t * velocity if velocity else point


def _differences(function: Callable[..., Any], order: int, power: int, curves: list[Curve], step: int) -> Any:
    """A function of balls that gives, for each curve, f and its forward differences up to `order`."""
    moves = [[(e.tolist(), a.tolist()) for e, a in zip(c.velocity, c.acceleration, strict=True)] for c in curves]

    def values(point: Any) -> list[arb]:
        result = flatten(function(*point))
        return result if power == 1 else [entry * entry for entry in result]

    def jets(*point: Any) -> list[arb]:
        h, start, entries = arb(2) ** -step, values(point), []
        for move in moves:
            one, *two = (
                values([_along(part, e, a, h * count) for part, (e, a) in zip(point, move, strict=True)])
                for count in range(1, order + 1)
            )
            entries += start + [(b - a) / h for a, b in zip(start, one, strict=True)]
            if two:
                entries += [(a - 2 * b + c) / (h * h) for a, b, c in zip(start, one, two[0], strict=True)]
        return entries

    return jets


def _projector(function: Callable[..., Any]) -> Callable[..., Any]:
    """y yᵀ for the function's result y, a matrix or a vector."""

    def projector(*point: Any) -> Any:
        basis = arb_mat([flatten(row) for row in function(*point)])
        return (basis * basis.transpose()).tolist()

    return projector


def _step(arguments: Arguments, curves: list[Curve]) -> int:
    """The step is 2 to the minus this. It is rounded up, so that few precisions are in use."""
    entries = np.abs(np.concatenate([array.ravel() for array in arguments]))
    fastest = max(float(np.abs(e).max()) for curve in curves for e in curve.velocity)
    spread = math.log2(fastest or 1.0) - math.log2(entries[entries > 0].min(initial=fastest or 1.0))
    # An argument that is all zeros is probed at a length of its own, which the step must stay below.
    return STEP_BITS + 8 * math.ceil(spread / 8) + (0 if all(array.any() for array in arguments) else 32)


class Truth:
    def __init__(self, operation: Operation, dtype: Dtype, cache: Cache) -> None:
        self.operation = operation
        self.dtype = dtype
        self.cache = cache
        # Why a sample has no right answer, where the cause is not the mathematics.
        self.excuses: dict[bytes, Unjudged] = {}

    def oracle(self, sample: Sample) -> Callable[..., Any]:
        """A function of balls that gives the right values at this sample and around it."""
        return self.operation.oracle

    def admits(self, arguments: Arguments) -> bool:
        return all(np.abs(array).max() <= self.dtype.largest for array in arguments)

    def jets(self, sample: Sample, derivative: Derivative, curves: list[Curve]) -> Array | None:
        """Indexed by curve, order and flat output. None outside the domain, or where the dtype would overflow."""
        flat = self.cache.get(
            self._key(sample, derivative, "jets"),
            lambda: self.flat_jets(self.oracle(sample), sample, sample.arguments, derivative, curves),
        )
        return flat.reshape(len(curves) or 1, derivative.order + 1, -1) if len(flat) else None

    def value(self, sample: Sample) -> Array | None:
        jets = self.jets(sample, VALUE, [])
        return None if jets is None else jets[0, 0]

    def movement(self, sample: Sample, derivative: Derivative, curves: list[Curve], level: int) -> Array:
        """For each curve, the largest movement over that level's probes: of all orders together, and of the highest."""

        def measure() -> Array:
            start = self.jets(sample, derivative, curves)
            assert start is not None
            largest = np.zeros((len(start), 2))
            for ulps, moved in self.probes(sample.arguments, derivative.order, level):
                flat = self.flat_jets(self.oracle(sample), sample, moved, derivative, curves)
                if not len(flat):
                    return np.full(largest.size, math.inf)
                largest = np.maximum(largest, self.change(start, flat, sample.arguments) / ulps)
            return largest.ravel()

        return self.cache.get(self._key(sample, derivative, level), measure).reshape(-1, 2)

    def change(self, start: Array, flat: Array, arguments: Arguments) -> Array:
        """From some jets to others, for each curve: of all orders together, and of the highest."""
        if start.shape[1] == 1:
            by_order = np.array([[self.distance(flat, start[0, 0], arguments)]])
        else:
            by_order = np.hypot.reduce(flat.reshape(start.shape) - start, axis=2, initial=0)
        return np.stack([by_order.sum(axis=1), by_order[:, -1]], axis=1)

    def is_tie(self, arguments: Arguments, widely: bool = False) -> bool:
        """Whether several answers are right, to within what rounding can tell, or `widely` to the tie's own reach."""
        tie, slack = self.operation.tie, min(0.3, 4 * REACH * math.pi * self.dtype.eps)
        return tie is not None and tie.gap(*arguments) < max(slack, tie.reach * widely)

    def alternatives(self, arguments: Arguments) -> list[ties.Error]:
        """Each measures how far a result is from right answers other than the oracle's."""
        tie = self.operation.tie
        found: list[ties.Error] = [ties.any_basis] if self.operation.result.any_basis else []
        return [*found, tie.error] if tie and self.is_tie(arguments, widely=True) else found

    def distance(self, got: Array, right: Array, arguments: Arguments) -> float:
        """From a flat result to the nearest right answer."""
        plain = norm(got - right)
        if not 0 < plain < ties.HOPELESS:
            return plain
        pair = [self.operation.shaped(flat, arguments) for flat in (got, right)]
        return min([plain, *(error(*pair, *arguments) for error in self.alternatives(arguments))])

    @staticmethod
    def _key(sample: Sample, derivative: Derivative, what: object) -> bytes:
        return f"{derivative.order}{derivative.moving}{what}".encode() + sample.key

    def flat_jets(
        self,
        oracle: Callable[..., Any],
        sample: Sample,
        arguments: Arguments,
        derivative: Derivative,
        curves: list[Curve],
        fineness: int = 1,
    ) -> Array:
        """At arguments near the sample. Empty where there is no answer. `fineness` multiplies the step's bits."""
        if not self.admits(arguments):
            return np.empty(0)
        if derivative.order and self.is_tie(arguments):
            return np.empty(0)
        operation, numbers = self.operation, [array.tolist() for array in arguments]
        try:
            if derivative.order == 0:
                result = evaluate(oracle, numbers, digits=19, precision=128)
            else:
                step = fineness * _step(arguments, curves)
                exact = _projector(oracle) if operation.result.any_basis else oracle
                function = _differences(exact, derivative.order, derivative.power(operation), curves, step)
                result = evaluate(function, numbers, digits=30, precision=derivative.order * step + 176)
        except (OutsideDomain, Unresolved) as error:
            if isinstance(error, Unjudged) and arguments is sample.arguments:
                self.excuses[sample.key] = error
            return self._one_of_several(arguments) if self.is_tie(arguments) else np.empty(0)
        flat = np.array([float(entry) for entry in flatten(result)])
        return flat if norm(flat) < self.dtype.largest / 4 else np.empty(0)

    def _one_of_several(self, arguments: Arguments) -> Array:
        """The oracle declines to choose among right answers. The reference chooses, and the tie judges the target."""
        flat = reference.OPERATIONS[self.operation.name](*arguments).ravel()
        return flat if norm(flat) < self.dtype.largest / 4 else np.empty(0)

    def probes(self, arguments: Arguments, order: int, level: int) -> Iterator[tuple[float, Arguments]]:
        """Moved inputs, each with the number of ulps that it has moved."""
        kinds = [argument.kind for argument in self.operation.signature]
        entrywise = [np.where(array == 0, 0, self.dtype.ulp(array)) for array in arguments]
        normwise = [kind.spacing(array, self.dtype) for kind, array in zip(kinds, arguments, strict=True)]
        outward = [ulp * np.sign(array) for ulp, array in zip(entrywise, arguments, strict=True)]

        def scattered(ulps: list[Array], number: int) -> list[Array]:
            """Of unequal sizes, so that no symmetry of the operation hides them."""
            return [
                ulp * pattern(array.shape, kind.symmetric, 100 * number + index)
                for index, (ulp, array, kind) in enumerate(zip(ulps, arguments, kinds, strict=True))
            ]

        def moved(steps: list[Array], ulps: float = 1.0) -> tuple[float, Arguments]:
            arrays = [array + ulps * step for array, step in zip(arguments, steps, strict=True)]
            # A derivative's probes may leave the domain, since its end may be a kink.
            held = (array if order else kind.held(array) for kind, array in zip(kinds, arrays, strict=True))
            return abs(ulps), tuple(map(np.asarray, held))

        def only(index: int, step: Array) -> list[Array]:
            return [step if other == index else 0 * array for other, array in enumerate(arguments)]

        if level == QUICK:
            yield moved(outward)
            yield moved([ulp * np.sign(step) for ulp, step in zip(normwise, scattered(normwise, 1), strict=True)])
            return
        far, base = REACH * growth(arguments), base_of(self.operation.signature, arguments)
        yield moved(outward, far)
        yield moved(scattered(normwise, 2), far)
        yield moved(scattered(normwise, 2), -far)
        yield moved(scattered(entrywise, 3), far)
        for number in range(5, 5 + (0 if order else 4)):
            yield moved(scattered(normwise, number), far)
        for index, (kind, array) in enumerate(zip(kinds, arguments, strict=True)):
            for step, ulps in kind.worst_moves(array, base, self.dtype, far):
                yield moved(only(index, step), ulps)
            if array.size > 1:
                yield moved(only(index, scattered(normwise, 4)[index]), far)
                yield moved(only(index, _alternating(array) * normwise[index]))


def _alternating(array: Array) -> Array:
    """Signs across the array's own, since random ones are often along it in two or three dimensions."""
    return np.asarray(np.where(array < 0, -1.0, 1.0) * (-1.0) ** np.indices(array.shape).sum(axis=0))
