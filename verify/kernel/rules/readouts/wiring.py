"""A core that is no plain chain: `{"inputs", "outputs", "layers", "grow"}`, a graph whose weights are all free.

Value 0 is the input and value k the output of layer k. With "grow": "width", every value whose size is not tied to the
input's or the output's may be made any number of times as long. With "depth", a hidden layer may be followed by copies
of itself. docs/rules/cores.md says what each operation computes.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verify.kernel.core import Context
from verify.kernel.graph import MAX_LAYERS, WINDOW, Layer, positions
from verify.kernel.intervals import MAX_DIMENSION
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

FIELDS: Mapping[str, tuple[str, ...]] = {
    "dense": ("size", "bias"),
    "conv": ("filters", "kernel", *WINDOW, "bias"),
    "gain": ("weight", "bias"),
    "activation": ("expression",),
    "layer_norm": ("epsilon",),
    "rms_norm": ("epsilon",),
    "add": (),
    "multiply": (),
    "concat": (),
}
MATRICES = ("dense", "conv")
NORMS = ("layer_norm", "rms_norm")


@dataclass(frozen=True, eq=False)
class Wiring:
    """A validated core. The fields `weight` and `bias` of a layer say whether it has them."""

    inputs: int
    layers: Mapping[int, Layer]  # by the value that each gives
    grow: str

    @property
    def last(self) -> int:
        return len(self.layers)

    @cached_property
    def readers(self) -> list[list[int]]:
        """For each value, the layers that read it, once for each time that they do."""
        found: list[list[int]] = [[] for _ in range(self.last + 1)]
        for value, layer in self.layers.items():
            for source in layer.sources:
                found[source].append(value)
        return found

    @cached_property
    def tied(self) -> set[int]:
        """The values that cannot be widened, as no matrix lies between them and the input or the output."""
        found, waiting = set(), [0, self.last]
        while waiting:
            if (value := waiting.pop()) not in found:
                found.add(value)
                waiting += [reader for reader in self.readers[value] if self.keeps_size(reader)]
                waiting += self.layers[value].sources if value and self.keeps_size(value) else ()
        return found

    def keeps_size(self, value: int) -> bool:
        op = self.layers[value].op
        return op not in MATRICES and (op != "concat" or value == self.last)

    def is_widened(self, value: int) -> bool:
        return self.grow == "width" and value not in self.tied


def is_wired(core: Mapping[str, object]) -> bool:
    return "layers" in core


def read_wiring(data: Any, context: Context) -> Wiring:
    require(data.keys() == {"inputs", "outputs", "layers", "grow"}, "a wired core has inputs, outputs, layers and grow")
    require(data["grow"] in ("depth", "width"), "a wired core grows in depth or in width")
    context.spend(1000 * integer(len(data["layers"]), 1, MAX_LAYERS))
    sizes, layers = [integer(data["inputs"], 1, MAX_DIMENSION)], {}
    for value, item in enumerate(data["layers"], 1):
        layers[value] = _read_layer(item, sizes, context)
        sizes.append(layers[value].size)
    require(integer(data["outputs"], 1, MAX_DIMENSION) == sizes[-1], "the last layer does not give the outputs")
    wiring = Wiring(sizes[0], layers, data["grow"])
    for value, layer in layers.items():
        is_joined = layer.op == "concat"
        require(not is_joined or all(layers[k].op == "dense" for k in wiring.readers[value]), "a join is not mixed")
    return wiring


def _read_layer(data: Any, sizes: list[int], context: Context) -> Layer:
    op = data["op"]
    require(op in FIELDS and data.keys() == {"op", "from", *FIELDS[op]}, f"bad fields for the layer {str(op)[:40]!r}")
    context.spend(10 * len(data["from"]))
    sources = tuple(integer(source, 0, len(sizes) - 1) for source in data["from"])
    require(op == "concat" or len(sources) == (2 if op in ("add", "multiply") else 1), f"{op} reads too many or few")
    widths = tuple(sizes[source] for source in sources)
    require(op == "concat" or len(set(widths)) == 1, f"{op} takes values of one size")
    fields = {name: _read_field(name, data[name], context) for name in FIELDS[op]}
    size = sum(widths) if op == "concat" else fields.get("size", widths[0])
    if op == "conv":
        fits = math.prod(fields["shape"]) == widths[0] and len(fields["pads"]) == 2 * len(fields["kernel"])
        require(fits, "a convolution has the wrong shape")
        size = fields["filters"] * math.prod(positions(fields, fields["kernel"]))
    return Layer(op, sources, widths, integer(size, 1, MAX_DIMENSION), fields)


def _read_field(name: str, data: Any, context: Context) -> Any:
    if name in ("weight", "bias"):
        require(type(data) is bool, f"a layer has a {name} or has none")
        return data
    if name == "expression":
        return context.expression(data, 1)
    if name == "epsilon":
        require(bool(rational(data) > 0), "a normalisation may divide by zero")
        return rational(data)
    if name in ("size", "filters"):
        return integer(data, 1, MAX_DIMENSION)
    integer(len(data), 1, 8)
    return tuple(integer(item, 0 if name == "pads" else 1, MAX_DIMENSION) for item in data)
