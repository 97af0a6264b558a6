"""Torch's tensors as the values of a tape."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping

import numpy as np
import torch

from .memory import Layout, Memory

if TYPE_CHECKING:
    from ..data import Array, Frame, Value
    from .writer import Writer

# A constant with more entries is not copied: the tape shares its memory.
MAX_COPIED = 2**12
MAX_NESTING = 32
IN_NUMPY = (torch.float64, torch.float32, torch.float16)


class Unreadable(Exception):
    """A tensor is not an array of numbers in memory."""


def is_wrapper(kind: type) -> bool:
    """Whether tensors of this type carry out operators themselves, on tensors that they hold."""
    return getattr(kind, "__torch_dispatch__", None) is not torch.Tensor.__torch_dispatch__


def tensors_in(item: object, depth: int = 0) -> Iterator[torch.Tensor]:
    """In order, those inside sequences, mappings, dataclasses and wrappers, such as hypll's `ManifoldTensor`."""
    inside: list[object] = []
    if isinstance(item, torch.Tensor):
        if not is_wrapper(type(item)):
            yield item
            return
        inside = list(vars(item).values())
    elif isinstance(item, (list, tuple)):
        inside = list(item)
    elif isinstance(item, Mapping):
        inside = list(item.values())
    elif dataclasses.is_dataclass(item):
        inside = [getattr(item, field.name, None) for field in dataclasses.fields(item)]
    elif not isinstance(item, torch.nn.Module) and isinstance(getattr(item, "tensor", None), torch.Tensor):
        inside = [item.tensor]  # type: ignore[attr-defined]
    for part in inside if depth < MAX_NESTING else ():
        yield from tensors_in(part, depth + 1)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).rpartition(".")[2]


def shared_array(tensor: torch.Tensor) -> Array:
    """The entries, in the tensor's own memory where NumPy can use that."""
    if tensor.is_floating_point() and tensor.dtype not in IN_NUMPY:
        tensor = tensor.detach().float()
    try:
        array: Array = torch._C._TensorBase.numpy(tensor, force=True)
    except (TypeError, RuntimeError):
        raise Unreadable(dtype_name(tensor.dtype)) from None
    return array


def _copied_array(tensor: torch.Tensor) -> Array:
    # Through a clone, since a storage that NumPy has seen can no longer be resized.
    return shared_array(tensor.detach().clone(memory_format=torch.contiguous_format))


def _storage(tensor: torch.Tensor) -> Any:
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized or tensor.is_meta:
        raise Unreadable("sparse, nested, quantised or without data")
    try:
        return torch._C._TensorBase.untyped_storage(tensor)
    except (RuntimeError, NotImplementedError):
        raise Unreadable("without storage") from None


def _layout(tensor: torch.Tensor) -> Layout:
    return Layout(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())


def reading(tensor: torch.Tensor) -> tuple[object, ...]:
    """How the tensor reads the bits of its storage."""
    return tensor.dtype, tensor.is_conj(), tensor.is_neg()


class Tensors:
    def __init__(self, writer: Writer, escape: Callable[[str, str], None]) -> None:
        self.writer, self.escape = writer, escape
        # Holding each storage keeps its address from being used again.
        self.storages: dict[int, tuple[Any, dict[tuple[object, ...], Memory]]] = {}
        self.names: dict[int, tuple[torch.Tensor, str, str]] = {}  # by id: the tensor, its origin and its name
        self.trainable: dict[int, torch.Tensor] = {}  # the leaves of autograd that have been read, by id

    def _memories(self, tensor: torch.Tensor) -> dict[tuple[object, ...], Memory]:
        storage = _storage(tensor)
        return self.storages.setdefault(storage._cdata, (storage, {}))[1]

    def _memory(self, tensor: torch.Tensor) -> Memory:
        memories, key = self._memories(tensor), reading(tensor)
        if key not in memories:
            memories[key] = Memory(self.writer)
        return memories[key]

    def depends(self, tensor: torch.Tensor) -> bool:
        memory = self._memory(tensor)
        return bool(tensor.numel() and memory.latest and memory.depends(_layout(tensor)))

    def shares_with_input(self, tensor: torch.Tensor) -> bool:
        """Whether any entry of the tensor's whole storage depends on an input."""
        return any(memory.has_depended for memory in self._memories(tensor).values())

    def meet(self, tensor: torch.Tensor) -> None:
        """Take entries that nothing on the tape has written for a constant."""
        memory, layout = self._memory(tensor), _layout(tensor)
        if not layout.entries or memory.knows(layout):
            return
        if self._is_alias(tensor):
            self.escape("outside", "a second tensor on the same memory")
        if memory.latest is None and id(tensor) not in self.names:
            memory.is_foreign = not _storage(tensor).resizable()
        borrowed = layout.entries > MAX_COPIED
        array = shared_array(tensor) if borrowed else _copied_array(tensor)
        _, origin, name = self.names.get(id(tensor), (tensor, "constant", ""))
        value = self.writer.value(array, dtype_name(tensor.dtype), False, origin)
        value.name, value.requires_grad = name, tensor.requires_grad
        if tensor.requires_grad and tensor.is_leaf:
            self.trainable[id(tensor)] = tensor
        memory.fill(layout, value)
        if borrowed:
            memory.borrowed.append(value)

    def _is_alias(self, tensor: torch.Tensor) -> bool:
        """Whether a tensor that no operator made lies on memory that depends on an input, as DLPack can arrange."""
        own = _storage(tensor)
        if own.resizable() or id(tensor) in self.names:
            return self.shares_with_input(tensor) and len(self._memories(tensor)) > 1
        return any(
            0 <= own.data_ptr() - storage.data_ptr() < storage.nbytes()
            and any(memory.has_depended for memory in memories.values())
            for storage, memories in self.storages.values()
        )

    def read(self, tensor: torch.Tensor, frames: tuple[Frame, ...], backward: str = "") -> Value:
        if not tensor.numel():
            return self.writer.value(_copied_array(tensor), dtype_name(tensor.dtype), False, "constant")
        self.meet(tensor)
        memory = self._memory(tensor)
        value = memory.read(_layout(tensor), frames, backward)
        if value not in memory.borrowed:
            self.writer.require_room(tensor.numel())
            if _copied_array(tensor).tobytes() != np.asarray(value.array).tobytes():
                self.escape("outside", "a tensor was changed by no operator")
        return value

    def prepare_write(self, tensor: torch.Tensor) -> None:
        memories = self._memories(tensor)
        if len(memories) > 1:
            self.escape("unreadable", "a write to memory that is read in two dtypes")
        for memory in memories.values():
            memory.copy_borrowed()

    def write(self, tensor: torch.Tensor, depends: bool, origin: str = "computed") -> Value:
        """A new value, for what the tensor holds now."""
        memory = self._memory(tensor)
        self.writer.reserve(tensor.numel())
        value = self.writer.value(_copied_array(tensor), dtype_name(tensor.dtype), depends, origin)
        if depends and memory.is_foreign:
            self.escape("outside", "a write to memory that NumPy shares")
        if tensor.numel():
            memory.write(_layout(tensor), value)
        return value

    def pin(self, tensor: torch.Tensor, frames: tuple[Frame, ...]) -> Value:
        """Read the tensor, and let later reads of its entries come from that value."""
        value = self.read(tensor, frames)
        if value.depends:
            self._memory(tensor).write(_layout(tensor), value)
        return value
