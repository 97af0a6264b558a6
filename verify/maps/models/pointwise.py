"""Operations on each entry of a tensor. Those on functions of one value are fused into a single activation."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import ctx
from numpy.typing import NDArray

from verify.certificates import exact
from verify.errors import InputError
from verify.kernel import Rejected
from verify.kernel.core import PRECISION
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, bottom_up, is_number, negate, read_expression, substitute, subtract
from verify.kernel.graph import LINEAR
from verify.kernel.intervals import LINE, ZERO, Interval
from verify.kernel.layers.pieces import pieces
from verify.maps.graph import to_fmpq
from verify.maps.models.builder import MASKED, Builder, Operand, Signal, Unsupported, require_size

X = "x1"
MAX_FUSED = 400  # nodes
MAX_EXPONENTS = 64  # distinct ones in a tensor, each of which is a layer
TOTAL = (*LINEAR, "multiply", "matmul", "prelu", "max_pool", "softmax", "log_softmax")  # defined for every input
SOFTPLUS_JUMP = 1e-6
SOFTPLUS_NOTE = (
    "Softplus is read as log(1 + exp(x)) everywhere; the model's own switch to x above a threshold "
    "makes a tiny jump there, which this verdict leaves out."
)


def number(value: object) -> str:
    """A finite scalar as an expression."""
    scalar = np.asarray(value).reshape(-1)[:1].tolist()[0]
    if not isinstance(scalar, Fraction) and not math.isfinite(scalar):
        raise InputError(f"a parameter is {'NaN' if math.isnan(scalar) else 'infinite'}")
    return exact(scalar)


def is_uniform(operand: Operand) -> bool:
    return not isinstance(operand, Signal) and bool((np.asarray(operand) == np.ravel(operand)[0]).all())


def broadcast(x: Signal, *others: Operand) -> Signal:
    shape = np.broadcast_shapes(x.shape, *(getattr(other, "shape", ()) for other in others))
    require_size(shape)
    return Signal(np.broadcast_to(x.wires, shape))


def cycle(shape: tuple[int, ...], *constants: object) -> tuple[list[NDArray[Any]], int]:
    """Constants that broadcast to the shape, as the shortest vectors and `repeat` that a layer's fields allow."""
    arrays = [np.asarray(constant) for constant in constants]
    arrays = [array.reshape((1,) * (len(shape) - array.ndim) + array.shape) for array in arrays]
    axes = [axis for axis in range(len(shape)) if any(array.shape[axis] > 1 for array in arrays)]
    first, stop = (axes[0], axes[-1] + 1) if axes else (len(shape), len(shape))
    block = (1,) * first + shape[first:stop] + (1,) * (len(shape) - stop)
    vectors = [np.broadcast_to(array, block).ravel() for array in arrays]
    return [vector * 1 if vector.dtype == bool else vector for vector in vectors], math.prod(shape[stop:])


def apply(builder: Builder, expression: Expression, x: Signal) -> Signal:
    """An expression in x1, on every entry."""
    source = builder.value(x)
    result = builder.add("activation", [source], x.shape, expression=expression)
    builder.functions[len(builder.layers)] = source, expression
    return result


def scale(builder: Builder, x: Signal, weight: Any = 1, bias: Any = 0) -> Signal:
    """weight · x + bias, for constants that broadcast."""
    x, masked = broadcast(x, weight, bias), np.asarray(bias) == -np.inf
    # Training may move weights that now change nothing.
    may_move = builder.trained and any(isinstance(item, np.ndarray) for item in (weight, bias))
    if (np.asarray(weight) == 1).all() and (np.asarray(bias) == 0).all() and not may_move:
        return x
    if masked.any():
        return Signal(np.where(masked, MASKED, scale(builder, x, weight, np.where(masked, 0, bias)).wires))
    source, ((weights, biases), repeat) = builder.value(x), cycle(x.shape, weight, bias)
    biases = builder.no_bias(len(biases)) if isinstance(bias, int) and bias == 0 else biases
    result = builder.add("scale", [source], x.shape, weight=weights, bias=biases, repeat=repeat)
    if is_uniform(weights) and is_uniform(biases) and np.isfinite([float(weights[0]), float(biases[0])]).all():
        term = X if weights[0] == 1 else ("*", number(weights), X)
        builder.functions[len(builder.layers)] = source, term if biases[0] == 0 else ("+", term, number(biases))
    return result


def _ancestors(builder: Builder, x: Signal) -> dict[int, Expression]:
    """The values of which x is a function, entry by entry, the nearest first, each with that function."""
    found: dict[int, Expression] = {}
    value = builder.value(x)
    expression: Expression = X
    while bottom_up(expression, lambda _: 1, lambda _, sizes: 1 + sum(sizes)) <= MAX_FUSED:
        found[value] = expression
        if value not in builder.functions:
            break
        value, step = builder.functions[value]
        expression = substitute(expression, {X: step})
    return found


def _shared(builder: Builder, operands: list[Operand]) -> tuple[Signal, list[Expression]] | None:
    """A signal of which all these are functions, entry by entry, and the functions."""
    signals = [operand for operand in operands if isinstance(operand, Signal)]
    if not all(isinstance(operand, Signal) or is_uniform(operand) for operand in operands):
        return None
    chains = {id(signal): _ancestors(builder, broadcast(signal, *operands)) for signal in signals}
    common = set.intersection(*map(set, chains.values()))
    if not common:
        return None
    value, shape = max(common), broadcast(signals[0], *operands).shape
    builder.trained |= any(builder.layers[k - 1].trained for chain in chains.values() for k in chain if k > value)
    root = Signal(np.arange(*builder.starts[value : value + 2]).reshape(shape))
    return root, [chains[id(operand)][value] if id(operand) in chains else number(operand) for operand in operands]


def reciprocal(constant: object) -> NDArray[np.object_]:
    values = np.asarray(constant)
    if not np.isfinite(values.astype(float)).all() or (values == 0).any():
        raise InputError("a constant divisor is zero, NaN or infinite")
    return np.array([1 / Fraction(entry) for entry in values.ravel().tolist()], dtype=object).reshape(values.shape)


def combine(builder: Builder, operator: str, a: Operand, b: Operand) -> Signal:
    """One of + - * / min max, where at least one operand is a signal."""
    if not isinstance(b, Signal) and operator in "+-*/":
        constant = reciprocal(b) if operator == "/" else np.asarray(b) * -1 if operator == "-" else np.asarray(b)
        return scale(builder, a, bias=constant) if operator in "+-" else scale(builder, a, constant)
    if not isinstance(a, Signal) and operator in "+-*":
        return scale(builder, b, a) if operator == "*" else scale(builder, b, 1 if operator == "+" else -1, a)
    if shared := _shared(builder, [a, b]):
        root, (f, g) = shared
        return apply(builder, subtract(f, g) if operator == "-" else (operator, f, g), root)
    if operator in "-/":
        inverse = scale(builder, b, -1) if operator == "-" else apply(builder, ("/", "1", X), b)
        return combine(builder, "+" if operator == "-" else "*", a, inverse)
    if operator in ("min", "max"):
        return combine(builder, "+", b, apply(builder, (operator, X, "0"), combine(builder, "-", a, b)))
    a, b = broadcast(a, b), broadcast(b, a)
    return builder.layer("add" if operator == "+" else "multiply", [a, b], a.shape)


def power(builder: Builder, base: Operand, exponent: Operand) -> Signal:
    if isinstance(base, Signal) and is_uniform(exponent):
        return apply(builder, ("^", X, number(exponent)), broadcast(base, exponent))
    if is_uniform(base) and np.ravel(base)[0] > 0:
        return apply(builder, ("exp", ("*", X, ("log", number(base)))), broadcast(exponent, base))
    if not isinstance(exponent, Signal) and len(np.unique(exponent)) <= MAX_EXPONENTS:
        wires, exponents = (array.copy() for array in np.broadcast_arrays(base.wires, exponent))
        for each in np.unique(exponents):
            wires[exponents == each] = power(builder, Signal(wires[exponents == each]), each).wires
        return Signal(wires)
    # A logarithm of any other base would be undefined at inputs where the power is not.
    if isinstance(base, Signal) and _enclosure(list(_ancestors(builder, base).values())[-1], LINE).is_positive:
        return apply(builder, ("exp", X), combine(builder, "*", apply(builder, ("log", X), base), exponent))
    raise Unsupported


def _enclosure(function: Expression, interval: Interval) -> Interval:
    try:
        with ctx.workprec(PRECISION):
            return enclose(read_expression(function, 1), [interval])
    except Rejected:
        raise Unsupported from None


def finite(builder: Builder, x: Signal) -> Signal:
    """The signal, if no layer on the way to it can be undefined. Then only overflow could trip a guard against NaN."""
    needed = {builder.value(x)}
    for value, layer in reversed(list(enumerate(builder.layers, 1))):
        if value in needed:
            needed.update(layer.sources)
            if layer.op == "activation":
                _enclosure(layer["expression"], LINE)
            elif layer.op not in TOTAL and not layer.fields.get("epsilon"):
                raise Unsupported
    return x


def with_sign_of(builder: Builder, x: Operand, y: Operand, outer: Expression = X) -> Signal:
    """sign(x)·outer(y), where that is continuous: y is a function of x, and the product has no jump at 0."""
    functions = _ancestors(builder, y) if isinstance(x, Signal) and isinstance(y, Signal) and x.shape == y.shape else {}
    if not functions or builder.value(x) not in functions:
        raise Unsupported
    size = _at(outer, functions[builder.value(x)])
    if _enclosure(size, Interval.point(ZERO)) != Interval.point(ZERO):
        raise Unsupported
    return apply(builder, subtract(_at(size, ("max", X, "0")), _at(size, ("min", X, "0"))), x)


def times_sign(builder: Builder, a: Operand, b: Operand) -> Signal | None:
    """A product in which one factor is a sign, which by itself has no layer."""
    for sign, other in ((a, b), (b, a)):
        value = builder.whole(sign) if isinstance(sign, Signal) else None
        if value and builder.layers[value - 1].fields.get("operator") in ("aten.sign", "aten.sgn"):
            (source,) = builder.layers[value - 1].sources
            with suppress(Unsupported):
                x = Signal(np.arange(*builder.starts[source : source + 2]).reshape(sign.shape))
                return with_sign_of(builder, x, other)
    return None


def clip(builder: Builder, x: Signal, low: Operand, high: Operand) -> Signal:
    """A bound that is None or infinite does not apply."""
    bounds = [("max", low, -np.inf), ("min", high, np.inf)]
    active = [
        (name, end)
        for name, end, none in bounds
        if isinstance(end, Signal) or (end is not None and np.any(end != none))
    ]
    expression: Expression = X
    for name, end in active:
        if all(is_uniform(other) for _, other in active):
            expression = name, expression, number(end)
        else:
            x = combine(builder, name, x, end)
    return x if expression == X else apply(builder, expression, x)


def prelu(builder: Builder, x: Signal, slopes: Operand) -> Signal:
    if isinstance(slopes, Signal):
        below = combine(builder, "*", slopes, apply(builder, ("min", X, "0"), x))
        return combine(builder, "+", apply(builder, ("max", X, "0"), x), below)
    if is_uniform(slopes):
        return apply(builder, ("prelu", X, number(slopes)), x)
    (weights,), repeat = cycle(x.shape, slopes)
    return builder.layer("prelu", [x], x.shape, weight=weights, repeat=repeat)


@dataclass(frozen=True)
class Comparison:
    """Where `larger` exceeds `smaller`. Whether it may equal it does not matter to a continuous function."""

    larger: Operand
    smaller: Operand

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(getattr(side, "shape", ()) for side in (self.larger, self.smaller)))


def _at(expression: Expression, argument: Expression) -> Expression:
    return substitute(expression, {X: argument})


def where(builder: Builder, condition: object, a: Operand, b: Operand) -> Signal:
    """A fixed choice between entries, or a function of one value that switches continuously at a threshold."""
    if isinstance(condition, np.ndarray):
        return Signal(np.where(condition, builder.wires(a), builder.wires(b)))
    shared = (
        _shared(builder, [condition.larger, condition.smaller, a, b]) if isinstance(condition, Comparison) else None
    )
    if shared is None:
        raise Unsupported
    root, (larger, smaller, when, otherwise) = shared
    with suppress(Rejected, ValueError, ZeroDivisionError), ctx.workprec(PRECISION):
        _, ((slope, intercept),) = pieces(read_expression(subtract(larger, smaller), 1))
        threshold = str(-intercept / slope)
        jump = abs(enclose(read_expression(_at(subtract(when, otherwise), threshold), 1)))
        above, below = (when, otherwise) if slope > 0 else (otherwise, when)
        if jump.high == 0:
            sides = _at(above, ("max", X, threshold)), _at(below, ("min", X, threshold))
            return apply(builder, ("+", *sides, negate(_at(above, threshold))), root)
        if above == X and _is_softplus(below) and jump.high < to_fmpq(SOFTPLUS_JUMP):
            builder.note(SOFTPLUS_NOTE)
            return apply(builder, below, root)
    raise Unsupported


def _is_softplus(expression: Expression) -> bool:
    """Whether it is softplus(βx)/β for a positive β."""
    match expression:
        case ("*", str(outer), ("softplus", ("*", str(inner), "x1"))):
            return is_number(outer) and is_number(inner) and Fraction(inner) == 1 / Fraction(outer) > 0
    return bool(expression == ("softplus", X))
