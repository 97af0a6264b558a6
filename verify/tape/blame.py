"""The line at fault in a wrong call, established by intervention.

If the exact replay is right, rounding is the cause. The operator to blame is then one that magnifies the relative
error, whose loss alone spoils the result, and whose line, made exact, mends it. The first test clears an arm that is
not taken, and the second a compensated algorithm. If the exact replay is wrong too, guards are taken out until it is
right.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from verify.oracle import OutsideDomain
from verify.tape.balls import Array, Imprecise, balls, floats, precision
from verify.tape.data import CUSTOM_RULE, DETACH, MOVES, Frame, Node, Tape, Value, place
from verify.tape.formats import FORMATS, Floats
from verify.tape.guards import Guard, guards, without
from verify.tape.replay import Changes, Replay, Unjudged, joined, nudged, recorded_inputs, slopes
from verify.tape.steps import Compute, Slots, Step, rounded

# An operator that multiplies the relative error by less is no suspect.
MAGNIFYING = 8
MAX_SUSPECTS = 8
MAX_GUARDS = 40
# A point where the code is undefined is left by this many bits, and then differences under NOISE mean nothing.
NUDGE_BITS = 200
NOISE = 2.0**-190
KINKED = ("sign", "sgn", "lt", "le", "gt", "ge", "eq", "ne", "threshold_backward", "select_n", "where")
FAILURES = (Imprecise, Unjudged, OutsideDomain)


@dataclass(frozen=True)
class Fault:
    """A recorded call whose `targets`, the outputs or the gradients, are wrong.

    `error` measures the targets' joined entries. Up to `tolerable` it counts as mended, and up to `negligible` it is
    only rounding. For a gradient, `slope_error` measures its components along the `directions`, each of which has an
    array or None for each input. `inputs` stand for the recorded ones if given.
    """

    tape: Tape
    targets: Sequence[Value]
    error: Callable[[Floats], float]
    tolerable: float
    negligible: float
    directions: Sequence[Sequence[Array | None]] = ()
    slope_error: Callable[[Floats], float] | None = None
    inputs: Sequence[Array] | None = None


@dataclass(frozen=True)
class Blame:
    """`mechanism` is rounding, overflow, clamp, branch, backward or primitive. `origin` made what `node` magnifies."""

    node: Node
    mechanism: str
    why: str
    origin: Node | None = None


class Suspect(NamedTuple):
    """`lost` marks, for each output, the entries whose relative error the operator multiplies."""

    factor: float
    node: Node
    lost: dict[Value, Array]


def short_name(node: Node) -> str:
    return node.functional.partition("::")[2].strip("_").removeprefix("linalg_").removesuffix("_ex")


def _relative_errors(real: Floats, exact: Floats, noise: float) -> Floats:
    """At most 1. An entry without an exact value has none."""
    gap = np.abs(real - exact)
    errors = np.where(np.isfinite(real), np.minimum(gap / np.abs(exact), 1.0), 1.0)
    return np.where(np.isnan(exact) | (real == exact) | (gap < noise), 0.0, np.nan_to_num(errors, nan=1.0))


def _normwise_error(real: Floats, exact: Floats, noise: float) -> float:
    sizes = np.nan_to_num(np.abs(exact))
    return float((_relative_errors(real, exact, noise) * (sizes / sizes.max() if sizes.any() else 1)).max(initial=0))


def _within_float64(array: Array) -> Floats:
    """A number that float64 cannot hold becomes its least or its greatest, and stays apart from 0 and infinity."""
    found = floats(array)
    if array.dtype == object:
        for index in np.flatnonzero((found == 0) | np.isinf(found)):
            ball = array.flat[index]
            if ball.is_finite() and not ball.contains(0):
                found.flat[index] = np.clip(abs(float(ball)), 5e-324, sys.float_info.max) * (1 if ball > 0 else -1)
    return found


def _line(node: Node) -> tuple[Frame | None, bool]:
    return place(node.frames), bool(node.backward)


def _pinned(step: Step, slots_given: Slots) -> Compute:
    return lambda slots: [value and slots_given.get(value) for value in step.outputs]


def held_still(replay: Replay, inputs: Sequence[Array], steps: Sequence[Step]) -> Changes:
    """The changes with which these steps keep the values that they have at these inputs, as a cut gradient has it."""
    with precision(1536):
        start = replay.slots(inputs, check=False) if steps else {}
    return {step: _pinned(step, start) for step in steps}


@dataclass
class Rounding:
    """Two runs of one tape: the `exact` one at `inputs`, and a `real` one that has lost digits."""

    fault: Fault
    replay: Replay
    inputs: Sequence[Array]
    exact: Slots
    real: Slots
    noise: float
    steps: dict[Node, list[Step]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for step in self.replay.steps:
            self.steps.setdefault(step.owner, []).append(step)
        self.right = {value: _within_float64(array) for value, array in self.exact.items()}
        self.got = {value: _within_float64(self.real[value]) for value in self.exact}
        dtypes = [value.dtype for value in self.replay.tape.inputs if value.dtype in FORMATS]
        self.eps = min((FORMATS[dtype].eps for dtype in dtypes), default=2.0**-52)

    def outputs(self, node: Node) -> list[Value]:
        return [value for value in node.outputs if value and value in self.exact]

    def operands(self, node: Node) -> list[Value]:
        return [value for value in node.inputs if value in self.exact and value.array.size]

    def suspect(self, node: Node) -> Suspect:
        factor, lost = 0.0, {}
        for value in self.outputs(node):
            before = np.full(value.shape, self.eps)
            for operand in self.operands(node):
                pair = self.got[operand], self.right[operand], self.noise
                is_entrywise = operand.shape == value.shape and short_name(node) not in ("mm", "bmm", "dot_general")
                before = np.maximum(before, _relative_errors(*pair) if is_entrywise else _normwise_error(*pair))
            factors = _relative_errors(self.got[value], self.right[value], self.noise) / before
            lost[value], factor = factors >= MAGNIFYING, max(factor, float(factors.max(initial=0)))
        return Suspect(factor, node, lost)

    def error(self, changes: Changes) -> float:
        try:
            error = self.fault.error(floats(joined(self.replay.run(self.inputs, changes))))
        except FAILURES:
            return math.inf
        return math.inf if math.isnan(error) else error

    def alone_spoils(self, suspect: Suspect) -> bool:
        """With every other operator exact."""
        mixed = {x: np.where(lost, balls(self.real[x]), balls(self.exact[x])) for x, lost in suspect.lost.items()}
        changes = {step: _pinned(step, mixed) for step in self.steps[suspect.node] if step.is_outermost}
        return self.error(changes) > self.fault.tolerable

    def error_left(self, suspect: Suspect) -> float:
        """With that line exact, what came before as it was, and what follows correctly rounded."""
        changes: dict[Step, Compute] = {}
        changed: set[Value] = set()
        for node, steps in self.steps.items():
            is_exact, follows = _line(node) == _line(suspect.node), not changed.isdisjoint(node.inputs)
            changed.update(self.outputs(node) if is_exact or follows else ())
            for step in (step for step in steps if step.is_outermost):
                pinned = _pinned(step, self.exact if is_exact else self.real)
                changes[step] = self.correctly_rounded(step) if follows and not is_exact else pinned
        return self.error(changes)

    def correctly_rounded(self, step: Step) -> Compute:
        def compute(slots: Slots) -> list[Array | None]:
            found = {value: rounded(array, value) for value, array in self.replay.perform(step, slots).items()}
            return [found.get(value) if value else None for value in step.outputs]

        return compute

    def blame(self) -> Blame | None:
        """The first line that mends the result. A later one would mend it too, by putting the exact values back."""
        suspects = [self.suspect(node) for node in self.steps if node.operator not in MOVES]
        ranked = sorted((each for each in suspects if each.factor >= MAGNIFYING), key=lambda each: -each.factor)
        worst_of_line: dict[object, Suspect] = {}
        for suspect in ranked[: 4 * MAX_SUSPECTS]:
            is_new = _line(suspect.node) not in worst_of_line and len(worst_of_line) < MAX_SUSPECTS
            if is_new and self.alone_spoils(suspect):
                worst_of_line[_line(suspect.node)] = suspect
        guilty = sorted(worst_of_line.values(), key=lambda each: list(self.steps).index(each.node))
        if len(guilty) < 2:
            return self.explained(guilty[0]) if guilty else None
        left = [self.error_left(suspect) for suspect in guilty]
        for limit in (self.fault.negligible, self.fault.tolerable):
            if mending := [suspect for suspect, error in zip(guilty, left, strict=True) if error <= limit]:
                return self.explained(mending[0])
        # Several lines each spoil the result, so that no single one mends it.
        return self.explained(max(guilty, key=lambda each: each.factor))

    def locally(self, node: Node, change: float = 0.0) -> dict[Value, Floats]:
        """The operator's exact result on the operands that it really got, each entry moved by so many eps."""
        slots, random = dict(self.exact), np.random.default_rng(int(change))
        for value in self.operands(node):
            noise = balls(random.uniform(-change, change, value.shape) * self.eps)
            slots[value] = np.asarray(balls(self.real[value]) * (1 + noise)) if value.is_float else self.real[value]
        with precision(1536):
            for step in self.steps[node]:
                slots.update(self.replay.perform(step, slots))
        return {value: floats(slots[value]) for value in self.outputs(node)}

    def is_operators_own(self, node: Node, value: Value, lost: Array) -> bool:
        """Whether its result is off by far more than an ulp of its operands explains."""
        with suppress(*FAILURES):
            right, *moved = (self.locally(node, change)[value] for change in (0, 1, 2, 3))
            form = FORMATS.get(value.dtype, FORMATS["float64"])
            allowance = form.eps * np.abs(right) + form.tiny + sum(np.abs(each - right) for each in moved)
            is_off = ~(np.abs(self.got[value] - right) <= 30 * allowance)
            return bool((lost & is_off & (np.abs(right) < form.largest) & np.isfinite(allowance)).any())
        return False

    def origin(self, node: Node, line: object) -> Node | None:
        """The operator that made most of the error in the worst operand, if it is on another line."""
        operands = [value for value in self.operands(node) if (self.got[value] != self.right[value]).any()]
        worst = max(operands, key=lambda value: _normwise_error(self.got[value], self.right[value], 0), default=None)
        maker = next((other for other in self.steps if worst and worst in other.outputs), None)
        if maker is None or worst is None:
            return None
        with suppress(*FAILURES):
            own, whole = (
                np.abs(self.got[worst] - right).max() for right in (self.locally(maker)[worst], self.right[worst])
            )
            if not own > whole / 2:
                return self.origin(maker, line)
        return maker if _line(maker) != line else None

    def explained(self, suspect: Suspect) -> Blame:
        node, name = suspect.node, f"`{short_name(suspect.node)}`"
        value, lost = max(suspect.lost.items(), key=lambda pair: pair[1].any())
        got, sizes, form = self.got[value][lost], np.abs(self.right[value][lost]), FORMATS.get(value.dtype)
        origin = None
        if self.noise and np.isfinite(got).all() and short_name(node) in KINKED:
            mechanism, why = (
                "branch",
                f"{name} sits exactly on a kink, and the side that it takes does not fit the rest",
            )
        elif form and form.eps > self.eps:
            mechanism, why = "rounding", f"{name} works in {value.dtype}, which has fewer digits than the arguments"
        elif form is None:
            mechanism, why = "branch", f"Rounding makes {name} decide the other way"
        elif self.real[value] is value.array and self.is_operators_own(node, value, lost):
            mechanism, why = "primitive", f"The framework's own {name} is wrong on the operands that it gets"
        elif np.isinf(got).any() and sizes.max() >= form.largest:
            mechanism, why = "overflow", f"The result of {name} is too large for {value.dtype}"
        elif (sizes < form.tiny).all() and sizes.any() and np.isfinite(got).all():
            mechanism, why = "overflow", f"The result of {name} underflows in {value.dtype}"
        elif not np.isfinite(got).all():
            what = "NaN" if np.isnan(got).any() else "infinite"
            mechanism, why = "rounding", f"{name} meets its singular point, and its result is {what}"
            origin = self.origin(node, _line(node))
        else:
            digits = max(1, round(math.log10(suspect.factor)))
            mechanism, why = (
                "rounding",
                f"{name} magnifies rounding errors, and loses {digits} digit{'s' * (digits > 1)}",
            )
            origin = self.origin(node, _line(node))
        if node.backward:
            return Blame(node, "backward", f"In the backward pass, {why[0].lower()}{why[1:]}.", origin)
        return Blame(node, mechanism, f"{why}.", origin)


class Inquiry:
    def __init__(self, fault: Fault) -> None:
        self.fault, self.tape = fault, fault.tape
        self.replay = Replay(fault.tape, fault.targets)
        self.inputs = list(fault.inputs or recorded_inputs(fault.tape))
        self.real: Slots = {value: value.array for value in fault.tape.values}
        self.bits = 256

    def targets(self, slots: Slots) -> Floats:
        return np.concatenate([np.empty(0), *(floats(slots[value]).ravel() for value in self.fault.targets)])

    def is_wrong(self, entries: Floats) -> bool:
        return not self.fault.error(entries) <= self.fault.tolerable

    def exact(self, inputs: Sequence[Array]) -> Slots | None:
        """At a precision at which the targets are sharp. Later interventions use that too."""
        for bits in (256, 1536):
            with suppress(*FAILURES), precision(max(bits, self.bits)):
                slots = self.replay.slots(inputs, check=False)
                entries = joined([slots[value] for value in self.fault.targets])
                if bits > 256 or all(float(x.rad()) < self.fault.tolerable * 1e-20 for x in entries if x.is_finite()):
                    self.bits = max(bits, self.bits)
                    return slots
        return None

    def rounding(self, fault: Fault, inputs: Sequence[Array], exact: Slots, real: Slots) -> Blame | None:
        with precision(self.bits):
            return Rounding(fault, self.replay, inputs, exact, real, 0 if inputs is self.inputs else NOISE).blame()

    def is_special(self) -> bool:
        """Whether some value is exactly 0, so that a guard may be all that keeps the code defined here."""
        return any(value.is_float and value.depends and not value.array.any() for value in self.tape.values)

    def run(self) -> Blame | None:
        if not self.is_wrong(self.targets(self.real)):
            return None
        defined = []
        for number in (None, 2, 0):
            with precision(1536):
                inputs = self.inputs if number is None else nudged(self.tape, self.inputs, NUDGE_BITS, number)
            if (exact := self.exact(inputs)) and np.isfinite(self.targets(exact)).all():
                if not self.is_wrong(self.targets(exact)):
                    return self.rounding(self.fault, inputs, exact, self.real)
                defined.append((inputs, exact))
                if number is not None or not (self.fault.directions or self.is_special()):
                    break
        if not defined:
            return undefined(self.tape, self.fault.targets)
        inputs, exact = defined[0]
        guarding = next(filter(None, (self.guard(*each) for each in defined)), None)
        return guarding or self.instability(inputs, exact) or self.backward(inputs)

    def instability(self, inputs: Sequence[Array], exact: Slots) -> Blame | None:
        """Where the code's exact value is wrong too, as on a point that rounding has put off its manifold."""
        start = self.targets(exact)
        fault = replace(self.fault, error=lambda entries: float(np.abs(entries - start).max(initial=0)))

        def differs(slots: Slots) -> bool:
            return not fault.error(self.targets(slots)) <= fault.tolerable

        if differs(self.real) and (found := self.rounding(fault, inputs, exact, self.real)):
            return found
        random = np.random.default_rng(0)
        for _ in range(3):
            moved = [
                x * balls(1 + FORMATS[value.dtype].eps * random.integers(-2, 3, value.shape)) if value.is_float else x
                for value, x in zip(self.tape.inputs, inputs, strict=True)
            ]
            if (other := self.exact(moved)) and differs(other):
                return self.rounding(fault, inputs, exact, other)
        return None

    def true_slopes(self, inputs: Sequence[Array], forward: Replay, changes: Changes) -> Floats:
        """Of Σ cotangent·output, by differences of the forward pass."""
        pairs = zip(self.tape.outputs, self.tape.cotangents, strict=True)
        weights = joined([np.zeros(output.shape) if given is None else given.array for output, given in pairs])
        function = partial(forward.run, changes=changes)
        return floats(np.array([(each * weights).sum() for each in slopes(function, inputs, self.fault.directions)]))

    def error_without(self, inputs: Sequence[Array], replay: Replay, taken: Sequence[Guard]) -> float:
        try:
            with precision(self.bits):
                if replay is self.replay:
                    error = self.fault.error(floats(joined(replay.run(inputs, without(taken)))))
                else:
                    assert self.fault.slope_error is not None
                    error = self.fault.slope_error(self.true_slopes(inputs, replay, without(taken)))
        except FAILURES:
            return math.inf
        return math.inf if math.isnan(error) else error

    def culprits(self, inputs: Sequence[Array], replay: Replay, found: list[Guard], slots: Slots) -> Iterator[Guard]:
        """One guard whose removal mends the result. Failing that, of a set that does, the one that does most harm."""
        error, tolerable = partial(self.error_without, inputs, replay), self.fault.tolerable
        clamps = [guard for guard in found if guard.kind != "branch"]
        branches = [guard for guard in found if guard.kind == "branch"][:MAX_GUARDS]
        yield from (guard for guard in clamps + branches if guard.bites(slots) and error([guard]) <= tolerable)
        for taken in ([*clamps, *extra] for extra in [(), *zip(branches, strict=True)]):
            if len(taken) > 1 and error(taken) <= tolerable:
                biting = [guard for guard in taken if guard.bites(slots)] or taken
                yield max(biting, key=lambda kept: error([guard for guard in taken if guard is not kept]))

    def guard(self, inputs: Sequence[Array], exact: Slots) -> Blame | None:
        searches = [(self.replay, guards(self.replay))]
        if self.fault.directions:
            forward = Replay(self.tape)
            # If the forward pass has the right derivative, its guards are harmless.
            is_right = self.error_without(inputs, forward, []) <= self.fault.tolerable
            in_backward = [guard for guard in searches[0][1] if guard.step.owner.backward]
            searches = [(self.replay, in_backward)] if is_right else [(forward, guards(forward))]
        for replay, found in searches:
            with suppress(*FAILURES), precision(self.bits):
                slots = exact if replay is self.replay else replay.slots(inputs, check=False)
                if culprit := next(self.culprits(inputs, replay, found, slots), None):
                    return _guard_blame(culprit)
        return None

    def backward(self, inputs: Sequence[Array]) -> Blame | None:
        """A gradient that is cut, or a backward pass written by hand, where the forward pass has the right one."""
        if not self.fault.directions:
            return None
        forward = Replay(self.tape)
        if self.error_without(inputs, forward, []) > self.fault.tolerable:
            return None
        gradients = [value and value.array for value in self.tape.gradients]
        got = [
            sum(
                float((g * e).sum())
                for g, e in zip(gradients, direction, strict=True)
                if g is not None and e is not None
            )
            for direction in self.fault.directions
        ]
        cuts = [step for step in forward.steps if step.node.operator == DETACH]
        for frozen in [*zip(cuts[:MAX_GUARDS], strict=True), cuts] if cuts else []:
            with suppress(*FAILURES), precision(self.bits):
                found = self.true_slopes(inputs, forward, held_still(forward, inputs, frozen))
                if np.abs(found - got).max() <= self.fault.tolerable:
                    step = frozen[-1]
                    maker = next((node for node in self.tape.nodes if step.inputs[0] in node.outputs), step.node)
                    node = step.node if step.node.frames else maker
                    return Blame(node, "backward", "A value here is cut off from the gradient, which it should carry.")
        ran_forward = {frame for node in self.tape.nodes if not node.backward for frame in node.frames}
        by_hand = [step.owner for step in self.replay.steps if {place(step.owner.frames)} - ran_forward - {None}]
        if not by_hand and len(rules := [node for node in self.tape.nodes if node.operator == CUSTOM_RULE]) == 1:
            return Blame(rules[0], "backward", "The derivative that is declared for this function is not its own.")
        entries = {next(frame for frame in node.frames if frame not in ran_forward) for node in by_hand}
        if len({(frame.file, frame.function) for frame in entries}) == 1:
            return Blame(by_hand[-1], "backward", "This backward pass is not the derivative of the forward one.")
        return None


def _guard_blame(guard: Guard) -> Blame:
    node = guard.step.owner
    what = {"clamp": "clamp", "epsilon": "small constant", "branch": "choice", "threshold": "threshold"}[guard.kind]
    if guard.step.node is not node or guard.kind == "threshold":
        why = f"The framework's own `{short_name(node)}` holds a {what} that changes the result."
        return Blame(node, "backward" if node.backward else "primitive", why)
    if guard.kind == "branch":
        found = Blame(node, "branch", "The arm that is taken here is wrong for this input, and the other one is right.")
    else:
        found = Blame(node, "clamp", f"This {what} changes the result. Without it, the exact result is right.")
    return replace(found, mechanism="backward") if node.backward else found


def undefined(tape: Tape, targets: Sequence[Value]) -> Blame | None:
    """Where a NaN or an infinity that reaches the targets was made, from finite operands."""
    makers = {value: node for node in tape.nodes for value in node.outputs if value}

    def is_spoilt(value: Value) -> bool:
        return value.is_float and not np.isfinite(value.array).all()

    def gives_nan(node: Node) -> bool:
        return any(value and value.is_float and np.isnan(value.array).any() for value in node.outputs)

    def reaching(node: Node) -> list[Value]:
        """A choice passes on the arm that it takes alone."""
        operands = node.inputs
        if node.functional in ("aten::where", "jax::select_n") and len(operands) == 3:
            mask = operands[0].array.astype(bool) == (node.functional == "aten::where")
            taken = zip(operands[1:], (mask, ~mask), strict=True)
            return [arm for arm, where in taken if not np.isfinite(np.where(where, arm.array, 0)).all()]
        # An infinity may be meant, as in a mask, and a NaN never is.
        return sorted(filter(is_spoilt, operands), key=lambda value: not np.isnan(value.array).any())

    trail, spoilt = [], list(filter(is_spoilt, targets))
    while spoilt and spoilt[0] in makers:
        trail.append(makers[spoilt[0]])
        spoilt = reaching(trail[-1])
    if not trail or (spoilt and np.isnan(spoilt[0].array).any()):
        return None
    # An infinity that was written out, as a mask's is, is no fault. The operator that turns it into NaN is.
    is_written = bool(spoilt) or short_name(trail[-1]) in ("masked_fill", "where", "select_n", "full", "full_like")
    node = next((each for each in reversed(trail) if is_written and gives_nan(each)), trail[-1])
    why = f"`{short_name(node)}` makes the first NaN or infinity that reaches the result."
    return Blame(node, "backward" if node.backward else "rounding" if gives_nan(node) else "overflow", why)


def blame(fault: Fault) -> Blame | None:
    """None where no intervention singles out a place, as for a wrong formula."""
    try:
        with np.errstate(all="ignore"):
            return Inquiry(fault).run()
    except Unjudged:
        return None
