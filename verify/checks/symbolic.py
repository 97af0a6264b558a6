"""Other spellings of a formula, from SymPy. Nothing found here is evidence: the kernel checks each identity itself."""

from collections.abc import Iterator, Sequence

import sympy

from verify.checks.scalar.budget import NotFound
from verify.kernel.expressions import DERIVATIVES, KINKS, Expression, bottom_up, is_variable, read_expression, variable

MAX_OPERATIONS = 120  # of what SymPy is asked to rewrite or solve, since it has no budget of its own
MAX_EXPANDED_POWER = 8

_KNOWN = ("exp", "log", "sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh", "erf")
_INVERSES = ("atanh", "acosh", "asin", "acos", "tan")


def symbol(name: str, positive: bool = False) -> sympy.Symbol:
    return sympy.Symbol(name, positive=True) if positive else sympy.Symbol(name, real=True)


def to_sympy(expression: Expression, positive: bool = False) -> sympy.Expr:
    """An expression in primitives. Kinks stay opaque, as SymPy would otherwise try to compare their sides."""

    def leaf(text: str) -> sympy.Expr:
        return symbol(text, positive) if is_variable(text) else sympy.pi if text == "pi" else sympy.Rational(text)

    def node(part: Expression, arguments: list[sympy.Expr]) -> sympy.Expr:
        match part[0]:
            case "+":
                return sympy.Add(*arguments)
            case "*":
                return sympy.Mul(*arguments)
            case "/":
                return arguments[0] / arguments[1]
            case "^":
                return arguments[0] ** arguments[1]
            case "sigmoid":
                return 1 / (1 + sympy.exp(-arguments[0]))
            case "softplus":
                return sympy.log(1 + sympy.exp(arguments[0]))
        return (getattr(sympy, part[0]) if part[0] in _KNOWN else sympy.Function(part[0], real=True))(*arguments)

    return bottom_up(expression, leaf, node)


def from_sympy(found: sympy.Expr, inputs: int) -> Expression:
    """The expression in primitives; raises `NotFound` if it holds anything that the kernel cannot read."""

    def convert(part: sympy.Expr) -> Expression:
        if part.is_Symbol or part.is_Rational or part == sympy.pi:
            return str(part)
        if part == sympy.E:
            return "exp", "1"
        arguments = [convert(argument) for argument in part.args]
        if part.is_Add or part.is_Mul:
            return "+" if part.is_Add else "*", *arguments
        if part.is_Pow and part.exp.is_Rational:
            return "^", *arguments
        if (name := type(part).__name__.lower()) in (*DERIVATIVES, *KINKS, *_INVERSES):
            return name, *arguments
        raise NotFound

    return read_expression(convert(found), inputs)


def cancelled(function: Expression, inputs: int = 1) -> Expression:
    """A function of positive variables with its constants gathered and its like factors cancelled."""
    return from_sympy(to_sympy(function, positive=True), inputs)


def respellings(outputs: Sequence[Expression], inputs: int) -> Iterator[list[Expression]]:
    """The same formulas with like terms collected, expanded, and with their trigonometry simplified; each once."""
    given, seen = [to_sympy(output) for output in outputs], [list(outputs)]
    powers = (abs(power.exp) for item in given for power in item.atoms(sympy.Pow) if power.exp.is_Rational)
    if sum(map(sympy.count_ops, given)) > MAX_OPERATIONS or sum(powers) > 4 * MAX_EXPANDED_POWER:
        return
    for rewrite in (lambda item: item, sympy.expand, sympy.trigsimp, sympy.factor):
        spelling = [from_sympy(rewrite(item), inputs) for item in given]
        if spelling not in seen:
            seen.append(spelling)
            yield spelling


def _isolated(side: sympy.Expr, other: sympy.Expr, unknown: sympy.Symbol) -> sympy.Expr | None:
    """Solve side = other for an unknown that occurs once, taking the positive root of a power."""
    undo = {sympy.exp: sympy.log, sympy.log: sympy.exp, sympy.tanh: sympy.atanh, sympy.sinh: sympy.asinh}
    undo |= {sympy.asinh: sympy.sinh, sympy.atan: sympy.tan}
    while side != unknown:
        holding = [argument for argument in side.args if argument.has(unknown)]
        if len(holding) != 1:
            return None
        rest = [argument for argument in side.args if argument is not holding[0]]
        if side.is_Add or side.is_Mul:
            other = other - sympy.Add(*rest) if side.is_Add else other / sympy.Mul(*rest)
        elif side.is_Pow and side.exp.is_Rational:
            other = other ** (1 / side.exp)
        elif side.func in undo:
            other = undo[side.func](other)
        else:
            return None
        side = holding[0]
    return other


def back_substitution(outputs: Sequence[Expression], zeros: Sequence[Expression], inputs: int) -> list[Expression]:
    """The inputs in terms of the outputs, where these can be solved one at a time, as a Cholesky product can.

    The `zeros` are further expressions in the inputs, which vanish. An input that is left over is set to zero.
    """
    unknowns = {symbol(variable(k)): sympy.Dummy(real=True) for k in range(inputs)}
    sides = [to_sympy(output).xreplace(unknowns) for output in (*outputs, *zeros)]
    values = [symbol(variable(k)) for k in range(len(outputs))] + [sympy.Integer(0)] * len(zeros)
    if sum(map(sympy.count_ops, sides)) > 4 * MAX_OPERATIONS:
        raise NotFound
    solved: dict[sympy.Symbol, sympy.Expr] = {}
    for _ in range(2 * inputs):
        count, open_sides = len(solved), []
        for side, value in zip(sides, values, strict=True):
            left = [unknown for unknown in unknowns.values() if side.has(unknown) and unknown not in solved]
            found = _isolated(side, value, left[0]) if len(left) == 1 else None
            if found is not None:
                solved[left[0]] = found.xreplace(solved)
            open_sides += [left] * (len(left) > 1)
        if len(solved) == count and open_sides:  # a section is free to choose, as Cholesky does for A Aᵀ
            spare = open_sides[0][-1]
            solved[spare], sides = sympy.Integer(0), [side.xreplace({spare: sympy.Integer(0)}) for side in sides]
    if not solved:
        raise NotFound
    return [from_sympy(solved.get(unknown, sympy.Integer(0)), len(outputs)) for unknown in unknowns.values()]
