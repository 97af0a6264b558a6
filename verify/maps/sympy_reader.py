"""SymPy expressions as formulas. Each is spelled out from an allow-list, and then read like typed text."""

import re
from collections.abc import Sequence

import sympy

from verify.errors import InputError
from verify.maps.formula import ALIASES, FUNCTIONS, MAX_LENGTH, MAX_NESTING, Formula, read_formula
from verify.names import shortened

LETTERS = ("x", "y", "z")
# Functions that formulas lack, in terms of those that they have.
SPELLINGS = {
    "erfc": "(1 - erf({}))",
    **{
        name: f"(1/{other}({{}}))"
        for name, other in (("sec", "cos"), ("csc", "sin"), ("sech", "cosh"), ("coth", "tanh"))
    },
}


def is_sympy(subject: object) -> bool:
    """An expression, a `Lambda`, a matrix, or a list or tuple with an expression in it."""
    items = subject if isinstance(subject, list | tuple) else [subject]
    return any(isinstance(item, sympy.Basic | sympy.MatrixBase) for item in items)


def _coordinates(names: set[str]) -> list[str]:
    """The symbols that are inputs, in order."""
    numbered = {int(match[1]): name for name in names if (match := re.fullmatch("x_?([1-9][0-9]{0,2})", name))}
    if numbered:
        return [numbered.get(k, "") for k in range(1, max(numbered) + 1)]
    return list(names) if len(names) == 1 else [name for name in LETTERS if name in names]


def _text(part: sympy.Basic, names: dict[str, str], depth: int) -> str:
    if depth > MAX_NESTING:
        raise InputError(f"the expression is nested more than {MAX_NESTING} deep")
    if part.is_Symbol and part.name in names:
        return names[part.name]
    if part.is_Symbol:
        raise InputError(
            f"the symbol {shortened(part.name, 40)} is no input and is not declared in parameters=. "
            "The inputs are x, y and z, or x1, x2, ..., or the arguments of a sympy.Lambda"
        )
    if part.is_Rational or part.is_Float:  # a float is the decimal that SymPy prints
        return f"({part})"
    if part in (sympy.pi, sympy.E):
        return "pi" if part == sympy.pi else "e"
    name = type(part).__name__.lower()
    is_known = not isinstance(part, sympy.core.function.AppliedUndef) or name in FUNCTIONS
    if name not in ("add", "mul", "pow", *FUNCTIONS, *ALIASES, *SPELLINGS) or not is_known:
        raise InputError(f"a formula cannot hold SymPy's {shortened(type(part).__name__, 40)}")
    arguments = [_text(argument, names, depth + 1) for argument in part.args]
    if sum(map(len, arguments)) > MAX_LENGTH:
        raise InputError(f"the expression has more than the limit of {MAX_LENGTH} characters")
    if name in ("add", "mul"):
        return f"({(' + ' if name == 'add' else '*').join(arguments)})"
    return SPELLINGS.get(name, name + "({})").format(", ".join(arguments))


def read_sympy(subject: object, parameters: Sequence[str] = (), least: int = 1) -> Formula:
    """A formula with at `least` this many inputs, and then the parameters."""
    inputs = None
    if isinstance(subject, sympy.Lambda):
        inputs, subject = [symbol.name for symbol in subject.variables], subject.expr
    items = list(subject) if isinstance(subject, list | tuple | sympy.Tuple | sympy.MatrixBase) else [subject]
    if not items or not all(isinstance(item, sympy.Basic | int | float) for item in items):
        raise InputError("each output must be a SymPy expression or a number")
    outputs = [sympy.sympify(item, strict=True) for item in items]
    symbols = {symbol for output in outputs for symbol in output.free_symbols}
    if len({str(symbol) for symbol in symbols}) < len(symbols):
        raise InputError("two different symbols have one name")
    inputs = _coordinates(set(map(str, symbols)) - set(parameters)) if inputs is None else inputs
    names = {name: f"x{k}" for k, name in enumerate(inputs, 1)} | {name: name for name in parameters}
    return read_formula(", ".join(_text(output, names, 0) for output in outputs), parameters, max(len(inputs), least))
