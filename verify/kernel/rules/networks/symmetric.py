"""Graphs that treat all their coordinates alike, and so come down to a function of one variable."""

from dataclasses import replace
from typing import NamedTuple

from flint import fmpq

from verify.kernel.claims import INJECTIVE, MONOTONE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, bottom_up, substitute
from verify.kernel.graph import Layer, Map, gather, patches, read_map_and_box
from verify.kernel.intervals import INFINITY, ZERO, Interval
from verify.kernel.layers.ranges import hull, images
from verify.kernel.numbers import integer
from verify.kernel.rejection import require

RADII = Interval(ZERO, INFINITY, True, False)
SQUARES = ("^", "x1", "2"), ("*", "x1", "x1")


def strand(graph: Map) -> Map:
    """The map of one variable that the graph applies to each coordinate. Value k holds its outputs in runs of m."""
    layers = []
    for layer in graph.layers:
        uniform = layer.op == "scale" and layer["weight"].shape == (1,)
        require(uniform or layer.op in ("activation", "add", "multiply", "concat"), f"{layer.op} is not alike for all")
        widths = tuple(width // graph.inputs for width in layer.widths)
        layers.append(replace(layer, widths=widths, size=layer.size // graph.inputs))
    return Map(1, tuple(layers))


@proves("every-coordinate", INJECTIVE)
def every_coordinate(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map applies one injective curve to each coordinate, as CReLU does."""
    graph, box = read_map_and_box(statement, context)
    context.spend(10 * len(box))
    context.derive(INJECTIVE(strand(graph), [hull(box)]), "proved", evidence["proof"])


class Term(NamedTuple):
    """factor · u^power + offset. Here u is input `place` less its centre, and x1 in the factor is its block's |u|.

    With the power 0 only the block matters, and `place` is its first input.
    """

    factor: Expression
    place: int
    power: int
    offset: fmpq = ZERO

    @property
    def scalar(self) -> Expression:
        return "+", self.factor, str(self.offset)


def _scaled(term: Term, weight: fmpq, bias: fmpq) -> Term:
    return term._replace(factor=("*", str(weight), term.factor), offset=weight * term.offset + bias)


def _activated(expression: Expression, term: Term) -> Term:
    if term.power == 0:
        return Term(substitute(expression, {"x1": term.scalar}), term.place, 0)
    require(expression in SQUARES and term.offset == 0, "a centred coordinate can only be squared")
    return Term(("^", term.factor, "2"), term.place, 2 * term.power)


def _joined(op: str, terms: list[Term], width: int) -> Term:
    first, *others = sorted(terms, key=lambda term: -term.power)
    if op == "add":
        require(all(term[1:3] == first[1:3] for term in others), "a sum mixes coordinates")
        return Term(("+", *(term.factor for term in terms)), *first[1:3], sum((term.offset for term in terms), ZERO))
    (other,) = others
    require(other.power == 0 and other.place == first.place - first.place % width, "a product mixes coordinates")
    require(first.power == 0 or first.offset == 0, "a product takes a coordinate that is not centred")
    return Term(("*", first.factor if first.power else first.scalar, other.scalar), first.place, first.power)


def _summed(layer: Layer, terms: list[Term], width: int) -> list[Term]:
    """Equal multiples of the squares of each block."""
    require(layer["weight"].shape == (1, width) and len(set(layer["weight"].values)) == 1, "not a sum over a block")
    weight, found = layer["weight"].values[0], []
    for patch in next(patches(layer))[1]:
        first = terms[patch[0]]
        block = [Term(first.factor, first.place - first.place % width + k, 2) for k in range(width)]
        require([terms[k] for k in patch] == block, "not the squares of a block")
        found.append(Term(("*", str(weight), first.factor, SQUARES[0]), first.place, 0, layer["bias"].values[0]))
    return found


def _terms(layer: Layer, terms: list[Term], width: int) -> list[Term]:
    if layer.op in ("select", "concat"):
        return [terms[k] for k in layer.fields.get("indices", range(layer.size))]
    if layer.op == "scale":
        return [_scaled(term, layer.entry("weight", k), layer.entry("bias", k)) for k, term in enumerate(terms)]
    if layer.op == "activation":
        return [_activated(layer["expression"], term) for term in terms]
    if layer.op in ("add", "multiply"):
        return [_joined(layer.op, terms[k :: layer.size], width) for k in range(layer.size)]
    require(layer.op in ("affine", "block_affine"), f"{layer.op} is not part of a radial map")
    return _summed(layer, terms, width)


def _tree_size(expression: Expression, argument: int) -> int:
    return 4 + bottom_up(expression, lambda text: argument if text == "x1" else 1, lambda _, sizes: 1 + sum(sizes))


def radial_profile(graph: Map, centre: list[fmpq], width: int, context: Context) -> Expression:
    """The g such that the graph takes each block u = x - centre to g(|u|) u/|u|, plus a constant."""
    require(graph.inputs == graph.outputs == len(centre) and graph.inputs % width == 0, "the sizes do not fit")
    values, sizes = [[Term("1", k, 1, entry) for k, entry in enumerate(centre)]], [1]
    for layer in graph.layers:
        # Factors are compared as trees, which can be much larger than the graph.
        size = 4 + sum(sizes[k] for k in layer.sources)
        sizes.append(_tree_size(layer["expression"], size) if layer.op == "activation" else size)
        context.spend((layer.size + sum(layer.widths)) * (5 + sizes[-1] // 50))
        values.append(_terms(layer, gather(layer, values), width))
    factor = values[-1][0].factor
    require(all(term[:3] == (factor, k, 1) for k, term in enumerate(values[-1])), "the outputs are not radial")
    return "*", "x1", factor


@proves("radial-blocks", INJECTIVE)
def radial_blocks(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each block of `width` inputs moves along its line through the `centre`, by a strictly monotone profile."""
    graph, box = read_map_and_box(statement, context)
    images(graph, box, context)  # the map is continuous
    centre, width = context.tensor(evidence["centre"]).values, integer(evidence["width"], 1, graph.inputs)
    context.derive(MONOTONE(radial_profile(graph, centre, width, context), RADII), "proved", evidence["proof"])
