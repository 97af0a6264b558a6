"""The layers of the user's model, each of which may be several layers of its graph."""

from dataclasses import dataclass
from itertools import groupby

from verify.maps.graph import Graph
from verify.names import shortened
from verify.printing import show


@dataclass(frozen=True)
class Step:
    """The values from `first` to `stop`. `start` is the last value before them of which `stop` is a function."""

    name: str
    kind: str
    start: int
    first: int
    stop: int


def steps(graph: Graph) -> list[Step]:
    """A run of layers with one name is one step."""
    found = []
    for _, group in groupby(range(1, len(graph.layers) + 1), key=lambda k: graph.layers[k - 1].name or k):
        values = [value for value in group if graph.layers[value - 1].op != "constant"]
        if values:
            first, stop, layer = values[0], values[-1], graph.layers[values[-1] - 1]
            start = next(value for value in range(first - 1, -1, -1) if graph.is_part(value, stop))
            fused = layer.op == "activation" and layer.kind.lower() in ("", "add", "sub", "mul", "div", "where")
            kind = show(layer["expression"], "x") if fused else layer.kind or layer.op
            found.append(Step(layer.name or f"layer {stop}", shortened(kind, 40), start, first, stop))
    return found
