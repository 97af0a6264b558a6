"""Putting every cell of one operation and dtype to the target."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from verify.audit import aspects, search
from verify.audit.conventions import find_convention
from verify.audit.judge import ORDERS, Judge, Outcome
from verify.audit.kinds import Argument, Curvature
from verify.audit.plan import Plan
from verify.audit.regions.region import Region
from verify.audit.samples import MIXED_REGION, Draw, Sample, Sampler
from verify.audit.target import Lost
from verify.audit.trial import WRONG_RATIO, Trial
from verify.audit.truth import VALUE, Derivative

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
    def __init__(self, plan: Plan, judge: Judge, seed: int) -> None:
        self.plan = plan
        self.judge = judge
        self.sampler = Sampler(judge.operation, judge.dtype, seed)
        self.regions = {region.name: region for region in (*self.sampler.regions, MIXED_REGION)}
        self.outcomes: dict[Cell, Outcome] = {}
        self.measured: dict[Cell, list[Trial]] = {}
        self.moving = judge.operation.batched
        # The arguments that no gradient reaches.
        self.unreached: list[str] = []
        self.convention: str | None = None
        self.losses = 0
        self.compiles = plan.description["framework"] == "jax"

    def run(self) -> None:
        """Give every cell of the plan its outcome."""
        rest = Outcome("value", "skipped", f"The target does not take {self.judge.dtype.name}.")
        if self.judge.dtype.name in self.plan.supported:
            rest = self._survey()
        cells = self.plan.cells(self.judge.operation, self.judge.dtype)
        self.outcomes = {cell: self.outcomes.get(cell, rest) for cell in cells}

    def _survey(self) -> Outcome:
        """Fill in the outcomes. Returns that of the cells left empty."""
        try:
            easy = self.judge.trials(self.sampler.easy())
            self.convention = find_convention(self.judge, easy)
        except Lost:
            easy, self.losses = [], 1
        if self.convention:
            reason = f"It agrees with the oracle under another convention: {self.convention}."
            witness = self.judge.decide(max(easy, key=lambda trial: trial.error))
            self.outcomes["value", "typical"] = replace(witness, verdict="convention", reason=reason)
            return Outcome("value", "skipped", "Not judged until the adapter follows our convention.")
        differentiates = self.plan.description["framework"] != "numpy"
        if differentiates and easy:
            with contextlib.suppress(Lost):
                self.moving = self._differentiable(easy[0].sample)
        for region in self.sampler.regions:
            if self.losses >= PATIENCE and not self.measured:
                return Outcome("value", "error", f"Not tried: the worker was lost {self.losses} times with no answer.")
            self._region(region, differentiates)
        answered = [region for region in self.sampler.regions if ("value", region.name) in self.measured]
        self._attempt(("batch", MIXED_REGION.name), partial(self._mixed, answered, differentiates))
        return Outcome("gradient", "skipped", "A NumPy adapter has no derivatives.")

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
        return operation.batched

    def _reaches(self, index: int, gradient: list[float] | None) -> bool:
        argument = self.judge.operation.signature[index]
        if gradient is None:
            return False
        return any(gradient) or not isinstance(argument.kind, Curvature) or not self.compiles

    def _attempt(self, cell: Cell, work: Callable[[], Outcome]) -> None:
        try:
            self.outcomes[cell] = work()
        except Lost as lost:
            self.losses += 1
            self.outcomes[cell] = Outcome(cell[0], "error", f"The worker was lost: {lost}.")

    def _region(self, region: Region, differentiates: bool) -> None:
        name, batches = region.name, self.sampler.batches(region)
        samples = [row for rows in batches for row in rows]
        self._attempt(("value", name), partial(self._numbers, "value", region, samples))
        if ("value", name) not in self.measured:
            for aspect in aspects.ASPECTS[1:]:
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
        for aspect in DERIVATIVE_SAMPLES if differentiates else ():
            samples = self._differentiated(aspect, region, [rows[0].draw for rows in batches if rows[0].draw])
            self._attempt((aspect, name), partial(self._numbers, aspect, region, samples))

    def _differentiated(self, aspect: str, region: Region, draws: list[Draw]) -> list[Sample]:
        """JAX takes seconds to compile a derivative for each shape, so it gets one dimension in each region."""
        operation = self.judge.operation
        matrices = operation.signature[operation.batched[0]].kind.axes == 2
        largest = 8 if matrices else 300 if aspect == "gradient" else 16
        if self.compiles:
            draws = [replace(draw, size=self.sampler.sizes(region)[0]) for draw in draws]
        return [self.sampler.build(draw) for draw in draws if draw.size <= largest][: DERIVATIVE_SAMPLES[aspect]]

    def _numbers(self, aspect: str, region: Region, samples: Sequence[Sample]) -> Outcome:
        order = ORDERS[aspect]
        trials = self.judge.trials(samples, Derivative(order, self.moving) if order else VALUE)
        self.measured[aspect, region.name] = trials
        worst = self.judge.worst(aspect, trials)
        if worst.trial and PROMISING[order] <= worst.trial.ratio < WRONG_RATIO and region is not self.sampler.typical:
            return search.climb(self.judge, self.sampler, region, worst)
        return worst

    def _mixed(self, regions: list[Region], differentiates: bool) -> Outcome:
        judge = self.judge
        batches = [[row for row in rows if judge.truth.value(row) is not None] for rows in self.sampler.mixed(regions)]
        posed = [(rows, VALUE) for rows in batches]
        if differentiates:
            posed += [
                (rows, Derivative(1, judge.operation.batched)) for rows in batches[: 1 if self.compiles else None]
            ]
        return _worst_batch(aspects.ask_batch(judge, rows, derivative) for rows, derivative in posed)


def _worst_batch(outcomes: Iterable[Outcome]) -> Outcome:
    worst = Outcome("batch", "skipped", "Fewer than two rows of a batch have an answer.")
    for outcome in outcomes:
        worst = max(outcome, worst, key=lambda each: each.severity)
        if worst.verdict == "wrong":
            break
    return worst
