"""One claim for a whole family of maps. docs/rules/parameters.md has the mathematics."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from flint import fmpq

from verify.kernel.bounds import at, bound
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, derivative, substitute, variable, variables
from verify.kernel.graph import Map, expressions, read_any_map
from verify.kernel.intervals import INFINITY, LINE, ZERO, Infinity, Interval, read_box
from verify.kernel.layers.ranges import spread
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import require_equal
from verify.kernel.rules.formulas.scalar import direction, diverges
from verify.kernel.rules.formulas.subjects import read_expressions
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, INJECTIVE_ON, INVERSE_ON, SECTION_ON
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import formula_map, lemma, outputs_at

# Each of the `parameters` has a name and a range. They are the last inputs of the maps in the `statement`, which holds
# whenever those inputs are fixed at values in their ranges.
FOR_EVERY = Claim("for-every-parameter", ("parameters", "statement"))

CLAIMS = {claim.name: claim for claim in (INJECTIVE_ON, SECTION_ON, COVERING_ON, HOMEOMORPHISM_ONTO, INVERSE_ON)}
MAX_PARAMETERS = 8
NAME = re.compile(r"(?!(?:x_?[0-9]*|pi|e)$)[a-z_][a-z_0-9.]{0,63}", re.IGNORECASE)


@dataclass(frozen=True)
class Family:
    """A validated statement. The variables of `outputs` and `inverse` are their own inputs and then the parameters."""

    claim: Claim
    outputs: Sequence[Expression]
    domain: Space
    ranges: tuple[Interval, ...]
    space: Space | None = None
    inverse: Sequence[Expression] = ()

    @property
    def box(self) -> list[Interval]:
        """It holds the inputs and the parameters."""
        return [*spread(self.domain.enclosing_box(), self.domain.size), *self.ranges]

    def names(self, inputs: int) -> list[Expression]:
        """The variables that stand for the parameters, after this many inputs."""
        return [variable(inputs + k) for k in range(len(self.ranges))]

    def fields(self, graph: Map, domain: Space, space: Space | None, inverse: Map | None) -> list[Any]:
        third = {"space": space, "inverse": inverse}
        return [graph, domain, *(third[name] for name in self.claim.fields[2:])]

    def member(self, values: Sequence[fmpq]) -> list[Any]:
        """The fields of the claim about one map of the family."""

        def fixed(outputs: Sequence[Expression], inputs: int) -> Map:
            return formula_map(inputs, outputs_at(outputs, [*map(variable, range(inputs)), *map(str, values)]))

        inverse = fixed(self.inverse, len(self.outputs)) if self.inverse else None
        return self.fields(fixed(self.outputs, self.domain.size), self.domain, self.space, inverse)

    def statement(self) -> Statement:
        count = len(self.ranges)
        inverse = formula_map(len(self.outputs) + count, self.inverse) if self.inverse else None
        fields = self.fields(formula_map(self.domain.size + count, self.outputs), self.domain, self.space, inverse)
        return FOR_EVERY([{"name": "a", "range": side} for side in self.ranges], self.claim(*fields))


def read_family(statement: Statement, context: Context) -> Family:
    parameters, inner = statement["parameters"], statement["statement"]
    count, claim = integer(len(parameters), 1, MAX_PARAMETERS), CLAIMS[inner["claim"]]
    require(inner.keys() == {"claim", *claim.fields}, f"this claim has the fields {claim.fields}")
    for item in parameters:
        require(item.keys() == {"name", "range"} and bool(NAME.fullmatch(item["name"])), "a parameter is misnamed")

    def written(data: Any) -> tuple[int, list[Expression]]:
        graph = read_any_map(data, context)
        return graph.inputs - count, read_expressions(expressions(graph, context), graph.inputs, context)

    inputs, outputs = written(inner["map"])
    given, inverse = written(inner["inverse"]) if claim is INVERSE_ON else (len(outputs), [])
    require(inputs > 0 and given == len(outputs), "the maps do not take the parameters after their own inputs")
    space = None if inner.get("space") is None else read_space(inner["space"], len(outputs), context)
    ranges = tuple(read_box([item["range"] for item in parameters]))
    return Family(claim, outputs, read_space(inner["domain"], inputs, context), ranges, space, inverse)


@refutes("failing-value", FOR_EVERY)
def failing_value(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The claim is false for these `values`."""
    family, values = read_family(statement, context), list(map(rational, evidence["values"]))
    require(all(value in side for value, side in zip(values, family.ranges, strict=True)), "a value is out of range")
    lemma(family.claim, family.member(values), "refuted", evidence["proof"], context)


def pieces(family: Family, axis: int, cuts: Sequence[fmpq]) -> list[Family]:
    before, after = family.ranges[:axis], family.ranges[axis + 1 :]
    return [replace(family, ranges=(*before, side, *after)) for side in family.ranges[axis].split(*cuts)]


@proves("range-in-pieces", FOR_EVERY)
def range_in_pieces(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The claim holds on each piece between the `cuts` of the parameter number `axis`."""
    family = read_family(statement, context)
    axis, cuts = integer(evidence["axis"], 0, len(family.ranges) - 1), list(map(rational, evidence["cuts"]))
    for piece, proof in zip(pieces(family, axis, cuts), evidence["proofs"], strict=True):
        context.derive(piece.statement(), "proved", proof)


def _filling(side: Interval, t: Expression) -> Expression:
    """A function of a real t that takes every value of the interval."""
    if side == LINE:
        return t
    if isinstance(side.low, Infinity) or (side.high_closed and not side.low_closed):
        return "*", "-1", _filling(-side, t)
    if isinstance(side.high, Infinity):
        return "+", str(side.low), ("^", t, "2") if side.low_closed else ("exp", t)
    share: Expression = ("^", ("sin" if side.high_closed else "tanh", t), "2") if side.low_closed else ("sigmoid", t)
    return "+", str(side.low), ("*", str(side.high - side.low), share)


def passed_on(family: Family) -> list[Any]:
    """The fields of the same claim about (x, a) → (f(x, a), a). For a homeomorphism, a is a function of a real t."""
    size, count, image = family.domain.size, len(family.ranges), len(family.outputs)
    outputs, names, box, space, inverse = family.outputs, family.names(size), family.box, None, None
    require(family.claim in (INJECTIVE_ON, HOMEOMORPHISM_ONTO, INVERSE_ON), "this claim is not inherited by slices")
    if family.space is not None:
        require(family.domain.kind == family.space.kind == "box", "the spaces are not boxes")
        values = [_filling(side, name) for side, name in zip(family.ranges, names, strict=True)]
        outputs, box = outputs_at(outputs, [*map(variable, range(size)), *values]), [*box[:size], *[LINE] * count]
        space = Space.box([*spread(list(family.space.sides), image), *[LINE] * count], image + count)
    if family.inverse:
        inverse = formula_map(image + count, [*family.inverse, *family.names(image)])
    return family.fields(formula_map(size + count, [*outputs, *names]), Space.box(box, size + count), space, inverse)


@proves("parameters-passed-on", FOR_EVERY)
def parameters_passed_on(statement: Statement, evidence: Evidence, context: Context) -> None:
    """What is true of the map that takes the parameters as inputs, and outputs them too, is true of each slice."""
    family = read_family(statement, context)
    lemma(family.claim, passed_on(family), "proved", evidence["proof"], context)


def with_continuous_inverses(family: Family, context: Context) -> Family:
    """A stronger claim than that of sections or coverings: each map is a homeomorphism onto the space or its image."""
    require(family.claim in (SECTION_ON, COVERING_ON), "the claim is not about sections or coverings")
    if family.space is not None:
        return replace(family, claim=HOMEOMORPHISM_ONTO)
    domain, size = family.domain, len(family.outputs)
    if not domain.is_compact:
        is_interval = domain.kind == "box" and size == 1
        require(domain.dimension == size and (is_interval or not domain.has_boundary), "an inverse may jump")
        context.cite(OPEN_IMAGE)
    return replace(family, claim=INJECTIVE_ON)


@proves("embedded-family", FOR_EVERY)
def embedded_family(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A continuous inverse is a section, and makes the map a covering with one sheet."""
    stronger = with_continuous_inverses(read_family(statement, context), context)
    context.derive(stronger.statement(), "proved", evidence["proof"])


def _require_plain(family: Family) -> None:
    """The claim is of injections, or of homeomorphisms of all of R^n."""
    is_whole = family.domain.is_whole and family.space == Space.whole(family.domain.size)
    require(family.claim is INJECTIVE_ON or (family.claim is HOMEOMORPHISM_ONTO and is_whole), "it is another claim")


def corners(function: Expression, family: Family, anchor: Sequence[fmpq]) -> Iterator[tuple[Expression, bool]]:
    """Functions of x1 of which every member is a non-negative combination, and whether each is itself a member.

    Each parameter in turn is put at its anchor and at each finite end. For an infinite end, the function's rate of
    change towards it is taken. Every member has a positive share of some function that is a member.
    """
    if not anchor:
        yield function, True
        return
    *others, inside = anchor
    side, name = family.ranges[len(others)], variable(len(anchor))
    rate = derivative(function, name)
    require(name not in variables(rate) and inside in side, "the map is not affine in a parameter, or has no anchor")
    for place, is_member in dict([*side.ends, (inside, True)]).items():
        if isinstance(place, Infinity):
            there: Expression = "*", str(place.sign), rate
        else:
            there = substitute(function, {name: str(place)})
        yield from ((corner, is_member and is_one) for corner, is_one in corners(there, family, others))


@proves("monotone-corners", FOR_EVERY)
def monotone_corners(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A function of one variable is affine in each parameter, and its `corners` are all monotone in one direction."""
    family, sign = read_family(statement, context), evidence["direction"]
    _require_plain(family)
    require(family.domain.kind == "box" and family.domain.size == len(family.outputs) == 1, "it is not of one variable")
    anchor, (function,), (side,) = list(map(rational, evidence["anchor"])), family.outputs, family.domain.sides
    require(len(anchor) == len(family.ranges), "the anchor has a value for each parameter")
    bound(function, family.box, evidence["defined"], context)
    for (corner, is_member), given in zip(corners(function, family, anchor), evidence["corners"], strict=True):
        rising = context.expression(("*", str(integer(sign, -1, 1)), corner), 1)
        require(direction(rising, side, given, context, strict=is_member) == 1, "a corner runs the other way")
        if is_member and family.claim is HOMEOMORPHISM_ONTO:
            for end, growth in zip((-INFINITY, INFINITY), given["ends"], strict=True):
                diverges(rising, end, growth, context)


def stretched(simpler: Sequence[Expression], family: Family, inner: Expression, outer: Expression) -> list[Expression]:
    """outer · g(inner · x), for the outputs g."""
    size = family.domain.size
    point = [*(("*", inner, variable(k)) for k in range(size)), *family.names(size)]
    return [("*", outer, at(output, point)) for output in simpler]


@proves("rescaled-family", FOR_EVERY)
def rescaled_family(statement: Statement, evidence: Evidence, context: Context) -> None:
    """On R^n the maps are m·g(s·x), for a `simpler` family g and two `factors` s and m that no parameters make zero."""
    family = read_family(statement, context)
    _require_plain(family)
    require(family.domain.is_whole, "a smaller domain would change with the scale")
    box, names = family.box, set(family.names(family.domain.size))
    inner, outer = factors = read_expressions(evidence["factors"], len(box), context)
    for factor in factors:
        require(variables(factor) <= names and ZERO not in bound(factor, box, None, context), "a factor may vanish")
    simpler = read_expressions(evidence["simpler"], len(box), context)
    require_equal(family.outputs, stretched(simpler, family, inner, outer), box, evidence["equal"], context)
    context.derive(replace(family, outputs=simpler).statement(), "proved", evidence["proof"])


@proves("bounded-displacement", FOR_EVERY)
def bounded_displacement(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each map is injective, and is x plus some bounded `moves`. So its image is open and closed."""
    family = read_family(statement, context)
    _require_plain(family)
    box, moves = family.box, read_expressions(evidence["moves"], len(family.box), context)
    require(len(moves) == family.domain.size, "each input has one move")
    require(all(bound(move, box, None, context).is_bounded for move in moves), "a move may be unbounded")
    moved = [("+", variable(k), move) for k, move in enumerate(moves)]
    require_equal(family.outputs, moved, box, evidence["equal"], context)
    context.derive(replace(family, claim=INJECTIVE_ON, space=None).statement(), "proved", evidence["proof"])
    context.cite(OPEN_IMAGE)
