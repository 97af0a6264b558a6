"""An adapter's FUNCTIONS: checking an entry, calling its parts as arrays of one dtype, and evaluating its reference.

`weights_of`, `convert_weights` and `as_operation` also stand in findings' scripts, so they use no other name of ours.
"""

from __future__ import annotations

import contextlib
import difflib
import inspect
import re
from typing import Any, Callable, Iterator

import numpy as np

CALLABLES = ("function", "same_as", "inverse", "log_det")
KEYS = (*CALLABLES, "inputs", "reference", "output")
MAX_ARGUMENTS = 16
MAX_EXAMPLE = 2**20


def weights_of(functions: list[Any]) -> list[Any]:
    """The torch modules and tensors that these hold, close over, or name as globals."""
    import torch

    found, seen, waiting = [], {}, [(function, 0) for function in functions]
    for item, depth in waiting:
        is_internal = type(item).__module__.startswith("torch._") and not isinstance(item, torch.nn.Module)
        if id(item) in seen or depth > 8 or is_internal or isinstance(item, (type, type(torch))):
            continue
        seen[id(item)] = item
        inside = (
            list(item.values()) if isinstance(item, dict) else list(item) if isinstance(item, (list, tuple)) else []
        )
        if isinstance(item, (torch.nn.Module, torch.Tensor)):
            found.append(item)
        if isinstance(item, torch.nn.Module):
            inside, depth = [*item.children(), *item.parameters(False), *item.buffers(False), *vars(item).values()], 0
        elif type(item) is type(weights_of):
            names: list[str] = []
            codes = [item.__code__]
            for code in codes:
                names += code.co_names
                codes += [constant for constant in code.co_consts if type(constant) is type(code)]
            cells = [cell.cell_contents for cell in item.__closure__ or () if "empty" not in repr(cell)]
            is_library = depth > 0 and "-packages" in item.__code__.co_filename
            inside = [*cells, item.__defaults__, *(item.__globals__.get(name) for name in names if not is_library)]
        elif callable(item) or type(item).__module__.partition(".")[0] not in ("builtins", "logging", "numpy"):
            inside += [getattr(item, name, None) for name in ("__self__", "func", "args", "keywords") if callable(item)]
            inside += list(getattr(item, "__dict__", {}).values())
        waiting += [(part, depth + 1) for part in inside]
    return found


def convert_weights(weights: list[Any], dtype: str, device: str) -> None:
    """Modules go into evaluation mode, and weights into the dtype. A loose float64 tensor is taken to be meant so."""
    import torch

    modules = [item for item in weights if isinstance(item, torch.nn.Module)]
    owned = {id(tensor) for module in modules for tensor in (*module.parameters(), *module.buffers())}
    for item in weights:
        if isinstance(item, torch.nn.Module):
            item.training = False
        elif item.grad_fn is None:
            converts = item.is_floating_point() and (id(item) in owned or item.dtype != torch.float64)
            item.data = item.data.to(device, getattr(torch, dtype) if converts else None, copy=True)


def as_operation(entry: dict[str, Any], part: str, fixed: list[Any], framework: str) -> Callable[..., Any]:
    """One part of an entry, as a function with one result. `fixed` has the integer arguments, with their places."""
    module = __import__({"jax": "jax.numpy"}.get(framework, framework), fromlist=["asarray"])

    def leaves(result: Any) -> list[Any]:
        if isinstance(result, (tuple, list, dict)):
            return [leaf for item in (result.values() if isinstance(result, dict) else result) for leaf in leaves(item)]
        return [result.tensor() if callable(getattr(result, "tensor", None)) else getattr(result, "tensor", result)]

    def operation(*arguments: Any) -> Any:
        given, rows = list(arguments), len(arguments[0])
        place = {"device": arguments[0].device} if framework == "torch" else {}
        for index, entries, dtype in fixed:
            given.insert(index, module.asarray([entries] * rows, dtype=getattr(module, dtype), **place))
        if part == "round-trip":
            given[0] = entry["function"](*given)
        results = leaves(entry["inverse" if part == "round-trip" else part](*given))
        if len(results) == 1:
            return results[0]
        return module.hstack([result.reshape(rows, -1) for result in results if result is not None])

    return operation


@contextlib.contextmanager
def converted(weights: list[Any], dtype: str, device: str) -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether a weight has changed since. Afterwards all are as they were."""
    import torch

    modes = [(item, item.training) for item in weights if isinstance(item, torch.nn.Module)]
    leaves = [item for item in weights if isinstance(item, torch.Tensor) and item.grad_fn is None]
    before = [(leaf, leaf.data, leaf.grad) for leaf in leaves]
    try:
        for leaf in leaves:
            leaf.grad = None
        convert_weights(weights, dtype, device)
        yield lambda: any(
            now.shape != old.shape or not torch.allclose(now.data, old.to(now.data), 0, 0, equal_nan=True)
            for now, old, _ in before
        )
    finally:
        for module, mode in modes:
            module.training = mode
        for leaf, data, gradient in before:
            leaf.grad = None
            leaf.data, leaf.grad = data, gradient


def _example(item: Any) -> dict[str, Any]:
    home = type(item).__module__.partition(".")[0]
    if hasattr(item, "detach"):
        home, item = "torch", item.detach().cpu()
        item = (item.double() if item.is_floating_point() else item).numpy()
    array = np.asarray(item)
    if array.dtype.kind not in "biufV" or not 0 < array.size <= MAX_EXAMPLE:
        raise ValueError(f"it is no array of 1 to {MAX_EXAMPLE:,} real numbers")
    is_whole = array.dtype.kind in "biu" and hasattr(item, "dtype")
    if not np.isfinite(array.astype(float)).all():
        raise ValueError("it has an entry that is NaN or infinite")
    return {
        "example": (array if is_whole else array.astype(float)).tolist(),
        "whole": ("bool" if array.dtype.kind == "b" else "int64") if is_whole else "",
        "framework": {"jaxlib": "jax"}.get(home, home),
    }


def _argument_names(function: Any, count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        parameters = {}.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return names[:count] if len(names) >= count else ["x"] if count == 1 else [f"x{n + 1}" for n in range(count)]


def describe(name: object, entry: object) -> dict[str, Any]:
    """The entry as plain data. Raises `ValueError` with the cause."""
    if not isinstance(name, str) or not re.fullmatch(r"[^/,\x00-\x1f]{1,100}", name):
        raise ValueError("a function's name is a text of up to 100 characters, without a slash or a comma")
    if not isinstance(entry, dict):
        raise ValueError(
            f'it must be a dict such as {{"function": f, "inputs": ["R^3"]}}, not a {type(entry).__name__}'
        )
    for key in entry:
        if key not in KEYS:
            close = difflib.get_close_matches(str(key).lower(), KEYS, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(KEYS)}"
            raise ValueError(f"unknown key {str(key)[:40]!r}. {hint}")
    given = {key: item for key, item in entry.items() if item is not None}
    for key in ("function", "inputs"):
        if key not in given:
            raise ValueError(f"it needs the key {key!r}")
    for key in (*CALLABLES, "reference"):
        if key in given and not callable(given[key]) and not (key == "reference" and isinstance(given[key], str)):
            raise ValueError(f"{key!r} must be a function, not a {type(given[key]).__name__}")
    if "reference" in given and "same_as" in given:
        raise ValueError("give 'reference' or 'same_as', since each says what is right")
    if not isinstance(given.get("output", ""), str):
        raise ValueError("'output' must be a domain, such as \"so(3)\"")
    inputs = given["inputs"] if isinstance(given["inputs"], (list, tuple)) else [given["inputs"]]
    if not 0 < len(inputs) <= MAX_ARGUMENTS:
        raise ValueError(f"'inputs' must list 1 to {MAX_ARGUMENTS} arguments")
    try:
        described = [item if isinstance(item, str) else _example(item) for item in inputs]
    except (ValueError, TypeError) as error:
        raise ValueError(f"an entry of 'inputs' is neither a domain nor an example: {error}") from None
    return {
        "inputs": described,
        "names": _argument_names(given["function"], len(inputs)),
        "keys": sorted(given),
        "formula": given["reference"] if isinstance(given.get("reference"), str) else "",
        "output": given.get("output", ""),
    }


def reference_value(reference: Callable[..., Any], arguments: list[Any], fixed: list[Any], bits: int) -> list[Any]:
    """In mpmath. Each number comes and goes as the text "m e", for m·2^e in hexadecimal, or None if it is not real."""
    import mpmath

    def number(item: Any) -> Any:
        if isinstance(item, list):
            return [number(part) for part in item]
        return mpmath.ldexp(*(int(word, 16) for word in item.split()))

    def texts(item: Any) -> list[str | None]:
        item = item.tolist() if hasattr(item, "tolist") else item
        if isinstance(item, (list, tuple)):
            return [text for part in item for text in texts(part)]
        value = mpmath.mpmathify(item)
        if mpmath.im(value) or not mpmath.isfinite(value):
            return [None]
        sign, mantissa, exponent, _ = mpmath.re(value)._mpf_
        return [f"{int(-mantissa if sign else mantissa):x} {int(exponent):x}"]

    with mpmath.workprec(bits):
        given = number(arguments)
        for index, entries, _ in fixed:
            given.insert(index, entries)
        return texts(reference(*given))
