"""Coverings: local homeomorphisms that are proper, or that shorten no path by more than a fixed factor."""

from collections.abc import Sequence

from verify.kernel.bounds import bound
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, derivative, subtract, variable
from verify.kernel.graph import Map, expressions
from verify.kernel.intervals import Infinity, Interval
from verify.kernel.numbers import integer
from verify.kernel.rejection import require
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE
from verify.kernel.spaces.claims import COVERING_ON, INJECTIVE_ON, INTO, LOCALLY_INJECTIVE_ON, SHEETS
from verify.kernel.spaces.region import Region, on
from verify.kernel.spaces.sets import (
    MAX_DETERMINANT,
    NONNEGATIVE,
    Space,
    determinant,
    gram,
    squared_norm,
)
from verify.kernel.spaces.subjects import argue, lemma, outputs_at, read_image, read_onto, read_subject


def stretching(graph: Map, domain: Space, context: Context) -> tuple[Expression, Expression]:
    """det MᵀM and trace MᵀM on the domain, for the Jacobian M of the map together with the domain's equations."""
    require(graph.inputs <= MAX_DETERMINANT, f"a Jacobian is expanded for up to {MAX_DETERMINANT} inputs")
    outputs, names = expressions(graph, context), [variable(k) for k in range(graph.inputs)]
    smooth = on(domain, outputs, context, lambda region: region.germ(outputs, region.point))
    functions = [context.expression(item, graph.inputs) for item in (*smooth, *domain.equations(names))]
    columns = [[derivative(function, name) for function in functions] for name in names]
    volume = ("^", determinant(columns), "2") if len(functions) == len(names) else determinant(gram(columns))
    return volume, squared_norm([entry for column in columns for entry in column])


def _enclosure(expression: Expression, domain: Space, evidence: Evidence, context: Context) -> Interval:
    """On the domain itself, or with a `bound` on the box around it."""
    if "bound" in evidence:
        sides = domain.enclosing_box()
        return bound(expression, sides * (domain.size // len(sides)), evidence["bound"], context)

    def argument(region: Region) -> Interval:
        return region.sharp(region.evaluate(outputs_at([expression], region.point))[0])

    return on(domain, [expression], context, argument)


@proves("immersion", LOCALLY_INJECTIVE_ON)
def immersion(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The Jacobian of the map and the domain's equations has full column rank, so the two are locally injective."""
    graph, domain = read_subject(statement, context)
    volume, _ = stretching(graph, domain, context)
    require(_enclosure(volume, domain, evidence, context).is_positive, "the Jacobian may lose rank")


def _between_manifolds(statement: Statement, evidence: Evidence, context: Context) -> tuple[Map, Space, Space]:
    """The map goes into a connected manifold of the same dimension, and neither has a boundary."""
    graph, domain, space = read_image(statement, evidence, context)
    require(domain.dimension == space.dimension, "the dimensions differ")
    require(not domain.has_boundary and not space.has_boundary, "a box has a closed end")
    require(space.is_connected, "the space is not connected")
    lemma(INTO, (graph, domain, space), "proved", evidence["into"], context)
    return graph, domain, space


def escapes(space: Space, point: Sequence[Expression]) -> list[Expression]:
    """Functions on a space without boundary. A closed part of it on which all are bounded above is compact."""
    margins = [
        subtract(expression, str(end)) if is_low else subtract(str(end), expression)
        for expression, interval in ([] if space.is_closed else space.conditions(point))
        for end, is_low in ((interval.low, True), (interval.high, False))
        if not isinstance(end, Infinity)
    ]
    is_bounded = all(side.is_bounded for side in space.enclosing_box())
    return [*([] if is_bounded else [squared_norm(point)]), *(("/", "1", margin) for margin in margins)]


@proves("proper-covering", COVERING_ON)
def proper_covering(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A proper local homeomorphism into a connected manifold is a covering of it.

    It is proper because each way to escape from the domain is at most some continuous function of the output.
    """
    graph, domain, space = _between_manifolds(statement, evidence, context)
    lemma(
        INJECTIVE_ON if evidence["injective"] else LOCALLY_INJECTIVE_ON,
        (graph, domain),
        "proved",
        evidence["proof"],
        context,
    )
    context.cite(OPEN_IMAGE)
    if domain.is_compact:
        return
    ceilings = [context.expression(item, graph.outputs) for item in evidence["ceilings"]]
    on(space, ceilings, context, lambda region: region.evaluate(outputs_at(ceilings, region.point)))

    def argument(region: Region, outputs: list[Expression]) -> None:
        pairs = zip(outputs_at(ceilings, outputs), escapes(domain, region.point), strict=True)
        room = region.evaluate([subtract(ceiling, escape) for ceiling, escape in pairs])
        require(all(region.lies_in(value, NONNEGATIVE) for value in room), "the map may not be proper")

    argue(graph, domain, context, argument)


@proves("expanding-covering", COVERING_ON)
def expanding_covering(statement: Statement, evidence: Evidence, context: Context) -> None:
    """With det MᵀM away from zero and its trace bounded, |Df v| ≥ c|v|. From a complete manifold, paths then lift."""
    graph, domain, _ = _between_manifolds(statement, evidence, context)
    require(domain.is_closed, "the domain is not complete")
    volume, trace = stretching(graph, domain, context)
    require(bool(_enclosure(volume, domain, evidence["volume"], context).low > 0), "the map may shrink volumes")
    # On a line the volume is itself the stretch.
    require(
        graph.inputs == 1 or _enclosure(trace, domain, evidence["trace"], context).is_bounded, "it may be unbounded"
    )
    context.cite("A local diffeomorphism of a complete manifold that expands every vector is a covering (Ambrose)")


@proves("universal-cover", SHEETS)
def universal_cover(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A simply connected covering has one sheet for each element of the space's fundamental group."""
    graph, domain, space = read_onto(statement, context)
    require(domain.loops == 1, "the domain is not simply connected")
    require(integer(statement["count"], 1, 2**31) == space.loops, "the fundamental group has another order")
    lemma(COVERING_ON, (graph, domain, space), "proved", evidence["proof"], context)
    context.cite("The classification of covering spaces by the fundamental group")
