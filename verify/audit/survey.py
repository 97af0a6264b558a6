"""Putting every cell of one operation and dtype to the target."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from verify.audit import aspects, search
from verify.audit.conventions import find_convention
from verify.audit.functions import laws
from verify.audit.functions.domains import STEERED, THRESHOLDS
from verify.audit.functions.judging import FunctionJudge
from verify.audit.functions.jumps import Jumps
from verify.audit.functions.steering import Steering
from verify.audit.judge import ORDERS, Judge, Outcome
from verify.audit.kinds import Argument, Curvature
from verify.audit.plan import Plan
from verify.audit.regions.region import Region
from verify.audit.samples import MIXED_REGION, Sample, Sampler
from verify.audit.target import Lost
from verify.audit.trial import WRONG_RATIO, Trial
from verify.audit.truth import VALUE, Derivative
from verify.tape.data import Node

# A ratio from which a fault may be hiding nearby, for values and for derivatives.
PROMISING = (4, 20, 20)
# Derivatives cost more, so they are taken at the first row of each batch, up to this many batches.
DERIVATIVE_SAMPLES = {"gradient": 12, "hessian": 3}
# A target that has never answered is not asked again after this many losses.
PATIENCE = 3

Cell = tuple[str, str]


def _is_setting(argument: Argument) -> bool:
    """A single number that is not learnt, such as a curvature or a time."""
    return not argument.batched and not argument.kind.axes and argument.role not in ("slope", "threshold")


class Survey:
    def __init__(self, plan: Plan, judges: Mapping[str, Judge], seed: int) -> None:
        self.plan = plan
        self.judges = judges
        self.judge = judge = judges["value"]
        self.left_out = plan.aspects_of(judge.operation.name)
        self.aspects = [aspect for aspect, reason in self.left_out.items() if not reason]
        self.sampler = Sampler(judge.operation, judge.dtype, seed)
        self.regions = {region.name: region for region in (*self.sampler.regions, MIXED_REGION)}
        self.outcomes: dict[Cell, Outcome] = {}
        self.measured: dict[Cell, list[Trial]] = {}
        self.moving = judge.operation.batched
        # The arguments that no gradient reaches.
        self.unreached: list[str] = []
        self.convention: str | None = None
        self.losses = 0
        self.compiles = plan.framework(judge.operation.name) == "jax"
        # The comparison at which the worst jump lies.
        self.threshold: Node | None = None

    def judge_of(self, aspect: str) -> Judge:
        return self.judges.get(aspect, self.judge)

    def samples(self, *regions: str) -> list[Sample]:
        """Those of the regions, or of all, whose values have been put to the target."""
        chosen = [
            trials
            for (aspect, name), trials in self.measured.items()
            if aspect == "value" and name in (regions or [name])
        ]
        return [trial.sample for trials in chosen for trial in trials]

    @cached_property
    def steering(self) -> Steering:
        assert isinstance(self.judge, FunctionJudge)
        return Steering(self.judge, self.samples(), self.sampler.random("steering"))

    def run(self) -> None:
        """Give every cell of the plan its outcome."""
        op, dtype = self.judge.operation.name, self.judge.dtype.name
        refusal = self.plan.refusal(op, dtype)
        rest = Outcome("value", "skipped", refusal) if refusal or not self.aspects else self._survey()
        self.outcomes = {
            cell: Outcome(cell[0], "skipped", why)
            if (why := refusal or self.left_out[cell[0]])
            else self.outcomes.get(cell, rest)
            for cell in self.plan.cells(op, dtype)
        }

    def _survey(self) -> Outcome:
        """Fill in the outcomes. Returns that of the cells left empty."""
        try:
            easy = self.judge.trials(self.sampler.easy())
            self.convention = None if isinstance(self.judge, FunctionJudge) else find_convention(self.judge, easy)
        except Lost:
            easy, self.losses = [], 1
        if self.convention:
            reason = f"It agrees with the oracle under another convention: {self.convention}."
            witness = self.judge.decide(max(easy, key=lambda trial: trial.error))
            self.outcomes[self.aspects[0], "typical"] = replace(witness, verdict="convention", reason=reason)
            return Outcome("value", "skipped", "Not judged until the adapter follows our convention.")
        differentiates = bool(DERIVATIVE_SAMPLES.keys() & set(self.aspects))
        if differentiates and easy:
            with contextlib.suppress(Lost):
                self.moving = self._differentiable(easy[0].sample)
        for region in self.sampler.regions:
            if self.losses >= PATIENCE and not self.measured:
                return Outcome("value", "error", f"Not tried: the worker was lost {self.losses} times with no answer.")
            self._region(region)
        answered = [region for region in self.sampler.regions if ("value", region.name) in self.measured]
        self._attempt(("batch", MIXED_REGION.name), partial(self._mixed, answered, differentiates))
        self._attempt(("jump", THRESHOLDS.name), self._jumps)
        return Outcome("value", "skipped", "No input was found here.")

    def _jumps(self) -> Outcome:
        judge = self.judges["jump"]
        assert isinstance(judge, Jumps)
        outcome, crossing = judge.worst_of(self.steering.switches if self.samples() else [])
        self.threshold = crossing.watch.node if crossing else None
        return outcome

    def _differentiable(self, sample: Sample) -> tuple[int, ...]:
        """Points, tangents and weights, and those settings that a gradient reaches.

        A library may well keep its curvature as a constant. JAX then gives 0, which at an easy input means the same.
        """
        operation = self.judge.operation
        everything = tuple(range(len(operation.signature)))
        required = tuple(index for index in everything if not _is_setting(operation.signature[index]))
        for moving in (everything, required):
            (reply,) = self.judge.ask([self.judge.call([sample], Derivative(1, moving))])
            if "gradient" in reply:
                found = dict(zip(moving, reply["gradient"], strict=True))
                reached = [index for index in moving if self._reaches(index, found[index])]
                self.unreached = [each.name for index, each in enumerate(operation.signature) if index not in reached]
                return tuple(sorted({*reached, *required}))
        # The framework may refuse outright to differentiate in one argument, such as a loss's target.
        singly = self.judge.ask([self.judge.call([sample], Derivative(1, (index,))) for index in operation.batched])
        answers = dict(zip(operation.batched, singly, strict=True))
        if any("gradient" in reply for reply in singly):
            return tuple(index for index, reply in answers.items() if "unsupported" not in reply)
        return operation.batched

    def _reaches(self, index: int, gradient: list[float] | None) -> bool:
        argument = self.judge.operation.signature[index]
        if gradient is None:
            return False
        return any(gradient) or not isinstance(argument.kind, Curvature) or not self.compiles

    def _attempt(self, cell: Cell, work: Callable[[], Outcome]) -> None:
        """Values are always asked for, since every other aspect goes by them."""
        if cell[0] not in ("value", *self.aspects):
            return
        try:
            self.outcomes[cell] = work()
        except Lost as lost:
            self.losses += 1
            self.outcomes[cell] = Outcome(cell[0], "error", f"The worker was lost: {lost}.")

    def _batches(self, region: Region) -> list[list[Sample]]:
        if region not in STEERED:
            return self.sampler.batches(region)
        steered = self.steering.thresholds if region is THRESHOLDS else self.steering.cancellation
        return [[sample] for sample in steered()] if self.samples() else []

    def _region(self, region: Region) -> None:
        name, batches = region.name, self._batches(region)
        samples = [row for rows in batches for row in rows]
        if not samples:
            return
        self._attempt(("value", name), partial(self._numbers, "value", region, samples))
        if ("value", name) not in self.measured:
            for aspect in (aspect for aspect in self.aspects if aspect != "value"):
                self.outcomes[aspect, name] = Outcome(aspect, "skipped", "The worker was lost on these inputs' values.")
            return
        alone = {trial.sample: trial.reply for trial in self.measured["value", name] if "value" in trial.reply}
        batches = [kept for rows in batches if (kept := [row for row in rows if row in alone])]
        answered: list[aspects.Answered] = [([row], reply) for row, reply in alone.items()]

        def together() -> Outcome:
            several = [rows for rows in batches if len(rows) > 1]
            joint = list(zip(several, self.judge.ask([self.judge.call(rows) for rows in several]), strict=True))
            answered.extend(joint)
            found = (
                aspects.batch(self.judge, rows, VALUE, [alone[row] for row in rows], reply) for rows, reply in joint
            )
            return _worst_batch(found)

        self._attempt(("batch", name), together)
        self.outcomes["shape", name] = aspects.shape(self.judge, answered[::-1])
        self.outcomes["mutation", name] = aspects.mutation(self.judge, answered)
        for aspect in DERIVATIVE_SAMPLES:
            firsts = self._differentiated(aspect, region, [rows[0] for rows in batches])
            self._attempt((aspect, name), partial(self._numbers, aspect, region, firsts))
        for aspect in laws.JUDGES:
            self._attempt((aspect, name), partial(self._numbers, aspect, region, samples))

    def _differentiated(self, aspect: str, region: Region, samples: list[Sample]) -> list[Sample]:
        """JAX takes seconds to compile a derivative for each shape, so it gets one dimension in each region."""
        if isinstance(self.judge, FunctionJudge):
            return samples[: DERIVATIVE_SAMPLES[aspect]]
        operation, draws = self.judge.operation, [sample.draw for sample in samples if sample.draw]
        matrices = operation.signature[operation.batched[0]].kind.axes == 2
        largest = 8 if matrices else 300 if aspect == "gradient" else 16
        if self.compiles:
            draws = [replace(draw, size=self.sampler.sizes(region)[0]) for draw in draws]
        return [self.sampler.build(draw) for draw in draws if draw.size <= largest][: DERIVATIVE_SAMPLES[aspect]]

    def _numbers(self, aspect: str, region: Region, samples: Sequence[Sample]) -> Outcome:
        judge, order = self.judge_of(aspect), ORDERS.get(aspect, 0)
        trials = judge.trials(samples, Derivative(order, self.moving) if order else VALUE)
        self.measured[aspect, region.name] = trials
        if aspect not in self.aspects:
            return Outcome(aspect, "skipped")
        worst = judge.worst(aspect, trials)
        if worst.trial and PROMISING[order] <= worst.trial.ratio < WRONG_RATIO and region is not self.sampler.typical:
            worst = search.climb(judge, self.sampler, region, worst)
        return max([worst, *self._raising(aspect, samples)], key=lambda outcome: outcome.severity)

    def _raising(self, aspect: str, samples: Sequence[Sample]) -> Iterator[Outcome]:
        """A call that raises has no tape, and so no right value. In a domain that the user gave, it is a fault."""
        judge = self.judge
        if aspect != "value" or not isinstance(judge, FunctionJudge):
            return
        for sample in samples if not any(domain.is_inferred for domain in judge.function.domains.values()) else ():
            excuse = judge.truth.excuses.get(sample.key)
            if excuse and excuse.kind == "raised" and (outcome := aspects.raising(judge, sample)):
                yield outcome
                return

    def _mixed(self, regions: list[Region], differentiates: bool) -> Outcome:
        judge = self.judge
        batches = [[row for row in rows if judge.truth.value(row) is not None] for rows in self.sampler.mixed(regions)]
        moving = tuple(index for index in self.moving if index in judge.operation.batched)
        posed = [(rows, VALUE) for rows in batches]
        if differentiates:
            posed += [(rows, Derivative(1, moving)) for rows in batches[: 1 if self.compiles else None]]
        return _worst_batch(aspects.ask_batch(judge, rows, derivative) for rows, derivative in posed)


def _worst_batch(outcomes: Iterable[Outcome]) -> Outcome:
    worst = Outcome("batch", "skipped", "Fewer than two rows of a batch have an answer.")
    for outcome in outcomes:
        worst = max(outcome, worst, key=lambda each: each.severity)
        if worst.verdict == "wrong":
            break
    return worst
