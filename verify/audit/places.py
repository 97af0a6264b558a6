"""Places in the audited code, as results give them."""

import inspect
import linecache
import os
from collections.abc import Callable, Sequence
from typing import Any

from verify.names import shortened
from verify.tape.data import Frame, Node, place

CONTEXT = 3
MAX_CHAIN = 12


def file_of(frame: Frame) -> str:
    """From the root of its package: geoopt/manifolds/lorentz/math.py."""
    depth = frame.module.count(".") + 1 + (os.path.basename(frame.file) == "__init__.py")
    return "/".join(frame.file.replace(os.sep, "/").split("/")[-depth:])


def of_frame(frame: Frame) -> dict[str, Any]:
    return {"file": file_of(frame), "line": frame.line, "function": frame.function, "code": frame.code}


def of_node(node: Node) -> dict[str, Any]:
    """An operator that was called with no Python in between has its framework for a file, and no line."""
    if frame := place(node.frames):
        return of_frame(frame)
    framework = "jax" if node.operator.startswith("jax::") else "torch"
    return {"file": framework, "line": None, "function": node.operator, "code": node.operator}


def chain(frames: Sequence[Frame]) -> list[dict[str, Any]]:
    return list(map(of_frame, frames[-MAX_CHAIN:]))


def context(frame: Frame) -> dict[str, Any]:
    first = max(1, frame.line - CONTEXT)
    linecache.checkcache(frame.file)
    lines = linecache.getlines(frame.file)[first - 1 : frame.line + CONTEXT]
    return {"first": first, "lines": [shortened(line.rstrip(), 200) for line in lines]}


def of_function(function: Callable[..., object]) -> dict[str, Any]:
    """One of our own, with its whole source."""
    function = inspect.unwrap(function)
    lines, first = inspect.getsourcelines(function)
    file = function.__module__.replace(".", "/") + ".py"
    return {"file": file, "line": first, "function": function.__name__, "code": "".join(lines)}
