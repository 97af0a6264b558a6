"""Terms: compositions of the oracle's operations, such as ["sphere.dist", ["input", 0], ["constant", ["1", "0"]]]."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from flint import arb, ctx

from verify import oracle
from verify.kernel.core import Context
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.oracle.arithmetic import dot, root

# An operation's name and its arguments. Those of "input" and "constant" are numbers, and all others are terms.
Term: TypeAlias = Sequence["str | float | Fraction | Term"]
Value: TypeAlias = Any  # a ball, a vector of balls or a matrix of balls

MAX_DEPTH = 200
MAX_PRECISION = 4096
QUADRATIC = ("layer.conv1d", "spd.bimap")  # in the number of entries
SQUARING = ("matrix.expm", "layer.exp_dense")  # one matrix product for each bit of the norm
ORACLE = "The oracle's closed forms are the Exp, Log, distance and parallel transport of their metrics"


def shape(value: Value) -> tuple[int, ...]:
    if isinstance(value, arb):
        return ()
    (inner,) = {shape(entry) for entry in value}
    return len(value), *inner


def _entrywise(function: Callable[..., arb], *values: Value) -> Value:
    require(len({shape(value) for value in values}) == 1, "the shapes differ")
    if isinstance(values[0], arb):
        return function(*values)
    return [_entrywise(function, *entries) for entries in zip(*values, strict=True)]


def _square(vector: Value) -> Value:
    size = math.isqrt(len(vector))
    require(shape(vector) == (size * size,), "the vector does not fill a square matrix")
    return [vector[start : start + size] for start in range(0, len(vector), size)]


def _step(ball: arb) -> arb:
    return arb(1) if ball > 0 else arb(0) if ball <= 0 else arb.nan()


def _rounded(bits: int, ball: arb) -> arb:
    """The nearest number of that many significant bits, ties to even; NaN if the ball holds two candidates."""

    def nearest(point: arb) -> arb:
        mantissa, exponent = map(int, point.man_exp())
        excess = max(mantissa.bit_length() - bits, 0)
        return arb((round(Fraction(mantissa, 1 << excess)), exponent + excess))

    return nearest(ball.lower()) if ball.is_finite() and nearest(ball.lower()) == nearest(ball.upper()) else arb.nan()


PLUMBING: Mapping[str, Callable[..., Value]] = {
    "concat": lambda *values: oracle.flatten(values),
    "square": _square,
    "norm": lambda value: root(dot(oracle.flatten(value), oracle.flatten(value))),
    "scale": lambda factor, value: _entrywise(lambda entry: arb(factor) * entry, value),
    "subtract": lambda left, right: _entrywise(lambda a, b: a - b, left, right),
    "step": lambda value: _entrywise(_step, value),
    "float32": lambda value: _entrywise(partial(_rounded, 24), value),
    "float64": lambda value: _entrywise(partial(_rounded, 53), value),
}


def precision(evidence: Mapping[str, object]) -> Any:
    """A context manager for the number of bits that the evidence asks for."""
    return ctx.workprec(integer(evidence["precision"], 64, MAX_PRECISION))


def read_value(data: object, context: Context, axes: int = 2) -> Value:
    """A number, vector or matrix of exact numbers, as balls."""
    context.spend(5)
    if not isinstance(data, list):
        return arb(rational(data))
    require(axes > 0, "a value has too many axes")
    value = [read_value(entry, context, axes - 1) for entry in data]
    shape(value)
    return value


def apply(name: str, arguments: Sequence[Value], context: Context) -> Value:
    """One operation, paid for in advance: most are at worst cubic in the order of a matrix."""
    entries = oracle.flatten(arguments)
    size = len(entries)
    context.spend(size * (20 + (size if name in QUADRATIC else 8 * math.isqrt(size))) * (1 + ctx.prec // 256) ** 2)
    if name in SQUARING:
        require(all(abs(entry) < 2**32 for entry in entries), "the matrix is too large to exponentiate")
    if name in PLUMBING:
        return PLUMBING[name](*arguments)
    if not name.startswith(("layer.", "matrix.")):
        context.cite(ORACLE)
    result = oracle.operation(name)(*arguments)
    if name == "so3.log":  # at a half turn the oracle gives either of two opposite answers, which encloses neither
        require(sum(x * x for x in oracle.flatten([result])) < arb.pi() ** 2, "the rotation may be a half turn")
    return result


def evaluate(term: Any, inputs: Sequence[Value], context: Context, depth: int = 0) -> Value:
    require(isinstance(term, list | tuple) and depth <= MAX_DEPTH, f"a term is a list, at most {MAX_DEPTH} deep")
    name, *arguments = term
    if name == "input":
        (index,) = arguments
        return inputs[integer(index, 0, len(inputs) - 1)]
    if name == "constant":
        (data,) = arguments
        return read_value(data, context)
    value = apply(name, [evaluate(argument, inputs, context, depth + 1) for argument in arguments], context)
    # An operation that ignores an argument would otherwise hide that the argument may be undefined.
    require(all(ball.is_finite() for ball in oracle.flatten(value)), f"{name} may be undefined here")
    return value
