"""What a result says of a fault: the inputs, got and right, the conditioning, the cause and the harm."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from verify.audit.curves import natural_length
from verify.audit.dtypes import Array
from verify.audit.functions.judging import NAN_AT_KINK
from verify.audit.functions.laws import Output
from verify.audit.judge import Judge, Outcome
from verify.audit.kinds import Curvature
from verify.audit.regions.themes import ORDINARY
from verify.audit.samples import Sample
from verify.audit.trial import TWO_DIGITS, Trial
from verify.oracle import OutsideDomain, Unresolved, evaluate, operation

# For each aspect that is judged in numbers: what goes wrong, in the plural and for one sample.
NOUNS = {
    "value": ("Values", "value"),
    "gradient": ("Gradients", "gradient"),
    "hessian": ("Second derivatives", "second derivative"),
    "round-trip": ("Round trips", "round trip"),
    "log-det": ("Log-determinants", "log-determinant"),
    "output": ("Results", "result"),
}
SYMPTOMS = {
    "inaccurate": "lose digits",
    "zero": "vanish",
    "no gradient": "do not arrive",
    "not finite": "are NaN or infinite",
    "misshapen": "have the wrong size",
    "raised": "raise an exception",
    "clamped": "are held by a declared clamp",
}
# Causes that do not depend on the region.
GENERAL_CAUSES = {
    "other rows": "A row's result depends on the other rows of its batch",
    "batch of one": "A row is wrong alone and right in a batch",
    "shape": "The result has the wrong shape",
    "dtype": "The result has the wrong dtype",
    "overwritten": "An argument is overwritten",
    NAN_AT_KINK: "Gradients are NaN at a kink",
    "jump": "The result jumps at a threshold of the code",
}
ASPECT_HARM = {"value": 6, "batch": 6, "mutation": 5, "shape": 5, "gradient": 4, "hessian": 1}
ASPECT_HARM |= {"jump": 5, "round-trip": 6, "log-det": 6, "output": 6}


def _nouns(outcome: Outcome) -> tuple[str, str]:
    return NOUNS.get(outcome.aspect) or list(NOUNS.values())[outcome.derivative.order]


def cause(outcome: Outcome, theme: str) -> str:
    if outcome.symptom in GENERAL_CAUSES:
        return GENERAL_CAUSES[outcome.symptom]
    if outcome.aspect == "output" and outcome.symptom in ("inaccurate", "zero"):
        return f"Results leave their domain {theme}"
    far_off = outcome.symptom == "inaccurate" and outcome.trial is not None and outcome.trial.error > TWO_DIGITS
    return f"{_nouns(outcome)[0]} {'are wrong' if far_off else SYMPTOMS[outcome.symptom]} {theme}"


def harm(outcome: Outcome, theme: str) -> float:
    """Larger for values than derivatives, for ordinary inputs, and for large errors that nothing announces."""
    score: float = ASPECT_HARM[outcome.aspect] + 4 * (theme == ORDINARY) - 4 * (outcome.verdict != "wrong")
    if trial := outcome.trial:
        if trial.error == math.inf:
            return score - 1
        score += max(-4, min(math.log10(trial.error or 1), 0) / 2)
        # A result far below 1 is often added to something larger, which hides its error.
        score += max(-3, min(math.log10(trial.worst.error or 1), 0) / 5)
    elif "error" in outcome.seen:
        score += max(-4, min(math.log10(outcome.seen["error"]), 0) / 2)
    return round(score, 2)


def plain(value: Any) -> Any:
    """For strict JSON: NaN and the infinities become strings."""
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list):
        return [plain(entry) for entry in value]
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def named(judge: Judge, sample: Sample) -> dict[str, Any]:
    return {each.name: array.tolist() for each, array in zip(judge.operation.signature, sample.arguments, strict=True)}


def scale(judge: Judge, trial: Trial) -> float:
    """Gradients are judged per natural length, and shown per unit."""
    if trial.derivative.order != 1:
        return 1.0
    return natural_length(judge.operation, trial.sample.arguments, trial.derivative.moving[trial.index])


def _answers(judge: Judge, trial: Trial) -> dict[str, Any]:
    part = trial.worst
    got, right = part.got / scale(judge, trial), part.right / scale(judge, trial)
    if trial.derivative.order == 0 and got.shape == right.shape:
        got, right = (judge.operation.shaped(flat, trial.sample.arguments) for flat in (got, right))
    answers = {
        "got": trial.reply["failed"].removeprefix("raised ") if "failed" in trial.reply else plain(got),
        "right": plain(right),
        "error": trial.error,
    }
    if isinstance(judge, Output):
        answers["right"] = f"a point of {judge.space}"
    if trial.derivative.order == 1:
        answers["argument"] = judge.operation.signature[trial.derivative.moving[trial.index]].name
    return answers


def _geodesic_error(judge: Judge, trial: Trial) -> float | None:
    """The distance between the point returned and the right one. None if either is off the manifold."""
    kind, part = judge.operation.result, trial.worst
    if not kind.distance or trial.derivative.order or part.error == math.inf:
        return None
    points = [judge.operation.shaped(flat, trial.sample.arguments).tolist() for flat in (part.got, part.right)]
    c = [float(trial.sample.arguments[-1])] if isinstance(judge.operation.signature[-1].kind, Curvature) else []

    def measure() -> Array:
        try:
            return np.array([float(evaluate(operation(kind.distance), points + c, digits=6))])
        except (OutsideDomain, Unresolved):
            return np.empty(0)

    return next(iter(judge.truth.cache.get(f"distance {points} {c}".encode(), measure).tolist()), None)


def witness(judge: Judge, outcome: Outcome) -> dict[str, Any]:
    """All that `replay` needs, and all that a reader does."""
    record: dict[str, Any] = {"symptom": outcome.symptom, "inputs": named(judge, outcome.rows[outcome.row])}
    record |= {key: plain(value) for key, value in outcome.seen.items()}
    if len(outcome.rows) > 1:
        record |= {"batch": [named(judge, row) for row in outcome.rows], "row": outcome.row}
    if trial := outcome.trial:
        part = trial.worst
        record |= _answers(judge, trial) | {
            "condition": part.own_movement / (part.own_size or 1.0),
            "ratio": trial.ratio,
        }
        if trial.derivative.order:
            record["moving"] = [judge.operation.signature[index].name for index in trial.derivative.moving]
        if (distance := _geodesic_error(judge, trial)) is not None:
            record["geodesic_error"] = distance
    return record


def passing(judge: Judge, trial: Trial) -> dict[str, Any]:
    return {"inputs": named(judge, trial.sample)} | _answers(judge, trial)


def reason(judge: Judge, outcome: Outcome, unmoved: Sequence[str] = ()) -> str:
    """`unmoved` are the arguments in which the target has no derivative."""
    trial = outcome.trial
    if trial is None or outcome.reason:
        return outcome.reason
    subject = _nouns(outcome)[1]
    if trial.derivative.order == 1:
        subject += f" in {_answers(judge, trial)['argument']}"
    if outcome.verdict == "accurate":
        text = ""
    elif outcome.verdict == "ill-conditioned":
        rounded = "the inputs and the lower orders" if trial.derivative.order else "the inputs alone"
        text = f"Rounding {rounded} leaves the {subject} under two digits."
    elif trial.is_drowned:
        text = f"The gradient has relative error {trial.error:.2g}, though that is within the rounding of the value."
    elif outcome.symptom == "no gradient":
        text = f"No gradient reaches {_answers(judge, trial)['argument']}, though the result depends on it."
    elif "failed" in trial.reply:
        text = f"It {trial.reply['failed']}."
    elif trial.error == math.inf:
        what = "has the wrong size" if outcome.symptom == "misshapen" else "is not finite, though the right one is"
        text = f"The {subject} {what}."
    elif outcome.aspect == "output":
        text = f"The result lies {trial.worst.error:.2g} outside its domain, {trial.ratio:.2g} times the allowance."
    else:
        kind = "relative" if trial.size else "absolute"
        text = f"The {subject} has {kind} error {trial.error:.2g}, {trial.ratio:.2g} times the allowance."
    if outcome.symptom in GENERAL_CAUSES:
        text = f"{GENERAL_CAUSES[outcome.symptom]}. {text}"
    if outcome.verdict == "clamped":
        text += " A declared clamp explains it."
    if unmoved and trial.derivative.order:
        text += f" No derivative reaches {' or '.join(unmoved)}, so none was judged there."
    return text.strip()
