"""Soft and hard classifiers of open sets, each given as {g > 0} for a continuous g."""

from flint import fmpq

from verify.kernel.approximation.networks import MAX_OUTPUTS
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.enclosure import enclose, enclose_at
from verify.kernel.expressions import read_expression, substitute
from verify.kernel.intervals import INFINITY, LINE, ONE, POSITIVE, ZERO, Interval, read_box
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.approximation.bounds import APPROXIMATES
from verify.kernel.rules.approximation.floors import read_rational_point

# The profile is continuous from R to [0, 1], and above the threshold exactly at the positive numbers.
# So for every continuous g, profile ∘ g is a soft classifier whose threshold gives the set {g > 0}.
THRESHOLDS = Claim("thresholds", ("profile", "threshold"))

# On the box, readout ∘ network is within `bound` of the soft classifiers profile ∘ g, one for each g in `classes`.
# Its output is above the threshold wherever g ≥ margin, and below it wherever g ≤ -margin.
CLASSIFIES = Claim("classifies", ("network", "readout", "classes", "profile", "domain", "threshold", "margin", "bound"))

# Every continuous function on the box is, in the sup norm, at least 1/2 from the indicator of {g > 0}.
INDICATOR_FLOOR = Claim("indicator-floor", ("class", "domain"))


def _at_most(value: fmpq) -> Interval:
    return Interval(-INFINITY, value, False, True)


@proves("profile-ranges", THRESHOLDS)
def profile_ranges(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Intervals with open and closed ends enclose the profile on each half of the line."""
    profile, threshold = read_expression(statement["profile"], 1), rational(statement["threshold"])
    enclose(profile, [LINE])
    require(Interval(threshold, ONE, False, True).includes(enclose(profile, [POSITIVE])), "a label may be missed")
    require(Interval(ZERO, threshold).includes(enclose(profile, [_at_most(ZERO)])), "a label may be false")


@refutes("wrong-label", THRESHOLDS)
def wrong_label(statement: Statement, evidence: Evidence, context: Context) -> None:
    """At one number the profile is on the wrong side of the threshold."""
    at, threshold = rational(evidence["at"]), rational(statement["threshold"])
    value = enclose_at(read_expression(statement["profile"], 1), at)
    require(bool(value.high <= threshold if at > 0 else value.low > threshold), "the label may be right there")


@proves("soft-to-hard", CLASSIFIES)
def soft_to_hard(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Beyond the margin the soft classifier is further from the threshold than the network is from it."""
    profile, box = read_expression(statement["profile"], 1), read_box(statement["domain"])
    threshold, margin, bound = (rational(statement[name]) for name in ("threshold", "margin", "bound"))
    require(isinstance(statement["classes"], list), "classes are listed")
    integer(len(statement["classes"]), 1, MAX_OUTPUTS)
    target = [substitute(profile, {"x1": read_expression(level, len(box))}) for level in statement["classes"]]
    lemma = APPROXIMATES(statement["network"], statement["readout"], target, statement["domain"], "sup", bound)
    context.derive(lemma, "proved", evidence["soft"])
    require(bool(enclose(profile, [-_at_most(-margin)]).low > threshold + bound), "a label may be missed")
    require(bool(enclose(profile, [_at_most(-margin)]).high < threshold - bound), "a label may be false")


@proves("indicator-jump", INDICATOR_FLOOR)
def indicator_jump(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A closer function would be 1/2 nowhere, yet above it at one point of a connected box and below it at another."""
    box = read_box(statement["domain"])
    level = read_expression(statement["class"], len(box))
    enclose(level, box)
    inside, outside = (enclose_at(level, *read_rational_point(evidence[name], box)) for name in ("inside", "outside"))
    require(bool(inside.low > 0 >= outside.high), "the points are not inside and outside the class")
