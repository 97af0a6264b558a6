"""A torch function or module, with some of its numbers made further inputs."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import torch
from torch.utils._pytree import tree_map_only

from verify.errors import InputError


class _Substituting(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Puts a value in the place of a weight however the code reaches it: by name, from a list, or through a view."""

    def __init__(self, pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> None:
        super().__init__()
        self.pairs = pairs  # a weight of one number, and its value

    def substituted(self, tensor: torch.Tensor) -> torch.Tensor:
        for weight, value in self.pairs:
            is_alias = torch._C._is_alias_of(tensor, weight)
            if is_alias and tensor.numel() == 1 and tensor.storage_offset() == weight.storage_offset():
                return value.reshape(tensor.shape)
        return tensor

    def __torch_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        given, named = tree_map_only(torch.Tensor, self.substituted, (args, kwargs or {}))
        return function(*given, **named)


class WithParameters(torch.nn.Module):  # type: ignore[misc]
    """Takes a flat sample and then the parameters. Each is an argument of the subject, or one of its own weights."""

    def __init__(self, subject: Callable[..., object], shape: tuple[int, ...], names: Sequence[str]) -> None:
        super().__init__()
        self.subject, self.shape, self.names = subject, shape, names
        is_module = isinstance(subject, torch.nn.Module)
        weights = dict([*subject.named_parameters(), *subject.named_buffers()]) if is_module else {}  # type: ignore[attr-defined]
        self.weights = {name: weights[name] for name in names if name in weights}
        arguments: list[str] = []
        with suppress(ValueError):  # a built-in function has no signature
            arguments = list(inspect.signature(getattr(subject, "forward", subject)).parameters)[1:]
        for name in names:
            if name in self.weights and weights[name].numel() != 1:
                raise InputError(f"the parameter {name} is {weights[name].numel()} numbers in the module, and not one")
            if name not in self.weights and name not in arguments:
                known = ", ".join([*arguments, *weights][:12]) or "none"
                raise InputError(f"the subject has no argument or weight named {name}; it has {known}")

    def forward(self, z: torch.Tensor) -> object:
        size = math.prod(self.shape)
        x, values = z[:, :size].reshape(-1, *self.shape), dict(zip(self.names, z[0, size:], strict=True))
        if not self.weights:
            return self.subject(x, **values)
        with _Substituting([(weight, values.pop(name)) for name, weight in self.weights.items()]):
            return self.subject(x, **values)
