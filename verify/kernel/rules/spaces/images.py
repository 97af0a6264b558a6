"""Where a map's values lie: within a space, outside it, or away from one of its points."""

from itertools import combinations_with_replacement

from flint import fmpq_mat

from verify.kernel.bounds import at, cut, value
from verify.kernel.claims import CONTINUOUS
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, subtract
from verify.kernel.graph import LINEAR, Layer, Map, expressions, head
from verify.kernel.intervals import LINE, ZERO
from verify.kernel.layers.linear import unfold
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.spaces.claims import INTO, MISSES
from verify.kernel.spaces.profiles import Profile, read_profile, target_profile
from verify.kernel.spaces.region import Region, on
from verify.kernel.spaces.sets import Space, read_space, squared_norm
from verify.kernel.spaces.subjects import (
    argue,
    composed,
    formula_map,
    is_outside,
    lemma,
    outputs_at,
    read_onto,
    read_point,
)


@proves("into-by-formula", INTO)
def into_by_formula(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The outputs satisfy the space's equations identically on the domain, and its conditions by enclosures."""
    graph, domain, space = read_onto(statement, context)
    argue(graph, domain, context, lambda region, outputs: region.require_within(outputs, space))


@proves("into-by-stages", INTO)
def into_by_stages(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The layers up to `stop` take the domain into a `middle` space, and the rest take that into the space."""
    graph, domain, space = read_onto(statement, context)
    front, rest = graph.part(0, evidence["stop"]), graph.part(evidence["stop"], len(graph.layers))
    middle = read_space(evidence["middle"], front.outputs, context)
    lemma(INTO, (front, domain, middle), "proved", evidence["front"], context)
    lemma(INTO, (rest, middle, space), "proved", evidence["proof"], context)


def require_fixed_origin(profile: Profile, context: Context) -> None:
    """A radial map is continuous at the origin only if its profile vanishes there."""
    if profile.is_radial:
        start = [at(profile.function, ["0"])]
        on(Space.whole(1), start, context, lambda region: region.require_zero(start))


@proves("into-by-profile", INTO)
def into_by_profile(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The profile of a radial or spectral map stays in the space's interval, on each piece between the `cuts`."""
    graph, domain, space = read_onto(statement, context)
    profile = read_profile(graph, domain, context)
    function, allowed = target_profile(profile, space)
    require_fixed_origin(profile, context)

    def argument(region: Region) -> None:
        require(region.lies_in(region.evaluate([function])[0], allowed), "the profile may leave the space")

    for piece in cut([profile.interval], 0, evidence["cuts"]):
        on(Space.box(piece, 1), [function], context, argument)


def symmetric_matrices(side: int) -> Map:
    """The linear map from an upper triangle, row by row, to its symmetric matrix."""
    pairs = list(combinations_with_replacement(range(side), 2))
    place = {pair: k for k, pair in enumerate(pairs)}
    indices = tuple(place[min(i, j), max(i, j)] for i in range(side) for j in range(side))
    return Map(len(pairs), (Layer("select", (0,), (len(pairs),), side**2, {"indices": indices}),))


def affine_columns(graph: Map, domain: Space, space: Space, context: Context) -> list[fmpq_mat]:
    """For an affine map to square matrices: its value at 0, then its change along each direction of the domain."""
    require(all(layer.op in LINEAR for layer in graph.layers), "the map is not affine")
    if domain.kind in ("sym", "spd"):
        graph = composed(symmetric_matrices(domain.shape[0]), graph)
    context.spend(graph.inputs * graph.outputs)
    rows, columns = space.shape
    return [fmpq_mat(rows, columns, list(column)) for column in zip(*unfold(graph, context).outputs, strict=True)]


def require_congruence(graph: Map, domain: Space, space: Space, evidence: Evidence, context: Context) -> fmpq_mat:
    """On symmetric X, the map is `scale`·W X Wᵀ + C with a positive scale and W of full row rank; gives C."""
    require(domain.kind == space.kind == "spd", "a congruence is between positive definite matrices")
    constant, *changes = affine_columns(graph, domain, space, context)
    weight, scale = context.tensor(evidence["weight"]).matrix(), rational(evidence["scale"])
    (rows, _), (side, _) = space.shape, domain.shape
    require((weight.nrows(), weight.ncols()) == (rows, side), "the congruence has the wrong shape")
    context.spend(rows**2 * side**2 * (1 + max(entry.height_bits() for entry in weight.entries()) // 64))
    require(bool(scale > 0) and weight.rank() == rows, "the congruence may lose rank")
    columns = [fmpq_mat(rows, 1, column) for column in weight.transpose().tolist()]
    for (i, j), change in zip(combinations_with_replacement(range(side), 2), changes, strict=True):
        term = columns[i] * columns[j].transpose() * scale
        require(change == (term if i == j else term + term.transpose()), "the map is not that congruence")
    return constant


@proves("into-by-matrix", INTO)
def into_by_matrix(statement: Statement, evidence: Evidence, context: Context) -> None:
    """An affine map has symmetric values, or is a congruence plus a diagonal matrix without negative entries."""
    graph, domain, space = read_onto(statement, context)
    if space.kind == "sym":
        matrices = affine_columns(graph, domain, space, context)
        require(all(matrix == matrix.transpose() for matrix in matrices), "a value may not be symmetric")
        return
    rows = require_congruence(graph, domain, space, evidence, context).tolist()
    signs = (entry >= 0 if i == j else entry == 0 for i, row in enumerate(rows) for j, entry in enumerate(row))
    require(all(signs), "the constant term may not be positive semidefinite")


def require_undefined(graph: Map, point: list[Expression], evidence: Evidence, context: Context) -> None:
    """The layers up to `stop` have no value at the point."""
    there = composed(formula_map(1, point), head(graph, evidence["stop"]))
    context.derive(CONTINUOUS(there, [LINE]), "refuted", evidence["undefined"])


@refutes("leaves-the-space", INTO)
def leaves_the_space(statement: Statement, evidence: Evidence, context: Context) -> None:
    """At one point of the domain the map is undefined, or has a value outside the space."""
    graph, domain, space = read_onto(statement, context)
    point = read_point(evidence["point"], domain, context)
    if "undefined" in evidence:
        require_undefined(graph, point, evidence, context)
    else:
        require(is_outside(outputs_at(expressions(graph, context), point), space, context), "the value may be inside")


@proves("bounded-away", MISSES)
def bounded_away(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The layers from `start` on keep their values `within` a ball or a box, and a `point` of the space is far off."""
    graph, domain, space = read_onto(statement, context)
    start, within = evidence["start"], read_space(evidence["within"], graph.outputs, context)
    last = graph.part(start, len(graph.layers))
    lemma(INTO, (last, Space.whole(last.inputs) if start else domain, within), "proved", evidence["proof"], context)
    point, floor = read_point(evidence["point"], space, context), rational(statement["floor"])
    if within.kind == "ball":
        gap = value(subtract(("^", squared_norm(point), "1/2"), within.radius), context)
    else:
        axis, sides = integer(evidence["axis"], 0, graph.outputs - 1), within.enclosing_box()
        gap = abs(value(point[axis], context) - sides[axis % len(sides)])
    require(bool(ZERO < floor <= gap.low), "a value may be nearer than that")
