"""The types and shapes of a node's outputs, by ONNX's own inference."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

MAX_SETTING = 4096  # entries of a constant, such as a shape, whose values inference is given


class Type(NamedTuple):
    """`kind` is a TensorProto.DataType, or 0 for a sequence. `shape` is None unless every length is known."""

    kind: int
    shape: tuple[int, ...] | None


def standing_alone(node: onnx.NodeProto, inputs: Sequence[object]) -> onnx.NodeProto:
    """The node, with its inputs and outputs named by their places."""
    names = ["" if item is None else f"input {k}" for k, item in enumerate(inputs)]
    alone = helper.make_node(node.op_type, names, [f"output {k}" if x else "" for k, x in enumerate(node.output)])
    alone.attribute.extend(node.attribute)
    return alone


def infer(node: onnx.NodeProto, inputs: Sequence[Any], kinds: Sequence[int], opset: int) -> list[Type]:
    """For a node that stands alone. Raises ValueError if it is no valid use of its operator."""
    types, settings = {}, {}
    for name, item, kind in zip(node.input, inputs, kinds, strict=True):
        if isinstance(item, list):
            types[name] = helper.make_sequence_type_proto(helper.make_tensor_type_proto(kind, None))
        elif item is not None:
            types[name] = helper.make_tensor_type_proto(kind, item.shape)
        if isinstance(item, np.ndarray) and item.size <= MAX_SETTING and item.ndim <= 1:
            settings[name] = onnx.numpy_helper.from_array(item)
    try:
        schema, opsets = onnx.defs.get_schema(node.op_type, opset), [helper.make_opsetid("", opset)]
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, settings, opset_imports=opsets)
    except (onnx.defs.SchemaError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ValueError(str(error)) from None
    return [_read(found.get(name, onnx.TypeProto())) for name in node.output]


def _read(proto: onnx.TypeProto) -> Type:
    tensor = proto.tensor_type
    is_known = tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim)
    return Type(tensor.elem_type, tuple(dim.dim_value for dim in tensor.shape.dim) if is_known else None)
