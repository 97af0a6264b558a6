"""Signs on an unbounded interval, where plain arithmetic meets ∞ − ∞ and 0·∞."""

from collections.abc import Iterator
from functools import partial

from verify.checks.scalar import points, rewriting
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.enclosures import Enclosures
from verify.checks.scalar.goals import Found, Goal, assembled, has_kinks
from verify.kernel.bounds import Box
from verify.kernel.expressions import Expression, arguments_of, derivative, operator_of, variables
from verify.kernel.intervals import Infinity, Interval


def on_tail(signs: Enclosures, expression: Expression, tail: Interval, goal: Goal, nested: bool = False) -> Found:
    def tightly(expression: Expression, box: Box, goal: Goal) -> Found:
        return goal.by(signs.defined(expression, box) if nested else tight(signs, expression, tail))

    def dominantly(expression: Expression, box: Box, goal: Goal) -> Found:
        with signs.trying():
            return tightly(expression, box, goal)
        return signs.rewritten(expression, rewriting.dominated(expression, tail, signs), box, goal, tightly)

    with signs.trying():
        return dominantly(expression, [tail], goal)
    other = rewriting.conjugated(expression, [tail], signs)
    return signs.rewritten(expression, other, [tail], goal, partial(signs.by_parts, method=dominantly))


def _terms(
    signs: Enclosures, expression: Expression, box: Box, goal: Goal, scale: Expression = "1"
) -> Iterator[Expression]:
    """The terms of scale·expression as a sum; one that plainly has the sign is kept whole."""
    name, arguments = operator_of(expression), arguments_of(expression)
    is_plain = goal.met(signs.defined(("*", scale, expression), box).values)
    if name == "+" and not is_plain:
        yield from (part for term in arguments for part in _terms(signs, term, box, goal, scale))
    elif name == "*" and not is_plain and not variables(factor := ("*", scale, *arguments[:-1])):
        yield from _terms(signs, arguments[-1], box, goal, factor)
    else:
        yield "*", scale, expression


def by_one_term(signs: Enclosures, expression: Expression, tail: Interval, goal: Goal) -> Found:
    """One term of the right sign outweighs all those of the wrong one, and the others only help."""
    weak = Goal(goal.sign, order=goal.order)
    terms = list(_terms(signs, expression, [tail], weak))
    helpful = [term for term in terms if weak.met(signs.defined(term, [tail]).values)]
    for term in helpful if 1 < len(helpful) < len(terms) else ():
        with signs.trying(1 / 2):
            others = [item for item in helpful if item is not term]
            rest = "+", term, *(item for item in terms if item not in helpful)
            shown = signs.rewritten(
                rest, rewriting.factored(rest, [tail], signs), [tail], goal, partial(each_on_tail, signs)
            )
            parts = assembled("+", [shown, *(signs.defined(item, [tail]) for item in others)])
            return signs.rewritten(expression, ("+", rest, *others), [tail], goal, lambda *_, parts=parts: parts)
    raise NotFound


def each_on_tail(signs: Enclosures, product: Expression, box: Box, goal: Goal) -> Found:
    return signs.by_parts(product, box, goal, lambda factor, _, goal: on_tail(signs, factor, box[0], goal))


def tight(signs: Enclosures, expression: Expression, tail: Interval) -> Found:
    """On a tail, bound each product like x·exp(−x) by its value at the start, where it shrinks from there."""
    found = signs.defined(expression, [tail])
    if found.values.is_bounded or isinstance(expression, str) or found.hint is not None:
        return found
    found = assembled(operator_of(expression), [tight(signs, argument, tail) for argument in expression[1:]])
    if found.values.is_bounded or operator_of(expression) not in ("*", "/") or has_kinks(expression):
        return found
    start, outwards = (tail.low, 1) if isinstance(tail.high, Infinity) else (tail.high, -1)
    slope, inside, centre = derivative(expression), tail.interior(), points.middle(tail)
    shrinking = Goal(-outwards * points.sign_at(expression, centre))
    if not shrinking.sign or points.sign_at(slope, centre) != shrinking.sign:
        return found
    with signs.trying():
        each = partial(signs.by_parts, method=lambda factor, _, goal: on_tail(signs, factor, inside, goal, nested=True))
        shown = signs.rewritten(slope, rewriting.factored(slope, [inside], signs), [inside], shrinking, each)
        hint = {"by": "mean-value", "anchor": [start], "defined": found.hint, "slopes": [shown.hint]}
        return signs.tried(expression, [tail], hint)
    return found
