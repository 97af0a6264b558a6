"""What one property of a map between spaces says of another, and what a change of coordinates leaves as it is."""

from collections.abc import Mapping
from functools import partial

from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import subtract
from verify.kernel.graph import Map, expressions, read_any_map
from verify.kernel.rejection import require
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE
from verify.kernel.spaces.claims import (
    COVERING_ON,
    HOMEOMORPHISM_ONTO,
    INJECTIVE_ON,
    INTO,
    INVERSE_ON,
    LOCALLY_INJECTIVE_ON,
    MISSES,
    SECTION_ON,
)
from verify.kernel.spaces.region import Region
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import argue, composed, formula_map, lemma, read_image, read_onto, read_subject

# The faults that rule out each claim.
FAULTS: Mapping[Claim, tuple[str, ...]] = {
    INJECTIVE_ON: ("undefined",),
    SECTION_ON: ("undefined", "misses", "larger"),
    COVERING_ON: ("undefined", "misses", "leaves", "folds", "image", "larger", "smaller"),
    HOMEOMORPHISM_ONTO: ("undefined", "misses", "leaves", "collides", "larger", "smaller", "unlike"),
}


def _factors(graph: Map, domain: Space, evidence: Evidence, context: Context) -> tuple[Map, Map]:
    """Two maps whose composition is this one, on the domain."""
    if "stop" in evidence:
        return graph.part(0, evidence["stop"]), graph.part(evidence["stop"], len(graph.layers))
    inner, outer = (read_any_map(evidence[name], context) for name in ("inner", "outer"))
    require(inner.inputs == graph.inputs, "the inner map takes other inputs")
    pairs = zip(expressions(graph, context), expressions(composed(inner, outer), context), strict=True)
    gaps = formula_map(graph.inputs, [subtract(ours, theirs) for ours, theirs in pairs])
    argue(gaps, domain, context, Region.require_zero)
    return inner, outer


def _recharted(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """A homeomorphism in front changes nothing.

    A `chart` from a `source` is put there; or the layers up to `stop` are one, onto the source; or the map is shown to
    be `outer` ∘ `inner`, with an inner map that is.
    """
    graph, domain = read_subject(statement, context)
    if "chart" in evidence:
        chart, source = read_subject({"map": evidence["chart"], "domain": evidence["source"]}, context)
        change, rest = (chart, source, domain), composed(chart, graph)
    else:
        front, rest = _factors(graph, domain, evidence, context)
        source = read_space(evidence["source"], front.outputs, context)
        change = front, domain, source
    lemma(HOMEOMORPHISM_ONTO, change, "proved", evidence["change"], context)
    space = [statement["space"]] if "space" in claim.fields else []
    lemma(claim, (rest, source, *space), verdict, evidence["proof"], context)


recharted_injection = proves("recharted-injection", INJECTIVE_ON)(partial(_recharted, INJECTIVE_ON, "proved"))
recharted_section = proves("recharted-section", SECTION_ON)(partial(_recharted, SECTION_ON, "proved"))
recharted_covering = proves("recharted-covering", COVERING_ON)(partial(_recharted, COVERING_ON, "proved"))
recharted_no_injection = refutes("recharted-no-injection", INJECTIVE_ON)(partial(_recharted, INJECTIVE_ON, "refuted"))
recharted_no_section = refutes("recharted-no-section", SECTION_ON)(partial(_recharted, SECTION_ON, "refuted"))
recharted_no_covering = refutes("recharted-no-covering", COVERING_ON)(partial(_recharted, COVERING_ON, "refuted"))


def _has_continuous_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is a homeomorphism onto the space, or onto its image `because` of an inverse, compactness or openness."""
    graph, domain = read_subject(statement, context)
    if evidence["because"] == "onto":
        lemma(HOMEOMORPHISM_ONTO, read_image(statement, evidence, context), "proved", evidence["proof"], context)
        return
    require(statement["space"] is None, "the space may be more than the image")
    if evidence["because"] == "inverse":
        lemma(INVERSE_ON, (graph, domain, evidence["inverse"]), "proved", evidence["proof"], context)
        return
    require(evidence["because"] == "topology", "that is no reason for a continuous inverse")
    lemma(INJECTIVE_ON, (graph, domain), "proved", evidence["proof"], context)
    if not domain.is_compact:
        space = read_space(evidence["space"], graph.outputs, context)
        require(space.dimension == domain.dimension and not domain.has_boundary, "the map may not be open")
        if not space.is_whole:
            lemma(INTO, (graph, domain, space), "proved", evidence["into"], context)
        context.cite(OPEN_IMAGE)


inverse_as_section = proves("inverse-as-section", SECTION_ON)(_has_continuous_inverse)
embedding_as_covering = proves("embedding-as-covering", COVERING_ON)(_has_continuous_inverse)


def _are_unlike(domain: Space, space: Space) -> bool:
    """True only if the two are not homeomorphic."""
    traits = [(item.is_compact, item.has_boundary, item.is_contractible, item.is_connected) for item in (domain, space)]
    return traits[0] != traits[1] or (domain.is_connected and domain.loops != space.loops)


def _faulty(claim: Claim, statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map has one of the `FAULTS` that the claim excludes."""
    fault = evidence["fault"]
    require(fault in FAULTS[claim], "that fault does not rule out this claim")
    graph, domain = read_subject(statement, context)
    if fault == "undefined":
        lemma(INTO, (graph, domain, Space.whole(graph.outputs)), "refuted", evidence["proof"], context)
        return
    if fault in ("folds", "collides"):
        failed = LOCALLY_INJECTIVE_ON if fault == "folds" else INJECTIVE_ON
        lemma(failed, (graph, domain), "refuted", evidence["proof"], context)
        return
    if fault == "image":  # a covering of a space is onto it, and so is a covering of its image
        lemma(COVERING_ON, (graph, domain, None), "refuted", evidence["proof"], context)
        return
    _, _, space = read_onto(statement, context)
    if fault == "misses":
        lemma(MISSES, (graph, domain, space, evidence["floor"]), "proved", evidence["proof"], context)
    elif fault == "leaves":
        lemma(INTO, (graph, domain, space), "refuted", evidence["proof"], context)
    else:
        larger, smaller = space.dimension > domain.dimension, space.dimension < domain.dimension
        holds = {"larger": larger, "smaller": smaller, "unlike": _are_unlike(domain, space)}[fault]
        require(holds, "the two spaces may be alike")
        context.cite(OPEN_IMAGE)


faulty_injection = refutes("faulty-injection", INJECTIVE_ON)(partial(_faulty, INJECTIVE_ON))
faulty_section = refutes("faulty-section", SECTION_ON)(partial(_faulty, SECTION_ON))
faulty_covering = refutes("faulty-covering", COVERING_ON)(partial(_faulty, COVERING_ON))
faulty_homeomorphism = refutes("faulty-homeomorphism", HOMEOMORPHISM_ONTO)(partial(_faulty, HOMEOMORPHISM_ONTO))
