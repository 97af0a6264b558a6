"""Formulas as users type them. The text is read against an allow-list and never evaluated."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import NoReturn

from verify.errors import InputError
from verify.kernel import Rejected
from verify.kernel.expressions import (
    DEFINITIONS,
    DERIVATIVES,
    KINKS,
    Expression,
    bottom_up,
    is_number,
    read_expression,
    substitute,
    variable,
)
from verify.printing import PARAMETER, show

MAX_LENGTH = 20_000
MAX_NESTING = 50
MAX_VARIABLES = 256
MAX_DEGREE = 1000
MAX_LITERAL_DIGITS = 400

FUNCTIONS = tuple(sorted({*DERIVATIVES, *DEFINITIONS, *KINKS}))
ALIASES = {
    "ln": "log",
    "logistic": "sigmoid",
    "expit": "sigmoid",
    "swish": "silu",
    "clip": "hardtanh",
    "clamp": "hardtanh",
    "leakyrelu": "leaky_relu",
    "log_sigmoid": "logsigmoid",
    "maximum": "max",
    "minimum": "min",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"ar{name}": f"a{name}" for name in ("sinh", "cosh", "tanh")},
}

# One character for one, so that columns stay true.
_TYPOGRAPHY = str.maketrans("−–×·÷[]", "--**/()")
_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[A-Za-z_][A-Za-z_0-9]*|\*\*|\S")
_SUPERSCRIPTS = {"²": "2", "³": "3"}
_LITERAL = re.compile(r"\.?[0-9]")
# The functions that would still have enough arguments if the comma in 0,5 were a decimal mark, and from how many on.
_UNCLEAR_FROM = {"min": 3, "max": 3, "prelu": 3}


@dataclass(frozen=True)
class Formula:
    """A map from R^inputs, with one expression for each output."""

    inputs: int
    outputs: tuple[Expression, ...]

    def primitives(self) -> list[Expression]:
        """The outputs with named functions written out, as the kernel reads them."""
        return [read_expression(output, self.inputs) for output in self.outputs]

    def __str__(self) -> str:
        texts = [show(output, "x" if self.inputs == 1 else None) for output in self.outputs]
        return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def read_formula(text: str, parameters: Sequence[str] = (), inputs: int = 1) -> Formula:
    """Read `x + sin(x)` or `(x1, x1^2 + x2)`. A decimal is that exact decimal.

    It has at least this many `inputs` of its own, and the `parameters` are further inputs after those.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text)} characters; the limit is {MAX_LENGTH}")
    names = [name.lower() for name in parameters]
    if taken := [name for name in names if name in (*FUNCTIONS, *ALIASES, "pow")]:
        raise InputError(f"{taken[0]} is a function, so it cannot name a parameter")
    parser = _Parser(text, names)
    outputs, inputs = parser.outputs(), max(inputs, parser.inputs)
    numbered = {PARAMETER + name: variable(inputs + k) for k, name in enumerate(names)}
    formula = Formula(
        inputs + len(names), tuple(substitute(output, numbered) for output in outputs) if names else outputs
    )
    try:
        formula.primitives()
    except Rejected as error:
        raise InputError(f"the formula is past the limits once its functions are written out: {error}") from error
    return formula


def _degree(expression: Expression) -> Fraction:
    """The largest product of nested exponents, which bounds how long exact values can grow."""

    def combine(part: Expression, degrees: list[Fraction]) -> Fraction:
        return degrees[0] * max(abs(Fraction(str(part[2]))), Fraction(1)) if part[0] == "^" else max(degrees)

    return bottom_up(expression, lambda _: Fraction(1), combine)


class _Parser:
    """Recursive descent, with Python's precedence and `^` as a second spelling of `**`."""

    def __init__(self, text: str, parameters: Sequence[str]) -> None:
        self.text, self.parameters = text, parameters
        self.tokens = [(match[0].lower(), match.start()) for match in _TOKEN.finditer(text.translate(_TYPOGRAPHY))]
        self.tokens.append(("", len(text)))
        self.position = 0
        self.nesting = 0
        self.inputs = 1
        self.names: set[str] = set()

    def fail(self, problem: str, back: int = 0) -> NoReturn:
        column = self.tokens[self.position - back][1]
        start = max(0, column - 40)
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : column + 40])
        raise InputError(f"column {column + 1} of the formula: {problem}\n  {excerpt}\n  {' ' * (column - start)}^")

    @property
    def next(self) -> str:
        return self.tokens[self.position][0]

    def take(self, *choices: str) -> str | None:
        token = self.next
        if token not in choices:
            return None
        self.position += 1
        return token

    def expect(self, token: str) -> None:
        if self.take(token) is None:
            missing = f"expected {token!r}" if token else f"unexpected {self.next!r}"
            self.fail(missing + ("; write * to multiply" if self.next[:1].isalnum() or self.next == "(" else ""))

    def outputs(self) -> tuple[Expression, ...]:
        is_bracketed = self.is_bracketed_list()
        self.position += is_bracketed
        outputs, commas = self.items()
        # In (x^2,2*x) the brackets would be idle if the comma did not make a pair.
        is_pair = is_bracketed and len(outputs) == 2 and self.tokens[commas[0] - 2][0] in ("^", "**")
        if not is_pair:
            self.refuse_decimal_commas(commas)
        if is_bracketed:
            self.expect(")")
        self.expect("")
        return tuple(outputs)

    def is_bracketed_list(self) -> bool:
        depth = 0
        for token, _ in self.tokens:
            depth += (token == "(") - (token == ")")
            if depth == 0 or (depth == 1 and token == ","):
                break
        return self.next == "(" and token == ","

    def items(self) -> tuple[list[Expression], list[int]]:
        """Expressions with commas between them, and the positions of those commas."""
        items, commas = [self.sum()], []
        while self.take(",") and self.next not in (")", ""):
            commas.append(self.position - 1)
            items.append(self.sum())
        return items, commas

    def refuse_decimal_commas(self, commas: list[int]) -> None:
        """A comma that touches a number on both sides, as in 1,5 or 1,000, may be part of one number."""
        for comma in commas:
            (before, start), _, (after, stop) = self.tokens[comma - 1 : comma + 2]
            if _LITERAL.match(before) and after[:1].isdigit() and start + len(before) + 1 == stop:
                self.fail(
                    f"{before[:20]},{after[:20]} may be one number or two; write decimals with a point and thousands "
                    "without a mark, or put a space after a comma that separates",
                    back=self.position - comma,
                )

    def sum(self) -> Expression:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            terms.append(self.product() if sign == "+" else self.combine("*", ["-1", self.product()]))
        return self.combine("+", terms)

    def product(self) -> Expression:
        above, below = [self.signed()], []
        while sign := self.take("*", "/"):
            factor = self.signed()
            if sign == "/" and factor == "0":
                self.fail("division by zero", back=1)
            if sign == "/" and not is_number(factor):
                below.append(factor)
            else:
                above.append(factor if sign == "*" else str(1 / Fraction(str(factor))))
        top = self.combine("*", above)
        return ("/", top, self.combine("*", below)) if below else top

    def combine(self, operator: str, parts: list[Expression]) -> Expression:
        """A sum or product, with its plain numbers gathered into one."""
        neutral = Fraction(operator == "*")
        number, others = neutral, []
        for part in parts:
            for item in part[1:] if part[0] == operator else [part]:
                if is_number(item):
                    number = self.bounded(number + Fraction(item) if operator == "+" else number * Fraction(item))
                else:
                    others.append(item)
        if number != neutral or not others:
            others.insert(len(others) if operator == "+" else 0, str(number))
        return others[0] if len(others) == 1 else (operator, *others)

    def bounded(self, number: Fraction) -> Fraction:
        if max(abs(number.numerator), number.denominator) > 10 ** (5 * MAX_LITERAL_DIGITS):
            self.fail(f"a number has more than {5 * MAX_LITERAL_DIGITS} digits", back=1)
        return number

    def signed(self) -> Expression:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(f"the formula is nested more than {MAX_NESTING} deep")
        sign = self.take("+", "-")
        result = self.power() if sign is None else self.combine("*", [f"{sign}1".lstrip("+"), self.signed()])
        self.nesting -= 1
        return result

    def power(self) -> Expression:
        base = self.atom()
        if superscript := self.take(*_SUPERSCRIPTS):
            return self.raised(base, _SUPERSCRIPTS[superscript])
        return self.raised(base, self.signed()) if self.take("^", "**") else base

    def raised(self, base: Expression, exponent: Expression) -> Expression:
        if not is_number(exponent):
            return "exp", exponent if base == ("exp", "1") else ("*", exponent, ("log", base))
        if _degree(("^", base, exponent)) > MAX_DEGREE:
            self.fail(f"the power is too large: nested exponents may multiply to at most {MAX_DEGREE}", back=1)
        if is_number(base) and Fraction(exponent).denominator == 1:
            if base == "0" and exponent.startswith("-"):
                self.fail("division by zero", back=1)
            return str(self.bounded(Fraction(base) ** int(exponent)))
        return "^", base, exponent

    def atom(self) -> Expression:
        token = self.next
        if self.take("("):
            inner = self.sum()
            if self.next == ",":
                self.refuse_decimal_commas([self.position])
                self.fail("a tuple can only be the whole formula")
            self.expect(")")
            return inner
        if _LITERAL.match(token):
            return self.literal(token)
        if constant := self.take("pi", "π", "e"):
            return ("exp", "1") if constant == "e" else "pi"
        if match := re.fullmatch("x_?([0-9]{0,9})", token):
            return self.variable(match[1])
        if self.take(*self.parameters):
            return PARAMETER + token
        if token.isidentifier():
            return self.call(token)
        self.fail("expected a number, a variable or a function" + (f", not {token!r}" if token else ""))

    def literal(self, token: str) -> Expression:
        exponent = token.partition("e")[2]
        if len(token) > MAX_LITERAL_DIGITS or abs(int(exponent or 0)) > MAX_LITERAL_DIGITS:
            self.fail(f"a number may have at most {MAX_LITERAL_DIGITS} digits and an exponent as large")
        self.position += 1
        return str(Fraction(token))

    def variable(self, digits: str) -> Expression:
        index = int(digits or 1)
        if not 1 <= index <= MAX_VARIABLES:
            self.fail(f"variables run from x1 to x{MAX_VARIABLES}")
        self.names.add("numbered" if digits else "plain")
        if len(self.names) > 1:
            self.fail("use either x or x1, x2, ..., not both")
        self.inputs = max(self.inputs, index)
        self.position += 1
        return f"x{index}"

    def call(self, typed: str) -> Expression:
        name = ALIASES.get(typed, typed)
        if name not in FUNCTIONS and name != "pow":
            known = "functions: " + " ".join(FUNCTIONS)
            is_call = self.tokens[self.position + 1][0] in ("(", ".")
            hint = known if is_call else "variables are x, or x1, x2, ..., and `check` takes others as --parameter"
            self.fail(f"unknown name {name[:40]!r}; {hint}")
        self.position += 1
        self.expect("(")
        arguments, commas = self.items()
        self.expect(")")
        if name in _UNCLEAR_FROM and len(arguments) >= _UNCLEAR_FROM[name]:
            self.refuse_decimal_commas(commas)
        if typed in ("clamp", "clip") and len(arguments) == 2:  # as in torch, a bound that is left out does not apply
            return "max", *arguments
        if name in ("min", "max") and 2 <= len(arguments) <= MAX_NESTING:
            return reduce(lambda left, right: (name, left, right), arguments)
        if name == "pow" and len(arguments) == 2:
            return self.raised(*arguments)
        if name in ("min", "max", "pow") or not _takes(DEFINITIONS.get(name, lambda x: x), len(arguments)):
            self.refuse_decimal_commas(commas)
            self.fail(f"{name} does not take {len(arguments)} argument{'s' * (len(arguments) != 1)}", back=1)
        return name, *arguments


def _takes(definition: Callable[..., Expression], count: int) -> bool:
    # Every parameter but the first has a default.
    return count <= len(inspect.signature(definition).parameters)
