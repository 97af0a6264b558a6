"""Calling an adapter's functions. Plain data goes in and comes out."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import marshal
import math
import sys
import traceback
import warnings
from typing import Any, Callable

from ...tape import wire
from ...tape.data import where
from ...tape.recorders.writer import traceback_frames
from . import functions
from .frameworks import FRAMEWORKS, NumPy, Raised, Refusal, Unusable, audited_code
from .patching import patched

# How the frameworks word a missing kernel or derivative, which is a limit and no fault.
MISSING = ("not implemented for", "is not implemented", "Unsupported dtype", "unsupported in linalg")
NOT_DIFFERENTIABLE = (
    "is not differentiable",
    "requires grad",
    "does not require grad",
    "once_differentiable",
    "Tracer",
    "does not work for",
)
# After one of these, as PyTorch and JAX word them, every later call of the process fails too.
DEVICE_ERRORS = ("CUDA error", "CUDA_ERROR_")
MAX_RESULT = 10**6


def _in_brief(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:300]}"


def _is_raised_in(function: Any, error: BaseException) -> bool:
    """Whether that function's own code raised it, and not something that the function called."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return frames[-1].f_code is getattr(function, "__code__", None)


def _digest(replies: list[dict[str, Any]]) -> str:
    """Version 2 of `marshal` writes equal plain data alike, and floats as their bits. Nothing reads these bytes."""
    return hashlib.sha256(marshal.dumps(replies, 2)).hexdigest()[:32]


@functools.lru_cache(maxsize=16)  # JAX compiles each function object anew
def _projector(function: Any, rows: int) -> Any:
    """y yᵀ for the function's result y, which is the same for every basis of its span."""

    def projector(*arguments: Any) -> Any:
        result = function(*arguments)
        basis = result.reshape(len(result), rows, -1)
        return (basis[:, :, None] * basis[:, None]).sum(-1)

    return projector


def layer_function(build: Any, batched: list[bool]) -> Any:
    """An entry of LAYERS as a function: build the module, then run it with the given weights as its parameters."""
    import torch

    def function(*arguments: Any) -> Any:
        inputs = tuple(arguments[index] for index, flag in enumerate(batched) if flag)
        module, parameters = build(*(arguments[index] for index, flag in enumerate(batched) if not flag))
        module = module.to(inputs[0].device, inputs[0].dtype)
        unknown = set(parameters) - set(dict(module.named_parameters())) - set(dict(module.named_buffers()))
        if unknown:
            raise KeyError(f"{type(module).__name__} has no parameter {sorted(unknown)}")
        return torch.func.functional_call(module, parameters, inputs)

    return function


class Calls:
    """The functions that an adapter's global names declare, ready to be called on a device."""

    def __init__(self, names: dict[str, Any], device: str) -> None:
        self.names, self.device = names, device
        self.functions, self.layers = (self._table(names, table) for table in ("OPS", "LAYERS"))
        self.entries = names.get("FUNCTIONS", {})
        self.described = self._described_entries()
        if not self.functions and not self.layers and not self.entries:
            raise Refusal(
                'the adapter declares nothing to audit: define FUNCTIONS = {"name": {"function": f, "inputs": ["R^3"]}}'
                ' or OPS = {"poincare.dist": function, ...}'
            )
        # Without FRAMEWORK, that of FUNCTIONS is found by trying, and comes with each request.
        self.name = str(names.get("FRAMEWORK", "numpy" if self.functions or self.layers else "")).strip().lower()
        if self.name not in FRAMEWORKS and (self.name or "FRAMEWORK" in names):
            raise Refusal(f'FRAMEWORK is "numpy", "torch" or "jax", not {self.name!r}')
        if self.layers and self.name != "torch":
            raise Refusal('LAYERS holds torch modules, so it needs FRAMEWORK = "torch"')
        self.frameworks = {self.name: FRAMEWORKS[self.name](device) if self.name else NumPy("cpu")}
        self.framework = self.frameworks[self.name]
        self.imported = [name for name in ("torch", "jax") if name in sys.modules]
        self.operations: dict[str, Callable[..., Any]] = {}  # kept, since JAX compiles each function object anew
        self.weights: dict[str, list[Any]] = {}
        self.defined: dict[str, list[Any]] = {}  # the functions of each file that has been patched

    def _described_entries(self) -> dict[str, Any]:
        if not isinstance(self.entries, dict):
            raise Refusal(f"FUNCTIONS must be a dict from names to entries, not a {type(self.entries).__name__}")
        described = {}
        for name, entry in self.entries.items():
            try:
                if name in self.functions or name in self.layers:
                    raise ValueError("OPS or LAYERS has that name too")
                described[name] = functions.describe(name, entry)
            except ValueError as error:
                raise Refusal(f"FUNCTIONS[{repr(name)[:100]}]: {error}") from None
        return described

    @staticmethod
    def _table(names: dict[str, Any], name: str) -> dict[str, Any]:
        table = names.get(name, {})
        if not isinstance(table, dict):
            raise Refusal(f"{name} must be a dict from operation names to functions, not a {type(table).__name__}")
        for key, function in table.items():
            if not isinstance(key, str) or not callable(function):
                raise Refusal(f"{name}[{key!r}] must be a function, under an operation's name")
        return dict(table)

    def describe(self) -> dict[str, Any]:
        return {
            "framework": self.name,
            "ops": list(self.functions),
            "layers": list(self.layers),
            "functions": self.described,
            "imported": [] if self.name else self.imported,
            "dtypes": self.names.get("DTYPES"),
            "available": list(self.framework.dtypes),
            "clamps": self.names.get("CLAMPS", []),
            "settings": self.framework.settings,
        }

    def run(self, request: dict[str, Any], before_call: Any = lambda: None) -> list[dict[str, Any]]:
        """A reply to each call. With `digest`, their hash follows them; or comes "alone", to save writing numbers."""
        name, dtype, replies = request["op"], request["dtype"], []
        if (framework := request.get("framework", self.name)) not in self.frameworks:
            try:
                self.frameworks[framework] = FRAMEWORKS[framework](self.device)
            except (Refusal, ImportError) as error:
                return [{"unsupported": str(error)}] * len(request["calls"])
        self.framework = self.frameworks[framework]
        self.framework.turn_to((name, dtype))
        with warnings.catch_warnings(), self.framework.mode(dtype), contextlib.ExitStack() as stack:
            warnings.simplefilter("ignore")
            function, have_changed = self._function(request), None
            if name in self.entries and framework == "torch" and request["part"] != "reference":
                have_changed = stack.enter_context(functions.converted(self._weights(name), dtype, self.device))
            for call in map(json.loads, request["calls"]):
                before_call()
                replies.append(dict(self._reply(function, request, call), compiled=self.framework.was_compiled))
                if call.get("first"):
                    replies[-1]["setting"] = {"available": self.framework.dtypes, "settings": self.framework.settings}
                    replies[-1]["has_state"] = bool(have_changed and have_changed())
        if "digest" not in request:
            return replies
        summary = {"digest": _digest(replies), "restart": any(reply.get("restart") for reply in replies)}
        return [summary] if request["digest"] == "alone" else [*replies, summary]

    def _weights(self, name: str) -> list[Any]:
        if name not in self.weights:
            self.weights[name] = functions.weights_of([self.entries[name].get(key) for key in functions.CALLABLES])
        return self.weights[name]

    def _function(self, request: dict[str, Any]) -> Any:
        name = request["op"]
        if name not in self.entries:
            return self.functions.get(name) or layer_function(self.layers[name], request["batched"])
        if request["part"] == "reference":
            return self.entries[name]["reference"]
        settings = request["part"], request["fixed"], request["framework"]
        key = repr((name, settings))
        return self.operations.setdefault(key, functions.as_operation(self.entries[name], *settings))

    def _reply(self, function: Any, request: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
        dtype = request["dtype"]
        try:
            if "bits" in call:
                with audited_code():
                    exact = functions.reference_value(function, call["arguments"], request["fixed"], call["bits"])
                return {"exact": exact}
            if "known" in request:
                return self._tape(function, request, call)
            return (self._derivatives if "wrt" in call else self._value)(function, dtype, call)
        except NotImplementedError as error:
            return {"unsupported": str(error)}
        except Unusable as error:
            return {"failed": str(error)}
        except Raised as raised:
            error_raised = raised.__cause__
            assert error_raised is not None
            reply = self._failure(function, error_raised, "wrt" in call)
            if request["op"] in self.entries and "failed" in reply:
                reply["failed"] = reply["failed"].rstrip(".") + where(traceback_frames(error_raised))
            return reply
        except Exception as error:
            # A GPU reports an error of the call only when the result is fetched.
            if any(words in str(error) for words in DEVICE_ERRORS):
                return self._failure(function, error, "wrt" in call)
            return {"failed": f"was not judged, as the audit's own worker met {_in_brief(error)}"}

    def _failure(self, function: Any, error: BaseException, differentiating: bool) -> dict[str, Any]:
        message = _in_brief(error)
        limits = MISSING + (NOT_DIFFERENTIABLE if differentiating else ())
        if isinstance(error, NotImplementedError) or any(words in message for words in limits):
            return {"unsupported": message}
        if getattr(function, "__qualname__", "").startswith("layer_function") and _is_raised_in(function, error):
            return {"failed": f"was not called, as its entry in LAYERS gives no module with these weights ({message})"}
        return {"failed": f"raised {message}", "restart": any(words in str(error) for words in DEVICE_ERRORS)}

    def _flat(self, arrays: Any) -> list[Any]:
        return [None if array is None else self.framework.flat(array) for array in arrays]

    def _value(self, function: Any, dtype: str, call: dict[str, Any]) -> dict[str, Any]:
        framework = self.framework
        arguments = [framework.array(data, dtype) for data in call["arguments"]]
        result = framework.value(function, arguments)
        shape = list(map(int, result.shape))
        after = [argument.tolist() for argument in arguments]
        return {
            "value": framework.flat(result) if math.prod(shape) <= MAX_RESULT else [],
            "shape": shape,
            "dtype": framework.dtype(result),
            "changed": [[index, now] for index, now in enumerate(after) if now != call["arguments"][index]],
        }

    def _tape(self, function: Any, request: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
        arguments = [self.framework.array(data, request["dtype"]) for data in call["arguments"]]
        weights = self.framework.array(call.get("weights", 0.0), request["dtype"])
        function = _projector(function, call["projector"]) if "projector" in call else function
        known = frozenset(request["known"].split())
        with patched(request["patch"], self.defined) if "patch" in request else contextlib.nullcontext():
            return {"tape": wire.encode(self.framework.tape(function, arguments, call.get("wrt", []), weights, known))}

    def _derivatives(self, function: Any, dtype: str, call: dict[str, Any]) -> dict[str, Any]:
        def arrays(parts: list[Any]) -> list[Any]:
            return [self.framework.array(data, dtype) for data in parts]

        gradient, products = self.framework.derivatives(
            _projector(function, call["projector"]) if "projector" in call else function,
            arrays(call["arguments"]),
            call["wrt"],
            self.framework.array(call["weights"], dtype),
            call["power"],
            [arrays(direction) for direction in call["directions"]],
        )
        return {"gradient": self._flat(gradient), "products": [self._flat(product) for product in products]}
