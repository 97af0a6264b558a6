"""Solving for the input, one step at a time: each step names one more expression that the output determines."""

from collections.abc import Sequence

from verify.kernel.bounds import Box, at, bound, hinted_branches
from verify.kernel.claims import EMBEDDING, INJECTIVE, MONOTONE, ONTO_LINE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, derivative, subtract, variable, variables
from verify.kernel.intervals import LINE, POSITIVE, ZERO
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.numbers import integer
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import require_equal
from verify.kernel.rules.formulas.scalar import oriented
from verify.kernel.rules.formulas.subjects import Subject, read_as_formula, require_defined
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE

# How the known expressions depend on the output: in any way, continuously, or so that they converge when it does.
DETERMINED, CONTINUOUSLY, CLOSED = range(3)


def eliminate(subject: Subject, evidence: Evidence, manner: int, context: Context) -> list[Expression]:
    """The outputs, followed by what each step shows to be a function of them."""
    require_defined(subject, evidence["defined"], context)
    known = list(subject.outputs)
    for step in evidence["steps"]:
        known.append(_STEPS[step["by"]](known, subject.box, step, manner, context))
    return known


def chosen(known: Sequence[Expression], indices: Sequence[int]) -> list[Expression]:
    return [known[integer(index, 0, len(known) - 1)] for index in indices]


def _by_formula(known: list[Expression], box: Box, step: Evidence, manner: int, context: Context) -> Expression:
    """A formula in the known expressions, written x1, x2, ..., equals the new one."""
    formula, new = context.expression(step["formula"], len(known)), context.expression(step["gives"], len(box))
    if manner == CLOSED:
        bound(formula, [LINE] * len(known), None, context)
    require_equal([at(formula, known)], [new], box, step["equal"], context)
    return new


def _by_inverse(known: list[Expression], box: Box, step: Evidence, manner: int, context: Context) -> Expression:
    """A known expression is a strictly monotone function of the new one."""
    outer, new = context.expression(step["outer"], 1), context.expression(step["gives"], len(box))
    require_equal(chosen(known, [step["known"]]), [at(outer, [new])], box, step["equal"], context)
    values = bound(new, box, step["range"], context)
    context.derive(ONTO_LINE(outer) if manner == CLOSED else MONOTONE(outer, values), "proved", step["proof"])
    return new


def _by_angle(known: list[Expression], box: Box, step: Evidence, manner: int, context: Context) -> Expression:
    """A cosine and a sine give their angle, if it stays within one turn; continuously, if it avoids both ends."""
    cosine, sine = chosen(known, step["known"])
    require(cosine[0] == "cos" and sine == ("sin", cosine[1]), "these are not the cosine and sine of one angle")
    past = subtract(cosine[1], context.expression(step["start"], 0))
    margins = [past, subtract(("*", "2", "pi"), past)]
    found = [bound(margin, box, hint, context) for margin, hint in zip(margins, step["margins"], strict=True)]
    avoided = sum(margin.is_positive for margin in found)
    require(all(margin.low >= 0 for margin in found) and avoided > manner, "the angle may make a whole turn")
    return cosine[1]


def _by_radius(known: list[Expression], box: Box, step: Evidence, manner: int, context: Context) -> Expression:
    """u·G(s) and s ≥ u² are known, and G(s) ≠ 0 for s > 0. So u is a quotient, or is squeezed to 0 along with s."""
    product, size = chosen(known, step["known"])
    factor, new = context.expression(step["factor"], 1), context.expression(step["gives"], len(box))
    require_equal([product], [("*", new, at(factor, [size]))], box, step["equal"], context)
    require(bool(bound(subtract(size, ("^", new, "2")), box, step["size"], context).low >= 0), "s may be below u²")
    require(ZERO not in bound(factor, [POSITIVE], step["nonzero"], context), "the factor may vanish")
    return new


def _by_slope(known: list[Expression], box: Box, step: Evidence, manner: int, context: Context) -> Expression:
    """A known expression has one unknown variable, and is strictly monotone in it whatever the others are."""
    (expression,), name = chosen(known, [step["known"]]), variable(integer(step["axis"], 0, len(box) - 1))
    others = variables(expression) - {name} - {item for item in known if isinstance(item, str)}
    require(manner == DETERMINED and not others, "another variable is still unknown")
    for branch, hint in zip(hinted_branches(expression, box, step["kinks"], context), step["slopes"], strict=True):
        bound(branch, box, None, context)
        slopes = bound(derivative(branch, name), box, hint, context)
        require(oriented(slopes, step["direction"]).is_positive, "a partial derivative may vanish")
    return name


_STEPS = {"formula": _by_formula, "inverse": _by_inverse, "angle": _by_angle, "radius": _by_radius, "slope": _by_slope}


def _solve(subject: Subject, evidence: Evidence, manner: int, context: Context) -> None:
    solved = {item for item in eliminate(subject, evidence, manner, context) if isinstance(item, str)}
    require(solved >= set(map(variable, range(len(subject.box)))), "a variable is still unknown")


@proves("elimination", INJECTIVE)
def elimination(statement: Statement, evidence: Evidence, context: Context) -> None:
    _solve(read_as_formula(statement, context), evidence, DETERMINED, context)


@proves("partial-elimination", INJECTIVE)
def partial_elimination(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Some of the expressions that the output determines form an injective map."""
    subject = read_as_formula(statement, context)
    inner = chosen(eliminate(subject, evidence, DETERMINED, context), evidence["inner"])
    context.derive(INJECTIVE(*Subject(inner, subject.box).lemma), "proved", evidence["proof"])


@proves("continuous-elimination", EMBEDDING)
def continuous_elimination(statement: Statement, evidence: Evidence, context: Context) -> None:
    _solve(read_as_formula(statement, context), evidence, CONTINUOUSLY, context)


@proves("closed-elimination", HOMEOMORPHISM)
def closed_elimination(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Inputs converge whenever their outputs do, so the image is closed; it is open too, and so is all of R^m."""
    subject = read_as_formula(statement, context)
    require(len(subject.outputs) == len(subject.box), "the map changes the dimension")
    _solve(subject, evidence, CLOSED, context)
    context.cite(OPEN_IMAGE)
