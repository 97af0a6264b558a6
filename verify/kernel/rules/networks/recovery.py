"""Skips, coupling layers and triangular graphs: the output determines the input, one coordinate after another."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flint import fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import MATRIX, POINTWISE, Layer, Map, read_map_and_box, read_sides
from verify.kernel.intervals import Infinity, Interval
from verify.kernel.layers.linear import make_room, push
from verify.kernel.layers.ranges import Box, images, within
from verify.kernel.rejection import require
from verify.kernel.rules.networks.single_layers import separating

INPUT = 0  # the number of the value that is the input
MAX_PATTERN = 2**18  # larger matrices count as dense


def _is_closed(side: Interval) -> bool:
    return all(closed or isinstance(end, Infinity) for end, closed in side.ends)


@dataclass
class Recovery:
    """`known[k]` are the coordinates of value k on which any two inputs with the same output agree.

    With `closed`, a coordinate is recovered only if its interval is a closed set. Then, along inputs whose outputs
    converge, each known coordinate converges within its interval.
    """

    graph: Map
    boxes: list[Box]
    context: Context
    closed: bool = False
    known: list[set[int]] = field(init=False)

    def __post_init__(self) -> None:
        make_room(self.graph, 2, self.context)
        self.known = [set() for _ in self.boxes]
        self.recover(len(self.graph.layers), set(range(self.graph.outputs)))

    def side(self, value: int, k: int) -> Interval:
        return self.boxes[value][k % len(self.boxes[value])]

    def recover(self, value: int, coordinates: set[int]) -> None:
        self.known[value] |= {k for k in coordinates if not self.closed or _is_closed(self.side(value, k))}

    def is_whole(self, value: int) -> bool:
        return len(self.known[value]) == (self.graph.layers[value - 1].size if value else self.graph.inputs)

    def count_known(self) -> int:
        return sum(map(len, self.known))

    def run(self, injective: Mapping[int, int]) -> bool:
        """Go on until nothing changes; is the input known? Each value in `injective` determines the one it maps to."""
        while not self.is_whole(INPUT):
            self.context.spend(sum(layer.size + sum(layer.widths) for layer in self.graph.layers) // 2)
            before = self.count_known()
            self.infer_inputs_from_outputs(injective)
            self.infer_outputs_from_inputs()
            if self.count_known() == before:
                break
        return self.is_whole(INPUT)

    def infer_inputs_from_outputs(self, injective: Mapping[int, int]) -> None:
        for value, layer in reversed(list(enumerate(self.graph.layers, 1))):
            self.backward(layer, self.known[value])
            if value not in injective:
                continue
            start = injective[value]
            if self.is_whole(value):
                self.recover(start, set(range(self.graph.sizes[start])))
            elif layer.op == "activation" and layer.sources == (start,):  # it is injective on each coordinate alone
                self.recover(start, self.known[value])

    def infer_outputs_from_inputs(self) -> None:
        for value, layer in enumerate(self.graph.layers, 1):
            if not self.is_whole(INPUT) and not self.is_whole(value):
                self.known[value] |= self.forward(layer)

    def forward(self, layer: Layer) -> set[int]:
        """The outputs that depend on known coordinates alone."""
        sources = [self.known[source] for source in layer.sources]
        if all(self.is_whole(source) for source in layer.sources):
            return set(range(layer.size))
        if layer.op in POINTWISE and layer.op != "scale":
            return set.intersection(*sources)
        if layer.op not in (*MATRIX, "scale", "select", "concat"):
            return set()
        if layer.op in MATRIX and layer.size * layer.widths[0] > MAX_PATTERN:
            return set()
        # With 1 for each unknown input and |W| for W, an output is 0 exactly if it reads no unknown.
        doubts = [[fmpq(k not in known)] for known, n in zip(sources, layer.widths, strict=True) for k in range(n)]
        return {k for k, (doubt,) in enumerate(push(layer, doubts, self.context, absolute=True)) if doubt == 0}

    def backward(self, layer: Layer, outputs: set[int]) -> None:
        """Recover each input that is the only unknown of a known output, and on which that output depends strictly."""
        if not outputs or all(self.is_whole(source) for source in layer.sources):
            return
        source = layer.sources[0]
        if layer.op == "concat":
            start = 0
            for source, width in zip(layer.sources, layer.widths, strict=True):
                self.recover(source, {k for k in range(width) if start + k in outputs})
                start += width
        elif layer.op == "select":
            self.recover(source, {layer["indices"][k] for k in outputs})
        elif layer.op in ("add", "multiply"):
            for k in list(outputs):
                unknown = [value for value in layer.sources if k not in self.known[value]]
                factors = [self.side(value, k) for value in layer.sources if k in self.known[value]]
                strict = layer.op == "add" or all(side.is_positive or side.is_negative for side in factors)
                if len(unknown) == 1 and strict:
                    self.recover(unknown[0], {k})
        elif layer.op in ("scale", "standardize", "prelu"):
            strict_at = separating(layer, self.boxes[source], self.context)
            self.recover(source, {k for k in outputs if strict_at[k]})
        elif layer.op == "affine" and layer.size * layer.widths[0] <= MAX_PATTERN:
            width, weights = layer.widths[0], layer["weight"].values
            self.context.spend(len(weights) // 4)
            for k in sorted(outputs):
                unknown = [j for j in range(width) if j not in self.known[source] and weights[k * width + j] != 0]
                if len(unknown) == 1:
                    self.recover(source, set(unknown))


@proves("recovery", INJECTIVE)
def recovery(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Elementary steps, and `lemmas` that the part from `start` to `stop` is injective, recover the input."""
    graph, box = read_map_and_box(statement, context)
    boxes = images(graph, box, context)
    for lemma in evidence["lemmas"]:
        part = graph.part(lemma["start"], lemma["stop"])
        stated = read_sides(lemma["domain"], part.inputs)
        context.spend(5 * max(len(stated), len(boxes[lemma["start"]])))
        require(within(boxes[lemma["start"]], stated), "a lemma's domain does not hold all its inputs")
        context.derive(INJECTIVE(part, stated), "proved", lemma["proof"])
    injective = {lemma["stop"]: lemma["start"] for lemma in evidence["lemmas"]}
    require(Recovery(graph, boxes, context).run(injective), "the output is not shown to determine the input")
