"""Flows: long chains of invertible layers, their inverses, and the functions of each coordinate at their ends."""

from verify.kernel.bounds import at, value
from verify.kernel.claims import MONOTONE
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, substitute, subtract, variable, variables
from verify.kernel.graph import Map, expressions, read_any_map, read_map
from verify.kernel.intervals import INFINITY, LINE, ZERO, Infinity, Interval
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.layers.points import read_point
from verify.kernel.layers.ranges import images, spread
from verify.kernel.layers.terms import Terms
from verify.kernel.numbers import integer
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import require_equal
from verify.kernel.rules.formulas.scalar import diverges
from verify.kernel.rules.formulas.subjects import read_expressions
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE
from verify.kernel.rules.networks.symmetric import RADII, radial_profile, strand
from verify.kernel.rules.spaces.homeomorphisms import approach, require_limit
from verify.kernel.spaces.claims import HOMEOMORPHISM_ONTO, INTO, INVERSE_ON
from verify.kernel.spaces.sets import Space
from verify.kernel.spaces.subjects import composed, lemma, read_onto, read_subject


def _round_trip(statement: Statement, context: Context) -> tuple[Map, Space]:
    graph, domain = read_subject(statement, context)
    trip = composed(graph, read_any_map(statement["inverse"], context))
    require(trip.outputs == trip.inputs, "the inverse does not lead back to the inputs")
    return trip, domain


@proves("cancelling-terms", INVERSE_ON)
def cancelling_terms(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Run on symbols, with the `expanded` matrices multiplied out, the map and then its inverse give back the input."""
    trip, domain = _round_trip(statement, context)
    terms = Terms(domain.enclosing_box(), context)
    inputs = [terms.atom("input", k) for k in range(trip.inputs)]
    require(terms.run(trip, inputs, set(evidence["expanded"])) == inputs, "the terms do not cancel")


@proves("round-trip-identity", INVERSE_ON)
def round_trip_identity(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Written out, g(f(x)) is `equal` to x on a box around the domain, case by case if it has kinks."""
    trip, domain = _round_trip(statement, context)
    back, inputs = read_expressions(expressions(trip, context), trip.inputs, context), range(trip.inputs)
    require_equal(
        back, list(map(variable, inputs)), spread(domain.enclosing_box(), trip.inputs), evidence["equal"], context
    )


@refutes("undefined-round-trip", INVERSE_ON)
def undefined_round_trip(statement: Statement, evidence: Evidence, context: Context) -> None:
    """g(f(x)) is not a continuous map on the whole domain."""
    trip, domain = _round_trip(statement, context)
    lemma(INTO, (trip, domain, Space.whole(trip.outputs)), "refuted", evidence["proof"], context)


@refutes("lost-point", INVERSE_ON)
def lost_point(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Enclosed layer by layer, a `point` of the box comes back as another."""
    trip, domain = _round_trip(statement, context)
    require(domain.kind == "box", "the domain is no box")
    point = read_point(evidence["point"], domain.sides, trip.inputs, context)
    back = images(read_map(trip, context), [Interval.point(x) for x in point], context)[-1]
    require(any(x not in side for x, side in zip(point, spread(back, len(point)), strict=True)), "it may come back")


def copied_inputs(graph: Map, box: list[Interval], context: Context) -> dict[int, int]:
    """For each output that is one of the inputs, that input."""
    terms = Terms(box, context)
    inputs = {terms.atom("input", k): k for k in range(graph.inputs)}
    return {k: inputs[term] for k, term in enumerate(terms.run(graph, list(inputs), ())) if term in inputs}


@refutes("unreached-point", HOMEOMORPHISM_ONTO)
def unreached_point(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A `point` of the space fixes the inputs that the map copies. With those fixed, an enclosure leaves it out."""
    graph, domain, space = read_onto(statement, context)
    require(space.kind == "box", "the space is no box")
    graph, box = read_map(graph, context), spread(domain.enclosing_box(), graph.inputs).copy()
    point = read_point(evidence["point"], space.sides, graph.outputs, context)
    for output, place in copied_inputs(graph, box.copy(), context).items():
        box[place] = Interval.point(point[output])
    reached = spread(images(graph, box, context)[-1], graph.outputs)
    require(any(x not in side for x, side in zip(point, reached, strict=True)), "the point may be reached")


@refutes("faulty-stage", HOMEOMORPHISM_ONTO)
def faulty_stage(statement: Statement, evidence: Evidence, context: Context) -> None:
    """If continuous maps of R^n compose to a homeomorphism, each is one. The layers from `start` to `stop` are not."""
    graph, domain, space = read_onto(statement, context)
    start, stop, last = evidence["start"], evidence["stop"], len(graph.layers)
    stage = graph.part(start, stop)
    require(space.is_whole and stage.inputs == stage.outputs == graph.outputs, "the stage is not between spaces R^n")
    require(domain.kind == "box" and graph.inputs == graph.outputs, "the domain is no box of that dimension")
    # The parts must be continuous on all of R^n, or a later one could make up for an earlier, as atanh does for tanh.
    if start:
        images(read_map(graph.part(0, start), context), list(domain.sides), context)
        images(read_map(stage, context), [LINE], context)
    if stop < last:
        images(read_map(graph.part(stop, last), context), [LINE], context)
    lemma(HOMEOMORPHISM_ONTO, (stage, space if start else domain, space), "refuted", evidence["proof"], context)
    context.cite(OPEN_IMAGE)


@proves("radial-homeomorphism", HOMEOMORPHISM)
def radial_homeomorphism(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each block of `width` inputs moves along its line through the `centre`, by a monotone profile that `diverges`."""
    graph = read_map(statement["map"], context)
    images(graph, [LINE], context)  # the map is continuous
    centre, width = context.tensor(evidence["centre"]).values, integer(evidence["width"], 1, graph.inputs)
    profile = context.expression(radial_profile(graph, centre, width, context), 1)
    context.derive(MONOTONE(profile, RADII), "proved", evidence["proof"])
    diverges(profile, INFINITY, evidence["diverges"], context)


def coordinate_maps(
    graph: Map, domain: Space, space: Space, is_uniform: bool, context: Context
) -> list[tuple[Expression, Interval, Interval]]:
    """For a map between boxes whose output k depends on input k alone: the distinct functions, with their two sides."""
    require(domain.kind == space.kind == "box" and graph.inputs == graph.outputs, "these are not two like boxes")
    context.spend(10 * graph.inputs)
    if is_uniform:
        functions = expressions(strand(graph), context) * graph.inputs
    else:
        functions = expressions(graph, context)
        require(all(variables(f) <= {variable(k)} for k, f in enumerate(functions)), "coordinates are mixed")
        functions = [context.expression(substitute(f, {variable(k): "x1"}), 1) for k, f in enumerate(functions)]
    read = context.expression(functions[0], 1)  # which bounds its size as a tree, before it is hashed
    sides = (spread(list(box.sides), graph.inputs) for box in (domain, space))
    return list(dict.fromkeys(zip([read] * graph.inputs if is_uniform else functions, *sides, strict=True)))


@proves("coordinates-onto", HOMEOMORPHISM_ONTO)
def coordinates_onto(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each coordinate's function is strictly monotone, and takes the ends of its side to those of the space's side."""
    maps = coordinate_maps(*read_onto(statement, context), evidence["uniform"], context)
    for (function, side, target), given in zip(maps, evidence["coordinates"], strict=True):
        context.derive(MONOTONE(function, side), "proved", given["monotone"])
        goals = target.ends[::-1] if given["falls"] else target.ends
        for (end, closed), way, (goal, reached), by in zip(side.ends, (-1, 1), goals, given["ends"], strict=True):
            require(closed == reached, "an end belongs to one side and not to the other")
            if by is not None:
                require_limit(approach(function, end, way, goal), isinstance(goal, Infinity), by, context)
                continue
            # A formula is continuous wherever it is defined, so its value at the end is its limit.
            require(not isinstance(end, Infinity) and not isinstance(goal, Infinity), "an infinite end needs a limit")
            gap = value(subtract(at(function, [str(end)]), str(goal)), context)
            require(gap == Interval.point(ZERO), "an end may not go to an end")
