"""Reading some layers of a model as a core: the family of maps that their trainable weights reach, and no other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verify.certificates import exact
from verify.checks.universality.cores import Core, Node
from verify.kernel.expressions import Expression, substitute
from verify.kernel.graph import WINDOW, windows
from verify.kernel.rules.readouts.wiring import MATRICES, NORMS
from verify.maps.graph import Graph, ModelLayer

DIAGONAL = ("scale", "standardize")


class NotFree(Exception):
    """The layers are no core. The message names the layer and says why."""


@dataclass(eq=False)
class _Draft:
    """A node that may yet be merged with its neighbours. `shift` is "free", "fixed" or "none"."""

    op: str
    sources: list["_Draft"]
    size: int
    name: str
    fields: dict[str, Any] = field(default_factory=dict)
    shift: str = "none"
    readers: list["_Draft"] = field(default_factory=list)

    def hand_over(self, heir: "_Draft") -> None:
        """Let the readers of this node read another."""
        for reader in self.readers:
            reader.sources = [heir if source is self else source for source in reader.sources]
        heir.readers = [reader for reader in heir.readers if reader is not self] + self.readers
        self.op = "merged"


def _shift(layer: ModelLayer, size: int) -> str:
    """Whether each of `size` channels has a bias of its own, or there is none at all."""
    if "bias" not in layer.fields:
        return "none"
    if "bias" in layer.free and len(layer["bias"]) == size:
        return "free"
    return "fixed" if layer.shared_bias or "bias" in layer.free or np.any(layer["bias"]) else "none"


def _both_shifts(first: str, second: str) -> str:
    return next(shift for shift in ("free", "fixed", "none") if shift in (first, second))


def _activation(layer: ModelLayer) -> Expression | None:
    if layer.op == "activation":
        expression: Expression = layer["expression"]
        return expression
    slopes = np.ravel(layer["weight"]).tolist()
    # Free slopes can all be given one value; 1 would make the layer linear.
    slope = min(slopes) if min(slopes) != 1 else 0
    return ("prelu", "x1", exact(slope)) if "weight" in layer.free else None


def obstacle(graph: Graph, value: int) -> str | None:
    """Why the layer of this value can be in no core, if that is so."""
    layer, read = graph.layers[value - 1], graph.exact.layers[value - 1]
    if layer.op in ("affine", "conv"):
        if "weight" not in layer.free:
            return "has a matrix that is fixed, shared or parametrised"
        is_grouped = layer.op == "conv" and layer["weight"].shape[1] != layer["shape"][0]
        return "is a grouped convolution" if is_grouped else None
    if layer.op == "scale":
        return None if "weight" in layer.free or np.all(layer["weight"]) else "multiplies by a fixed zero"
    if layer.op == "prelu":
        return None if _activation(layer) else "has fixed slopes that differ"
    if layer.op in NORMS:
        return None if read["width"] == read.size and read["epsilon"] > 0 else "normalises in parts, or may divide by 0"
    if layer.op in ("activation", "standardize", "multiply", "concat", "select"):
        return None
    return None if layer.op == "add" and len(layer.sources) == 2 else "is of a kind that no core has"


def _draft(graph: Graph, value: int, sources: list[_Draft]) -> _Draft:
    layer, read = graph.layers[value - 1], graph.exact.layers[value - 1]
    draft = _Draft(layer.op, sources, read.size, read.label)
    if layer.op == "affine" or (layer.op == "conv" and _is_dense(graph, value)):
        draft.op, draft.shift = "dense", _shift(layer, read.size)
    elif layer.op == "conv":
        filters, _, *kernel = layer["weight"].shape
        draft.fields = {"filters": filters, "kernel": kernel, **{name: list(read[name]) for name in WINDOW}}
        draft.shift = _shift(layer, filters)
    elif layer.op in DIAGONAL:
        draft.op, draft.fields = "diagonal", {"layers": [layer]}
    elif layer.op in ("activation", "prelu"):
        draft.op, draft.fields = "activation", {"expression": _activation(layer)}
    elif layer.op in NORMS:
        draft.fields = {"epsilon": exact(read["epsilon"])}
    elif layer.op == "select":
        draft.fields = {"indices": read["indices"]}
    return draft


def _is_dense(graph: Graph, value: int) -> bool:
    """Whether a convolution has one place, whose window holds all of its input."""
    layer = graph.exact.layers[value - 1]
    if layer.size != layer["weight"].shape[0]:
        return False
    return set(next(windows(layer))) - {-1} == set(range(math.prod(layer["shape"][1:])))


def _merge_with_source(draft: _Draft) -> None:
    """Two scales are one, as are two activations; a matrix absorbs the scales after it."""
    (source,) = draft.sources
    if len(source.readers) > 1:
        return
    if draft.op == source.op == "activation":
        source.fields["expression"] = substitute(draft.fields["expression"], {"x1": source.fields["expression"]})
    elif draft.op == source.op == "diagonal":
        source.fields["layers"] += draft.fields["layers"]
    elif draft.op == "diagonal" and source.op in MATRICES:
        (layer,), channels = draft.fields["layers"], source.fields.get("filters", source.size)
        is_by_channel = (len(layer["weight"]), layer["repeat"]) == (channels, source.size // channels)
        if not (source.op == "dense" or is_by_channel or len(layer["weight"]) == 1):
            return
        source.shift = _both_shifts(source.shift, _shift(layer, channels))
    else:
        return
    draft.hand_over(source)


def _split_matrix(dense: _Draft) -> None:
    """Slices of a dense layer's output that share no entry are dense layers of their own, as in a gated unit."""
    if dense.op != "dense" or not dense.readers or any(reader.op != "select" for reader in dense.readers):
        return
    taken = [index for reader in dense.readers for index in reader.fields["indices"]]
    if len(set(taken)) == len(taken):
        (source,) = dense.sources
        source.readers = [reader for reader in source.readers if reader is not dense] + dense.readers
        for reader in dense.readers:
            reader.op, reader.sources, reader.fields, reader.shift = "dense", [source], {}, dense.shift
            reader.name = dense.name
        dense.op = "merged"


def _settle_diagonal(draft: _Draft) -> None:
    """The dense layers that read a scale absorb it. Otherwise it must be trainable, or one number for all."""
    layers: list[ModelLayer] = draft.fields["layers"]
    for layer in layers:
        draft.shift = _both_shifts(draft.shift, _shift(layer, draft.size))
    absorbs = [reader.op == "dense" and (reader.shift == "free" or draft.shift == "none") for reader in draft.readers]
    has_gain = any("weight" in layer.free and len(layer["weight"]) == draft.size for layer in layers)
    if absorbs and all(absorbs):
        draft.hand_over(draft.sources[0])
    elif has_gain or all(layer.op == "scale" and _only_shifts(layer) for layer in layers):
        draft.op, draft.fields = "gain", {"weight": has_gain}
    elif all(layer.op == "scale" and not layer.trained and len(layer["weight"]) == 1 for layer in layers):
        expression: Expression = "x1"
        for layer in layers:
            expression = "+", ("*", exact(layer["weight"].tolist()[0]), expression), exact(layer["bias"].tolist()[0])
        draft.op, draft.fields, draft.shift = "activation", {"expression": expression}, "none"
    else:
        raise NotFree(f"{draft.name} has scales that no dense layer beside it absorbs")


def _only_shifts(layer: ModelLayer) -> bool:
    return layer.free == {"bias"} and bool(np.all(layer["weight"] == 1))


def _flattened(join: _Draft) -> Iterator[_Draft]:
    for source in join.sources:
        yield from _flattened(source) if source.op == "concat" else [source]


def _drafts(graph: Graph, start: int, stop: int) -> list[_Draft]:
    drafts = {start: _Draft("input", [], graph.sizes[start], "the input")}
    for value in graph.exact.needed(start, stop):
        if cause := obstacle(graph, value):
            raise NotFree(f"{graph.exact.layers[value - 1].label} {cause}")
        drafts[value] = _draft(graph, value, [drafts[source] for source in graph.layers[value - 1].sources])
        if drafts[value].op == "concat":
            drafts[value].sources = list(_flattened(drafts[value]))
    *inner, last = drafts.values()
    read = {source for draft in drafts.values() for source in draft.sources}
    kept = [draft for draft in inner if draft in read] + [last]
    for draft in kept:
        for source in draft.sources:
            source.readers.append(draft)
    return kept


def read_core(graph: Graph, start: int, stop: int) -> Core:
    """The layers between two values as a core that grows in depth; raises `NotFree` if they are none."""
    drafts = _drafts(graph, start, stop)
    for draft in drafts:
        if draft.op in ("activation", "diagonal"):
            _merge_with_source(draft)
        _split_matrix(draft)
    for draft in drafts:  # again for a matrix whose slices came after a scale
        _split_matrix(draft)
    for draft in drafts:
        if draft.op == "diagonal":
            _settle_diagonal(draft)
    numbers = {draft: value for value, draft in enumerate(draft for draft in drafts if draft.op != "merged")}
    nodes = tuple(_node(draft, numbers) for draft in numbers if draft.op != "input")
    if not any(node.op in MATRICES for node in nodes):
        raise NotFree("no layer among them has a trainable matrix")
    wired = Core(graph.sizes[start], graph.sizes[stop], grow="depth", nodes=nodes)
    return wired if wired.lacks_a_bias else wired.with_all_biases() or wired


def _node(draft: _Draft, numbers: dict[_Draft, int]) -> Node:
    if draft.shift == "fixed":
        raise NotFree(f"{draft.name} has a bias that is fixed, shared or parametrised")
    if draft.op == "select" or (draft.op == "concat" and any(reader.op != "dense" for reader in draft.readers)):
        raise NotFree(f"{draft.name} rearranges entries in a way that no core does")
    fields = dict(draft.fields)
    if draft.op == "dense":
        fields["size"] = draft.size
    if draft.op in (*MATRICES, "gain"):
        fields["bias"] = draft.shift == "free"
    return Node(draft.op, tuple(numbers[source] for source in draft.sources), draft.size, fields, draft.name)
