"""Injectivity on a space, and inverses that are given."""

from functools import partial

from verify.kernel.bounds import at, value
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, derivative, negate, subtract, variable
from verify.kernel.graph import Map, expressions, head, read_any_map
from verify.kernel.intervals import LINE, ZERO, Interval
from verify.kernel.rejection import require
from verify.kernel.rules.networks.collapse import INVARIANCE_OF_DOMAIN, dimension
from verify.kernel.rules.spaces.images import require_fixed_origin, symmetric_matrices
from verify.kernel.spaces.claims import INJECTIVE_ON, INTO, INVERSE_ON, LOCALLY_INJECTIVE_ON
from verify.kernel.spaces.profiles import Profile, read_profile
from verify.kernel.spaces.region import Region, on
from verify.kernel.spaces.sets import MAX_DETERMINANT, Space, read_space
from verify.kernel.spaces.subjects import (
    argue,
    composed,
    formula_map,
    lemma,
    outputs_at,
    read_point,
    read_subject,
)


def on_affine_hull(graph: Map, domain: Space) -> tuple[Map, list[Interval]]:
    """The map in coordinates of the least plane that holds the domain, and a box of them that holds the domain."""
    sides = domain.enclosing_box()
    if domain.kind in ("sym", "spd"):
        side = domain.shape[0]
        upper = [sides[(i * side + j) % len(sides)] for i in range(side) for j in range(i, side)]
        return composed(symmetric_matrices(side), graph), upper
    if domain.kind == "simplex":
        names = [variable(k) for k in range(domain.size - 1)]
        return composed(formula_map(len(names), [*names, ("+", "1", *map(negate, names))]), graph), sides
    return graph, sides


@proves("injective-around", INJECTIVE_ON)
def injective_around(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is injective on a box around the domain, in all coordinates or, with `hull`, within its affine hull."""
    graph, domain = read_subject(statement, context)
    subject = on_affine_hull(graph, domain) if evidence["hull"] else (graph, domain.enclosing_box())
    context.derive(INJECTIVE(*subject), "proved", evidence["proof"])


@proves("round-trip-on", INVERSE_ON)
def round_trip_on(statement: Statement, evidence: Evidence, context: Context) -> None:
    """g(f(x)) is defined on the domain, and is x modulo the domain's equations."""
    graph, domain = read_subject(statement, context)

    def argument(region: Region, outputs: list[Expression]) -> None:
        region.require_zero([subtract(a, b) for a, b in zip(outputs, region.point, strict=True)])

    argue(composed(graph, read_any_map(statement["inverse"], context)), domain, context, argument)


@proves("inverse-profiles", INVERSE_ON)
def inverse_profiles(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Both maps are radial, or spectral with one base, and the second profile undoes the first."""
    graph, domain = read_subject(statement, context)
    inverse, there = read_any_map(statement["inverse"], context), read_profile(graph, domain, context)
    require(inverse.inputs == graph.outputs, "the inverse does not fit the map")
    back = read_profile(inverse, Space.whole(domain.size) if there.is_radial else Space("sym", domain.shape), context)
    if not there.is_radial:
        require(graph.layers[-1]["base"].values == inverse.layers[-1]["base"].values, "the bases differ")
    require_fixed_origin(there, context)
    gaps = [subtract(at(back.function, [there.function]), ("*", there.unit, "x1"))]

    def argument(region: Region) -> None:
        require(region.lies_in(region.evaluate([there.function])[0], back.interval), "the length may be negative")
        region.require_zero(gaps)

    on(Space.box([there.interval], 1), gaps, context, argument)


@refutes("broken-round-trip", INVERSE_ON)
def broken_round_trip(statement: Statement, evidence: Evidence, context: Context) -> None:
    """At one point of the domain, g(f(x)) is not x."""
    graph, domain = read_subject(statement, context)
    point = read_point(evidence["point"], domain, context)
    back = outputs_at(expressions(composed(graph, read_any_map(statement["inverse"], context)), context), point)
    gaps = [value(subtract(a, b), context) for a, b in zip(back, point, strict=True)]
    require(any(ZERO not in gap for gap in gaps), "the point may come back")


@proves("left-inverse", INJECTIVE_ON)
def left_inverse(statement: Statement, evidence: Evidence, context: Context) -> None:
    context.derive(INVERSE_ON(statement["map"], statement["domain"], evidence["inverse"]), "proved", evidence["proof"])


@proves("monotone-operator", INJECTIVE_ON)
def monotone_operator(statement: Statement, evidence: Evidence, context: Context) -> None:
    """On a convex domain, g = `mixing` ∘ f has Dg + Dgᵀ positive definite, so ⟨g(x) − g(y), x − y⟩ > 0 for x ≠ y."""
    graph, domain = read_subject(statement, context)
    require(domain.kind in ("box", "ball"), "the domain may not be convex")
    mixed, size = composed(graph, read_any_map(evidence["mixing"], context)), graph.inputs
    require(mixed.outputs == size <= MAX_DETERMINANT, "the Jacobian is not square, or is too large")
    outputs = expressions(mixed, context)

    def argument(region: Region) -> None:
        smooth = [context.expression(item, size) for item in region.germ(outputs, region.point)]
        slopes = [[derivative(output, variable(k)) for k in range(size)] for output in smooth]
        doubled = [("+", slopes[i][j], slopes[j][i]) for i in range(size) for j in range(size)]
        region.require_within(doubled, Space("spd", (size, size)))

    on(domain, outputs, context, argument)


@proves("injective-stages", INJECTIVE_ON)
def injective_stages(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each stage, which ends at its `stop`, is injective, and maps `into` the `space` on which the next one is."""
    (graph, domain), start = read_subject(statement, context), 0
    for stage in evidence["stages"]:
        part, start = graph.part(start, stage["stop"]), stage["stop"]
        lemma(INJECTIVE_ON, (part, domain), "proved", stage["proof"], context)
        space = read_space(stage["space"], part.outputs, context)
        if not space.is_whole:
            lemma(INTO, (part, domain, space), "proved", stage["into"], context)
        domain = space
    require(start == len(graph.layers), "the stages must end at the output")


def rewritten_profile(graph: Map, domain: Space, evidence: Evidence, context: Context) -> Profile:
    """The map's profile, spelled as the evidence's `function`, which is shown to be defined and the same."""
    profile = read_profile(graph, domain, context)
    require_fixed_origin(profile, context)
    function = context.expression(evidence["function"], 1)
    gaps = [subtract(profile.function, function)]
    on(Space.box([profile.interval], 1), gaps, context, lambda region: region.require_zero(gaps))
    return profile._replace(function=function)


def _by_profile(verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """A radial or spectral map is injective exactly when its profile is."""
    profile = rewritten_profile(*read_subject(statement, context), evidence, context)
    context.derive(INJECTIVE(formula_map(1, [profile.function]), [profile.interval]), verdict, evidence["proof"])


injective_profile = proves("injective-profile", INJECTIVE_ON)(partial(_by_profile, "proved"))
colliding_profile = refutes("colliding-profile", INJECTIVE_ON)(partial(_by_profile, "refuted"))


@refutes("pair-in-the-space", INJECTIVE_ON)
def pair_in_the_space(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Two points of the domain collide at `layer`: rational ones layer by layer, and others by an identity."""
    graph, domain = read_subject(statement, context)
    x, y = (read_point(evidence[name], domain, context) for name in "xy")
    part = head(graph, evidence["layer"])
    if evidence["rational"]:
        pair = {"x": evidence["x"], "y": evidence["y"], "layer": len(part.layers)}
        context.derive(INJECTIVE(part, [LINE]), "refuted", {"rule": "collision", "evidence": pair})
        return
    apart = [value(subtract(a, b), context) for a, b in zip(x, y, strict=True)]
    require(any(ZERO not in gap for gap in apart), "the two points may be one")
    outputs = expressions(part, context)
    gaps = [subtract(a, b) for a, b in zip(outputs_at(outputs, x), outputs_at(outputs, y), strict=True)]
    on(Space.whole(1), gaps, context, lambda region: region.require_zero(gaps))


def _in_a_part(claim: Claim, statement: Statement, evidence: Evidence, context: Context) -> None:
    """The layers up to `stop` already fail: on the domain, or after a `part` that injects its `source` into it."""
    graph, domain = read_subject(statement, context)
    graph = head(graph, evidence["stop"])
    if evidence["part"] is not None:
        part, source = read_subject({"map": evidence["part"], "domain": evidence["source"]}, context)
        lemma(INTO, (part, source, domain), "proved", evidence["into"], context)
        lemma(INJECTIVE_ON, (part, source), "proved", evidence["injective"], context)
        graph, domain = composed(part, graph), source
    lemma(claim, (graph, domain), "refuted", evidence["proof"], context)


collision_in_a_part = refutes("collision-in-a-part", INJECTIVE_ON)(partial(_in_a_part, INJECTIVE_ON))
fold_in_a_part = refutes("fold-in-a-part", LOCALLY_INJECTIVE_ON)(partial(_in_a_part, LOCALLY_INJECTIVE_ON))


def _too_few_dimensions(claim: Claim, statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map passes, at `layer`, through R^k or a `space` with fewer dimensions than the domain needs.

    A compact manifold without boundary needs more than its own dimension to inject into R^k, and SO(3) needs five.
    """
    graph, domain = read_subject(statement, context)
    part, needed = head(graph, evidence["layer"]), domain.dimension
    available = dimension(part.layers[-1])
    context.cite(INVARIANCE_OF_DOMAIN)
    if evidence["space"] is not None:
        space = read_space(evidence["space"], part.outputs, context)
        lemma(INTO, (part, domain, space), "proved", evidence["into"], context)
        available = space.dimension
    elif claim is INJECTIVE_ON and (domain.kind, domain.shape) in (("so", (3, 3)), ("stiefel", (3, 2))):
        needed = 5
        context.cite("Hopf (1940): SO(3), the real projective space of dimension 3, does not embed in R^4")
    elif domain.is_compact and not domain.has_boundary:
        needed += 1
    require(available < needed, "there may be dimensions enough")


too_few_dimensions = refutes("too-few-dimensions", INJECTIVE_ON)(partial(_too_few_dimensions, INJECTIVE_ON))
collapsed_dimensions = refutes("collapsed-dimensions", LOCALLY_INJECTIVE_ON)(
    partial(_too_few_dimensions, LOCALLY_INJECTIVE_ON)
)
