"""Equality of formulas on a box, and its failure at a point."""

from collections.abc import Sequence
from typing import Any

from verify.kernel.algebra import vanishes
from verify.kernel.bounds import Box, at, bound, cut, value
from verify.kernel.claims import IDENTITY
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, negate, subtract
from verify.kernel.intervals import ZERO, read_box
from verify.kernel.rejection import require


def read_symbolic_point(data: Any, box: Box, context: Context) -> list[Expression]:
    """A point of the box, each coordinate an expression without variables."""
    require(len(data) == len(box), "a point has the wrong number of coordinates")
    point = [context.expression(coordinate, 0) for coordinate in data]
    inside = [side.includes(value(x, context)) for side, x in zip(box, point, strict=True)]
    require(all(inside), "a point may be outside the domain")
    return point


def require_zero(
    differences: Sequence[Expression], box: Box, cases: Any, context: Context, assumed: Sequence[Expression] = ()
) -> None:
    """Reject unless every expression is zero wherever it is defined on the box.

    `cases` is None, or divides the box by cuts or by the sign of an expression, so that kinks can be resolved.
    """
    if cases is None:
        require(all(vanishes(item, box, context, assumed) for item in differences), "the two sides may differ")
    elif "cuts" in cases:
        for piece, inner in zip(cut(box, cases["axis"], cases["cuts"]), cases["pieces"], strict=True):
            require_zero(differences, piece, inner, context, assumed)
    else:
        switch = context.expression(cases["sign_of"], len(box))
        bound(switch, box, cases["defined"], context)
        for side, inner in zip((switch, negate(switch)), cases["sides"], strict=True):
            require_zero(differences, box, inner, context, [*assumed, side])


def require_equal(
    left: Sequence[Expression], right: Sequence[Expression], box: Box, evidence: Evidence, context: Context
) -> None:
    """Reject unless both lists are defined on the box and equal there."""
    differences = [subtract(a, b) for a, b in zip(left, right, strict=True)]
    for difference, hint in zip(differences, evidence["defined"], strict=True):
        bound(difference, box, hint, context)
    require_zero([subtract(a, b) for a, b in zip(left, right, strict=True) if a != b], box, evidence["cases"], context)


def _read(statement: Statement, context: Context) -> tuple[list[Expression], list[Expression], Box]:
    box = read_box(statement["domain"])
    require(all(isinstance(statement[side], list | tuple) for side in ("left", "right")), "each side is a list")
    left, right = ([context.expression(item, len(box)) for item in statement[side]] for side in ("left", "right"))
    require(len(left) == len(right) > 0, "the two sides differ in length")
    return left, right, box


@proves("normal-form", IDENTITY)
def normal_form(statement: Statement, evidence: Evidence, context: Context) -> None:
    require_equal(*_read(statement, context), evidence, context)


@refutes("unequal-at-a-point", IDENTITY)
def unequal_at_a_point(statement: Statement, evidence: Evidence, context: Context) -> None:
    left, right, box = _read(statement, context)
    point = read_symbolic_point(evidence["point"], box, context)
    gaps = [value(at(subtract(a, b), point), context) for a, b in zip(left, right, strict=True)]
    require(any(ZERO not in gap for gap in gaps), "the two sides may agree at that point")
