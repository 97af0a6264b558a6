"""Laws that need no reference: the inverse undoes the function, `log_det` is log|det J|, the result lies in `output`.

Each is judged as an operation of its own, whose right value the law gives.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from flint import arb

from verify.audit import named_spaces
from verify.audit.curves import Curve
from verify.audit.dtypes import DTYPES, Array
from verify.audit.functions.boxes import ends
from verify.audit.functions.declared import QUATERNIONS
from verify.audit.functions.exact import Exact, Oracle, OwnAnswers, Tapes, one_row
from verify.audit.functions.judging import FunctionJudge, FunctionTruth
from verify.audit.kinds import Arguments, Kind, norm, pattern, settle
from verify.audit.messages import Reply
from verify.audit.samples import Sample
from verify.audit.trial import ACCURATE_RATIO, WRONG_RATIO, Trial
from verify.audit.truth import QUICK, VALUE, Derivative, Truth, growth
from verify.maps.spaces import Box, Space
from verify.oracle import OutsideDomain, Unresolved, evaluate, flatten
from verify.tape import balls
from verify.tape.replay import slopes

# By differences of floats, a log-determinant is judged only where it is known this well.
ROUGH_LOG_DET = 1e-3
MAX_AXES = 16


class Identity:
    """What a round trip should give."""

    def near(self, sample: Sample) -> Oracle:
        return lambda x, *others: list(np.array(x, dtype=object).ravel())

    afresh = near


class RoundTrip(FunctionJudge):
    """The allowance includes how far x must move for the value in between to change by its own allowance.

    So atanh(tanh(30)) is ill-conditioned: no inverse could tell 30 from 20.
    """

    aspect = "round-trip"

    def __init__(self, forward: FunctionJudge) -> None:
        function, first = forward.function, next(iter(forward.function.domains.values())).space
        operation = function.operation(first.shape, Kind("array", len(first.shape), any_basis=first == QUATERNIONS))
        super().__init__(forward.connection, function, forward.dtype, "round-trip", operation, Identity())
        self.forward = forward.truth
        self.inverse = function.caller(forward.connection, forward.dtype.name, "inverse")
        self.exact_inverse: Exact = Tapes(self.inverse) if function.is_recorded else OwnAnswers(self.inverse)

    def trial(self, sample: Sample, derivative: Derivative, reply: Reply, groups: list[list[Curve]]) -> Trial | None:
        between = self.forward.value(sample)
        trial = None if between is None else super().trial(sample, derivative, reply, groups)
        if trial and between is not None and self.screen(trial).ratio > ACCURATE_RATIO:
            part = trial.worst
            part.movement = max(part.movement, self.blur(sample, between, part.got), self.spread(sample, between))
            trial.rate()
        return trial

    def blur(self, sample: Sample, between: Array, got: Array) -> float:
        """How far x can move before the function changes by an allowance: towards the answer, or any way."""
        x, *others = sample.arguments
        moved = self.forward.movement(sample, VALUE, [], QUICK)[0, 0]
        floor = self.dtype.tiny / self.dtype.eps
        allowance = growth(sample.arguments) * (self.dtype.eps * norm(between) + moved + floor)

        def change(point: Array) -> Array | None:
            """In allowances. None where the function has no value, or the domain no room."""
            row = settle(self.operation.signature, (point, *others), self.dtype)
            value = None if np.array_equal(row[0], x) else self.forward.value(Sample(row))
            return None if value is None else (value - between) / allowance

        step = max(float(np.abs(x).max()) / 32, self.dtype.eps**0.5 / 4)
        axes = np.eye(x.size)[np.argsort(-np.abs(x), axis=None)[:MAX_AXES]].reshape(-1, *x.shape)
        sides = [[change(x + sign * e) for e in (*(step * axes), x / 32)] for sign in (1, -1)]
        columns = [ahead if ahead is not None else behind for ahead, behind in zip(*sides, strict=True)][:-1]
        flattest = min((norm(each) for side in sides for each in side if each is not None), default=0.0)
        if all(each is not None and np.isfinite(each).all() for each in columns) and len(between) >= len(columns):
            flattest = min(flattest, np.linalg.svd(np.array(columns), compute_uv=False)[-1])
        if got.size != x.size or not np.isfinite(got).all():
            return math.inf if flattest < WRONG_RATIO else 0.0
        on_the_way = [change(point) for point in (got.reshape(x.shape), (x + got.reshape(x.shape)) / 2)]
        steepest = max((norm(each) for each in on_the_way if each is not None), default=math.inf)
        return max(step / flattest, norm(got - x.ravel()) / steepest) if flattest and steepest else math.inf

    def spread(self, sample: Sample, between: Array) -> float:
        """How far the inverse moves when the value in between moves by an ulp. Infinite if that leaves its domain."""
        y, others = self.dtype.round(between).reshape(self.function.shape), sample.arguments[1:]
        ulp = np.maximum(self.dtype.ulp(np.abs(y).max()) * y.any(), self.dtype.tiny)
        steps: list[Array] = [
            0 * ulp,
            ulp,
            -ulp,
            *(sign * ulp * np.sign(pattern(y.shape, False, 1)) for sign in (1, -1)),
        ]
        steps += [-ulp * np.sign(y - y.mean()), -ulp * np.sign(y)]
        for exact in (self.exact_inverse, OwnAnswers(self.inverse)):
            values = [_floats(exact.near(Sample((y, *others))), (y + step, *others)) for step in steps]
            if found := [value for value in values if value is not None]:
                alike = [value for value in found if value.shape == found[0].shape]
                return max(norm(value - found[0]) for value in alike) if len(alike) == len(values) else math.inf
        return 0.0


def _floats(oracle: Oracle, arguments: Arguments) -> Array | None:
    try:
        return np.array([float(x) for x in flatten(evaluate(oracle, [np.asarray(x).tolist() for x in arguments], 19))])
    except (OutsideDomain, Unresolved):
        return None


@dataclass(frozen=True)
class LogDeterminant:
    """log|det J| in the first argument, by differences of the function's exact values."""

    exact: Exact

    @staticmethod
    def value(oracle: Oracle, *arguments: object) -> list[arb]:
        inputs = [np.array(argument, dtype=object) for argument in arguments]
        axes = np.eye(inputs[0].size).reshape(-1, *inputs[0].shape)
        still = [None] * (len(inputs) - 1)
        directions = [[axis, *still] for axis in axes]
        columns = slopes(lambda arrays: [np.array(oracle(*arrays), dtype=object)], inputs, directions, step=100)
        if any(len(column) != len(axes) for column in columns):
            return [balls.NAN]
        determinant = abs(balls.as_matrix(np.array(columns)).det())
        if determinant.is_zero() or (balls.is_settled() and determinant.contains(0)):
            raise OutsideDomain("the Jacobian is singular")
        # Relative to 1, since the determinant is known to a relative error.
        found = determinant.log()
        return [found.mid() if found.rad() < 1e-25 else found]

    def near(self, sample: Sample) -> Oracle:
        return partial(self.value, self.exact.near(sample))

    def afresh(self, sample: Sample) -> Oracle:
        return partial(self.value, self.exact.afresh(sample))


class RoughLogDeterminant:
    """The same for a function without exact values: from its own float64 answers, on both sides and at three steps."""

    def __init__(self, forward: FunctionJudge) -> None:
        self.caller = forward.caller.but({"dtype": "float64"})

    def estimates(self, x: Array, others: Arguments) -> Iterator[float]:
        axes, scale = np.eye(x.size).reshape(-1, *x.shape), float(np.abs(x).max()) or 1.0
        for step in np.array([1, -1, 3.7, -0.3]) * 1e-6 * min(scale, 1e3):
            replies = self.caller.ask([one_row((point, *others)) for point in (x, *(x + step * axes))])
            if any(len(reply.get("value", ())) != x.size for reply in replies):
                raise OutsideDomain("the function has no value next to here")
            start, *ahead = np.array([reply["value"] for reply in replies])
            jacobian = (np.array(ahead) - start) / step
            noise = 4 * DTYPES["float64"].eps * (np.abs(start).max() / abs(step)) * pattern(jacobian.shape, False, 0)
            yield from (float(np.linalg.slogdet(each)[1]) for each in (jacobian, jacobian + noise))

    def value(self, *arguments: object) -> list[arb]:
        x, *others = (balls.floats(np.array(argument, dtype=object)) for argument in arguments)
        found = list(self.estimates(x, tuple(others)))
        if not np.ptp(found) < ROUGH_LOG_DET / 10:
            raise OutsideDomain("differences of floats do not tell the Jacobian here")
        return [arb(float(np.mean(found)))]

    def near(self, sample: Sample) -> Oracle:
        return self.value

    afresh = near


class LogDet(FunctionJudge):
    aspect = "log-det"

    def __init__(self, forward: FunctionJudge) -> None:
        function = forward.function
        exact = LogDeterminant(forward.truth.exact) if function.truth else RoughLogDeterminant(forward)
        super().__init__(forward.connection, function, forward.dtype, "log_det", function.operation(()), exact)
        self.forward = forward.truth

    def trial(self, sample: Sample, derivative: Derivative, reply: Reply, groups: list[list[Curve]]) -> Trial | None:
        """An error of a logarithm is a relative one of the determinant, so it counts against 1 at least."""
        if self.forward.value(sample) is None or not (trial := super().trial(sample, derivative, reply, groups)):
            return None
        part = trial.worst
        part.size = max(part.size, 1.0)
        least = self.dtype.eps * sample.arguments[0].size ** 0.5 if self.function.truth else ROUGH_LOG_DET / 10
        part.rounding += least
        trial.rate()
        return trial


def distance_from(space: Space, flat: Array) -> float:
    if not np.isfinite(flat).all() or flat.size != math.prod(space.shape):
        return math.inf
    if isinstance(space, Box):
        return norm(flat - np.clip(flat.reshape(space.shape), *ends(space)).ravel())
    return named_spaces.distance_from(space.name, float(space.curvature), flat.reshape(space.shape))


class OutputTruth(FunctionTruth):
    """Along a space with equations a result may move as it likes, so only its distance from the space counts."""

    space: Space

    def distance(self, got: Array, right: Array, arguments: Arguments) -> float:
        if named_spaces.has_equations(self.space):
            return abs(distance_from(self.space, got) - distance_from(self.space, right))
        return Truth.distance(self, got, right, arguments)


class Output(FunctionJudge):
    """The error is the distance from the closed domain, since rounding may well put a result on its edge."""

    aspect = "output"

    def __init__(self, forward: FunctionJudge) -> None:
        function, operation, exact = forward.function, forward.operation, forward.truth.exact
        super().__init__(forward.connection, function, forward.dtype, "function", operation, exact)
        assert function.output is not None
        self.space = function.output
        self.truth = truth = OutputTruth(function, operation, self.dtype, exact, self.tapes)
        truth.space = self.space

    def trial(self, sample: Sample, derivative: Derivative, reply: Reply, groups: list[list[Curve]]) -> Trial | None:
        if trial := super().trial(sample, derivative, reply, groups):
            part = trial.worst
            part.error = distance_from(self.space, part.got)
            part.size = max(part.size, float(named_spaces.has_equations(self.space)))
            trial.rate()
        return trial


JUDGES = {judge.aspect: judge for judge in (RoundTrip, LogDet, Output)}
