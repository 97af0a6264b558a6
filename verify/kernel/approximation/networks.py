"""The families of networks as statements give them, and the network with one hidden layer that each equals on a box."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from verify.kernel.approximation.ridges import MAX_KINKS, Enclosed, Hinges, Unit, one_hidden_layer
from verify.kernel.approximation.taylor import Taylor
from verify.kernel.core import Context
from verify.kernel.expressions import cost
from verify.kernel.intervals import ZERO, Interval
from verify.kernel.numbers import integer
from verify.kernel.rejection import require

MAX_OUTPUTS = 64
MAX_CNN_WIDTH = 4096  # its balls take two bits for each unit

FIELDS = {
    "shallow": ("activation", "layers"),
    "narrow": ("width", "layers"),
    "cnn": ("filters", "biases", "output"),
    "resnet": ("u", "b", "v", "output"),
}

Network = Mapping[str, Any]
Rows = list[list[fmpq]]


class Block(NamedTuple):
    """z ↦ z + v relu(u·z + b)."""

    u: list[fmpq]
    b: fmpq
    v: list[fmpq]


def read_family(network: Network) -> str:
    family = str(network["family"])
    require(network.keys() == {"family", *FIELDS[family]}, f"a {family} network has the fields {FIELDS[family]}")
    return family


def read_rows(data: object, context: Context, columns: int | None = None) -> Rows:
    tensor = context.tensor(data)
    height, width = tensor.shape
    require(columns in (None, width), f"expected a matrix with {columns} columns")
    context.spend(10 * height * width)
    return [tensor.values[row * width : (row + 1) * width] for row in range(height)]


def read_vector(data: object, context: Context, length: int) -> list[fmpq]:
    require(context.tensor(data).shape == (length,), f"expected a vector of length {length}")
    context.spend(10 * length)
    return context.tensor(data).values


def read_layers(layers: Sequence[Any], inputs: int, context: Context) -> list[tuple[Rows, list[fmpq]]]:
    """Affine maps, each of which takes the output of the one before."""
    require(isinstance(layers, list), "layers are listed")
    found = []
    for layer in layers:
        require(layer.keys() == {"weight", "bias"}, "a layer has a weight and a bias")
        weight = read_rows(layer["weight"], context, inputs)
        inputs = len(weight)
        found.append((weight, read_vector(layer["bias"], context, inputs)))
    integer(inputs, 1, MAX_OUTPUTS)
    return found


def read_narrow(network: Network, inputs: int, context: Context) -> list[tuple[Rows, list[fmpq]]]:
    layers = read_layers(network["layers"], inputs, context)
    width = integer(network["width"], 1, 2 * MAX_OUTPUTS)
    require(all(len(bias) <= width for _, bias in layers[:-1]), f"a hidden layer is wider than {width}")
    return layers


def read_resnet(network: Network, context: Context) -> tuple[list[Block], Rows]:
    """The blocks and the final linear map. If the state is wider than the input, the input is padded with zeros."""
    u = read_rows(network["u"], context)
    width = integer(len(u[0]), 1, 2 * MAX_OUTPUTS)
    rows = zip(u, read_vector(network["b"], context, len(u)), read_rows(network["v"], context, width), strict=True)
    output = read_rows(network["output"], context, width)
    integer(len(output), 1, MAX_OUTPUTS)
    return [Block(*row) for row in rows], output


def balls(numbers: Sequence[fmpq]) -> list[arb]:
    return [arb(number) for number in numbers]


def _shallow(network: Network, box: Sequence[Interval], taylor: Taylor, context: Context) -> Enclosed:
    (weight, bias), (output, constants) = read_layers(network["layers"], len(box), context)
    activation = context.expression(network["activation"], 1)
    context.spend(20 * MAX_KINKS * cost(activation) ** 2)  # for finding its kinks
    context.spend(len(weight) * (200 + 20 * len(taylor.slots) + 10 * MAX_KINKS * len(output)))
    columns = zip(weight, bias, zip(*output, strict=True), strict=True)
    units = [Unit(balls(row), arb(shift), balls(column)) for row, shift, column in columns]
    return one_hidden_layer(taylor, activation, balls(constants), units)


def _convolutional(network: Network, box: Sequence[Interval], taylor: Taylor, context: Context) -> Enclosed:
    """If no unit before the last layer is ever cut off, that layer sees W * x plus a constant, W = w_J * ... * w_1."""
    filters, inputs = read_rows(network["filters"], context), len(box)
    widths = [inputs + depth * (len(filters[0]) - 1) for depth in range(1, len(filters) + 1)]
    require(widths[-1] <= MAX_CNN_WIDTH, f"a layer is wider than {MAX_CNN_WIDTH}")
    biases = iter(read_vector(network["biases"], context, sum(widths)))
    ((output, constants),) = read_layers([network["output"]], widths[-1], context)
    context.spend(sum(widths) * (2 + widths[-1] // 200))
    # Balls lose up to a few bits with each factor, since they cannot see the cancellation in the product.
    with ctx.workprec(ctx.prec + 2 * widths[-1]):
        centre = arb_poly([(side.low + side.high) / 2 for side in box])
        radius = arb_poly([(side.high - side.low) / 2 for side in box])
        product, at_centre = arb_poly([1]), centre
        for depth, (taps, width) in enumerate(zip(filters, widths, strict=True), 1):
            product *= arb_poly(taps)
            bias = arb_poly([next(biases) for _ in range(width)])
            at_centre = at_centre * arb_poly(taps) - bias
            lowest = at_centre - arb_poly([abs(tap) for tap in product.coeffs()]) * radius
            active = depth == len(filters) or all(entry >= 0 for entry in lowest.coeffs())
            require(active, f"a unit of layer {depth} may be cut off")
        at_origin = at_centre - product * centre
    units = [
        Unit([product[row - i] if i <= row else arb(0) for i in range(inputs)], at_origin[row], balls(column))
        for row, column in enumerate(zip(*output, strict=True))
        if any(column)
    ]
    zeros = [arb(0)] * inputs
    return Hinges(taylor, [[arb(constant), *zeros] for constant in constants], units, zeros)


class _Unrolling:
    """Values as exact combinations of 1, the inputs and hinges relu(w·x + b): coefficients 0, 1 to d, and the rest."""

    def __init__(self, box: Sequence[Interval], context: Context) -> None:
        self.context = context
        self.inputs = [fmpq_poly([1]).left_shift(axis + 1) for axis in range(len(box))]
        self.ranges = [(fmpq(1), fmpq(1)), *((side.low, side.high) for side in box)]
        self.hinges: list[fmpq_poly] = []

    def combine(self, weights: Sequence[fmpq], values: Sequence[fmpq_poly], bias: fmpq = ZERO) -> fmpq_poly:
        terms = [weight * value for weight, value in zip(weights, values, strict=True) if weight]
        bits = sum(term.numer().height_bits() + term.denom().bit_length() for term in terms)
        self.context.spend(5 + sum(map(len, terms)) * (1 + bits // 1024 + (bits // 2048) ** 2))
        return sum(terms, fmpq_poly([bias]))

    def relu(self, value: fmpq_poly) -> fmpq_poly:
        self.context.spend(2 * len(value))
        terms = zip(value.coeffs(), self.ranges[: len(value)], strict=True)
        ends = [(c * a, c * b) if c > 0 else (c * b, c * a) for c, (a, b) in terms]
        low, high = sum((a for a, _ in ends), ZERO), sum((b for _, b in ends), ZERO)
        if low >= 0 or high <= 0:
            return value if low >= 0 else fmpq_poly()
        require(value.degree() <= len(self.inputs), "a unit that reads other units may be cut off")
        self.hinges.append(value)
        self.ranges.append((ZERO, high))
        return fmpq_poly([1]).left_shift(len(self.ranges) - 1)

    def network(self, outputs: Sequence[fmpq_poly], taylor: Taylor) -> Hinges:
        first = len(self.inputs) + 1
        units = [
            Unit([arb(hinge[i]) for i in range(1, first)], arb(hinge[0]), [arb(output[k]) for output in outputs])
            for k, hinge in enumerate(self.hinges, first)
        ]
        affine = [[arb(output[i]) for i in range(first)] for output in outputs]
        return Hinges(taylor, affine, units, [arb(0)] * len(self.inputs))


def _narrow(network: Network, box: Sequence[Interval], taylor: Taylor, context: Context) -> Enclosed:
    unrolling, layers = _Unrolling(box, context), read_narrow(network, len(box), context)
    values = unrolling.inputs
    for depth, (weight, bias) in enumerate(layers, 1):
        values = [unrolling.combine(row, values, shift) for row, shift in zip(weight, bias, strict=True)]
        if depth < len(layers):
            values = [unrolling.relu(value) for value in values]
    return unrolling.network(values, taylor)


def _residual(network: Network, box: Sequence[Interval], taylor: Taylor, context: Context) -> Enclosed:
    unrolling, (blocks, output) = _Unrolling(box, context), read_resnet(network, context)
    state = unrolling.inputs + [fmpq_poly()] * (len(output[0]) - len(box))
    for u, b, v in blocks:
        neuron = unrolling.relu(unrolling.combine(u, state, b))
        state = [unrolling.combine([fmpq(1), c], [z, neuron]) if c else z for z, c in zip(state, v, strict=True)]
    return unrolling.network([unrolling.combine(row, state) for row in output], taylor)


def flatten(network: Network, box: Sequence[Interval], taylor: Taylor, context: Context) -> Enclosed:
    """The network with one hidden layer that is exactly this one on the box. Rejects if it cannot be read off."""
    readers = {"shallow": _shallow, "cnn": _convolutional, "narrow": _narrow, "resnet": _residual}
    return readers[read_family(network)](network, box, taylor, context)
