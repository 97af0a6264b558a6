"""The truth and the judge of a function. They differ from a listed operation's only in where right values come from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from flint import arb

from verify.audit import named_spaces
from verify.audit.cache import Cache
from verify.audit.curves import Curve, cotangent, natural_length
from verify.audit.declaration import Operation
from verify.audit.dtypes import Array, Dtype
from verify.audit.functions.declared import Function
from verify.audit.functions.domains import THRESHOLDS
from verify.audit.functions.exact import Exact, FormulaReference, Oracle, OwnAnswers, Reference, Tapes
from verify.audit.judge import Judge, Outcome
from verify.audit.kinds import Arguments, norm
from verify.audit.messages import Reply
from verify.audit.samples import Sample
from verify.audit.target import Connection
from verify.audit.trial import ACCURATE_RATIO, Trial
from verify.audit.truth import REACH, THOROUGH, Derivative, Truth
from verify.oracle import OutsideDomain
from verify.tape import balls

PATTERNS = (0, 1)
SECANT_STEPS = (2.0**-4, 2.0**-8)
NAN_AT_KINK = "NaN at a kink"


class FunctionTruth(Truth):
    """A rounded point stands for the nearest point of its space. `tapes` are those of the code that is judged."""

    def __init__(
        self, function: Function, operation: Operation, dtype: Dtype, exact: Exact, tapes: Tapes | None
    ) -> None:
        super().__init__(operation, dtype, Cache())
        self.spaces = [domain.space for domain in function.domains.values()]
        self.exact, self.tapes = exact, tapes
        assert operation.result_shape is not None
        self.size = math.prod(operation.result_shape(()))

    def exact_inputs(self, arguments: Sequence[object]) -> list[balls.Array]:
        pairs = zip(self.spaces, arguments, strict=True)
        return [named_spaces.projected(space, balls.balls(np.array(argument))) for space, argument in pairs]

    def on_the_spaces(self, oracle: Oracle) -> Oracle:
        is_projected = any(map(named_spaces.has_equations, self.spaces))

        def restricted(*arguments: object) -> list[arb]:
            try:
                found = oracle(*(self.exact_inputs(arguments) if is_projected else arguments))
            except OutsideDomain:
                if not is_projected or balls.is_settled():
                    raise
                found = [balls.NAN]  # the projection's own radius may be what reaches out of the domain
            if len(found) != self.size and all(map(arb.is_finite, found)):
                raise OutsideDomain("the result has another size here")
            return found if len(found) == self.size else [balls.NAN] * self.size

        return restricted

    def oracle(self, sample: Sample) -> Oracle:
        return self.on_the_spaces(self.exact.near(sample))

    def admits(self, arguments: Arguments) -> bool:
        inside = all(map(named_spaces.meets_inequalities, self.spaces, arguments))
        return inside and super().admits(arguments)

    def probes(self, arguments: Arguments, order: int, level: int) -> Iterator[tuple[float, Arguments]]:
        """A tiny input drowns in a bias. So a kink within rounding of the natural length counts as touched."""
        yield from super().probes(arguments, order, level)
        lengths = [natural_length(self.operation, arguments, index) for index in range(len(arguments))]
        is_tiny = [0 < norm(array) < length / 16 for array, length in zip(arguments, lengths, strict=True)]
        for number in range(4) if order and level == THOROUGH and any(is_tiny) else ():
            moves = zip(self.operation.signature, arguments, lengths, is_tiny, strict=True)
            steps = [tiny * length * each.kind.mixed(array, number // 2) for each, array, length, tiny in moves]
            scale = (-1) ** number * REACH * self.dtype.eps
            yield REACH, tuple(np.asarray(x + scale * step) for x, step in zip(arguments, steps, strict=True))

    def movement(self, sample: Sample, derivative: Derivative, curves: list[Curve], level: int) -> Array:
        """Before an accusation, also how far the result moves with the code's weights, and with a surer truth."""
        found = super().movement(sample, derivative, curves, level)
        if level < THOROUGH or np.isinf(found).all():
            return found
        start = self.jets(sample, derivative, curves)
        assert start is not None

        def jets(oracle: Oracle, fineness: int = 1) -> Array:
            return self.flat_jets(self.on_the_spaces(oracle), sample, sample.arguments, derivative, curves, fineness)

        # Over a far shorter step too, which shows a derivative that diverges as slowly as a logarithm.
        surer = jets(self.exact.afresh(sample), 2)
        if not len(surer):
            return np.full(found.shape, math.inf)
        found = np.maximum(found, self.change(start, surer, sample.arguments))
        if self.tapes and len(plain := jets(self.tapes.near(sample))):
            for moved in filter(len, (jets(self.tapes.near(sample, pattern)) for pattern in PATTERNS)):
                found = np.maximum(found, self.change(plain.reshape(start.shape), moved, sample.arguments))
        return found


class FunctionJudge(Judge):
    """`part` is what the target is asked to compute."""

    truth: FunctionTruth

    def __init__(
        self,
        connection: Connection,
        function: Function,
        dtype: Dtype,
        part: str,
        operation: Operation,
        exact: Exact | None,
    ) -> None:
        super().__init__(connection, operation, dtype, (), Cache())
        self.function, self.caller = function, function.caller(connection, dtype.name, part)
        self.tapes = Tapes(self.caller, once_single=exact is not None) if function.is_recorded else None
        self.truth = FunctionTruth(
            function, operation, dtype, exact or self.tapes or OwnAnswers(self.caller), self.tapes
        )

    def trial(self, sample: Sample, derivative: Derivative, reply: Reply, groups: list[list[Curve]]) -> Trial | None:
        trial = super().trial(sample, derivative, reply, groups)
        if trial and derivative.order and ACCURATE_RATIO < trial.ratio < math.inf and self.is_staircase(trial):
            self.excuse = "The code's exact value rises in steps, as a bisection's does. Give it a reference."
            return None
        return trial

    def is_staircase(self, trial: Trial) -> bool:
        """Whether the slope over many steps is far from the exact derivative, and near the one that came back."""
        if self.operation.result.any_basis or not self.tapes or THRESHOLDS.name not in self.function.steered:
            return False
        sample, curves = trial.sample, trial.worst.curves
        weights = cotangent(self.operation, self.shape(sample)).ravel()
        jets = self.truth.jets(sample, trial.derivative, [curve for part in trial.parts for curve in part.curves])
        assert jets is not None

        def secant(curve: Curve, step: float) -> float:
            pairs = list(zip(sample.arguments, curve.velocity, strict=True))
            ends = [self.truth.value(Sample(tuple(np.asarray(x + t * e) for x, e in pairs))) for t in (step, -step)]
            return math.nan if ends[0] is None or ends[1] is None else float((ends[0] - ends[1]) @ weights / (2 * step))

        for step in SECANT_STEPS:
            slopes, part = np.array([secant(curve, step) for curve in curves]), trial.worst
            if trial.derivative.order == 2:
                if not jets[:, 1].any() and np.nan_to_num(slopes).any():
                    return True
            elif 4 * norm(slopes - part.got) < norm(slopes - part.right):
                return True
        return False

    def decide(self, trial: Trial, level: int = THOROUGH) -> Outcome:
        """At a kink no gradient is right, so none is wrong. But a NaN there ends a training run, and is told."""
        outcome, part = super().decide(trial, level), trial.worst
        if outcome.verdict == "ill-conditioned" and trial.derivative.order == 1 and "gradient" in trial.reply:
            spoilt = [index for index, each in enumerate(trial.parts) if np.isnan(each.got).any()]
            if spoilt and part.movement < math.inf:
                trial.index = spoilt[0]
                reason = "The gradient is NaN at a kink, where any one-sided derivative would do."
                return replace(outcome, verdict="marginal", symptom=NAN_AT_KINK, reason=reason)
        return outcome


def function_judge(connection: Connection, function: Function, dtype: Dtype) -> FunctionJudge:
    """Of the function's own values."""
    exact: Exact | None = None
    if function.formula:
        shapes = [domain.space.shape for domain in function.domains.values()]
        exact = FormulaReference(function.formula, shapes, math.prod(function.shape))
    elif function.truth == "reference":
        exact = Reference(function.caller(connection, dtype.name, "reference"))
    elif function.truth == "same_as":
        exact = Tapes(function.caller(connection, dtype.name, "same_as"))
    return FunctionJudge(connection, function, dtype, "function", function.operation(), exact)
