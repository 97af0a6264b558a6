"""Sections of maps between spaces, and the two reasons why there is none."""

from collections.abc import Sequence

from verify.kernel.bounds import value
from verify.kernel.claims import SECTION
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, subtract
from verify.kernel.graph import Map, expressions, read_any_map
from verify.kernel.intervals import POSITIVE, ZERO
from verify.kernel.rejection import require
from verify.kernel.rules.spaces.injections import rewritten_profile
from verify.kernel.spaces.claims import (
    COVERING_ON,
    GIVEN_SECTION_ON,
    INJECTIVE_ON,
    INTO,
    INVERSE_ON,
    LOCALLY_INJECTIVE_ON,
    SECTION_ON,
)
from verify.kernel.spaces.region import Region, on
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import (
    argue,
    composed,
    formula_map,
    is_outside,
    lemma,
    outputs_at,
    read_image,
    read_onto,
    read_point,
    read_subject,
)


def _differences(left: Sequence[Expression], right: Sequence[Expression]) -> list[Expression]:
    return [subtract(a, b) for a, b in zip(left, right, strict=True)]


@proves("right-inverse-on", GIVEN_SECTION_ON)
def right_inverse_on(statement: Statement, evidence: Evidence, context: Context) -> None:
    """s(ρ(x)) is defined and in the domain, and ρ(s(ρ(x))) = ρ(x) modulo the domain's equations."""
    graph, domain = read_subject(statement, context)
    outputs = expressions(graph, context)

    def argument(region: Region, lifted: list[Expression]) -> None:
        region.require_within(lifted, domain)
        region.require_zero(_differences(outputs_at(outputs, lifted), outputs_at(outputs, region.point)))

    argue(composed(graph, read_any_map(statement["section"], context)), domain, context, argument)


@refutes("no-right-inverse-on", GIVEN_SECTION_ON)
def no_right_inverse_on(statement: Statement, evidence: Evidence, context: Context) -> None:
    """At the image of one point, s leaves the domain or is not mapped back."""
    graph, domain = read_subject(statement, context)
    section, outputs = read_any_map(statement["section"], context), expressions(graph, context)
    require((section.inputs, section.outputs) == (graph.outputs, graph.inputs), "the section does not fit the map")
    image = outputs_at(outputs, read_point(evidence["point"], domain, context))
    lifted = outputs_at(expressions(section, context), image)
    if not is_outside(lifted, domain, context):
        gaps = [value(gap, context) for gap in _differences(outputs_at(outputs, lifted), image)]
        require(any(ZERO not in gap for gap in gaps), "it may be a right inverse at that point")


@proves("section-of-the-image", SECTION_ON)
def section_of_the_image(statement: Statement, evidence: Evidence, context: Context) -> None:
    require(statement["space"] is None, "the statement names a space")
    given = GIVEN_SECTION_ON(statement["map"], statement["domain"], evidence["section"])
    context.derive(given, "proved", evidence["proof"])


def require_tame_around(graph: Map, lift: Map, source: Space, space: Space, context: Context) -> None:
    """Around the values of the lift on its source, the map is continuous and satisfies the equations of the space.

    If it takes those values into the space, it therefore takes a neighbourhood of them there too.
    """
    require(lift.outputs == graph.inputs and not space.has_boundary, "the lift does not fit, or the box is not open")
    outputs, lifted = expressions(graph, context), expressions(lift, context)
    both = [*outputs, *lifted]
    near = on(source, both, context, lambda region: region.germ(outputs, outputs_at(lifted, region.point)))

    def argument(region: Region) -> None:
        # A normal form holds wherever its expression is defined, which these are around the lift.
        residuals = map(region.normal, space.equations(near))
        require(all(residual.top.is_zero() for residual in residuals), "nearby values may leave the space")

    on(Space.whole(graph.inputs), near, context, argument)


@proves("section-of-the-space", SECTION_ON)
def section_of_the_space(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The `section` takes the space into the domain and the map takes it back, as it does all points nearby."""
    graph, domain, space = read_onto(statement, context)
    section = read_any_map(evidence["section"], context)
    lemma(INTO, (graph, domain, Space.whole(graph.outputs)), "proved", evidence["continuous"], context)
    lemma(INTO, (section, space, domain), "proved", evidence["into"], context)
    lemma(INVERSE_ON, (section, space, graph), "proved", evidence["back"], context)
    if evidence["within"] is None:
        require_tame_around(graph, section, space, space, context)
    else:
        lemma(INTO, (graph, domain, space), "proved", evidence["within"], context)


@proves("section-stages", SECTION_ON)
def section_stages(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The layers up to `stop` map `into` a `middle` space and have a section on it. The rest have one from there."""
    graph, domain = read_subject(statement, context)
    front, rest = graph.part(0, evidence["stop"]), graph.part(evidence["stop"], len(graph.layers))
    middle = read_space(evidence["middle"], front.outputs, context)
    lemma(INTO, (front, domain, middle), "proved", evidence["into"], context)
    lemma(SECTION_ON, (front, domain, middle), "proved", evidence["front"], context)
    lemma(SECTION_ON, (rest, middle, statement["space"]), "proved", evidence["proof"], context)


@proves("profile-section", SECTION_ON)
def profile_section(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A section of the profile lifts to the eigenvalues, and along rays if the profile is positive but at zero."""
    require(statement["space"] is None, "the statement names a space")
    profile = rewritten_profile(*read_subject(statement, context), evidence, context)

    def argument(region: Region) -> None:
        require(region.lies_in(region.evaluate([profile.function])[0], POSITIVE), "the profile may not be positive")

    if profile.is_radial:
        on(Space.box([profile.interval.interior()], 1), [profile.function], context, argument)
    context.derive(SECTION(formula_map(1, [profile.function]), [profile.interval]), "proved", evidence["proof"])


@refutes("several-sheets", SECTION_ON)
def several_sheets(statement: Statement, evidence: Evidence, context: Context) -> None:
    """For a locally injective map, the points that s ∘ ρ fixes are open and closed, so on a connected domain all."""
    graph, domain = read_subject(statement, context)
    require(domain.is_connected, "the domain is not connected")
    if evidence["covering"]:
        lemma(COVERING_ON, (graph, domain, statement["space"]), "proved", evidence["local"], context)
    else:
        require(statement["space"] is None, "the space may be less than the image")
        lemma(LOCALLY_INJECTIVE_ON, (graph, domain), "proved", evidence["local"], context)
    lemma(INJECTIVE_ON, (graph, domain), "refuted", evidence["collision"], context)


def require_no_retract(large: Space, small: Space, context: Context) -> None:
    """The identity of the small space does not factor through the large one, even up to homotopy."""
    is_simpler = large.is_contractible and not small.is_contractible
    require(is_simpler or large.loops < small.loops, "the space may be a retract of the domain")
    context.cite("The homology and the fundamental group of a retract inject into those of the whole")


@refutes("no-retract", SECTION_ON)
def no_retract(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A section would make the space a retract of the domain. It is the image if a `part` of the domain covers it."""
    graph, domain, space = read_image(statement, evidence, context)
    lemma(INTO, (graph, domain, space), "proved", evidence["into"], context)
    require_no_retract(domain, space, context)
    if statement["space"] is None:
        part, source = read_subject({"map": evidence["part"], "domain": evidence["source"]}, context)
        lemma(INTO, (part, source, domain), "proved", evidence["inside"], context)
        lemma(COVERING_ON, (composed(part, graph), source, space), "proved", evidence["covering"], context)
