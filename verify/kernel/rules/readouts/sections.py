"""Sections: a continuous s on the image with ρ(s(y)) = y."""

from collections.abc import Sequence

from verify.kernel.algebra import vanishes
from verify.kernel.bounds import Box, at, bound, hinted_branches, period, value
from verify.kernel.claims import CONTINUOUS, COVERING, INJECTIVE, SECTION
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, derivative, negate, subtract
from verify.kernel.graph import LINEAR, read_map, read_sides
from verify.kernel.intervals import LINE, ZERO, Infinity, Interval
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.numbers import rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.collisions import read_fold
from verify.kernel.rules.formulas.identity import read_symbolic_point, require_equal
from verify.kernel.rules.formulas.scalar import direction, diverges
from verify.kernel.rules.formulas.subjects import (
    Subject,
    read_as_formula,
    read_expressions,
    read_part,
    require_defined,
    restricted,
)

# The map is defined on the domain, and the formulas in `section` are defined on its whole image, take their values in
# the domain, and are a right inverse.
GIVEN_SECTION = Claim("given-section", ("map", "domain", "section"))


def _require_same_images(
    subject: Subject, moved: Sequence[Expression], into: Box, evidence: Evidence, context: Context
) -> None:
    """x ↦ moved(x) takes the domain into a box, and ρ(moved(x)) = ρ(x)."""
    for expression, side, hint in zip(moved, into, evidence["ranges"], strict=True):
        require(side.includes(bound(expression, subject.box, hint, context)), "the values may leave the domain")
    require_equal(subject.at(moved), subject.outputs, subject.box, evidence["equal"], context)


@proves("right-inverse", GIVEN_SECTION)
def right_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """ρ(s(ρ(x))) = ρ(x) on the domain. A formula is continuous wherever it is defined."""
    subject = read_as_formula(statement, context)
    section = read_expressions(statement["section"], len(subject.outputs), context)
    _require_same_images(subject, [at(item, subject.outputs) for item in section], subject.box, evidence, context)


@refutes("no-right-inverse", GIVEN_SECTION)
def no_right_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """At the image of one point, s is undefined, leaves the domain, or is not mapped back."""
    subject = read_as_formula(statement, context)
    section = read_expressions(statement["section"], len(subject.outputs), context)
    require(len(section) == len(subject.box), "a section has one formula for each input")
    lifted = [at(item, subject.outputs) for item in section]
    if "undefined" in evidence:
        context.derive(CONTINUOUS(*Subject(lifted, subject.box).lemma), "refuted", evidence["undefined"])
        return
    point = read_symbolic_point(evidence["point"], subject.box, context)
    found = [at(item, point) for item in lifted]
    if all(ZERO in value(x, context) - side for x, side in zip(found, subject.box, strict=True)):
        gaps = (value(subtract(a, b), context) for a, b in zip(subject.at(found), subject.at(point), strict=True))
        require(any(ZERO not in gap for gap in gaps), "it may be a right inverse at that point")


@proves("explicit-section", SECTION)
def explicit_section(statement: Statement, evidence: Evidence, context: Context) -> None:
    given = GIVEN_SECTION(statement["map"], statement["domain"], evidence["section"])
    context.derive(given, "proved", evidence["proof"])


@proves("standard-section", SECTION)
def standard_section(statement: Statement, evidence: Evidence, context: Context) -> None:
    """On R^m: a pseudo-inverse for an affine map, the logarithm for softmax, and the identity for its logarithm."""
    graph = read_map(statement["map"], context)
    require(all(side == LINE for side in read_sides(statement["domain"], graph.inputs)), "the domain must be R^m")
    operations = [layer.op for layer in graph.layers]
    is_affine = set(operations) <= {*LINEAR, "exp_affine"}
    require(is_affine or operations in (["softmax"], ["log_softmax"]), "the map is neither affine nor a softmax")


@proves("same-image", SECTION)
def same_image(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A part of the domain has the whole image, as it holds a period or every point can be moved into it."""
    subject = read_as_formula(statement, context)
    part = read_part(evidence["sides"], subject.box)
    if "period" in evidence:
        (window,) = part
        require_defined(Subject(subject.outputs, [LINE]), evidence["defined"], context)
        length = period(subject.outputs, evidence["period"], context)
        require(bool(window.high + -window.low > length.high), "the window is shorter than a period")
    else:
        _require_same_images(subject, read_expressions(evidence["moved"], len(part), context), part, evidence, context)
    context.derive(SECTION(*restricted(subject, part).lemma), "proved", evidence["proof"])


@proves("onto-slice", SECTION)
def onto_slice(statement: Statement, evidence: Evidence, context: Context) -> None:
    """With some inputs fixed, the others are mapped homeomorphically onto all of R^n."""
    subject = read_as_formula(statement, context)
    require_defined(subject, evidence["defined"], context)
    part = restricted(subject, evidence["sides"])
    require(part.on_whole_space, "the free inputs must range over R")
    context.derive(HOMEOMORPHISM(part.map), "proved", evidence["proof"])


def outside(interval: Interval, part: Interval) -> list[Interval]:
    """Intervals that hold whatever of the interval is not in the part."""
    below = Interval(interval.low, part.low, interval.low_closed, True)
    above = Interval(part.high, interval.high, True, interval.high_closed)
    missed = part.ends[0] != interval.ends[0], part.ends[1] != interval.ends[1]
    return [side for side, is_missed in zip((below, above), missed, strict=True) if is_missed]


def _require_lowest(
    g: Expression, interval: Interval, run: Interval, rising: int, evidence: Evidence, context: Context
) -> None:
    """The run goes as low as g does anywhere, once it is continued to the bottom of a strictly convex `basin`.

    g increases along the run if `rising` is 1, and decreases if it is −1.
    """
    end, closed = run.ends[rising < 0]
    if "diverges" in evidence:
        require(isinstance(end, Infinity) and diverges(g, end, evidence["diverges"], context) < 0, "it may be bounded")
        return
    if evidence["basin"] is not None:
        far = rational(evidence["basin"])
        require(bool(closed and far in interval and (end - far) * rising > 0), "a basin adjoins the run's low end")
        basin = Interval(min(far, end), max(far, end))
        (branch,) = hinted_branches(g, [basin], evidence["kinks"], context)
        bound(derivative(branch), [basin], None, context)
        curvature = bound(derivative(derivative(branch)), [basin], evidence["curvature"], context)
        require(curvature.is_positive, "the basin may not be convex")
        run = run.hull(basin)
    excess = subtract(g, at(g, read_symbolic_point([evidence["point"]], [run], context)))
    for side, hint in zip(outside(interval, run), evidence["outside"], strict=True):
        require(bool(bound(excess, [side], hint, context).low >= 0), "a lower value may lie outside the run")


@proves("monotone-run", SECTION)
def monotone_run(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The function is strictly monotone on an interval on which it takes all its values."""
    (expression,), (interval,) = read_as_formula(statement, context)
    bound(expression, [interval], evidence["defined"], context)
    (run,) = read_part([evidence["run"]], [interval])
    rising = direction(expression, run, evidence["monotone"], context)
    _require_lowest(expression, interval, run, rising, evidence["lowest"], context)
    _require_lowest(negate(expression), interval, run, -rising, evidence["highest"], context)


def windows(interval: Interval, folds: Sequence[Interval]) -> list[Interval]:
    """An interval that holds none of the folds lies within one of these."""
    starts = [interval.ends[0], *((fold.low, False) for fold in folds)]
    stops = [*((fold.high, False) for fold in folds), interval.ends[1]]
    return [
        Interval(a, b, left, right).intersection(interval) for (a, left), (b, right) in zip(starts, stops, strict=True)
    ]


@refutes("folds-apart", SECTION)
def folds_apart(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The values of a section form an interval without a fold, and each such interval misses some value."""
    (expression,), (interval,) = read_as_formula(statement, context)
    folds = [read_fold(expression, interval, fold, context) for fold in evidence["folds"]]
    for window, missed in zip(windows(interval, folds), evidence["missed"], strict=True):
        gap = subtract(expression, at(expression, read_symbolic_point([missed["point"]], [interval], context)))
        require(ZERO not in bound(gap, [window], missed["bound"], context), "the value may be taken in the window")


def envelope(wave: Expression, phase: Expression) -> Expression:
    """W(x + p, p), which is W(x + p, x + p) whenever x is a period of W in its second variable."""
    return at(wave, [("+", "x1", phase), phase])


@refutes("endless-folds", SECTION)
def endless_folds(statement: Statement, evidence: Evidence, context: Context) -> None:
    """f(x) = W(x, x), W periodic in its second variable, folds in every far period and is unbounded.

    The values of a section would form an interval without a fold, so a bounded one, on which f is bounded.
    """
    subject = read_as_formula(statement, context)
    (interval,), wave = subject.box, context.expression(evidence["wave"], 2)
    require_equal(subject.outputs, [at(wave, ["x1", "x1"])], subject.box, evidence["equal"], context)
    bound(wave, [interval.closure(), LINE], evidence["defined"], context)
    shift = context.expression(evidence["period"], 0)
    require(value(shift, context).is_positive, "a period is positive")
    change = subtract(at(wave, ["x1", ("+", "x2", shift)]), wave)
    require(vanishes(change, [interval, LINE], context), "that is not a period")
    ends = [end for end in (interval.low, interval.high) if isinstance(end, Infinity)]
    for end, fold in zip(ends, evidence["folds"], strict=True):
        a, b, c = (context.expression(phase, 0) for phase in fold["phases"])
        require(all(value(subtract(q, p), context).is_positive for p, q in ((a, b), (b, c))), "phases must increase")
        tail = LINE.split(rational(fold["from"]))[end.sign > 0]
        for other, hint in zip((a, c), fold["steps"], strict=True):
            step = bound(subtract(envelope(wave, b), envelope(wave, other)), [tail], hint, context)
            require(bool(step.low >= 0), "the values may be in order")
    crest = envelope(wave, context.expression(evidence["crest"], 0))
    diverges(crest, ends[evidence["end"]], evidence["diverges"], context)


def _crossing_curve(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Two arcs of a curve cross at an angle, and the cross that they form fits into no line."""
    graph = read_map(statement["map"], context)
    is_whole = evidence["layer"] == len(graph.layers) and sorted(evidence["free"]) == [0, 1]
    require(graph.inputs == 1 and is_whole, "the test must move both parameters of the whole curve")
    # Krawczyk's test also shows that the Jacobian is invertible: the two tangents are independent.
    context.derive(INJECTIVE(graph, statement["domain"]), "refuted", {"rule": "crossing", "evidence": evidence})


cross_has_no_section = refutes("cross-has-no-section", SECTION)(_crossing_curve)
cross_is_not_covered = refutes("cross-is-not-covered", COVERING)(_crossing_curve)
