"""Networks as ONNX models in float64, from `x` of shape (batch, inputs) to `y` of shape (batch, outputs)."""

from functools import reduce
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from verify.checks.approximation.networks import Convolutional, Narrow, Network, Residual, Shallow
from verify.errors import InputError
from verify.kernel.expressions import Expression, bottom_up, is_variable, operator_of, read_expression
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate
from verify.reference import matrix
from verify.reference.feedforward import Affine

OPSET, IR_VERSION = 17, 8

# Operators with attributes, such as LeakyRelu, hold them in float32. So every activation is spelt in primitives.
OPERATORS = {
    **{"+": "Add", "*": "Mul", "/": "Div", "^": "Pow"},
    **{name: name.capitalize() for name in ("abs", "min", "max", "exp", "log", "sin", "cos", "atan", "erf")},
    **{name: name.capitalize() for name in ("sinh", "cosh", "tanh", "asinh", "sigmoid", "softplus")},
}


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def node(self, operator: str, *inputs: object, **attributes: Any) -> str:
        """An input is the name of a value, or an array to store."""
        names = [item if isinstance(item, str) else self._stored(item) for item in inputs]
        output = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def _stored(self, array: object) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"weight_{len(self.weights)}"))
        return str(self.weights[-1].name)

    def affine(self, layer: Affine, x: str) -> str:
        return self.node("Gemm", x, layer.weight, layer.bias, transB=1)

    def activation(self, expression: Expression, x: str) -> str:
        def node(part: Expression, values: list[object]) -> Any:
            if not any(isinstance(value, str) for value in values):
                return evaluate(part, [])
            if part[0] == "max" and part[2] == "0":
                return self.node("Relu", values[0])
            if part[0] == "sinc":  # it is even, and exactly 1 in float64 long before the argument is this small
                size = self.node("Max", self.node("Abs", values[0]), np.float64(1e-100))
                return self.node("Div", self.node("Sin", size), size)
            if len(values) == 1 and part[0] not in ("+", "*"):
                return self.node(OPERATORS[operator_of(part)], values[0])
            return reduce(lambda left, right: self.node(OPERATORS[operator_of(part)], left, right), values)

        return str(
            bottom_up(read_expression(expression, 1), lambda leaf: x if is_variable(leaf) else evaluate(leaf, []), node)
        )

    def narrow(self, network: Narrow, x: str) -> str:
        for layer in network.layers[:-1]:
            x = self.node("Relu", self.affine(layer, x))
        return self.affine(network.layers[-1], x)

    def convolutional(self, network: Convolutional, x: str) -> str:
        x = self.node("Unsqueeze", x, np.array([1], np.int64))
        for taps, bias in zip(network.filters, network.biases, strict=True):
            # ONNX's Conv is a correlation, and its bias cannot vary with position.
            x = self.node("Conv", x, taps[None, None, ::-1], kernel_shape=[len(taps)], pads=[len(taps) - 1] * 2)
            x = self.node("Relu", self.node("Sub", x, bias))
        return self.affine(network.output, self.node("Flatten", x))

    def residual(self, network: Residual, x: str) -> str:
        if network.padding:
            x = self.node("MatMul", x, np.eye(network.inputs, network.inputs + network.padding))
        for u, b, v in zip(network.u, network.b, network.v, strict=True):
            neuron = self.node("Relu", self.affine(Affine(u[None], b[None]), x))
            x = self.node("Add", x, self.node("MatMul", neuron, v[None]))
        return self.node("MatMul", x, network.output.T)

    def chain(self, graph: Graph, x: str) -> str:
        for number, layer in enumerate(graph.layers):
            if layer.sources != (number,) or layer.op not in ("affine", "exp_affine", "activation"):
                raise InputError("only a chain of dense layers, exp(A) layers and activations can be saved")
            if layer.op == "activation":
                x = self.activation(layer["expression"], x)
            else:
                arrays = {name: np.asarray(array, float) for name, array in layer.fields.items()}
                weight = arrays["weight"] if layer.op == "affine" else matrix.expm(arrays["generator"])
                x = self.affine(Affine(weight, arrays["bias"]), x)
        return x

    def write(self, network: Network | Graph, x: str) -> str:
        match network:
            case Shallow():
                return self.affine(network.output, self.activation(network.activation, self.affine(network.hidden, x)))
            case Narrow():
                return self.narrow(network, x)
            case Convolutional():
                return self.convolutional(network, x)
            case Residual():
                return self.residual(network, x)
        return self.chain(network, x)


def to_onnx(network: Network | Graph, inputs: int, readout: Expression, claim: str) -> ModelProto:
    """`readout` acts on each output, and `claim` becomes the model's description."""
    writer = _Writer()
    writer.activation(readout, writer.write(network, "x"))
    writer.nodes[-1].output[0] = "y"
    point = np.zeros((1, inputs))
    outputs = network.outputs if isinstance(network, Graph) else network(point).shape[1]
    first, last = (
        [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["batch", size])]
        for name, size in (("x", inputs), ("y", outputs))
    )
    graph = helper.make_graph(writer.nodes, "approximation", first, last, writer.weights)
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="verify", doc_string=claim
    )
