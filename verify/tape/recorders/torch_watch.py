"""What the dispatcher does not see: calls of modules, and the ways by which a value leaves torch or the thread.

Methods are wrapped for the length of one recording. Hooks or a `TorchFunctionMode` would not do: torch takes other
kernels when it finds one, and a mode is off inside the backward pass.
"""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, Iterator, Protocol

import torch

if TYPE_CHECKING:
    Method = Callable[..., Any]

# These give Python a tensor's entries. `torch.tensor([x[0]])` calls one of them with the dispatcher switched off.
READS = ("item", "tolist", "__bool__", "__float__", "__int__", "__index__", "__complex__")
# These give away its whole storage. Copying and pickling call them.
SHARES = ("numpy", "__dlpack__", "data_ptr", "untyped_storage", "apply_", "map_", "map2_")
# Queues, events, futures and pools all pass through these.
HANDOVERS = (
    (threading.Thread, "start"),
    (threading.Condition, "notify"),
    (threading.Condition, "wait"),
    (ThreadPoolExecutor, "submit"),
)
# The wrappers are process-wide.
_ONE_AT_A_TIME = threading.RLock()


class Watcher(Protocol):
    def is_listening(self) -> bool: ...

    def escape(self, kind: str, detail: str) -> None: ...

    def on_exit(self, name: str, method: Method, tensor: torch.Tensor, /, *args: Any, **kwargs: Any) -> Any: ...

    def on_module(self, method: Method, module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any: ...


@contextmanager
def _wrapped(owner: type, name: str, watcher: Watcher, handler: Method) -> Iterator[None]:
    method, own = getattr(owner, name), vars(owner).get(name)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return handler(method, *args, **kwargs) if watcher.is_listening() else method(*args, **kwargs)

    wrapper.__name__ = name  # subclasses of `Tensor` tell methods apart by it
    setattr(owner, name, wrapper)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


def _unscripted(method: Method, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run a TorchScript function's Python source, in which each operator has its own line."""
    source = getattr(function, "_torchdynamo_inline", None)
    return source(*args, **kwargs) if source else method(function, *args, **kwargs)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    def hand_over(method: Method, /, *args: Any, **kwargs: Any) -> Any:
        watcher.escape("thread", method.__qualname__)
        return method(*args, **kwargs)

    with _ONE_AT_A_TIME, ExitStack() as stack:
        for name in READS + SHARES:
            stack.enter_context(_wrapped(torch.Tensor, name, watcher, partial(watcher.on_exit, name)))
        for owner, name in HANDOVERS:
            stack.enter_context(_wrapped(owner, name, watcher, hand_over))
        stack.enter_context(_wrapped(torch.nn.Module, "_call_impl", watcher, watcher.on_module))
        stack.enter_context(_wrapped(torch.jit.ScriptFunction, "__call__", watcher, _unscripted))
        yield
