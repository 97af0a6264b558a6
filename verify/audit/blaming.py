"""The line at fault in a finding, and the guards that change a function's results."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from verify.audit import places
from verify.audit.dtypes import Array
from verify.audit.functions.judging import NAN_AT_KINK, FunctionJudge, FunctionTruth
from verify.audit.functions.laws import Output, distance_from
from verify.audit.judge import Judge, Outcome
from verify.audit.kinds import norm
from verify.audit.samples import Sample
from verify.audit.target import Lost
from verify.audit.trial import ACCURATE_RATIO, WRONG_RATIO, Trial
from verify.tape.balls import floats, precision
from verify.tape.blame import FAILURES, Blame, Fault, blame, undefined
from verify.tape.data import Tape, place
from verify.tape.guards import Guard, guards, without
from verify.tape.replay import Replay, Unjudged, joined

MAX_GUARDS = 16


def _limits(trial: Trial) -> tuple[float, float]:
    """The tolerable error, a tenth of the one found or of the result; and the negligible one, which is rounding."""
    part = trial.worst
    harm, rounding = min(part.error, part.own_size or part.size or math.inf), ACCURATE_RATIO * trial.allowance(part)
    if trial.is_drowned:
        return harm / 10, harm / 1000
    tolerable = min(max(rounding, harm / 10 if harm < math.inf else 0.0), part.error / 2)
    return tolerable, min(rounding / 2, tolerable)


def _finite(error: float) -> float:
    return math.inf if math.isnan(error) else error


def fault_of(judge: Judge, trial: Trial, tape: Tape) -> Fault:
    part, arguments, inputs = trial.worst, trial.sample.arguments, None
    if isinstance(judge.truth, FunctionTruth):
        with precision(4096):
            inputs = judge.truth.exact_inputs(arguments)

    def value_error(flat: Array) -> float:
        if isinstance(judge, Output):
            return distance_from(judge.space, flat)
        fits = flat.shape == part.right.shape and math.isfinite(norm(flat))
        return judge.truth.distance(flat, part.right, arguments) if fits else math.inf

    if not trial.derivative.order:
        return Fault(tape, tape.outputs, value_error, *_limits(trial), inputs=inputs)
    velocities = [curve.velocity for curve in part.curves]
    moving = [index for index, found in enumerate(tape.gradients) if found and any(e[index].any() for e in velocities)]
    matrix = np.array([np.concatenate([np.empty(0), *(e[index].ravel() for index in moving)]) for e in velocities])

    def slope_error(slopes: Array) -> float:
        return _finite(float(np.abs(slopes - part.right).max()))

    targets = [found for index in moving if (found := tape.gradients[index])]
    return Fault(
        tape, targets, lambda flat: slope_error(matrix @ flat), *_limits(trial), velocities, slope_error, inputs
    )


def find_blame(judge: Judge, outcome: Outcome) -> Blame | None:
    """For a value, a gradient or a law, of one row alone."""
    trial = outcome.trial
    if trial is None or trial.derivative.order > 1 or len(outcome.rows) > 1 or "failed" in trial.reply:
        return None
    try:
        (tape,) = judge.caller.tapes([judge.call(outcome.rows, trial.derivative)])
    except (Unjudged, Lost):
        return None
    is_whole = len(tape.inputs) == len(trial.sample.arguments) and len(tape.outputs) == 1
    if not is_whole or (trial.derivative.order and not tape.gradients):
        return None
    fault = fault_of(judge, trial, tape)
    return (None if outcome.symptom == NAN_AT_KINK else blame(fault)) or undefined(tape, fault.targets)


def as_data(found: Blame) -> dict[str, Any]:
    node, frame = found.node, place(found.node.frames)
    data = places.of_node(node) | {"mechanism": found.mechanism, "why": found.why, "operator": node.functional}
    data["chain"] = places.chain(node.frames)
    if frame:
        data["context"] = places.context(frame)
    return data | ({"origin": places.of_node(found.origin)} if found.origin else {})


def _effects(
    judge: FunctionJudge, replay: Replay, guard: Guard, samples: Sequence[Sample]
) -> Iterator[tuple[float, Sample]]:
    """The relative change of the exact result without the guard, where it bites. It is infinite if none is left."""
    for sample in samples:
        with suppress(*FAILURES), precision(256):
            inputs = judge.truth.exact_inputs(sample.arguments)
            slots = replay.slots(inputs)
            guarded = floats(joined([slots[value] for value in replay.targets]))
            if guard.bites(slots) and np.isfinite(guarded).all():
                free = floats(joined(replay.run(inputs, without([guard]))))
                yield _finite(norm(free - guarded) / (norm(free) or norm(guarded) or 1.0)), sample


def guards_of(judge: FunctionJudge, typical: Sequence[Sample], others: Sequence[Sample]) -> list[dict[str, Any]]:
    """Those that change some result by more than rounding, each with its largest effect and where that is.

    A choice or a bound at 0 that acts on typical inputs is a part of the formula, as in an activation, and no guard.
    """
    if not judge.tapes or not judge.tapes.paths:
        return []
    replay, listed = judge.tapes.paths[0].plain, dict[object, dict[str, Any]]()
    for guard in [guard for guard in guards(replay) if guard.step.node is guard.step.owner][:MAX_GUARDS]:
        acts_often = any(effect > 1e-2 for effect, _ in _effects(judge, replay, guard, typical))
        if acts_often and (guard.kind == "branch" or 0 in list(guard.step.node.arguments.values())[1:]):
            continue
        found = list(_effects(judge, replay, guard, [*typical, *others]))
        finite = [pair for pair in found if WRONG_RATIO * judge.dtype.eps <= pair[0] < math.inf]
        if chosen := finite or [pair for pair in found if pair[0] == math.inf and guard.kind != "branch"]:
            effect, sample = max(chosen, key=lambda pair: pair[0])
            entry = places.of_node(guard.step.node) | {"kind": guard.kind}
            entry["effect"] = float(f"{effect:.2g}") if finite else None
            names = [argument.name for argument in judge.operation.signature]
            entry["inputs"] = {name: array.tolist() for name, array in zip(names, sample.arguments, strict=True)}
            listed.setdefault((entry["file"], entry["line"], guard.kind), entry)
    return list(listed.values())
