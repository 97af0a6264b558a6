"""One operation of the target in one dtype: calling it, and judging the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verify.audit.cache import Cache
from verify.audit.caller import Caller
from verify.audit.clamps import Clamp, clamped_value
from verify.audit.curves import Curve, cotangent, curves, natural_length
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import norm
from verify.audit.messages import Call, Nested, Reply
from verify.audit.operations import Operation
from verify.audit.samples import Sample
from verify.audit.target import Connection, Lost
from verify.audit.trial import ACCURATE_RATIO, WRONG_RATIO, Trial, derivative_trial, value_trial
from verify.audit.truth import NONE, QUICK, THOROUGH, VALUE, Derivative, Truth

# From best to worst. A cell has the verdict of its worst sample.
VERDICTS = ("skipped", "accurate", "ill-conditioned", "marginal", "clamped", "convention", "error", "wrong")
ORDERS = {"value": 0, "gradient": 1, "hessian": 2}


@dataclass(frozen=True)
class Outcome:
    """A verdict with its witness: the batch `rows`, of which the one numbered `row` was judged.

    `symptom` names what went wrong. `seen` holds `got` and `right` where there is no trial to give them.
    """

    aspect: str
    verdict: str
    reason: str = ""
    rows: tuple[Sample, ...] = ()
    row: int = 0
    trial: Trial | None = None
    symptom: str = ""
    seen: dict[str, Any] = field(default_factory=dict)

    @property
    def severity(self) -> tuple[int, float]:
        return VERDICTS.index(self.verdict), self.trial.ratio if self.trial else 0.0

    @property
    def derivative(self) -> Derivative:
        return self.trial.derivative if self.trial else VALUE


class Judge:
    aspect = "value"  # what it calls a judgement of values

    def __init__(
        self, connection: Connection, operation: Operation, dtype: Dtype, clamps: Sequence[Clamp], cache: Cache
    ) -> None:
        self.connection = connection
        batched = [argument.batched for argument in operation.signature]
        self.caller = Caller(connection, {"op": operation.name, "dtype": dtype.name, "batched": batched})
        self.operation = operation
        self.dtype = dtype
        self.clamps = [clamp for clamp in clamps if clamp.covers(operation, dtype)]
        self.truth = Truth(operation, dtype, cache)
        # Why the latest input that was not judged was left out.
        self.excuse = ""
        # The relative error of every value judged so far. No accurate range may contradict one.
        self.errors: dict[Sample, float] = {}

    def stacked(self, rows: Sequence[Sample]) -> list[Nested]:
        return [
            [row.arguments[index].tolist() for row in rows] if argument.batched else rows[0].arguments[index].tolist()
            for index, argument in enumerate(self.operation.signature)
        ]

    def call(self, rows: Sequence[Sample], derivative: Derivative = VALUE, along: Sequence[Curve] = ()) -> Call:
        call: Call = {"arguments": self.stacked(rows)}
        if derivative.order:
            weights = cotangent(self.operation, self.shape(rows[0])).tolist()
            directions = [self.stacked([Sample(curve.velocity)]) for curve in along if derivative.order == 2]
            call |= {"wrt": list(derivative.moving), "weights": [weights] * len(rows)}
            call["power"] = derivative.power(self.operation)
            if self.operation.result.any_basis:
                call["projector"] = len(weights)
            call["directions"] = [[direction[index] for index in derivative.moving] for direction in directions]
        return call

    def ask(self, calls: list[Call]) -> list[Reply]:
        return self.caller.ask(calls)

    def shape(self, sample: Sample) -> tuple[int, ...]:
        right = self.truth.value(sample)
        assert right is not None
        return self.operation.shaped(right, sample.arguments).shape

    def curves(self, sample: Sample, derivative: Derivative) -> list[list[Curve]]:
        return curves(self.operation, sample.arguments, derivative.order, derivative.moving) if derivative.order else []

    def trials(self, samples: Sequence[Sample], derivative: Derivative = VALUE) -> list[Trial]:
        """Each sample as a batch of one. Those with no right answer, or unsupported by the target, are left out."""
        self.excuse = "No input drawn here has an answer that the dtype can hold."
        if derivative.order and self.operation.tie:
            samples = self._on_our_branch(samples)
            self.excuse = "Several answers are right here, so the derivative is the library's own choice."
        posed = {sample: self.curves(sample, derivative) for sample in samples if self.truth.value(sample) is not None}
        for excuse in filter(None, (self.truth.excuses.get(sample.key) for sample in samples)):
            self.excuse = f"Not judged: {excuse}."
        calls = [self.call([sample], derivative, groups[0] if groups else []) for sample, groups in posed.items()]
        try:
            replies = self.ask(calls)
        except Lost:
            self.errors |= {} if derivative.order else dict.fromkeys(posed, np.inf)
            raise
        trials = [
            self.trial(sample, derivative, reply, posed[sample]) for sample, reply in zip(posed, replies, strict=True)
        ]
        return [trial for trial in trials if trial]

    def _on_our_branch(self, samples: Sequence[Sample]) -> list[Sample]:
        """Leaves out those at which the target gives another right answer than the oracle, with another derivative."""
        near = [sample for sample in samples if self.truth.is_tie(sample.arguments, widely=True)]
        elsewhere = [trial.sample for trial in self.trials(near) if trial.is_another_answer]
        return [sample for sample in samples if sample not in elsewhere]

    def trial(self, sample: Sample, derivative: Derivative, reply: Reply, groups: list[list[Curve]]) -> Trial | None:
        if "unsupported" in reply:
            self.excuse = f"Unsupported: {reply['unsupported']}"
            return None
        jets = self.truth.jets(sample, derivative, [curve for group in groups for curve in group])
        if jets is None:
            return None
        if derivative.order:
            shortest = min(natural_length(self.operation, sample.arguments, index) for index in derivative.moving)
            if norm(jets[:, 1:]) > shortest * self.dtype.largest / 4:
                return None
            return derivative_trial(self.truth, sample, derivative, groups, jets, reply)
        trial = value_trial(self.truth, sample, jets[0, 0], reply)
        self.errors[sample] = max(trial.error, self.errors.get(sample, 0.0))
        return trial

    def screen(self, trial: Trial) -> Trial:
        """A value always gets the first probes, which also tell whether it is ill-conditioned."""
        if trial.level == NONE and not trial.derivative.order:
            trial.deepen(self.truth)
        return trial

    def decide(self, trial: Trial, level: int = THOROUGH) -> Outcome:
        """Nothing is called wrong or marginal before the movement has been measured up to `level`."""
        self.screen(trial)
        while trial.level < level and (trial.ratio > ACCURATE_RATIO or trial.verdict == "marginal"):
            trial.deepen(self.truth)
        verdict, part = trial.verdict, trial.worst
        symptom = "inaccurate"
        if "failed" in trial.reply:
            symptom = "raised"
        elif part.got.shape != part.right.shape:
            symptom = "misshapen"
        elif part.error == np.inf:
            symptom = "not finite"
        elif not part.got.any():
            symptom = "no gradient" if trial.is_unreached else "zero"
        if verdict == "wrong" and self._is_clamped(trial):
            verdict, symptom = "clamped", "clamped"
        aspect = list(ORDERS)[trial.derivative.order] if trial.derivative.order else self.aspect
        return Outcome(aspect, verdict, rows=(trial.sample,), trial=trial, symptom=symptom)

    def _is_clamped(self, trial: Trial) -> bool:
        """A value must be the one that the clamp predicts. Where a clamp bites, a derivative is that of the clamp."""
        predicted: Array | None = clamped_value(self.clamps, self.truth, trial.sample) if self.clamps else None
        part = trial.worst
        if predicted is None or part.error == np.inf:
            return False
        allowance = trial.allowance(part) + self.dtype.eps * norm(predicted)
        return trial.derivative.order > 0 or norm(part.got - predicted) < min(WRONG_RATIO * allowance, part.error / 2)

    def worst(self, aspect: str, trials: Sequence[Trial], level: int = THOROUGH) -> Outcome:
        """The worst outcome. A trial's ratio only falls with effort, so those that cannot be worst get none."""
        worst = Outcome(aspect, "skipped", self.excuse)
        for trial in sorted(map(self.screen, trials), key=lambda trial: -trial.ratio):
            if worst.verdict == "wrong" or (worst.verdict in VERDICTS[3:] and trial.ratio < WRONG_RATIO):
                break
            if worst.verdict in ("clamped", "error") and self.decide(trial, min(level, QUICK)).verdict != "wrong":
                continue
            worst = max(worst, self.decide(trial, level), key=lambda outcome: outcome.severity)
        return worst
