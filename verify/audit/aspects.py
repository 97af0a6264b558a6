"""The aspects that need no more than the target's own answers: shape, overwritten arguments, independence of rows."""

from collections.abc import Sequence

import numpy as np

from verify.audit.functions.jumps import Jumps
from verify.audit.judge import ORDERS, Judge, Outcome
from verify.audit.kinds import norm
from verify.audit.messages import Flat, Reply
from verify.audit.samples import Sample
from verify.audit.truth import THOROUGH, VALUE, Derivative

ASPECTS = ("value", "gradient", "hessian", "batch", "shape", "mutation")
# Those that only an entry of FUNCTIONS has.
FUNCTION_ASPECTS = ("jump", "round-trip", "log-det", "output")
PASSING = ("accurate", "ill-conditioned")

Answered = tuple[Sequence[Sample], Reply]


def shape(judge: Judge, answered: Sequence[Answered]) -> Outcome:
    answered = [(rows, reply) for rows, reply in answered if "shape" in reply]
    for rows, reply in answered:
        for symptom, got, right in (
            ("shape", reply["shape"], [len(rows), *judge.shape(rows[0])]),
            ("dtype", reply["dtype"], judge.dtype.name),
        ):
            if got != right:
                reason = f"For a batch of {len(rows)}, the result has {symptom} {got} in place of {right}."
                seen = {"got": got, "right": right}
                return Outcome("shape", "wrong", reason, tuple(rows), symptom=symptom, seen=seen)
    return Outcome("shape", "accurate") if answered else Outcome("shape", "skipped", "No call gave a result.")


def mutation(judge: Judge, answered: Sequence[Answered]) -> Outcome:
    answered = [(rows, reply) for rows, reply in answered if "changed" in reply]
    for rows, reply in answered:
        for index, after in reply["changed"]:
            name = judge.operation.signature[index].name
            seen = {"got": after, "right": judge.stacked(rows)[index], "argument": name}
            return Outcome(
                "mutation", "wrong", f"The call overwrites {name}.", tuple(rows), 0, None, "overwritten", seen
            )
    return Outcome("mutation", "accurate") if answered else Outcome("mutation", "skipped", "No call gave a result.")


def raising(judge: Judge, sample: Sample) -> Outcome | None:
    """For an input that has no right value, since the call raises."""
    failure = judge.ask([judge.call([sample])])[0].get("failed")
    if failure is None:
        return None
    seen = {"got": failure.removeprefix("raised "), "right": "a value"}
    return Outcome("value", "error", f"It {failure}.", (sample,), symptom="raised", seen=seen)


def _row_of(reply: Reply, row: int, count: int) -> Reply:
    """One row's share of the answer to a batch."""

    def share(flat: Flat) -> Flat:
        return flat[row * len(flat) // count : (row + 1) * len(flat) // count]

    if "value" in reply:
        return reply | {"value": share(reply["value"])}
    return reply | {"gradient": [flat and share(flat) for flat in reply["gradient"]]} if "gradient" in reply else reply


def _agree(first: Reply, second: Reply, eps: float) -> bool:
    """Whether two answers differ by so little that the oracle need not be asked."""
    if first.keys() != second.keys():
        return False
    for one, other in zip(*(reply.get("gradient", [reply.get("value")]) for reply in (first, second)), strict=True):
        if one != other:
            if one is None or other is None or len(one) != len(other):
                return False
            same = np.array_equal(one, other, equal_nan=True)
            if not same and not norm(np.subtract(one, other)) <= 4 * eps * norm(np.array(one)) < np.inf:
                return False
    return True


def batch(
    judge: Judge,
    rows: Sequence[Sample],
    derivative: Derivative,
    alone: Sequence[Reply],
    joint: Reply,
    level: int = THOROUGH,
) -> Outcome:
    """Wrong if a row is right alone and wrong among the others, or the reverse.

    Differing answers are not enough: a batch may take another path through BLAS, with other rounding errors.
    """
    sizes = [len(reply["value"]) for reply in alone if "value" in reply]
    misshapen = "value" in joint and len(joint["value"]) != len(rows) * max(sizes, default=0)
    if "unsupported" in joint or misshapen:
        return Outcome("batch", "skipped", joint.get("unsupported", "The result of a batch has the wrong shape."))
    for row, (sample, single) in enumerate(zip(rows, alone, strict=True)):
        replies = single, _row_of(joint, row, len(rows))
        if _agree(*replies, judge.dtype.eps):
            continue
        groups = judge.curves(sample, derivative)
        trials = [trial for reply in replies if (trial := judge.trial(sample, derivative, reply, groups))]
        if len(trials) < 2:
            continue
        good, bad = sorted(map(judge.screen, trials), key=lambda trial: trial.ratio)
        if judge.decide(good, level).verdict in PASSING and judge.decide(bad, level).verdict in ("wrong", "error"):
            symptom = "batch of one" if bad is trials[0] else "other rows"
            return Outcome("batch", bad.verdict, rows=tuple(rows), row=row, trial=bad, symptom=symptom)
    return Outcome("batch", "accurate")


def ask_batch(judge: Judge, rows: Sequence[Sample], derivative: Derivative, level: int = THOROUGH) -> Outcome:
    """As `batch`, among the rows that the target answers alone. A misshapen result has no gradient by rows."""
    if derivative.order and shape(judge, [(rows, judge.ask([judge.call(rows)])[0])]).symptom == "shape":
        derivative = VALUE
    alone = judge.ask([judge.call([row], derivative) for row in rows])
    kept = [
        (row, reply) for row, reply in zip(rows, alone, strict=True) if not reply.keys() & {"failed", "unsupported"}
    ]
    if len(kept) < 2:
        return Outcome("batch", "skipped", "Fewer than two of these rows have an answer.")
    rows, alone = [row for row, _ in kept], [reply for _, reply in kept]
    return batch(judge, rows, derivative, alone, judge.ask([judge.call(rows, derivative)])[0], level)


def examine(
    judge: Judge, aspect: str, rows: Sequence[Sample], derivative: Derivative, level: int = THOROUGH
) -> Outcome:
    """One aspect of one batch, from scratch."""
    if any(judge.truth.value(row) is None for row in rows):
        if aspect == "value" and judge.truth.excuses and (outcome := raising(judge, rows[0])):
            return outcome
        return Outcome(aspect, "skipped", "The input has no answer that the dtype can hold.")
    if isinstance(judge, Jumps):
        return judge.examine(rows)
    if aspect in ORDERS or aspect == judge.aspect:
        return judge.worst(aspect, judge.trials(rows, derivative), level)
    if aspect == "batch":
        return ask_batch(judge, rows, derivative, level)
    return (shape if aspect == "shape" else mutation)(judge, [(rows, judge.ask([judge.call(rows)])[0])])
