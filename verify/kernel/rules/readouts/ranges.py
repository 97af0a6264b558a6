"""The exact range of a real function, and the sections of maps that depend on their input through one."""

from functools import partial

from verify.kernel.bounds import at, bound, value
from verify.kernel.claims import SECTION
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, negate
from verify.kernel.intervals import INFINITY, ONE, ZERO, Extended, Infinity, Interval, read_box
from verify.kernel.limits import limit
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import read_symbolic_point, require_equal
from verify.kernel.rules.formulas.scalar import diverges
from verify.kernel.rules.formulas.subjects import Subject, read_as_formula, read_expressions, require_factors


def require_infimum(f: Expression, interval: Interval, least: Extended, evidence: Evidence, context: Context) -> None:
    """inf f = least on the interval: f diverges, or stays above `least` and reaches it at a point or in a limit."""
    end = {"inf": INFINITY, "-inf": -INFINITY}.get(evidence["at"]) if isinstance(evidence["at"], str) else None
    require(end in (None, interval.low, interval.high), "the interval does not reach that end")
    if isinstance(least, Infinity):
        require(end is not None and diverges(f, end, evidence["diverges"], context) < 0, "it may be bounded")
        return
    excess = "+", f, str(-least)
    require(bool(bound(excess, [interval], evidence["bound"], context).low >= 0), "the image may leave the space")
    if end is None:
        reached: object = value(at(excess, read_symbolic_point([evidence["at"]], [interval], context)), context)
    else:
        tail = Interval(ONE, end, True, False) if end.sign > 0 else Interval(end, -ONE, False, True)
        reached = limit(excess, tail.intersection(interval), end)
    require(reached == Interval.point(ZERO), "the end of the space may not be approached")


def _through_an_interval(verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is F ∘ g, and g takes the domain onto an interval J, as it does a path γ.

    A section s of the map gives the section g ∘ s of F on J. Conversely, sections of F and of g ∘ γ compose with γ.
    """
    subject = read_as_formula(statement, context)
    inner = context.expression(evidence["inner"], len(subject.box))
    outer = require_factors(subject, [inner], evidence, context)
    values, times = read_box([evidence["values"], evidence["times"]])
    require(values.includes(bound(inner, subject.box, evidence["within"], context)), "g may leave the interval")
    path = read_expressions(evidence["path"], 1, context)
    for x, side in zip(path, subject.box, strict=True):
        require(side.includes(bound(x, [times], None, context)), "the path may leave the domain")
    along = context.expression(evidence["along"], 1)
    require_equal([at(inner, path)], [along], [times], evidence["equal_along"], context)
    for f, side, given in zip((along, negate(along)), (values, -values), evidence["ends"], strict=True):
        require_infimum(f, times.closure(), side.low, given, context)
        if side.low_closed:  # a limit is not enough
            read_symbolic_point([given["at"]], [times], context)
    if verdict == "proved":
        context.derive(SECTION(*Subject([along], [times]).lemma), verdict, evidence["lifted"])
    context.derive(SECTION(*Subject(outer, [values]).lemma), verdict, evidence["proof"])


interval_section = proves("interval-section", SECTION)(partial(_through_an_interval, "proved"))
interval_no_section = refutes("interval-no-section", SECTION)(partial(_through_an_interval, "refuted"))
