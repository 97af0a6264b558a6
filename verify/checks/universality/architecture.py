"""A model as readout ∘ core ∘ feature map: fixed ends around layers whose weights are free."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Any

from verify.checks.readouts.images import Space
from verify.checks.universality.cores import Core, Hidden
from verify.checks.universality.wiring import DIAGONAL, NotFree, obstacle, read_core
from verify.errors import InputError
from verify.kernel.expressions import Expression
from verify.kernel.rules.readouts.universality import UNIVERSAL
from verify.maps.graph import Graph, ModelLayer
from verify.names import shortened

ROLES = ("features", "activation", "readout")
MAX_LISTED = 8  # layers that a claim names

Span = tuple[int, int]  # the values before and after some layers


@dataclass(frozen=True)
class Architecture:
    """`space` is where the targets lie; None is the readout's image, or R^n if there is no readout.

    `held` names the trainable layers that the statement takes at their present weights though the user did not ask
    for that, under "features", "activations" and "readout". A proof then holds all the more, but a refutation need not.
    """

    features: Graph | None
    domain: Sequence[str]
    core: Core
    readout: Graph | None = None
    space: Space | None = None
    held: Mapping[str, Sequence[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_a_model: bool = False

    def statement(self) -> dict[str, Any]:
        features, readout = (part and part.statement() for part in (self.features, self.readout))
        return UNIVERSAL(features, list(self.domain), self.core.statement(), readout, self.space)

    @property
    def inputs(self) -> int:
        return self.features.inputs if self.features else self.core.inputs

    def growing(self, grow: str) -> "Architecture":
        return replace(self, core=replace(self.core, grow=grow))


def listed(names: Sequence[str]) -> str:
    distinct = [shortened(name, 60) for name in dict.fromkeys(names)]
    more = f" and {len(distinct) - MAX_LISTED} more layers" if len(distinct) > MAX_LISTED else ""
    return ", ".join(distinct[:MAX_LISTED]) + more


def _has_matrix(layers: Sequence[ModelLayer]) -> bool:
    return any(layer.op in ("affine", "conv") for layer in layers)


def _matrices(graph: Graph, span: Span) -> int:
    return sum(_has_matrix([layer]) for layer in graph.layers[span[0] : span[1]])


def _runs(graph: Graph, only_chains: bool) -> Iterator[Span]:
    """The longest stretches between cuts that may be cores, each from its first matrix to its last."""

    def fits(stage: Span) -> bool:
        layers = graph.layers[stage[0] : stage[1]]
        if only_chains and not (len(layers) == 1 and _is_plain(layers[0])):
            return False
        return not any(obstacle(graph, value) for value in range(stage[0] + 1, stage[1] + 1))

    for is_run, group in groupby(pairwise(graph.cuts()), key=fits):
        stages = list(group)
        mixing = [stage for stage in stages if _has_matrix(graph.layers[stage[0] : stage[1]])]
        if is_run and mixing:
            yield _with_scales(graph, (mixing[0][0], mixing[-1][1]), set(stages))


def _is_plain(layer: ModelLayer) -> bool:
    return layer.op in ("activation", "prelu", *DIAGONAL) or (layer.op == "affine" and "bias" in layer.free)


def _with_scales(graph: Graph, span: Span, stages: set[Span]) -> Span:
    """With the scales before the first matrix, and the trainable ones after the last, such as a bias added by hand."""
    start, stop = span
    while (start - 1, start) in stages and graph.layers[start - 1].op in DIAGONAL:
        start -= 1
    after = stop
    while (after, after + 1) in stages and graph.layers[after].op in DIAGONAL:
        after += 1
        stop = after if graph.layers[after - 1].free else stop
    return start, stop


def _longest_cores(graph: Graph, only_chains: bool) -> Iterator[tuple[Span, Core]]:
    """The run with the most matrices that is a core, and the last of those."""
    for span in sorted(_runs(graph, only_chains), key=lambda span: (_matrices(graph, span), span), reverse=True):
        start, stop = span
        # One matrix after other layers is a head on features, and no core to speak of.
        if _matrices(graph, span) == 1 and (start > 0 or len(graph.layers) - stop > 2):
            continue
        first_matrix = max(value for value in graph.cuts() if value >= start and not _matrices(graph, (start, value)))
        for before in dict.fromkeys([start, first_matrix]):
            with suppress(NotFree):
                yield (before, stop), read_core(graph, before, stop)
                return


def _block_activation(graph: Graph, start: int, stop: int) -> Expression | None:
    """σ, if the layers between two neighbouring cuts are z + Vσ(Uz + b) with U, b and V free."""
    last = graph.layers[stop - 1]
    if last.op != "add" or sorted(last.sources) != [start, stop - 1] or not graph.is_part(start, stop - 1):
        return None
    try:
        branch = read_core(graph, start, stop - 1)
    except NotFree:
        return None
    chain = (branch.with_all_biases() if branch.nodes[0].fields.get("bias") else None) if branch.nodes else branch
    return chain.hidden[0].activation if chain and len(chain.hidden) == 1 else None


def _residual_cores(graph: Graph) -> Iterator[tuple[Span, Core]]:
    """The first run of residual blocks with one activation, and the free matrix on either side of it."""
    cuts = graph.cuts()

    def is_free_matrix(stage: Span) -> bool:
        layer = graph.layers[stage[0]] if set(stage) <= set(cuts) else None
        return layer is not None and layer.op == "affine" and "weight" in layer.free

    for activation, group in groupby(pairwise(cuts), key=lambda stage: _block_activation(graph, *stage)):
        if activation is not None:
            blocks = list(group)
            start, stop = blocks[0][0], blocks[-1][1]
            hidden = Hidden(graph.sizes[start], activation, "the state")
            start -= is_free_matrix((start - 1, start))
            stop += is_free_matrix((stop, stop + 1))
            yield (start, stop), Core(graph.sizes[start], graph.sizes[stop], (hidden,), "blocks")
            return


def _with_heads_joined_first(graph: Graph) -> Graph:
    """The same map, in which the activations that end its heads come after the heads are joined, as a readout."""
    for join in graph.cuts()[1:]:
        heads = graph.layers[join - 1].sources if graph.layers[join - 1].op == "concat" else ()
        tails = [value for value in heads if value and graph.layers[value - 1].op == "activation"]
        if not tails or _has_matrix(graph.layers[join:]):
            continue
        bare = [graph.layers[value - 1].sources[0] if value in tails else value for value in heads]
        if not all(value and graph.layers[value - 1].op == "affine" for value in bare):
            continue
        layers = [*graph.layers[: join - 1], replace(graph.layers[join - 1], sources=bare, cache={})]
        ends, offset = [], 0
        for value in heads:
            indices, offset = list(range(offset, offset + graph.sizes[value])), offset + graph.sizes[value]
            layers.append(ModelLayer("select", {"indices": indices}, [join], graph.layers[value - 1].name))
            if value in tails:
                layers.append(replace(graph.layers[value - 1], sources=[len(layers)]))
            ends.append(len(layers))
        layers.append(replace(graph.layers[join - 1], sources=ends))
        added = len(layers) - join
        later = [[k + added * (k >= join) for k in layer.sources] for layer in graph.layers[join:]]
        layers += [replace(layer, sources=sources) for layer, sources in zip(graph.layers[join:], later, strict=True)]
        return replace(graph, layers=tuple(layers)).part()
    return graph


def _around(graph: Graph, domain: Sequence[str], span: Span, core: Core, ends_are_asked: bool) -> Architecture:
    start, stop = span
    labelled = [(layer, read.label) for layer, read in zip(graph.layers, graph.exact.layers, strict=True)]
    inside = labelled[start:stop]
    held = {"activations": [name for layer, name in inside if layer.op in ("activation", "prelu") and layer.trained]}
    ends = {"features": labelled[:start], "readout": labelled[stop:]}
    trained = {role: [name for layer, name in layers if layer.trained] for role, layers in ends.items()}
    held |= {} if ends_are_asked else trained
    notes = list(graph.notes)
    if graph.free_is_assumed:
        names = [f"{name} ({' and '.join(sorted(layer.free, reverse=True))})" for layer, name in inside if layer.free]
        notes.append(f"The file does not say what is trainable; taken as free are {listed(names)}.")
    if fixed := [*trained["features"], *held["activations"], *trained["readout"]]:
        notes.append(f"The weights of {listed(fixed)} stay as they are.")
    features = graph.part(0, start) if start else None
    readout = graph.part(stop) if stop < len(graph.layers) else None
    held = {role: names for role, names in held.items() if names}
    return Architecture(features, domain, core, readout, held=held, notes=tuple(notes), is_a_model=True)


def in_role(graph: Graph, domain: Sequence[str], role: str) -> Architecture:
    """The whole map in one of `ROLES`."""
    if role == "activation":
        formula = graph.formula
        if formula is None or (formula.inputs, len(formula.outputs)) != (1, 1):
            raise InputError("an activation is one formula in x")
        return Architecture(None, domain, Core(1, 1, (Hidden(4, formula.outputs[0]),), "depth"))
    if role == "readout":
        return Architecture(None, domain, Core(graph.inputs, graph.inputs), graph, notes=graph.notes)
    return Architecture(graph, domain, Core(graph.outputs, 1), notes=graph.notes)


def around_core(graph: Graph, domain: Sequence[str], span: Span) -> Architecture:
    """The model with the core that the user chose."""
    start, stop = span
    if not {start, stop} <= set(graph.cuts()):
        raise InputError("a skip connection goes around an end of the core; choose layers that everything passes")
    if start >= stop or {graph.layers[start].op, graph.layers[stop - 1].op} & {"activation", "prelu"}:
        raise InputError("the core must begin and end with a dense layer, and the earlier comes first")
    try:
        return _around(graph, domain, span, read_core(graph, start, stop), ends_are_asked=True)
    except NotFree as cause:
        raise InputError(f"--core: the weights of a core are free, but {cause}") from None


def split(graph: Graph, domain: Sequence[str]) -> list[Architecture]:
    """The ways to see a core in the model, the most telling first; none if it has no core. A formula is a feature map.

    The models of each are among those that the user's parameters reach, once they have grown as it says.
    """
    if graph.formula is not None:
        return [in_role(graph, domain, "features")]
    graph = _with_heads_joined_first(graph)
    found = [*_residual_cores(graph), *_longest_cores(graph, only_chains=False), *_longest_cores(graph, True)]
    # Those that leave fewer matrices in the fixed ends come first.
    found.sort(key=lambda item: -_matrices(graph, item[0]))
    distinct = {(span, core.grow): core for span, core in found}
    return [_around(graph, domain, span, core, ends_are_asked=False) for (span, _), core in distinct.items()]


def why_no_core(graph: Graph) -> str:
    """The first layer with a matrix that can be in no core, or else the first other such layer."""
    values = sorted(range(1, len(graph.layers) + 1), key=lambda value: not _has_matrix([graph.layers[value - 1]]))
    try:
        if value := next((value for value in values if obstacle(graph, value)), None):
            return f"{graph.exact.layers[value - 1].label} {obstacle(graph, value)}"
        read_core(graph, 0, len(graph.layers))
    except NotFree as cause:
        return str(cause)
    return "it has no hidden layer between two trainable matrices"
