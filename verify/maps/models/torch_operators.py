"""What each of torch's ATen operators computes, where one of its arguments depends on the model's input."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from verify.kernel.expressions import Expression
from verify.maps.models import matrices, operations, pointwise, radial, spectral
from verify.maps.models.builder import Builder, Signal, Unsupported
from verify.maps.models.operations import Window
from verify.maps.models.pointwise import Comparison, X, number

# The arguments by the names in the operator's schema, with the first also as `x`, and `builder` and `operator`.
Call: TypeAlias = SimpleNamespace


def _softplus(call: Call) -> Expression:
    if math.exp(-call.threshold) > pointwise.SOFTPLUS_JUMP * abs(call.beta):
        raise Unsupported  # it jumps at its threshold
    call.builder.note(pointwise.SOFTPLUS_NOTE)
    return ("softplus", X) if call.beta == 1 else ("/", ("softplus", ("*", number(call.beta), X)), number(call.beta))


def _elu(call: Call) -> Expression:
    if call.input_scale != 1:
        raise Unsupported
    return (
        ("elu", X, number(call.alpha)) if call.scale == 1 else ("*", number(call.scale), ("elu", X, number(call.alpha)))
    )


def _threshold(call: Call) -> Expression:
    if call.threshold != call.value:
        raise Unsupported  # it jumps
    return "max", X, number(call.value)


def _logit(call: Call) -> Expression:
    if call.eps is None or call.eps < 0:
        return "logit", X
    return "logit", ("hardtanh", X, number(call.eps), number(1 - Fraction(call.eps)))


SAME_NAME = (
    *("relu", "sigmoid", "tanh", "silu", "mish", "hardswish", "hardsigmoid", "abs", "sqrt", "erf"),
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh"),
    *("asin", "acos", "atan", "asinh", "acosh", "atanh"),
)
ACTIVATIONS: Mapping[str, Callable[[Call], Expression]] = {
    **dict.fromkeys(SAME_NAME, lambda call: (call.operator, X)),
    "reciprocal": lambda call: ("/", "1", X),
    "rsqrt": lambda call: ("^", X, "-1/2"),
    "log_sigmoid_forward": lambda call: ("logsigmoid", X),
    "leaky_relu": lambda call: ("leaky_relu", X, number(call.negative_slope)),
    "celu": lambda call: ("celu", X, number(call.alpha)),
    "gelu": lambda call: ({"none": "gelu", "tanh": "gelu_tanh"}[call.approximate], X),
    "softshrink": lambda call: ("softshrink", X, number(call.lambd)),
    "erfc": lambda call: ("+", "1", ("*", "-1", ("erf", X))),
    "exp2": lambda call: ("exp", ("*", X, ("log", "2"))),
    "sinc": lambda call: ("sinc", ("*", "pi", X)),
    "logit": _logit,
    "elu": _elu,
    "softplus": _softplus,
    "threshold": _threshold,
}
COMPARISONS = ("gt", "ge", "lt", "le")
ARITHMETIC = {"add": "+", "sub": "-", "rsub": "-", "mul": "*", "div": "/", "maximum": "max", "minimum": "min"}


def _arithmetic(call: Call) -> Signal:
    if getattr(call, "rounding_mode", None):
        raise Unsupported
    a, b = (call.other, call.x) if call.operator == "rsub" else (call.x, call.other)
    if call.operator == "mul" and (signed := pointwise.times_sign(call.builder, a, b)):
        return signed
    if getattr(call, "alpha", 1) != 1:
        b = pointwise.scale(call.builder, Signal(call.builder.wires(b)), call.alpha)
    return pointwise.combine(call.builder, ARITHMETIC[call.operator], a, b)


def _product_and_sum(call: Call) -> Signal:
    if call.alpha != 1 or call.beta != 1:
        raise Unsupported
    a, b = (call.mat1, call.mat2) if call.operator == "addmm" else (call.batch1, call.batch2)
    return operations.matmul(call.builder, a, b, call.x)


def _window(call: Call, kernel: list[int]) -> Window:
    axes = len(call.x.shape) - 2
    settings = kernel, call.stride or kernel, call.padding, getattr(call, "dilation", [1])
    kernel, strides, pads, dilations = (list(item) * (axes // len(item)) for item in settings)
    return Window(kernel, strides, pads * 2, dilations)


def _convolution(call: Call) -> Signal:
    operations.constants(call.weight)
    settings = call.builder, call.x, call.weight, call.bias, _window(call, call.weight.shape[2:]), call.groups
    return operations.conv_transpose(*settings, call.output_padding) if call.transposed else operations.conv(*settings)


def _average_pool(call: Call) -> Signal:
    if call.divisor_override:
        raise Unsupported
    window = _window(call, call.kernel_size)
    return operations.average_pool(call.builder, call.x, window, call.ceil_mode, call.count_include_pad)


def _adaptive_pool(call: Call) -> Signal:
    if len(call.x.shape) != 2 + len(call.output_size):  # it has no batch axis
        raise Unsupported
    kernel, rests = zip(*map(divmod, call.x.shape[2:], call.output_size), strict=True)
    if any(rests):
        raise Unsupported
    if "max" in call.operator:
        return operations.max_pool(call.builder, call.x, Window(kernel, kernel))
    return operations.average_pool(call.builder, call.x, Window(kernel, kernel), False, True)


def _interpolate(call: Call) -> Signal:
    x: Signal = call.x
    factors = [value for name, value in vars(call).items() if name.startswith("scales")]
    for axis, (size, factor) in enumerate(zip(call.output_size, factors, strict=True), 2):
        if factor is not None and factor * x.shape[axis] != size:
            raise Unsupported
        placing = "align_corners" if call.align_corners else "half_pixel"
        x = operations.interpolate(call.builder, x, axis, size, Fraction(size, x.shape[axis]), placing)
    return x


def _batch_norm(call: Call) -> Signal:
    if getattr(call, "training", False):  # statistics of the sample itself, as in instance normalisation
        if call.x.shape[0] != 1:
            raise Unsupported
        return operations.group_norm(call.builder, call.x, call.x.shape[1], call.eps, call.weight, call.bias)
    statistics = call.running_mean, call.running_var, call.eps
    return operations.batch_norm(call.builder, call.x, call.weight, call.bias, *statistics)


def _layer_norm(call: Call) -> Signal:
    first = -len(call.normalized_shape)
    return operations.layer_norm(call.builder, "layer_norm", call.x, first, call.eps, call.weight, call.bias)


REDUCTIONS = {"sum": "sum", "mean": "mean", "prod": "prod", "logsumexp": "logsumexp"}
REDUCTIONS |= {"amax": "max", "amin": "min", "max": "max", "min": "min"}  # of the last two, the indices stay unknown
NORMS = {1: "l1", 2: "l2", math.inf: "linf"}


def _reduction(call: Call) -> Signal:
    kind = NORMS.get(call.ord) if call.operator == "linalg_vector_norm" else REDUCTIONS[call.operator]
    axes, keep = getattr(call, "dim", None), getattr(call, "keepdim", False)
    axes = [axes] if isinstance(axes, int) else axes
    if kind is not None:
        return operations.reduction(call.builder, kind, call.x, axes, keep)
    if not 0 < call.ord <= 64:
        raise Unsupported
    powers = pointwise.apply(call.builder, ("^", ("abs", X), number(call.ord)), call.x)
    total = operations.reduction(call.builder, "sum", powers, axes, keep)
    return pointwise.apply(call.builder, ("^", X, number(1 / Fraction(call.ord))), total)


def _spread(call: Call) -> tuple[Signal, Signal]:
    """The variance or the standard deviation, and the mean."""
    builder, axes = call.builder, getattr(call, "dim", None)
    mean = operations.reduction(builder, "mean", call.x, axes, True)
    centred = pointwise.combine(builder, "-", call.x, mean)
    total = operations.reduction(builder, "sumsquare", centred, axes, getattr(call, "keepdim", False))
    count = call.x.wires.size // mean.wires.size - Fraction(1 if call.correction is None else call.correction)
    if count <= 0:
        raise Unsupported
    variance = pointwise.scale(builder, total, 1 / count)
    found = pointwise.apply(builder, ("sqrt", X), variance) if "std" in call.operator else variance
    return found, mean.reshape(*found.shape)


def _of_two(call: Call) -> Signal:
    builder = call.builder
    a, b = (Signal(builder.wires(operand)) for operand in (call.x, call.other))
    if call.operator == "hypot":
        squares = (pointwise.apply(builder, ("^", X, "2"), side) for side in (a, b))
        return pointwise.apply(builder, ("sqrt", X), pointwise.combine(builder, "+", *squares))
    excess = pointwise.apply(builder, ("softplus", X), pointwise.combine(builder, "-", b, a))
    return pointwise.combine(builder, "+", a, excess)


def _log_cumulative_sum(call: Call) -> Signal:
    totals = operations.cumulative_sum(call.builder, pointwise.apply(call.builder, ("exp", X), call.x), call.dim)
    return pointwise.apply(call.builder, ("log", X), totals)


def _solve(call: Call) -> Signal:
    if call.operator == "_linalg_solve_ex":
        if len(call.B.shape) == len(call.A.shape) - 1 and call.B.shape == call.A.shape[:-1]:  # a vector to each matrix
            return matrices.solve(call.builder, call.A, call.B.reshape(*call.B.shape, 1))
        return matrices.solve(call.builder, call.A, call.B, call.left)
    matrix, right = (call.A, call.x) if call.operator == "triangular_solve" else (call.x, call.B)
    matrix = matrices.triangle(call.builder, matrix, call.upper, call.unitriangular)
    matrix = operations.swap_last(matrix) if getattr(call, "transpose", False) else matrix
    return matrices.solve(call.builder, matrix, right, getattr(call, "left", True))


def _glu(call: Call) -> Signal:
    builder: Builder = call.builder
    value, gate = map(Signal, np.split(call.x.wires, 2, call.dim))
    return pointwise.combine(builder, "*", value, pointwise.apply(builder, ("sigmoid", X), gate))


def _softmax(call: Call) -> Signal:
    return operations.blockwise(
        call.builder, "log_softmax" if "log" in call.operator else "softmax", call.x, [call.dim]
    )


def _clamp(call: Call) -> Signal:
    low, high = (getattr(call, name, getattr(call, f"{name}_val", None)) for name in ("min", "max"))
    return pointwise.clip(call.builder, call.x, low, high)


def _where(call: Call) -> Signal:
    if call.operator == "masked_fill":
        return pointwise.where(call.builder, call.mask, call.value, call.x)
    return radial.where(call.builder, call.condition, call.self, call.other)


def _product(call: Call) -> Any:
    other = next(getattr(call, name) for name in ("mat2", "vec", "tensor") if hasattr(call, name))
    return operations.matmul(call.builder, call.x, other)


OPERATORS: Mapping[str, Callable[[Call], Any]] = {
    **dict.fromkeys(ACTIVATIONS, lambda call: pointwise.apply(call.builder, ACTIVATIONS[call.operator](call), call.x)),
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    **dict.fromkeys(("gt", "ge"), lambda call: Comparison(call.x, call.other)),
    **dict.fromkeys(("lt", "le"), lambda call: Comparison(call.other, call.x)),
    **dict.fromkeys(("where", "masked_fill"), _where),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "hardtanh"), _clamp),
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _product),
    **dict.fromkeys(("addmm", "baddbmm"), _product_and_sum),
    **dict.fromkeys((*REDUCTIONS, "linalg_vector_norm"), _reduction),
    **dict.fromkeys(("_softmax", "_safe_softmax", "_log_softmax"), _softmax),
    **dict.fromkeys(("avg_pool2d", "avg_pool3d"), _average_pool),
    **dict.fromkeys(("_adaptive_avg_pool2d", "_adaptive_avg_pool3d", "adaptive_max_pool2d"), _adaptive_pool),
    **dict.fromkeys(
        ("max_pool2d_with_indices", "max_pool3d_with_indices"),
        lambda call: operations.max_pool(call.builder, call.x, _window(call, call.kernel_size), call.ceil_mode),
    ),
    **dict.fromkeys(("native_batch_norm", "_native_batch_norm_legit_no_training"), _batch_norm),
    **dict.fromkeys(("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"), _interpolate),
    "native_layer_norm": _layer_norm,
    "native_group_norm": lambda call: operations.group_norm(
        call.builder, call.x, call.group, call.eps, call.weight, call.bias
    ),
    "convolution": _convolution,
    "neg": lambda call: pointwise.scale(call.builder, call.x, -1),
    "pow": lambda call: pointwise.power(call.builder, call.x, call.exponent),
    **dict.fromkeys(("var", "std", "var_mean", "std_mean"), _spread),
    **dict.fromkeys(("hypot", "logaddexp"), _of_two),
    **dict.fromkeys(("_linalg_solve_ex", "linalg_solve_triangular", "triangular_solve"), _solve),
    "_linalg_det": lambda call: matrices.determinant(call.builder, call.x),
    "linalg_inv_ex": lambda call: matrices.variable_inverse(call.builder, call.x),
    "trace": lambda call: operations.reduction(call.builder, "sum", Signal(call.x.wires.diagonal()), None, False),
    "copysign": lambda call: pointwise.with_sign_of(call.builder, call.other, call.x, ("abs", X)),
    "nan_to_num": lambda call: pointwise.finite(call.builder, call.x),
    "logcumsumexp": _log_cumulative_sum,
    "glu": _glu,
    "linalg_cross": lambda call: operations.cross(call.builder, call.x, call.other, call.dim),
    "linalg_matrix_exp": lambda call: spectral.function_of(call.builder, ("exp", X), call.x),
    "_linalg_eigh": lambda call: spectral.eigendecomposition(call.builder, call.x, call.UPLO.upper() == "U"),
    "linalg_cholesky_ex": lambda call: spectral.cholesky(call.builder, call.x, call.upper),
    "cumsum": lambda call: operations.cumulative_sum(call.builder, call.x, call.dim),
    "cumprod": lambda call: operations.cumulative_product(call.builder, call.x, call.dim),
    "_prelu_kernel": lambda call: pointwise.prelu(call.builder, call.x, call.weight),
}
