"""Two inputs with one output: given exactly, or shown to exist."""

from functools import partial

from flint import ctx

from verify.kernel.bounds import at, bound, period, value
from verify.kernel.claims import INJECTIVE, LOCALLY_INJECTIVE
from verify.kernel.core import PRECISION, Claim, Context, Evidence, Statement, refutes
from verify.kernel.expressions import Expression, subtract
from verify.kernel.intervals import ZERO, Interval
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import read_symbolic_point
from verify.kernel.rules.formulas.subjects import (
    Subject,
    read_as_formula,
    read_expressions,
    require_factors,
    restricted,
)

MAX_PRECISION = 2048


@refutes("equal-images", INJECTIVE)
def equal_images(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Two points, whose coordinates may be constants such as 2π, have identical images."""
    subject = read_as_formula(statement, context)
    x, y = (read_symbolic_point(evidence[name], subject.box, context) for name in "xy")
    require(any(ZERO not in value(subtract(a, b), context) for a, b in zip(x, y, strict=True)), "the points may be one")
    gaps = (value(subtract(a, b), context) for a, b in zip(subject.at(x), subject.at(y), strict=True))
    require(all(gap == Interval.point(ZERO) for gap in gaps), "the images may differ")


def read_fold(expression: Expression, interval: Interval, evidence: Evidence, context: Context) -> Interval:
    """[a, c], given a < b < c with f(b) at or beyond both f(a) and f(c): no continuous injection does that."""
    a, b, c = map(rational, evidence["points"])
    require(bool(a < b < c and a in interval and c in interval), "three points must increase, inside the domain")
    precision = integer(evidence["precision"], PRECISION, MAX_PRECISION)
    with ctx.workprec(precision):
        for _ in range(precision // PRECISION):  # pays for the longer numbers
            bound(at(expression, [str(b)]), (), None, context)
        steps = [value(subtract(at(expression, [str(b)]), at(expression, [str(end)])), context) for end in (a, c)]
    require(all(step.low >= 0 for step in steps) or all(step.high <= 0 for step in steps), "the values may be in order")
    return Interval(a, c)


@refutes("three-points", INJECTIVE)
def three_points(statement: Statement, evidence: Evidence, context: Context) -> None:
    (expression,), (interval,) = read_as_formula(statement, context)
    bound(expression, [read_fold(expression, interval, evidence, context)], evidence["defined"], context)


@refutes("whole-period", INJECTIVE)
def whole_period(statement: Statement, evidence: Evidence, context: Context) -> None:
    """f = F ∘ g with F periodic, and g moves by a whole period, so on the way it passes exactly one."""
    subject = read_as_formula(statement, context)
    phase = context.expression(evidence["inner"], len(subject.box))
    period(require_factors(subject, [phase], evidence, context), evidence["period"], context)
    x, y = (read_symbolic_point(evidence[name], subject.box, context) for name in "xy")
    excess = subtract(subtract(at(phase, y), at(phase, x)), context.expression(evidence["period"], 0))
    require(bool(value(excess, context).low >= 0), "the phase may move by less than a period")


def _on_a_part(claim: Claim, statement: Statement, evidence: Evidence, context: Context) -> None:
    """What fails on a part of the domain fails on the whole."""
    part = restricted(read_as_formula(statement, context), evidence["sides"])
    context.derive(claim(*part.lemma), "refuted", evidence["proof"])


def _of_inner(claim: Claim, statement: Statement, evidence: Evidence, context: Context) -> None:
    """F ∘ g merges whatever g merges."""
    subject = read_as_formula(statement, context)
    inner = read_expressions(evidence["inner"], len(subject.box), context)
    require_factors(subject, inner, evidence, context)
    context.derive(claim(*Subject(inner, subject.box).lemma), "refuted", evidence["proof"])


collision_on_a_part = refutes("collision-on-a-part", INJECTIVE)(partial(_on_a_part, INJECTIVE))
fold_on_a_part = refutes("fold-on-a-part", LOCALLY_INJECTIVE)(partial(_on_a_part, LOCALLY_INJECTIVE))
inner_collision = refutes("inner-collision", INJECTIVE)(partial(_of_inner, INJECTIVE))
inner_fold = refutes("inner-fold", LOCALLY_INJECTIVE)(partial(_of_inner, LOCALLY_INJECTIVE))
