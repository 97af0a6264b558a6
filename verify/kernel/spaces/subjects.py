"""Reading a statement about a map on a space, and asking for lemmas about such maps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from verify.kernel.bounds import at, value
from verify.kernel.claims import CONTINUOUS, COVERING, INJECTIVE, LOCALLY_INJECTIVE, SECTION
from verify.kernel.core import Claim, Context, Evidence, Statement, find_rule
from verify.kernel.expressions import Expression, variable
from verify.kernel.graph import Layer, Map, expressions, read_any_map
from verify.kernel.intervals import ZERO
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.rejection import require
from verify.kernel.spaces.claims import (
    COVERING_ON,
    HOMEOMORPHISM_ONTO,
    INJECTIVE_ON,
    INTO,
    LOCALLY_INJECTIVE_ON,
    SECTION_ON,
)
from verify.kernel.spaces.region import Region, on
from verify.kernel.spaces.sets import Space, read_space

T = TypeVar("T")

# What each claim is called when its domain is a box, and its space, if it has one, is null or all of R^n.
ON_A_BOX: Mapping[Claim, Claim] = {
    INJECTIVE_ON: INJECTIVE,
    LOCALLY_INJECTIVE_ON: LOCALLY_INJECTIVE,
    SECTION_ON: SECTION,
    COVERING_ON: COVERING,
    INTO: CONTINUOUS,
    HOMEOMORPHISM_ONTO: HOMEOMORPHISM,
}


def read_subject(statement: Statement, context: Context) -> tuple[Map, Space]:
    graph = read_any_map(statement["map"], context)
    return graph, read_space(statement["domain"], graph.inputs, context)


def read_onto(statement: Statement, context: Context) -> tuple[Map, Space, Space]:
    """The map, its domain and its space, which is not null."""
    graph, domain = read_subject(statement, context)
    require(statement["space"] is not None, "the statement names no space")
    return graph, domain, read_space(statement["space"], graph.outputs, context)


def read_image(statement: Statement, evidence: Evidence, context: Context) -> tuple[Map, Space, Space]:
    """The same, for a rule that shows the map to be onto. If the statement names no space, the evidence does."""
    return read_onto({**statement, "space": evidence["space"]} if statement["space"] is None else statement, context)


def lemma(claim: Claim, subject: Sequence[Any], verdict: str, proof: Evidence, context: Context) -> None:
    """Derive the claim about (map, domain, ...). On a box, the proof may be one of the same claim about boxes."""
    graph, domain, *rest = subject
    twin = ON_A_BOX.get(claim)
    if twin is None or find_rule(proof["rule"]).claim is not twin:
        context.derive(claim(*subject), verdict, proof)
        return
    usual = [None] if claim in (SECTION_ON, COVERING_ON) else [Space.whole(graph.outputs)]
    require(domain.kind == "box" and rest in ([], usual), "a rule about boxes cannot speak of these spaces")
    require(twin is not HOMEOMORPHISM or domain.is_whole, "the domain must be the whole space")
    context.derive(twin(graph) if twin is HOMEOMORPHISM else twin(graph, list(domain.sides)), verdict, proof)


def composed(first: Map, second: Map) -> Map:
    """second ∘ first."""
    require(first.outputs == second.inputs, "two maps do not fit together")
    shift = len(first.layers)
    moved = (replace(layer, sources=tuple(source + shift for source in layer.sources)) for layer in second.layers)
    return Map(first.inputs, (*first.layers, *moved))


def formula_map(inputs: int, outputs: Sequence[Expression]) -> Map:
    """The map of these expressions, which are in primitives."""
    return Map(inputs, (Layer("formula", (0,), (inputs,), len(outputs), {"expressions": tuple(outputs)}),))


def identity(size: int) -> Map:
    return formula_map(size, [variable(k) for k in range(size)])


def outputs_at(outputs: Sequence[Expression], point: Sequence[Expression]) -> list[Expression]:
    """`at` for each output, keeping the parts that they share."""
    return list(at(("+", *outputs), point)[1:])


def argue(graph: Map, domain: Space, context: Context, argument: Callable[[Region, list[Expression]], T]) -> T:
    """Make an argument about the map's outputs at the general point of the domain."""
    outputs = expressions(graph, context)
    return on(domain, outputs, context, lambda region: argument(region, outputs_at(outputs, region.point)))


def read_point(data: Any, space: Space, context: Context) -> list[Expression]:
    """A point of the space, each coordinate an expression without variables."""
    point = [context.expression(coordinate, 0) for coordinate in data]
    on(Space.whole(1), [*point, space.radius], context, lambda region: region.require_within(point, space))
    return point


def is_outside(point: Sequence[Expression], space: Space, context: Context) -> bool:
    """True only if these constants are not a point of the space."""
    if any(ZERO not in value(equation, context) for equation in space.equations(point)):
        return True
    region = on(Space.whole(1), [*point, space.radius], context, lambda region: region)
    conditions = space.conditions(point)
    values = map(region.sharp, region.evaluate([expression for expression, _ in conditions]))
    return any(ZERO not in found - interval for found, (_, interval) in zip(values, conditions, strict=True))
