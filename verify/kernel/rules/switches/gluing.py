"""Monotone splines and the flows that are made of them: pieces that meet, and run in one direction."""

from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import read_sides
from verify.kernel.intervals import LINE
from verify.kernel.layers.ranges import within
from verify.kernel.rejection import require
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE
from verify.kernel.rules.switches.reading import read_switched
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, INJECTIVE_ON, SECTION_ON
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import lemma
from verify.kernel.switches.sweep import Sweep
from verify.kernel.switches.triangular import triangular


@proves("glued-injection", INJECTIVE_ON)
def glued_injection(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each stage is injective on a `domain` that holds its inputs: by a `proof`, or because it is triangular."""
    graph, domain = read_switched(statement, context)
    start, box = 0, domain.enclosing_box()
    for stage in evidence["stages"]:
        part, start = graph.part(start, stage["stop"]), stage["stop"]
        stated = read_sides(stage["domain"], part.inputs)
        context.spend(5 * part.inputs)
        require(within(box, stated), "a stage's domain does not hold all its inputs")
        if "proof" in stage:
            lemma(INJECTIVE_ON, (part, Space.box(stated, part.inputs)), "proved", stage["proof"], context)
            box = [side or LINE for side in Sweep(part, box, context).finish()]
        else:
            box = [image.values for image in triangular(part, stated, stage, context)]
    require(start == len(graph.layers), "the stages must end at the output")


@proves("glued-homeomorphism", HOMEOMORPHISM_ONTO)
def glued_homeomorphism(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each stage is a homeomorphism: onto a `space` by a `proof`, or triangular and onto the box that it fills."""
    (graph, domain), start = read_switched(statement, context), 0
    for stage in evidence["stages"]:
        part, start = graph.part(start, stage["stop"]), stage["stop"]
        if "proof" in stage:
            reached = read_space(stage["space"], part.outputs, context)
            lemma(HOMEOMORPHISM_ONTO, (part, domain, reached), "proved", stage["proof"], context)
        else:
            require(domain.kind == "box", "a triangular stage starts from a box")
            images = triangular(part, list(domain.sides), stage, context)
            require(all(image.is_filled for image in images), "an output may not fill its interval")
            reached = Space.box([image.values for image in images], part.outputs)
        domain = reached
    require(start == len(graph.layers), "the stages must end at the output")
    require(domain == read_space(statement["space"], graph.outputs, context), "the stages end on another space")


def _has_continuous_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is a homeomorphism onto the space; or onto its image, as an injection that is closed or open."""
    graph, domain = read_switched(statement, context)
    if statement["space"] is not None:
        context.derive(HOMEOMORPHISM_ONTO(graph, domain, statement["space"]), "proved", evidence["proof"])
        return
    context.derive(INJECTIVE_ON(graph, domain), "proved", evidence["proof"])
    if not domain.is_compact:
        require(graph.outputs == domain.dimension and not domain.has_boundary, "the map may not be open")
        context.cite(OPEN_IMAGE)


glued_section = proves("glued-section", SECTION_ON)(_has_continuous_inverse)
glued_covering = proves("glued-covering", COVERING_ON)(_has_continuous_inverse)
