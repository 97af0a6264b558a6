"""Expressions: nested tuples such as ("+", "x1", ("sin", ("*", "1/2", "pi"))), with their derivatives.

Every primitive is continuous wherever it is defined. All are analytic but for the kinks of `abs`, `min` and `max`,
and for fractional powers at zero.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeGuard, TypeVar

from flint import fmpq

from verify.kernel.numbers import rational
from verify.kernel.rejection import Rejected, require

# A variable, a number or "pi"; or a tuple of an operator's name and its arguments.
Expression: TypeAlias = str | tuple["Expression", ...]
T = TypeVar("T")

MAX_SIZE = 50_000
MAX_DEPTH = 150
MAX_POWER = 4096

KINKS = ("abs", "min", "max")

# Each analytic primitive, with its derivative as a function of the argument.
DERIVATIVES: Mapping[str, Callable[[Expression], Expression]] = {
    "exp": lambda u: ("exp", u),
    "log": lambda u: ("/", "1", u),
    "sin": lambda u: ("cos", u),
    "cos": lambda u: negate(("sin", u)),
    "atan": lambda u: ("/", "1", ("+", "1", ("^", u, "2"))),
    "sinh": lambda u: ("cosh", u),
    "cosh": lambda u: ("sinh", u),
    "tanh": lambda u: ("^", ("cosh", u), "-2"),
    "asinh": lambda u: ("^", ("+", "1", ("^", u, "2")), "-1/2"),
    "erf": lambda u: ("*", "2", ("^", "pi", "-1/2"), ("exp", negate(("^", u, "2")))),
    "sigmoid": lambda u: ("/", "1/4", ("^", ("cosh", ("*", "1/2", u)), "2")),
    "softplus": lambda u: ("sigmoid", u),
    "sinc": lambda u: ("/", subtract(("cos", u), ("sinc", u)), u),
}


def _elu(x: Expression, alpha: Expression = "1") -> Expression:
    return "+", ("max", x, "0"), ("*", alpha, ("expm1", ("min", x, "0")))


def _gelu_tanh(x: Expression) -> Expression:
    inner = "*", ("sqrt", ("/", "2", "pi")), ("+", x, ("*", "8943/200000", ("^", x, "3")))
    return "*", "1/2", x, ("+", "1", ("tanh", inner))


_SELU_SCALE = str(fmpq(10507009873554804934193349852946, 10**31))
_SELU_ALPHA = str(fmpq(16732632423543772848170429916717, 10**31))

# Every other name, in terms of primitives and of each other.
DEFINITIONS: Mapping[str, Any] = {
    "sqrt": lambda x: ("^", x, "1/2"),
    "cbrt": lambda x: subtract(("^", ("relu", x), "1/3"), ("^", ("relu", negate(x)), "1/3")),
    "expm1": lambda x: ("+", ("exp", x), "-1"),
    "log1p": lambda x: ("log", ("+", "1", x)),
    "log2": lambda x: ("/", ("log", x), ("log", "2")),
    "log10": lambda x: ("/", ("log", x), ("log", "10")),
    "tan": lambda x: ("/", ("sin", x), ("cos", x)),
    "asin": lambda x: ("*", "2", ("atan", ("/", x, ("+", "1", ("sqrt", subtract("1", ("^", x, "2"))))))),
    "acos": lambda x: subtract(("*", "1/2", "pi"), ("asin", x)),
    "acosh": lambda x: ("log", ("+", x, ("sqrt", ("+", ("^", x, "2"), "-1")))),
    "atanh": lambda x: ("*", "1/2", ("log", ("/", ("+", "1", x), subtract("1", x)))),
    "logit": lambda x: ("log", ("/", x, subtract("1", x))),
    "relu": lambda x: ("max", x, "0"),
    "relu6": lambda x: ("hardtanh", x, "0", "6"),
    "leaky_relu": lambda x, slope="1/100": ("prelu", x, slope),
    "prelu": lambda x, alpha="1/4", beta="1": ("+", ("*", beta, ("max", x, "0")), ("*", alpha, ("min", x, "0"))),
    "elu": _elu,
    "celu": lambda x, alpha="1": ("+", ("max", x, "0"), ("*", alpha, ("expm1", ("/", ("min", x, "0"), alpha)))),
    "selu": lambda x: ("*", _SELU_SCALE, ("elu", x, _SELU_ALPHA)),
    "gelu": lambda x: ("*", "1/2", x, ("+", "1", ("erf", ("/", x, ("sqrt", "2"))))),
    "gelu_tanh": _gelu_tanh,
    "silu": lambda x: ("*", x, ("sigmoid", x)),
    "mish": lambda x: ("*", x, ("tanh", ("softplus", x))),
    "softsign": lambda x: ("/", x, ("+", "1", ("abs", x))),
    "logsigmoid": lambda x: negate(("softplus", negate(x))),
    "hardtanh": lambda x, low="-1", high="1": ("min", ("max", x, low), high),
    "hardsigmoid": lambda x: ("hardtanh", ("+", ("*", "1/6", x), "1/2"), "0", "1"),
    "hardswish": lambda x: ("*", x, ("hardsigmoid", x)),
    "tanhshrink": lambda x: subtract(x, ("tanh", x)),
    "softshrink": lambda x, at="1/2": subtract(("relu", subtract(x, at)), ("relu", negate(("+", x, at)))),
}


def is_variable(expression: Expression) -> TypeGuard[str]:
    return isinstance(expression, str) and expression[0] == "x"


def is_number(expression: object) -> TypeGuard[str]:
    return isinstance(expression, str) and expression[0] not in "xp"


def operator_of(expression: Expression) -> str:
    """The outermost operator, such as "+" or "sin"; empty for a variable or a number."""
    return "" if isinstance(expression, str) else str(expression[0])


def arguments_of(expression: Expression) -> list[Expression]:
    return [] if isinstance(expression, str) else list(expression[1:])


def variable(index: int) -> str:
    """The name of a coordinate, counted from zero: x1, x2, ..."""
    return f"x{index + 1}"


def negate(expression: Expression) -> Expression:
    return "*", "-1", expression


def subtract(left: Expression, right: Expression) -> Expression:
    return "+", left, negate(right)


def _takes(name: str, arguments: int) -> bool:
    """Whether this is a primitive with that many arguments."""
    if name in ("+", "*"):
        return arguments >= 1
    if name in ("/", "min", "max"):
        return arguments == 2
    return (name in DERIVATIVES or name == "abs") and arguments == 1


def read_expression(data: object, inputs: int) -> Expression:
    """Validate an expression in x1 to x`inputs`, and rewrite it in primitives. Nothing is simplified away."""
    budget = MAX_SIZE

    def read(node: Any, depth: int) -> Expression:
        nonlocal budget
        budget -= 1 + (len(node) // 32 if isinstance(node, str) else 0)
        require(budget >= 0 and depth <= MAX_DEPTH, "an expression is too large or too deeply nested")
        if isinstance(node, str) and node.startswith("x"):
            require(bool(re.fullmatch("x[1-9][0-9]{0,8}", node)) and int(node[1:]) <= inputs, "unknown variable")
            return node
        if not isinstance(node, list | tuple):
            return "pi" if node == "pi" else str(rational(node))
        name, *arguments = node
        if name in DEFINITIONS:
            return read(DEFINITIONS[name](*arguments), depth)
        if name == "^":
            base, exponent = arguments[0], rational(arguments[1])
            require(len(arguments) == 2 and abs(exponent) <= MAX_POWER, f"a power is beyond {MAX_POWER}")
            return name, read(base, depth + 1), str(exponent)
        require(_takes(name, len(arguments)), f"bad use of {str(name)[:40]!r}")
        return name, *(read(argument, depth + 1) for argument in arguments)

    return read(data, 0)


def bottom_up(expression: Expression, leaf: Callable[[str], T], node: Callable[[Expression, list[T]], T]) -> T:
    """Evaluate in any arithmetic: `leaf(text)` at the leaves, then `node(part, the values of its arguments)`.

    A subexpression that is shared is visited once.
    """
    seen: dict[int, T] = {}

    def visit(part: Expression) -> T:
        if id(part) not in seen:
            seen[id(part)] = leaf(part) if isinstance(part, str) else node(part, [visit(item) for item in part[1:]])
        return seen[id(part)]

    return visit(expression)


def subexpressions(expression: Expression) -> list[Expression]:
    """Every part, each after its own arguments."""
    parts: list[Expression] = []
    bottom_up(expression, parts.append, lambda part, _: parts.append(part))
    return parts


def cost(expression: Expression) -> int:
    """About how many operations one evaluation takes, long numbers counting for more."""
    return sum(1 + (len(part) // 32 if isinstance(part, str) else 0) for part in subexpressions(expression))


def variables(expression: Expression) -> set[str]:
    return {part for part in subexpressions(expression) if is_variable(part)}


def substitute(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """Replace variables, all at once."""

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        return part[0], *arguments

    return bottom_up(expression, lambda name: values.get(name, name), rebuild)


def _joined(operator: str, neutral: str, arguments: Iterable[Expression]) -> Expression:
    kept = [argument for argument in arguments if argument != neutral]
    if len(kept) > 1:
        return operator, *kept
    return kept[0] if kept else neutral


def _sum(terms: list[Expression]) -> Expression:
    return _joined("+", "0", terms)


def _product(*factors: Expression) -> Expression:
    return "0" if "0" in factors else _joined("*", "1", factors)


def _leibniz(factors: list[Expression], slopes: list[Expression]) -> Expression:
    """The product rule; by halves for a long product, or its derivative would be quadratic in size."""
    if len(factors) <= 8:
        return _sum([_product(*factors[:k], slope, *factors[k + 1 :]) for k, slope in enumerate(slopes)])
    halves = slice(len(factors) // 2), slice(len(factors) // 2, None)
    return _leibniz([("*", *factors[half]) for half in halves], [_leibniz(factors[h], slopes[h]) for h in halves])


def derivative(expression: Expression, name: str = "x1") -> Expression:
    """The partial derivative of an expression in primitives, right wherever both are analytic."""

    def differentiate(part: Expression, slopes: list[Expression]) -> Expression:
        operator, arguments = operator_of(part), arguments_of(part)
        if all(slope == "0" for slope in slopes):
            return "0"
        if operator == "+":
            return _sum(slopes)
        if operator == "*":
            return _leibniz(arguments, slopes)
        if operator == "/":
            top, bottom = arguments
            if slopes[1] == "0":
                return "/", slopes[0], bottom
            return "/", _sum([_product(slopes[0], bottom), _product("-1", top, slopes[1])]), ("^", bottom, "2")
        if operator == "^":
            base, exponent = arguments
            lowered = rational(exponent) - 1
            return _product(exponent, "1" if lowered == 0 else ("^", base, str(lowered)), slopes[0])
        if operator in KINKS:
            raise Rejected(f"{operator} has no derivative at its kink")
        return _product(DERIVATIVES[operator](arguments[0]), slopes[0])

    return bottom_up(expression, lambda leaf: "1" if leaf == name else "0", differentiate)
