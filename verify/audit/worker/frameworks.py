"""NumPy, PyTorch and JAX behind one interface: arrays, values, derivatives and tapes."""

from __future__ import annotations

import contextlib
import math
from typing import TYPE_CHECKING, Any, Container

import numpy as np

if TYPE_CHECKING:
    from ...tape.data import Tape

# JAX's names for the precisions at which a GPU multiplies float32 in TF32. Others name an algorithm, as F32_F32_F32.
TF32_PRECISIONS = ("none", "default", "high", "fastest", "bfloat16", "bfloat16_3x", "tensorfloat32")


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

    def tape(self, function: Any, arguments: list[Any], wrt: list[int], weights: Any, known: Container[str]) -> Tape:
        """Of the call, and with `wrt` of the gradient of Σ weights·f too. `known` are the operators that we replay."""
        raise NotImplementedError("a NumPy function cannot be recorded")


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

    @contextlib.contextmanager
    def mode(self, dtype: str) -> Any:
        # TorchScript rewrites a function after a few calls, so that results would depend on what ran before.
        with self.torch.jit.optimized_execution(False), self.torch.inference_mode(False), self.torch.enable_grad():
            yield

    def array(self, data: Any, dtype: str) -> Any:
        return self.torch.tensor(data, dtype=getattr(self.torch, dtype), device=self.device)

    def flat(self, array: Any) -> Any:
        if isinstance(array, self.torch.Tensor) and array.is_floating_point():
            return array.detach().clone().reshape(-1).tolist()  # a lazy tensor of zeros has no entries until cloned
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

    def tape(self, function: Any, arguments: list[Any], wrt: list[int], weights: Any, known: Container[str]) -> Tape:
        from ...tape.recorders.torch_recorder import record

        def on_copies(*arrays: Any) -> Any:
            return function(*(array.clone() if array.requires_grad else array for array in arrays))

        def cotangents(outputs: list[Any]) -> list[Any]:
            return [weights.reshape(output.shape) for output in outputs]

        for index in wrt:
            arguments[index].requires_grad_()
        return record(on_copies, arguments, cotangents=cotangents if wrt else None, known=known)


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

    def tape(self, function: Any, arguments: list[Any], wrt: list[int], weights: Any, known: Container[str]) -> Tape:
        from ...tape.recorders.jax_recorder import record

        def cotangents(outputs: list[Any]) -> list[Any]:
            return [weights.reshape(output.shape).astype(output.dtype) for output in outputs]

        return record(function, arguments, wrt=wrt, cotangents=cotangents if wrt else None)


FRAMEWORKS: dict[str, type[NumPy]] = {"numpy": NumPy, "torch": Torch, "jax": Jax}
