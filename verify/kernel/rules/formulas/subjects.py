"""Reading a statement's map as formulas, and the smaller maps to which a question about it reduces."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from verify.kernel.bounds import Box, at, bound
from verify.kernel.core import Context, Evidence, Statement
from verify.kernel.expressions import Expression, substitute, variable, variables
from verify.kernel.graph import expressions, read_map, read_sides
from verify.kernel.intervals import LINE, Interval, read_interval
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import require_equal


class Subject(NamedTuple):
    """A map as one expression in primitives for each output, on a box."""

    outputs: Sequence[Expression]
    box: Box

    @property
    def map(self) -> dict[str, Any]:
        """The map as a lemma's statement holds it."""
        return {"inputs": len(self.box), "layers": [{"op": "formula", "from": [0], "expressions": list(self.outputs)}]}

    @property
    def lemma(self) -> tuple[dict[str, Any], list[Interval]]:
        return self.map, list(self.box)

    @property
    def on_whole_space(self) -> bool:
        return all(side == LINE for side in self.box)

    def at(self, point: Sequence[Expression]) -> list[Expression]:
        return [at(output, point) for output in self.outputs]


def read_as_formula(statement: Statement, context: Context) -> Subject:
    """A statement without a domain is about all of R^m."""
    graph = read_map(statement["map"], context)
    context.spend(100 * graph.inputs)
    # Reading them again bounds their size as trees, and so the cost of comparing their parts.
    outputs = read_expressions(expressions(graph, context), graph.inputs, context)
    sides = read_sides(statement.get("domain", [LINE]), graph.inputs)
    return Subject(outputs, sides * (graph.inputs // len(sides)))


def read_expressions(data: Any, inputs: int, context: Context) -> list[Expression]:
    require(isinstance(data, list | tuple) and len(data) > 0, "expected a list of expressions")
    return [context.expression(item, inputs) for item in data]


def require_defined(subject: Subject, hints: Sequence[Any], context: Context) -> None:
    for output, hint in zip(subject.outputs, hints, strict=True):
        bound(output, subject.box, hint, context)


def read_part(data: Any, box: Box) -> list[Interval]:
    """A box within the domain, whose sides may be single points."""
    sides = [read_interval(side) for side in data]
    require(all(side.includes(part) for side, part in zip(box, sides, strict=True)), "a box is outside the domain")
    return sides


def restricted(subject: Subject, data: object) -> Subject:
    """The map on a box within its domain, in the variables whose sides are not single points."""
    sides = read_part(data, subject.box)
    free = [axis for axis, side in enumerate(sides) if not side.is_point]
    names = {axis: variable(number) for number, axis in enumerate(free)}
    point = [names.get(axis, str(side.low)) for axis, side in enumerate(sides)]
    return Subject(subject.at(point), [sides[axis] for axis in free])


def require_factors(
    subject: Subject, inner: Sequence[Expression], evidence: Evidence, context: Context
) -> list[Expression]:
    """Reject unless the map is `outer` of these expressions, which are defined on the box; gives `outer`."""
    outer = read_expressions(evidence["outer"], len(inner), context)
    require_defined(Subject(inner, subject.box), evidence["inner_defined"], context)
    require_equal(subject.outputs, [at(item, inner) for item in outer], subject.box, evidence["equal"], context)
    return outer


def factors(subject: Subject, context: Context) -> tuple[list[Subject], bool]:
    """The distinct maps on disjoint variables of which this one is the product, and whether it uses every variable."""
    groups: dict[frozenset[str], list[int]] = {}
    group_of: dict[str, frozenset[str]] = {}
    for index, output in enumerate(subject.outputs):
        used = variables(output)
        if not used:
            bound(output, (), None, context)
            continue
        met = {group_of[name] for name in used if name in group_of}
        names = frozenset(used).union(*met)
        groups[names] = sorted([index, *(k for group in met for k in groups.pop(group))])
        context.spend(100 + 10 * len(names) + len(groups[names]))
        group_of |= dict.fromkeys(names, names)
    distinct: dict[Subject, None] = {}
    for names, indices in groups.items():
        axes = sorted(int(name[1:]) - 1 for name in names)
        renamed = {variable(axis): variable(number) for number, axis in enumerate(axes)}
        outputs = read_expressions([substitute(subject.outputs[k], renamed) for k in indices], len(axes), context)
        distinct[Subject(tuple(outputs), tuple(subject.box[axis] for axis in axes))] = None
    return list(distinct), len(group_of) == len(subject.box)
