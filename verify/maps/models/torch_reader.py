"""Torch modules and functions as layer graphs: one call is recorded and lowered, and others confirm the result."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from verify.errors import InputError
from verify.maps.agreement import CannotRun, Observation
from verify.maps.graph import UNKNOWN, Graph
from verify.maps.models.builder import Builder, Signal, Unsupported, Wires, require_size
from verify.maps.models.ends import Request
from verify.maps.models.torch_branches import Instead, Routes, initialised, record_routes
from verify.maps.models.torch_lowering import KNOWN, Lowering
from verify.maps.models.torch_routes import KNOWN_WITH_SWITCHES, RouteLowering, is_switch
from verify.maps.models.torch_state import State, borrowed
from verify.maps.numeric import Floats
from verify.names import shortened
from verify.tape.data import CONDITIONS, Escape, Tape, Value, place
from verify.tape.recorders.torch_recorder import record
from verify.tape.recorders.torch_tensors import shared_array, tensors_in

Subject: TypeAlias = Callable[[torch.Tensor], object]
# A tensor that a module returns: the module's path, which of its calls it is, and which of that call's tensors.
Place: TypeAlias = tuple[str, int, int]


def _named_modules(subject: Subject) -> dict[str, torch.nn.Module]:
    owner = getattr(subject, "__self__", subject)
    return dict(owner.named_modules()) if isinstance(owner, torch.nn.Module) else {}


def _tensor(state: State, values: object) -> torch.Tensor:
    """In the type of the subject's weights, and on their device."""
    floats = [tensor for tensor in state.tensors if tensor.is_floating_point()]
    like = next((tensor for tensor in floats if isinstance(tensor, torch.nn.Parameter)), floats[0] if floats else None)
    if like is None:
        return torch.tensor(values, dtype=torch.float32)
    return torch.tensor(values, dtype=like.dtype, device=like.device)


def _flat(tensor: torch.Tensor) -> NDArray[Any]:
    return shared_array(tensor).flatten()


def _require_weights(subject: Subject) -> None:
    root = _named_modules(subject).get("")
    for name, item in (*root.named_parameters(), *root.named_buffers()) if root is not None else ():
        with torch._C.DisableTorchFunction():
            if torch.nn.parameter.is_lazy(item) or item.is_meta:
                raise InputError(f"the weights {name} have no values yet; run the module once first")
            if item.is_floating_point() and item.isnan().any():
                raise InputError(f"the weights {name} hold NaN")


def _guess_shape(subject: Subject, suggested: tuple[int, ...] | None) -> tuple[int, ...]:
    """The domain's shape, if the subject takes it; else the one length that it takes, among those of its weights."""
    with borrowed(subject) as state:

        def takes(shape: tuple[int, ...]) -> bool:
            for sample in _samples(shape):
                with suppress(Exception):
                    subject(_tensor(state, sample))
                    return True
            return False

        if suggested and (not state.modules or takes(suggested)):
            return suggested
        first = next((part for part in _named_modules(subject).values() if hasattr(part, "in_features")), None)
        lengths = {length for tensor in state.tensors for length in tensor.shape}
        lengths |= {a + b for a in lengths for b in lengths} if len(lengths) <= 8 else set()
        ordered = dict.fromkeys([getattr(first, "in_features", 1), *sorted(lengths, key=lambda n: (n == 1, n))])
        working = []
        for length in (length for length in ordered if takes((length,))):
            if first is not None or (state.modules and not lengths):
                return (length,)
            working.append(length)
    # A length of one broadcasts against anything.
    working = [length for length in working if length > 1] or working * bool(lengths)
    if suggested and not working:  # the run on that shape will say why it fails
        return suggested
    if len(working) != 1 or any(isinstance(part, torch.nn.modules.conv._ConvNd) for part in state.modules):
        raise InputError("cannot tell the shape of the input; give that of one sample, as input_shape=(3, 32, 32)")
    return (working[0],)


def _samples(shape: tuple[int, ...]) -> Iterator[Floats]:
    """A batch of one, and others for a subject that needs small positive entries or a positive definite matrix."""
    rng = np.random.default_rng(0)
    yield rng.uniform(-1, 1, (1, *shape))
    small = rng.uniform(0.1, 0.9, (1, *shape)) / math.prod(shape)
    yield small
    if len(shape) > 1 and shape[-1] == shape[-2]:
        yield np.eye(shape[-1]) + (small + small.swapaxes(-1, -2)) / 2


def _refusal(escape: Escape, shape: tuple[int, ...]) -> InputError:
    frame = place(escape.frames)
    where = f", at {frame.file}:{frame.line}" if frame else ""
    if escape.kind == "raised":
        return InputError(f"the module fails on a sample of shape {shape}{where}: {escape.detail}")
    if escape.kind in CONDITIONS or escape.detail in ("item", "__float__"):
        return InputError(
            f"the module branches on its input, or reads a number out of it{where}, so one run does not show it"
        )
    if escape.kind == "outside":
        return InputError(f"the module computes part of its output outside torch ({escape.detail}){where}")
    return InputError(f"{escape}, so it cannot be followed")


def _record(subject: Subject, state: State, sample: Floats, instead: Instead | None = None) -> Tape:
    """Without fused attention, which is one operator with no definition."""
    with ExitStack() as stack:
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        known = KNOWN_WITH_SWITCHES if instead else KNOWN
        return record(subject, [_tensor(state, sample)], known=known, instead=instead or initialised)


@dataclass(frozen=True)
class _Run:
    """Calls that nothing records. `watched` has the wires of the modules' results, and `final` of the whole's."""

    subject: Subject
    shape: tuple[int, ...]
    watched: dict[Place, Wires]
    final: dict[int, Wires]
    may_refuse: bool

    def call(self, state: State, row: Floats) -> list[NDArray[Any]]:
        """The input as it was rounded, the watched tensors and the final ones."""
        found: dict[Place, NDArray[Any]] = {}
        calls: Counter[str] = Counter()

        def keep(path: str, module: torch.nn.Module, inputs: object, output: object) -> None:
            found.update({(path, calls[path], k): _flat(tensor) for k, tensor in enumerate(tensors_in(output))})
            calls[path] += 1

        x, modules = _tensor(state, row.reshape(1, *self.shape)), _named_modules(self.subject)
        given = _flat(x)
        with ExitStack() as hooks:
            for path in {path for path, _, _ in self.watched}:
                hooks.callback(modules[path].register_forward_hook(partial(keep, path)).remove)
            outputs = list(tensors_in(self.subject(x)))
        if not found.keys() >= self.watched.keys() or len(outputs) <= max(self.final):
            raise CannotRun("it takes another route than on the run that was recorded")
        return [given, *map(found.__getitem__, self.watched), *(_flat(outputs[k]) for k in self.final)]

    def observe(self, rows: Floats) -> list[Observation]:
        wires = [np.arange(rows.shape[1]), *self.watched.values(), *self.final.values()]
        runs = []
        with borrowed(self.subject) as state:
            for row in rows:
                try:
                    runs.append(self.call(state, row))
                except Exception as error:
                    # A factorisation, or an operator that is unknown, may refuse some inputs.
                    if isinstance(error, CannotRun) or not self.may_refuse:
                        raise CannotRun(
                            f"at ({shortened(', '.join(f'{x:.4g}' for x in row[:12]), 60)}), {error}"
                        ) from None
        if any(array.size != expected.size for run in runs for array, expected in zip(run, wires, strict=True)):
            raise CannotRun("its tensors have other shapes than on the run that was recorded")
        return [Observation(each.ravel(), np.stack([run[k] for run in runs])) for k, each in enumerate(wires) if runs]

    def outputs(self, rows: Floats, dtype: str) -> Floats | None:
        """The subject's outputs for flat inputs in rows, with its weights cast to the dtype; None if it fails so."""
        kind, results = getattr(torch, dtype), []
        with borrowed(self.subject) as state:
            for tensor in filter(torch.is_floating_point, state.tensors):
                tensor.data = tensor.data.to(kind)
            for row in rows:
                x = torch.tensor(row, device=_tensor(state, 0).device).to(kind).reshape(1, *self.shape)
                try:
                    outputs = list(tensors_in(self.subject(x)))
                except RuntimeError:
                    return None
                results.append(np.concatenate([_flat(outputs[k]) for k in self.final]))
        return np.array(results, np.float64)


def _is_masked(lowering: Lowering, value: Value) -> bool:
    """A tensor that holds the rows which a mask picks has another shape on each run."""
    return isinstance(lowering, RouteLowering) and lowering.is_masked(value)


def _watched(subject: Subject, lowering: Lowering) -> dict[Place, Wires]:
    modules, calls, watched = _named_modules(subject), Counter[str](), {}
    for call in sorted(lowering.tape.calls, key=lambda call: (call.stop, -call.start)):
        if call.path in modules and not isinstance(modules[call.path], torch.jit.ScriptModule):
            for k, value in enumerate(call.outputs):
                if value in lowering.wires and value.is_float and not _is_masked(lowering, value):
                    watched[call.path, calls[call.path], k] = lowering.wires[value]
            calls[call.path] += 1
    return watched


def _lower(subject: Subject, recorded: Tape | Routes, shape: tuple[int, ...], request: Request) -> Graph:
    tape = recorded.tape if isinstance(recorded, Routes) else recorded
    if not tape.outputs:
        raise InputError("the module returns no tensor")
    builder = Builder(math.prod(shape), request)
    lowering = RouteLowering(recorded, builder) if isinstance(recorded, Routes) else Lowering(tape, builder)
    lowering.run()
    chosen = builder.final(range(len(tape.outputs)))
    if any("complex" in tape.outputs[k].dtype for k in chosen):
        raise InputError("the module returns complex numbers; check torch.view_as_real of them")
    builder.name, builder.kind, builder.trained = "output", "rearrangement", False
    final = {k: builder.wires(lowering.operand(tape.outputs[k])) for k in chosen}
    may_refuse = any(layer.op in (UNKNOWN, "spectral", "formula", "guard") for layer in builder.layers)
    run = _Run(subject, shape, _watched(subject, lowering), final, may_refuse)
    return builder.graph([Signal(wires) for wires in final.values()], shape, run.observe, run=run.outputs)


def _lower_routes(subject: Subject, sample: Floats, shape: tuple[int, ...], request: Request) -> Graph | Escape | None:
    """The graph with its switches; or the escape that cannot be followed; or None if masked rows do not stay apart."""

    def recorded(instead: Instead) -> Tape:
        with borrowed(subject) as state:
            return _record(subject, state, sample, instead)

    routes = record_routes(recorded)
    with suppress(Unsupported):
        return _lower(subject, routes, shape, request) if isinstance(routes, Routes) else routes
    return None


def _with_switches(subject: Subject, sample: Floats, graph: Graph, request: Request) -> Graph:
    """The graph with its switches read, if that leaves fewer kinds of unknown operators on the way to the output."""
    with suppress(InputError):  # such as an infinite constant, which no layer can hold
        other = _lower_routes(subject, sample, graph.input_shape or (), request)
        if isinstance(other, Graph) and _unknowns(other) < _unknowns(graph):
            return other
    return graph


def _unknowns(graph: Graph) -> int:
    return len({layer["operator"] for layer in graph.part().layers if layer.op == UNKNOWN})


def _changes(subject: Subject, sample: Floats) -> list[bytes]:
    with borrowed(subject) as state, suppress(Exception):
        subject(_tensor(state, sample))
        return state.changed_parameters()
    return []


def read_torch(subject: Subject, request: Request) -> Graph:
    """The map that a module or a function computes on one sample, in evaluation mode."""
    _require_weights(subject)
    root = _named_modules(subject).get("")
    # Such a name must not be taken for the number of another layer.
    paths = {path for path, _ in root.named_modules(remove_duplicate=False)} if root is not None else set()
    for flag, name in request.names.items():
        if name in paths - _named_modules(subject).keys():
            raise InputError(f"{flag}: {name} is a second name of an earlier module; give the layer's number, as in #3")
    shape = request.shape or _guess_shape(subject, request.domain_shape)
    require_size(shape)
    failures: list[Escape] = []
    for sample in _samples(shape):
        with borrowed(subject) as state:
            tape = _record(subject, state, sample)
            # A random draw by an operator becomes an unknown layer.
            escapes = [each for each in tape.escapes if each.kind != "random" or not each.detail.startswith("aten::")]
            graph: Graph | Escape | None = None if escapes else _lower(subject, tape, shape, request)
            after = state.changed_parameters()
        others = [escape for escape in escapes if escape.kind not in CONDITIONS]
        if escapes:
            graph = others[0] if others else _lower_routes(subject, sample, shape, request) or escapes[0]
        elif isinstance(graph, Graph) and any(map(is_switch, tape.nodes)) and _unknowns(graph):
            graph = _with_switches(subject, sample, graph, request)
        if not isinstance(graph, Graph):
            failures.append(graph or escapes[0])
            if failures[-1].kind != "raised":
                raise _refusal(failures[-1], shape)
            continue
        if after and after != _changes(subject, sample / 2):
            raise InputError(
                "the module sets its weights from its input, as ActNorm does at first; run it on data first"
            )
        return graph
    raise _refusal(failures[0], shape)
