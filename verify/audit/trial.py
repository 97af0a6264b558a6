"""One answer of the target beside the right one, and the rule that turns their difference into a verdict.

allowance = growth × (eps × size of the result + how far the result moves when the inputs move by one ulp)
ratio     = error / allowance
"""

import math
from dataclasses import dataclass, field

import numpy as np

from verify.audit.curves import Curve, cotangent
from verify.audit.dtypes import Array
from verify.audit.kinds import norm
from verify.audit.messages import Reply
from verify.audit.samples import Sample
from verify.audit.truth import NONE, THOROUGH, Derivative, Truth, growth

ACCURATE_RATIO = 10
WRONG_RATIO = 100
# An allowance above this share of the result leaves under two digits.
TWO_DIGITS = 1e-2
# A derivative that moves by this share of itself within an ulp is at a kink, where it does not exist.
KINK = 0.05
# Unless it is 0 and moves by less than this, as that of ‖x‖² does at the origin.
SMOOTH_ZERO = 1e-5


@dataclass
class Part:
    """What is judged as one: a value, the gradient in one argument, or the second derivatives.

    For a derivative, `size`, `rounding` and `movement` include those of the lower orders, and `own_movement` does not.
    """

    got: Array
    right: Array
    error: float
    size: float
    rounding: float
    curves: list[Curve] = field(default_factory=list)
    movement: float = 0.0
    own_movement: float = 0.0
    ceiling: float = math.inf

    @property
    def own_size(self) -> float:
        return float(np.abs(self.right).max()) if self.curves else self.size


@dataclass(eq=False)
class Trial:
    """`level` is the effort spent on the movement so far. Until it is THOROUGH, the ratio may yet fall."""

    sample: Sample
    derivative: Derivative
    reply: Reply
    parts: list[Part]
    weight: float = 1.0
    underflow: float = 0.0
    level: int = NONE

    def __post_init__(self) -> None:
        self.growth = growth(self.sample.arguments)
        self.rate()

    def rate(self) -> None:
        if self.level == THOROUGH and self._is_hopeless():
            self.ratio, self.index = 0.0, 0
            return
        ratios = [part.error / self.allowance(part) if part.error < math.inf else math.inf for part in self.parts]
        self.ratio = max(ratios)
        self.index = ratios.index(self.ratio)

    def _is_hopeless(self) -> bool:
        movement, size = max(part.movement for part in self.parts), max(part.size for part in self.parts)
        if movement == math.inf:
            return True
        if all(part.error < math.inf for part in self.parts):
            return False
        if self.derivative.order:
            is_smooth_zero = 100 * size < movement < SMOOTH_ZERO
            return movement >= KINK * size and not is_smooth_zero
        # An ulp leaves nothing of the result, even on the scale of the inputs: a NaN is no worse than a number.
        return movement > max(size, *(float(np.abs(array).max()) or 1.0 for array in self.sample.arguments))

    def allowance(self, part: Part) -> float:
        allowance = self.growth * (part.rounding + part.movement)
        return part.ceiling if part.ceiling < allowance < 4 * part.ceiling else allowance

    def deepen(self, truth: Truth) -> None:
        self.level += 1
        curves = [curve for part in self.parts for curve in part.curves]
        movements = iter(truth.movement(self.sample, self.derivative, curves, self.level).tolist())
        for part in self.parts:
            together, own = self.weight * np.max([next(movements) for _ in range(len(part.curves) or 1)], axis=0)
            part.movement = max(part.movement, float(together))
            part.own_movement = max(part.own_movement, float(own))
        self.rate()

    @property
    def worst(self) -> Part:
        return self.parts[self.index]

    @property
    def shown(self) -> list[Part]:
        """A fault lies in one part. Otherwise the derivative is one vector, of which a part may be all but zero."""
        return [self.worst] if self.ratio > ACCURATE_RATIO else self.parts

    @property
    def size(self) -> float:
        return max(part.own_size for part in self.shown)

    @property
    def error(self) -> float:
        """Relative to the value or the derivative itself, or absolute where that is 0."""
        return max(part.error for part in self.shown) / (self.size or 1.0)

    @property
    def is_another_answer(self) -> bool:
        """Whether the value is nearer to another right answer than to the oracle's."""
        part = self.worst
        return part.error < math.inf and part.error < norm(part.got - part.right) / 2

    @property
    def is_unreached(self) -> bool:
        """Whether the framework gave no gradient at all for the argument at fault."""
        return self.derivative.order == 1 and "gradient" in self.reply and self.reply["gradient"][self.index] is None

    @property
    def is_drowned(self) -> bool:
        """A well-conditioned gradient under two digits, whose error is still within the rounding of the value.

        So it is with 1 − tanh² far out. It rarely does harm, but it is not the best that the dtype allows.
        """
        if self.derivative.order != 1 or self.ratio > ACCURATE_RATIO or not TWO_DIGITS < self.error < math.inf:
            return False
        allowance = self.growth * max(part.own_movement for part in self.parts) + self.underflow
        return self.size > 0 and self.error * self.size > WRONG_RATIO * allowance

    @property
    def verdict(self) -> str:
        if self.ratio >= WRONG_RATIO:
            return "error" if "failed" in self.reply else "wrong"
        if self.ratio > ACCURATE_RATIO or self.is_drowned:
            return "marginal"
        part = self.worst
        exact_zero = part.size == 0 and part.error == 0
        lost = self.allowance(part) > TWO_DIGITS * part.size or part.error == math.inf
        lost = lost or (self.derivative.order > 0 and self.error > TWO_DIGITS)
        return "ill-conditioned" if lost and not exact_zero else "accurate"


def _underflow(truth: Truth) -> float:
    """Results this small pass through subnormal numbers, which have few digits and may be flushed to 0."""
    dtype = truth.dtype
    return max(dtype.tiny, min(dtype.tiny / dtype.eps, dtype.smallest**2), dtype.eps * truth.operation.floor)


def value_trial(truth: Truth, sample: Sample, right: Array, reply: Reply) -> Trial:
    got, error, size = np.array(reply.get("value", [])), math.inf, norm(right)
    if got.shape == right.shape and math.isfinite(norm(got)):
        error = truth.distance(got, right, sample.arguments)
    rounding = truth.dtype.eps * size + _underflow(truth)
    # In bfloat16, 100 allowances exceed even a well-conditioned result, and an answer of 0 could never be wrong.
    ceiling = size / (WRONG_RATIO + 1) if truth.dtype.name == "bfloat16" else math.inf
    return Trial(sample, Derivative(), reply, [Part(got, right, error, size, rounding, ceiling=ceiling)])


def _along_curve(derivative: Derivative, curve: Curve, gradient: list[Array], product: list[Array]) -> Array:
    """The terms whose sum is the derivative along the curve: g·e, or e·He + g·a."""
    pairs = [(gradient, curve.velocity)]
    if derivative.order == 2:
        pairs = [(product, curve.velocity), (gradient, curve.acceleration)]
    terms = [
        found * direction[index].ravel()
        for arrays, direction in pairs
        for index, found in zip(derivative.moving, arrays, strict=True)
        if direction[index].any()
    ]
    return np.concatenate([np.zeros(1), *terms])


def derivative_trial(
    truth: Truth, sample: Sample, derivative: Derivative, groups: list[list[Curve]], jets: Array, reply: Reply
) -> Trial:
    """A derivative is allowed the rounding of the value and of the lower derivative too: it is computed from them."""
    operation, eps = truth.operation, truth.dtype.eps
    value = truth.value(sample)
    assert value is not None
    weights = cotangent(operation, operation.shaped(value, sample.arguments).shape).ravel()
    weight, rights = norm(weights), jets[:, -1] @ weights
    sizes = weight * np.hypot.reduce(jets, axis=2, initial=0)
    # What is left of an exact zero is the truncation of the differences.
    rights[np.abs(rights) < 1e-25 * sizes.max(axis=1)] = 0

    def arrays(flat: list[list[float] | None] | None) -> list[Array]:
        # A framework gives None for an argument that the result does not depend on.
        return [np.array(entries or [0.0]) for entries in flat or [[math.nan]] * len(derivative.moving)]

    gradient, products = arrays(reply.get("gradient")), iter(reply.get("products", []))
    parts, start = [], 0
    for curves in groups:
        terms = [_along_curve(derivative, curve, gradient, arrays(next(products, None))) for curve in curves]
        rows, start = slice(start, start + len(curves)), start + len(curves)
        got, cancelled = np.array([each.sum() for each in terms]), max(float(np.abs(each).sum()) for each in terms)
        error = float(np.abs(got - rights[rows]).max()) if math.isfinite(norm(got)) else math.inf
        reach = max(1.0, *(float(np.abs(e).max()) for e in curves[0].velocity))
        magnitude = float(sizes[rows].sum(axis=1).max()) + (cancelled if error < math.inf else 0)
        rounding = eps * magnitude + _underflow(truth) * weight * reach
        size = float(sizes[rows].max()) or float(sizes.max())
        parts.append(Part(got, rights[rows], error, size, rounding, curves))
    return Trial(sample, derivative, reply, parts, weight, _underflow(truth) * weight)
