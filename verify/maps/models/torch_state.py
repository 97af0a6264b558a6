"""Running a user's module without leaving a trace on it.

A deep copy would not do: some modules cannot be copied, and a copy's closures still call the original. So everything
that the module holds is noted, and put back afterwards.
"""

import random
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType

import numpy as np
import torch

from verify.tape.recorders.torch_tensors import shared_array

MAX_DEPTH = 3  # of other objects inside one another, below a module


def _restore_items(container: list[object] | deque[object], items: list[object]) -> None:
    if list(map(id, container)) != list(map(id, items)):
        container.clear()
        container.extend(items)


def _restore_entries(container: dict[object, object] | set[object], items: dict[object, object] | set[object]) -> None:
    def identities(collection: dict[object, object] | set[object]) -> list[int]:
        return list(map(id, [*collection, *(collection.values() if isinstance(collection, dict) else ())]))

    if identities(container) != identities(items):
        container.clear()
        container.update(items)  # type: ignore[arg-type]


def _restore_array(array: np.ndarray, entries: np.ndarray) -> None:
    if array.tobytes() != entries.tobytes():
        array[...] = entries


class State:
    """What can be reached from a module or a function. `undo` puts it back as it is now."""

    def __init__(self, root: object, undo: ExitStack) -> None:
        self.undo = undo
        self.modules: list[torch.nn.Module] = []
        self.tensors: list[torch.Tensor] = []
        self.parameters: list[tuple[torch.Tensor, torch.Tensor]] = []  # each with its entries at the start
        seen: dict[int, object] = {}
        waiting = deque([(root, 0)])
        while waiting:
            item, depth = waiting.popleft()
            if id(item) not in seen:
                seen[id(item)] = item
                waiting.extend(self.note(item, depth))

    def note(self, item: object, depth: int) -> list[tuple[object, int]]:
        """Arrange for the item to be restored, and give what it holds."""
        inside: list[object] = []
        if isinstance(item, torch.nn.Module):
            self.modules.append(item)
            self.undo.callback(setattr, item, "training", item.training)  # TorchScript keeps these outside `vars`
            inside, depth = [*item.children(), *item.parameters(False), *item.buffers(False), vars(item)], 0
        elif isinstance(item, torch.Tensor):
            self.note_tensor(item)
            inside = [vars(item)]
        elif isinstance(item, torch.Generator):
            self.undo.callback(item.set_state, item.get_state())
        elif type(item) is np.ndarray:
            self.undo.callback(_restore_array, item, item.copy())
        elif isinstance(item, list | deque):
            inside = list(item)
            self.undo.callback(_restore_items, item, inside)
        elif isinstance(item, dict | set):
            self.undo.callback(_restore_entries, item, dict(item) if isinstance(item, dict) else set(item))
            inside = list(item.values() if isinstance(item, dict) else item)
        elif isinstance(item, tuple):
            inside = list(item)
        elif isinstance(item, MethodType):
            inside = [item.__self__]
        elif isinstance(item, partial):
            inside = [item.func, item.args, item.keywords]
        elif isinstance(item, FunctionType):
            named = (item.__globals__.get(name) for name in item.__code__.co_names)
            inside = [item.__closure__, item.__defaults__]
            inside += [found for found in named if isinstance(found, torch.nn.Module | torch.Tensor)]
        elif isinstance(item, CellType):
            with suppress(ValueError):  # it is empty
                inside = [item.cell_contents]
                self.undo.callback(setattr, item, "cell_contents", item.cell_contents)
        elif depth < MAX_DEPTH and hasattr(item, "__dict__") and not isinstance(item, type | ModuleType):
            # Loggers, queues and the like are shared with the rest of the program.
            is_shared = type(item).__module__.partition(".")[0] in sys.stdlib_module_names - {"types", "argparse"}
            inside, depth = [] if is_shared else [vars(item)], depth + 1
        return [(part, depth) for part in inside]

    def note_tensor(self, tensor: torch.Tensor) -> None:
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta or tensor.layout != torch.strided or not tensor.numel():
            return
        data, entries, requires_grad = tensor.data, tensor.data.clone(), tensor.requires_grad
        self.tensors.append(tensor)
        if isinstance(tensor, torch.nn.Parameter):
            self.parameters.append((tensor, entries))

        def restore() -> None:
            if not tensor.is_set_to(data) or tensor.dtype != data.dtype:
                tensor.data = data
            if not torch.equal(data, entries):
                data.copy_(entries)
            if tensor.requires_grad != requires_grad:
                tensor.requires_grad_(requires_grad)

        if not tensor.is_inference():  # a backward pass that is still to come checks the count of writes
            self.undo.enter_context(torch.autograd._unsafe_preserve_version_counter(tensor))
        self.undo.callback(restore)

    def changed_parameters(self) -> list[bytes]:
        """The entries of those that are no longer what they were."""
        changed = (now for now, before in self.parameters if not torch.equal(now.data, before))
        return [shared_array(tensor.data).tobytes() for tensor in changed]


@contextmanager
def borrowed(subject: object) -> Iterator[State]:
    """The subject in evaluation mode. Afterwards it is as it was, and so are the global generators."""
    undo = ExitStack()
    with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng([]):
        try:
            undo.callback(random.setstate, random.getstate())
            undo.callback(np.random.set_state, np.random.get_state())
            with torch._C.DisableTorchFunction():  # a subclass may forbid what is done to its tensors here
                state = State(subject, undo)
            children = {id(child) for module in state.modules for child in module.children()}
            for module in state.modules:
                if id(module) not in children:
                    module.eval()
            yield state
        finally:
            with torch._C.DisableTorchFunction():
                undo.close()
