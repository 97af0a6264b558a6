"""How a readout's image lies in the space Y of targets: whether it is dense, and its boundary collared.

A space is a closed box, written as a list of intervals, or "simplex", "sphere" or "torus", in the dimension that the
readout's outputs have.
"""

from collections.abc import Sequence

from verify.kernel.bounds import bound
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import (
    Expression,
    negate,
    subexpressions,
    substitute,
    variable,
    variables,
)
from verify.kernel.graph import Map, read_map, read_sides
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import require_equal
from verify.kernel.rules.formulas.scalar import oriented
from verify.kernel.rules.formulas.subjects import Subject, read_as_formula
from verify.kernel.rules.readouts.ranges import require_infimum
from verify.kernel.rules.readouts.reductions import RETRACTION, after

# The image of R^m lies in the space and is dense there.
DENSE_IMAGE = Claim("dense-image", ("map", "space"))

# The image is dense, and what it misses of the space is empty or collared.
COLLARED = Claim("collared", ("map", "space"))

# The image is dense, and misses a smooth submanifold S of the interior with inputs + dim S < dim Y.
AVOIDABLE = Claim("avoidable", ("map", "space", "inputs"))

COORDINATES = {"simplex": Interval(ZERO, ONE), "sphere": Interval(-ONE, ONE), "torus": Interval(-ONE, ONE)}


def chart(name: str, inputs: int) -> tuple[list[Expression], str]:
    """A standard map from R^inputs, and the space in which its image is dense."""
    xs = [variable(axis) for axis in range(inputs)]
    squares: Expression = "+", *(("^", x, "2") for x in xs)
    total: Expression = "+", *(("exp", x) for x in xs)
    radius = "^", squares, "1/2"
    charts: dict[str, tuple[list[Expression], str]] = {
        "softmax": ([("/", ("exp", x), total) for x in xs], "simplex"),
        "angles": ([(wave, x) for x in xs for wave in ("cos", "sin")], "torus" if inputs > 1 else "sphere"),
        "exp": ([("cos", radius), *(("*", ("sinc", radius), x) for x in xs)], "sphere"),
        "stereographic": (
            [("/", top, ("+", squares, "1")) for top in (*(("*", "2", x) for x in xs), ("+", squares, "-1"))],
            "sphere",
        ),
    }
    return charts[name]


def read_codomain(data: object, outputs: int) -> list[Interval]:
    """The range of each coordinate in the space, or one range for them all."""
    if isinstance(data, str):
        require(outputs >= 2 and (data != "torus" or outputs % 2 == 0), f"no {data[:20]} has {outputs} coordinates")
        return [COORDINATES[data]]
    sides = read_sides(data, outputs)
    require(all(side == side.closure() for side in sides), "a space of targets is closed")
    return sides


def misses_a_point(statement: Statement, evidence: Evidence, context: Context) -> bool:
    """Reject unless the image is dense. It then misses nothing, some closed faces, or, if True, one point."""
    graph = read_map(statement["map"], context)
    space, sides = statement["space"], read_codomain(statement["space"], graph.outputs)
    start, _ = after(RETRACTION, graph, [LINE], evidence, context)
    if start == len(graph.layers):
        require(all(side == LINE for side in sides), "a map onto R^n does not lie in a smaller space")
        return False
    last = read_as_formula({"map": graph.part(start, len(graph.layers))}, context)
    if isinstance(space, str):
        standard, filled = chart(evidence["chart"], len(last.box))
        require(filled == space or (space, evidence["chart"]) == ("torus", "angles"), "the chart fills another space")
        if evidence["chart"] != "softmax" or not _is_softmax(graph.part(start, len(graph.layers))):
            require_equal(last.outputs, standard, last.box, evidence["equal"], context)
        return bool(evidence["chart"] == "stereographic")
    for (f, side), given in zip(coordinate_ranges(last, sides, context), evidence["ends"], strict=True):
        bound(f, [LINE], given["defined"], context)
        require_infimum(f, LINE, side.low, given["low"], context)
        require_infimum(negate(f), LINE, -side.high, given["high"], context)
    return False


def _is_softmax(graph: Map) -> bool:
    return [(layer.op, layer.fields.get("width")) for layer in graph.layers] == [("softmax", graph.inputs)]


def coordinate_ranges(
    subject: Subject, sides: Sequence[Interval], context: Context
) -> list[tuple[Expression, Interval]]:
    """The distinct pairs of a function of one variable and its side, for a map whose output k depends on input k."""
    pairs: dict[tuple[Expression, Interval], None] = {}
    for axis, output in enumerate(subject.outputs):
        require(variables(output) == {variable(axis)}, "the map does not act coordinate by coordinate")
        function = context.expression(substitute(output, {variable(axis): "x1"}), 1)
        context.spend(20 * len(subexpressions(function)))
        pairs[function, sides[axis % len(sides)]] = None
    return list(pairs)


@proves("known-image", DENSE_IMAGE)
def known_image(statement: Statement, evidence: Evidence, context: Context) -> None:
    misses_a_point(statement, evidence, context)


@refutes("missed-region", DENSE_IMAGE)
def missed_region(statement: Statement, evidence: Evidence, context: Context) -> None:
    """One output of the last layers stays on one side of a level, and the space goes on beyond it."""
    graph = read_map(statement["map"], context)
    sides = read_codomain(statement["space"], graph.outputs)
    last = read_as_formula({"map": graph.part(evidence["start"], len(graph.layers))}, context)
    axis = integer(evidence["output"], 0, graph.outputs - 1)
    values = oriented(bound(last.outputs[axis], last.box, evidence["bound"], context), evidence["direction"])
    require(bool(oriented(sides[axis % len(sides)], evidence["direction"]).low < values.low), "nothing may be missed")


@refutes("image-in-a-hyperplane", DENSE_IMAGE)
def image_in_a_hyperplane(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A combination of the last layers' outputs is constant, so the image lies in a hyperplane, as no box does."""
    graph = read_map(statement["map"], context)
    read_codomain(statement["space"], graph.outputs)
    require(not isinstance(statement["space"], str), "the space is not a box")
    last = read_as_formula({"map": graph.part(evidence["start"], len(graph.layers))}, context)
    normal = [rational(entry) for entry in evidence["normal"]]
    require(any(entry != 0 for entry in normal), "the normal is zero")
    height: Expression = "+", *(("*", str(entry), y) for entry, y in zip(normal, last.outputs, strict=True))
    level = context.expression(evidence["level"], 0)
    require_equal([height], [level], last.box, evidence["equal"], context)


@proves("collared-faces", COLLARED)
def collared_faces(statement: Statement, evidence: Evidence, context: Context) -> None:
    require(not misses_a_point(statement, evidence, context), "a single point is missed")
    context.cite("Brown (1962): a union of closed faces of a box or a simplex is collared in it")


@refutes("uncollared-point", COLLARED)
def uncollared_point(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A collar of a point is a half-open interval, and no neighbourhood in a sphere is one."""
    require(misses_a_point(statement, evidence, context), "no single point is missed")


def _is_avoidable(statement: Statement, evidence: Evidence, context: Context) -> bool:
    require(misses_a_point(statement, evidence, context), "no single point is missed")
    return integer(statement["inputs"], 1, 2**31) < read_map(statement["map"], context).outputs - 1


@proves("dimension-count", AVOIDABLE)
def dimension_count(statement: Statement, evidence: Evidence, context: Context) -> None:
    require(_is_avoidable(statement, evidence, context), "the inputs have as many dimensions as the sphere")


@refutes("dimension-excess", AVOIDABLE)
def dimension_excess(statement: Statement, evidence: Evidence, context: Context) -> None:
    require(not _is_avoidable(statement, evidence, context), "the inputs have fewer dimensions than the sphere")
