"""Arguments that two inputs collide, without naming them."""

from collections.abc import Sequence

from flint import arb, arb_mat, fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, refutes
from verify.kernel.graph import Layer, Map, head, read_map_and_box
from verify.kernel.intervals import Interval
from verify.kernel.layers.linear import Rows, integers, make_room, matrix_of
from verify.kernel.layers.points import SHIFT_INVARIANT, jets, read_point
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

INVARIANCE_OF_DOMAIN = (
    "Invariance of domain (Brouwer): no continuous injection takes an open set of R^m into R^k, k < m"
)


def dimension(layer: Layer) -> int:
    """A k such that the layer passes continuously through R^k."""
    if layer.op in SHIFT_INVARIANT:
        return int(layer.size - layer.size // layer["width"])
    if layer.op == "scale" and layer.size % (layer["repeat"] * layer["weight"].shape[0]) == 0:
        return int(layer.size // layer["weight"].shape[0] * sum(weight != 0 for weight in layer["weight"].values))
    return layer.size


@refutes("bottleneck", INJECTIVE)
def bottleneck(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The whole map passes through `layer`, which has fewer dimensions than the input."""
    graph, _ = read_map_and_box(statement, context)
    require(dimension(head(graph, evidence["layer"]).layers[-1]) < graph.inputs, "the layer is as wide as the input")
    context.cite(INVARIANCE_OF_DOMAIN)


@refutes("low-rank", INJECTIVE)
def low_rank(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The whole map passes through a linear part, from `start` to `layer`, of rank below the input's dimension."""
    graph, _ = read_map_and_box(statement, context)
    head(graph, evidence["layer"])
    matrix, _, length = integers(matrix_of(graph.part(evidence["start"], evidence["layer"]), context), context)
    context.spend(matrix.nrows() * matrix.ncols() * min(matrix.nrows(), matrix.ncols()) ** 2 * length**2 // 2000)
    require(matrix.rank() < graph.inputs, "the rank is not below the input's dimension")
    context.cite(INVARIANCE_OF_DOMAIN)


def _radius(evidence: Evidence) -> fmpq:
    require(bool(rational(evidence["radius"]) > 0), "the radius must be positive")
    return rational(evidence["radius"])


@refutes("flat-units", INJECTIVE)
def flat_units(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Within `radius` of a `point` of the domain, fewer units of `layer` vary than there are inputs."""
    graph, box = read_map_and_box(statement, context)
    spread = arb(0, 1) * _radius(evidence)
    inputs = [[x + spread, arb(0, 1)] for x in read_point(evidence["point"], box, graph.inputs, context)]
    varying = sum(not slope.is_zero() for _, slope in jets(head(graph, evidence["layer"]), inputs, context))
    require(varying < graph.inputs, "as many units may vary as there are inputs")
    context.cite(INVARIANCE_OF_DOMAIN)


def around(
    graph: Map, box: Sequence[Interval], point: list[fmpq], free: Sequence[int], radius: fmpq, context: Context
) -> Rows:
    """Values and slopes in the free coordinates, which range over a small box that must lie in the domain."""
    make_room(graph, 1 + len(free), context)
    context.spend(graph.inputs * (20 + len(free)))
    inputs = [[arb(x), *(arb(k == j) for j in free)] for k, x in enumerate(point)]
    for k in free:
        require(box[k % len(box)].includes(Interval(point[k] - radius, point[k] + radius)), "a box leaves the domain")
        inputs[k][0] += arb(0, 1) * radius
    return jets(graph, inputs, context)


@refutes("orientation", INJECTIVE)
def orientation(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Up to `layer` the map goes from R^m to R^m, and its Jacobian determinant has opposite signs near x and y."""
    graph, box = read_map_and_box(statement, context)
    part, signs = head(graph, evidence["layer"]), arb(1)
    require(part.outputs == graph.inputs, "the layer's width differs from the input's")
    context.spend(graph.inputs**3 // 2)
    for name in "xy":
        point = read_point(evidence[name], box, graph.inputs, context)
        rows = around(part, box, point, range(graph.inputs), _radius(evidence), context)
        signs *= arb_mat([row[1:] for row in rows]).det()
    require(bool(signs < 0), "the determinants are not shown to have opposite signs")
    context.cite("A continuous injection of a connected open set of R^m into R^m has one local degree throughout")


@refutes("crossing", INJECTIVE)
def crossing(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Krawczyk's test finds a zero of f(x) - f(y) when the `free` coordinates of (x, y) move by at most `radius`."""
    graph, box = read_map_and_box(statement, context)
    part, radius, m = head(graph, evidence["layer"]), _radius(evidence), graph.inputs
    free = sorted({integer(k, 0, 2 * m - 1) for k in evidence["free"]})
    x, y = (read_point(evidence[name], box, m, context) for name in "xy")
    require(any(abs(a - b) > 2 * radius for a, b in zip(x, y, strict=True)), "the boxes around x and y meet")
    near_x = around(part, box, x, [k for k in free if k < m], radius, context)
    near_y = around(part, box, y, [k - m for k in free if k >= m], radius, context)
    at_x, at_y = (around(part, box, point, [], radius, context) for point in (x, y))
    # An output that is one exact constant on both boxes needs no equation.
    rows = [k for k in range(part.outputs) if not (near_x[k][0] - near_y[k][0]).is_zero()]
    require(len(rows) == len(free) > 0, "there must be one free coordinate for each equation")
    context.spend(len(rows) ** 3 // 2)
    slopes = arb_mat([[*near_x[k][1:], *(-entry for entry in near_y[k][1:])] for k in rows])
    residual = arb_mat([[at_x[k][0] - at_y[k][0]] for k in rows])
    require_zero(residual, slopes, radius)
    context.cite("Brouwer's fixed-point theorem, in Krawczyk's test")


def require_zero(residual: arb_mat, slopes: arb_mat, radius: fmpq) -> None:
    """Krawczyk's test for a function F that is `residual` at the centre of a cube, with these `slopes` all over it.

    For any matrix C, z − C F(z) moves the cube into −C F(centre) + (I − C slopes) cube. If that lies strictly inside
    the cube, then C is invertible, and the fixed point is a zero of F. Rounding in the choice of C does no harm.
    """
    size = slopes.nrows()
    identity = arb_mat([[int(i == j) for j in range(size)] for i in range(size)])
    inverse = slopes.mid().solve(identity, algorithm="approx").mid()
    cube = arb_mat([[arb(0, 1) * radius]] * size)
    moved = (identity - inverse * slopes) * cube - inverse * residual
    require(all(abs(entry) < arb(radius) for entry in moved.entries()), "Krawczyk's test fails")
