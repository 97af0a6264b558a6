"""Steps of elimination for maps that are affine on each level set of a quantity: radial maps, twists, planar flows."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from flint import fmpq

from verify.checks.formula.knowledge import Knowledge
from verify.checks.formula.structure import collected, combination, tidy
from verify.checks.identity import equality
from verify.checks.scalar import rewriting
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.goals import Goal
from verify.kernel import Rejected
from verify.kernel.bounds import at
from verify.kernel.expressions import (
    Expression,
    bottom_up,
    derivative,
    is_variable,
    negate,
    subexpressions,
    substitute,
    subtract,
    variable,
    variables,
)
from verify.kernel.intervals import LINE, POSITIVE, ZERO

MAX_QUANTITIES = 4
MAX_KNOWN = 64
MAX_SOLVED = 3  # variables at once

Row = tuple[dict[str, Expression], Expression]  # the coefficient of each variable, and the constant term


def _split(expression: Expression) -> tuple[dict[Expression, fmpq], Expression]:
    """The terms of a sum that vary, with their coefficients, and the sum of the others."""
    terms = collected(expression)
    fixed = {term: c for term, c in terms.items() if not variables(term)}
    return {term: c for term, c in terms.items() if term not in fixed}, combination(list(fixed), list(fixed.values()))


def quantities(outputs: Sequence[Expression]) -> Iterator[Expression]:
    """Sums of several variables that occur inside the outputs, the innermost first."""
    sums = (part for output in outputs for part in subexpressions(output)[:-1] if part[0] == "+")
    for part in islice(dict.fromkeys(part for part in sums if len(variables(part)) > 1), MAX_QUANTITIES):
        terms = _split(part)[0]
        sign = -1 if all(c < 0 for c in terms.values()) else 1
        yield combination(list(terms), [sign * c for c in terms.values()])


def abstracted(expressions: Sequence[Expression], known: Sequence[Expression], inputs: int) -> list[Expression]:
    """With known[k], and each sum that is an affine function of it, written in the variable `inputs` + k."""
    names = {item: variable(inputs + k) for k, item in reversed(list(enumerate(known))) if variables(item)}
    sums = {name: _split(item) for item, name in names.items() if item[0] == "+"}

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        if part in names:
            return names[part]
        whole = part[0], *arguments
        terms = _split(whole)[0] if part[0] == "+" and sums else {}
        for name, (own, constant) in sums.items() if terms else ():
            ratios = {terms.get(term, ZERO) / c for term, c in own.items()}
            # Where other terms stand beside them, plain variables are better left as they are.
            if len(ratios) == 1 and ZERO not in ratios and (len(own) == len(terms) or not any(map(is_variable, own))):
                change = "+", name, negate(("+", constant, combination(list(own), list(own.values()))))
                return tidy(("+", whole, ("*", str(ratios.pop()), change)))
        return whole

    return [bottom_up(item, lambda leaf: names.get(leaf, leaf), rebuild) for item in expressions]


def affine_row(expression: Expression, inputs: int) -> Row | None:
    """An abstracted expression as an affine function of the inputs, with coefficients in the known x1, x2, ..."""
    used = {leaf: int(leaf[1:]) - 1 for leaf in variables(expression)}
    free = sorted(name for name, axis in used.items() if axis < inputs)
    try:
        slopes = {name: tidy(derivative(expression, name)) for name in free}
    except Rejected:
        return None
    if any(variables(slope).intersection(free) for slope in slopes.values()):
        return None
    renamed = {name: variable(axis - inputs) if axis >= inputs else "0" for name, axis in used.items()}
    return {name: substitute(slope, renamed) for name, slope in slopes.items()}, tidy(substitute(expression, renamed))


def _image(rows: Sequence[Row], point: Sequence[str]) -> list[Expression]:
    """The values of the rows at a point."""
    values = {variable(axis): x for axis, x in enumerate(point)}
    return [tidy(("+", rest, *(("*", values[name], c) for name, c in slopes.items()))) for slopes, rest in rows]


def _in_radius(factor: Expression) -> Expression:
    """G(r²) for a function G of a squared radius, with r in place of each square root of it."""

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        return "x1" if part == ("^", "x1", "1/2") else (part[0], *arguments)

    return bottom_up(factor, lambda leaf: ("^", leaf, "2") if leaf == "x1" else leaf, rebuild)


def determinant(matrix: Sequence[Sequence[Expression]]) -> Expression:
    if not matrix:
        return "1"
    minors = ([[*row[:k], *row[k + 1 :]] for row in matrix[1:]] for k in range(len(matrix)))
    return tidy(("+", *(("*", str((-1) ** k), matrix[0][k], determinant(m)) for k, m in enumerate(minors))))


def find_level(solver: Knowledge) -> None:
    """Learn a quantity q of which q(f(x)) is a monotone function."""
    outputs, size = solver.subject.outputs, len(solver.box)
    if len(outputs) != size or not solver.first_time("levels"):
        return
    for quantity in quantities(outputs):
        rows = [row for item in abstracted(outputs, [quantity], size) if (row := affine_row(item, size))]
        if len(rows) == size and quantity not in solver.names:
            for law in (_by_shift, _by_stretch, _by_ratio):
                with solver.signs.trying(3 / 4):
                    return law(solver, quantity, rows)


def _learn_image(solver: Knowledge, quantity: Expression, image: Expression) -> int:
    """The place of q(f(x)), which is to equal `image`, among the known expressions."""
    solver.by_formula(quantity, image)
    if image not in solver.names:
        raise NotFound
    return solver.known.index(image)


def _by_shift(solver: Knowledge, quantity: Expression, rows: Sequence[Row]) -> None:
    """q(f(x)) − q(x) depends on q(x) alone, as in a planar flow."""
    origin = ["0"] * len(rows)
    change = "+", at(quantity, _image(rows, origin)), negate(at(quantity, origin))
    _learn_image(solver, quantity, at(tidy(("+", "x1", change)), [quantity]))


def _by_ratio(solver: Knowledge, quantity: Expression, rows: Sequence[Row]) -> None:
    """q(f(x))/q(x) depends on q(x) alone, as in a twist."""
    point = [str(k + 2) for k in range(len(rows))]
    ratio = "/", at(quantity, _image(rows, point)), at(quantity, point)
    law = rewriting.factored(("*", "x1", ratio), [solver.signs.defined(quantity, solver.box).values], solver.signs)
    _learn_image(solver, quantity, at(law, [quantity]))


def _by_stretch(solver: Knowledge, quantity: Expression, rows: Sequence[Row]) -> None:
    """q is a squared radius r², and the map takes r to r·G(r), which is simpler to differentiate than its square."""
    signs, radius = solver.signs, ("^", quantity, "1/2")
    factor = _in_radius(rows[0][0].get("x1", "0"))
    # In tanh(r)/(r + ε) the divisor stands for the radius, and nothing cancels in the slope once the two are together.
    stretch = tidy(("*", ("/", "x1", factor[2]), factor[1]) if factor[0] == "/" else ("*", "x1", factor))
    stretched = at(stretch, [radius])
    signs.defined(stretched, solver.box)
    index = _learn_image(solver, quantity, ("^", stretched, "2"))
    sign = Goal(signs.likely_sign(stretched, solver.box))
    solver.by_inverse(index, ("^", "x1", "2"), stretched, signs.signed(stretched, solver.box, sign))
    solver.by_inverse(len(solver.known) - 1, stretch, radius, signs.defined(radius, solver.box))
    solver.by_formula(("^", solver.names[radius], "2"), quantity)


def solve(solver: Knowledge) -> None:
    """Cramer's rule, for known expressions that are affine in the unknown variables with known coefficients."""
    size, count = len(solver.box), len(solver.known)
    if size == 1 or count > MAX_KNOWN:
        return
    systems: dict[tuple[str, ...], list[tuple[int, Row]]] = {}
    for index, expression in solver.open():
        # An expression is of no use as an equation while it stands for itself.
        others = ["0" if item == expression else item for item in solver.known]
        if (row := affine_row(abstracted([expression], others, size)[0], size)) and row[0]:
            systems.setdefault(tuple(row[0]), []).append((index, row))
    for names, equations in systems.items():
        for chosen in islice(combinations(equations, len(names)), 3) if len(names) <= MAX_SOLVED else ():
            with solver.signs.trying(1 / 2):
                _cramer(solver, names, chosen)
        if len(names) == 1 and names[0] not in solver.names:
            with solver.signs.trying(1 / 2):
                _by_radius(solver, names[0], *equations[0])


def _cramer(solver: Knowledge, names: Sequence[str], equations: Sequence[tuple[int, Row]]) -> None:
    matrix = [list(slopes.values()) for _, (slopes, _) in equations]
    right = [subtract(variable(index), rest) for index, (_, rest) in equations]
    bottom = determinant(matrix)
    if len(names) > 1:
        bottom = rewriting.factored(bottom, [LINE] * len(solver.known), solver.signs)
    for k, name in enumerate(names):
        top = determinant([[*row[:k], y, *row[k + 1 :]] for row, y in zip(matrix, right, strict=True)])
        solver.by_formula(("/", top, bottom), name)


def _by_radius(solver: Knowledge, name: str, index: int, row: Row) -> None:
    """From x·G(s) to x, where G vanishes with the squared radius s."""
    signs, inputs, coefficient = solver.signs, len(solver.box), at(row[0][name], solver.known)
    size = next((item for item in quantities([("*", coefficient)]) if item in solver.names), None)
    if size is None or row[1] != "0" or not solver.first_time("radius", index):
        return
    (factor,) = abstracted([coefficient], [size], inputs)
    if variables(factor) != {variable(inputs)}:
        return
    factor, known = substitute(factor, {variable(inputs): "x1"}), solver.known.index(size)
    step = {
        "size": signs.signed(subtract(size, ("^", name, "2")), solver.box, Goal(1)).hint,
        "nonzero": signs.signed(factor, [POSITIVE], Goal(signs.likely_sign(factor, [POSITIVE]), strict=True)).hint,
        "equal": equality(signs, [solver.known[index]], [("*", name, at(factor, [size]))], solver.box),
    }
    note = f"Its factor in {solver.text(solver.known[index])} is known, and is zero only where {name} is."
    solver.learn(name, note, by="radius", known=[index, known], factor=factor, gives=name, **step)
