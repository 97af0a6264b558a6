"""Small ONNX models. Import this only where onnx is installed."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper


def model(shape, *steps, batch="N", opset=20, kind=1):
    """A chain. A step is (operator, further inputs..., attributes); "x" is the input and "t1" the first output.

    A step reads the one before it, unless its attributes name another as `first`.
    """
    nodes, weights = [], []
    for number, (operator, *inputs) in enumerate(steps, 1):
        attributes = dict(inputs.pop()) if inputs and isinstance(inputs[-1], dict) else {}
        inputs = [attributes.pop("first", f"t{number - 1}" if number > 1 else "x"), *inputs]
        names = [item if isinstance(item, str) else f"w{number}.{k}" for k, item in enumerate(inputs)]
        for name, item in zip(names, inputs, strict=True):
            weights += [] if isinstance(item, str) else [onnx.numpy_helper.from_array(np.asarray(item), name)]
        nodes.append(helper.make_node(operator, names, [f"t{number}"], f"node{number}", **attributes))
    x = helper.make_tensor_value_info("x", kind, [batch, *shape])
    graph = helper.make_graph(
        nodes, "model", [x], [helper.make_tensor_value_info(f"t{len(steps)}", kind, None)], weights
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("lab", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def in_onnxruntime(proto, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, {"x": np.float32(x)})[0]
