"""Recording a torch function at the dispatcher, below autograd, where every operator passes."""

from __future__ import annotations

import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Callable, Container, Iterator, Sequence

import numpy as np
import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ..data import DETACH, Frame, ModuleCall, Node, Tape, Value, values_in
from .torch_schemas import SHAPE_ONLY, Schema, schema_of
from .torch_tensors import Tensors, Unreadable, dtype_name, is_wrapper, reading, tensors_in
from .torch_watch import READS, watching
from .writer import Writer, python_frames

if TYPE_CHECKING:
    from .torch_watch import Method

MAX_EXPANSION_DEPTH = 8


def record(
    function: Callable[..., object],
    arguments: Sequence[object],
    *,
    module: torch.nn.Module | None = None,
    cotangents: Callable[[list[torch.Tensor]], Sequence[torch.Tensor | None]] | None = None,
    known: Container[str] | None = None,
    to_weights: bool = False,
    instead: Method | None = None,
) -> Tape:
    """The tape of `function(*arguments)`, whose inputs are the tensors in `arguments`. It raises nothing of the call's.

    `module` gives paths to modules and names to weights; by default it is the function. With `cotangents`, which maps
    the outputs to their weights, the backward pass to the inputs that require a gradient is recorded too, and with
    `to_weights` that to the parameters. With `known`, every other operator gets torch's own definition as its `parts`.
    With `instead`, each operator is run as `instead(node, operator, args, kwargs)`.
    """
    recorder = _Recorder(known, follows_gradients=cotangents is not None)
    recorder.instead = instead
    root = module if module is not None else getattr(function, "__self__", function)
    if isinstance(root, torch.nn.Module):
        recorder.adopt(root, "")
    with recorder.writer.running(), ExitStack() as stack:
        if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(torch.jit.optimized_execution(False))
        stack.enter_context(watching(recorder))
        recorder.run(function, arguments, cotangents, to_weights)
    return recorder.tape


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, known: Container[str] | None, follows_gradients: bool) -> None:
        super().__init__()
        self.writer = Writer("torch")
        self.tape = self.writer.tape
        self.tensors = Tensors(self.writer, self.escape)
        self.known, self.follows_gradients = known, follows_gradients
        self.paths: dict[torch.nn.Module, str] = {}
        self.thread: int | None = None  # that of the function, while it runs
        self.busy = False  # while the recorder itself uses torch
        self.depth = 0  # of expansions
        self.instead: Method | None = None
        self.origins: dict[int, tuple[Frame, ...]] = {}  # the forward frames of each step of autograd, by its number

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would import its compiler, which takes seconds

    def run(
        self, function: Callable[..., object], arguments: Sequence[object], cotangents: Method | None, to_weights: bool
    ) -> None:
        inputs = list(tensors_in(list(arguments)))
        with self.aside():
            for tensor in inputs:
                self.tape.inputs.append(self.tensors.write(tensor, True, "input"))
                self.tape.inputs[-1].requires_grad = tensor.requires_grad
            if len({(tensor.untyped_storage()._cdata, tensor.storage_offset()) for tensor in inputs}) < len(inputs):
                self.escape("unreadable", "two arguments are one tensor")
        outputs = list(tensors_in(self.listen(function, *arguments)))
        with self.aside():
            self.tape.outputs = [self.operand(tensor, (), "") for tensor in outputs]
        if cotangents is not None:
            self.run_backward(inputs, list(self.tensors.trainable.values()) * to_weights, outputs, cotangents(outputs))

    def run_backward(
        self,
        inputs: list[torch.Tensor],
        parameters: list[torch.Tensor],
        outputs: list[torch.Tensor],
        weights: Sequence[torch.Tensor | None],
    ) -> None:
        self.writer.in_backward = True
        with self.aside():
            write = self.tensors.write
            self.tape.cotangents = [None if item is None else write(item, False, "cotangent") for item in weights]
        pairs = [pair for pair in zip(outputs, weights) if pair[0].requires_grad and pair[1] is not None]
        leaves = [tensor for tensor in inputs + parameters if tensor.requires_grad]
        found = {}
        if pairs and leaves:
            roots, seeds = zip(*pairs)
            gradients = self.listen(lambda: torch.autograd.grad(roots, leaves, seeds, allow_unused=True))
            found = {id(leaf): gradient for leaf, gradient in zip(leaves, gradients) if gradient is not None}
        with self.aside():
            read = self.tensors.read
            self.tape.gradients = [read(found[id(x)], (), "backward") if id(x) in found else None for x in inputs]
            self.tape.weight_gradients = [read(found[id(x)], (), "backward") for x in parameters if id(x) in found]

    def listen(self, function: Method, *arguments: object) -> Any:
        self.thread = threading.get_ident()
        try:
            with self:
                return function(*arguments)
        finally:
            self.thread = None

    def is_listening(self) -> bool:
        # On a GPU, autograd runs the backward pass in threads of its own, and takes the recorder along.
        ours = self.thread == threading.get_ident() or (self.thread and torch._C._current_autograd_node() is not None)
        return bool(ours) and not self.busy

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For the recorder's own use of torch, which is not recorded."""
        busy, self.busy = self.busy, True
        try:
            with ExitStack() as stack:
                stack.enter_context(torch._C.DisableTorchFunction())
                if torch._C._len_torch_dispatch_stack():
                    stack.enter_context(_disable_current_modes())
                yield
        except Unreadable as error:
            self.escape("unreadable", str(error))
        finally:
            self.busy = busy

    def frames(self) -> tuple[Frame, ...]:
        steps, frame = [], sys._getframe()
        while frame.f_back and frame.f_code is not _Recorder.listen.__code__:
            steps.append((frame, frame.f_lineno))
            frame = frame.f_back
        frames = python_frames(reversed(steps)) if self.thread else ()
        step = torch._C._current_autograd_node()
        return frames if step is None else self.origins.get(step._sequence_nr(), ()) + frames

    def escape(self, kind: str, detail: str, value: Value | None = None) -> None:
        if self.depth:
            raise NotImplementedError("a definition that escapes defines nothing")
        self.writer.escape(kind, detail, self.frames(), value)

    # Modules, and ways out of torch

    def adopt(self, root: torch.nn.Module, path: str) -> None:
        for name, module in root.named_modules(prefix=path):
            self.paths.setdefault(module, name)
        for origin, named in (("parameter", root.named_parameters(path)), ("buffer", root.named_buffers(path))):
            for name, tensor in named:
                self.tensors.names.setdefault(id(tensor), (tensor, origin, name))

    def boundary(self, item: object) -> list[Value]:
        values = []
        # Inside `vmap` a module gets tensors without storage. Its operators are recorded all the same.
        with self.aside(), suppress(Unreadable):
            frames = self.frames()
            values = [self.tensors.pin(tensor, frames) for tensor in tensors_in(item)]
        return values

    def on_module(self, method: Method, module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        kind, parent = type(module), self.writer.call
        if module not in self.paths:
            self.adopt(module, kind.__name__)
        inputs = self.boundary((args, kwargs))
        is_leaf = all(name == "parametrizations" for name, _ in module.named_children())
        name = f"{kind.__module__}.{kind.__name__}"
        call = ModuleCall(self.paths[module], name, is_leaf, parent, len(self.tape.nodes), inputs)
        self.writer.call = len(self.tape.calls)
        self.tape.calls.append(call)
        try:
            result = method(module, *args, **kwargs)
            call.outputs = self.boundary(result)
            return result
        finally:
            call.stop, self.writer.call = len(self.tape.nodes), parent

    def on_exit(self, name: str, method: Method, tensor: torch.Tensor, /, *args: Any, **kwargs: Any) -> Any:
        told = len(self.tape.escapes)
        result = method(tensor, *args, **kwargs)
        if len(self.tape.escapes) > told:  # the dispatcher saw it
            return result
        with self.aside():
            for item in tensors_in([tensor, args]):
                if name in READS and self.tensors.depends(item):
                    self.give_to_python(name, self.tensors.read(item, self.frames()))
                elif name not in READS and self.tensors.shares_with_input(item):
                    self.escape("outside", name)
        return result

    def give_to_python(self, how: str, value: Value) -> None:
        """Integers and truth values stay the same near most inputs, so the tape holds wherever they do."""
        if value.array.dtype.kind in "biu":
            self.escape("branch", how, value)
        else:
            self.escape("outside", how)

    # Operators

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(map(is_wrapper, types)):
            return NotImplemented  # the subclass goes first, and what it runs comes back here
        schema, kwargs = schema_of(operator), kwargs or {}
        if schema.is_composite and (self.depth or torch.is_inference_mode_enabled()):
            with self:  # autograd, which would have taken it apart, is off
                return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        given, node = schema.bind(args, kwargs), None
        with self.aside():
            node = self.begin(schema, given)
            if node and self.known is not None and node.functional not in self.known and not schema.draws(given):
                self.expand(node, operator, args, kwargs)
        busy, self.busy = self.busy, True
        try:
            result = self.instead(node, operator, args, kwargs) if self.instead and node else operator(*args, **kwargs)
        finally:
            self.busy = busy
        with self.aside():
            if node is None and schema.is_view and self.reinterprets(given, result):
                node = self.node(schema, given, self.frames())
            if node is not None:
                self.finish(node, schema, given, result)
        return result

    def begin(self, schema: Schema, given: dict[str, Any]) -> Node | None:
        """The operator's node, without outputs. A view gets none until something reads it."""
        frames = self.frames()
        if self.follows_gradients and not self.writer.in_backward:
            self.origins.setdefault(torch.autograd._get_sequence_nr() - 1, frames)
        if schema.is_view:
            for tensor in tensors_in(given):
                self.tensors.meet(tensor)
            return None
        node = self.node(schema, given, frames)
        node.written = schema.overwritten(given)
        for tensor in tensors_in([given[name] for name in node.written]):
            self.tensors.prepare_write(tensor)
        return node

    @staticmethod
    def reinterprets(given: dict[str, Any], result: object) -> bool:
        source = next(tensors_in(given))
        return any(reading(view) != reading(source) for view in tensors_in(result))

    def node(self, schema: Schema, given: dict[str, Any], frames: tuple[Frame, ...]) -> Node:
        step = torch._C._current_autograd_node()
        backward = (step.name() if step else "backward") if self.writer.in_backward else ""

        def plain(item: object) -> object:
            if isinstance(item, torch.Tensor):
                return self.operand(item, frames, backward)
            if isinstance(item, (list, tuple)):
                return [plain(part) for part in item]
            if item is None or isinstance(item, (bool, int, float, str)):
                return item
            return dtype_name(item) if isinstance(item, torch.dtype) else str(item)

        arguments = {name: None if name in schema.out else plain(item) for name, item in given.items()}
        return Node(schema.operator, schema.overload, arguments, [], frames, backward=backward)

    def operand(self, tensor: torch.Tensor, frames: tuple[Frame, ...], backward: str) -> Value:
        value = self.tensors.read(tensor, frames, backward)
        is_cut = value.depends and value.is_float and not tensor.requires_grad and torch.is_grad_enabled()
        if not (self.follows_gradients and is_cut) or backward or self.depth:
            return value
        detached = self.writer.value(value.array, value.dtype, True)
        self.writer.add(Node(DETACH, "", {"self": value}, [detached], frames))
        return detached

    def finish(self, node: Node, schema: Schema, given: dict[str, Any], result: object) -> None:
        used = [item for name, item in node.arguments.items() if name != "self" or node.operator not in SHAPE_ONLY]
        depends = any(value.depends for value in values_in(used))
        returned = _flat(result)
        overwritten = tensors_in([given[name] for name in node.written])
        for item in [*returned, *(tensor for tensor in overwritten if not any(tensor is x for x in returned))]:
            if isinstance(item, torch.Tensor):
                node.outputs.append(self.tensors.write(item, depends))
            elif isinstance(item, (bool, int, float, complex)):
                node.outputs.append(self.writer.value(np.array(item), str(np.array(item).dtype), depends))
            else:
                node.outputs.append(None)
        self.writer.add(node)
        if schema.draws(given):
            self.escape("random", node.operator)
        if any(value.depends for value in values_in(schema.selectors(node.arguments))):
            self.escape("shape", node.operator)
        for item, value in zip(returned, node.outputs):
            if depends and item is not None and not isinstance(item, torch.Tensor):
                how = "item" if node.operator == "aten::_local_scalar_dense" else node.operator
                self.give_to_python(how, value) if value else self.escape("outside", how)

    def expand(self, node: Node, operator: Any, args: Any, kwargs: Any) -> None:
        """Record torch's own definition of the operator, run on copies of what it would overwrite."""
        definition = decomposition_table.get(operator)
        if definition is None or self.depth >= MAX_EXPANSION_DEPTH:
            return
        outer, self.writer.nodes = self.writer.nodes, []
        self.depth += 1
        try:
            # A definition may refuse arguments that the operator takes. Then the operator stays unknown.
            with suppress(Exception), torch.no_grad():
                with self:
                    given = schema_of(operator).bind(args, kwargs)
                    copies = {name: given[name].clone() for name in node.written}
                    args = [copies.get(name, item) for name, item in zip(given, args)]
                    returned = _flat(definition(*args, **{name: copies.get(name, kwargs[name]) for name in kwargs}))
                returned += [copy for copy in copies.values() if not any(copy is x for x in returned)]
                read = self.tensors.read
                node.results = [None if item is None else read(item, node.frames) for item in returned]
                node.parts = self.writer.nodes
        finally:
            self.writer.nodes = outer
            self.depth -= 1


def _flat(result: object) -> list[Any]:
    """What an operator returned, in order."""
    if isinstance(result, (list, tuple)):
        return [item for part in result for item in (_flat(part) if isinstance(part, (list, tuple)) else [part])]
    return [] if result is None else [result]
