"""Maps that are not locally injective, and so are no coverings."""

from collections.abc import Sequence

from verify.kernel.bounds import at, bound, value
from verify.kernel.claims import COVERING, INJECTIVE, LOCALLY_INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, refutes
from verify.kernel.expressions import Expression, subtract
from verify.kernel.graph import LINEAR, read_map
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import read_symbolic_point, require_equal
from verify.kernel.rules.formulas.subjects import read_as_formula, read_expressions

# Refutations of injectivity whose argument gives collisions in every neighbourhood of some point.
LOCAL_RULES = ("bottleneck", "low-rank", "flat-units", "orientation")


@refutes("not-locally-injective", COVERING)
def not_locally_injective(statement: Statement, evidence: Evidence, context: Context) -> None:
    context.derive(LOCALLY_INJECTIVE(statement["map"], statement["domain"]), "refuted", evidence["proof"])


@refutes("local-collision", LOCALLY_INJECTIVE)
def local_collision(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is not injective, for a reason that is local, or as a function of one variable or an affine map.

    Those two are injective as soon as they are locally so.
    """
    graph = read_map(statement["map"], context)
    is_simple = graph.inputs == graph.outputs == 1 or all(layer.op in LINEAR for layer in graph.layers)
    require(is_simple or evidence["proof"]["rule"] in LOCAL_RULES, "the collision may be between distant points")
    context.derive(INJECTIVE(graph, statement["domain"]), "refuted", evidence["proof"])


@refutes("constant-arc", LOCALLY_INJECTIVE)
def constant_arc(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is constant along a path with distinct ends, so that one fibre is not discrete."""
    subject, times = read_as_formula(statement, context), [Interval(ZERO, ONE)]
    path = read_expressions(evidence["path"], 1, context)
    inside = (side.includes(bound(x, times, None, context)) for x, side in zip(path, subject.box, strict=True))
    require(all(inside), "the path may leave the domain")
    start, stop = ([at(x, [time]) for x in path] for time in "01")
    require(any(ZERO not in value(subtract(a, b), context) for a, b in zip(start, stop, strict=True)), "a closed path")
    require_equal(subject.at(path), subject.at(start), times, evidence["equal"], context)


def segment(start: Sequence[Expression], stop: Sequence[Expression]) -> list[Expression]:
    """The straight path between two points, for x1 in [0, 1]."""
    return [("+", a, ("*", subtract(b, a), "x1")) for a, b in zip(start, stop, strict=True)]


@refutes("merging-rays", LOCALLY_INJECTIVE)
def merging_rays(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map agrees, point by point, on two segments that leave one centre and never meet again at equal times."""
    subject = read_as_formula(statement, context)
    centre, x, y = (read_symbolic_point(evidence[name], subject.box, context) for name in ("centre", "x", "y"))
    require(any(ZERO not in value(subtract(a, b), context) for a, b in zip(x, y, strict=True)), "the rays may be one")
    left, right = (subject.at(segment(centre, end)) for end in (x, y))
    require_equal(left, right, [Interval(ZERO, ONE)], evidence["equal"], context)
