"""A switch that is constant on the domain is taken out, and leaves a graph that the other rules can read."""

from collections.abc import Container, Iterable
from dataclasses import replace

from verify.kernel.core import Context
from verify.kernel.expressions import Expression
from verify.kernel.graph import SWITCHES, Layer, Map
from verify.kernel.intervals import ONE, POSITIVE, ZERO, Interval
from verify.kernel.numbers import Tensor
from verify.kernel.spaces.region import Region
from verify.kernel.spaces.sets import NONNEGATIVE, Space
from verify.kernel.spaces.subjects import argue
from verify.kernel.switches.sweep import OFF, Place, Stopped, Sweep, needs, place_of


def _require_constant_switches(sweep: Sweep, value: int, coordinates: Iterable[int]) -> None:
    """Every switch that these coordinates need is constant. An option that is not chosen is not needed."""
    seen: set[Place] = {(value, k) for k in coordinates}
    waiting, failures = list(seen), []
    while waiting:
        value, k = waiting.pop()
        if value == 0 or (layer := sweep.graph.layers[value - 1]).op == "constant":
            continue
        if layer.op in ("step", "floor") and sweep[value, k] is not None:
            continue
        passed = sweep.passed_on(layer, k) if layer.op in ("choose", "guard") else None
        if layer.op in SWITCHES and passed is None:
            failures.append(value)
        sweep.context.spend(5 + len(needs(layer, k)))
        sources = {passed} if passed else {place_of(layer, position) for position in needs(layer, k)}
        waiting += sources - seen
        seen |= sources
    if failures:
        raise Stopped("a switch may not be constant on the domain", min(failures))


def _without_switches(sweep: Sweep, stop: int) -> Map:
    """The layers up to `stop`. A coordinate of a switch that is not constant becomes 0, or its first option."""
    layers: list[Layer] = []
    number = [0]  # for each value, the one that stands for it
    for value, old in enumerate(sweep.graph.layers[:stop], 1):
        layer = replace(old, sources=tuple(number[source] for source in old.sources))
        if old.op in ("step", "floor"):
            outcomes = Tensor((old.size,), [sweep.number((value, k)) or ZERO for k in range(old.size)])
            layer = Layer("constant", (), (), old.size, {"bias": outcomes}, old.label)
        elif old.op == "guard":
            number.append(layer.sources[0])
            continue
        elif old.op == "choose":
            chosen = [(sweep.passed_on(old, k) or (0, k))[1] for k in range(old.size)]
            layer = _selection(layers, sweep.graph.inputs, layer.sources[1], chosen, old.label)
        is_copy = layer.op == "select" and layer["indices"] == tuple(range(layer.widths[0]))
        layers += [] if is_copy else [layer]
        number.append(layer.sources[0] if is_copy else len(layers))
    layers.append(_selection(layers, sweep.graph.inputs, number[-1], range(sweep.graph.sizes[stop]), ""))
    return Map(sweep.graph.inputs, tuple(layers)).part(0, number[-1] or len(layers))


def _selection(layers: list[Layer], inputs: int, source: int, chosen: Iterable[int], label: str) -> Layer:
    """Some coordinates of a value. If they all come from one part of a concatenation, the others are dropped."""
    indices = tuple(chosen)
    if source and layers[source - 1].op == "concat":
        places = [place_of(layers[source - 1], position) for position in indices]
        if len({value for value, _ in places}) == 1:
            source, indices = places[0][0], tuple(k for _, k in places)
    width = layers[source - 1].size if source else inputs
    return Layer("select", (source,), (width,), len(indices), {"indices": indices}, label)


def _step_on(sweep: Sweep, argument: Place, domain: Space) -> Interval | None:
    """The step of a coordinate, by what the space says of its points and not only by the box around them."""
    value, k = argument
    _require_constant_switches(sweep, value, [k])

    def outcome(region: Region, outputs: list[Expression]) -> Interval | None:
        (found,) = region.evaluate([outputs[k]])
        if region.lies_in(found, POSITIVE):
            return Interval.point(ONE)
        return OFF if region.lies_in(found, -NONNEGATIVE) else None

    return argue(_without_switches(sweep, value), domain, sweep.context, outcome)


def settled(graph: Map, domain: Space, by_algebra: Container[int], context: Context) -> Map:
    """A map without switches. Wherever it is defined on the domain, so is the given one, and the two are equal.

    The steps in the values `by_algebra` are decided by identities on the space, where intervals do not decide them.
    """
    sweep = Sweep(graph, domain.enclosing_box(), context)
    for value, layer in enumerate(graph.layers, 1):
        found = sweep.extend()
        if layer.op == "step" and value in by_algebra:
            found[:] = [x or _step_on(sweep, (layer.sources[0], k), domain) for k, x in enumerate(found)]
    _require_constant_switches(sweep, len(graph.layers), range(graph.outputs))
    return _without_switches(sweep, len(graph.layers))
