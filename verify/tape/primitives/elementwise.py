"""Arithmetic, special functions, activations, comparisons and casts."""

import operator
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from flint import arb

from verify.oracle.arithmetic import ONE, ZERO, root
from verify.tape.balls import NAN, UNORDERED, Array, balls, each, floor, order, orders, truncated
from verify.tape.primitives.table import primitive

Number: TypeAlias = arb | int
Recorded: TypeAlias = tuple[Array, ...]
INFINITY = arb.pos_inf()


def log(x: arb) -> arb:
    return -INFINITY if x.is_zero() else x.log()


def power(x: arb, exponent: arb) -> arb:
    """Arb goes through the logarithm, which fails on a ball around 0."""
    if not x.contains(0) or x.is_zero() or not x.is_finite():
        return x**exponent
    if exponent.is_zero():
        return ONE
    return arb(0, x.abs_upper() ** exponent) if exponent > 0 and exponent.is_integer() else NAN


def sign(x: arb) -> arb:
    found = order(x)
    return NAN if found == UNORDERED else arb(found)


def sigmoid(x: arb) -> arb:
    return x.exp() / (1 + x.exp()) if x < ZERO else 1 / (1 + (-x).exp())


def softplus(x: arb) -> arb:
    return x + (-x).exp().log1p() if x > ZERO else x.exp().log1p()


def normal_cdf(x: arb) -> arb:
    return (-x / arb(2).sqrt()).erfc() / 2


def nearest_even(x: arb) -> arb:
    up = floor(x + 0.5)
    return 2 * floor(up / 2) if order(up - x, arb(0.5)) == 0 else up


def hurwitz_zeta(s: arb, x: arb) -> arb:
    """Σ (x + k)^−s. Elsewhere the frameworks differ, and Arb may take minutes."""
    return s.zeta(x) if 1 < s < 1000 and x > ZERO else NAN


def _scaled_bessel(degree: int) -> Callable[[arb], arb]:
    return lambda x: abs(x).bessel_i(degree, scaled=True) * (x.sgn() if degree else ONE)


# For each function of one ball: its names in torch and in JAX.
UNARY: list[tuple[str, str, Callable[[arb], arb]]] = [
    *((name, name, getattr(arb, name)) for name in ("exp", "expm1", "sqrt", "rsqrt", "erf", "erfc", "digamma")),
    *((name, name, getattr(arb, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan")),
    *((name, name, getattr(arb, name)) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")),
    ("neg", "neg", operator.neg),
    ("abs", "abs", abs),
    ("sign sgn", "sign", sign),
    ("reciprocal", "", lambda x: 1 / x),
    ("", "square", lambda x: x * x),
    ("", "one_minus_square", lambda x: (1 - x) * (1 + x)),
    ("cbrt", "cbrt", lambda x: x.root(3) if x >= ZERO else -(-x).root(3)),
    ("exp2", "exp2", lambda x: (x * arb.const_log2()).exp()),
    ("log", "log", log),
    ("log1p", "log1p", lambda x: -INFINITY if x == -1 else x.log1p()),
    ("log2", "log2", lambda x: log(x) / arb.const_log2()),
    ("log10", "", lambda x: log(x) / arb.const_log10()),
    ("floor", "floor", floor),
    ("ceil", "ceil", lambda x: -floor(-x)),
    ("trunc", "", truncated),
    ("round", "", nearest_even),
    ("sinc", "", arb.sinc_pi),
    ("erfinv erf_inv", "erf_inv", arb.erfinv),
    ("special_erfcx erfcx", "", lambda x: x.erfc() * (x * x).exp()),
    ("special_ndtri ndtri", "", lambda p: -arb(2).sqrt() * (2 * p).erfcinv()),
    ("special_log_ndtr", "", lambda x: (-normal_cdf(-x)).log1p() if x > ZERO else normal_cdf(x).log()),
    ("lgamma", "lgamma", lambda x: x.lgamma() if x > ZERO else abs(x.gamma()).log()),
    ("i0 bessel_i0", "", lambda x: x.bessel_i(0)),
    ("special_i1 bessel_i1", "", lambda x: x.bessel_i(1)),
    ("special_i0e bessel_i0e", "bessel_i0e", _scaled_bessel(0)),
    ("special_i1e bessel_i1e", "bessel_i1e", _scaled_bessel(1)),
    ("sigmoid", "logistic", sigmoid),
    ("relu", "", lambda x: x.max(ZERO)),
    ("silu", "", lambda x: x * sigmoid(x)),
    ("mish", "", lambda x: x * softplus(x).tanh()),
]
BINARY: list[tuple[str, str, Callable[[arb, arb], arb]]] = [
    ("", "add add_any", operator.add),
    ("", "sub", operator.sub),
    ("mul", "mul", operator.mul),
    ("div", "div", operator.truediv),
    ("pow", "pow integer_pow", power),
    ("maximum clamp_min", "max", arb.max),
    ("minimum clamp_max", "min", arb.min),
    ("atan2", "atan2", arb.atan2),
    ("hypot", "", lambda x, y: root(x * x + y * y)),
    ("logaddexp", "", lambda x, y: x + softplus(y - x) if x > y else y + softplus(x - y)),
    ("floor_divide", "", lambda x, y: floor(x / y)),
    ("remainder", "", lambda x, y: x - y * floor(x / y)),
    ("fmod", "rem", lambda x, y: x - y * truncated(x / y)),
    ("special_zeta zeta", "zeta", hurwitz_zeta),
    ("igamma", "igamma", lambda a, x: x.gamma_lower(a, regularized=1)),
    ("igammac", "igammac", lambda a, x: x.gamma_upper(a, regularized=1)),
    ("polygamma", "polygamma", lambda n, x: x.digamma() if n == 0 else -((-1) ** n) * n.fac() * hurwitz_zeta(n + 1, x)),
    ("tanh_backward", "", lambda weight, y: weight * (1 - y * y)),
    ("sigmoid_backward", "", lambda weight, y: weight * y * (1 - y)),
]
# Each is true where the sign of left − right is among these.
COMPARISONS = {"lt": (-1,), "le": (-1, 0), "eq": (0,), "ge": (0, 1), "gt": (1,), "ne": (-1, 1, UNORDERED)}
LOGIC: dict[str, np.ufunc] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def truth(x: Array) -> Array:
    return orders(x) != 0 if x.dtype == object else np.asarray(x != 0)


def _unary(function: Callable[[arb], arb]) -> Callable[[Array], object]:
    entrywise = np.frompyfunc(function, 1, 1)
    return lambda x, /: entrywise(balls(x))


def _binary(function: Callable[[arb, arb], arb]) -> Callable[[Array, Array], object]:
    entrywise = np.frompyfunc(function, 2, 1)
    return lambda x, y, /: entrywise(balls(x), balls(y))


def _total_order(a: arb, b: arb) -> int:
    """The order of sorting and searching, in which NaN comes last."""
    sign = order(a, b)
    return sign if sign != UNORDERED else (order(a) == UNORDERED) - (order(b) == UNORDERED)


def _comparison(signs: tuple[int, ...], compare: Callable[[arb, arb], int] = order) -> Callable[[Array, Array], Array]:
    return lambda x, y, /: each(lambda a, b: compare(a, b) in signs, x, y).astype(bool)


def _logic(name: str, function: np.ufunc) -> None:
    primitive(f"bitwise_{name}", name)(lambda x, y, /: function(x, y))
    primitive(f"logical_{name}")(lambda x, y, /: function(truth(x), truth(y)))


for _torch, _jax, _function in UNARY:
    primitive(_torch, _jax)(_unary(_function))
for _torch, _jax, _operation in BINARY:
    primitive(_torch, _jax)(_binary(_operation))
for _name, _signs in COMPARISONS.items():
    primitive(_name, _name)(_comparison(_signs))
for _name in ("lt", "le", "eq"):
    primitive(jax=f"{_name}_to")(_comparison(COMPARISONS[_name], _total_order))
for _name, _ufunc in LOGIC.items():
    _logic(_name, _ufunc)

primitive("bitwise_not", "not")(lambda x, /: ~x)
primitive("logical_not")(lambda x, /: ~truth(x))
primitive("isnan")(lambda x, /: orders(x) == UNORDERED)
primitive("isfinite", "is_finite")(lambda x, /: orders(each(abs, x), INFINITY) == -1)
primitive("isinf")(lambda x, /: orders(each(abs, x), INFINITY) == 0)
primitive("signbit")(lambda x, /: orders(x) == -1)
primitive("equal")(lambda x, y, /: x.shape == y.shape and not orders(x, y).any())
# The replay turns a result into the recorded dtype, so a cast between floats rounds nothing.
primitive("clone _to_copy convert_element_type lift_fresh_copy _local_scalar_dense", "convert_element_type", True)(
    lambda x, /: x
)


@primitive("copy copy_to fill")
def overwrite(_: None, source: Array, /, recorded: Recorded) -> Array:
    return np.broadcast_to(source, recorded[0].shape)


@primitive("add")
def add(x: Array, y: Array, /, alpha: Number = 1) -> Array:
    return np.asarray(balls(x) + (balls(y) if alpha == 1 else balls(y) * alpha))


@primitive("sub")
def subtract(x: Array, y: Array, /, alpha: Number = 1) -> Array:
    return np.asarray(balls(x) - (balls(y) if alpha == 1 else balls(y) * alpha))


@primitive("rsub")
def subtract_from(x: Array, y: Array, /, alpha: Number = 1) -> Array:
    return subtract(y, x, alpha)


@primitive("div")
def rounded_quotient(x: Array, y: Array, /, rounding_mode: str) -> Array:
    rounded = {"floor": floor, "trunc": truncated}[rounding_mode]
    return each(lambda a, b: rounded(a / b), x, y)


@primitive(jax="round")
def nearest(x: Array, /, rounding_method: int) -> Array:
    """Method 1 takes a half to the even side, and method 0 away from zero."""
    return each(nearest_even if rounding_method else lambda x: truncated(x + sign(x) / 2), x)


@primitive("clamp hardtanh")
def clamp(x: Array, low: Array | None, high: Array | None, /) -> Array:
    x = x if low is None else each(arb.max, x, low)
    return x if high is None else each(arb.min, x, high)


primitive(jax="clamp")(lambda low, x, high, /: clamp(x, low, high))


@primitive("allclose")
def allclose(x: Array, y: Array, /, rtol: arb, atol: arb, equal_nan: bool) -> bool:
    return bool((each(lambda a, b: order(abs(a - b), atol + rtol * abs(b)), x, y) <= 0).all())


@primitive("softplus")
def softplus_or_identity(x: Array, /, beta: Number, threshold: Number) -> Array:
    """Torch documents that it is x itself past the threshold."""
    return each(lambda x: x if order(x * beta, arb(threshold)) == 1 else softplus(x * beta) / beta, x)


@primitive("log_sigmoid_forward")
def log_sigmoid(x: Array, /) -> tuple[Array, Callable[[], Array]]:
    return each(lambda x: -softplus(-x), x), lambda: each(lambda x: (-abs(x)).exp(), x)


@primitive("leaky_relu")
def leaky_relu(x: Array, /, negative_slope: Number) -> Array:
    return each(lambda x: x.max(ZERO) + negative_slope * x.min(ZERO), x)


@primitive("elu")
def elu(x: Array, /, alpha: Number, scale: Number, input_scale: Number) -> Array:
    return each(lambda x: scale * (x.max(ZERO) + alpha * (input_scale * x.min(ZERO)).expm1()), x)


@primitive("gelu")
def gelu(x: Array, /, approximate: str) -> Array:
    if approximate == "none":
        return each(lambda x: x * normal_cdf(x), x)
    slope, cubic = (8 / arb.pi()).sqrt(), arb(44715) / 10**6
    return each(lambda x: x * sigmoid(slope * x * (1 + cubic * x * x)), x)
