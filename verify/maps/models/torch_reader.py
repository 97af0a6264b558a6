"""Torch modules as layer graphs, by running one sample and following the operators that it meets.

Every storage that depends on the input has a twin that holds wires. A view of the storage is the same view of its
twin, so views and writes in place need no rules of their own.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from verify.errors import InputError
from verify.maps.graph import Graph
from verify.maps.models.builder import Builder, Signal, Unsupported, require_size
from verify.maps.models.ends import START, STOP, Wanted, is_inside
from verify.maps.models.operations import layer_norm
from verify.maps.models.pointwise import Comparison
from verify.maps.models.torch_operators import OPERATORS
from verify.names import shortened

CONSTANT = -1  # the wire of an entry that does not depend on the input
# Operators that copy entries around, with the arguments that hold those entries.
COPYING = {
    **dict.fromkeys(
        ("clone", "flip", "roll", "repeat", "index", "index_select", "gather", "channel_shuffle"), ("self",)
    ),
    **dict.fromkeys(("pixel_shuffle", "pixel_unshuffle", "upsample_nearest1d", "upsample_nearest2d"), ("self",)),
    **dict.fromkeys(("upsample_nearest3d", *(f"_upsample_nearest_exact{axes}d" for axes in (1, 2, 3))), ("self",)),
    **{f"{kind}_pad{axes}d": ("self",) for kind in ("reflection", "replication") for axes in (1, 2, 3)},
    **dict.fromkeys(("cat", "stack"), ("tensors",)),
    "constant_pad_nd": ("self", "value"),
    "index_put": ("self", "values"),
    "index_copy": ("self", "source"),
}
# A value that left torch this way would come back as a constant.
EXITS = ("tolist", "numpy", "__array__", "__dlpack__", "data_ptr")
OUTSIDE = "the module computes part of its output outside torch, where it cannot be followed"
SHAPE_ONLY = ("zeros_like", "ones_like", "empty_like", "full_like", "new_zeros", "new_ones", "new_empty", "new_full")


def _array(tensor: torch.Tensor) -> Any:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().cpu().numpy().copy()


def _address(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _single(item: Any) -> Any:
    """A Python float as torch rounds it beside a tensor that is not float64."""
    with np.errstate(over="ignore"):
        return float(np.float32(item)) if isinstance(item, float) else item


def _is_layer(module: torch.nn.Module) -> bool:
    children = [name for name, _ in module.named_children() if name != "parametrizations"]
    return not children and type(module).__module__.startswith("torch.")


class _Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, builder: Builder, wanted: Wanted) -> None:
        super().__init__()
        self.builder, self.wanted = builder, wanted
        self.started = False  # whether the module that `START` names has been entered
        self.twins: dict[int, tuple[Any, torch.Tensor]] = {}  # holding a storage keeps its address from being reused
        self.comparisons: dict[tuple[tuple[int, ...], bytes], Comparison] = {}  # by the shape and wires of the mask
        self.modules: list[tuple[str, torch.nn.Module]] = []
        self.parameters: dict[int, Any] = {}  # the entries of each trainable storage
        self.uses: Counter[int] = Counter()
        self.trained: dict[int, Any] = {}  # the storages of constants that are computed from those

    def twin(self, tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in self.twins:
            self.twins[storage.data_ptr()] = storage, torch.full([storage.nbytes() // tensor.element_size()], CONSTANT)
        return self.twins[storage.data_ptr()][1].as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def is_traced(self, item: Any) -> bool:
        known = isinstance(item, torch.Tensor) and item.untyped_storage().data_ptr() in self.twins
        return known and bool((self.twin(item) != CONSTANT).any())

    def operand(self, item: Any) -> Any:
        if isinstance(item, torch.Tensor) and (entries := self.parameters.get(_address(item))) is not None:
            strides = [step * entries.itemsize for step in item.stride()]
            return np.ndarray(item.shape, entries.dtype, entries, item.storage_offset() * entries.itemsize, strides)
        if not self.is_traced(item):
            return _array(item) if isinstance(item, torch.Tensor) else item
        wires = self.twin(item).numpy().copy()
        if (wires == CONSTANT).any():
            wires[wires == CONSTANT] = self.builder.wires(_array(item)[wires == CONSTANT])
        return Signal(wires)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        random = torch.Tag.nondeterministic_seeded in func.tags
        tensors = [item for item in tree_leaves((args, kwargs)) if isinstance(item, torch.Tensor)]
        reads = [] if func.is_view or name in SHAPE_ONLY else list(map(_address, tensors))
        self.uses.update(reads)
        trained = any(address in self.parameters or address in self.trained for address in reads)
        if not random and (name in SHAPE_ONLY or not any(map(self.is_traced, tensors))):
            result = func(*args, **kwargs)
            self.trained |= {_address(x): x for x in tree_leaves(result) if trained and isinstance(x, torch.Tensor)}
            return result
        self.builder.trained = trained
        # A number or a shape that depends on the input's values would pass for a constant.
        selectors = tree_leaves(args[1:] if name == "index" else args)
        resizes = torch.Tag.dynamic_output_shape in func.tags and any(map(self.is_traced, selectors))
        if resizes or not all("Tensor" in str(item.type) for item in func._schema.returns):
            raise InputError(
                f"{self.modules[-1][0] or 'the module'} branches on its input, so one run does not show it"
            )
        self.label(name)
        given = {item.name: item.default_value for item in func._schema.arguments}
        given |= dict(zip(given, args, strict=False)) | kwargs
        reshapes = func.is_view or name in ("_unsafe_view", "unsafe_split") or torch.Tag.inplace_view in func.tags
        if reshapes and func._overloadname != "dtype":
            return func(*args, **kwargs)
        operands = {key: tree_map(self.operand, value) for key, value in given.items()}
        result = func(*args, **kwargs)
        first, *others = tree_leaves(result)
        try:
            found = None if random else self.compute(name.removesuffix("_"), func, given, operands, first)
        except Unsupported:
            found = None
        except InputError as error:
            raise InputError(f"{self.builder.name} ({self.builder.kind}): {error}") from None
        if isinstance(found, Comparison):
            comparison, found = found, self.builder.unknown(f"aten.{name}", tree_leaves(operands), first.shape)
            self.comparisons[found.shape, found.wires.tobytes()] = comparison
        for output, signal in [(first, found), *((other, None) for other in others)]:
            if output.numel():
                signal = signal or self.builder.unknown(f"aten.{name}", tree_leaves(operands), output.shape)
                self.twin(output).copy_(torch.tensor(signal.wires).reshape(output.shape))
        return result

    def label(self, operator: str) -> None:
        """One of torch's own modules without children is one layer; elsewhere each operator is."""
        path, module = self.modules[-1]
        own, count = _is_layer(module), len(self.builder.layers) + 1
        self.builder.name = (path or type(module).__name__) if own else f"{path}.{operator}#{count}".lstrip(".")
        self.builder.kind = type(module).__name__.removeprefix("Parametrized") if own else operator

    def compute(self, name: str, func: Any, given: dict[str, Any], operands: dict[str, Any], result: Any) -> Any:
        if name in ("copy", "_to_copy") and result.is_floating_point():
            return Signal(np.broadcast_to(self.builder.wires(operands.get("src", operands["self"])), result.shape))
        if name in ("fill", "zero") and not isinstance(operands.get("value"), Signal):
            return Signal(self.builder.wires(_array(result)))
        if name in COPYING and (name == "clone" or not _is_layer(self.modules[-1][1])):
            return self.copy(func, COPYING[name], given, operands)
        operands = {key: self.builder.receive(item) for key, item in operands.items()}
        if name in COPYING:
            return self.builder.settle(self.copy(func, COPYING[name], given, operands))
        if name not in OPERATORS or not (result.is_floating_point() or name in ("gt", "ge", "lt", "le")):
            raise Unsupported
        for key in ("condition", "mask"):
            if isinstance(mask := operands.get(key), Signal):
                operands[key] = self.comparisons.get((mask.shape, mask.wires.tobytes()), mask)
        if all(getattr(item, "dtype", None) != torch.float64 for item in given.values()):
            operands = {key: _single(item) for key, item in operands.items()}
        first = next(iter(operands.values()))
        return OPERATORS[name](SimpleNamespace(**operands | {"x": first, "builder": self.builder, "operator": name}))

    def copy(self, func: Any, carried: tuple[str, ...], given: dict[str, Any], operands: dict[str, Any]) -> Signal:
        """Run the operator itself on the wires, as floats, which every such operator takes."""

        def wires(operand: Any) -> Any:
            found = torch.tensor(self.builder.wires(operand), dtype=torch.float64)
            return found if isinstance(operand, Signal | np.ndarray) else found.item()

        others = {key: value for key, value in given.items() if key not in carried}
        if given.get("accumulate") or any(map(self.is_traced, tree_leaves(others))):
            raise Unsupported
        others = tree_map(lambda item: item.cpu() if isinstance(item, torch.Tensor) else item, others)
        others.pop("memory_format", None)
        arguments = {key: tree_map(wires, operands[key]) for key in carried} | others
        return Signal(func(*(arguments[key] for key in given if key in arguments)).long().numpy())

    def cut(self, flag: str, tensors: Any) -> Any:
        """Record that a flag cuts at these tensors, and give what is to stand for them."""
        signals: list[Signal] = []

        def pinned(item: Any) -> Any:
            if not self.is_traced(item):
                return item
            item = item.contiguous()  # so that no two entries share a wire
            signals.append(self.builder.pin(self.operand(item)))
            self.twin(item).copy_(torch.tensor(signals[-1].wires))
            return item

        self.builder.name, self.builder.kind = self.wanted[flag], "rearrangement"
        tensors = tree_map(pinned, tensors)
        self.builder.end_at(flag, signals)
        return tensors

    def is_at(self, flag: str) -> bool:
        """Whether the module that runs is the outermost one that the flag names."""
        inside = [bool(path) and is_inside(path, self.wanted[flag]) for path, _ in self.modules if flag in self.wanted]
        return inside[-1:] == [True] and not any(inside[:-1])

    def enter(self, path: str, module: torch.nn.Module, args: Any, kwargs: Any) -> Any:
        self.modules.append((path, module))
        if self.started or not self.is_at(START) or not any(map(self.is_traced, tree_leaves((args, kwargs)))):
            return None
        self.started = True
        return self.cut(START, (args, kwargs))

    def leave(self, module: torch.nn.Module, inputs: Any, output: Any) -> Any:
        output = self.cut(STOP, output) if self.is_at(STOP) else None
        self.modules.pop()
        return output

    def join_rms_norm(self, module: torch.nn.Module, inputs: Any, output: Any) -> None:
        """This module reaches the dispatcher in pieces, from which no rule could tell that it is injective."""
        if type(module) is torch.nn.RMSNorm and inputs and self.is_traced(inputs[0]):
            x, epsilon = self.operand(inputs[0]), torch.finfo(output.dtype).eps if module.eps is None else module.eps
            self.label("rms_norm")
            x = self.builder.receive(x)
            first, weight = -len(module.normalized_shape), self.operand(module.weight)
            self.twin(output).copy_(
                torch.tensor(layer_norm(self.builder, "rms_norm", x, first, epsilon, weight, None).wires)
            )


class _Exits(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, tracer: _Tracer) -> None:
        super().__init__()
        self.tracer = tracer

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in EXITS and self.tracer.is_traced(args[0]):
            raise InputError(OUTSIDE)
        return func(*args, **(kwargs or {}))


@contextmanager
def _inference(module: torch.nn.Module) -> Iterator[None]:
    """Evaluation mode, without fused attention. The module and torch's generator are left as they were."""
    modes = [(part, part.training) for part in module.modules()]
    fast = torch.backends.mha.get_fastpath_enabled()
    try:
        module.eval()
        torch.backends.mha.set_fastpath_enabled(False)
        with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng([]), sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast)
        for part, training in modes:
            part.training = training


def _tensor(module: torch.nn.Module, values: Any) -> torch.Tensor:
    like = next((item for item in (*module.parameters(), *module.buffers()) if item.is_floating_point()), None)
    return torch.tensor(values, dtype=torch.float32) if like is None else like.new_tensor(values)


def _outputs(result: Any) -> list[torch.Tensor]:
    found = [item for item in tree_leaves(result) if isinstance(item, torch.Tensor)]
    if not found:
        raise InputError(f"the module returns a {type(result).__name__}, not a tensor")
    return found


def _guess_shape(module: torch.nn.Module) -> tuple[int, ...]:
    """The one length of a flat input that the module takes, among those that its parameters suggest."""
    first = next((part for part in module.modules() if hasattr(part, "in_features")), None)
    lengths = {length for item in (*module.parameters(), *module.buffers()) for length in item.shape}
    lengths |= {a + b for a in lengths for b in lengths} if len(lengths) <= 8 else set()
    working = []
    for length in dict.fromkeys([getattr(first, "in_features", 1), *sorted(lengths - {0}, key=lambda n: (n == 1, n))]):
        try:
            module(_tensor(module, np.ones((1, length))))
        except (RuntimeError, ValueError, IndexError, AssertionError, TypeError):
            continue
        if first is not None or not lengths:
            return (length,)
        working.append(length)
    # A length of one broadcasts against anything.
    working = [length for length in working if length > 1] or working
    if len(working) != 1 or any(isinstance(part, torch.nn.modules.conv._ConvNd) for part in module.modules()):
        raise InputError(
            "cannot tell the shape of the module's input; give that of one sample, as input_shape=(3, 32, 32)"
        )
    return (working[0],)


def _trace(module: torch.nn.Module, shape: tuple[int, ...], sample: Any, wanted: Wanted) -> Graph:
    builder = Builder(math.prod(shape))
    tracer, x = _Tracer(builder, wanted), _tensor(module, sample.reshape(1, *shape))
    tracer.twin(x).copy_(torch.tensor(builder.input.wires).reshape(x.shape))
    tracer.modules.append(("", module))
    for item in module.parameters():
        if item.requires_grad:
            entries = item.detach().as_strided([item.untyped_storage().nbytes() // item.element_size()], [1], 0)
            tracer.parameters[_address(item)] = _array(entries)
    with ExitStack() as stack:
        for path, part in module.named_modules():
            if not isinstance(part, torch.jit.ScriptModule):
                stack.callback(part.register_forward_pre_hook(partial(tracer.enter, path), with_kwargs=True).remove)
                stack.callback(part.register_forward_hook(tracer.join_rms_norm, prepend=True).remove)
                stack.callback(part.register_forward_hook(tracer.leave).remove)
        with tracer, _Exits(tracer):
            result = module(x)
    builder.parameters = [entries for address, entries in tracer.parameters.items() if tracer.uses[address] == 1]
    # Such a name must not be taken for the number of another layer.
    repeats = dict(module.named_modules(remove_duplicate=False)).keys() - dict(module.named_modules()).keys()
    for flag, name in wanted.items():
        if name in repeats:
            raise InputError(f"{flag}: {name} is a second name of an earlier module; give the layer's number, as in #3")
    return builder.graph([tracer.operand(item) for item in _outputs(result)], shape, run=partial(_run, module, shape))


def _run(module: torch.nn.Module, shape: tuple[int, ...], rows: Any, dtype: str) -> Any:
    """The module's own outputs for flat inputs in rows, with its weights cast to the dtype."""
    kind, outputs = getattr(torch, dtype), []
    named = [*module.named_parameters(), *module.named_buffers()]
    state = {name: item.to(kind) for name, item in named if item.is_floating_point()}
    with _inference(module):
        for row in rows:
            x = torch.tensor(row, device=_tensor(module, 0).device).to(kind).reshape(1, *shape)
            result = torch.func.functional_call(module, state, x)
            outputs.append(np.concatenate([_array(item.double()).ravel() for item in _outputs(result)]))
    return np.array(outputs)


def read_module(
    module: torch.nn.Module, input_shape: Sequence[int] | None = None, wanted: Wanted | None = None
) -> Graph:
    """The map that the module computes on one sample, in evaluation mode."""
    for name, item in (*module.named_parameters(), *module.named_buffers()):
        if torch.nn.parameter.is_lazy(item) or item.is_meta:
            raise InputError(f"the weights {name} have no values yet; run the module once first")
        if item.is_floating_point() and item.isnan().any():
            raise InputError(f"the weights {name} hold NaN")
    with _inference(module):
        shape = _guess_shape(module) if input_shape is None else tuple(input_shape)
        require_size(shape)
        first, second = np.random.default_rng(0).uniform(-1, 1, (2, math.prod(shape)))
        try:
            graph = _trace(module, shape, first, wanted or {})
            x = _tensor(module, second.reshape(1, *shape))
            sample, epsilon = _array(x), torch.finfo(x.dtype).eps
            expected = np.concatenate([_array(item).ravel() for item in _outputs(module(x))])
        except InputError:
            raise
        except (RuntimeError, ValueError, IndexError, TypeError, AssertionError) as error:
            raise InputError(f"the module fails on a sample of shape {shape}: {shortened(str(error), 300)}") from error
    # An extension or a hook could still hide a step. Another input shows that, wherever both outputs are numbers.
    needed = graph.part()
    ours = expected if needed.unknown else needed.evaluate(sample)[0]
    both = np.isfinite(ours) & np.isfinite(expected)
    if (np.abs(ours - expected)[both] > max(epsilon, 1e-7) ** 0.4 * np.abs(expected[both]).max(initial=1e-20)).any():
        raise InputError(OUTSIDE)
    return graph
