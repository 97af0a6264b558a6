"""Telling another convention from a fault, on easy inputs.

A convention is a way to call the target and to read its result. If one makes it agree with the oracle, the adapter
needs a one-line change, and there is nothing to report against the library.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from verify.audit.declaration import Convention
from verify.audit.dtypes import DTYPES, Array
from verify.audit.judge import Judge
from verify.audit.kinds import Argument, Arguments, Curvature, Kind, Layout, norm, pattern
from verify.audit.messages import Call, Reply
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
FACTORS = {
    "half": 0.5,
    "twice": 2.0,
    "a quarter of": 0.25,
    "four times": 4.0,
    "√2 times": 2**0.5,
    "1/√2 times": 0.5**0.5,
}
# Relative changes of a setting that float32 rounds away, and that it keeps.
BELOW_FLOAT32, WITHIN_FLOAT32 = 2.0**-27, 2.0**-18


def _giving(
    operation: Operation, applies: Callable[[Argument], bool], change: Callable[[Any], Any]
) -> Callable[[Arguments], Arguments]:
    return lambda arguments: tuple(
        np.asarray(change(array)) if applies(argument) else array
        for argument, array in zip(operation.signature, arguments, strict=True)
    )


def _times(factor: float) -> Callable[[Array], Array]:
    return lambda array: array * factor


def _stored_as(operation: Operation, layout: Layout) -> Convention:
    give = _giving(operation, lambda argument: layout in argument.kind.layouts, layout.give)
    convention = Convention(layout.topic, layout.words, give)
    return replace(convention, read=layout.read) if layout in operation.result.layouts else convention


def _scales(operation: Operation) -> Iterator[Convention]:
    """A factor in the metric scales numbers and tangents. It cancels where a tangent is made from another."""
    takes_tangent = any(argument.kind.tangent or argument.role == "ambient" for argument in operation.signature)
    for name, factor in FACTORS.items():
        if operation.result == Kind.SCALAR or (operation.result.tangent and not takes_tangent):
            words = f"it returns {name} our value, so its metric has another scale; multiply by {1 / factor:g}"
            yield Convention("scale", words, read=_times(1 / factor))
        elif takes_tangent and not operation.result.tangent:
            words = f"it moves by {name} our tangent, so its metric has another scale; pass {1 / factor:g} v"
            yield Convention("scale", words, _giving(operation, lambda each: each.kind.tangent, _times(1 / factor)))


def _conventions(operation: Operation) -> Iterator[Convention]:
    kinds = [argument.kind for argument in operation.signature]
    for meaning, remedy, inverse in CURVATURES if Kind.CURVATURE in kinds else ():
        words = f"it takes the curvature's magnitude to be {meaning}; pass {remedy} in the adapter"
        yield Convention("curvature", words, _giving(operation, lambda each: each.kind == Kind.CURVATURE, inverse))
    for layout in dict.fromkeys(layout for kind in (*kinds, operation.result) for layout in kind.layouts):
        yield _stored_as(operation, layout)
    for (i, first), (j, second) in combinations(enumerate(operation.signature), 2):
        if not isinstance(second.kind, Curvature):
            words = f"it takes {first.name} and {second.name} in the other order; swap them in the adapter"
            yield Convention("order", words, order=(i, j))
    yield from _scales(operation)
    if operation.is_distance:
        yield Convention("power", "it returns the squared distance; take the root in the adapter", read=np.sqrt)
    if any(argument.kind == Kind.MATRIX and not argument.batched for argument in operation.signature):
        words = "it takes its weights as (in, out); transpose them in the adapter"
        yield Convention("layout", words, _giving(operation, lambda each: each.kind == Kind.MATRIX, np.transpose))
    yield from operation.conventions


def _error(judge: Judge, trial: Trial, reply: Reply, conventions: Sequence[Convention]) -> float:
    """The relative error of the reply, read under these conventions."""
    got, right, arguments = np.array(reply.get("value", [])), trial.worst.right, trial.sample.arguments
    if got.shape != right.shape or not norm(got) < math.inf:
        return math.inf
    got = judge.operation.shaped(got, arguments)
    for convention in reversed(conventions):
        got = convention.read(got)
        right = right if convention.means is None else np.ravel(convention.means(*arguments))
    return judge.truth.distance(np.ravel(got), right, arguments) / (norm(right) or 1.0)


def _call(judge: Judge, sample: Sample, conventions: Sequence[Convention]) -> Call:
    arrays = sample.arguments
    for convention in conventions:
        arrays = convention.give(arrays)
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
        return _rounded_setting(judge, easy)
    singles = list(_conventions(judge.operation))
    pairs = [pair for pair in combinations(singles, 2) if pair[0].topic != pair[1].topic]
    candidates: list[Sequence[Convention]] = [*([single] for single in singles), *pairs]
    for trial in (off[0], *(trial for trial in easy if trial is not off[0])):
        replies = judge.ask([_call(judge, trial.sample, candidate) for candidate in candidates])
        answered = zip(candidates, replies, strict=True)
        candidates = [each for each, reply in answered if _error(judge, trial, reply, each) < tolerance]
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


def _rounded_setting(judge: Judge, easy: Sequence[Trial]) -> str | None:
    """A number such as c that is stored in float32 during a float64 run, while the points keep all their digits.

    The result then follows a change of that number only if float32 can hold the change.
    """
    operation = judge.operation
    settings = [index for index, each in enumerate(operation.signature) if not each.batched and not each.kind.axes]
    if judge.dtype.name != "float64" or not settings or not easy:
        return None
    single = DTYPES["float32"]
    start = [
        single.round(array) if index in settings else array for index, array in enumerate(easy[0].sample.arguments)
    ]

    def scaled(arrays: Sequence[Array], indices: Sequence[int], change: float) -> Sample:
        moved = list(arrays)
        for index in indices:
            moved[index] = moved[index] * (
                1 + change * pattern(moved[index].shape, operation.signature[index].kind.symmetric, 0)
            )
        return Sample(tuple(moved))

    def same(first: Sample, second: Sample) -> bool:
        replies = judge.ask([judge.call([first]), judge.call([second])])
        return "value" in replies[0] and replies[0]["value"] == replies[1].get("value")

    here, coarse = Sample(tuple(start)), [single.round(array) for array in start]
    for index in settings:
        if same(here, scaled(start, [index], BELOW_FLOAT32)) and not same(here, scaled(start, [index], WITHIN_FLOAT32)):
            if same(Sample(tuple(coarse)), scaled(coarse, operation.batched, BELOW_FLOAT32)):
                return None
            name = operation.signature[index].name
            return f"it rounds {name} to float32 inside a float64 run; have it stored as a float64 array in the adapter"
    return None
