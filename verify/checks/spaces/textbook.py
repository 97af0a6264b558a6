"""Stages of a model without its guards, written as a textbook would: with radial layers, defined at the origin.

Code computes tanh(|v|)·v/|v|, which is 0/0 at the origin. A `radial` layer with the profile tanh is its limit there.
The kernel never sees the code, so each rewriting must itself be an identity, and may fill no other hole.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from verify.checks.formula.structure import tidy
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces.common import FORMULA_STEPS, after, formula, names, written
from verify.kernel.bounds import at, bound, value
from verify.kernel.core import Context
from verify.kernel.expressions import Expression, derivative, negate, read_expression, subtract, variables
from verify.kernel.graph import LINEAR
from verify.kernel.intervals import LINE, POSITIVE, ZERO, Interval
from verify.kernel.rules.formulas.continuity import guards
from verify.kernel.spaces.profiles import radial_factor
from verify.kernel.spaces.region import Region
from verify.kernel.spaces.sets import Space, squared_norm
from verify.kernel.spaces.subjects import argue
from verify.maps.graph import Graph, ModelLayer
from verify.maps.models.pointwise import number

MAX_LIFTED = 33  # coordinates of a hyperboloid, whose equation is expanded


class Rewritten(NamedTuple):
    """A stage as a chain of layers, and whether the code computes 0/0 where these are defined."""

    layers: list[ModelLayer]
    had_hole: bool


def _layer(stage: Graph, op: str, **fields: Any) -> ModelLayer:
    """A layer with the name and the line of the stage's last."""
    trained = any(layer.trained for layer in stage.layers)
    return replace(stage.layers[-1], op=op, fields=fields, shape=None, trained=trained, free=frozenset(), cache={})


def _is_zero_at_zero(function: Expression) -> bool:
    return attempt(value)(at(function, ["0"]), Context()) == Interval.point(ZERO)


def _profile(length: Expression) -> Expression:
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    simple = tidy(cancelled(length))
    if not _is_zero_at_zero(simple):
        raise NotFound
    return simple


def _hazards(function: Expression, inputs: int) -> set[tuple[Expression, bool, bool]]:
    """The divisors and the arguments of roots and logarithms that may leave it undefined for positive variables."""
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    found = set()
    for guard, may_vanish, may_be_negative in guards(function):
        if not (may_vanish and may_be_negative):
            simple = cancelled(guard, inputs)
            values = attempt(bound)(simple, [POSITIVE] * inputs, None, Context()) or LINE
            if (ZERO in values and not may_vanish) or (values.low < 0 and not may_be_negative):
                found.add((simple, may_vanish, may_be_negative))
    return found


def _require_no_wider(simple: Expression, original: Expression, inputs: int = 1) -> None:
    """SymPy takes √(4 − t²)² for 4 − t², which has values where the code has none."""
    if not _hazards(original, inputs) <= _hazards(simple, inputs):
        raise NotFound


def _require_first_output(stage: Graph, expected: Expression) -> None:
    """Away from the origin the whole stage is defined, and its first output is this function of |x|."""
    first, *others = written(stage)
    gap = subtract(first, at(expected, [("^", squared_norm(names(stage.inputs)), "1/2")]))
    whole = formula(stage.inputs, [("+", gap, ("*", "0", *others))])
    argue(whole.exact, Space("nonzero", (stage.inputs,)), Context(steps=FORMULA_STEPS), Region.require_zero)


def _length(stage: Graph) -> Expression:
    return "*", "x1", radial_factor(stage.exact, Context(steps=FORMULA_STEPS))


def _radial(stage: Graph, domain: Space | None) -> Rewritten:
    """φ(|x|)·x."""
    length = _length(stage)
    profile = _profile(length)
    _require_no_wider(profile, length)
    return Rewritten([_layer(stage, "radial", expression=profile)], not _is_zero_at_zero(length))


class _Multiple(NamedTuple):
    """`factor` times the input x, the vector y = Mx, the squares of either's entries, or a number: x, y, xx, yy or 1.

    The factor is an expression in x1 = |x| and x2 = |y|.
    """

    factor: Expression
    of: str = "1"


def _next_multiple(layer: ModelLayer, sources: Sequence[_Multiple], sizes: Sequence[int]) -> _Multiple:
    first = sources[0]
    if layer.op == "activation" and first.of == "1":
        return _Multiple(at(read_expression(layer["expression"], 1), [first.factor]))
    if layer.op == "activation" and layer["expression"] == ("^", "x1", "2") and first.of in ("x", "y"):
        return _Multiple(("^", first.factor, "2"), 2 * first.of)
    if layer.op == "select" and first.of == "1":
        return first
    if layer.op == "multiply" and "1" in (first.of, sources[1].of):
        return _Multiple(("*", first.factor, sources[1].factor), max(first.of, sources[1].of))
    if layer.op == "scale" and len(layer["weight"]) == 1 and (first.of == "1" or not layer["bias"].any()):
        return first._replace(factor=("+", ("*", number(layer["weight"]), first.factor), number(layer["bias"])))
    if layer.op == "affine" and not layer["bias"].any():
        if first == _Multiple("1", "x"):
            return _Multiple("1", "y")
        if first.of in ("xx", "yy") and sizes[0] == layer["weight"].size and (layer["weight"] == 1).all():
            return _Multiple(("*", first.factor, ("^", "x1" if first.of == "xx" else "x2", "2")))
    raise NotFound


def _around_a_matrix(stage: Graph, domain: Space | None) -> Rewritten:
    """ψ(|x|, |Mx|)·Mx as E(M L(x)) for radial maps L and E, which is what a Möbius product is."""
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    values = [_Multiple("1", "x")]
    for layer in stage.layers:
        if not layer.sources:
            raise NotFound
        values.append(
            _next_multiple(layer, [values[k] for k in layer.sources], [stage.sizes[k] for k in layer.sources])
        )
    matrices = [layer for layer, found in zip(stage.layers, values[1:], strict=True) if found == _Multiple("1", "y")]
    if len(matrices) != 1 or values[-1].of != "y":
        raise NotFound
    # The output has the length E(|y| L(|x|)/|x|). With E'(0) = 1, its slope at y = 0 gives L.
    length = cancelled(("*", "x2", values[-1].factor), 2)
    inner = cancelled(("*", "x1", at(derivative(length, "x2"), ["x1", "0"])))
    outer = cancelled(at(length, ["x1", ("/", ("*", "x1", "x2"), inner)]), 2)
    if variables(outer) != {"x2"}:
        raise NotFound
    first, last = _profile(inner), _profile(at(outer, ["0", "x1"]))
    if cancelled(("+", last, at(last, [negate("x1")]))) != "0":  # L may be negative, and a radial map is odd
        raise NotFound
    _require_no_wider(at(last, [("/", ("*", "x2", first), "x1")]), values[-1].factor, 2)
    log, exp = (_layer(stage, "radial", expression=each) for each in (first, last))
    return Rewritten([replace(log, trained=False), matrices[0], replace(exp, trained=False)], True)


def _lift(radius: Expression, size: int) -> Graph:
    return formula(size, [("^", squared_norm([radius, *names(size)]), "1/2"), *names(size)])


def _padding(stage: Graph, size: int) -> ModelLayer:
    """A time coordinate of zero, in front."""
    return _layer(stage, "affine", weight=np.eye(size + 1, size, -1), bias=np.zeros(size + 1))


def _padded(stage: Graph) -> Graph:
    return formula(stage.inputs, ["0", *written(stage)])


def _spatial(stage: Graph, size: int) -> Graph:
    """The last outputs."""
    indices = list(range(stage.outputs - size, stage.outputs))
    return Graph(stage.inputs, (*stage.layers, ModelLayer("select", {"indices": indices})))


def _written_length(stage: Graph) -> Expression:
    """SymPy drops the terms that a zero time coordinate leaves."""
    outputs = [tidy(output) for output in written(_spatial(stage, stage.inputs))]
    return _length(formula(stage.inputs, outputs))


def _onto_a_hyperboloid(stage: Graph, domain: Space | None) -> Rewritten:
    """Exp at the apex: a radial map, and then the time coordinate that puts it on the hyperboloid."""
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    if not stage.inputs + 1 == stage.outputs <= MAX_LIFTED:
        raise NotFound
    profile, time = _profile(_written_length(stage)), at(written(stage)[0], ["x1", *["0"] * (stage.inputs - 1)])
    _require_first_output(stage, cancelled(time))
    radial = _layer(stage, "radial", expression=profile)
    if cancelled(time) == "0":  # a projection that follows may be all that sets the time
        return Rewritten([radial, _padding(stage, stage.inputs)], True)
    gap = formula(1, [subtract(("^", cancelled(time), "2"), ("^", profile, "2"))])
    square = argue(
        gap.exact, Space.whole(1), Context(), lambda region, outputs: region.evaluate(outputs)[0].ratio.number
    )
    if square is None or square <= 0:
        raise NotFound
    lift = written(_lift(cancelled(("^", str(square), "1/2")), stage.inputs))
    return Rewritten([radial, _layer(stage, "formula", expressions=lift)], True)


def _from_a_hyperboloid(stage: Graph, domain: Space | None) -> Rewritten:
    """Log at the apex: a radial map of the spatial coordinates, perhaps after a time coordinate of zero."""
    size = stage.inputs - 1
    if domain is None or domain.kind != "hyperboloid" or stage.outputs not in (size, size + 1) or size >= MAX_LIFTED:
        raise NotFound
    lifted = after(_lift(domain.radius, size), stage)
    profile = _profile(_written_length(lifted))
    _require_first_output(lifted if stage.outputs > size else _padded(lifted), "0")
    layers = [_layer(stage, "select", indices=list(range(1, size + 1))), _layer(stage, "radial", expression=profile)]
    return Rewritten(layers + [_padding(stage, size)] * (stage.outputs > size), True)


def _agrees(stage: Graph, found: Rewritten, inputs: Any) -> bool:
    chain = Graph.chain(stage.inputs, [replace(layer, sources=None) for layer in found.layers])
    ours, theirs = chain.evaluate(inputs), stage.evaluate(inputs)
    usable = np.isfinite(theirs).all(axis=1)
    return bool(usable.any()) and np.allclose(ours[usable], theirs[usable], 1e-7, 1e-9)


def _rewritten(stage: Graph, domain: Space | None, inputs: Any) -> Rewritten | None:
    has_product = any(layer.op in ("multiply", "formula", "rms_norm") for layer in stage.layers)
    if stage.inputs == 1 or not has_product or all(layer.op in LINEAR for layer in stage.layers):
        return None
    methods = _radial, _around_a_matrix, _onto_a_hyperboloid, _from_a_hyperboloid
    candidates = filter(None, (attempt(method)(stage, domain) for method in methods))
    return next((found for found in candidates if _agrees(stage, found, inputs)), None)


def _cuts(graph: Graph) -> list[int]:
    """A vector that is padded with a constant, as a tangent vector is with its time, goes with what is done to it."""
    last = len(graph.layers)

    def is_padding(layer: ModelLayer) -> bool:
        return layer.op == "concat" and any(k and graph.layers[k - 1].op == "constant" for k in layer.sources)

    return [cut for cut in graph.cuts() if cut in (0, last) or not is_padding(graph.layers[cut - 1])]


def with_radial_layers(graph: Graph, domain: Space, inputs: Any) -> tuple[Graph, bool]:
    """The graph with its stages rewritten, and whether that filled a hole. Each agrees with its code on `inputs`."""
    layers: list[ModelLayer] = []
    values, had_hole = graph.values(inputs), False
    for start, stop in pairwise(_cuts(graph)):
        stage, shift = graph.part(start, stop), len(layers)
        found = _rewritten(stage, None if start else domain, values[start])
        if found is None:
            layers += [replace(layer, sources=[k + shift for k in layer.sources]) for layer in stage.layers]
        elif not layers or [layer.fields.get("expression") for layer in found.layers] != ["x1"]:
            layers += [replace(layer, sources=[shift + k]) for k, layer in enumerate(found.layers)]
        had_hole |= found is not None and found.had_hole
    return replace(graph, layers=tuple(layers)), had_hole
