"""Layer graphs: `{"inputs": m, "layers": [...]}`, a map from R^m.

Value 0 is the input and value k the output of layer k, all flat vectors; the last value is the output.
docs/rules/graphs.md says what each operation computes.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from flint import fmpq

from verify.kernel.core import Context
from verify.kernel.expressions import Expression, read_expression, subexpressions, substitute, subtract, variable
from verify.kernel.intervals import MAX_DIMENSION, Interval, read_box
from verify.kernel.numbers import Tensor, integer, rational
from verify.kernel.rejection import require

MAX_LAYERS = 100_000

WINDOW = ("shape", "strides", "pads", "dilations")
FIELDS: Mapping[str, tuple[str, ...]] = {
    "affine": ("weight", "bias"),
    "block_affine": ("weight", "bias"),
    "conv": ("weight", "bias", *WINDOW),
    "scale": ("weight", "bias", "repeat"),
    "constant": ("bias",),
    "add": (),
    "concat": (),
    "select": ("indices",),
    "exp_affine": ("generator", "bias"),
    "activation": ("expression",),
    "prelu": ("weight", "repeat"),
    "standardize": ("weight", "epsilon", "repeat"),
    "multiply": (),
    "matmul": ("shape",),
    "max_pool": ("kernel", *WINDOW),
    "softmax": ("width",),
    "log_softmax": ("width",),
    "layer_norm": ("width", "epsilon"),
    "rms_norm": ("width", "epsilon"),
    "formula": ("expressions",),
    "radial": ("expression",),
    "spectral": ("expression", "base"),
    "step": (),
    "floor": (),
    "choose": (),
    "guard": (),
}
# The operations that may jump. docs/rules/switches.md has the only rules that know them.
SWITCHES = ("step", "floor", "choose", "guard")
# Affine maps with rational coefficients; the first three apply a matrix to patches of their input.
MATRIX = ("affine", "block_affine", "conv")
LINEAR = (*MATRIX, "scale", "constant", "add", "concat", "select")
# Output i depends on coordinate i of the sources alone.
POINTWISE = ("scale", "add", "activation", "prelu", "standardize", "multiply")


@dataclass(frozen=True, eq=False)
class Layer:
    """A validated layer. `widths` are the sizes of its sources; `layer["weight"]` is a field, as read."""

    op: str
    sources: tuple[int, ...]
    widths: tuple[int, ...]
    size: int
    fields: Mapping[str, Any]
    label: str = ""  # for searches' messages; no rule reads it

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def entry(self, name: str, index: int) -> fmpq:
        """The weight or bias of output `index`: each entry serves `repeat` outputs in a row, and then they cycle."""
        values: list[fmpq] = self[name].values
        repeat = self.size // len(values) if self.op == "conv" else self.fields.get("repeat", 1)
        return values[index // repeat % len(values)]


@dataclass(frozen=True, eq=False)
class Map:
    """A validated graph. It may stand for a statement's `map` when one rule hands a lemma to another."""

    inputs: int
    layers: tuple[Layer, ...]

    @cached_property
    def sizes(self) -> list[int]:
        return [self.inputs, *(layer.size for layer in self.layers)]

    @property
    def outputs(self) -> int:
        return self.layers[-1].size

    def needed(self, start: int, stop: int) -> list[int]:
        """The layers that lead from value `start` to value `stop`; rejects if some other input reaches `stop`."""
        integer(stop, integer(start, 0, len(self.layers)) + 1, len(self.layers))
        found, waiting = {stop}, [stop]
        while waiting:
            for source in set(self.layers[waiting.pop() - 1].sources) - found - {start}:
                require(source != 0, f"value {stop} is not a function of value {start} alone")
                found.add(source)
                waiting.append(source)
        return sorted(found)

    def part(self, start: int, stop: int) -> "Map":
        """The map from value `start` to value `stop`."""
        kept = self.needed(start, stop)
        number = {value: k for k, value in enumerate([start, *kept])}
        layers = [self.layers[value - 1] for value in kept]
        renumbered = (replace(layer, sources=tuple(number[k] for k in layer.sources)) for layer in layers)
        return Map(self.layers[start - 1].size if start else self.inputs, tuple(renumbered))


def head(graph: Map, value: Any) -> Map:
    """The map up to a value of which the output is a function. Two inputs that collide there collide for good."""
    if integer(value, 1, len(graph.layers)) < len(graph.layers):
        graph.needed(value, len(graph.layers))
    return graph.part(0, value)


def read_map(data: Any, context: Context) -> Map:
    """A statement's map. Rules about boxes know no `spectral` layer, so they reject a map that has one."""
    graph = read_any_map(data, context)
    require(all(layer.op != "spectral" for layer in graph.layers), "only rules about spaces know a spectral layer")
    return graph


def read_any_map(data: Any, context: Context) -> Map:
    """A map that is continuous wherever it is defined, as all rules assume but those about switches."""
    graph = read_switched_map(data, context)
    require(all(layer.op not in SWITCHES for layer in graph.layers), "only rules about switches know a switch")
    return graph


def read_switched_map(data: Any, context: Context) -> Map:
    if isinstance(data, Map):
        context.spend(len(data.layers))
        return data
    require(data.keys() == {"inputs", "layers"}, "a map has the fields inputs and layers")
    require(isinstance(data["layers"], list) and 1 <= len(data["layers"]) <= MAX_LAYERS, "a map lists its layers")
    sizes, layers = [integer(data["inputs"], 1, MAX_DIMENSION)], []
    for item in data["layers"]:
        layers.append(read_layer(item, sizes, context))
        sizes.append(layers[-1].size)
    graph = Map(sizes[0], tuple(layers))
    require(len(graph.needed(0, len(layers))) == len(layers), "a layer does not lead to the output")
    return graph


def read_sides(domain: Any, inputs: int) -> list[Interval]:
    """The box of a map's statement: an interval for each coordinate, or a single one that serves them all."""
    box = read_box(domain)
    require(len(box) in (1, inputs), "the domain and the map differ in dimension")
    return box


def read_map_and_box(statement: Mapping[str, Any], context: Context) -> tuple[Map, list[Interval]]:
    """A statement's map and its box."""
    graph = read_map(statement["map"], context)
    context.spend(len(statement["domain"]) // 4)
    return graph, read_sides(statement["domain"], graph.inputs)


def read_layer(data: Any, sizes: Sequence[int], context: Context) -> Layer:
    """Validate a layer that follows values of these sizes."""
    op = data["op"]
    require(op in FIELDS and data.keys() == {"op", "from", *FIELDS[op]}, f"bad fields for the layer {str(op)[:40]!r}")
    context.spend(20 + len(data["from"]))
    sources = tuple(integer(source, 0, len(sizes) - 1) for source in data["from"])
    arities = {"constant": 0, "multiply": 2, "matmul": 2, "choose": 2, "guard": 2}
    arity = arities.get(op, max(len(sources), 1) if op in ("add", "concat") else 1)
    require(len(sources) == arity, f"{op} takes {arity} values")
    widths = tuple(sizes[source] for source in sources)
    fields = {name: _read_field(name, data[name], sum(widths), context) for name in FIELDS[op]}
    return Layer(op, sources, widths, integer(_size(op, fields, widths), 1, MAX_DIMENSION), fields)


def _is_finite(tensor: Tensor) -> bool:
    """NaN and infinity fill the exponent in a float's last byte, so most tensors need not be unpacked."""
    if isinstance(tensor.content, list):
        return True
    width = len(tensor.content) // math.prod(tensor.shape)
    last = tensor.content[width - 1 :: width]
    return (0x7F not in last and 0xFF not in last) or all(map(math.isfinite, tensor.machine_values))


def _read_field(name: str, data: Any, width: int, context: Context) -> Any:
    if name in ("weight", "bias", "generator", "base"):
        tensor = context.tensor(data)
        require(name != "bias" or len(tensor.shape) == 1, "a bias is a vector")
        context.spend(math.prod(tensor.shape) // 64)
        require(_is_finite(tensor), "a tensor holds NaN or infinity")
        return tensor
    if name in ("expression", "expressions"):
        require(name == "expression" or isinstance(data, list | tuple), "expressions are listed")
        found = []
        for item in [data] if name == "expression" else data:
            found.append(read_expression(item, 1 if name == "expression" else width))
            context.spend(5 * len(subexpressions(found[-1])))
        return found[0] if name == "expression" else tuple(found)
    if name == "epsilon":
        require(bool(rational(data) >= 0), "epsilon is negative")
        return rational(data)
    if name in ("repeat", "width"):
        return integer(data, 1, MAX_DIMENSION)
    if name == "indices":
        indices = context.tensor(data).machine_values if isinstance(data, dict) else data
        context.spend(len(indices) // 4)
        return tuple(integer(index, 0, width - 1) for index in indices)
    require(len(data) <= 8, f"{name} has too many axes")
    return tuple(integer(item, 0 if name == "pads" else 1, MAX_DIMENSION) for item in data)


def _size(op: str, fields: Mapping[str, Any], widths: tuple[int, ...]) -> int:
    """The size of the output; rejects if the shapes do not fit together."""
    width = sum(widths)
    if op in ("affine", "block_affine", "exp_affine"):
        rows, columns = fields["generator" if op == "exp_affine" else "weight"].shape
        require(width % columns == 0 if op == "block_affine" else width == columns, f"{op} takes {columns} inputs")
        require(fields["bias"].shape == (rows,) and (op != "exp_affine" or rows == columns), f"{op} has unequal sides")
        return int(width // columns * rows)
    if op in ("conv", "max_pool"):
        channels, *lengths = fields["shape"]
        filters, depth, *kernel = fields["weight"].shape if op == "conv" else (channels, 1, *fields["kernel"])
        require(math.prod(fields["shape"]) == width and len(fields["pads"]) == 2 * len(lengths) > 0, "a wrong shape")
        require(channels % depth == 0 and filters % (channels // depth) == 0, "the channels do not form groups")
        require(op != "conv" or fields["bias"].shape == (filters,), "a convolution has one bias for each filter")
        return int(filters * math.prod(positions(fields, kernel)))
    if op in POINTWISE:
        require(len(set(widths)) == 1, f"{op} takes values of one size")
        shape = fields["weight"].shape if "weight" in fields else (1,)
        require(len(shape) == 1 and shape[0] <= widths[0], f"{op} takes a vector of weights, no longer than its input")
        require(op != "scale" or fields["weight"].shape == fields["bias"].shape, "scale has a bias for each weight")
        return widths[0]
    if op in ("choose", "guard"):
        require(op == "guard" or widths[1] % widths[0] == 0, "choose takes whole options")
        return widths[0]
    if op == "spectral":
        side = math.isqrt(width)
        require(
            fields["base"].shape == (side, side) and side**2 == width, "spectral takes a matrix of its base's shape"
        )
    if op == "matmul":
        batch, rows, inner, columns = fields["shape"]
        require(widths == (batch * rows * inner, batch * inner * columns), "matmul has the wrong shape")
        return int(batch * rows * columns)
    if op in ("constant", "select", "formula"):
        return int(fields["bias"].shape[0]) if op == "constant" else len(fields[FIELDS[op][0]])
    require(width % fields.get("width", 1) == 0, f"{op} takes whole blocks")
    return width


def positions(fields: Mapping[str, Any], kernel: Sequence[int]) -> list[int]:
    """How many places a sliding window takes along each axis."""
    pads, axes = fields["pads"], len(kernel)
    require(len(fields["shape"]) - 1 == len(fields["strides"]) == len(fields["dilations"]) == axes, "unequal axes")
    along = zip(
        fields["shape"][1:], kernel, fields["strides"], fields["dilations"], pads[:axes], pads[axes:], strict=True
    )
    counts = [(n + before + after - d * (k - 1) - 1) // s + 1 for n, k, s, d, before, after in along]
    require(min(counts) >= 1, "a window is larger than its input")
    return counts


def taps(layer: Layer) -> list[list[list[int]]]:
    """For each axis and each place along it, the indices under the window; those outside the input are padding."""
    kernel = layer["weight"].shape[2:] if layer.op == "conv" else layer["kernel"]
    counts, before = positions(layer.fields, kernel), layer["pads"][: len(kernel)]
    along = zip(counts, kernel, layer["strides"], layer["dilations"], before, strict=True)
    return [[[p * s + t * d - pad for t in range(k)] for p in range(count)] for count, k, s, d, pad in along]


def windows(layer: Layer) -> Iterator[list[int]]:
    """For each place of a sliding window, the indices that it covers in one channel, with -1 for padding."""
    for place in product(*taps(layer)):
        indices = [0]
        for under, length in zip(place, layer["shape"][1:], strict=True):
            indices = [k * length + t if k >= 0 and 0 <= t < length else -1 for k in indices for t in under]
        yield indices


def patches(layer: Layer) -> Iterator[tuple[range, list[list[int]], list[range]]]:
    """A matrix layer, group by group: its rows of the weight, the patches that they meet, and each one's outputs."""
    rows, depth = layer["weight"].shape[:2]
    if layer.op != "conv":
        blocks, depth = range(layer.size // rows), math.prod(layer["weight"].shape[1:])
        inputs = [list(range(k * depth, (k + 1) * depth)) for k in blocks]
        yield range(rows), inputs, [range(k * rows, (k + 1) * rows) for k in blocks]
        return
    groups, area, places = layer["shape"][0] // depth, math.prod(layer["shape"][1:]), list(windows(layer))
    for group in range(groups):
        channels = range(group * depth, (group + 1) * depth)
        first, last = group * rows // groups, (group + 1) * rows // groups
        inputs = [[c * area + k if k >= 0 else -1 for c in channels for k in place] for place in places]
        count = len(places)
        yield range(first, last), inputs, [range(first * count + k, last * count, count) for k in range(count)]


def work(layer: Layer) -> int:
    """About how many elementary terms the layer's outputs have together."""
    if layer.op in MATRIX:
        return layer.size * math.prod(layer["weight"].shape[1:])
    if "expression" in layer.fields:
        return layer.size * len(subexpressions(layer["expression"]))
    if layer.op == "formula":
        return sum(len(subexpressions(item)) for item in layer["expressions"])
    if layer.op in ("matmul", "exp_affine"):
        return layer.size * (layer["shape"][2] if layer.op == "matmul" else layer.size**2)
    terms = math.prod(layer.fields.get("kernel", ())) * (8 if "width" in layer.fields else 1)
    return layer.size * terms + sum(layer.widths)


def _linear_outputs(layer: Layer, inputs: list[Expression]) -> list[Expression]:
    if layer.op in ("concat", "select"):
        return [inputs[k] for k in layer.fields.get("indices", range(layer.size))]
    if layer.op == "add":
        return [("+", *inputs[k :: layer.size]) for k in range(layer.size)]
    terms: list[list[tuple[fmpq, Expression]]] = [[] for _ in range(layer.size)]
    if layer.op == "scale":
        terms = [[(layer.entry("weight", k), x)] for k, x in enumerate(inputs)]
    for rows, covered, outputs in patches(layer) if layer.op in MATRIX else ():
        for patch, places in zip(covered, outputs, strict=True):
            for row, place in zip(rows, places, strict=True):
                weights = layer["weight"].values[row * len(patch) : (row + 1) * len(patch)]
                terms[place] = [(weight, inputs[k]) for weight, k in zip(weights, patch, strict=True) if k >= 0]
    sums = [[("*", str(weight), x) for weight, x in row if weight != 0] for row in terms]
    biases = [str(layer.entry("bias", k)) for k in range(layer.size)]
    return [("+", *row, bias) if row else bias for row, bias in zip(sums, biases, strict=True)]


def _block_outputs(layer: Layer, block: list[Expression]) -> list[Expression]:
    if layer.op in ("softmax", "log_softmax"):
        total: Expression = "+", *(("exp", x) for x in block)
        logarithm = "log", total
        return [("/", ("exp", x), total) if layer.op == "softmax" else subtract(x, logarithm) for x in block]
    require(layer.op in ("layer_norm", "rms_norm"), "this layer has no expression")
    share = str(fmpq(1, len(block)))
    if layer.op == "layer_norm":
        mean = "*", share, ("+", *block)
        block = [subtract(x, mean) for x in block]
    deviation: Expression = (
        "^",
        ("+", ("*", share, ("+", *(("^", x, "2") for x in block))), str(layer["epsilon"])),
        "1/2",
    )
    return [("/", x, deviation) for x in block]


def _largest(terms: list[Expression]) -> Expression:
    require(bool(terms), "a pooling window holds nothing but padding")
    middle = len(terms) // 2
    return ("max", _largest(terms[:middle]), _largest(terms[middle:])) if middle else terms[0]


def outputs(layer: Layer, inputs: list[Expression]) -> list[Expression]:
    """What a layer computes from its sources' coordinates, laid end to end. It defines all but a few operations.

    `radial` is written as it is away from the origin, and `exp_affine`, `spectral` and switches have no expression.
    """
    op, size = layer.op, layer.size
    require(op != "exp_affine", "a matrix exponential has no expression")
    require(op != "spectral", "a function of a matrix has no expression")
    require(op not in SWITCHES, "a switch has no expression")
    if op in LINEAR:
        return _linear_outputs(layer, inputs)
    if op == "activation":
        return [substitute(layer["expression"], {"x1": x}) for x in inputs]
    if op == "formula":
        names = {variable(k): x for k, x in enumerate(inputs)}
        return [substitute(item, names) for item in layer["expressions"]]
    if op == "radial":
        norm: Expression = "^", ("+", *(("^", x, "2") for x in inputs)), "1/2"
        factor = "/", substitute(layer["expression"], {"x1": norm}), norm
        return [("*", factor, x) for x in inputs]
    if op == "prelu":
        slopes = [str(layer.entry("weight", k)) for k in range(size)]
        return [("+", ("max", x, "0"), ("*", a, ("min", x, "0"))) for a, x in zip(slopes, inputs, strict=True)]
    if op == "standardize":
        variances = [str(layer.entry("weight", k) + layer["epsilon"]) for k in range(size)]
        return [("/", x, ("^", variance, "1/2")) for variance, x in zip(variances, inputs, strict=True)]
    if op == "multiply":
        return [("*", inputs[k], inputs[size + k]) for k in range(size)]
    if op == "matmul":
        batch, rows, inner, columns = layer["shape"]
        right = inputs[layer.widths[0] :]
        return [
            (
                "+",
                *(
                    ("*", inputs[(b * rows + i) * inner + k], right[(b * inner + k) * columns + j])
                    for k in range(inner)
                ),
            )
            for b, i, j in product(range(batch), range(rows), range(columns))
        ]
    if op == "max_pool":
        places, starts = list(windows(layer)), range(0, len(inputs), len(inputs) // layer["shape"][0])
        return [_largest([inputs[start + k] for k in place if k >= 0]) for start in starts for place in places]
    blocks = (inputs[start : start + layer["width"]] for start in range(0, size, layer["width"]))
    return [output for block in blocks for output in _block_outputs(layer, block)]


def gather(layer: Layer, values: Sequence[Sequence[Any]]) -> list[Any]:
    """The coordinates of a layer's sources, laid end to end."""
    return [entry for source in layer.sources for entry in values[source]]


def expressions(graph: Map, context: Context) -> list[Expression]:
    """The outputs of a small map, in primitives. They are defined exactly where the map is."""
    context.spend(graph.inputs)
    values: list[list[Expression]] = [[variable(k) for k in range(graph.inputs)]]
    for layer in graph.layers:
        require(layer.op != "radial", "a radial layer has no expression at the origin")
        context.spend(20 * work(layer))
        values.append(outputs(layer, gather(layer, values)))
    # A value that no output uses must still be defined, so a product with zero carries it along.
    used = {id(part) for part in subexpressions(("+", *values[-1]))}
    unused = [x for layer, value in zip(graph.layers, values[1:], strict=True) if layer.op not in LINEAR for x in value]
    unused = [x for x in unused if id(x) not in used and not isinstance(x, str)]
    return [("+", values[-1][0], ("*", "0", *unused)), *values[-1][1:]] if unused else values[-1]
