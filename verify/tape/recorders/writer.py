"""Adding to a tape within its limits, and reading source lines. Both recorders use it."""

from __future__ import annotations

import linecache
import os
import random
import traceback
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Iterable, Iterator

import numpy as np

from .. import data
from ..data import Escape, Frame, Node, Tape, Value

if TYPE_CHECKING:
    from types import FrameType

    from ..data import Array

HERE = os.path.dirname(__file__)
# Modules that only pass a call on.
PLUMBING = (
    *("torch.nn.modules.module", "torch._tensor", "torch._ops", "torch._jit_internal", "torch.overrides"),
    *("torch.autograd", "torch._dynamo", "torch._compile", "torch._library", "torch.utils._", "torch._functorch"),
    *("jax._src", "contextlib", "verify.audit.worker", "verify.audit.one_call", "_verify."),
)
MAX_CODE = 400


class Full(BaseException):
    """Ends a call whose tape has passed a limit. It is no `Exception`, so that the function does not swallow it."""


@lru_cache(maxsize=2**14)
def _frame(file: str, line: int, function: str, module: str, code: str) -> Frame:
    """One object for each line, however many nodes it makes."""
    return Frame(file, line, function, code.strip()[:MAX_CODE], module)


def source_frames(places: Iterable[tuple[str, int, str, str]]) -> tuple[Frame, ...]:
    """Frames for these files, lines, functions and modules, without ours and the framework's plumbing."""
    return tuple(
        _frame(file, line, function, module, linecache.getline(file, line))
        for file, line, function, module in places
        if not module.startswith(PLUMBING) and not file.startswith(HERE)
    )


def python_frames(steps: Iterable[tuple[FrameType, int]]) -> tuple[Frame, ...]:
    return source_frames(
        (frame.f_code.co_filename, line or 0, frame.f_code.co_name, str(frame.f_globals.get("__name__", "")))
        for frame, line in steps
    )


def traceback_frames(error: BaseException) -> tuple[Frame, ...]:
    return python_frames(traceback.walk_tb(error.__traceback__))


def _generators() -> object:
    return random.getstate(), [np.asarray(part).tobytes() for part in np.random.get_state()]


class Writer:
    def __init__(self, framework: str) -> None:
        linecache.checkcache()  # a file may have been edited and loaded again
        self.tape = Tape(framework)
        self.nodes = self.tape.nodes  # or the parts of the node that is being expanded
        self.count = self.entries = 0
        self.call: int | None = None
        self.in_backward = False

    def require_room(self, entries: int) -> None:
        if self.entries + entries > data.MAX_ENTRIES:
            raise Full(f"more than {data.MAX_ENTRIES:,} entries")

    def reserve(self, entries: int) -> None:
        self.require_room(entries)
        self.entries += entries

    def value(self, array: Array, dtype: str, depends: bool, origin: str = "computed") -> Value:
        self.tape.values.append(Value(len(self.tape.values), array, dtype, depends, origin))
        return self.tape.values[-1]

    def add(self, node: Node) -> None:
        self.count += 1
        if self.count > data.MAX_NODES:
            raise Full(f"more than {data.MAX_NODES:,} operators")
        node.call = self.call
        self.nodes.append(node)

    def escape(self, kind: str, detail: str, frames: tuple[Frame, ...], value: Value | None = None) -> None:
        escapes = self.tape.escapes
        # A loop that leaves the framework at each turn is told once. Every branch is kept, since each is checked.
        if value is None and escapes and (escapes[-1].kind, escapes[-1].frames) == (kind, frames):
            return
        escapes.append(Escape(kind, detail, frames, len(self.tape.nodes), self.call, value, self.in_backward))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Notes an exception instead of passing it on, and a draw from Python's or NumPy's global generator."""
        before = _generators()
        try:
            yield
        except (Exception, Full) as error:
            frames = traceback_frames(error)
            message = str(error).strip().partition("\n")[0][:300]
            if isinstance(error, Full):
                self.escape("limit", message, frames)
            else:
                self.escape("raised", f"{type(error).__name__}: {message}", frames)
        if _generators() != before:
            self.escape("random", "from the generator of Python or NumPy", ())
