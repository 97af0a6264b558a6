"""A jump: a step in the code's exact value at one of its thresholds, which rounding does not explain.

A wrong coefficient of a series makes one. A step that is of the size of the result, as that of a sign or of a fallback
to 0, is taken to be meant.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb

from verify.audit.dtypes import Array
from verify.audit.functions.judging import FunctionJudge
from verify.audit.functions.steering import Crossing
from verify.audit.judge import Outcome
from verify.audit.kinds import norm, settle
from verify.audit.samples import Sample
from verify.audit.trial import ACCURATE_RATIO, WRONG_RATIO
from verify.audit.truth import THOROUGH
from verify.oracle import OutsideDomain, Unresolved, evaluate
from verify.tape.balls import balls, precision

# A step is meant from this share of the entries that take it. At a small threshold, where series live, from the second.
MEANT, MEANT_WHERE_SMALL = 0.1, 0.7
SMALL_THRESHOLD = 0.1
HALVINGS = 48


class Jumps(FunctionJudge):
    """It goes by the function's own tapes, whatever the reference."""

    aspect = "jump"

    def __init__(self, forward: FunctionJudge) -> None:
        operation = forward.operation
        super().__init__(forward.connection, forward.function, forward.dtype, "function", operation, forward.tapes)
        self.truth = forward.truth if forward.function.truth == "replay" else self.truth

    def allowance(self, below: Sample, above: Sample) -> float:
        """That of the values on either side, well clear of the threshold, with the errors that they really have."""
        pairs = list(zip(below.arguments, above.arguments, strict=True))
        points = [tuple(a + t * (b - a) for a, b in pairs) for t in (-301, -500, -703, 302, 505, 707)]
        trials = self.trials([Sample(settle(self.operation.signature, point, self.dtype)) for point in points])
        for trial in trials[:1] + trials[-1:]:
            while trial.level < THOROUGH:
                trial.deepen(self.truth)
        return max((trial.allowance(trial.worst) + trial.worst.error / 10 for trial in trials), default=math.inf)

    def limits(self, below: Sample, above: Sample, negligible: float) -> tuple[Array, Array] | None:
        """The exact values on the two sides of the step. A steep slope is no step, and is halved away."""
        values = [self.truth.value(below), self.truth.value(above)]
        ends = [[balls(array) for array in sample.arguments] for sample in (below, above)]
        for _ in range(HALVINGS):
            if values[0] is None or values[1] is None or norm(values[1] - values[0]) <= negligible:
                break
            with precision(256):
                middle = [np.asarray((a + b) * arb(0.5)) for a, b in zip(*ends, strict=True)]
            oracle = self.truth.oracle(below)
            try:
                found = evaluate(lambda point=middle, oracle=oracle: oracle(*point), [], 19, precision=256)
            except (OutsideDomain, Unresolved):
                return None
            value = np.array(list(map(float, found)))
            side = int(norm(value - values[0]) > norm(value - values[1]))
            ends[side], values[side] = middle, value
        return None if values[0] is None or values[1] is None else (values[0], values[1])

    def examine(self, rows: Sequence[Sample]) -> Outcome:
        """Of two samples a few ulps apart. Its `seen` has the step's share of the entries that take it."""
        values = [self.truth.value(row) for row in rows]
        if len(rows) != 2 or values[0] is None or values[1] is None:
            return Outcome("jump", "skipped", "The function has no exact value at its thresholds.")
        size = max(norm(values[0]), norm(values[1]))
        if norm(values[1] - values[0]) <= ACCURATE_RATIO * self.dtype.eps * size:
            return Outcome("jump", "accurate")
        allowance = self.allowance(*rows)
        sides = self.limits(rows[0], rows[1], ACCURATE_RATIO * allowance)
        step = norm(sides[1] - sides[0]) if sides else 0.0
        if sides is None or step <= ACCURATE_RATIO * allowance:
            return Outcome("jump", "accurate")
        stepping = np.abs(sides[1] - sides[0]) > allowance
        share = step / (max(norm(side[stepping]) for side in sides) or step)
        got = [reply.get("value", []) for reply in self.ask([self.call([row]) for row in rows])]
        seen = {"got": got[1], "right": got[0], "error": step / size, "ratio": step / allowance, "share": share}
        seen["tolerance"] = WRONG_RATIO / 3 * allowance
        reason = f"It steps by {step:.2g} between neighbouring inputs, {step / allowance:.2g} times the allowance."
        verdict = "wrong" if step >= WRONG_RATIO * allowance else "marginal"
        return Outcome("jump", verdict, reason, tuple(rows), symptom="jump", seen=seen)

    def worst_of(self, switches: Sequence[Sequence[Crossing]]) -> tuple[Outcome, Crossing | None]:
        """A threshold whose step is meant at one crossing is left alone at all."""
        best: tuple[Outcome, Crossing | None] = Outcome("jump", "accurate"), None
        for crossings in switches:
            found = [(self.examine([each.path(each.before), each.path(each.after)]), each) for each in crossings]
            shares = [(outcome.seen.get("share", 0), 1e-300 < each.level <= SMALL_THRESHOLD) for outcome, each in found]
            if not any(share >= (MEANT_WHERE_SMALL if is_small else MEANT) for share, is_small in shares):
                best = max([best, *found], key=lambda pair: (pair[0].severity, pair[0].seen.get("ratio", 0)))
        return best
