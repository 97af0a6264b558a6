"""A torch function or module, with some of its numbers made further inputs."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import torch

from verify.errors import InputError


class WithParameters(torch.nn.Module):  # type: ignore[misc]
    """Takes a flat sample and then the parameters. Each is an argument of the subject, or one of its own weights."""

    def __init__(self, subject: Callable[..., object], shape: tuple[int, ...], names: Sequence[str]) -> None:
        super().__init__()
        self.subject, self.shape, self.names = subject, shape, names
        is_module = isinstance(subject, torch.nn.Module)
        weights = dict([*subject.named_parameters(), *subject.named_buffers()]) if is_module else {}  # type: ignore[attr-defined]
        self.shapes = {name: weights[name].shape for name in names if name in weights}
        arguments: list[str] = []
        with suppress(ValueError):  # a built-in function has no signature
            arguments = list(inspect.signature(getattr(subject, "forward", subject)).parameters)[1:]
        for name in names:
            if name in self.shapes and weights[name].numel() != 1:
                raise InputError(f"the parameter {name} is {weights[name].numel()} numbers in the module, and not one")
            if name not in self.shapes and name not in arguments:
                known = ", ".join([*arguments, *weights][:12]) or "none"
                raise InputError(f"the subject has no argument or weight named {name}; it has {known}")

    def forward(self, z: torch.Tensor) -> object:
        size = math.prod(self.shape)
        x, values = z[:, :size].reshape(-1, *self.shape), dict(zip(self.names, z[0, size:], strict=True))
        weights = {name: values.pop(name).reshape(shape) for name, shape in self.shapes.items()}
        return torch.func.functional_call(self.subject, weights, (x,), values) if weights else self.subject(x, **values)
