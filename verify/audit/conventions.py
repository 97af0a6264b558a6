"""Telling another convention from a fault, on easy inputs.

A convention is a way to call the target and to read its result. If one makes it agree with the oracle, the adapter
needs a one-line change, and there is nothing to report against the library.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from verify.audit.dtypes import Array
from verify.audit.judge import Judge
from verify.audit.kinds import HYPERBOLOID_KINDS, TANGENT_KINDS, Argument, Kind, norm
from verify.audit.messages import Call
from verify.audit.operations import Operation
from verify.audit.samples import Sample
from verify.audit.trial import Trial

IGNORED_CURVATURE = "it ignores c and works at curvature −1; raise NotImplementedError for any other c"
# What the target takes its curvature to be, the remedy, and the remedy as a function.
CURVATURES: tuple[tuple[str, str, Callable[[float], float]], ...] = (
    ("1/c", "1/c", lambda c: 1 / c),
    ("softplus(c)", "log(exp(c) − 1)", lambda c: math.log(math.expm1(c))),
    ("c²", "√c", math.sqrt),
    ("√c", "c²", lambda c: c * c),
    ("1/c², c being a radius", "1/√c", lambda c: c**-0.5),
    ("exp(c)", "log(c)", math.log),
    ("−c, c being signed", "−c", lambda c: -c),
)
FACTORS = {"half": 0.5, "twice": 2.0, "a quarter of": 0.25, "four times": 4.0}


@dataclass(frozen=True)
class Convention:
    """Two conventions combine if their `topic` differs. `order` permutes the arguments."""

    topic: str
    words: str
    give: Callable[[Argument, Array], Array] = lambda argument, array: array
    read: Callable[[Array], Array] = lambda result: result
    order: tuple[int, int] = (0, 0)


def _giving(kinds: Sequence[Kind], change: Callable[[Any], Any]) -> Callable[[Argument, Array], Array]:
    return lambda argument, array: np.asarray(change(array)) if argument.kind in kinds else array


def _times(factor: float) -> Callable[[Array], Array]:
    return lambda array: array * factor


def _conventions(operation: Operation) -> Iterator[Convention]:
    kinds = {argument.kind for argument in operation.signature}
    for meaning, remedy, inverse in CURVATURES if Kind.CURVATURE in kinds else ():
        words = f"it takes the curvature's magnitude to be {meaning}; pass {remedy} in the adapter"
        yield Convention("curvature", words, _giving([Kind.CURVATURE], inverse))
    for (i, first), (j, second) in combinations(enumerate(operation.signature), 2):
        if first.kind is not Kind.CURVATURE is not second.kind:
            words = f"it takes {first.name} and {second.name} in the other order; swap them in the adapter"
            yield Convention("order", words, order=(i, j))
    if operation.result in (Kind.SCALAR, *TANGENT_KINDS):
        for name, factor in FACTORS.items():
            words = f"it returns {name} our value, so its metric has another scale; multiply by {1 / factor:g}"
            yield Convention("scale", words, read=_times(1 / factor))
    elif kinds & set(TANGENT_KINDS):
        for name, factor in FACTORS.items():
            words = f"it moves by {name} our tangent, so its metric has another scale; pass {1 / factor:g} v"
            yield Convention("scale", words, _giving(TANGENT_KINDS, _times(1 / factor)))
    if operation.is_distance:
        yield Convention("power", "it returns the squared distance; take the root in the adapter", read=np.sqrt)
    if (kinds | {operation.result}) & set(HYPERBOLOID_KINDS):
        words = "it puts the time coordinate last; roll the last axis in the adapter"
        layout = Convention("layout", words, _giving(HYPERBOLOID_KINDS, lambda array: np.roll(array, -1)))
        yield (
            replace(layout, read=lambda result: np.roll(result, 1)) if operation.result in HYPERBOLOID_KINDS else layout
        )
    if any(argument.kind is Kind.MATRIX and not argument.batched for argument in operation.signature):
        words = "it takes its weights as (in, out); transpose them in the adapter"
        yield Convention("layout", words, _giving([Kind.MATRIX], np.transpose))


def _distance(got: Array, right: Array) -> float:
    return norm(got - right) / norm(right) if got.shape == right.shape and norm(got) < math.inf else math.inf


def _call(judge: Judge, sample: Sample, conventions: Sequence[Convention]) -> Call:
    arrays = sample.arguments
    for convention in conventions:
        arrays = tuple(map(convention.give, judge.operation.signature, arrays))
    arguments = judge.stacked([Sample(tuple(map(judge.dtype.round, arrays)))])
    for i, j in (convention.order for convention in conventions):
        arguments[i], arguments[j] = arguments[j], arguments[i]
    return {"arguments": arguments}


def find_convention(judge: Judge, easy: Sequence[Trial]) -> str | None:
    """In words, the convention under which the easy inputs come out right, if plainly they do not."""
    # A small fault besides, such as 1e-5 added to a divisor, must not hide a convention. It shows once that is mended.
    tolerance = min(max(1e3 * judge.dtype.eps, 2e-4), 4 * judge.dtype.eps + 1e-2)
    off = [trial for trial in easy if trial.error > max(4 * tolerance, 1e-3)]
    if not off:
        return None
    singles = list(_conventions(judge.operation))
    pairs = [pair for pair in combinations(singles, 2) if pair[0].topic != pair[1].topic]
    candidates: list[Sequence[Convention]] = [*([single] for single in singles), *pairs]
    for trial in (off[0], *(trial for trial in easy if trial is not off[0])):
        replies = judge.ask([_call(judge, trial.sample, candidate) for candidate in candidates])
        survivors = []
        for candidate, reply in zip(candidates, replies, strict=True):
            got = np.array(reply.get("value", []))
            for convention in reversed(candidate):
                got = convention.read(got)
            if _distance(got, trial.worst.right) < tolerance:
                survivors.append(candidate)
        candidates = survivors
    if candidates:
        return ", and ".join(convention.words for convention in candidates[0])
    return IGNORED_CURVATURE if _ignores_curvature(judge, easy, off) else None


def _ignores_curvature(judge: Judge, easy: Sequence[Trial], off: Sequence[Trial]) -> bool:
    """Right at c = 1, and with the same answer for another c."""
    if judge.operation.signature[-1].kind is not Kind.CURVATURE or any(t.sample.arguments[-1] == 1 for t in off):
        return False
    at_one = [trial for trial in easy if trial.sample.arguments[-1] == 1]
    replies = judge.ask([judge.call([Sample((*trial.sample.arguments[:-1], np.array(0.5)))]) for trial in at_one])
    return bool(at_one) and all(r.get("value") == t.reply["value"] for t, r in zip(at_one, replies, strict=True))
