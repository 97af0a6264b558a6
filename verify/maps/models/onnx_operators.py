"""What each ONNX operator computes, where one of its inputs depends on the model's input."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from verify.kernel.expressions import Expression
from verify.maps.models import operations, pointwise
from verify.maps.models.builder import Builder, Signal, Unsupported
from verify.maps.models.operations import Window, constants
from verify.maps.models.pointwise import Comparison, X, number

FLOAT_TYPES = {1: "float32", 10: "float16", 11: "float64", 16: "bfloat16"}  # by their numbers in TensorProto.DataType
EPSILON = float(np.float32(1e-5))
# Attributes that concern training, rounding, memory or other outputs, or that repeat what the shapes say.
WITHOUT_EFFECT = {"momentum", "ratio", "seed", "stash_type", "saturate", "round_mode", "consumed_inputs"}
WITHOUT_EFFECT |= {"storage_order", "broadcast", "kernel_shape", "noop_with_empty_axes"}
WITHOUT_EFFECT |= {"cubic_coeff_a", "nearest_mode", "extrapolation_value"}  # these belong to other modes of Resize


@dataclass(frozen=True)
class Call:
    """A node with its inputs. `call[k]` is None for an input that is left out."""

    builder: Builder
    operator: str
    inputs: list[Any]
    attributes: Mapping[str, Any]
    opset: int
    outputs: int
    asked: set[str] = field(default_factory=set)

    def __getitem__(self, index: int) -> Any:
        return self.inputs[index] if index < len(self.inputs) else None

    def get(self, name: str, default: object = None) -> Any:
        self.asked.add(name)
        return self.attributes.get(name, default)

    def integers(self, index: int, name: str) -> list[int] | None:
        """A list that older operator sets give as an attribute, and newer ones as an input."""
        given: list[int] | None = self.get(name) if self[index] is None else self[index].ravel().tolist()
        return given

    def result(self, table: Mapping[str, Callable[["Call"], object]]) -> Any:
        """What the node computes. An attribute that nothing asked for could change that, so it makes it unknown."""
        found = table[self.operator](self)
        if self.attributes.keys() - self.asked - WITHOUT_EFFECT:
            raise Unsupported
        return found

    def number(self, name: str, default: float) -> str:
        return number(np.float32(self.get(name, default)))

    @property
    def x(self) -> Signal:
        if not isinstance(self[0], Signal):
            raise Unsupported
        return self[0]


def _hard_sigmoid(call: Call) -> Expression:
    return "hardtanh", ("+", ("*", call.number("alpha", 0.2), X), call.number("beta", 0.5)), "0", "1"


def _shrink(call: Call) -> Expression:
    if call.number("lambd", 0.5) != call.number("bias", 0) or call.get("bias", 0) < 0:
        raise Unsupported  # it jumps
    return "softshrink", X, call.number("lambd", 0.5)


SAME_NAME = (
    *("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "Mish", "HardSwish", "Abs", "Sqrt", "Erf"),
    *("Exp", "Expm1", "Log", "Log1p", "Sin", "Cos", "Tan", "Sinh", "Cosh"),
    *("Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"),
)
ACTIVATIONS: Mapping[str, Callable[[Call], Expression]] = {
    **dict.fromkeys(SAME_NAME, lambda call: (call.operator.lower(), X)),
    "Reciprocal": lambda call: ("/", "1", X),
    "LeakyRelu": lambda call: ("leaky_relu", X, call.number("alpha", 0.01)),
    "Elu": lambda call: ("elu", X, call.number("alpha", 1)),
    "Celu": lambda call: ("celu", X, call.number("alpha", 1)),
    "Selu": lambda call: ("*", call.number("gamma", 1.0507010), ("elu", X, call.number("alpha", 1.6732632))),
    "Gelu": lambda call: ({b"none": "gelu", b"tanh": "gelu_tanh"}[call.get("approximate", b"none")], X),
    "Swish": lambda call: ("*", X, ("sigmoid", ("*", call.number("alpha", 1), X))),
    "HardSigmoid": _hard_sigmoid,
    "Shrink": _shrink,
}
ARITHMETIC = {"Add": "+", "Sum": "+", "Mean": "+", "Sub": "-", "Mul": "*", "Div": "/", "Max": "max", "Min": "min"}


def _arithmetic(call: Call) -> Signal:
    operands = (
        sorted(call.inputs, key=lambda item: not isinstance(item, Signal)) if call[2] is not None else call.inputs
    )
    return reduce(lambda a, b: pointwise.combine(call.builder, ARITHMETIC[call.operator], a, b), operands)  # type: ignore[no-any-return]


def _gemm(call: Call) -> Signal:
    a, b = (operations.swap_last(call[k]) if call.get(flag) else call[k] for k, flag in enumerate(("transA", "transB")))
    alpha, beta = call.get("alpha", 1), call.get("beta", 1)
    if alpha == 1 and (beta == 1 or call[2] is None):
        return operations.matmul(call.builder, a, b, call[2])
    if not isinstance(a, Signal):
        a = Signal(call.builder.wires(a))
    y = operations.matmul(call.builder, a, b)
    if isinstance(call[2], np.ndarray) and np.isfinite([beta, *call[2].flat]).all():
        exact = np.array([Fraction(entry) * Fraction(beta) for entry in call[2].ravel().tolist()], object)
        return pointwise.scale(call.builder, y, alpha, exact.reshape(call[2].shape))
    y = pointwise.scale(call.builder, y, alpha)
    bias = None if call[2] is None else pointwise.scale(call.builder, Signal(call.builder.wires(call[2])), beta)
    return y if bias is None else pointwise.combine(call.builder, "+", y, bias)


def _window(call: Call) -> Window:
    kernel = call[1].shape[2:] if call.operator.startswith("Conv") else call.get("kernel_shape")
    window = Window(kernel, call.get("strides", ()), call.get("pads", ()), call.get("dilations", ()))
    padding = call.get("auto_pad", b"NOTSET")
    if padding not in (b"NOTSET", b"", b"VALID", b"SAME_UPPER", b"SAME_LOWER"):
        raise Unsupported
    if padding.startswith(b"SAME"):
        along = list(zip(call.x.shape[2:], window.strides, window.extents, strict=True))
        totals = [(length - 1) // stride * stride + extent - length for length, stride, extent in along]
        if call.operator == "ConvTranspose":
            totals = [extent - stride for _, stride, extent in along]
            if call.opset < 11 or min(totals) < 0 or any(call.get("output_padding", ())):
                raise Unsupported  # versions and runtimes differ on these
        totals = [max(total, 0) for total in totals]
        less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
        window.pads = less + more if padding == b"SAME_UPPER" else more + less
    if padding == b"VALID" and (any(window.pads) or call.get("ceil_mode")):
        raise Unsupported  # the two contradict each other
    return window


def _conv_transpose(call: Call) -> Signal:
    if call.get("output_shape"):
        raise Unsupported
    settings = _window(call), call.get("group", 1), call.get("output_padding", ())
    return operations.conv_transpose(call.builder, call.x, call[1], call[2], *settings)


def _reduce(call: Call) -> Signal:
    constants(call[1])
    kind, x = call.operator.removeprefix("Reduce").lower(), call.x
    axes = call.integers(1, "axes")
    if not axes and call.get("noop_with_empty_axes"):
        raise Unsupported
    return operations.reduction(call.builder, kind, x, axes, bool(call.get("keepdims", 1)))


def _softmax(call: Call) -> Signal:
    rank = len(call.x.shape)
    axes = [call.get("axis", -1)] if call.opset >= 13 else list(range(call.get("axis", 1) % rank, rank))
    return operations.blockwise(call.builder, "softmax" if call.operator == "Softmax" else "log_softmax", call.x, axes)


def _layer_norm(call: Call) -> Signal:
    op = "layer_norm" if call.operator == "LayerNormalization" else "rms_norm"
    return operations.layer_norm(
        call.builder, op, call.x, call.get("axis", -1), call.get("epsilon", EPSILON), call[1], call[2]
    )


def _group_norm(call: Call) -> Signal:
    constants(call[1], call[2])
    groups = call.get("num_groups", call.x.shape[1])
    weight, bias = (np.repeat(call[k], call.x.shape[1] // len(call[k])) for k in (1, 2))
    return operations.group_norm(call.builder, call.x, groups, call.get("epsilon", EPSILON), weight, bias)


def _global_pool(call: Call) -> Signal:
    kind = "max" if call.operator == "GlobalMaxPool" else "mean"
    return operations.reduction(call.builder, kind, call.x, range(2, len(call.x.shape)), keep=True)


def _batch_norm(call: Call) -> Signal:
    if call.get("training_mode"):
        raise Unsupported
    x = call.x if call.get("spatial", 1) else call.x.reshape(call.x.shape[0], -1)
    weight, bias, mean, variance = (item.reshape(-1) for item in call.inputs[1:])
    y = operations.batch_norm(call.builder, x, weight, bias, mean, variance, call.get("epsilon", EPSILON))
    return y.reshape(*call.x.shape)


def resized_axes(call: Call) -> Iterator[tuple[int, int, Fraction]]:
    """For each axis that `Resize` is told about, its new length and its scale."""
    constants(*call.inputs[1:])
    if call.get("antialias") or call.get("exclude_outside"):
        raise Unsupported
    axes = call.get("axes", range(len(call[0].shape)))
    lengths, policy = [call[0].shape[axis] for axis in axes], call.get("keep_aspect_ratio_policy", b"stretch")
    if call[3] is None or not call[3].size:
        factors = list(map(Fraction, call[2].tolist()))
        sizes = [math.floor(length * factor) for length, factor in zip(lengths, factors, strict=True)]
        if sizes != np.floor(np.array(lengths, np.float32) * call[2]).tolist():
            raise Unsupported  # the length depends on how the product is rounded
    else:
        sizes = call[3].tolist()
        factors = [Fraction(size, length) for size, length in zip(sizes, lengths, strict=True)]
        if policy != b"stretch":
            factors = [{b"not_larger": min, b"not_smaller": max}[policy](factors)] * len(factors)
            sizes = [math.floor(length * factors[0] + Fraction(1, 2)) for length in lengths]
    return zip(axes, sizes, factors, strict=True)


def _interpolate(call: Call) -> Signal:
    """`Resize` in its linear mode."""
    x, placing = call.x, call.get("coordinate_transformation_mode", b"half_pixel").decode()
    if call.get("mode") != b"linear":
        raise Unsupported
    for axis, size, factor in resized_axes(call):
        x = operations.interpolate(call.builder, x, axis, size, factor, placing)
    return x


def _cumulative_sum(call: Call) -> Signal:
    if call.get("exclusive") or call.get("reverse") or isinstance(call[1], Signal):
        raise Unsupported
    return operations.cumulative_sum(call.builder, call.x, call[1].item())


def _dropout(call: Call) -> Signal:
    is_training = call[2] is not None and (isinstance(call[2], Signal) or bool(np.any(call[2])))
    if is_training:
        raise Unsupported
    return call.x


REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
OPERATORS: Mapping[str, Callable[[Call], Any]] = {
    **dict.fromkeys(ACTIVATIONS, lambda call: pointwise.apply(call.builder, ACTIVATIONS[call.operator](call), call.x)),
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    **dict.fromkeys(("Greater", "GreaterOrEqual"), lambda call: Comparison(call[0], call[1])),
    **dict.fromkeys(("Less", "LessOrEqual"), lambda call: Comparison(call[1], call[0])),
    "Dropout": _dropout,
    **dict.fromkeys([f"Reduce{kind}" for kind in REDUCTIONS], _reduce),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool"), _global_pool),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _layer_norm),
    **dict.fromkeys(("GroupNormalization", "InstanceNormalization"), _group_norm),
    "BatchNormalization": _batch_norm,
    "Mean": lambda call: pointwise.scale(call.builder, _arithmetic(call), Fraction(1, len(call.inputs))),
    "Einsum": lambda call: operations.einsum(call.builder, call.get("equation").decode(), call.inputs),
    "Resize": _interpolate,
    "Neg": lambda call: pointwise.scale(call.builder, call.x, -1),
    "Pow": lambda call: pointwise.power(call.builder, call[0], call[1]),
    "Clip": lambda call: pointwise.clip(call.builder, call.x, call.get("min", call[1]), call.get("max", call[2])),
    "PRelu": lambda call: pointwise.prelu(call.builder, call.x, call[1]),
    "Where": lambda call: pointwise.where(call.builder, call[0], call[1], call[2]),
    "CumSum": _cumulative_sum,
    "Gemm": _gemm,
    "MatMul": lambda call: operations.matmul(call.builder, call[0], call[1]),
    "Conv": lambda call: operations.conv(call.builder, call.x, call[1], call[2], _window(call), call.get("group", 1)),
    "ConvTranspose": _conv_transpose,
    "MaxPool": lambda call: operations.max_pool(call.builder, call.x, _window(call), call.get("ceil_mode")),
    "AveragePool": lambda call: operations.average_pool(
        call.builder, call.x, _window(call), call.get("ceil_mode"), call.get("count_include_pad")
    ),
}
