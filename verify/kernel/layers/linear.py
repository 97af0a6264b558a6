"""Linear layers on exact numbers and balls. A value is a list of rows, one for each coordinate."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias, cast
from weakref import WeakKeyDictionary

from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz, fmpz_mat

from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, MATRIX, Layer, Map, gather, patches, work
from verify.kernel.intervals import ONE, ZERO
from verify.kernel.numbers import Tensor
from verify.kernel.rejection import require

Number: TypeAlias = fmpq | arb
Rows: TypeAlias = Sequence[Sequence[Number]]
ExactRows: TypeAlias = list[list[fmpq]]

MAX_BITS = 2**20
MAX_HELD = 2**24  # numbers in memory at once

_INTEGERS: WeakKeyDictionary[Tensor, tuple[fmpz_mat, fmpz, int]] = WeakKeyDictionary()


def words(numbers: Iterable[fmpq]) -> int:
    """The length in machine words of these numbers over their common denominator; rejects huge ones."""
    common, longest = fmpz(1), 0
    for number in numbers:
        longest = max(longest, number.height_bits())
        if common % number.q:
            common = common.lcm(number.q)
            require(common.bit_length() <= MAX_BITS, "exact numbers have grown too long")
    return 1 + (longest + int(common.bit_length())) // 64


def integers(tensor: Tensor, context: Context) -> tuple[fmpz_mat, fmpz, int]:
    """A tensor as an integer matrix with a row for each first index, its denominator, and its entries' words."""
    if tensor not in _INTEGERS:
        count = math.prod(tensor.shape)
        if isinstance(tensor.content, list):
            length = words(tensor.content)
            context.spend(count * length)
            matrix, denominator = fmpq_mat(tensor.shape[0], count // tensor.shape[0], tensor.content).numer_denom()
        else:
            context.spend(count)
            values = tensor.machine_values
            smallest, largest = min(filter(None, map(abs, values)), default=1), max(map(abs, values))
            # Every entry is a multiple of the last place of the smallest.
            shift = max(0, (24 if tensor.dtype == "float32" else 53) - math.frexp(smallest)[1])
            bits = shift + math.frexp(largest)[1]
            length, denominator = 1 + bits // 64, fmpz(2) ** shift
            context.spend(count * length // 4)
            if shift < 1000 and bits < 1000:
                scale = 2**shift if isinstance(largest, int) else 2.0**shift
                entries: list[Any] = [int(value * scale) for value in values]
            else:
                entries = [(value * denominator).p for value in tensor.values]
            matrix = fmpz_mat(tensor.shape[0], count // tensor.shape[0], entries)
        _INTEGERS[tensor] = matrix, denominator, length
    return _INTEGERS[tensor]


def make_room(graph: Map, columns: int, context: Context) -> None:
    """Pay for holding every value of the graph, with this many numbers for each coordinate."""
    held = columns * (graph.inputs + sum(max(layer.size, sum(layer.widths)) for layer in graph.layers))
    require(held <= MAX_HELD, f"the rule would hold more than {MAX_HELD} numbers at once")
    context.spend(held // 4)


def pay_for_length(count: int, numbers: Iterable[Number], context: Context) -> None:
    """Pay for making `count` numbers out of these, which is dear if the exact ones among them are long."""
    length = words(number for number in numbers if isinstance(number, fmpq)) - 1
    context.spend(count * (length + length**2 // 1000))


def exponential(layer: Layer, context: Context, sign: int = 1) -> arb_mat:
    """exp(A), or exp(-A), for the generator of an `exp_affine` layer."""
    context.spend(5 * work(layer))
    require(max(map(abs, layer["generator"].values)) < 2**30, "a generator is too large")
    return arb_mat(layer["generator"].matrix() * sign).exp()


def push(layer: Layer, rows: Rows, context: Context, absolute: bool = False) -> Rows:
    """The linear part of a linear layer on each column of `rows`; with `absolute`, that of its weights' sizes."""
    columns = len(rows[0]) if rows else 0
    context.spend((len(rows) + layer.size) * (1 + columns // 2))
    if layer.op == "exp_affine" and not absolute:
        context.spend(layer.size**2 * columns // 10)
        return (exponential(layer, context) * arb_mat(rows)).tolist()
    if layer.op in MATRIX:
        return _push_patches(layer, rows, context, absolute)
    if layer.op in ("scale", "add"):
        factors = layer["weight"].values if layer.op == "scale" else ()
        pay_for_length(len(rows) * columns, chain(factors, *rows), context)
    if layer.op == "scale":
        weights = [layer.entry("weight", k) for k in range(layer.size)]
        return [[x * (abs(w) if absolute else w) for x in row] for w, row in zip(weights, rows, strict=True)]
    if layer.op == "add":
        return [[sum(terms, ZERO) for terms in zip(*rows[k :: layer.size], strict=True)] for k in range(layer.size)]
    require(layer.op in ("select", "concat"), f"{layer.op} is not linear")
    return [rows[k] for k in layer["indices"]] if layer.op == "select" else rows


def _push_patches(layer: Layer, rows: Rows, context: Context, absolute: bool) -> Rows:
    weight, denominator, length = integers(layer["weight"], context)
    inexact = any(isinstance(entry, arb) for row in rows for entry in row)
    cost = 8 if inexact else length * words(chain(*cast(ExactRows, rows)))
    groups = layer["shape"][0] // layer["weight"].shape[1] if layer.op == "conv" else 1
    gathered = work(layer) // weight.nrows() * groups  # the inputs of all patches together
    require(gathered <= MAX_HELD, f"the rule would hold more than {MAX_HELD} numbers at once")
    context.spend(layer.size * len(rows[0]) * (cost - 1))  # for the outputs' length
    context.spend(len(rows[0]) * (gathered + work(layer) * cost // 100) + work(layer) // 20)
    if absolute:
        weight = fmpz_mat(weight.nrows(), weight.ncols(), [abs(entry) for entry in weight.entries()])
    padded = [*rows, [ZERO] * len(rows[0])]  # a patch has the index −1 for padding
    outputs = [rows[0]] * layer.size  # each is replaced below
    table = weight.tolist() if groups > 1 else []
    for filters, covered, places in patches(layer):
        block: Any = fmpz_mat(table[filters.start : filters.stop]) if groups > 1 else weight
        block = arb_mat(block) if inexact else block
        for patch, targets in zip(covered, places, strict=True):
            entries: list[Any] = [padded[k] for k in patch]
            if inexact:
                product = block * arb_mat(entries) * arb(fmpq(1, denominator))
            else:
                numerators, common = fmpq_mat(entries).numer_denom()
                product = fmpq_mat(block * numerators) / (common * denominator)
            for target, row in zip(targets, product.tolist(), strict=True):
                outputs[target] = row
    return outputs


def apply_affine(layer: Layer, rows: Rows, columns: int, points: int, context: Context) -> Rows:
    """An affine layer on rows whose first `points` columns are points and whose others are directions."""
    context.spend(layer.size * (1 + columns // 4))
    rows = [[ZERO] * columns] * layer.size if layer.op == "constant" else push(layer, rows, context)
    if "bias" not in layer.fields:
        return rows
    pay_for_length(layer.size * points, chain(layer["bias"].values, *(row[:points] for row in rows)), context)
    biases = [layer.entry("bias", k) for k in range(layer.size)]
    return [[*(entry + bias for entry in row[:points]), *row[points:]] for bias, row in zip(biases, rows, strict=True)]


def apply_exactly(layer: Layer, rows: ExactRows, columns: int, points: int, context: Context) -> ExactRows:
    """`apply_affine` for a layer of `LINEAR`, whose rational weights keep exact rows exact."""
    return cast(ExactRows, apply_affine(layer, rows, columns, points, context))


@dataclass(frozen=True)
class Unfolded:
    """A graph of linear and one-variable layers, with the output z_j of every such unit as a new variable.

    Each row holds the coefficients of (1, x, z). `units[j]` is unit j's layer, from 1, and its place there.
    """

    units: list[tuple[int, int]]
    arguments: ExactRows
    outputs: ExactRows


def unfold(graph: Map, context: Context) -> Unfolded:
    nonlinear = [k for k, layer in enumerate(graph.layers, 1) if layer.op not in LINEAR]
    require(all(graph.layers[k - 1].op in ("activation", "prelu") for k in nonlinear), "a layer cannot be unfolded")
    columns = 1 + graph.inputs + sum(graph.layers[k - 1].size for k in nonlinear)
    make_room(graph, columns, context)
    basis = [[ZERO] * k + [ONE] + [ZERO] * (columns - k - 1) for k in range(1, columns)]
    units: list[tuple[int, int]] = []
    values, arguments = [basis[: graph.inputs]], []
    for number, layer in enumerate(graph.layers, 1):
        if layer.op in LINEAR:
            values.append(apply_exactly(layer, gather(layer, values), columns, 1, context))
        else:
            values.append(basis[graph.inputs + len(units) :][: layer.size])
            units += [(number, k) for k in range(layer.size)]
            arguments += gather(layer, values)
    return Unfolded(units, arguments, values[-1])


def matrix_of(graph: Map, context: Context) -> Tensor:
    """The matrix of a linear graph. One that is a single stored matrix keeps its bytes."""
    require(all(layer.op in LINEAR for layer in graph.layers), "the map is not linear")
    layer, shape = graph.layers[0], (graph.outputs, graph.inputs)
    if len(graph.layers) == 1 and layer.op in MATRIX:
        weight = layer["weight"]
        one_patch = layer.op != "conv" or (weight.shape[1:] == layer["shape"] and not any(layer["pads"]))
        if one_patch and math.prod(weight.shape) == math.prod(shape):
            return weight if weight.shape == shape else Tensor(shape, weight.content, weight.dtype)
    return Tensor(shape, [entry for row in unfold(graph, context).outputs for entry in row[1:]])


def dot(left: Sequence[fmpq], right: Sequence[fmpq]) -> fmpq:
    return sum((a * b for a, b in zip(left, right, strict=True)), ZERO)
