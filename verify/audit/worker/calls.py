"""Calling an adapter's functions in NumPy, PyTorch or JAX. Plain data goes in and comes out."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import marshal
import math
import traceback
import warnings
from typing import Any

import numpy as np

# How the frameworks word a missing kernel or derivative, which is a limit and no fault.
MISSING = ("not implemented for", "is not implemented", "Unsupported dtype", "unsupported in linalg")
NOT_DIFFERENTIABLE = ("requires grad", "does not require grad", "once_differentiable", "Tracer", "does not work for")
# After one of these, as PyTorch and JAX word them, every later call of the process fails too.
DEVICE_ERRORS = ("CUDA error", "CUDA_ERROR_")
# JAX's names for the precisions at which a GPU multiplies float32 in TF32. Others name an algorithm, as F32_F32_F32.
TF32_PRECISIONS = ("none", "default", "high", "fastest", "bfloat16", "bfloat16_3x", "tensorfloat32")
MAX_RESULT = 10**6


class Refusal(Exception):
    """The adapter cannot be audited as asked. The message says why."""


class Raised(Exception):
    """The audited code raised the exception that is this one's cause. Any other exception is our own."""


class Unusable(Exception):
    """The audited code gave something that cannot be judged. The message completes the sentence "It …"."""


@contextlib.contextmanager
def audited_code() -> Any:
    try:
        yield
    except Unusable:
        raise
    except (Exception, SystemExit) as error:
        raise Raised from error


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


class NumPy:
    dtypes: tuple[str, ...] = ("float64", "float32", "float16")
    was_compiled = False

    def __init__(self, device: str) -> None:
        if device != "cpu":
            raise Refusal(
                f'a NumPy adapter runs on the CPU, not on {device}: drop --device, or set FRAMEWORK = "torch"'
            )
        self.settings: dict[str, Any] = {"device": device}

    def turn_to(self, task: tuple[str, str]) -> None:
        """The next calls are of this operation and dtype."""

    def mode(self, dtype: str) -> Any:
        return np.errstate(all="ignore")

    def array(self, data: Any, dtype: str) -> Any:
        return np.array(data, dtype=dtype)

    def flat(self, array: Any) -> Any:
        array = np.asarray(array)
        if array.dtype.kind == "c":
            array = np.where(array.imag == 0, array.real, np.nan)
        return array.astype(np.float64).ravel().tolist()

    def checked(self, result: Any) -> Any:
        """The result, if it is one array of numbers."""
        if hasattr(result, "shape") and hasattr(result, "dtype") and not isinstance(result, np.ndarray):
            return result
        with contextlib.suppress(ValueError, TypeError, RuntimeError):
            if not isinstance(result, tuple) and np.asarray(result).dtype.kind in "biufc":
                return np.asarray(result)
        kind = "None" if result is None else f"a {type(result).__name__}"
        raise Unusable(f"returned {kind}, which is not an array of numbers")

    def fitted(self, result: Any, weights: Any) -> Any:
        """The result in the shape of the weights."""
        if math.prod(self.checked(result).shape) != math.prod(weights.shape):
            raise NotImplementedError("a result of the wrong size has no derivative to compare")
        return self.checked(result).reshape(weights.shape)

    def dtype(self, array: Any) -> str:
        return str(array.dtype).replace("torch.", "")

    def value(self, function: Any, arguments: list[Any]) -> Any:
        with audited_code():
            return self.checked(function(*arguments))

    def derivatives(
        self, function: Any, arguments: list[Any], wrt: list[int], weights: Any, power: int, directions: list[Any]
    ) -> tuple[Any, list[Any]]:
        """The gradient of Σ weights·f^power in the arguments `wrt`, and the Hessian times each direction."""
        raise NotImplementedError("NumPy has no automatic differentiation")


class Torch(NumPy):
    dtypes = ("float64", "float32", "float16", "bfloat16")

    def __init__(self, device: str) -> None:
        import torch

        self.torch: Any = torch
        self.device = device
        self.settings = {"device": device}
        if device != "cpu":
            count = torch.cuda.device_count() if torch.cuda.is_available() else 0
            if int(device.partition(":")[2] or 0) >= count:
                raise Refusal(
                    f"there is no device {device}: torch {torch.__version__} sees {count} CUDA devices. "
                    "Drop --device, or use --python with a CUDA build on a machine with a GPU"
                )
            self.settings.update(
                device_name=torch.cuda.get_device_name(device),
                tf32_matmul=self._uses_tf32(torch.backends.cuda.matmul),
                tf32_convolution=self._uses_tf32(torch.backends.cudnn, "conv"),
            )

    @staticmethod
    def _uses_tf32(backend: Any, kernel: str = "") -> bool:
        try:
            return bool(backend.allow_tf32)
        except RuntimeError:  # the old flag cannot be read once the newer setting has been used
            return bool(getattr(backend, kernel, backend).fp32_precision == "tf32")

    def mode(self, dtype: str) -> Any:
        # TorchScript rewrites a function after a few calls, so that results would depend on what ran before.
        return self.torch.jit.optimized_execution(False)

    def array(self, data: Any, dtype: str) -> Any:
        return self.torch.tensor(data, dtype=getattr(self.torch, dtype), device=self.device)

    def flat(self, array: Any) -> Any:
        if isinstance(array, self.torch.Tensor) and array.is_floating_point():
            return array.detach().reshape(-1).tolist()
        return super().flat(array.numpy(force=True) if isinstance(array, self.torch.Tensor) else array)

    def derivatives(
        self, function: Any, arguments: list[Any], wrt: list[int], weights: Any, power: int, directions: list[Any]
    ) -> tuple[Any, list[Any]]:
        leaves = [arguments[index].requires_grad_() for index in wrt]
        # Copies, since a function that overwrites an argument may not do so to a leaf.
        result = self.fitted(self.value(function, [argument.clone() for argument in arguments]), weights)
        unreached = [None] * len(leaves)
        if not getattr(result, "requires_grad", False):
            return unreached, [unreached] * len(directions)
        # Under any nonlinear loss the weights are in the graph, and a dropped second derivative then passes silently.
        loss = (weights.requires_grad_(bool(directions)) * (result if power == 1 else result**power)).sum()
        with audited_code():
            gradient = self.torch.autograd.grad(loss, leaves, allow_unused=True, create_graph=bool(directions))
        products = []
        for direction in directions:
            slope: Any = sum((part * direction[index]).sum() for index, part in enumerate(gradient) if part is not None)
            if getattr(slope, "requires_grad", False):
                # Unlike `grad`, this meets the error that a function marked as differentiable only once has left.
                with audited_code():
                    slope.backward(retain_graph=True)
            elif isinstance(slope, self.torch.Tensor):
                raise NotImplementedError("the backward pass is not differentiable")
            products.append([leaf.grad for leaf in leaves])
            for leaf in leaves:
                leaf.grad = None
        return gradient, products


class Jax(NumPy):
    dtypes = Torch.dtypes

    def __init__(self, device: str) -> None:
        import jax

        self.jax: Any = jax
        self.compiled: dict[Any, Any] = {}
        self.task = ("", "")
        platform, _, index = device.partition(":")
        try:
            self.device = jax.devices(platform)[int(index or 0)]
        except (RuntimeError, IndexError):
            raise Refusal(
                f"there is no device {device}: jax {jax.__version__} sees only {jax.devices()}. "
                "Drop --device, or use --python with a CUDA build on a machine with a GPU"
            ) from None
        self.settings = {"device": device}
        if device != "cpu":
            precision = str(jax.config.jax_default_matmul_precision).lower()
            tf32 = precision in TF32_PRECISIONS or precision.startswith("tf32")
            self.settings.update(device_name=self.device.device_kind, tf32_matmul=tf32, tf32_convolution=tf32)

    def turn_to(self, task: tuple[str, str]) -> None:
        # Compiled functions take tens of megabytes for each shape, and those of earlier tasks are not called again.
        if task != self.task and self.compiled:
            self.jax.clear_caches()
            self.compiled.clear()
        self.task = task

    @contextlib.contextmanager
    def mode(self, dtype: str) -> Any:
        before = self.jax.config.jax_enable_x64
        self.jax.config.update("jax_enable_x64", dtype == "float64")
        try:
            with self.jax.default_device(self.device):
                yield
        finally:
            self.jax.config.update("jax_enable_x64", before)

    def array(self, data: Any, dtype: str) -> Any:
        return self.jax.device_put(np.array(data, dtype=getattr(self.jax.numpy, dtype)), self.device)

    def _run(self, key: Any, function: Any, *arguments: Any) -> Any:
        """Compiled, unless the function branches on its values."""
        if key not in self.compiled:
            self.compiled[key] = self.jax.jit(function)
        self.was_compiled = self.compiled[key] is not None
        with audited_code():
            if self.was_compiled:
                try:
                    return self.jax.block_until_ready(self.compiled[key](*arguments))
                except (self.jax.errors.JAXTypeError, self.jax.errors.JAXIndexError):
                    self.compiled[key], self.was_compiled = None, False
            return self.jax.block_until_ready(function(*arguments))

    def value(self, function: Any, arguments: list[Any]) -> Any:
        return self._run(function, lambda *arrays: self.checked(function(*arrays)), *arguments)

    def derivatives(
        self, function: Any, arguments: list[Any], wrt: list[int], weights: Any, power: int, directions: list[Any]
    ) -> tuple[Any, list[Any]]:
        def loss(moving: list[Any], arguments: list[Any], weights: Any) -> Any:
            arguments = [moving[wrt.index(index)] if index in wrt else fixed for index, fixed in enumerate(arguments)]
            result = self.fitted(function(*arguments), weights)
            return (weights * (result if power == 1 else result**power)).sum()

        def second(moving: list[Any], arguments: list[Any], weights: Any, direction: list[Any]) -> Any:
            gradient, pull_back = self.jax.vjp(lambda point: self.jax.grad(loss)(point, arguments, weights), moving)
            return gradient, pull_back(direction)[0]

        key = (function, tuple(wrt), power, bool(directions))
        inputs = ([arguments[index] for index in wrt], arguments, weights)
        if not directions:
            return self._run(key, self.jax.grad(loss), *inputs), []
        pairs = [self._run(key, second, *inputs, direction) for direction in directions]
        return pairs[0][0], [product for _, product in pairs]


FRAMEWORKS = {"numpy": NumPy, "torch": Torch, "jax": Jax}


class Calls:
    """The functions that an adapter's global names declare, ready to be called on a device."""

    def __init__(self, names: dict[str, Any], device: str) -> None:
        self.names = names
        self.name = str(names.get("FRAMEWORK", "numpy")).strip().lower()
        if self.name not in FRAMEWORKS:
            raise Refusal(f'FRAMEWORK is "numpy", "torch" or "jax", not {self.name!r}')
        self.functions, self.layers = (self._table(names, table) for table in ("OPS", "LAYERS"))
        if not self.functions and not self.layers:
            raise Refusal('the adapter declares nothing to audit: define OPS = {"poincare.dist": function, ...}')
        if self.layers and self.name != "torch":
            raise Refusal('LAYERS holds torch modules, so it needs FRAMEWORK = "torch"')
        self.framework = FRAMEWORKS[self.name](device)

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
            "dtypes": self.names.get("DTYPES"),
            "available": list(self.framework.dtypes),
            "clamps": self.names.get("CLAMPS", []),
            "settings": self.framework.settings,
        }

    def run(self, request: dict[str, Any], before_call: Any = lambda: None) -> list[dict[str, Any]]:
        """A reply to each call. With `digest`, their hash follows them; or comes "alone", to save writing numbers."""
        name, dtype = request["op"], request["dtype"]
        function = self.functions.get(name) or layer_function(self.layers[name], request["batched"])
        replies = []
        self.framework.turn_to((name, dtype))
        with warnings.catch_warnings(), self.framework.mode(dtype):
            warnings.simplefilter("ignore")
            for call in map(json.loads, request["calls"]):
                before_call()
                replies.append(dict(self._reply(function, dtype, call), compiled=self.framework.was_compiled))
        if "digest" not in request:
            return replies
        summary = {"digest": _digest(replies), "restart": any(reply.get("restart") for reply in replies)}
        return [summary] if request["digest"] == "alone" else [*replies, summary]

    def _reply(self, function: Any, dtype: str, call: dict[str, Any]) -> dict[str, Any]:
        try:
            return (self._derivatives if "wrt" in call else self._value)(function, dtype, call)
        except NotImplementedError as error:
            return {"unsupported": str(error)}
        except Unusable as error:
            return {"failed": str(error)}
        except Raised as raised:
            error_raised = raised.__cause__
            assert error_raised is not None
            return self._failure(function, error_raised, "wrt" in call)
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
        if function not in self.functions.values() and _is_raised_in(function, error):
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
