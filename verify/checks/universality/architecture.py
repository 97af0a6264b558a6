"""A model as readout ∘ core ∘ feature map: fixed ends around dense layers whose weights are free."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from verify.certificates import exact
from verify.checks.readouts.images import Space
from verify.errors import InputError
from verify.kernel.expressions import Expression, substitute
from verify.kernel.rules.readouts.universality import UNIVERSAL
from verify.maps.graph import Graph, ModelLayer
from verify.printing import show

ROLES = ("features", "activation", "readout")
# Layers that a neighbouring matrix absorbs, as it does a batch normalisation.
ABSORBED = ("scale", "standardize")


class Hidden(NamedTuple):
    width: int
    activation: Expression = "x1"
    name: str = "the hidden layer"


@dataclass(frozen=True)
class Core:
    """`grow` is "depth" or "width" for dense layers, "blocks" for residual ones, and "any" for any dense family."""

    inputs: int
    outputs: int
    hidden: tuple[Hidden, ...] = ()
    grow: str = "any"

    def statement(self) -> dict[str, Any]:
        hidden = [{"width": layer.width, "activation": layer.activation} for layer in self.hidden]
        return {"inputs": self.inputs, "outputs": self.outputs, "hidden": hidden, "grow": self.grow}

    def __str__(self) -> str:
        if self.grow == "any":
            return "any universal family of networks"
        sizes = [self.inputs, *(layer.width for layer in self.hidden), self.outputs]
        widths = " → ".join(map(str, sizes if len(sizes) <= 12 else [*sizes[:6], "…", *sizes[-5:]]))
        if not self.hidden:
            return f"an affine map {widths}"
        names = list(dict.fromkeys(show(layer.activation, "x") for layer in self.hidden))
        if self.grow == "blocks":
            return f"residual blocks {widths} with {names[0]}, repeated at will"
        freedom = "repeated" if self.grow == "depth" else "widened"
        return f"dense layers {widths} with {', '.join(names[:4])}, each hidden layer {freedom} at will"


@dataclass(frozen=True)
class Architecture:
    """`space` is where the targets lie; None is the readout's image, or R^n if there is no readout."""

    features: Graph | None
    domain: Sequence[str]
    core: Core
    readout: Graph | None = None
    space: Space | None = None

    def statement(self) -> dict[str, Any]:
        features, readout = (part and part.statement() for part in (self.features, self.readout))
        return UNIVERSAL(features, list(self.domain), self.core.statement(), readout, self.space)

    @property
    def inputs(self) -> int:
        return self.features.inputs if self.features else self.core.inputs

    def growing(self, grow: str) -> "Architecture":
        return replace(self, core=replace(self.core, grow=grow))


def _activation(layer: ModelLayer) -> Expression | None:
    if layer.op == "prelu":  # its slopes are weights too, so they can all be given the least one's value
        return "prelu", "x1", exact(min(np.ravel(layer["weight"]).tolist()))
    return layer["expression"] if layer.op == "activation" else None


def dense_core(graph: Graph, start: int, stop: int) -> Core | None:
    """The layers between two values as a core, if they are matrices with only activations between them."""
    hidden: list[Hidden] = []
    for value, layer in enumerate(graph.layers[start:stop], start):
        if layer.sources != (value,):
            return None
        if layer.op == "affine":
            hidden.append(Hidden(graph.sizes[value + 1], name=graph.exact.layers[value].label))
        elif hidden and (activation := _activation(layer)) is not None:
            # Between two activations no matrix can absorb a scale.
            if hidden[-1].activation != "x1" and graph.layers[value - 1].op in ABSORBED:
                return None
            hidden[-1] = hidden[-1]._replace(activation=substitute(activation, {"x1": hidden[-1].activation}))
        elif layer.op not in ABSORBED:
            return None
    if not hidden or hidden[-1].activation != "x1":
        return None
    return Core(graph.sizes[start], graph.sizes[stop], tuple(hidden[:-1]), "depth")


def _block_activation(graph: Graph, start: int, stop: int) -> Expression | None:
    """σ, if the layers between two neighbouring cuts are z + Vσ(Uz + b)."""
    last = graph.layers[stop - 1]
    branch = dense_core(graph, start, stop - 1) if last.op == "add" and set(last.sources) == {start, stop - 1} else None
    return branch.hidden[0].activation if branch and len(branch.hidden) == 1 else None


def residual_core(graph: Graph) -> tuple[int, int, Core] | None:
    """The first run of residual blocks with one activation, and the matrix on either side of it if there is one."""
    stages = [(start, stop, _block_activation(graph, start, stop)) for start, stop in pairwise(graph.cuts())]
    for activation, group in groupby(stages, key=lambda stage: stage[2]):
        if activation is not None:
            (start, _, _), *_, (_, stop, _) = 2 * list(group)
            hidden = Hidden(graph.sizes[start], activation, "the state")
            start -= start > 0 and graph.layers[start - 1].op == "affine" and start - 1 in graph.cuts()
            stop += stop < len(graph.layers) and graph.layers[stop].op == "affine" and stop + 1 in graph.cuts()
            return start, stop, Core(graph.sizes[start], graph.sizes[stop], (hidden,), "blocks")
    return None


def _around(graph: Graph, domain: Sequence[str], start: int, stop: int, core: Core) -> Architecture:
    features = graph.part(0, start) if start else None
    return Architecture(features, domain, core, graph.part(stop) if stop < len(graph.layers) else None)


def _longest_core(graph: Graph) -> tuple[int, int] | None:
    """The run of dense layers with the most matrices, and the last of those."""
    cuts, runs, start = graph.cuts(), [], None
    for before, value in pairwise(cuts):
        layer = graph.layers[value - 1]
        is_plain = value == before + 1 and (layer.op in ("affine", *ABSORBED) or _activation(layer) is not None)
        if not is_plain:
            start = None
        elif start is None and layer.op in ("affine", *ABSORBED):
            start = before
        if start is not None and layer.op == "affine":
            start = start if dense_core(graph, start, value) else before
            runs.append((start, value))
    # One matrix after other layers is a head on features, and no core to speak of.
    sized = [(sum(layer.op == "affine" for layer in graph.layers[a:b]), a, b) for a, b in runs]
    best = max((run for run in sized if run[0] > 1 or (run[1] == 0 and len(graph.layers) - run[2] <= 2)), default=None)
    return best and best[1:]


def split(
    graph: Graph, domain: Sequence[str], role: str | None = None, core: tuple[int, int] | None = None
) -> Architecture:
    """The whole map in one of `ROLES`, or split around the `core`, by default its longest run of dense layers."""
    if role == "activation":
        formula = graph.formula
        if formula is None or (formula.inputs, len(formula.outputs)) != (1, 1):
            raise InputError("an activation is one formula in x")
        return Architecture(None, domain, Core(1, 1, (Hidden(4, formula.outputs[0]),), "depth"))
    if role == "readout":
        return Architecture(None, domain, Core(graph.inputs, graph.inputs), graph)
    places = core or (None if role else _longest_core(graph))
    if places is None and role is None and (residual := residual_core(graph)):
        return _around(graph, domain, *residual)
    if places is None:
        return Architecture(graph, domain, Core(graph.outputs, 1))
    start, stop = places
    if not {start, stop} <= set(graph.cuts()):
        raise InputError("a skip connection goes around an end of the core; choose layers that everything passes")
    dense = dense_core(graph, start, stop)
    if dense is None:
        raise InputError("the core must begin and end with a dense layer, with only activations between dense layers")
    return _around(graph, domain, start, stop, dense)
