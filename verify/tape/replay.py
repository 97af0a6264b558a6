"""Running a tape again in balls: the exact value of the code that ran, at any input that takes the same path."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from flint import arb, ctx

from verify.oracle import OutsideDomain, Unresolved
from verify.oracle.arithmetic import ZERO, ZERO_BITS
from verify.tape.balls import (
    LARGE,
    NAN,
    Array,
    Imprecise,
    balls,
    each,
    filled,
    floats,
    is_finite,
    is_settled,
    precision,
)
from verify.tape.balls import snapped as snapped_ball
from verify.tape.data import CONDITIONS, Escape, Node, Tape, Value, where
from verify.tape.primitives.linear_algebra import GUIDED
from verify.tape.steps import Adjust, Compute, Slots, Step, in_dtype, steps_of

# Of the values that a replay computes. At about 100 bytes each, they fit in 4 GB even if all are kept.
MAX_BALLS = 2**24
SETTLED_BITS = ZERO_BITS + 128
LIMIT_BITS = 600

# Steps that compute something else than their operator.
Changes: TypeAlias = Mapping[Step, Compute]
Function: TypeAlias = Callable[[Sequence[Array]], list[Array]]


class Unjudged(Unresolved):
    """The tape does not tell the function's value here. The message is a clause that says why, with the line.

    `kind` is a key of `ESCAPES`, or "unknown" for an operator without an exact meaning.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def _unknown(node: Node) -> Unjudged:
    return Unjudged("unknown", f"no exact meaning is known for {node.operator}{where(node.frames)}")


class Replay:
    """Computes the `targets`, by default the tape's outputs. `adjust` changes the numbers that the code holds."""

    def __init__(self, tape: Tape, targets: Sequence[Value] | None = None, adjust: Adjust | None = None) -> None:
        self.tape = tape
        self.targets = list(tape.outputs if targets is None else targets)
        has_backward = not set(self.targets) <= set(tape.outputs)
        escapes = [escape for escape in tape.escapes if has_backward or not escape.backward]
        for escape in escapes:
            if escape.kind not in CONDITIONS:
                raise Unjudged(escape.kind, str(escape))
        self.conditions = {self._watched(escape): escape for escape in escapes}
        every_step = [step for node in tape.nodes for step in steps_of(node, node, adjust)]
        self.steps, sources = self._needed(every_step)
        self.size = sum(value.array.size for step in self.steps for _, value in step.wanted if value.depends)
        if self.size > MAX_BALLS:
            raise Unjudged("limit", f"the function is too large to replay (more than {MAX_BALLS:,} entries)")
        self.given: Slots = {value: self._constant(value, adjust) for value in sources if value not in tape.inputs}
        self.varying = [step for step in self.steps if any(value.depends for _, value in step.wanted)]
        self.last_readers = {value: step for step in self.varying for value in step.inputs}
        for value in self.targets:
            self.last_readers.pop(value, None)
        # The values that no input changes, and the precision at which they were computed.
        self.constants: tuple[int, Slots] = 0, {}

    def _watched(self, escape: Escape) -> Value:
        """The value that Python saw, or the one whose shape it saw."""
        value = escape.value or self.tape.nodes[escape.position - 1].outputs[0]
        assert value is not None
        return value

    def _needed(self, steps: list[Step]) -> tuple[list[Step], set[Value]]:
        """The steps on which the targets and conditions depend, and the values that no step makes."""
        needed, kept = {*self.targets, *self.conditions}, []
        for step in reversed(steps):
            step.wanted = [(place, value) for place, value in enumerate(step.outputs) if value and value in needed]
            if step.wanted:
                kept.append(step)
                needed.difference_update(step.outputs)
                needed.update(step.inputs)
        for step in reversed(kept):
            if step.compute is None:
                raise _unknown(step.owner)
            if any(value.array.dtype.kind not in "biuf" for _, value in step.wanted):
                raise Unjudged("unknown", f"{step.owner.operator} gives complex numbers{where(step.owner.frames)}")
        return kept[::-1], needed

    @staticmethod
    def _constant(value: Value, adjust: Adjust | None) -> Array:
        if value.depends or value.array.dtype.kind not in "biuf":
            raise Unjudged("unreadable", "the function uses a value that its tape does not account for")
        if not value.is_float:
            return value.array
        array = adjust(value.array, value.dtype) if adjust else value.array
        return balls(array) if array.size < LARGE else array

    def perform(self, step: Step, slots: Slots, compute: Compute | None = None) -> Slots:
        """The wanted outputs of one step."""
        compute, results = compute or step.compute, {}
        assert compute is not None
        try:
            found = compute(slots)
            for place, value in step.wanted:
                result = found[place] if place < len(found) else None
                if result is None:
                    raise NotImplementedError
                array = in_dtype(result() if callable(result) else result, value)
                results[value] = array if array.shape == value.shape else self._reshaped(array, value, step)
        except NotImplementedError:
            raise _unknown(step.owner) from None
        except OutsideDomain:
            raise
        except (IndexError, ValueError, OverflowError):
            raise OutsideDomain(f"{step.owner.operator} does not take these arguments") from None
        return results

    def _reshaped(self, array: Array, value: Value, step: Step) -> Array:
        if array.size == value.array.size:
            return array.reshape(value.shape)
        if value in self.conditions:
            raise Unjudged("shape", str(self.conditions[value]))
        raise _unknown(step.owner)

    def _advance(self, steps: Sequence[Step], slots: Slots, changes: Changes, forget: bool, check: bool) -> None:
        settled = is_settled()
        for step in steps:
            results = self.perform(step, slots, changes.get(step))
            if settled and step not in changes and not all(map(is_finite, results.values())):
                # A ball that is in truth on the edge of the operator's domain reaches over it.
                snapped = {x: each(snapped_ball, slots[x]) if x.is_float else slots[x] for x in step.inputs}
                results = self.perform(step, snapped)
            slots.update(results)
            for value in results if check and self.conditions else ():
                self._check(value, slots)
            for value in step.inputs if forget else ():
                if self.last_readers.get(value) is step:
                    slots.pop(value, None)

    def _check(self, value: Value, slots: Slots) -> None:
        escape = self.conditions.get(value)
        if escape and escape.value and not np.array_equal(slots[value], value.array):
            raise Unjudged("branch", f"{escape}, and exact arithmetic takes the other way")

    def _slots(self, inputs: Sequence[Array], changes: Changes, forget: bool, check: bool) -> Slots:
        if changes:
            slots = dict(self.given)
        else:
            if self.constants[0] < ctx.prec:
                constants, varying = dict(self.given), set(self.varying)
                self._advance([step for step in self.steps if step not in varying], constants, {}, False, False)
                self.constants = ctx.prec, constants
            slots = dict(self.constants[1])
        for value, array in zip(self.tape.inputs, inputs, strict=True):
            slots[value] = (balls(array) if value.is_float else np.asarray(array)).reshape(value.shape)
            if check:
                self._check(value, slots)
        self._advance(self.steps if changes else self.varying, slots, changes, forget, check)
        return slots

    def slots(
        self, inputs: Sequence[Array], changes: Changes | None = None, forget: bool = False, check: bool = True
    ) -> Slots:
        """Every value, or with `forget` the targets at least. Without `check`, branches go as they were recorded.

        If a target is not finite or a decision fails, it runs again at a precision at which ties are taken as such.
        """
        for bits in [ctx.prec] if is_settled() else [ctx.prec, ctx.prec + SETTLED_BITS]:
            try:
                with precision(bits):
                    slots = self._slots(inputs, changes or {}, forget, check)
            except Imprecise:
                continue
            if bits > ZERO_BITS or all(is_finite(slots[value]) for value in self.targets):
                return slots
        raise Imprecise

    def run(self, inputs: Sequence[Array], changes: Changes | None = None) -> list[Array]:
        """The targets at the current precision. They are not finite where the code is undefined."""
        slots = self.slots(inputs, changes, forget=not changes, check=not changes)
        return [balls(slots[value]) for value in self.targets]

    def __call__(self, *arguments: object) -> list[arb]:
        """The targets' entries, joined, as an operation of the oracle. A removable singularity is removed."""
        inputs = [np.array(argument, dtype=object) for argument in arguments]
        try:
            entries = joined(self.run(inputs))
            return list(entries if is_finite(entries) else self._limit(inputs))
        except Imprecise:
            return [NAN]

    def _limit(self, inputs: Sequence[Array]) -> Array:
        """The value that the targets approach from several sides, as sin(x)/x does at 0."""
        sides: list[Array] = []
        with precision(4 * LIMIT_BITS + 256):
            for number in range(4):
                if number == 3 and len(sides) != 1:
                    break
                entries = joined(self.run(nudged(self.tape, inputs, LIMIT_BITS, number)))
                sides += [entries] if is_finite(entries) else []
            if len(sides) < 2:
                raise OutsideDomain("the code is undefined here")
            return each(_common, *sides)

    @cached_property
    def is_reusable(self) -> bool:
        """Whether the targets are the same whichever signs a decomposition gives its vectors.

        If not, the tape tells the function only near the recorded input.
        """
        guided = [step for step in self.steps if step.node.operator in GUIDED]
        if not guided:
            return True
        inputs, random = nudged(self.tape, recorded_inputs(self.tape), 30, 2), np.random.default_rng(0)
        try:
            with precision(192):
                first, *others = (
                    floats(joined(self.run(inputs, {step: _misguided(step, random) for step in guided})))
                    for _ in range(12)
                )
        except (Imprecise, Unjudged, OutsideDomain):
            return False
        return all(np.allclose(first, other, rtol=0, atol=1e-20 * np.abs(first).max()) for other in others)


def _misguided(step: Step, random: np.random.Generator) -> Compute:
    """The step, with random arrays for its recorded outputs."""
    outputs = [value and replace(value, array=random.standard_normal(value.shape)) for value in step.node.outputs]
    compute = next(steps_of(replace(step.node, outputs=outputs), step.owner, None)).compute
    assert compute is not None
    return compute


def _common(*sides: arb) -> arb:
    spread = max((abs(side - sides[0]).upper() for side in sides), key=float)
    tolerance = arb(2) ** (50 - LIMIT_BITS // 2)
    if spread <= tolerance * abs(sides[0]):
        return sides[0].mid()
    if spread <= tolerance and abs(sides[0]) <= 2**20 * spread:
        return ZERO
    raise OutsideDomain("the code is undefined here, and has no limit")


def joined(arrays: Sequence[Array]) -> Array:
    return np.concatenate([filled((0,)), *(balls(array).ravel() for array in arrays)])


def recorded_inputs(tape: Tape) -> list[Array]:
    return [balls(value.array) if value.is_float else value.array for value in tape.inputs]


def nudged(tape: Tape, inputs: Sequence[Array], bits: int, number: int) -> list[Array]:
    """Moved by about 2^−bits: upwards for an even number and downwards for an odd one, or from 2 on inwards."""
    random, result = np.random.default_rng(number), []
    for value, array in zip(tape.inputs, inputs, strict=True):
        if value.is_float:
            here = floats(balls(array))
            signs = np.where(here > 0, -1, 1) if number > 1 else (-1) ** number
            steps = signs * random.uniform(0.25, 1, here.shape) * (np.abs(here).max(initial=0) or 1.0)
            array = np.asarray(balls(array) + balls(steps) * arb(2) ** -bits)
        result.append(array)
    return result


def slopes(
    function: Function, inputs: Sequence[Array], directions: Sequence[Sequence[Array | None]], step: int = 200
) -> list[Array]:
    """The derivative of the joined results along each direction, as a difference over 2^−step of the smallest entry."""
    sizes = np.abs(np.concatenate([floats(np.asarray(array)).ravel() for array in inputs]))
    bits = step + max(0, -math.floor(math.log2(sizes[sizes > 0].min(initial=1.0)))) + (0 if sizes.all() else 140)
    with precision(ctx.prec + bits + 64):
        h, start, found = arb(2) ** -bits, joined(function(inputs)), []
        for direction in directions:
            pairs = zip(inputs, direction, strict=True)
            ahead = [x if e is None else np.asarray(balls(x) + balls(e) * h) for x, e in pairs]
            found.append((joined(function(ahead)) - start) / h)
        return found
