"""Taking a formula apart: the inner expressions through which it depends on its variables."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from flint import fmpq, fmpq_mat

from verify.checks.identity import equality
from verify.checks.scalar.signs import Signs
from verify.kernel import Rejected, rational
from verify.kernel.bounds import Box, at
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, bottom_up, is_number, is_variable, subexpressions, variable, variables
from verify.kernel.rules.formulas.subjects import Subject, read_as_formula
from verify.maps.formula import Formula
from verify.maps.graph import Graph
from verify.names import shortened
from verify.printing import show

MAX_WRITING_STEPS = 5_000_000
MAX_INNER = 40


def subject_of(graph: Graph, box: Box) -> Subject:
    """The graph as the kernel writes it out; raises `Rejected` if it is too large for that."""
    return read_as_formula({"map": graph.exact, "domain": list(box)}, Context(steps=MAX_WRITING_STEPS))


def graph_of(subject: Subject) -> Graph:
    return Graph.of_formula(Formula(len(subject.box), tuple(subject.outputs)))


def text(expression: Expression, subject: Subject) -> str:
    return shortened(show(expression, "x" if len(subject.box) == 1 else None), 80)


def in_terms_of(expression: Expression, names: Mapping[Expression, str]) -> Expression | None:
    """The expression with these parts replaced by their names, if no variable is left outside them."""
    if expression in names:
        return names[expression]
    if isinstance(expression, str):
        return None if is_variable(expression) else expression
    arguments = []
    for argument in expression[1:]:
        if (renamed := in_terms_of(argument, names)) is None:
            return None
        arguments.append(renamed)
    return expression[0], *arguments


def named(inner: Sequence[Expression]) -> dict[Expression, str]:
    """x1, x2, ... for the expressions that are not constant."""
    return {item: variable(index) for index, item in reversed(list(enumerate(inner))) if variables(item)}


def outer_functions(outputs: Sequence[Expression], inner: Sequence[Expression]) -> list[Expression] | None:
    names = named(inner)
    outer = [function for output in outputs if (function := in_terms_of(output, names)) is not None]
    return outer if len(outer) == len(outputs) else None


def scalar_inners(outputs: Sequence[Expression]) -> Iterator[tuple[Expression, list[Expression]]]:
    """Each part g, the innermost first, of which all the outputs are functions F ∘ g; with those F."""
    used = variables(("+", *outputs))
    first = next((output for output in outputs if variables(output)), "0")
    parts = dict.fromkeys(part for part in subexpressions(first)[: 50 * MAX_INNER] if not is_number(part))
    candidates = [part for part in parts if used and variables(part) == used]
    for part in candidates[:MAX_INNER]:
        if (outer := outer_functions(outputs, [part])) is not None:
            yield part, outer


def factorisation(
    signs: Signs, subject: Subject, inner: Sequence[Expression], outer: Sequence[Expression]
) -> dict[str, Any]:
    """The evidence for the kernel's `require_factors`."""
    equal = equality(signs, subject.outputs, [at(item, inner) for item in outer], subject.box)
    return {"outer": list(outer), "inner_defined": definedness(signs, Subject(inner, subject.box)), "equal": equal}


def definedness(signs: Signs, subject: Subject) -> list[object]:
    return [signs.defined(output, subject.box).hint for output in subject.outputs]


def linear_terms(expression: Expression, scale: fmpq | int = 1) -> Iterator[tuple[Expression, fmpq]]:
    """The expression as a sum of rational multiples of terms."""
    if is_number(expression):
        yield "1", scale * rational(expression)
    elif expression[0] == "+":
        for term in expression[1:]:
            yield from linear_terms(term, scale)
    elif expression[0] == "*" and (number := next(filter(is_number, expression[1:]), None)):
        rest = list(expression[1:])
        rest.remove(number)
        yield from linear_terms(("*", *rest) if len(rest) > 1 else rest[0] if rest else "1", scale * rational(number))
    else:
        yield expression, fmpq(scale)


def combination(terms: Sequence[Expression], coefficients: Sequence[fmpq]) -> Expression:
    pairs = [(term, c) for term, c in zip(terms, coefficients, strict=True) if c != 0]
    kept = [str(c) if term == "1" else term if c == 1 else ("*", str(c), term) for term, c in pairs]
    return ("+", *kept) if len(kept) > 1 else kept[0] if kept else "0"


def collected(expression: Expression) -> dict[Expression, fmpq]:
    """The distinct terms of a sum that do not cancel, with their coefficients."""
    totals: dict[Expression, fmpq] = {}
    for term, coefficient in linear_terms(expression):
        totals[term] = totals.get(term, 0) + coefficient
    return {term: total for term, total in totals.items() if total != 0}


def tidy(expression: Expression) -> Expression:
    """With like terms collected and plain arithmetic done. Unlike a normal form, it keeps the functions as written."""

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        name, first = part[0], arguments[0]
        if name == "/" and first == "0":
            return "0"
        if name == "^" and arguments[1] == "1":
            return first
        if name in ("/", "^") and all(map(is_number, arguments)):
            with suppress(Rejected):
                if (exact := enclose((name, *arguments))).is_point:
                    return str(exact.low)
        if name not in ("+", "*"):
            return name, *arguments
        terms = collected((name, *arguments))
        return combination(list(terms), list(terms.values()))

    return bottom_up(expression, lambda leaf: leaf, rebuild)


def affine_outer(outputs: Sequence[Expression], inner: Sequence[Expression]) -> list[Expression] | None:
    """Each output as an affine combination of the inner expressions, if their terms show it to be one."""
    columns = [list(linear_terms(item)) for item in (*inner, "1", *outputs)]
    place = {term: k for k, term in enumerate(dict.fromkeys(term for column in columns for term, _ in column))}
    matrix = fmpq_mat(len(place), len(columns))
    for number, column in enumerate(columns):
        for term, coefficient in column:
            matrix[place[term], number] += coefficient
    echelon, rank = matrix.rref()
    rows = echelon.tolist()[:rank]
    pivots = [next(k for k, entry in enumerate(row) if entry != 0) for row in rows]
    if max(pivots) > len(inner):
        return None
    names = [variable(k) if k < len(inner) else "1" for k in pivots]
    return [combination(names, [row[k] for row in rows]) for k in range(len(inner) + 1, len(columns))]


def outer_of(outputs: Sequence[Expression], inner: Sequence[Expression]) -> list[Expression] | None:
    return outer_functions(outputs, inner) or affine_outer(outputs, inner)


def shown(subject: Subject) -> str:
    return shortened(str(Formula(len(subject.box), tuple(subject.outputs))), 120)


def right_inverse(subject: Subject) -> list[Expression] | None:
    """For an affine formula, an affine function of its outputs that it maps back to them."""
    inputs, outputs = ([variable(k) for k in range(size)] for size in (len(subject.box), len(subject.outputs)))
    # Each row says that an output, less its name, is zero.
    matrix = fmpq_mat(len(outputs), len(inputs) + len(outputs) + 1)
    for row, output in enumerate(subject.outputs):
        matrix[row, len(inputs) + row] = -1
        for term, coefficient in linear_terms(output):
            if term != "1" and term not in inputs:
                return None
            matrix[row, matrix.ncols() - 1 if term == "1" else inputs.index(term)] += coefficient
    solution: list[Expression] = ["0"] * len(inputs)
    for entries in matrix.rref()[0].tolist():
        pivot = next(k for k, entry in enumerate(entries) if entry != 0)
        if pivot < len(inputs):
            solution[pivot] = combination([*outputs, "1"], [-entry for entry in entries[len(inputs) :]])
    return solution


def linear_front(subject: Subject) -> tuple[list[list[fmpq]], list[Expression]]:
    """Independent rows A and formulas F such that the map is F(Ax), from the affine parts that it has."""
    names = list(map(variable, range(len(subject.box))))
    forms: list[list[fmpq]] = []

    def rewritten(part: Expression) -> Expression:
        terms = collected(part)
        row = [terms.pop(name, fmpq(0)) for name in names]
        rest = [term if isinstance(term, str) else (term[0], *map(rewritten, term[1:])) for term in terms]
        if any(row) and fmpq_mat([*forms, row]).rank() > len(forms):
            forms.append(row)
        shares = [entries[-1] for entries in fmpq_mat([*forms, row]).transpose().rref()[0].tolist()[: len(forms)]]
        return combination([*names[: len(forms)], *rest], [*shares, *terms.values()])

    return forms, list(map(rewritten, subject.outputs))


def occurrences(expression: Expression) -> int:
    """How often the variables occur, as a measure of how tangled an expression is."""
    return bottom_up(expression, lambda leaf: int(is_variable(leaf)), lambda _, counts: sum(counts))


def size(expression: Expression) -> int:
    """The number of parts, a shared one counting each time, so that it does not depend on how it was built."""
    return bottom_up(expression, lambda _: 1, lambda _, sizes: 1 + sum(sizes))
