"""Where a function's right values come from: its tapes, a reference in mpmath, a formula, or its own answers.

Each gives, for a sample, a function of balls that holds at that sample and around it.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any, Protocol, TypeAlias

import numpy as np
from flint import arb, ctx

from verify.audit.caller import Caller
from verify.audit.dtypes import DTYPES
from verify.audit.kinds import Arguments
from verify.audit.messages import Call
from verify.audit.samples import Sample
from verify.audit.target import Lost
from verify.errors import InputError
from verify.kernel.expressions import Expression, bottom_up, is_variable, operator_of
from verify.kernel.numbers import rational
from verify.maps.formula import Formula
from verify.oracle import OutsideDomain
from verify.tape.balls import NAN, each, floats, is_finite, is_settled
from verify.tape.data import CONDITIONS, Tape
from verify.tape.formats import jiggled
from verify.tape.primitives import elementwise
from verify.tape.replay import Replay, Unjudged, joined

Oracle: TypeAlias = Callable[..., list[arb]]

# So many tapes are tried on a sample before it is recorded, and so many samples' own tapes are kept.
PATHS = 6
KEPT = 16
# A reference that gives 0 may have lost a term as small as float64 holds. One that accuses is tried at far more.
BITS_FOR_ZERO = 1400
BITS_TO_ACCUSE = 5000


class Exact(Protocol):
    def near(self, sample: Sample) -> Oracle: ...

    def afresh(self, sample: Sample) -> Oracle:
        """The same by a slower and surer way. Nothing is called wrong unless the two agree."""


def one_row(arguments: Arguments) -> Call:
    return {"arguments": [[array.tolist()] for array in arguments]}


@dataclass(eq=False)
class Path:
    """A tape's replays: the plain one, and those whose rounded constants are moved by an ulp in some pattern."""

    tape: Tape
    once_single: bool
    moved: dict[int, Replay] = field(default_factory=dict)

    @cached_property
    def plain(self) -> Replay:
        return Replay(self.tape)

    def replay(self, pattern: int | None) -> Replay:
        if pattern is not None and pattern not in self.moved:
            self.moved[pattern] = Replay(
                self.tape, adjust=partial(jiggled, pattern=pattern, once_single=self.once_single)
            )
        return self.plain if pattern is None else self.moved[pattern]


class Tapes:
    """One tape serves all inputs that take its branches, so a sample is recorded only when none fits.

    Against a law or a reference, weights that were made in float32 are only that good, which `once_single` allows for.
    """

    def __init__(self, caller: Caller, once_single: bool = False) -> None:
        self.caller, self.once_single = caller, once_single
        self.paths: list[Path] = []  # the one used last comes first
        self.own: dict[bytes, Path] = {}

    def at(self, sample: Sample) -> Path:
        if sample.key not in self.own:
            self.own = dict(list(self.own.items())[-KEPT:])
            self.own[sample.key] = Path(self.caller.tapes([one_row(sample.arguments)])[0], self.once_single)
        return self.own[sample.key]

    def near(self, sample: Sample, pattern: int | None = None) -> Oracle:
        def oracle(*arguments: object) -> list[arb]:
            for path in self.paths:
                try:
                    found = path.replay(pattern)(*arguments)
                except Unjudged as error:
                    if error.kind not in CONDITIONS:
                        raise
                else:
                    self.paths.insert(0, self.paths.pop(self.paths.index(path)))
                    return found
            path = self.at(sample)
            if path not in self.paths and path.plain.is_reusable:
                self.paths = [path, *self.paths[: PATHS - 1]]
            return path.replay(pattern)(*arguments)

        return oracle

    def afresh(self, sample: Sample) -> Oracle:
        return lambda *arguments: self.at(sample).plain(*arguments)


def _text(item: Any) -> Any:
    if isinstance(item, list):
        return list(map(_text, item))
    return "{:x} {:x}".format(*map(int, item.mid().man_exp()))


def _ball(text: str | None) -> arb:
    if text is None:
        return NAN
    mantissa, exponent = (int(word, 16) for word in text.split())
    return arb(mantissa) * arb(2) ** exponent


class Reference:
    """The user's function of mpmath numbers. Its values at two precisions make a ball."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller

    def value(self, least: int, *arguments: object) -> list[arb]:
        bits, texts = max(least, ctx.prec + 32), [_text(np.array(each, dtype=object).tolist()) for each in arguments]
        try:
            replies = self.caller.ask([{"arguments": texts, "bits": each} for each in (bits, 2 * bits)])
        except Lost as lost:
            raise Unjudged("reference", f"the reference was stopped, as {lost}") from None
        for reply in replies:
            if "exact" not in reply:
                raise Unjudged("reference", f"the reference {reply.get('failed') or reply['unsupported']}")
        coarse, fine = (list(map(_ball, reply["exact"])) for reply in replies)
        if bits < BITS_FOR_ZERO and not all(ball.is_finite() and not ball.is_zero() for ball in coarse):
            return self.value(BITS_FOR_ZERO, *arguments)
        if len(coarse) != len(fine) or not all(map(arb.is_finite, fine)):
            raise OutsideDomain("the reference has no real value here")
        found = [first.union(second) if first != second else first for first, second in zip(coarse, fine, strict=True)]
        size = max(map(arb.abs_upper, found), key=float, default=arb(0))
        if bits >= BITS_FOR_ZERO and any(not ball.rad() <= max(size * 1e-19, arb(2) ** -1200) for ball in found):
            raise Unjudged("unsteady", "the reference disagrees with itself at two precisions")
        return found

    def near(self, sample: Sample) -> Oracle:
        return partial(self.value, 0)

    def afresh(self, sample: Sample) -> Oracle:
        return partial(self.value, BITS_TO_ACCUSE)


FORMULA_PRIMITIVES: Mapping[str, Callable[..., arb]] = {
    **{name: getattr(arb, name) for name in ("exp", "log", "sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh")},
    **{name: getattr(arb, name) for name in ("erf", "sinc", "min", "max")},
    "+": lambda *terms: reduce(operator.add, terms),
    "*": lambda *factors: reduce(operator.mul, factors),
    "/": operator.truediv,
    "^": elementwise.power,
    "abs": abs,
    "sigmoid": elementwise.sigmoid,
    "softplus": elementwise.softplus,
}


class FormulaReference:
    """x1, x2, … are the entries of all arguments in order. For an elementwise function they are the arguments."""

    def __init__(self, formula: Formula, shapes: Sequence[tuple[int, ...]], size: int) -> None:
        self.outputs = formula.primitives()
        self.is_elementwise = len(self.outputs) != size
        entries = sum(map(math.prod, shapes))
        fits = formula.inputs <= entries
        if self.is_elementwise:
            sizes = set(map(math.prod, shapes[: formula.inputs]))
            fits = len(self.outputs) == 1 and formula.inputs <= len(shapes) and size in sizes and sizes <= {1, size}
        if not fits:
            raise InputError(
                f"the reference takes {formula.inputs} numbers and gives {len(self.outputs)}, "
                f"but the function takes {entries} and gives {size}"
            )
        self.count = formula.inputs

    @staticmethod
    def _at(expression: Expression, *point: arb) -> arb:
        def leaf(name: str) -> arb:
            return point[int(name[1:]) - 1] if is_variable(name) else arb.pi() if name == "pi" else arb(rational(name))

        return bottom_up(expression, leaf, lambda part, values: FORMULA_PRIMITIVES[operator_of(part)](*values))

    def value(self, *arguments: object) -> list[arb]:
        arrays = [np.array(argument, dtype=object).ravel() for argument in arguments]
        if self.is_elementwise:
            found = each(partial(self._at, self.outputs[0]), *arrays[: self.count])
        else:
            found = np.array([self._at(output, *joined(arrays)) for output in self.outputs], dtype=object)
        if is_settled() and not is_finite(found):
            raise OutsideDomain("the formula is undefined here")
        return list(found)

    def near(self, sample: Sample) -> Oracle:
        return self.value

    afresh = near


class OwnAnswers:
    """What the target itself returns, at the nearest input of its dtype. That serves to judge batches and laws."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller

    def value(self, *arguments: object) -> list[arb]:
        dtype = DTYPES[self.caller.template["dtype"]]
        (reply,) = self.caller.ask([one_row(tuple(dtype.round(floats(np.array(x, dtype=object))) for x in arguments))])
        if "failed" in reply:
            raise Unjudged("raised", f"the function {reply['failed']}")
        if not np.isfinite(reply.get("value", np.nan)).all():
            raise OutsideDomain("the function has no finite value here")
        return list(map(arb, reply["value"]))

    def near(self, sample: Sample) -> Oracle:
        return self.value

    afresh = near
