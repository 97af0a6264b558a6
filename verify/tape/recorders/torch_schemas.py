"""What an ATen operator's schema and tags say about a call of it."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import torch

# They share their argument's storage, though their schemas do not say so.
UNDECLARED_VIEWS = ("aten::_unsafe_view", "aten::unsafe_split", "aten::unsafe_split_with_sizes")
# In training they update their running statistics, though their schemas do not say so.
UNDECLARED_WRITES = ("aten::native_batch_norm", "aten::cudnn_batch_norm", "aten::miopen_batch_norm")
# They use the shape and dtype of `self`, and none of its entries.
SHAPE_ONLY = frozenset(
    [f"aten::{kind}_like" for kind in ("zeros", "ones", "empty", "full", "rand", "randn")]
    + [f"aten::new_{kind}" for kind in ("zeros", "ones", "empty", "full", "empty_strided")]
    + ["aten::fill_", "aten::fill", "aten::zero_", "aten::copy_", "aten::is_same_size"]
)


class Schema(NamedTuple):
    operator: str
    overload: str
    defaults: dict[str, Any]
    written: tuple[str, ...]
    out: tuple[str, ...]  # arguments that only receive a result
    is_view: bool
    is_seeded: bool
    has_dynamic_shape: bool
    is_composite: bool

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        return {**self.defaults, **dict(zip(self.defaults, args)), **kwargs}

    def overwritten(self, given: dict[str, Any]) -> tuple[str, ...]:
        if self.operator in UNDECLARED_WRITES and given["training"]:
            return (*self.written, *(name for name in ("running_mean", "running_var") if given[name] is not None))
        return self.written

    def draws(self, given: dict[str, Any]) -> bool:
        """Attention, dropout and RReLU are tagged as random even where they are told to draw nothing."""
        switches = [given[name] for name in ("dropout_p", "train", "training") if given.get(name) is not None]
        return self.is_seeded and all(switches)

    def selectors(self, given: dict[str, Any]) -> list[Any]:
        """The arguments whose entries decide the result's shape."""
        if not self.has_dynamic_shape:
            return []
        if self.operator == "aten::index":
            return [index for index in given["indices"] if index is not None and index.dtype in ("bool", "uint8")]
        return [given["mask"]] if self.operator == "aten::masked_select" else list(given.values())


@lru_cache(maxsize=None)
def schema_of(operator: Any) -> Schema:
    schema, tags = operator._schema, operator.tags
    written = [item for item in schema.arguments if item.alias_info and item.alias_info.is_write]
    # `is_view` alone would trust a third party's schema.
    is_view = operator.is_view or torch.Tag.inplace_view in tags or schema.name in UNDECLARED_VIEWS
    return Schema(
        schema.name,
        schema.overload_name,
        {item.name: item.default_value for item in schema.arguments},
        tuple(item.name for item in written),
        tuple(item.name for item in written if item.kwarg_only and operator.namespace == "aten"),
        is_view and operator.namespace in ("aten", "prims"),
        torch.Tag.nondeterministic_seeded in tags,
        torch.Tag.dynamic_output_shape in tags,
        torch._C._dispatch_has_kernel(operator.name())
        and operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd),
    )
