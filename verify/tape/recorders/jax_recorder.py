"""Recording a JAX function: it is traced to a jaxpr, whose equations then run one by one."""

from __future__ import annotations

import enum
import itertools
import sys
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, Sequence

import jax
import numpy as np

from ..data import CUSTOM_RULE, DETACH, GATHER, Frame, Node, Tape, Value, is_frameworks
from .writer import Writer, source_frames, traceback_frames

if TYPE_CHECKING:
    from ..data import Array

# Primitives that only call a jaxpr, with the parameters under which it may be found.
CALLS = (
    *("pjit", "jit", "closed_call", "core_call", "remat2", "remat", "checkpoint"),
    *("custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr"),
)
BODIES = ("jaxpr", "call_jaxpr", "fun_jaxpr")
# Primitives that only move entries, with the operands that hold those. Any other operand is an index.
MOVING = {
    **dict.fromkeys(("reshape", "transpose", "broadcast_in_dim", "squeeze", "slice", "rev", "tile"), slice(1)),
    **dict.fromkeys(("copy", "copy_p", "split", "unstack", "dynamic_slice", "gather"), slice(1)),
    **dict.fromkeys(("concatenate", "stack", "pad"), slice(None)),
    "dynamic_update_slice": slice(2),
    "scatter": slice(0, 3, 2),
}
IDENTITIES = ("device_put", "optimization_barrier", "name", "sharding_constraint")


class Held(NamedTuple):
    """A value of the tape, and the same as JAX has it."""

    value: Value
    array: Any


def record(
    function: Callable[..., object],
    arguments: Sequence[Any],
    *,
    wrt: Sequence[int] = (),
    cotangents: Callable[[list[Any]], Sequence[Any]] | None = None,
) -> Tape:
    """The tape of `function(*arguments)`, whose inputs are the arguments. It raises nothing of the call's.

    With `cotangents`, which maps the outputs to their weights, the gradients in the arguments `wrt` are recorded too.
    """
    recorder = _Recorder()

    def outputs_of(*moving: Any, fixed: Sequence[Any]) -> list[Any]:
        given = dict(zip(wrt, moving))
        result = function(*(given.get(index, argument) for index, argument in enumerate(fixed)))
        return list(jax.tree_util.tree_leaves(result))

    def traced(*fixed: Any) -> list[list[Any]]:
        if cotangents is None:
            return [outputs_of(fixed=fixed), [], []]
        outputs, pull_back = jax.vjp(lambda *moving: outputs_of(*moving, fixed=fixed), *(fixed[i] for i in wrt))
        weights = list(cotangents(outputs))
        return [outputs, weights, list(pull_back(weights))]

    with recorder.writer.running():
        try:
            # Otherwise an inner function keeps the lines of whoever called it first.
            with jax.disable_jit():
                program, shapes = jax.make_jaxpr(traced, return_shape=True)(*arguments)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            recorder.writer.escape("outside", "a traced value is given to Python", traceback_frames(error))
        else:
            recorder.run(program, arguments, wrt, list(map(len, shapes)))
            if cotangents is not None:
                with jax.disable_jit():
                    recorder.mark_rules(jax.make_jaxpr(lambda *fixed: outputs_of(fixed=fixed))(*arguments).jaxpr)
    return recorder.writer.tape


def _plain(item: object) -> object:
    if isinstance(item, enum.Enum):
        return _plain(item.value)
    if isinstance(item, (tuple, list)):
        return [_plain(part) for part in item]
    if isinstance(item, np.generic):
        return item.item()
    return item if item is None or isinstance(item, (bool, int, float, str)) else str(item)[:100]


class _Recorder:
    def __init__(self) -> None:
        self.writer = Writer("jax")
        self.modules: dict[str | None, str] = {}  # by file

    def run(self, program: Any, arguments: Sequence[Any], wrt: Sequence[int], counts: list[int]) -> None:
        tape, loaded = self.writer.tape, list(sys.modules.items())
        self.modules = {vars(module).get("__file__"): name for name, module in loaded if hasattr(module, "__dict__")}
        inputs = [self.hold(argument, True, "input") for argument in arguments]
        tape.inputs = [held.value for held in inputs]
        results = iter([held.value for held in self.interpret(program, inputs, ())])
        tape.outputs, weights, gradients = (list(itertools.islice(results, count)) for count in counts)
        if weights:
            tape.cotangents = list(weights)
            tape.gradients = [dict(zip(wrt, gradients)).get(index) for index in range(len(inputs))]
            self.mark_backward()

    def mark_backward(self) -> None:
        """JAX computes parts of the derivative during the forward pass. Whatever no output needs is such a part."""
        tape = self.writer.tape
        needed = set(tape.outputs)
        for node in reversed(tape.nodes):
            if needed.isdisjoint(node.outputs):
                node.backward = "backward"
            else:
                needed.update(node.inputs)

    def mark_rules(self, jaxpr: Any) -> None:
        """JAX gives a declared derivative the lines of the call, so such functions are found in the plain program."""
        for equation in (each for each in jaxpr.eqns if each.primitive.name.startswith(("custom_jvp", "custom_vjp"))):
            body = next(equation.params[key] for key in BODIES if key in equation.params)
            for frames in map(self.frames, getattr(body, "jaxpr", body).eqns[-1:]):
                if frames and frames[-1] not in self.frames(equation) and not is_frameworks(frames[-1]):
                    self.writer.add(Node(CUSTOM_RULE, "", {}, [], frames, backward="backward"))

    def hold(self, array: Any, depends: bool, origin: str = "computed") -> Held:
        dtype = str(array.dtype)
        entries: Array = np.zeros(array.shape, np.uint8) if dtype.startswith("key") else np.asarray(array)
        if origin != "constant":
            self.writer.reserve(entries.size)
        if "float" in dtype and entries.dtype not in (np.float64, np.float32, np.float16):
            entries = entries.astype(np.float32)
        return Held(self.writer.value(entries, dtype, depends, origin), array)

    def constant(self, item: Any, dtype: Any) -> Held:
        return self.hold(item if isinstance(item, jax.Array) else np.asarray(item, dtype), False, "constant")

    def frames(self, equation: Any) -> tuple[Frame, ...]:
        trace = equation.source_info.traceback
        inside = itertools.takewhile(lambda frame: frame.file_name != __file__, trace.frames if trace else ())
        places = [
            (each.file_name, each.line_num, each.function_name.rpartition(".")[2], self.modules.get(each.file_name, ""))
            for each in inside
        ]
        return source_frames(reversed(places))

    def interpret(self, program: Any, operands: Sequence[Held], outer: tuple[Frame, ...]) -> list[Held]:
        jaxpr = getattr(program, "jaxpr", program)
        constants = zip(jaxpr.constvars, getattr(program, "consts", ()))
        known = {name: self.constant(item, name.aval.dtype) for name, item in constants}
        known.update(zip(jaxpr.invars, operands))

        def read(atom: Any) -> Held:
            return self.constant(atom.val, atom.aval.dtype) if hasattr(atom, "val") else known[atom]

        for equation in jaxpr.eqns:
            frames = self.frames(equation)
            # An inner jaxpr's lines may or may not begin with those of its caller.
            frames = frames if outer and frames[:1] == outer[:1] else outer + frames
            known.update(zip(equation.outvars, self.apply(equation, list(map(read, equation.invars)), frames)))
        return list(map(read, jaxpr.outvars))

    def apply(self, equation: Any, operands: list[Held], frames: tuple[Frame, ...]) -> list[Held]:
        name, given = equation.primitive.name, equation.params
        if name in CALLS:
            return self.interpret(next(given[key] for key in BODIES if key in given), operands, frames)
        if name in IDENTITIES:
            return operands
        if name == "cond":
            return self.interpret(given["branches"][int(self.branch(operands[0], frames))], operands[1:], frames)
        if name == "while":
            return self.loop(given, operands, frames)
        if name == "custom_linear_solve":
            lengths = given["const_lengths"]
            start = lengths.matvec + lengths.vecmat
            kept = operands[start : start + lengths.solve] + operands[sum(lengths) :]
            return self.interpret(given["jaxprs"].solve, kept, frames)
        depends = any(held.value.depends for held in operands)
        results = [self.hold(array, depends) for array in _bind(equation, [held.array for held in operands])]
        for node in self.nodes(equation, operands, [held.value for held in results], frames):
            self.writer.add(node)
        return results

    def branch(self, held: Held, frames: tuple[Frame, ...]) -> Array:
        if held.value.depends:
            self.writer.escape("branch", "a condition or an index", frames, held.value)
        return held.value.array

    def loop(self, given: dict[str, Any], operands: list[Held], frames: tuple[Frame, ...]) -> list[Held]:
        first, second = given["cond_nconsts"], given["cond_nconsts"] + given["body_nconsts"]
        state = operands[second:]
        while self.branch(self.interpret(given["cond_jaxpr"], operands[:first] + state, frames)[0], frames):
            state = self.interpret(given["body_jaxpr"], operands[first:second] + state, frames)
        return state

    def nodes(self, equation: Any, operands: list[Held], outputs: list[Value], frames: tuple[Frame, ...]) -> list[Node]:
        name, values = equation.primitive.name, [held.value for held in operands]
        if name == "stop_gradient":
            return [Node(DETACH, "", {"self": values[0]}, [outputs[0]], frames)]
        if name in MOVING and (moves := self.moves(equation, operands, outputs, frames)):
            return moves
        arguments: dict[str, Any] = {str(index): value for index, value in enumerate(values)}
        if name == "scatter-add":
            self.branch(operands[1], frames)
            arguments = {"0": values[0], "1": values[2], "targets": _targets(equation, operands)}
        else:
            arguments.update((key, _plain(item)) for key, item in equation.params.items())
        return [Node(f"jax::{name}", "", arguments, list(outputs), frames)]

    def moves(self, equation: Any, operands: list[Held], outputs: list[Value], frames: tuple[Frame, ...]) -> list[Node]:
        """Run on the entries' numbers, the primitive tells where each goes. It gives none if it fills some in."""
        carrying = range(len(operands))[MOVING[equation.primitive.name]]
        arrays, count = [], 0
        for index, held in enumerate(operands):
            if index in carrying:
                arrays.append(np.arange(count, count + held.value.array.size, dtype=np.int32).reshape(held.value.shape))
                count += held.value.array.size
            else:
                arrays.append(self.branch(held, frames))
        filling = {"fill_value": -1} if "fill_value" in equation.params else {}
        found = list(map(np.asarray, _bind(equation, arrays, **filling)))
        sources = [operands[index].value for index in carrying]
        return [
            Node(GATHER, "", {"sources": sources, "index": index}, [output], frames)
            for index, output in zip(found, outputs)
            if all((each >= 0).all() for each in found)
        ]


def _bind(equation: Any, arrays: Sequence[Any], **changed: Any) -> list[Any]:
    found = equation.primitive.get_bind_params({**equation.params, **changed})
    functions, parameters = found if isinstance(found, tuple) else ((), found)
    result = equation.primitive.bind(*functions, *arrays, **parameters)
    return list(result) if equation.primitive.multiple_results else [result]


def _targets(equation: Any, operands: list[Held]) -> Array:
    """The entry to which each update is added, or −1: the transpose of the sum, applied to the entries' numbers."""
    base, index, updates = (held.array for held in operands)
    zeros = np.zeros(base.shape, np.float32)
    combine = jax.make_jaxpr(jax.lax.add)(zeros.sum(), zeros.sum()).jaxpr

    def added(updates: Any) -> Any:
        return _bind(equation, [zeros, index, updates], update_jaxpr=combine)[0]

    pull_back = jax.vjp(added, np.zeros(updates.shape, np.float32))[1]
    numbers = np.arange(1, zeros.size + 1, dtype=np.float32).reshape(zeros.shape)
    return np.asarray(pull_back(numbers)[0]).astype(np.int64) - 1
