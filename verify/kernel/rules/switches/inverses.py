"""A flow's own inverse, where the flow has switches."""

from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.graph import Map, read_sides, read_switched_map
from verify.kernel.intervals import LINE, Interval
from verify.kernel.layers.points import read_point
from verify.kernel.layers.ranges import Box, within
from verify.kernel.rejection import require
from verify.kernel.rules.switches.reading import read_switched
from verify.kernel.spaces.claims import INVERSE_ON
from verify.kernel.spaces.sets import Space
from verify.kernel.spaces.subjects import composed
from verify.kernel.switches.pieces import Wiring
from verify.kernel.switches.round_trips import require_round_trip
from verify.kernel.switches.sweep import Sweep, values_on
from verify.kernel.switches.triangular import images_of


def undone(there: Map, back: Map, box: Box, evidence: Evidence, context: Context) -> Box:
    """A box for the values of `there`. Rejects unless both are triangular, and back(there(x)) = x on the box.

    If `swapped`, there(back(y)) = y is shown instead. Then x and back(there(x)) have one value, and so are equal.
    """
    middle = read_sides(evidence["middle"], back.inputs)
    forth_wiring, back_wiring = Wiring(Sweep(there, box, context)), Wiring(Sweep(back, middle, context))
    reached = [image.values for image in images_of(forth_wiring, evidence["there"])]
    returned = [image.values for image in images_of(back_wiring, evidence["back"])]
    require(within(reached, middle), "the inverse's domain does not hold the map's values")
    if evidence["swapped"]:
        require(within(returned, box), "the map's domain does not hold the inverse's values")
        require_round_trip(back_wiring, forth_wiring, evidence["recovered"])
    else:
        require_round_trip(forth_wiring, back_wiring, evidence["recovered"])
    return reached


@proves("glued-inverse", INVERSE_ON)
def glued_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each stage of the map, up to its `stop`, is undone by the inverse's layers from `start` to the last start."""
    graph, domain = read_switched(statement, context)
    inverse = read_switched_map(statement["inverse"], context)
    first, last, box = 0, len(inverse.layers), domain.enclosing_box()
    for stage in evidence["stages"]:
        there, back = graph.part(first, stage["stop"]), inverse.part(stage["start"], last)
        first, last, stated = stage["stop"], stage["start"], read_sides(stage["domain"], there.inputs)
        context.spend(5 * there.inputs)
        require((back.inputs, back.outputs) == (there.outputs, there.inputs), "two stages do not fit together")
        require(within(box, stated), "a stage's domain does not hold all its inputs")
        if "proof" in stage:
            context.derive(INVERSE_ON(there, Space.box(stated, there.inputs), back), "proved", stage["proof"])
            box = [side or LINE for side in Sweep(there, box, context).finish()]
        else:
            box = undone(there, back, stated, stage, context)
    require((first, last) == (len(graph.layers), 0), "the stages must make up both maps")


@refutes("switched-no-inverse", INVERSE_ON)
def switched_no_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A `point` of the box comes back as another."""
    graph, domain = read_switched(statement, context)
    require(domain.kind == "box", "this rule speaks of a box")
    point = read_point(evidence["point"], domain.sides, graph.inputs, context)
    trip = composed(graph, read_switched_map(statement["inverse"], context))
    found = values_on(trip, list(map(Interval.point, point)), context)
    returned = [entry in side for entry, side in zip(point, found, strict=True)]
    require(not all(returned), "the point may come back")
