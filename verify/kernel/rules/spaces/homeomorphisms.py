"""Homeomorphisms of one space onto another, such as the charts Log and Exp."""

from verify.kernel.bounds import at
from verify.kernel.claims import MONOTONE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, subtract
from verify.kernel.graph import LINEAR, read_any_map
from verify.kernel.intervals import INFINITY, Extended, Infinity, Interval
from verify.kernel.numbers import rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.scalar import diverges
from verify.kernel.rules.spaces.images import require_congruence
from verify.kernel.rules.spaces.injections import rewritten_profile
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, INJECTIVE_ON, INTO, INVERSE_ON
from verify.kernel.spaces.profiles import target_profile
from verify.kernel.spaces.region import on
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import lemma, read_onto


@proves("two-sided-inverse", HOMEOMORPHISM_ONTO)
def two_sided_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map and its `inverse` each take their own space into the other, and each undoes the other."""
    graph, domain, space = read_onto(statement, context)
    inverse = read_any_map(evidence["inverse"], context)
    ways = ((graph, domain, space, inverse), (inverse, space, domain, graph))
    for (there, source, target, back), given in zip(ways, evidence["ways"], strict=True):
        lemma(INTO, (there, source, target), "proved", given["into"], context)
        lemma(INVERSE_ON, (there, source, back), "proved", given["back"], context)


@proves("stages-onto", HOMEOMORPHISM_ONTO)
def stages_onto(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each stage, which ends at its `stop`, is a homeomorphism onto its `space`."""
    (graph, domain, space), start = read_onto(statement, context), 0
    for stage in evidence["stages"]:
        part, start = graph.part(start, stage["stop"]), stage["stop"]
        reached = read_space(stage["space"], part.outputs, context)
        lemma(HOMEOMORPHISM_ONTO, (part, domain, reached), "proved", stage["proof"], context)
        domain = reached
    require(start == len(graph.layers) and domain == space, "the stages must end at the output, and on the space")


@proves("affine-onto", HOMEOMORPHISM_ONTO)
def affine_onto(statement: Statement, evidence: Evidence, context: Context) -> None:
    """An affine injection between vector spaces of one dimension, or an invertible congruence of the cone."""
    graph, domain, space = read_onto(statement, context)
    require(domain.dimension == space.dimension, "the dimensions differ")
    if space.kind == "spd":
        constant = require_congruence(graph, domain, space, evidence, context)
        require(not any(constant.entries()), "the map moves the tip of the cone")
        return
    require(all(layer.op in LINEAR for layer in graph.layers), "the map is not affine")
    require(all(item.is_whole or item.kind == "sym" for item in (domain, space)), "a space is no vector space")
    lemma(INJECTIVE_ON, (graph, domain), "proved", evidence["injective"], context)
    if not space.is_whole:
        lemma(INTO, (graph, domain, space), "proved", evidence["into"], context)


def approach(function: Expression, end: Extended, side: int, limit: Extended) -> Expression:
    """What diverges as x1 → ∞ exactly if the function tends to the limit at this `side` of its interval: −1 or 1.

    For an infinite limit it must diverge upwards.
    """
    place = ("*", str(side), "x1") if isinstance(end, Infinity) else ("+", str(end), ("/", str(-side), "x1"))
    there = at(function, [place])
    return ("*", str(limit.sign), there) if isinstance(limit, Infinity) else ("/", "1", subtract(there, str(limit)))


def require_limit(growing: Expression, upwards: bool, evidence: Evidence, context: Context) -> None:
    """`from` some place on, it equals a `simpler` expression that diverges."""
    simpler = context.expression(evidence["simpler"], 1)
    tail, gaps = Interval(rational(evidence["from"]), INFINITY, True, False), [subtract(growing, simpler)]
    on(Space.box([tail], 1), gaps, context, lambda region: region.require_zero(gaps))
    require(diverges(simpler, INFINITY, evidence["diverges"], context) > 0 or not upwards, "it diverges downwards")


@proves("profile-onto", HOMEOMORPHISM_ONTO)
def profile_onto(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The profile of a radial or spectral map is strictly monotone, and tends to the ends of the space's interval."""
    graph, domain, space = read_onto(statement, context)
    profile = rewritten_profile(graph, domain, evidence, context)
    context.derive(MONOTONE(profile.function, profile.interval), "proved", evidence["monotone"])
    function, allowed = target_profile(profile, space)
    limits = (allowed.high, allowed.low) if evidence["falls"] else (allowed.low, allowed.high)
    ends = list(zip((profile.interval.low, profile.interval.high), (-1, 1), limits, strict=True))
    # A radial profile starts from zero, so that only its far end is in question.
    for (end, side, limit), given in zip(ends[1:] if profile.is_radial else ends, evidence["ends"], strict=True):
        require_limit(approach(function, end, side, limit), isinstance(limit, Infinity), given, context)


@proves("single-sheet", HOMEOMORPHISM_ONTO)
def single_sheet(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A covering is a homeomorphism if it is `injective`, or goes from a connected onto a simply connected space."""
    graph, domain, space = read_onto(statement, context)
    lemma(COVERING_ON, (graph, domain, space), "proved", evidence["covering"], context)
    if evidence["injective"] is None:
        require(domain.is_connected and space.loops == 1, "the covering may have several sheets")
    else:
        lemma(INJECTIVE_ON, (graph, domain), "proved", evidence["injective"], context)
