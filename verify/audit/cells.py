"""Auditing one operation in one dtype: the survey, a shrunk finding for each cause, and the records."""

import contextlib
from collections import defaultdict
from typing import Any

import numpy as np

from verify.audit import findings, ranges, search
from verify.audit.cache import Cache
from verify.audit.dtypes import DTYPES
from verify.audit.judge import ORDERS, Judge, Outcome
from verify.audit.operations import OPERATIONS
from verify.audit.plan import Plan, cell_id
from verify.audit.regions.region import Region
from verify.audit.regions.themes import ORDINARY
from verify.audit.scripts import script
from verify.audit.survey import Cell, Survey
from verify.audit.target import Connection, Lost, files_read_by_calls
from verify.audit.transcript import unless_unchanged

FAULTS = ("wrong", "clamped", "error")


def _theme(survey: Survey, cell: Cell) -> str:
    """A fault that is there on typical inputs is the same fault in every region."""
    everywhere = (
        survey.outcomes.get((cell[0], "typical"), survey.outcomes[cell]).verdict == survey.outcomes[cell].verdict
    )
    return ORDINARY if everywhere else survey.regions[cell[1]].theme


def _leaders(survey: Survey) -> dict[Cell, Cell]:
    """For each faulty cell, the cell whose finding stands for it. That one is climbed and shrunk."""
    faulty = {cell: found for cell, found in survey.outcomes.items() if found.verdict in FAULTS and found.rows}
    groups: dict[tuple[str, ...], list[Cell]] = defaultdict(list)
    followers = {}
    for (aspect, region), found in faulty.items():
        # A derivative that is wrong where a lower one is wrong has no cause of its own.
        lower = [(each, region) for each in list(ORDERS)[: ORDERS.get(aspect, 0)] if (each, region) in faulty]
        if lower := [cell for cell in lower if faulty[cell].verdict == found.verdict]:
            followers[aspect, region] = lower[0]
        else:
            general = found.symptom in findings.GENERAL_CAUSES
            theme = found.symptom if general else _theme(survey, (aspect, region))
            groups[aspect, found.verdict, theme].append((aspect, region))
    leaders: dict[Cell, Cell] = {}
    for cells in groups.values():
        leader = max(cells, key=lambda cell: (cell[1] == "typical", findings.harm(faulty[cell], "")))
        leaders |= dict.fromkeys(cells, leader)
        with contextlib.suppress(Lost):
            survey.outcomes[leader] = _sharpened(survey, faulty[leader], survey.regions[leader[1]])
    return leaders | {cell: leaders[lower] for cell, lower in followers.items()}


def _sharpened(survey: Survey, outcome: Outcome, region: Region) -> Outcome:
    if outcome.aspect == "value" and outcome.verdict == "wrong":
        outcome = search.climb(survey.judge, survey.sampler, region, outcome)
    return search.shrink(survey.judge, survey.sampler, outcome)


def _record(survey: Survey, cell: Cell, leaders: dict[Cell, Cell]) -> dict[str, Any]:
    judge, outcome = survey.judge, survey.outcomes[cell]
    place = judge.operation.name, judge.dtype.name
    unmoved = [each.name for index, each in enumerate(judge.operation.signature) if index not in survey.moving]
    record: dict[str, Any] = dict(zip(("op", "dtype", "aspect", "region"), (*place, *cell), strict=True))
    record |= {"id": cell_id(*place, *cell), "verdict": outcome.verdict}
    record["reason"] = outcome.reason or findings.reason(judge, outcome, unmoved)
    if trial := outcome.trial:
        trials = survey.measured.get(cell, [trial])
        # A derivative's other samples may lie on kinks, where an error means nothing.
        others = [each for each in trials if outcome.aspect == "value" or each.verdict == "accurate"]
        error = max(each.error for each in [trial, *others])
        record |= {"digits": ranges.digits(error, judge.dtype), "samples": len(trials)}
        record |= {"error": float(f"{trial.error:.3g}"), "ratio": float(f"{trial.ratio:.3g}")}
    if outcome.verdict == "marginal" and trial and trial.is_drowned:
        record |= findings.witness(judge, outcome)
    if outcome.verdict == "convention":
        record |= findings.witness(judge, outcome) | {"convention": survey.convention}
    if cell in leaders:
        title = f"{record['id']}: {findings.cause(outcome, _theme(survey, cell))}"
        record |= findings.witness(judge, outcome) | {"finding": cell_id(*place, *leaders[cell])}
        record["source"] = script(survey.plan.target, survey.plan.description, judge, outcome, title)
        if leaders[cell] == cell:
            theme = _theme(survey, cell)
            record |= {"cause": findings.cause(outcome, theme), "harm": findings.harm(outcome, theme)}
            record["nearby"] = _nearby(survey, outcome)
    return record


def _nearby(survey: Survey, outcome: Outcome) -> dict[str, Any] | None:
    if outcome.trial is None:
        return None
    with contextlib.suppress(Lost):
        if outcome.symptom == "other rows":
            found = next(iter(survey.judge.trials([outcome.rows[outcome.row]], outcome.derivative)), None)
        else:
            found = search.nearby_pass(survey.judge, survey.sampler, outcome.trial)
        return findings.passing(survey.judge, found) if found else None
    return None


def _range(survey: Survey) -> dict[str, Any]:
    """The operation's entry in an audit's `ranges`."""
    judge = survey.judge
    typical = [trial.sample for trial in survey.measured.get(("value", "typical"), [])]
    holds = ranges.as_data(ranges.RangeSearch(judge, survey.sampler).run(typical)) if typical else []
    entry = {"range": ranges.in_words(holds, judge.dtype) if typical else "", "holds": holds}
    return entry | ({"no_gradient": survey.unreached} if survey.unreached else {})


def _account(survey: Survey) -> dict[str, Any]:
    survey.run()
    leaders = _leaders(survey)
    cells = [_record(survey, cell, leaders) for cell in survey.outcomes]
    return {"cells": cells, "range": _range(survey)}


def audit_operation(plan: Plan, op: str, dtype: str, seed: int) -> dict[str, Any]:
    """The record of each cell, the accurate range, and the hash of each file that the calls have read."""

    def afresh(connection: Connection) -> dict[str, Any]:
        cache = Cache(f"{op}-{dtype}-{seed:x}")
        try:
            with np.errstate(all="ignore"):
                judge = Judge(connection, OPERATIONS[op], DTYPES[dtype], plan.clamps, cache)
                return _account(Survey(plan, judge, seed))
        finally:
            cache.save()

    # Scripts hold the adapter's place. Its files' hashes are left out, so that an edit costs only what it changes.
    target, sources = plan.target, plan.description["sources"] | {"own": {}, "installed": ""}
    place = target.path, target.search, target.names is None
    setting = op, dtype, seed, target.source, place, repr(plan.description | {"sources": sources})
    connection = plan.connect()
    return unless_unchanged(setting, connection, afresh) | {"read": files_read_by_calls(connection)}
