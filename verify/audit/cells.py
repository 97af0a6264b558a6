"""Auditing one operation in one dtype: the survey, a shrunk finding for each cause, and the records."""

import contextlib
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from verify import reference
from verify.audit import findings, places, ranges, search
from verify.audit.blaming import as_data, find_blame, guards_of
from verify.audit.cache import Cache
from verify.audit.functions.judging import NAN_AT_KINK, FunctionJudge
from verify.audit.judge import ORDERS, Judge, Outcome
from verify.audit.plan import Plan, cell_id
from verify.audit.regions.themes import ORDINARY
from verify.audit.repairs import repair
from verify.audit.scripts import script
from verify.audit.survey import Cell, Survey
from verify.audit.target import Connection, Lost, files_read_by_calls
from verify.audit.transcript import unless_unchanged
from verify.tape.blame import Blame
from verify.tape.data import place

# A listed operation's witness with more entries is blamed only once it has been shrunk.
MAX_BLAMED = 200
FAULTS = ("wrong", "clamped", "error")


def _theme(survey: Survey, cell: Cell) -> str:
    """A fault that is there on typical inputs is the same fault in every region."""
    everywhere = (
        survey.outcomes.get((cell[0], "typical"), survey.outcomes[cell]).verdict == survey.outcomes[cell].verdict
    )
    return ORDINARY if everywhere else survey.regions[cell[1]].theme


def _is_finding(outcome: Outcome) -> bool:
    return bool(outcome.rows) and (outcome.verdict in FAULTS or outcome.symptom == NAN_AT_KINK)


class Findings:
    """The faulty cells of a survey, each with the line at fault, and with the cell whose finding stands for it."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.faulty = {cell: found for cell, found in survey.outcomes.items() if _is_finding(found)}
        self.blames: dict[Cell, Blame | None] = {cell: self._blame(found) for cell, found in self.faulty.items()}
        self.leaders: dict[Cell, Cell] = {}
        groups: dict[tuple[object, ...], list[Cell]] = defaultdict(list)
        followers = {cell: lower for cell in self.faulty if (lower := self._lower_order(cell))}
        for cell, found in self.faulty.items():
            general = found.symptom in findings.GENERAL_CAUSES
            culprit = self.blames[cell]
            # In a user's function each operator of a line gets its own finding, and with it its own repair.
            operator = culprit and isinstance(survey.judge, FunctionJudge) and culprit.node.functional
            cause = (self._line(cell), operator) if culprit else (found.symptom if general else _theme(survey, cell))
            groups[cell[0], found.verdict, cause] += [cell] * (cell not in followers)
        for cells in filter(None, groups.values()):
            leader = max(cells, key=lambda cell: (cell[1] == "typical", findings.harm(self.faulty[cell], "")))
            self.leaders |= dict.fromkeys(cells, leader)
            with contextlib.suppress(Lost):
                self._sharpen(leader)
        for cell, lower in followers.items():
            self.leaders[cell] = self.leaders[lower]

    def _blame(self, outcome: Outcome) -> Blame | None:
        if outcome.aspect == "jump" and self.survey.threshold:
            return Blame(self.survey.threshold, "branch", "The formulas on the two sides of this comparison disagree.")
        is_small = sum(array.size for array in outcome.rows[0].arguments) <= MAX_BLAMED
        is_worth_it = is_small or isinstance(self.survey.judge, FunctionJudge)
        found = find_blame(self.survey.judge_of(outcome.aspect), outcome) if is_worth_it else None
        if found and found.mechanism == "branch" and outcome.verdict == "clamped":
            return replace(found, mechanism="clamp", why="This choice is the clamp that the adapter declares.")
        return found

    def _line(self, cell: Cell) -> object:
        found = self.blames[cell]
        return found and (place(found.node.frames) or found.node.operator)

    def _lower_order(self, cell: Cell) -> Cell | None:
        """A derivative that is wrong where a lower one is wrong has no cause of its own, unless it has its own line."""
        aspect, region = cell
        for lower in ((each, region) for each in list(ORDERS)[: ORDERS.get(aspect, 0)]):
            is_alike = lower in self.faulty and self.faulty[lower].verdict == self.faulty[cell].verdict
            if is_alike and self._line(cell) in (None, self._line(lower)):
                return lower
        return None

    def _sharpen(self, cell: Cell) -> None:
        """Climb and shrink, as long as the fault stays that of the same line."""
        survey, outcome = self.survey, self.faulty[cell]
        judge, line = survey.judge_of(cell[0]), self._line(cell)
        if outcome.aspect == "jump":
            return
        if outcome.aspect == "value" and outcome.verdict == "wrong":
            outcome = search.climb(judge, survey.sampler, survey.regions[cell[1]], outcome)
        outcome = search.shrink(judge, survey.sampler, outcome)
        before = self.blames[cell]
        self.blames[cell] = before if outcome is self.faulty[cell] else self._blame(outcome)
        if line and self._line(cell) != line:
            self.blames[cell] = before
        else:
            survey.outcomes[cell] = outcome

    def remedies(self, leader: Cell) -> dict[str, Any]:
        """A tested repair, and for a listed operation the form that our reference has."""
        survey, found, remedies = self.survey, self.blames[leader], {}
        op, outcome = survey.judge.operation.name, survey.outcomes[leader]
        is_listed = not isinstance(survey.judge, FunctionJudge)
        if is_listed and outcome.trial and outcome.verdict == "wrong" and survey.plan.target.name != "reference":
            remedies["reference_form"] = places.of_function(reference.OPERATIONS[op])
        if found and outcome.trial and outcome.verdict in ("wrong", "marginal"):
            alike = [cell for cell, first in self.leaders.items() if first == leader != cell and cell[0] == leader[0]]
            outcomes, typical = [outcome, *map(self.faulty.__getitem__, alike)], survey.samples("typical")[:3]
            judge = survey.judge_of(leader[0])
            if mending := repair(judge, found, outcomes, typical, survey.plan.framework(op), widely=not is_listed):
                remedies["repair"] = mending
        return remedies


def _record(survey: Survey, cell: Cell, found: Findings) -> dict[str, Any]:
    judge, outcome, leaders = survey.judge_of(cell[0]), survey.outcomes[cell], found.leaders
    task = judge.operation.name, judge.dtype.name
    unmoved = [each.name for index, each in enumerate(judge.operation.signature) if index not in survey.moving]
    record: dict[str, Any] = dict(zip(("op", "dtype", "aspect", "region"), (*task, *cell), strict=True))
    record |= {"id": cell_id(*task, *cell), "verdict": outcome.verdict}
    record["reason"] = outcome.reason or findings.reason(judge, outcome, unmoved)
    if trial := outcome.trial:
        trials = survey.measured.get(cell, [trial])
        # A derivative's other samples may lie on kinks, where an error means nothing.
        others = [each for each in trials if not trial.derivative.order or each.verdict == "accurate"]
        error = max(each.error for each in [trial, *others])
        record |= {"digits": ranges.digits(error, judge.dtype), "samples": len(trials)}
        record |= {"error": float(f"{trial.error:.3g}"), "ratio": float(f"{trial.ratio:.3g}")}
    if outcome.verdict == "marginal" and trial and trial.is_drowned:
        record |= findings.witness(judge, outcome)
        if isinstance(judge, FunctionJudge) and (culprit := find_blame(judge, outcome)):
            record["blame"] = as_data(culprit)
    if outcome.verdict == "convention":
        record |= findings.witness(judge, outcome) | {"convention": survey.convention}
    if cell in leaders:
        title = f"{record['id']}: {findings.cause(outcome, _theme(survey, cell))}"
        record |= findings.witness(judge, outcome) | {"finding": cell_id(*task, *leaders[cell])}
        record["source"] = script(survey.plan, judge, outcome, title)
        if culprit := found.blames[cell]:
            record["blame"] = as_data(culprit)
        if leaders[cell] == cell:
            theme = _theme(survey, cell)
            record |= {"cause": findings.cause(outcome, theme), "harm": findings.harm(outcome, theme)}
            record["nearby"] = _nearby(survey, judge, outcome)
            with contextlib.suppress(Lost):
                record |= found.remedies(cell)
    return record


def _nearby(survey: Survey, judge: Judge, outcome: Outcome) -> dict[str, Any] | None:
    if outcome.trial is None:
        return None
    with contextlib.suppress(Lost):
        if outcome.symptom == "other rows":
            found = next(iter(judge.trials([outcome.rows[outcome.row]], outcome.derivative)), None)
        else:
            found = search.nearby_pass(judge, survey.sampler, outcome.trial)
        return findings.passing(judge, found) if found else None
    return None


def _range(survey: Survey) -> dict[str, Any]:
    """The operation's entry in an audit's `ranges`."""
    judge, typical = survey.judge, survey.samples("typical") if "value" in survey.aspects else []
    holds = ranges.as_data(ranges.RangeSearch(judge, survey.sampler).run(typical)) if typical else []
    entry: dict[str, Any] = {"range": ranges.in_words(holds, judge.dtype) if typical else "", "holds": holds}
    if isinstance(judge, FunctionJudge):
        domains = judge.function.domains.items()
        entry["domains"] = {name: str(domain.space) for name, domain in domains}
        entry["inferred"] = [name for name, domain in domains if domain.is_inferred]
        entry["truth"] = judge.function.truth or None
        entry["left_out"] = {aspect: reason for aspect, reason in survey.left_out.items() if reason}
        entry["guards"] = guards_of(judge, typical[:3], survey.samples()[:: 24 if judge.function.is_large else 4])
    return entry | ({"no_gradient": survey.unreached} if survey.unreached else {})


def _account(survey: Survey) -> dict[str, Any]:
    survey.run()
    found = Findings(survey)
    cells = [_record(survey, cell, found) for cell in survey.outcomes]
    return {"cells": cells, "range": _range(survey)}


def audit_operation(plan: Plan, op: str, dtype: str, seed: int) -> dict[str, Any]:
    """The record of each cell, the accurate range, and the hash of each file that the calls have read."""

    def afresh(connection: Connection) -> dict[str, Any]:
        cache = Cache("" if op in plan.functions else f"{op}-{dtype}-{seed:x}")
        try:
            with np.errstate(all="ignore"):
                return _account(Survey(plan, plan.judges(connection, op, dtype, cache), seed))
        finally:
            cache.save()

    # Scripts hold the adapter's place. Its files' hashes are left out, so that an edit costs only what it changes.
    target, sources = plan.target, plan.description["sources"] | {"own": {}, "installed": ""}
    home = target.path, target.search, target.names is None
    setting: tuple[object, ...] = op, dtype, seed, target.source, home, repr(plan.description | {"sources": sources})
    setting += plan.aspects, repr(plan.functions.get(op))
    connection = plan.connect()
    return unless_unchanged(setting, connection, afresh) | {"read": files_read_by_calls(connection)}
