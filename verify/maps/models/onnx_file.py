"""Opening an ONNX file, and its external weights, with a clear refusal of anything else."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import inliner

from verify.errors import InputError
from verify.kernel.numbers import MAX_ENTRIES
from verify.names import shortened

MAX_BYTES = 2**31
MAX_NODES = 50_000


def open_model(path: Path) -> onnx.ModelProto:
    """The model with all its weights inside it."""
    if path.stat().st_size >= MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB")
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise InputError(f"{path} is truncated, or is not an ONNX file") from None
    if not model.graph.output or not model.opset_import:
        raise InputError(f"{path} is empty or truncated, or is not an ONNX file: it has no graph or no operator set")
    if len(model.graph.node) > MAX_NODES:
        raise InputError(f"{path} has more than the limit of {MAX_NODES} nodes")
    budget = MAX_BYTES
    for tensor in _tensors(model):
        if min(tensor.dims, default=0) < 0 or math.prod(tensor.dims) > MAX_ENTRIES:
            raise InputError(f"the tensor {shortened(tensor.name, 80)} is beyond the limit of {MAX_ENTRIES} entries")
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            budget -= _load_external(tensor, path.parent, budget)
    return _inlined(model, path) if model.functions else model


def _inlined(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    sizes = {(function.domain, function.name): 1 for function in model.functions}
    for _ in range(32):  # a function that calls itself never settles
        sizes = {
            (function.domain, function.name): 1
            + sum(sizes.get((node.domain, node.op_type), 1) for node in function.node)
            for function in model.functions
        }
    calls_itself = any(
        sizes[function.domain, function.name] <= sizes.get((node.domain, node.op_type), 0)
        for function in model.functions
        for node in function.node
    )
    if calls_itself or sum(sizes.get((node.domain, node.op_type), 1) for node in model.graph.node) > MAX_NODES:
        raise InputError(f"the functions of {path} are recursive, or expand to more than {MAX_NODES} nodes")
    try:
        return inliner.inline_local_functions(model)
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise InputError(f"the functions of {path} are malformed: {shortened(str(error), 200)}") from None


def _tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    yield from model.graph.initializer
    for holder in (model.graph, *model.functions):
        yield from (item.t for node in holder.node for item in node.attribute if item.HasField("t"))


def _load_external(tensor: onnx.TensorProto, folder: Path, budget: int) -> int:
    """Read a tensor's bytes from a file in the model's folder, and give their number."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    try:
        file = Path(os.path.realpath(folder / location))
        offset, length = int(entries.get("offset", 0)), int(entries.get("length", -1))
    except ValueError:
        raise InputError(f"the external data of the tensor {shortened(tensor.name, 80)} is malformed") from None
    if not file.is_relative_to(os.path.realpath(folder)):
        raise InputError(
            f"the weights in {shortened(location, 200)} lie outside the model's folder, so they are not read"
        )
    if not file.is_file():
        raise InputError(f"the weights file {shortened(location, 200)} is missing; keep it beside the model")
    length = file.stat().st_size - offset if length < 0 else length
    if not 0 <= offset <= offset + length <= file.stat().st_size:
        raise InputError(f"the weights file {shortened(location, 200)} is truncated")
    if length > budget:
        raise InputError(f"the model's weights are beyond the limit of {MAX_BYTES >> 30} GiB")
    with file.open("rb") as stream:
        stream.seek(offset)
        tensor.raw_data = stream.read(length)
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]
    return length


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """The same entries; those of a float type that NumPy itself lacks, such as bfloat16, in float32."""
    is_foreign = "float" in array.dtype.name and not np.issubdtype(array.dtype, np.floating)
    return array.astype(np.float32) if is_foreign else array


def to_array(tensor: onnx.TensorProto) -> NDArray[Any]:
    try:
        array = onnx.numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError):
        raise InputError(f"the tensor {shortened(tensor.name, 80)} is truncated or malformed") from None
    if "float" in array.dtype.name and np.isnan(widened(array)).any():
        raise InputError(f"the weights {shortened(tensor.name, 80)} hold NaN")
    return array
