"""How many digits of one call's result and gradient are right, and at which line the others were lost.

The call is taken as it ran: with its random numbers, its branches and whatever it handed to Python.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verify.audit import blaming, places, repairs
from verify.audit.dtypes import Array
from verify.audit.kinds import pattern
from verify.audit.trial import ACCURATE_RATIO, WRONG_RATIO
from verify.audit.worker.patching import patched
from verify.errors import InputError
from verify.tape import balls
from verify.tape.blame import FAILURES, Blame, Fault, blame, held_still, undefined
from verify.tape.data import DETACH, Tape, Value, place
from verify.tape.formats import FORMATS, jiggled
from verify.tape.primitives import KNOWN
from verify.tape.replay import Replay, Unjudged, joined, nudged, recorded_inputs, slopes

# A replay of more entries would take minutes.
MAX_ENTRIES = 2_000_000
PROBES = 4
FATAL = ("raised", "limit", "unreadable", "thread")
Account = dict[str, Any]


def _weights(output: Any) -> Array:
    """1 for a loss. For an array they are irregular, since the gradient of a plain sum is often 0."""
    shape = tuple(output.shape)
    return np.abs(pattern(shape, False, 0)) if math.prod(shape) > 1 else np.ones(shape)


def _record_torch(function: Callable[..., Any], arguments: Sequence[Any]) -> Tape:
    """On copies. The modules, their gradients and the random generators are left as they were."""
    import torch
    from torch.utils._pytree import tree_flatten, tree_unflatten

    from verify.maps.models.torch_state import State
    from verify.tape.recorders.torch_recorder import record

    def cotangents(outputs: list[Any]) -> list[Any]:
        return [torch.tensor(_weights(each)).to(each) if each.is_floating_point() else None for each in outputs]

    items, tree = tree_flatten(list(arguments))

    def on_copies(*tensors: Any) -> Any:
        given = iter(tensors)
        copies = [next(given).clone() if isinstance(each, torch.Tensor) else each for each in items]
        return function(*tree_unflatten(copies, tree))

    with ExitStack() as undo, torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([]):
        with torch.no_grad():
            State([function, list(arguments)], undo)
        tensors = [each.detach().clone() for each in items if isinstance(each, torch.Tensor)]
        leaves = [each.requires_grad_(each.is_floating_point()) for each in tensors]
        tape = record(on_copies, leaves, cotangents=cotangents, known=KNOWN, to_weights=True)
        for value in tape.values:  # a large weight shares its memory with the module, which is about to be restored
            value.array = value.array.copy() if value.origin != "computed" else value.array
        with torch.no_grad():
            undo.close()
    return tape


def _record_jax(function: Callable[..., Any], arguments: Sequence[Any]) -> Tape:
    import jax

    from verify.tape.recorders.jax_recorder import record

    leaves, tree = jax.tree_util.tree_flatten(list(arguments))
    chosen = [index for index, leaf in enumerate(leaves) if hasattr(leaf, "dtype") and "float" in str(leaf.dtype)]

    def of_floats(*arrays: Any) -> list[Any]:
        given = dict(zip(chosen, arrays, strict=True))
        result = function(*tree.unflatten([given.get(index, leaf) for index, leaf in enumerate(leaves)]))
        return [each for each in jax.tree_util.tree_leaves(result) if "float" in str(getattr(each, "dtype", ""))]

    def cotangents(outputs: list[Any]) -> list[Any]:
        return [_weights(each).astype(each.dtype) for each in outputs]

    arrays = [jax.numpy.asarray(leaves[index]) for index in chosen]
    return record(of_floats, arrays, wrt=range(len(chosen)), cotangents=cotangents)


def recorder(function: Callable[..., Any], arguments: Sequence[Any]) -> Callable[[], Tape]:
    if "jax" in sys.modules:
        leaves = sys.modules["jax"].tree_util.tree_leaves(list(arguments))
        if any(isinstance(leaf, sys.modules["jax"].Array) for leaf in leaves):
            return partial(_record_jax, function, arguments)
    if "torch" in sys.modules:
        leaves = sys.modules["torch"].utils._pytree.tree_leaves(list(arguments))
        if any(isinstance(leaf, sys.modules["torch"].Tensor) for leaf in leaves):
            return partial(_record_torch, function, arguments)
    raise InputError(
        "explain takes a function and its arguments, of which one at least is a torch tensor or a JAX array. "
        "A NumPy function cannot be recorded: audit it against a reference with run_audit"
    )


def _targets(tape: Tape, is_gradient: bool) -> list[Value]:
    found = [*tape.gradients, *tape.weight_gradients] if is_gradient else tape.outputs
    return [value for value in found if value and value.is_float and value.array.size]


def _entries(values: Sequence[Value]) -> Array:
    return np.concatenate([np.empty(0), *(value.array.astype(float).ravel() for value in values)])


def _digits(error: float, values: Sequence[Value]) -> float:
    most = min(FORMATS.get(value.dtype, FORMATS["float64"]).bits for value in values) * math.log10(2)
    return round(min(max(-math.log10(error), 0.0), most) if error else most, 1) + 0.0


class Comparison:
    """The result, or the gradient, beside its exact replay. Each entry has an allowance of its own."""

    def __init__(self, tape: Tape, is_gradient: bool) -> None:
        self.tape, self.is_gradient, self.values = tape, is_gradient, _targets(tape, is_gradient)
        self.replay, self.inputs = Replay(tape, self.values), recorded_inputs(tape)
        if self.replay.size > MAX_ENTRIES:
            raise Unjudged("limit", f"the call computes over {MAX_ENTRIES:,} entries: pass fewer rows for its digits")
        self.right = self.exact(self.replay, self.inputs)
        if not np.isfinite(self.right).all():
            self.right = self.limit()
        forms = [FORMATS.get(value.dtype, FORMATS["float64"]) for value in self.values]
        sizes = [value.array.size for value in self.values]
        eps, tiny = (np.repeat([getattr(form, name) for form in forms], sizes) for name in ("eps", "tiny"))
        self.is_held = np.abs(self.right) < np.repeat([form.largest for form in forms], sizes)
        magnitudes = np.where(self.is_held, np.abs(self.right), 0.0)
        if is_gradient:  # an optimiser feels each array's gradient as a whole
            magnitudes = np.repeat([part.max(initial=0) for part in np.split(magnitudes, np.cumsum(sizes)[:-1])], sizes)
        # An exact zero, as the gradient of a bias before a normalisation, has no digits of its own to lose.
        self.allowance = eps * np.where(magnitudes > 0, magnitudes, magnitudes.max() or 1.0) + tiny / eps
        if self.ratios(_entries(self.values)).max() > ACCURATE_RATIO:
            self.allowance += self.movement()

    def exact(self, replay: Replay, inputs: Sequence[balls.Array]) -> Array:
        for bits in (192, 1536):
            with suppress(*FAILURES), balls.precision(bits):
                slots = replay.slots(inputs, forget=True, check=False)
                found = joined([slots[value] for value in self.values])
                if bits > 192 or all(x.rel_accuracy_bits() > 60 or x.rad() < 1e-50 for x in found):
                    return balls.floats(found)
        return np.full(len(_entries(self.values)), math.nan)

    def limit(self) -> Array:
        """Where the code is undefined at these very inputs, the value that it approaches from two sides."""
        with balls.precision(1536):
            first, second = (self.exact(self.replay, nudged(self.tape, self.inputs, 300, n)) for n in (0, 3))
        agree = np.abs(first - second) <= 1e-20 * np.abs(first) + 1e-60
        return np.where(np.isfinite(self.right), self.right, np.where(agree, first * (np.abs(first) > 1e-60), math.nan))

    def movement(self) -> Array:
        """How far each entry moves when inputs and weights move by an ulp."""
        largest, random = np.zeros(len(self.right)), np.random.default_rng(0)
        for number in range(PROBES):
            inputs = [
                x * balls.balls(1 + FORMATS[value.dtype].eps * random.uniform(-1, 1, value.shape).round(1) * 2)
                if value.dtype in FORMATS
                else x
                for value, x in zip(self.tape.inputs, self.inputs, strict=True)
            ]
            moved = self.exact(Replay(self.tape, self.values, partial(jiggled, pattern=number)), inputs)
            largest = np.fmax(largest, np.abs(moved - self.right))
        # In a product of matrices every entry feels the rounding of the largest terms, however its own cancel.
        return np.asarray(largest + np.minimum(np.median(largest), 10 * largest))

    def ratios(self, got: Array) -> Array:
        if got.shape != self.right.shape:
            return np.full(1, math.inf)
        errors = np.nan_to_num(np.abs(got - self.right), nan=math.inf, posinf=math.inf)
        return np.where(self.is_held, errors / self.allowance, 0.0)

    def error(self, got: Array) -> float:
        """Relative: of the worst entry that is lost, or else of the whole."""
        errors, lost = np.abs(got - self.right), self.ratios(got) >= WRONG_RATIO
        if lost.any():
            return float(np.nan_to_num(errors / np.abs(self.right), nan=math.inf, posinf=math.inf)[lost].max())
        return float(errors[self.is_held].max(initial=0) / (np.abs(self.right[self.is_held]).max(initial=0) or 1))

    def fault(self) -> Fault | None:
        """With errors in the size of the worst entry's, so that a tenth of it is tolerable."""
        got = _entries(self.values)
        ratios = self.ratios(got)
        if ratios.max() < WRONG_RATIO:
            return None
        harms = np.where(np.isfinite(ratios), ratios, np.abs(self.right) / self.allowance)
        entry = int(np.lexsort([harms, ~np.isfinite(ratios)])[-1])
        negligible = float(self.allowance[entry]) * ACCURATE_RATIO
        tolerable = max(negligible, float(self.allowance[entry] * harms[entry]) / 10)
        return Fault(self.tape, self.values, lambda flat: abs(flat[entry] - self.right[entry]), tolerable, negligible)

    def wrong_backward(self) -> tuple[float, Fault] | None:
        """If the backward pass, run exactly, is not the derivative along one direction, where that has no kink.

        In a training step a gradient is cut on purpose, so what is cut is held still.
        """
        tape = self.tape
        # Uphill in every entry, so that the terms of the slope do not cancel.
        directions = [
            np.where(found.array < 0, -1, 1) * np.abs(pattern(found.shape, False, 1)) if found else None
            for found in tape.gradients
        ]
        pairs = zip(tape.gradients, directions, strict=True)
        along = np.concatenate([np.empty(0), *(e.ravel() for found, e in pairs if found and e is not None)])
        weights = joined(
            [each.array if each else np.zeros(y.shape) for y, each in zip(tape.outputs, tape.cotangents, strict=True)]
        )
        both = [directions, [e if e is None else -e for e in directions]]
        with suppress(*FAILURES), balls.precision(128):
            forward = Replay(tape)
            still = held_still(forward, self.inputs, [step for step in forward.steps if step.node.operator == DETACH])
            found_slopes = slopes(partial(forward.run, changes=still), self.inputs, both)
            ahead, behind = (float((each * weights).sum()) for each in found_slopes)
            terms = along * self.right[: len(along)]
            error, size = abs(terms.sum() - ahead), max(np.abs(terms).sum(), abs(ahead))
            noise = float(np.abs(along) @ self.allowance[: len(along)]) + 1e-12 * size
            if abs(ahead + behind) <= noise and error > WRONG_RATIO * noise:

                def off(slope: Array) -> float:
                    return float(np.abs(slope - ahead).max())

                return error / size, Fault(
                    tape,
                    self.values,
                    lambda flat: off(along @ flat[: len(along)]),
                    error / 10,
                    noise,
                    [directions],
                    off,
                )
        return None


def _repair(found: Blame, comparison: Comparison, record: Callable[[], Tape]) -> Account | None:
    before = comparison.error(_entries(comparison.values))
    for patch, data in repairs.proposals(found, comparison.tape.framework, widely=True):
        with suppress(NotImplementedError), patched(dict(patch), {}):
            got = _entries(_targets(record(), comparison.is_gradient))
            if comparison.ratios(got).max() < WRONG_RATIO:
                return data | {"error_before": before, "error_after": comparison.error(got)}
    return None


def _finite_repair(found: Blame, tape: Tape, record: Callable[[], Tape]) -> Account | None:
    """For a gradient that is NaN at a kink: a rewrite with the same result, and a finite gradient."""
    result = _entries(_targets(tape, False))
    for patch, data in repairs.proposals(found, tape.framework, widely=False):
        with suppress(NotImplementedError), patched(dict(patch), {}):
            again = record()
            now, gradient = _entries(_targets(again, False)), _entries(_targets(again, True))
            if gradient.size and np.isfinite(gradient).all() and np.allclose(now, result, 1e-5, 1e-15):
                return data | {"error_before": math.inf, "error_after": None}
    return None


def _account(tape: Tape, is_gradient: bool, record: Callable[[], Tape]) -> Account:
    """`verdict` is accurate, ill-conditioned, wrong, undefined or skipped."""
    values = _targets(tape, is_gradient)
    if not values:
        why = "No gradient reaches an argument or a weight." if is_gradient else "The result holds no floats."
        return {"verdict": "skipped", "digits": None, "finite": True, "reason": why}
    got = _entries(values)
    account: Account = {"digits": None, "finite": bool(np.isfinite(got).all()), "reason": ""}
    found = None
    try:
        comparison = Comparison(tape, is_gradient)
    except Unjudged as error:
        account |= {"verdict": "skipped", "reason": f"Its digits are unknown: {error}."}
    else:
        error_found, fault = comparison.error(got), comparison.fault()
        if is_gradient and not fault and (backward := comparison.wrong_backward()):
            error_found, fault = backward
        account["digits"] = _digits(error_found, values)
        if fault:
            account["verdict"], found = "wrong", blame(fault)
            if found and (mending := _repair(found, comparison, record)) and not fault.directions:
                account["repair"] = mending
        elif not account["finite"] and not (got == comparison.right)[~np.isfinite(got)].all():
            why = "has no value" if np.isnan(comparison.right).any() else "is too large for its dtype"
            account |= {"verdict": "undefined", "digits": 0.0, "reason": f"Even in exact arithmetic it {why} here."}
        else:
            account["verdict"] = "accurate" if error_found < 1e-2 else "ill-conditioned"
    if not found and not account["finite"] and account["verdict"] != "accurate" and (source := undefined(tape, values)):
        found = replace(source, mechanism="domain") if account["verdict"] == "undefined" else source
    if found and is_gradient and account["verdict"] == "undefined" and (mending := _finite_repair(found, tape, record)):
        account["repair"] = mending
    if found:
        account["blame"] = blaming.as_data(found)
    return account


def _notes(tape: Tape) -> Iterator[str]:
    for number, value in enumerate(tape.inputs, 1):
        if value.is_float and not np.isfinite(value.array).all():
            yield f"Array {number} of the arguments is already NaN or infinite."
        if not value.array.size:
            yield f"Array {number} of the arguments is empty."
    if any(value.requires_grad and not value.depends and np.isnan(value.array).any() for value in tape.values):
        yield "A weight is already NaN."
    for escape in {each.kind: each for each in tape.escapes if each.kind in ("outside", "random")}.values():
        frame = place(escape.frames)
        where = f" at {places.file_of(frame)}:{frame.line}" if frame else ""
        what = "Random numbers" if escape.kind == "random" else "Numbers that left the framework"
        yield f"{what}{where} are taken as they came."


def examine(function: Callable[..., Any], arguments: Sequence[Any]) -> Account:
    """An account of the `value` and of the `gradient`, and `notes` on both."""
    record = recorder(function, arguments)
    tape = record()
    fatal = [
        escape for escape in tape.escapes if escape.kind in FATAL or (escape.kind == "outside" and not tape.outputs)
    ]
    if stopped := next((escape for escape in fatal if not escape.backward), None):
        raise InputError(f"the call cannot be explained: {stopped}")
    notes, tape = list(_notes(tape)), replace(tape, escapes=fatal)
    with np.errstate(all="ignore"):
        accounts = {name: _account(tape, name == "gradient", record) for name in ("value", "gradient")}
    if fatal:
        accounts["gradient"]["reason"] = f"It is not known, since {fatal[0]}."
    return accounts | {"notes": notes}
